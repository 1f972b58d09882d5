"""JSON: lines or an array of records, or a table in one of pandas' layouts."""

import json
import re
from decimal import Decimal
from typing import Any

import pandas as pd

from adclib.errors import CorpusError, reading
from adclib.tables.files import File, check_size, format_of
from adclib.tables.table import Table
from adclib.tables.vocabulary import USUAL, plain

TOKEN = re.compile(r"\S")


def read_json(text: str, file: File) -> Table:
    decoder = json.JSONDecoder(parse_float=Decimal)  # every digit is kept
    values: list[Any] = []
    end = 0
    with reading(file, "JSON"):
        while token := TOKEN.search(text, end):
            value, end = decoder.raw_decode(text, token.start())
            values.append(value)
    if len(values) == 1:
        values = _records(values[0], file)
    if not any(isinstance(value, dict) for value in values):
        return Table.of(file, [tuple(v) if isinstance(v, list) else (v,) for v in values])
    with reading(file, "a list of JSON objects"):
        names = list(dict.fromkeys(key for record in values for key in record))
        check_size(file, documents=len(values), columns=len(names))
        # NA is a key that a record lacks, as against one that is null.
        rows = [tuple(record.get(key, pd.NA) for key in names) for record in values]
    return Table.of(file, rows, names)


def _records(whole: Any, file: File) -> Any:
    """The records in a file that is a single value."""
    if not isinstance(whole, dict) or format_of(file) != ".json":
        return whole if isinstance(whole, list) else [whole]
    if "columns" in whole and "data" in whole:
        return [dict(zip(map(str, whole["columns"]), row, strict=False)) for row in whole["data"]]
    nested = [
        p for p in whole.values() if isinstance(p, list) and p and isinstance(p[0], dict | list)
    ]
    if len(nested) == 1:
        return nested[0]
    if nested:
        raise CorpusError(f"{file} holds {list(whole)[:10]}; expected one list of records.")
    if not all(isinstance(part, dict | list) for part in whole.values()):
        return [whole]
    with reading(file, "columns"):
        frame = pd.DataFrame(whole, dtype=object)
    if USUAL & set(map(plain, frame.index)):  # an entry per record, not per column
        frame = frame.T.reset_index(names="key")
    return frame.to_dict("records")
