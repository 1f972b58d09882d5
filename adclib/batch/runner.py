"""`adclib study`: check every run's parameters, execute its chapters, and write the report."""

import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import nbformat
from jupyter_client.kernelspec import find_kernel_specs
from tqdm import tqdm

from adclib.atomic import replacing
from adclib.batch import chapters
from adclib.batch.chapters import Chapter
from adclib.batch.report import write_report
from adclib.common import Record, watched
from adclib.errors import ParameterError
from adclib.runs.evaluation import connect
from adclib.study.outputs import NO_EMBEDDINGS
from adclib.study.params import Parameters, read_file, resolve
from adclib.study.session import Study

BAR = "{bar:10} {n}/{total} {elapsed} {desc}{postfix}"
SUMMARY = "09_summary"  # it gathers what the others wrote, so it runs after all of them


@dataclass
class Run:
    """A corpus and its chapters. They get only what the user has `given`, and keep the rest."""

    study: Study
    given: Record
    chapters: list[Chapter]


def study(args: Any) -> int:
    """Run the chapters on each params file, dataset or corpus, and print the report's path.

    Returns 1 if a chapter failed, which stops no other, and else 0.
    """
    flags = {n: v for n in ("out", "language", "backend", "scheduler") if (v := getattr(args, n))}
    parameters = {name: None if value == "null" else value for name, value in args.parameter}
    runs = prepare(args.targets, args.reading | flags | parameters, args.kernel)
    queue = [(run, chapter) for run in runs for chapter in run.chapters]
    queue.sort(key=lambda pair: pair[1].name == SUMMARY)
    bar = tqdm(queue, bar_format=BAR, leave=False, dynamic_ncols=True, disable=not watched())
    with TemporaryDirectory() as relay, bar:
        for run, chapter in bar:
            title, started = f"{run.study.corpus.name}: {chapter.name}", monotonic()
            bar.set_postfix_str("")
            bar.set_description_str(title)
            chapters.execute(chapter, run.given, args.kernel, Path(relay), bar)
            state = "stepped aside" if chapter.stepped_aside else "done"
            state = f"failed. {chapter.failure}" if chapter.failure else state
            bar.write(f"{title} ({monotonic() - started:.0f} s) {state}", sys.stderr)
    folders = [_keep(run) for run in runs]
    report = (folders[0] if len(runs) == 1 else runs[0].study.params.root) / "report.html"
    write_report(report, [(run.study, run.chapters) for run in runs])
    if failed := [f"{run.study.corpus.name} {c.name}" for run, c in queue if c.failure]:
        print(f"Failed chapters: {', '.join(failed)}", file=sys.stderr)
    print(report)
    return int(bool(failed))


def prepare(targets: list[str], overrides: Record, kernel: str) -> list[Run]:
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
        study.folds[0].features  # noqa: B018 (it refuses texts that share no term)
        converted = params.model_dump(mode="json", include=set(settings) - {"dataset"})
        runs.append(Run(study, settings | converted, notebooks))
    return runs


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
