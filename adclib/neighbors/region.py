"""The neighbours of some queries."""

from typing import NamedTuple

import numpy as np

from adclib.common import Array


class Region(NamedTuple):
    """Each query's neighbours among the validation documents, nearest first.

    Both arrays are (queries, width). An entry whose similarity is not positive is no neighbour.
    """

    similarities: Array
    indices: Array

    def first(self, k: int) -> "Region":
        return Region(self.similarities[:, :k], self.indices[:, :k])

    def sum(self, hits: Array) -> Array:
        """Each member's hits among the neighbours: (queries, members)."""
        worth = self.similarities > 0
        return np.column_stack([(worth * column[self.indices]).sum(axis=1) for column in hits.T])
