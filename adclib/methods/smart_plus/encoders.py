"""The embedding views: which encoders read the texts, and how far."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adclib.common import Array
from adclib.methods.smart_plus.members import unit
from adclib.representations.embeddings import LEAST_TOKENS, SentenceEmbedder
from adclib.representations.models import MINILM, MULTILINGUAL_MINILM

E5 = "intfloat/e5-small-v2"
LIMITS = (512, 256, 96)  # tokens
SPARE_TOKENS = 150_000  # what a fit may read past the lowest limit: about fifteen seconds
INNER_SHARES = np.array([0.5, 0.75**0.5], np.float32)[:, None]  # a third and two thirds in


def default_models(language: str | None) -> list[str]:
    """E5 is the better on sentiment and style, and MiniLM on topics, at half the cost."""
    return [E5, MINILM] if language == "english" else [MULTILINGUAL_MINILM]


def token_counts(texts: list[str]) -> Array:
    """About how many tokens each text has, without loading a tokeniser."""
    return np.array([4 + len(text.encode(errors="replace")) // 4 for text in texts])


def affordable_limit(texts: list[str]) -> int:
    """Read far where that is cheap. With few labels, the words cannot stand in for the rest."""
    beyond = (token_counts(texts) - LIMITS[-1]).clip(min=0)
    return next(n for n in LIMITS if beyond.clip(max=n - LIMITS[-1]).sum() <= SPARE_TOKENS)


def embedders(models: list[str], limit: int, precision: str) -> list[SentenceEmbedder]:
    """The first model also gives its inner layers. The others read half as far."""
    limits = [limit, *[max(limit // 2, LEAST_TOKENS)] * len(models)]
    names = [str(Path(model).resolve() if Path(model).is_dir() else model) for model in models]
    return [
        SentenceEmbedder(name, precision=precision, max_tokens=limits[n], inner_layers=not n)
        for n, name in enumerate(names)
    ]


def readable_names(classes: Array) -> list[str] | None:
    """The classes' names as words; None where they are codes, such as 3, "B" or "LABEL_0"."""
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(label)) for label in classes)
    names = [" ".join(name.lower().split()) for name in spaced]
    words = {" ".join(re.findall(r"[^\W\d]{3,}|[^\W\d\0-\u2e7f]+", name)) for name in names}
    return names if classes.dtype.kind in "OUT" and len(words - {""}) > len(names) / 2 else None


@dataclass
class Encoders:
    """Embedders, and the training texts' mean vectors: some models fill only a narrow cone."""

    settings: list[dict[str, Any]]  # of each `SentenceEmbedder`
    means: list[Array]

    @property
    def embedders(self) -> list[SentenceEmbedder]:
        return [SentenceEmbedder(**settings) for settings in self.settings]

    def embed(self, texts: list[str]) -> list[Array]:
        return [embedder.embed(texts)[0] for embedder in self.embedders]

    def views(self, vectors: list[Array]) -> dict[str, Array]:
        """Unit rows: all encoders side by side, the first alone, and the first's inner layers."""
        first, *others = (unit(v - mean) for v, mean in zip(vectors, self.means, strict=True))
        views = {"embedding": np.hstack([first[:, 0], *others]) / np.float32(len(vectors) ** 0.5)}
        if others:
            views["first"] = first[:, 0].copy()
        if first.shape[1] > 1:
            views["inner"] = (first[:, 1:] * INNER_SHARES).reshape(len(first), -1)
        return views

    def views_of_names(self, names: list[str]) -> dict[str, Array]:
        """Names are centred on each other, as they are not written like the texts."""
        vectors = self.embed(names)
        return Encoders(self.settings, [v.mean(axis=0) for v in vectors]).views(vectors)
