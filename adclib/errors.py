"""How bad input is refused."""

from collections.abc import Iterator
from contextlib import contextmanager


class CorpusError(ValueError):
    """A corpus cannot be read or studied; the message says why."""


class CorpusNote(UserWarning):
    """Something was merged or left out while a corpus was read."""


def setting(option: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{option} (--{option.replace('_', '-')})"


@contextmanager
def reading(name: object, kind: str = "a file") -> Iterator[None]:
    """Name the file in the errors of the system and of libraries, which have a class for each."""
    try:
        yield
    except (CorpusError, MemoryError):
        raise
    except Exception as error:
        raise CorpusError(f"{name} could not be read as {kind}: {error}.") from error
