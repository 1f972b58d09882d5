"""The thesis's future work, from members that are already fitted."""

from itertools import product
from typing import Any

import numpy as np

from adclib.methods.competence import CRITERIA, Record
from adclib.methods.regions import REGIONS, RegionFinder
from adclib.runs.folds import Fold


def regions_and_criteria(
    fold: Fold, pool: dict[int, dict[str, Any]], k: int, seed: int, backend: str
) -> dict[str, Any]:
    """SMART ps under every region and criterion. `pool` holds the members' arrays by fold."""
    own, (X, queries) = pool[fold.number], fold.features
    rows, votes = own["validation_rows"], own["votes"]
    parts = own["hits"], own["validation_votes"], own["validation_margins"]
    record = Record(fold.y_train[rows], *parts, len(fold.classes))
    predictions = {f"{r} {c}": np.zeros(len(votes), int) for r, c in product(REGIONS, CRITERIA)}
    for kind in REGIONS:
        finder = RegionFinder(kind, X[rows], record, seed, backend, None)
        for block, region in finder.regions(queries, votes, k):
            for criterion in CRITERIA:
                weights = record.weights(region, "ps", criterion, own["margins"][block])
                shares = record.shares(votes[block], weights, region)
                predictions[f"{kind} {criterion}"][block] = shares.argmax(axis=1)
    return predictions
