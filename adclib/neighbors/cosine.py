"""Cosine nearest neighbours, with one answer on every backend."""

import shutil
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, assert_all_finite, gen_batches
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted, validate_data

from adclib.common import Array, Matrix, check_count, check_option
from adclib.matrices import FORMAT, canonical, like
from adclib.neighbors.cpu import STEPS, CpuIndex, stacked

BACKENDS = ("auto", "cpu", "torch", "cuml")
GPU_ROWS = 5_000  # below this, "auto" stays on the CPU: starting CUDA would take longer
DENSE_CELLS = 2**23  # of sparse queries, filled in at once for a dense index


def has_cuda() -> bool:
    """Whether torch sees a GPU. Without an NVIDIA driver, torch is not even imported."""
    if not (shutil.which("nvidia-smi") and find_spec("torch")):
        return False
    import torch

    return torch.cuda.is_available()


def check_backend(backend: str) -> None:
    """Raise unless the backend can run here."""
    check_option("backend", backend, BACKENDS)
    if backend == "torch" and not find_spec("torch"):
        raise ImportError("backend='torch' needs torch, which is not installed.")
    if backend == "cuml" and not (find_spec("cuml") and shutil.which("nvidia-smi")):
        raise ImportError(
            "backend='cuml' needs an NVIDIA GPU and cuML (adclib's cuml extra); it has no CPU "
            "mode. Use backend='cpu' or 'auto' here."
        )


def lengths(X: Matrix) -> Array:
    """Each row's length, or one for an empty row."""
    norms = row_norms(X)
    norms[norms == 0] = 1
    return norms


def unit_rows(X: Matrix) -> Matrix:
    """Rows scaled to length one; empty rows stay empty."""
    norms = lengths(X)
    if not sparse.issparse(X):
        return X / norms[:, None]
    data = X.data / np.repeat(norms, np.diff(X.indptr))
    return sparse.csr_array((data, X.indices, X.indptr), shape=X.shape)


class CosineNeighbors(BaseEstimator):
    """Exact nearest neighbours by cosine distance, for sparse or dense rows.

    Similarities equal to six decimals are tied, and tied rows come in index order. An empty row
    has similarity zero to everything.

    Parameters
    ----------
    n_neighbors : int
    backend : {"auto", "cpu", "torch", "cuml"}
        "auto" is torch where there is a CUDA GPU and at least 5,000 rows, else "cpu".
    n_jobs : int or None
        Threads of the CPU backend.

    Attributes
    ----------
    backend_ : str
    n_samples_fit_ : int
    rows_ : the indexed rows, at length one

    Examples
    --------
    >>> CosineNeighbors(2).fit([[1, 0], [0, 1], [1, 1]]).kneighbors([[2, 1]])[1].tolist()
    [[2, 0]]
    """

    def __init__(
        self, n_neighbors: int = 5, *, backend: str = "auto", n_jobs: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.backend = backend
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: object = None) -> Self:
        """Index the rows of X."""
        check_count("n_neighbors", self.n_neighbors)
        self._rows, self._lengths = self._measured(X, reset=True)
        self.n_samples_fit_ = self._rows.shape[0]
        self.__dict__.pop("rows_", None)
        self._build_index()
        return self

    @cached_property
    def rows_(self) -> Matrix:
        return unit_rows(canonical(self._rows))

    def kneighbors(self, X: Matrix, n_neighbors: int | None = None) -> tuple[Array, Array]:
        """Return (distances, indices), each of shape (queries, n_neighbors), nearest first."""
        similarities, indices = self.most_similar(X, n_neighbors)
        return 1 - similarities, indices

    def most_similar(self, X: Matrix, n_neighbors: int | None = None) -> tuple[Array, Array]:
        """Like `kneighbors`, with similarities in place of distances."""
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_count("n_neighbors", k)
        if k > self.n_samples_fit_:
            raise ValueError(
                f"n_neighbors is {k}, but only {self.n_samples_fit_} rows are indexed."
            )
        X = self._measured(X, reset=False)[0]
        parts: Any = [X]
        if sparse.issparse(X) and not sparse.issparse(self._rows):
            step = max(1, DENSE_CELLS // X.shape[1])
            parts = (X[rows] for rows in gen_batches(X.shape[0], step))
        found = [self._index.search(unit_rows(like(part, self._rows)), k) for part in parts]
        similarities, indices = stacked(found)
        similarities = np.minimum.accumulate(similarities.clip(-1, 1), axis=1, dtype=np.float64)
        similarities[np.abs(similarities) <= 0.5 / STEPS] = 0
        return similarities, indices

    def _measured(self, X: Matrix, reset: bool) -> tuple[Matrix, Array]:
        """Valid rows and their lengths. Ready TF-IDF rows are read once: no copy, and no sort."""
        X = validate_data(self, X, reset=reset, ensure_all_finite=False, **FORMAT)
        norms = lengths(X)
        if not np.isfinite(norms).all():
            assert_all_finite(X, input_name="X")
        if sparse.issparse(X) and not X.has_canonical_format:
            # A vectoriser leaves columns unsorted, which is harmless. A cell stored twice is not.
            sample = X[:: 1 + X.shape[0] // 50]
            if np.abs(norms - 1).max() > 1e-4 or canonical(sample).nnz < sample.nnz:
                X = canonical(X)
                norms = lengths(X)
        return X, norms

    def _build_index(self) -> None:
        check_backend(self.backend)
        self.backend_ = self.backend
        if self.backend == "auto":
            self.backend_ = "torch" if self.n_samples_fit_ >= GPU_ROWS and has_cuda() else "cpu"
        if self.backend_ == "torch":
            from adclib.neighbors.torch_index import TorchIndex

            self._index: Any = TorchIndex(self._rows, self._lengths)
        elif self.backend_ == "cuml":
            from adclib.neighbors.cuml_index import CumlIndex

            self._index = CumlIndex(self.rows_)
        else:
            self._index = CpuIndex(unit_rows(self._rows), self.n_jobs)

    def __getstate__(self) -> dict[str, Any]:
        # The index is rebuilt on loading, so a model fitted on a GPU opens without one.
        state = super().__getstate__()
        return {name: v for name, v in state.items() if name not in ("_index", "rows_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_rows" in state:
            self._build_index()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
