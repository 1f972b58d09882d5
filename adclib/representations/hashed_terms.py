"""TF-IDF of hashed terms, which gives a new text the weights that a training text would get."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from adclib.common import Array, Matrix
from adclib.fast.term_counts import Counts


@dataclass
class Vocabulary:
    """Sublinear TF-IDF that treats a new text as it treated a training text.

    A new text counts towards its own terms' frequencies, and its unknown terms take their share of
    its length. Otherwise new texts would score higher than held-out ones, and we would be too sure.
    """

    keys: Array
    frequencies: Array  # the training texts that hold each key
    documents: int

    @classmethod
    def of(cls, parts: list[Counts], most: int | None) -> Self:
        """The commonest `most` terms of some blocks."""
        every = np.concatenate(
            [np.repeat(part.keys, np.diff(part.matrix.indptr)) for part in parts]
        )
        keys, frequencies = np.unique(every, return_counts=True)
        kept = np.sort(np.argsort(-frequencies, kind="stable")[:most])
        documents = sum(part.matrix.shape[0] for part in parts)
        return cls(keys[kept], frequencies[kept].astype("i4"), documents)

    def weigh(self, part: Counts, new: bool) -> Matrix:
        """A block's rows. The known terms of a row have length 1 if it has no others."""
        columns, counts = self.keys[:-1].searchsorted(part.keys), part.matrix
        known, size, rows = self.keys[columns] == part.keys, counts.shape[0], counts.indices
        holders = np.where(known, self.frequencies[columns] + new, 1)
        idf = 1 + np.log((self.documents + 1) / (holders + 1), dtype="f4")
        values = (1 + np.log(counts.data)) * np.repeat(idf, np.diff(counts.indptr))
        values /= np.sqrt(np.bincount(rows, values**2, size)).astype("f4")[rows]
        X = sparse.csc_array((values, rows, counts.indptr), counts.shape)[:, known].tocsr()
        parts = X.data, columns[known].astype("i4")[X.indices], X.indptr
        return sparse.csr_array(parts, shape=(size, len(self.keys)))
