"""The chapters' figures. Each takes its data and optional axes, and returns the axes."""

from collections import Counter
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from pandas.api.types import is_integer_dtype, is_numeric_dtype
from wcwidth import wcswidth

from adclib.study.style import ARROW, PALETTE, colors

MOST_LABELS = 30  # on one axis
MOST_CELLS = 12  # columns of a table whose numbers are written out
MARKERS = "os^Dv<>PX"


def axes(ax: Axes | None = None, height: float = 3.6, width: float = 7) -> Axes:
    """The axes given, or those of a new figure of this size in inches."""
    return ax or plt.subplots(figsize=(width, height))[1]


def short(labels: Iterable[object], width: int = 30) -> list[str]:
    """Labels on one line, cut in the middle. Any that then look alike are numbered."""

    def cut(text: str) -> str:
        room = width * len(text) // max(1, len(text), wcswidth(text))  # some letters are wide
        return text if len(text) <= room else f"{text[: room // 2]}…{text[1 - room // 2 :]}"

    whole = [" ".join(str(label).split()) for label in labels]
    names = {text: cut(text) for text in whole}
    alike = Counter(names.values())
    places = {text: f" ({place})" for place, text in enumerate(names, 1) if alike[names[text]] > 1}
    return [names[text] + places.get(text, "") for text in whole]


def _rows(ax: Axes, labels: Iterable[object], width: int = 40) -> None:
    names = short(labels, width)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(1, len(names)) - 0.4, -0.6)


def _log_x(ax: Axes) -> None:
    """A log scale with plain numbers: matplotlib's own labels need mathematics switched on."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    plain = FuncFormatter(lambda value, _: f"{value:,g}")
    ax.xaxis.set_major_formatter(plain)
    ax.xaxis.set_minor_formatter(plain if high < 8 * low else NullFormatter())


def _styles(names: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    shades = colors(names)
    return {
        name: {"color": shades[name], "label": f" {label}", "marker": marker}  # "_x" would hide
        for name, label, marker in zip(shades, short(shades, 36), cycle(MARKERS))
    }


def _legend(ax: Axes) -> None:
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0.3)


def bars(
    values: pd.Series, label: str, title: str, shades: Any = None, ax: Axes | None = None
) -> Axes:
    """A bar per value, from the top down, with its number."""
    ax, whole = axes(ax, 1.2 + 0.27 * len(values)), is_integer_dtype(values)
    drawn = ax.barh(range(len(values)), values, color=PALETTE[0] if shades is None else shades)
    ax.bar_label(drawn, fmt="{:,.0f}" if whole else "{:.2f}", padding=3, fontsize=9)
    _rows(ax, values.index)
    ax.locator_params("x", integer=whole, nbins=6)
    ax.margins(x=0.12)
    ax.set(xlabel=label, title=title)
    return ax


def class_sizes(sizes: pd.Series, ax: Axes | None = None) -> Axes:
    """Documents per class, largest first. Of many classes, only the two ends are named."""
    if len(sizes) <= MOST_LABELS:
        return bars(sizes, "documents", "Class balance", ax=ax)
    ax = axes(ax)
    ax.bar(range(1, len(sizes) + 1), sizes, 1, color=PALETTE[0])
    ends = ax.set_xticks([1, len(sizes)], short(sizes.index[[0, -1]], 36))
    for tick, side in zip(ends, ("left", "right"), strict=True):
        tick.label1.set(ha=side)
    ax.set(ylabel="documents", title="Class balance")
    ax.set_xlabel(f"the {len(sizes):,} classes, from the largest to the smallest")
    return ax


def histogram(values: Any, label: str, title: str, ax: Axes | None = None) -> Axes:
    """Counts, with the longest hundredth gathered in the last bar."""
    ax, top = axes(ax, 3), int(np.quantile(values, 0.99)) + 1
    ax.hist(np.minimum(values, top), list(np.arange(-0.5, top + 1 + top // 40, 1 + top // 40)))
    ax.set(xlabel=label, ylabel="documents", title=title)
    return ax


def fold_scores(scores: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """A row per column of `scores` (0 to 1): a dot per fold and a diamond at their mean."""
    ax = axes(ax, 1.2 + 0.34 * scores.shape[1])
    for row, (method, shade) in enumerate(colors(scores.columns).items()):
        values = 100 * scores[method].dropna()
        ax.plot(values, np.full(len(values), row), "o", color=shade, alpha=0.35, ms=5)
        ax.plot(values.mean(), row, "D", color=shade, ms=8, mec="white")
    _rows(ax, scores.columns)
    ax.set(title=title, xlabel="macro-F1 (%)" + ": each fold, and their mean" * (len(scores) > 1))
    ax.grid(axis="x")
    return ax


def lines(
    table: pd.DataFrame,
    title: str,
    errors: pd.DataFrame | None = None,
    log_x: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """A line per column against the index, in a band of ± `errors`. Blank cells leave gaps.

    The axes take their names from `table.index.name` and `table.columns.name`.
    """
    ax, numeric = axes(ax, width=7.6), is_numeric_dtype(table.index)
    x = table.index if numeric else range(len(table))
    for name, style in _styles(table.columns).items():
        y = table[name].astype(float)
        ax.plot(x, y, ms=4, markevery=1 + len(table) // 25, **style)
        if errors is not None and name in errors:
            error = errors[name].reindex(table.index).astype(float)
            ax.fill_between(x, y - error, y + error, color=style["color"], alpha=0.12, lw=0)
    if not numeric:
        ax.set_xticks(x, short(table.index, 20), rotation=30, ha="right")
    elif log_x:
        _log_x(ax)
    elif is_integer_dtype(table.index):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=table.index.name or "", ylabel=table.columns.name or "", title=title)
    _legend(ax)
    return ax


def heat_map(
    table: pd.DataFrame, title: str, digits: int = 2, ax: Axes | None = None, **options: Any
) -> Axes:
    """Blank cells are undefined or were not run. `options` go to `imshow`, such as `vmin`."""
    cells, (rows, columns) = table.to_numpy(float, na_value=np.nan), table.shape
    down, across = short(table.index), short(table.columns, 22)
    longest = max(map(wcswidth, across))
    tilted = columns * (longest + 2) > 62
    height = min(1.5 + 0.4 * rows, 6.5) + 0.05 * longest * tilted
    ax = axes(ax, height, min(3 + 0.8 * columns + 0.07 * max(map(wcswidth, down)), 8.5))
    options.setdefault("cmap", "cividis")
    image = ax.imshow(cells, aspect="auto", **options)
    ax.figure.colorbar(image, ax=ax, extend="min" if (cells < image.norm.vmin).any() else "neither")
    tilt: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set(xticks=[], yticks=[], xlabel=table.columns.name or "", ylabel=table.index.name or "")
    if columns <= MOST_LABELS:
        ax.set_xticks(range(columns), across, **(tilt if tilted else {}))
    if rows <= MOST_LABELS:
        ax.set_yticks(range(rows), down)
    roomy = columns <= MOST_CELLS and rows <= 2 * MOST_CELLS
    for row, column in np.argwhere(np.isfinite(cells) & roomy):
        value = cells[row, column]
        ink = "black" if np.dot(image.to_rgba(value)[:3], [0.3, 0.6, 0.1]) > 0.5 else "white"
        ax.text(column, row, f"{value:.{digits}f}", color=ink, ha="center", va="center", size=9)
    ax.spines[:].set_visible(False)
    ax.set_title(title)
    return ax


def confusions(matrix: pd.DataFrame, title: str = "Confusions", ax: Axes | None = None) -> Axes:
    """Counts of documents, true classes down and predicted across. A few classes get the whole
    matrix; more get a bar for each of the commonest mistakes.
    """
    if len(matrix) <= MOST_CELLS:
        shares = 100 * matrix.div(matrix.sum(axis=1), axis=0)
        shares = shares.rename_axis(index="true", columns="predicted")
        return heat_map(shares, f"{title}: % of each true class", 0, ax, vmin=0, vmax=100)
    counts = matrix.stack()
    wrong = counts[(counts > 0) & np.array([true != given for true, given in counts.index])]
    worst = wrong.nlargest(15)
    names = dict(zip(every := matrix.index.union(matrix.columns), short(every, 34), strict=True))
    ax = bars(worst.astype(int), "documents", "", ax=axes(ax, 1.3 + 0.27 * len(worst), 9))
    _rows(ax, [names[true] + ARROW + names[given] for true, given in worst.index], 90)
    ax.tick_params(axis="y", labelsize=9)
    ax.set_ylabel("true → predicted")
    said = f"the commonest, {worst.sum():,} of {wrong.sum():,} mistakes" if len(wrong) else "none"
    ax.set_title(f"{title}: {said}", loc="right")
    return ax


def quality_against_cost(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`scores` is `Results.scores`."""
    ax = axes(ax, width=7.6)
    for method, style in _styles(scores["method"]).items():
        rows = scores[scores["method"] == method]
        seconds = (rows["fit_seconds"] + rows["predict_seconds"]).mean()
        quality = 100 * rows["macro_f1"]
        error = np.nan_to_num(quality.sem())
        ax.errorbar(max(seconds, 0.001), quality.mean(), error, ms=8, ls="", **style)
    _log_x(ax)
    ax.set(xlabel="processor seconds to fit and predict a fold", title="Quality against cost")
    ax.set_ylabel("macro-F1 (%) ± standard error")
    _legend(ax)
    return ax
