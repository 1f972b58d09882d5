"""Telling a reader's code from installed code, so that an error can point to the reader's line."""

import os
import site
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from adclib.errors import ModelUnavailableError

INSTALLED = (
    os.path.dirname(__file__),
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)


def is_installed(file: str) -> bool:
    """Whether a file belongs to Python, a library or adclib, and so not to the reader."""
    folders = tuple(os.path.realpath(folder) + os.sep for folder in INSTALLED)
    return file.startswith("<frozen") or os.path.realpath(file).startswith(folders)


@contextmanager
def blaming(part: str, origin: str = "") -> Iterator[None]:
    """Name a method or a member on its errors, with the reader's file and line if any."""
    try:
        yield
    except (ModelUnavailableError, MemoryError):
        raise
    except Exception as error:
        place = f" ({where})" if (where := located(error) or origin) else ""
        cause = f"{type(error).__name__}: {error}".removeprefix("ValueError: ")
        raise ValueError(f"The {part} failed{place}: {cause}") from error


def located(error: BaseException) -> str:
    """The last line of a reader's file that an error passed through."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}"
    steps = traceback.extract_tb(error.__traceback__)
    own = [s for s in steps if s.line and not is_installed(s.filename)]
    return f"{own[-1].filename}, line {own[-1].lineno}" if own else ""
