"""From a table to its documents, each with its label cell, its group and its part of a split."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from adclib.common import Array
from adclib.corpora import columns, names
from adclib.corpora.columns import Column, Columns
from adclib.corpora.errors import CorpusError, setting
from adclib.corpora.grid import Cells, as_strings, is_filled
from adclib.corpora.tables import Table

PARTS = ("train", "validation", "test")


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
    """What one table or folder holds. A document's part is a position in `PARTS`."""

    texts: Array
    labels: pd.Categorical
    parts: Array | None
    groups: Array | None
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
    """The table's rows, but for blank ones and those that are no documents."""
    for place in (*roles.texts, roles.label):
        _check_flat(table, place, lists=place == roles.label)
    labels = _coded(_unmerged(table, roles.label))
    kept = np.array([bool(cell.strip()) for cell in labels.categories])[labels.codes]
    for column in table.columns if not kept.all() else []:
        kept |= is_filled(column)
    added = {
        "repeated or further row(s) of the header": _header_rows(table, roles, labels),
        "row(s) of totals or remarks under the table": _footer_rows(table, roles, labels, kept),
        "comment line(s)": _comment_rows(table, roles, labels),
    }
    for what, found in added.items():
        if found:
            kept[found] = False
            table.notes.append(f"Passed over {len(found):,} {what}.")
    if table.delimiter:
        _check_whole_rows(table, roles, labels, kept)

    rows = slice(None) if kept.all() else np.flatnonzero(kept)
    parts = groups = None
    if roles.split is not None:
        parts = _parts(table, roles.split, rows)
    elif part:
        parts = np.full(kept.sum(), PARTS.index(part))
    if roles.group is not None:
        cells = as_strings(_unmerged(table, roles.group)).to_pylist()
        groups = np.array([cell.strip() or None for cell in cells], object)[rows]
    if len(roles.texts) == 1:
        texts = as_strings(table.columns[roles.texts[0]]).to_numpy()[rows]
    else:
        texts = np.fromiter(table.texts(roles.texts), object)[rows]
    source = _frame(table, file).iloc[rows]
    return Documents(texts, labels[rows], parts, groups, source, table.notes)


def places(files: list[str], file_of: Array, numbers: Array) -> pd.MultiIndex:
    """The index of `Corpus.source`."""
    levels = [pd.Index(files, dtype=object), pd.RangeIndex(numbers.max(initial=0) + 1)]
    return pd.MultiIndex(levels, [file_of, numbers], names=["file", "row"], verify_integrity=False)


def _header_rows(table: Table, roles: Roles, labels: pd.Categorical) -> list[int]:
    """The header again, in files joined end to end; a row of units; or a survey's questions."""
    if not table.header_number or len(table) < 3:
        return []
    header, (first, second) = [name.strip() for name in table.names], table.rows(0, 2)
    if second[0].startswith('{"ImportId"'):
        return [0, 1]
    is_dash = not names.plain(labels[0]) and not any(first[place] for place in roles.texts)
    echoes = (c and names.plain(c) == names.plain(n) for c, n in zip(first, header, strict=True))
    is_names = first != header and (any(echoes) or "Open-Ended Response" in first)
    return [0] * bool((is_dash or is_names) and labels[0] and labels[0] not in labels[1:]) + [
        row
        for row in np.flatnonzero(labels == table.names[roles.label])[:10_000].tolist()
        if [cell.removeprefix("\ufeff") for cell in table.rows(row, row + 1)[0]] == header
    ]


def _comment_rows(table: Table, roles: Roles, labels: pd.Categorical) -> list[int]:
    """Lines with nothing but a mark such as `###24293578`, which parts PubMed's abstracts."""
    if not table.delimiter or roles.label or not table.columns[1].null_count:
        return []
    marked = labels.categories.str.match("##|# ")[labels.codes]
    return np.flatnonzero(marked & table.columns[1].is_null().to_numpy()).tolist()


def _footer_rows(table: Table, roles: Roles, labels: pd.Categorical, filled: Array) -> list[int]:
    """A total, or a few remarks that a blank row sets apart. Their labels are no other row's."""
    start = len(table) - int(filled[::-1][:10].argmin())
    if any(row[place] for row in table.rows(start, len(table)) for place in roles.texts):
        start = len(table)
    last = table.rows(len(table) - 1, len(table))[0]
    if len(table) > 1 and names.plain(next(filter(None, last), "")) in names.TOTAL:
        start = min(start, len(table) - 1)
    return [row for row in range(start, len(table)) if labels[row] not in labels[:start]]


def _frame(table: Table, file: str) -> pd.DataFrame:
    """The cells with their types. A name that comes again gets its column's number."""
    cells: dict[str, Any] = {}
    for name, column in zip(table.names, table.columns, strict=True):
        cells[f"{name} ({len(cells) + 1})" if name in cells else name] = (
            pd.Series(np.fromiter(column, object, len(column)), dtype=object)
            if isinstance(column, list)
            else pd.arrays.ArrowExtensionArray(column)
        )
    index = places([file], np.zeros(len(table), np.int8), table.numbers)
    return pd.DataFrame(cells, copy=False).set_axis(index)


def _unmerged(table: Table, place: int) -> Cells:
    """A column in which a cell that is merged down several rows stands in each of them."""
    spans = [span for column, *span in table.merged if column == place]
    cells = list(table.columns[place]) if spans else table.columns[place]
    for span in spans:
        top, last = span - table.numbers[0]
        if 0 <= top < len(cells):
            cells[top : last + 1] = [cells[top]] * len(cells[top : last + 1])
    return cells


def _coded(cells: Cells) -> pd.Categorical:
    coded = as_strings(cells).dictionary_encode().combine_chunks()
    distinct = pd.Index(coded.dictionary.to_pylist(), dtype=object)
    return pd.Categorical.from_codes(coded.indices.to_numpy(), distinct, validate=False)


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


def _check_whole_rows(table: Table, roles: Roles, labels: pd.Categorical, kept: Array) -> None:
    """The second line of an unquoted text must not become a class."""
    if table.columns[max(roles.texts)].null_count:
        short = table.columns[max(roles.texts)].is_null().to_numpy()
        known = {"", *labels[~short].unique()}
        for row in np.flatnonzero(short & kept):
            if labels[row] not in known:
                raise CorpusError(
                    f"Row {table.numbers[row]:,} of {table.path} has too few cells "
                    f"({labels[row][:40]!r}): a text that holds a line break needs quotes."
                )


def _parts(table: Table, place: int, rows: Array | slice) -> Array:
    """Each row's part: by its name, or by yes and no under a name like `is_test`."""
    meanings: dict[str, str] = {}
    if part := names.part_of(table.names[place]):
        other = "test" if part == "train" else "train"
        meanings |= dict.fromkeys(["1", "true", "yes"], part)
        meanings |= dict.fromkeys(["0", "false", "no"], other)
    coded = _coded(_unmerged(table, place))[rows].remove_unused_categories()
    cells = list(coded.categories)
    parts = [meanings.get(names.plain(cell)) or names.part_of(cell) for cell in cells]
    if unknown := [cell[:30] for cell, part in zip(cells, parts, strict=True) if not part]:
        raise CorpusError(
            f"In {table.path}, {setting('split_column')} {table.called(place)} holds "
            f"{unknown[:5]}; expected train, test or validation in every row. To keep rows with "
            f"one value in one fold, set {setting('group_column')} instead."
        )
    return np.array(list(map(PARTS.index, parts)), int)[coded.codes]
