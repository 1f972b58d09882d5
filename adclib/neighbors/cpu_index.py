"""The reference backend, and the rule for ties that every backend follows."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from adclib.common import Array, Matrix

STEPS = 1e6  # similarities equal to six decimals are tied, and ties go in index order
CELLS_PER_BLOCK = 2**18  # similarities sorted at once; they then stay in the processor's cache
ROWS_PER_PRODUCT = 256


def ranking_keys(similarities: Array, indices: Array, size: int) -> Array:
    """Whole numbers that rise as similarity falls, then with the index."""
    keys = np.multiply(similarities, -STEPS, dtype=np.float64)
    np.rint(keys, out=keys)
    keys *= size
    keys += indices
    return keys


def top(similarities: Array, k: int) -> tuple[Array, Array]:
    """Each row's k largest values and their columns, best first."""
    size = similarities.shape[1]
    positions, step = np.arange(size, dtype=np.float64), max(1, CELLS_PER_BLOCK // size)
    indices = np.empty((len(similarities), k), dtype=np.intp)
    for start in range(0, len(similarities), step):
        # A key holds its own index, which spares the far slower argpartition.
        keys = ranking_keys(similarities[start : start + step], positions, size)
        keys.partition(k - 1, axis=1)
        indices[start : start + step] = np.sort(keys[:, :k], axis=1).astype(np.int64) % size
    return np.take_along_axis(similarities, indices, axis=1), indices


def transposed(rows: Matrix) -> Matrix:
    """The right-hand side of a fast product: for sparse rows, an inverted index."""
    return rows.T.tocsr() if sparse.issparse(rows) else rows.T


class Index:
    """One matrix product, partitioned in place. Every backend searches `step` queries at once."""

    def __init__(self, rows: Matrix) -> None:
        self.columns, self.step = transposed(rows), min(2**25 // rows.shape[0], ROWS_PER_PRODUCT)

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """The k best similarities and their indices, best first."""
        return top(safe_sparse_dot(queries, self.columns, dense_output=True), k)
