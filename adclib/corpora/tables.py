"""A file's table: where it starts, whether it has a header, and its cells as they came."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median_high
from typing import Any

import numpy as np
import pyarrow as pa

from adclib.corpora import files, names
from adclib.corpora.delimited import DELIMITERS
from adclib.corpora.errors import CorpusError
from adclib.corpora.formats import read_grid
from adclib.corpora.grid import Grid, as_strings, is_filled
from adclib.corpora.profiles import Profile

HEADER_WITHIN = 30  # rows
CERTAIN = 1_000_000  # the score of a row that can only be a header
NUMBER = re.compile(r"[\W\d_]*\d([\W\d_]|[eE][+-]|(?<=\d)[TZ])*")  # or a date, or a list of them


@dataclass(kw_only=True)
class Table(Grid):
    """Every row under the header, down to the last that is not blank.

    Attributes
    ----------
    numbers : each row's number, as a spreadsheet shows it
    header_number : the header's. None without one, 0 where the format stores names apart.
    """

    path: Path
    numbers: Any
    header_number: int | None = 0

    @property
    def has_header(self) -> bool:
        return self.header_number is not None

    @cached_property
    def profiles(self) -> list[Profile]:
        return [Profile.of(column, _sample_size(self)) for column in self.columns]

    def texts(self, positions: Sequence[int]) -> list[str]:
        """A text per row. Those of several columns are joined by line breaks."""
        columns = [as_strings(self.columns[position]).to_pylist() for position in positions]
        if len(columns) == 1:
            return list(columns[0])
        return ["\n".join(filter(str.strip, row)) for row in zip(*columns, strict=True)]

    def called(self, *positions: int) -> str:
        """Columns as a message names them."""
        named = (repr(self.names[p][:60]) if self.has_header else self.names[p] for p in positions)
        return " and ".join(named)

    def describe(self, texts: Sequence[int], **others: int | None) -> str:
        """What was taken: the columns by their roles, then how the file was read."""
        facts = [
            f"texts from {self.called(*texts)}",
            *(f"{role} from {self.called(p)}" for role, p in others.items() if p is not None),
            None if self.has_header else "no header",
            self.sheet and f"sheet {self.sheet!r}",
            self.delimiter and f"parted by {DELIMITERS.get(self.delimiter, self.delimiter)}",
            self.encoding and f"in {self.encoding}",
        ]
        return ", ".join(filter(None, facts))


def read_table(
    path: files.File,
    expected: Iterable[str | int | None] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a file's table. The `expected` names of columns help to tell its header and sheet."""
    inside = list(files.listing(path).values()) if isinstance(path, Path) else [path]
    if len(inside) != 1:
        raise CorpusError(f"{path} should be one table, but holds {len(inside):,} files.")
    asked = {names.plain(name) for name in expected if isinstance(name, str) and not name.isdigit()}
    asked.discard("")

    def has_texts(grid: Grid) -> bool:
        start, has_header = _start(grid, asked)
        header = set(map(names.plain, grid.rows(start, start + 1)[0])) if has_header else set()
        return bool(header & (asked | names.TEXT | names.OTHER_TEXT)) and len(grid) > start + 1

    grid = read_grid(inside[0], sheet, encoding, has_texts)
    end = len(grid) - (0 if grid.names else _blank_rows(grid, backwards=True))
    if not end:
        raise CorpusError(f"{path} is empty.")

    start, has_header = (0, False) if grid.names else _start(grid, asked)
    first = start + has_header
    if first >= end:
        raise CorpusError(f"{path} has a header but no documents.")
    fields: dict[str, Any] = vars(grid) | {"columns": [c[first:end] for c in grid.columns]}
    table = Table(**fields, path=Path(str(path)), numbers=np.arange(first, end) + grid.first_row)
    if not grid.names:
        table.header_number = start + grid.first_row if has_header else None
        header = [column[start : start + 1] for column in grid.columns]
        table.names = [
            as_strings(cell)[0].as_py() if has_header else f"column {place}"
            for place, cell in enumerate(header, 1)
        ]
        if table.delimiter:
            _cut_to_width(table, header)
        if titles := sum(map(any, grid.rows(0, start))):
            table.notes.append(f"Passed over {titles} row(s) above the table.")
    _check_lengths(table)
    return table


def _sample_size(grid: Grid) -> int:
    """How many rows show what the columns hold."""
    return min(max(40_000 // len(grid.columns), 2 * HEADER_WITHIN), 2_000)


def _blank_rows(grid: Grid, backwards: bool = False) -> int:
    """How many rows at one end are blank."""
    for done in range(0, len(grid), 50):
        start = len(grid) - done - 50 if backwards else done
        rows = grid.rows(max(start, 0), start + 50)
        for count, row in enumerate(reversed(rows) if backwards else rows):
            if any(row):
                return done + count
    return len(grid)


def _start(grid: Grid, asked: set[str]) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    first = min(_blank_rows(grid), len(grid) - 1)
    rows = grid.rows(first, first + _sample_size(grid))
    if len(grid.columns) == 1:  # nothing tells a text from a name, but the name itself
        is_name = _known(rows[0], asked) or re.fullmatch(r"[^\W\d]\w*_\w+", rows[0][0])
        return first, bool(is_name)

    filled = [sum(map(bool, row)) for row in rows[:HEADER_WITHIN]]
    usual = max(median_high(filled), min(max(filled), 2))
    header, best, start, full = None, 0, 0, 0
    for number, row in enumerate(rows[:HEADER_WITHIN]):
        has_label = row[-1] and any(other[-1] == row[-1] for other in rows[number + 1 :])
        is_comment = row[0].startswith("# ") and _known(row, asked) < 2 and not has_label
        if not filled[number] or is_comment:
            start = start if full else number + 1
        elif full or not _is_title(row, filled[number], usual):
            # What looked like the top may be a row of group names, or details set apart.
            if full < 2 or not filled[number - 1]:
                score = _header_score(row, rows[number + 1 :], asked)
                needed = 1 if not filled[number - 1] else 3
                may_follow = score == CERTAIN or (header is not None and score >= needed)
                if score >= max(best, 1) and (not full or may_follow):
                    header, best = number, score
            full += 1
        if best == CERTAIN:
            break
    # Without a header, only comments and titles that a blank row sets apart are no documents.
    return (first + min(start, len(rows) - 1), False) if header is None else (first + header, True)


def _is_title(row: list[str], filled: int, usual: int) -> bool:
    """Whether a row fills much less than the table. pandas leaves its index without a name."""
    is_data = NUMBER.fullmatch(row[0]) or (len(row) == 2 and not row[0])
    return (filled == 1 < usual or 2 * filled < usual) and not is_data


def _known(row: list[str], asked: set[str]) -> int:
    """How many usual or expected names a row holds."""
    return len({name for name in map(names.plain, row) if name in names.USUAL or name in asked})


def _header_score(row: list[str], below: list[list[str]], asked: set[str]) -> int:
    """Above zero if a row's cells differ from those under them, as names do."""
    cells = [cell for cell in row if cell]
    is_names = _known(row, asked) > 1 and not any(map(NUMBER.fullmatch, row))
    if is_names or (len(cells) > 1 and cells == list(map(str, range(len(cells))))):
        return CERTAIN  # pandas numbers the columns that have no names
    others = [other for other in below if other != row]  # files joined end to end repeat a header
    score = 0
    for place, cell in enumerate(row):
        column = [other[place] for other in others if other[place]]
        counts = Counter(value[:200].casefold() for value in column)
        numbers = sum(bool(NUMBER.fullmatch(value[:50])) for value in column[:100])
        if not cell:
            score += place == 0 and column[:2] in (["0", "1"], ["1", "2"])
        elif NUMBER.fullmatch(cell) and (numbers or not column):
            score -= 4
        elif cell[:200].casefold() in counts:
            score -= 2
        elif _known([cell], asked):
            score += 3
        elif not column:
            continue
        elif numbers >= 0.9 * len(column[:100]):
            score += 2
        elif (
            len(counts) <= 0.7 * len(column)
            and list(counts.values()).count(1) <= 2 + len(column) / 20
        ):
            score += 1  # labels recur, and this cell does not
        elif not names.is_short(cell):
            score -= not cell.endswith(("?", ":"))  # as a form's questions do
        elif 2 * sum(map(names.is_short, column[:100])) < len(column[:100]):
            score += 1
    return score


def _cut_to_width(table: Table, first_row: list[Any]) -> None:
    """Drop the empty columns that stray delimiters make; refuse a row that spills into them."""
    if table.has_header:
        width = sum(not cell.null_count for cell in first_row)
    else:
        present = [len(column) - column.null_count for column in table.columns]
        width = sum(2 * count > present[0] for count in present)
    for column in table.columns[width:]:
        if (spilt := is_filled(column)).any():
            row = int(spilt.argmax())
            start = table.rows(row, row + 1)[0][0]
            raise CorpusError(
                f"Row {table.numbers[row]:,} of {table.path} has more than {width} cells: a text "
                f"that holds the delimiter needs double quotes ({start[:40]!r}...)."
            )
    del table.columns[width:], table.names[width:]


def _check_lengths(table: Table) -> None:
    import pyarrow.compute as pc

    for column in table.columns:
        if isinstance(column, list):
            lengths = [len(cell) for cell in column if isinstance(cell, str)]
            files.check_size(table.path, sum(lengths), len(column), max(lengths, default=0))
        elif column.type in (pa.string(), pa.large_string()):
            longest = pc.max(pc.binary_length(column)).as_py() or 0
            if longest > files.MAX_CHARACTERS:  # bytes are quicker to count
                longest = pc.max(pc.utf8_length(column)).as_py()
            files.check_size(table.path, documents=len(column), longest=longest)
