"""Types, argument checks and progress bars that every layer uses."""

import os
import sys
from collections.abc import Collection, Iterable
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import platformdirs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a dense array or a SciPy sparse matrix

thread_pools = cache(ThreadpoolController)  # finding them takes milliseconds


class TextEstimator(BaseEstimator):
    """An estimator that takes raw texts."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def check_option(name: str, value: object, options: Collection[object]) -> None:
    """Raise unless `value` is one of `options`."""
    if value not in list(options):
        raise ValueError(f"{name} must be one of {list(options)}, got {value!r}.")


def check_count(name: str, value: Any, minimum: int = 1) -> None:
    """Raise unless `value` is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}.")


def check_texts(texts: Iterable[str]) -> list[str]:
    """Return the documents as a list, naming the first that is not a string."""
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise ValueError(f"Expected a flat sequence of texts, got a {type(texts).__name__}.")
    documents = list(texts)
    for position, text in enumerate(documents):
        if not isinstance(text, str):
            raise ValueError(f"Document {position} is {text!r}; expected a string.")
    return documents


def cache_folder(kind: str) -> Path:
    """Where downloads, embeddings or fits are kept. Always safe to delete."""
    return Path(os.environ.get("ADCLIB_CACHE") or platformdirs.user_cache_dir("adclib")) / kind


def progress(description: str, total: int) -> "tqdm[Any]":
    """A bar that appears once work has taken two seconds, unless ADCLIB_PROGRESS is 0."""
    quiet = os.environ.get("ADCLIB_PROGRESS") == "0"
    return tqdm(desc=description, total=total, delay=2, leave=False, disable=quiet, file=sys.stderr)
