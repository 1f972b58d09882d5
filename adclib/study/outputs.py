"""Where a run's tables and figures go, and what each records about the run."""

import hashlib
import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from adclib.atomic import replacing
from adclib.corpora.corpus import Corpus
from adclib.corpora.writing import write_csv
from adclib.study.params import Parameters, resolve, shipped_files

# These name the run's folder in words, or do not change its results.
PROTOCOL = {"dataset", "sample", "folds", "max_folds", "seed", "twins_together", "language"}
MACHINERY = {"chapters", "out", "backend", "n_jobs", "scheduler"}
READING = {"text_column", "label_column"}  # the corpus's checksum stands for these


class Writer:
    """Tables and figures, each stamped with `provenance`."""

    provenance: dict[str, Any]

    def _path(self, name: str) -> Path:
        raise NotImplementedError

    def save(self, name: str, result: Any) -> Any:
        """Write a table and return it to be shown, or write the figure of some axes."""
        if not isinstance(result, pd.DataFrame):
            return self.figure(name, result.figure)
        self.table(name, result)
        return result

    def table(self, name: str, table: pd.DataFrame) -> None:
        """Write NAME.csv, with the run's provenance in its last columns, and latex/NAME.tex."""
        flat = table.reset_index(drop=table.index.names == [None])
        flat.columns = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else c for c in flat]
        renamed = flat.rename(columns={name: f"{name}_" for name in self.provenance})
        stamped = renamed.assign(**self.provenance)
        cells = stamped.astype(object).where(stamped.notna(), None).to_numpy().tolist()
        with replacing(self._path(f"{name}.csv")) as draft:
            write_csv(draft, [list(stamped.columns), *cells])
        with replacing(self._path(f"latex/{name}.tex")) as draft:
            style = flat.style.hide().format(_latex).format_index(_latex, axis="columns")
            comment = f"% {json.dumps(self.provenance)}\n"
            draft.write_text(comment + style.to_latex(hrules=True), encoding="utf-8")

    def figure(self, name: str, figure: Any) -> None:
        with replacing(self._path(f"{name}.png")) as draft:
            figure.savefig(draft, metadata={"Description": json.dumps(self.provenance)})


class Outputs(Writer):
    """A run's folder. Only a full run with its dataset's own settings gets the bare name."""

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

    @cached_property
    def folder(self) -> Path:
        p, folds = self.params, self.provenance["folds_planned"]
        marks = {
            f"sample{len(self.corpus)}": self.sampled,
            f"{folds}folds": folds != 10 and not self.corpus.ready_folds,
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
            digest = hashlib.sha256(repr(own).encode()).hexdigest()
            return folder.with_name(f"{folder.name}-{digest[:6]}")
        return folder

    @property
    def _customised(self) -> bool:
        """Whether the settings are neither the defaults nor a shipped file's for this protocol."""
        usual = [resolve({"dataset": self.params.dataset})]
        usual += [p for name in shipped_files() if (p := resolve({"dataset": name})).sample]
        same = [p for p in usual if p.dataset == self.params.dataset]
        same = [p for p in same if p.sample in (None, self.params.sample)]
        return all(_settings(p) != _settings(self.params) for p in same)

    def _path(self, name: str) -> Path:
        record = self.provenance | {"sampled": self.sampled}
        record |= self.params.model_dump(exclude=MACHINERY | {"dataset"})
        with replacing(self.folder / "run.json") as draft:
            draft.write_text(json.dumps(record, indent=1) + "\n")
        return self.folder / name


def read_run(folder: Path) -> dict[str, Any]:
    """The corpus and the settings behind a folder's results."""
    return json.loads((folder / "run.json").read_text())


def _settings(params: Parameters) -> dict[str, Any]:
    return params.model_dump(exclude=PROTOCOL | MACHINERY | READING)


def _latex(cell: Any) -> str:
    words = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater"}
    text = "" if pd.isna(cell) else " ".join(str(cell).split())
    text = re.sub(
        r"[&%$#_{}\\~^<>]",
        lambda m: rf"\text{words[m[0]]}{{}}" if m[0] in words else rf"\{m[0]}",
        text,
    )
    return "{}" + text if text.startswith(("[", "*")) else text  # not arguments of the last \\
