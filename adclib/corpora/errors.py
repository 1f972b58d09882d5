"""How a corpus or a table is refused."""


class CorpusError(ValueError):
    """A corpus cannot be read or studied; the message says why."""


def setting(option: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{option} (--{option.replace('_', '-')})"
