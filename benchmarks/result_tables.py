"""The tables of docs/results.md, from what the chapters stored in figures/."""

from pathlib import Path

import pandas as pd

from adclib import Results, holm
from adclib.stats import LEVEL
from adclib.study import published
from adclib.study.summary import Summary

FIGURES = Path(__file__).parents[1] / "figures"
RUNS = ["20ng", "reut90", "webkb", "yelp", "stanford", "dmoz_computers", "banking77"]
THESIS_FOLDS = "reut90-twins-cross"
PEERS = ["TF-IDF, linear SVM", "Embeddings, logistic"]
CLAIMS = {
    "SMART ps": ["Plain vote", "Best member", "SMART vm", "KNORA-E", "META-DES", "SVM", "MetaLazy"],
    "SMART+": ["SMART ps", *PEERS],
}


def claim(runs: dict[str, Results], method: str, other: str) -> dict[str, object]:
    """One comparison on every run that has both. Holm's correction covers those runs."""
    tests = pd.DataFrame(
        results.compare([(method, other)]).iloc[0].rename(run)
        for run, results in runs.items()
        if {method, other} <= set(results.methods)
    ).reindex(columns=["difference", "p"])
    real = tests["difference"][holm(tests["p"]) < LEVEL]
    return {
        "Method": method,
        "Against": other,
        "Mean lead": tests["difference"].mean(),
        "Better on": f"{sum(real > 0)} of {len(tests)}",
        "Worse on": sum(real < 0),
    }


def beside_the_thesis(scores: pd.DataFrame) -> pd.DataFrame:
    """The thesis's figures for reut90 apply only to folds like its own."""
    table = scores.map("{:.1f}".format, na_action="ignore")
    for run in scores.index.drop("reut90", errors="ignore"):
        theirs = published.macro_f1(run.removesuffix("-twins-cross"))
        for method in theirs.index.intersection(scores.loc[run].dropna().index):
            table.loc[run, method] += f" ({theirs[method]:.1f})"
    return table


def td_bert(folder: Path) -> pd.DataFrame:
    """Each classifier's largest gap in accuracy from the paper, in points."""
    cells = pd.concat(map(pd.read_csv, sorted(folder.glob("*/07_published.csv"))))
    cells["gap"] = 100 * cells["gap"].abs()
    return cells.pivot_table("gap", "corpus", "classifier", "max")


def tables(folder: Path = FIGURES) -> dict[str, pd.DataFrame]:
    summary = Summary(folder)
    runs = {run: summary.results[run] for run in (*RUNS, THESIS_FOLDS) if run in summary.results}
    scores = summary.standings["macro-F1"].unstack().loc[list(runs)].rename_axis("corpus")
    plus = scores.reindex(index=RUNS, columns=["SMART+", *PEERS])
    errors = 100 - scores
    plus["SMART's error removed (%)"] = 100 * (1 - errors["SMART+"] / errors["SMART ps"])
    claims = [claim(runs, method, other) for method in CLAIMS for other in CLAIMS[method]]
    return {
        "smart_plus": plus,
        "smart": beside_the_thesis(scores[["SMART ps", "Plain vote", "SVM", "MetaLazy", "BERT"]]),
        "claims": pd.DataFrame(claims).set_index("Method"),
        "td_bert": td_bert(folder),
    }
