"""The kernel SVM: libsvm on a precomputed Gram matrix, which a whole grid search shares."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from adclib.common import Array, Matrix, stores_parameters
from adclib.matrices import like, row_blocks
from adclib.neighbors.cpu_index import transposed


def scale_gamma(X: Matrix) -> float:
    """scikit-learn's `gamma="scale"`."""
    X = X.astype(np.float64)
    variance = (X * X).mean() - X.mean() ** 2
    return 1 / (X.shape[1] * variance) if variance > 0 else 1.0


class Kernel:
    """The kernel between any rows and these, in the 64 bits that libsvm reads."""

    def __init__(self, rows: Matrix, gamma: float) -> None:
        rows = rows.astype(np.float64)
        self.columns, self.norms, self.gamma = transposed(rows), row_norms(rows, True), gamma

    def __call__(self, X: Matrix, kind: str = "linear") -> Array:
        products = safe_sparse_dot(like(X, self.columns), self.columns, dense_output=True)
        return self.to_rbf(products, X) if kind == "rbf" else products

    def to_rbf(self, products: Array, X: Matrix) -> Array:
        """From X's linear kernel, in place."""
        products -= row_norms(X, True)[:, None] / 2
        products -= self.norms / 2
        products *= 2 * self.gamma
        return np.exp(products, out=products)


class OneVsOne:
    """A fitted one-vs-one SVC, evaluated by matrix products rather than row by row."""

    def __init__(self, kernel: Array, y: Array, C: float) -> None:
        model = SVC(kernel="precomputed", C=C).fit(kernel, y)
        self.classes, self.support = model.classes_, model.support_
        count = len(self.classes)
        sign = -1 if count == 2 else 1  # scikit-learn flips libsvm's signs for two classes
        self.edges = np.cumsum(model.n_support_)[:-1]
        blocks = np.split(sign * model.dual_coef_.T, self.edges)
        self.coefficients = [np.insert(b, own, 0, axis=1) for own, b in enumerate(blocks)]
        self.intercepts = squareform(sign * model.intercept_) + np.diag([np.inf] * count)

    def margins(self, kernel: Array) -> Array:
        """(queries, first class, second class): by how much the first beats the second."""
        halves = np.stack(list(map(np.matmul, np.hsplit(kernel, self.edges), self.coefficients)), 1)
        # For the earlier class of each pair. libsvm gives a draw to the later one.
        pairs = halves + halves.mT + self.intercepts - 1e-300
        return pairs * (1 - 2 * np.tri(len(self.classes), k=-1))

    def winners(self, kernel: Array) -> Array:
        """The class that wins most pairs, given the kernel against the support vectors."""
        return self.classes[(self.margins(kernel) > 0).sum(axis=2).argmax(axis=1)]

    def batches(self, queries: int) -> Any:
        return row_blocks(queries, max(len(self.support), len(self.classes) ** 2))


@stores_parameters
class KernelSvm(ClassifierMixin, BaseEstimator):
    """The answers of `SVC(kernel=kernel, C=C)`, from one Gram matrix."""

    kernel: str = "rbf"
    C: float = 1

    def fit(self, X: Matrix, y: Array) -> Self:
        gamma = scale_gamma(X)
        self.pairs_ = OneVsOne(Kernel(X, gamma)(X, self.kernel), y, self.C)
        self.classes_, self.support_ = self.pairs_.classes, Kernel(X[self.pairs_.support], gamma)
        return self

    def predict(self, X: Matrix) -> Array:
        return np.concatenate([self.pairs_.winners(kernel) for kernel in self._kernels(X)])

    def decision_function(self, X: Matrix) -> Array:
        """Each class's margin in its worst pair."""
        return np.vstack([self.pairs_.margins(kernel).min(axis=2) for kernel in self._kernels(X)])

    def _kernels(self, X: Matrix) -> Iterator[Array]:
        return (self.support_(X[rows], self.kernel) for rows in self.pairs_.batches(X.shape[0]))


def shared_gram(
    _: Any, X: Matrix, y: Array, candidates: list[Any], train: Array, test: Array
) -> list[Array]:
    """Every candidate's predictions, from one product of the rows."""
    rows, queries, predictions = X[train], X[test], {}
    kernel = Kernel(rows, scale_gamma(rows))
    inner, outer, kind = kernel(rows), kernel(queries), "linear"
    # Linear ones first, as RBF overwrites the products.
    for i, settings in sorted(enumerate(candidates), key=lambda pair: pair[1]["kernel"]):
        if settings["kernel"] != kind:
            inner, outer, kind = kernel.to_rbf(inner, rows), kernel.to_rbf(outer, queries), "rbf"
        pairs = OneVsOne(inner, y[train], settings["C"])
        blocks = (outer[block].take(pairs.support, 1) for block in pairs.batches(len(test)))
        predictions[i] = np.concatenate(list(map(pairs.winners, blocks)))
    return [predictions[i] for i in range(len(candidates))]
