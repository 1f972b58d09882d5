"""The torch backend: a CSR product and `topk`, on CUDA when present and else on CPU tensors."""

import warnings

import numpy as np
import torch
from scipy import sparse

from adclib.common import Array, Matrix
from adclib.neighbors.cpu_index import STEPS

CPU_BYTES = 2**28
BYTES_PER_CELL = 40  # a block's similarities, and their 64-bit keys


class Index:
    """The indexed rows live on the device; queries go there in blocks sized to free memory."""

    def __init__(self, rows: Matrix) -> None:
        self.rows, (size, width) = _tensor(rows), rows.shape
        free = torch.cuda.mem_get_info()[0] // 2 if self.rows.is_cuda else CPU_BYTES
        # cuSPARSE counts a dense operand's cells in 32 bits.
        self.step = min(free // (BYTES_PER_CELL * size + 8 * width), 2**30 // max(size, width))

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """The k best similarities and their indices, best first. A key also settles ties."""
        similarities = (self.rows @ _tensor(queries).to_dense().T).T
        places = torch.arange(len(self.rows), device=self.rows.device)
        keys = (similarities * -STEPS).round().long() * len(places) + places
        indices = keys.topk(k, largest=False).indices
        return similarities.gather(1, indices).cpu().numpy(), indices.cpu().numpy()


def _tensor(X: Matrix) -> torch.Tensor:
    """On the device. Products and `to_dense` take a sparse row's columns in any order."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if not sparse.issparse(X):
        return torch.tensor(np.ascontiguousarray(X), device=device).float()
    parts = (torch.tensor(part, device=device) for part in (X.indptr, X.indices, X.data))
    with warnings.catch_warnings(action="ignore"):  # torch calls CSR support "beta"
        return torch.sparse_csr_tensor(*parts, X.shape, check_invariants=False).float()
