"""One look for figures and tables: colours safe for colour-blind readers, fonts, alt text."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib import font_manager
from matplotlib.text import Text

from adclib.study.prose import literal, say

_stand_ins: dict[str, str] = {}  # for texts that no font can draw; the same in every figure


@cache
def _fonts() -> list[Any]:
    """The fonts installed now, plain ones first; matplotlib's own list may be older."""
    found = font_manager.fontManager.ttflist = font_manager.FontManager().ttflist
    real = [font for font in found if not font.name.startswith("Last Resort")]
    plain = [font for font in real if font.style == "normal" and font.weight == 400]
    return sorted(plain, key=lambda font: ("Sans" not in font.name, font.name))


@cache
def _family_with(letter: str) -> str | None:
    def has(path: Any) -> bool:
        return bool(font_manager.get_font(path).get_char_index(ord(letter)))

    if letter == "\n" or has(font_manager.findfont("DejaVu Sans")):
        return "DejaVu Sans"
    return next((font.name for font in _fonts() if has(font.fname)), None)


def drawable(text: str) -> str:
    """The text or, if no installed font can draw it, a number in brackets."""
    if all(map(_family_with, text)):
        return text
    return _stand_ins.setdefault(text, f"[{len(_stand_ins) + 1}]")


def make_legible(figure: Any) -> dict[str, str]:
    """Give each text the fonts that its letters need. Returns the key to any numbers that stand
    for texts.
    """
    used = ""
    for text in figure.findobj(Text):
        text.set_text(letters := drawable(text.get_text()))
        text.set_fontfamily(["DejaVu Sans", *sorted(set(map(str, map(_family_with, letters))))])
        used += letters
    return {number: text for text, number in _stand_ins.items() if number in used}


def describe(figure: Any) -> str:
    """Alt text: the figure's label if it has one, else its titles, axes and series."""
    ax = figure.axes[0]
    rows = ax.get_yticklabels()[: 20 * ax.yaxis_inverted()]  # only then are they names
    names = ax.get_legend_handles_labels()[1] or map(Text.get_text, rows)
    parts = ax.get_title("left"), ax.get_xlabel(), ax.get_ylabel(), ", ".join(names)
    return figure.get_label() or ". ".join(filter(None, parts))


def _as_text(figure: Any, printer: Any, _: bool) -> None:
    """A notebook asks for a figure's text before its picture, so this also serves the picture."""
    if key := make_legible(figure):
        names = ", ".join(f"{number} {literal(text)}" for number, text in key.items())
        say(f"Numbers stand for labels that no installed font can draw: {names}.")
    printer.text(describe(figure))


def _as_html(table: pd.DataFrame) -> str:
    """pandas' own table, blank where a value is missing. A text that reads "None" stays."""
    cells = table.copy()
    for place, (_, column) in enumerate(table.items()):
        if column.hasnans and column.dtype != float:  # `na_rep` serves NaN alone
            cells.isetitem(place, column.astype(object).where(column.notna(), ""))
    note = "<p><small>A blank was not run, or is undefined for these data.</small></p>"
    html = cells.to_html(na_rep="", notebook=True, max_rows=100, max_cols=30)
    return html + note if table.isna().any(axis=None) else html


def use_style() -> None:
    """Set matplotlib and pandas up for the chapters. A "$" in a user's text stays a dollar."""
    import matplotlib.pyplot as plt
    from IPython import get_ipython

    if shell := get_ipython():
        plt.close(plt.figure())  # the first figure resets the notebook's formatters
        warnings.filterwarnings("ignore", "Glyph .* missing")  # of drafts that are never shown
        formatters = shell.display_formatter.formatters
        formatters["text/plain"].for_type(mpl.figure.Figure, _as_text)
        formatters["text/html"].for_type(pd.DataFrame, _as_html)
        formatters["text/html"].for_type(
            pd.Series, lambda column: _as_html(column.to_frame(column.name or ""))
        )
        shell.display_formatter.ipython_display_formatter.for_type(mpl.axes.Axes, lambda _: None)
    mpl.style.use(Path(__file__).with_name("chapters.mplstyle"))
    sns.set_palette("colorblind")
    pd.set_option("display.html.use_mathjax", False)
    pd.set_option("display.max_colwidth", 170, "display.max_columns", 30, "display.width", 200)
