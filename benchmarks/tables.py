"""Write the manual's tables from the stored results.

In a page, a line `<!-- table: NAME -->` is followed by that table. Run this after any benchmark.
"""

import re
from pathlib import Path

import pandas as pd

from benchmarks import fewer_labels, peer_tables
from benchmarks.peers import CORPORA

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MARKED = re.compile(r"(<!-- table: (\S+) -->\n)(?:\n?(?:\|.*\n)+)?")


def markdown(table: pd.DataFrame) -> str:
    """Numbers get one decimal, or two if they would show as 0.0. A missing one stays blank."""

    def shown(value: object) -> str:
        if isinstance(value, float):
            return "" if pd.isna(value) else f"{value:z.{2 if 0.02 < value < 0.1 else 1}f}"
        return f"`{value}`" if value in CORPORA else str(value)

    flat = table.reset_index().rename(columns={"corpus": "Corpus", "labels": "Labels a class"})
    head, *rows = (f"| {' | '.join(map(shown, row))} |\n" for row in (flat, *flat.to_numpy()))
    return head + "|---" * flat.shape[1] + "|\n" + "".join(rows)


def updated() -> dict[Path, str]:
    """Each page as it should read."""
    tables = fewer_labels.tables() | peer_tables.tables()
    return {
        page: MARKED.sub(lambda at: f"{at[1]}\n{markdown(tables[at[2]])}", page.read_text("utf-8"))
        for page in PAGES
    }


if __name__ == "__main__":
    for page, text in updated().items():
        page.write_text(text, "utf-8")
