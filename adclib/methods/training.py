"""SMART's training of one member: tune, record its validation hits, refit on everything."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning

from adclib.common import Array, Matrix
from adclib.methods.members import Member, Params
from adclib.methods.search import grid_scores, winner
from adclib.splits import Split, holdout


@dataclass
class Trained:
    """A fitted member and its record. Arrays have one entry per validation document."""

    model: Any
    best_params: Params
    grid_scores: Array
    hits: Array
    votes: Array
    margins: Array
    search_seconds: float


def validation_splits(validation: Any, X: Matrix, y: Array, seed: int) -> list[Split]:
    """The (train, validate) positions that a share or a scikit-learn splitter asks for."""
    if hasattr(validation, "get_n_splits"):
        return list(validation.split(X, y))
    if not isinstance(validation, Real) or not 0 < float(validation) < 1:
        raise ValueError(
            f"validation must be a share between 0 and 1 or a splitter, got {validation!r}."
        )
    train, held = holdout(y, float(validation), seed)
    if not len(held):
        raise ValueError(
            f"validation={validation} leaves none of the {len(y)} documents to validate on, as "
            "each class keeps one to train on. Give more documents per class."
        )
    return [(train, held)]


def validated(splits: list[Split]) -> Array:
    """The positions that any split validates on, in order."""
    return np.unique(np.concatenate([held for _, held in splits]))


def margins(model: Any, X: Matrix) -> Array:
    """How far the model's best class leads its second; zero if it gives no scores."""
    method = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
    scores = np.zeros(X.shape[0]) if method is None else method(X)
    if scores.ndim == 1 or scores.shape[1] == 1:
        return np.abs(scores).ravel()
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return np.nan_to_num(first - second)


@contextmanager
def quiet_convergence() -> Iterator[None]:
    """The thesis's grids hold candidates that never converge; their scores already say so."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", message="The number of unique classes is greater")
        yield


def train_member(
    member: Member,
    X: Matrix,
    y: Array,
    splits: list[Split],
    search: str,
    seed: int,
    n_jobs: int | None = None,
) -> Trained:
    """Tune on the training part of a single split; with several splits, on all rows."""
    started = time.process_time()
    tuning = splits[0][0] if len(splits) == 1 else np.arange(len(y))
    with parallel_config("threading", n_jobs=n_jobs or 1):  # for the forest's trees
        scores = grid_scores(member, X[tuning], y[tuning], search, seed)
    params = member.candidates[winner(scores)]
    search_seconds = time.process_time() - started

    def fit(X: Matrix, y: Array) -> Any:
        if (y == y[0]).all():
            return DummyClassifier().fit(X, y)
        with parallel_config("threading", n_jobs=n_jobs or 1):
            return clone(member.estimator).set_params(**params).fit(X, y)

    right, tries, lead = np.zeros((3, len(y)))
    votes = y.copy()
    for train, held in splits:
        model = fit(X[train], y[train])
        votes[held], lead[held] = model.predict(X[held]), margins(model, X[held])
        right[held] += votes[held] == y[held]
        tries[held] += 1
    rows = validated(splits)
    hits = right[rows] > 0 if tries.max() == 1 else right[rows] / tries[rows]
    best = params | member.notes
    return Trained(fit(X, y), best, scores, hits, votes[rows], lead[rows], search_seconds)
