"""What a classifier's probabilities say about its quality, and about the labels themselves.

Every function takes `probabilities` (documents x classes), the documents' given `labels`, and the
`classes` that name the columns. The probabilities must come from models that had not seen those
documents: `SmartPlusClassifier.oof_proba_`, or `predict_proba` of a test set.
"""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from adclib.common import Array
from adclib.stats import Interval, at_least, effective_share, interval_of

EXAMPLES = 3


def cut(probabilities: ArrayLike) -> Array:
    """Probabilities cut to the four decimals that tables show."""
    return np.floor(1e4 * np.asarray(probabilities, float) + 1e-3) / 1e4  # 1e-3: float32's rounding


def accuracy_interval(
    probabilities: ArrayLike, labels: ArrayLike, classes: ArrayLike, groups: ArrayLike | None = None
) -> Interval:
    """Accuracy with its exact (Clopper-Pearson) 95% interval.

    Documents of one of the `groups`, such as twins, tend to be right or wrong together; the
    interval widens as far as they are.

    Examples
    --------
    >>> [round(x, 3) for x in accuracy_interval([[0.9, 0.1]] * 10, [*"aaaaaaaabb"], ["a", "b"])]
    [0.8, 0.444, 0.975]
    """
    return interval_of(np.equal(*_answers(probabilities, labels, classes)[1:]), groups)


def class_scores(probabilities: ArrayLike, labels: ArrayLike, classes: ArrayLike) -> pd.DataFrame:
    """Each class's `documents`, `precision` and `recall`; NaN where there is nothing to count."""
    _, given, picked = _answers(probabilities, labels, classes)
    names = pd.Index(classes, name="class")
    documents, picks, hits = (
        pd.Series(np.bincount(codes[codes >= 0], minlength=len(names)), names)
        for codes in (given, picked, given[given == picked])
    )
    return pd.DataFrame(
        {"documents": documents, "precision": hits / picks, "recall": hits / documents}
    )


def coverage_curve(
    probabilities: ArrayLike, labels: ArrayLike, classes: ArrayLike, groups: ArrayLike | None = None
) -> pd.DataFrame:
    """Accuracy against the share of documents that are labelled automatically.

    A row per confidence, highest first: the `share` of documents that reach this `threshold`,
    their `accuracy`, and `at_least`, its one-sided 95% bound.
    """
    shares, given, picked = _answers(probabilities, labels, classes)
    hits = given == picked
    steps = pd.Series(hits).groupby(cut(shares.max(axis=1))).agg(["sum", "size"])[::-1].cumsum()
    (right, count), worth = steps.to_numpy().T, effective_share(hits, groups)
    return pd.DataFrame(
        {
            "threshold": steps.index,
            "share": count / len(hits),
            "accuracy": right / count,
            "at_least": at_least(worth * right, worth * (count - right), 0.05),
        }
    )


def review_threshold(
    probabilities: ArrayLike,
    labels: ArrayLike,
    classes: ArrayLike,
    target: float,
    groups: ArrayLike | None = None,
) -> float:
    """The lowest confidence from which new documents of this kind reach the `target` accuracy.

    The accuracy's lower bound has to reach the target, so a small sample gets a stricter
    threshold. If no confidence is high enough, it is infinite: everything needs review.
    """
    return threshold_on(coverage_curve(probabilities, labels, classes, groups), target)


def threshold_on(curve: pd.DataFrame, target: float) -> float:
    """`review_threshold`, read off a `coverage_curve`."""
    if not 0 < target <= 1:
        raise ValueError(f"The target accuracy must lie between 0 and 1, got {target!r}.")
    return float(min(curve["threshold"][curve["at_least"] >= target], default=math.inf))


def rank_suspects(probabilities: ArrayLike, labels: ArrayLike, classes: ArrayLike) -> pd.DataFrame:
    """The documents whose labels the classifier disputes, the least probable label first.

    Indexed by position: the given `label` and its `label_probability`, and the `suggested` one
    with its `confidence`.
    """
    shares, given, picked = _answers(probabilities, labels, classes)
    table = pd.DataFrame(
        {
            "label": np.asarray(labels),
            "label_probability": np.where(given >= 0, shares[np.arange(len(given)), given], 0),
            "suggested": np.asarray(classes)[picked],
            "confidence": cut(shares.max(axis=1)),
        }
    )
    return table[given != picked].sort_values("label_probability", kind="stable")


def confused_pairs(probabilities: ArrayLike, labels: ArrayLike, classes: ArrayLike) -> pd.DataFrame:
    """Which `label` is `predicted` as which other, the commonest mistake first.

    With the number of `documents`, their `share` of that label's, and as `examples` the positions
    of the three most confident mistakes.
    """
    wrong = rank_suspects(probabilities, labels, classes).rename(columns={"suggested": "predicted"})
    wrong = wrong.sort_values("confidence", ascending=False, kind="stable").reset_index()
    table = wrong.groupby(["label", "predicted"], as_index=False)["index"].agg(
        documents="size", examples=lambda rows: rows.tolist()[:EXAMPLES]
    )
    table.insert(
        3, "share", table["documents"] / pd.Series(labels).value_counts()[table["label"]].array
    )
    return table.sort_values(["documents", "share"], ascending=False, ignore_index=True)


def _answers(
    probabilities: ArrayLike, labels: ArrayLike, classes: ArrayLike
) -> tuple[Array, Array, Array]:
    """The probabilities, and the columns of the given and the predicted labels (-1: no column)."""
    shares, names = np.asarray(probabilities), pd.Index(classes)
    given = names.get_indexer(pd.Index(labels))
    if shares.shape != (len(given), len(names)) or not shares.size:
        raise ValueError(
            f"Expected probabilities for {len(given)} labels and {len(names)} classes, at least "
            f"one of each; got the shape {shares.shape}."
        )
    if not np.isfinite(shares).all():
        raise ValueError("A probability is NaN or infinite.")
    if (given < 0).all():
        raise ValueError(f"None of the labels is among the classes, such as {names[0]!r}.")
    return shares, given, shares.argmax(axis=1)
