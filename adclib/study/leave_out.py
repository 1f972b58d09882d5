"""The thesis's three ways to fill the hit matrix, compared on a sample small enough for all."""

from math import comb
from typing import Any

import pandas as pd
from sklearn.model_selection import LeaveOneOut, LeavePOut

from adclib.methods.members import FOUR, built_in
from adclib.methods.smart import SmartClassifier
from adclib.runs.folds import Fold


def three_validations(fold: Fold, size: int, k: int, seed: int) -> dict[str, Any]:
    """Train on `size` documents of the two largest classes; test on those classes' test documents.

    The members are untuned, so that the hit matrix is all that differs.
    """
    (X, queries), y = fold.features, fold.y_train
    largest = pd.Series(y).value_counts(sort=False).sort_index().nlargest(2).index
    shuffled = pd.Series(y).sample(frac=1, random_state=seed)
    rows = shuffled[shuffled.isin(largest)].groupby(shuffled).head(size // 2).index.to_numpy()
    asked = pd.Series(fold.y_test).isin(largest).to_numpy()
    pool = [(name, built_in(name, X, seed).estimator) for name in FOUR]
    schemes = {"64/36 split": 0.36, "leave-one-out": LeaveOneOut(), "leave-2-out": LeavePOut(2)}
    results: dict[str, Any] = {"schemes": list(schemes), "validated": [], "right": []}
    for validation in schemes.values():
        smart = SmartClassifier(pool, k=k, validation=validation).fit(X[rows], y[rows])
        results["validated"].append(len(smart.hits_))
        results["right"].append(smart.predict(queries)[asked] == fold.y_test[asked])
    return results | {"fits": [2, len(rows) + 1, comb(len(rows), 2) + 1]}


def table(per_fold: list[dict[str, Any]]) -> pd.DataFrame:
    """Each scheme's cost and its accuracy over all test documents."""
    first = per_fold[0]
    right = pd.concat([pd.DataFrame(fold["right"].T) for fold in per_fold])
    columns = {
        "fits per member": first["fits"],
        "rows of hits": first["validated"],
        "accuracy": (100 * right.mean()).round(2).to_numpy(),
        "standard error": (100 * right.astype(float).sem()).round(2).to_numpy(),
    }
    return pd.DataFrame(columns, index=pd.Index(first["schemes"], name="validation"))
