"""How the time and memory of SMART and SMART+ grow, on texts recombined from dmoz_computers."""

import argparse
from itertools import product
from typing import Any

from adclib import SmartClassifier, SmartPlusClassifier, load_corpus
from adclib.runs.folds import make_folds
from benchmarks.measure import isolated, recombined, store, timed


def one_size(plus: bool, size: int) -> dict[str, Any]:
    """Fit on `size` documents, and predict a ninth as many."""
    fold = make_folds(recombined(load_corpus("dmoz_computers"), size * 10 // 9))[0]
    X, queries = fold.texts if plus else fold.features
    model = SmartPlusClassifier(None, n_jobs=-1) if plus else SmartClassifier(n_jobs=-1)
    return {
        "Method": "SMART+, words only" if plus else "SMART",
        "Documents": size,
        "Fit, s": timed(lambda: model.fit(X, fold.y_train))[0],
        "Predict, s": timed(lambda: model.predict(queries))[0],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[19_000, 200_000])
    for case in product((False, True), parser.parse_args().sizes):
        store("scale", [isolated(one_size, *case)], "Method", "Documents")


if __name__ == "__main__":
    main()
