"""A file's table: one DataFrame, with what is needed to describe it and to write it back."""

import json
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from adclib.common import encodable
from adclib.tables.files import check_size


@dataclass
class Table:
    """Every row under the header, with its cells as the file has them.

    Attributes
    ----------
    frame : its index is each row's number, as a spreadsheet shows it. Its cells are Python
        objects, and its names may repeat.
    header : the header's row number. None without one, 0 where the format stores names apart.
    path : the file that it came from
    how, notes : how the file was read, and what was passed over
    subheader : further rows of the header, such as a survey's questions
    sheet : a workbook's sheet
    delimiter : what parted the cells, if they were cut from lines of text
    arrow : a Parquet file's table as stored, with its types and metadata
    """

    path: Any
    frame: pd.DataFrame
    header: int | None = 0
    how: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    subheader: pd.DataFrame | None = None
    sheet: str | None = None
    delimiter: str = ""
    arrow: Any = None

    @classmethod
    def of(cls, path: Any, rows: list[Any], names: list[str] | None = None) -> "Table":
        """A table of these tuples, numbered from 1. Short rows are filled up with None."""
        width = max(map(len, rows), default=0)
        check_size(path, documents=len(rows) - (not names), columns=width)
        rows = [row + (None,) * (width - len(row)) for row in rows]
        frame = pd.DataFrame(rows, range(1, len(rows) + 1), names, dtype=object)
        return cls(path, frame, 0 if names else None)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def texts(self, *places: int) -> list[str]:
        """A text per row. Those of several columns are joined by line breaks."""
        columns = [list(map(as_text, self.frame.iloc[:, place].tolist())) for place in places]
        texts = columns[0]
        if len(places) > 1:
            texts = ["\n".join(filter(str.strip, row)) for row in zip(*columns, strict=True)]
        check_size(self.path, characters=max(map(len, texts)))
        return texts

    def called(self, *places: int) -> str:
        """Columns as a message names them."""
        return " and ".join(repr(self.names[place][:60]) for place in places)


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it, with one kind of line break."""
    if not isinstance(cell, str):
        if isinstance(cell, list | dict):
            cell = json.dumps(cell, ensure_ascii=False, default=str)
        elif pd.isna(cell):
            return ""
        elif isinstance(cell, float) and cell.is_integer():
            cell = int(cell)
        cell = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    if "\r" in cell:
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return encodable(cell)


def shown(frame: pd.DataFrame) -> list[list[str]]:
    """A few rows, as texts without surrounding spaces."""
    return [[as_text(cell).strip() for cell in row] for row in frame.values]
