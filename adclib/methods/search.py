"""Grid search by 3-fold macro-F1: in full, or dropping candidates as they fall behind."""

from collections.abc import Iterable
from math import ceil
from typing import Any

import numpy as np

from adclib.common import Array, Matrix, Record
from adclib.methods.members import Member
from adclib.metrics import macro_f1
from adclib.splits import holdout, stratified_folds

SEARCHES = ("fast", "exhaustive")
FOLDS = 3
SAMPLE_FROM = 3_000  # rows in an inner training fold; a third of fewer would mislead
FIRST_MARGIN = 0.04  # who stays after the cheap first look
FOLD_MARGIN, FINALISTS = 0.01, 3  # who stays after the first inner fold


def grid_scores(
    member: Member, X: Matrix, y: Array, search: str, seed: int, groups: Any = None
) -> Array:
    """Macro-F1 of shape (candidates, inner folds); NaN where a candidate was not tried."""
    candidates = member.candidates
    scores = np.full((len(candidates), FOLDS), np.nan)
    if len(candidates) == 1 or len(y if groups is None else set(groups)) < FOLDS:
        return scores
    codes = np.unique(y, return_inverse=True)[1]
    splits = [s for s in stratified_folds(codes, FOLDS, seed, groups) if np.ptp(codes[s[0]]) > 0]
    # A reader's estimator may name classes in its settings; ours are quicker on numbers.
    y = y if member.own else codes

    def score(chosen: Iterable[Record], train: Array, test: Array) -> Array:
        found = member.trials(member.estimator, X, y, list(chosen), train, test)
        return np.array([macro_f1(y[test], predicted) for predicted in found])

    alive = np.arange(len(candidates))
    for fold, (train, test) in enumerate(splits):
        racing = search == "fast" and fold == 0
        noise = 0.5 / np.sqrt(len(test))  # the largest standard error that an accuracy can have
        if racing and member.sketch:
            sketched = score((c | member.sketch for c in candidates), train, test)
            alive = _leaders(sketched, FIRST_MARGIN + noise, ceil(len(alive) / 3))
        elif racing and member.sampled and len(train) >= SAMPLE_FROM:
            sample = train[holdout(codes[train], 2 / 3, seed)[0]]
            alive = _leaders(score(candidates, sample, test), FIRST_MARGIN + noise, len(alive) // 2)
        scores[alive, fold] = score((candidates[i] for i in alive), train, test)
        if racing:
            alive = alive[_leaders(scores[alive, fold], FOLD_MARGIN + noise, FINALISTS)]
            if len(alive) == 1:
                break
    return scores


def winner(scores: Array) -> int:
    """The best mean among the candidates tried longest; a tie goes to the earlier one."""
    # A fold's score is at most 1, so one more fold outweighs any difference in the others.
    return np.nansum(scores + FOLDS, axis=1).round(12).argmax()


def _leaders(scores: Array, margin: float, most: int) -> Array:
    best = np.argsort(-scores, kind="stable")[:most]
    return np.sort(best[scores[best] >= scores.max() - margin])
