"""Chapter 09: the results of every run in a folder, side by side."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from adclib.runs.results import Results
from adclib.runs.score_files import PLUS, PLUS_ON_WORDS, SCORES
from adclib.stats import mean_ranks
from adclib.study import latex
from adclib.study.outputs import Outputs, Writer, read_run

CAPTION = (
    "Macro-F1 in percent: mean ± standard deviation over folds. The best of a row is in bold; "
    "† marks those that it does not beat at 5% after Holm's correction (corrected t-test, or "
    "McNemar's on a single split). A blank was not run on the row's folds."
)


class Summary(Writer):
    """Every run in a folder of results. What it saves goes to summary/ inside that folder.

    Parameters
    ----------
    results : a folder, or a study's `outputs`
        The study's own run then stands for its corpus among equals. If it is of a sample, and the
        folder has full runs, it saves to its own folder and leaves their summary alone.

    Attributes
    ----------
    records : dict of run to the contents of its run.json
    results : dict of run to its `Results`. Runs that differ only in `extensions` count as one.
    folder : where its tables end up
    """

    def __init__(self, results: Outputs | str | Path) -> None:
        study = results if isinstance(results, Outputs) else None
        self.root = study.params.root if study else Path(str(results))
        self.own, stage = (study.folder.name, study.stage) if study else ("", self.root)
        self.records, names, files = {}, {}, {}  # type: ignore[var-annotated]
        for path in sorted(self.root.glob("*/run.json")) + sorted(stage.glob("*/run.json")):
            record = read_run(path.parent)
            run = names.setdefault(repr(record | {"extensions": None}), path.parent.name)
            self.records[run] = record
            files.setdefault(run, set()).update(path.parent.rglob(SCORES))
        self.results = {run: Results.load(sorted(found)) for run, found in files.items() if found}
        apart = study and study.sampled and not all(r["sampled"] for r in self.records.values())
        name = self.own if apart else "summary"
        self.folder, self.destination = self.root / name, stage / name
        self.provenance = {
            "runs": " ".join(f"{n}:{r.checksum[:6]}" for n, r in self.results.items())
        }

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run that has scores: its record, `folds_run`, and when it was `stored`."""
        if not self.results:
            raise ValueError(f"{self.root} holds no scores; `adclib study` writes them.")
        rows = {
            run: self.records[run]
            | {"folds_run": own.scores["fold"].nunique()}
            | {"stored": ", ".join(sorted(set(own.scores["date"])))}
            for run, own in self.results.items()
        }
        return pd.DataFrame.from_dict(rows, "index").rename_axis("run")

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row per run and method: its scores, its rank in the run, and its test."""
        return pd.concat(
            {run: self.results[run].standings() for run in self.runs.index}, names=["run"]
        )

    @cached_property
    def chosen(self) -> dict[str, str]:
        """For each run, the run that stands for its corpus."""

        def merit(run: str) -> tuple[Any, ...]:
            about, methods = self.runs.loc[run], self.results[run].methods
            whole = about["folds_run"] >= about["folds_planned"]
            fullness = not about["sampled"], about["twins_together"], whole
            embedded = PLUS in methods or PLUS_ON_WORDS not in methods
            recency = about["folds_run"], about["stored"]
            return *fullness, embedded, run == self.own, len(methods), *recency

        standing: dict[Any, str] = {}
        chosen = {}
        for run in sorted(self.results, key=merit, reverse=True):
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

    def paper_table(self, name: str = "09_paper") -> pd.DataFrame:
        """Write corpora by methods as NAME.csv, latex/NAME.tex and latex/NAME_page.tex, a whole
        document. `CAPTION` explains the marks; in the CSV a star stands for bold.
        """
        rows = self.standings.loc[self.by_corpus.stack().dropna().index]
        marks = rows["verdict"].map({"best": "*", "tied": "†", "not tested": " (not tested)"})
        spread = rows["sd"].map(" ± {:.2f}".format).where(rows["folds"] > 1, "")
        cells = rows["macro-F1"].map("{:.2f}".format) + spread + marks.fillna("")
        table, runs = (
            cells.unstack().reindex_like(self.by_corpus).fillna(""),
            self.runs.loc[self.by_corpus.index],
        )
        plain = runs["corpus"] + runs["sampled"].map({True: " (sample)", False: ""})
        table.index = pd.Index(plain.mask(plain.duplicated(keep=False), runs.index), name="corpus")
        self.table(name, table)
        self.tex(
            f"{name}_page",
            latex.page(latex.tabular(table.reset_index(allow_duplicates=True)), CAPTION),
        )
        return table
