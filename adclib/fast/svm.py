"""The kernel SVM: libsvm on a precomputed Gram matrix, which a whole grid search shares."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from adclib.common import Array, Matrix
from adclib.matrices import like
from adclib.neighbors.cpu import transposed

CELLS_PER_BLOCK = 2**22


def gram_matrix(X: Matrix) -> Array:
    """Every inner product between rows, in the 64 bits that libsvm reads."""
    X = X.astype(np.float64, copy=False)
    return safe_sparse_dot(X, transposed(X), dense_output=True)


def scale_gamma(X: Matrix) -> float:
    """scikit-learn's `gamma="scale"`."""
    X = X.astype(np.float64, copy=False)
    variance = (X.multiply(X)).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0


def to_rbf(products: Array, left: Array, right: Array, gamma: float) -> None:
    """Turn inner products into the RBF kernel in place, given both sides' squared norms."""
    for rows in gen_batches(len(products), max(1, 2**16 // len(right))):
        block = products[rows]
        block *= 2 * gamma
        block -= gamma * left[rows, None]
        block -= gamma * right
        np.exp(block, out=block)


class OneVsOne:
    """A fitted one-vs-one SVC, evaluated by matrix products rather than row by row."""

    def __init__(self, kernel: Array, y: Array, C: float) -> None:
        with config_context(assume_finite=True):
            model = SVC(kernel="precomputed", C=C).fit(kernel, y)
        self.classes, self.support = model.classes_, model.support_
        count = len(self.classes)
        sign = -1 if count == 2 else 1  # scikit-learn flips libsvm's signs for two classes
        self.edges = np.r_[0, np.cumsum(model.n_support_)]
        blocks = np.split(sign * model.dual_coef_.T, self.edges[1:-1])
        self.coefficients = [np.insert(b, own, 0, axis=1) for own, b in enumerate(blocks)]
        self.first, self.second = np.triu_indices(count, k=1)
        self.intercepts = sign * model.intercept_

    def margins(self, kernel: Array) -> Array:
        """(first class, second class, queries): by how much the first beats the second."""
        count = len(self.classes)
        halves = np.empty((count, count, len(kernel)))
        for own, coefficients in enumerate(self.coefficients):
            halves[own] = coefficients.T @ kernel[:, self.edges[own] : self.edges[own + 1]].T
        i, j = self.first, self.second
        pairs = halves[i, j] + halves[j, i] + self.intercepts[:, None]
        pairs[pairs == 0] = -1e-300  # libsvm gives a draw to the second class
        halves[i, j], halves[j, i] = pairs, -pairs
        halves[range(count), range(count)] = np.inf
        return halves

    def winners(self, kernel: Array) -> Array:
        """The class that wins most pairs, given the kernel against the support vectors."""
        return self.classes[(self.margins(kernel) > 0).sum(axis=1).argmax(axis=0)]

    def batches(self, queries: int) -> Iterator[slice]:
        width = max(len(self.support), len(self.classes) ** 2)
        return gen_batches(queries, max(1, CELLS_PER_BLOCK // width))


class KernelSvm(ClassifierMixin, BaseEstimator):
    """The answers of `SVC(kernel=kernel, C=C)`, from one Gram matrix."""

    def __init__(self, kernel: str = "rbf", C: float = 1) -> None:
        self.kernel = kernel
        self.C = C

    def fit(self, X: Matrix, y: Array) -> Self:
        kernel = gram_matrix(X)
        norms, self.gamma_ = kernel.diagonal().copy(), scale_gamma(X)
        if self.kernel == "rbf":
            to_rbf(kernel, norms, norms, self.gamma_)
        self.pairs_ = OneVsOne(kernel, y, self.C)
        self.classes_ = self.pairs_.classes
        self.support_columns_ = transposed(X[self.pairs_.support].astype(np.float64))
        self.support_norms_ = norms[self.pairs_.support]
        return self

    def predict(self, X: Matrix) -> Array:
        return np.concatenate([self.pairs_.winners(kernel) for kernel in self._kernels(X)])

    def decision_function(self, X: Matrix) -> Array:
        """Each class's margin in its worst pair."""
        return np.vstack([self.pairs_.margins(kernel).min(axis=1).T for kernel in self._kernels(X)])

    def _kernels(self, X: Matrix) -> Iterator[Array]:
        for rows in self.pairs_.batches(X.shape[0]):
            queries = like(X[rows], self.support_columns_)
            kernel = safe_sparse_dot(queries, self.support_columns_, dense_output=True)
            if self.kernel == "rbf":
                to_rbf(kernel, row_norms(queries, squared=True), self.support_norms_, self.gamma_)
            yield kernel


class SharedGram:
    """Predictions of every candidate on every split, from one Gram matrix."""

    def __init__(self, estimator: KernelSvm, X: Matrix, y: Array) -> None:
        self.X, self.y, self.gram = X, y, gram_matrix(X)

    def __call__(self, candidates: list[dict[str, Any]], train: Array, test: Array) -> list[Array]:
        inner, outer = self.gram[np.ix_(train, train)], self.gram[np.ix_(test, train)]
        predictions = {}
        for kernel in ("linear", "rbf"):  # in this order: RBF overwrites the products
            chosen = {i: c["C"] for i, c in enumerate(candidates) if c["kernel"] == kernel}
            if chosen and kernel == "rbf":
                norms, gamma = self.gram.diagonal(), scale_gamma(self.X[train])
                to_rbf(inner, norms[train], norms[train], gamma)
                to_rbf(outer, norms[test], norms[train], gamma)
            for i, C in chosen.items():
                pairs = OneVsOne(inner, self.y[train], C)
                blocks = (outer[rows].take(pairs.support, 1) for rows in pairs.batches(len(test)))
                predictions[i] = np.concatenate([pairs.winners(block) for block in blocks])
        return [predictions[i] for i in range(len(candidates))]
