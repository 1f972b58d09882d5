"""Chapter 09: the results of every run in a folder, side by side."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from adclib.study import published
from adclib.study.outputs import Outputs, Writer, read_run

ORDER = ["SMART vm", "SMART pa", "SMART ps", "Best member", "Plain vote", "SVM", "MetaLazy", "BERT"]
FRIEDMAN_CORPORA = 5  # with fewer, the test's chi-squared approximation is poor


class Friedman(NamedTuple):
    statistic: float
    pvalue: float
    critical_difference: float


class Folder(Writer):
    """The folder of results that span runs, each of which names the runs that it draws on.

    The study of a sample keeps them in its own folder, so as not to replace a full study's.
    """

    def __init__(self, outputs: Outputs, runs: pd.DataFrame) -> None:
        self.folder = outputs.folder if outputs.sampled else outputs.params.root / "summary"
        self.provenance = {"runs": " ".join(runs.index + ":" + runs["corpus_checksum"].str[:6])}

    def _path(self, name: str) -> Path:
        return self.folder / name


def read(root: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The runs under `root`, and their scores: a row per run, method and fold."""
    runs, tables = {}, {}
    for folder in sorted(path.parent for path in root.glob("*/run.json")):
        if files := sorted(folder.glob("0[468]_scores.csv")):
            runs[folder.name] = run = read_run(folder)
            scores = pd.concat(pd.read_csv(file, dtype={"corpus_checksum": str}) for file in files)
            scores = scores[scores["corpus_checksum"] == run["corpus_checksum"]]
            tables[folder.name] = scores.drop_duplicates(["method", "fold"]).set_index("method")
            run["folds_run"] = scores["fold"].max()
    columns = ["corpus", "corpus_checksum", "sample_size", "sampled", "twins_together", "seed"]
    described = pd.DataFrame.from_dict(runs, orient="index")[
        [*columns, "folds_planned", "folds_run"]
    ]
    scores = pd.concat(tables, names=["run"]).reset_index()
    return described.rename_axis("run"), scores[scores["method"] != "Oracle"]


def not_run(root: Path) -> pd.DataFrame:
    """The papers' corpora that have no full run under `root`, and the command for each."""
    found = [read_run(path.parent) for path in root.glob("*/run.json")]
    done = [run["corpus"] for run in found if not run["sampled"]]
    missing = published.corpora().drop(done, errors="ignore").to_frame("named by")
    return missing.assign(status="not run", command="adclib study " + missing.index)


def means(scores: pd.DataFrame, metric: str = "macro_f1", how: str = "mean") -> pd.DataFrame:
    """Runs down and methods across."""
    table = scores.pivot_table(metric, "run", "method", how)
    first = [method for method in ORDER if method in table]
    return table[[*first, *table.columns.difference(first)]].round(2).rename_axis(columns=None)


def comparable(runs: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Mean macro-F1 that may be ranked: one run per corpus, and only the methods found in all of
    those runs, on the folds that all of these methods ran. Full runs outrank samples, which count
    only when there is nothing else.
    """
    full = runs[~runs["sampled"]] if not runs["sampled"].all() else runs
    order = ["twins_together", "sample_size", "folds_run"]
    chosen = full.sort_values(order, ascending=False, kind="stable").drop_duplicates("corpus")
    rows = scores[scores["run"].isin(chosen.index)]
    methods = means(rows).dropna(axis=1).columns
    per_fold = rows.pivot(index=["run", "fold"], columns="method", values="macro_f1")
    return per_fold[methods].dropna().groupby("run").mean()


def mean_ranks(table: pd.DataFrame) -> pd.Series:
    return table.round(6).rank(axis=1, ascending=False).mean().sort_values(kind="stable")


def friedman(table: pd.DataFrame) -> Friedman | None:
    """Friedman's test and Nemenyi's critical difference at 5%; None with too little to test."""
    corpora, methods = table.shape
    if corpora < FRIEDMAN_CORPORA or methods < 3 or (table.nunique(axis=1) == 1).all():
        return None
    test = stats.friedmanchisquare(*table.round(6).to_numpy().T)
    q = stats.studentized_range.ppf(0.95, methods, np.inf) / np.sqrt(2)
    return Friedman(test.statistic, test.pvalue, q * np.sqrt(methods * (methods + 1) / 6 / corpora))


def beside_thesis(runs: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Our macro-F1 and Table 3.5's, for every run and method that has both."""
    keys = runs[["corpus", "sampled", "twins_together"]].itertuples(index=False)
    fair = runs[[published.like_the_thesis(*key) for key in keys]]
    ours = scores[scores["run"].isin(fair.index)].groupby(["run", "corpus", "method"], sort=False)
    table = ours["macro_f1"].agg(folds="size", ours="mean").reset_index()
    thesis = published.table("smart_methods").query("metric == 'macro_f1'")
    table = table.merge(thesis.rename(columns={"score": "thesis"}), on=["corpus", "method"])
    table["gap"] = table["ours"] - table["thesis"]
    return table.set_index(["run", "method"])[["folds", "ours", "thesis", "gap"]].round(2)


def headline(runs: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """The main methods on the ranked runs, with the thesis's best where that is comparable."""
    table = means(scores).loc[comparable(runs, scores).index]
    table = table[[m for m in ("SMART ps", "SMART+", "MetaLazy", "SVM") if m in table]]
    best = published.table("smart_methods").query("metric == 'macro_f1'").groupby("corpus")["score"]
    fair = runs.loc[runs.index.isin(beside_thesis(runs, scores).index.get_level_values("run"))]
    return table.assign(**{"best in the thesis": fair["corpus"].map(best.max())}).dropna(
        axis=1, how="all"
    )


def td_bert_gaps(root: Path) -> pd.DataFrame:
    """Per run and classifier, the mean and the largest distance from the paper's accuracies."""
    tables = {
        path.parent.name: pd.read_csv(path) for path in sorted(root.glob("*/07_published.csv"))
    }
    if not tables:
        return pd.DataFrame()
    gaps = pd.concat(tables, names=["run"]).set_index("classifier", append=True)["gap"].abs()
    groups = gaps.groupby(["run", "classifier"], sort=False)
    return groups.agg(cells="size", mean_gap="mean", largest_gap="max").round(3)
