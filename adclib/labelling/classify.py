"""`adclib classify`: `train` and `predict` in one step, with both inputs checked first."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from adclib.atomic import check_outputs
from adclib.corpora.errors import CorpusError
from adclib.labelling.prediction import Request, label, read_unlabelled
from adclib.labelling.training import learn, read_labelled, write_suspects
from adclib.methods.smart_plus.classifier import SmartPlusClassifier

TABLE_FLAG = re.compile(r"\w+ \(--(text-column|sheet|encoding)\)")


def classify(
    labelled: str,
    request: Request,
    model: SmartPlusClassifier,
    reading: dict[str, Any],
    suspects: Path | None = None,
) -> None:
    """`reading`'s sheet and encoding hold for both files, unless the request has its own."""
    check_outputs([request.out, suspects], [labelled, request.unlabelled])
    corpus = read_labelled(labelled, reading, suspects)
    shared = {name: getattr(request, name) or reading.get(name) for name in ("sheet", "encoding")}
    try:
        table, texts = read_unlabelled(replace(request, **shared), corpus.text_columns)
    except CorpusError as error:  # here, the new table has flags of its own
        raise CorpusError(TABLE_FLAG.sub(r"--new-\1", str(error))) from None
    learn(model, corpus)
    label(model, table, texts, request)
    if suspects:
        write_suspects(suspects, model, corpus)
