"""From a query's neighbours to its members' weights, and from their votes to a label."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.isotonic import IsotonicRegression

from adclib.common import Array
from adclib.fast.knn import tally
from adclib.neighbors.region import Region

RULES = ("vm", "pa", "ps")
CRITERIA = ("hits", "confidence", "both")
TIE_BREAK = 1e-9  # far above rounding error, far below any real difference in weight


@dataclass
class Record:
    """What a pool did on the validation documents. Labels are numbers below `classes`."""

    labels: Array  # (documents,)
    hits: Array  # (documents, members), as are the next two
    votes: Array
    margins: Array
    classes: int

    def weights(
        self, region: Region, rule: str, competence: str = "hits", margins: Array | None = None
    ) -> Array:
        """Each member's weight for each query; with no neighbour, hits say nothing: all are 1."""
        earned = region.sum(self.hits, by_similarity=rule == "ps").astype(float)
        if rule == "vm":
            earned = (earned > 0).astype(float)
        earned[~(region.similarities > 0).any(axis=1)] = 1
        if competence != "hits":
            assert margins is not None
            earned = self.confidence(margins) * (earned if competence == "both" else 1)
        return earned / np.maximum(earned.max(axis=1, keepdims=True), np.finfo(float).tiny)

    def confidence(self, margins: Array) -> Array:
        """How often each member was right, in validation, when its vote led by this much."""
        pairs = zip(self._curves, margins.T, strict=True)
        return np.column_stack([curve.predict(margin) for curve, margin in pairs])

    @cached_property
    def _curves(self) -> list[IsotonicRegression]:
        pairs = zip(self.margins.T, self.hits.T.astype(float), strict=True)
        return [IsotonicRegression(out_of_bounds="clip").fit(m, hits) for m, hits in pairs]

    def plain_vote(self, votes: Array) -> Array:
        """One member, one vote, with the same rule for ties."""
        return _shares(votes, np.ones(votes.shape), self._seniority, self.classes).argmax(axis=1)

    def shares(self, votes: Array, weights: Array, region: Region) -> Array:
        """Each label's share of the weight: (queries, classes).

        A tie goes to the voting member with the best validation accuracy. Where no member has
        any weight, the neighbours vote their own labels, and a tie goes to the nearest.
        """
        near = region.similarities > 0
        silent = weights.max(axis=1) == 0
        shares = _shares(votes, weights + silent[:, None], self._seniority, self.classes)
        if (lost := silent & near.any(axis=1)).any():
            order = np.arange(near.shape[1], 0, -1)
            labels = self.labels[region.indices[lost]]
            shares[lost] = _shares(labels, near[lost].astype(float), order, self.classes)
        return shares

    @cached_property
    def _seniority(self) -> Array:
        ranks = np.argsort(np.argsort(-self.hits.mean(axis=0), kind="stable"))
        return len(ranks) - ranks


def _shares(votes: Array, weights: Array, seniority: Array, classes: int) -> Array:
    totals = tally(votes, weights, classes)
    bonus = np.zeros_like(totals)
    np.maximum.at(bonus, (np.arange(len(votes))[:, None], votes), seniority * (weights > 0))
    totals += TIE_BREAK * bonus / len(seniority)
    return totals / totals.sum(axis=1, keepdims=True)
