"""The member that tunes the upper half of an encoder, for classes that it does not set apart.

A few steps of supervised contrastive learning (Khosla et al., 2020) pull a class's texts together.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from adclib.common import Array, Record
from adclib.matrices import unit
from adclib.methods.smart_plus.members import Linear, lda
from adclib.representations.embeddings import SentenceEmbedder

STEPS, RATE = 6, 3e-4  # of Adam. With more, the encoder forgets what it knew.
TEMPERATURE = 0.1  # as in the paper
TOKENS, TOKENS_PER_STEP = 64, 2_000  # of a text, and of a batch: a step then takes under a second
MATES = 3  # texts of a class that enter a batch together, so that each has others to be drawn to


@dataclass
class Tuned:
    """An encoder's upper blocks after tuning, and a linear head on its centred vectors."""

    settings: Record  # of the `SentenceEmbedder`
    changes: list[Array]  # to each parameter of the upper blocks
    mean: Array
    head: Linear

    def decision_function(self, texts: Array) -> Array:
        return self.head.decision_function(unit(self._network.embed(texts, TOKENS) - self.mean))

    @cached_property
    def _network(self) -> Any:
        return _upper_blocks(SentenceEmbedder(**self.settings)).change(self.changes)

    def __getstate__(self) -> Record:
        return {name: value for name, value in vars(self).items() if name != "_network"}


def tuned(texts: Array, codes: Array, embedder: SentenceEmbedder, seed: int) -> Tuned:
    """Tune on the texts, or with many of them on a sample at each step."""
    import torch

    network, rng = _upper_blocks(embedder), np.random.RandomState(seed)
    tokens = network.encoder.tokenize(texts, TOKENS)
    # Kept apart from the weights, as 16 bits would lose a step.
    changes = [torch.zeros_like(p, dtype=torch.float32) for p in network.originals]
    optimiser = torch.optim.Adam(changes, lr=RATE, fused=True)
    rows = np.zeros(0, int)
    for _ in range(STEPS):
        if len(rows) < len(texts):
            rows = _sample(tokens.lengths, codes, rng)
            lower = network.lower(tokens[rows])
        with torch.enable_grad():
            loss = _contrast(network.upper(lower, tokens.lengths[rows]), codes[rows])
            gradients = torch.autograd.grad(loss, network.parameters)
        for change, gradient in zip(changes, gradients, strict=True):
            change.grad = gradient.float()
        optimiser.step()
        network.change(changes)
    kept = [change.half().cpu().numpy() for change in changes]
    vectors = network.change(kept).embed(texts, TOKENS)
    mean = vectors.mean(axis=0)
    return Tuned(embedder.get_params(), kept, mean, lda(unit(vectors - mean), codes))


def _upper_blocks(embedder: SentenceEmbedder) -> Any:
    from adclib.representations.upper_blocks import UpperBlocks  # here, as it imports torch

    return UpperBlocks(embedder.encoder())


def _sample(lengths: Array, codes: Array, rng: Any) -> Array:
    """Texts for one step, `MATES` of each class in turn; shortest first, as the network likes."""
    order = rng.permutation(len(codes))
    turns = pd.Series(order).groupby(codes[order]).cumcount() // MATES
    order = order[np.lexsort((rng.permutation(codes.max() + 1)[codes[order]], turns))]
    rows = order[lengths[order].cumsum() <= TOKENS_PER_STEP]
    return rows[np.argsort(lengths[rows], kind="stable")]


def _contrast(vectors: Any, codes: Array) -> Any:
    """Minus the log chance that a text picks another of its class, picking by similarity."""
    itself = np.eye(len(codes))
    mates = (codes[:, None] == codes) - itself
    vectors = vectors / vectors.norm(dim=1, keepdim=True)
    logs = (vectors @ vectors.T / TEMPERATURE - vectors.new_tensor(1e4 * itself)).log_softmax(dim=1)
    return -(logs * vectors.new_tensor(mates / mates.sum(axis=1).clip(min=1))).sum() / len(codes)
