"""An Excel sheet's own XML: how far it reaches, and adding columns while changing nothing else.

A library that loads and saves a workbook drops what it does not model, such as shapes and the
results of formulas. So the new cells are put into the sheet's XML, and all else is copied.
"""

import io
import re
from typing import Any
from urllib.parse import urljoin
from xml.etree import ElementTree
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from adclib.common import Record
from adclib.errors import CorpusError
from adclib.tables.files import check_size
from adclib.tables.table import Table

BOOK = "xl/workbook.xml"
FREE_ID = 100_000  # past that of any column in a formatted table
# Any element may carry a namespace prefix.
ROW, CELL, WIDTHS = (
    re.compile(rf"<(?:\w+:)?{tag}\b([^>]*?)(?:/>|>(.*?)</(?:\w+:)?{tag}>)", re.DOTALL)
    for tag in ("row", "c", "cols")
)
DATA = re.compile(r"(.*?)<(\w+:|)sheetData\b[^>]*>(.*)(</\2sheetData>.*)", re.DOTALL)
FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)[^>]*(?<!/)>(?!</)""")
# A range's last column and last row, for the elements whose names are filled in.
RANGE = r'(<(?:\w+:)?(?:{})\b[^>]*?\bref="[A-Z]+{}:)([A-Z]+)(?=(\d+))'
SPANS = re.compile(r""" spans=["'][^"']*["']""")  # a hint at a row's width
NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


def parts_of(data: bytes, file: object) -> Record:
    """The files inside a workbook."""
    with ZipFile(io.BytesIO(data)) as archive:
        check_size(file, bytes=sum(entry.file_size for entry in archive.infolist()))
        return {name: archive.read(name) for name in archive.namelist()}


def extent(xml: bytes) -> tuple[int, int, int]:
    """The last row and column with a value, and the count of values; the stated range can lie."""
    letters, rows = zip((b"A", b"0"), *FILLED_CELL.findall(xml), strict=True)
    return int(rows[-1]), max(_number(column.decode()) for column in set(letters)), len(rows)


def sheet_part(parts: Record, name: str | None) -> str:
    """Where a workbook keeps a sheet's XML."""
    sheets = ElementTree.fromstring(parts[BOOK]).findall(".//{*}sheet")
    links = {s.get("name"): v for s in sheets for key, v in s.items() if key.endswith("}id")}
    return _related(parts, BOOK)[links[name]]


def with_columns(table: Table, added: pd.DataFrame) -> bytes:
    """The table's workbook, with these columns to the right of all that its sheet holds.

    A filter or a formatted table takes them in, or sorting would part the rows from their labels.
    """
    header = table.header or 0
    new = dict(zip(added.index, added.values, strict=True)) | {header: added.columns}
    parts = parts_of(table.path.read_bytes(), table.path)
    sheet = sheet_part(parts, table.sheet)
    head, x, rows, tail = DATA.findall(parts[sheet].decode())[0]
    if re.search(r"<(\w+:)?(c|row)\b(?![^>]*\sr=)", rows):
        raise _unusual(table, "cells that do not state their places")
    merged = re.findall(RANGE.format("mergeCell", r"\d+"), tail)
    edges = [_number(right) for _, right, bottom in merged if int(bottom) >= header]
    start = max([extent(parts[sheet])[1], *edges])  # a formula that shows nothing is the user's
    end = start + added.shape[1]
    widened = rf"\g<1>{xl_col_to_name(end - 1)}"

    sortable = re.compile(RANGE.format("autoFilter|table", header))
    for name in _related(parts, sheet).values():
        if "/tables/" in name and (found := sortable.search(xml := parts[name].decode())):
            if _number(found[2]) != start or 'tableType="' in xml or sortable.search(tail):
                raise _unusual(table, "a formatted table with cells beside it, or from a query")
            if clash := set(added) & set(map(str.casefold, table.names)):
                raise _unusual(table, f"a heading that Excel would take for our {min(clash)!r}")
            if 'totalsRowCount="1"' in xml:
                new.pop(int(found[3]), None)
            parts[name] = sortable.sub(widened, _with_headings(xml, added.columns))
    if sortable.search(tail):
        if "" in table.names[1:]:
            raise _unusual(table, "a filter with other cells beside it")
        # LibreOffice reads the filter's range from this name.
        title = re.sub(r"\W", ".+?", str(table.sheet))
        named = rf"""(_FilterDatabase"[^>]*>(?:'|&apos;)?{title}(?:'|&apos;)?![$\w]+:\$)[A-Z]+"""
        parts[BOOK] = re.sub(named, widened, parts[BOOK].decode())
    head = _with_widths(re.sub(RANGE.format("dimension", r"\d+"), widened, head), x, start, end)
    rows = _with_cells(rows, x, start, new)
    parts[sheet] = f"{head}<{x}sheetData>{rows}{sortable.sub(widened, tail)}"

    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED) as copy:
        for name, content in parts.items():
            copy.writestr(name, content)
    return buffer.getvalue()


def _unusual(table: Table, what: str) -> CorpusError:
    return CorpusError(
        f"The sheet {table.sheet!r} of {table.path} has {what}, so columns cannot safely be added "
        "to it. Write another format, such as a .csv file."
    )


def _related(parts: Record, part: str) -> dict[Any, str]:
    """The parts that a part of a workbook refers to, by their ids."""
    folder, name = part.rsplit("/", 1)
    links = ElementTree.fromstring(parts.get(f"{folder}/_rels/{name}.rels", "<none/>"))
    return {link.get("Id"): urljoin(part, link.get("Target")).lstrip("/") for link in links}


def _attribute(tag: str, name: str) -> str:
    return re.findall(rf"""\s{name}=["']([^"']*)""", tag)[0]


def _number(reference: str) -> int:
    """The number from 1 of a column, or of a cell's column."""
    return xl_cell_to_rowcol(f"{reference}1")[1] + 1


def _with_cells(xml: str, x: str, start: int, new: dict[int, Any]) -> str:
    """The rows with their new cells, which replace any empty ones after the column `start`."""
    written = []
    for tag, body in ROW.findall(xml):
        number = int(_attribute(tag, "r"))
        cells = {_number(_attribute(cell[1], "r")): cell[0] for cell in CELL.finditer(body)}
        for column, value in enumerate(new.get(number, ()), start):
            if not pd.isna(value):
                place = f"{xl_col_to_name(column)}{number}"
                cells[column + 1] = f'<{x}c r="{place}"{_content(value, x)}</{x}c>'
        body = "".join(cells[column] for column in sorted(cells))
        written.append(f"<{x}row{SPANS.sub('', tag)}>{body}</{x}row>")
    return "".join(written)


def _content(value: Any, x: str) -> str:
    if isinstance(value, bool):
        return f' t="b"><{x}v>{value:d}</{x}v>'
    if not isinstance(value, str):
        return f"><{x}v>{value}</{x}v>"
    text = NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(value))
    return f' t="inlineStr"><{x}is><{x}t xml:space="preserve">{text}</{x}t></{x}is>'


def _with_headings(xml: str, names: Any) -> str:
    """A formatted table's definition, with more columns."""
    more = (rf'<\1tableColumn id="{n}" name="{name}"/>' for n, name in enumerate(names, FREE_ID))
    xml = re.sub(r"</(\w+:|)tableColumns>", "".join(more) + r"\g<0>", xml)
    return re.sub(r'(?<=tableColumns count=")\d+', f"{xml.count('tableColumn ')}", xml)


def _with_widths(head: str, x: str, start: int, end: int) -> str:
    """Make the new columns visible and wide enough, whatever their places were set to."""
    spans = [(start + 1, end, ' width="24" customWidth="1"')]
    for old in re.findall(r"<(?:\w+:)?col(\s[^>]*?)/?>", head):
        low, high = int(_attribute(old, "min")), int(_attribute(old, "max"))
        rest = re.sub(r"""\s(min|max)=["']\d+["']""", "", old)
        spans += [(low, min(high, start), rest), (max(low, end + 1), high, rest)]
    columns = (f'<{x}col min="{a}" max="{b}"{rest}/>' for a, b, rest in sorted(spans) if a <= b)
    return f"{WIDTHS.sub('', head)}<{x}cols>{''.join(columns)}</{x}cols>"
