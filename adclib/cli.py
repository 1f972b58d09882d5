"""The `adclib` command. Each command imports only what it needs, since imports take seconds."""

import atexit
import gc
import io
import pkgutil
import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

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


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def parser() -> ArgumentParser:
    top = _Parser(prog="adclib", description="Study and classify documents.")
    commands = top.add_subparsers(dest="command", required=True)

    def command(name: str, run: str, summary: str) -> ArgumentParser:
        made = commands.add_parser(name, help=summary, description=summary)
        made.set_defaults(run=f"adclib.{run}:{name}")
        return made

    study = command("study", "batch.runner", "run the chapters, and write a report")
    study.add_argument("targets", nargs="*", metavar="PARAMS.yml | DATASET | CORPUS_PATH")
    study.add_argument("--out", metavar="DIR", help="the folder of results (default: figures)")
    study.add_argument("--scheduler", metavar="ADDRESS", help="send folds to this Dask scheduler")
    study.add_argument("--kernel", default="python3", help="the Jupyter kernel to run in")
    each: dict[str, Any] = {"nargs": 2, "action": "append", "metavar": ("NAME", "VALUE")}
    study.add_argument("-p", "--parameter", **each, default=[], help="set any parameter")
    _add_reading(study)
    _add_fitting(study)

    lab = command("lab", "batch.lab", "open the chapters; other options go to JupyterLab")
    lab.add_argument("folder", nargs="?", default=".", type=Path, metavar="DIR")

    suggest = command(
        "suggest",
        "labelling.suggestion",
        "write a batch of the rows that are most worth labelling next",
    )
    suggest.add_argument("unlabelled", metavar="POOL", type=_path, help="a table of texts")
    suggest.add_argument("labelled", metavar="LABELLED", nargs="*", help="the batches so far")
    suggest.add_argument("--out", metavar="BATCH", type=_path, required=True, help=FORMATS)
    suggest.add_argument("--rows", type=int, default=50, help="in the batch (default: 50)")
    suggest.add_argument("--classes", **NAMED, nargs="+", default=[], help="the classes' names")
    _add_reading(suggest, "POOL")
    _add_reading(suggest, prefix="labelled-")
    _add_model(suggest)

    train = command(
        "train",
        "labelling.training",
        "learn from labelled texts; write a model and a page on its quality",
    )
    _add_training(train, "+")
    train.add_argument("--out", metavar="MODEL", type=_path, required=True, help="as in my.adc")
    train.add_argument("--unlabelled", metavar="POOL", type=_path, help="more texts to learn from")
    _add_reading(train, "POOL", "unlabelled-")

    evaluate = command(
        "evaluate", "labelling.scoring", "score a saved model on a labelled table, or compare two"
    )
    _add_saved(evaluate)
    evaluate.add_argument("older", metavar="OLDER_MODEL", nargs="?", type=_path)
    evaluate.add_argument("labelled", metavar="LABELLED", help="texts that neither has learnt")
    _add_reading(evaluate)

    predict = command("predict", "labelling.prediction", "label a table's texts with a saved model")
    _add_saved(predict)
    _add_labelling(predict, "")

    classify = command(
        "classify", "labelling.training", "train and predict in one step, keeping no model"
    )
    _add_training(classify, 1)
    _add_labelling(classify, "new-")
    return top


def _add_reading(command: Any, table: str = "", prefix: str = "") -> None:
    """The flags for the labelled corpus or, if named, for a table without labels. Where a command
    reads both, those of one start with a prefix.
    """
    group = command.add_argument_group(f"reading {table or 'the labelled corpus'}")
    for name in TABLE_OPTIONS if table else READING:
        flag = f"--{prefix * (name in TABLE_OPTIONS)}{name.replace('_', '-')}"
        group.add_argument(flag, dest=f"new_{name}" if table else name, **NAMED | READING[name])


def _add_fitting(command: ArgumentParser) -> None:
    command.add_argument("--language", help="auto (the default), english, portuguese, none, ...")
    backends = ("auto", "cpu", "torch", "cuml")
    command.add_argument("--backend", choices=backends, help="where neighbours are searched")


def _add_model(command: ArgumentParser) -> None:
    command.add_argument("--model", default="auto", help="an embedding model, or none")
    _add_fitting(command)


def _add_saved(command: ArgumentParser) -> None:
    command.add_argument("model_file", metavar="MODEL", type=_path, help="as `train` wrote it")
    folder = "where the model's encoder is, for use offline; repeat for its second"
    command.add_argument("--model", metavar="FOLDER", action="append", help=folder)


def _add_training(command: ArgumentParser, files: Any) -> None:
    command.add_argument("labelled", metavar="LABELLED", nargs=files, help="a corpus to learn from")
    listed = "list the rows whose labels are most likely wrong"
    command.add_argument("--suspects", metavar="FILE", type=_path, help=listed)
    _add_model(command)
    _add_reading(command)


def _add_labelling(command: ArgumentParser, prefix: str) -> None:
    command.add_argument("unlabelled", metavar="UNLABELLED", type=_path, help="a table of texts")
    command.add_argument("--out", metavar="FILE", type=_path, required=True, help=FORMATS)
    review = "add needs_review, so that the other rows reach this accuracy: 0.95 or 95%%"
    command.add_argument("--target-accuracy", metavar="SHARE", type=_share, help=review)
    recall = "mark rows until this share of the class is labelled so or reviewed; can be repeated"
    each: dict[str, Any] = {"metavar": "CLASS=SHARE", "action": "append", "default": []}
    command.add_argument("--target-recall", **each, type=_recall, help=recall)
    command.add_argument("--explain", action="store_true", help="add the words that weighed most")
    _add_reading(command, "UNLABELLED", prefix)


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _share(text: str) -> float:
    with suppress(ValueError):
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
        if 0 < share <= 1:
            return share
    raise ArgumentTypeError(f"expected a share such as 0.95 or 95%, got {text!r}")


def _recall(text: str) -> tuple[str, float]:
    name, _, share = text.rpartition("=")
    if not name:
        raise ArgumentTypeError(f"expected a class and a share like fraud=0.98, got {text!r}")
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
    # The reading flags that were set. A repeatable one is a list only if it was repeated.
    given = {name: value for name in READING if (value := getattr(args, name, None))}
    args.reading = {n: v[0] if isinstance(v, list) and len(v) == 1 else v for n, v in given.items()}
    args.extra = extra
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log file may not hold every column's name
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
            return pkgutil.resolve_name(args.run)(args) or 0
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
