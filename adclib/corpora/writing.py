"""Writing tables in which text stays text, even when a spreadsheet opens them."""

import csv
import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from adclib.corpora.columns import as_text
from adclib.corpora.corpus import CorpusError

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NUMBER = re.compile(r"\s*[+-]?[\d.,]*(e[+-]?\d+)?%?\s*", re.IGNORECASE)
EXCEL_ROWS, EXCEL_CHARACTERS = 1_048_576, 32_767


def guarded(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from reading a text as a formula."""
    risky = isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def write_csv(path: Path, rows: list[list[Any]], delimiter: str = ",") -> None:
    """UTF-8, with the mark that Excel needs wherever there is more than ASCII.

    Texts are always quoted: a spreadsheet that splits on semicolons would otherwise find
    formulas inside them.
    """
    plain = all(str(cell).isascii() for row in rows for cell in row)
    with path.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file:
        writer = csv.writer(
            file, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
        )
        writer.writerows([guarded(cell) for cell in row] for row in rows)


def _write_excel(path: Path, rows: list[list[Any]]) -> None:
    import xlsxwriter

    options = {"strings_to_formulas": False, "strings_to_urls": False, "remove_timezone": True}
    options |= {"nan_inf_to_errors": True}
    with xlsxwriter.Workbook(path, options | {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, _write_text)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, [str(c) if isinstance(c, list | dict) else c for c in row])


def _write_text(sheet: Any, row: int, column: int, text: str, *format: Any) -> Any:
    """Even with formulas switched off, XlsxWriter takes {=...} for one."""
    return sheet.write_string(row, column, text, *format) if text else None


def _write_json_lines(path: Path, rows: list[list[Any]]) -> None:
    records = (dict(zip(rows[0], row, strict=True)) for row in rows[1:])
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(r, ensure_ascii=False, default=str) + "\n" for r in records)


def _write_parquet(path: Path, rows: list[list[Any]]) -> None:
    import pyarrow
    import pyarrow.parquet

    def column(cells: tuple[Any, ...]) -> Any:
        try:
            return pyarrow.array(cells)
        except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError):  # a spreadsheet mixes types
            return pyarrow.array([as_text(cell) for cell in cells])

    columns = [column(cells) for cells in zip(*rows[1:], strict=True)]
    pyarrow.parquet.write_table(pyarrow.table(columns, names=rows[0]), path)


WRITERS: dict[str, Callable[[Path, list[list[Any]]], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, delimiter="\t"),
    ".xlsx": _write_excel,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}


def check_writable(path: Path, rows: list[list[Any]]) -> None:
    """Refuse a format that is unknown or would lose part of these rows, the first a header."""
    suffix = path.suffix.lower()
    if suffix not in WRITERS:
        raise CorpusError(f"{path} should end in one of {', '.join(WRITERS)}.")
    if suffix == ".xlsx":
        longest = max(len(str(cell)) for row in rows for cell in row)
        if len(rows) > EXCEL_ROWS or longest > EXCEL_CHARACTERS:
            raise CorpusError(
                f"Excel holds {EXCEL_ROWS:,} rows and {EXCEL_CHARACTERS:,} characters a cell, "
                "which this table exceeds; write a .csv file."
            )
    if suffix in (".jsonl", ".parquet") and len(set(rows[0])) < len(rows[0]):
        raise CorpusError(f"Two columns share a name, which {suffix} forbids; write a .csv file.")
