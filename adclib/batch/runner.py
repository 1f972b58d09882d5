"""`adclib study`: check every run's parameters, execute its chapters, and write the report."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import monotonic
from typing import Any

import nbformat
from jupyter_client.kernelspec import find_kernel_specs
from tqdm import tqdm

from adclib.atomic import replacing
from adclib.batch import chapters
from adclib.batch.chapters import Chapter
from adclib.batch.report import write_report
from adclib.common import watched
from adclib.errors import ParameterError
from adclib.representations.words import bag_of_words
from adclib.runs.evaluation import connect
from adclib.study.outputs import NO_EMBEDDINGS
from adclib.study.params import Parameters, read_file, resolve
from adclib.study.session import Study

SUMMARY = "09_summary"  # it gathers what the others wrote, so it runs after all of them


@dataclass
class Run:
    """A corpus and its chapters. They get only what the user has `given`, and keep the rest."""

    study: Study
    given: dict[str, Any]
    chapters: list[Chapter]


def run_study(targets: list[str], overrides: dict[str, Any], kernel: str = "python3") -> int:
    """Run the chapters on each params file, dataset or corpus, and print the report's path.

    Returns 1 if a chapter failed, which stops no other, and else 0.
    """
    runs = prepare(targets, overrides, kernel)
    queue = [(run, chapter) for run in runs for chapter in run.chapters]
    with TemporaryDirectory() as relay, _bar(len(queue), Path(relay)) as bar:
        for run, chapter in sorted(queue, key=lambda pair: pair[1].name == SUMMARY):
            title, started = f"{run.study.corpus.name}: {chapter.name}", monotonic()
            Path(relay, "progress").write_text("")
            bar.set_description_str(title)
            chapters.execute(chapter, run.given, kernel, Path(relay))
            state = "stepped aside" if chapter.stepped_aside else "done"
            state = f"failed. {chapter.failure}" if chapter.failure else state
            bar.write(f"{title} ({monotonic() - started:.0f} s) {state}", sys.stderr)
            bar.update()
    folders = [_keep(run) for run in runs]
    report = (folders[0] if len(runs) == 1 else runs[0].study.params.root) / "report.html"
    write_report(report, [(run.study, run.chapters) for run in runs])
    if failed := [f"{run.study.corpus.name} {c.name}" for run, c in queue if c.failure]:
        print(f"Failed chapters: {', '.join(failed)}", file=sys.stderr)
    print(report)
    return int(bool(failed))


def prepare(targets: list[str], overrides: dict[str, Any], kernel: str) -> list[Run]:
    """Open every study, so that a fault in any of them shows before the long work."""
    files = (".yml", ".yaml")
    given = [read_file(Path(t)) if Path(t).suffix in files else {"dataset": t} for t in targets]
    given = [settings | overrides for settings in given or [{}]]
    all_params = [resolve({"dataset": "default"} | settings) for settings in given]
    found = [chapters.find(params.chapters) for params in all_params]
    if kernel not in (kernels := find_kernel_specs()):
        raise ParameterError(f"There is no kernel {kernel!r}; choose from {sorted(kernels)}.")
    for scheduler in {p.scheduler for p in all_params if p.scheduler}:
        connect(scheduler).close()
    runs = []
    for settings, params, notebooks in zip(given, all_params, found, strict=True):
        study = Study(params)
        for note in filter(None, [study.corpus.taken, *study.corpus.notes]):
            print(note, file=sys.stderr)
        for fold in study.folds if study.has_texts else []:
            _check_vocabulary(fold.texts[0], study.params.language)
        converted = params.model_dump(mode="json", include=set(settings) - {"dataset"})
        runs.append(Run(study, settings | converted, notebooks))
    return runs


def _check_vocabulary(texts: Any, language: str) -> None:
    """Stop at the first term that two documents share; with none, the vectoriser says why."""
    vectorizer = bag_of_words(language=language)
    seen: set[str] = set()
    for terms in map(set, map(vectorizer.build_analyzer(), texts)):
        if terms & seen:
            return
        seen |= terms
    vectorizer.fit(texts)


@contextmanager
def _bar(total: int, relay: Path) -> Iterator[Any]:
    """The run's one bar, which also shows the line that the kernel writes to the relay."""
    layout, ended = "{bar:10} {n}/{total} {elapsed} {desc}{postfix}", Event()
    style: dict[str, Any] = {"bar_format": layout, "leave": False, "dynamic_ncols": True}
    (relay / "progress").touch()

    def follow() -> None:
        while not ended.wait(0.2):
            bar.set_postfix_str((relay / "progress").read_text("utf-8", "ignore"))

    hidden = watched() is not sys.stderr
    with tqdm(total=total, disable=hidden, **style) as bar, ThreadPoolExecutor(1) as thread:
        thread.submit(follow)
        try:
            yield bar
        finally:
            ended.set()


def _keep(run: Run) -> Path:
    """Write the executed notebooks, and return the folder for their report."""
    scoring = [chapter for chapter in run.chapters if chapter.scores and chapter.name != SUMMARY]
    opened = [chapter for chapter in scoring or run.chapters if chapter.folder]
    if opened and all(chapter.folder != run.study.outputs.folder for chapter in opened):
        run.study = Study(Parameters(**opened[0].params))  # the first cells chose another run
    lacked = any(chapter.lacked_embeddings for chapter in run.chapters)
    folder = run.study.outputs.folder / (NO_EMBEDDINGS * lacked)
    for chapter in run.chapters:
        with replacing(folder / "chapters" / f"{chapter.name}.ipynb") as draft:
            nbformat.write(chapter.notebook, draft)
    return folder
