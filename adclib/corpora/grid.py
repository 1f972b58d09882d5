"""What every format's reader returns: cells in columns, before any header is looked for."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, TypeAlias

import pyarrow as pa

Cells: TypeAlias = Any  # a column: a list, or an Arrow array

SURROGATE = re.compile("[\ud800-\udfff]")  # half of an emoji, which JSON can hold and UTF-8 cannot


@dataclass
class Grid:
    """Cells as the file has them; None where it has none.

    Attributes
    ----------
    names : the columns' names, where the format stores them apart from the rows
    first_row, first_column : the first cell's row number from 1, and its column from 0
    sheet, delimiter, encoding : how the file was read, where they apply
    merged : a sheet's cells that span rows, as (column, first row's number, last row's number)
    arrow, records : a Parquet file's table, a JSON file's objects
    """

    columns: list[Cells]
    names: list[str] = field(default_factory=list)
    first_row: int = 1
    first_column: int = 0
    sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    merged: list[tuple[int, int, int]] = field(default_factory=list)
    arrow: Any = None
    records: list[dict[str, Any]] | None = None
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def rows(self, start: int, stop: int) -> list[list[str]]:
        """A few rows, as texts without surrounding spaces."""
        parts = (column[start:stop] for column in self.columns)
        columns = (part if isinstance(part, list) else part.to_pylist() for part in parts)
        return [[as_text(cell).strip() for cell in row] for row in zip(*columns, strict=True)]


def transposed(rows: Sequence[Sequence[Any]]) -> list[Cells]:
    return [list(column) for column in zip_longest(*rows)]


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it, with one kind of line break."""
    if isinstance(cell, str) and cell.isascii() and "\r" not in cell:
        return cell
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, list | dict):
        cell = json.dumps(cell, ensure_ascii=False, default=str)
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)


def as_strings(cells: Cells) -> Any:
    """`as_text` of every cell, as an Arrow array."""
    import pyarrow.compute as pc

    if not isinstance(cells, list):
        if cells.type in (pa.string(), pa.large_string()) or pa.types.is_integer(cells.type):
            strings = cells.cast(pa.string()) if pa.types.is_integer(cells.type) else cells
            strings = strings.fill_null("") if strings.null_count else strings
            if may_hold(strings, b"\r"):
                return pc.replace_substring_regex(strings, "\r\n?", "\n")
            return strings
        cells = cells.to_pylist()
    return pa.chunked_array([pa.array(list(map(as_text, cells)), pa.large_string())])


def may_hold(strings: Any, byte: bytes) -> bool:
    """A quick look through an Arrow array's raw memory, which a slice shares with its whole."""
    return any(byte in bytes(chunk.buffers()[2] or b"") for chunk in strings.chunks)


def is_filled(cells: Cells) -> Any:
    """For each cell, whether it holds more than white space."""
    import pyarrow.compute as pc

    strings = as_strings(cells)
    blank = pc.or_(pc.equal(pc.binary_length(strings), 0), pc.utf8_is_space(strings))
    return ~blank.to_numpy()
