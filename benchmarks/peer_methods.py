"""What a user would pick instead of SMART+, each as a classifier of raw texts.

fastText and SetFit come with the `peers` extra. Heavy imports are inside `fit`, so that a cold
time includes them, as it does for SMART+.
"""

import re
import tempfile
import time
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from adclib import SentenceEmbedder
from adclib.common import Array
from adclib.methods.bert import FineTunedBertClassifier
from adclib.representations import models


def tf_idf() -> Any:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    return make_pipeline(words, LinearSVC(class_weight="balanced", random_state=0))


def prefixed(model: str, texts: Array) -> list[str]:
    prefix = models.prefix_for(model, models.revision(model))
    return [prefix + text for text in texts]


class Embeddings:
    """sentence-transformers on whole texts, then a tuned logistic regression.

    Unless it is `timed`, its vectors come from adclib's cache, so that draws share them. Their
    cosine with its own is 0.9998 or more.
    """

    def __init__(self, model: str, timed: bool) -> None:
        self.model, self.timed, self.encoding = model, timed, 0.0

    def fit(self, texts: Array, labels: Array) -> Self:
        if self.timed:
            from sentence_transformers import SentenceTransformer

            self.encoder = models.load(SentenceTransformer, self.model)
        logistic = LogisticRegression(class_weight="balanced", max_iter=300)
        grid = {"logisticregression__C": [0.001, 0.01, 0.1, 1]}
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        scaled = make_pipeline(StandardScaler(), logistic)
        self.head = GridSearchCV(scaled, grid, scoring="f1_macro", cv=folds)
        self.head.fit(self._vectors(texts), labels)
        return self

    def predict(self, texts: Array) -> Array:
        return self.head.predict(self._vectors(texts))

    def _vectors(self, texts: Array) -> Array:
        if not self.timed:  # with the settings under which SMART+ reads whole texts
            embedder = SentenceEmbedder(self.model, max_tokens=512, inner_layers=True)
            return embedder.embed(texts)[0][:, 0]
        started = time.perf_counter()
        vectors = self.encoder.encode(prefixed(self.model, texts), normalize_embeddings=True)
        self.encoding += time.perf_counter() - started
        return vectors


class FastText:
    """The settings that its tutorial ends with, and more epochs for few texts."""

    def fit(self, texts: Array, labels: Array) -> Self:
        import fasttext

        self.classes, codes = np.unique(labels, return_inverse=True)
        lines = [
            f"__label__{c} {text}\n" for c, text in zip(codes, self._words(texts), strict=True)
        ]
        settings = {"lr": 1.0, "wordNgrams": 2, "bucket": 200_000, "dim": 50, "verbose": 0}
        epochs = int(np.clip(10**7 // sum(map(len, lines)), 25, 200))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text("".join(lines), "utf-8")
            # With fewer than ten threads, 0.9.3 leaves part of its matrix uninitialised.
            self.model = fasttext.train_supervised(str(path), epoch=epochs, thread=10, **settings)
        return self

    def predict(self, texts: Array) -> Array:
        answers = self.model.predict(self._words(texts))[0]
        return self.classes[[int(answer[0].removeprefix("__label__")) for answer in answers]]

    @staticmethod
    def _words(texts: Array) -> list[str]:
        return [" ".join(re.findall(r"\w+|[^\w\s]", text.lower())) for text in texts]


class SetFit:
    """Its paper's training: one pass over 20 like and 20 unlike pairs for each text.

    The library's default takes every pair, which is 94,000 steps for 16 texts of 77 classes.
    """

    def __init__(self, model: str) -> None:
        self.model = model

    def fit(self, texts: Array, labels: Array) -> Self:
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        self.classes, codes = np.unique(labels, return_inverse=True)
        self.network = SetFitModel.from_pretrained(self.model)
        data = Dataset.from_dict({"text": prefixed(self.model, texts), "label": codes.tolist()})
        with tempfile.TemporaryDirectory() as folder:
            quiet = {"show_progress_bar": False, "report_to": "none", "save_strategy": "no"}
            settings = TrainingArguments(folder, num_iterations=20, **quiet)
            Trainer(self.network, settings, train_dataset=data).train()
        return self

    def predict(self, texts: Array) -> Array:
        return self.classes[self.network.predict(prefixed(self.model, texts), as_numpy=True)]


def fine_tuned(model: str) -> Any:
    """Ten epochs on whole texts, at a rate that suits a small encoder."""
    return FineTunedBertClassifier(
        model, epochs=10, validation=0, learning_rate=1e-4, batch_size=32, max_tokens=512
    )
