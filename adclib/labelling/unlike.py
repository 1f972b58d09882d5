"""Telling when new texts are unlike those that a model learnt from and was measured on."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from adclib.common import Array
from adclib.representations.language import guess_language
from adclib.representations.words import tokenize

SAMPLE, CHARACTERS, COMMON_WORDS = 2_000, 1_000, 200
# A drop counts if it is too large both for chance and to be ignored.
STANDARD_ERRORS = 3
WORD_DROP = 0.5  # of the usual share of common words
CONFIDENCE_DROP = 0.1


def profile(texts: Sequence[str], confidences: Array) -> dict[str, Any]:
    """What is usual for these training texts, as JSON. Its words each occur in several texts."""
    sample = _sample(list(dict.fromkeys(texts)))
    counts = Counter(word for text in sample[::2] for word in dict.fromkeys(_words(text)))
    common = sorted(word for word, count in counts.most_common(COMMON_WORDS) if count > 1)
    shares = _shares(sample[1::2] or sample, common)  # of texts that had no say in the words
    return {
        "language": guess_language(sample),
        "common_words": common,
        "word_share": [float(shares.mean()), float(shares.std())],
        "confidence": [float(confidences.mean()), float(confidences.std())],
    }


def differences(usual: dict[str, Any], texts: Sequence[str], confidences: Array) -> list[str]:
    """A clause for each way in which these texts depart from a `profile`."""
    if not len(texts):
        return []
    sample, found = _sample(texts), []
    shares, (share, spread) = _shares(sample, usual["common_words"]), usual["word_share"]
    if _is_lower(shares, share, spread, WORD_DROP * share):
        language = guess_language(sample)
        # "english" is also the answer for plain Latin letters in a language that has no list.
        named = language not in (usual["language"], "english", "none")
        kind = f"in {language.title()}" if named else "in another language or on another subject"
        found.append(
            f"they seem to be {kind} (the commonest training words make up {shares.mean():.0%} "
            f"of them, against the usual {share:.0%})"
        )
    confidence, spread = usual["confidence"]
    if _is_lower(confidences, confidence, spread, CONFIDENCE_DROP):
        found.append(
            f"their mean confidence is {confidences.mean():.0%}, against the usual {confidence:.0%}"
        )
    return found


def _is_lower(values: Array, mean: float, spread: float, least: float) -> bool:
    return bool(mean - values.mean() > max(least, STANDARD_ERRORS * spread / len(values) ** 0.5))


def _sample(texts: Sequence[str]) -> list[str]:
    return [texts[i] for i in np.random.RandomState(0).permutation(len(texts))[:SAMPLE]]


def _words(text: str) -> list[str]:
    return tokenize(text[:CHARACTERS].lower())


def _shares(texts: list[str], common: list[str]) -> Array:
    """The share of each text's words that are common."""
    known = set(common)
    return np.array([sum(map(known.__contains__, w)) / max(len(w), 1) for w in map(_words, texts)])
