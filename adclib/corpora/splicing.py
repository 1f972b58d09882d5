"""Adding columns to a sheet of an Excel workbook, and changing nothing else.

A library that loads and saves a workbook drops what it does not model, such as shapes and the
results of formulas. So the new cells are put into the sheet's XML, and all else is copied.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from adclib.corpora.tables import Table
from adclib.corpora.workbooks import related, sheet_part

# Any element may carry a namespace prefix.
ROW, CELL, COLUMNS = (
    re.compile(rf"<(?:\w+:)?{tag}\b([^>]*?)(?:/>|>(.*?)</(?:\w+:)?{tag}>)", re.DOTALL)
    for tag in ("row", "c", "cols")
)
RANGE = re.compile(r'(<(?:\w+:)?(\w+)\b[^>]*?\bref=")([A-Z]+)(\d+):([A-Z]+)(\d+)')
NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


def add_columns(table: Table, added: Mapping[str, Sequence[Any]], out: Path) -> None:
    """Copy the table's workbook to `out`, with these columns to the right of the table."""
    new = dict(zip(table.numbers.tolist(), zip(*added.values(), strict=True), strict=True))
    header = table.header_number
    if header:
        new[header] = tuple(added)
    with ZipFile(table.path) as old, ZipFile(out, "w", ZIP_DEFLATED) as copy:
        part = sheet_part(old, table.sheet)
        xml = old.read(part).decode()
        start = table.first_column + len(table.names)
        for number, _, body in _rows(xml):  # a formula that shows nothing is still the user's
            if number in new:
                filled = (c for c, cell in _split(body, start)[1].items() if cell[2])
                start = max(filled, default=start - 1) + 1
        changed = {}
        for name in related(old, part, "table").values():
            listed = old.read(name).decode()
            changed[name] = _widen_list(listed, header, start, list(added))
            if _attribute(listed, "totalsRowCount") == "1" and (extent := RANGE.search(listed)):
                new.pop(int(extent[6]), None)
        xml = _set_widths(_widen(xml, header, start, len(added)), start, added)
        changed[part] = _fill(xml, new, header, start)
        for name in old.namelist():
            copy.writestr(name, changed[name] if name in changed else old.read(name))


def _attribute(tag: str, name: str) -> str:
    found = re.search(rf"""\s{name}=["']([^"']*)""", tag)
    return found[1] if found else ""


def _column(reference: str) -> int:
    return int(xl_cell_to_rowcol(reference)[1])


def _sheet_data(xml: str) -> tuple[str, int, int]:
    """The sheet's namespace prefix, and where its rows begin and end."""
    opening = next(re.finditer(r"<(\w+:|)sheetData\b[^>]*>", xml))
    return opening[1], opening.end(), xml.rindex(f"</{opening[1]}sheetData>")


def _rows(xml: str) -> Iterator[tuple[int, str, str]]:
    """Each row's number, other attributes and cells."""
    number = 0
    for row in ROW.finditer(xml, *_sheet_data(xml)[1:]):
        number = int(_attribute(row[1], "r") or number + 1)
        yield number, re.sub(r"""\s(r|spans)=["'][^"']*["']""", "", row[1]), row[2] or ""


def _split(body: str, start: int) -> tuple[str, dict[int, re.Match[str]]]:
    """A row's cells before the column `start` as they are, and the others by column."""
    last = re.match(r'<c r="(\w+)"', body[body.rfind("<c ") :])
    if last and _column(last[1]) < start:  # most rows: no need to look at each cell
        return body, {}
    column, rest = -1, {}
    for cell in CELL.finditer(body):
        column = _column(place) if (place := _attribute(cell[1], "r")) else column + 1
        if column >= start:
            rest[column] = cell
    return body[: min((cell.start() for cell in rest.values()), default=len(body))], rest


def _fill(xml: str, new: dict[int, tuple[Any, ...]], header: int | None, start: int) -> str:
    x, begin, end = _sheet_data(xml)
    old = {number: (attributes, body) for number, attributes, body in _rows(xml)}
    rows = []
    for number in sorted(old.keys() | new.keys()):
        attributes, body = old.get(number, ("", ""))
        if number in new:
            body, rest = _split(body, start)
            cells = {column: cell[0] for column, cell in rest.items()}
            names = CELL.findall(body) if number == header else []
            style = f' s="{_attribute(names[-1][0], "s") or 0}"' if names else ""
            for column, value in enumerate(new[number], start):
                if value is not None:
                    place = f'r="{xl_col_to_name(column)}{number}"{style}'
                    cells[column] = f"<{x}c {place}{_content(value, x)}</{x}c>"
            body += "".join(cells[column] for column in sorted(cells))
        rows.append(f'<{x}row r="{number}"{attributes}>{body}</{x}row>')
    return "".join([xml[:begin], *rows, xml[end:]])


def _content(value: Any, x: str) -> str:
    if isinstance(value, bool):
        return f' t="b"><{x}v>{value:d}</{x}v>'
    if not isinstance(value, str):
        return f"><{x}v>{value}</{x}v>"
    text = NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(value))
    return f' t="inlineStr"><{x}is><{x}t xml:space="preserve">{text}</{x}t></{x}is>'


def _widen(xml: str, header: int | None, start: int, count: int) -> str:
    """Take the new columns into the table's filter, or sorting would part rows from labels."""

    def widened(found: re.Match[str]) -> str:
        opening, tag, left, top, right, bottom = found.groups()
        last = _column(f"{right}1")
        beside = tag in ("autoFilter", "table") and int(top) == header and last < start
        if beside or tag == "dimension":
            right = xl_col_to_name(max(last, start + count - 1))
        return f"{opening}{left}{top}:{right}{bottom}"

    return RANGE.sub(widened, xml)


def _widen_list(xml: str, header: int | None, start: int, names: list[str]) -> str:
    """The same for a range that was formatted as a table, if it ends where the columns start."""
    extent, columns = RANGE.search(xml), re.search(r"</(\w+:|)tableColumns>", xml)
    beside = extent and int(extent[4]) == header and _column(f"{extent[5]}1") == start - 1
    if not (beside and columns) or _attribute(xml, "tableType") not in ("", "worksheet"):
        return xml
    ids = [int(n) for n in re.findall(r'tableColumn\b[^>]*?\sid="(\d+)"', xml)]
    more = (
        f'<{columns[1]}tableColumn id="{number}" name="{name}"/>'
        for number, name in enumerate(names, max(ids) + 1)
    )
    xml = xml.replace(columns[0], "".join(more) + columns[0])
    xml = re.sub(r'(?<=tableColumns count=")\d+', str(len(ids) + len(names)), xml)
    return _widen(xml, header, start, len(names))


def _set_widths(xml: str, start: int, added: Mapping[str, Sequence[Any]]) -> str:
    """Make the new columns visible and wide enough, whatever their places were set to."""
    x, begin, _ = _sheet_data(xml)
    head, tag = xml[: xml.rindex("<", 0, begin)], xml.rindex("<", 0, begin)
    spans = []
    for number, (name, cells) in enumerate(added.items(), start + 1):
        width = min(max(len(str(cell)) for cell in (name, *cells[:1000])) + 4, 50)
        spans.append((number, number, f' width="{width}" customWidth="1"'))
    for old in re.findall(r"<(?:\w+:)?col(\s[^>]*?)/?>", head):
        low, high = int(_attribute(old, "min")), int(_attribute(old, "max"))
        rest = re.sub(r"""\s(min|max)=["']\d+["']""", "", old)
        spans += [(low, min(high, start), rest), (max(low, start + len(added) + 1), high, rest)]
    columns = (f'<{x}col min="{a}" max="{b}"{rest}/>' for a, b, rest in sorted(spans) if a <= b)
    return f"{COLUMNS.sub('', head)}<{x}cols>{''.join(columns)}</{x}cols>{xml[tag:]}"
