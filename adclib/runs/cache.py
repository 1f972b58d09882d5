"""Results on disk: one file of plain arrays per key, whole or absent."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from adclib.atomic import replacing
from adclib.common import cache_folder
from adclib.runs.fingerprint import digest, is_installed

Arrays: TypeAlias = dict[str, Any]

_watchers: dict[int, set[str]] = {}


def load(key: str) -> Arrays | None:
    """The stored arrays; None if they are absent or damaged, or a file behind them has changed."""
    try:
        with (cache_folder("fits") / f"{key}.npz").open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        return arrays if all(digest(path) == was for path, was in arrays["files"]) else None
    except Exception:  # a damaged archive fails in many ways
        return None


def store(key: str, arrays: Arrays) -> None:
    """Keep the arrays, unless the disk is full or read-only: the run needs no cache."""
    with suppress(OSError), replacing(cache_folder("fits") / f"{key}.npz") as draft:
        np.savez(draft, allow_pickle=False, **arrays)


@contextmanager
def watching(files: set[str]) -> Iterator[None]:
    """Add the files that are read meanwhile, such as a reader's own word list, to `files`."""
    _listen()
    _watchers[id(files)] = files
    try:
        yield
    finally:
        _watchers.pop(id(files), None)


def stamps(files: set[str]) -> list[tuple[str, str]]:
    """Each file with its hash, but for libraries, models and our cache, which a key covers."""
    others = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/", os.path.abspath(cache_folder("")))
    own = [f for f in sorted(files) if not (f.startswith(others) or is_installed(f))]
    return [(f, digest(f)) for f in own if "models--" not in f and not f.endswith(".pyc")]


@cache
def _listen() -> None:
    def note(event: str, details: tuple[Any, ...]) -> None:
        if _watchers and event == "open" and isinstance(details[0], str | os.PathLike):
            path, _, flags = details
            for files in [] if flags & (os.O_WRONLY | os.O_RDWR) else list(_watchers.values()):
                files.add(os.path.abspath(path))

    sys.addaudithook(note)
