"""Delimited text: which delimiter a file has, and whether its quotation marks enclose cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from adclib.corpora import files, names
from adclib.corpora.errors import CorpusError
from adclib.corpora.grid import Grid, as_strings, may_hold

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
PUNCTUATION = ",;"
SAMPLE = 500  # rows, however long, that the delimiter is told from
BLOCK = 2**21  # bytes that Arrow parses at once
BATCH = 500  # rows held as Python objects; more would keep the garbage collector busy


class _BadQuote(CorpusError):
    pass


def read_delimited(data: bytes, file: files.File, encoding: str) -> Grid:
    """Read cells as Python's `csv` module writes them, or as they stand if nothing is quoted."""
    stated = re.match(rb"sep=([\t!-~])(\r\n?|\n)", data)  # Excel's way to name the delimiter
    data = data[stated.end() :] if stated else data
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_BYTES))
    delimiter = stated[1].decode() if stated else _delimiter(data)
    if delimiter:
        return _table(data, file, delimiter)
    # A spreadsheet quotes even a single column; in a plain list, the marks belong to the texts.
    if files.kind(file) in (".csv", ".tsv") or encoding.lower().startswith("utf-16"):
        with suppress(_BadQuote):
            cells = _parse(data, file, "\x1f")
            if len(cells.columns) == 1 and _is_well_quoted(data, "\x1f"):
                return cells
    return Grid([pa.chunked_array([data.splitlines()], pa.binary()).cast(pa.string())])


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
    header: list[str] = next(
        (row for row in lines if len(row) > 1 and not row[0].startswith("#")), []
    )
    is_whole = len(header) > 1 and header[0].count('"') % 2 == 0
    return is_whole and delimiter != "\t" and all(c[:1] == " " for c in header[1:])


def _delimiter(data: bytes) -> str | None:
    """The delimiter that gives the most rows one width; None for a single column."""
    fits = {delimiter: fit for delimiter in DELIMITERS if (fit := _fit(data, delimiter))}
    return max(fits, key=fits.__getitem__, default=None)


def _fit(data: bytes, delimiter: str) -> tuple[float, ...]:
    """How well a delimiter parts the first rows, to compare with another's; empty if not at all."""
    rows, paired = _sample(data, delimiter)
    wide = [row for row in rows if len(row) > 1]
    if not wide:
        return ()
    width, alike = Counter(map(len, wide)).most_common(1)[0]
    named = any(map(names.is_usual, wide[0])) and all(map(names.is_short, wide[0]))
    named = named or any(sum(map(names.is_usual, row[:50])) > 1 for row in wide[:5])
    columns = zip(*(row for row in wide if len(row) == width), strict=True)
    has_labels = alike >= 0.9 * len(rows) and any(len(set(c)) <= 0.7 * alike for c in columns)
    # In a list of sentences, commas are followed by spaces, or come under a lone name.
    is_prose = delimiter in PUNCTUATION and (
        2 * sum(any(cell[:1] == " " for cell in row[1:]) for row in wide) > len(wide)
        or _is_spaced(data, delimiter)
        or (len(rows[0]) == 1 and names.is_usual(rows[0][0]))
    )
    if 2 * len(wide) > len(rows):
        is_table = named or has_labels or not is_prose
    else:
        is_table = named and wide[0] is rows[0] and not is_prose
    return (alike / len(rows) + named / 2, paired, not is_prose, has_labels) if is_table else ()


def _table(data: bytes, file: files.File, delimiter: str) -> Grid:
    """Quotation marks are plain text only where each line is a whole row without them."""
    spaced, bare = _is_spaced(data, delimiter), None
    regular = not spaced and _is_well_quoted(data, delimiter)
    try:
        grid = _parse_fast(data, delimiter) if regular else None
        grid = grid or _parse(data, file, delimiter, spaced=spaced)
    except _BadQuote:
        if delimiter in PUNCTUATION or not (bare := _as_it_stands(data, file, delimiter)):
            raise
        return bare
    joined = next(_joined_rows(grid, delimiter), None)
    if joined or (delimiter not in PUNCTUATION and not spaced and not regular):
        bare = _as_it_stands(data, file, delimiter)
    if joined and not bare:
        grid.notes.append(
            f"Quotation marks make one row, number {joined:,}, of lines that each look like a row."
        )
    return bare or grid


def _parse_fast(data: bytes, delimiter: str) -> Grid | None:
    """Arrow's parser is several times as fast, but needs rows of one width and checks no quote."""
    import pyarrow.csv

    width = len(next(_rows(data, delimiter), []))
    if not 1 < width <= files.MAX_COLUMNS or b"\0" in data or data.startswith(codecs.BOM_UTF8):
        return None
    columns = dict.fromkeys(map(str, range(width)), pa.string())
    for line_breaks in (False, True):  # False is faster, and fails if it would cut a cell in two
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=list(columns), block_size=BLOCK),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter, newlines_in_values=line_breaks, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=columns, check_utf8=False),
            )
            return Grid(table.columns, delimiter=delimiter)
    return None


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
            columns = list(zip_longest(*rows)) or [(None,) * len(rows)]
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
    grid.notes.append("Its quotation marks do not enclose cells, so they were kept in the texts.")
    return grid


def _is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Whether every mark opens a cell, closes one or is doubled, as programs write them."""
    if b'"' not in data:
        return True
    text, step = np.frombuffer(data, np.uint8), 2**18
    marks = np.concatenate(
        [np.flatnonzero(text[n : n + step] == ord('"')) + n for n in range(0, len(text), step)]
    )
    is_edge = np.isin(np.arange(256), list(f'"\r\n{delimiter}'.encode()))
    beside = text.take(np.r_[marks[::2] - 1, marks[1::2] + 1], mode="clip")
    return len(marks) % 2 == 0 and bool(is_edge[beside].all())


def _joined_rows(grid: Grid, delimiter: str) -> Iterator[int]:
    """Rows whose lines would each be a whole row, with a label that other rows have."""
    import pyarrow.compute as pc

    width = len(grid.columns)
    values: dict[int, set[str]] = {}
    for place, column in enumerate(grid.columns):
        if not may_hold(column, b"\n"):
            continue
        suspects = pc.and_(pc.match_substring(column, "\n"), pc.match_substring(column, delimiter))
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
