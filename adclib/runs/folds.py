"""The study's folds, the same for every method."""

import hashlib
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from adclib.common import Array, Matrix
from adclib.corpora.corpus import Corpus, CorpusError
from adclib.matrices import canonical
from adclib.representations.words import bag_of_words
from adclib.splits import stratified_folds, twin_groups

MAX_CLASSES = 1_000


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

    @property
    def texts(self) -> tuple[Array, Array]:
        return self.corpus.texts[self.train], self.corpus.texts[self.test]

    @cached_property
    def features(self) -> tuple[Matrix, Matrix]:
        """TF-IDF of the training and test documents, learnt from the former alone."""
        if self.corpus.ready_folds:
            return self.corpus.ready_folds[self.number - 1][::2]
        vectorizer, (train, test) = bag_of_words(language=self.language), self.texts
        return canonical(vectorizer.fit_transform(train)), canonical(vectorizer.transform(test))

    @property
    def identity(self) -> tuple[str, str]:
        """With the corpus's checksum, this fixes everything above."""
        positions = np.r_[self.train, -1, self.test].astype("<i8")
        return hashlib.sha256(positions.tobytes()).hexdigest(), self.language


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


def make_folds(
    corpus: Corpus,
    folds: int = 10,
    seed: int = 0,
    twins_together: bool = True,
    language: str = "english",
) -> list[Fold]:
    """Stratified folds, numbered from 1. A corpus that comes with folds keeps its own."""
    if corpus.ready_folds:
        ends = np.cumsum([len(ready[3]) for ready in corpus.ready_folds])
        splits = [(test[:0], test) for test in np.split(np.arange(len(corpus)), ends[:-1])]
    else:
        groups = twin_groups(corpus.texts) if twins_together else np.arange(len(corpus))
        if (distinct := len(set(groups))) < folds:
            raise CorpusError(
                f"{corpus.name} has {distinct} distinct documents, too few for {folds} folds."
            )
        splits = stratified_folds(corpus.labels, folds, seed, groups)
    check_labels(corpus)
    made = [Fold(corpus, n, *split, language) for n, split in enumerate(splits, start=1)]
    if any(np.ptp(fold.y_train) == 0 for fold in made):
        rare = corpus.class_sizes.index[-1]
        raise CorpusError(
            f"In {corpus.name}, one fold would train on a single class: {rare!r} needs at least "
            "two distinct documents."
        )
    if len(rare := corpus.class_sizes[corpus.class_sizes < len(made)]):
        message = f"Some test folds lack these classes, with their sizes: {rare.to_dict()}."
        warnings.warn(message, RareClassWarning, stacklevel=3)
    return made
