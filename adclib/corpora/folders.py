"""A folder per class, with the parts of a split either above the classes or inside each."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from adclib.errors import CorpusError, setting
from adclib.tables.files import Listing, check_size, read_text
from adclib.tables.table import Table
from adclib.tables.vocabulary import part_of

PORTION = re.compile(r"(part|fold|batch|split|shard)[ _-]?\d+", re.IGNORECASE)
UNLABELLED = ["unsup", "unlabeled", "unlabelled"]


def class_folders(path: Path, found: Listing, options: Any) -> Table:
    """A row per file, with its `text`, `label` and `part`."""
    if options.split_column or options.group_column:
        raise CorpusError(f"{path} is no table, so it has no column for a split or for groups.")
    # A row per file, and a column for each of the first three levels of folders.
    levels = pd.DataFrame([(*name.parts[:-1], None, None, None)[:3] for name in found], list(found))
    parts, levels = _split_off(path, levels)
    levels = levels[~levels[0].isin(UNLABELLED)].dropna(how="all")
    labels = levels[_class_level(path, levels, str(options.label_column))]

    texts, size, encodings = [], 0, {}
    for name in labels.index:
        text, encoding, notes = read_text(found[name], options.encoding)
        texts.append(text)
        check_size(path, documents=len(labels), bytes=(size := size + len(text)))
        encodings[encoding] = notes  # one file stands for those in its encoding
    if labels.is_unique and all(text.count("\n") >= 20 for text in texts):
        raise CorpusError(
            f"{path} has one long file per class, such as {labels.index[0]}. If each line is a "
            "document, put the lines in one table, with their labels in a second column."
        )
    frame = pd.DataFrame(
        {"text": texts, "label": labels, "part": parts}, labels.index, dtype=object
    )
    frame.index = pd.MultiIndex.from_product([labels.index.map(str), [1]], names=["file", "row"])
    how = [f"a file per document, a folder per class, in {' and '.join(sorted(encodings))}"]
    notes = [note for notes in encodings.values() for note in notes]
    if loose := len(found) - len(labels):
        notes.append(f"Left out {loose:,} file(s) outside the class folders.")
    frame = frame.sort_values("part", ascending=False, kind="stable")  # train before test
    return Table(path, frame, 0, how, notes)


def _split_off(path: Path, levels: pd.DataFrame) -> tuple[pd.Series | None, pd.DataFrame]:
    """Each file's part of the split, and its other levels of folders.

    Folders named like parts are classes, unless all are so named or they hold the same classes.
    """
    for level in (0, 1):
        named = {folder: part_of(folder) for folder in levels[level].dropna().unique()}
        parts = levels[level].map(named).dropna()
        inner = levels.loc[parts.index].drop(columns=level).set_axis([0, 1], axis=1)
        is_split = all(named.values()) or len(_shared(parts, inner[level])) > 1
        if is_split and "train" in parts.values and parts.nunique() > 1:
            if inner[0].isna().all():
                raise CorpusError(f"{path} has no class folders inside {sorted(named)}.")
            return parts, inner
    return None, levels


def _class_level(path: Path, levels: pd.DataFrame, asked: str) -> int:
    """Which level of folders names the classes: the first, unless each holds the same folders."""
    is_deep, names = levels[1].notna().all(), sorted(set(levels[0]))
    if asked == "1" or (asked == "2" and is_deep):
        return int(asked) - 1
    if is_deep and len(shared := _shared(levels[0], levels[1])) > 1:
        raise CorpusError(
            f"In {path}, either level of folders could be the classes: set "
            f"{setting('label_column')} to 1 for {names[:5]} or to 2 for {shared[:5]}."
        )
    if all(map(PORTION.fullmatch, names)):
        raise CorpusError(
            f"The folders {names[:3]} of {path} look like portions of a corpus. Put each class in "
            f"a folder or, if these are the classes, set {setting('label_column')} to 1."
        )
    return 0


def _shared(outer: pd.Series, inner: pd.Series) -> list[str]:
    """The inner folders that every outer one holds."""
    held = outer.groupby(inner).nunique()
    return list(held.index[held == outer.nunique()])
