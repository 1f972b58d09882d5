"""The kernel SVM: libsvm on a precomputed Gram matrix, which a whole grid search shares."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from adclib.common import Array, Matrix
from adclib.matrices import canonical, like
from adclib.neighbors.cpu_index import transposed

CELLS_PER_BLOCK = 2**22


def products(A: Matrix, B: Matrix) -> Array:
    """Every inner product of a row of A with one of B, in the 64 bits that libsvm reads."""
    return safe_sparse_dot(A.astype(np.float64), transposed(B), dense_output=True)


def scale_gamma(X: Matrix) -> float:
    """scikit-learn's `gamma="scale"`."""
    X = canonical(X).astype(np.float64)
    variance = (X * X).mean() - X.mean() ** 2
    return 1 / (X.shape[1] * variance) if variance > 0 else 1.0


def to_rbf(kernel: Array, left: Array, right: Array, gamma: float) -> None:
    """Turn inner products into the RBF kernel in place, given both sides' squared norms."""
    kernel *= 2 * gamma
    kernel -= gamma * left[:, None]
    kernel -= gamma * right
    np.exp(kernel, out=kernel)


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


@dataclass(eq=False, repr=False)
class KernelSvm(ClassifierMixin, BaseEstimator):
    """The answers of `SVC(kernel=kernel, C=C)`, from one Gram matrix."""

    kernel: str = "rbf"
    C: float = 1

    def fit(self, X: Matrix, y: Array) -> Self:
        kernel = products(X, X)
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


def shared_gram(
    _: Any, X: Matrix, y: Array, candidates: list[Any], train: Array, test: Array
) -> list[Array]:
    """Every candidate's predictions, from one product of the rows."""
    rows, predictions = X[train], {}
    inner, outer = products(rows, rows), products(X[test], rows)
    for kernel in ("linear", "rbf"):  # in this order: RBF overwrites the products
        chosen = {i: c["C"] for i, c in enumerate(candidates) if c["kernel"] == kernel}
        if chosen and kernel == "rbf":
            norms, gamma = inner.diagonal().copy(), scale_gamma(rows)
            to_rbf(inner, norms, norms, gamma)
            to_rbf(outer, row_norms(X[test], squared=True), norms, gamma)
        for i, C in chosen.items():
            pairs = OneVsOne(inner, y[train], C)
            blocks = (outer[block].take(pairs.support, 1) for block in pairs.batches(len(test)))
            predictions[i] = np.concatenate(list(map(pairs.winners, blocks)))
    return [predictions[i] for i in range(len(candidates))]
