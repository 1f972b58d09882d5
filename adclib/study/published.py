"""The papers' result tables; published/README.md gives each one's source."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

NO_PAPER = "no paper reports on this corpus"


def table(name: str, corpus: str | None = None) -> pd.DataFrame:
    """A published table; one corpus's rows, if given."""
    rows = pd.read_csv(Path(__file__).parents[1] / "published" / f"{name}.csv")
    return rows if corpus is None else rows[rows["corpus"] == corpus].drop(columns="corpus")


def corpora() -> pd.DataFrame:
    """The paper that reports on each corpus, and the documents in its copy."""
    return table("copies").set_index("corpus")


def obstacle(run: Mapping[str, Any]) -> str:
    """Why a run, given by its record, cannot stand beside its paper's figures; empty if it can.

    The papers give no checksum, so a named corpus of their size counts as their copy.
    """
    name, size = run["corpus"], run["sample_size"]
    if name not in corpora().index:
        return NO_PAPER
    paper, documents = corpora().loc[name]
    if run["source"]:
        return f"it was read from your own file, which need not be the copy of {paper}"
    if run["sampled"]:
        return "it is a sample"
    if pd.isna(documents):
        return f"its documents are not those of {paper}"
    if size != documents:
        return f"this copy has {size:,} documents, and that of {paper} {int(documents):,}"
    if name == "banking77" and run["folds_planned"] != 1:
        return f"{paper} tests on the corpus's own split"
    if name == "reut90" and run["twins_together"]:  # no other has enough twins to matter
        return f"{paper} lets identical texts cross folds"
    return ""


def beside(ours: pd.DataFrame, theirs: pd.Series) -> pd.DataFrame:
    """Our table with a published column, where the paper has one for this corpus."""
    return ours.assign(**{str(theirs.name): theirs}) if len(theirs) else ours


def macro_f1(corpus: str, name: str = "smart_methods", by: str | list[str] = "method") -> pd.Series:
    rows = table(name, corpus).query("metric == 'macro_f1'")
    return rows.set_index(by)["score"].rename("thesis macro-F1")
