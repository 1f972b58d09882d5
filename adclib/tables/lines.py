"""Text files with a label on each line, and no delimiter to set it apart."""

import re

from adclib.tables.table import Table

FASTTEXT = re.compile(r"(?<!\S)__label__(\S+) ?")
FASTTEXT_LINE = re.compile(
    r"(__label__[^\s,;|]+( +|\t(?!.*\t)))+(?!__label__)|[^\t]*[ \t]__label__\S+( __label__\S+)*$"
)
# Each pattern's columns; the labels in the first must repeat.
PATTERNS = {
    r"(?=([A-Z]{3,4}):)(\w+:[a-z]+) (.*)": "coarse label,fine label,text",  # TREC
    r"(-?\d) ([^\t\n]*)": "label,text",  # SST
    r"(?=.*@([a-z]+)$)([^\t\n]*)@[a-z]+": "label,text",  # the Financial PhraseBank
}


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, this leaves form feeds and Unicode's separators inside a line."""
    end = "\n" if "\n" in text else "\r"
    return [line.removesuffix("\r") for line in text.removesuffix(end).split(end)]


def read_fasttext(text: str, file: object) -> Table | None:
    """`__label__billing my card was charged twice`, if most lines are so."""
    top = list(filter(str.strip, lines_of(text[:200_000])))
    if 2 * len(list(filter(FASTTEXT_LINE.match, top))) <= len(top):
        return None
    rows = [
        (FASTTEXT.sub("", line).strip().removeprefix(", "), ";".join(FASTTEXT.findall(line)))
        for line in lines_of(text)
    ]
    return Table.of(file, rows, ["text", "label"])


def read_patterned(text: str, file: object) -> Table | None:
    """`HUM:ind Who is it ?`, `1 a fine film` or `Sales rose .@positive`, if every line is so."""
    lines = list(filter(str.strip, lines_of(text)))
    for pattern, names in PATTERNS.items():
        rows = re.findall(f"(?m)^{pattern}$", "\n".join(lines))
        if len(rows) == len(lines) >= 2 * len({row[0] for row in rows}) > 2:
            return Table.of(file, rows, names.split(","))
    return None
