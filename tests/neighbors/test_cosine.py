import importlib.util
import pickle
import sys
import tracemalloc
import types

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import NearestNeighbors

from adclib import CosineNeighbors, bag_of_words
from adclib.neighbors import cosine, cpu_index, torch_index

HAS_CUML = importlib.util.find_spec("cuml") is not None and torch.cuda.is_available()
CUML = pytest.param("cuml", marks=pytest.mark.skipif(not HAS_CUML, reason="needs cuML and a GPU"))
backends = pytest.mark.parametrize("backend", ["cpu", "torch", CUML])  # torch: CUDA when present
forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.csc_matrix])
counts = arrays(float, st.tuples(st.integers(3, 12), st.just(3)), elements=st.integers(-1, 2))


def check_ties(index, rows, k):
    distances, indices = index.kneighbors(rows, k)
    similarities = cosine_similarity(rows)
    expected = np.argsort(-similarities.round(4), axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_allclose(
        1 - distances, np.take_along_axis(similarities, expected, 1), atol=1e-5
    )


@backends
@forms
@pytest.mark.parametrize("size", [255, 256, 257])
def test_matches_scikit_learn(backend, form, size):
    rng = np.random.RandomState(size)
    X, Q = (rng.rand(n, 30) * (rng.rand(n, 30) < 0.5) for n in (size, 300))
    distances, indices = CosineNeighbors(7, backend=backend).fit(form(X)).kneighbors(form(Q))
    expected = NearestNeighbors(n_neighbors=7, metric="cosine").fit(X).kneighbors(Q)
    np.testing.assert_allclose(distances, expected[0], atol=1e-5)
    assert (indices == expected[1]).mean() > 0.998  # but for ties at six decimals


@backends
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@given(rows=counts, k=st.integers(1, 3))
def test_ties_and_empty_rows_come_in_index_order(backend, form, rows, k):
    check_ties(CosineNeighbors(backend=backend).fit(form(rows)), rows, k)


@backends
def test_many_neighbours_of_sparse_rows(backend):
    X = sparse.random_array((1500, 60), density=0.3, rng=0, format="csr")
    distances, _ = CosineNeighbors(1100, backend=backend).fit(X).kneighbors(X[:5])
    np.testing.assert_allclose(
        distances, np.sort(1 - cosine_similarity(X[:5], X))[:, :1100], atol=1e-5
    )


@backends
def test_k_past_the_rows_is_one_error(backend):
    with pytest.raises(ValueError, match="n_neighbors is 4, but only 3 rows"):
        CosineNeighbors(4, backend=backend).fit(np.eye(3)).kneighbors(np.eye(3))


@backends
def test_blocks_threads_and_pickling_change_nothing(backend, monkeypatch):
    X = sparse.random_array((90, 20), density=0.2, rng=0, format="csr")
    whole = CosineNeighbors(backend=backend).fit(X).kneighbors(X)
    monkeypatch.setattr(cpu_index, "CELLS_PER_BLOCK", 600)
    monkeypatch.setattr(torch_index, "CPU_BYTES", 20_000)
    index = pickle.loads(pickle.dumps(CosineNeighbors(backend=backend, n_jobs=2).fit(X)))
    np.testing.assert_allclose(index.kneighbors(X), whole, atol=1e-6)


@backends
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ready_rows_are_neither_sorted_nor_changed(backend, dtype, reviews):
    X = bag_of_words(dtype=dtype).fit_transform(reviews.texts)
    before, index = X.copy(), CosineNeighbors(9, backend=backend).fit(X)
    assert not X.has_sorted_indices and np.shares_memory(index.rows_.indices, X.indices)
    expected = np.sort(1 - cosine_similarity(X.toarray()))[:, :9]
    np.testing.assert_allclose(index.kneighbors(X)[0], expected, atol=1e-5)
    assert (X.indices == before.indices).all() and (X.data == before.data).all()


@backends
@pytest.mark.parametrize("values", [[3.0, 4, 1], [0.6, 0.8, 1]])
def test_a_cell_stored_twice_is_its_sum(backend, values):
    X = sparse.csr_array((values, [1, 1, 0], [0, 2, 3]), shape=(2, 2))
    index = CosineNeighbors(1, backend=backend).fit(X)
    np.testing.assert_allclose(index.most_similar([[1, 1]])[0], 0.5**0.5, atol=1e-6)
    np.testing.assert_allclose(index.most_similar(X)[0], 1, atol=1e-6)


@forms
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_rows_must_be_finite(form, value):
    with pytest.raises(ValueError, match=r"contains (NaN|infinity)"):
        CosineNeighbors(1).fit(form(np.array([[1, value]])))


@backends
def test_sparse_queries_of_a_dense_index_are_not_filled_in(backend):
    rows = np.random.RandomState(0).rand(4, 5000)
    queries = sparse.random_array((2000, 5000), density=0.001, rng=0, format="csr")  # 80 MB, dense
    index = CosineNeighbors(4, backend=backend).fit(rows)
    tracemalloc.start()
    similarities = index.most_similar(queries)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6
    np.testing.assert_allclose(similarities, -np.sort(-cosine_similarity(queries, rows)), atol=1e-5)


@pytest.mark.skipif(HAS_CUML, reason="cuML is installed")
def test_a_missing_backend_is_named():
    with pytest.raises(ImportError, match="needs an NVIDIA GPU and cuML"):
        CosineNeighbors(backend="cuml").fit(np.eye(9))
    with pytest.raises(ValueError, match=r"backend must be one of .* got 'gpu'"):
        CosineNeighbors(backend="gpu").fit(np.eye(9))


class StandIn:
    """What cuML's source asks of its input, over a search that takes ties in reverse."""

    def __init__(self, *, algorithm, metric, algo_params, output_type):
        assert (algorithm, metric, output_type) == ("brute", "cosine", "numpy")
        self.batches = algo_params

    def fit(self, X):
        assert X.dtype == np.float32
        if sparse.issparse(X):
            assert X.indices.dtype == np.int32 and self.batches["batch_size_index"] == X.shape[0]
        self.X = X

    def kneighbors(self, Q, n_neighbors):
        assert sparse.issparse(Q) == sparse.issparse(self.X) and n_neighbors <= self.X.shape[0]
        distances = 1 - cosine_similarity(Q, self.X)
        order = np.argsort(-distances, axis=1, kind="stable")[:, ::-1][:, :n_neighbors]
        return np.take_along_axis(distances, order, 1), order


@pytest.mark.skipif(HAS_CUML, reason="the real cuML is tested above")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@given(rows=counts, k=st.integers(1, 3))
def test_the_cuml_adapter_against_a_stand_in(form, rows, k):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cuml", types.SimpleNamespace())
        patch.setitem(
            sys.modules, "cuml.neighbors", types.SimpleNamespace(NearestNeighbors=StandIn)
        )
        patch.setattr(cosine, "check_backend", lambda backend: None)
        check_ties(CosineNeighbors(backend="cuml").fit(form(rows)), rows, k)
