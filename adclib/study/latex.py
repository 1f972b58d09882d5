"""Tables as LaTeX for the booktabs package, in which a user's text stays text."""

import re
import unicodedata
from typing import Any

import pandas as pd

SIGNS = {sign: rf"\{sign}" for sign in "&%$#_{}"} | {"[": "{[}", "*": "{*}", "|": r"\textbar{}"}
SIGNS |= {
    "\\": r"\textbackslash{}",
    "~": r"\~{}",
    "^": r"\^{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}
# All but the letters and signs that pdfLaTeX sets without further packages.
FOREIGN = re.compile(r"(?:[^ -~À-ž±–—…†]|[ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])+")


def escape(cell: Any) -> str:
    """XeLaTeX and LuaLaTeX get every letter; pdfLaTeX gets a stand-in for those that it lacks."""

    def foreign(found: re.Match[str]) -> str:
        bare = (unicodedata.normalize("NFD", letter)[0] for letter in found[0])
        plain = "".join(c if c.isascii() and c.isalpha() else f"[U+{ord(c):04X}]" for c in bare)
        return rf"{{\ifdefined\Uchar {found[0]}\else {plain}\fi}}"

    text = (
        "" if pd.isna(cell) is True else unicodedata.normalize("NFC", " ".join(str(cell).split()))
    )
    return FOREIGN.sub(foreign, text.translate(str.maketrans(SIGNS)))


def tabular(table: pd.DataFrame) -> str:
    """The table without its index. A cell that ends in a star after a number is set in bold."""
    sides = "".join("r" if kind.kind in "iuf" else "l" for kind in table.dtypes)
    source = table.map(escape).rename(columns=escape).to_latex(index=False, column_format=sides)
    return re.sub(r"& ([\d. ±]+)\{\*\}", r"& \\textbf{\1}", source)


def page(table: str, caption: str) -> str:
    """A whole document around a `tabular`, which shrinks if it is too wide."""
    return rf"""\documentclass[landscape]{{article}}
\usepackage{{booktabs,graphicx}}
\usepackage[margin=2cm]{{geometry}}
\begin{{document}}
\begin{{table}}
\centering
\caption{{{escape(caption)}}}
\medskip
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
{table}}}
\end{{table}}
\end{{document}}
"""
