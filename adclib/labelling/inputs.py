"""What the commands read: labelled files as one corpus, and a table of texts without labels."""

from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from adclib.common import Array, Record, listed
from adclib.corpora.columns import ask, find_texts, places_of, profiles_of
from adclib.corpora.corpus import Corpus
from adclib.corpora.labels import classes_of
from adclib.corpora.load import load_corpus
from adclib.errors import OPTION, CorpusError, spelt
from adclib.methods.smart_plus.terms import is_blank
from adclib.tables.read import read_table
from adclib.tables.table import Table
from adclib.tables.vocabulary import plain
from adclib.twins import twin_groups


def read_labelled(paths: list[str], reading: Record, usual: Any = None) -> Corpus:
    """The files' documents, without blanks. `reading` holds the options of `load_corpus`.

    The texts come from the `usual` columns, or those of the first file, wherever a file has them.
    """
    columns, corpora = listed(reading.get("label_column")) or [None], []
    if len(columns) not in (1, len(paths)):
        raise CorpusError("Give --label-column once, or once for each labelled file.")
    for path, column in zip(paths, cycle(columns)):
        corpora.append(corpus := _load(path, reading | {"label_column": column}, usual))
        print(corpus.taken)
        if corpus.ready_folds:
            raise CorpusError(f"{path} holds ready-made features; SMART+ needs raw texts.")
        if corpus.source is None:  # as in some named corpora
            corpus.source = pd.DataFrame(
                {"text": corpus.texts, "label": corpus.labels}
            ).rename_axis("row")
            corpus.source.index += 1
        usual = usual or corpus.text_columns
    corpus = _joined(corpora, reading.get("group_column")) if len(paths) > 1 else corpus
    if (blank := is_blank(corpus.texts)).any():
        print(f"Left out {blank.sum():,} row(s) with no text, as such rows get no label.")
    return corpus.subset(~blank)


def _load(path: str, reading: Record, usual: Any) -> Corpus:
    if usual:
        with suppress(CorpusError):
            return load_corpus(path, **{"text_column": usual} | reading)
    return load_corpus(path, **reading)


def _joined(corpora: list[Any], group_column: Any) -> Corpus:
    """A text that several files hold keeps only its rows in the last of them."""
    frames = (
        pd.DataFrame({"text": c.texts, "label": c.labels, "test": c.test, "file": n})
        for n, c in enumerate(corpora)
    )
    rows, notes = pd.concat(frames, ignore_index=True), [f"Joined {len(corpora)} files."]
    labels = classes_of(rows["label"], "combined", "", notes)
    texts = twin_groups(rows["text"], near=False)
    kept = rows["file"] == rows["file"].groupby(texts).transform("max")
    overruled = ~kept & ~kept.groupby([texts, labels]).transform("any")
    print(*notes, f"They disagree on {len(set(texts[overruled])):,} text(s); the later file wins.")
    source = pd.concat(c.source.loc[:, ~c.source.columns.duplicated()] for c in corpora)
    table = Table("The labelled files", source)
    places = places_of(table, group_column, "group_column")
    groups = [name or None for name in table.texts(*places)] if places else None
    changed = {"test": rows["test"].eq(True), "groups": groups, "source": source}
    return replace(corpora[0], texts=rows["text"], labels=labels, **changed).subset(kept)


def read_unlabelled(
    args: Any, trained: Any = (), flags: str = "--"
) -> tuple[Table, Array, list[str]]:
    """The table, its texts and their columns: by default those that the model was `trained` on."""
    with spelt(flags):
        asked = listed(args.new_text_column)
        table = read_table(
            args.unlabelled, asked or trained, args.new_sheet, args.new_encoding, args.new_header
        )
        shared = [name for name in trained if plain(name) in map(plain, table.names)]
        if shared and shared != trained and not asked:
            problem = f"has only {shared} of the columns trained on, {trained}"
            raise ask(table, "text_column", problem)
        where = places_of(table, asked or shared, "text_column")
        where = where or find_texts(table, profiles_of(table))
    how = ", ".join([f"texts from {table.called(*where)}", *table.how])
    said = " ".join([f"{table.path.name}: {len(table.frame):,} rows, {how}.", *table.notes])
    print(OPTION.sub(rf"{flags}\1", said))
    return table, np.array(table.texts(*where), object), [table.names[place] for place in where]
