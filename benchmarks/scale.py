"""How the time and memory of SMART or SMART+ grow, on corpora recombined from a real one."""

import argparse
from itertools import product
from typing import Any

from adclib import SmartClassifier, SmartPlusClassifier, load_corpus
from adclib.metrics import macro_f1
from adclib.runs.folds import make_folds
from benchmarks.measure import first_fold, isolated, recombined, show, timed


def one_size(args: argparse.Namespace, size: int, n_jobs: int) -> dict[str, Any]:
    """Fit on `size` documents and predict a ninth as many. They share sources, so F1 is high."""
    if size:
        fold = make_folds(recombined(load_corpus(args.corpus), size * 10 // 9))[0]
    else:
        fold = first_fold(args.corpus)
    (X, queries), y = fold.texts if args.plus else fold.features, fold.classes[fold.y_train]
    smart: Any = SmartClassifier(n_jobs=n_jobs)
    if args.plus:
        smart = SmartPlusClassifier("auto" if args.embeddings else None, n_jobs=n_jobs)
        SmartPlusClassifier(None).fit(["a b", "c d"], [0, 1])  # numba starts once in a process
        for embedder in smart.embedders(X):
            embedder.embed([*X, *queries])
    fit, _ = timed(lambda: smart.fit(X, y))
    predict, labels = timed(lambda: smart.predict(queries))
    return {
        "documents": X.shape[0],
        "n_jobs": n_jobs,
        "svm": "" if args.plus else smart.best_params_["svm"].get("solver", "libsvm"),
        "fit s": fit,
        "predict s": predict,
        "macro-F1": 100 * macro_f1(fold.classes[fold.y_test], labels),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = [19_990, 20_100, 200_000]
    parser.add_argument("sizes", nargs="*", type=int, default=sizes, help="0: the corpus itself")
    parser.add_argument("--corpus", default="dmoz_computers")
    parser.add_argument("--plus", action="store_true", help="SMART+ without embeddings")
    parser.add_argument("--embeddings", action="store_true", help="add them to SMART+, cached")
    parser.add_argument("--jobs", nargs="+", type=int, default=[1])
    args = parser.parse_args()
    show([isolated(one_size, args, *case) for case in product(args.sizes, args.jobs)])


if __name__ == "__main__":
    main()
