"""Chapter 09: the results of every run in a folder, side by side."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from adclib.runs.results import Results
from adclib.runs.score_files import PLUS, PLUS_ON_WORDS, SCORES
from adclib.stats import mean_ranks
from adclib.study import latex, published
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
        """A row per run that has scores."""
        if not self.results:
            raise ValueError(f"{self.root} holds no scores; `adclib study` writes them.")
        rows = {
            run: self.records[run]
            | {"folds_run": own.scores["fold"].nunique()}
            | {"stored": ", ".join(sorted(set(own.scores["date"])))}
            for run, own in self.results.items()
        }
        shown = ["corpus", "corpus_checksum", "sample_size", "sampled", "twins_together", "seed"]
        shown += ["folds_planned", "folds_run", "stored"]
        return pd.DataFrame.from_dict(rows, "index")[shown].rename_axis("run")

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row per run and method: its scores, its rank in the run, and its test."""
        return pd.concat(
            {run: self.results[run].standings() for run in self.runs.index}, names=["run"]
        )

    def means(self, column: str = "macro-F1") -> pd.DataFrame:
        """Runs down and methods across, whatever folds they ran on."""
        return self.standings[column].unstack(sort=False).rename_axis(columns=None)

    @cached_property
    def chosen(self) -> dict[str, str]:
        """For each run, the run that stands for its corpus."""

        def merit(run: str) -> tuple[Any, ...]:
            about, methods = self.runs.loc[run], self.results[run].methods
            whole = about["folds_run"] >= about["folds_planned"]
            fullness = not about["sampled"], about["twins_together"], whole
            embedded = PLUS in methods or PLUS_ON_WORDS not in methods
            return (
                *fullness,
                embedded,
                run == self.own,
                len(methods),
                *about[["folds_run", "stored"]],
            )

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

    @property
    def ranked(self) -> pd.DataFrame:
        """The part of `by_corpus` that may be ranked: the methods found in every row."""
        return self.by_corpus.dropna(axis=1)

    def left_out(self) -> pd.DataFrame:
        """Each run and method that `ranked` does not count, and why."""
        rows, checksums = [], self.runs["corpus_checksum"]
        for run, other in self.chosen.items():
            same = checksums[run] == checksums[other] or self.records[run]["sampled"]
            copy = "the same corpus" if same else "another copy of the corpus"
            rows += [(run, f"{other} stands for {copy}")] * (run != other)
        reasons = self.standings["left out"].unstack(sort=False).loc[self.ranked.index]
        for method, why in reasons.dropna(axis=1, how="all").fillna("was not run").items():
            runs = why[why != ""].groupby(why).groups
            if runs:
                rows.append((method, "; ".join(f"{w} in {', '.join(runs[w])}" for w in runs)))
        return pd.DataFrame(rows, columns=["left out", "why"]).set_index("left out")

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
            if run in self.results:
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
