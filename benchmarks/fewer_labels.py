"""What chosen labels and unlabelled texts save, with a corpus's labels standing in for the person.

The pool is 3,000 texts of a corpus's training part, and every score is on its test part. Each
result is added to a CSV file as it ends, and one that is there is not run again.
`python -m benchmarks.tables` writes the tables of docs/fewer_labels.md from that file.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from adclib import SmartPlusClassifier, suggest_rows
from adclib.common import Array
from adclib.labelling.selection import ONE_IN, examples_of
from adclib.methods.smart_plus.encoders import Encoders, plan, readable_names
from benchmarks import measure
from benchmarks.peers import corpus_and_splits

RESULTS = measure.RESULTS / "fewer_labels.csv"
NAMES = ["banking77", "dmoz_computers", "fortunes_es", "rotten_tomatoes", "webkb", "yelp"]
POOL, DRAWS = 3_000, 3
OURS = (2, 4, 6)  # batches after which the loop is scored
THEIRS = (1, 2, 4, 6, 8, 12, 18, 28)  # and the ways that it is compared with
STRATEGIES = ["RandomSampling", "BreakingTies", "LeastConfidence", "PredictionEntropy"]
COLUMNS = ["task", "corpus", "draw", "method", "labels", "score"]
Rows = Iterator[tuple[str, int, float]]  # a method, the labels that it had, and its score


class Trial:
    """A corpus's pool and test part. Every model reads texts as far as it would with the pool."""

    def __init__(self, name: str) -> None:
        corpus, ((train, test), *_) = corpus_and_splits(name)
        pool = np.random.default_rng(0).permutation(train)[:POOL]
        self.pool, self.labels = corpus.texts[pool], corpus.labels[pool]
        self.test, self.truth = corpus.texts[test], corpus.labels[test]
        classes = len(set(self.labels))
        self.batch = 100 if classes > 30 else 50 if classes > 2 else 25

    def model(self) -> SmartPlusClassifier:
        return SmartPlusClassifier(tune=False, max_tokens=plan(self.pool)[0], n_jobs=-1)

    def fit(self, rows: Array, pool: bool, model: Any = None) -> SmartPlusClassifier:
        unlabelled = self.pool if pool else ()
        return (model or self.model()).fit(self.pool[rows], self.labels[rows], None, unlabelled)

    def score(self, predicted: Array) -> float:
        return 100 * f1_score(self.truth, predicted, average="macro")


trial = cache(Trial)


def loop(t: Trial, draw: int) -> Rows:
    """The batches as `adclib suggest` picks them, without class names to start from."""
    rows, model = np.zeros(0, int), t.model()
    for step in range(1, OURS[-1] + 1):
        rows = np.r_[rows, suggest_rows(t.pool, model, t.batch, labelled=t.pool[rows], seed=draw)]
        model = t.fit(rows, pool=True)
        if step in OURS:
            predicted = model.predict(t.test)
            yield "chosen, with the pool", len(rows), t.score(predicted)
            yield "chosen", len(rows), t.score(t.fit(rows, pool=False).predict(t.test))
            at_random = np.arange(len(rows)) % t.batch < t.batch // ONE_IN
            yield "true accuracy", len(rows), 100 * np.mean(predicted == t.truth)
            yield "estimate from all rows", len(rows), 100 * model.oof_right_.mean()
            yield "estimate from random rows", len(rows), 100 * model.oof_right_[at_random].mean()
    order = np.random.default_rng(draw + 1).permutation(len(t.pool))
    for rows in (order[: step * t.batch] for step in THEIRS):
        yield "random", len(rows), t.score(t.fit(rows, pool=False).predict(t.test))


def small_text(t: Trial, draw: int) -> Rows:
    """Its strategies, under a logistic regression on the vectors of SMART+'s own encoders."""
    import small_text as st

    encoders, views = Encoders.learn(t.model().embedders(t.pool), t.pool)
    X, queries = views["embedding"], encoders.views(encoders.embed(t.test))["embedding"]
    everyone = np.arange(len(X))
    pool = st.SklearnDataset(X, np.zeros(len(X), int), target_labels=np.arange(2))
    for name in STRATEGIES:
        np.random.seed(draw)
        rows = np.random.default_rng(draw + 1).permutation(everyone)[: t.batch]
        for step in range(1, THEIRS[-1] + 1):
            classes, codes = np.unique(t.labels[rows], return_inverse=True)
            logistic = LogisticRegression(C=10, class_weight="balanced", max_iter=300)
            model = st.SklearnClassifier(logistic, len(classes))
            model.fit(st.SklearnDataset(X[rows], codes, target_labels=np.arange(len(classes))))
            if step in THEIRS:
                yield name, len(rows), t.score(classes[logistic.predict(queries)])
            rest = np.setdiff1d(everyone, rows)
            rows = np.r_[rows, getattr(st, name)().query(model, pool, rest, rows, codes, t.batch)]


def unlabelled(t: Trial, draw: int) -> Rows:
    """Five labels a class, and default settings: without the pool, SMART+ may tune its encoder."""
    order = np.random.default_rng(draw + 1).permutation(len(t.pool))
    rows = order[pd.Series(order).groupby(t.labels[order]).cumcount() < 5]
    for method, pool in {"alone": False, "with the pool": True}.items():
        model = t.fit(rows, pool, SmartPlusClassifier(n_jobs=-1))
        yield method, len(rows), t.score(model.predict(t.test))


def names(t: Trial, draw: int) -> Rows:
    """No labels: the texts most like each class's name stand in for them, as in `suggest`."""
    classes = np.unique(t.labels)
    if draw or not (words := readable_names(classes)):
        return
    scores = []
    for embedder in t.model().embedders(t.pool):
        texts, named = (embedder.embed(each)[0] for each in (t.test, words))
        if embedder.inner_layers:
            texts, named = texts[:, 0], named[:, 0]
        scores.append(t.score(classes[(texts @ named.T).argmax(axis=1)]))
    yield "plain similarity", 0, max(scores)
    examples, labels = zip(*examples_of(classes, t.pool, t.model()), strict=True)
    model = t.model().fit(examples, labels, unlabelled=t.pool)
    yield "suggested", 0, t.score(model.predict(t.test))


def times() -> None:
    """Seconds for each command on banking77, start-up included, once its texts are embedded."""
    corpus, ((train, _),) = corpus_and_splits("banking77")
    table = pd.DataFrame({"text": corpus.texts, "label": corpus.labels}).iloc[train]
    table = table.sample(10_000, random_state=0)
    files = {"pool": table[["text"]], "some": table[["text"]][:POOL], "all": table[:POOL]}
    commands = {
        "Suggest, from 10,000 texts": "suggest pool.csv few.csv --out batch.csv",
        "Train, 385 labelled + 3,000 not": "train few.csv --unlabelled some.csv --out m.adc",
        "Train, 3,000 labelled": "train all.csv --out m.adc",
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (files | {"few": table[:POOL].groupby("label").head(5)}).items():
            rows.to_csv(Path(folder, f"{name}.csv"), index=False)
        for job, command in commands.items():

            def run(command: str = command) -> None:
                Path(folder, "batch.csv").unlink(missing_ok=True)
                words = [sys.executable, "-m", "adclib", *command.split()]
                subprocess.run(words, cwd=folder, check=True, capture_output=True)

            run()
            measure.store("loop_times", [{"Job": job, "Seconds": measure.timed(run, 3)[0]}], "Job")


def saving(curve: pd.Series, scores: pd.Series) -> float:
    """How many times as many labels the curve needs to reach the scores: a geometric mean.

    A score that it never reaches counts as reached at its end.
    """
    reached = np.interp(scores, curve.cummax(), np.log(curve.index))
    return float(np.exp(np.mean(reached - np.log(scores.index))))


def tables() -> dict[str, pd.DataFrame]:
    means = pd.read_csv(RESULTS).groupby(["corpus", "method", "labels"])["score"].mean()
    savings, gains, estimates = {}, {}, {}
    for name in sorted(means.index.unique("corpus")):
        own, ours = means[name], means[name, "chosen, with the pool"]
        savings[name] = {
            "Labels": f"{ours.index[0]} to {ours.index[-1]}",
            "Macro-F1 at the end": ours.iloc[-1],
            "With as many random labels": own["random", ours.index[-1]],
            "Saving from the choice": saving(own["random"], own["chosen"]),
            "With the pool too": saving(own["random"], ours),
            "Against small-text": min(saving(own[strategy], ours) for strategy in STRATEGIES),
        }
        flat = own.groupby("method").mean()
        alone, both = flat["alone"], flat["with the pool"]
        gains[name] = {
            "5 labels a class": alone,
            "With the pool": both,
            "Error removed (%)": 100 * (both - alone) / (100 - alone),
            "No labels: plain similarity": flat.get("plain similarity"),
            "No labels: suggested": flat.get("suggested"),
        }
        estimates[name] = flat[
            ["true accuracy", "estimate from all rows", "estimate from random rows"]
        ]
    found = {"savings": savings, "gains": gains, "estimates": estimates}
    made = {title: pd.DataFrame(rows).T.infer_objects() for title, rows in found.items()}
    made["savings"].loc["Geometric mean"] = np.exp(np.log(made["savings"].iloc[:, 3:]).mean())
    for title in "gains", "estimates":
        made[title].loc["Mean"] = made[title].mean()
    made["estimates"] = made["estimates"].rename(columns=str.capitalize)
    return {title: table.rename_axis("Corpus") for title, table in made.items()}


TASKS = {task.__name__: task for task in (unlabelled, names, loop, small_text)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", metavar="TASK", help=f"times, or {', '.join(TASKS)}")
    parser.add_argument("--corpora", nargs="+", default=NAMES, help="names or files")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.tasks == ["times"]:
        return times()
    for name, task, draw in itertools.product(args.corpora, args.tasks, range(DRAWS)):
        done = pd.read_csv(RESULTS) if RESULTS.exists() else pd.DataFrame(columns=COLUMNS)
        if not (done[COLUMNS[:3]] == [task, name, draw]).all(axis=1).any():
            found = [(task, name, draw, *row) for row in TASKS[task](trial(name), draw)]
            rows = pd.DataFrame(found, columns=COLUMNS).round(3)
            rows.to_csv(RESULTS, mode="a", header=not RESULTS.exists(), index=False)
            print(task, name, draw, flush=True)


if __name__ == "__main__":
    main()
