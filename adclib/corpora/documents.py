"""From a table to its documents, each with its label cell, its group and its part of a split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from adclib.common import Array
from adclib.corpora import columns, names
from adclib.corpora.columns import Column, Columns
from adclib.corpora.errors import CorpusError, setting
from adclib.corpora.grid import Cells, as_strings, is_filled
from adclib.corpora.tables import Table


@dataclass(frozen=True)
class Options:
    """The options of `load_corpus`."""

    text_column: Columns = None
    label_column: Column = None
    split_column: Column = None
    group_column: Column = None
    sheet: Column = None
    encoding: str | None = None
    several_labels: str | None = None

    @property
    def expected(self) -> list[Column]:
        texts = columns.listed(self.text_column)
        return [*texts, self.label_column, self.split_column, self.group_column]


@dataclass
class Documents:
    """What one table or folder holds. `parts` and `groups` have a string or None per document."""

    texts: Array
    labels: Array
    parts: Array
    groups: Array
    source: pd.DataFrame
    notes: list[str]


@dataclass
class Roles:
    """The places of a table's columns."""

    texts: list[int]
    label: int
    split: int | None
    group: int | None

    def fixed(self, options: Options, table: Table) -> Options:
        """Options that take the same columns from the split's other tables."""

        def name(place: int) -> str | int:
            unique = table.has_header and table.names.count(table.names[place]) == 1
            return table.names[place] if unique else place + 1

        return replace(
            options, text_column=list(map(name, self.texts)), label_column=name(self.label)
        )


def roles_in(table: Table, options: Options) -> Roles:
    """Take the columns that were asked for, and find the others."""
    taken: list[int] = []
    asked: dict[str, int] = {}
    for wanted in columns.listed(options.text_column):
        taken.append(columns.position(table, wanted, "text_column", taken))
    texts = list(taken)
    for option in ("label_column", "split_column", "group_column"):
        if (name := getattr(options, option)) is not None:
            asked[option] = columns.position(table, name, option, taken)
            taken.append(asked[option])
    label = asked.get("label_column")
    if label is None and (label := columns.named_label(table, taken)) is not None:
        taken.append(label)
    texts = texts or columns.text_positions(table, taken=taken)
    if label is None:
        label = columns.unnamed_label(table, taken + texts)
        table.notes.append(f"Took the labels from {table.called(label)}.")
    for place in columns.split_like(table, [*taken, *texts, label]):
        table.notes.append(
            f"{table.called(place)} looks like a split; set {setting('split_column')} to keep it."
        )
    return Roles(texts, label, asked.get("split_column"), asked.get("group_column"))


def documents_in(table: Table, roles: Roles, file: str, part: str | None = None) -> Documents:
    """The table's rows, but for blank ones, repeats of the header and a closing total."""
    for place in (*roles.texts, roles.label):
        _check_flat(table, place, lists=place == roles.label)
    labels = _strings(table.columns[roles.label])
    kept = is_filled(table.columns[roles.label])
    for column in table.columns if not kept.all() else []:
        kept |= is_filled(column)
    if table.header_number:
        like_header = np.flatnonzero(labels == table.names[roles.label])
        for name, column in zip(table.names, table.columns, strict=True):
            cells = _strings(column, like_header)
            like_header = like_header[[c.removeprefix("\ufeff") == name for c in cells]]
        kept[like_header] = False
        if len(like_header):
            table.notes.append(f"Passed over {len(like_header):,} repeat(s) of the header.")
    last = table.rows(len(table) - 1, len(table))[0]
    if names.plain(next(filter(None, last), "")) in names.TOTAL and labels[-1] not in labels[:-1]:
        kept[-1] = False
        table.notes.append("Passed over the total row under the table.")
    if table.delimiter:
        _check_whole_rows(table, roles, labels, kept)

    rows = np.flatnonzero(kept)
    parts, groups = np.full(len(rows), part, object), np.full(len(rows), None, object)
    if roles.split is not None:
        parts = _parts(table, roles.split, rows)
    if roles.group is not None:
        groups[:] = [cell.strip() or None for cell in _strings(table.columns[roles.group], rows)]
    texts = np.fromiter(table.texts(roles.texts), object, len(table))[rows]
    source = _frame(table, file)
    source = source if kept.all() else source.iloc[rows]
    return Documents(texts, labels[rows], parts, groups, source, table.notes)


def places(files: list[str], file_of: Array, numbers: Array) -> pd.MultiIndex:
    """The index of `Corpus.source`."""
    levels = [pd.Index(files, dtype=object), np.arange(numbers.max(initial=0) + 1)]
    return pd.MultiIndex(levels, [file_of, numbers], names=["file", "row"], verify_integrity=False)


def _frame(table: Table, file: str) -> pd.DataFrame:
    """The cells with their types. A name that comes again is numbered, as pandas does."""
    cells: dict[str, Any] = {}
    for name, column in zip(table.names, table.columns, strict=True):
        spellings = (f"{name}.{n}" if n else name for n in range(len(cells) + 1))
        cells[next(s for s in spellings if s not in cells)] = (
            pd.Series(np.fromiter(column, object, len(column)), dtype=object)
            if isinstance(column, list)
            else pd.arrays.ArrowExtensionArray(column)
        )
    index = places([file], np.zeros(len(table), np.int8), table.numbers)
    return pd.DataFrame(cells, copy=False).set_axis(index)


def _strings(cells: Cells, rows: Array | None = None) -> Array:
    """A column as an object array in which equal cells are one string."""
    if rows is not None:
        cells = [cells[row] for row in rows] if isinstance(cells, list) else cells.take(rows)
    coded = pc.dictionary_encode(as_strings(cells).combine_chunks())
    return np.array(coded.dictionary.to_pylist(), dtype=object)[coded.indices.to_numpy()]


def _check_flat(table: Table, place: int, lists: bool) -> None:
    column = table.columns[place]
    if not isinstance(column, list):
        column = column[:1000].to_pylist() if pa.types.is_nested(column.type) else []
    for cell in column[:1000]:
        items = cell if lists and isinstance(cell, list) else [cell]
        if any(isinstance(item, list | dict) for item in items):
            raise CorpusError(
                f"{table.path} has nested values in {table.called(place)}, such as "
                f"{str(cell)[:60]}: set {setting('label_column' if lists else 'text_column')} to "
                "a plain column, or flatten them."
            )


def _check_whole_rows(table: Table, roles: Roles, labels: Array, kept: Array) -> None:
    """The second line of an unquoted text must not become a class."""
    if table.columns[max(roles.texts)].null_count:
        short = table.columns[max(roles.texts)].is_null().to_numpy()
        known = {"", *labels[~short]}
        for row in np.flatnonzero(short & kept):
            if labels[row] not in known:
                raise CorpusError(
                    f"Row {table.numbers[row]:,} of {table.path} has too few cells "
                    f"({labels[row][:40]!r}): a text that holds a line break needs quotes."
                )


def _parts(table: Table, place: int, rows: Array) -> Array:
    """Each row's part: by its name, or by yes and no under a name like `is_test`."""
    meanings = dict(names.PARTS)
    if part := names.part_of(table.names[place]):
        other = "test" if part == "train" else "train"
        meanings |= dict.fromkeys(["1", "true", "yes"], part)
        meanings |= dict.fromkeys(["0", "false", "no"], other)
    codes, cells = pd.factorize(_strings(table.columns[place], rows))
    parts = [meanings.get(names.plain(cell)) or names.part_of(cell) for cell in cells]
    if unknown := [cell[:30] for cell, part in zip(cells, parts, strict=True) if not part]:
        raise CorpusError(
            f"In {table.path}, {setting('split_column')} {table.called(place)} holds "
            f"{unknown[:5]}; expected train, test or validation in every row. To keep rows with "
            f"one value in one fold, set {setting('group_column')} instead."
        )
    return np.array(parts, dtype=object)[codes]
