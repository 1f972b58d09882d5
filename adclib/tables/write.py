"""From a DataFrame to a file in which every cell keeps its value, and text stays text."""

import base64
import csv
import datetime as dt
import io
import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import xlsxwriter

from adclib.atomic import save
from adclib.errors import CorpusError
from adclib.tables.sheet_xml import with_columns
from adclib.tables.table import Table

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# These start like formulas, but call nothing and refer to nothing.
HARMLESS = re.compile(
    r"[+-]?[$€£¥]?\d[\d.,\s]*(e[+-]?\d+)?[%$€£¥]?|[+-]?[.,]\d+"  # numbers and amounts
    r"|\+[\d\s()./-]{7,}((x|ext\.?)\s?\d+)?"  # phone numbers
    r"|[+-]*",  # signs alone
    re.IGNORECASE,
)
EXCEL_ROWS, EXCEL_CHARACTERS = 1_048_576, 32_767
# What Excel would round or shift: over 15 digits, years to 1900, time zones, and microseconds.
INEXACT = re.compile(
    r"^-?(\d\.?){16}|^(1[0-8]\d\d|0\d{3}|1900)-|:\d\d(\.\d+)?[+-]|:\d\d\.\d{3}0*[1-9]|(?i:inf)"
)
EXCEL_OPTIONS = {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
# Half of an emoji, which JSON can hold and UTF-8 cannot, is written as JSON spells it.
ERRORS = "backslashreplace"
_encode = json.JSONEncoder(ensure_ascii=False).encode


def write_table(path: Path, frame: pd.DataFrame) -> None:
    """Write the columns in the format that the path's extension names, whole or not at all.

    In a workbook, the cells of the column `label` offer any `frame.attrs["choices"]`.
    """
    check_writable(path, frame)
    save(path, WRITERS[path.suffix.lower()](frame))


def write_back(path: Path, table: Table, added: pd.DataFrame) -> None:
    """Write a table with more columns. In its own format, it keeps all that the format holds."""
    if _keeps_workbook(path, table):
        save(path, with_columns(table, added))
    elif table.arrow and path.suffix.lower() == ".parquet":
        save(path, _parquet(added, table.arrow))
    else:
        write_table(path, pd.concat([table.subheader, pd.concat([table.frame, added], axis=1)]))


def check_writable(path: Path, frame: pd.DataFrame) -> None:
    """Refuse a format that is unknown, or would lose part of this table."""
    suffix = path.suffix.lower()
    if suffix not in WRITERS:
        raise CorpusError(f"{path} should end in one of {', '.join(WRITERS)}.")
    if suffix == ".xlsx" and (
        len(frame) >= EXCEL_ROWS or any(len(str(c)) > EXCEL_CHARACTERS for c in frame.values.flat)
    ):
        raise CorpusError(
            f"Excel holds {EXCEL_ROWS:,} rows and {EXCEL_CHARACTERS:,} characters a cell, which "
            f"{path} would exceed; write a .csv file."
        )
    if suffix in (".jsonl", ".json", ".parquet") and frame.columns.has_duplicates:
        raise CorpusError(f"Two columns share a name, which {suffix} forbids; write a .csv file.")


def check_write_back(path: Path, table: Table, names: list[str]) -> None:
    """Refuse, before any work, to add columns with these names where `write_back` could not."""
    if taken := set(names) & set(table.names):
        raise CorpusError(f"{table.path} already has a column {min(taken)!r}; rename or remove it.")
    if _keeps_workbook(path, table):
        with_columns(table, pd.DataFrame(columns=names))
    else:
        check_writable(path, table.frame)


def guarded(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from reading a text as a formula."""
    risky = isinstance(cell, str) and FORMULA.match(cell) and not HARMLESS.fullmatch(cell.strip())
    return f"'{cell}" if risky else cell


def _keeps_workbook(path: Path, table: Table) -> bool:
    return path.suffix.lower() == table.path.suffix.lower() in (".xlsx", ".xlsm")


def _rows(frame: pd.DataFrame) -> list[Any]:
    """The header, then each row."""
    return [frame.columns, *frame.to_numpy(object).tolist()]


def _flat(cell: Any) -> Any:
    """For formats without them: nested values as JSON, bytes as Base64, and NaN as blank."""
    if type(cell) in (str, float) and cell == cell:
        return cell
    if isinstance(cell, list | tuple | dict):
        return _json(cell)
    if isinstance(cell, bytes):
        return base64.b64encode(cell).decode()
    return None if pd.isna(cell) else cell


def _text(cell: Any) -> str:
    return str(cell).encode(errors=ERRORS).decode()


def _delimited(frame: pd.DataFrame, delimiter: str) -> bytes:
    """UTF-8, with the mark that Excel needs wherever there is more than ASCII.

    Texts are always quoted: a spreadsheet that splits on semicolons would otherwise find
    formulas inside them.
    """
    stream = io.StringIO()
    writer = csv.writer(
        stream, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )
    writer.writerows(map(guarded, map(_flat, row)) for row in _rows(frame))
    text = stream.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", ERRORS)


def _json(value: Any) -> str:
    """Unlike `json.dumps`: every digit of a Decimal, ISO dates, and no bare NaN or Infinity."""
    if isinstance(value, dict):
        # NA stands for a key that the record never had.
        pairs = (f"{_encode(str(k))}: {_json(v)}" for k, v in value.items() if v is not pd.NA)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_json, value))}]"
    value = _flat(value)
    if isinstance(value, Decimal | float) and math.isfinite(value):
        return str(value)
    if isinstance(value, dt.date | dt.time):
        value = value.isoformat()
    return _encode(value if isinstance(value, str | int | None) else str(value))


def _records(frame: pd.DataFrame, separator: str, whole: str) -> bytes:
    names, *rows = _rows(frame)
    records = (_json(dict(zip(names, row, strict=True))) for row in rows)
    return whole.format(separator.join(records)).encode(errors=ERRORS)


def _excel(frame: pd.DataFrame) -> bytes:
    with xlsxwriter.Workbook(buffer := io.BytesIO(), EXCEL_OPTIONS) as book:
        sheet = book.add_worksheet()
        sheet.set_column("A:Z", 36, book.add_format({"text_wrap": True}))
        for row, cells in enumerate(_rows(frame)):
            for column, cell in enumerate(map(_flat, cells)):
                is_exact = isinstance(cell, int | Decimal | dt.date) and not INEXACT.search(
                    str(cell)
                )
                if is_exact or (isinstance(cell, float) and math.isfinite(cell)):
                    sheet.write(row, column, cell)
                elif cell not in (None, ""):  # `write` would take {=...} for a formula
                    sheet.write_string(row, column, _text(cell))
        if choices := frame.attrs.get("choices"):  # on a sheet, as a cell holds too short a list
            hidden, at = book.add_worksheet("classes"), list(frame).index("label")
            hidden.hide()
            for row, choice in enumerate(choices):
                hidden.write_string(row, 0, choice)
            rule = {
                "validate": "list",
                "source": f"=classes!$A$1:$A${len(choices)}",
                "show_error": False,
            }
            sheet.data_validation(1, at, len(frame), at, rule)
    return buffer.getvalue()


def _parquet(frame: pd.DataFrame, stored: Any = None) -> bytes:
    """The frame's columns, after any `stored` ones with their types and pandas' index."""
    import pyarrow.parquet

    for name, cells in frame.items():
        column = _arrow(list(map(_flat, cells)))
        stored = pa.table({name: column}) if stored is None else stored.append_column(name, column)
    pyarrow.parquet.write_table(stored, buffer := io.BytesIO())
    return buffer.getvalue()


def _arrow(cells: list[Any]) -> Any:
    """A column of one type keeps it. Any other becomes text, since Arrow would convert values."""
    kinds = set(map(type, cells)) - {type(None)}
    if str not in kinds and (len(kinds) == 1 or kinds == {int, float}):
        with suppress(pa.ArrowException, OverflowError):  # numbers too long for 64 bits
            return pa.array(cells)
    return pa.array([None if cell is None else _text(cell) for cell in cells], "string")


WRITERS: dict[str, Any] = {
    ".csv": partial(_delimited, delimiter=","),
    ".tsv": partial(_delimited, delimiter="\t"),
    ".xlsx": _excel,
    ".jsonl": partial(_records, separator="\n", whole="{}\n"),
    ".json": partial(_records, separator=",\n", whole="[\n{}\n]\n"),
    ".parquet": _parquet,
}
