"""The representations that SMART+'s members see, and which member sees which."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import regex
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

from adclib.methods.smart_plus.members import Bayes, Neighbors, Ridge, Svm
from adclib.representations.embeddings import SentenceEmbedder
from adclib.representations.words import UNSPACED, bag_of_words

TOKEN = regex.compile(rf"[\w--{UNSPACED}]+|\S", regex.VERSION1)
MOST_TERMS = 500_000
SMALL_CORPUS = 1_000  # below this, even a term of one document is kept
LANDMARKS = 1_000


def words_and_marks(text: str) -> list[str]:
    """Every word and punctuation mark: "not", "!" and ":(" carry meaning."""
    return TOKEN.findall(unicodedata.normalize("NFC", text))


def openings(texts: Iterable[str], characters: int) -> list[str]:
    return [text.lstrip()[:characters] for text in texts]


def views(
    documents: int, language: str | None, embedder: SentenceEmbedder | None, seed: int
) -> dict[str, Any]:
    """Unfitted transformers by name. None of them looks at labels."""
    shared: dict[str, Any] = {"max_features": MOST_TERMS, "dtype": np.float32}
    shared["min_df"] = 1 if documents < SMALL_CORPUS else 2
    bigrams = {"language": None, "ngram_range": (1, 2), "tokenizer": words_and_marks, **shared}

    def start(characters: int, **options: Any) -> Any:
        cut = FunctionTransformer(openings, kw_args={"characters": characters})
        return make_pipeline(cut, bag_of_words(**options))

    made = {
        "words": bag_of_words(language=language, **shared),
        "bigrams": bag_of_words(**bigrams),
        "characters": start(200, analyzer="char_wb", ngram_range=(3, 5), **shared),
        "opening": start(80, **bigrams),
    }
    if embedder is not None:
        # Centred, since some models put every text within a narrow cone.
        centred = embedder, StandardScaler(with_std=False), Normalizer()
        landmarks = Nystroem(gamma=0.7, n_components=min(LANDMARKS, documents), random_state=seed)
        made |= {"embedding": make_pipeline(*centred), "kernel": make_pipeline(*centred, landmarks)}
    return made


def members(backend: str, seed: int) -> dict[str, tuple[str, Any]]:
    """Each member's view and classifier."""
    svm = Svm(random_state=seed)
    knn, nearest = Neighbors(backend=backend), Neighbors(nearest=True, backend=backend)
    return {
        "words_svm": ("words", svm),
        "words_bayes": ("words", Bayes()),
        "words_knn": ("words", knn),
        "words_nearest": ("words", nearest),
        "bigrams_svm": ("bigrams", svm),
        "bigrams_nbsvm": ("bigrams", Svm(naive_bayes=True, random_state=seed)),
        "bigrams_bayes": ("bigrams", Bayes()),
        "characters_svm": ("characters", svm),
        "opening_svm": ("opening", svm),
        "embedding_ridge": ("embedding", Ridge()),
        "embedding_rbf": ("kernel", Ridge(0.3)),
        "embedding_knn": ("embedding", knn),
        "embedding_nearest": ("embedding", nearest),
    }
