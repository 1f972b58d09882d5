"""The word views. Texts are tokenised once, in arrays; a term is then known by its hash."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import regex
from scipy import sparse

from adclib.common import Array, Matrix
from adclib.representations.words import UNSPACED
from adclib.splits import Split

Run: TypeAlias = Callable[[Callable[..., Any], Sequence[Any]], list[Any]]  # a parallel `map`

VIEWS = ("words", "bigrams", "opening", "characters")
# No letter, digit or emoji: exports fill empty cells with "-" or "...".
BLANK = regex.compile(r"[\s\p{P}\p{Sc}\p{Sk}\p{Sm}\p{Cc}\p{Cf}]*")

# Model files hold keys, so they depend on these constants and on how `terms` cuts a text.
CHARACTERS, OPENING = 200, 80  # how far into a text the views of those names read
BASE, MIX = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93
ROW_BITS = 16  # a key leaves this many low bits free, so that one sort counts terms by text
SPACE, LETTER, MARK = range(3)
CHARACTERS_PER_BLOCK = 400_000


@cache
def kinds() -> Array:
    """Each code point's kind. A mark is a token alone, as is a sign of a script without spaces."""
    every = np.arange(0x110000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    table = np.full(len(every), MARK, np.uint8)
    for kind, pattern in (LETTER, rf"[\w--{UNSPACED}]+"), (SPACE, r"[\s\p{Cc}]+"):
        for run in regex.finditer(pattern, every, regex.VERSION1):
            table[run.start() : run.end()] = kind
    return table


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


class Spans:
    """Texts end to end, with prefix sums that give any span's polynomial hash in one step."""

    def __init__(self, texts: list[str]) -> None:
        self.text = f" {'  '.join(texts)} "
        self.codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), dtype="<u4")
        lengths = np.array([len(text) + 2 for text in texts])
        self.rows, self.firsts = (
            np.repeat(np.arange(len(texts)), lengths),
            lengths.cumsum() - lengths,
        )
        powers, self.inverses = (
            np.full(len(self.codes), pow(BASE, sign, 2**64), np.uint64).cumprod()
            for sign in (1, -1)
        )
        self.sums = np.append(np.uint64(0), (self.codes * powers).cumsum())

    def tokens(self) -> tuple[Array, Array]:
        """Where each word and mark starts and ends: "not" and "!" carry meaning."""
        kind = kinds()[self.codes]
        edge = (kind[1:] != LETTER) | (kind[:-1] != LETTER)
        starts, ends = (
            np.flatnonzero(edge & (side != SPACE)) + 1 for side in (kind[1:], kind[:-1])
        )
        return starts, ends

    def keys(self, starts: Array, ends: Array) -> Array:
        keys = (self.sums[ends] - self.sums[starts]) * self.inverses[starts]
        return (keys ^ keys >> 32) * np.uint64(MIX)


class Terms(NamedTuple):
    """Every occurrence of a view's terms: its key, its text's row, and its span."""

    keys: Array
    rows: Array
    starts: Array
    ends: Array


def terms(texts: list[str]) -> Iterator[tuple[str, Terms]]:
    """Each view's name and terms."""
    spans = Spans([folded(text) for text in texts])
    starts, ends = spans.tokens()
    words = spans.keys(starts, ends), spans.rows[starts], starts, ends
    yield "words", Terms(*words)

    keys, rows = words[:2]
    first = np.flatnonzero(rows[1:] == rows[:-1])
    paired = (keys[first] >> 7 ^ keys[first + 1]) * np.uint64(MIX)
    pairs = paired, rows[first], starts[first], ends[first + 1]
    keys, rows, starts, ends = map(np.concatenate, zip(words, pairs, strict=True))
    yield "bigrams", Terms(keys, rows, starts, ends)

    early = np.flatnonzero(starts - spans.firsts[rows] <= OPENING)
    yield "opening", Terms(keys[early], rows[early], starts[early], ends[early])

    heads = np.minimum(np.diff(spans.firsts, append=len(spans.text)), CHARACTERS)
    rows = np.repeat(np.arange(len(texts)), heads)
    places = np.arange(len(rows)) + (spans.firsts - heads.cumsum() + heads)[rows]
    inside = {n: places[: 1 - n][rows[n - 1 :] == rows[: 1 - n]] for n in (3, 4, 5)}
    starts, ends = np.hstack([(starts, starts + n) for n, starts in inside.items()])
    yield "characters", Terms(spans.keys(starts, ends), spans.rows[starts], starts, ends)


class Counts(NamedTuple):
    """A block of texts in one view: its distinct keys in order, and (texts, keys) counts."""

    keys: Array
    matrix: Matrix


def blocks(texts: list[str]) -> list[slice]:
    """Runs of texts that are short enough for the processor's cache, and for `ROW_BITS`."""
    numbers = np.cumsum([len(text) + 16 for text in texts]) // CHARACTERS_PER_BLOCK
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    return [slice(*ends) for ends in pairwise([*firsts, len(texts)])]


def count(texts: list[str]) -> dict[str, Counts]:
    """One block's counts in each view."""
    counted = {}
    for view, found in terms(texts):
        cells, times = _runs(
            np.sort(found.keys >> ROW_BITS << ROW_BITS | found.rows.view(np.uint64))
        )
        keys, sizes = _runs(cells >> ROW_BITS)
        rows = (cells & (2**ROW_BITS - 1)).astype(np.int32)
        parts = times.astype(np.float32), rows, np.append(0, sizes.cumsum()).astype(np.int32)
        counted[view] = Counts(keys, sparse.csc_array(parts, shape=(len(texts), len(keys))))
    return counted


def _runs(ordered: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each occurs."""
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])
    return ordered[firsts], np.diff(firsts, append=len(ordered))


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
    def of(cls, parts: list[Counts], most: int) -> Self:
        """The commonest `most` terms of some blocks."""
        every = np.concatenate(
            [np.repeat(part.keys, np.diff(part.matrix.indptr)) for part in parts]
        )
        every.sort()
        keys, frequencies = _runs(every)
        kept = np.sort(np.argsort(-frequencies, kind="stable")[:most])
        documents = sum(part.matrix.shape[0] for part in parts)
        return cls(keys[kept], frequencies[kept].astype(np.int32), documents)

    def find(self, keys: Array) -> Array:
        """Each key's column, or -1."""
        columns = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[columns] == keys, columns, -1)

    def weigh(self, part: Counts, new: bool) -> Matrix:
        """A block's rows. The known terms of a row have length 1 if it has no others."""
        columns, counts = self.find(part.keys), part.matrix
        known, size, rows = columns >= 0, counts.shape[0], counts.indices
        holders = np.where(known, self.frequencies[columns] + new, 1)
        idf = 1 + np.log((self.documents + 1) / (holders + 1), dtype=np.float32)
        values = (1 + np.log(counts.data)) * np.repeat(idf, np.diff(counts.indptr))
        values /= np.sqrt(np.bincount(rows, values**2, size)).astype(np.float32)[rows]
        X = sparse.csc_array((values, rows, counts.indptr), counts.shape)[:, known].tocsr()
        parts = X.data, columns[known].astype(np.int32)[X.indices], X.indptr
        return sparse.csr_array(parts, shape=(size, len(self.keys)))


@dataclass
class Words:
    """The word views of texts, each a sparse matrix."""

    vocabularies: dict[str, Vocabulary]

    @classmethod
    def learn(cls, texts: list[str], most: int, run: Run) -> tuple[Self, dict[str, Matrix]]:
        """Keep at most `most` terms in each view; also return the texts in each view."""
        parts = run(count, [texts[rows] for rows in blocks(texts)])
        limits = dict.fromkeys(VIEWS, most) | {"characters": most // 3}  # its rare terms add little
        found = run(lambda view: Vocabulary.of([p[view] for p in parts], limits[view]), VIEWS)
        words = cls(dict(zip(VIEWS, found, strict=True)))
        return words, _stacked(run(lambda part: words._weigh(part, new=False), parts))

    def views(self, texts: list[str], run: Run) -> dict[str, Matrix]:
        parts = [texts[rows] for rows in blocks(texts)]
        return _stacked(run(lambda part: self._weigh(count(part), new=True), parts))

    def _weigh(self, part: dict[str, Counts], new: bool) -> dict[str, Matrix]:
        return {view: known.weigh(part[view], new) for view, known in self.vocabularies.items()}


def _stacked(parts: list[dict[str, Matrix]]) -> dict[str, Matrix]:
    return {view: sparse.vstack([part.pop(view) for part in parts], "csr") for view in VIEWS}


def known_share(X: dict[str, Matrix], splits: list[Split] | None = None) -> Array:
    """How much of each text, by words or by characters, the training texts hold.

    With `splits`, X is the training texts, and each is judged by the other folds.
    """
    shares = np.zeros((2, X["words"].shape[0]))
    for share, view in zip(shares, (X["words"], X["characters"]), strict=True):
        if splits is None:
            share[:] = view.power(2).sum(axis=1)
            continue
        holders = np.bincount(view.indices, minlength=view.shape[1])
        for _, held in splits:
            rows = view[held]
            share[held] = rows.power(2) @ (holders > np.bincount(rows.indices, None, len(holders)))
    return shares.max(axis=0)
