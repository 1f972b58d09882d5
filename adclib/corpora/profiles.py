"""What a column holds: prose, a few repeating values, or next to nothing."""

import re
from dataclasses import dataclass
from typing import Self

from adclib.corpora import names
from adclib.corpora.grid import Cells, as_text

LETTER = re.compile(r"[^\W\d_]|[\U0001f300-\U0001faff\u2600-\u27bf]")  # or an emoji
WORDS = re.compile(r"[^\W\d_]{2}\S*\s+(\S+\s+)?\W*[^\W\d_]{2}|[\u0e00-\u0eff\u3040-\u9fff]{4}")
DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}\b.{0,22}|.{0,20}\d:\d\d:\d\d.{0,15}")
# An id, an address, nested JSON, or a date and time.
CODE = re.compile(rf"[!-~]*[\d@/][!-~]*|\{{\".*|\[[\"{{].*|{DATE.pattern}")


@dataclass
class Profile:
    """Counts over rows spread through the table."""

    values: set[str]
    filled: int
    rows: int
    size: int  # characters in the cells that could be texts
    worded: int  # cells with several words

    @classmethod
    def of(cls, cells: Cells, rows: int) -> Self:
        step = -(-len(cells) // rows)
        # Rows often cycle through the classes, so the steps are uneven.
        places = [min(n + n * n % 1009 % step, len(cells) - 1) for n in range(0, len(cells), step)]
        sample = (cells[n] if isinstance(cells, list) else cells[n].as_py() for n in places)
        filled = [text for cell in sample if (text := as_text(cell).strip())]
        texts = [t for t in filled if LETTER.search(t) and not CODE.fullmatch(t, 0, 200)]
        worded = sum(bool(WORDS.search(text, 0, 200)) for text in texts)
        return cls(set(filled), len(filled), len(places), sum(map(len, texts)), worded)

    @property
    def is_sparse(self) -> bool:
        return 3 * self.filled < self.rows

    @property
    def repeats(self) -> bool:
        return len(self.values) <= max(self.filled / 2, min(self.filled - 1, 2))

    @property
    def is_prose(self) -> bool:
        long = self.size > 40 * self.filled and len(self.values) > 1
        return 2 * self.worded > self.filled and (long or not self.repeats)

    @property
    def is_dates(self) -> bool:
        return 2 * sum(bool(DATE.fullmatch(value)) for value in self.values) > len(self.values)

    @property
    def has_letters(self) -> bool:
        return all(map(LETTER.search, self.values)) and not self.is_dates

    @property
    def is_split(self) -> bool:
        parts = {names.PARTS.get(names.plain(value)) for value in list(self.values)[:9]}
        return len(parts) > 1 and None not in parts
