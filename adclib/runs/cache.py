"""Fits on disk: one file of plain arrays per key, whole or absent.

A key covers an estimator's settings, adclib's source, and the versions of libraries and pretrained
models. A reader's own code may depend on anything, so a fit that holds some has no key.
"""

import io
import pickle
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from adclib.atomic import replacing
from adclib.blame import is_installed
from adclib.common import Record, cache_folder
from adclib.representations import models

LIBRARIES = (
    "numba numpy regex scikit-learn scipy sentence-transformers stop-words tokenizers torch "
    "transformers"
)
# Read at import, so that an edit under a running kernel cannot relabel the old code's results.
CODE = joblib.hash(
    [version(name).split("+")[0] for name in LIBRARIES.split()]  # CPU and CUDA are one release
    + sorted(
        path.read_text("utf-8")
        for path in Path(__file__).parents[1].rglob("*.py")
        if path.parent.name not in ("study", "batch")  # these only show fits
    )
)


def embedders_of(step: Any, fold: Any) -> list[Any]:
    """What embeds the fold's texts for this step; SMART+ chooses by their language."""
    return step.embedders(fold.texts[0]) if hasattr(step, "embedders") else [step]


def versions_in(value: Any, fold: Any) -> Record:
    """The version of each library and pretrained model that a value draws on, which it downloads
    if need be. Raises an error for a value that holds a reader's own code.
    """
    found: Record = {}

    class Visitor(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            module = sys.modules[getattr(part, "__module__", None) or "builtins"]
            library = module.__name__.split(".")[0]
            if library == "__main__" or not is_installed(vars(module).get("__file__", "<frozen")):
                raise pickle.PicklingError(f"{part} is a reader's own")
            found[library] = getattr(sys.modules[library], "__version__", "")
            if library == "adclib" and not callable(part):
                for each in embedders_of(part, fold):
                    if model := getattr(each, "model", None):
                        found[str(model)] = models.revision(model)
            return NotImplemented

    Visitor(io.BytesIO()).dump(value)
    return found


def key_of(value: Any, fold: Any) -> str:
    """The same for equal values in every process; empty for what may not be cached."""
    try:
        return joblib.hash([value, versions_in(value, fold), CODE], "sha1")
    except models.ModelUnavailableError:
        raise
    except Exception:  # pickle refuses a lambda, a lock and a local class each in its own way
        return ""


def load(key: str) -> Record | None:
    """The stored arrays; None if they are absent or damaged."""
    with suppress(Exception), (cache_folder("fits") / f"{key}.npz").open("rb") as file:
        return dict(np.load(file, allow_pickle=False))
    return None


def store(key: str, arrays: Record) -> None:
    """Keep the arrays, unless the disk is full or read-only: the run needs no cache."""
    if key:
        with suppress(OSError), replacing(cache_folder("fits") / f"{key}.npz") as draft:
            np.savez(draft, allow_pickle=False, **arrays)
