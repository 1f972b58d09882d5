"""Sentence embeddings, computed once per distinct text."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from adclib.common import Array, TextEstimator, check_option, check_texts, progress
from adclib.representations import models
from adclib.representations.vector_store import VectorStore

TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 65536}  # on a CPU, activations then stay in its cache
CHARACTERS_PER_SAVE = 400_000
TEXTS_PER_SAVE = 8192


class SentenceEmbedder(TransformerMixin, TextEstimator):
    """Turn texts into unit-length vectors with a sentence-transformers model.

    Vectors are cached on disk by model, revision and text, so folds, chapters and later runs
    share them. The model loads on first need and is never pickled: an unpickled embedder needs
    it on disk or downloadable.

    Parameters
    ----------
    model : str
        A name on huggingface.co or a folder. A plain encoder such as BERT is mean-pooled.
    long_texts : {"truncate", "average"}
        Cut a text at the model's token limit, or average over all of its chunks.
    precision : {"auto", "full"}
        "auto" computes in 16 bits on hardware that has them, "full" always in 32.

    Examples
    --------
    >>> SentenceEmbedder().fit_transform(["a fine film", "a dull one"]).shape
    (2, 384)
    """

    def __init__(
        self, model: str = models.MINILM, *, long_texts: str = "truncate", precision: str = "auto"
    ) -> None:
        self.model = model
        self.long_texts = long_texts
        self.precision = precision

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Do nothing: a pretrained model learns nothing from the corpus."""
        return self

    def transform(self, X: Iterable[str]) -> Array:
        """Return a float32 array of shape (documents, dimensions)."""
        return self._embed(X)[0]

    def count_truncated(self, X: Iterable[str]) -> int:
        """How many of the documents are cut at the token limit; none when averaging chunks."""
        return int(self._embed(X)[1].sum()) if self.long_texts == "truncate" else 0

    def _embed(self, X: Iterable[str]) -> tuple[Array, Array]:
        texts = check_texts(X)
        if not texts:
            raise ValueError("Expected at least one document, got none.")
        check_option("long_texts", self.long_texts, ("truncate", "average"))
        check_option("precision", self.precision, ("auto", "full"))
        name = str(self.model)
        revision = models.revision(name)
        with closing(VectorStore(revision, self.long_texts, self.precision)) as store:
            known = {text: row for text in set(texts) if (row := store.get(text))}
            missing = sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))
            with progress("Embedding", len(missing)) as bar:
                for part in _parts(missing):
                    dtype = "float32" if self.precision == "full" else models.fast_dtype()
                    encoder = models.sentence_model(name, revision, dtype)
                    vectors, long = _encode(encoder, part, self.long_texts == "average")
                    for broken in np.flatnonzero(~np.isfinite(vectors).all(axis=1)):
                        position = texts.index(part[broken])
                        raise ValueError(f"{name} gave NaN for document {position}.")
                    store.put(zip(part, vectors, long, strict=True))
                    known.update(zip(part, zip(vectors, long, strict=True), strict=True))
                    bar.update(len(part))
        return np.stack([known[t][0] for t in texts]), np.array([known[t][1] for t in texts])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _parts(texts: list[str]) -> Iterator[list[str]]:
    """Split the work, so that an interrupted run keeps what it has done."""
    part: list[str] = []
    size = 0
    for text in texts:
        part.append(text)
        size += len(text)
        if size >= CHARACTERS_PER_SAVE or len(part) == TEXTS_PER_SAVE:
            yield part
            part, size = [], 0
    if part:
        yield part


def _encode(encoder: Any, texts: list[str], average: bool) -> tuple[Array, Array]:
    """Unit vectors of the texts, and which texts are past the token limit."""
    pieces, owners, lengths = [], [], []
    room, spans = _token_spans(encoder, texts)
    for owner, (text, tokens) in enumerate(zip(texts, spans, strict=True)):
        firsts = range(0, len(tokens), room) if average and tokens else range(1)
        cuts = [0, *(tokens[first][0] for first in firsts[1:]), len(text)]
        for first, start, end in zip(firsts, cuts, cuts[1:], strict=False):
            pieces.append(text[start:end])
            owners.append(owner)
            lengths.append(max(1, min(room, len(tokens) - first)))

    # Batches hold a fixed number of tokens, from pieces of like length: next to no padding.
    order = np.argsort(lengths, kind="stable")[::-1]
    sums = np.zeros((len(texts), encoder.get_embedding_dimension()), dtype=np.float32)
    budget = TOKENS_PER_BATCH[encoder.device.type]
    while len(order):
        batch, order = np.split(order, [max(1, budget // (lengths[order[0]] + 2))])
        vectors = encoder.encode(
            [pieces[i] for i in batch], batch_size=len(batch), show_progress_bar=False
        )
        weights = np.array([[lengths[i]] for i in batch], dtype=np.float32)
        np.add.at(sums, [owners[i] for i in batch], vectors * weights)
    norms = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
    return sums / norms, np.array([len(tokens) > room for tokens in spans])


def _token_spans(encoder: Any, texts: list[str]) -> tuple[int, list[list[tuple[int, int]]]]:
    """How many tokens of a text the model reads, and where each text's tokens lie."""
    tokenizer = encoder.tokenizer
    if not callable(tokenizer):  # static word vectors: no limit and no padding
        return 1, [[] for _ in texts]
    room = encoder.max_seq_length - tokenizer.num_special_tokens_to_add()
    tokens = tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    return room, tokens["offset_mapping"]
