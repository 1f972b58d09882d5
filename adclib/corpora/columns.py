"""Which columns of a table hold the texts and the labels. A real choice is the user's."""

import re
from typing import Any

from adclib.common import listed
from adclib.errors import CorpusError, setting
from adclib.tables import vocabulary
from adclib.tables.profile import DATE, WORDS, Profile
from adclib.tables.table import Table, shown
from adclib.tables.vocabulary import plain

# Often a table's longest texts, but written after the document and its label.
REPLY = re.compile("answer|reply|response|solution|resposta")
# These describe a document, and are taken for its label only when asked for.
METADATA = re.compile(
    "ids?|key|file(name)?|path|lang(uage)?|locale|idioma|suggestedlabel|whypicked"
)
SPLIT = f"(?i){'|'.join(vocabulary.PARTS.values())}"
DECIMAL = r"-?\d*[.,]\d*[1-9]"
SAMPLE = 1_000  # rows that show what the columns hold
RATINGS = 11  # distinct values, as from 0 to 5 in halves


def profiles_of(table: Table) -> list[Profile]:
    size = min(len(table.frame), SAMPLE, 60 + 40_000 // len(table.names))
    columns = zip(*shown(table.frame.sample(size, random_state=0)), strict=True)
    return list(map(Profile, columns, table.names, range(len(table.names))))


def places_of(table: Table, wanted: Any, option: str) -> list[int]:
    """The columns with these names or numbers. Jira repeats a name for each further label."""
    places, titles = [], list(enumerate(table.names))
    for name in listed(wanted):
        found = [p for p, title in titles if title == name]
        found = found or [p for p, _ in titles if str(p + 1) == str(name)]
        found = found or [p for p, title in titles if plain(title) == plain(name) != ""]
        if not found:
            raise ask(table, option, f"has no column {name!r}")
        places += found
    return places


def find_texts(table: Table, free: list[Profile]) -> list[int]:
    """The column that plainly holds the texts. Another with prose gets a note in the table."""
    prose = [c for c in free if c.is_prose]
    chosen = free[0] if len(table.names) == len(free) == 1 else _text_column(prose or free, free)
    if not chosen:
        raise ask(table, "text_column", "does not make clear which column holds the texts")
    if others := [c.place for c in prose if c is not chosen and not c.is_sparse]:
        table.notes.append(
            f"Left out the text in {table.called(*others)}. To use it as well, set "
            f"{setting('text_column')} to "
            f"{[c.place + 1 if table.header is None else c.title for c in prose]}."
        )
    return [chosen.place]


def named_labels(table: Table, free: list[Profile]) -> list[int]:
    """The columns whose name says that they hold the labels. `label` wins over the other names."""
    named = [c for c in free if c.name in vocabulary.LABEL | vocabulary.CLASS]
    if not any(c.count and c.name in vocabulary.LABEL for c in named):
        named += [
            c for c in free if c.name in vocabulary.OTHER_LABEL and c.count and not c.is_prose
        ]
    if len({c.title for c in named}) > 1 or any(map(_is_measure, named)):
        raise ask(table, "label_column", "has several columns of labels, or one of measurements")
    return [c.place for c in named]


def find_labels(table: Table, free: list[Profile]) -> list[int]:
    """The only other column that could hold classes, or the only one whose values repeat."""
    if len(table.names) == 1:
        raise CorpusError(
            f"{table.path} has one column, and so no {setting('label_column')}: commas, "
            "semicolons, tabs or bars must part each text from its label, and a text that holds "
            "one needs double quotes."
        )
    found = [
        c
        for c in free
        # A thinly filled column with a name may be labels that someone has only begun to give.
        if (not c.is_sparse or (c.count and c.name and table.header))
        and not (_is_measure(c) or c.distinct == c.count > RATINGS)
        and not (METADATA.fullmatch(c.name) or c.mostly(DATE) or c.mostly(SPLIT))
    ]
    if len(found) > 1:
        found = [c for c in found if c.distinct > 1 and c.repeats]
    if len(found) != 1:
        raise ask(table, "label_column", "does not make clear which column holds the labels")
    return [found[0].place]


def _is_measure(column: Profile) -> bool:
    return column.distinct > min(RATINGS, column.count / 2 + 2) and column.mostly(DECIMAL)


def _text_column(candidates: list[Profile], free: list[Profile]) -> Profile | None:
    """One with a usual name and a fair share of the text, or else one that is clearly longest."""
    best, *others = sorted(candidates, key=lambda c: -c.size) or [Profile([])]
    largest = max((c.size for c in candidates if not REPLY.search(c.name)), default=0)
    for usual in (vocabulary.TEXT, vocabulary.OTHER_TEXT):
        named = [c for c in free if c.name in usual]
        if best.is_prose:  # ids, stars and a few remarks are then no texts
            named = [c for c in named if c.is_prose or (c.size and not c.repeats)]
        if named := [c for c in named if not c.is_sparse or c is best]:
            is_fair = named[0].name == "text" or 4 * named[0].size >= largest
            return named[0] if len(named) == 1 and is_fair else None
    # The longest cells may be replies, labels, or stock phrases beside texts that vary.
    is_doubtful = any(
        best.size < 1.5 * c.size
        or best.size > largest
        or (best.repeats and c.distinct > best.distinct)
        for c in others
        if c.size or not best.mostly(WORDS)
    )
    return best if best.size and not is_doubtful else None


def ask(table: Table, option: str, problem: str) -> CorpusError:
    choices = f"the name or number of one of {table.names!s:.2000}"
    if table.header is None:
        choices = (
            f"a column's number. There is no header; row 1 is {shown(table.frame[:1])[0]!s:.300}"
        )
    return CorpusError(f"{table.path} {problem}: set {setting(option)} to {choices}.")
