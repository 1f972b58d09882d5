"""Twins: documents so alike that training on one gives away the label of the other.

Near twins are found in three steps, each a sort or a hash, so the time is near linear.

1. Texts are equal but for case, punctuation and an opening like RE:, [tag] or a greeting.
2. One is the other with an ending added, such as a signature.
3. They share most of their rare runs of three words.

What many texts share is a template, not a sign of twins. Steps 2 and 3 therefore ignore it, and
take back any group that chains up to more distinct texts than a crowd.
"""

import re
import string
from bisect import bisect_left
from collections import Counter
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from adclib.common import Array, Texts

REPLY = re.compile(
    r"(\s*(re|res|fwd?|enc|rv|aw|wg|tr|sv)\s*(\[\d+\])?\s*:|\s*rt @\w+:?"
    r"|\s*\[[^\]]{1,30}\]"  # a tag, such as [EXTERNAL] or a ticket's number
    r"|\s*(hi|hello|dear|olá|oi|hola)\b[\w ]{0,20}[,!])+"
)
MARKS = re.compile(r"[\s¡«»¿\u2000-\u206f\u3000-\u303f\uff01\uff0c\uff1a\uff1f]+")
UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")  # a character is a word
SEPARATORS = (string.punctuation + "\x1c\x1d\x1e\x1f").encode()
TO_SPACES = bytes.maketrans(SEPARATORS, b" " * len(SEPARATORS))
CROWD = (10, 50)  # a tenth of the distinct texts, within these bounds, and at most a third
OPENING = 1_500  # bytes of each text that step 3 compares
BLOCK = 5_000  # texts compared with all others at once
ODD = 0x9E3779B97F4A7C15  # a large odd number mixes hashes well


def twin_groups(texts: Texts, near: bool = True, groups: Array | None = None) -> Array:
    """Number the texts, in order of first appearance, so that twins share a number.

    With `near=False`, twins are texts equal but for white space. Texts that share a value
    in `groups` share a number too.

    Examples
    --------
    >>> twin_groups(["My card was declined", "Lost my card", "RE: my card was declined\\n-- Ana"])
    array([0, 1, 0])
    """
    if groups is not None:
        return joined(twin_groups(texts, near), groups)
    numbers: dict[Any, int] = {}
    keys = (_words(t) if near else " ".join(t.split()) for t in texts)
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)
    if not near or len(numbers) < 2:
        return groups
    distinct = list(numbers)
    crowd = min(int(np.clip(len(distinct) // 10, *CROWD)), max(len(distinct) // 3, 2))
    originals, family = np.unique(_originals(distinct, crowd), return_inverse=True)
    alike = _alike([distinct[number][:OPENING] for number in originals], crowd)
    chained = np.bincount(alike)[alike] > crowd
    alike = np.where(chained, len(alike) + np.arange(len(alike)), alike)
    return pd.factorize(alike[family][groups])[0]


def joined(one: Array, other: Array) -> Array:
    """The finest groups that keep together whatever either grouping does."""
    a, b = (pd.factorize(np.asarray(grouping))[0] for grouping in (one, other))
    return _components(a, len(a) + b, 2 * len(a))[a]


def _words(text: str) -> bytes:
    """The text's words, each followed by a space; its marks, if it has nothing else."""
    plain = " ".join(text.casefold().split())
    if prefix := REPLY.match(plain):
        plain = plain[prefix.end() :]
    if not plain.isascii():
        plain = UNSPACED.sub(r" \g<0> ", MARKS.sub(" ", plain))
    words = plain.encode(errors="surrogatepass").translate(TO_SPACES).split()
    return b" ".join(words or text.encode(errors="surrogatepass").split()) + b" "


def _originals(texts: list[bytes], crowd: int) -> Array:
    """For each text, the shortest other that it merely adds an ending to, or else itself.

    A text of a few words starts others by chance, so its ending must also end another pair.
    """
    order = sorted(range(len(texts)), key=texts.__getitem__)
    ranked = [texts[number] for number in order]
    pairs = []  # in sorted order, a text's extensions follow it
    for start, text in enumerate(ranked[:-1]):
        if ranked[start + 1].startswith(text):
            end = bisect_left(ranked, text + b"\xff", start)
            if end - start <= crowd:
                pairs += [(start, n, ranked[n][len(text) :]) for n in range(start + 1, end)]
    endings = Counter(ending for _, _, ending in pairs)
    originals = np.arange(len(texts))
    for short, long, ending in pairs:
        if endings[ending] > 1 or ranked[short].count(b" ") >= 4:
            originals[order[long]] = originals[order[short]]
    return originals


def _alike(texts: list[bytes], crowd: int) -> Array:
    """Link texts that share 60% of the shorter one's rare runs, and a third of the longer one's."""
    runs = _runs(texts)
    holders = runs.sum(axis=0)
    sizes = runs @ (holders <= crowd)
    by_text = runs[:, (holders > 1) & (holders <= crowd)]
    by_run, links = by_text.T.tocsr(), []
    for start in range(0, len(texts), BLOCK):
        common = (by_text[start : start + BLOCK] @ by_run).tocoo()
        pairs, count = np.array([common.row + start, common.col]), common.data
        shorter, longer = np.sort(sizes[pairs], axis=0)
        links.append(pairs[:, (count >= 3) & (count >= 0.6 * shorter) & (3 * count >= longer)])
    a, b = np.concatenate(links, axis=1)
    return _components(a, b, len(texts))


def _runs(texts: list[bytes]) -> sparse.csr_array:
    """A row per text and a column per run of three words, which is known by its hash."""
    words = np.fromiter(map(crc32, chain.from_iterable(map(bytes.split, texts))), np.uint64)
    owners = np.repeat(np.arange(len(texts)), [len(text.split()) for text in texts])
    inside = owners[:-2] == owners[2:]
    columns, runs = pd.factorize(((words[:-2] * ODD + words[1:-1]) * ODD + words[2:])[inside])
    cells = np.ones(len(columns), "i4"), (owners[2:][inside], columns)
    return sparse.csr_array(cells, (len(texts), len(runs))).sign()


def _components(a: Array, b: Array, size: int) -> Array:
    graph = sparse.coo_array((np.ones(len(a), bool), (a, b)), (size, size))
    return connected_components(graph, directed=False)[1]
