"""SMART's members, fitted once on every fold, and the many SMARTs that follow with no new fit."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from time import process_time
from typing import Any, Self

import numpy as np
import pandas as pd

from adclib.catalogue import WIDEST_K
from adclib.common import Array
from adclib.methods.rules import RELATIVES, Validated, weigh
from adclib.methods.smart import vote
from adclib.neighbors.region import Region
from adclib.runs.cache import Arrays
from adclib.runs.fitting import blaming
from adclib.runs.folds import Fold
from adclib.runs.results import SECONDS, Results

NEIGHBORS = "SMART's neighbours"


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
        found = self.fits.outcome(NEIGHBORS, fold)
        if (k := k or self.k) > found["indices"].shape[1] < len(found["validation_rows"]):
            raise ValueError(f"For a k above {WIDEST_K}, set the study's parameter k; got {k}.")
        return Region(found["similarities"], found["indices"]).first(k)

    def validated(self, fold: Fold) -> Array:
        """The validation documents' positions in the training fold."""
        return self.fits.outcome(NEIGHBORS, fold)["validation_rows"]

    def weights(self, fold: Fold, rule: Any = "ps", k: int | None = None) -> Array:
        """Each member's weight for each test document, by a rule or its name."""
        past, named = self._past(fold), self.rules.get(rule, rule)
        if named == "META-DES":  # it also searches among the validation documents themselves
            past.rows = fold.features[0][self.validated(fold)]
        with blaming(f"SMART {rule}", self.origins.get(("rules", rule), "")):
            now = self._votes(fold), self._stacked("probabilities", fold)
            return weigh(named, past, self.region(fold, k), *now)

    def smart(self, k: int | None = None, rules: Any = None) -> Results:
        """What `SmartClassifier` predicts under each rule, and the time that it would take.

        `rules` is a list of names, such as "ps" and "KNORA-E", or a dict of name to function.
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

        names = {r: f"SMART {r}" for r in rules or self.rules}
        names |= {r: r for r in names if r in RELATIVES and r not in self.rules}
        return self.fits.derive(
            lambda fold, fits: {names[r]: by_rule(fold, fits, r) for r in names}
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
        for past in map(self._past, self.fits.folds):
            votes, nobody = past.votes, Region(0 * past.votes, 0 * past.votes)
            shares = vote(
                votes, np.ones(votes.shape), nobody, past.hits, past.labels, votes.max() + 1
            )
            right += list(shares.argmax(axis=1) == past.labels)
        return float(np.mean(right))

    def _past(self, fold: Fold) -> Validated:
        """As in `SmartClassifier`, a class's number is its place among those in training."""
        labels = np.unique(fold.y_train, return_inverse=True)[1][self.validated(fold)]
        hits, votes = self._stacked("hits", fold), self._stacked("validation_votes", fold)
        return Validated(hits, votes, labels, self._stacked("validation_probabilities", fold))

    def _votes(self, fold: Fold) -> Array:
        return np.unique(fold.y_train).searchsorted(self._stacked("predictions", fold))

    def _vote(self, fold: Fold, weights: Array, k: int | None = None) -> Array:
        past, known = self._past(fold), np.unique(fold.y_train)
        shares = vote(
            self._votes(fold), weights, self.region(fold, k), past.hits, past.labels, len(known)
        )
        return known[shares.argmax(axis=1)]

    def _stacked(self, part: str, fold: Fold) -> Array:
        return np.stack([np.atleast_1d(self.fits.outcome(n, fold)[part]) for n in self.names], 1)
