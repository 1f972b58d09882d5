"""The embedding views: which encoders read the texts, and how far."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from adclib.common import Array, Record
from adclib.matrices import halved, unit
from adclib.representations import models
from adclib.representations.embeddings import LEAST_TOKENS, SentenceEmbedder
from adclib.representations.models import MINILM, MULTILINGUAL_MINILM

E5 = "intfloat/e5-small-v2"
ENGLISH = [E5, MINILM]  # E5 is the better on sentiment and style, and MiniLM on topics
OTHERS = [MULTILINGUAL_MINILM]
# All that a fit may spend, in tokens through the first encoder: a minute of two cores.
BUDGET = 700_000
# Tokens of a text: a topic shows within the first, and BERT ends at the second.
SHORTEST, LONGEST = 96, 512
TUNING_COST = 60  # what tuning costs in all its folds and steps, over reading the texts once
INNER_SHARES = np.array([0.5, 0.75**0.5], "f4")[:, None]  # a third and two thirds in


def plan(texts: Any) -> tuple[int, bool]:
    """How many tokens of each text the `BUDGET` reads, and whether it would pay for tuning."""
    # A token is about four bytes, so no tokeniser needs loading.
    counts = np.array([4 + len(text.encode(errors="replace")) // 4 for text in texts])
    limits = range(SHORTEST, LONGEST + 1, 32)
    limit = max((n for n in limits if counts.clip(max=n).sum() <= BUDGET), default=SHORTEST)
    return limit, TUNING_COST * counts.sum() <= BUDGET


def embedders(given: list[str], limit: int, precision: str) -> list[SentenceEmbedder]:
    """The first model also gives its inner layers. The others read half as far."""
    other = max(limit // 2, LEAST_TOKENS)
    names = [str(Path(model).resolve() if Path(model).is_dir() else model) for model in given]
    return [
        SentenceEmbedder(
            name, precision=precision, max_tokens=other if n else limit, inner_layers=not n
        )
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

    settings: list[Record]  # of each `SentenceEmbedder`
    means: list[Array]

    @classmethod
    def learn(
        cls, embedders: list[SentenceEmbedder], texts: Any, first: Any = None
    ) -> tuple[Self, dict[str, Array]]:
        """From all the texts, or the `first` so many. Also returns all of them in each view."""
        for embedder in embedders:
            embedder.revision = models.revision(embedder.model)
        encoders = cls([embedder.get_params() for embedder in embedders], [])
        vectors = encoders.embed(texts)
        encoders.means = [each[:first].mean(axis=0) for each in vectors]
        return encoders, encoders.views(vectors)

    def restore(self, given: list[Any]) -> None:
        """After loading, take the encoders from where they are `given`, and keep no cache.

        A file may name anything, so only our own encoders are downloaded unasked.
        """
        places = map(str, given)
        for settings in self.settings:
            name, place, settings["cache"] = settings["model"], next(places, None), False
            if place not in (None, name):
                settings |= {"model": place, "revision": models.revision(place)}
            elif not (
                place
                or name in ENGLISH + OTHERS
                or models.folder(name, settings["revision"]).is_dir()
            ):
                raise models.ModelUnavailableError(
                    f"The model needs the encoder {name!r}, which is not on disk. If you trust it, "
                    "give its name or its folder as model (--model)."
                )

    def embed(self, texts: Any) -> list[Array]:
        return [SentenceEmbedder(**settings).embed(texts)[0] for settings in self.settings]

    def views(self, vectors: list[Array]) -> dict[str, Array]:
        """All encoders side by side, the first alone, and the first's inner layers."""
        first, *others = (
            unit(v - mean.reshape(v.shape[1:])) for v, mean in zip(vectors, self.means, strict=True)
        )
        views = {"first": first[:, 0], "embedding": halved(unit(np.hstack([first[:, 0], *others])))}
        # What the training texts have in common is just what a text on another subject lacks.
        views["uncentred"] = halved(np.hstack([vectors[0][:, 0], *vectors[1:]]))
        if first.shape[1] > 1:
            views["inner"] = (first[:, 1:] * INNER_SHARES).reshape(len(first), -1)
        return views
