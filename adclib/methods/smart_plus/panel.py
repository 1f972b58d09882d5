"""Who sits on SMART+'s panel, and how its members come to score texts that they have not seen."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from adclib.common import Array, Matrix, progress, thread_pools
from adclib.methods.smart_plus import members, tuning
from adclib.methods.smart_plus.encoders import LIMITS, Encoders, readable_names
from adclib.methods.smart_plus.terms import Run, Words
from adclib.representations import models
from adclib.representations.embeddings import SentenceEmbedder
from adclib.splits import Split, stratified_folds
from adclib.targets import blaming

FOLDS, TUNING_FOLDS = 5, 3
FEW_CLASSES, SETTLED = 5, 0.97
MOST_TERMS, MOST_WEIGHTS = 600_000, 20_000_000  # of a view, and of a member
TEXTS, TUNED = "texts", "texts to tune on"  # the views of members that read for themselves
NAME_SEATS = {"embedding_names": ("embedding", 0.25), "first_names": ("first", 0.45)}


def in_turn(work: Callable[..., Any], items: Sequence[Any]) -> list[Any]:
    return [work(item) for item in items]


def in_threads(n_jobs: int | None, work: Callable[..., Any], items: Sequence[Any]) -> list[Any]:
    """Each item gets one thread, in BLAS too, so that sums are rounded alike for any `n_jobs`."""
    if len(items) == 1:
        return in_turn(work, items)
    with thread_pools().limit(limits=1, user_api="blas"):
        return Parallel(n_jobs, require="sharedmem", batch_size=1)(map(delayed(work), items))


class Seat(NamedTuple):
    """A member's view, its weight before any evidence, and how it learns."""

    view: str
    prior: float
    learn: Callable[[Matrix, Array], Any]


def word_seats(labels_per_class: float, seed: int) -> dict[str, Seat]:
    """Words are of little use until each class has shown many of its own."""
    share = 0.02 + 0.12 * labels_per_class / (labels_per_class + 50)
    svm, nbsvm = partial(members.svm, seed=seed), partial(members.nbsvm, seed=seed)
    return {
        "words_svm": Seat("words", share, svm),
        "words_bayes": Seat("words", share / 2, members.bayes),
        "bigrams_nbsvm": Seat("bigrams", share, nbsvm),
        "bigrams_bayes": Seat("bigrams", share / 2, members.bayes),
        "rare_svm": Seat("bigrams", share / 4, partial(members.rare_svm, seed=seed)),
        "characters_svm": Seat("characters", share, svm),
        "opening_svm": Seat("opening", share / 2, svm),
    }


def embedding_seats(views: Collection[str], seed: int) -> dict[str, Seat]:
    seats = {
        "embedding_lda": Seat("embedding", 0.25 if "first" in views else 0.8, members.lda),
        "embedding_rbf": Seat("embedding", 0.12, partial(members.rbf, seed=seed)),
        "embedding_nearest": Seat("embedding", 0.08, members.nearest),
        "first_lda": Seat("first", 0.55, members.lda),
        "inner_lda": Seat("inner", 0.25, members.lda),
    }
    return {name: seat for name, seat in seats.items() if seat.view in views}


BUILT_IN = {*word_seats(1, 0), *embedding_seats(("embedding", "first", "inner"), 0), *NAME_SEATS}
BUILT_IN.add("tuned_lda")


@dataclass
class Panel:
    """The views, and the fitted members by name. Those that need no encoder come first."""

    words: Words
    encoders: Encoders | None = None
    members: dict[str, Any] = field(default_factory=dict)
    views: dict[str, str] = field(default_factory=dict)
    spreads: dict[str, float] = field(default_factory=dict)  # of each one's out-of-fold scores

    def word_views(self, texts: list[str], run: Run) -> dict[str, Matrix]:
        return self.words.views(texts, run) | {TEXTS: np.array(texts, dtype=object)}

    def embedding_views(self, texts: list[str]) -> dict[str, Matrix]:
        if self.encoders is None:
            return {}
        return self.encoders.views(self.encoders.embed(texts)) | {TUNED: np.array(texts, object)}

    def scores(self, X: dict[str, Matrix]) -> Array:
        """From the members whose views are given: (texts, classes, members), centred and scaled."""
        columns = [
            _centred(_scores(member, X[self.views[name]])) / self.spreads[name]
            for name, member in self.members.items()
            if self.views[name] in X
        ]
        return np.stack(columns, axis=-1, dtype=np.float32)


class Training:
    """Fills a panel, and keeps each member's scores from the folds that a text is not in."""

    def __init__(
        self, texts: list[str], classes: Array, codes: Array, groups: Array, seed: int, run: Run
    ) -> None:
        self.texts, self.classes, self.codes = np.array(texts, object), classes, codes
        self.groups, self.seed, self.run = groups, seed, run
        self.splits = self._folds(FOLDS)
        self.usable = np.zeros(len(texts), dtype=bool)  # its members had seen its class
        for train, held in self.splits:
            self.usable[held] = np.isin(codes[held], codes[train]) & (np.ptp(codes[train]) > 0)
        self.scores: dict[str, Array] = {}
        self.priors: dict[str, float] = {}
        words, self.X = Words.learn(texts, min(MOST_TERMS, MOST_WEIGHTS // len(classes)), run)
        self.panel, self.truncated = Panel(words), 0

    def add_words(self, extra: list[tuple[str, Any]]) -> None:
        """Seat the members that need no encoder of ours: those on words, and the user's."""
        self.X[TEXTS] = self.texts
        seats = word_seats(len(self.codes) / len(self.classes), self.seed)
        self._seat(seats, self.splits, self.run)
        for name, estimator in extra:
            with blaming(name):  # one at a time, as not every estimator is safe in threads
                self._seat({name: Seat(TEXTS, 0.2, partial(_fitted, estimator))}, self.splits)

    def add_embeddings(self, embedders: list[SentenceEmbedder], read_on: bool, tune: bool) -> None:
        """Seat the members on embeddings, on the classes' names, and on a tuned encoder."""
        first, texts = embedders[0], self.texts.tolist()
        for embedder in embedders:
            embedder.revision = models.revision(embedder.model)
        if read_on and self._rewards_reading():
            first.max_tokens = LIMITS[0]
        vectors, cut = first.embed(texts)
        self.truncated = int(cut.sum())
        every = [vectors, *(embedder.embed(texts)[0] for embedder in embedders[1:])]
        encoders = Encoders([e.get_params() for e in embedders], [v.mean(axis=0) for v in every])
        self.panel.encoders, views = encoders, encoders.views(every)
        self.X |= views
        self._seat(embedding_seats(views, self.seed), self.splits, self.run)

        if names := readable_names(self.classes):  # these two learn nothing, so need no folds
            named, none = encoders.views_of_names(names), np.zeros(len(names), np.float32)
            for name, (view, prior) in NAME_SEATS.items():
                if view in views:
                    member = members.Linear(named[view].T.copy(), none)
                    self._keep(name, view, prior, member, member.decision_function(views[view]))

        tune = tune and "inner" in views  # only then is it a BERT whose blocks we can reach
        if tune and tuning.affordable(texts, self.codes) and self._rewards_tuning():
            self.X[TUNED] = self.texts
            learn = partial(tuning.tuned, embedder=first, seed=self.seed)
            self._seat({"tuned_lda": Seat(TUNED, 0.4, learn)}, self._folds(TUNING_FOLDS))

    def _folds(self, folds: int) -> list[Split]:
        count = min(folds, self.groups.max() + 1)
        return stratified_folds(self.codes, count, self.seed, self.groups)

    def _rewards_reading(self) -> bool:
        """Whether whole texts are worth embedding. A topic shows early, but a verdict may come
        anywhere; and verdicts come in few classes, which words alone do not settle.
        """
        best = max(np.mean(s.argmax(axis=1) == self.codes) for s in self.scores.values())
        return len(self.classes) <= FEW_CLASSES and bool(best < SETTLED)

    def _rewards_tuning(self) -> bool:
        """Whether tuning may help. Between two classes it does only if the encoder's output loses
        what tells them apart, which shows in the words or the inner layers doing better.
        """
        rows = np.arange(len(self.codes))
        margins = {name: scores[rows, self.codes].mean() for name, scores in self.scores.items()}
        best = self.panel.views[max(margins, key=lambda name: margins[name])]
        return len(self.classes) > 2 or best not in ("embedding", "first")

    def _seat(self, seats: dict[str, Seat], splits: list[Split], run: Run = in_turn) -> None:
        def work(job: tuple[Seat, Split | None]) -> Any:
            seat, split = job
            X = self.X[seat.view]
            done = self._try(seat, X, *split) if split else self._learn(seat, X, self.codes)
            bar.update()
            return done

        jobs = [(seat, split) for seat in seats.values() for split in (None, *splits)]
        with progress("SMART+", len(jobs)) as bar:
            results = iter(run(work, jobs))
        for name, seat in seats.items():
            member, scores = next(results), np.zeros((len(self.codes), len(self.classes)), "f4")
            for _, held in splits:
                scores[held] = next(results)
            self._keep(name, seat.view, seat.prior, member, scores)

    def _learn(self, seat: Seat, X: Matrix, codes: Array) -> Any:
        """Our members get codes with no gaps, and a user's gets the labels."""
        y = self.classes[codes] if seat.view == TEXTS else np.unique(codes, return_inverse=True)[1]
        return seat.learn(X, y)

    def _try(self, seat: Seat, X: Matrix, train: Array, held: Array) -> Array:
        """Scores of the held rows. A class that the member never saw gets its lowest score."""
        present = np.unique(self.codes[train])
        scores = np.zeros((len(held), len(self.classes)), np.float32)
        if len(present) > 1:
            own = _scores(self._learn(seat, X[train], self.codes[train]), X[held])
            scores[:] = own.min(axis=1, keepdims=True)
            scores[:, present] = own
        return scores

    def _keep(self, name: str, view: str, prior: float, member: Any, scores: Array) -> None:
        scores = _centred(scores)
        # A few held-out texts may share no word with the rest, where the next text will. So the
        # scores of texts that the member has learnt count as three tenths of one more.
        learnt = _centred(_scores(member, self.X[view][:: 1 + len(scores) // 20]))
        spread = float(scores.var(dtype=np.float64) + 0.3 * learnt.var() / len(scores)) ** 0.5
        panel, spread = self.panel, spread if spread > 1e-6 else 1.0
        panel.members[name], panel.views[name], panel.spreads[name] = member, view, spread
        self.scores[name], self.priors[name] = scores / spread, prior


def _fitted(estimator: Any, texts: Array, labels: Array) -> Any:
    return clone(estimator).fit(texts, labels)


def _scores(member: Any, X: Matrix) -> Array:
    """A column for each class that the member knows, in the order of the labels."""
    if hasattr(member, "decision_function"):
        own = member.decision_function(X)
        own = np.column_stack([-own, own]) if own.ndim == 1 else own
    elif hasattr(member, "predict_proba"):
        own = np.log(member.predict_proba(X) + 1e-3)
    else:
        own = (member.predict(X)[:, None] == member.classes_).astype(float)
    return own[:, np.argsort(member.classes_)] if hasattr(member, "classes_") else own


def _centred(scores: Array) -> Array:
    return scores - scores.mean(axis=1, keepdims=True)
