"""The word views: TF-IDF of a text's words, bigrams and characters, and the text as a whole."""

import unicodedata
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import regex
from scipy import sparse

from adclib.common import Array, Matrix
from adclib.fast.term_counts import Counts, blocks, count
from adclib.threads import in_threads

VIEWS = ("words", "bigrams", "characters", "whole")
MOST_TERMS, MOST_WEIGHTS = 600_000, 20_000_000  # of a view and of a member: 80 MB at most
# No letter, digit or emoji: exports fill empty cells with "-" or "...".
BLANK = regex.compile(r"[\s\p{P}\p{Sc}\p{Sk}\p{Sm}\p{Cc}\p{Cf}]*")

# Optional in writing: the vowel marks of Arabic and Hebrew, and the stroke that stretches a word.
OPTIONAL = regex.compile(r"[\u064b-\u065f\u0670\u0640\u0591-\u05bd\u05c1\u05c2]")


def is_blank(texts: Any) -> Array:
    return np.array(list(map(BLANK.fullmatch, texts)), bool)


def folded(text: str, plain: bool = True) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", OPTIONAL.sub("", text) if plain else text)
    return " ".join(text.lower().split())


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


@dataclass
class Words:
    """The word views of texts, each a sparse matrix."""

    vocabularies: dict[str, Any]
    plain: bool = False  # whether `OPTIONAL` signs are left out; not in model files of version 1

    @classmethod
    def learn(cls, texts: Array, classes: int, n_jobs: Any) -> tuple[Self, dict[str, Matrix]]:
        """Also returns the texts in each view."""
        words, X = cls(dict.fromkeys(VIEWS), plain=True), {}
        parts = in_threads(words._count, blocks(texts), n_jobs)
        most = min(MOST_TERMS, MOST_WEIGHTS // classes)
        limits = {"characters": most // 3, "whole": None}  # rare runs of characters add little

        def learn(view: str) -> None:
            counts = [part.pop(view) for part in parts]
            known = words.vocabularies[view] = Vocabulary.of(counts, limits.get(view, most))
            X[view] = sparse.vstack([known.weigh(each, new=False) for each in counts])

        in_threads(learn, VIEWS, n_jobs)
        return words, X

    def views(self, texts: Array) -> dict[str, Matrix]:
        """For one of `blocks`."""
        counts = self._count(texts).items()
        return {view: self.vocabularies[view].weigh(each, new=True) for view, each in counts}

    def _count(self, texts: Array) -> dict[str, Counts]:
        return count([folded(text, self.plain) for text in texts], self.vocabularies)
