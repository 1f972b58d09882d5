"""What a column holds: prose, a few values that repeat, or next to nothing."""

import re
from collections.abc import Sequence

from adclib.tables.vocabulary import plain

DATE = r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d{2,4}\b.{0,22}|.{0,20}\d:\d\d:\d\d.{0,15}"
NUMBER = rf"[\W_]*\d([\W\d_]|[eE][+-])*|{DATE}"  # or a date, or a list of them
# A cell with no letter or emoji, or else an id, an address, nested JSON or a date.
NO_TEXT = re.compile(
    r"((?![\U0001f300-\U0001faff\u2600-\u27bf])[\W\d_])*|[!-~]*[\d@/][!-~]*"
    rf'|\{{".*|\[["{{].*|{DATE}'
)
# Several words, or a run of a script that has no spaces.
WORDS = r"(?s).*?([^\W\d_]{2}\S*\s+(\S+\s+)?\W*[^\W\d_]{2}|[\u0e00-\u0eff\u3040-\u9fff]{4}).*"


class Profile:
    """Counts over a sample of a column's cells."""

    def __init__(self, cells: Sequence[str], title: str = "", place: int = 0) -> None:
        self.title, self.name, self.place = title, plain(title), place
        self.filled = list(filter(None, cells))
        self.count, self.distinct = len(self.filled), len(set(self.filled))
        # The characters in the cells that could be texts.
        self.size = sum(len(cell) for cell in self.filled if not NO_TEXT.fullmatch(cell, 0, 200))
        self.is_sparse = 3 * self.count < len(cells)
        self.repeats = self.distinct <= max(self.count / 2, min(self.count - 1, 2))
        is_long = self.size > 40 * self.count
        self.is_prose = self.size > 0 and self.mostly(WORDS) and (is_long or not self.repeats)

    def mostly(self, pattern: str) -> bool:
        """Whether most of the filled cells match."""
        return 2 * sum(bool(re.fullmatch(pattern, cell[:200])) for cell in self.filled) > self.count
