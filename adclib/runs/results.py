"""The one record of results, fresh or stored: scores, predictions, tests and ranks."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from adclib import stats
from adclib.common import Record
from adclib.metrics import macro_f1, micro_f1
from adclib.runs import score_files
from adclib.runs.folds import Fold

METRICS = {"macro_f1": macro_f1, "micro_f1": micro_f1}
SECONDS = ["fit_seconds", "predict_seconds"]
ORACLE = "Oracle"  # it sees the labels, so it is never ranked


@dataclass(repr=False, eq=False)
class Results:
    """What each method predicted on each fold. A method may have run on the first folds only.

    Attributes
    ----------
    scores : DataFrame
        A row per method and fold: `macro_f1` and `micro_f1` from 0 to 1, the processor time in
        `fit_seconds` and `predict_seconds`, `train_size`, `test_size`, and the `split`'s identity.
    predictions : DataFrame
        A row per method and document: `fold`, `document` (its position in the corpus), `label`
        and `prediction`. It is empty for a folder that has only the scores.
    checksum : the corpus's
    outcomes : dict of method to a dict per fold
        The `fold`, the `predictions` as positions in its `classes`, and what a `Method` recorded.
        These are not stored.
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    checksum: str
    outcomes: dict[str, list[Record]] = field(default_factory=dict)

    @classmethod
    def of(cls, found: Mapping[str, Mapping[Fold, Record]], checksum: str) -> Self:
        """Score each method's outcome, or its bare predictions, on each of its folds."""
        scores, predictions, outcomes = [], [], {}  # type: ignore[var-annotated]
        for method, own in found.items():
            for fold, outcome in own.items():
                outcome = outcome if isinstance(outcome, dict) else {"predictions": outcome}
                outcomes.setdefault(method, []).append(outcome | {"fold": fold})
                about, codes = {"method": method, "fold": fold.number}, outcome["predictions"]
                scores.append(
                    about
                    | {name: score(fold.y_test, codes) for name, score in METRICS.items()}
                    | {name: float(outcome.get(name, np.nan)) for name in SECONDS}
                    | {"train_size": len(fold.y_train), "test_size": len(fold.test)}
                    | {"split": f"s{fold.identity[:12]}"}
                )
                labels = {"label": fold.classes[fold.y_test], "prediction": fold.classes[codes]}
                predictions.append(pd.DataFrame(about | {"document": fold.test} | labels))
        return cls(
            pd.DataFrame(scores), pd.concat(predictions, ignore_index=True), checksum, outcomes
        )

    @classmethod
    def load(cls, source: str | Path | list[Path]) -> Self:
        """What the chapters stored in a run's folder, or in some of its NN_scores.csv files."""
        files = source if isinstance(source, list) else list(Path(source).rglob(score_files.SCORES))
        if not files:
            raise ValueError(f"{source} holds no scores; `adclib study` writes them.")
        scores, predictions = score_files.read(files)
        if len(checksums := scores["corpus_checksum"].unique()) > 1:
            raise ValueError(f"{source} holds results on several corpora; name one run's folder.")
        return cls(scores, predictions, checksums[0])

    @property
    def methods(self) -> list[str]:
        return list(self.scores["method"].unique())

    @property
    def folds(self) -> list[Fold]:
        return [outcome["fold"] for outcome in max(self.outcomes.values(), key=len, default=[])]

    def outcome(self, method: str, fold: Fold) -> Any:
        """A method's outcome on this fold, wherever it stands among them; None if it has none."""
        return next((o for o in self.outcomes[method] if o["fold"].identity == fold.identity), None)

    def by_fold(self, metric: str = "macro_f1") -> pd.DataFrame:
        """A row per fold and a column per method."""
        return self.scores.pivot(index="fold", columns="method", values=metric)[self.methods]

    def summary(self) -> pd.DataFrame:
        """Both F1 scores in percent: their mean and deviation over folds or, on one split, their
        95% bootstrap intervals.
        """
        table = pd.DataFrame(index=pd.Index(self.methods, name="method"))
        for name, metric in METRICS.items():
            scores, kind = self.by_fold(name), name.removesuffix("_f1")
            table[f"{kind}-F1"] = scores.mean()
            if len(scores) > 1:
                table[f"{kind} sd"] = scores.std()
                continue
            for method, rows in self.predictions.groupby("method"):
                interval = stats.bootstrap_interval(rows["label"], rows["prediction"], metric)
                table.loc[method, [f"{kind} low", f"{kind} high"]] = interval
        return (100 * table).round(2).assign(folds=scores.count())

    def compare(self, pairs: Iterable[tuple[str, str]] | None = None) -> pd.DataFrame:
        """Test each (method, other) on the folds that both ran; by default, the first method
        against each of the rest.

        Several folds get the corrected t-test of macro-F1, and one gets McNemar's test of accuracy.
        The `verdict` reads `Holm p`, which allows for the number of rows.
        """
        first, *rest = self.methods
        pairs = [(first, other) for other in rest] if pairs is None else pairs
        table = pd.DataFrame(
            [(*pair, *self._test(*pair)) for pair in pairs],
            columns=["method", "against", "folds", "score", "difference", "test", "p"],
        ).set_index(["method", "against"])
        table["Holm p"] = p = stats.holm(table["p"])
        cases = [np.isnan(p), p >= stats.LEVEL, table["difference"] > 0]
        table["verdict"] = np.select(cases, ["not tested", "not significant", "better"], "worse")
        table["difference"] = (100.0 * table["difference"]).round(2) + 0.0
        return table.round(4)

    def standings(self) -> pd.DataFrame:
        """A row per method, the best first, with its scores in percent and its `rank`.

        Only methods on the same folds are ranked; any other has a reason under `left out`. `p` and
        `verdict` are from `compare`, of the best against each of the rest.
        """
        methods = self.scores[self.scores["method"] != ORACLE].groupby("method", sort=False)
        means = {"macro-F1": ("macro_f1", "mean"), "sd": ("macro_f1", "std")}
        table = 100 * methods.agg(**means, accuracy=("micro_f1", "mean"))
        table = table.assign(folds=methods.size()).sort_values(
            "macro-F1", ascending=False, kind="stable"
        )
        splits = methods["split"].agg(frozenset)[table.index]
        usual = max(splits, key=lambda folds: (sum(own <= folds for own in splits), len(folds)))
        table["left out"] = [
            f"ran on {len(own)} of {len(usual)} folds"
            if own < usual
            else "ran on other folds" * (own != usual)
            for own in splits
        ]
        fair = table["macro-F1"][table["left out"] == ""].round(6)
        table["rank"] = fair.rank(method="min", ascending=False).astype("Int64")
        tests = self.compare((fair.index[0], other) for other in fair.index[1:]).droplevel(0)
        # On one split the test is of accuracy, in which another method may be ahead.
        table["p"] = tests["Holm p"].mask(tests["verdict"] == "worse", 1)
        cases = [
            table["left out"] != "",
            table["macro-F1"].round(6) == fair.max(),
            table["p"].isna(),
            table["p"] < stats.LEVEL,
        ]
        table["verdict"] = np.select(cases, ["", "best", "not tested", "worse"], "tied")
        return table.sort_values("rank", kind="stable")

    def derive(self, function: Callable[[Fold, dict[str, Record]], Mapping[str, Any]]) -> Self:
        """New results from the same fits, such as one per voting rule.

        `function` gets a fold and each method's outcome on it. It returns a dict of name to
        predictions, or to an outcome that holds them. A name that some fold lacks is left out.
        """
        fits = {fold: {m: self.outcome(m, fold) for m in self.outcomes} for fold in self.folds}
        made = {fold: function(fold, own) for fold, own in fits.items() if all(own.values())}
        names = [n for n in next(iter(made.values())) if all(n in own for own in made.values())]
        derived = {name: {fold: own[name] for fold, own in made.items()} for name in names}
        return self.of(derived, self.checksum)

    def only(self, *methods: str) -> Self:
        return self._renamed({method: method for method in methods})

    def named(self, pattern: str) -> Self:
        """The same results, with each name put in place of the pattern's `{}`."""
        return self._renamed({method: pattern.replace("{}", method) for method in self.methods})

    def __or__(self, other: Self) -> Self:
        """Both sets of methods, side by side. Folds are matched by their documents."""
        fewer, more = sorted([other, self], key=lambda side: side.scores["split"].nunique())
        splits = fewer.scores.groupby("fold")["split"].first()
        numbers = splits.map(more.scores.groupby("split")["fold"].first())
        if self.checksum != other.checksum or numbers.hasnans:
            raise ValueError("These results come from different corpora or folds.")
        sides = [(side, {"fold": dict(numbers)} if side is fewer else {}) for side in (self, other)]
        scores = pd.concat(side.scores.replace(folds) for side, folds in sides)
        predictions = pd.concat(side.predictions.replace(folds) for side, folds in sides)
        scores = scores.drop_duplicates(["method", "fold", *METRICS], ignore_index=True)
        for name in scores["method"][scores.duplicated(["method", "fold"])]:
            raise ValueError(
                f"Two different methods are named {name!r}; rename one, as with .named('my {{}}')."
            )
        predictions = predictions.drop_duplicates(["method", "fold", "document"], ignore_index=True)
        return type(self)(scores, predictions, self.checksum, self.outcomes | other.outcomes)

    def __repr__(self) -> str:
        return f"Results({self.methods} on {self.scores['split'].nunique()} folds)"

    def _repr_html_(self) -> str:
        return self.summary().to_html(na_rep="")

    def _rows(self, table: pd.DataFrame, method: str) -> pd.DataFrame:
        if method not in self.methods:
            raise KeyError(f"There is no method {method!r} among {self.methods}.")
        return table[table["method"] == method]

    def _renamed(self, names: dict[str, str]) -> Self:
        scores, predictions = (
            pd.concat(
                [self._rows(t, old).assign(method=new) for old, new in names.items()],
                ignore_index=True,
            )
            for t in (self.scores, self.predictions)
        )
        outcomes = {names[old]: self.outcomes[old] for old in names if old in self.outcomes}
        return replace(self, scores=scores, predictions=predictions, outcomes=outcomes)

    def _test(self, method: str, other: str) -> tuple[int, str, float, str, float]:
        both = self._rows(self.scores, method).merge(self._rows(self.scores, other), on="split")
        if len(both) > 1:
            share = both.eval("test_size_x / (test_size_x + train_size_x)").mean()
            with warnings.catch_warnings(action="ignore"):  # a constant difference shows as p = 0
                test = stats.corrected_t_test(both["macro_f1_x"], both["macro_f1_y"], share)
            return len(both), "macro-F1", test.mean_difference, "corrected t", test.pvalue
        a, b = (
            (rows["label"] == rows["prediction"])[rows["fold"].isin(both[fold])]
            for name, fold in ((method, "fold_x"), (other, "fold_y"))
            for rows in [self._rows(self.predictions, name)]
        )
        p = stats.mcnemar_test(a, b).pvalue if len(a) and len(b) else np.nan
        return len(both), "accuracy", (both["micro_f1_x"] - both["micro_f1_y"]).mean(), "McNemar", p
