"""A corpus: texts, labels, and what identifies them."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from adclib.common import Array, Matrix, check_count, check_texts

ReadyFold = tuple[Matrix, Array, Matrix, Array]  # train features and labels, then the test's


class CorpusError(ValueError):
    """A corpus cannot be read or studied; the message says why."""


@dataclass(eq=False, repr=False)
class Corpus:
    """Labelled documents.

    Attributes
    ----------
    texts, labels : arrays with one entry per document
    name : str
    notes : what was merged or left out while reading
    ready_folds : for svmlight data, its folds. Such a corpus has labels but empty texts.
    """

    texts: Array
    labels: Array
    name: str = "corpus"
    notes: list[str] = field(default_factory=list)
    ready_folds: list[ReadyFold] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.texts = np.array(check_texts(self.texts), dtype=object)
        self.labels = np.asarray(self.labels)
        if len(self.texts) != len(self.labels):
            raise CorpusError(f"Got {len(self.texts)} texts but {len(self.labels)} labels.")

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Corpus({self.name!r}: {len(self):,} documents, {len(self.class_sizes)} classes)"

    @cached_property
    def class_sizes(self) -> pd.Series:
        """Documents per class, largest first."""
        sizes = pd.Series(self.labels, name="class").value_counts().sort_index()
        return sizes.sort_values(ascending=False, kind="stable").rename("documents")

    @property
    def checksum(self) -> str:
        """SHA-256 of the documents and labels, in order, whatever file they came from."""
        digest = hashlib.sha256()
        for text, label in zip(self.texts, self.labels, strict=True):
            row = f"{len(text)}:{text}{len(str(label))}:{label}"
            digest.update(row.encode(errors="surrogatepass"))
        for X_train, y_train, X_test, _ in self.ready_folds:
            for X in (X_train, X_test):
                digest.update(X.data.tobytes() + X.indices.tobytes() + X.indptr.tobytes())
            digest.update(repr(y_train.tolist()).encode())
        return digest.hexdigest()

    def subset(self, rows: Array) -> Self:
        """The documents at these positions."""
        if self.ready_folds:
            raise CorpusError(f"{self.name} comes as ready folds, which cannot be sampled.")
        return replace(self, texts=self.texts[rows], labels=self.labels[rows])

    def sample(self, size: int | None, seed: int = 0) -> Self:
        """A random sample in the classes' proportions; the corpus itself if it is no larger."""
        if size is None or size >= len(self):
            return self
        check_count("sample", size)
        # RandomState's stream is frozen, so a seed names the same sample in every NumPy.
        order = np.random.RandomState(seed).permutation(len(self))
        by_class = pd.Series(order).groupby(self.labels[order])
        share = (by_class.cumcount() + 0.5) / by_class.transform("size")
        return self.subset(np.sort(order[np.argsort(share.to_numpy(), kind="stable")[:size]]))
