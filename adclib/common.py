"""Types, argument checks and progress bars that every layer uses."""

import os
import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from multiprocessing import parent_process
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias, dataclass_transform

import numpy as np
import platformdirs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a dense array or a SciPy sparse matrix
Texts: TypeAlias = Iterable[str]
Record: TypeAlias = dict[str, Any]  # values of any kind, by name

thread_pools = cache(ThreadpoolController)  # finding them takes milliseconds

RELAY = "ADCLIB_RELAY"  # a folder through which kernels report to `adclib study`
PROGRESS = "text/x-adclib-progress"  # the kind of output that goes to its bar
STEP = "{desc}: {n} of {total} {unit}s done"
BAR = STEP + " |{bar:12}| {remaining} left"
_open_bars: list[tuple[Any, Any]] = []  # each with the line that it is drawn on, outermost first


@dataclass_transform()
def stores_parameters(estimator: Any) -> Any:
    """Give an estimator a constructor that stores its fields, as scikit-learn requires."""
    return dataclass(estimator, eq=False, repr=False)


class VectorEstimator(BaseEstimator):
    """An estimator that takes rows of features, sparse or dense."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class MostProbableMixin(ClassifierMixin):
    """For a classifier that has `predict_proba`."""

    def predict(self, X: Any) -> Array:
        """The most probable label of each document."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]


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


def listed(option: Any) -> list[Any]:
    """An option that takes one column or several, as a list."""
    return list(option) if isinstance(option, list | tuple) else [option] * (option is not None)


def check_texts(texts: Texts) -> list[str]:
    """Return the documents as a list, naming the first that is not a string."""
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise ValueError(f"Expected a flat sequence of texts, got a {type(texts).__name__}.")
    documents = list(texts)
    for position, text in enumerate(documents):
        if not isinstance(text, str):
            raise ValueError(f"Document {position} is {text!r}; expected a string.")
    return documents


def text_array(X: Texts) -> Array:
    """At least one document, in an array."""
    if not (texts := check_texts(X)):
        raise ValueError("Expected at least one document, got none.")
    return np.array(texts, object)


def encodable(text: str) -> str:
    """Without half of an emoji, which JSON can hold and UTF-8 cannot."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def cache_folder(kind: str) -> Path:
    """Where downloads, embeddings or fits are kept. Always safe to delete."""
    return Path(os.environ.get("ADCLIB_CACHE") or platformdirs.user_cache_dir("adclib")) / kind


class _Line:
    """A kernel's bar: a line under the cell, or in the bar of `adclib study`."""

    handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        line = {"text/plain": text.strip()}
        if RELAY in os.environ:
            display({PROGRESS: text.strip() or " "}, raw=True)
        elif self.handle:
            self.handle.update(line, raw=True)
        else:
            self.handle = display(line, raw=True, display_id=True)


def watched() -> Any:
    """Where a person would see a bar, if anywhere."""
    if os.environ.get("ADCLIB_PROGRESS") == "0" or parent_process():
        return None
    if "ipykernel" not in type(sys.stderr).__module__:
        return sys.stderr if sys.stderr.isatty() else None
    request = sys.modules["IPython"].get_ipython().kernel.get_parent().get("content", {})
    # JupyterLab lets a cell ask for input; papermill and the like do not.
    return _Line() if request.get("allow_stdin") or RELAY in os.environ else None


def progress(description: str, items: Any, total: int | None = None, unit: str = "step") -> Any:
    """A bar that appears after two seconds and leaves nothing behind. It counts the `items` as they
    are read. A bar inside it shares its line. Logs, saved notebooks and worker processes get none;
    ADCLIB_PROGRESS=0 turns all off.
    """
    _open_bars[:] = [(bar, line) for bar, line in _open_bars if not bar.disable]
    outer, line = _open_bars[0] if _open_bars else (None, watched())
    if outer is not None:
        description = f"{STEP.format(**outer.format_dict, desc=outer.desc)} · {description}"
    layout, delay = (STEP, 0) if RELAY in os.environ else (BAR, 2)
    style: Any = {"position": 0, "leave": False, "bar_format": layout, "delay": delay, "unit": unit}
    bar = tqdm(items, description, total, file=line, disable=line is None, **style)
    _open_bars.append((bar, line))
    return bar
