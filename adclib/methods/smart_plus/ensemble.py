"""The fitted members, and the views of a text that they read."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from adclib.common import Array, Matrix, Record
from adclib.fast.term_counts import blocks
from adclib.methods.smart_plus.encoders import Encoders
from adclib.methods.smart_plus.terms import Words
from adclib.threads import in_threads

Views = dict[str, Matrix]  # a row per text in each
TEXTS, TUNED = "texts", "texts to tune on"  # the views of members that read for themselves


@dataclass
class Ensemble:
    """The members by name, with each one's view. Those that need no encoder come first."""

    words: Words
    encoders: Encoders | None = None
    members: Record = field(default_factory=dict)
    views: dict[str, str] = field(default_factory=dict)
    spreads: dict[str, float] = field(default_factory=dict)  # of each one's out-of-fold scores

    def word_scores(self, texts: Array, n_jobs: int | None) -> tuple[Array, Views]:
        """The `scores` of the members that need no encoder, and the word views."""

        def work(block: Array) -> tuple[Array, Views]:
            X = self.words.views(block)
            return self.scores(X | {TEXTS: block}), X

        # A user's member may not be safe in threads.
        n_jobs = 1 if TEXTS in self.views.values() else n_jobs
        scores, X = zip(*in_threads(work, blocks(texts), n_jobs), strict=True)
        return np.vstack(scores), {view: sparse.vstack([x[view] for x in X]) for view in X[0]}

    def all_views(self, texts: Array) -> Views:
        return self.word_scores(texts, 1)[1] | self.embedding_views(texts) | {TEXTS: texts}

    def embedding_views(self, texts: Array) -> Views:
        if not self.encoders:
            return {}
        return self.encoders.views(self.encoders.embed(texts)) | {TUNED: texts}

    def scores(self, X: Views) -> Array:
        """From the members whose views are given: (texts, classes, members), centred and scaled."""
        columns = [
            centred(member.decision_function(X[self.views[name]])) / self.spreads[name]
            for name, member in self.members.items()
            if self.views[name] in X
        ]
        return np.array(columns, "f4").transpose(1, 2, 0)


def centred(scores: Array) -> Array:
    return scores - scores.mean(axis=1, keepdims=True)
