"""Cosine nearest neighbours, with one answer on every backend."""

from dataclasses import KW_ONLY
from importlib import import_module
from importlib.util import find_spec
from shutil import which
from typing import NamedTuple, Self

import numpy as np
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from adclib.common import (
    Array,
    Matrix,
    Record,
    VectorEstimator,
    check_count,
    check_option,
    stores_parameters,
)
from adclib.matrices import FORMAT, unit
from adclib.neighbors.cpu_index import STEPS
from adclib.representations.models import device
from adclib.threads import in_threads

BACKENDS = ("auto", "cpu", "torch", "cuml")
GPU_ROWS = 5_000  # below this, "auto" stays on the CPU: starting CUDA would take longer


class Region(NamedTuple):
    """Each query's neighbours, nearest first. Both arrays are (queries, width).

    To SMART, an entry whose similarity is not positive is no neighbour.
    """

    similarities: Array
    indices: Array

    def sum(self, hits: Array) -> Array:
        """Each member's hits among the neighbours: (queries, members)."""
        return (hits[self.indices] * (self.similarities > 0)[..., None]).sum(axis=1)


def check_backend(backend: str) -> None:
    """Raise unless the backend can run here."""
    check_option("backend", backend, BACKENDS)
    if backend == "cuml" and not (find_spec("cuml") and which("nvidia-smi")):
        raise ImportError(
            "backend='cuml' needs an NVIDIA GPU and cuML (adclib's cuml extra); it has no CPU "
            "mode. Use backend='cpu' or 'auto' here."
        )


@stores_parameters
class CosineNeighbors(VectorEstimator):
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

    n_neighbors: int = 5
    _: KW_ONLY
    backend: str = "auto"
    n_jobs: int | None = None

    def fit(self, X: Matrix, y: object = None) -> Self:
        """Index the rows of X."""
        check_count("n_neighbors", self.n_neighbors)
        self.rows_ = unit(validate_data(self, X, **FORMAT))  # unsorted, as sorting is slow
        self.n_samples_fit_ = self.rows_.shape[0]
        self._build_index()
        return self

    def kneighbors(self, X: Matrix, n_neighbors: int | None = None) -> tuple[Array, Array]:
        """Return (distances, indices), each of shape (queries, n_neighbors), nearest first."""
        similarities, indices = self.most_similar(X, n_neighbors)
        return 1 - similarities, indices

    def most_similar(self, X: Matrix, n_neighbors: int | None = None) -> Region:
        """Like `kneighbors`, with similarities in place of distances."""
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_count("n_neighbors", k)
        if k > self.n_samples_fit_:
            raise ValueError(
                f"n_neighbors is {k}, but only {self.n_samples_fit_} rows are indexed."
            )
        X = unit(validate_data(self, X, reset=False, **FORMAT))
        if self._index is None:
            self._build_index()

        def search(rows: slice) -> tuple[Array, Array]:
            return self._index.search(X[rows].astype(self.rows_.dtype), k)

        blocks = list(gen_batches(X.shape[0], max(1, self._index.step)))
        found = in_threads(search, blocks, self.n_jobs if self.backend_ == "cpu" else 1)
        similarities, indices = map(np.vstack, zip(*found, strict=True))
        similarities = np.minimum.accumulate(similarities.clip(-1, 1), axis=1, dtype=np.float64)
        similarities[np.abs(similarities) <= 0.5 / STEPS] = 0
        return Region(similarities, indices)

    def _build_index(self) -> None:
        check_backend(self.backend)
        self.backend_ = self.backend
        if self.backend == "auto":
            # Without an NVIDIA driver, torch is not even imported.
            gpu = self.n_samples_fit_ >= GPU_ROWS and which("nvidia-smi") and device() == "cuda"
            self.backend_ = "torch" if gpu else "cpu"
        module = import_module(f"adclib.neighbors.{self.backend_}_index")  # each has its library
        self._index = module.Index(self.rows_)

    def __getstate__(self) -> Record:
        # The index is built anew after loading, so a model fitted on a GPU opens without one.
        return super().__getstate__() | {"_index": None}
