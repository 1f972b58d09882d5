"""SMART's members, fitted once on every fold, and the many SMARTs that follow with no new fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from adclib.blame import blaming
from adclib.catalogue import WIDEST_K
from adclib.common import Array, Record
from adclib.methods.rules import RELATIVES, Validated, weigh
from adclib.methods.smart import vote
from adclib.neighbors.cosine import Region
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

    def table(self, part: str) -> pd.DataFrame:
        """A part of the members' records, such as their validation "hits": a column per member,
        and rows indexed by fold.
        """
        tables = {
            fold.number: pd.DataFrame(self._stacked(part, fold), columns=self.names)
            for fold in self.fits.folds
        }
        return pd.concat(tables, names=["fold", "row"]).droplevel("row")

    def region(self, fold: Fold, k: int | None = None) -> Region:
        """Each test document's k nearest among the fold's `validated` documents."""
        found = self.fits.outcome(NEIGHBORS, fold)
        if (k := k or self.k) > found["indices"].shape[1] < len(found["validation_rows"]):
            raise ValueError(f"For a k above {WIDEST_K}, set the study's parameter k; got {k}.")
        return Region(found["similarities"][:, :k], found["indices"][:, :k])

    def validated(self, fold: Fold) -> Array:
        """The validation documents' positions in the training fold."""
        return self.fits.outcome(NEIGHBORS, fold)["validation_rows"]

    def weights(self, fold: Fold, rule: Any = "ps", k: int | None = None) -> Array:
        """Each member's weight for each test document, by a rule or its name."""
        return self._poll(fold, rule, k)[0]

    def smart(self, k: int | None = None, rules: Any = None) -> Results:
        """What `SmartClassifier` predicts under each rule, and the time that it would take.

        `rules` is a list of names, such as "ps" and "KNORA-E", or a dict of name to function.
        """
        if isinstance(rules, Mapping):
            return replace(self, rules=rules).smart(k)

        def by_rule(fold: Fold, fits: dict[str, Record], rule: str) -> Record:
            started = process_time()
            predictions = self._poll(fold, rule, k)[1]
            spent = np.sum([[fit[name] for name in SECONDS] for fit in fits.values()], axis=0)
            spent -= np.sum([fit["first_step_seconds"] for fit in fits.values()][1:], axis=0)
            spent[1] += process_time() - started
            return {"predictions": predictions, **dict(zip(SECONDS, spent, strict=True))}

        standard = RELATIVES.keys() - self.rules
        names = {r: r if r in standard else f"SMART {r}" for r in rules or self.rules}
        return self.fits.derive(
            lambda fold, fits: {names[r]: by_rule(fold, fits, r) for r in names}
        )

    def references(self) -> Results:
        """The member that validated best, one member one vote, and right if any member is."""

        def three(fold: Fold, fits: dict[str, Record]) -> Record:
            votes, truth = self._stacked("predictions", fold), fold.y_test
            plain = self._poll(fold, lambda hits, _: np.ones(hits.shape[1]))[1]
            best = self.names[self._stacked("hits", fold).mean(axis=0).argmax()]
            oracle = np.where((votes == truth[:, None]).any(axis=1), truth, plain)
            return {"Best member": fits[best], "Plain vote": plain, "Oracle": oracle}

        return self.fits.derive(three)

    def _past(self, fold: Fold) -> Validated:
        """As in `SmartClassifier`, a class's number is its place among those in training."""
        rows, labels = self.validated(fold), np.unique(fold.y_train, return_inverse=True)[1]
        parts = "hits", "validation_votes", "validation_probabilities"
        hits, votes, probabilities = (self._stacked(part, fold) for part in parts)
        return Validated(hits, votes, labels[rows], probabilities, lambda: fold.features[0][rows])

    def _poll(self, fold: Fold, rule: Any, k: int | None = None) -> tuple[Array, Array]:
        """The members' weights for each test document, and the class that wins their vote."""
        past, region, known = self._past(fold), self.region(fold, k), np.unique(fold.y_train)
        votes = known.searchsorted(self._stacked("predictions", fold))
        with blaming(f"method 'SMART {rule}'", self.origins.get(("rules", rule), "")):
            probabilities = self._stacked("probabilities", fold)
            weights = weigh(self.rules.get(rule, rule), past, region, votes, probabilities)
        return weights, known[vote(votes, weights, region, past, len(known)).argmax(axis=1)]

    def _stacked(self, part: str, fold: Fold) -> Array:
        return np.stack([np.atleast_1d(self.fits.outcome(n, fold)[part]) for n in self.names], 1)
