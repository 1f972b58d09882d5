"""Which labelled rows a person should check, so that the others meet a target."""

import math
from typing import Any

import numpy as np
import pandas as pd

from adclib.common import Array, Record
from adclib.errors import CorpusError
from adclib.labelling.quality import coverage_curve, cut, threshold_on
from adclib.stats import at_least

NO_TEXT, UNLIKE, UNSURE = "no text", "unlike the training texts", "low confidence"
FAMILIAR = 0.5


def curve_of(model: Any) -> pd.DataFrame:
    """The `coverage_curve` of the next table, whose unfamiliar rows are reviewed in any case."""
    rows = model.validation_
    shares = rows.shares * (rows.familiarity >= FAMILIAR)[:, None]
    curve = coverage_curve(shares, rows.codes, range(shares.shape[1]), rows.groups)
    return curve[curve["threshold"] > 0]


class Review:
    """The thresholds for a target `accuracy`, and for a target recall of each class in `recalls`.

    `promises` has a sentence on each.
    """

    def __init__(self, model: Any, accuracy: float | None, recalls: dict[str, float]) -> None:
        self.threshold, self.promises = 0.0, []
        self.by_class: Record = {}
        if accuracy:
            self.threshold = threshold_on(curve := curve_of(model), accuracy)
            self.promises.append(
                f"From a confidence of {self.threshold:.4f}, labels are at least "
                f"{100 * accuracy:g}% right on texts of the training kind."
                if self.threshold < math.inf
                else f"An accuracy of {100 * accuracy:g}% cannot be reached: the labelled "
                "documents vouch for "
                f"{math.floor(1000 * max(curve['at_least'], default=0)) / 10:g}% at most. "
                "Lower the target, or train on more."
            )
        rows, classes = model.validation_, list(map(str, model.classes_))
        for name, recall in recalls.items():
            if name not in classes or model.copies_ is None:
                raise CorpusError(
                    f"--target-recall needs one of the classes {classes!s:.500}, got {name!r}; and "
                    "a model file of version 1 must be trained again for it."
                )
            # The class's own rows by their probability of it, and what reaching each vouches for.
            code = classes.index(name)
            own = np.sort(rows.shares[rows.codes == code, code])[::-1]
            caught = np.arange(len(own) + 1)
            bounds, limits = at_least(caught, len(own) - caught, 0.05), np.append(1, own)
            # If too few vouch for it, leave room under the least probable of them.
            self.by_class[name] = code, max(limits[bounds >= recall], default=limits[-1] / 2)
            self.promises.append(
                f"Of the rows of {name!r}, at least {100 * min(recall, bounds[-1]):.3g}% are "
                f"labelled so or reviewed, as far as its {len(own):,} labelled documents can vouch."
            )

    def reasons(self, shares: Array, familiarity: Array) -> Array:
        """Why each row needs review; None if it does not."""
        found = {UNLIKE: familiarity < FAMILIAR, UNSURE: cut(shares.max(axis=1)) < self.threshold}
        for name, (code, limit) in self.by_class.items():
            found[f"could be {name}"] = (shares[:, code] >= limit) & (shares.argmax(axis=1) != code)
        return np.select(list(found.values()), list(found), None)  # type: ignore[call-overload]
