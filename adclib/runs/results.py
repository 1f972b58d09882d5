"""Scores and predictions of several methods on the same folds, and the tests between them."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from adclib import stats
from adclib.metrics import macro_f1, micro_f1
from adclib.runs.cache import Arrays
from adclib.runs.folds import Fold

METRICS = {"macro_f1": macro_f1, "micro_f1": micro_f1}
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
    outcomes : dict of method to a dict of arrays per fold
        `predictions`, as positions in the fold's `classes`, and what a `Method` recorded.
    """

    folds: list[Fold]
    outcomes: Mapping[str, Sequence[Arrays]]

    @cached_property
    def scores(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"method": method, "fold": fold.number}
            | {name: score(fold.y_test, outcome["predictions"]) for name, score in METRICS.items()}
            | {name: float(outcome.get(name, np.nan)) for name in SECONDS}
            for method, fold, outcome in self._each()
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        tables = [
            pd.DataFrame({"method": method, "fold": fold.number, "document": fold.test}).assign(
                label=fold.classes[fold.y_test], prediction=fold.classes[outcome["predictions"]]
            )
            for method, fold, outcome in self._each()
        ]
        return pd.concat(tables, ignore_index=True)

    def by_fold(self, metric: str = "macro_f1") -> pd.DataFrame:
        """A row per fold and a column per method."""
        return self.scores.pivot(index="fold", columns="method", values=metric)[list(self.outcomes)]

    def summary(self) -> pd.DataFrame:
        """Both F1 scores in percent: their mean and deviation over folds or, on one split, their
        95% bootstrap intervals.
        """
        table = pd.DataFrame(index=pd.Index(self.outcomes, name="method"))
        for name, metric in METRICS.items():
            scores, kind = self.by_fold(name), name.removesuffix("_f1")
            table[f"{kind}-F1"] = scores.mean()
            if len(scores) > 1:
                table[f"{kind} sd"] = scores.std()
                continue
            table[[f"{kind} low", f"{kind} high"]] = [
                stats.bootstrap_interval(fold.y_test, outcome["predictions"], metric)
                for _, fold, outcome in self._each()
            ]
        return (100 * table).round(2).assign(folds=scores.count())

    def compare(self, pairs: Iterable[tuple[str, str]] | None = None) -> pd.DataFrame:
        """Test each (method, other) on the folds that both ran; by default, the first method
        against each of the rest.

        Several folds get the corrected t-test of macro-F1, and one gets McNemar's test of accuracy.
        The `verdict` reads `Holm p`, which allows for the number of rows.
        """
        first, *rest = self.outcomes
        pairs = [(first, other) for other in rest] if pairs is None else list(pairs)
        table = pd.DataFrame(
            [(*pair, *self._test(*pair)) for pair in pairs],
            columns=["method", "against", "folds", "score", "difference", "test", "p"],
        ).set_index(["method", "against"])
        table["Holm p"] = stats.holm(table["p"])
        side = np.where(table["difference"] > 0, "better", "worse")
        table["verdict"] = np.where(table["Holm p"] < stats.LEVEL, side, "not significant")
        table["difference"] = (100 * table["difference"]).round(2) + 0.0
        return table.round(4)

    def derive(self, function: Callable[[Fold, dict[str, Arrays]], Mapping[str, Any]]) -> "Results":
        """New results from the same fits, such as one per voting rule.

        `function` gets a fold and each method's outcome on it. It returns a dict of name to
        predictions, or to an outcome that holds them. A name that some fold lacks is left out.
        """
        derived: dict[str, list[Arrays]] = {}
        for fold, *own in zip(self.folds, *self.outcomes.values(), strict=False):
            for name, new in function(fold, dict(zip(self.outcomes, own, strict=True))).items():
                outcome = new if isinstance(new, dict) else {"predictions": new}
                derived.setdefault(name, []).append(outcome)
        count = min(map(len, self.outcomes.values()))
        return Results(
            self.folds, {name: own for name, own in derived.items() if len(own) == count}
        )

    def only(self, *methods: str) -> "Results":
        return Results(self.folds, {method: self.outcomes[method] for method in methods})

    def named(self, pattern: str) -> "Results":
        """The same results, with each name put in place of the pattern's `{}`."""
        return Results(self.folds, {pattern.replace("{}", n): o for n, o in self.outcomes.items()})

    def __or__(self, other: "Results") -> "Results":
        """Both sets of methods, side by side."""
        ours, theirs = self.folds[0].corpus, other.folds[0].corpus
        same = all(a.identity == b.identity for a, b in zip(self.folds, other.folds, strict=False))
        if not (same and (ours is theirs or ours.checksum == theirs.checksum)):
            raise ValueError("These results come from different corpora or folds.")
        return Results(max(self.folds, other.folds, key=len), {**self.outcomes, **other.outcomes})

    def __repr__(self) -> str:
        return f"Results({list(self.outcomes)} on {len(self.folds)} folds)"

    def _repr_html_(self) -> str:
        return self.summary().to_html(na_rep="")

    def _each(self) -> list[tuple[str, Fold, Arrays]]:
        return [
            (method, fold, outcome)
            for method, outcomes in self.outcomes.items()
            for fold, outcome in zip(self.folds, outcomes, strict=False)
        ]

    def _test(self, method: str, other: str) -> tuple[int, str, float, str, float]:
        a, b = self.by_fold()[[method, other]].dropna().to_numpy().T
        if len(a) == 1:
            truth = self.folds[0].y_test
            a, b = (self.outcomes[name][0]["predictions"] == truth for name in (method, other))
            return 1, "accuracy", a.mean() - b.mean(), "McNemar", stats.mcnemar_test(a, b).pvalue
        tested = np.mean([len(f.test) / (len(f.test) + len(f.y_train)) for f in self.folds])
        with warnings.catch_warnings(action="ignore"):  # a constant difference shows as p = 0
            test = stats.corrected_t_test(a, b, float(tested))
        return len(a), "macro-F1", test.mean_difference, "corrected t", test.pvalue
