"""What a user would pick instead of SMART+, each as a classifier of raw texts.

fastText and SetFit come with the `peers` extra. Heavy imports are inside `fit`, so that a cold
time includes them, as it does for SMART+.
"""

import re
import tempfile
from collections.abc import Callable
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

TUNING_TOKENS = 128  # SetFit and fine-tuning read this far; all 512 would take hours a cell
SETFIT_STEPS = 300  # its default grows with the square of the labels: 94,000 at 77 x 16


def tf_idf() -> Any:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    return make_pipeline(words, LinearSVC(class_weight="balanced", random_state=0))


def prefixed(model: str, texts: Array) -> list[str]:
    prefix = models.prefix_for(model, models.revision(model))
    return [prefix + text for text in texts]


class Embeddings:
    """sentence-transformers at the model's own token limit, then a tuned logistic regression.

    It takes minutes a corpus, so it has two economies. Without a `clock`, its vectors come from
    adclib's cache (cosine 0.9998 or more with its own). With a `sample`, it encodes only that many
    texts itself, takes the vectors from the cache, and `owed` is what the rest would have cost.
    """

    def __init__(self, model: str, clock: Callable[[], float] | None, sample: int | None) -> None:
        self.model, self.clock, self.sample, self.owed = model, clock, sample, 0.0

    def fit(self, texts: Array, labels: Array) -> Self:
        if self.clock:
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

    def _cached(self, texts: Array) -> Array:
        """With the settings under which SMART+ reads whole texts, so that the two share vectors."""
        return SentenceEmbedder(self.model, max_tokens=512, inner_layers=True).embed(texts)[0][:, 0]

    def _vectors(self, texts: Array) -> Array:
        if not self.clock:
            return self._cached(texts)
        if not self.sample or len(texts) <= self.sample:
            return self.encoder.encode(prefixed(self.model, texts), normalize_embeddings=True)
        # Whole batches, evenly spaced in the library's order, are padded as in a full run.
        ordered = sorted(prefixed(self.model, texts), key=len)
        batches, started = max(1, self.sample // 32), self.clock()
        for middle in (np.arange(batches) + 0.5) / batches:
            first = int(middle * (len(texts) - 32))
            self.encoder.encode(ordered[first : first + 32])
        encoded = self.clock()
        vectors = self._cached(texts)
        whole = (encoded - started) * len(texts) / (32 * batches)
        self.owed += whole - (self.clock() - started)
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
    """Its default training, cut at `SETFIT_STEPS`, and sped up by bfloat16 where there is any."""

    def __init__(self, model: str) -> None:
        self.model = model

    def fit(self, texts: Array, labels: Array) -> Self:
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        self.classes, codes = np.unique(labels, return_inverse=True)
        self.network = SetFitModel.from_pretrained(self.model)
        self.network.model_body.max_seq_length = TUNING_TOKENS
        data = Dataset.from_dict({"text": prefixed(self.model, texts), "label": codes.tolist()})
        unlike = (len(codes) ** 2 - (np.bincount(codes) ** 2).sum()) // 2  # pairs, 8 to a step
        steps = SETFIT_STEPS if unlike > 8 * SETFIT_STEPS else -1
        with tempfile.TemporaryDirectory() as folder, self._fast():
            quiet = {"show_progress_bar": False, "report_to": "none", "save_strategy": "no"}
            settings = TrainingArguments(folder, max_steps=steps, **quiet)
            Trainer(self.network, settings, train_dataset=data).train()
        return self

    def predict(self, texts: Array) -> Array:
        with self._fast():
            return self.classes[self.network.predict(prefixed(self.model, texts), as_numpy=True)]

    @staticmethod
    def _fast() -> Any:
        import torch

        # A cached cast of the weights would outlive the optimiser's step.
        return torch.autocast("cpu", enabled=models.fast_dtype() == "bfloat16", cache_enabled=False)


def fine_tuned(model: str, documents: int) -> Any:
    """Five epochs, or as many as make 150 steps."""
    epochs = max(5, -(-150 * 16 // documents))
    return FineTunedBertClassifier(
        model, epochs=epochs, validation=0, learning_rate=1e-4, max_tokens=TUNING_TOKENS
    )
