"""Which validation documents speak for a query, and the thesis's future work on that.

The thesis uses the k nearest. It proposes k-means clusters (Kuncheva, 2000), a potential function
(Woloszynski et al., 2012), decision space (Giacinto and Roli, 2001), and a member's confidence.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.isotonic import IsotonicRegression

from adclib.common import Array, Matrix
from adclib.matrices import canonical, like, row_blocks, unit
from adclib.methods.rules import Validated
from adclib.methods.tuning import quiet_convergence
from adclib.neighbors.cosine import CosineNeighbors, Region

REGIONS = ("knn", "kmeans", "potential", "decision")
FAINT = 0.5  # features then add at most a quarter of one member's agreement


def confidence(past: Validated, probabilities: Array) -> Array:
    """How often each member was right, in validation, when its vote led by as much as now."""
    before, now = (np.diff(np.sort(p)[..., -2:]).T[0] for p in (past.probabilities, probabilities))
    rate = IsotonicRegression(out_of_bounds="clip")
    members = zip(before, 1.0 * past.hits.T, now, strict=True)
    return np.column_stack([rate.fit(leads, hits).predict(lead) for leads, hits, lead in members])


class RegionFinder:
    """Finds regions of one kind among the validation documents X, which got these `votes`."""

    def __init__(
        self, kind: str, X: Matrix, votes: Array, classes: int, seed: int, **search: Any
    ) -> None:
        self.kind, self.classes = kind, classes
        rows = self._profiles(X, votes) if kind == "decision" else X
        self.index = CosineNeighbors(**search).fit(rows)
        if kind == "kmeans":
            self.kmeans = KMeans(round(X.shape[0] ** 0.5), n_init=1, random_state=seed)
            with quiet_convergence():  # duplicates can leave a cluster empty
                self.kmeans.fit(canonical(self.index.rows_))

    def regions(self, X: Matrix, votes: Array, k: int) -> Iterator[tuple[slice, Region]]:
        """Blocks of queries, each with its regions. Clusters and potentials have no use for k."""
        size = self.index.n_samples_fit_
        width = min(k, size) if self.kind in ("knn", "decision") else size
        queries = self._profiles(X, votes) if self.kind == "decision" else X
        for rows in row_blocks(X.shape[0], width):
            similarities, indices = self.index.most_similar(queries[rows], width)
            if self.kind == "potential":  # exp(-distance²) between unit vectors
                similarities = np.exp(2 * similarities - 2)
            if self.kind == "kmeans":
                own = self.kmeans.predict(canonical(unit(like(X[rows], self.index.rows_))))
                similarities *= self.kmeans.labels_[indices] == own[:, None]
            yield rows, Region(similarities, indices)

    def _profiles(self, X: Matrix, votes: Array) -> Matrix:
        """One-hot votes, whose dot product counts the members that voted alike. Most documents
        tie on that, so a faint copy of their features puts the most similar first.
        """
        identity = sparse.eye_array(self.classes, format="csr")
        one_hot = [identity[own] for own in votes.T]
        return sparse.hstack([*one_hot, sparse.csr_array(unit(X)) * FAINT], format="csr")
