"""The torch backend: a CSR product and `topk`, on CUDA when present and else on CPU tensors."""

import warnings

import numpy as np
import torch
from scipy import sparse

from adclib.common import Array, Matrix
from adclib.neighbors.cpu import STEPS

CPU_BYTES = 2**28
BYTES_PER_CELL = 40  # a block's similarities, their transpose and, at worst, 64-bit keys


class TorchIndex:
    """The indexed rows live on the device; queries go there in blocks sized to free memory."""

    def __init__(self, rows: Matrix) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.rows = self._tensor(rows)

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """The k best similarities and their indices, best first."""
        size, width = self.rows.shape
        free = torch.cuda.mem_get_info()[0] // 2 if self.device.type == "cuda" else CPU_BYTES
        # cuSPARSE counts a dense operand's cells in 32 bits.
        step = max(1, min(free // (BYTES_PER_CELL * size + 8 * width), 2**30 // max(size, width)))
        blocks = [
            self._search_block(queries[start : start + step], k)
            for start in range(0, queries.shape[0], step)
        ]
        return np.vstack([b[0] for b in blocks]), np.vstack([b[1] for b in blocks])

    def _search_block(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        size = self.rows.shape[0]
        similarities = (self.rows @ self._columns(queries)).T.contiguous()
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

    def _columns(self, queries: Matrix) -> torch.Tensor:
        """The queries as dense columns; sparse ones are filled in on the device."""
        if not sparse.issparse(queries):
            return self._tensor(queries).T
        cells = queries.tocoo()
        columns = torch.zeros(queries.shape[::-1], dtype=torch.float32, device=self.device)
        where = torch.from_numpy(np.stack([cells.col, cells.row])).to(self.device).long()
        columns[where[0], where[1]] = self._tensor(cells.data)
        return columns

    def _tensor(self, X: Matrix) -> torch.Tensor:
        if not sparse.issparse(X):
            return torch.tensor(X, dtype=torch.float32, device=self.device)
        parts = [torch.from_numpy(part) for part in (X.indptr, X.indices, X.data)]
        with warnings.catch_warnings(action="ignore"):  # torch calls CSR support "beta"
            return torch.sparse_csr_tensor(
                parts[0], parts[1], parts[2].float(), X.shape, device=self.device
            )
