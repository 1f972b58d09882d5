"""Where a run's tables and figures go, and what each records about the run."""

import hashlib
import json
import os
import re
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from adclib.atomic import replacing, save
from adclib.common import RELAY, Record
from adclib.corpora.corpus import Corpus
from adclib.corpora.load import NAMES
from adclib.runs.results import METRICS, Results
from adclib.study import latex
from adclib.study.params import READING, Parameters, resolve, shipped_files
from adclib.tables.write import write_table

# These name the run's folder in words, or do not change its results.
PROTOCOL = {
    "dataset",
    "sample",
    "folds",
    "repeats",
    "max_folds",
    "seed",
    "twins_together",
    "language",
}
MACHINERY = {"chapters", "out", "backend", "n_jobs", "scheduler"}

NO_EMBEDDINGS = "no-embeddings"  # a folder inside a run's


class Writer:
    """Tables and figures, each stamped with `provenance`."""

    provenance: Record
    destination: Path

    def reserve(self, name: str) -> Path:
        """Make ready for a file, and give its path."""
        return self.destination / name

    def save(self, name: str, result: Any) -> Any:
        """Write a table and return it to be shown, or write the figure of some axes."""
        if not isinstance(result, pd.DataFrame):
            return self.figure(name, result.figure)
        self.table(name, result)
        return result

    def table(self, name: str, table: pd.DataFrame) -> None:
        """Write NAME.csv, with the run's provenance in its last columns, and latex/NAME.tex."""
        flat = table.reset_index(drop=table.index.names == [None], allow_duplicates=True)
        flat.columns = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else c for c in flat]
        renamed = flat.rename(columns={name: f"{name}_" for name in self.provenance})
        write_table(self.reserve(f"{name}.csv"), renamed.assign(**self.provenance))
        self.tex(name, latex.tabular(flat))

    def tex(self, name: str, source: str) -> None:
        save(
            self.reserve(f"latex/{name}.tex"), f"% {json.dumps(self.provenance)}\n{source}".encode()
        )

    def figure(self, name: str, figure: Any) -> None:
        from adclib.study.style import make_legible

        about = json.dumps(self.provenance | make_legible(figure))
        with replacing(self.reserve(f"{name}.png")) as draft:
            figure.savefig(draft, metadata={"Description": about})


class Outputs(Writer):
    """A run's folder. Only a full run with its dataset's own settings gets the bare name.

    Under `adclib study`, files go to a copy of the results folder, the `stage`. They take their
    places together once the chapter has ended well.
    """

    def __init__(
        self, params: Parameters, corpus: Corpus, sampled: bool, folds: int, guessed_language: str
    ) -> None:
        self.params, self.corpus, self.sampled = params, corpus, sampled
        self.guessed_language = guessed_language
        self.provenance = {
            "corpus": corpus.name,
            "corpus_checksum": corpus.checksum[:16],
            "sample_size": len(corpus),
            "folds_planned": folds,
            "seed": params.seed,
        }
        relay = os.environ.get(RELAY)
        self.stage = Path(relay, "stage") if relay else params.root
        self.destination = self.stage / self.folder.name
        if relay and not (opened := Path(relay, "opened")).exists():  # even if it goes on to fail
            opened.write_text(json.dumps([str(self.folder), params.model_dump()]))

    @cached_property
    def record(self) -> Record:
        """What run.json holds. `source` tells a user's corpora of one name apart."""
        p = self.params
        settings = p.model_dump(mode="json", exclude=MACHINERY | {"dataset"})
        read_from = [Path(p.dataset).expanduser().resolve(), *map(settings.get, READING)]
        source = "" if p.dataset in NAMES else _digest(read_from)
        return self.provenance | {"sampled": self.sampled, "source": source} | settings

    @cached_property
    def folder(self) -> Path:
        p, folds = self.params, self.provenance["folds_planned"]
        usual_folds = 10 if self.corpus.test is None else 1
        marks = {
            f"sample{len(self.corpus)}": self.sampled,
            f"{folds // p.repeats}folds": folds != usual_folds * p.repeats
            and not self.corpus.ready_folds,
            f"{p.repeats}repeats": p.repeats > 1,
            f"first{p.max_folds}": (p.max_folds or folds) < folds,
            f"seed{p.seed}": p.seed != 0,
            p.language: p.language != self.guessed_language,
            "twins-cross": not p.twins_together,
        }
        name = re.sub(r"[^\w.-]+", "_", self.corpus.name).strip(".") or "corpus"
        folder = p.root / "-".join([name, *(mark for mark, applies in marks.items() if applies)])
        own = _settings(p) | {"corpus_checksum": self.provenance["corpus_checksum"]}
        held = read_run(folder) if (folder / "run.json").exists() else {}
        files = [resolve({"dataset": name}) for name in (p.dataset, *shipped_files())]
        usual = [
            u for u in files if u.dataset == p.dataset and u.sample in (files[0].sample, p.sample)
        ]
        if _settings(p) not in map(_settings, usual) or own != {
            n: held.get(n, own[n]) for n in own
        }:
            return folder.with_name(f"{folder.name}-{_digest(own)}")
        return folder

    def lacks_embeddings(self) -> None:
        """From now on write apart, so as to replace nothing of a run that had its model."""
        self.destination = self.stage / self.folder.name / NO_EMBEDDINGS
        self.destination.mkdir(parents=True, exist_ok=True)

    def publish(self, chapter: str, results: Results) -> None:
        """Store results as the chapter's, in place of any earlier ones, for `Results.load`."""
        if results.checksum != self.provenance["corpus_checksum"]:
            raise ValueError("These results come from another corpus than the study's.")
        with replacing(self.reserve(f"{chapter}_predictions.parquet")) as draft:
            results.predictions.astype({"label": str, "prediction": str}).to_parquet(draft)
            scores = results.scores.assign(date=str(date.today()))
            scores[list(METRICS)] *= 100
            self.table(f"{chapter}_scores", scores.round(4))

    def reserve(self, name: str) -> Path:
        record = json.dumps(self.record, indent=1) + "\n"
        save(self.stage / self.folder.name / "run.json", record.encode())
        return super().reserve(name)


def read_run(folder: Path) -> Record:
    """The corpus and the settings behind a folder's results."""
    unrecorded = {"near_twins": False, "source": ""}  # by version 0.1
    return unrecorded | json.loads((folder / "run.json").read_bytes())


def _settings(params: Parameters) -> Record:
    """All else that decides a run's results. The checksum stands for how the corpus was read."""
    return params.model_dump(mode="json", exclude={*PROTOCOL, *MACHINERY, *READING})


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:6]
