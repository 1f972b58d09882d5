"""How bad input is refused."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

OPTION = re.compile(r"\w+ \(--(text-column|sheet|encoding|header)\)")  # as `setting` names one


class InputError(ValueError):
    """Something that the user gave is wrong; the message says what."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. The lines of our code would not help."""
        return [f"{type(self).__name__}: {self}"]


class CorpusError(InputError):
    """A corpus cannot be read or studied."""


class ParameterError(InputError):
    """A study's parameter is misspelt, has the wrong type, or names a faulty file."""


class ModelUnavailableError(OSError):
    """A pretrained model is neither whole on disk nor downloadable."""


class CorpusNote(UserWarning):
    """Something was merged or left out while a corpus was read."""


def setting(option: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{option} (--{option.replace('_', '-')})"


@contextmanager
def spelt(flags: str) -> Iterator[None]:
    """In errors, name a table's options by its own flags, which begin like "--new-"."""
    try:
        yield
    except CorpusError as error:
        raise CorpusError(OPTION.sub(rf"{flags}\1", str(error))) from None


@contextmanager
def reading(name: object, kind: str = "a file") -> Iterator[None]:
    """Name the file in the errors of the system and of libraries, which have a class for each."""
    try:
        yield
    except (CorpusError, MemoryError):
        raise
    except Exception as error:
        raise CorpusError(f"{name} could not be read as {kind}: {error}.") from error
