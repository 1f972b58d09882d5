"""SMART against plain scikit-learn SMART, on the first of ten folds of each corpus.

The plain side uses all cores. Ours runs twice: with its default of one core, and on all.
"""

import argparse
import os
from typing import Any

from adclib import SmartClassifier
from adclib.metrics import macro_f1
from benchmarks.measure import first_fold, isolated, store, timed
from benchmarks.plain import PlainSmart

CORPORA = ["stanford", "yelp", "dmoz_computers", "banking77", "webkb", "reut90", "20ng"]


def one_side(corpus: str, model: Any) -> dict[str, Any]:
    """Both sides start from TF-IDF."""
    fold = first_fold(corpus)
    X, queries = fold.features
    fit, _ = timed(lambda: model.fit(X, fold.y_train))
    predict, labels = timed(lambda: model.predict(queries))
    return {"fit": fit, "predict": predict, "score": 100 * macro_f1(fold.y_test, labels)}


def compare(corpus: str, pool: str) -> dict[str, Any]:
    sides = PlainSmart(pool), SmartClassifier(pool), SmartClassifier(pool, n_jobs=-1)
    plain, one, every = (isolated(one_side, corpus, model) for model in sides)
    return {
        "Corpus": corpus if pool == "four" else f"{corpus}, six members",
        "Plain fit, s": plain["fit"],
        "Faster on one core": plain["fit"] / one["fit"],
        "On all": plain["fit"] / every["fit"],
        "Predicts faster": plain["predict"] / one["predict"],
        "Macro-F1 gained": one["score"] - plain["score"],
        "Peak GB": one["Peak GB"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--pool", default="four", choices=["four", "six"])
    args = parser.parse_args()
    os.environ |= {"PYTHONWARNINGS": "ignore", "ADCLIB_PROGRESS": "0"}
    for corpus in args.corpora:
        store("smart_speed", [compare(corpus, args.pool)], "Corpus")


if __name__ == "__main__":
    main()
