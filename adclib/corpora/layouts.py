"""A corpus from whichever layout a path has: tables, class folders, line files or ready folds."""

import io
import re
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from adclib.common import listed
from adclib.corpora.corpus import Corpus
from adclib.corpora.documents import Roles, corpus_of, roles_in
from adclib.corpora.folders import class_folders
from adclib.errors import CorpusError, reading, setting
from adclib.matrices import canonical
from adclib.tables.files import (
    File,
    Listing,
    check_size,
    format_of,
    listing,
    plain_name,
    read_bytes,
    read_text,
)
from adclib.tables.lines import lines_of
from adclib.tables.read import TABLES, read_table
from adclib.tables.table import Table, as_text
from adclib.tables.vocabulary import PARTS, part_of

TEXT_LINES = re.compile(r"(.*?)(?:texts?|sentences)(.*\.txt.*)", re.IGNORECASE)
FOLD_FILE = re.compile(r"(train|test)(\d+)(?!\.(?:[ct]sv|jsonl?|parquet|xlsx))(\.\w+)*")
ABOUT = re.compile(r"(readme|licen[cs]e|citation|dataset_info)[^/\\]*$|[^/\\]*\.md$", re.IGNORECASE)
SHARD = re.compile(r"-\d+-of-\d+.*")
LAYOUTS = (
    "Expected a folder per class; train and test, as tables or as folders of class folders; "
    "texts.txt with score.txt or labels.txt, a line per document; or svmlight files train0, test0 "
    "and so on. To read one table, give its path; if the labels are spread over several, join "
    f"their rows in one file first. If folders are the classes, set {setting('label_column')} to 1."
)


def read_corpus(path: Path, options: Any) -> Corpus:
    """Read whichever layout the path has."""
    found = _content(listing(path))
    name = path.resolve().name if path.is_dir() else plain_name(path).stem
    if len(found) > 1 and any(FOLD_FILE.fullmatch(str(file)) for file in found):
        return _svmlight_folds(path, found, name)

    if chosen := _table_files(path, found):
        table, roles = _joined(chosen, found, options)
        index = table.frame.index
        parts = np.array(list(map(part_of, index.levels[0])))[index.codes[0]]
    else:
        # A table among the files is more likely the corpus than one of its documents.
        has_tables = any(format_of(file) in TABLES for file in found)
        if all(len(file.parts) == 1 for file in found) or (has_tables and not options.label_column):
            raise CorpusError(
                f"{path} is no corpus: it holds {list(map(str, found))[:8]}. {LAYOUTS}"
            )
        table, roles = class_folders(path, found, options), {"texts": [0], "labels": [1]}
        parts = table.frame.pop("part").to_numpy()
    corpus = corpus_of(table, roles, parts, name, options.several_labels)
    if chosen and table.header is not None:
        corpus.text_columns = [table.names[place] for place in roles["texts"]]
    return corpus


def _content(found: Listing) -> Listing:
    """Without its README, and inside a folder that stands alone, as in most archives."""
    found = {n: f for n, f in found.items() if len(found) == 1 or not ABOUT.match(str(n))}
    if len({name.parts[0] for name in found}) != 1 or len(min(found).parts) == 1:
        return found
    return _content({PurePath(*name.parts[1:]): file for name, file in found.items()})


def _table_files(path: Path, found: Listing) -> list[PurePath]:
    """The one table, or those of train and test, in shards or not, at the top or a folder down."""
    is_flat = all(len(name.parts) == 1 for name in found)
    tables = [name for name in found if _labels_beside(name, found)]
    tables = tables or [n for n in found if format_of(n) in TABLES and len(n.parts) <= 2]
    # Lists of file names often lie beside class folders, under names like train.txt.
    tables = tables or (list(found) if is_flat else [])
    by_part = {part: [n for n in tables if part_of(n.parts[0]) == part] for part in PARTS}
    if not by_part["train"]:
        return tables if is_flat and len(tables) == 1 else []
    for part, names in by_part.items():
        if len({SHARD.sub("", str(name)) for name in names}) > 1:
            raise CorpusError(f"{path} has several files for {part}, {list(map(str, names))[:8]}.")
    return [name for names in by_part.values() for name in names]


def _labels_beside(name: PurePath, found: Listing) -> File | None:
    """score.txt for texts.txt, or train_labels.txt for train_text.txt."""
    pair = TEXT_LINES.fullmatch(str(name))
    others = [PurePath(word.join(pair.groups())) for word in ("score", "labels", "label") if pair]
    return next((found[other] for other in others if other in found), None)


def _read(name: PurePath, found: Listing, options: Any, expected: Any) -> Table:
    """A file's table, or that of a pair of files with a document and a label on each line."""
    file = found[name]
    if not (beside := _labels_beside(name, found)):
        return read_table(file, expected, options.sheet, options.encoding, options.header)
    text, _, notes = read_text(file, options.encoding)
    texts, labels = lines_of(text), lines_of(read_text(beside, options.encoding)[0])
    if "".join(texts[len(labels) :] + labels[len(texts) :]).strip():
        raise CorpusError(f"{file} has {len(texts):,} lines but {beside.name} has {len(labels):,}.")
    table = Table.of(file, list(zip(texts, labels, strict=False)), ["text", "label"])
    table.notes = notes
    return table


def _joined(chosen: list[PurePath], found: Listing, options: Any) -> tuple[Table, Roles]:
    """One table, indexed by file and row. The first file decides the columns."""
    first, *rest = chosen
    table = _read(first, found, options, [*listed(options.text_column), options.label_column])
    roles, frames = roles_in(table, options), {str(first): table.frame}
    needed = {table.names[place] for place in roles["texts"] + roles["labels"]}
    for name in rest:
        other = _read(name, found, options, needed)
        table.notes += other.notes
        if lacking := needed - set(other.names):  # as a competition's test table does
            table.notes.append(f"Left out {name}, which lacks the columns {sorted(lacking)}.")
        else:
            frames[str(name)] = other.frame
    with reading(rest, f"more rows of {first}"):
        table.frame = pd.concat(frames, names=["file", "row"])
    check_size(first, documents=len(table.frame))
    if others := [str(n) for n in found if format_of(n) in TABLES and n not in chosen]:
        table.notes.append(f"Left out {others[:8]}: not train or test.")
    return table, roles


def _svmlight_folds(folder: Path, found: Listing, name: str) -> Corpus:
    from sklearn.datasets import load_svmlight_files

    paths = {(m[1], int(m[2])): f for n, f in found.items() if (m := FOLD_FILE.fullmatch(str(n)))}
    folds = []
    for n in sorted({number for _, number in paths}):
        with reading(folder, f"svmlight's train{n} and test{n}"):
            pair = [io.BytesIO(read_bytes(paths[part, n])) for part in ("train", "test")]
            X_train, y_train, X_test, y_test = load_svmlight_files(pair)
        y_train, y_test = map(np.frompyfunc(as_text, 1, 1), (y_train, y_test))
        folds.append((canonical(X_train), y_train, canonical(X_test), y_test))
    labels = np.concatenate([fold[3] for fold in folds])
    how = f"{len(folds)} ready folds of svmlight features"
    return Corpus(np.full(len(labels), ""), labels, name, ready_folds=folds, taken=how)
