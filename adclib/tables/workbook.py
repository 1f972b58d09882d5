"""The one sheet of an Excel or OpenDocument workbook that holds the table."""

import io
import re
from typing import Any

import python_calamine as calamine

from adclib.errors import CorpusError, reading, setting
from adclib.tables.files import File, read_bytes
from adclib.tables.sheet_xml import BOOK, extent, parts_of, sheet_part
from adclib.tables.table import Table
from adclib.tables.vocabulary import OTHER_TEXT, TEXT, plain

# In OpenDocument: a value under a thousand rows that are alike, and so nearly always blank.
FAR_DOWN = re.compile(rb'(?s)rows-repeated="\d{4}(?:(?!</table:table>).)*?<text:p')
# Sheets that explain the table. Under "Notes" or "Labels" there may also be documents.
ABOUT = ("codebook", "codes", "legend", "readme", "instructions", "categories")
# calamine stores a sheet's whole rectangle, at 32 bytes a cell.
SPARSE_AREA, SPARSENESS = 1_000_000, 100  # cells, and cells for each one that is filled
STRAY = "Delete what lies outside the table; Ctrl+End goes there."


def read_workbook(file: File, sheet: object, expected: set[str]) -> Table:
    """Read `sheet`, or the only visible one that looks like a table of texts."""
    data = read_bytes(file)
    with reading(file, "a workbook"):
        parts = parts_of(data, file) if data.startswith(b"PK") else {}
        is_ods = "content.xml" in parts
        if is_ods and FAR_DOWN.search(parts["content.xml"]):  # opening it would load all its sheets
            raise CorpusError(f"{file} has a stray cell far under its table. {STRAY}")
        book, sheets = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)), []
        for name in _candidates(book, sheet):
            if BOOK in parts:
                rows, columns, filled = extent(parts[sheet_part(parts, name)])
                if rows * columns > max(SPARSE_AREA, SPARSENESS * filled):
                    raise CorpusError(
                        f"The sheet {name!r} of {file} has a stray cell: it reaches to row "
                        f"{rows:,} and column {columns:,}. {STRAY}"
                    )
            sheets.append(book.get_sheet_by_name(name, load_merged_cells=not is_ods))

    tables = _tables_among(
        [found for found in sheets if found.height], expected | TEXT | OTHER_TEXT
    )
    if len(tables) != 1:
        raise CorpusError(
            f"{file} shows {len(tables)} tables{f' called {sheet!r}' if sheet else ''}: set "
            f"{setting('sheet')} to one of {book.sheet_names}."
        )
    best = tables[0]
    cells = best.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    table = Table.of(file, [tuple(map(_value, row)) for row in cells])
    frame = table.frame
    for (row, column), (end, _) in () if is_ods else best.merged_cell_ranges:
        if column in frame:  # a cell that is merged down stands in each of its rows
            frame.loc[row + 1 : end + 1, column] = frame[column].get(row + 1)
    table.frame, table.sheet = frame.loc[:, best.start[1] :], best.name
    table.how.append(f"sheet {best.name!r}")
    return table


def _candidates(book: Any, sheet: object) -> list[str]:
    """The sheet with this name or number, or else the visible ones."""
    if sheet is None:
        kind = calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet
        return [about.name for about in book.sheets_metadata if (about.visible, about.typ) == kind]
    found = [name for name in book.sheet_names if plain(name) == plain(sheet)]
    return found or [name for n, name in enumerate(book.sheet_names, 1) if str(n) == str(sheet)]


def _tables_among(sheets: list[Any], names: set[str]) -> list[Any]:
    """Notes and summaries name no column of texts, and are narrower or shorter than the table."""
    sheets = [sheet for sheet in sheets if plain(sheet.name) not in ABOUT] or sheets
    named = [
        s for s in sheets if any(names & set(map(plain, row)) for row in s.to_python(nrows=10))
    ]
    least = min((sheet.height for sheet in named), default=0)
    return [s for s in sheets if s in named or (s.width > 1 and s.height > least)] or sheets


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return int(cell)  # Excel has only floats
    return cell.value if isinstance(cell, calamine.CellError) else cell
