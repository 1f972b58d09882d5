"""A pretrained model as a tokeniser and a torch module."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer
from torch.nn.attention import SDPBackend, sdpa_kernel

from adclib.common import Array, encodable
from adclib.matrices import unit
from adclib.representations import models
from adclib.representations.packed_bert import PackedBert

TOKENS_PER_BATCH = {"cpu": 2048, "mps": 16384, "cuda": 65536}  # a CPU's batch stays in its cache
# Not cuDNN, which recent cards prefer: it plans anew for each shape, and we have hundreds.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# `PackedBert` runs a model that states no other values for these, and sets none of the `EXTRAS`.
PLAIN_BERT = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "include_prompt": True,
}
EXTRAS = "is_decoder auto_map processing_kwargs default_prompt_name truncate_dim"


@dataclass
class Tokens:
    """Texts as a model reads them. Index it with an array of positions to get a batch."""

    texts: Array  # cut a little past the limit
    ids: Array  # a list per text, with the prefix and the special tokens
    lengths: Array
    truncated: Array
    limit: int

    def __getitem__(self, rows: Any) -> "Tokens":
        parts = self.texts[rows], self.ids[rows], self.lengths[rows], self.truncated[rows]
        return Tokens(*parts, self.limit)


class AnyModel(torch.nn.Module):
    """A SentenceTransformer of any kind. It tokenises the cut texts itself."""

    def __init__(self, model: Any, prefix: str) -> None:
        super().__init__()
        self.model, self.prefix = model, prefix

    def forward(self, tokens: Tokens) -> torch.Tensor:
        from sentence_transformers.util import batch_to_device

        cut = {"text": {"max_length": tokens.limit}}
        limit = {"processing_kwargs": cut} if tokens.limit else {}
        features = self.model.preprocess(list(tokens.texts), prompt=self.prefix or None, **limit)
        outputs = self.model(batch_to_device(features, self.model.device))
        return outputs["sentence_embedding"].float()


class Encoder:
    """Tokenises and embeds. `network(tokens)` gives a vector per text, and can be trained.

    A model without a token limit, such as one of static word vectors, has no `tokenizer`.
    """

    def __init__(self, network: Any, tokenizer: Any, limit: int, prefix: str) -> None:
        self.network = network.to(models.device()).eval()
        self.tokenizer, self.limit, self.prefix = tokenizer, limit, prefix
        if tokenizer:
            tokenizer.no_padding()
            tokenizer.no_truncation()
            self.specials = tokenizer.num_special_tokens_to_add(False)

    def tokenize(self, texts: Any, max_tokens: int | None = None) -> Tokens:
        """Read no more of each text than the limit needs."""
        texts = np.array(list(map(encodable, texts)), object)
        if not self.tokenizer:
            return Tokens(texts, texts, np.ones(len(texts), int), np.zeros(len(texts), bool), 0)
        limit = min(self.limit, max_tokens or self.limit)
        # No token spans a space, and a word with a letter makes at least one.
        enough = re.compile(rf"(?s)(?:\W*+\w\S*+){{{limit}}}|.*")
        texts[:] = [next(enough.finditer(text))[0] for text in texts]
        found = self.tokenizer.encode_batch_fast(
            list(self.prefix + texts), add_special_tokens=False
        )
        lengths = np.array(list(map(len, found))) + self.specials
        for each in found:
            each.truncate(limit - self.specials)
        ids = np.fromiter((self.tokenizer.post_process(each).ids for each in found), object)
        return Tokens(texts, ids, lengths.clip(1, limit), lengths > limit, limit)

    def embed(self, tokens: Tokens, network: Any = None) -> Array:
        """Unit vectors, from this model's network or from another function of tokens."""
        order = np.argsort(tokens.lengths, kind="stable")
        batch = np.cumsum(tokens.lengths[order]) // TOKENS_PER_BATCH[models.device()]
        with torch.inference_mode(), sdpa_kernel(ATTENTION):
            parts = np.split(order, np.flatnonzero(np.diff(batch)) + 1)
            vectors = torch.cat([(network or self.network)(tokens[rows]) for rows in parts])
            return unit(vectors.cpu().numpy())[np.argsort(order)]

    def embed_whole(self, texts: list[str], max_tokens: int | None, network: Any = None) -> Array:
        """Unit vectors of the mean over each text's chunks, weighted by their tokens."""
        if not self.tokenizer:
            return self.embed(self.tokenize(texts))
        frame = len(self.tokenizer.encode(self.prefix.strip()))  # with the special tokens
        room = max(1, min(self.limit, max_tokens or self.limit) - frame)
        chunks: list[str] = []
        firsts = []
        for text in map(encodable, texts):
            firsts.append(len(chunks))
            offsets = self.tokenizer.encode(text, add_special_tokens=False).offsets
            cuts = [0, *(start for start, _ in offsets[room::room]), len(text)]
            chunks += [text[start:end] for start, end in pairwise(cuts)]
        tokens = self.tokenize(chunks, max_tokens)
        sizes = (tokens.lengths - frame).clip(min=1).astype("f4")
        sums = np.add.reduceat((self.embed(tokens, network).T * sizes).T, firsts)
        return unit(sums)


@lru_cache(maxsize=3)
def load_encoder(model: str, revision: str, dtype: str) -> Encoder:
    """An encoder that its callers share: copy its network before tuning it."""
    prefix = models.prefix_for(model, revision)
    with models.explaining(model, revision):
        packed = partial(_packed, models.folder(model, revision), getattr(torch, dtype))
        if found := packed():
            return Encoder(*found, prefix)
        general = models.sentence_model(model, revision)
        if found := packed():  # that may have completed a download; every run takes one path
            return Encoder(*found, prefix)
        prefix = general.prompts.get(general.default_prompt_name) or prefix
        tokenizer = getattr(getattr(general, "tokenizer", None), "backend_tokenizer", None)
        if tokenizer:
            if tokenizer.get_vocab_size() <= len(general.tokenizer.all_special_tokens):
                raise OSError("its vocabulary is missing")
            tokenizer = Tokenizer.from_str(tokenizer.to_str())
        network = AnyModel(general.to(getattr(torch, dtype)), prefix)
        return Encoder(network, tokenizer, general.max_seq_length, prefix)


def _packed(folder: Path, dtype: torch.dtype) -> tuple[PackedBert, Tokenizer, int] | None:
    """The network, tokeniser and limit of a model that is on disk and is exactly a pooled BERT."""
    names = "modules", "config", "sentence_bert_config", "tokenizer_config", "1_Pooling/config"
    paths = [folder / f"{name}.json" for name in names]
    weights, vocabulary = folder / "model.safetensors", folder / "tokenizer.json"
    if not all(path.is_file() for path in (*paths, weights, vocabulary)):
        return None
    modules, config, reading, splitting, pooling = (json.loads(p.read_bytes()) for p in paths)
    extras = folder / "config_sentence_transformers.json"
    settings = json.loads(extras.read_bytes()) if extras.is_file() else {}
    steps = " ".join(f"{module['path']}:{module['type'].split('.')[-1]}" for module in modules)
    modes = [k.split("_")[2] for k, on in pooling.items() if k.startswith("pooling_mode_") and on]
    modes, stated = modes or [pooling.get("pooling_mode")], settings | pooling | reading | config
    if (
        not re.fullmatch(r":Transformer 1_Pooling:Pooling( \S*:Normalize)*", steps)
        or modes not in (["mean"], ["cls"])
        or any(stated.get(name, value) != value for name, value in PLAIN_BERT.items())
        or any(map(stated.get, EXTRAS.split()))
        or reading.get("do_lower_case")
        or splitting.get("truncation_side") == "left"
    ):
        return None
    tokenizer, kind = Tokenizer.from_file(str(vocabulary)), splitting.get("tokenizer_class", "")
    if kind.startswith("BertTokenizer"):  # transformers puts these settings above tokenizer.json's
        tokenizer.normalizer = BertNormalizer(
            lowercase=splitting.get("do_lower_case", True),
            strip_accents=splitting.get("strip_accents"),
            handle_chinese_chars=splitting.get("tokenize_chinese_chars", True),
        )
    elif kind not in ("PreTrainedTokenizerFast", "TokenizersBackend"):
        return None
    longest = config["max_position_embeddings"]
    limit = reading.get("max_seq_length") or splitting.get("model_max_length", longest)
    try:
        network = PackedBert(config, load_file(weights), modes[0], dtype)
    except KeyError:  # weights under other names
        return None
    return network, tokenizer, min(limit, longest)
