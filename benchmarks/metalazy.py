"""MetaLazy's prediction against a plain fit per query, on an even sample of a test fold."""

import argparse
import warnings
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from adclib import MetaLazyClassifier
from adclib.fast.weak_learners import LEARNERS
from benchmarks import plain
from benchmarks.measure import first_fold, store, timed


def compare(corpus: str, count: int) -> list[dict[str, Any]]:
    fold = first_fold(corpus)
    (X, queries), y = fold.features, fold.y_train

    def one(learner: str) -> dict[str, Any]:
        wanted = max(1, count // 5) if learner == "extra_trees" else count
        some = queries[:: max(1, len(fold.test) // wanted)]
        model = MetaLazyClassifier(learner=learner).fit(X, y)
        settings = learner, model.learner_.setting, 200, "inverse"
        model.predict(some[:2])  # loads the compiled loops
        threaded, expected = timed(lambda: plain.metalazy(X, y, some, *settings))
        with threadpool_limits(1):  # fits this small are often quicker without threads
            single = timed(lambda: plain.metalazy(X, y, some, *settings))[0]
        fast, labels = timed(lambda: model.predict(some))
        return {
            "Corpus": corpus,
            "Learner": learner,
            "Plain, ms": 1000 * min(threaded, single) / len(labels),
            "Faster": min(threaded, single) / fast,
            "Same label": f"{np.sum(labels == expected)} of {len(labels)}",
        }

    return [one(learner) for learner in LEARNERS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["yelp", "reut90"])
    parser.add_argument("--queries", type=int, default=40)
    args = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        for corpus in args.corpora:
            store("metalazy", compare(corpus, args.queries), "Corpus", "Learner")


if __name__ == "__main__":
    main()
