"""Answering from the word members alone, for texts whose embeddings would change nothing."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from adclib.common import Array
from adclib.methods.smart_plus.combiner import Combiner, cross_fit
from adclib.methods.smart_plus.familiarity import known_share

LOSS = 0.0015  # of macro-F1, that the shortcut may be expected to cost
NOVEL = 0.25  # texts on other subjects lie among this share with the most new words and bigrams


@dataclass
class Shortcut:
    """It takes a text whose word members' confidence and known share pass their thresholds."""

    combiner: Combiner
    threshold: float
    least_known: float
    ceiling: float  # its highest confidence: what all the members give such texts on average

    @classmethod
    def learn(cls, stack: Any, full: Array) -> tuple[Self | None, float]:
        """From the `full` probabilities out of fold. Also the share of texts that it leaves."""
        known = stack.known_share("bigrams")
        (combiner, quick), least_known = cross_fit(stack, stack.on_words), np.quantile(known, NOVEL)
        order = np.argsort(-quick.max(axis=1), kind="stable")
        order = order[known[order] >= least_known]
        # By the full probabilities' own account. An error counts for more in a small class.
        best, sizes = full.max(axis=1), np.bincount(stack.codes)
        chosen = full[np.arange(len(full)), quick.argmax(axis=1)]
        lost = (best - chosen) / sizes[full.argmax(axis=1)]
        # One error is added for luck, so that a small sample allows no shortcut.
        taken = order[lost[order].cumsum() / len(sizes) + 1 / len(full) <= LOSS]
        if not len(taken):
            return None, 1
        shortcut = cls(combiner, quick[taken[-1]].max(), least_known, best[taken].mean())
        return shortcut, 1 - len(taken) / len(full)

    def answer(self, scores: Array, X: Any) -> tuple[Array, Array]:
        """The probabilities, and which texts they do not settle."""
        shares, known = self.combiner.probabilities(scores), known_share(X["bigrams"])
        top, even = shares.max(axis=1), 1 / shares.shape[1]
        kept = (self.ceiling - even) / (np.maximum(top, self.ceiling) - even)
        unsure = (top <= self.threshold) | (known < self.least_known)
        return even + kept[:, None] * (shares - even), unsure
