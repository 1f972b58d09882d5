"""The `adclib` command. Each command imports only what it needs, since imports take seconds."""

import argparse
import atexit
import gc
import io
import math
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from adclib.methods.smart_plus.classifier import SmartPlusClassifier

FORMATS = ".csv, .tsv, .xlsx, .jsonl, .json or .parquet"
# The options of `load_corpus`, as flags. A table without labels takes only the first four.
READING: dict[str, dict[str, Any]] = {
    "text_column": {
        "action": "append",
        "help": "a name, or a number from 1; repeat to join several",
    },
    "sheet": {"help": "a workbook's sheet, by name or number"},
    "encoding": {"help": "a text file's encoding, such as cp1251"},
    "header": {"metavar": "ROW", "help": "the header's row number, or 0 for none"},
    "label_column": {
        "action": "append",
        "help": "a name, or a number from 1; one for all files, or one for each",
    },
    "split_column": {"help": "the column that marks rows as train or test"},
    "group_column": {"help": "rows that share its value are never split between folds"},
    "several_labels": {"metavar": "HOW", "help": "for cells with several: first, rows or combined"},
}
NAMED: dict[str, Any] = {"metavar": "NAME"}
TABLE_OPTIONS = tuple(READING)[:4]
STUDY_OPTIONS = (*READING, "out", "language", "backend", "scheduler")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="adclib", description="Study and classify documents.")
    commands = top.add_subparsers(dest="command", required=True)

    def command(run: Any, summary: str) -> argparse.ArgumentParser:
        made = commands.add_parser(run.__name__.lstrip("_"), help=summary, description=summary)
        made.set_defaults(run=run)
        return made

    study = command(_study, "run the chapters, and write a report")
    study.add_argument("targets", nargs="*", metavar="PARAMS.yml | DATASET | CORPUS_PATH")
    study.add_argument("--out", metavar="DIR", help="the folder of results (default: figures)")
    study.add_argument("--scheduler", metavar="ADDRESS", help="send folds to this Dask scheduler")
    study.add_argument("--kernel", default="python3", help="the Jupyter kernel to run in")
    each: dict[str, Any] = {"nargs": 2, "action": "append", "metavar": ("NAME", "VALUE")}
    study.add_argument("-p", "--parameter", **each, default=[], help="set any parameter")
    _add_corpus(study)
    _add_fitting(study)

    lab = command(_lab, "open the chapters; other options go to JupyterLab")
    lab.add_argument("folder", nargs="?", default=".", type=Path, metavar="DIR")

    suggest = command(_suggest, "write a batch of the rows that are most worth labelling next")
    suggest.add_argument("unlabelled", metavar="POOL", type=_path, help="a table of texts")
    suggest.add_argument("labelled", metavar="LABELLED", nargs="*", help="the batches so far")
    suggest.add_argument("--out", metavar="BATCH", type=_path, required=True, help=FORMATS)
    suggest.add_argument("--rows", type=int, default=50, help="in the batch (default: 50)")
    suggest.add_argument("--classes", **NAMED, nargs="+", default=[], help="the classes' names")
    _add_table(suggest, "POOL", "")
    _add_corpus(suggest, "labelled-")
    _add_model(suggest)

    train = command(_train, "learn from labelled texts; write a model and a page on its quality")
    _add_training(train, "+")
    train.add_argument("--out", metavar="MODEL", type=_path, required=True, help="as in my.adc")
    train.add_argument("--unlabelled", metavar="POOL", type=_path, help="more texts to learn from")
    _add_table(train, "POOL", "unlabelled-")

    evaluate = command(_evaluate, "score a saved model on a labelled table, or compare two")
    _add_saved(evaluate)
    evaluate.add_argument("older", metavar="OLDER_MODEL", nargs="?", type=_path)
    evaluate.add_argument("labelled", metavar="LABELLED", help="texts that neither has learnt")
    _add_corpus(evaluate)

    predict = command(_predict, "label a table's texts with a saved model")
    _add_saved(predict)
    _add_labelling(predict, "")

    classify = command(_classify, "train and predict in one step, keeping no model")
    _add_training(classify, 1)
    _add_labelling(classify, "new-")
    return top


def _add_corpus(command: argparse.ArgumentParser, prefix: str = "") -> None:
    """Where the bare flags are another table's, those for a table take the prefix."""
    group = command.add_argument_group("reading the labelled corpus")
    for name, how in READING.items():
        flag = f"--{prefix * (name in TABLE_OPTIONS)}{name.replace('_', '-')}"
        group.add_argument(flag, dest=name, **NAMED | how)


def _add_table(command: argparse.ArgumentParser, table: str, prefix: str) -> None:
    group = command.add_argument_group(f"reading {table}")
    for name in TABLE_OPTIONS:
        flag = f"--{prefix}{name.replace('_', '-')}"
        group.add_argument(flag, dest=f"new_{name}", **NAMED | READING[name])


def _add_fitting(command: argparse.ArgumentParser) -> None:
    command.add_argument("--language", help="auto (the default), english, portuguese, none, ...")
    backends = ("auto", "cpu", "torch", "cuml")
    command.add_argument("--backend", choices=backends, help="where neighbours are searched")


def _add_model(command: argparse.ArgumentParser) -> None:
    command.add_argument("--model", default="auto", help="an embedding model, or none")
    _add_fitting(command)


def _add_saved(command: argparse.ArgumentParser) -> None:
    command.add_argument("model_file", metavar="MODEL", type=_path, help="as `train` wrote it")
    folder = "where the model's encoder is, for use offline; repeat for its second"
    command.add_argument("--model", metavar="FOLDER", action="append", help=folder)


def _add_training(command: argparse.ArgumentParser, files: Any) -> None:
    command.add_argument("labelled", metavar="LABELLED", nargs=files, help="a corpus to learn from")
    listed = "list the rows whose labels are most likely wrong"
    command.add_argument("--suspects", metavar="FILE", type=_path, help=listed)
    _add_model(command)
    _add_corpus(command)


def _add_labelling(command: argparse.ArgumentParser, prefix: str) -> None:
    command.add_argument("unlabelled", metavar="UNLABELLED", type=_path, help="a table of texts")
    command.add_argument("--out", metavar="FILE", type=_path, required=True, help=FORMATS)
    review = "add needs_review, so that the other rows reach this accuracy: 0.95 or 95%%"
    command.add_argument("--target-accuracy", metavar="SHARE", type=_share, help=review)
    recall = "mark rows until this share of the class is labelled so or reviewed; can be repeated"
    each: dict[str, Any] = {"metavar": "CLASS=SHARE", "action": "append", "default": []}
    command.add_argument("--target-recall", **each, type=_recall, help=recall)
    command.add_argument("--explain", action="store_true", help="add the words that weighed most")
    _add_table(command, "UNLABELLED", prefix)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise argparse.ArgumentTypeError(f"expected a share such as 0.95 or 95%, got {text!r}")
    return share


def _recall(text: str) -> tuple[str, float]:
    name, _, share = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(
            f"expected a class and a share like fraud=0.98, got {text!r}"
        )
    return name, _share(share)


def main(argv: list[str] | None = None) -> int:
    """Exit with 0 on success, 1 if a chapter failed, and 2 if the input was refused."""
    # Searching the imports' objects for garbage, as they come and at the end, takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    top = parser()
    args, extra = top.parse_known_args(argv)
    if extra and args.command != "lab":
        top.error(f"unrecognized arguments: {' '.join(extra)}")
    args.extra = extra
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log file may not hold every column's name
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
            return args.run(args) or 0
    except KeyboardInterrupt:
        resumes = "; a study resumes from its finished folds" if args.command == "study" else ""
        print(f"adclib: interrupted{resumes}.", file=sys.stderr)
        return 130
    except Exception as error:
        if (cause := _cause(error)) is None:
            raise
        print("adclib:", *cause.split("\n"), file=sys.stderr)
        return 2


def _cause(error: Exception) -> str | None:
    """What to tell the user, or None for a fault of ours, which deserves its traceback."""
    # torch reports a lack of memory as a RuntimeError, and so does a thread that cannot start.
    signs = ("allocate memory", "out of memory", "bad_alloc", "can't start new thread")
    starved = isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    if starved or isinstance(error, MemoryError):
        return f"ran out of memory; use fewer rows, or free some. {error}".strip()
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename2 or error.filename}: {error.strerror}."
    return str(error) if isinstance(error, ValueError | OSError | ImportError) else None


def _given(args: argparse.Namespace, names: Any) -> dict[str, Any]:
    """The flags that were set. A repeatable one is a list only if it was repeated."""
    given = {name: value for name in names if (value := getattr(args, name))}
    return {name: v[0] if isinstance(v, list) and len(v) == 1 else v for name, v in given.items()}


def _study(args: argparse.Namespace) -> int:
    from adclib.batch.runner import run_study

    overrides = _given(args, STUDY_OPTIONS)
    overrides |= {name: None if value == "null" else value for name, value in args.parameter}
    return run_study(args.targets, overrides, args.kernel)


def _lab(args: argparse.Namespace) -> None:
    from adclib.batch.lab import open_lab

    open_lab(args.folder, args.extra)


def _suggest(args: argparse.Namespace) -> None:
    from adclib.labelling.suggestion import suggest

    suggest(args, _classifier(args), _given(args, READING))


def _evaluate(args: argparse.Namespace) -> None:
    from adclib.labelling.scoring import evaluate

    evaluate(args, _given(args, READING))


def _train(args: argparse.Namespace) -> None:
    from adclib.labelling.training import train

    train(args, _classifier(args), _given(args, READING))


def _predict(args: argparse.Namespace) -> None:
    from adclib.labelling.prediction import predict

    predict(args)


def _classify(args: argparse.Namespace) -> None:
    from adclib.labelling.training import classify

    classify(args, _classifier(args), _given(args, READING))


def _classifier(args: argparse.Namespace) -> "SmartPlusClassifier":
    from adclib.methods.smart_plus.classifier import SmartPlusClassifier

    return SmartPlusClassifier(
        None if args.model.lower() == "none" else args.model,
        language=(args.language or "auto").lower(),
        backend=args.backend or "auto",
        n_jobs=-1,
    )
