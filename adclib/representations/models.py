"""Finding and loading pretrained models, importing torch only when one is needed."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Loaded = TypeVar("Loaded")


class ModelUnavailableError(OSError):
    """A pretrained model is neither on disk nor downloadable."""


def model_for(language: str | None) -> str:
    """The default embedding model of a language."""
    return MINILM if language == "english" else MULTILINGUAL_MINILM


def local_revision(model: str) -> str | None:
    """Identify the weights on disk that `model` names; None if there are none yet."""
    folder = Path(model)
    if folder.is_dir():
        files = sorted(p for p in folder.resolve().rglob("*") if p.is_file())
        stamps = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in files]
        return hashlib.sha256(repr(stamps).encode()).hexdigest()

    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    for name in (model, f"sentence-transformers/{model}"):
        try:
            config = try_to_load_from_cache(name, "config.json")
        except HFValidationError:
            return None
        if isinstance(config, str):
            return Path(config).parent.name
    return None


def load(loader: Callable[..., Loaded], model: str, **options: Any) -> Loaded:
    """Call a Hugging Face loader quietly, pinned to the revision on disk if there is one."""
    from transformers.utils import logging

    revision = local_revision(model)
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if revision:  # bars are for downloads
        logging.disable_progress_bar()
    try:
        return loader(model, revision=None if Path(model).is_dir() else revision, **options)
    except (OSError, ValueError) as error:
        raise ModelUnavailableError(
            f"The model {model!r} could not be loaded ({str(error).splitlines()[0]}). Check its "
            "name and run once with a connection to huggingface.co, or copy the model to this "
            "machine and give its folder as the model."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def revision(model: str) -> str:
    """Like `local_revision`, downloading the model first if need be."""
    if local_revision(model) is None:
        sentence_model(model, "", "float32")
    return local_revision(model) or model


def device() -> str:
    """CUDA when present."""
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


@lru_cache
def fast_dtype() -> str:
    """Half precision where the hardware has it; emulated, it is many times slower."""
    import torch

    if device() == "cuda":
        return "float16"
    features = torch.cpu.get_capabilities()
    return "bfloat16" if features.get("avx512_bf16") or features.get("amx_bf16") else "float32"


@lru_cache(maxsize=2)
def sentence_model(model: str, revision: str, dtype: str) -> Any:
    """A SentenceTransformer, shared between embedders until its `revision` changes."""
    import torch
    from sentence_transformers import SentenceTransformer

    return load(SentenceTransformer, model, device=device()).to(getattr(torch, dtype)).eval()
