"""Delimited text: which delimiter a file has, and whether its quotation marks enclose cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

import pyarrow as pa

from adclib.corpora import files, names
from adclib.corpora.errors import CorpusError
from adclib.corpora.grid import Grid, as_strings

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
PUNCTUATION = ",;"
SAMPLE = 500  # rows, however long, that the delimiter is told from
BATCH = 500  # rows held as Python objects; more would keep the garbage collector busy


class _BadQuote(CorpusError):
    pass


def read_delimited(text: str, file: files.File, encoding: str) -> Grid:
    """Read cells as Python's `csv` module writes them, or as they stand if nothing is quoted."""
    stated = re.match(r"sep=(.)(\r\n?|\n)", text)  # Excel's own way to name the delimiter
    data = (text[stated.end() :] if stated else text).encode(errors="replace")
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_BYTES))
    delimiter = stated[1] if stated else _delimiter(data)
    if delimiter:
        return _table(data, file, delimiter)
    lines = Grid([pa.chunked_array([re.split(r"\r\n?|\n", text)], pa.large_string())])
    # A spreadsheet quotes even a single column; in a plain list, the marks belong to the texts.
    if files.kind(file) in (".csv", ".tsv") or encoding.lower().startswith("utf-16"):
        with suppress(_BadQuote):
            cells = _parse(data, file, "\x1f")
            if len(cells.columns) == 1 and not _has_lone_quote(data, ""):
                return cells
    return lines


def _rows(data: bytes, delimiter: str, quoted: bool = True, spaced: bool = False) -> Any:
    return csv.reader(
        io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=True,
    )


def _sample(data: bytes, delimiter: str) -> tuple[list[list[str]], bool]:
    """The first rows that are no comment, and whether their quotation marks pair up."""

    def first(quoted: bool, spaced: bool = False) -> list[list[str]]:
        rows = _rows(data, delimiter, quoted, spaced)
        filled = (row for row in rows if len(row) > 1 or (row and row[0].strip()[:1] not in "#"))
        return list(islice(filled, SAMPLE))

    try:
        return first(True, _is_spaced(data, delimiter)), True
    except csv.Error:
        return first(False), False


def _is_spaced(data: bytes, delimiter: str) -> bool:
    """Whether the file was typed with a space after each delimiter, from its header on."""
    lines = islice(_rows(data, delimiter, quoted=False), 30)
    header = next((row for row in lines if len(row) > 1 and not row[0].startswith("#")), [])
    return len(header) > 1 and delimiter != "\t" and all(c[:1] == " " for c in header[1:])


def _delimiter(data: bytes) -> str | None:
    """The delimiter that gives the most rows one width; None for a single column."""
    scores = {}
    for delimiter in DELIMITERS:
        rows, paired = _sample(data, delimiter)
        wide = [row for row in rows if len(row) > 1]
        if not wide:
            continue
        width, alike = Counter(map(len, wide)).most_common(1)[0]
        named = any(map(names.is_usual, wide[0])) and all(map(names.is_short, wide[0]))
        named = named and (wide[0] is rows[0] or len(wide[0]) == width) and len(rows) > 1
        # In a list of sentences, commas are followed by spaces, and part no column of labels.
        lines = [r for r in islice(_rows(data, delimiter, quoted=False), SAMPLE) if len(r) > 1]
        spaced = sum(all(cell[:1] == " " for cell in row[1:]) for row in lines)
        prose = delimiter in PUNCTUATION and 2 * spaced > len(lines)
        columns = zip(*(row for row in wide if len(row) == width), strict=True)
        repeats = alike >= 0.9 * len(rows) and any(len(set(c)) <= 0.7 * alike for c in columns)
        quoted = paired and f'"{delimiter}'.encode() in data[:100_000] and alike == len(rows)
        headed = named and wide[0] is rows[0] and not prose
        if headed or (2 * len(wide) > len(rows) and (named or repeats or quoted or not prose)):
            scores[delimiter] = (alike / len(rows) + named / 2, paired, not prose, repeats)
    return max(scores, key=scores.__getitem__, default=None)


def _table(data: bytes, file: files.File, delimiter: str) -> Grid:
    """Quotation marks are plain text only where each line is a whole row without them."""
    spaced, bare = _is_spaced(data, delimiter), None
    try:
        grid = _parse(data, file, delimiter, spaced=spaced)
    except _BadQuote:
        if delimiter in PUNCTUATION or not (bare := _as_it_stands(data, file, delimiter)):
            raise
        return bare
    joined = next(_joined_rows(grid, delimiter), None)
    if joined or (delimiter not in PUNCTUATION and not spaced and _has_lone_quote(data, delimiter)):
        bare = _as_it_stands(data, file, delimiter)
    if joined and not bare:
        grid.notes.append(
            f"Quotation marks make one row, number {joined:,}, of lines that each look like a row."
        )
    return bare or grid


def _parse(
    data: bytes, file: files.File, delimiter: str, quoted: bool = True, spaced: bool = False
) -> Grid:
    reader = _rows(data, delimiter, quoted, spaced)
    batches: list[list[Any]] = []
    count = 0
    try:
        while rows := list(islice(reader, BATCH)):
            count += len(rows)
            files.check_size(file, documents=count - 1, columns=max(map(len, rows)))
            columns = list(zip_longest(*rows)) or [[None] * len(rows)]
            batches.append([pa.array(column, pa.string()) for column in columns])
    except csv.Error:
        raise _BadQuote(
            f"{file} has a stray or unclosed quote in the row that starts on line "
            f'{_last_row_start(data, delimiter, spaced):,}. Inside quotes, write " as "".'
        ) from None
    width = max(map(len, batches), default=0)
    files.check_size(file, documents=count - 1, columns=width)
    padded = [b + [pa.nulls(len(b[0]), pa.string())] * (width - len(b)) for b in batches]
    columns = [pa.chunked_array(chunks) for chunks in zip(*padded, strict=True)]
    return Grid(columns, delimiter=delimiter if width > 1 else None)


def _last_row_start(data: bytes, delimiter: str, spaced: bool) -> int:
    reader, line = _rows(data, delimiter, spaced=spaced), 0
    with suppress(csv.Error):
        for _ in reader:
            line = reader.line_num
    return line + 1


def _as_it_stands(data: bytes, file: files.File, delimiter: str) -> Grid | None:
    """The table with no quoting, if all of its lines are then equally wide."""
    rows = (row for row in _rows(data, delimiter, quoted=False) if "".join(row).strip())
    if len({len(row) for row in rows if len(row) > 1 or row[0][0] != "#"}) > 1:
        return None
    grid = _parse(data, file, delimiter, quoted=False)
    grid.notes.append("Its quotation marks do not pair up, so they were read as part of the texts.")
    return grid


def _has_lone_quote(data: bytes, delimiter: str) -> bool:
    """Whether a mark stands inside a cell undoubled, which no program that quotes would write."""
    inner = f'[^"\r\n{re.escape(delimiter)}]'
    return bool(re.search(f'"(?<={inner}"){inner}'.encode(), data))


def _joined_rows(grid: Grid, delimiter: str) -> Iterator[int]:
    """Rows whose lines would each be a whole row, with a label that other rows have."""
    import pyarrow.compute as pc

    width = len(grid.columns)
    values: dict[int, set[str]] = {}
    for place, column in enumerate(grid.columns):
        broken = pc.match_substring(column, "\n")
        if not pc.any(broken).as_py():
            continue
        suspects = pc.and_(broken, pc.match_substring(column, delimiter))
        for number in pc.indices_nonzero(suspects).to_pylist():
            cell = column[number].as_py().replace("\r\n", "\n")
            whole = delimiter * place + cell + delimiter * (width - place - 1)
            lines = [line.split(delimiter) for line in whole.split("\n")]
            if not lines[0][place:][0].strip() or any(len(line) != width for line in lines):
                continue
            for other in set(range(width)) - {place}:
                if other not in values:
                    values[other] = set(as_strings(grid.columns[other]).to_pylist()) - {""}
                swallowed = lines[1:] if other < place else lines[:-1]
                if all(line[other] in values[other] for line in swallowed):
                    yield number + 1
