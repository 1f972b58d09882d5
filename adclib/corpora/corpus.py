"""A corpus: texts, labels, and what identifies them."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from adclib.common import Array, Matrix, Record, check_texts
from adclib.errors import CorpusError
from adclib.splits import stratified_sample
from adclib.twins import twin_groups

ReadyFold = tuple[Matrix, Array, Matrix, Array]  # train features and labels, then the test's


@dataclass(eq=False, repr=False)
class Corpus:
    """Labelled documents.

    Attributes
    ----------
    texts, labels : arrays with one entry per document
    name : str
    notes : what was merged or left out while reading
    ready_folds : for svmlight data, its folds. Such a corpus has labels but empty texts.
    test : which documents are the test part of the corpus's own split, if it has one
    groups : a value per document; those that share one are kept in one fold
    taken : one line on what was read, and how
    text_columns : the names under which a table's header has the texts
    source : for each document, its table's row as it came, indexed by file and row number
    """

    texts: Array
    labels: Array
    name: str = "corpus"
    notes: list[str] = field(default_factory=list)
    ready_folds: list[ReadyFold] = field(default_factory=list)
    test: Array | None = None
    groups: Array | None = None
    taken: str = ""
    text_columns: list[str] = field(default_factory=list)
    source: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        self.texts = np.fromiter(check_texts(self.texts), dtype=object)
        self.labels = np.asarray(self.labels)
        if self.test is not None:
            self.test = np.asarray(self.test, dtype=bool)
        if self.groups is not None:
            codes = pd.factorize(np.asarray(self.groups))[0]  # a missing value is in no group
            self.groups = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
        for name, values in self._by_document().items():
            if len(values) != len(self.texts):
                raise CorpusError(f"Got {len(self.texts)} texts but {len(values)} in {name}.")

    def _by_document(self) -> Record:
        names = "texts", "labels", "test", "groups", "source"
        return {name: v for name in names if (v := getattr(self, name)) is not None}

    def __getstate__(self) -> Record:
        """Workers get the documents, without the other columns of the reader's table."""
        return self.__dict__ | {"source": None}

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
        """SHA-256 of the documents, labels, split and groups, whatever file they came from."""
        digest = hashlib.sha256()
        for text, label in zip(self.texts, self.labels, strict=True):
            row = f"{len(text)}:{text}{len(str(label))}:{label}"
            digest.update(row.encode(errors="surrogatepass"))
        for X_train, y_train, X_test, _ in self.ready_folds:
            for X in (X_train, X_test):
                digest.update(X.data.tobytes() + X.indices.tobytes() + X.indptr.tobytes())
            digest.update(repr(y_train.tolist()).encode())
        for what, values in ((b"test", self.test), (b"groups", self.groups)):
            if values is not None:
                digest.update(what + values.astype("<i8").tobytes())
        return digest.hexdigest()

    def together(self, twins: bool = True, near: bool = True) -> Array | None:
        """A number per document, shared by groups and twins. None if there is nothing to keep."""
        if not twins or self.ready_folds:
            return self.groups
        return twin_groups(self.texts, near, self.groups)

    def subset(self, rows: Any) -> Self:
        """The documents at these positions, or where these flags are true."""
        if self.ready_folds:
            raise CorpusError(f"{self.name} comes as ready folds, which cannot be sampled.")
        rows = np.arange(len(self))[rows]
        return replace(self, **{n: v.take(rows, axis=0) for n, v in self._by_document().items()})

    def sample(self, size: int | None, seed: int = 0) -> Self:
        """A random sample in the proportions of the classes and the split, if that is smaller."""
        if size is None or size >= len(self):
            return self
        return self.subset(stratified_sample(self.labels, self.test, size, seed))
