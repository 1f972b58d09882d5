"""The neighbours of some queries."""

from typing import NamedTuple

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
        return (hits[self.indices] * (self.similarities > 0)[..., None]).sum(axis=1)
