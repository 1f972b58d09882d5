"""Stratified splits that accept classes of any size and can keep groups of texts together.

scikit-learn's splitters refuse a class of one document or take seconds over grouped corpora.
"""

import warnings
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from adclib.common import Array, check_count

Split: TypeAlias = tuple[Array, Array]


def _dealing_order(labels: Array, groups: Array | None, seed: Any) -> tuple[Array, Array]:
    """Each document's group's place, and each place's class, in a shuffled deck sorted by class.

    A group with several labels counts for the rarest, which needs the spread most.
    """
    codes = np.unique(labels, return_inverse=True)[1]
    groups = np.arange(len(labels)) if groups is None else pd.factorize(groups)[0]
    rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"))
    classes = pd.Series(rarity[codes]).groupby(groups).min().to_numpy()
    deck = np.lexsort((check_random_state(seed).permutation(len(classes)), classes))
    return np.argsort(deck)[groups], classes[deck]


def stratified_folds(
    labels: Array, folds: int, seed: Any = 0, groups: Array | None = None
) -> list[Split]:
    """Deal each class over the folds in turn; return each fold's (train, test) positions."""
    check_count("folds", folds, minimum=2)
    places, deck = _dealing_order(labels, groups, seed)
    if len(deck) < folds:
        raise ValueError(f"{len(deck)} distinct documents are too few for {folds} folds.")
    fold_of = places % folds
    return [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(folds)]


def holdout(labels: Array, share: float, seed: Any = 0, groups: Array | None = None) -> Split:
    """Hold out a share of every class. Each class keeps at least one document to train on."""
    places, deck = _dealing_order(labels, groups, seed)
    sizes = np.bincount(deck)
    ends, counts = sizes.cumsum(), np.minimum(np.rint(share * sizes), sizes - 1)
    held = places >= (ends - counts)[deck[places]]
    return np.flatnonzero(~held), np.flatnonzero(held)


def splits_by(splitter: Any, X: Any, y: Array, groups: Array) -> list[Split]:
    """A scikit-learn splitter's splits. One that has no use for groups is obeyed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        return list(splitter.split(X, y, groups))


def stratified_sample(labels: Array, test: Array | None, size: int, seed: int) -> Array:
    """Sorted positions of a random sample in the proportions of the labels and of the split."""
    check_count("sample", size)
    # RandomState's stream is frozen, so a seed names the same sample in every NumPy.
    order = np.random.RandomState(seed).permutation(len(labels))
    by_class = pd.Series(order).groupby([key[order] for key in (labels, test) if key is not None])
    share = (by_class.cumcount() + 0.5) / by_class.transform("size")
    return np.sort(order[np.argsort(share.to_numpy(), kind="stable")[:size]])
