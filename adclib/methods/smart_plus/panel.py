"""SMART+'s members at work: class scores out of fold for training texts, and for new ones."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from adclib.common import Array, Matrix, progress
from adclib.matrices import canonical
from adclib.neighbors.cosine import CosineNeighbors
from adclib.neighbors.region import Region
from adclib.representations.words import EmptyVocabularyError
from adclib.splits import stratified_folds, twin_groups
from adclib.targets import blaming

FOLDS = 5
TEXTS = "texts"  # the view of a user's member, which brings its own representation


@dataclass
class Evidence:
    """What the members say of some documents, and who those documents' neighbours are."""

    scores: Array  # (documents, classes, members), centred per document and scaled per member
    region: Region  # among the training documents

    @property
    def votes(self) -> Array:
        return self.scores.argmax(axis=1)


class Panel:
    """Members, each on one of the views. A view with no terms is left out, with its members."""

    def __init__(
        self,
        views: dict[str, Any],
        members: dict[str, tuple[str, Any]],
        k: int,
        backend: str,
        seed: int,
    ) -> None:
        self.views, self.members, self.k = views, members, k
        self.backend, self.seed = backend, seed

    def prepare(self, texts: list[str], codes: Array) -> dict[str, Matrix]:
        """Cut the inner folds and fit the views; return the texts in each view.

        Identical texts share a fold. Otherwise, where twins carry different labels, the members
        would score a text by its twin and the combiner would learn to contradict them.
        """
        groups = twin_groups(texts)
        if groups.max() == 0:
            raise ValueError("Every document has the same text, so there is nothing to learn.")
        self.splits = stratified_folds(codes, min(FOLDS, groups.max() + 1), self.seed, groups)
        self.usable = np.zeros(len(texts), dtype=bool)  # its members had seen its class
        for train, held in self.splits:
            self.usable[held] = np.isin(codes[held], codes[train]) & (np.ptp(codes[train]) > 0)
        X = self._fit_views(texts)
        self.members = {name: pair for name, pair in self.members.items() if pair[0] in X}
        self.space = next(view for view in ("embedding", *X) if view in X)
        return X

    def fit(self, texts: list[str], classes: Array, codes: Array) -> Evidence:
        """Fit on everything, and return each text's evidence from the folds that it is not in."""
        self.classes, labels, X = classes, classes[codes], self.prepare(texts, codes)
        scores = np.zeros((len(texts), len(classes), len(self.members)), dtype=np.float32)
        with progress("SMART+", len(self.members)) as bar:
            for number, (name, (view, member)) in enumerate(self.members.items()):
                with blaming(name):
                    for train, held in self.splits:
                        if np.ptp(codes[train]):
                            model = clone(member).fit(X[view][train], labels[train])
                            scores[held, :, number] = self._scores(model, X[view][held])
                    self.members[name] = view, clone(member).fit(X[view], labels)
                bar.update()
        self.spread = np.maximum(scores.std(axis=(0, 1), dtype=np.float64), 1e-6).astype(np.float32)
        scores /= self.spread
        self.hits = scores.argmax(axis=1) == codes[:, None]

        k = min(self.k, *(len(train) for train, _ in self.splits))
        region = Region(np.zeros((len(texts), k)), np.zeros((len(texts), k), dtype=np.intp))
        for train, held in self.splits:
            index = CosineNeighbors(k, backend=self.backend).fit(X[self.space][train])
            region.similarities[held], found = index.most_similar(X[self.space][held])
            region.indices[held] = train[found]
        self.index = CosineNeighbors(k, backend=self.backend).fit(X[self.space])
        return Evidence(scores, region)

    def consult(self, texts: list[str]) -> Evidence:
        """The evidence on new texts."""
        X = self.represent(texts)
        columns = [self._scores(model, X[view]) for view, model in self.members.values()]
        scores = np.stack(columns, axis=-1, dtype=np.float32) / self.spread
        return Evidence(scores, Region(*self.index.most_similar(X[self.space])))

    def represent(self, texts: Any) -> dict[str, Matrix]:
        X = {name: canonical(view.transform(texts)) for name, view in self.views.items()}
        return X | {TEXTS: np.array(texts, dtype=object)}

    def _fit_views(self, texts: list[str]) -> dict[str, Matrix]:
        X, self.views = {}, {name: clone(view) for name, view in self.views.items()}
        for name, view in self.views.items():
            with suppress(EmptyVocabularyError):
                X[name] = canonical(view.fit_transform(texts))
        if not X:
            raise EmptyVocabularyError("The vocabulary is empty: the documents hold no text.")
        self.views = {name: self.views[name] for name in X}
        return X | {TEXTS: np.array(texts, dtype=object)}

    def _scores(self, model: Any, X: Matrix) -> Array:
        """A column per class, by label; a class that the model never saw gets its lowest score."""
        if hasattr(model, "decision_function"):
            own = model.decision_function(X)
            own = np.column_stack([-own, own]) if own.ndim == 1 else own
        elif hasattr(model, "predict_proba"):
            own = np.log(model.predict_proba(X) + 1e-3)
        else:
            own = (model.predict(X)[:, None] == model.classes_).astype(float)
        scores = np.repeat(own.min(axis=1, keepdims=True), len(self.classes), axis=1)
        scores[:, self.classes.searchsorted(model.classes_)] = own
        return scores - scores.mean(axis=1, keepdims=True)
