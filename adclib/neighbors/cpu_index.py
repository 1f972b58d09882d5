"""The reference backend, and the rule for ties that every backend follows."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from adclib.common import Array, Matrix

STEPS = 1e6  # similarities equal to six decimals are tied, and ties go in index order
CELLS_PER_BLOCK = 2**21  # similarities that are computed and sorted at once


def top(similarities: Array, k: int) -> tuple[Array, Array]:
    """Each row's k largest values and their columns, best first."""
    size = similarities.shape[1]
    # A key is a whole number that holds its own index, which spares the far slower argpartition.
    keys = similarities * np.float64(-STEPS)
    np.rint(keys, keys)
    keys *= size
    keys += np.arange(size)
    keys.partition(k - 1, axis=1)
    indices = np.sort(keys[:, :k]).astype(int) % size
    return np.take_along_axis(similarities, indices, axis=1), indices


def transposed(rows: Matrix) -> Matrix:
    """The right-hand side of a fast product: for sparse rows, an inverted index."""
    return rows.T.tocsr() if sparse.issparse(rows) else rows.T


class Index:
    """One matrix product, partitioned in place. Every backend searches `step` queries at once."""

    def __init__(self, rows: Matrix) -> None:
        self.columns, self.step = transposed(rows), CELLS_PER_BLOCK // rows.shape[0]

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """The k best similarities and their indices, best first."""
        return top(safe_sparse_dot(queries, self.columns, dense_output=True), k)
