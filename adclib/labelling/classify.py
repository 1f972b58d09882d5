"""`adclib classify`: `train` and `predict` in one step, with both inputs checked first."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from adclib.atomic import check_outputs
from adclib.labelling.prediction import Request, label, read_unlabelled
from adclib.labelling.training import learn, read_labelled, write_suspects
from adclib.methods.smart_plus.classifier import SmartPlusClassifier


def classify(
    labelled: str,
    request: Request,
    model: SmartPlusClassifier,
    reading: dict[str, Any],
    suspects: Path | None = None,
) -> None:
    """`reading` is for the labelled corpus; its sheet is also the new table's by default."""
    check_outputs([request.out, suspects], [labelled, request.unlabelled])
    corpus = read_labelled(labelled, reading, suspects)
    request = replace(request, sheet=request.sheet or reading.get("sheet"))
    table, texts = read_unlabelled(request, corpus.text_columns, flags="--new-")
    learn(model, corpus)
    label(model, table, texts, request)
    if suspects:
        write_suspects(suspects, model, corpus)
