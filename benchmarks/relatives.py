"""SMART's relatives against DESlib 0.3.7, on the same fitted members and validation documents.

python -m venv /tmp/deslib && /tmp/deslib/bin/pip install deslib==0.3.7 "scikit-learn<1.6"
python -m benchmarks.relatives /tmp/deslib/bin/python yelp
python -m benchmarks.relatives /tmp/deslib/bin/python small > tests/methods/deslib_answers.json
"""

import argparse
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import normalize

from adclib import SmartClassifier
from adclib.matrices import dense
from adclib.splits import holdout
from benchmarks import deslib_side
from benchmarks.measure import first_fold, store, timed


def small_case() -> dict[str, Any]:
    """Three noisy classes. Rows have length one, so cosine and Euclidean neighbours agree."""
    rng, y = np.random.RandomState(0), np.arange(360) % 3
    X = normalize(rng.rand(360, 12) + 0.3 * rng.rand(3, 12)[y])
    return {"train": X[:60], "y_train": y[:60], "X": X[60:260], "y": y[60:260], "Q": X[260:]}


def text_case(name: str) -> dict[str, Any]:
    fold = first_fold(name)
    (X, queries), y = fold.features, fold.y_train
    train, held = holdout(y, 0.36)
    return {"train": X[train], "y_train": y[train], "X": X[held], "y": y[held], "Q": queries}


def ours(rule: str, pool: list[Any], case: dict[str, Any]) -> Any:
    """Each label's share of the vote."""
    frozen = [(str(n), FrozenEstimator(member)) for n, member in enumerate(pool)]
    rows = np.arange(len(case["y"]))
    smart = SmartClassifier(frozen, rule=rule, k=deslib_side.K, validation=[(rows, rows)])
    return smart.fit(case["X"], case["y"]).predict_proba(case["Q"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter that has DESlib")
    parser.add_argument("corpus")
    args = parser.parse_args()
    case = small_case() if args.corpus == "small" else text_case(args.corpus)
    with tempfile.TemporaryDirectory() as folder:  # DESlib takes no sparse rows
        arrays: dict[str, Any] = {name: dense(X) for name, X in case.items()}
        np.savez(path := Path(folder, "case.npz"), **arrays)
        theirs = json.loads(subprocess.check_output([args.python, deslib_side.__file__, path]))
    if args.corpus == "small":
        print(json.dumps({n: "".join(map(str, r["labels"])) for n, r in theirs.items()}, indent=1))
        return
    pool, rows = deslib_side.members(case["train"], case["y_train"]), []
    for rule, found in theirs.items():
        seconds, shares = timed(partial(ours, rule, pool, case))
        same = 100 * np.mean(shares.argmax(axis=1) == found["labels"])
        rows.append({"Method": rule, "Faster": found["seconds"] / seconds, "Same label (%)": same})
    store("relatives", rows, "Method")


if __name__ == "__main__":
    main()
