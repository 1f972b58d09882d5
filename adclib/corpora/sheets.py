"""From a CSV, Excel, JSON Lines or Parquet file to its rows of cells."""

import csv
import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import clevercsv

from adclib.corpora import files
from adclib.corpora.corpus import CorpusError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")
DELIMITERS = [",", ";", "\t", "|"]
SAMPLE_CHARACTERS = 20_000


@dataclass
class Sheet:
    """Cells as the file has them. `named` says that the first row is certainly a header."""

    rows: list[list[Any]]
    named: bool = False
    notes: list[str] = field(default_factory=list)


def read_sheet(path: Path) -> Sheet:
    """Pick the reader by the file's extension; any other is taken for delimited text."""
    suffix = path.suffix.lower()
    if suffix in (*files.OPENERS, ".zip"):
        suffix = Path(path.stem).suffix.lower()
    if suffix in WORKBOOKS:
        return _workbook(path)
    if suffix == ".parquet":
        return Sheet(_within_limits(_parquet(path), path), named=True)
    if suffix in JSON_LINES:
        return Sheet(_within_limits(_json_lines(path), path), named=True)
    return _delimited(path)


def _within_limits(rows: Iterable[list[Any]], path: Path) -> list[list[Any]]:
    kept: list[list[Any]] = []
    size = 0
    for row in rows:
        lengths = [len(cell) for cell in row if isinstance(cell, str)]
        size += sum(lengths)
        files.check_size(path, size, len(kept), max(lengths, default=0))
        kept.append(row)
    return kept


def _delimited(path: Path) -> Sheet:
    text = files.read_text(path)
    sample = text if len(text) < SAMPLE_CHARACTERS else text[:SAMPLE_CHARACTERS].rsplit("\n", 1)[0]
    dialect = clevercsv.Detector().detect(sample, delimiters=DELIMITERS) if text.strip() else None
    delimiter = (dialect and dialect.delimiter) or ","
    # Tab-separated files are often written with no quoting: their quotes are then plain text.
    bare = dialect and delimiter == "\t" and dialect.quotechar != '"' and '"' in sample
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_BYTES))
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8"),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
        skipinitialspace=f'{delimiter} "' in sample
        and f'{delimiter}"' not in sample
        and _spaced(sample, delimiter),
        strict=True,
    )
    try:
        rows = _within_limits(reader, path)
    except csv.Error as error:
        raise CorpusError(
            f"{path} has a stray or unclosed quote at or before line {reader.line_num} ({error})."
        ) from None
    return Sheet([[delimiter.join(row)] for row in rows] if _is_one_column(rows) else rows)


def _spaced(sample: str, delimiter: str) -> bool:
    """Whether the file was typed with a space after each delimiter, from its first line on."""
    return f"{delimiter} " in sample.split("\n", 1)[0]


def _is_one_column(rows: list[list[str]]) -> bool:
    """Whether the delimiters are only the punctuation of a list of texts: followed by a space,
    missing from some lines, and either uneven in number or under a one-word header.
    """
    filled = [row for row in rows[:1000] if any(row)]
    spaced = [cell.startswith(" ") for row in filled for cell in row[1:]]
    if 2 * sum(spaced) <= len(spaced) or min(map(len, filled)) > 1:
        return False
    one_word = len(filled[0]) == 1 and len(filled[0][0].split()) == 1
    usual = max(Counter(len(row) for row in filled if len(row) > 1).values())
    return one_word or usual < 0.8 * len(filled)


def _workbook(path: Path) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    with files.reading(path):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                files.check_size(path, sum(entry.file_size for entry in archive.infolist()))
        try:
            book = CalamineWorkbook.from_path(path)
            sheets = [
                s
                for name in book.sheet_names
                if (s := book.get_sheet_by_name(name, load_merged_cells=False)).height
            ]
        except CalamineError as error:
            raise CorpusError(f"{path} could not be read as a workbook: {error}.") from error
    if not sheets:
        return Sheet([])
    sheet = max(sheets, key=lambda s: s.height)
    notes = [f"Read only {sheet.name!r}, the longest of {len(sheets)} sheets."] * (len(sheets) > 1)
    return Sheet(_within_limits(sheet.to_python(), path), notes=notes)


def _parquet(path: Path) -> Iterator[list[Any]]:
    import pyarrow
    import pyarrow.parquet

    try:
        with files.reading(path), pyarrow.parquet.ParquetFile(path) as table:
            about = table.metadata
            size = sum(about.row_group(g).total_byte_size for g in range(about.num_row_groups))
            files.check_size(path, size, about.num_rows)
            names = [n for n in table.schema_arrow.names if not n.startswith("__index_level_")]
            yield names
            for batch in table.iter_batches(batch_size=128, columns=names):
                yield from map(list, zip(*(c.to_pylist() for c in batch.columns), strict=True))
    except pyarrow.ArrowInvalid as error:
        raise CorpusError(f"{path} could not be read as Parquet: {error}") from error


def _json_lines(path: Path) -> Iterator[list[Any]]:
    records: list[dict[str, Any]] = []
    for number, line in enumerate(files.read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError:
            record = None
        if not isinstance(record, dict):
            raise CorpusError(f"Line {number} of {path} is not one JSON object, as in JSON Lines.")
        records.append(record)
        files.check_size(path, documents=len(records))
    names = list(dict.fromkeys(name for record in records for name in record))
    yield names
    yield from ([record.get(name) for name in names] for record in records)
