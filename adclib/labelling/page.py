"""The page on a model's quality: one HTML file that needs no network and runs no script."""

import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from adclib.corpora.corpus import Corpus
from adclib.labelling.quality import (
    accuracy_interval,
    class_scores,
    confused_pairs,
    coverage_curve,
    threshold_on,
)
from adclib.methods.smart_plus.classifier import SmartPlusClassifier

TARGETS = (0.8, 0.9, 0.95, 0.98, 0.99)
PAIRS = 10
WIDTH, HEIGHT, TOP = 560, 260, 20  # the chart's plotting area, as the template draws it


def render(name: str, model: SmartPlusClassifier, corpus: Corpus, remarks: list[str]) -> str:
    """The page of a model that was fitted on `corpus`."""
    answers = model.oof_proba_, corpus.labels, model.classes_
    curve = coverage_curve(*answers, model.groups_)
    steps = {step.threshold: step for step in curve.itertuples()}
    classes = class_scores(*answers)
    weakness = classes[["precision", "recall"]].min(axis=1).to_numpy()
    template = Path(__file__).with_suffix(".html.jinja").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        name=name,
        quality=accuracy_interval(*answers, model.groups_),
        baseline=classes["documents"].max() / len(corpus),
        remarks=remarks,
        largest=classes["documents"].idxmax(),
        chart=_chart(curve),
        targets=[(target, steps.get(threshold_on(curve, target))) for target in TARGETS],
        pairs=list(confused_pairs(*answers).head(PAIRS).itertuples()),
        texts=corpus.texts,
        classes=list(classes.iloc[np.argsort(weakness, kind="stable")].itertuples()),
    )


def _chart(curve: pd.DataFrame) -> dict[str, Any]:
    """The lines' points and the axis's ticks. The axis covers the right half of both lines."""
    lowest = curve["at_least"][curve["share"] >= 0.5].min()
    step = next(step for step in (0.01, 0.02, 0.05, 0.1, 0.2) if 1 - lowest <= 6 * step)
    count = math.ceil((1 - lowest) / step)
    shown = curve.groupby((WIDTH * curve["share"]).round()).last()  # a point per pixel
    shown = pd.concat([shown[:1].set_axis([0]), shown])  # many rows may tie for most confident
    chart: dict[str, Any] = {
        line: " ".join(
            f"{x:.0f},{HEIGHT * (1 - y) / (count * step):.1f}" for x, y in shown[line].items()
        )
        for line in ("accuracy", "at_least")
    }
    ticks = [(TOP + HEIGHT * n / count, f"{1 - n * step:.0%}") for n in range(count + 1)]
    return chart | {"ticks": ticks}
