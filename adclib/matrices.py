"""One form for feature matrices, whatever form they arrive in."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.validation import validate_data

from adclib.common import Array, Matrix, Record

FORMAT: Record = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
CELLS_PER_BLOCK = 2**20  # of a matrix that is computed a block of rows at a time


def canonical(X: Matrix) -> Matrix:
    """Sparse rows with sorted 32-bit indices, which liblinear and trees insist on."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    X.indices, X.indptr = sparse.safely_cast_index_arrays(X)
    return X


def checked(estimator: Any, X: Matrix, reset: bool = False) -> Matrix:
    """Validate features for an estimator and put them in canonical form."""
    return canonical(validate_data(estimator, X, reset=reset, **FORMAT))


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def like(X: Matrix, reference: Matrix) -> Matrix:
    """X with the reference's sparsity and precision."""
    if sparse.issparse(reference):
        return sparse.csr_array(X, dtype=reference.dtype)
    return dense(X).astype(reference.dtype, copy=False)


def has_negatives(X: Matrix) -> bool:
    return X.min() < 0


def halved(array: Array) -> Array:
    """Rounded to what 16 bits hold, which halves a model file."""
    return array.astype("f2").astype("f4")


def unit(X: Matrix) -> Matrix:
    """Vectors at length one, along the last axis. Empty ones stay empty."""
    if not sparse.issparse(X):
        return X / np.linalg.norm(X, axis=-1, keepdims=True).clip(min=1e-6)
    X = sparse.csr_array(X)
    norms = np.sqrt((X * X).sum(axis=1))  # right for a cell that is stored twice, too
    data = X.data / np.repeat(norms, np.diff(X.indptr)).clip(min=1e-30)
    return sparse.csr_array((data, X.indices, X.indptr), X.shape)


def row_blocks(rows: int, width: int) -> Any:
    """Slices of the rows of a matrix that may be too large to hold at once."""
    return gen_batches(rows, 1 + CELLS_PER_BLOCK // width)
