"""`adclib predict`: give a table back with a label for each row, and say which to check."""

import math
import re
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adclib.atomic import check_outputs
from adclib.common import Array, progress
from adclib.corpora.columns import ask, find_texts, listed, places_of, profiles_of
from adclib.errors import CorpusError
from adclib.labelling import quality, unlike
from adclib.methods.smart_plus.classifier import SmartPlusClassifier, load_model
from adclib.tables.read import read_table
from adclib.tables.table import Table
from adclib.tables.vocabulary import plain
from adclib.tables.write import check_write_back, write_back

LABELS = ["predicted_label", "confidence", "runner_up", "runner_up_confidence"]
REVIEW, EXPLANATION = "needs_review", "top_words"
OPTION = re.compile(r"\w+ \(--(text-column|sheet|encoding|header)\)")  # as the readers name one
ROWS_PER_BLOCK = 10_000
WORDS = 5


class UnlikeTextsWarning(UserWarning):
    """New texts are unlike those that the model learnt from."""


@dataclass
class Request:
    """A table to label, how to read it, and what to add to it."""

    unlabelled: Path
    out: Path
    text_column: str | list[str] | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: str | None = None
    target_accuracy: float | None = None
    explain: bool = False

    @property
    def added(self) -> list[str]:
        review = self.target_accuracy is not None
        return LABELS + [REVIEW] * review + [EXPLANATION] * self.explain


def predict(model_file: Path, request: Request) -> None:
    """Label a table with a saved model."""
    check_outputs([request.out], [model_file, request.unlabelled])
    model = load_model(model_file)
    label(model, *read_unlabelled(request, model.metadata_.get("text_columns", [])), request)


def read_unlabelled(
    request: Request, trained: list[str], flags: str = "--"
) -> tuple[Table, list[str]]:
    """The table and its texts, by default from the columns that the model was trained on.

    `flags` is how this table's flags begin, for messages that name one.
    """
    spelt = partial(OPTION.sub, rf"{flags}\1")
    expected = listed(request.text_column) or trained
    try:
        table = read_table(
            request.unlabelled, expected, request.sheet, request.encoding, request.header
        )
        shared = [name for name in trained if plain(name) in map(plain, table.names)]
        if shared and shared != trained and not request.text_column:
            raise ask(
                table, "text_column", f"has only {shared} of the columns trained on, {trained}"
            )
        where = places_of(table, request.text_column or shared, "text_column")
        where = where or find_texts(table, profiles_of(table))
    except CorpusError as error:
        raise CorpusError(spelt(str(error))) from None
    check_write_back(request.out, table, request.added)
    how = ", ".join([f"texts from {table.called(*where)}", *table.how])
    taken = f"{table.path.name}: {len(table.frame):,} rows to label, {how}."
    print(taken, *map(spelt, table.notes), flush=True)
    return table, table.texts(*where)


def label(model: SmartPlusClassifier, table: Table, texts: list[str], request: Request) -> None:
    """Write the table with the added columns. A blank text gets no label."""
    filled = np.flatnonzero([bool(text.strip()) for text in texts])
    added = {name: np.full(len(texts), True if name == REVIEW else None) for name in request.added}
    threshold, promise = _threshold(model, request.target_accuracy)
    with progress("Labelling", len(filled), "row") as bar:
        for start in range(0, len(filled), ROWS_PER_BLOCK):
            rows = filled[start : start + ROWS_PER_BLOCK]
            answers = _answers(model, [texts[r] for r in rows], threshold, request.explain)
            for name, cells in added.items():
                cells[rows] = answers[name]
            bar.update(len(rows))

    confidences, remarks = added["confidence"][filled].astype(float), []
    if blank := len(texts) - len(filled):
        remarks.append(f"{blank:,} row(s) have no text, and got no label.")
    if REVIEW in added:
        count, share = added[REVIEW].sum(), added[REVIEW].mean()
        remarks.append(f"{count:,} of {len(texts):,} rows need review ({share:.1%}). {promise}")
    write_back(request.out, table, pd.DataFrame(added, table.frame.index, dtype=object))
    remarks.append(f"Wrote {len(texts):,} rows to {request.out}, adding {', '.join(added)}")
    print(*remarks, sep="\n", flush=True)

    usual = model.metadata_.get("usual_texts")
    if usual and (found := unlike.differences(usual, [texts[r] for r in filled], confidences)):
        message = (
            f"Warning: the new texts look unlike the training ones: {', and '.join(found)}. "
            "The measured accuracy, and any target, may not hold for them."
        )
        warnings.warn(message, UnlikeTextsWarning, stacklevel=2)


def _answers(
    model: SmartPlusClassifier, texts: list[str], threshold: float, explain: bool
) -> dict[str, Any]:
    shares, rows = model.predict_proba(texts), np.arange(len(texts))
    classes: Array = model.classes_.astype(object)
    cells = []
    for _ in range(2):  # the best class, then the best of the rest
        best = shares.argmax(axis=1)
        cells += [classes[best], quality.cut(shares[rows, best])]
        shares[rows, best] = -1
    answers = dict(zip(LABELS, cells, strict=True))
    answers[REVIEW] = answers["confidence"] < threshold
    # Gibberish or another script gets the classes' shares, and a large class's would pass.
    if threshold <= model.class_shares_.max() + 0.05:
        answers[REVIEW] |= model.familiarity(texts) < 0.5
    if explain:
        answers[EXPLANATION] = [", ".join(words) for words in model.top_words(texts, WORDS)]
    return answers


def _threshold(model: SmartPlusClassifier, target: float | None) -> tuple[float, str]:
    """The confidence from which a row can go unread, with a sentence on it."""
    if target is None:
        return math.inf, ""
    curve = quality.curve_of(model.oof_confidence_, model.oof_right_, model.groups_)
    threshold, goal = quality.threshold_on(curve, target), f"{100 * target:g}%"
    if threshold < math.inf:
        return threshold, (
            f"From a confidence of {threshold:.4f}, labels are at least {goal} right on texts of "
            "the training kind."
        )
    return threshold, (
        f"An accuracy of {goal} cannot be reached: {len(model.oof_right_):,} labelled documents "
        f"vouch for {math.floor(1000 * curve['at_least'].max()) / 10:g}% at most. Lower the "
        "target, or train on more."
    )
