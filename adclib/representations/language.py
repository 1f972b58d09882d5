"""Which language's stop words and embedding model a corpus should get."""

from collections.abc import Sequence

import regex

from adclib.common import Array
from adclib.representations.words import stop_words_for, tokenize

CANDIDATES = ("english", "portuguese", "spanish", "french", "german", "italian", "dutch", "russian")
DOCUMENTS, CHARACTERS = 300, 500
LEAST_SHARE = 0.15  # of the words; in running text, stop words make up a third or more


def guess_language(texts: Sequence[str] | Array) -> str:
    """The language whose stop words are commonest. Where none is common: "english" for the Latin
    alphabet, and "none" for other scripts.
    """
    sample = " ".join(text[:CHARACTERS] for text in texts[:: 1 + len(texts) // DOCUMENTS]).lower()
    words = tokenize(sample)
    lists = {language: set(stop_words_for(language) or []) for language in CANDIDATES}
    counts = {language: sum(word in stop for word in words) for language, stop in lists.items()}
    best = max(counts, key=lambda language: counts[language])
    if counts[best] > LEAST_SHARE * len(words):
        return best
    latin, letters = (len(regex.findall(kind, sample)) for kind in (r"\p{Latin}", r"\p{L}"))
    return "english" if 2 * latin >= letters else "none"
