"""The page on a model's quality: one HTML file that needs no network and runs no script."""

from pathlib import Path
from typing import Any

import jinja2

from adclib.corpora.corpus import Corpus
from adclib.labelling.quality import class_scores, confused_pairs, threshold_on
from adclib.labelling.review import curve_of
from adclib.methods.smart_plus.classifier import SmartPlusClassifier

TARGETS = (0.8, 0.9, 0.95, 0.98, 0.99)
PAIRS = 10


def render(
    name: str, model: SmartPlusClassifier, corpus: Corpus, quality: Any, remarks: list[str]
) -> str:
    """The page of a model that was fitted on `corpus`."""
    answers, curve = (model.validation_.shares, corpus.labels, model.classes_), curve_of(model)
    steps = {step.threshold: step for step in curve.itertuples()}
    template = Path(__file__).with_suffix(".html.jinja").read_text("utf-8")
    return jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        name=name,
        quality=quality,
        remarks=remarks,
        curve=curve,
        targets=[(target, steps.get(threshold_on(curve, target))) for target in TARGETS],
        pairs=confused_pairs(*answers)[:PAIRS],
        texts=corpus.texts,
        classes=class_scores(*answers),
    )
