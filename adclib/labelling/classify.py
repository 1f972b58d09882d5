"""`adclib classify`: learn from a labelled corpus, and label the rows of another table."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from adclib.atomic import replacing
from adclib.corpora.columns import Column, Table, is_blank, read_table
from adclib.corpora.corpus import Corpus, CorpusError
from adclib.corpora.named import load_corpus
from adclib.corpora.writing import WRITERS, check_writable
from adclib.methods.smart_plus.classifier import SmartPlusClassifier
from adclib.runs.evaluation import evaluate_on
from adclib.runs.folds import RareClassWarning, check_labels, make_folds

ADDED = ["predicted_label", "confidence"]
FOLDS = 5


def classify(
    labelled: str,
    unlabelled: Path,
    out: Path,
    classifier: SmartPlusClassifier,
    text_column: Column = None,
    label_column: Column = None,
    new_text_column: Column = None,
) -> None:
    """Write `unlabelled`'s rows and columns to `out`, with a label and a confidence for each."""
    _check_output(out, [Path(labelled).expanduser(), unlabelled])
    corpus = load_corpus(labelled, text_column, label_column)
    if corpus.ready_folds:
        raise CorpusError(f"{labelled} holds ready-made features; classify needs raw texts.")
    check_labels(corpus)
    table = read_table(unlabelled, new_text_column or text_column)
    texts = table.column(_text_position(table, text_column, new_text_column))
    if taken := [name for name in ADDED if name in table.names]:
        raise CorpusError(f"{unlabelled} already has a column {taken[0]!r}; rename or remove it.")
    for note in table.notes:
        print(f"{unlabelled.name}: {note}")
    header = [*table.names, *ADDED]
    check_writable(out, [header, *table.rows])

    shares = classifier.fit(corpus.texts, corpus.labels).predict_proba(texts)
    print(quality(corpus, classifier))
    labels, confidences = classifier.classes_[shares.argmax(axis=1)], shares.max(axis=1).round(4)
    rows: list[list[Any]] = [
        [*row, *([None, None] if is_blank(row) else [str(label), float(confidence)])]
        for row, label, confidence in zip(table.rows, labels, confidences, strict=True)
    ]
    with replacing(out) as draft:
        WRITERS[out.suffix.lower()](draft, [header, *rows])
    print(f"Wrote {len(rows):,} rows to {out}")


def quality(corpus: Corpus, classifier: SmartPlusClassifier) -> str:
    """A sentence on cross-validated scores, beside always answering the largest class."""
    try:
        with warnings.catch_warnings(action="ignore", category=RareClassWarning):
            folds = make_folds(corpus, min(FOLDS, len(corpus)))
    except CorpusError as error:
        return f"Quality is unknown. {error}"
    scores = 100 * evaluate_on(folds, {"SMART+": classifier}, -1).scores[["macro_f1", "micro_f1"]]
    mean, sd = scores.mean(), scores.std()
    return (
        f"Cross-validated on {len(corpus):,} documents in {len(folds)} folds: macro-F1 "
        f"{mean['macro_f1']:.1f}% (sd {sd['macro_f1']:.1f}), accuracy {mean['micro_f1']:.1f}% "
        f"(sd {sd['micro_f1']:.1f}). Always answering the largest class would be right "
        f"{100 * np.max(corpus.class_sizes) / len(corpus):.1f}% of the time."
    )


def _text_position(table: Table, labelled_name: Column, own_name: Column) -> int:
    """The labelled table's column name carries over if this table has it too."""
    shared = labelled_name if labelled_name in table.names else None
    return table.text_position(own_name or shared)


def _check_output(out: Path, inputs: list[Path]) -> None:
    for source in filter(Path.exists, inputs):
        if (out.exists() and out.samefile(source)) or source.resolve() in out.resolve().parents:
            raise CorpusError(f"--out {out} would write over or into the input {source}.")
    folder = next(parent for parent in out.resolve().parents if parent.exists())
    if out.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise CorpusError(f"--out {out} is not a file that can be written.")
