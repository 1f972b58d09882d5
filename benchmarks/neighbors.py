"""`CosineNeighbors` against `NearestNeighbors` on all cores: k = 200, 10% of rows as queries."""

import argparse
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from adclib import CosineNeighbors, bag_of_words, load_corpus
from adclib.common import Matrix
from benchmarks.measure import recombined, show, timed


def compare(X: Matrix, backend: str) -> dict[str, Any]:
    """Both times include indexing, and any transfer to and from a GPU."""
    queries, repeats = X[::10], 3 if X.shape[0] < 50_000 else 1
    plain = NearestNeighbors(n_neighbors=200, metric="cosine", n_jobs=-1)
    ours = CosineNeighbors(200, backend=backend)
    ours.fit(X[:200]).kneighbors(queries[:1])  # starts CUDA
    slow, (expected, _) = timed(lambda: plain.fit(X).kneighbors(queries), repeats)
    indexing, _ = timed(lambda: ours.fit(X), repeats)
    searching, (distances, _) = timed(lambda: ours.kneighbors(queries), repeats)
    error = np.abs(distances - expected).max()
    times = {"plain s": slow, "fit s": indexing, "query s": searching}
    return times | {"x": slow / (indexing + searching), "largest error": error}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", type=int, default=[1_000, 19_000])
    parser.add_argument("--backend", default="cpu")
    args = parser.parse_args()
    corpus, rows = load_corpus("20ng"), []
    for size in args.rows:
        forms = {
            "sparse": bag_of_words().fit_transform(recombined(corpus, size).texts),
            "dense": np.random.default_rng(0).normal(size=(size, 384)).astype(np.float32),
        }
        rows += [{"rows": size, "form": f, **compare(X, args.backend)} for f, X in forms.items()]
    show(rows)


if __name__ == "__main__":
    main()
