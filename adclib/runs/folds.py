"""The study's folds, the same for every method."""

import hashlib
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from adclib.common import Array, Matrix, Record, check_count
from adclib.corpora.corpus import Corpus
from adclib.errors import CorpusError
from adclib.matrices import canonical
from adclib.representations.words import bag_of_words
from adclib.splits import Split, splits_by, stratified_folds

MAX_CLASSES = 1_000
MOST_CROSSING = 0.05  # of the test texts; with more twins in training, a score means little


class RareClassWarning(UserWarning):
    """A class has fewer documents than there are folds."""


@dataclass(eq=False)
class Fold:
    """One train/test split. Labels are positions in `classes`; `train` and `test` in the corpus."""

    corpus: Corpus
    number: int
    train: Array
    test: Array
    language: str = "english"
    groups: Array | None = None  # of the corpus's documents: those that inner folds keep together

    @cached_property
    def classes(self) -> Array:
        labels = [self.corpus.labels, *(ready[1] for ready in self.corpus.ready_folds)]
        return np.array(sorted(set(np.concatenate(labels))), dtype=self.corpus.labels.dtype)

    @cached_property
    def y_train(self) -> Array:
        ready = self.corpus.ready_folds
        labels = ready[self.number - 1][1] if ready else self.corpus.labels[self.train]
        return self.classes.searchsorted(labels)

    @cached_property
    def y_test(self) -> Array:
        return self.classes.searchsorted(self.corpus.labels[self.test])

    def encode(self, labels: Iterable[object]) -> Array:
        """Labels as positions in `classes`, or -1. A recorded label may have become text."""
        return pd.Index(map(str, self.classes)).get_indexer(pd.Index(map(str, labels)))

    @property
    def texts(self) -> tuple[Array, Array]:
        return self.corpus.texts[self.train], self.corpus.texts[self.test]

    @property
    def inputs(self) -> tuple[Any, Any]:
        """What a method gets: the texts, or the features of a corpus that has none."""
        return self.features if self.corpus.ready_folds else self.texts

    @cached_property
    def features(self) -> tuple[Matrix, Matrix]:
        """TF-IDF of the training and test documents, learnt from the former alone."""
        if self.corpus.ready_folds:
            return self.corpus.ready_folds[self.number - 1][::2]
        vectorizer, (train, test) = bag_of_words(language=self.language), self.texts
        return canonical(vectorizer.fit_transform(train)), canonical(vectorizer.transform(test))

    @cached_property
    def identity(self) -> str:
        """With the corpus's checksum, this fixes what a method gets."""
        positions = np.r_[self.train, -1, self.test].astype("<i8")
        return hashlib.sha256(positions.tobytes()).hexdigest()

    def __getstate__(self) -> Record:
        return {name: vars(self)[name] for name in vars(self).keys() - {"features"}}


def check_labels(corpus: Corpus) -> None:
    """Refuse labels that no classifier can learn."""
    sizes = corpus.class_sizes
    if len(sizes) < 2:
        raise CorpusError(f"{corpus.name} has only one class; classifying needs at least two.")
    if 2 * (sizes == 1).sum() > len(corpus):
        raise CorpusError(
            f"{corpus.name} has {len(sizes):,} different labels for {len(corpus):,} documents, "
            "which look like identifiers: set label_column (--label-column) to the classes."
        )
    if len(sizes) > MAX_CLASSES:
        raise CorpusError(
            f"{corpus.name} has {len(sizes):,} classes; the limit is {MAX_CLASSES:,}."
        )


def crossing_share(folds: list[Fold], groups: Array | None) -> float:
    """The share of test documents whose group also stands in their training fold."""
    if groups is None:
        return 0.0
    return float(np.concatenate([np.isin(groups[f.test], groups[f.train]) for f in folds]).mean())


def _splits(corpus: Corpus, folds: Any, seed: int, groups: Array | None) -> list[Split]:
    everyone = np.arange(len(corpus))
    if corpus.ready_folds:
        ends = np.cumsum([len(ready[3]) for ready in corpus.ready_folds])
        return [(test[:0], test) for test in np.split(everyone, ends[:-1])]
    if folds is None and corpus.test is not None:
        return [(everyone[~corpus.test], everyone[corpus.test])]
    groups = everyone if groups is None else groups
    if hasattr(folds, "get_n_splits"):
        return splits_by(folds, corpus.texts, corpus.labels, groups)
    if isinstance(folds, Iterable) and not isinstance(folds, str):
        return [(everyone[train], everyone[test]) for train, test in folds]
    check_count("folds", folds := 10 if folds is None else folds, minimum=2)
    if (distinct := len(set(groups))) < folds:
        raise CorpusError(
            f"{corpus.name} has {distinct} distinct documents or groups, too few for {folds} folds."
        )
    return stratified_folds(corpus.labels, folds, seed, groups)


def make_folds(
    corpus: Corpus,
    folds: Any = None,
    seed: int = 0,
    groups: Array | None = None,
    language: str = "english",
    repeats: int = 1,
) -> list[Fold]:
    """Folds, numbered from 1; see `evaluate`. Those that we cut keep each of `groups` whole."""
    check_count("repeats", repeats)
    splits = [split for n in range(repeats) for split in _splits(corpus, folds, seed + n, groups)]
    check_labels(corpus)
    made = [Fold(corpus, n, *split, language, groups) for n, split in enumerate(splits, start=1)]
    if not made or not all(len(fold.y_train) and len(fold.test) for fold in made):
        raise CorpusError(f"A split of {corpus.name} has nothing to train on or nothing to test.")
    for fold in made:
        if np.isin(fold.test, fold.train).any():
            raise CorpusError(
                f"A split of {corpus.name} would test on documents that it trains on."
            )
        if np.ptp(fold.y_train) == 0:
            raise CorpusError(
                f"In {corpus.name}, one fold would train on a single class: "
                f"{corpus.class_sizes.index[-1]!r} needs at least two distinct documents."
            )
    if repeats > 1 and made[0].identity == made[len(made) // repeats].identity:
        raise CorpusError(
            f"These splits of {corpus.name} are fixed, so they cannot be repeated. Set folds to a "
            "number, or repeats to 1."
        )
    if len(rare := corpus.class_sizes[corpus.class_sizes < len(made) // repeats]):
        message = f"Some test folds lack these classes, with their sizes: {rare.to_dict()}."
        warnings.warn(message, RareClassWarning, stacklevel=3)
    return made
