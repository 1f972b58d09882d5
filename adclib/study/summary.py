"""Chapter 09: the results of every run in a folder, side by side."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from adclib.study import latex, published
from adclib.study.outputs import SCORES, STOPPED, Outputs, Writer, read_run
from adclib.study.standings import LESSER, PLUS, read_scores, standings

FRIEDMAN_CORPORA = 5  # with fewer, the test's chi-squared approximation is poor
CAPTION = (
    "Macro-F1 in percent: mean ± standard deviation over folds. The best of a row is in bold; "
    "† marks those that it does not beat at 5% after Holm's correction (corrected t-test, or "
    "McNemar's on a single split). A blank was not run on the row's folds."
)


class Friedman(NamedTuple):
    statistic: float
    pvalue: float
    critical_difference: float


def mean_ranks(table: pd.DataFrame) -> pd.Series:
    """Each column's mean rank within the rows, best first. Ties share the mean of their ranks."""
    return table.round(6).rank(axis=1, ascending=False).mean().sort_values(kind="stable")


def friedman(table: pd.DataFrame) -> Friedman | None:
    """Friedman's test and Nemenyi's critical difference at 5%; None with too little to test."""
    corpora, methods = table.shape
    if corpora < FRIEDMAN_CORPORA or methods < 3 or (table.nunique(axis=1) == 1).all():
        return None
    test = stats.friedmanchisquare(*table.round(6).to_numpy().T)
    q = stats.studentized_range.ppf(0.95, methods, np.inf) / np.sqrt(2)
    return Friedman(test.statistic, test.pvalue, q * np.sqrt(methods * (methods + 1) / 6 / corpora))


class Summary(Writer):
    """Every run in a folder of results. What it saves goes to summary/ inside that folder.

    Parameters
    ----------
    results : a folder, or a study's `outputs`
        The study's own run then stands for its corpus among equals. The study of a sample saves
        to its own folder, so as not to replace a full study's summary.

    Attributes
    ----------
    records : dict of run to the contents of its run.json
    scores : dict of run to a table with a row per method and fold
    """

    def __init__(self, results: Outputs | str | Path) -> None:
        study = results if isinstance(results, Outputs) else None
        self.root = study.params.root if study else Path(str(results))
        self.own = study.folder.name if study else ""
        self.folder = study.folder if study and study.sampled else self.root / "summary"
        folders = sorted(path.parent for path in self.root.glob("*/run.json"))
        self.records = {folder.name: read_run(folder) for folder in folders}
        files = {folder.name: sorted(folder.rglob(SCORES)) for folder in folders}
        self._stale = {
            run: [file for file in found if file.with_suffix(STOPPED).exists()]
            for run, found in files.items()
        }
        scores = {r: read_scores(f for f in files[r] if f not in self._stale[r]) for r in files}
        self.scores = {run: rows for run, rows in scores.items() if len(rows)}
        copies = (f"{run}:{self.records[run]['corpus_checksum'][:6]}" for run in self.scores)
        self.provenance = {"runs": " ".join(copies)}

    def path(self, name: str) -> Path:
        return self.folder / name

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run that has scores."""
        if not self.scores:
            raise ValueError(f"{self.root} holds no scores; `adclib study` writes them.")
        runs = pd.DataFrame([self.records[run] for run in self.scores], pd.Index(self.scores))
        shown = ["corpus", "corpus_checksum", "sample_size", "sampled", "twins_together", "seed"]
        folds = [rows["fold"].nunique() for rows in self.scores.values()]
        return runs[[*shown, "folds_planned"]].assign(folds_run=folds).rename_axis("run")

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row per run and method: its scores, its rank in the run, and its test."""
        return pd.concat(
            {run: standings(self.scores[run]) for run in self.runs.index}, names=["run"]
        )

    def means(self, column: str = "macro-F1") -> pd.DataFrame:
        """Runs down and methods across, whatever folds they ran on."""
        return self.standings[column].unstack(sort=False).rename_axis(columns=None)

    @cached_property
    def chosen(self) -> dict[str, str]:
        """For each run, the run that stands for its corpus."""

        def merit(run: str) -> tuple[Any, ...]:
            about, methods = self.runs.loc[run], set(self.scores[run]["method"])
            whole = about["folds_run"] == about["folds_planned"]
            latest = max(file.stat().st_mtime for file in set(self.scores[run]["file"]))
            fullness = not about["sampled"], about["twins_together"], whole
            embedded = PLUS in methods or PLUS + LESSER not in methods
            return *fullness, embedded, run == self.own, len(methods), about["folds_run"], latest

        standing: dict[Any, str] = {}
        chosen = {}
        for run in sorted(self.scores, key=merit, reverse=True):
            record = self.records[run]
            keys = [(record["corpus"], record["source"]), record["corpus_checksum"]]
            chosen[run] = next((standing[key] for key in keys if key in standing), run)
            standing = dict.fromkeys(keys, chosen[run]) | standing
        return dict(sorted(chosen.items()))

    @cached_property
    def by_corpus(self) -> pd.DataFrame:
        """Macro-F1 of one run per corpus; blank unless the method ran on all of its folds."""
        fair = self.standings["macro-F1"].where(self.standings["left out"] == "")
        table = fair.unstack(sort=False).loc[sorted(set(self.chosen.values()))]
        table = table.dropna(axis=1, how="all").rename_axis(index="run", columns=None)
        return table[mean_ranks(table).index]

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The part of `by_corpus` that may be ranked: the methods found in every row. Samples
        count only when there is no full run.
        """
        sampled = self.runs["sampled"][self.by_corpus.index]
        return self.by_corpus[sampled.all() | ~sampled].dropna(axis=1)

    def left_out(self) -> pd.DataFrame:
        """Each run, method and chapter that `ranked` does not count, and why."""
        rows = []
        for run, other in self.chosen.items():
            ours, theirs = (self.records[name]["corpus_checksum"] for name in (run, other))
            if run not in self.ranked.index and self.records[run]["sampled"]:
                rows.append((run, "a sample, while there is a fuller run"))
            elif run != other:
                copy = "the same corpus" if ours == theirs else "another copy of the corpus"
                rows.append((run, f"{other} stands for {copy}"))
        reasons = self.standings["left out"].unstack(sort=False).loc[self.ranked.index]
        for method, why in reasons.dropna(axis=1, how="all").fillna("was not run").items():
            runs = why[why != ""].groupby(why).groups
            if runs:
                rows.append((method, "; ".join(f"{w} in {', '.join(runs[w])}" for w in runs)))
        for run, files in self._stale.items():
            why = "it has failed or stepped aside since it wrote them"
            rows += [(f"the scores of chapter {f.stem[:-7]} in {run}", why) for f in files]
        return pd.DataFrame(rows, columns=["left out", "why"]).set_index("left out")

    def paper_table(self, name: str = "09_paper") -> pd.DataFrame:
        """Write corpora by methods as NAME.csv, latex/NAME.tex and latex/NAME_page.tex, a whole
        document. `CAPTION` explains the marks; in the CSV a star stands for bold.
        """
        text = pd.DataFrame("", self.by_corpus.index, self.by_corpus.columns, dtype=object)
        typeset = text.copy()
        for cell in self.by_corpus.stack().dropna().index:
            row = self.standings.loc[cell]
            value = f"{row['macro-F1']:.2f}" + (f" ± {row['sd']:.2f}" if row["folds"] > 1 else "")
            marks = {"best": "*", "tied": "†", "not tested": " (not tested)"}
            text.at[cell] = typeset.at[cell] = value + marks.get(row["verdict"], "")
            if row["verdict"] == "best":
                typeset.at[cell] = latex.Latex(rf"\textbf{{{value}}}")
        runs = self.runs.loc[text.index]
        plain = ~(runs["corpus"].duplicated(keep=False) | runs["sampled"])
        text.index = typeset.index = pd.Index(
            runs["corpus"].where(plain, runs.index), name="corpus"
        )
        self.table(name, text)
        self.tex(name, tabular := latex.tabular(typeset.reset_index(allow_duplicates=True)))
        self.tex(f"{name}_page", latex.page(tabular, CAPTION))
        return text

    def not_run(self) -> pd.DataFrame:
        """The papers' corpora that have no full run here, and the command for each."""
        done = [r["corpus"] for r in self.records.values() if not (r["sampled"] or r["source"])]
        missing = published.corpora()[["paper"]].drop(done, errors="ignore")
        return missing.assign(command="adclib study " + missing.index)

    def not_compared(self) -> pd.DataFrame:
        """Runs of a paper's corpus that cannot stand beside its figures, and why."""
        reasons = {run: published.obstacle(record) for run, record in self.records.items()}
        rows = [(run, why) for run, why in reasons.items() if why not in ("", published.NO_PAPER)]
        return pd.DataFrame(rows, columns=["run", "not compared, because"]).set_index("run")

    def beside_published(self) -> pd.DataFrame:
        """Our scores and the papers', for runs on a paper's own copy of its corpus."""
        rows = []
        for run in (run for run, record in self.records.items() if not published.obstacle(record)):
            corpus = self.records[run]["corpus"]
            if run in self.scores:
                ours, theirs = self.standings.loc[run], published.macro_f1(corpus)
                for method in ours.index.intersection(theirs.index):
                    rows.append(
                        (run, method, "macro-F1", ours.at[method, "macro-F1"], theirs[method])
                    )
                for method, _, score in published.table("banking77", corpus).to_numpy():
                    pair = f"{ours.index[0]} against their {method}"
                    rows.append((run, pair, "accuracy", ours["accuracy"].iloc[0], score))
            if (file := self.root / run / "07_published.csv").exists():
                cells = pd.read_csv(file).sort_values("gap", key=abs, ascending=False)
                for cell in cells.drop_duplicates("classifier").itertuples():
                    pair, score = (
                        f"{cell.classifier} on {cell.representation}",
                        100 * cell.published,
                    )
                    rows.append((run, pair, "accuracy", score + 100 * cell.gap, score))
        table = pd.DataFrame(rows, columns=["run", "method", "measure", "ours", "published"])
        table = table.astype({"ours": float, "published": float}).set_index(["run", "method"])
        return table.assign(gap=table["ours"] - table["published"]).round(2)
