"""From a table to a corpus: which rows are documents, with their classes, split and groups."""

import re
from typing import Any

import numpy as np
import pandas as pd

from adclib.common import Array
from adclib.corpora import columns
from adclib.corpora.corpus import Corpus
from adclib.corpora.labels import classes_of
from adclib.errors import CorpusError, setting
from adclib.tables.exports import class_names, export_of
from adclib.tables.table import Table, shown
from adclib.tables.vocabulary import part_of, plain

Roles = dict[str, list[int]]  # the places of the texts, labels, split and groups
TOTAL = re.compile(r"(?i)(grand )?tota(ls?|is)( geral)?[\W\d]*$")
REMARK = re.compile(r"#|\W*$")
WITHHELD = {"-1", "?"}  # what stands for the labels of a competition's test part


def roles_in(table: Table, options: Any) -> Roles:
    """Take the columns that `options`, the arguments of `load_corpus`, name; find the others."""
    roles = {
        "texts": columns.places_of(table, options.text_column, "text_column"),
        "labels": columns.places_of(
            table, options.label_column or export_of(table).labels, "label_column"
        ),
        "split": columns.places_of(table, options.split_column, "split_column"),
        "groups": columns.places_of(table, options.group_column, "group_column"),
    }
    if set(roles["texts"]) & set(roles["labels"]):
        raise columns.ask(table, "label_column", "cannot be labelled by its texts")
    free = columns.profiles_of(table)
    for role, find in [
        ("labels", columns.named_labels),
        ("texts", columns.find_texts),
        ("labels", columns.find_labels),
    ]:
        free = [c for c in free if not any(c.place in places for places in roles.values())]
        roles[role] = roles[role] or find(table, free)
    hint = f"looks like a split; set {setting('split_column')} to keep it."
    table.notes += [f"{c.title!r} {hint}" for c in free if c.mostly(columns.SPLIT)]
    table.how[:0] = [f"{role} from {table.called(*at)}" for role, at in roles.items() if at]
    return roles


def corpus_of(table: Table, roles: Roles, parts: Array, name: str, several: str | None) -> Corpus:
    """`parts` has each row's part of the split, unless a column does."""
    texts, labels = (np.array(table.texts(*roles[role]), object) for role in ("texts", "labels"))
    if names := class_names(table, table.names[roles["labels"][0]]):
        labels[:] = list(map(names.get, labels, labels))
    kept = _is_document(table, roles, texts, labels)
    if roles.get("split"):
        parts = _parts(table, roles["split"][0], kept)
    in_test = parts == "test"
    if set(labels[in_test]) <= WITHHELD - set(labels[~in_test]):
        labels[in_test] = ""
    classes = classes_of(pd.Series(labels, dtype=object)[kept], several, name, table.notes)
    rows = classes.index.to_numpy()
    groups = rows if classes.index.has_duplicates else None
    if roles.get("groups"):
        groups = np.array([cell.strip() or None for cell in table.texts(*roles["groups"])])[rows]
    corpus = Corpus(texts[rows], classes.to_numpy(), name, table.notes, groups=groups)
    corpus.source, corpus.taken = table.frame.iloc[rows], ", ".join(table.how)
    _set_split(corpus, parts[rows])
    return corpus


def _is_document(table: Table, roles: Roles, texts: Array, labels: Array) -> Array:
    """All but blank rows, repeats of the header, remarks, totals, and labels that were rejected."""
    frame = table.frame
    kept = np.array(list(map(bool, map(str.strip, texts))))
    if not kept.any():
        raise CorpusError(f"Every text of {table.path} is blank.")
    kept[-1] &= not TOTAL.match("".join(shown(frame[-1:])[0]))
    known, last, passed = set(labels[kept]), kept.nonzero()[0].max(initial=0), 0
    for n in np.flatnonzero(~kept & (labels != "")):
        # Units, comments and remarks under the table have no text, and no document's label.
        if labels[n] not in known and (n > last or REMARK.match(labels[n])):
            passed += bool(labels[n].strip())
        elif table.delimiter and frame.iat[n, roles["texts"][0]] is None and labels[n] not in known:
            raise CorpusError(
                f"Row {frame.index[n][1]:,} of {table.path} has too few cells "
                f"({labels[n][:40]!r}): a text that holds a line break needs quotes."
            )
        else:
            kept[n] = True
    for n in np.flatnonzero(labels == table.names[roles["labels"][0]]):
        if plain("".join(shown(frame[n : n + 1])[0])) == plain("".join(table.names)):
            kept[n], passed = False, passed + 1
    if passed:
        table.notes.append(f"Passed over {passed:,} row(s) of totals, remarks or headers.")
    if (export := export_of(table)).accepted:
        stands = frame.eval(export.accepted).to_numpy(bool, na_value=False)
        table.notes.append(f"Left out {np.sum(~stands):,} row(s) not accepted in {export.tool}.")
        kept &= stands
    return kept


def _parts(table: Table, place: int, kept: Array) -> Array:
    """Each row's part: by its name, or by yes and no under a name like `is_test`."""
    yes, cells = part_of(table.names[place]), np.array(table.texts(place), object)
    meanings = dict.fromkeys(["1", "true", "yes"], yes)
    meanings |= dict.fromkeys(["0", "false", "no"], yes and ("test" if yes == "train" else "train"))
    parts = {cell: meanings.get(plain(cell)) or part_of(cell) for cell in set(cells[kept])}
    if None in parts.values() or len(set(parts.values())) < 2:
        raise CorpusError(
            f"In {table.path}, {setting('split_column')} {table.called(place)} holds "
            f"{sorted(parts)!s:.200}; expected train, test or validation in every row, and two "
            f"of them. To keep rows with one value in one fold, set {setting('group_column')}."
        )
    return np.array(list(map(parts.get, cells)))


def _set_split(corpus: Corpus, parts: Array) -> None:
    """Validation documents are trained on, or else stand in for a missing test part."""
    tested_part = "test" if "test" in parts else "validation"
    test = parts == tested_part
    if test.any() == test.all():
        return
    if count := np.sum(parts == "validation"):
        role = "are trained on" if tested_part == "test" else "are the test part"
        corpus.notes.append(f"The {count:,} validation document(s) {role}.")
    corpus.test, trained, tested = test, set(corpus.labels[~test]), set(corpus.labels[test])
    if not trained & tested:
        raise CorpusError(
            f"The parts of {corpus.name} share no class: train has {sorted(trained)[:5]}, and test "
            f"has {sorted(tested)[:5]}."
        )
    if unseen := sorted(tested - trained):
        corpus.notes.append(f"No training document has the test part's {unseen[:20]}.")
