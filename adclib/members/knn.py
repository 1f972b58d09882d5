"""The kNN member, whose candidates share one neighbour search per metric."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.neighbors import NearestNeighbors

from adclib.common import Array, Matrix
from adclib.neighbors.cosine import CosineNeighbors
from adclib.splits import shuffled


def tally(labels: Array, weights: Array, classes: int) -> Array:
    """Per row, the total weight given to each label: (rows, classes)."""
    cells = labels + classes * np.arange(len(labels))[:, None]
    totals = np.bincount(cells.ravel(), weights.ravel(), minlength=classes * len(labels))
    return totals.reshape(-1, classes).astype(float, copy=False)


class Knn(ClassifierMixin, BaseEstimator):
    """`KNeighborsClassifier`, with k capped at the training size and a choice of backend."""

    def __init__(
        self,
        n_neighbors: int = 5,
        metric: str = "cosine",
        weights: str = "uniform",
        backend: str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.weights = weights
        self.backend = backend

    def fit(self, X: Matrix, y: Array) -> Self:
        X, y = shuffled(X, y, 0)
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        k = min(self.n_neighbors, len(y))
        if self.metric == "cosine":
            self.index_ = CosineNeighbors(k, backend=self.backend).fit(X)
        else:
            self.index_ = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(X)
        return self

    def neighbors(self, X: Matrix) -> tuple[Array, Array]:
        """Distances and indices, with rounding noise kept out of their order."""
        distances, indices = self.index_.kneighbors(X)
        distances = distances.round(6)
        order = np.lexsort((indices, distances))
        return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)

    def shares(self, distances: Array, indices: Array, weights: str) -> Array:
        """Each class's share of the vote. Weighted by distance, an exact match takes it all."""
        votes = np.ones_like(distances)
        if weights == "distance":
            exact = distances == 0
            votes = np.where(exact.any(axis=1, keepdims=True), exact, 1 / (distances + exact))
        totals = tally(self.codes_[indices], votes, len(self.classes_))
        return totals / totals.sum(axis=1, keepdims=True)

    def predict_proba(self, X: Matrix) -> Array:
        return self.shares(*self.neighbors(X), self.weights)

    def predict(self, X: Matrix) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class SharedNeighbors:
    """Predictions of every candidate, from the first columns of one search."""

    def __init__(self, estimator: Knn, X: Matrix, y: Array) -> None:
        self.estimator, self.X, self.y = estimator, X, y

    def __call__(self, candidates: list[dict[str, Any]], train: Array, test: Array) -> list[Array]:
        largest = max(c["n_neighbors"] for c in candidates)
        found = {}
        for metric in {c["metric"] for c in candidates}:
            model = clone(self.estimator).set_params(n_neighbors=largest, metric=metric)
            found[metric] = model.fit(self.X[train], self.y[train]).neighbors(self.X[test])
        predictions = []
        for c in candidates:
            distances, indices = (part[:, : c["n_neighbors"]] for part in found[c["metric"]])
            shares = model.shares(distances, indices, c["weights"])
            predictions.append(model.classes_[shares.argmax(axis=1)])
        return predictions
