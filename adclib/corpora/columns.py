"""Which row of a sheet is its header, and which columns hold the texts and the labels."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Any, NoReturn, TypeAlias

from adclib.corpora.corpus import CorpusError
from adclib.corpora.sheets import read_sheet

Column: TypeAlias = str | int | None  # a name, a number from 1, or None to find it

# A name of the first group wins over one of the second.
TEXT_NAMES = (
    "text texts texto textos review reviews",
    "document documento sentence frase content conteudo message mensagem comment comentario "
    "tweet body abstract resumo resenha description descricao reviewtext",
)
LABEL_NAMES = (
    "label labels class classe category categoria rotulo rotulos",
    "sentiment sentimento polarity polaridade topic topico assunto target etiqueta classificacao",
)
TOTAL_NAMES = ("total", "totals", "totais", "grandtotal", "totalgeral")
LETTER = re.compile(r"[^\W\d_]")
HEADER_WITHIN = 30  # rows


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it, with one kind of line break."""
    if cell is None or (isinstance(cell, float) and cell != cell):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).replace("\r\n", "\n").replace("\r", "\n")


def is_blank(row: Iterable[Any]) -> bool:
    return not any(as_text(cell).strip() for cell in row)


def _plain(name: Any) -> str:
    """A header without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", as_text(name)[:200].casefold()))


@dataclass
class Table:
    """The rows under the header, all as wide as `names`. Blank rows between others are kept."""

    path: Path
    names: list[str]
    rows: list[list[Any]]
    has_header: bool
    notes: list[str]

    def column(self, position: int) -> list[str]:
        return [as_text(row[position]) for row in self.rows]

    def text_position(self, wanted: Column, label: int | None = None) -> int:
        """The column asked for, or with a usual name, or with by far the most words."""
        named = self._named(wanted, TEXT_NAMES, "text", label)
        if named is not None:
            return named
        others = (c for c in range(len(self.names)) if c != label)
        sizes = {c: sum(len(t) for t in self.column(c) if LETTER.search(t)) for c in others}
        ranked = sorted((c for c in sizes if sizes[c]), key=lambda c: -sizes[c])
        if not ranked or (len(ranked) > 1 and sizes[ranked[0]] < 1.5 * sizes[ranked[1]]):
            self._ask("text")
        if len(sizes) > 1:
            self.notes.append(f"Took the texts from the column {self.names[ranked[0]]!r}.")
        return ranked[0]

    def positions(self, text_column: Column, label_column: Column) -> tuple[int, int]:
        """The text and label columns. Unnamed labels are the only other column that repeats."""
        asked = self._named(text_column, (), "text", None)
        label = self._named(label_column, LABEL_NAMES, "label", asked)
        text = self.text_position(text_column, label)
        if label is None:
            others = [c for c in range(len(self.names)) if c != text]
            values = {c: {cell.strip() for cell in self.column(c)} - {""} for c in others}
            others = [c for c in others if values[c]]
            if len(others) > 1:
                others = [c for c in others if 2 <= len(values[c]) <= len(self.rows) / 2]
            if len(others) != 1:
                self._ask("label")
            label = others[0]
            self.notes.append(f"Took the labels from the column {self.names[label]!r}.")
        return text, label

    def drop_total(self, label: int) -> None:
        """Leave out a spreadsheet's closing total row, whose label is no other row's."""
        first = next(_plain(cell) for cell in self.rows[-1] if as_text(cell).strip())
        *above, last = (cell.strip().casefold() for cell in self.column(label))
        if first in TOTAL_NAMES and last not in above:
            self.rows.pop()
            self.notes.append("Passed over the total row under the table.")

    def _named(
        self, wanted: Column, usual: Iterable[str], role: str, taken: int | None
    ) -> int | None:
        free = {c: _plain(name) for c, name in enumerate(self.names) if c != taken}
        if wanted is not None:
            found = [c for c in free if self.names[c] == wanted]
            found = found or [c for c in free if free[c] == _plain(wanted)]
            found = found or [c for c in free if str(c + 1) == str(wanted)]
            if len(found) != 1:
                self._ask(role, f"has no single free column {wanted!r}")
            return found[0]
        for group in usual:
            found = [c for c in free if free[c] in group.split()]
            if len(found) > 1:
                self._ask(role)
            if found:
                return found[0]
        return None

    def _ask(self, role: str, problem: str = "") -> NoReturn:
        problem = problem or f"does not make clear which column holds the {role}s"
        raise CorpusError(
            f"{self.path} {problem}: set {role}_column (--{role}-column) to the name or number "
            f"of one of {[name[:40] for name in self.names]}."
        )


def read_table(path: Path, *wanted: Column) -> Table:
    """Read a file's table, passing over any title above it. `wanted` are names to expect."""
    sheet = read_sheet(path)
    filled = [number for number, row in enumerate(sheet.rows) if not is_blank(row)]
    if not filled:
        raise CorpusError(f"{path} is empty.")
    rows = sheet.rows[filled[0] : filled[-1] + 1]
    start, has_header = (0, True) if sheet.named else _table_start(rows, wanted)
    if start:
        sheet.notes.append(f"Passed over {start} row(s) above the table.")
    header, rows = rows[start], rows[start + has_header :]
    if has_header:  # files joined end to end repeat it
        rows = [row for row in rows if row != header]
    if not rows:
        raise CorpusError(f"{path} has a header but no documents.")

    width = len(header) if has_header else mode(len(row) for row in rows if not is_blank(row))
    for number, row in enumerate(rows, start=1):
        if len(row) > width and not is_blank(row[width:]):
            raise CorpusError(
                f"Row {number} of the table in {path} has {len(row)} cells, not {width}: a "
                f"text that holds the delimiter needs quotes ({as_text(row[0])[:40]!r}...)."
            )
    names = (
        [as_text(c) for c in header] if has_header else [f"column {c + 1}" for c in range(width)]
    )
    rows = [row[:width] + [""] * (width - len(row)) for row in rows]
    return Table(path, names, rows, has_header, sheet.notes)


def _table_start(rows: list[list[Any]], wanted: Iterable[Column]) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    known = set(" ".join(TEXT_NAMES + LABEL_NAMES).split())
    known |= {_plain(name) for name in wanted if isinstance(name, str) and not name.isdigit()}
    top = [[as_text(cell).strip() for cell in row] for row in rows[:HEADER_WITHIN]]
    counts = [sum(map(bool, row)) for row in top]
    wide = 2 * sum(count > 1 for count in counts) >= sum(count > 0 for count in counts[1:])
    wide = wide and max(counts) > 1

    def recurs(number: int) -> bool:
        """Labels come again down their column; titles and column names do not."""
        cells = {(c, _plain(cell)) for c, cell in enumerate(top[number]) if 0 < len(cell) < 200}
        others = (row for row in rows[number + 1 : 5000] if row != rows[number])
        return any((c, _plain(cell)) in cells for row in others for c, cell in enumerate(row))

    for number, row in enumerate(top):
        usual = sum(_plain(cell) in known for cell in row)
        if usual > 1 or (usual and (counts[number] > 1 or not wide) and not recurs(number)):
            return number, True
        if counts[number] and recurs(number):
            break
    start = next(n for n in range(len(top)) if counts[n] > 1 or not wide or recurs(n))
    like_names = all(len(c.split()) <= 3 and not c.isdigit() for c in top[start])
    below = [cell for row in top[start + 1 :] for cell in row]
    stands_out = wide or all(len(cell.split()) > 3 for cell in below if cell)
    return start, like_names and stands_out and not recurs(start)
