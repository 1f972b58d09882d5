"""The word views: TF-IDF of a text's words, bigrams and characters, and the text as a whole."""

import unicodedata
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import regex
from scipy import sparse

from adclib.common import Array, Matrix, Record
from adclib.fast.term_counts import Counts, blocks, count
from adclib.representations.hashed_terms import Vocabulary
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
class Words:
    """The word views of texts, each a sparse matrix."""

    vocabularies: Record
    plain: bool = False  # whether `OPTIONAL` signs are left out; not in model files of version 1

    @classmethod
    def learn(
        cls, texts: Array, classes: int, n_jobs: Any, unlabelled: Any = ()
    ) -> tuple[Self, dict[str, Matrix]]:
        """Also returns the texts in each view, and the `unlabelled` ones in all but "whole"."""
        words, X, own = cls(dict.fromkeys(VIEWS), plain=True), {}, blocks(texts)
        parts = in_threads(
            words._count, own + (blocks(unlabelled) if len(unlabelled) else []), n_jobs
        )
        most = min(MOST_TERMS, MOST_WEIGHTS // classes)
        limits = {"characters": most // 3, "whole": None}  # rare runs of characters add little

        def learn(view: str) -> None:
            counts = [part.pop(view) for part in parts[: len(own) if view == "whole" else None]]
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
