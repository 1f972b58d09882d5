"""How the time and memory of SMART or SMART+ grow, on corpora recombined from a real one."""

import argparse
from typing import Any

from adclib import SmartClassifier, SmartPlusClassifier, load_corpus
from adclib.metrics import macro_f1
from adclib.runs.folds import make_folds
from benchmarks.measure import isolated, recombined, show, timed


def one_size(name: str, size: int, plus: bool) -> dict[str, Any]:
    """Fit on `size` documents and predict a ninth as many. They share sources, so F1 is high."""
    fold = make_folds(recombined(load_corpus(name), size * 10 // 9))[0]
    X, queries = fold.texts if plus else fold.features
    smart: Any = SmartPlusClassifier(None) if plus else SmartClassifier()
    fit, _ = timed(lambda: smart.fit(X, fold.y_train))
    predict, labels = timed(lambda: smart.predict(queries))
    return {
        "documents": X.shape[0],
        "svm": "" if plus else smart.best_params_["svm"].get("solver", "libsvm"),
        "fit s": fit,
        "predict s": predict,
        "macro-F1": 100 * macro_f1(fold.y_test, labels),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[19_990, 20_100, 200_000])
    parser.add_argument("--corpus", default="dmoz_computers")
    parser.add_argument("--plus", action="store_true", help="SMART+ without embeddings")
    args = parser.parse_args()
    show([isolated(one_size, args.corpus, size, args.plus) for size in args.sizes])


if __name__ == "__main__":
    main()
