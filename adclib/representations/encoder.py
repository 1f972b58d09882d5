"""A pretrained model as a tokeniser and a torch module."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer
from torch.nn.attention import SDPBackend, sdpa_kernel

from adclib.common import Array
from adclib.representations import models
from adclib.representations.packed_bert import PackedBert

TOKENS_PER_BATCH = {"cpu": 2048, "mps": 16384, "cuda": 65536}  # a CPU's batch stays in its cache
# Not cuDNN, which recent cards prefer: it plans anew for each shape, and we have hundreds.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
CHARACTERS_PER_TOKEN = 6  # a first guess; a text that needs more is cut again, further on
SPACE = re.compile(r"(?<=\S)[ \n]")
SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Tokens:
    """Texts as a model reads them. Index it with an array of positions to get a batch."""

    texts: Array  # cut a little past the limit
    ids: Array  # an array per text, with the prefix and the special tokens
    lengths: Array
    truncated: Array
    limit: int

    def __getitem__(self, rows: Any) -> "Tokens":
        parts = self.texts, self.ids, self.lengths, self.truncated
        texts, ids, lengths, truncated = (part[rows] for part in parts)
        return Tokens(texts, ids, lengths, truncated, self.limit)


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
            probe = tokenizer.encode("a")
            before = probe.sequence_ids.index(0)
            after = before + probe.sequence_ids.count(0)
            self.head, self.tail = probe.ids[:before], probe.ids[after:]  # the special tokens

    def tokenize(self, texts: Any, max_tokens: int | None = None) -> Tokens:
        """Read no more of each text than the limit needs."""
        whole, size = _encodable(texts), len(texts)
        read, ids = np.array(whole, object), np.empty(size, object)
        lengths, truncated = np.ones(size, np.intp), np.zeros(size, bool)
        if not self.tokenizer:
            return Tokens(read, ids, lengths, truncated, 0)
        limit, room = self._limit_and_room(max_tokens)
        waiting, reach = np.arange(size), CHARACTERS_PER_TOKEN * limit
        while len(waiting):
            for row in waiting:  # no token spans a space, so those before it are the whole text's
                space = SPACE.search(whole[row], reach)
                read[row] = whole[row][: space.start()] if space else whole[row]
            found = self.tokenizer.encode_batch_fast(
                (self.prefix + read[waiting]).tolist(), add_special_tokens=False
            )
            for row, encoding in zip(waiting, found, strict=True):
                ids[row] = np.array(self.head + encoding.ids[:room] + self.tail, np.int64)
                lengths[row], truncated[row] = max(1, len(ids[row])), len(encoding) > room
            short = [len(read[row]) < len(whole[row]) for row in waiting]
            waiting, reach = waiting[short & ~truncated[waiting]], 3 * reach
        return Tokens(read, ids, lengths, truncated, limit)

    def embed(self, tokens: Tokens, network: Any = None) -> Array:
        """Unit vectors, from this model's network or from another function of tokens."""
        order = np.argsort(tokens.lengths, kind="stable")
        batch = np.cumsum(tokens.lengths[order]) // TOKENS_PER_BATCH[models.device()]
        with torch.inference_mode(), sdpa_kernel(ATTENTION):
            parts = np.split(order, np.flatnonzero(np.diff(batch)) + 1)
            vectors = torch.cat([(network or self.network)(tokens[rows]) for rows in parts])
            return torch.nn.functional.normalize(vectors, dim=-1).cpu().numpy()[np.argsort(order)]

    def embed_whole(self, texts: list[str], max_tokens: int | None, network: Any = None) -> Array:
        """Unit vectors of the mean over each text's chunks, weighted by their tokens."""
        if not self.tokenizer:
            return self.embed(self.tokenize(texts))
        prefix = self.tokenizer.encode(self.prefix.strip(), add_special_tokens=False)
        room = max(1, self._limit_and_room(max_tokens)[1] - len(prefix))
        texts = _encodable(texts)
        chunks: list[str] = []
        firsts, sizes = [], []
        encodings = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        for text, found in zip(texts, encodings, strict=True):
            firsts.append(len(chunks))
            cuts = [0, *(start for start, _ in found.offsets[room::room]), len(text)]
            chunks += [text[start:end] for start, end in pairwise(cuts)]
            sizes += [room] * (len(cuts) - 2) + [max(1, len(found) - room * (len(cuts) - 2))]
        vectors = self.embed(self.tokenize(chunks, max_tokens), network)
        sums = np.add.reduceat((vectors.T * np.array(sizes, np.float32)).T, firsts)
        return sums / np.maximum(np.linalg.norm(sums, axis=-1, keepdims=True), 1e-12)

    def _limit_and_room(self, max_tokens: int | None) -> tuple[int, int]:
        limit = min(self.limit, max_tokens or self.limit)
        return limit, limit - len(self.head) - len(self.tail)


def _encodable(texts: Any) -> list[str]:
    """The tokeniser refuses half of a surrogate pair, which a cut emoji leaves in JSON."""
    return [text if text.isascii() else SURROGATE.sub("\ufffd", text) for text in texts]


@lru_cache(maxsize=3)
def load_encoder(model: str, revision: str, dtype: str) -> Encoder:
    """An encoder that its callers share: copy its network before tuning it."""
    prefix = models.prefix_for(model, revision)
    with models.explaining(model, revision):
        if found := _packed(models.folder(model, revision), getattr(torch, dtype)):
            return Encoder(*found, prefix)
    general = models.sentence_model(model, revision)
    with models.explaining(model, revision):
        # That may have completed a download, and every run should take the same path.
        if found := _packed(models.folder(model, revision), getattr(torch, dtype)):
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
    steps = [(module["type"].split(".")[-1], module["path"]) for module in modules]
    modes = [k.split("_")[2] for k, on in pooling.items() if k.startswith("pooling_mode_") and on]
    modes = modes or [pooling.get("pooling_mode")]
    if not (
        steps[:2] == [("Transformer", ""), ("Pooling", "1_Pooling")]
        and all(kind == "Normalize" for kind, _ in steps[2:])
        and (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not (config.get("is_decoder") or config.get("auto_map"))
        and modes in (["mean"], ["cls"])
        and pooling.get("include_prompt", True)
        and not (reading.get("do_lower_case") or reading.get("processing_kwargs"))
        and not (settings.get("default_prompt_name") or settings.get("truncate_dim"))
        and splitting.get("truncation_side", "right") == "right"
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
