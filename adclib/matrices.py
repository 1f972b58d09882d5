"""One form for feature matrices, whatever form they arrive in."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from adclib.common import Array, Matrix

FORMAT: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def canonical(X: Matrix) -> Matrix:
    """Sparse rows with sorted 32-bit indices, which liblinear and trees insist on."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X)
    if X.indices.dtype != np.int32 and max(X.nnz, X.shape[1]) < 2**31:
        parts = X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)
        X = sparse.csr_array(parts, shape=X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def checked(estimator: Any, X: Matrix, reset: bool = False) -> Matrix:
    """Validate features for an estimator and put them in canonical form."""
    return canonical(validate_data(estimator, X, reset=reset, **FORMAT))


def like(X: Matrix, reference: Matrix) -> Matrix:
    """X with the reference's sparsity and precision."""
    if sparse.issparse(reference):
        return sparse.csr_array(X, dtype=reference.dtype)
    return (X.toarray() if sparse.issparse(X) else X).astype(reference.dtype, copy=False)


def has_negatives(X: Matrix) -> bool:
    return bool(((X.data if sparse.issparse(X) else X) < 0).any())


def halved(array: Array) -> Array:
    """Rounded to what 16 bits hold, which halves a model file."""
    return array.astype("f2").astype("f4")


def unit(X: Array) -> Array:
    """Dense vectors at length one, along the last axis."""
    return X / np.maximum(np.linalg.norm(X, axis=-1, keepdims=True), 1e-6)
