"""What each part of SMART+ adds, and how honest its confidence is, without touching a test part.

It trains on some of a corpus's training rows and validates on others of them.
"""

import argparse
import re
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from adclib import SmartPlusClassifier
from adclib.common import Array
from adclib.methods.smart_plus.encoders import E5
from adclib.metrics import macro_f1
from benchmarks.measure import show
from benchmarks.peers import corpus_and_splits

FORMS = "question_forms"  # banking77's texts, labelled by their first question word
STEPS: dict[str, dict[str, Any]] = {  # the first three get numbers for labels
    "words": {"model": None},
    "+ E5": {"model": E5, "tune": False},
    "+ MiniLM": {"tune": False},
    "+ names": {"tune": False},
    "+ tuning": {},
}


def training_part(name: str) -> tuple[Array, Array]:
    corpus, splits = corpus_and_splits("banking77" if name == FORMS else name)
    texts, labels = corpus.texts[splits[0][0]], corpus.labels[splits[0][0]]
    if name == FORMS:
        found = (re.search(r"\b(how|why|what|when|where)\b|$", text.lower()) for text in texts)
        labels = pd.factorize(np.array([match and match[0] for match in found]))[0]
    return texts, labels


def one_draw(name: str, per_class: int, draw: int) -> dict[str, Any]:
    texts, labels = training_part(name)
    rows = np.random.default_rng(draw).permutation(len(texts))
    held, rest = np.split(rows, [min(1_000, len(rows) // 2)])
    train = rest[pd.Series(rest).groupby(labels[rest]).cumcount() < per_class]
    row: dict[str, Any] = {"corpus": name, "labels": per_class}
    for number, (step, options) in enumerate(STEPS.items()):
        y = pd.factorize(labels)[0] if number < 3 else labels
        plus = SmartPlusClassifier(**options).fit(texts[train], y[train])
        shares = plus.predict_proba(texts[held])
        predicted = plus.classes_[shares.argmax(axis=1)]
        row[step] = 100 * macro_f1(y[held], predicted)
    return row | {
        "accuracy": 100 * np.mean(predicted == y[held]),
        "confidence": 100 * shares.max(axis=1).mean(),
        "out of fold": 100 * plus.oof_right_.mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora = ["stanford", FORMS, "banking77", "dmoz_computers"]
    parser.add_argument("corpora", nargs="*", default=corpora)
    parser.add_argument("--labels", nargs="+", type=int, default=[5, 16], help="a class")
    parser.add_argument("--draws", type=int, default=3)
    args = parser.parse_args()
    rows = [one_draw(*case) for case in product(args.corpora, args.labels, range(args.draws))]
    means = pd.DataFrame(rows).groupby(["corpus", "labels"], sort=False).mean().round(1)
    show(means.reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
