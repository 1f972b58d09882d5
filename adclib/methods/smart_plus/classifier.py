"""SMART+: SMART's idea, with members that see different representations of the text."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from adclib.common import Array, TextEstimator, check_count, check_texts
from adclib.methods.explanation import explanation
from adclib.methods.smart_plus import views
from adclib.methods.smart_plus.combiner import Combiner, hit_rates
from adclib.methods.smart_plus.panel import TEXTS, Evidence, Panel
from adclib.neighbors.cosine import check_backend
from adclib.representations.embeddings import SentenceEmbedder
from adclib.representations.language import guess_language
from adclib.representations.models import MULTILINGUAL_MINILM
from adclib.targets import check_members, encode_labels, seed_from

E5 = "intfloat/e5-small-v2"
QUERIES_PER_BLOCK = 5_000


def default_model(language: str | None) -> str:
    return E5 if language == "english" else MULTILINGUAL_MINILM


class SmartPlusClassifier(ClassifierMixin, TextEstimator):
    """The classifier that we recommend for real work. It takes raw texts.

    Thirteen members see words, bigrams, characters, the text's opening and its embedding. Every
    training text gets their class scores out of fold, and a combiner learns from those how far to
    trust each member, overall and by its hit rate among a query's neighbours.

    Parameters
    ----------
    model : "auto", str or None
        The embedding model. "auto" is intfloat/e5-small-v2 for English and a multilingual MiniLM
        otherwise. None leaves out the embedding members, and downloads nothing.
    language : "auto", str or None
        Picks the stop words and the "auto" model. "auto" tells it from the texts.
    extra_members : list of (name, estimator) or None
        Classifiers of raw texts, usually pipelines. Each is fitted six times.
    k : int
        Neighbours that a member's local hit rate is taken from.
    precision : {"auto", "full"}
        As in `SentenceEmbedder`.
    backend : {"auto", "cpu", "torch", "cuml"}
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : array
    members_ : dict of name to fitted estimator
    hits_ : array of shape (training documents, members), out of fold

    Examples
    --------
    >>> texts = ["goal in the last minute", "a late goal", "stocks fell", "stocks rose again"]
    >>> plus = SmartPlusClassifier(model=None).fit(texts, ["sport", "sport", "money", "money"])
    >>> plus.predict(["what a goal"]).tolist()
    ['sport']
    """

    def __init__(
        self,
        model: str | None = "auto",
        *,
        language: str | None = "auto",
        extra_members: list[tuple[str, Any]] | None = None,
        k: int = 20,
        precision: str = "auto",
        backend: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.language = language
        self.extra_members = extra_members
        self.k = k
        self.precision = precision
        self.backend = backend
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: Any) -> Self:
        """Train on the texts X."""
        self.fit_evidence(X, y)
        return self

    def fit_evidence(self, X: Iterable[str], y: Any) -> Evidence:
        """Fit, and return the out-of-fold evidence that the combiner learnt from."""
        texts = check_texts(X)
        self.classes_, codes = encode_labels(texts, y)
        self.panel_ = self.make_panel(texts)
        evidence = self.panel_.fit(texts, self.classes_, codes)
        self.members_ = {name: member for name, (_, member) in self.panel_.members.items()}
        self.hits_ = self.panel_.hits
        rates = hit_rates(evidence.region, self.hits_)
        self.combiner_ = Combiner().fit(evidence.scores, rates, codes, self.panel_.usable)
        return evidence

    def make_panel(self, texts: list[str]) -> Panel:
        """The unfitted members and representations that these texts get."""
        check_count("k", self.k)
        check_backend(self.backend)
        seed = seed_from(self.random_state)
        members = views.members(self.backend, seed)
        extra = check_members("extra_members", self.extra_members) if self.extra_members else []
        for name, member in extra:
            if name in members:
                raise ValueError(f"The name {name!r} belongs to a built-in member; pick another.")
            members[name] = TEXTS, member
        language = guess_language(texts) if self.language == "auto" else self.language
        model = default_model(language) if self.model == "auto" else self.model
        embedder = SentenceEmbedder(model, precision=self.precision) if model else None
        forms = views.views(len(texts), language, embedder, seed)
        return Panel(forms, members, self.k, self.backend, seed)

    def predict(self, X: Iterable[str]) -> Array:
        """The most probable label of each text."""
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def predict_proba(self, X: Iterable[str]) -> Array:
        """Probabilities per class. The largest is calibrated: it is the chance of being right."""
        return np.vstack([shares for _, _, _, shares in self._blocks(X)])

    def explain(self, X: Iterable[str]) -> pd.DataFrame:
        """The same table as `SmartClassifier.explain`. A weight multiplies a member's scores."""
        tables = []
        for start, evidence, rates, shares in self._blocks(X):
            votes, region = evidence.votes, evidence.region
            weights, hits = self.combiner_.weights(rates, votes), region.sum(self.hits_)
            names, cast, labels = list(self.members_), self.classes_[votes], shares.argmax(axis=1)
            tables.append(
                explanation(names, cast, hits, weights, self.classes_[labels], region, start)
            )
        return pd.concat(tables, ignore_index=True)

    def _blocks(self, X: Iterable[str]) -> Iterator[tuple[int, Evidence, Array, Array]]:
        check_is_fitted(self, "combiner_")
        texts = check_texts(X)
        if not texts:
            raise ValueError("Expected at least one document, got none.")
        for rows in gen_batches(len(texts), QUERIES_PER_BLOCK):
            evidence = self.panel_.consult(texts[rows])
            rates = hit_rates(evidence.region, self.hits_)
            yield rows.start, evidence, rates, self.combiner_.probabilities(evidence.scores, rates)
