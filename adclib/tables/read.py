"""From a file to its table. Each format is read by one function, or refused by name."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from adclib.errors import CorpusError, reading, setting
from adclib.tables.delimited import read_delimited
from adclib.tables.exports import set_subheader_apart
from adclib.tables.files import File, check_size, format_of, listing, read_bytes, read_text
from adclib.tables.header import find_header
from adclib.tables.lines import read_fasttext, read_patterned
from adclib.tables.records import read_json
from adclib.tables.table import Table, as_text, shown
from adclib.tables.vocabulary import plain
from adclib.tables.workbook import read_workbook

JSON = (".json", ".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods", *JSON)
REFUSED_KINDS = (
    r"\.(tar|tgz|7z|rar|zst|pkl|pickle|pkz|joblib|pt|db|sqlite3?|sql|mdb|accdb|sav|dta|sas7bdat|rds"
    r"|rda|rdata|mat|np[yz]|h5|hdf5|feather|arrow|avro|tfrecord|pdf|docx?|odt|rtf|pages|xlsb"
    r"|numbers|ya?ml)"
)
ADVICE = "Give a CSV, Excel, JSON or Parquet table with a row per document, or a folder per class."
# What a file's text starts with. Each of these would otherwise pass for delimited text.
REFUSED_OPENINGS = {
    "Weka's ARFF": r"(?i)(\s*%.*\n)*\s*@relation\s",
    "Orange's table with three header lines": (
        r".*\n[\t,]*((d|c|s|t|discrete|continuous|string|text|time|basket)\b[\t,]*)+\r?\n"
        r"[\t, ]*(class|meta|ignore|weight)\b(?![\t,]\w+ \w)"
    ),
    "XML, SGML or HTML": r"(?i)\s*<(\?xml|!doctype|html|reuters|\w+[^<>\n]*>\s*\n\s*<)",
    "svmlight features, which are read as a folder of folds train0, test0 and so on": (
        r"(#.*\n)*[-+\d.,]+( qid:\d+)?( \d+:[-+\d.e]+)+\s*(#.*)?(\n|$)"
    ),
    "Vowpal Wabbit's input": r"([-+\d.]+ (\S+ )?('\S*)?\|\w* \S.*\n){2}",
    "a treebank's bracketed trees": r"\(\w+ \(\w+ .*\)\)\s*\n",
    "CoNLL, with a label per word": (
        r"-DOCSTART-|# (newdoc|sent_id|global\.columns)|"
        r"(?=[\s\S]*\sB-\w+\s)((\S+[ \t]){1,3}(O|[BI]-\w+)\r?\n){3}"
    ),
    "a mailbox": r"From \S+ +\w{3} \w{3} +\d",
    "a Markdown table or code block": r"```|\|.*\|\s*\n\|[-:| ]+\|",
    "a Git LFS pointer, whose data `git lfs pull` fetches": r"version https://git-lfs",
}


def read_table(
    file: File,
    expected: Iterable[object] = (),
    sheet: object = None,
    encoding: str | None = None,
    header: object = None,
) -> Table:
    """Read a file's table. The `expected` names of columns help to tell its header and sheet."""
    inside = list(listing(file).values()) if isinstance(file, Path) else [file]
    if len(inside) != 1:
        raise CorpusError(f"{file} should be one table, but holds {len(inside):,} files.")
    names = {plain(name) for name in expected if name and not str(name).isdigit()} - {""}
    table = _read_cells(inside[0], names, sheet, encoding)
    if table.header is None:
        _take_header(table, names, header)
    if table.frame.empty:
        raise CorpusError(f"{file} has no documents.")
    return table


def _read_cells(file: File, expected: set[str], sheet: object, encoding: str | None) -> Table:
    kind = format_of(file)
    if re.fullmatch(REFUSED_KINDS, kind):
        raise CorpusError(
            f"{file} is a {kind} file, which is not read: an archive must be unpacked first, and a "
            f"pickle could run code. {ADVICE}"
        )
    if kind == ".parquet":
        return _read_parquet(file)
    # Sites export text as .xls, so that one is told by its start.
    if kind in (".xlsx", ".xlsm", ".ods") or (
        kind == ".xls" and read_bytes(file).startswith((b"PK", b"\xd0\xcf"))
    ):
        return read_workbook(file, sheet, expected)

    text, encoding, notes = read_text(file, encoding)
    for name, opening in REFUSED_OPENINGS.items():
        if re.match(opening, text[:20_000]):
            raise CorpusError(f"{file} is {name}. {ADVICE}")
    # A spreadsheet quotes even a single column, also in the UTF-16 that it saves as .txt.
    is_plain = kind not in TABLES and "16" not in encoding
    if kind in JSON or (kind not in TABLES and re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', text)):
        table = read_json(text, file)
    else:
        labelled = read_fasttext(text, file) or (is_plain and read_patterned(text, file))
        table = labelled or read_delimited(text, file, is_plain)
    table.how.append(f"in {encoding}")
    table.notes = notes
    return table


def _read_parquet(file: File) -> Table:
    """Without Arrow's threads, which can abort a process that ends while they still run."""
    import pyarrow.parquet

    with reading(file, "Parquet"):
        stored = pyarrow.parquet.ParquetFile(pa.BufferReader(read_bytes(file)), pre_buffer=False)
        schema, batches, size = stored.schema_arrow, [], 0
        check_size(file, documents=stored.metadata.num_rows, columns=len(schema))
        # A small file can unpack to a lot.
        for batch in stored.iter_batches(256, use_threads=False):
            batches.append(batch)
            check_size(file, bytes=(size := size + batch.nbytes))
    arrow = pa.Table.from_batches(batches, schema)
    # By way of text, 0.1 in 32 bits stays 0.1, and not 0.10000000149011612.
    columns = (c.cast("string").cast("double") if c.type == "float" else c for c in arrow.columns)
    rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
    table = Table.of(file, rows, [n.replace("__index_level_0__", "index") for n in schema.names])
    table.arrow = arrow
    return table


def _take_header(table: Table, expected: set[str], given: Any) -> None:
    """Name the columns, and keep the rows from the header to the last that is not blank."""
    frame = table.frame
    while len(frame) and not any(shown(frame[-1:])[0]):
        frame = frame[:-1]
    if frame.empty:
        raise CorpusError(f"{table.path} is empty.")
    if given is None:
        given = find_header(shown(frame[: 60 + 2_000 // frame.shape[1]]), expected, table.path)
    if not str(given).isdecimal() or (header := int(given)) > len(frame):
        raise CorpusError(f"{setting('header')} is {given!r}; expected a row's number, or 0.")

    if header:
        table.header, names = header, frame.loc[header]
        width = names.count()
        if titles := sum(map(any, shown(frame[: header - 1]))):
            table.notes.append(f"Passed over {titles} row(s) above the table.")
    else:
        names = [f"column {number + 1}" for number in frame]
        width = sum(2 * frame.count() > frame.count().max())
        table.how.append("no header")
    table.frame = frame[header:].set_axis(list(map(as_text, names)), axis=1)
    if table.delimiter:
        _cut_to_width(table, width)
    set_subheader_apart(table)


def _cut_to_width(table: Table, width: int) -> None:
    """Drop the empty columns that stray delimiters make; refuse a row that spills into them."""
    spilt = table.frame[table.frame.iloc[:, width:].notna().any(axis=1)]
    for number, row in zip(spilt.index, shown(spilt), strict=True):
        if any(row[width:]):
            raise CorpusError(
                f"Row {number:,} of {table.path} has more than {width} cells, {row!s:.100}: a text "
                f"that holds the delimiter needs double quotes; cells quoted with ' are not read."
            )
    table.frame = table.frame.iloc[:, :width]
