"""SMART+'s members. Each function learns from rows and class codes, and returns a scorer.

A scorer holds only arrays and numbers, which is what lets a model file hold it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import safe_sparse_dot

from adclib.common import Array, Matrix

SMOOTHING, FLOOR = 0.01, -20.0  # of naive Bayes, whose low scores are wild
RARE, BOOST = 25, 3  # the most texts that a rare term is in, and what it is multiplied by
GAMMA, RIDGE = 2.0, 0.2  # of the kernel
SHARPNESS = 30.0  # of the soft maximum
ROWS_PER_EXPERT = 2_000
CELLS_PER_BLOCK = 2**22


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
    """Kernel ridge regressions, each on the rows around a centre. The nearest centre answers."""

    rows: Array
    centres: Array
    regions: Array  # (centres, rows per expert): positions in `rows`
    duals: Array  # (centres, rows per expert, classes)
    gamma: float

    def decision_function(self, X: Array) -> Array:
        scores = np.empty((len(X), self.duals.shape[2]), np.float32)
        nearest = (X @ self.centres.T).argmax(axis=1)
        for expert in np.unique(nearest):
            kernel = _kernel(X[nearest == expert], self.rows[self.regions[expert]], self.gamma)
            scores[nearest == expert] = kernel @ self.duals[expert]
        return scores


@dataclass
class Nearest:
    """A class scores a soft maximum of its rows' similarities, so that a rare class can win."""

    rows: Array
    codes: Array
    sharpness: float

    def decision_function(self, X: Array) -> Array:
        blocks = gen_batches(len(X), max(64, CELLS_PER_BLOCK // len(self.rows)))
        membership = _membership(self.codes)
        sums = [membership @ _kernel(self.rows, X[block], self.sharpness) for block in blocks]
        return np.log(np.hstack(sums).T) / self.sharpness


def to_half_precision(member: object) -> None:
    """Round a member's matrices in place to what 16 bits hold, which halves a model file."""
    if isinstance(member, Linear | Experts | Nearest):
        for array in vars(member).values():
            if np.ndim(array) > 1 and array.dtype == np.float32:
                array[...] = array.astype(np.float16)


def unit(X: Array) -> Array:
    return X / np.maximum(np.linalg.norm(X, axis=-1, keepdims=True), 1e-6)


def _membership(codes: Array) -> Matrix:
    return sparse.csr_array((np.ones(len(codes), np.float32), (codes, np.arange(len(codes)))))


def _totals(X: Matrix, codes: Array) -> Array:
    """Each column's sum within each class: (features, classes)."""
    return safe_sparse_dot(X.T, _membership(codes).T.toarray(), dense_output=True)


def _kernel(A: Array, B: Array, gamma: float) -> Array:
    """The Gaussian kernel of unit rows."""
    kernel = A @ B.T
    kernel -= 1
    kernel *= gamma
    return np.exp(kernel, out=kernel)


def _solve(gram: Array, ridge: float, targets: Array) -> Array:
    gram.flat[:: len(gram) + 1] += ridge
    factor = linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, targets, check_finite=False)


def svm(X: Matrix, codes: Array, seed: int, scales: Array | None = None) -> Linear:
    """A linear SVM for each class, in which a small class's texts count for more."""
    from adclib.fast.svm_loop import fit_svms  # here, as predicting should not wait for numba

    sizes = np.bincount(codes)
    epochs = int(np.clip(20_000 // len(codes), 4, 20))
    return Linear(*fit_svms(X, codes, (sizes.mean() / sizes).clip(min=1), scales, seed, epochs))


def nbsvm(X: Matrix, codes: Array, seed: int) -> Linear:
    """An SVM in which each class sees the terms scaled by how much more often they occur in it
    than outside it (Wang and Manning, 2012).
    """
    inside = _totals(X.sign(), codes)
    outside = inside.sum(axis=1, keepdims=True) - inside
    for side in inside, outside:
        side += 1
        side /= side.sum(axis=0, dtype=np.float64).astype(np.float32)
    inside /= outside
    return svm(X, codes, seed, np.log(inside, out=inside))


def rare_svm(X: Matrix, codes: Array, seed: int) -> Linear:
    """An SVM on the terms of few texts, which tie a text to its thread, author or customer."""
    rare = np.bincount(X.indices, minlength=X.shape[1]) <= RARE
    found, weights = (
        svm(X[:, rare] * BOOST, codes, seed),
        np.zeros((len(rare), codes.max() + 1), "f4"),
    )
    weights[rare] = found.weights * BOOST
    return Linear(weights, found.intercept)


def bayes(X: Matrix, codes: Array) -> Linear:
    """Multinomial naive Bayes without a prior. A term that none of the rows holds says nothing."""
    counts = _totals(X, codes)
    seen = np.bincount(X.indices, minlength=X.shape[1]) > 0
    totals = counts.sum(axis=0, dtype=np.float64) + SMOOTHING * max(1, seen.sum())
    counts += SMOOTHING
    counts /= totals.astype(np.float32)
    counts[~seen] = 1
    return Linear(np.log(counts, out=counts), np.zeros(counts.shape[1], np.float32), FLOOR)


def lda(X: Array, codes: Array) -> Linear:
    """Linear discriminant analysis without a prior. With few rows it is the nearest class mean."""
    means = _totals(X, codes) / np.bincount(codes).astype(np.float32)
    spread = X - means.T[codes]
    weights = _solve(spread.T @ spread, 1.5 + len(X) / 4_000, means)
    return Linear(weights, -(means * weights).sum(axis=0) / 2)


def rbf(X: Array, codes: Array, seed: int) -> Experts:
    """Kernel ridge regression on class indicators. It is exact up to `ROWS_PER_EXPERT` rows; more
    are covered twice over by regions of that size, so that time grows with the corpus.
    """
    count = 1 if len(X) <= ROWS_PER_EXPERT else 2 * len(X) // ROWS_PER_EXPERT
    centres = X[np.random.RandomState(seed).permutation(len(X))[:count]]
    for _ in range(5):  # k-means
        centres = unit(_totals(X, (X @ centres.T).argmax(axis=1)).T)
    regions = np.array([np.argsort(X @ -centre)[:ROWS_PER_EXPERT] for centre in centres], np.int32)
    targets, duals = np.eye(codes.max() + 1, dtype=np.float32), []
    for region in regions:
        rows = X[region]
        duals.append(_solve(_kernel(rows, rows, GAMMA), RIDGE, targets[codes[region]]))
    return Experts(X, centres, regions, np.array(duals), GAMMA)


def nearest(X: Array, codes: Array) -> Nearest:
    return Nearest(X, codes, SHARPNESS)
