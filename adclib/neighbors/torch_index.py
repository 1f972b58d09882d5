"""The torch backend: a CSR product and `topk`, on CUDA when present and else on CPU tensors."""

import warnings

import numpy as np
import torch
from scipy import sparse

from adclib.common import Array, Matrix
from adclib.neighbors.cpu import STEPS, stacked

CPU_BYTES = 2**28
BYTES_PER_CELL = 40  # a block's similarities, their transpose and, at worst, 64-bit keys


class TorchIndex:
    """The indexed rows live on the device; queries go there in blocks sized to free memory."""

    def __init__(self, rows: Matrix, lengths: Array) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        if not sparse.issparse(rows):
            self.rows = (self._send(rows) / self._send(lengths)[:, None]).float()
            return
        values = (self._send(rows.data) / self._per_entry(self._send(lengths), rows)).float()
        places = self._send(rows.indptr), self._send(rows.indices)
        with warnings.catch_warnings(action="ignore"):  # torch calls CSR support "beta"
            # The product takes a row's columns in any order.
            self.rows = torch.sparse_csr_tensor(*places, values, rows.shape, check_invariants=False)

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """The k best similarities and their indices, best first."""
        size, width = self.rows.shape
        free = torch.cuda.mem_get_info()[0] // 2 if self.device.type == "cuda" else CPU_BYTES
        # cuSPARSE counts a dense operand's cells in 32 bits.
        step = max(1, min(free // (BYTES_PER_CELL * size + 8 * width), 2**30 // max(size, width)))
        if queries.shape[0] <= step:
            return self._search_block(queries, k)
        starts = range(0, queries.shape[0], step)
        return stacked([self._search_block(queries[start : start + step], k) for start in starts])

    def _search_block(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        size = self.rows.shape[0]
        similarities = self._similarities(queries)
        values, indices = similarities.topk(min(k + 1, size), dim=1)
        if k < size:  # topk breaks ties anyhow: rank in full the rows with one across the cut
            tied = (self._steps(values[:, k - 1]) == self._steps(values[:, k])).nonzero()[:, 0]
            keys = self._steps(similarities[tied]) * size + torch.arange(size, device=self.device)
            indices[tied] = keys.topk(k + 1, dim=1, largest=False).indices
        indices = indices[:, :k]
        keys = self._steps(similarities.gather(1, indices)) * size + indices
        indices = indices.gather(1, keys.argsort(dim=1))
        return similarities.gather(1, indices).cpu().numpy(), indices.cpu().numpy()

    @staticmethod
    def _steps(similarities: torch.Tensor) -> torch.Tensor:
        return (similarities * -STEPS).round().long()

    def _similarities(self, queries: Matrix) -> torch.Tensor:
        """A row for each query. Sparse queries are filled in on the device."""
        if not sparse.issparse(queries):
            return self._send(queries).float() @ self.rows.T
        count, width = queries.shape
        columns = torch.zeros(width, count, dtype=torch.float32, device=self.device)
        owners = self._per_entry(torch.arange(count, device=self.device), queries)
        columns[self._send(queries.indices), owners] = self._send(queries.data).float()
        return (self.rows @ columns).T.contiguous()

    def _per_entry(self, per_row: torch.Tensor, X: Matrix) -> torch.Tensor:
        return per_row.repeat_interleave(self._send(X.indptr).diff(), output_size=X.nnz)

    def _send(self, values: Array) -> torch.Tensor:
        """The host makes no copy: any change of type or scale is left to the device."""
        with warnings.catch_warnings(action="ignore"):  # of read-only arrays, which we only read
            return torch.from_numpy(np.ascontiguousarray(values)).to(self.device)
