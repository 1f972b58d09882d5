"""TD-BERT: a document as its embedding's similarity to every term."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
import psutil
from sklearn.base import TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from adclib.common import Array, TextEstimator, Texts, check_count, check_texts, stores_parameters
from adclib.representations.embeddings import SentenceEmbedder
from adclib.representations.models import MINILM
from adclib.representations.words import bag_of_words, tokenize

TERMS_PER_BLOCK = 20_000
MEMORY_SHARE = 0.5  # of the free memory: a classifier needs room for its own copy


def letter_tokens(text: str) -> list[str]:
    """The paper's cleaning: tokens without digits."""
    return [token for token in tokenize(text) if not any(map(str.isdigit, token))]


def factor(term_blocks: Iterable[Array], mean_document: Array) -> Array:
    """Return an h x h matrix F such that D @ F can stand in for D @ T.T.

    The square root of T.T @ T keeps every inner product between rows. A reflection, which keeps
    them too, then gives the mean row the full matrix's component along the all-ones direction.
    That is all that is left for scikit-learn's `gamma="scale"` to see.
    """
    # With a column of ones, one product also gives the terms' sum and their count.
    blocks = (np.c_[terms, np.ones(len(terms))] for terms in term_blocks)
    moments: Any = sum(block.T @ block for block in blocks)
    (*total, count), size = moments[-1], len(mean_document)
    values, vectors = np.linalg.eigh(moments[:-1, :-1])
    root = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T

    mean, along = mean_document @ root, mean_document @ total / np.sqrt(count)
    ones, across = np.full(size, size**-0.5), np.zeros(size)
    across[:2] = 0.5**0.5, -(0.5**0.5)
    normal = mean - along * ones - np.sqrt(max(mean @ mean - along**2, 0)) * across
    normal /= max(np.linalg.norm(normal), 1e-300)
    return root - 2 * np.outer(root @ normal, normal)


@stores_parameters
class TDBertVectorizer(TransformerMixin, TextEstimator):
    """Represent a document by its cosine similarity to each term (Martins et al.).

    Parameters
    ----------
    model : str
        Embeds both documents and terms; see `SentenceEmbedder`.
    factored : bool
        False gives the paper's documents x terms matrix. True gives one column per embedding
        dimension, with the same inner products and distances: a default `SVC` or kNN answers
        alike on both. Naive Bayes, an MLP and scalers see single columns and need the full matrix.
    ngram_range : (int, int)
        The paper's terms are bigrams.
    min_df : int
        Keep the terms found in at least this many training documents.
    language : str or None
        Whose stop words to drop from the terms.
    long_texts, precision : str
        As in `SentenceEmbedder`.

    Attributes
    ----------
    terms_ : array of str
    factor_ : array of shape (dimensions, dimensions), when factored

    Examples
    --------
    >>> vectorizer = TDBertVectorizer().fit(["neural network training", "fresh tomato soup"])
    >>> vectorizer.top_terms("a recipe for gazpacho", n=2).index.sort_values().tolist()
    ['fresh tomato', 'tomato soup']
    """

    model: str = MINILM
    _: KW_ONLY
    factored: bool = False
    ngram_range: tuple[int, int] = (2, 2)
    min_df: int = 1
    language: str | None = "english"
    long_texts: str = "truncate"
    precision: str = "auto"

    def counter(self, weighting: str = "tf") -> Any:
        """The paper's bag of words, "tf" or "tfidf", over the same terms."""
        paper = {"tokenizer": letter_tokens, "sublinear_tf": False, "dtype": np.float32}
        terms = {"ngram_range": tuple(self.ngram_range), "min_df": self.min_df}
        return bag_of_words(weighting, self.language, **paper, **terms)

    def fit(self, X: Texts, y: object = None) -> Self:
        """Take the terms from these documents."""
        texts = check_texts(X)
        self.terms_ = self.counter().fit(texts).get_feature_names_out()
        self.embedder_ = SentenceEmbedder(
            self.model, long_texts=self.long_texts, precision=self.precision
        )
        if self.factored:
            mean = self.embedder_.transform(texts).mean(axis=0, dtype=np.float64)
            self.factor_ = factor(self._term_blocks(), mean)
        else:
            self._check_memory(len(texts))
        return self

    def transform(self, X: Texts) -> Array:
        """Return a float32 array with a row per document."""
        check_is_fitted(self)
        if self.factored:
            return (self.embedder_.transform(X) @ self.factor_).astype(np.float32)
        return self._similarities(check_texts(X))

    def top_terms(self, text: str, n: int = 10) -> pd.Series:
        """The n terms closest to a text, with their similarities. It need not contain them."""
        check_is_fitted(self)
        check_count("n", n)
        similarities = pd.Series(self._similarities([text])[0], self.terms_, float, "similarity")
        return similarities.rename_axis("term").nlargest(n)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The terms, or numbered components when factored."""
        check_is_fitted(self)
        if self.factored:
            return np.array([f"tdbert{i}" for i in range(len(self.factor_))], dtype=object)
        return self.terms_.copy()

    def _term_blocks(self) -> Iterator[Array]:
        for block in gen_batches(len(self.terms_), TERMS_PER_BLOCK):
            yield self.embedder_.transform(self.terms_[block])

    def _similarities(self, texts: list[str]) -> Array:
        self._check_memory(len(texts))
        documents = self.embedder_.transform(texts)
        return np.hstack([documents @ terms.T for terms in self._term_blocks()])

    def _check_memory(self, documents: int) -> None:
        needed, free = 4 * documents * len(self.terms_), psutil.virtual_memory().available
        if needed > MEMORY_SHARE * free:
            raise MemoryError(
                f"The matrix of {documents:,} documents by {len(self.terms_):,} terms needs "
                f"{needed / 1e9:.1f} GB, over half of the {free / 1e9:.1f} GB free. Use "
                "factored=True, on which an SVM or kNN gives the same answers, or raise min_df."
            )
