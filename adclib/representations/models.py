"""Finding and loading pretrained models, importing torch only when one is needed."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from adclib.errors import ModelUnavailableError

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# What a family's card asks to put before a text that is embedded for classification.
PREFIXES = {
    r"\be5-(small|base|large)(?!.*instruct)": "query: ",
    "nomic-embed-text": "classification: ",
}


def prefix_for(model: str, revision: str) -> str:
    """The prefix that a model expects, told by its name or, for a folder, its card's title."""
    name, card = Path(model).name, folder(model, revision) / "README.md"
    if Path(model).is_dir() and card.is_file():
        name += " " + "".join(re.findall(r"(?m)^# .*", card.read_text("utf-8", "replace"))[:1])
    return next((p for family, p in PREFIXES.items() if re.search(family, name.lower())), "")


def folder(model: str, revision: str) -> Path:
    """Where a model's files are, or will be once downloaded."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub.constants import HF_HUB_CACHE

    downloads = os.environ.get("SENTENCE_TRANSFORMERS_HOME") or HF_HUB_CACHE
    names = (name.replace("/", "--") for name in (model, f"sentence-transformers/{model}"))
    places = [Path(downloads, f"models--{name}", "snapshots", revision) for name in names]
    return next((place for place in places if place.is_dir()), places[0])


def local_revision(model: str) -> str | None:
    """Identify the weights on disk that `model` names; None if there are none yet."""
    if Path(model).is_dir():
        root = Path(model).resolve()
        names = sorted(p.relative_to(root).as_posix() for p in root.rglob("*") if p.is_file())
        shown = {name: (root / name).stat() for name in names if "/." not in f"/{name}"}
        return _contents(root, tuple((n, s.st_size, s.st_mtime_ns) for n, s in shown.items()))

    main = folder(model, "").parent / "refs" / "main"  # names the revision that was downloaded
    found = main.read_text() if main.is_file() else ""
    return found if found and any(folder(model, found).glob("*.json")) else None


@lru_cache
def _contents(root: Path, stamps: tuple[tuple[str, int, int], ...]) -> str:
    """A hash of a folder's files, so that a copy of it elsewhere is the same revision."""
    total = hashlib.sha256()
    for name, *_ in stamps:
        with (root / name).open("rb") as file:
            total.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def revision(model: str, pinned: str | None = None) -> str:
    """Like `local_revision`, downloading the model first if need be. A pinned one is kept to."""
    if pinned and not Path(model).is_dir():
        if not folder(model, pinned).is_dir():
            sentence_model(model, pinned)
        return pinned
    if local_revision(model) is None:
        sentence_model(model, None)
    found = local_revision(model) or model
    if pinned and found != pinned:
        raise ModelUnavailableError(
            f"The files in {model!r} have changed: they are revision {found[:12]}, and "
            f"{pinned[:12]} is needed. Restore the folder, or train again."
        )
    return found


@contextmanager
def explaining(model: str, revision: str | None) -> Iterator[None]:
    """Turn a failure to load into one line that says what to do."""
    try:
        yield
    except (MemoryError, ModelUnavailableError):
        raise
    except Exception as error:  # each file format's library has errors of its own
        advice = "Check its name and run once with a connection to huggingface.co"
        if Path(model).is_dir():
            advice = "Its folder is incomplete or damaged: name a model on huggingface.co"
        elif revision and (place := folder(model, revision)).is_dir():
            advice = (
                f"Its download may be incomplete: delete {place.parents[1]} and run once with a "
                "connection to huggingface.co"
            )
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        raise ModelUnavailableError(
            f"The model {model!r} could not be loaded ({cause}). {advice}, or copy the model to "
            "this machine and give its folder as the model."
        ) from error


def load(
    loader: Callable[..., Any], model: str, revision: str | None = None, **options: Any
) -> Any:
    """Call a Hugging Face loader quietly, by default at the revision on disk if there is one."""
    from transformers.utils import logging

    revision = revision or local_revision(model)
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if revision:  # bars are for downloads
        logging.disable_progress_bar()
    try:
        with explaining(model, revision):
            return loader(model, revision=None if Path(model).is_dir() else revision, **options)
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def sentence_model(model: str, revision: str | None) -> Any:
    """A SentenceTransformer. Loading it fetches whichever of its files are missing."""
    from sentence_transformers import SentenceTransformer

    return load(SentenceTransformer, model, revision, device="cpu")


def device() -> str:
    """CUDA, or else Apple's MPS, when present."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@lru_cache
def fast_dtype() -> str:
    """Half precision where the hardware has it; emulated, it is many times slower."""
    import torch

    if device() != "cpu":
        return "float16"
    features = torch.cpu.get_capabilities()
    return "bfloat16" if features.get("avx512_bf16") or features.get("amx_bf16") else "float32"
