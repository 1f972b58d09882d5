"""A corpus from a table, a folder per class, texts.txt with score.txt, or svmlight folds."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_files

from adclib.corpora import files
from adclib.corpora.columns import Column, as_text, is_blank, read_table
from adclib.corpora.corpus import Corpus, CorpusError
from adclib.corpora.labels import labelled_corpus
from adclib.matrices import canonical

LINE_FILES = ("texts.txt", "score.txt")
FOLD_FILE = re.compile(r"(train|test)(\d+)(\.\w+)*")


def name_of(path: Path) -> str:
    """A corpus's name: its folder's, or its file's without the extensions."""
    path = path.resolve()
    if path.is_dir() or path.name in LINE_FILES:
        return (path if path.is_dir() else path.parent).name
    return Path(path.stem).stem if path.suffix.lower() in (*files.OPENERS, ".zip") else path.stem


def read_corpus(path: Path, text_column: Column = None, label_column: Column = None) -> Corpus:
    """Read whichever layout the path has."""
    if path.name in LINE_FILES:
        return _line_files(path.parent)
    if path.is_dir():
        if (path / LINE_FILES[0]).is_file():
            return _line_files(path)
        if any(FOLD_FILE.fullmatch(p.name) and p.is_file() for p in path.iterdir()):
            return _svmlight_folds(path)
        return _class_folders(path)
    if path.suffix.lower() == ".zip":
        with files.reading(path), zipfile.ZipFile(path) as archive:
            if any(Path(name).name == LINE_FILES[0] for name in archive.namelist()):
                return _line_files(path)

    table = read_table(path, text_column, label_column)
    table.rows = [row for row in table.rows if not is_blank(row)]
    text, label = table.positions(text_column, label_column)
    table.drop_total(label)
    if any(isinstance(row[label], list | dict) for row in table.rows):
        raise CorpusError(f"{path} has lists in {table.names[label]!r}; expected one label a row.")
    return labelled_corpus(name_of(path), table.column(text), table.column(label), table.notes)


def _line_files(path: Path) -> Corpus:
    def lines(name: str) -> list[str]:
        text = files.read_text(path / name) if path.is_dir() else files.read_text(path, name)
        files.check_size(path, documents=text.count("\n"))
        return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]

    texts, labels = map(lines, LINE_FILES)
    shared = min(len(texts), len(labels))
    if not is_blank(texts[shared:] + labels[shared:]):
        raise CorpusError(
            f"In {path}, texts.txt has {len(texts):,} lines but score.txt has {len(labels):,}."
        )
    files.check_size(path, longest=max(map(len, texts)))
    rows = [row for row in zip(texts, labels, strict=False) if not is_blank(row)]
    return labelled_corpus(name_of(path), [r[0] for r in rows], [r[1] for r in rows])


def _class_folders(folder: Path) -> Corpus:
    found = (p.relative_to(folder) for p in folder.rglob("*") if p.is_file())
    visible = sorted(p for p in found if not files.is_hidden(p))
    documents = [p for p in visible if len(p.parts) > 1]
    if not documents:
        raise CorpusError(
            f"{folder} is no corpus: expected a folder per class, texts.txt with score.txt, or "
            "svmlight files train0, test0 and so on."
        )
    files.check_size(folder, sum((folder / p).stat().st_size for p in documents), len(documents))
    texts, size = [], 0
    for document in documents:
        texts.append(as_text(files.read_text(folder / document)))
        size += len(texts[-1])
        files.check_size(folder / document, size, longest=len(texts[-1]))
    loose = len(visible) - len(documents)
    notes = [f"Left out {loose} file(s) outside the class folders."] * bool(loose)
    return labelled_corpus(name_of(folder), texts, [p.parts[0] for p in documents], notes)


def _svmlight_folds(folder: Path) -> Corpus:
    paths = {(m[1], int(m[2])): p for p in folder.iterdir() if (m := FOLD_FILE.fullmatch(p.name))}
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
    return Corpus(np.full(len(labels), "", object), labels, name_of(folder), ready_folds=folds)
