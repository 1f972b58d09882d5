"""From label cells to classes: several labels in a cell, spellings of one label, and none."""

import re
import unicodedata
from collections import Counter, defaultdict
from decimal import Decimal

import numpy as np

from adclib.corpora.corpus import Corpus
from adclib.corpora.errors import CorpusError, setting

SEVERAL = ("first", "rows", "combined")
ITEM = r""""((?:[^"\\]|\\.)*)"|'([^']*)'|(-?\d[\d.]*)"""
LIST = re.compile(rf"[\[({{]\s*(?:(?:{ITEM})(?![\d.])[\s,]*+)*+[\])}}]")  # as JSON or Python's
SEPARATORS = (";", "|", ",", "\n")
WEAK_SEPARATORS = ("/", "+", "&", "#", " ")  # they are as often part of a name
NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+|,00?)?|-?\d(\.\d+)?E[+-]\d\d")
SPREADSHEET_ERROR = re.compile(r"#(N/A|N/D|(DIV/0|REF|VALUE|VALOR|NUM|NULL)!|(NAME|NOME)\?)")
WIDE_LETTERS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def with_classes(raw: Corpus, cells: list[str], several_labels: str | None = None) -> Corpus:
    """Give each document its class, and leave out those without one.

    `raw.labels` are positions in `cells`, the distinct label cells; the work is done on those.
    """
    if not len(raw):
        raise CorpusError(f"{raw.name} has no documents.")
    codes, notes = raw.labels, raw.notes
    counts = np.bincount(codes, minlength=len(cells)).tolist()
    cells = [cell if count else "" for cell, count in zip(cells, counts, strict=True)]
    labels = _split(cells, several_labels is not None)
    if several := [n for n, parts in enumerate(labels) if len(parts) > 1]:
        documents = f"{sum(counts[n] for n in several):,} document(s)"
        if several_labels is None:
            raise CorpusError(
                f"{raw.name} has several labels, such as {cells[several[0]][:60]!r}, on "
                f"{documents}; a classifier learns one label a row. Set "
                f"{setting('several_labels')} to 'first' (the first label alone), 'rows' (a row "
                "per label, all in one fold) or 'combined' (each combination is a class)."
            )
        notes.append(f"Found several labels on {documents}, and took them as {several_labels!r}.")

    names = _names(labels, counts, notes)
    labels = [list(dict.fromkeys(names[p] for p in parts if p in names)) for parts in labels]
    if several_labels == "first":
        labels = [parts[:1] for parts in labels]
    elif several_labels == "combined":
        labels = _combined(cells, labels)

    sizes = np.array(list(map(len, labels)))
    classes = np.array([label for parts in labels for label in parts], dtype=object)
    if not len(classes):
        raise CorpusError(f"{raw.name} has no labelled documents.")
    if lacking := np.dot(sizes == 0, counts):
        notes.append(f"Left out {lacking:,} row(s) without a label.")
    corpus, places = raw, (np.cumsum(sizes) - sizes)[codes]
    if lacking or sizes.max() > 1:
        each = sizes[codes]
        rows = np.repeat(np.arange(len(raw)), each)
        places = places[rows] + np.arange(len(rows)) - (np.cumsum(each) - each)[rows]
        if raw.groups is None and sizes.max() > 1:
            raw.groups = np.arange(len(raw))
        corpus = raw.subset(rows)
    if not any(map(str.strip, corpus.texts)):
        raise CorpusError(f"Every text of {raw.name} is blank.")
    corpus.labels = classes[places]
    return corpus


def _split(cells: list[str], expected: bool) -> list[list[str]]:
    """The labels in each distinct cell."""
    plain = [cell for cell in cells if not LIST.fullmatch(cell.strip())]
    separator = next((s for s in SEPARATORS + WEAK_SEPARATORS if _separates(s, plain)), None)
    if expected and not separator:
        separator = next((s for s in SEPARATORS if any(s in cell for cell in plain)), None)
    listed = set(cells) - set(plain)
    return [
        ["".join(item) for item in re.findall(ITEM, cell)]
        if cell in listed
        else [part.strip() for part in cell.split(separator) if part.strip()]
        if separator and separator in cell.strip() and not SPREADSHEET_ERROR.fullmatch(cell)
        else [cell]
        for cell in cells
    ]


def _separates(separator: str, cells: list[str]) -> bool:
    """Whether the pieces that it makes are labels of other documents too.

    That tells `billing;refund` from a class named "Health, beauty".
    """
    if not any(separator in cell for cell in cells):
        return False
    pieces = {
        frozenset(filter(None, map(_key, cell.split(separator)))): cell
        for cell in cells
        if not SPREADSHEET_ERROR.fullmatch(cell)
    }
    alone = {label for labels in pieces if len(labels) == 1 for label in labels}
    several = [labels for labels in pieces if len(labels) > 1]
    if separator in WEAK_SEPARATORS:
        return sum(labels <= alone for labels in several) > max(separator == " ", len(several) / 2)
    halves = [labels for labels in several if re.fullmatch(r"\d+,[05]0?", pieces[labels])]
    if len(halves) == len(several) and not (len(halves) == 1 and halves[0] <= alone):
        return False  # ratings with a decimal comma
    uses = Counter(label for labels in pieces for label in labels)
    for labels in several:
        like_a_name = re.search(r", |\d,\d", pieces[labels])  # or like a decimal comma
        recurring = all(uses[label] > 1 for label in labels)
        if recurring or (labels & alone and not like_a_name):
            return True
    return False


def _key(label: str) -> str:
    """What spellings of one label share: all but case, spacing, a final stop and number format."""
    label = " ".join(unicodedata.normalize("NFC", label).translate(WIDE_LETTERS).split())
    if NUMBER.fullmatch(label) and (number := Decimal(label.replace(",", "."))) == int(number):
        return str(int(number))
    return "" if SPREADSHEET_ERROR.fullmatch(label) else re.sub(r"(?<=\w)\.$", "", label.lower())


def _names(labels: list[list[str]], counts: list[int], notes: list[str]) -> dict[str, str]:
    """Each spelling's class, which is named by its commonest spelling."""
    uses: Counter[str] = Counter()
    for parts, count in zip(labels, counts, strict=True):
        uses.update(dict.fromkeys(parts, count))
    spellings = defaultdict(list)
    for label, _ in uses.most_common():
        spellings[_key(label)].append(label)
    spellings.pop("", None)
    # pandas writes whole numbers as 1.0 if one is missing; beside 1.1, though, 1.0 is as typed.
    whole = not any(re.fullmatch(r"-?\d+[.,]\d+", key) for key in spellings)
    names: dict[str, str] = {}
    merged = []
    for key, forms in spellings.items():
        is_number = re.fullmatch(r"-?\d+", key) and (whole or key in forms)
        name = key if is_number else unicodedata.normalize("NFC", forms[0].strip())
        names |= dict.fromkeys(forms, name)
        if len(forms) > 1:
            merged.append(f"{forms} as {name!r}")
    if merged:
        more = f"; and {len(merged) - 20:,} more" if len(merged) > 20 else ""
        notes.append(f"Merged the labels {'; '.join(merged[:20])}{more}.")
    return names


def _combined(cells: list[str], labels: list[list[str]]) -> list[list[str]]:
    """One class per set of labels, in whatever order they came, named as it was first typed."""
    names: dict[frozenset[str], str] = {}
    for cell, parts in zip(cells, labels, strict=True):
        as_typed = len(parts) > 1 and not LIST.fullmatch(cell.strip())
        names.setdefault(frozenset(parts), cell.strip() if as_typed else ", ".join(parts))
    return [[names[frozenset(parts)]] if parts else [] for parts in labels]
