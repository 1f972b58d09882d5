"""The random forest's search: a small forest is the first trees of a larger one."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

from adclib.common import Array, Matrix


class SharedTrees:
    """Predictions of every candidate, growing only the largest forest of each kind."""

    def __init__(self, estimator: RandomForestClassifier, X: Matrix, y: Array) -> None:
        self.estimator, self.X, self.y = estimator, X.astype(np.float32), y

    def __call__(self, candidates: list[dict[str, Any]], train: Array, test: Array) -> list[Array]:
        kinds = [(c["criterion"], c["max_features"]) for c in candidates]
        queries = self.X[test] if sparse.issparse(self.X) else np.ascontiguousarray(self.X[test])
        predictions = {}
        for kind in dict.fromkeys(kinds):
            sizes = {c["n_estimators"] for c, k in zip(candidates, kinds, strict=True) if k == kind}
            forest = clone(self.estimator).set_params(
                criterion=kind[0], max_features=kind[1], n_estimators=max(sizes)
            )
            forest.fit(self.X[train], self.y[train])
            votes = np.zeros((len(test), len(forest.classes_)))
            for size, tree in enumerate(forest.estimators_, start=1):
                votes += tree.predict_proba(queries, check_input=False)
                if size in sizes:
                    predictions[kind, size] = forest.classes_[votes.argmax(axis=1)]
        return [predictions[k, c["n_estimators"]] for c, k in zip(candidates, kinds, strict=True)]
