"""A corpus from whichever layout a path has: tables, class folders, line files or ready folds."""

import io
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from adclib.common import Array
from adclib.corpora import files, formats, names
from adclib.corpora.corpus import Corpus
from adclib.corpora.documents import PARTS, Documents, Options, documents_in, roles_in
from adclib.corpora.errors import CorpusError, setting
from adclib.corpora.files import Listing
from adclib.corpora.folders import LAYOUTS, class_folders
from adclib.corpora.grid import as_text
from adclib.corpora.labels import with_classes
from adclib.corpora.tables import Table, read_table

# Each table with its name, and its part of the split if the name says so.
Tables: TypeAlias = list[tuple[PurePath, str | None, files.File | Table]]

LINE_FILES = ("texts.txt", "score.txt")
TEXT_LINES = re.compile(r"(.*?)(texts?|sentences)(.*)", re.IGNORECASE)
FOLD_FILE = re.compile(r"(train|test)(\d+)(?!\.(?:[ct]sv|jsonl?|parquet|xlsx))(\.\w+)*")
ABOUT = re.compile(r"readme|licen[cs]e|citation|dataset_info|.*\.md$", re.IGNORECASE)
SHARD = re.compile(r"-\d+-of-\d+.*")
WITHHELD = {"-1", "?"}  # what stands for the labels of a competition's test part


def name_of(path: Path) -> str:
    """A corpus's name: its folder's, or its file's without the extensions."""
    path = path.resolve()
    if path.is_dir() or path.name in LINE_FILES:
        return (path if path.is_dir() else path.parent).name
    return files.plain_name(path).stem


def read_corpus(path: Path, options: Options) -> Corpus:
    """Read whichever layout the path has."""
    if path.name in LINE_FILES and all((path.parent / name).is_file() for name in LINE_FILES):
        pair: Listing = {PurePath(name): path.parent / name for name in LINE_FILES}
        return _from_tables(path.parent, _line_files(pair, options), options)
    found = _unwrapped(files.listing(path))
    top = {name: file for name, file in found.items() if len(name.parts) == 1}

    if len(found) == 1:
        return _from_tables(path, [(name, None, file) for name, file in found.items()], options)
    if any(FOLD_FILE.fullmatch(name.name) for name in top):
        return _svmlight_folds(path, top)
    if tables := _line_files(top, options) or _part_tables(path, found):
        corpus = _from_tables(path, tables, options)
        others = {n for n in top if files.kind(n) in formats.TABLES and not _is_about(n)}
        if others := others - {name for name, *_ in tables}:
            corpus.notes.append(f"Left out {sorted(map(str, others))[:8]}: not train or test.")
        return corpus
    if len(top) < len(found):
        documents, how = class_folders(path, found, options)
        return _gathered(path, [documents], how, options)
    lone = [name for name in top if files.kind(name) in formats.TABLES]
    if len(lone := lone or [name for name in top if not _is_about(name)]) == 1:
        return _from_tables(path, [(lone[0], None, top[lone[0]])], options)
    raise CorpusError(f"{path} is no corpus: it holds {[n.name for n in top][:8]}. {LAYOUTS}")


def _is_about(name: PurePath) -> bool:
    return len(name.parts) == 1 and bool(ABOUT.match(name.name))


def _unwrapped(found: Listing) -> Listing:
    """Go into a folder that stands alone, as in most archives and repositories."""
    content = {n: f for n, f in found.items() if not _is_about(n)}
    if len({name.parts[0] for name in content}) != 1 or len(next(iter(content)).parts) == 1:
        return found
    return _unwrapped({PurePath(*name.parts[1:]): file for name, file in content.items()})


def _part_tables(path: Path, found: Listing) -> Tables:
    """train.csv and test.csv, in shards or not, at the top or in folders of their own."""
    by_part = defaultdict(list)
    for name in found:
        is_table = files.kind(name) in formats.TABLES
        is_lines = files.kind(name)[1:] in ("", "txt", "label", *names.PARTS)
        if len(name.parts) == 1 and (is_table or is_lines):
            by_part[names.part_of(name.name)].append(name)
        elif len(name.parts) == 2 and is_table:
            by_part[names.part_of(name.parts[0])].append(name)
    by_part.pop(None, None)
    # Lists of file names often lie beside class folders, under names like train.txt.
    is_plain = all(files.kind(n) not in formats.TABLES for part in by_part.values() for n in part)
    depth = max((len(name.parts) for name in found), default=0)
    if "train" not in by_part or (is_plain and depth > min(len(by_part), 2)):
        return []
    for part, tables in by_part.items():
        if len({SHARD.sub("", str(name)) for name in tables}) > 1:
            raise CorpusError(
                f"{path} has several files for {part}, {list(map(str, tables))[:8]}. {LAYOUTS}"
            )
    return [(name, part, found[name]) for part in PARTS for name in by_part.get(part, [])]


def _line_files(top: Listing, options: Options) -> Tables:
    """Pairs like texts.txt and score.txt, or train_text.txt and train_labels.txt."""
    pairs = []
    for name in top:
        if files.kind(name) == ".txt" and (found := TEXT_LINES.fullmatch(name.name)):
            others = (PurePath(f"{found[1]}{w}{found[3]}") for w in ("score", "labels", "label"))
            pairs += [(name, other) for other in others if other in top][:1]
    parts = [names.part_of(name.name) for name, _ in pairs]
    if len(pairs) > 1 and (None in parts or len(set(parts)) < len(parts)):
        return []
    tables: Tables = []
    for pair, part in zip(pairs, parts, strict=True):
        (texts, encoding, notes), (labels, *_) = (
            files.read_text(top[name], options.encoding) for name in pair
        )
        cells = [formats.lines_of(texts), formats.lines_of(labels)]
        size = min(map(len, cells))
        if any(line.strip() for lines in cells for line in lines[size:]):
            raise CorpusError(
                f"{top[pair[0]]} has {len(cells[0]):,} lines but {pair[1]} has {len(cells[1]):,}."
            )
        files.check_size(top[pair[0]], documents=size, longest=max(map(len, cells[0])))
        table = Table(
            [lines[:size] for lines in cells],
            ["text", "label"],
            encoding=encoding,
            notes=notes,
            path=Path(str(top[pair[0]])),
            numbers=np.arange(1, size + 1),
        )
        tables.append((pair[0], part, table))
    return sorted(tables, key=lambda table: (table[1] != "train", table[1] == "test"))


def _from_tables(path: Path, tables: Tables, options: Options) -> Corpus:
    """The first table decides the columns."""

    def read(file: files.File | Table, options: Options) -> Table:
        if isinstance(file, Table):
            return file
        return read_table(file, options.expected, options.sheet, options.encoding)

    (name, part, file), *rest = tables
    if rest and options.split_column is not None:
        raise CorpusError(f"{path} is split by its files; leave out {setting('split_column')}.")
    first = read(file, options)
    roles = roles_in(first, options)
    found = [documents_in(first, roles, str(name), part if rest else None)]
    same, used = roles.fixed(options, first), [str(name)]
    for name, part, file in rest:
        table = read(file, same)
        if part == "test" and _lacks_labels(table, first, roles.label):
            found[0].notes.append(f"Left out {name}, which has no labels.")
            continue
        found.append(documents_in(table, roles_in(table, same), str(name), part))
        used.append(str(name))
        found[-1].notes = [f"{name}: {note}" for note in table.notes]
    how = first.describe(roles.texts, labels=roles.label, split=roles.split, groups=roles.group)
    if path.is_dir() or rest:
        how += f", from {', '.join(dict.fromkeys(SHARD.sub('-*', name) for name in used))}"
    corpus = _gathered(path, found, how, options)
    if roles.split is not None and corpus.test is None:
        raise CorpusError(
            f"In {path}, {setting('split_column')} {first.called(roles.split)} needs labelled rows "
            "both for train and for test."
        )
    if first.has_header:
        corpus.text_columns = [first.names[place] for place in roles.texts]
        corpus.label_column = first.names[roles.label]
    return corpus


def _lacks_labels(table: Table, train: Table, label: int) -> bool:
    """A competition's test table has the training table's columns without the labels."""
    if not train.has_header:
        return len(table.names) < len(train.names)
    return table.has_header and names.plain(train.names[label]) not in map(names.plain, table.names)


def _gathered(path: Path, found: list[Documents], how: str, options: Options) -> Corpus:
    """One corpus, with at most one split: validation documents are trained on."""

    def whole(what: str, join: Callable[..., Any] = np.concatenate) -> Any:
        pieces = [getattr(documents, what) for documents in found]
        return pieces[0] if len(pieces) == 1 or pieces[0] is None else join(pieces)

    labels, parts = whole("labels", pd.api.types.union_categoricals), whole("parts")
    files.check_size(path, documents=len(labels))
    notes = [note for documents in found for note in documents.notes]
    corpus = Corpus(whole("texts"), labels.codes, name_of(path), notes, groups=whole("groups"))
    corpus.source, cells = whole("source", pd.concat), list(labels.categories)
    if parts is not None:
        corpus = _with_split(corpus, cells, parts)
    corpus = with_classes(corpus, cells, options.several_labels)
    if corpus.test is not None and corpus.test.all() == corpus.test.any():
        corpus.test = None
    if corpus.test is not None:
        trained, tested = (set(corpus.labels[rows]) for rows in (~corpus.test, corpus.test))
        if not trained & tested:
            raise CorpusError(
                f"The parts of {path} share no class: train has {sorted(trained)[:5]}, and test "
                f"has {sorted(tested)[:5]}."
            )
        if unseen := sorted(tested - trained):
            corpus.notes.append(f"No training document has the test part's {unseen[:20]}.")
        if corpus.groups is not None and (
            both := np.intersect1d(corpus.groups[corpus.test], corpus.groups[~corpus.test]).size
        ):
            corpus.notes.append(f"The corpus's own split puts {both:,} group(s) in both parts.")
    corpus.taken = how
    return corpus


def _with_split(corpus: Corpus, cells: list[str], parts: Array) -> Corpus:
    test, validation = (parts == PARTS.index(part) for part in ("test", "validation"))
    tested, others = (
        {cells[n].strip() for n in set(corpus.labels[rows])} for rows in (test, ~test)
    )
    if test.any() and tested <= (WITHHELD - others) | {""}:
        corpus.notes.append(f"Left out the {test.sum():,} test document(s), which have no labels.")
        corpus = corpus.subset(np.flatnonzero(~test))
        test, validation = test[~test], validation[~test]
    if validation.any():
        role = "are trained on" if test.any() else "are the test part"
        corpus.notes.append(f"The {validation.sum():,} validation document(s) {role}.")
    corpus.test = test if test.any() else validation
    return corpus


def _svmlight_folds(folder: Path, top: Listing) -> Corpus:
    from sklearn.datasets import load_svmlight_files

    from adclib.matrices import canonical

    paths = {
        (m[1], int(m[2])): f for name, f in top.items() if (m := FOLD_FILE.fullmatch(name.name))
    }
    folds = []
    for number in sorted({number for _, number in paths}):
        if ("train", number) not in paths or ("test", number) not in paths:
            raise CorpusError(f"{folder} needs both train{number} and test{number}.")
        pair = [io.BytesIO(files.read_bytes(paths[part, number])) for part in ("train", "test")]
        try:
            X_train, y_train, X_test, y_test = load_svmlight_files(pair)
        except ValueError as error:
            raise CorpusError(f"Fold {number} of {folder} is not svmlight: {error}.") from error
        y_train, y_test = (np.array(list(map(as_text, y)), object) for y in (y_train, y_test))
        folds.append((canonical(X_train), y_train, canonical(X_test), y_test))
    labels = np.concatenate([fold[3] for fold in folds])
    texts, how = np.full(len(labels), "", object), f"{len(folds)} ready folds of svmlight features"
    return Corpus(texts, labels, name_of(folder), ready_folds=folds, taken=how)
