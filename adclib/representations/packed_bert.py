"""BERT's forward pass over texts laid end to end, so that nothing is padded.

It needs torch alone: importing sentence-transformers and building its model would take longer than
embedding a thousand texts.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from adclib.common import Array, Record

Weights = dict[str, Tensor]
# A block's layers after the attention itself, as transformers names them.
LAYERS = "attention.output.dense attention.output.LayerNorm intermediate.dense "
LAYERS += "output.dense output.LayerNorm"


def _parameters(weights: Weights, *names: str) -> nn.ParameterList:
    """The weight and bias of one layer, or of several stacked to share a matrix product."""
    return nn.ParameterList(
        torch.cat([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias")
    )


def _normalised(x: Tensor, parameters: nn.ParameterList, eps: float) -> Tensor:
    weight, bias = (parameter.to(x.dtype) for parameter in parameters)
    return F.layer_norm(x, x.shape[1:], weight, bias, eps)


def _runs(x: Tensor, lengths: Array) -> list[Tensor]:
    """Views of shape (texts, tokens, columns), one for each run of texts of equal length."""
    firsts = np.flatnonzero(np.diff(lengths, prepend=0))
    parts = x.split(np.add.reduceat(lengths, firsts).tolist())
    return [
        run.unflatten(0, (-1, n)) for run, n in zip(parts, lengths[firsts].tolist(), strict=True)
    ]


def _means(x: Tensor, lengths: Array) -> Tensor:
    return torch.cat([run.mean(dim=1) for run in _runs(x.float(), lengths)])


class Block(nn.Module):
    """Self-attention, then a feed-forward layer, each added to its input and normalised."""

    def __init__(self, config: Record, weights: Weights, at: str) -> None:
        super().__init__()
        self.heads, self.eps = config["num_attention_heads"], config["layer_norm_eps"]
        roles = (f"{at}.attention.self.{role}" for role in ("query", "key", "value"))
        self.project = _parameters(weights, *roles)
        self.mix, self.mix_norm, self.widen, self.narrow, self.narrow_norm = (
            _parameters(weights, f"{at}.{layer}") for layer in LAYERS.split()
        )

    def forward(self, x: Tensor, lengths: Array) -> Tensor:
        width, attended = x.shape[1], []
        projected = F.linear(x, *self.project)
        # A CPU attends faster in 32 bits than in 16.
        for run in _runs(projected.float() if x.is_cpu else projected, lengths):
            roles = run.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
            heads = F.scaled_dot_product_attention(*roles.unbind()).to(x.dtype)
            attended.append(heads.transpose(1, 2).reshape(-1, width))
        mixed = F.linear(torch.cat(attended), *self.mix)
        x = _normalised(mixed.add_(x), self.mix_norm, self.eps)
        fed = F.linear(F.gelu(F.linear(x, *self.widen)), *self.narrow)
        return _normalised(fed.add_(x), self.narrow_norm, self.eps)


class PackedBert(nn.Module):
    """A BERT encoder and its pooling. Neighbouring texts of one length attend in one call."""

    def __init__(self, config: Record, weights: Weights, pooling: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.pooling, self.eps = pooling, config["layer_norm_eps"]
        # Not a parameter: the table is only looked into, so it is neither converted nor tuned.
        self.register_buffer("words", weights["embeddings.word_embeddings.weight"], False)
        places = weights["embeddings.position_embeddings.weight"].float()
        first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        self.register_buffer("places", places + first_segment, False)
        self.norm = _parameters(weights, "embeddings.LayerNorm").to(dtype)
        self.blocks = nn.ModuleList(
            Block(config, weights, f"encoder.layer.{n}") for n in range(config["num_hidden_layers"])
        ).to(dtype)

    def forward(self, tokens: Any) -> Tensor:
        """A float32 vector per text."""
        *_, last = self.states(tokens)
        return self.pool(last, tokens.lengths)

    def at_depths(self, tokens: Any) -> Tensor:
        """Shape (texts, 3, dimensions): the usual vector, then means a third and two thirds in."""
        states, lengths = list(self.states(tokens)), tokens.lengths
        inner = [_means(states[max(0, len(states) * n // 3 - 1)], lengths) for n in (1, 2)]
        return torch.stack([self.pool(states[-1], lengths), *inner], dim=1)

    def states(self, tokens: Any) -> Iterator[Tensor]:
        """Each block's output, of shape (tokens of all the texts, dimensions)."""
        lengths = tokens.lengths
        places = np.concatenate(list(map(np.arange, lengths)))
        x = self.words[np.concatenate(tokens.ids)] + self.places[places]
        x = _normalised(x, self.norm, self.eps).to(self.norm[0].dtype)
        for block in self.blocks:
            x = block(x, lengths)
            yield x

    def pool(self, x: Tensor, lengths: Array) -> Tensor:
        """Each text's first token, or the mean of its tokens."""
        if self.pooling == "cls":
            return x[np.cumsum(lengths) - lengths].float()
        return _means(x, lengths)
