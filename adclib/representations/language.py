"""Which language's stop words and embedding model a corpus should get."""

from collections.abc import Sequence

import pandas as pd
import regex

from adclib.common import Array
from adclib.representations.words import stop_words_for, tokenize

CANDIDATES = (  # the first wins a tie
    "english portuguese spanish french german italian dutch russian catalan czech danish finnish "
    "hungarian indonesian norwegian polish romanian slovak swedish turkish vietnamese"
)
DOCUMENTS, CHARACTERS = 300, 500
LEAST_SHARE = 0.15  # of the words; in running text, stop words make up a third or more
MOST_ACCENTED = 0.15  # of the words of English, names and loans included


def guess_language(texts: Sequence[str] | Array) -> str:
    """The language whose stop words are commonest. Where none is common: "english" for the Latin
    alphabet with few accents, and otherwise "none".
    """
    sample = " ".join(text[:CHARACTERS] for text in texts[:: 1 + len(texts) // DOCUMENTS]).lower()
    words = pd.Series(tokenize(sample), dtype=object)
    shares = {name: words.isin(stop_words_for(name)).mean() for name in CANDIDATES.split()}
    if shares[best := max(shares, key=shares.__getitem__)] > LEAST_SHARE:
        return best
    latin, letters = (len(regex.findall(kind, sample)) for kind in (r"\p{Latin}", r"\p{L}"))
    plain = sum(map(str.isascii, words)) >= (1 - MOST_ACCENTED) * len(words)
    return "english" if plain and 2 * latin >= letters else "none"
