"""The papers' result tables; published/README.md gives each one's source."""

from pathlib import Path

import pandas as pd

from adclib.stats import paired_t_test

METHODS = {
    "smart_vm": "SMART vm",
    "smart_pa": "SMART pa",
    "smart_ps": "SMART ps",
    "metalazy": "MetaLazy",
    "bert": "BERT",
    "svm": "SVM",
}


def table(name: str, corpus: str | None = None) -> pd.DataFrame:
    """A published table under the study's names for methods; one corpus's rows, if given."""
    rows = pd.read_csv(Path(__file__).parents[1] / "published" / f"{name}.csv")
    if "method" in rows:
        rows["method"] = rows["method"].map(METHODS)
    return rows if corpus is None else rows[rows["corpus"] == corpus].drop(columns="corpus")


def corpora() -> pd.Series:
    """Which paper names each corpus."""
    papers = dict.fromkeys(table("smart_methods")["corpus"], "the thesis")
    papers["medline"] = "the thesis, as future work"
    papers |= dict.fromkeys(table("td_bert")["corpus"], "the TD-BERT paper")
    return pd.Series(papers).rename_axis("corpus")


def like_the_thesis(corpus: str, sampled: bool, twins_together: bool) -> bool:
    """Whether a run may stand beside the thesis's figures. Its folds let identical texts cross,
    which only `reut90` has enough of to matter.
    """
    return not sampled and not (corpus == "reut90" and twins_together)


def beside(ours: pd.DataFrame, theirs: pd.Series) -> pd.DataFrame:
    """Our table with a published column, where the paper has one for this corpus."""
    return ours.assign(**{str(theirs.name): theirs}) if len(theirs) else ours


def macro_f1(corpus: str, name: str = "smart_methods", by: str | list[str] = "method") -> pd.Series:
    rows = table(name, corpus).query("metric == 'macro_f1'")
    return rows.set_index(by)["score"].rename("thesis macro-F1")


def thesis_t_values() -> pd.DataFrame:
    """Table 3.8's |t|, as printed and as it follows from the fold scores printed beside it."""
    rows = {
        key: {
            "printed": folds["printed_abs_t"].iloc[0],
            "recomputed": round(abs(paired_t_test(folds["smart_ps"], folds["metalazy"])[0]), 4),
        }
        for key, folds in table("smart_folds").groupby(["corpus", "metric"], sort=False)
    }
    values = pd.DataFrame(rows).T.rename_axis(["corpus", "metric"])
    return values.assign(follows=(values["printed"] - values["recomputed"]).abs() < 0.0005)
