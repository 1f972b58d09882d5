"""Which members SMART+ has, and how they come to score training texts that they have not seen."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from adclib.blame import blaming
from adclib.common import Array, Record, progress
from adclib.methods.smart_plus import contrastive, members, self_training
from adclib.methods.smart_plus.encoders import Encoders, readable_names
from adclib.methods.smart_plus.ensemble import TEXTS, TUNED, Ensemble, centred
from adclib.methods.smart_plus.terms import Words, is_blank
from adclib.representations.embeddings import SentenceEmbedder
from adclib.splits import Split, stratified_folds
from adclib.threads import in_threads

FOLDS = 5  # each fold's members then see four fifths of what the final ones do
TUNING_FOLDS = 3  # as tuning takes seconds
# Each member's view, its weight before any evidence, and how it learns. With few labels, words are
# of little use.
MEMBERS: dict[str, tuple[str, float, Any]] = {
    "bigrams_nbsvm": ("bigrams", 0.06, members.nbsvm),
    "words_bayes": ("words", 0.04, members.bayes),
    "characters_svm": ("characters", 0.06, members.svm),
    "embedding_lda": ("embedding", 0.8, members.lda),
    "embedding_nearest": ("embedding", 0.15, members.Nearest),
    "inner_lda": ("inner", 0.25, members.lda),
}
NAMES_PRIOR, TUNED_PRIOR = 0.7, 0.4  # of "embedding_names" and "tuned_lda", which need an encoder
OWN_PRIOR = 0.2  # of a user's member: it was added for a reason, but has yet to show it
# With unlabelled texts, these members each get a second one that also learns from guesses at their
# labels. This is its weight before any evidence.
SELF_TRAINED = {
    "bigrams_nbsvm": 0.4,
    "words_bayes": 0.25,
    "characters_svm": 0.4,
    "embedding_lda": 2.5,
    "inner_lda": 0.8,
}


class Stacking:
    """Fills an ensemble, and keeps each member's scores from the folds that a text is not in.

    Each view in `X` has the labelled texts, then the `unlabelled` ones.
    """

    def __init__(
        self, texts: Array, codes: Array, groups: Array, seed: int, n_jobs: Any, unlabelled: Array
    ) -> None:
        self.codes, self.groups, self.seed, self.n_jobs = codes, groups, seed, n_jobs
        self.folds, every = self._folds(FOLDS), np.r_[texts, unlabelled]
        words, views = Words.learn(texts, codes.max() + 1, n_jobs, unlabelled)
        self.ensemble = Ensemble(words)
        self.X: Record = views | {TEXTS: every, TUNED: texts}
        # The rows that are evidence: no blank, and no repeat of a text with its label,
        self.filled, self.numbers = ~is_blank(texts), views["whole"].indices
        self.usable = self.filled & ~pd.MultiIndex.from_arrays([self.numbers, codes]).duplicated()
        for train, held in self.folds:  # nor one whose class its fold's members had not seen
            self.usable[held] &= np.isin(codes[held], codes[train]) & (np.ptp(codes[train]) > 0)
        self.scores: dict[str, Array] = {}
        self.priors: dict[str, float] = {}
        # What the final members make of the unlabelled texts, and what each fold's members do.
        self.pool = np.arange(len(texts), len(every))
        self.guesses = np.zeros((1 + len(self.folds), len(self.pool), codes.max() + 1))

    def add_words(self, extra: Record, classes: Array) -> None:
        """Add the members that need no encoder of ours: those on words, and the user's."""
        self._add_ready()
        for name, estimator in extra.items():
            with blaming(f"member {name!r}"):  # one fold at a time: it may not be safe in threads
                self._add(name, TEXTS, OWN_PRIOR, partial(members.Extra.learn, estimator, classes))
        self.word_views = set(self.X) - {TUNED}

    def add_embeddings(self, embedders: list[SentenceEmbedder], classes: Array, tune: bool) -> None:
        """Add the members on embeddings, on the classes' names, and on a tuned encoder."""
        # Centred on a pool that one class fills, half of that class would look like the others.
        self.ensemble.encoders, views = Encoders.learn(embedders, self.X[TEXTS], len(self.codes))
        self.X |= views
        self._add_ready()
        if names := readable_names(classes):
            named = Encoders.learn(embedders, names)[1]["embedding"]  # centred on each other
            named[:, : views["first"].shape[1]] *= 3  # the first encoder reads names better
            member = members.Linear(named.T, 0 * named[:, 0])
            self._add("embedding_names", "embedding", NAMES_PRIOR, lambda *_: member)
        if tune and "inner" in views:  # only then is it a BERT whose layers we can reach
            learn = partial(contrastive.tuned, embedder=embedders[0], seed=self.seed)
            self._add("tuned_lda", TUNED, TUNED_PRIOR, learn)

    def add_self_trained(self) -> None:
        """A fold's guesses come from its own members, and so from none of its held-out labels."""

        def guess(place: int) -> tuple[Array, Array]:
            given = *self._labelled(self.folds)[place], self.pool, self.guesses[place]
            return self_training.guess(self.X.get("embedding"), *given)

        rows = in_threads(guess, range(len(self.guesses)), self.n_jobs)
        for name, prior in SELF_TRAINED.items():
            view, _, learn = MEMBERS[name]
            if view in self.X:
                self._add(f"{name}_self_trained", view, prior, learn, self.n_jobs, rows)
        fitted = self.ensemble  # those that need no encoder must come first
        fitted.members = {name: fitted.members[name] for name in self.on_words} | fitted.members

    @property
    def on_words(self) -> list[str]:
        return [name for name, view in self.ensemble.views.items() if view in self.word_views]

    def known_share(self, view: str) -> Array:
        """`familiarity.known_share` of each labelled text, had it not been among the texts."""
        elsewhere = self.ensemble.words.vocabularies[view].frequencies > 1
        return (self.X[view].power(2) @ elsewhere)[: len(self.codes)]

    def _add_ready(self) -> None:
        for name, (view, prior, learn) in MEMBERS.items():
            if view in self.X and name not in self.ensemble.members:
                self._add(name, view, prior, learn, self.n_jobs)

    def _folds(self, count: int) -> list[Split]:
        count = min(count, len(set(self.groups)))
        return stratified_folds(self.codes, count, self.seed, self.groups)

    def _labelled(self, folds: list[Split]) -> list[Any]:
        """The rows and codes that the final member learns, then those of each fold's."""
        trains = np.arange(len(self.codes)), *(train for train, _ in folds)
        return [(train, self.codes[train]) for train in trains]

    def _add(
        self, name: str, view: str, prior: float, learn: Any, n_jobs: Any = 1, taught: Any = None
    ) -> None:
        """Fit the final member and one per fold: on their labelled rows, or on those `taught`."""
        folds = self._folds(TUNING_FOLDS) if view == TUNED else self.folds
        X, pool = self.X[view], self.pool[: 0 if taught or view == TUNED else None]
        taught, count = taught or self._labelled(folds), len(self.codes)
        scores = np.zeros((count, self.codes.max() + 1), "f4")
        # A few held-out texts may share no word with the rest, where the next text will. So the
        # scores of texts that the member has learnt count as a third of one more.
        learnt = scores[:20].copy()

        def work(place: int) -> Any:
            """A class that the member has not seen gets its lowest score."""
            bar.update()
            rows, codes = taught[place]
            held = folds[place - 1][1] if place else range(len(learnt))
            if len(seen := np.unique(codes)) < 2:
                return None
            member = learn(X[rows], codes)
            own = member.decision_function(X[np.r_[held, pool]])[:, seen]
            every = own.min(axis=1, keepdims=True).repeat(scores.shape[1], axis=1)
            every[:, seen] = own
            (scores if place else learnt)[held], rest = np.split(centred(every), [len(held)])
            if len(pool):
                self.guesses[place] += prior * rest / (rest.std() or 1)
            return None if place else member

        with progress(name, taught) as bar:
            member, *_ = in_threads(work, range(len(taught)), n_jobs)
        spread = float(scores.var() + learnt.var() / count / 3) ** 0.5 or 1.0
        ensemble = self.ensemble
        ensemble.members[name], ensemble.views[name], ensemble.spreads[name] = member, view, spread
        self.scores[name], self.priors[name] = scores / spread, prior
