"""Texts that recur. A new row is often a copy of a training row, whose labels then tell most."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from adclib.common import Array
from adclib.matrices import halved

# How many labels the members' probabilities may be worth, beside those of a text's copies.
STRENGTHS = 2.0 ** np.arange(-6, 7)


@dataclass
class Validation:
    """Each training row with a text, judged as the next table would bring it: by members that have
    not seen its text, and by the labels of its copies.
    """

    shares: Array  # its probabilities
    codes: Array  # its label
    groups: Array  # rows that share one tend to be right or wrong together
    familiarity: Array


def validate(stack: Any, shares: Array, familiar: Array, groups: Any) -> tuple[Validation, Array]:
    """Join a `Stacking`'s out-of-fold probabilities with the labels of each row's copies, but for
    those in its own group. Also returns the probabilities for a new copy of each text.
    """
    groups = np.arange(len(shares)) if groups is None else pd.factorize(np.asarray(groups))[0]
    labels = pd.get_dummies(stack.codes, dtype="f4")
    by_text, own = (
        labels.groupby(keys).transform("sum").to_numpy()
        for keys in (stack.numbers, [stack.numbers, groups])
    )
    others, at = by_text - own, (np.arange(len(shares)), stack.codes)
    copies = others.sum(axis=1)

    def evidence(strength: float) -> float:
        """The labels' likelihood, with each text counted once, and a prior around one label."""
        likely = (others[at] + strength * shares[at] + 1e-9) / (copies + strength)
        return np.sum(np.log(likely) / (copies + 1)) - np.log(strength) ** 2 / 4

    prior = max(STRENGTHS, key=evidence) * shares
    rows = (
        halved(normalize(others + prior, "l1")),
        stack.codes,
        np.where(copies, -1 - groups, stack.groups),
        np.where(copies, 1, familiar),
    )
    firsts = np.unique(stack.numbers, return_index=True)[1]
    answers = normalize((by_text + prior)[firsts], "l1").astype("f4")
    return Validation(*(each[stack.filled] for each in rows)), answers
