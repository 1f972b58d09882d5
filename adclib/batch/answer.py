"""The report's first screen: which classifier, how good, and how to train it."""

import os
import shlex
import subprocess
from typing import Any

import numpy as np
import pandas as pd

from adclib.batch.chapters import Chapter
from adclib.labelling.quality import accuracy_interval
from adclib.metrics import macro_f1
from adclib.study.params import READING
from adclib.study.session import Study
from adclib.study.standings import LESSER, PLUS, read_predictions, read_scores, standings

CONFUSIONS = 3


def answer(study: Study, chapters: list[Chapter]) -> dict[str, Any] | None:
    """What the report's template needs, from the scores that these very chapters wrote. None if
    they wrote none.
    """
    written = {path: run for chapter in chapters for path, run in chapter.scores.items()}
    scores = read_scores(path for path in written if written[path] == study.outputs.folder)
    if scores.empty:
        return None
    table = standings(scores)
    leaders = list(table.index[table["verdict"] == "best"])
    plus = next((name for name in (PLUS, PLUS + LESSER) if name in table.index), None)
    best = plus if plus and plus in leaders else leaders[0]
    others = table[table["left out"] == ""].drop(best)
    found = {"table": table, "best": best, "plus": plus, "others": others}
    found |= {"command": train_command(study, plus != PLUS + LESSER), "folds": table["folds"][best]}
    answers = read_predictions(scores, best)
    return found | _quality(study, answers) if len(answers) else found


def _quality(study: Study, answers: pd.DataFrame) -> dict[str, Any]:
    """Accuracy over all tested documents, beside the best that one constant answer can do."""
    labels, right = answers["label"], answers["label"] == answers["prediction"]
    groups = None if study.groups is None else study.groups[answers.index]
    always_right = np.tile([0, 1], (len(right), 1))  # the labels then say where it really was
    sizes = labels.value_counts()
    guesses = [
        macro_f1(own, np.full(len(own), sizes.index[0]))
        for _, own in labels.groupby(answers["fold"])
    ]
    wrong = answers[~right].value_counts(["label", "prediction"]).head(CONFUSIONS)
    return {
        "tested": len(answers),
        "interval": accuracy_interval(always_right, right.astype(int), [0, 1], groups),
        "guess": (sizes.index[0], sizes.iloc[0] / len(labels), np.mean(guesses)),
        "confusions": [(*pair, count, sizes[pair[0]]) for pair, count in wrong.items()],
    }


def train_command(study: Study, embeddings: bool) -> str:
    """The command that trains SMART+ on the corpus as this study read it."""
    p, words = study.params, ["adclib", "train", study.params.dataset]
    options = {name: getattr(p, name) for name in READING}
    options["language"] = None if p.language == study.outputs.guessed_language else p.language
    options["model"] = p.plus_model if embeddings else "none"
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                flag = f"--{name.replace('_', '-')}"
                words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    words += ["--out", f"{study.corpus.name.lstrip('-')}.adc"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
