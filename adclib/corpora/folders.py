"""A folder per class, with the parts of a split either above the classes or inside each."""

import re
from collections import defaultdict
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from adclib.corpora import files, formats, names
from adclib.corpora.documents import PARTS, Documents, Options, places
from adclib.corpora.errors import CorpusError, setting
from adclib.corpora.files import Listing
from adclib.corpora.grid import as_text

PORTION = re.compile(r"(part|fold|batch|split|shard)[ _-]?\d+", re.IGNORECASE)
LAYOUTS = (
    "Expected a folder per class; train and test, as tables or as folders of class folders; "
    "texts.txt with score.txt or labels.txt, a line per document; or svmlight files train0, test0 "
    "and so on. To read one table, give its path."
)


def class_folders(path: Path, found: Listing, options: Options) -> tuple[Documents, str]:
    """The documents, and how they were read."""
    for option in ("split_column", "group_column"):
        if getattr(options, option) is not None:
            raise CorpusError(f"{path} is no table, so {setting(option)} names nothing in it.")
    folders = {name: list(name.parts[:-1]) for name in found if len(name.parts) > 1}
    others = {name.parts[0] for name in folders if files.kind(name) not in formats.TABLES}
    if tables := [name for name in folders if name.parts[0] not in others]:
        raise CorpusError(f"{path} has tables like {tables[0]} in its folders. {LAYOUTS}")
    parts = _folder_parts(path, folders)
    unlabelled = {n for n, chain in folders.items() if chain and chain[0] in names.UNLABELLED}
    folders = {name: chain for name, chain in folders.items() if chain and name not in unlabelled}
    if parts:
        folders = dict(sorted(folders.items(), key=lambda item: PARTS.index(parts[item[0]])))
    level = _class_level(path, list(folders.values()), options)
    notes = [f"Left out {len(unlabelled):,} unlabelled file(s)."] * bool(unlabelled)
    if loose := len(found) - len(folders) - len(unlabelled):
        notes.append(f"Left out {loose:,} file(s) outside the class folders.")

    files.check_size(path, documents=len(folders))
    texts, size, encodings = [], 0, set()
    for name in folders:
        text, encoding, doubts = files.read_text(found[name], options.encoding)
        texts.append(as_text(text))
        files.check_size(found[name], size := size + len(text), longest=len(text))
        if encoding not in encodings:
            notes += [f"{name}, and perhaps others: {doubt}" for doubt in doubts]
        encodings.add(encoding)
    labels = pd.Categorical([as_text(chain[level]) for chain in folders.values()])
    if len(labels.categories) == len(texts) and all(text.count("\n") >= 20 for text in texts):
        raise CorpusError(
            f"{path} has one long file per class, such as {min(folders)}. If each line is a "
            "document, put the lines in one table, with their labels in a second column."
        )
    count = len(folders)
    documents = Documents(
        np.fromiter(texts, object, count),
        labels,
        np.array([PARTS.index(parts[name]) for name in folders]) if parts else None,
        None,
        pd.DataFrame(index=places(list(map(str, folders)), np.arange(count), np.ones(count, int))),
        notes,
    )
    how = f"a file per document, a folder per class, in {' and '.join(sorted(encodings))}"
    return documents, how


def _folder_parts(path: Path, folders: dict[PurePath, list[str]]) -> dict[PurePath, str]:
    """Each file's part of the split, whose folder is taken out of the file's chain of folders.

    Folders named like parts are classes, unless all are so named or they hold the same classes.
    """
    for level in (0, 1):
        held: dict[str, set[str]] = defaultdict(set)
        for chain in folders.values():
            if len(chain) > level:
                held[chain[level]].update(chain[level + 1 : level + 2])
        parts = {folder: part for folder in held if (part := names.part_of(folder))}
        if "train" not in parts.values() or len(set(parts.values())) < 2:
            continue
        if level == 0 and len(parts) == len(held) and not any(held.values()):
            raise CorpusError(f"{path} has no class folders inside {sorted(parts)}. {LAYOUTS}")
        if len(parts) == len(held) or len(set.intersection(*(held[f] for f in parts))) > 1:
            found = {}
            for name, chain in folders.items():
                if len(chain) > level and chain[level] in parts:
                    found[name] = parts[chain.pop(level)]
                else:
                    chain.clear()
            return found
    return {}


def _class_level(path: Path, chains: list[list[str]], options: Options) -> int:
    """Which level of folders names the classes: the first, unless each holds the same folders."""
    if not chains:
        raise CorpusError(f"{path} has no labelled documents. {LAYOUTS}")
    below = defaultdict(set)
    for chain in chains:
        below[chain[0]].add(chain[1] if len(chain) > 1 else None)
    shared = set.intersection(*below.values()) - {None}
    if str(options.label_column) == "2" and min(map(len, chains)) > 1:
        return 1
    if len(shared) > 1 and str(options.label_column) != "1" and min(map(len, chains)) > 1:
        raise CorpusError(
            f"In {path}, either level of folders could be the classes: set "
            f"{setting('label_column')} to 1 for {sorted(below)[:5]} or to 2 for "
            f"{sorted(map(str, shared))[:5]}."
        )
    if options.label_column is None and all(map(PORTION.fullmatch, below)):
        raise CorpusError(
            f"The folders {sorted(below)[:3]} of {path} look like portions of a corpus. Put each "
            f"class in a folder or, if these are the classes, set {setting('label_column')} to 1."
        )
    return 0
