"""The RAPIDS cuML backend."""

import numpy as np
from cuml.neighbors import NearestNeighbors
from scipy import sparse
from sklearn.utils.extmath import row_norms

from adclib.common import Array, Matrix
from adclib.matrices import canonical, like
from adclib.neighbors import cpu_index

CELLS_PER_BATCH = 2**28


class Index:
    """cuML's brute-force search. Rows where its order of ties could matter go to the CPU."""

    def __init__(self, rows: Matrix) -> None:
        self.reference, self.rows = cpu_index.Index(rows), rows
        # An empty row's cosine is undefined, so cuML sees only the others.
        self.filled = np.flatnonzero(row_norms(rows))
        self.step = 1 + CELLS_PER_BATCH // max(rows.shape)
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
        indices, asked = similarities.astype(int), np.flatnonzero(row_norms(queries))
        if k < len(self.filled) and len(asked):
            distances, found = self.model.kneighbors(
                _for_cuml(like(queries[asked], self.rows)), k + 1
            )
            order = np.arange(len(asked))[:, None], np.lexsort((found, distances.round(6)))
            similarities[asked], indices[asked] = 1 - distances[order], self.filled[found[order]]

        last, beyond = similarities[:, k - 1 :].T.round(6)
        if (unsure := last <= beyond.clip(min=0)).any():
            similarities[unsure, :k], indices[unsure, :k] = self.reference.search(
                queries[unsure], k
            )
        return similarities[:, :k], indices[:, :k]


def _for_cuml(X: Matrix) -> Matrix:
    return (sparse.csr_matrix(canonical(X)) if sparse.issparse(X) else X).astype(np.float32)
