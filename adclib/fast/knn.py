"""The kNN member, whose answers are the same on every processor and backend."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils import shuffle

from adclib.common import Array, Matrix, MostProbableMixin, stores_parameters
from adclib.neighbors.cosine import CosineNeighbors
from adclib.neighbors.cpu_index import top


def tally(labels: Array, weights: Array, classes: int) -> Array:
    """Per row, the total weight given to each label: (rows, classes)."""
    totals = np.zeros((len(labels), classes))
    np.add.at(totals, (np.arange(len(labels))[:, None], labels), weights)
    return totals


@stores_parameters
class Knn(MostProbableMixin, BaseEstimator):
    """`KNeighborsClassifier`, with k capped at the training size and a choice of backend."""

    n_neighbors: int = 5
    metric: str = "cosine"
    weights: str = "uniform"
    backend: str = "auto"

    def fit(self, X: Matrix, y: Array) -> Self:
        # Tied neighbours go by index, and corpora often come sorted by class.
        X, y = shuffle(X, y, random_state=0)
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        self.k_, self.rows_ = min(self.n_neighbors, len(y)), X
        if self.metric == "cosine":
            self.index_ = CosineNeighbors(self.k_, backend=self.backend).fit(X)
        return self

    def neighbors(self, X: Matrix) -> tuple[Array, Array]:
        """Distances and indices. Sparse rows tie in droves, and scikit-learn's own search would
        settle those ties differently on each kind of processor.
        """
        if self.metric == "cosine":
            distances, indices = self.index_.kneighbors(X)
        else:
            blocks = pairwise_distances_chunked(
                X, self.rows_, reduce_func=lambda d, _: top(-d, self.k_), working_memory=64
            )
            negated, indices = map(np.vstack, zip(*blocks, strict=True))
            distances = -negated
        return distances.round(6), indices

    def predict_proba(self, X: Matrix) -> Array:
        """Each class's share of the vote. Weighted by distance, an exact match takes it all."""
        distances, indices = self.neighbors(X)
        exact = distances == 0
        votes = np.where(exact.any(axis=1, keepdims=True), exact, 1 / (distances + exact))
        totals = tally(
            self.codes_[indices], votes ** (self.weights == "distance"), len(self.classes_)
        )
        return totals / totals.sum(axis=1, keepdims=True)
