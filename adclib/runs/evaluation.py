"""Scores and predictions of several methods on the same folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from adclib.corpora.corpus import Corpus
from adclib.metrics import macro_f1, micro_f1
from adclib.runs.cache import Arrays
from adclib.runs.estimator_jobs import on_features, on_texts
from adclib.runs.folds import Fold, make_folds
from adclib.runs.jobs import Job, run
from adclib.targets import blaming

SECONDS = ["fit_seconds", "predict_seconds"]


@dataclass(repr=False)
class Results:
    """What each method predicted on each fold. A method may have run on the first folds only.

    Attributes
    ----------
    scores : DataFrame
        A row per method and fold: `macro_f1` and `micro_f1` from 0 to 1, and the processor time
        in `fit_seconds` and `predict_seconds`.
    predictions : DataFrame
        A row per method and document: `fold`, `document` (its position in the corpus), `label`
        and `prediction`.
    """

    folds: list[Fold]
    outcomes: Mapping[str, Sequence[Arrays]]

    @cached_property
    def scores(self) -> pd.DataFrame:
        rows = [
            {
                "method": method,
                "fold": fold.number,
                "macro_f1": macro_f1(fold.y_test, outcome["predictions"]),
                "micro_f1": micro_f1(fold.y_test, outcome["predictions"]),
                **{name: float(outcome.get(name, np.nan)) for name in SECONDS},
            }
            for method, fold, outcome in self._each()
        ]
        return pd.DataFrame(rows)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        tables = [
            pd.DataFrame(
                {
                    "method": method,
                    "fold": fold.number,
                    "document": fold.test,
                    "label": fold.classes[fold.y_test],
                    "prediction": fold.classes[outcome["predictions"]],
                }
            )
            for method, fold, outcome in self._each()
        ]
        return pd.concat(tables, ignore_index=True)

    def by_fold(self, metric: str = "macro_f1") -> pd.DataFrame:
        """A row per fold and a column per method, ready for the t-tests."""
        table = self.scores.pivot(index="fold", columns="method", values=metric)
        return table[list(self.outcomes)]

    def only(self, *methods: str) -> "Results":
        return Results(self.folds, {method: self.outcomes[method] for method in methods})

    def __or__(self, other: "Results") -> "Results":
        """Both sets of methods, side by side."""
        pairs = zip(self.folds, other.folds, strict=False)
        same = self.folds[0].corpus.checksum == other.folds[0].corpus.checksum
        if not (same and all(np.array_equal(a.test, b.test) for a, b in pairs)):
            raise ValueError("These results come from different corpora or folds.")
        return Results(max(self.folds, other.folds, key=len), {**self.outcomes, **other.outcomes})

    def __repr__(self) -> str:
        return f"Results({list(self.outcomes)} on {len(self.folds)} folds)"

    def _each(self) -> list[tuple[str, Fold, Arrays]]:
        return [
            (method, fold, outcome)
            for method, outcomes in self.outcomes.items()
            for fold, outcome in zip(self.folds, outcomes, strict=False)
        ]


def evaluate(
    corpus: Corpus,
    estimators: Mapping[str, Any],
    folds: int = 10,
    *,
    seed: int = 0,
    twins_together: bool = True,
    n_jobs: int | None = None,
) -> Results:
    """Cross-validate estimators on the study's folds. Nothing is cached.

    Parameters
    ----------
    corpus : Corpus
    estimators : dict of name to estimator
        Each is cloned per fold and gets raw texts, so put a vectoriser before a classifier of
        vectors. On svmlight folds it gets their features.
    folds, seed : int
        The chapters' values give the chapters' folds.
    twins_together : bool
        Keep identical texts in one fold. False is the thesis's way.
    n_jobs : int or None
        Folds run at once, memory permitting.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from adclib import load_corpus
    >>> results = evaluate(load_corpus("rotten_tomatoes"), {"guess": DummyClassifier()}, folds=5)
    >>> results.scores["micro_f1"].round(2).tolist()
    [0.5, 0.5, 0.5, 0.5, 0.5]
    """
    return evaluate_on(make_folds(corpus, folds, seed, twins_together), estimators, n_jobs)


def evaluate_on(
    folds: list[Fold], estimators: Mapping[str, Any], n_jobs: int | None = None
) -> Results:
    """`evaluate`, on folds that are already made."""
    if not isinstance(estimators, Mapping) or not estimators:
        raise ValueError(f"Expected a dict of name to estimator, got {estimators!r}.")
    function, outcomes = on_features if folds[0].corpus.ready_folds else on_texts, {}
    for name, estimator in estimators.items():
        with blaming(name, "estimator"):
            job = Job(function, {"estimator": estimator})
            (outcomes[name],) = run([job], folds, name, cached=False, n_jobs=n_jobs)
    return Results(folds, outcomes)
