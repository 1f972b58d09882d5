"""Which members SMART+ has, and how they come to score training texts that they have not seen."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from adclib.blame import blaming
from adclib.common import Array, progress
from adclib.methods.smart_plus import contrastive, members
from adclib.methods.smart_plus.encoders import Encoders, readable_names
from adclib.methods.smart_plus.ensemble import TEXTS, TUNED, Ensemble, centred
from adclib.methods.smart_plus.terms import Words, is_blank
from adclib.representations.embeddings import SentenceEmbedder
from adclib.splits import Split, stratified_folds
from adclib.threads import in_threads

FOLDS = 5  # each fold's members then see four fifths of what the final ones do
TUNING_FOLDS = 3  # as tuning takes seconds
# Each member's view, its weight before any evidence, and how it learns, if it needs no encoder for
# that. With few labels, words are of little use.
MEMBERS: dict[str, tuple[str, float, Any]] = {
    "bigrams_nbsvm": ("bigrams", 0.06, members.nbsvm),
    "words_bayes": ("words", 0.04, members.bayes),
    "characters_svm": ("characters", 0.06, members.svm),
    "embedding_lda": ("embedding", 0.8, members.lda),
    "embedding_nearest": ("embedding", 0.15, members.Nearest),
    "inner_lda": ("inner", 0.25, members.lda),
    "embedding_names": ("embedding", 0.7, None),
    "tuned_lda": (TUNED, 0.4, None),
}
OWN_PRIOR = 0.2  # of a user's member: it was added for a reason, but has yet to show it


class Stacking:
    """Fills an ensemble, and keeps each member's scores from the folds that a text is not in."""

    def __init__(self, texts: Array, codes: Array, groups: Array, seed: int, n_jobs: Any) -> None:
        self.codes, self.groups, self.seed, self.n_jobs = codes, groups, seed, n_jobs
        self.folds = self._folds(FOLDS)
        words, views = Words.learn(texts, codes.max() + 1, n_jobs)
        self.ensemble, self.X = Ensemble(words), views | {TEXTS: texts, TUNED: texts}
        # The rows that are evidence: no blank, and no repeat of a text with its label,
        self.filled, self.numbers = ~is_blank(texts), views["whole"].indices
        self.usable = self.filled & ~pd.MultiIndex.from_arrays([self.numbers, codes]).duplicated()
        for train, held in self.folds:  # nor one whose class its fold's members had not seen
            self.usable[held] &= np.isin(codes[held], codes[train]) & (np.ptp(codes[train]) > 0)
        self.scores: list[Array] = []
        self.priors: list[float] = []

    def add_words(self, extra: list[tuple[str, Any]], classes: Array) -> None:
        """Add the members that need no encoder of ours: those on words, and the user's."""
        self._add_ready()
        for name, estimator in extra:
            with blaming(f"member {name!r}"):  # one fold at a time: it may not be safe in threads
                self._add(name, partial(members.Extra.learn, estimator, classes))
        self.on_words = len(self.scores)

    def add_embeddings(self, embedders: list[SentenceEmbedder], classes: Array, tune: bool) -> None:
        """Add the members on embeddings, on the classes' names, and on a tuned encoder."""
        self.ensemble.encoders, views = Encoders.learn(embedders, self.X[TEXTS])
        self.X |= views
        self._add_ready()
        if names := readable_names(classes):
            named = Encoders.learn(embedders, names)[1]["embedding"]  # centred on each other
            named[:, : views["first"].shape[1]] *= 3  # the first encoder reads names better
            self._add("embedding_names", lambda *_: members.Linear(named.T, 0 * named[:, 0]))
        if tune and "inner" in views:  # only then is it a BERT whose layers we can reach
            learn = partial(contrastive.tuned, embedder=embedders[0], seed=self.seed)
            self._add("tuned_lda", learn, folds=TUNING_FOLDS)

    def _add_ready(self) -> None:
        for name, (view, _, learn) in MEMBERS.items():
            if learn and view in self.X and name not in self.ensemble.members:
                self._add(name, learn, self.n_jobs)

    def _folds(self, count: int) -> list[Split]:
        return stratified_folds(
            self.codes, min(count, len(set(self.groups))), self.seed, self.groups
        )

    def _add(self, name: str, learn: Any, n_jobs: Any = 1, folds: int = FOLDS) -> None:
        view, prior, *_ = MEMBERS.get(name, (TEXTS, OWN_PRIOR))
        X, codes = self.X[view], self.codes
        scores = np.zeros((len(codes), codes.max() + 1), "f4")

        def work(fold: Split | None) -> Any:
            """The final member, or else a fold's scores. An unseen class gets the lowest."""
            bar.update()
            if fold is None:
                return learn(X, codes)
            train, held = fold
            if len(seen := np.unique(codes[train])) > 1:
                own = learn(X[train], codes[train]).decision_function(X[held])[:, seen]
                scores[held] = own.min(axis=1, keepdims=True)
                scores[np.ix_(held, seen)] = own

        with progress(name, folds + 1) as bar:
            member, *_ = in_threads(work, [None, *self._folds(folds)], n_jobs)
        # A few held-out texts may share no word with the rest, where the next text will. So the
        # scores of texts that the member has learnt count as a third of one more.
        scores, learnt = centred(scores), centred(member.decision_function(X[:20]))
        spread = float(scores.var() + learnt.var() / len(codes) / 3) ** 0.5 or 1.0
        ensemble = self.ensemble
        ensemble.members[name], ensemble.views[name], ensemble.spreads[name] = member, view, spread
        self.scores.append(scores / spread)
        self.priors.append(prior)
