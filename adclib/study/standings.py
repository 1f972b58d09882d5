"""One run's methods in order, and which of them its best one really beats."""

import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from adclib.stats import LEVEL, corrected_t_test, holm, mcnemar_test

PLUS, ORACLE = "SMART+", "Oracle"
LESSER = " (no embeddings)"


def read_scores(files: Iterable[Path]) -> pd.DataFrame:
    """A row per method and fold, with its `file`. Where several files hold a method, that with
    the most folds counts, and then the latest.
    """
    found: dict[str, pd.DataFrame] = {}
    for file in sorted(files, key=lambda file: file.stat().st_mtime_ns):
        texts = dict.fromkeys(["method", "split", "corpus_checksum"], str)
        scores = pd.read_csv(file, dtype=texts, keep_default_na=False).assign(file=file)
        scores["method"] = scores["method"].str.replace(r"^'(?=\s*[=+\-@])", "", regex=True)
        if "split" not in scores:
            scores = _from_first_version(scores, file)
        for method, rows in scores.groupby("method", sort=False):
            if method != ORACLE and len(rows) >= len(found.get(method, [])):  # it sees the labels
                found[method] = rows
    if not found:
        return pd.DataFrame()
    table = pd.concat(found.values(), ignore_index=True)
    # A folder's runs share their folds, so a split that 0.1 left unnamed is the usual one.
    named = table[~table["split"].str.startswith("fold ")]
    usual = {f"fold {n}": own.mode()[0] for n, own in named.groupby("fold")["split"]}
    return table.replace({"split": usual})


def _from_first_version(scores: pd.DataFrame, file: Path) -> pd.DataFrame:
    """Version 0.1 recorded no splits, and let SMART+ keep its name without embeddings."""
    members = file.with_name("08_members.csv")
    if members.exists() and b'"embedding_' not in members.read_bytes():
        scores = scores.replace({"method": {PLUS: PLUS + LESSER}})
    return scores.assign(split="fold " + scores["fold"].astype(str))


def read_predictions(scores: pd.DataFrame, method: str) -> pd.DataFrame:
    """The answers behind a method's scores, by document; none if they were not kept."""
    file = scores.loc[scores["method"] == method, "file"].iloc[0]
    kept = file.with_name(file.name.replace("_scores.csv", "_predictions.parquet"))
    if not kept.exists():
        return pd.DataFrame(columns=["label", "prediction"])
    return pd.read_parquet(kept, filters=[("method", "==", method)]).set_index("document")


def standings(scores: pd.DataFrame) -> pd.DataFrame:
    """A row per method of one run, the best first.

    Only methods on the same folds are compared; any other has a reason under `left out`. `p` is
    that of the gap to the best, after Holm's correction: by the corrected t-test of macro-F1, or
    on a single split by McNemar's test of the documents.
    """
    methods = scores.groupby("method", sort=False)
    splits = {method: frozenset(rows["split"]) for method, rows in methods}
    counts = Counter(splits.values())
    common = max(counts, key=lambda folds: (len(folds), counts[folds]))
    table = methods.agg(
        **{"macro-F1": ("macro_f1", "mean"), "sd": ("macro_f1", "std")},
        accuracy=("micro_f1", "mean"),
        folds=("fold", "size"),
    ).sort_values("macro-F1", ascending=False, kind="stable")
    fair = [method for method in table.index if splits[method] == common]
    table["rank"] = table["macro-F1"][fair].round(6).rank(method="min", ascending=False)
    p = pd.Series({other: _p(scores, fair[0], other) for other in fair[1:]}, dtype=float).dropna()
    table["p"] = pd.Series(holm(p) if len(p) else [], p.index, dtype=float)
    outcomes = [table["rank"].isna(), table["rank"] == 1, table["p"] >= LEVEL, table["p"] < LEVEL]
    table["verdict"] = np.select(outcomes, ["", "best", "tied", "worse"], "not tested")
    reasons = {
        method: f"ran on {len(own)} of {len(common)} folds"
        if own < common
        else "ran on other folds"
        for method, own in splits.items()
        if own != common
    }
    table["left out"] = [reasons.get(method, "") for method in table.index]
    return table.astype({"rank": "Int64"}).sort_values("rank", kind="stable")


def _p(scores: pd.DataFrame, best: str, other: str) -> float:
    by_fold = scores.pivot(index="split", columns="method", values="macro_f1")
    a, b = by_fold[[best, other]].dropna().to_numpy().T
    if len(a) > 1:
        with warnings.catch_warnings(action="ignore"):  # of a constant gap, whose p is 0
            return corrected_t_test(a, b, 1 / scores["folds_planned"].iloc[0]).pvalue
    answers = [read_predictions(scores, method).sort_index() for method in (best, other)]
    if not all(map(len, answers)):
        return np.nan
    test = mcnemar_test(*(rows["label"] == rows["prediction"] for rows in answers))
    return test.pvalue if test.only_a > test.only_b else 1.0  # the other may be the more accurate
