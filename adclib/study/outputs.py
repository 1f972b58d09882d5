"""Where a run's tables and figures go, and what each records about the run."""

import hashlib
import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from adclib.atomic import replacing
from adclib.common import RELAY
from adclib.corpora.corpus import Corpus
from adclib.corpora.load import NAMES
from adclib.study import latex
from adclib.study.params import READING, Parameters, resolve, shipped_files
from adclib.tables.write import write_table

# These name the run's folder in words, or do not change its results.
PROTOCOL = {"dataset", "sample", "folds", "max_folds", "seed", "twins_together", "language"}
MACHINERY = {"chapters", "out", "backend", "n_jobs", "scheduler"}

SCORES = "[0-9]*_scores.csv"
NO_EMBEDDINGS = "no-embeddings"  # a folder inside a run's
STOPPED = ".stopped"  # beside a chapter's scores, if it has since failed or stepped aside


class Writer:
    """Tables and figures, each stamped with `provenance`."""

    provenance: dict[str, Any]

    def path(self, name: str) -> Path:
        raise NotImplementedError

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
        stamped = renamed.assign(**self.provenance)
        write_table(path := self.path(f"{name}.csv"), stamped)
        path.with_suffix(STOPPED).unlink(missing_ok=True)
        self.tex(name, latex.tabular(flat))

    def tex(self, name: str, source: str) -> None:
        with replacing(self.path(f"latex/{name}.tex")) as draft:
            draft.write_text(f"% {json.dumps(self.provenance)}\n{source}", encoding="utf-8")

    def figure(self, name: str, figure: Any) -> None:
        from adclib.study.style import make_legible

        about = json.dumps(self.provenance | make_legible(figure))
        with replacing(self.path(f"{name}.png")) as draft:
            figure.savefig(draft, metadata={"Description": about})


class Outputs(Writer):
    """A run's folder. Only a full run with its dataset's own settings gets the bare name."""

    def __init__(
        self, params: Parameters, corpus: Corpus, sampled: bool, folds: int, guessed_language: str
    ) -> None:
        self.params, self.corpus, self.sampled = params, corpus, sampled
        self.guessed_language, self._inner = guessed_language, ""
        self.provenance = {
            "corpus": corpus.name,
            "corpus_checksum": corpus.checksum[:16],
            "sample_size": len(corpus),
            "folds_planned": folds,
            "seed": params.seed,
        }
        if RELAY in os.environ:
            self.path("")  # even a chapter that goes on to fail has said which run it was

    @cached_property
    def record(self) -> dict[str, Any]:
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
            f"{folds}folds": folds != usual_folds and not self.corpus.ready_folds,
            f"first{p.max_folds}": (p.max_folds or folds) < folds,
            f"seed{p.seed}": p.seed != 0,
            p.language: p.language != self.guessed_language,
            "twins-cross": not p.twins_together,
        }
        name = re.sub(r"[^\w.-]+", "_", self.corpus.name).strip(".") or "corpus"
        folder = p.root / "-".join([name, *(mark for mark, applies in marks.items() if applies)])
        own = _settings(p) | {"corpus_checksum": self.provenance["corpus_checksum"]}
        held = read_run(folder) if (folder / "run.json").exists() else {}
        if self._customised or any(held.get(key, value) != value for key, value in own.items()):
            return folder.with_name(f"{folder.name}-{_digest(own)}")
        return folder

    @property
    def _customised(self) -> bool:
        """Whether the settings are neither the defaults nor a shipped file's for this protocol."""
        usual = [resolve({"dataset": self.params.dataset})]
        usual += [p for name in shipped_files() if (p := resolve({"dataset": name})).sample]
        same = [p for p in usual if p.dataset == self.params.dataset]
        same = [p for p in same if p.sample in (None, self.params.sample)]
        return all(_settings(p) != _settings(self.params) for p in same)

    def lacks_embeddings(self) -> None:
        """From now on write apart, so as to replace nothing of a run that had its model."""
        self._inner = NO_EMBEDDINGS
        self.path("")

    def predictions(self, chapter: str, predictions: pd.DataFrame) -> None:
        """Keep each method's answers, for the confusions and for tests on a single split."""
        with replacing(self.path(f"{chapter}_predictions.parquet")) as draft:
            predictions.astype({"label": str, "prediction": str}).to_parquet(draft, index=False)

    def path(self, name: str) -> Path:
        """Where a file of this run goes. `adclib study` is told, so that it reports no other."""
        with replacing(self.folder / "run.json") as draft:
            draft.write_text(json.dumps(self.record, indent=1) + "\n")
        path = self.folder / self._inner / name
        if relay := os.environ.get(RELAY):
            entry = {"path": str(path), "run": str(self.folder), "params": self.params.model_dump()}
            with Path(relay, "written").open("a") as file:
                print(json.dumps(entry), file=file)
        return path


def read_run(folder: Path) -> dict[str, Any]:
    """The corpus and the settings behind a folder's results."""
    unrecorded = {"near_twins": False, "source": ""}  # by version 0.1
    return unrecorded | json.loads((folder / "run.json").read_bytes())


def _settings(params: Parameters) -> dict[str, Any]:
    """All else that decides a run's results. The checksum stands for how the corpus was read."""
    return params.model_dump(mode="json", exclude={*PROTOCOL, *MACHINERY, *READING})


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:6]
