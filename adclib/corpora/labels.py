"""From raw texts and labels to a corpus: merge spellings of a class, leave out unlabelled rows."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from adclib.corpora.corpus import Corpus, CorpusError


def tidy(label: str) -> str:
    """Without surrounding spaces, and "1.0" as "1"."""
    label = unicodedata.normalize("NFKC", label).strip()
    return re.sub(r"^(-?\d+)(\.0+|,00?)$", r"\1", label)


def labelled_corpus(
    name: str, texts: Sequence[str], labels: Sequence[str], notes: Iterable[str] = ()
) -> Corpus:
    """Labels that differ only in case or as in `tidy` become their most common spelling."""
    notes = list(notes)
    spellings = defaultdict(list)
    for label, _ in Counter(labels).most_common():
        spellings[tidy(label).casefold()].append(label)
    spellings.pop("", None)
    names = {label: tidy(forms[0]) for forms in spellings.values() for label in forms}
    merged = [f"{forms} as {tidy(forms[0])!r}" for forms in spellings.values() if len(forms) > 1]
    if merged:
        notes.append(f"Merged the labels {'; '.join(merged)}.")

    kept = [row for row, label in enumerate(labels) if label in names]
    if not kept:
        raise CorpusError(f"{name} has no labelled documents.")
    if not any(texts[row].strip() for row in kept):
        raise CorpusError(f"Every text of {name} is blank.")
    if len(kept) < len(labels):
        notes.append(f"Left out {len(labels) - len(kept):,} row(s) without a label.")
    return Corpus(
        np.array([texts[row] for row in kept], dtype=object),
        np.array([names[labels[row]] for row in kept], dtype=object),
        name,
        notes,
    )
