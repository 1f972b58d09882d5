"""The random forest's search: a small forest is the first trees of a larger one."""

from typing import Any

from sklearn.base import clone

from adclib.common import Array, Matrix


def shared_trees(
    estimator: Any, X: Matrix, y: Array, candidates: list[Any], train: Array, test: Array
) -> list[Array]:
    """Every candidate's predictions. A forest is grown on from the one before, if it can be."""
    predictions = []
    grown: Any = None, 0
    for settings in candidates:
        kind, size = (settings["criterion"], settings["max_features"]), settings["n_estimators"]
        if kind != grown[0] or size < grown[1]:
            forest = clone(estimator).set_params(warm_start=True)
        if (kind, size) != grown:
            forest.set_params(**settings).fit(X[train], y[train])
        predictions.append(forest.predict(X[test]))
        grown = kind, size
    return predictions
