"""The `adclib` command."""

import argparse
import sys
import warnings
from pathlib import Path

from adclib.neighbors.cosine import BACKENDS

STUDY_OPTIONS = ("out", "text_column", "label_column", "language", "backend", "scheduler")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="adclib", description="Study and classify documents.")
    commands = top.add_subparsers(dest="command", required=True)
    corpus = argparse.ArgumentParser(add_help=False)
    corpus.add_argument("--text-column", metavar="NAME", help="a name, or a number from 1")
    corpus.add_argument("--label-column", metavar="NAME", help="a name, or a number from 1")
    corpus.add_argument("--language", help="auto (the default), english, portuguese, none, ...")
    corpus.add_argument("--backend", choices=BACKENDS, help="where neighbours are searched")

    study = commands.add_parser("study", parents=[corpus], help="run the chapters; write a report")
    study.add_argument("targets", nargs="*", metavar="PARAMS.yml | DATASET | CORPUS_PATH")
    study.add_argument("--out", metavar="DIR", help="the folder of results (default: figures)")
    study.add_argument("--scheduler", metavar="ADDRESS", help="send folds to this Dask scheduler")
    study.add_argument("--kernel", default="python3", help="the Jupyter kernel to run in")
    each = {"nargs": 2, "action": "append", "default": [], "metavar": ("NAME", "VALUE")}
    study.add_argument("-p", "--parameter", **each, help="set any parameter")  # type: ignore[arg-type]

    lab = commands.add_parser("lab", help="open the chapters; other options go to JupyterLab")
    lab.add_argument("folder", nargs="?", default=".", type=Path, metavar="DIR")

    classify = commands.add_parser("classify", parents=[corpus], help="label new texts by SMART+")
    classify.add_argument("labelled", metavar="LABELLED", help="the corpus to learn from")
    classify.add_argument("unlabelled", metavar="UNLABELLED", type=Path, help="a table of texts")
    formats = ".csv, .tsv, .xlsx, .jsonl or .parquet"
    classify.add_argument("--out", metavar="FILE", type=Path, required=True, help=formats)
    classify.add_argument("--new-text-column", metavar="NAME", help="the texts in UNLABELLED")
    classify.add_argument("--model", default="auto", help="an embedding model, or none")
    return top


def main(argv: list[str] | None = None) -> int:
    """Exit with 0 on success, 1 if a chapter failed, and 2 if the input was refused."""
    top = parser()
    args, extra = top.parse_known_args(argv)
    if extra and args.command != "lab":
        top.error(f"unrecognized arguments: {' '.join(extra)}")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
            return {"study": _study, "classify": _classify, "lab": _lab}[args.command](args, extra)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"adclib: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("adclib: interrupted; a study resumes from its finished folds.", file=sys.stderr)
        return 130


def _study(args: argparse.Namespace, _: list[str]) -> int:
    from adclib.batch import report, runner

    overrides = {name: value for name in STUDY_OPTIONS if (value := getattr(args, name))}
    overrides |= {name: None if value == "null" else value for name, value in args.parameter}
    studies = runner.prepare(args.targets or ["default"], overrides, args.kernel)
    runs = [(study, runner.run_chapters(study, args.kernel)) for study in studies]
    failed = [f"{s.corpus.name} {c.name}" for s, chapters in runs for c in chapters if c.failure]
    if failed:
        print(f"Failed chapters: {', '.join(failed)}", file=sys.stderr)
    print(report.write_report(runs))
    return int(bool(failed))


def _classify(args: argparse.Namespace, _: list[str]) -> int:
    from adclib.labelling.classify import classify
    from adclib.methods.smart_plus.classifier import SmartPlusClassifier

    classifier = SmartPlusClassifier(
        None if args.model == "none" else args.model,
        language=(args.language or "auto").lower(),
        backend=args.backend or "auto",
    )
    columns = args.text_column, args.label_column, args.new_text_column
    classify(args.labelled, args.unlabelled, args.out, classifier, *columns)
    return 0


def _lab(args: argparse.Namespace, options: list[str]) -> int:
    from adclib.batch.lab import open_lab

    open_lab(args.folder, options)
    return 0
