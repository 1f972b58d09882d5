"""Which row of a table is its header."""

import re

from adclib.errors import CorpusError, setting
from adclib.tables.profile import NUMBER, Profile
from adclib.tables.vocabulary import USUAL, is_sentence, plain

WITHIN = 30  # rows from the top
CERTAIN = {"text", "label", "responseid"}  # names that no document holds; the last is Qualtrics'


def find_header(rows: list[list[str]], expected: set[str], name: object) -> int:
    """The header's number among a table's first rows, from 1, or 0 if it has none.

    A row with the `expected` names wins. Otherwise the first full row is compared with those under
    it. Titles, comments, group names and details that a blank row sets apart may stand above it.
    """
    filled = [sum(map(bool, row)) for row in rows[:WITHIN]]
    names = [set(map(plain, row)) for row in rows[:WITHIN]]
    least = min(max(max(filled) // 2, 2), max(filled))
    # pandas leaves its index without a name, so a blank first cell counts as filled.
    full = [n for n, count in enumerate(filled) if count and count + (not rows[n][0]) >= least]
    first, *others = [n for n in full if rows[n][0][:2] != "# "] or full or [0]
    later = [n for n in others if least > 1 and (n == first + 1 or not filled[n - 1])]
    verdicts = {n: _is_header(rows[n], rows[n + 1 :]) for n in (first, *later)}

    starts = [first, *filter(verdicts.get, later), *range(first)]
    for wanted in (expected, CERTAIN):
        for n in starts:
            if names[n] & wanted:
                return n + 1
    for n in later:
        if verdicts[n] and not names[first] & USUAL and (names[n] & USUAL or not filled[n - 1]):
            return n + 1
    if verdicts[first] is None:
        raise CorpusError(
            f"The row {rows[first]!s:.200} of {name} could be the header or a document: set "
            f"{setting('header')} to the header's row number, or to 0 for none."
        )
    return first + 1 if verdicts[first] else 0


def _is_header(row: list[str], below: list[list[str]]) -> bool | None:
    """Whether a row is unlike those under it. None if the signs disagree, or there are none."""
    if len(row) == 1:  # nothing tells a short text from a name, but the name itself
        return plain(row[0]) in USUAL or bool(re.fullmatch(r"[^\W\d]\w*_\w+", row[0]))
    if re.match(r",?0,1(,2,3,.*|,2)?$", ",".join(row)):
        return True  # pandas numbers the columns that have no names
    if not Profile(list(map(str, below))).repeats:  # files joined end to end repeat a header
        below = [other for other in below if other != row]
    signs = set(map(_sign, row, map(Profile, zip(*below, strict=True))))
    is_data = "like" in signs
    is_names = "above numbers" in signs or ("above labels" in signs and "sentence" not in signs)
    if not (is_data or is_names):
        is_data, is_names = "sentence" in signs, bool(signs & {"above labels", "name"})
    return None if is_data == is_names else is_names


def _sign(cell: str, column: Profile) -> str:
    """How a cell compares with those under it."""
    if not cell:
        return "above numbers" * (column.filled[:2] == ["0", "1"])  # pandas' index
    if column.mostly(NUMBER) and re.fullmatch(NUMBER, cell):
        return "like" * (len(cell) in map(len, column.filled))  # or else a year, say
    if cell.casefold() in map(str.casefold, column.filled):
        return "like"
    if column.mostly(NUMBER):
        return "above numbers"
    if column.count and column.repeats and not column.is_prose:
        return "above labels"
    if is_sentence(cell):
        return "sentence"
    return "name" * (column.is_prose or plain(cell) in USUAL)
