"""`CosineNeighbors` against `NearestNeighbors` on all cores: k = 200, 10% of rows as queries."""

import argparse
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from adclib import CosineNeighbors, bag_of_words, load_corpus
from adclib.common import Matrix
from benchmarks.measure import recombined, store, timed


def compare(X: Matrix, backend: str) -> dict[str, Any]:
    """Both times include indexing, and any transfer to and from a GPU."""
    queries, repeats = X[::10], 3 if X.shape[0] < 50_000 else 1
    plain = NearestNeighbors(n_neighbors=200, metric="cosine", n_jobs=-1)
    ours = CosineNeighbors(200, backend=backend)
    ours.fit(X[:200]).kneighbors(queries[:1])  # starts CUDA
    slow, (expected, _) = timed(lambda: plain.fit(X).kneighbors(queries), repeats)
    indexing, _ = timed(lambda: ours.fit(X), repeats)
    searching, (distances, _) = timed(lambda: ours.kneighbors(queries), repeats)
    np.testing.assert_allclose(distances, expected, atol=1e-5)
    return {
        "Plain, s": slow,
        "Ours, s": indexing + searching,
        "Faster": slow / (indexing + searching),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[19_000])
    parser.add_argument("--backend", default="auto")
    args = parser.parse_args()
    corpus, rows = load_corpus("20ng"), []
    for size in args.rows:
        forms = {
            "sparse": bag_of_words().fit_transform(recombined(corpus, size).texts),
            "dense": np.random.default_rng(0).normal(size=(size, 384)).astype(np.float32),
        }
        rows += [{"Rows": size, "Form": f, **compare(X, args.backend)} for f, X in forms.items()]
    store("neighbors", rows, "Rows", "Form")


if __name__ == "__main__":
    main()
