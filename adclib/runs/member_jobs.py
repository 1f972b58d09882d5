"""The jobs from which every SMART variant follows: one fit per member, one neighbour search."""

import json
from time import process_time
from typing import Any

import numpy as np

from adclib.methods import training
from adclib.methods.members import built_in
from adclib.neighbors.cosine import CosineNeighbors
from adclib.runs.folds import Fold


def fit_member(
    fold: Fold,
    name: str,
    grid: dict[str, list[Any]],
    validation: float,
    search: str,
    seed: int,
    backend: str,
) -> dict[str, Any]:
    """Train a member exactly as `SmartClassifier` does, and record its votes on the test fold."""
    (X, queries), y = fold.features, fold.y_train
    member = built_in(name, X, seed, backend, grid)
    splits = training.validation_splits(validation, X, y, seed)
    started = process_time()
    with training.quiet_convergence():
        trained = training.train_member(member, X, y, splits, search, seed)
    fitted = process_time()
    votes = trained.model.predict(queries)
    return {
        "fit_seconds": fitted - started,
        "predict_seconds": process_time() - fitted,
        "search_seconds": trained.search_seconds,
        "candidates": json.dumps(member.candidates),
        "best_params": json.dumps(trained.best_params),
        "grid_scores": trained.grid_scores,
        "hits": trained.hits,
        "validation_votes": trained.votes,
        "validation_margins": trained.margins,
        "votes": votes,
        "margins": training.margins(trained.model, queries),
    }


def find_neighbors(
    fold: Fold, k: int, validation: float, seed: int, backend: str
) -> dict[str, Any]:
    """Each test document's k nearest validation documents, or all of them if there are fewer."""
    X, queries = fold.features
    rows = training.validated(training.validation_splits(validation, X, fold.y_train, seed))
    started = process_time()
    index = CosineNeighbors(min(k, len(rows)), backend=backend).fit(X[rows])
    similarities, indices = index.most_similar(queries)
    return {
        "predict_seconds": process_time() - started,
        "validation_rows": rows,
        "similarities": similarities,
        "indices": indices.astype(np.int32),
    }
