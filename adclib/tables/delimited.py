"""Delimited text: which delimiter a file has, and whether its quotation marks enclose cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

from adclib.errors import CorpusError
from adclib.tables.files import LIMITS, File
from adclib.tables.table import Table
from adclib.tables.vocabulary import USUAL, is_sentence, plain

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
PUNCTUATION = ",;"
SAMPLE = 500  # rows, however long, that the delimiter is told from
NONE = "\x1f"  # the delimiter of a single column
# A file that was typed with a space after each delimiter has one in its header.
SPACED = re.compile(rb'(?:"[^"\n]*"|[^"\n,;|\t]*)([,;|] (?:"[^"\n]*"|[^"\n,;|\t]*))+\r?\n')


def read_delimited(text: str, file: File, is_list: bool) -> Table:
    """Read cells as Python's `csv` module writes them, or as they stand if nothing is quoted.

    In a file that `is_list`, a single column is a text a line, quotation marks and all.
    """
    csv.field_size_limit(2**31 - 1)  # the most that Windows takes; our own limit is checked later
    stated = re.match(r"sep=([\t!-~])(\r\n?|\n)", text)  # Excel's way to name the delimiter
    data = text[stated.end() if stated else 0 :].encode()
    fits = {mark: fit for mark in DELIMITERS if (fit := _fit(data, mark))}
    delimiter = stated[1] if stated else max(fits, key=fits.__getitem__, default=NONE)
    table = _table(data, delimiter, file, is_list)
    if delimiter != NONE:
        table.delimiter = delimiter
        table.how.append(f"parted by {DELIMITERS.get(delimiter, delimiter)}")
    return table


def _table(data: bytes, delimiter: str, file: File, is_list: bool) -> Table:
    """Quotation marks are plain text only where each line is a whole row without them."""
    reader, rows, line, is_broken = _reader(data, delimiter), [], 0, False
    try:
        for row in islice(reader, LIMITS["documents"] + 2):
            rows.append(tuple(row))  # unlike lists, these leave the garbage collector alone
            line = reader.line_num
    except csv.Error:
        is_broken = True
    # A program that quotes cells leaves no mark alone in the middle of one.
    lone = rf'"(?<=[^"\r\n{delimiter}]")[^"\r\n{delimiter}]'.encode()
    is_bare = delimiter not in PUNCTUATION and (
        is_broken or (is_list and delimiter == NONE) or re.search(lone, data)
    )
    if is_bare or (line > len(rows) and not is_broken):
        bare = list(map(tuple, _reader(data, delimiter, quoted=False)))
        whole = list(filter(_is_row, bare))
        # Two unpaired marks would join lines whose labels are those of other rows.
        pairs = zip(zip(*whole), zip(*filter(_is_row, rows)))  # noqa: B905
        if len(set(map(len, whole))) == 1 and (is_bare or any(set(b) <= set(q) for b, q in pairs)):
            table = Table.of(file, bare)
            table.how += ["with quotation marks as text"] * (bare != rows)
            return table
    if is_broken:
        raise CorpusError(
            f"{file} has a stray or unclosed quote in the row that starts on line {line + 1:,}. "
            """Inside quotes, write " as ""; cells quoted with ' are not read."""
        )
    return Table.of(file, rows)


def _reader(data: bytes, delimiter: str, quoted: bool = True) -> Any:
    return csv.reader(
        io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""),
        delimiter=delimiter,
        quotechar='"' if quoted else None,
        skipinitialspace=quoted and bool(SPACED.match(data)),
        strict=True,
    )


def _is_row(row: Any) -> bool:
    """Not a blank line or a comment."""
    return len(row) > 1 or "".join(row).strip()[:1] not in "#"


def _fit(data: bytes, delimiter: str, quoted: bool = True) -> tuple[float, ...]:
    """How well a delimiter parts the first rows, to compare with another's; empty if not at all."""
    try:
        rows = list(islice(filter(_is_row, _reader(data, delimiter, quoted)), SAMPLE))
    except csv.Error:
        return _fit(data, delimiter, False) if quoted else ()
    if not (wide := [row for row in rows if len(row) > 1]):
        return ()
    width, alike = Counter(map(len, wide)).most_common(1)[0]
    named = any(USUAL & set(map(plain, row)) and not any(map(is_sentence, row)) for row in wide[:3])
    columns = zip(*(row for row in wide if len(row) == width), strict=True)
    has_labels = alike >= 0.9 * len(rows) and any(len(set(c)) <= 0.7 * alike for c in columns)
    # In a list of sentences, commas are followed by spaces, or come under a lone name.
    is_prose = delimiter in PUNCTUATION and (
        2 * sum(row[-1][:1] == " " for row in wide) > len(wide)
        or SPACED.match(data)
        or plain(rows[0]) in USUAL
    )
    is_table = named or has_labels or (2 * len(wide) > len(rows) and not is_prose)
    return (alike / len(rows) + named / 2, quoted, not is_prose, has_labels) if is_table else ()
