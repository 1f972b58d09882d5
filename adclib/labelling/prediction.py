"""`adclib predict`: give a table back with a label for each row, and say which to check."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from adclib.atomic import check_outputs
from adclib.common import Array, progress
from adclib.labelling.inputs import read_unlabelled
from adclib.labelling.quality import cut
from adclib.labelling.review import FAMILIAR, NO_TEXT, Review
from adclib.methods.smart_plus.classifier import load_model
from adclib.methods.smart_plus.terms import is_blank
from adclib.stats import at_least
from adclib.tables.table import Table
from adclib.tables.write import check_write_back, write_back

LABELS = ["predicted_label", "confidence", "runner_up", "runner_up_confidence"]
REVIEW = ["needs_review", "review_reason"]
ROWS_PER_BLOCK = 20_000
SAMPLE = 200  # rows that tell whether a table is unlike the training texts
MOST_UNLIKE = 0.15  # three times the share of an ordinary table


def predict(args: Any) -> None:
    """Label a table with a saved model. `args` are those of the command."""
    check_outputs([args.out], [args.model_file, args.unlabelled])
    model = load_model(args.model_file, args.model)
    label(model, *read_new(args, model.metadata_.get("text_columns", [])), args)


def read_new(args: Any, trained: list[str], flags: str = "--") -> tuple[Table, Array]:
    """The table to label and its texts. Refuses one that could not be written back."""
    table, texts, _ = read_unlabelled(args, trained, flags)
    check_write_back(args.out, table, _added(args))
    return table, texts


def label(model: Any, table: Table, texts: Array, args: Any) -> None:
    """Write the table with the added columns. A blank text gets no label."""
    names, filled = _added(args), np.flatnonzero(~is_blank(texts))
    review = Review(model, args.target_accuracy, dict(args.target_recall))
    added = pd.DataFrame(None, table.frame.index, names, object)
    if review.promises:
        added.loc[:, REVIEW] = True, NO_TEXT
    blocks = np.array_split(filled, 1 + len(filled) // ROWS_PER_BLOCK) if len(filled) else []
    for rows in progress("Labelling", blocks):
        added.iloc[rows] = np.array(_answers(model, texts[rows], review, args.explain), object).T
    write_back(args.out, table, added)

    if blank := len(texts) - len(filled):
        print(f"{blank:,} row(s) have no text, and got no label.")
    if review.promises:
        counts = added["review_reason"].value_counts()
        print(
            f"{counts.sum():,} of {len(texts):,} rows need review ({counts.sum() / len(texts):.1%})"
            f"{''.join(f'; {reason}: {count:,}' for reason, count in counts.items())}.",
            *review.promises,
        )
    print(f"Wrote {len(texts):,} rows to {args.out}, adding {', '.join(names)}")
    if len(filled):
        unlike = model.familiarity(texts[filled[:: 1 + len(filled) // SAMPLE]]) < FAMILIAR
        if at_least(sum(unlike), sum(~unlike), 0.01) > MOST_UNLIKE:
            warnings.warn(
                f"Warning: about {unlike.mean():.0%} of the new texts are unlike the training "
                "ones, against the usual 5%. The measured accuracy, and any target, may not hold.",
                stacklevel=2,
            )


def _added(args: Any) -> list[str]:
    return (
        LABELS
        + REVIEW * bool(args.target_accuracy or args.target_recall)
        + ["top_words"] * args.explain
    )


def _answers(model: Any, texts: Array, review: Review, explain: bool) -> list[Any]:
    """The cells of each added column."""
    columns, more = [], []
    if review.promises:
        shares, familiarity = model.assess(texts)
        more = [pd.notna(reasons := review.reasons(shares, familiarity)), reasons]
    else:
        shares = model.predict_proba(texts)
    for _ in range(2):  # the best class, then the best of the rest
        best = np.arange(len(texts)), shares.argmax(axis=1)
        columns += [model.classes_[best[1]], cut(shares[best])]
        shares[best] = -1
    return columns + more + ([list(map(", ".join, model.top_words(texts)))] if explain else [])
