"""The RAPIDS cuML backend."""

import numpy as np
from cuml.neighbors import NearestNeighbors
from scipy import sparse
from sklearn.utils.extmath import row_norms

from adclib.common import Array, Matrix
from adclib.matrices import canonical
from adclib.neighbors import cpu_index
from adclib.neighbors.cpu_index import STEPS, ranking_keys

CELLS_PER_BATCH = 2**28


class Index:
    """cuML's brute-force search. Rows where its order of ties could matter go to the CPU."""

    def __init__(self, rows: Matrix) -> None:
        self.reference, self.size = cpu_index.Index(rows), rows.shape[0]
        # An empty row's cosine is undefined, so cuML sees only the others.
        self.filled = np.flatnonzero(row_norms(rows) > 0)
        self.step = max(1, CELLS_PER_BATCH // self.size)
        # One batch for the index: merging batches is limited to k = 1024.
        batches = {"batch_size_index": len(self.filled), "batch_size_query": self.step}
        self.model = NearestNeighbors(
            algorithm="brute",
            metric="cosine",
            algo_params=batches if sparse.issparse(rows) else None,
            output_type="numpy",
        )
        if len(self.filled):
            self.model.fit(_for_cuml(rows[self.filled]))

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """The k best similarities and their indices, best first."""
        similarities = np.zeros((queries.shape[0], k + 1))
        indices = np.zeros((queries.shape[0], k + 1), dtype=np.intp)
        asked = np.flatnonzero(row_norms(queries) > 0)
        if k < len(self.filled) and len(asked):
            distances, found = self.model.kneighbors(_for_cuml(queries[asked]), n_neighbors=k + 1)
            keys = ranking_keys(1 - distances, self.filled[found], self.size)
            order = np.argsort(keys, axis=1)
            similarities[asked] = np.take_along_axis(1 - distances, order, axis=1)
            indices[asked] = np.take_along_axis(self.filled[found], order, axis=1)

        last, beyond = np.rint(similarities[:, k - 1 :].T * STEPS)
        unsure = np.flatnonzero((last == beyond) | (last <= 0))
        if len(unsure):
            similarities[unsure, :k], indices[unsure, :k] = self.reference.search(
                queries[unsure], k
            )
        return similarities[:, :k], indices[:, :k]


def _for_cuml(X: Matrix) -> Matrix:
    if sparse.issparse(X):
        return sparse.csr_matrix(canonical(X), dtype=np.float32)
    return X.astype(np.float32)
