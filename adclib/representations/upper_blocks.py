"""The upper half of an encoder, as a copy that can be tuned."""

import copy
from itertools import islice
from typing import Any, Self

import torch

from adclib.common import Array


class UpperBlocks:
    """A `PackedBert` with its own copy of the upper blocks; other embedders share the original."""

    def __init__(self, encoder: Any) -> None:
        self.encoder, network = encoder, encoder.network
        self.half = max(1, len(network.blocks) // 2)
        self.blocks = copy.deepcopy(network.blocks[self.half :]).requires_grad_()
        self.originals = list(network.blocks[self.half :].parameters())
        self.parameters = list(self.blocks.parameters())

    def change(self, changes: list[Any]) -> Self:
        for own, original, change in zip(self.parameters, self.originals, changes, strict=True):
            own.data.copy_(
                original.data + torch.as_tensor(change, device=own.device).float().view_as(own)
            )
        return self

    def lower(self, tokens: Any) -> Any:
        with torch.no_grad():
            return next(islice(self.encoder.network.states(tokens), self.half - 1, None))

    def upper(self, states: Any, lengths: Array) -> Any:
        for block in self.blocks:
            states = block(states, lengths)
        return self.encoder.network.pool(states, lengths)

    def embed(self, texts: Array, limit: int) -> Array:
        tokens = self.encoder.tokenize(texts, limit)
        return self.encoder.embed(
            tokens, lambda batch: self.upper(self.lower(batch), batch.lengths)
        )
