"""Results on disk: one file of plain arrays per key, whole or absent."""

import zipfile
from typing import Any, TypeAlias

import numpy as np

from adclib.atomic import replacing
from adclib.common import cache_folder

Arrays: TypeAlias = dict[str, Any]


def load(key: str) -> Arrays | None:
    """The stored arrays; None if there are none or the file is damaged."""
    try:
        with (cache_folder("fits") / f"{key}.npz").open("rb") as file:
            return dict(np.load(file, allow_pickle=False))
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def store(key: str, arrays: Arrays) -> None:
    with replacing(cache_folder("fits") / f"{key}.npz") as draft:
        np.savez(draft, allow_pickle=False, **arrays)
