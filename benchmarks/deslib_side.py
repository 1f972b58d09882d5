"""DESlib's side of `benchmarks.relatives`. It needs an older scikit-learn, so it runs in an
environment of its own, and imports nothing of adclib.
"""

import json
import sys
import time
from typing import Any

import numpy as np
from sklearn.naive_bayes import MultinomialNB

K = 7  # DESlib's default


def members(X: Any, y: Any) -> list[Any]:
    """Five members that any scikit-learn fits alike, each on its own half of the rows."""
    halves = np.random.RandomState(0).rand(5, len(y)) < 0.5
    return [MultinomialNB(alpha=0.1).fit(X[rows], y[rows]) for rows in halves]


def main(path: str) -> None:
    """Print each method's seconds, and its answers for the file's queries."""
    from deslib import dcs, des

    data = dict(np.load(path))
    pool, (X, y, queries) = members(data["train"], data["y_train"]), map(data.get, ("X", "y", "Q"))
    pool.sort(key=lambda member: -member.score(X, y))  # DESlib settles a tie by the order
    methods = {
        "OLA": dcs.OLA(pool, k=K),
        "LCA": dcs.LCA(pool, k=K),
        "MCB": dcs.MCB(pool, k=K, selection_method="best"),  # its default draws among the best
        "KNORA-U": des.KNORAU(pool, k=K),
        "KNORA-E": des.KNORAE(pool, k=K),
        "META-DES": des.METADES(pool, k=K),
    }
    found = {}
    for name, method in methods.items():
        started = time.perf_counter()
        labels = method.fit(X, y).predict(queries)
        found[name] = {"seconds": time.perf_counter() - started, "labels": labels.tolist()}
    print(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])
