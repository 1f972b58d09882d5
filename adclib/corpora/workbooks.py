"""The one sheet of an Excel or OpenDocument workbook that holds the table."""

import io
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from adclib.corpora import files, names
from adclib.corpora.errors import CorpusError, setting
from adclib.corpora.grid import Grid

FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)[^>]*(?<!/)>(?!</)""")
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# Sheets that explain the table. Under "Notes" or "Summary" there may also be documents.
ABOUT = {"codebook", "codes", "legend", "key", "readme", "instructions", "categories", "labels"}
# calamine stores a sheet's whole rectangle, at 32 bytes a cell.
SPARSE_AREA, SPARSE_SHARE = 1_000_000, 0.01


def read_workbook(
    data: bytes, file: files.File, sheet: str | int | None, has_texts: Callable[[Grid], bool]
) -> Grid:
    """Read `sheet`, or the only visible one that looks like a table of texts."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with files.reading(file):
            archive = ZipFile(io.BytesIO(data)) if is_zipfile(io.BytesIO(data)) else None
            if archive:
                files.check_size(file, sum(entry.file_size for entry in archive.infolist()))
            is_ods = archive is not None and "content.xml" in archive.namelist()
            if archive and is_ods:  # opening loads all its sheets
                for name, *extent in _ods_extents(archive):
                    _check_extent(file, name, *extent)
                archive = None
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            chosen = [
                about.name
                for about in book.sheets_metadata
                if about.visible == SheetVisibleEnum.Visible
                and about.typ == SheetTypeEnum.WorkSheet
            ]
            if sheet is not None:
                chosen = [_asked(file, book.sheet_names, str(sheet))]
            sheets = []
            for name in chosen:
                if archive and "xl/workbook.bin" not in archive.namelist():
                    _check_extent(file, name, *_excel_extent(archive, name))
                sheets.append(book.get_sheet_by_name(name, load_merged_cells=not is_ods))
    except (CalamineError, ElementTree.ParseError, KeyError) as error:
        raise CorpusError(f"{file} could not be read as a workbook: {error}.") from error

    sheets = [found for found in sheets if found.height]
    if not sheets and sheet is None and len(chosen) < len(book.sheet_names):
        raise _choose(file, "shows no cells", book.sheet_names)
    if len(sheets) < 2:
        return _grid(sheets[0], file) if sheets else Grid([])
    rank = {s.name: 2 if has_texts(_grid(s, file, 30)) else int(s.width > 1) for s in sheets}
    tallest = max(s.height for s in sheets)
    rank |= {s.name: 0 for s in sheets if names.plain(s.name) in ABOUT and 2 * s.height < tallest}
    best, *others = sorted(sheets, key=lambda s: -rank[s.name])
    for other in others:  # notes and summaries are narrower or shorter than the table
        gap = rank[best.name] - rank[other.name]
        if gap == 0 or (gap == 1 and other.height > best.height):
            raise _choose(file, "has several tables", [s.name for s in sheets])
    grid = _grid(best, file)
    grid.notes.append(f"Read the sheet {best.name!r}, and not {[s.name for s in others]}.")
    return grid


def related(archive: ZipFile, part: str, kind: str) -> dict[str, str]:
    """The parts of one kind that a part of an Excel workbook refers to, by their ids."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    if listing not in archive.namelist():
        return {}
    return {
        link["Id"]: posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/")
        for link in (element.attrib for element in ElementTree.fromstring(archive.read(listing)))
        if link["Type"].endswith(f"/{kind}")
    }


def sheet_part(archive: ZipFile, name: str | None) -> str:
    """Where an Excel workbook keeps a sheet's XML."""
    book = next(iter(related(archive, "", "officeDocument").values()), "xl/workbook.xml")
    sheets = ElementTree.fromstring(archive.read(book)).findall(".//{*}sheet")
    links = {s.get("name"): v for s in sheets for key, v in s.items() if key.endswith("}id")}
    return related(archive, book, "worksheet")[links[name]]


def _choose(file: files.File, problem: str, sheets: list[str]) -> CorpusError:
    return CorpusError(f"{file} {problem}: set {setting('sheet')} to one of {sheets}.")


def _asked(file: files.File, sheets: list[str], sheet: str) -> str:
    found = [name for name in sheets if name.strip().casefold() == sheet.strip().casefold()]
    found = found or [name for number, name in enumerate(sheets, 1) if str(number) == sheet]
    if not found:
        raise _choose(file, f"has no sheet {sheet!r}", sheets)
    return found[0]


def _grid(sheet: Any, file: files.File, rows: int | None = None) -> Grid:
    from python_calamine import CellError, MergedCellsNotSupported

    def cell(value: Any) -> Any:
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
            return int(value)  # Excel has only floats
        return value.value if isinstance(value, CellError) else value

    files.check_size(file, documents=sheet.height, columns=sheet.width)
    cells = sheet.to_python(nrows=rows, preserve_errors=True, empty_as_none=True)
    columns = [list(map(cell, column)) for column in zip(*cells, strict=True)]
    row, column = sheet.start
    try:
        spans = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in OpenDocument
        spans = []
    merged = [(left - column, top + 1, end + 1) for (top, left), (end, _) in spans if end > top]
    return Grid(columns, first_row=row + 1, first_column=column, sheet=sheet.name, merged=merged)


def _check_extent(file: files.File, sheet: str, rows: int, columns: int, filled: int) -> None:
    if rows * columns > max(SPARSE_AREA, filled / SPARSE_SHARE):
        raise CorpusError(
            f"The sheet {sheet!r} of {file} has a stray cell: its {filled:,} cells reach to row "
            f"{rows:,} and column {columns:,}. Delete what lies outside the table (Ctrl+End goes "
            f"there), or set {setting('sheet')} to another."
        )
    files.check_size(file, documents=rows, columns=columns)


def _excel_extent(archive: ZipFile, sheet: str) -> tuple[int, int, int]:
    """The last row and column with a value, and the count of values; the stated range can lie."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    letters, last, filled = {b"A"}, 0, 0
    with archive.open(sheet_part(archive, sheet)) as xml:
        rest = b""
        while piece := xml.read(2**22):
            cells = FILLED_CELL.findall(rest + piece)
            rest = piece[-200:]  # a tag may span two pieces
            letters |= {column for column, _ in cells}
            last, filled = max([last, *(int(row) for _, row in cells)]), filled + len(cells)
    return last, max(xl_cell_to_rowcol(f"{c.decode()}1")[1] for c in letters) + 1, filled


def _ods_extents(archive: ZipFile) -> Iterator[tuple[str, int, int, int]]:
    row = rows = columns = filled = 0
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{ODS}table-row":
            repeats, column = int(element.get(f"{ODS}number-rows-repeated", 1)), 0
            row += repeats
            for cell in element:
                column += int(cell.get(f"{ODS}number-columns-repeated", 1))
                if len(cell):
                    rows, columns, filled = row, max(columns, column), filled + 1
            element.clear()
        elif element.tag == f"{ODS}table":
            yield element.get(f"{ODS}name", ""), rows, columns, filled
            row = rows = columns = filled = 0
