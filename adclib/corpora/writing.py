"""Writing tables in which every cell keeps its value, and text stays text in a spreadsheet."""

import base64
import csv
import datetime as dt
import json
import math
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from adclib.atomic import replacing
from adclib.corpora.errors import CorpusError
from adclib.corpora.tables import Table

Columns: TypeAlias = Sequence[Any]  # each a sequence of cells, or an Arrow array

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# These start like formulas, but call nothing and refer to nothing.
HARMLESS = re.compile(
    r"[+-]?[$€£¥]?\d[\d.,\s]*(e[+-]?\d+)?[%$€£¥]?|[+-]?[.,]\d+"  # numbers and amounts
    r"|\+[\d\s()./-]{7,}((x|ext\.?)\s?\d+)?"  # phone numbers
    r"|[+-]*",  # signs alone
    re.IGNORECASE,
)
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_576, 16_384, 32_767, 15
EXCEL_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}
# Half of an emoji, which JSON can hold and UTF-8 cannot, is written as JSON spells it.
ERRORS = "backslashreplace"


def guarded(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from reading a text as a formula."""
    risky = isinstance(cell, str) and FORMULA.match(cell) and not HARMLESS.fullmatch(cell.strip())
    return f"'{cell}" if risky else cell


def write_csv(path: Path, rows: Sequence[Sequence[Any]], delimiter: str = ",") -> None:
    """UTF-8, with the mark that Excel needs wherever there is more than ASCII.

    Texts are always quoted: a spreadsheet that splits on semicolons would otherwise find
    formulas inside them.
    """
    plain = all(str(cell).isascii() for row in rows for cell in row)
    encoding = "utf-8" if plain else "utf-8-sig"
    with path.open("w", encoding=encoding, errors=ERRORS, newline="") as file:
        writer = csv.writer(
            file, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
        )
        writer.writerows([guarded(_flat(cell)) for cell in row] for row in rows)


def _cells(column: Any) -> Sequence[Any]:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.type == pa.float32():  # 0.1, not 0.10000000149011612
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_pylist()


def _rows(names: Sequence[str], columns: Columns) -> list[Sequence[Any]]:
    return [names, *zip(*map(_cells, columns), strict=True)]


def _flat(cell: Any) -> Any:
    """For formats without them: nested values as JSON, bytes as Base64, and NaN as blank."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple | dict):
        return _json(cell)
    if isinstance(cell, bytes):
        return base64.b64encode(cell).decode()
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _json(value: Any, encode: Any = json.JSONEncoder(ensure_ascii=False).encode) -> str:  # noqa: B008
    """Unlike `json.dumps`: every digit of a Decimal, ISO dates, and no bare NaN or Infinity."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{encode(str(k))}: {_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json, value)) + "]"
    value = _flat(value)
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return encode(value)
    return encode(value.isoformat() if isinstance(value, dt.date | dt.time) else str(value))


def _write_records(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", errors=ERRORS, newline="") as file:
        if path.suffix.lower() == ".json":
            file.write("[\n" + ",\n".join(map(_json, records)) + "\n]\n")
        else:
            file.writelines(_json(record) + "\n" for record in records)


def _write_json(path: Path, names: Sequence[str], columns: Columns) -> None:
    _write_records(path, (dict(zip(names, row, strict=True)) for row in _rows(names, columns)[1:]))


def _write_delimited(path: Path, names: Sequence[str], columns: Columns, delimiter: str) -> None:
    write_csv(path, _rows(names, columns), delimiter)


def _write_excel(path: Path, names: Sequence[str], columns: Columns) -> None:
    import xlsxwriter

    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            formats = {k: book.add_format({"num_format": f}) for k, f in EXCEL_FORMATS.items()}
            for c, name in enumerate(names):
                sheet.set_column(c, c, min(max(len(name) + 2, 19), 50))
            for r, row in enumerate(_rows(names, columns)):
                for c, cell in enumerate(map(_for_excel, row)):
                    if isinstance(cell, str) and cell:  # `write` would take {=...} for a formula
                        sheet.write_string(r, c, cell)
                    else:
                        kinds = (f for kind, f in formats.items() if isinstance(cell, kind))
                        sheet.write(r, c, cell, next(kinds, None))
    except xlsxwriter.exceptions.XlsxFileError as error:
        raise OSError(f"The workbook could not be written: {error}") from error


def _for_excel(cell: Any) -> Any:
    """What Excel would round or shift becomes text: long numbers, old dates and time zones."""
    cell = _flat(cell)
    if isinstance(cell, int | Decimal):
        kept = len(Decimal(cell).as_tuple().digits) <= EXCEL_DIGITS and math.isfinite(cell)
    elif isinstance(cell, dt.date | dt.time):
        kept = getattr(cell, "year", 2000) > 1900 and not getattr(cell, "tzinfo", None)
        kept = (
            kept and getattr(cell, "microsecond", 0) % 1000 == getattr(cell, "nanosecond", 0) == 0
        )
    else:
        kept = math.isfinite(cell) if isinstance(cell, float) else isinstance(cell, dt.timedelta)
    return cell if kept or cell is None else _utf8(cell)


def _utf8(cell: Any) -> str:
    return str(cell).encode(errors=ERRORS).decode()


def _arrow(column: Any) -> Any:
    """A column of one type keeps it. Any other becomes text, since Arrow would convert values."""
    if isinstance(column, pa.ChunkedArray):
        return column
    cells = [None if isinstance(cell, str) and not cell else _flat(cell) for cell in column]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {dt.date, dt.datetime}:  # a workbook's midnights
        cells = [dt.datetime.combine(c, dt.time()) if type(c) is dt.date else c for c in cells]
    if str not in kinds and (len(kinds) == 1 or kinds in ({int, float}, {dt.date, dt.datetime})):
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):  # numbers too long for 64 bits
            pass
    return pa.array([None if c is None else _utf8(c) for c in map(_flat, column)], pa.string())


def _write_parquet(path: Path, names: Sequence[str], columns: Columns, base: Any = None) -> None:
    import pyarrow.parquet

    table = pa.table(list(map(_arrow, columns)), names=list(names))
    if base is not None:  # with pandas' index and types, which are in the schema
        schema = pa.schema([*base.schema, *table.schema], base.schema.metadata)
        table = pa.table([*base.columns, *table.columns], schema=schema)
    pyarrow.parquet.write_table(table, path)


WRITERS: dict[str, Callable[[Path, Sequence[str], Columns], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".xlsx": _write_excel,
    ".jsonl": _write_json,
    ".json": _write_json,
    ".parquet": _write_parquet,
}


def check_writable(path: Path, names: Sequence[str], columns: Columns) -> None:
    """Refuse a format that is unknown, or would lose part of these columns."""
    suffix = path.suffix.lower()
    if suffix not in WRITERS:
        raise CorpusError(f"{path} should end in one of {', '.join(WRITERS)}.")
    if suffix == ".xlsx":
        rows = max(map(len, columns), default=0)
        lengths = (len(str(cell)) for column in columns for cell in _cells(column))
        too_large = rows >= EXCEL_ROWS or len(names) > EXCEL_COLUMNS
        if too_large or max(lengths, default=0) > EXCEL_CHARACTERS:
            raise CorpusError(
                f"Excel holds {EXCEL_ROWS:,} rows, {EXCEL_COLUMNS:,} columns and "
                f"{EXCEL_CHARACTERS:,} characters a cell, which {path} would exceed; write a .csv "
                "file."
            )
    if suffix in (".jsonl", ".json", ".parquet") and len(set(names)) < len(names):
        raise CorpusError(f"Two columns share a name, which {suffix} forbids; write a .csv file.")


def write_table(path: Path, names: Sequence[str], columns: Columns) -> None:
    """Write in the format that the path's extension names, whole or not at all."""
    check_writable(path, names, columns)
    with replacing(path) as draft:
        WRITERS[path.suffix.lower()](draft, names, columns)


def keeps_workbook(path: Path, table: Table) -> bool:
    """Whether `path` can be a copy of the table's workbook, with its formats and other sheets."""
    same = path.suffix.lower() == table.path.suffix.lower() in (".xlsx", ".xlsm")
    return same and table.sheet is not None and zipfile.is_zipfile(table.path)


def check_write_back(path: Path, table: Table) -> None:
    """Refuse, before any work, what `write_back` would."""
    if not keeps_workbook(path, table):
        check_writable(path, table.names, table.columns)


def write_back(path: Path, table: Table, added: Mapping[str, Sequence[Any]]) -> None:
    """Write a table with more columns. In its own format, it keeps all that the format holds."""
    suffix = path.suffix.lower()
    if keeps_workbook(path, table):
        from adclib.corpora.splicing import add_columns

        with replacing(path) as draft:
            add_columns(table, added, draft)
    elif suffix == ".parquet" and table.arrow is not None:
        with replacing(path) as draft:
            _write_parquet(draft, list(added), list(added.values()), table.arrow)
    elif suffix in (".jsonl", ".json") and table.records is not None:
        rows = zip(table.records, *added.values(), strict=True)
        with replacing(path) as draft:
            _write_records(draft, (old | dict(zip(added, new, strict=True)) for old, *new in rows))
    else:
        write_table(path, [*table.names, *added], [*table.columns, *added.values()])
