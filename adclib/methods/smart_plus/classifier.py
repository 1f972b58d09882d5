"""SMART+: SMART's idea, with members that see different representations of the text."""

from dataclasses import KW_ONLY
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from adclib.common import (
    Array,
    MostProbableMixin,
    Record,
    TextEstimator,
    Texts,
    check_count,
    check_option,
    check_texts,
    stores_parameters,
    text_array,
)
from adclib.methods.smart_plus import (
    combiner,
    copies,
    encoders,
    familiarity,
    inspection,
    model_file,
    stacking,
)
from adclib.methods.smart_plus.self_training import MOST_UNLABELLED, candidates
from adclib.methods.smart_plus.shortcut import Shortcut
from adclib.methods.smart_plus.terms import is_blank
from adclib.neighbors.cosine import check_backend
from adclib.representations.embeddings import LEAST_TOKENS, SentenceEmbedder
from adclib.representations.language import guess_language
from adclib.representations.words import LANGUAGES
from adclib.targets import check_members, encode_labels, seed_from
from adclib.threads import blas_for
from adclib.twins import twin_groups

QUERIES_PER_BLOCK = 10_000  # their views then take some tens of megabytes


@stores_parameters
class SmartPlusClassifier(MostProbableMixin, TextEstimator):
    """The classifier that we recommend for real work. It takes raw texts.

    Its members see words, bigrams, characters, embeddings and the classes'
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
        Where `familiarity` and `explain` search for neighbours.
    max_tokens : "auto" or int
        How far the first model reads; the others read half as far. "auto" is 512 on a small
        corpus, and falls to 96 on a large one of long texts.
    tune : bool
        If all the texts have up to about 11,000 tokens, add a member that tunes the first model.
    shortcut : bool
        Embed a new text only if the word members are unsure of it, where that is safe out of fold.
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
    oof_proba_ : array (training texts, classes), as if each text were new
    oof_confidence_, oof_right_ : arrays, its top probability and whether that class is the label
    groups_ : array, a number for each set of texts that the inner folds kept together
    models_ : dict of each embedding model to its revision
    max_tokens_, n_truncated_ : the first model's limit, and the training texts cut there
    n_unlabelled_ : the unlabelled texts that were used
    embedded_share_ : the share of texts that the shortcut leaves to be embedded, out of fold
    validation_ : the rows with text as the next table would bring them, where a row may be a copy
        of a training row. It has their `shares`, `codes`, `groups` and `familiarity`.
    metadata_ : dict, yours to fill; `save` keeps it

    Examples
    --------
    >>> texts = ["goal in the last minute", "a late goal", "stocks fell", "stocks rose again"]
    >>> plus = SmartPlusClassifier(model=None).fit(texts, ["sport", "sport", "money", "money"])
    >>> plus.predict(["what a goal"]).tolist()
    ['sport']
    """

    model: str | list[str] | None = "auto"
    _: KW_ONLY
    language: str | None = "auto"
    extra_members: list[tuple[str, Any]] | None = None
    k: int = 20
    precision: str = "auto"
    backend: str = "auto"
    max_tokens: int | str = "auto"
    tune: bool = True
    shortcut: bool = True
    near_twins: bool = True
    n_jobs: int | None = None
    random_state: Any = 0

    def fit(self, X: Texts, y: Any, groups: Any = None, unlabelled: Texts = ()) -> Self:
        """Train on the texts X. Texts that share one of the `groups` share an inner fold.

        Some members also learn from up to 5,000 `unlabelled` texts of the same kind, by guessing
        their labels. Guesses count in none of the figures out of fold.
        """
        texts, extra = text_array(X), self._checked_members()
        self.classes_, codes = encode_labels(texts, y)
        self.groups_, self.language_ = self._groups(texts, groups), self._language(texts)
        seed, pool = seed_from(self.random_state), np.array(check_texts(unlabelled), object)
        if len(pool):
            pool = pool[candidates(pool, texts, MOST_UNLABELLED)]
        embedders, self.n_unlabelled_ = self.embedders(every := np.r_[texts, pool]), len(pool)
        stack = stacking.Stacking(texts, codes, self.groups_, seed, self.n_jobs, pool)
        stack.add_words(extra, self.classes_)
        self.max_tokens_, self.n_truncated_ = None, 0
        if embedders:
            stack.add_embeddings(embedders, self.classes_, self.tune and encoders.plan(every)[1])
            self.max_tokens_ = embedders[0].max_tokens
            self.n_truncated_ = embedders[0].count_truncated(texts)
        if len(pool):
            stack.add_self_trained()
        self.models_ = {embedder.model: embedder.revision for embedder in embedders}
        self.ensemble_, self.fallback_ = stack.ensemble, None
        self.metadata_: Record = {}

        self.combiner_, self.oof_proba_ = combiner.cross_fit(stack, self.members_)
        self.oof_scores_ = np.dstack([stack.scores[name] for name in self.members_])
        self.hits_ = self.oof_scores_.argmax(axis=1) == codes[:, None]
        self.oof_confidence_ = self.oof_proba_.max(axis=1)
        self.oof_right_ = self.oof_proba_.argmax(axis=1) == codes
        self.shortcut_, self.embedded_share_ = None, float(bool(embedders))
        if embedders and self.shortcut:
            self.shortcut_, self.embedded_share_ = Shortcut.learn(stack, self.oof_proba_)
        rows = stack.X["uncentred" if embedders else "words"][: len(texts)]
        self.word_rows_ = None if embedders else rows
        self.familiarity_ = familiarity.Familiarity(rows if embedders else None, codes)
        familiar = self.familiarity_.calibrate(stack, self.oof_proba_, self.backend)
        self.validation_, self.copies_ = copies.validate(stack, self.oof_proba_, familiar, groups)
        return self

    @property
    def members_(self) -> Record:
        return self.ensemble_.members

    def embedders(self, X: Texts) -> list[SentenceEmbedder]:
        """The embedders that a fit on these texts starts with. It loads none, and needs no fit."""
        texts = text_array(X)
        if self.max_tokens != "auto":
            check_count("max_tokens", self.max_tokens, LEAST_TOKENS)
        names = np.ravel(self.model or []).tolist()
        if names == ["auto"]:
            names = encoders.ENGLISH if self._language(texts) == "english" else encoders.OTHERS
        if not all(isinstance(name, str | Path) for name in names):
            raise ValueError(
                f"model must be a name, a folder or a list of them, got {self.model!r}."
            )
        limit = encoders.plan(texts)[0] if self.max_tokens == "auto" else self.max_tokens
        return encoders.embedders(names, int(limit), self.precision)

    def predict_proba(self, X: Texts) -> Array:
        """Probabilities per class. The largest is calibrated: it is the chance of being right."""
        return np.vstack([self._answer(texts)[0] for texts in self._blocks(X)])

    def familiarity(self, X: Texts) -> Array:
        """From 1 for a text like the training texts to 0 for a blank, gibberish or another script.

        One ordinary text in twenty is under a half, and so are most on other subjects.
        """
        return self.assess(X)[1]

    def assess(self, X: Texts) -> tuple[Array, Array]:
        """The probabilities, without the shortcut, and `familiarity`, at the cost of one."""
        answers = [self._answer(texts, assess=True) for texts in self._blocks(X)]
        shares, familiar = zip(*answers, strict=True)
        return np.vstack(shares), np.hstack(familiar)

    def has_learnt(self, X: Texts) -> Array:
        """Whether each text was among the labelled ones. A file of version 1 cannot tell."""
        texts = np.hstack(self._blocks(X))
        whole = self.ensemble_.word_scores(texts, self.n_jobs)[1].get("whole")
        return np.zeros(len(texts), bool) if whole is None else whole.sum(axis=1) > 0

    def member_scores(self, X: Texts) -> Array:
        """Every member's class scores, centred and scaled: (texts, classes, members)."""
        return np.vstack(
            [self.ensemble_.scores(self.ensemble_.all_views(t)) for t in self._blocks(X)]
        )

    def top_words(self, X: Texts, n: int = 5) -> list[list[str]]:
        """For each text, up to `n` of its words that speak most for its predicted label."""
        check_count("n", n)
        return inspection.top_words(self, text_array(X), n)

    def explain(self, X: Texts) -> pd.DataFrame:
        """The same table as `SmartClassifier.explain`, from every member whatever the shortcut.

        A weight multiplies a member's scores. Hits are among the `k` nearest training texts.
        """
        return inspection.explain(self, text_array(X))

    def save(self, path: str | Path, metadata: Record | None = None) -> None:
        """Write a file of arrays and JSON for `load_model`, whole or not at all.

        `metadata` is anything that JSON can hold; it comes back in `metadata_`.
        """
        check_is_fitted(self, "validation_")
        model_file.write(Path(path), self, metadata or {})

    def _checked_members(self) -> Record:
        check_count("k", self.k)
        check_backend(self.backend)
        extra = check_members("extra_members", self.extra_members) if self.extra_members else {}
        for name in {*stacking.MEMBERS, "embedding_names", "tuned_lda"} & set(extra):
            raise ValueError(f"The name {name!r} belongs to a built-in member; pick another.")
        return extra

    def _language(self, texts: Any) -> str | None:
        check_option("language", self.language, ("auto", None, *LANGUAGES))
        return guess_language(texts) if self.language == "auto" else self.language

    def _groups(self, texts: Array, groups: Any) -> Array:
        """Twins share a fold, or the members would be judged on texts that they have learnt."""
        check_consistent_length(texts, groups)
        for missing in np.flatnonzero(pd.Series(groups, dtype=object).isna()):
            raise ValueError(f"Document {missing} has no group; expected one for each.")
        together = twin_groups(texts, self.near_twins, groups)
        if len(set(together[~is_blank(texts)])) < 2:
            raise ValueError(
                "There is nothing to learn: the documents are blank, or all have the same text or "
                "group. Expected at least 2 groups that share no text."
            )
        return together

    def _blocks(self, X: Texts) -> list[Array]:
        check_is_fitted(self, "validation_")
        texts = text_array(X)
        return np.array_split(texts, 1 + len(texts) // QUERIES_PER_BLOCK)

    def _answer(self, texts: Array, assess: bool = False) -> tuple[Array, Any]:
        """The probabilities, and to `assess` the texts, their familiarity."""
        scores, X = self.ensemble_.word_scores(texts, self.n_jobs)
        shares, rest = np.empty(scores.shape[:2]), np.arange(len(texts))
        if self.shortcut_ and self.shortcut and not assess:
            shares, unsure = self.shortcut_.answer(scores, X)
            rest, scores = rest[unsure], scores[unsure]
        if len(rest):
            if embedded := self.ensemble_.embedding_views(texts[rest]):
                with blas_for(len(rest)):
                    scores, X = np.dstack([scores, self.ensemble_.scores(embedded)]), X | embedded
            shares[rest] = self.combiner_.probabilities(scores)

        if self.fallback_:
            shares = model_file.as_in_version_1(shares, X, texts, *self.fallback_)
        else:
            rows, originals = X["whole"].nonzero()
            shares[rows] = self.copies_[originals]
        return shares, assess and self.familiarity_.of(X, shares, self.backend) * ~is_blank(texts)


def load_model(path: str | Path, model: Any = None) -> SmartPlusClassifier:
    """Open a file that `SmartPlusClassifier.save` wrote. No code in it is run, and none unpickled.

    `model` is a folder or a name, or a list of them, to take the file's encoders from, in their
    order. Without it, any but the default encoders must be on disk.

    Raises ValueError if the file is damaged or from a later release, and OSError if it or one of
    its encoders cannot be had.
    """
    return model_file.read(Path(path), SmartPlusClassifier(), np.ravel(model or []).tolist())
