"""SMART+'s members. Each function learns from rows and class codes, and returns a scorer.

A scorer gives a column for each code. Ours hold only arrays and numbers, so a model file can too.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import clone
from sklearn.utils.extmath import safe_sparse_dot

from adclib.common import Array, Matrix
from adclib.matrices import halved, row_blocks

SMOOTHING, FLOOR = 0.01, -20.0  # of naive Bayes, whose low scores are wild
SHARPNESS = 30.0  # of the soft maximum: a text that is 0.1 less similar counts a twentieth
UPDATES = 20_000  # of an SVM, over all its epochs; more change hardly a label


@dataclass
class Linear:
    """Scores are `X @ weights + intercept`, and at worst `floor` below a row's best."""

    weights: Array
    intercept: Array
    floor: float | None = None

    def decision_function(self, X: Matrix) -> Array:
        scores = X @ self.weights + self.intercept
        if self.floor is None:
            return scores
        return (scores - scores.max(axis=1, keepdims=True)).clip(min=self.floor)


@dataclass
class Experts:
    """Kernel ridge regressions on the rows around some centres, as in model files of version 1."""

    rows: Array
    centres: Array
    regions: Array  # (centres, rows per expert): positions in `rows`
    duals: Array  # (centres, rows per expert, classes)
    gamma: float

    def decision_function(self, X: Array) -> Array:
        kernels = (_kernel(X, self.rows[region], self.gamma) for region in self.regions)
        scores = np.array(list(map(np.matmul, kernels, self.duals)))
        return scores[(X @ self.centres.T).argmax(axis=1), np.arange(len(X))]


@dataclass
class Nearest:
    """A class scores a soft maximum of its rows' similarities, so that a rare class can win."""

    rows: Array
    codes: Array
    sharpness: float = SHARPNESS

    def decision_function(self, X: Array) -> Array:
        blocks = row_blocks(len(X), len(self.rows))
        sums = [_totals(_kernel(self.rows, X[at], self.sharpness), self.codes) for at in blocks]
        return np.log(np.vstack(sums) + 1e-30) / self.sharpness


@dataclass
class Extra:
    """A user's classifier of raw texts, which is given the labels as they were typed."""

    estimator: Any
    classes: Array

    @classmethod
    def learn(cls, estimator: Any, classes: Array, texts: Array, codes: Array) -> Self:
        return cls(clone(estimator).fit(texts, classes[codes]), classes)

    def decision_function(self, texts: Array) -> Array:
        from adclib.methods.tuning import class_probabilities  # here, as its imports take time

        return np.log(class_probabilities(self.estimator, texts, self.classes) + 1e-3)


def _totals(X: Matrix, codes: Array) -> Array:
    """Each column's sum within each class: (features, classes)."""
    membership = sparse.csr_array((np.ones(len(codes), "f4"), (codes, np.arange(len(codes)))))
    return safe_sparse_dot(membership, X, dense_output=True).T.copy()


def _kernel(A: Array, B: Array, gamma: float) -> Array:
    """The Gaussian kernel of unit rows."""
    return np.exp(gamma * (A @ B.T - 1))


def svm(X: Matrix, codes: Array, scales: Any = None) -> Linear:
    """A linear SVM for each class, in which a small class's texts count for more."""
    from adclib.fast.all_classes import fit_svms  # here, as predicting should not wait for numba

    sizes, epochs = np.bincount(codes).clip(min=1), np.clip(UPDATES // len(codes), 4, 20)
    weights, intercept = fit_svms(X, codes, (sizes.mean() / sizes).clip(min=1), scales, epochs)
    return Linear(halved(weights), intercept)


def nbsvm(X: Matrix, codes: Array) -> Linear:
    """An SVM in which each class sees the terms scaled by how much more often they occur in it
    than outside it (Wang and Manning, 2012).
    """
    inside = _totals(X.sign(), codes)
    outside = inside.sum(axis=1, keepdims=True) - inside
    for side in inside, outside:
        side += 1
        side /= side.sum(axis=0, dtype=float).astype("f4")
    return svm(X, codes, np.log(inside / outside))


def bayes(X: Matrix, codes: Array) -> Linear:
    """Multinomial naive Bayes without a prior. A term that none of the rows holds says nothing."""
    counts = _totals(X, codes)
    seen = counts.any(axis=1)
    counts += SMOOTHING
    counts /= counts[seen].sum(axis=0, dtype=float) + 1e-9
    counts[~seen] = 1
    return Linear(halved(np.log(counts)), np.zeros_like(counts[0]), FLOOR)


def lda(X: Array, codes: Array) -> Linear:
    """Linear discriminant analysis without a prior. With few rows it is the nearest class mean."""
    means = _totals(X, codes) / np.bincount(codes).clip(min=1).astype("f4")
    spread = X - means.T[codes]
    scatter = spread.T @ spread
    scatter.flat[:: len(scatter) + 1] += 1.5 + len(X) / 4_000  # a ridge, for few rows above all
    weights = linalg.cho_solve(linalg.cho_factor(scatter), means)
    # Scores would shrink as rows are added, and the final member be less sure than a fold's.
    weights /= weights.std(axis=1).mean() + 1e-9
    return Linear(weights, -(means * weights).sum(axis=0) / 2)
