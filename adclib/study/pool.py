"""SMART's members, fitted once on every fold, and the many SMARTs that follow with no new fit."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from time import process_time
from typing import Any, Self

import numpy as np
import pandas as pd

from adclib.common import Array, Matrix
from adclib.methods.smart import SmartClassifier, vote, weigh
from adclib.methods.tuning import TunedClassifier
from adclib.neighbors.region import Region
from adclib.runs.cache import Arrays
from adclib.runs.fitting import blaming
from adclib.runs.folds import Fold
from adclib.runs.results import SECONDS, Results

NEIGHBORS = "SMART's neighbours"
WIDEST_K = 901  # the end of the thesis's widest sweep


def record_member(member: TunedClassifier, queries: Matrix) -> Arrays:
    return {
        "hits": member.hits_,
        "validation_choices": member.votes_,
        "scores_tried": np.isfinite(member.grid_scores_).sum(),
        "candidates": json.dumps(member.candidates_, default=repr),
        "winner": ", ".join(map(str, member.best_params_.values())),
        "grid_scores": member.grid_scores_,
        "search_seconds": member.search_seconds_,
    }


def record_neighbors(smart: SmartClassifier, queries: Matrix) -> Arrays:
    rows, k = smart.validation_indices_, max(WIDEST_K, smart.k)
    similarities, indices = smart.finder_.index.most_similar(queries, min(k, len(rows)))
    return {"validation_rows": rows, "similarities": similarities, "indices": indices.astype("i4")}


@dataclass
class Pool:
    """The `fits` of some members and of the neighbour search; the rules to weigh them by."""

    fits: Results
    rules: Mapping[str, Any]
    k: int
    origins: Mapping[tuple[str, str], str]  # where a reader defined each rule

    @property
    def names(self) -> list[str]:
        return [name for name in self.fits.outcomes if name != NEIGHBORS]

    def only(self, names: Iterable[str]) -> Self:
        """A smaller pool."""
        return replace(self, fits=self.fits.only(*names, NEIGHBORS))

    def members(self) -> Results:
        """Each member alone, on the test folds."""
        return self.fits.only(*self.names)

    def table(self, part: str) -> pd.DataFrame:
        """A part of the members' records, such as their validation "hits": a column per member,
        and rows indexed by fold.
        """
        tables = {
            fold.number: pd.DataFrame(self._stacked(part, fold), columns=self.names)
            for fold in self.fits.folds
        }
        return pd.concat(tables, names=["fold", "row"]).droplevel("row")

    def grid(self, name: str) -> pd.DataFrame:
        """A member's candidates: mean macro-F1 (%) over the inner folds that each was tried on."""
        own = self.fits.outcomes[name]
        scores = pd.DataFrame(np.hstack([outcome["grid_scores"] for outcome in own]))
        table = pd.DataFrame(json.loads(str(own[0]["candidates"])), dtype=object).map(str)
        return table.assign(macro_f1=(100 * scores.mean(axis=1)).round(2))

    def region(self, fold: Fold, k: int | None = None) -> Region:
        """Each test document's k nearest among the fold's `validated` documents."""
        found = self.fits.outcomes[NEIGHBORS][fold.number - 1]
        if (k := k or self.k) > found["indices"].shape[1] < len(found["validation_rows"]):
            raise ValueError(f"For a k above {WIDEST_K}, set the study's parameter k; got {k}.")
        return Region(found["similarities"], found["indices"]).first(k)

    def validated(self, fold: Fold) -> Array:
        """The validation documents' positions in the training fold."""
        return self.fits.outcomes[NEIGHBORS][fold.number - 1]["validation_rows"]

    def weights(self, fold: Fold, rule: Any = "ps", k: int | None = None) -> Array:
        """Each member's weight for each test document, by a rule or its name."""
        with blaming(f"SMART {rule}", self.origins.get(("rules", rule), "")):
            return weigh(
                self.rules.get(rule, rule), self._stacked("hits", fold), self.region(fold, k)
            )

    def smart(self, k: int | None = None, rules: Any = None) -> Results:
        """What `SmartClassifier` predicts under each rule, and the time that it would take.

        `rules` is a list of names, or a dict of name to function.
        """
        if isinstance(rules, Mapping):
            return replace(self, rules=rules).smart(k)

        def by_rule(fold: Fold, fits: dict[str, Arrays], rule: str) -> Arrays:
            started = process_time()
            predictions = self._vote(fold, self.weights(fold, rule, k), k)
            spent = np.sum([[fit[name] for name in SECONDS] for fit in fits.values()], axis=0)
            spent -= np.sum([fit["first_step_seconds"] for fit in fits.values()][1:], axis=0)
            spent[1] += process_time() - started
            return {"predictions": predictions, **dict(zip(SECONDS, spent, strict=True))}

        return self.fits.derive(
            lambda fold, fits: {f"SMART {r}": by_rule(fold, fits, r) for r in rules or self.rules}
        )

    def references(self) -> Results:
        """The member that validated best, one member one vote, and right if any member is."""

        def three(fold: Fold, fits: dict[str, Arrays]) -> dict[str, Any]:
            votes, truth = self._stacked("predictions", fold), fold.y_test
            plain = self._vote(fold, np.ones(votes.shape))
            best = self.names[self._stacked("hits", fold).mean(axis=0).argmax()]
            oracle = np.where((votes == truth[:, None]).any(axis=1), truth, plain)
            return {"Best member": fits[best], "Plain vote": plain, "Oracle": oracle}

        return self.fits.derive(three)

    def validation_accuracy(self) -> float:
        """The accuracy of the members' plain vote on the validation documents of all folds."""
        right = []
        for fold in self.fits.folds:
            known = np.unique(fold.y_train)
            votes, hits = (
                known[self._stacked("validation_choices", fold)],
                self._stacked("hits", fold),
            )
            labels, nobody = fold.y_train[self.validated(fold)], Region(0 * votes, 0 * votes)
            shares = vote(votes, np.ones(votes.shape), nobody, hits, labels, len(fold.classes))
            right.append(shares.argmax(axis=1) == labels)
        return float(np.concatenate(right).mean())

    def _vote(self, fold: Fold, weights: Array, k: int | None = None) -> Array:
        votes, hits = self._stacked("predictions", fold), self._stacked("hits", fold)
        past = hits, fold.y_train[self.validated(fold)], len(fold.classes)
        return vote(votes, weights, self.region(fold, k), *past).argmax(axis=1)

    def _stacked(self, part: str, fold: Fold) -> Array:
        own = (self.fits.outcomes[name][fold.number - 1][part] for name in self.names)
        return np.column_stack([np.ravel(array) for array in own])
