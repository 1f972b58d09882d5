"""Tables as LaTeX for the booktabs package, in which a user's text stays text."""

import re
import unicodedata
from typing import Any

import pandas as pd

WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum"}
WORDS |= {"<": "less", ">": "greater", "|": "bar"}
# All but the letters and signs that pdfLaTeX sets without further packages.
FOREIGN = re.compile(r"(?:[^ -~À-ž±–—…†]|[ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų])+")


class Latex(str):
    """A cell that is LaTeX already."""


def escape(cell: Any) -> str:
    """XeLaTeX and LuaLaTeX get every letter; pdfLaTeX gets a stand-in for those that it lacks."""

    def special(found: re.Match[str]) -> str:
        return rf"\text{WORDS[found[0]]}{{}}" if found[0] in WORDS else rf"\{found[0]}"

    def foreign(found: re.Match[str]) -> str:
        bare = (unicodedata.normalize("NFD", letter)[0] for letter in found[0])
        plain = "".join(c if c.isascii() and c.isalpha() else f"[U+{ord(c):04X}]" for c in bare)
        return rf"{{\ifdefined\Uchar {found[0]}\else {plain}\fi}}"

    if isinstance(cell, Latex):
        return cell
    text = "" if pd.isna(cell) is True else " ".join(str(cell).split())
    text = re.sub(r"[&%$#_{}\\~^<>|]", special, unicodedata.normalize("NFC", text))
    text = FOREIGN.sub(foreign, text)
    return "{}" + text if text.startswith(("[", "*")) else text  # not arguments of the last \\


def tabular(table: pd.DataFrame) -> str:
    """The table without its index: numbers to the right, texts to the left."""

    def line(cells: Any) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    sides = "".join("r" if kind.kind in "iuf" else "l" for kind in table.dtypes)
    head = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", line(table.columns), r"\midrule"]
    body = map(line, table.itertuples(index=False))
    return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}", ""])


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
