"""`adclib study`: check every run's parameters, then execute its chapters."""

import logging
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import find_kernel_specs

from adclib.corpora.named import NAMES
from adclib.representations.words import bag_of_words
from adclib.runs.jobs import connect
from adclib.study.params import (
    ParameterError,
    Parameters,
    read_file,
    resolve,
    shipped,
    shipped_files,
)
from adclib.study.session import Study


@dataclass
class Chapter:
    """An executed chapter. `failure` is its cause, or empty."""

    name: str
    notebook: Any
    failure: str = ""


def settings_of(target: str) -> dict[str, Any]:
    """The settings that a params file, a dataset's name or a corpus's path stands for."""
    if Path(target).suffix not in (".yml", ".yaml"):
        return {"dataset": target}
    settings = read_file(Path(target))
    dataset = settings.get("dataset")
    if isinstance(dataset, str) and dataset not in (*NAMES, *shipped_files()):
        beside = Path(target).parent / dataset
        settings["dataset"] = str(beside) if beside.exists() else dataset
    return settings


def prepare(targets: list[str], overrides: dict[str, Any], kernel: str) -> list[Study]:
    """Open every study, so that a fault in any of them shows before the long work."""
    all_params = [resolve(settings_of(target) | overrides) for target in targets]
    if kernel not in (kernels := find_kernel_specs()):
        raise ParameterError(f"There is no kernel {kernel!r}; choose from {sorted(kernels)}.")
    for source in {path for params in all_params for path in chapter_files(params)}:
        if not any("parameters" in c.metadata.get("tags", []) for c in _read(source).cells):
            raise ParameterError(f"{source} has no cell tagged 'parameters'.")
    for scheduler in {p.scheduler for p in all_params if p.scheduler}:
        connect(scheduler).close()
    studies = [Study(params) for params in all_params]
    for study in studies:
        for note in study.corpus.notes:
            print(f"{study.corpus.name}: {note}", file=sys.stderr)
        for fold in study.folds if study.has_texts else []:
            _check_vocabulary(fold.texts[0], study.params.language)
    return studies


def _check_vocabulary(texts: Any, language: str) -> None:
    """Stop at the first term that two documents share; with none, the vectoriser says why."""
    vectorizer = bag_of_words(language=language)
    seen: set[str] = set()
    for terms in map(set, map(vectorizer.build_analyzer(), texts)):
        if terms & seen:
            return
        seen |= terms
    vectorizer.fit(texts)


def chapter_files(params: Parameters) -> list[Path]:
    """The chapters in ./notebooks, where `adclib lab` put a student's copy, else the package's."""
    own = Path("notebooks")
    found = sorted(shipped("notebooks").glob("0[1-9]_*.ipynb"))
    found = [own / path.name if (own / path.name).exists() else path for path in found]
    return [path for path in found if int(path.name[:2]) in params.chapters]


def run_chapters(study: Study, kernel: str) -> list[Chapter]:
    """Execute each chapter into the run's chapters/ folder. One that fails stops no other."""
    # Every parameter is passed, and a chapter's own cell declares only the four usual ones.
    logging.getLogger("papermill").setLevel(logging.ERROR)
    folder, chapters = study.outputs.folder / "chapters", []
    folder.mkdir(parents=True, exist_ok=True)
    for source in chapter_files(study.params):
        started, failure = monotonic(), ""
        print(f"{study.corpus.name}: {source.stem}", file=sys.stderr, flush=True)
        (folder / source.name).unlink(missing_ok=True)
        try:
            papermill.execute_notebook(
                source,
                folder / source.name,
                study.params.model_dump(),
                kernel_name=kernel,
                progress_bar=False,
                request_save_on_cell_execute=False,
                log_output=True,
                stderr_file=sys.stderr,
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
        except papermill.PapermillExecutionError as error:
            failure = f"{error.ename}: {error.evalue}"
        except RuntimeError as error:  # the kernel died, as when memory runs out
            failure = f"{type(error).__name__}: {error}"
        failure = " ".join(re.sub(r"\x1b\[[\d;]*m", "", failure).split())
        state = f"failed. {failure}" if failure else f"done in {monotonic() - started:.0f} s"
        print(f"  {state}", file=sys.stderr)
        done = folder / source.name
        chapters.append(Chapter(source.stem, _read(done if done.exists() else source), failure))
    return chapters


def _read(path: Path) -> Any:
    return nbformat.read(path, as_version=4)
