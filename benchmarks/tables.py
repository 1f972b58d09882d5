"""Write the manual's tables, and the README's figure, from the stored results.

In a page, a line `<!-- table: NAME -->` is followed by that table: one that a module here computes,
or else results/NAME.csv. Run this after any benchmark.
"""

import re
from pathlib import Path

import pandas as pd

from benchmarks import fewer_labels, peer_tables, result_tables
from benchmarks.measure import RESULTS
from benchmarks.peers import CORPORA

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MARKED = re.compile(r"(<!-- table: (\S+) -->\n)(?:\n?(?:\|.*\n)+)?")
NAMES = {*CORPORA, "dmoz_cp", "imdb_1000", result_tables.THESIS_FOLDS}


def markdown(table: pd.DataFrame, timed: bool) -> str:
    """Scores get one decimal, and times under a second two digits. A missing number stays blank."""

    def shown(value: object) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:.2g}" if timed and 0 < value < 1 else f"{value:z,.1f}"
        if type(value) is int:
            return f"{value:,}"
        return f"`{value}`" if value in NAMES else str(value)

    flat = table.reset_index(drop=table.index.names == [None]).astype(object)
    flat = flat.rename(columns={"corpus": "Corpus", "labels": "Labels a class"})
    head, *rows = (f"| {' | '.join(map(shown, row))} |\n" for row in (flat, *flat.to_numpy()))
    return head + "|---" * flat.shape[1] + "|\n" + "".join(rows)


def updated() -> dict[Path, str]:
    """Each page as it should read."""
    tables = {path.stem: pd.read_csv(path) for path in RESULTS.glob("*.csv")}
    tables |= fewer_labels.tables() | peer_tables.tables() | result_tables.tables()

    def filled(mark: re.Match[str]) -> str:
        table = tables[mark[2]]
        return f"{mark[1]}\n{markdown(table, 'Machine' in [*table, *table.index.names])}"

    return {page: MARKED.sub(filled, page.read_text("utf-8")) for page in PAGES}


if __name__ == "__main__":
    for page, text in updated().items():
        page.write_text(text, "utf-8")
    peer_tables.draw(ROOT / "docs" / "peers.png")
