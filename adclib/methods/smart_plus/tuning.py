"""The member that tunes the upper half of an encoder, for classes that it does not set apart.

A few steps of supervised contrastive learning (Khosla et al., 2020) pull a class's texts together.
"""

import copy
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from adclib.common import Array
from adclib.methods.smart_plus.encoders import token_counts
from adclib.methods.smart_plus.members import Linear, lda, unit
from adclib.representations.embeddings import SentenceEmbedder

STEPS, RATE, TEMPERATURE = 6, 3e-4, 0.1
TOKENS, TOKENS_PER_STEP, MOST_TOKENS = 64, 2_000, 12_000


def affordable(texts: list[str], codes: Array) -> bool:
    """Whether the texts are short and few, and a step can hold three of each class."""
    counts = token_counts(texts)
    read = counts.clip(max=TOKENS)
    roomy = 3 * (codes.max() + 1) * read.mean() <= TOKENS_PER_STEP
    paired = np.median(np.bincount(codes)) >= 3
    return bool(np.median(counts) <= TOKENS and read.sum() <= MOST_TOKENS and roomy and paired)


@dataclass
class Tuned:
    """An encoder's upper blocks after tuning, and a linear head on its centred vectors."""

    settings: dict[str, Any]  # of the `SentenceEmbedder`
    changes: list[Array]  # to each parameter of the upper blocks
    mean: Array
    head: Linear

    def decision_function(self, texts: Array) -> Array:
        vectors = _embed(SentenceEmbedder(**self.settings), self.changes, texts)
        return self.head.decision_function(unit(vectors - self.mean))


def tuned(texts: Array, codes: Array, embedder: SentenceEmbedder, seed: int) -> Tuned:
    """Tune on the texts, or with many of them on a sample at each step."""
    import torch

    encoder, rng = embedder.encoder(), np.random.RandomState(seed)
    tokens, network = encoder.tokenize(texts, TOKENS), _Upper(encoder.network)
    originals = [p.detach() for p in network.originals]
    changes = [torch.zeros_like(p, dtype=torch.float32) for p in originals]  # 16 bits lose a step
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
    vectors = _embed(embedder, kept, texts)
    mean = vectors.mean(axis=0)
    return Tuned(embedder.get_params(), kept, mean, lda(unit(vectors - mean), codes))


class _Upper:
    """A `PackedBert` with its own copy of the upper blocks; other embedders share the original."""

    def __init__(self, network: Any) -> None:
        self.network, self.half = network, max(1, len(network.blocks) // 2)
        self.blocks = copy.deepcopy(network.blocks[self.half :]).requires_grad_()
        self.originals = list(network.blocks[self.half :].parameters())
        self.parameters = list(self.blocks.parameters())

    def change(self, changes: list[Any]) -> None:
        import torch

        for own, original, change in zip(self.parameters, self.originals, changes, strict=True):
            own.data.copy_(original.data + torch.as_tensor(change, device=own.device).float())

    def lower(self, tokens: Any) -> Any:
        import torch

        with torch.no_grad():
            return next(islice(self.network.states(tokens), self.half - 1, None))

    def upper(self, states: Any, lengths: Array) -> Any:
        for block in self.blocks:
            states = block(states, lengths)
        return self.network.pool(states, lengths)


def _embed(embedder: SentenceEmbedder, changes: list[Array], texts: Array) -> Array:
    encoder = embedder.encoder()
    network = _Upper(encoder.network)
    network.change(changes)
    tokens = encoder.tokenize(texts, TOKENS)
    return encoder.embed(tokens, lambda batch: network.upper(network.lower(batch), batch.lengths))


def _sample(lengths: Array, codes: Array, rng: np.random.RandomState) -> Array:
    """Texts for one step, from each class in turn; shortest first, as the network likes."""
    shuffled, turns = rng.permutation(len(codes)), np.empty(len(codes), int)
    for code in range(codes.max() + 1):
        own = shuffled[codes[shuffled] == code]
        turns[own] = np.arange(len(own))
    order = np.argsort(turns, kind="stable")
    rows = order[lengths[order].cumsum() <= TOKENS_PER_STEP]
    return rows[np.argsort(lengths[rows], kind="stable")]


def _contrast(vectors: Any, codes: Array) -> Any:
    """Minus the log chance that a text picks another of its class, picking by similarity."""
    import torch

    vectors = torch.nn.functional.normalize(vectors)
    itself = torch.eye(len(codes), dtype=torch.bool, device=vectors.device)
    mates = torch.as_tensor(codes[:, None] == codes, device=vectors.device) & ~itself
    logs = (vectors @ vectors.T / TEMPERATURE).masked_fill(itself, -1e4).log_softmax(dim=1)
    return -((logs * mates).sum(dim=1) / mates.sum(dim=1).clamp(min=1)).mean()
