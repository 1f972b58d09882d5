"""SMART against plain scikit-learn SMART, on the first of ten folds of each corpus."""

import argparse
import os
from typing import Any

import numpy as np
from scipy.stats import gmean

from adclib import SmartClassifier
from adclib.metrics import macro_f1
from benchmarks.measure import first_fold, isolated, show, timed
from benchmarks.plain import PlainSmart

SIDES = ("plain", "adclib", "adclib, all cores")


def one_side(corpus: str, pool: str, side: str) -> dict[str, Any]:
    """Both sides start from TF-IDF."""
    fold = first_fold(corpus)
    X, queries = fold.features
    model: Any = {
        "plain": PlainSmart(pool),
        "adclib": SmartClassifier(pool),
        "adclib, all cores": SmartClassifier(pool, n_jobs=-1),
    }[side]
    fit, _ = timed(lambda: model.fit(X, fold.y_train))
    predict, labels = timed(lambda: model.predict(queries), 5 if side.startswith("adclib") else 1)
    single = np.median([timed(lambda i=i: model.predict(queries[[i]]))[0] for i in range(20)])  # type: ignore[misc]
    score = 100 * macro_f1(fold.y_test, labels)
    return {"fit s": fit, "predict s": predict, "one ms": 1000 * single, "macro-F1": score}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["yelp", "webkb", "20ng", "reut90"])
    parser.add_argument("--pool", default="four", choices=["four", "six"])
    parser.add_argument("--sides", nargs="+", default=SIDES, choices=SIDES)
    args = parser.parse_args()
    os.environ |= {"PYTHONWARNINGS": "ignore", "ADCLIB_PROGRESS": "0"}
    ratios: dict[str, list[float]] = {}
    for corpus in args.corpora:
        rows = [
            {"corpus": corpus, "side": side, **isolated(one_side, corpus, args.pool, side)}
            for side in args.sides
        ]
        for row in rows:
            row["fit x"], row["predict x"] = (rows[0][t] / row[t] for t in ("fit s", "predict s"))
            ratios.setdefault(row["side"], []).append(row["fit x"])
        show(rows)
    show([{"side": side, "fit x, geometric mean": gmean(r)} for side, r in ratios.items()])


if __name__ == "__main__":
    main()
