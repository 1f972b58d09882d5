"""SMART+ against what a user would pick instead, with all labels and with few.

Each cell is added to a CSV file as it ends, and a cell that is there is not run again.
`python -m benchmarks.tables` writes the tables of docs/peers.md from that file.
"""

import argparse
import itertools
import os
import re
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, f1_score

from adclib import Corpus, SmartPlusClassifier, load_corpus
from adclib.common import Array
from adclib.representations import models
from adclib.representations.language import guess_language
from adclib.splits import stratified_folds
from adclib.twins import twin_groups
from benchmarks import measure, peer_methods

RESULTS = measure.RESULTS / "peers.csv"
CORPORA = [
    "20ng",
    "reut90",
    "webkb",
    "yelp",
    "stanford",
    "dmoz_computers",
    "banking77",
    "rotten_tomatoes",
    "fortunes_es",
]
METHODS = ["TF-IDF", "embeddings", "fastText", "SetFit", "fine-tuned", "SMART+"]
SIZES = ["5", "16", "64", "all"]
KEY = ["corpus", "labels", "draw", "method", "machine"]  # the last is empty unless it was timed
FIGURES = ["train", "test", "macro_f1", "accuracy", "confidence", "fit_s", "predict_s"]
MOST_TESTED, SMALL = 2000, 1000
FORTUNES = Path("/usr/share/games/fortunes/es")
TOPICS = "amistad arte ciencia familia informatica libertad poder sentimientos verdad vida"


def fortunes() -> Corpus:
    """Spanish quotations by topic, without their authors' names, from Debian's fortunes-es."""
    texts: list[str] = []
    labels: list[str] = []
    for topic in TOPICS.split():
        entries = (FORTUNES / f"{topic}.fortunes").read_text("utf-8").split("\n%\n")
        quotations = [" ".join(re.split(r"\n\s+--", entry)[0].split()) for entry in entries]
        texts += filter(None, quotations)
        labels += [topic] * (len(texts) - len(labels))
    return Corpus(np.array(texts, object), np.array(labels, object), "fortunes_es")


@cache
def corpus_and_splits(name: str) -> tuple[Corpus, list[tuple[Array, Array]]]:
    """Its own split, or one that tests a fifth and 2,000 at most. A small corpus gets all five."""
    corpus = fortunes() if name == "fortunes_es" else load_corpus(name)
    if corpus.test is not None:
        return corpus, [(np.flatnonzero(~corpus.test), np.flatnonzero(corpus.test))]
    count = max(5, -(-len(corpus) // MOST_TESTED))
    folds = stratified_folds(corpus.labels, count, 0, twin_groups(corpus.texts, near=False))
    return corpus, list(folds)[: None if len(corpus) < SMALL else 1]


def rows_of(name: str, labels: str, draw: int) -> tuple[Array, Array]:
    """The training rows, `labels` of each class or all that it has, and the test rows."""
    corpus, splits = corpus_and_splits(name)
    train, test = splits[draw % len(splits)]
    train = np.random.default_rng(draw).permutation(train)
    if labels != "all":
        train = train[pd.Series(train).groupby(corpus.labels[train]).cumcount() < int(labels)]
    return train, test


def run(name: str, labels: str, draw: int, method: str, timed: bool, every: int) -> dict[str, Any]:
    """One cell. If `timed`, it starts from an empty cache, with the models on disk.

    The embeddings peer may get only one text in `every`. Its encoding time is then multiplied by
    that, and it gets no score.
    """
    warnings.simplefilter("ignore")  # of rare classes, mostly
    every = every if method == "embeddings" else 1
    corpus = corpus_and_splits(name)[0]
    train, test = (rows[::every] for rows in rows_of(name, labels, draw))
    english = guess_language(corpus.texts) == "english"
    encoder = "intfloat/e5-small-v2" if english else models.MULTILINGUAL_MINILM
    model: Any = {
        "TF-IDF": lambda: peer_methods.tf_idf(),
        "embeddings": lambda: peer_methods.Embeddings(encoder, timed),
        "fastText": lambda: peer_methods.FastText(),
        "SetFit": lambda: peer_methods.SetFit(encoder),
        "fine-tuned": lambda: peer_methods.fine_tuned(encoder),
        "SMART+": lambda: SmartPlusClassifier(n_jobs=-1 if timed else None),
    }[method]()

    def now() -> float:
        return time.perf_counter() + (every - 1) * getattr(model, "encoding", 0)

    with tempfile.TemporaryDirectory() as empty:
        if timed:
            os.environ["ADCLIB_CACHE"] = empty
        started = now()
        model.fit(corpus.texts[train], corpus.labels[train])
        fitted = now()
        predicted, truth = model.predict(corpus.texts[test]), corpus.labels[test]
        row = {"fit_s": fitted - started, "predict_s": now() - fitted} if timed else {}
        if method == "SMART+":
            row["confidence"] = 100 * model.predict_proba(corpus.texts[test]).max(axis=1).mean()
    if every == 1:
        row["macro_f1"] = 100 * f1_score(truth, predicted, average="macro")
        row["accuracy"] = 100 * accuracy_score(truth, predicted)
    return row | {"train": len(train), "test": len(test)}


def read(path: Path = RESULTS) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame(columns=KEY + FIGURES)
    return pd.read_csv(path, dtype={"labels": str, "machine": str}).fillna({"machine": ""})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help="names or files")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=[*METHODS[:3], "SMART+"])
    parser.add_argument("--labels", nargs="+", default=SIZES, help='labels a class, or "all"')
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--cold", action="store_true", help="time each cell in a fresh process")
    parser.add_argument("--quarter", action="store_true", help="time embeddings on every 4th text")
    parser.add_argument("--out", type=Path, default=RESULTS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for cell in itertools.product(args.corpora, args.labels, range(args.draws), args.methods):
        name, labels, draw, _ = cell
        key = dict(zip(KEY, (*cell, measure.machine() if args.cold else ""), strict=True))
        if (read(args.out)[KEY] == pd.Series(key)).all(axis=1).any():
            continue
        if labels == "all" and draw >= len(corpus_and_splits(name)[1]):
            continue
        arguments: Any = *cell, args.cold, 4 if args.cold and args.quarter else 1
        found = measure.isolated(run, *arguments) if args.cold else run(*arguments)
        row = pd.DataFrame([key | found]).reindex(columns=KEY + FIGURES).round(3)
        row.to_csv(args.out, mode="a", header=not args.out.exists(), index=False)
        print(row.to_string(index=False, header=False, na_rep=""), flush=True)


if __name__ == "__main__":
    main()
