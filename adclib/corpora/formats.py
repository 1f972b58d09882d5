"""Which format a file has. Each is read by one function, or refused by name."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from itertools import takewhile
from typing import Any

import pyarrow as pa

from adclib.corpora import files, names
from adclib.corpora.delimited import read_delimited
from adclib.corpora.errors import CorpusError
from adclib.corpora.grid import Grid, transposed

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
TABLES = (".csv", ".tsv", ".parquet", *WORKBOOKS, *JSON)
REFUSED = {
    "a tar, 7z or RAR archive, to be unpacked first": ".tar .tgz .7z .rar .zst",
    "a pickle, which could run code": ".pkl .pickle .pkz .joblib .pt",
    "a database": ".db .sqlite .sqlite3 .sql .mdb .accdb",
    "a statistics package's data": ".sav .dta .sas7bdat .rds .rda .rdata .mat",
    "stored arrays": ".npy .npz .h5 .hdf5 .feather .arrow .avro .tfrecord",
    "a document, not a table": ".pdf .doc .docx .odt .rtf .pages",
    "a kind of workbook that is not read": ".xlsb .numbers",
    "YAML": ".yml .yaml",
}
# What a file's text starts with. Each of these would otherwise pass for delimited text.
SIGNS = {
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
FASTTEXT = re.compile(r"(?<!\S)__label__(\S+) ?")
FASTTEXT_LINE = re.compile(
    r"(__label__[^\s,;|]+( +|\t(?!.*\t)))+(?!__label__)|[^\t]*[ \t]__label__\S+( __label__\S+)*$"
)
# Labels that no delimiter sets apart: a leading digit, as in SST, or the Financial PhraseBank's.
PLAIN_LINES = (r"(?P<label>-?\d) (?P<text>.*)", r"(?P<text>.*)@(?P<label>[a-z]+)")
TREC = re.compile(r"(([A-Z]{3,4}):[a-z]+) (.*)")


def read_grid(
    file: files.File,
    sheet: str | int | None,
    encoding: str | None,
    has_texts: Callable[[Grid], bool],
) -> Grid:
    """Read a file's cells. `has_texts` tells a workbook's table from its other sheets."""
    kind = files.kind(file)
    for name, kinds in REFUSED.items():
        if kind in kinds.split():
            raise _refused(file, name)
    data = files.read_bytes(file)
    is_zip = data.startswith(b"PK\3\4")
    is_text = kind == ".xls" and not is_zip and not data.startswith(b"\xd0\xcf")  # as sites export
    if (kind in WORKBOOKS and not is_text) or (is_zip and b"xl/workbook" in data):
        from adclib.corpora.workbooks import read_workbook

        return read_workbook(data, file, sheet, has_texts)
    if kind == ".parquet":
        return _parquet(data, file)

    text, found, notes = files.decode(data, file, encoding)
    opening = text[:20_000]
    for name, sign in SIGNS.items():
        if re.match(sign, opening):
            raise _refused(file, name)
    if kind in JSON or (re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', opening) and kind not in TABLES):
        grid = _json(text, file)
    else:
        utf8 = data if found == "utf-8" and not encoding else text.encode(errors="replace")
        grid = _labelled_lines(text) or read_delimited(utf8, file, found)
        if len(grid.columns) == 1 and kind not in TABLES:
            grid = _plain_lines(text) or grid
    grid.encoding = found
    grid.notes += notes
    return grid


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, this leaves form feeds and Unicode's separators inside a line."""
    end = "\n" if "\n" in text else "\r"
    return [line.removesuffix("\r") for line in text.removesuffix(end).split(end)]


def _refused(file: files.File, name: str) -> CorpusError:
    return CorpusError(
        f"{file} is {name}. Give a CSV, Excel, JSON or Parquet table with a row per document, or "
        "a folder per class."
    )


def _labelled_lines(text: str) -> Grid | None:
    """fastText's `__label__a some text`, or TREC's `HUM:ind Who is it ?`."""
    top = [line for line in lines_of(text[:200_000])[:100] if line.strip()]
    marked = [line for line in top if FASTTEXT_LINE.match(line)]
    if 2 * len(marked) > len(top):
        lines = lines_of(text)
        texts = [FASTTEXT.sub("", line).strip().removeprefix(", ") for line in lines]
        labels = [FASTTEXT.findall(line) for line in lines]
        return Grid([texts, [f if len(f) > 1 else "".join(f) for f in labels]], ["text", "label"])
    if top and all(map(TREC.fullmatch, top[:-1] or top)):
        found = [(TREC.fullmatch(line), line) for line in lines_of(text)]
        rows = [[m[3], m[2], m[1]] if m else [line, None, None] for m, line in found]
        return Grid(transposed(rows), ["text", "coarse label", "fine label"])
    return None


def _plain_lines(text: str) -> Grid | None:
    """`1 a fine film` or `Sales rose .@positive`, if every line is so and the labels repeat."""
    lines = lines_of(text.rstrip())
    for pattern in map(re.compile, PLAIN_LINES):
        found = [line for line in takewhile(bool, map(pattern.fullmatch, lines)) if line]
        labels = [line["label"] for line in found]
        if len(found) == len(lines) >= 2 * len(set(labels)) > 2:
            return Grid([[line["text"] for line in found], labels], ["text", "label"])
    return None


def _parquet(data: bytes, file: files.File) -> Grid:
    import pyarrow.parquet

    try:
        with files.reading(file):
            stored = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
            schema, batches, size = stored.schema_arrow, [], 0
            files.check_size(file, documents=stored.metadata.num_rows, columns=len(schema))
            for batch in stored.iter_batches(batch_size=256):  # a small file can unpack to a lot
                batches.append(batch)
                files.check_size(file, size := size + batch.nbytes)
    except pa.ArrowException as error:
        raise CorpusError(f"{file} could not be read as Parquet: {error}") from error
    table = pa.Table.from_batches(batches, schema).combine_chunks()
    spelt = {"__index_level_0__": "index"} if "index" not in schema.names else {}
    return Grid(table.columns, [spelt.get(name, name) for name in schema.names], arrow=table)


def _json(text: str, file: files.File) -> Grid:
    """JSON Lines, an array of objects or of rows, or a table as pandas writes it."""
    decoder = json.JSONDecoder(parse_float=Decimal)  # every digit is kept
    space = re.compile(r"\s*")
    values: list[Any] = []
    end = 0
    try:
        while (start := space.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = decoder.raw_decode(text, start)
            values.append(value)
            if len(values) > files.MAX_DOCUMENTS:
                break
    except (ValueError, RecursionError) as error:
        line = text.count("\n", 0, min(getattr(error, "pos", start), len(text.rstrip()))) + 1
        cause = getattr(error, "msg", error)
        raise CorpusError(f"Line {line:,} of {file} is not valid JSON: {cause}.") from None
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and isinstance(values[0], dict):
        values = _unwrapped(values[0], file)
    files.check_size(file, documents=len(values))
    if all(isinstance(value, list) for value in values):
        files.check_size(file, documents=len(values), columns=max(map(len, values), default=0))
        return Grid(transposed(values))
    if all(isinstance(value, str) for value in values):
        return Grid([values], ["text"])
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise CorpusError(f"Record {number:,} of {file} is not a JSON object.")
    keys = list(dict.fromkeys(key for record in values for key in record))
    files.check_size(file, documents=len(values), columns=len(keys))
    return Grid([[record.get(key) for record in values] for key in keys], keys, records=values)


def _unwrapped(whole: dict[str, Any], file: files.File) -> list[Any]:
    """The records in a file that is a single object."""
    parts = list(whole.values())
    texts = [key for key in whole if names.plain(key) in names.TEXT | names.OTHER_TEXT]
    lists = [key for key in whole if isinstance(whole[key], list) and whole[key]]
    nested = [key for key in lists if isinstance(whole[key][0], dict | list)]
    if files.kind(file) != ".json" or any(isinstance(whole[key], str) for key in texts):
        return [whole]
    if {"columns", "data"} <= set(lists):
        return [dict(zip(map(str, whole["columns"]), r, strict=False)) for r in whole["data"]]
    if texts and len(lists) == len(whole) > len(nested) and len(set(map(len, parts))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) for part in parts):
        if any(map(names.is_usual, parts[0])) or (
            not all(map(str.isdigit, parts[0])) and not texts
        ):
            return [{"key": key} | record for key, record in whole.items()]
        return [{key: whole[key].get(row) for key in whole} for row in parts[0]]
    if len(nested) == 1:
        return list(whole[nested[0]])
    if lists:
        raise _refused(file, f"one JSON object with the lists {lists[:10]}, not a list of records")
    return [whole]
