"""SMART+'s members: fixed, quick classifiers that give every class a score."""

from typing import Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.extmath import safe_sparse_dot

from adclib.common import Array, Matrix
from adclib.fast.knn import tally
from adclib.fast.linear import LinearMember
from adclib.neighbors.cosine import CosineNeighbors, unit_rows


def class_totals(X: Matrix, codes: Array) -> Array:
    """Each column's sum within each class: (features, classes)."""
    membership = sparse.csr_array((np.ones(len(codes), X.dtype), (codes, np.arange(len(codes)))))
    return safe_sparse_dot(membership, X, dense_output=True).T


class Svm(LinearMember):
    """A linear SVM. With `naive_bayes`, each class sees the terms scaled by how much more often
    they occur in it than outside it (Wang and Manning, 2012).
    """

    def __init__(self, naive_bayes: bool = False, random_state: int = 0) -> None:
        self.naive_bayes = naive_bayes
        self.random_state = random_state

    def _solve(self, X: Matrix, codes: Array) -> tuple[Array, Array]:
        from adclib.fast.svm_loop import fit_svms

        scales = None
        if self.naive_bayes:
            inside = class_totals(X.sign(), codes) + 1
            outside = inside.sum(axis=1, keepdims=True) - inside + 2 - inside.shape[1]
            scales = np.log(inside / inside.sum(axis=0) / (outside / outside.sum(axis=0)))
        weights, intercepts = fit_svms(X, codes, scales, 1.0, self.random_state)
        return weights.T, intercepts

    def fit(self, X: Matrix, y: Array) -> Self:
        return super().fit(self._view(X), y)

    def decision_function(self, X: Matrix) -> Array:
        return super().decision_function(self._view(X))

    def _view(self, X: Matrix) -> Matrix:
        return unit_rows(X.sign()) if self.naive_bayes else X


class Bayes(LinearMember):
    """Multinomial naive Bayes without a prior, and with a floor under its wild low scores."""

    ALPHA, FLOOR = 0.01, -20

    def _solve(self, X: Matrix, codes: Array) -> tuple[Array, Array]:
        counts = class_totals(X, codes) + self.ALPHA
        return np.log(counts / counts.sum(axis=0)).T, np.zeros(counts.shape[1])

    def decision_function(self, X: Matrix) -> Array:
        scores = super().decision_function(X)
        return (scores - scores.max(axis=1, keepdims=True)).clip(min=self.FLOOR)


class Ridge(LinearMember):
    """Least squares on class indicators, for dense rows."""

    def __init__(self, alpha: float = 1) -> None:
        self.alpha = alpha

    def _solve(self, X: Array, codes: Array) -> tuple[Array, Array]:
        mean = X.mean(axis=0)
        centred = X - mean
        gram = (centred.T @ centred).astype(np.float64) + self.alpha * np.eye(len(mean))
        weights = linalg.cho_solve(linalg.cho_factor(gram), class_totals(centred, codes))
        return weights.T, np.bincount(codes) / len(codes) - mean @ weights


class Neighbors(ClassifierMixin, BaseEstimator):
    """kNN. A class scores its share of the 30 nearest, by squared similarity, or with `nearest`
    the similarity of its closest document, which a rare class can win.
    """

    def __init__(self, nearest: bool = False, backend: str = "auto") -> None:
        self.nearest = nearest
        self.backend = backend

    def fit(self, X: Matrix, y: Array) -> Self:
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        k = min(100 if self.nearest else 30, len(y))
        self.index_ = CosineNeighbors(k, backend=self.backend).fit(X)
        return self

    def decision_function(self, X: Matrix) -> Array:
        similarities, indices = self.index_.most_similar(X)
        labels = self.codes_[indices]
        if not self.nearest:
            votes = tally(labels, similarities.clip(min=0) ** 2, len(self.classes_))
            return votes / (votes.sum(axis=1, keepdims=True) + 0.01)
        scores = np.repeat(similarities[:, -1:], len(self.classes_), axis=1)
        np.maximum.at(scores, (np.arange(len(labels))[:, None], labels), similarities)
        return scores

    def predict(self, X: Matrix) -> Array:
        return self.classes_[self.decision_function(X).argmax(axis=1)]
