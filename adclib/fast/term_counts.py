"""Counting the words, bigrams and runs of characters in many texts at once, with no Python loop.

Texts are tokenised in arrays, and a term is known by its hash. The counts are `CountVectorizer`'s.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from adclib.common import Array, Matrix
from adclib.representations.words import UNSPACED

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


class Spans:
    """Texts end to end, with prefix sums that give any span's polynomial hash in one step."""

    def __init__(self, texts: list[str]) -> None:
        self.text = f" {'  '.join(texts)} "
        self.codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), dtype="<u4")
        lengths = np.array([len(text) + 2 for text in texts])
        self.rows, self.lasts = np.repeat(np.arange(len(texts)), lengths), lengths.cumsum()
        self.firsts = self.lasts - lengths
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

    def terms(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        keys = (self.sums[ends] - self.sums[starts]) * self.inverses[starts]
        return (keys ^ keys >> 32) * np.uint64(MIX), self.rows[starts]


def terms(spans: Spans) -> Iterator[tuple[str, Array, Array]]:
    """Each view's name, and each of its terms' key and text. In "whole", a text is one term."""
    yield "whole", *spans.terms(spans.firsts, spans.lasts)
    starts, ends = spans.tokens()
    keys, rows = spans.terms(starts, ends)
    yield "words", keys, rows

    first = np.flatnonzero(rows[1:] == rows[:-1])
    keys = np.append(keys, (keys[first] >> 7 ^ keys[first + 1]) * np.uint64(MIX))
    rows, starts = np.append(rows, rows[first]), np.append(starts, starts[first])
    yield "bigrams", keys, rows
    early = starts - spans.firsts[rows] <= OPENING  # model files of version 1 have this view
    yield "opening", keys[early], rows[early]

    # How far each character is from the end of what its text's view reads.
    limits = np.minimum(spans.lasts, spans.firsts + CHARACTERS)
    room = limits[spans.rows] - np.arange(len(spans.rows))
    found = [spans.terms(at, at + n) for n in (3, 4, 5) for at in np.nonzero(room >= n)]
    keys, rows = map(np.concatenate, zip(*found, strict=True))
    yield "characters", keys, rows


class Counts(NamedTuple):
    """A block of texts in one view: its distinct keys in order, and (texts, keys) counts."""

    keys: Array
    matrix: Matrix


def blocks(texts: Array) -> list[Array]:
    """Runs of texts that are short enough for the processor's cache, and for `ROW_BITS`."""
    numbers = np.cumsum([len(text) + 100 for text in texts]) // CHARACTERS_PER_BLOCK
    return np.split(texts, np.flatnonzero(np.diff(numbers)) + 1)


def count(texts: list[str], views: Collection[str]) -> dict[str, Counts]:
    """One block's counts in these views."""
    counted = {}
    for view, keys, rows in terms(Spans(texts)):
        if view in views:
            cells, times = np.unique_counts(keys >> ROW_BITS << ROW_BITS | rows.view("u8"))
            keys, sizes = np.unique_counts(cells >> ROW_BITS)
            rows = (cells & (2**ROW_BITS - 1)).astype(np.int32)
            parts = times.astype(np.float32), rows, np.append(0, sizes.cumsum()).astype(np.int32)
            counted[view] = Counts(keys, sparse.csc_array(parts, shape=(len(texts), len(keys))))
    return counted
