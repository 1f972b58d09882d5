"""A corpus: texts, labels, and what identifies them."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from adclib.common import Array, Matrix, check_count, check_texts
from adclib.corpora.errors import CorpusError as CorpusError
from adclib.twins import joined, twin_groups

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
    text_columns, label_column : the names under which a table's header has them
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
    label_column: str | None = None
    source: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        is_flat = isinstance(self.texts, np.ndarray) and self.texts.ndim == 1
        if not (
            is_flat
            and self.texts.dtype == object
            and infer_dtype(self.texts, skipna=False) == "string"
        ):
            self.texts = np.fromiter(check_texts(self.texts), dtype=object)
        self.labels = np.asarray(self.labels)
        if self.test is not None:
            self.test = np.asarray(self.test, dtype=bool)
        if self.groups is not None:
            codes = pd.factorize(np.asarray(self.groups))[0]  # a missing value is in no group
            self.groups = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
        given = {"labels": self.labels, "test flags": self.test, "groups": self.groups}
        for what, values in given.items():
            if values is not None and len(values) != len(self.texts):
                raise CorpusError(f"Got {len(self.texts)} texts but {len(values)} {what}.")

    def __getstate__(self) -> dict[str, Any]:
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
        found = twin_groups(self.texts, near)
        return found if self.groups is None else joined(found, self.groups)

    def subset(self, rows: Array) -> Self:
        """The documents at these positions."""
        if self.ready_folds:
            raise CorpusError(f"{self.name} comes as ready folds, which cannot be sampled.")
        return replace(
            self,
            texts=self.texts[rows],
            labels=self.labels[rows],
            test=None if self.test is None else self.test[rows],
            groups=None if self.groups is None else self.groups[rows],
            source=None if self.source is None else self.source.iloc[rows],
        )

    def sample(self, size: int | None, seed: int = 0) -> Self:
        """A random sample in the proportions of the classes and the split, if that is smaller."""
        if size is None or size >= len(self):
            return self
        check_count("sample", size)
        # RandomState's stream is frozen, so a seed names the same sample in every NumPy.
        order = np.random.RandomState(seed).permutation(len(self))
        strata = [self.labels] if self.test is None else [self.labels, self.test]
        by_class = pd.Series(order).groupby([stratum[order] for stratum in strata])
        share = (by_class.cumcount() + 0.5) / by_class.transform("size")
        return self.subset(np.sort(order[np.argsort(share.to_numpy(), kind="stable")[:size]]))
