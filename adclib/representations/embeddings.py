"""Sentence embeddings, computed once per distinct text."""

from dataclasses import KW_ONLY
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.utils import gen_batches

from adclib.common import (
    Array,
    TextEstimator,
    Texts,
    check_count,
    check_option,
    progress,
    stores_parameters,
    text_array,
)
from adclib.representations import models
from adclib.representations.vector_store import VectorStore

if TYPE_CHECKING:
    from adclib.representations.encoder import Encoder

TEXTS_PER_SAVE = {"cpu": 500, "mps": 2_000, "cuda": 8_000}  # an interrupted run keeps those
LEAST_TOKENS = 8  # room for a prefix, the special tokens and a word
LIBRARIES = ("sentence-transformers", "tokenizers", "torch", "transformers")
RECIPE = (  # stored vectors are those of this code and these libraries
    [Path(__file__).with_name(name).read_bytes() for name in ("encoder.py", "packed_bert.py")],
    [metadata.version(library) for library in LIBRARIES],
)


@stores_parameters
class SentenceEmbedder(TransformerMixin, TextEstimator):
    """Turn texts into unit-length vectors with a sentence-transformers model.

    Vectors are cached on disk by model, revision and text, so folds, chapters and later runs
    share them. The model loads on first need and is never pickled: an unpickled embedder needs
    it on disk or downloadable. A model that expects a prefix, as E5 does "query: ", gets it.

    Parameters
    ----------
    model : str
        A name on huggingface.co or a folder. A plain encoder such as BERT is mean-pooled.
    long_texts : {"truncate", "average"}
        Cut a text at the token limit, or average over all of its chunks.
    precision : {"auto", "full"}
        "auto" computes in 16 bits on hardware that has them, "full" always in 32.
    max_tokens : int or None
        A token limit below the model's own. Time falls at least in proportion.
    inner_layers : bool
        Also pool the layers a third and two thirds of the way in, which keep more of a text's
        form. A row is then three unit vectors end to end; one, if the model is no plain BERT.
    revision : str or None
        Use exactly these weights, as `models.revision(model)` named them. None takes those on
        disk.
    cache : bool
        False neither reads nor writes the cache.

    Examples
    --------
    >>> SentenceEmbedder().fit_transform(["a fine film", "a dull one"]).shape
    (2, 384)
    """

    model: str = models.MINILM
    _: KW_ONLY
    long_texts: str = "truncate"
    precision: str = "auto"
    max_tokens: int | None = None
    inner_layers: bool = False
    revision: str | None = None
    cache: bool = True

    def fit(self, X: Texts, y: object = None) -> Self:
        """Do nothing: a pretrained model learns nothing from the corpus."""
        return self

    def transform(self, X: Texts) -> Array:
        """Return a float32 array of shape (documents, dimensions)."""
        vectors = self.embed(X)[0]
        return vectors.reshape(len(vectors), -1)

    def count_truncated(self, X: Texts) -> int:
        """How many of the documents are cut at the token limit; none when averaging chunks."""
        return int(self.embed(X)[1].sum())

    def embed(self, X: Texts) -> tuple[Array, Array]:
        """The vectors, and for each document whether it was cut at the token limit.

        With `inner_layers`, the vectors' shape is (documents, layers, dimensions).
        """
        texts = text_array(X).tolist()
        check_option("long_texts", self.long_texts, ("truncate", "average"))
        if self.max_tokens is not None:
            check_count("max_tokens", self.max_tokens, LEAST_TOKENS)
        store, distinct = self._store() if self.cache else None, set(texts)
        known = store.get(distinct) if store else {}
        missing = sorted(distinct - known.keys(), key=lambda text: (len(text), text))
        parts = list(gen_batches(len(missing), TEXTS_PER_SAVE[models.device()])) if missing else []
        for rows in progress("Embedding", parts):
            vectors, cut = self._encode(part := missing[rows])
            for broken in np.flatnonzero(~np.isfinite(vectors).all(axis=1)):
                raise ValueError(f"{self.model} gave NaN for document {texts.index(part[broken])}.")
            found = dict(zip(part, zip(vectors, cut, strict=True), strict=True))
            known |= found
            if store:
                store.put(found)
        vectors = np.stack([known[t][0] for t in texts])
        if self.inner_layers:  # each layer has length one, which counts them without the model
            layers = max(1, round(float(vectors[0] @ vectors[0])))
            vectors = vectors.reshape(len(texts), layers, -1)
        return vectors, np.array([known[t][1] for t in texts])

    def encoder(self) -> "Encoder":
        """The tokeniser and torch module behind the vectors, which other embedders share."""
        from adclib.representations.encoder import load_encoder

        return load_encoder(*self._weights())

    def _weights(self) -> tuple[str, str, str]:
        check_option("precision", self.precision, ("auto", "full"))
        dtype = "float32" if self.precision == "full" else models.fast_dtype()
        return str(self.model), models.revision(str(self.model), self.revision), dtype

    def _store(self) -> VectorStore:
        name, revision, dtype = self._weights()
        # A download that lacks a file of settings can load, as another model.
        files = sorted(path.name for path in models.folder(name, revision).glob("*.json"))
        reading = self.long_texts, int(self.max_tokens or 0), models.prefix_for(name, revision)
        return VectorStore(RECIPE, revision, files, dtype, bool(self.inner_layers), *reading)

    def _encode(self, texts: list[str]) -> tuple[Array, Array]:
        encoder = self.encoder()
        network = getattr(encoder.network, "at_depths", None) if self.inner_layers else None
        if self.long_texts == "truncate":
            tokens = encoder.tokenize(texts, self.max_tokens)
            vectors, cut = encoder.embed(tokens, network), tokens.truncated
        else:
            vectors = encoder.embed_whole(texts, self.max_tokens, network)
            cut = np.zeros(len(texts), bool)
        if not np.isfinite(vectors).all() and self._weights()[2] == "float16":  # it overflowed
            return clone(self).set_params(precision="full")._encode(texts)
        return vectors.reshape(len(texts), -1), cut

    def __sklearn_is_fitted__(self) -> bool:
        return True
