"""Guessing the labels of unlabelled texts, so that members can learn from those texts too."""

from typing import Any

import numpy as np
import pandas as pd

from adclib.common import Array
from adclib.methods.smart_plus.members import lda
from adclib.methods.smart_plus.terms import is_blank
from adclib.twins import twin_groups

MOST_UNLABELLED = 5_000
ROUNDS = 3
DOUBTFUL = 0.15  # this share of the guesses, those with the smallest margins, is not learnt
OUTWEIGH = 8  # the guesses count for at most this many times the labels


def candidates(pool: Array, labelled: Array, most: int, seed: int = 0) -> Array:
    """Positions in the pool, in random order: no blank, no twin of a labelled text, and one of
    each set of twins. Of a larger pool, only a sample of `most` is looked at.
    """
    rows = np.random.RandomState(seed).permutation(np.flatnonzero(~is_blank(pool)))[:most]
    groups = twin_groups(np.r_[labelled, pool[rows]])
    return rows[~pd.Index(groups).duplicated()[len(labelled) :]]


def guess(
    vectors: Any, train: Array, codes: Array, pool: Array, scores: Array
) -> tuple[Array, Array]:
    """The rows `train` with their `codes`, then the surest rows of the `pool` with their guesses.

    `scores` are the first guesses, from members that learnt `train` alone. With `vectors`, an LDA
    then learns from the guesses and guesses anew, which moves each class towards its cluster.
    """
    seen, codes = np.unique(codes, return_inverse=True)
    times = 1 + len(pool) // (OUTWEIGH * len(train))
    train, codes, scores = train.repeat(times), codes.repeat(times), scores[:, seen]
    for left in range(0 if vectors is None else ROUNDS, -1, -1):
        sure = (margin := margins(scores)) >= np.quantile(margin, DOUBTFUL)
        rows, guesses = np.r_[train, pool[sure]], np.r_[codes, scores.argmax(axis=1)[sure]]
        if left:
            scores = lda(vectors[rows], guesses).decision_function(vectors[pool])
    return rows, seen[guesses]


def margins(scores: Array) -> Array:
    """By how much each row's best class leads the next."""
    return np.ptp(np.sort(scores)[:, -2:], axis=1)
