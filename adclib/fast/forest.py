"""The random forest's search: a small forest is the first trees of a larger one."""

from typing import Any

from sklearn.base import clone

from adclib.common import Array, Matrix


def shared_trees(
    estimator: Any, X: Matrix, y: Array, candidates: list[Any], train: Array, test: Array
) -> list[Array]:
    """Every candidate's predictions. A forest is grown on from the one before, if it can be."""
    forest, predictions, before = clone(estimator), [], {"n_estimators": 0}
    for settings in candidates:
        size = settings["n_estimators"]
        grows = before | {"n_estimators": size} == settings and before["n_estimators"] <= size
        forest.set_params(warm_start=grows, **settings).fit(X[train], y[train])
        predictions.append(forest.predict(X[test]))
        before = settings
    return predictions
