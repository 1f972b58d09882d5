"""A pool's cached fits on every fold, and all that follows from them with no new fit."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from time import process_time

import numpy as np
import pandas as pd

from adclib.common import Array
from adclib.methods.competence import RULES, Record, Region
from adclib.runs.cache import Arrays
from adclib.runs.evaluation import Results
from adclib.runs.folds import Fold


@dataclass
class FoldFit:
    """The members' records and the neighbours on one fold."""

    fold: Fold
    members: dict[str, Arrays]
    neighbors: Arrays

    def stacked(self, name: str) -> Array:
        """One of the members' arrays, with a column per member."""
        return np.stack([arrays[name] for arrays in self.members.values()], axis=-1)

    @property
    def record(self) -> Record:
        labels = self.fold.y_train[self.neighbors["validation_rows"]]
        parts = map(self.stacked, ("hits", "validation_votes", "validation_margins"))
        hits, votes, margins = parts
        return Record(labels, hits, votes, margins, len(self.fold.classes))

    def region(self, k: int) -> Region:
        return Region(self.neighbors["similarities"], self.neighbors["indices"]).first(k)

    def smart(self, rule: str, k: int, competence: str = "hits") -> Arrays:
        """What `SmartClassifier` predicts, and the time that it would take."""
        started, record, region = process_time(), self.record, self.region(k)
        weights = record.weights(region, rule, competence, self.stacked("margins"))
        predictions = record.shares(self.stacked("votes"), weights, region).argmax(axis=1)
        voting = process_time() - started + self.neighbors["predict_seconds"]
        return {
            "predictions": predictions,
            "fit_seconds": self.stacked("fit_seconds").sum(),
            "predict_seconds": self.stacked("predict_seconds").sum() + voting,
        }

    def references(self) -> dict[str, Arrays]:
        """The member that validated best, one member one vote, and right if any member is."""
        votes, truth, record = self.stacked("votes"), self.fold.y_test, self.record
        plain = record.plain_vote(votes)
        best = list(self.members.values())[int(record.hits.mean(axis=0).argmax())]
        oracle = np.where((votes == truth[:, None]).any(axis=1), truth, plain)
        return {
            "Best member": best | {"predictions": best["votes"]},
            "Plain vote": {"predictions": plain},
            "Oracle": {"predictions": oracle},
        }


@dataclass
class PoolFits:
    """One `FoldFit` per fold."""

    fits: list[FoldFit]

    @property
    def names(self) -> list[str]:
        return list(self.fits[0].members)

    def only(self, names: Iterable[str]) -> "PoolFits":
        """A sub-pool."""
        names = list(names)
        return PoolFits(
            [FoldFit(f.fold, {n: f.members[n] for n in names}, f.neighbors) for f in self.fits]
        )

    def results(self, per_fold: Sequence[dict[str, Arrays]]) -> Results:
        outcomes = {method: [fold[method] for fold in per_fold] for method in per_fold[0]}
        return Results([fit.fold for fit in self.fits], outcomes)

    def members(self) -> Results:
        """Each member alone, on the test folds."""
        return self.results(
            [{n: a | {"predictions": a["votes"]} for n, a in f.members.items()} for f in self.fits]
        )

    def smart(self, k: int, rules: Sequence[str] = RULES) -> Results:
        return self.results([{f"SMART {r}": f.smart(r, k) for r in rules} for f in self.fits])

    def references(self) -> Results:
        return self.results([fit.references() for fit in self.fits])

    def hits(self) -> pd.DataFrame:
        """The validation hits of all folds, indexed by fold, with a column per member."""
        tables = {
            f.fold.number: pd.DataFrame(f.stacked("hits"), columns=self.names) for f in self.fits
        }
        return pd.concat(tables, names=["fold", "row"]).droplevel("row")

    def winners(self) -> pd.DataFrame:
        """The chosen parameters, a row per fold and a column per member."""
        rows = {
            fit.fold.number: {
                name: ", ".join(map(str, json.loads(str(arrays["best_params"])).values()))
                for name, arrays in fit.members.items()
            }
            for fit in self.fits
        }
        return pd.DataFrame(rows).T.rename_axis("fold")

    def grid(self, name: str) -> pd.DataFrame:
        """A member's candidates: mean macro-F1 (%) over the inner folds that each was tried on."""
        scores = np.hstack([fit.members[name]["grid_scores"] for fit in self.fits])
        table = pd.DataFrame(json.loads(str(self.fits[0].members[name]["candidates"])))
        return table.assign(macro_f1=100 * pd.DataFrame(scores).mean(axis=1))

    def sweep(self, ks: Iterable[int]) -> pd.DataFrame:
        """Scores (%) per k, rule and fold. A k past any fold's validation size is left blank."""
        limit = min(len(fit.neighbors["validation_rows"]) for fit in self.fits)
        tables = []
        for k in ks:
            table = self.smart(k).scores[["method", "fold", "macro_f1", "micro_f1"]]
            found = {f.fold.number: (f.region(k).similarities > 0).sum(1).mean() for f in self.fits}
            table[["macro_f1", "micro_f1"]] *= 100
            table = table.assign(found=table["fold"].map(found), k=k)
            table.loc[:, ["macro_f1", "micro_f1", "found"]] *= 1 if k <= limit else np.nan
            tables.append(table)
        return pd.concat(tables, ignore_index=True)
