"""From label cells to classes: several labels in a cell, spellings of one label, and none."""

import re
import unicodedata
from collections import Counter, defaultdict

import pandas as pd

from adclib.errors import CorpusError, setting

SEVERAL = ("first", "rows", "combined")
ITEM = r""""((?:[^"\\]|\\.)*)"|'([^']*)'|(-?\d[\d.]*)"""
# A list as JSON or Python writes it, alone or as an object's only value, as in Label Studio.
LIST = re.compile(rf"""(?:\{{"\w+": ?)?([\[({{]\s*(?:(?:{ITEM})(?![\d.])[\s,]*+)*+[\])}}])\}}?""")
NESTED = re.compile(r"""\s*(\[\s*[\[{]|\{\s*["'].*:)""")
SEPARATORS = ";|\n,/+&# "
HALF = re.compile(r"\d+,[05]0?")  # a rating with a decimal comma
# A final stop, or the decimals of a whole number.
NEEDLESS = re.compile(r"(?<=\w)\.$|(?<=\d)(\.0+|,00?)$")
SPREADSHEET_ERROR = re.compile(r"#(N/A|N/D|(DIV/0|REF|VALUE|VALOR|NUM|NULL)!|(NAME|NOME)\?)")
WIDE_LETTERS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def classes_of(cells: pd.Series, several: str | None, name: str, notes: list[str]) -> pd.Series:
    """The classes in these cells, under their index. As "rows", a cell can have several."""
    counts = Counter(cells.tolist())
    labels = _split(list(counts), bool(several))
    for cell, parts in labels.items():
        if NESTED.match(cell) and not LIST.fullmatch(cell.strip()):
            raise CorpusError(
                f"{name} has nested values for labels, such as {cell:.60}: set "
                f"{setting('label_column')} to a plain column, or flatten them."
            )
        if len(parts) > 1 and not several:
            raise CorpusError(
                f"{name} has several labels, such as {cell[:60]!r}, on "
                f"{sum(counts[c] for c in labels if len(labels[c]) > 1):,} document(s); a "
                f"classifier learns one label a row. Set {setting('several_labels')} to 'first' "
                "(the first label alone), 'rows' (a row per label, all in one fold) or 'combined' "
                "(each combination is a class)."
            )

    names = _names(labels, counts, notes)
    combined: dict[frozenset[str], str] = {}
    for cell, spellings in labels.items():
        parts = list(dict.fromkeys(names[key] for key in map(spelling, spellings) if key))
        if several == "combined" and len(parts) > 1:  # in any order, named as it was first typed
            typed = ", ".join(parts) if cell[0] in "[({" or "\n" in cell else cell.strip()
            parts = [combined.setdefault(frozenset(parts), typed)]
        labels[cell] = parts if several == "rows" else parts[:1]
    classes = cells.map(labels.get).explode().dropna()
    if classes.empty:
        raise CorpusError(f"{name} has no labelled documents.")
    if lacking := len(cells) - classes.index.nunique():
        notes.append(f"Left out {lacking:,} row(s) without a label.")
    return classes


def _split(cells: list[str], expected: bool) -> dict[str, list[str]]:
    """The labels in each distinct cell that is not blank or an error."""
    lists = {cell: found[1] for cell in cells if (found := LIST.fullmatch(cell.strip()))}
    others = [cell for cell in cells if cell not in lists and spelling(cell)]
    mark = next((mark for mark in SEPARATORS if _separates(mark, others, expected)), "\0")
    labels = {cell: list(filter(str.strip, cell.split(mark))) for cell in others}
    return labels | {c: list(map("".join, re.findall(ITEM, items))) for c, items in lists.items()}


def _separates(mark: str, cells: list[str], expected: bool) -> bool:
    """Whether a mark parts labels. Most also occur in names, so the pieces must be labels too.

    That tells "Price, Speed" from a class named "Health, beauty".
    """
    marked = [cell for cell in cells if mark in cell.strip() and not HALF.fullmatch(cell)]
    if not marked or mark in ";|\n":
        return bool(marked)
    alone = set(map(spelling, cells))
    hits = sum(set(map(spelling, cell.split(mark))) <= alone for cell in marked)
    return bool(hits or expected) if mark == "," else hits > max(mark == " ", len(marked) / 2)


def spelling(label: str) -> str:
    """What spellings of one label share: all but case, spacing, a final stop and number format."""
    label = " ".join(unicodedata.normalize("NFC", label).translate(WIDE_LETTERS).split())
    return "" if SPREADSHEET_ERROR.fullmatch(label) else NEEDLESS.sub("", label.lower())


def _names(labels: dict[str, list[str]], counts: Counter[str], notes: list[str]) -> dict[str, str]:
    """The class for each key, which is named by its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for cell, parts in labels.items():
        for part in parts:
            spellings[spelling(part)][part] += counts[cell]
    # pandas writes whole numbers as 1.0 if one is missing; beside 1.1, though, 1.0 is as typed.
    is_whole = all(re.fullmatch(r"-?\d*", key) for key in spellings)
    names = {}
    for key, forms in spellings.items():
        commonest = unicodedata.normalize("NFC", max(forms, key=forms.__getitem__).strip())
        names[key] = key if is_whole else commonest
        if len(set(map(str.strip, forms))) > 1:
            notes.append(f"Merged the labels {list(forms)} as {names[key]!r}.")
    return names
