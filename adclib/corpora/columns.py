"""Which columns of a table hold the texts and the labels. A real choice is the user's."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

from adclib.corpora import names
from adclib.corpora.errors import CorpusError, setting
from adclib.corpora.profiles import Profile
from adclib.corpora.tables import Table

Column: TypeAlias = str | int | None  # a name, a number from 1, or None to find it
Columns: TypeAlias = Column | Sequence[str | int]


def listed(columns: Columns) -> list[str | int]:
    """An option that takes one column or several, as a list."""
    if columns is None:
        return []
    return list(columns) if isinstance(columns, list | tuple) else [columns]  # type: ignore[list-item]


def position(table: Table, wanted: str | int, option: str, taken: Collection[int] = ()) -> int:
    """The place of the column with this name, or else this number."""
    found = [place for place in _matches(table, wanted) if place not in taken]
    if len(found) != 1:
        raise _ask(table, option, f"has no single free column {wanted!r}")
    return found[0]


def text_positions(
    table: Table,
    asked: Columns = None,
    trained: Sequence[str] = (),
    option: str = "text_column",
    taken: Collection[int] = (),
) -> list[int]:
    """The columns asked for, or named as in training, or the one that plainly holds the texts.

    Another column of text that is left out gets a note in the table's `notes`.
    """
    profiles = _profiles(table, taken)
    prose = _prose(profiles)
    shared = [name for name in trained if table.has_header and _matches(table, name, False)]
    if wanted := listed(asked) or shared:
        if not listed(asked) and len(shared) < len(trained):
            lacking = [name for name in trained if name not in shared]
            raise _ask(table, option, f"lacks {lacking} of the columns trained on, {list(trained)}")
        chosen: list[int] = []
        for name in wanted:
            chosen.append(position(table, name, option, [*taken, *chosen]))
    else:
        chosen = [_text_position(table, profiles, prose, option)]
    if not wanted and (others := [place for place in prose if place not in chosen]):
        together = [table.names[p] if table.has_header else p + 1 for p in sorted(chosen + others)]
        table.notes.append(
            f"Left out the text in {table.called(*others)}. To use it as well, set "
            f"{setting(option)} to {together}."
        )
    return chosen


def named_label(table: Table, taken: Collection[int]) -> int | None:
    """The column whose name says that it holds the labels."""
    usual = names.LABEL | names.CLASS | names.OTHER_LABEL
    profiles = _profiles(table, taken)
    named = {p: name for p in profiles if (name := names.plain(table.names[p])) in usual}
    first = [p for p, name in named.items() if name not in names.OTHER_LABEL]
    second = [
        p for p in named if p not in first and profiles[p].filled and not profiles[p].is_prose
    ]
    if (
        len(first) == 1
        and named[first[0]] in names.LABEL
        and (profiles[first[0]].filled or not second)
    ):
        return first[0]
    if len(first + second) > 1:
        raise _ask(table, "label_column", f"could be labelled by {table.called(*first, *second)}")
    return next(iter(first + second), None)


def unnamed_label(table: Table, taken: Collection[int]) -> int:
    """The only other column, or the only one whose values repeat."""
    profiles = {p: found for p, found in _profiles(table, taken).items() if found.filled}
    others = [place for place, found in profiles.items() if not (found.is_split or found.is_dates)]
    if len(others) > 1:
        # A thinly filled column with a name may be labels that someone has only begun to give.
        named = [p for p in others if table.has_header and table.names[p].strip()]
        others = [p for p in others if p in named or not profiles[p].is_sparse]
    if len(others) > 1:
        others = [p for p in others if 1 < len(profiles[p].values) < profiles[p].filled]
    if len(others) > 1:
        others = [p for p in others if profiles[p].repeats]
    if len(table.columns) == 1:
        raise CorpusError(
            f"{table.path} has one column, and so no {setting('label_column')}: commas, "
            "semicolons, tabs or bars must part each text from its label, and a text that holds "
            "one needs double quotes."
        )
    if len(others) != 1 or 10 < len(profiles[others[0]].values) == profiles[others[0]].rows:
        raise _ask(table, "label_column", "does not make clear which column holds the labels")
    return others[0]


def split_like(table: Table, taken: Collection[int]) -> list[int]:
    """The columns that hold nothing but the names of a split's parts."""
    return [place for place, found in _profiles(table, taken).items() if found.is_split]


def _prose(profiles: dict[int, Profile]) -> list[int]:
    """A thinly filled column counts if it still holds a good share of the words."""
    prose = {place: found for place, found in profiles.items() if found.is_prose}
    largest = max((found.size for found in prose.values() if not found.repeats), default=0)
    return [
        place
        for place, found in prose.items()
        if not found.is_sparse or (found.filled >= 10 and 2 * found.size > largest)
    ]


def _text_position(
    table: Table, profiles: dict[int, Profile], prose: list[int], option: str
) -> int:
    """A usual name counts only if the column's content bears it out."""
    replies = [place for place in prose if names.words_in(table.names[place]) & names.REPLY]
    largest = max((profiles[place].size for place in prose if place not in replies), default=0)
    for usual in (names.TEXT, names.OTHER_TEXT):
        named = [place for place in profiles if names.plain(table.names[place]) in usual]
        if prose:
            named = [p for p in named if p in prose or _could_be_text(profiles[p], largest)]
        outweighed = [p for p in named if 4 * profiles[p].size < largest]
        if len(named) > 1 or (outweighed and names.plain(table.names[named[0]]) != "text"):
            rivals = table.called(*sorted({*named, *prose}))
            raise _ask(table, option, f"has texts in {rivals}")
        if named:
            return named[0]
    if len(table.columns) == len(profiles) == 1:
        return 0
    ranked = sorted(prose or profiles, key=lambda place: -profiles[place].size)
    first, second, *_ = [*(profiles[place].size for place in ranked), 0, 0]
    if first and first >= 1.5 * second:
        is_doubtful = profiles[ranked[0]].repeats or ranked[0] in replies
        if len(ranked) == 1 or not is_doubtful:
            return ranked[0]
    if len(table.columns) == 2 and table.has_header and not prose:  # addresses or user names, say
        for place, found in profiles.items():
            is_id = names.words_in(table.names[place]) & names.NO_TEXT
            if (
                found.has_letters
                and table.profiles[1 - place].repeats
                and not (found.repeats or is_id)
            ):
                return place
    raise _ask(table, option, "does not make clear which column holds the texts")


def _could_be_text(found: Profile, largest: int) -> bool:
    """Short or repeated texts can be; ids, stars and a few remarks cannot."""
    return (
        not found.is_sparse and found.size > 0 and (not found.repeats or 2 * found.size > largest)
    )


def _profiles(table: Table, taken: Collection[int]) -> dict[int, Profile]:
    return {place: found for place, found in enumerate(table.profiles) if place not in taken}


def _matches(table: Table, wanted: str | int, by_number: bool = True) -> Iterable[int]:
    places = range(len(table.names))
    found = [p for p in places if table.names[p] == wanted]
    if isinstance(wanted, str) and names.plain(wanted):
        found = found or [p for p in places if names.plain(table.names[p]) == names.plain(wanted)]
    found = found or [p for p in places if by_number and str(p + 1) == str(wanted)]
    return found or [p for p in places if table.names[p] == str(wanted)]  # YAML reads 2024 as 2024


def _ask(table: Table, option: str, problem: str) -> CorpusError:
    if table.has_header:
        choices = f"the name or number of one of {[name[:40] for name in table.names[:60]]}"
    else:
        start = [cell[:30] for cell in table.rows(0, 1)[0][:20]]
        choices = f"a column's number. There is no header; the first row is {start}"
    return CorpusError(f"{table.path} {problem}: set {setting(option)} to {choices}.")
