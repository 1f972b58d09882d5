"""SMART+: SMART's idea, with members that see different representations of the text."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from adclib.common import Array, Matrix, TextEstimator, check_count, check_option, check_texts
from adclib.methods.explanation import explanation
from adclib.methods.smart_plus import combiner, encoders, model_file
from adclib.methods.smart_plus.combiner import Combiner
from adclib.methods.smart_plus.members import to_half_precision
from adclib.methods.smart_plus.panel import BUILT_IN, TEXTS, Training, in_threads
from adclib.methods.smart_plus.terms import BLANK, VIEWS, known_share
from adclib.methods.smart_plus.top_words import top_words
from adclib.neighbors.cosine import CosineNeighbors, check_backend
from adclib.neighbors.region import Region
from adclib.representations import models
from adclib.representations.embeddings import LEAST_TOKENS, SentenceEmbedder
from adclib.representations.language import guess_language
from adclib.representations.words import LANGUAGES
from adclib.targets import check_members, encode_labels, seed_from
from adclib.twins import joined, twin_groups

QUERIES_PER_BLOCK = 5_000
LEAST_TRUST = 0.01  # in a strange text: enough to choose among classes of one size
SAVED = {  # the other fitted attributes are large, or too close to the training texts
    *("classes_", "class_shares_", "language_", "models_", "max_tokens_", "n_truncated_", "panel_"),
    *("combiner_", "word_combiner_", "doubt_", "embedded_share_", "least_known_"),
    *("hits_", "groups_", "oof_confidence_", "oof_right_"),
}


class SmartPlusClassifier(ClassifierMixin, TextEstimator):
    """The classifier that we recommend for real work. It takes raw texts.

    Its members see words, bigrams, characters, the text's opening, its embeddings and the classes'
    names, so give labels as they were typed. Every training text gets the members' class scores out
    of fold, and a combiner learns from those how far to trust each. docs/smart_plus.md has more.

    Parameters
    ----------
    model : "auto", str, list of str or None
        The embedding models, as names or folders. "auto" is e5-small-v2 with all-MiniLM-L6-v2 for
        English, and a multilingual MiniLM otherwise. None uses words alone, and downloads nothing.
    language : "auto", str or None
        Picks the "auto" model. "auto" tells it from the texts.
    extra_members : list of (name, estimator) or None
        Classifiers of raw texts, usually pipelines. Each is fitted six times.
    k : int
        Neighbours that `explain` lists, and counts each member's hits among.
    precision : {"auto", "full"}
        As in `SentenceEmbedder`.
    backend : {"auto", "cpu", "torch", "cuml"}
        Where `explain` finds the neighbours.
    max_tokens : "auto" or int
        How far the first model reads; the others read half as far. "auto" is 512 where that is
        cheap, or where words leave errors among five classes or fewer; down to 96 elsewhere.
    tune : bool
        On a small corpus of short texts, add a member that tunes the first model for some seconds.
    shortcut : bool
        Embed a new text only if the word members are in doubt, where that is safe out of fold.
    near_twins : bool
        Keep near copies of a text in one inner fold, as identical texts always are.
    n_jobs : int or None
        Threads for words, members and folds; -1 is all cores. It changes no result. Embedding
        uses all of torch's threads in any case.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, language_
    members_ : dict of name to fitted member
    combiner_ : has `weights` (classes, members) and `bias` (classes,), for `member_scores`
    hits_ : array (training texts, members), whether each member is right out of fold
    oof_scores_ : array (training texts, classes, members), as `member_scores` but out of fold
    oof_proba_ : array (training texts, classes), out of fold for members and combiner alike
    oof_confidence_, oof_right_ : arrays, its top probability and whether that class is the label
    groups_ : array, a number for each set of texts that the inner folds kept together
    models_ : dict of each embedding model to its revision
    max_tokens_, n_truncated_ : the first model's limit, and the training texts cut there
    doubt_ : the word members' confidence up to which a text is embedded
    embedded_share_ : the share of texts that are, out of fold
    metadata_ : dict, yours to fill; `save` keeps it

    Examples
    --------
    >>> texts = ["goal in the last minute", "a late goal", "stocks fell", "stocks rose again"]
    >>> plus = SmartPlusClassifier(model=None).fit(texts, ["sport", "sport", "money", "money"])
    >>> plus.predict(["what a goal"]).tolist()
    ['sport']
    """

    def __init__(
        self,
        model: str | list[str] | None = "auto",
        *,
        language: str | None = "auto",
        extra_members: list[tuple[str, Any]] | None = None,
        k: int = 20,
        precision: str = "auto",
        backend: str = "auto",
        max_tokens: int | str = "auto",
        tune: bool = True,
        shortcut: bool = True,
        near_twins: bool = True,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.language = language
        self.extra_members = extra_members
        self.k = k
        self.precision = precision
        self.backend = backend
        self.max_tokens = max_tokens
        self.tune = tune
        self.shortcut = shortcut
        self.near_twins = near_twins
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: Any, groups: Any = None) -> Self:
        """Train on the texts X. Texts that share one of the `groups` share an inner fold."""
        texts, extra = check_texts(X), self._checked_members()
        classes, codes = encode_labels(texts, y)
        together, embedders = self._groups(texts, groups), self.embedders(texts)
        training = Training(
            texts, classes, codes, together, seed_from(self.random_state), self._run
        )
        training.add_words(extra)
        quick = len(training.scores)
        if embedders:
            training.add_embeddings(embedders, self.max_tokens == "auto", self.tune)

        self.classes_, self.groups_, self.language_ = classes, together, self._language(texts)
        self.panel_, self.n_truncated_ = training.panel, training.truncated
        self.models_ = {embedder.model: embedder.revision for embedder in embedders}
        self.max_tokens_ = embedders[0].max_tokens if embedders else None
        self.word_rows_ = None if embedders else training.X["words"]
        self.metadata_: dict[str, Any] = {}
        self.oof_scores_ = np.stack(list(training.scores.values()), axis=-1, dtype=np.float32)
        self.hits_ = self.oof_scores_.argmax(axis=1) == codes[:, None]
        self._fit_answers(training, quick)
        self._run(to_half_precision, list(self.members_.values()))
        return self

    def _fit_answers(self, training: Training, quick: int) -> None:
        """Learn what turns scores into answers, given how many members need no encoder."""
        codes, known = training.codes, known_share(training.X, training.splits)
        self.class_shares_ = np.bincount(codes) / len(codes)
        filled = known[[not BLANK.fullmatch(text) for text in training.texts]]
        self.least_known_ = float(min(np.quantile(filled, 0.02), np.median(filled) / 2))
        trust = self._trust(training.texts, known)

        def learn(count: int | None) -> tuple[Combiner, Array]:
            scores, prior = self.oof_scores_[..., :count], np.array([*training.priors.values()])
            usable, splits = training.usable, training.splits
            return combiner.cross_fit(scores, codes, usable, prior[:count], splits, self._run)

        self.combiner_, full = learn(None)
        self.word_combiner_, words, self.doubt_ = self.combiner_, full, 1.0
        if self.models_ and self.shortcut:
            self.word_combiner_, words = learn(quick)
            self.doubt_ = combiner.doubt(words[training.usable], full[training.usable])
        unsure = words.max(axis=1) <= self.doubt_
        self.embedded_share_ = float(unsure.mean()) if self.models_ else 0.0
        self.oof_proba_ = self._hedged(np.where(unsure[:, None], full, words), trust)
        self.oof_confidence_ = self.oof_proba_.max(axis=1)
        self.oof_right_ = self.oof_proba_.argmax(axis=1) == codes

    @property
    def members_(self) -> dict[str, Any]:
        return self.panel_.members

    def embedders(self, X: Iterable[str]) -> list[SentenceEmbedder]:
        """The embedders that a fit on these texts starts with. It loads none, and needs no fit."""
        texts = check_texts(X)
        check_option("precision", self.precision, ("auto", "full"))
        if self.max_tokens != "auto":
            check_count("max_tokens", self.max_tokens, LEAST_TOKENS)
        names: Any = self.model or []
        if names == "auto":
            names = encoders.default_models(self._language(texts))
        names = names if isinstance(names, list | tuple) else [names]
        if not all(isinstance(name, str | Path) for name in names):
            raise ValueError(
                f"model must be a name, a folder or a list of them, got {self.model!r}."
            )
        limit = encoders.affordable_limit(texts) if self.max_tokens == "auto" else self.max_tokens
        return encoders.embedders(names, int(limit), self.precision)

    def predict(self, X: Iterable[str]) -> Array:
        """The most probable label of each text."""
        choices = [self._answer(texts, views).argmax(axis=1) for texts, views in self._blocks(X)]
        return self.classes_[np.concatenate(choices)]

    def predict_proba(self, X: Iterable[str]) -> Array:
        """Probabilities per class. The largest is calibrated: it is the chance of being right."""
        return np.vstack([self._answer(texts, views) for texts, views in self._blocks(X)])

    def familiarity(self, X: Iterable[str]) -> Array:
        """1 for a text like the training texts, down to 0 for a blank, gibberish or another script.

        As it falls, the text's probabilities move to the classes' shares.
        """
        return np.hstack([self._trust(texts, known_share(V)) for texts, V in self._blocks(X)])

    def member_scores(self, X: Iterable[str]) -> Array:
        """Every member's class scores, centred and scaled: (texts, classes, members)."""
        parts, panel = self._blocks(X), self.panel_
        return np.vstack([panel.scores(V | panel.embedding_views(texts)) for texts, V in parts])

    def stages(self, X: Iterable[str]) -> dict[str, Array]:
        """Probabilities after each step of the design, from one member to `predict_proba`."""
        texts = check_texts(X)
        scores = self.member_scores(texts)
        votes = np.eye(len(self.classes_), dtype=bool)[scores.argmax(axis=1)]
        on_words = [view in (*VIEWS, TEXTS) for view in self.panel_.views.values()]
        ballots = {"one word member": votes[:, :1], "vote of word members": votes[:, on_words]}
        if self.models_:
            ballots["vote with embeddings"] = votes
        return {step: cast.mean(axis=1) for step, cast in ballots.items()} | {
            "learnt weights": self.combiner_.probabilities(scores, shifted=False),
            "calibrated": self.combiner_.probabilities(scores),
            "SMART+": self.predict_proba(texts),
        }

    def top_words(self, X: Iterable[str], n: int = 5) -> list[list[str]]:
        """For each text, up to `n` of its words that speak most for its predicted label."""
        check_count("n", n)
        found = []
        for texts, views in self._blocks(X):
            choices = self._answer(texts, views).argmax(axis=1)
            found += top_words(self.panel_, self.combiner_.weights, texts, views, choices, n)
        return found

    def explain(self, X: Iterable[str]) -> pd.DataFrame:
        """The same table as `SmartClassifier.explain`, from every member whatever the shortcut.

        A weight multiplies a member's scores. Hits are counted among the `k` nearest training
        texts, which a model loaded from a file can find only if it has embeddings.
        """
        tables, first = [], 0
        for texts, views in self._blocks(X):
            labels = self.classes_[self._answer(texts, views).argmax(axis=1)]
            views |= self.panel_.embedding_views(texts)
            votes, region = self.panel_.scores(views).argmax(axis=1), self._region(views)
            weights = np.take_along_axis(self.combiner_.weights, votes, axis=0)
            names, cast, hits = list(self.members_), self.classes_[votes], region.sum(self.hits_)
            tables.append(explanation(names, cast, hits, weights, labels, region, first))
            first += len(texts)
        return pd.concat(tables, ignore_index=True)

    def save(self, path: str | Path, metadata: dict[str, Any] | None = None) -> None:
        """Write a file of arrays and JSON for `load_model`, whole or not at all.

        `metadata` is anything that JSON can hold; it comes back in `metadata_`.
        """
        check_is_fitted(self, "oof_right_")
        if own := [name for name, view in self.panel_.views.items() if view == TEXTS]:
            raise ValueError(
                f"A model with extra_members ({', '.join(map(str, own))}) cannot be saved: a model "
                "file holds only arrays and JSON, and these are code. Use pickle for it."
            )
        fitted = {name: getattr(self, name) for name in sorted(SAVED)}
        metadata = self.metadata_ | (metadata or {})
        settings = self.get_params(deep=False) | {"random_state": seed_from(self.random_state)}
        model_file.write(Path(path), {"settings": settings, "fitted": fitted}, metadata)

    @property
    def _run(self) -> Any:
        return partial(in_threads, self.n_jobs)

    def _checked_members(self) -> list[tuple[str, Any]]:
        check_count("k", self.k)
        check_backend(self.backend)
        extra = check_members("extra_members", self.extra_members) if self.extra_members else []
        for name in BUILT_IN.intersection(name for name, _ in extra):
            raise ValueError(f"The name {name!r} belongs to a built-in member; pick another.")
        return extra

    def _language(self, texts: list[str]) -> str | None:
        check_option("language", self.language, ("auto", None, *LANGUAGES))
        return guess_language(texts) if self.language == "auto" else self.language

    def _groups(self, texts: list[str], groups: Any) -> Array:
        """Twins share a fold, or the members would be judged on texts that they have learnt."""
        together = twin_groups(texts, self.near_twins)
        if together.max() == 0:
            raise ValueError("Every document has the same text, so there is nothing to learn.")
        if all(BLANK.fullmatch(text) for text in texts):
            raise ValueError("The vocabulary is empty: the documents hold no words.")
        if groups is not None:
            check_consistent_length(texts, groups)
            if len(missing := np.flatnonzero(pd.isna(np.asarray(groups, object)))):
                raise ValueError(f"Document {missing[0]} has no group; expected one for each.")
            together = joined(together, groups)
            if together.max() == 0:
                raise ValueError("Expected at least 2 groups that share no text, got 1.")
        return together

    def _blocks(self, X: Iterable[str]) -> Iterator[tuple[list[str], dict[str, Matrix]]]:
        """Some texts at a time, with their word views."""
        check_is_fitted(self, "oof_right_")
        texts = check_texts(X)
        if not texts:
            raise ValueError("Expected at least one document, got none.")
        parts = (texts[rows] for rows in gen_batches(len(texts), QUERIES_PER_BLOCK))
        return ((part, self.panel_.word_views(part, self._run)) for part in parts)

    def _answer(self, texts: list[str], views: dict[str, Matrix]) -> Array:
        """Ask the word members, and the others too where those are in doubt."""
        scores = self.panel_.scores(views)
        if self.models_ and (self.doubt_ == 1 or not self.shortcut):
            shares, unsure = np.empty(scores.shape[:2]), np.arange(len(texts))
        else:
            shares = self.word_combiner_.probabilities(scores)
            unsure = np.flatnonzero(shares.max(axis=1) <= self.doubt_)
        if self.models_ and len(unsure):
            more = self.panel_.scores(self.panel_.embedding_views([texts[i] for i in unsure]))
            shares[unsure] = self.combiner_.probabilities(np.dstack([scores[unsure], more]))
        return self._hedged(shares, self._trust(texts, known_share(views)))

    def _trust(self, texts: Iterable[str], known: Array) -> Array:
        """Whole down to what nearly every training text shares with the rest; none at half that."""
        trust = (2 * (known + 1e-6) / (self.least_known_ + 1e-6) - 1).clip(LEAST_TRUST, 1)
        return np.where([bool(BLANK.fullmatch(text)) for text in texts], 0, trust)

    def _hedged(self, shares: Array, trust: Array) -> Array:
        return trust[:, None] * shares + (1 - trust[:, None]) * self.class_shares_

    def _region(self, views: dict[str, Matrix]) -> Region:
        rows, queries = getattr(self, "word_rows_", None), views["words"]
        if self.models_:
            rows, queries = self.members_["embedding_nearest"].rows, views["embedding"]
        if rows is None:
            return Region(*np.zeros((2, queries.shape[0], 0), dtype=np.intp))
        index = CosineNeighbors(
            min(self.k, rows.shape[0]), backend=self.backend, n_jobs=self.n_jobs
        )
        return Region(*index.fit(rows).most_similar(queries))


def load_model(path: str | Path) -> SmartPlusClassifier:
    """Open a file that `SmartPlusClassifier.save` wrote. No code in it is run, and none unpickled.

    Raises ValueError if the file is damaged or from a later release, and OSError if it or one of
    its embedding models cannot be had.
    """
    with model_file.reading(Path(path)) as (content, metadata):
        plus = SmartPlusClassifier(**content["settings"])
        plus.__dict__.update({name: content["fitted"][name] for name in SAVED}, metadata_=metadata)
    for name, revision in plus.models_.items():
        models.revision(name, revision)
    return plus
