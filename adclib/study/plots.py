"""The chapters' figures, drawn with seaborn. Each takes its data, and returns its axes."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter
from wcwidth import wrap

from adclib.study.style import drawable

MOST_LABELS = 30  # on one axis
MOST_CELLS = 12  # columns of a table whose numbers are written out
MARKERS = "os^Dv<>PX"


def axes(height: float = 3.6, width: float = 7) -> Axes:
    """The axes of a new figure of this size in inches."""
    return plt.subplots(figsize=(width, height))[1]


def wrapped(labels: Iterable[object], width: int = 36) -> list[str]:
    """Each label on as many lines as it needs, up to five."""
    shown = map(drawable, map(str, labels))
    return ["\n".join(wrap(label, width, max_lines=5, placeholder=" …")) for label in shown]


def _inches(names: list[str]) -> float:
    """The room that these labels need along an axis."""
    return len(names) * (0.28 + 0.17 * max((name.count("\n") for name in names), default=0))


def _finish(ax: Axes, log_x: bool, **labels: Any) -> Axes:
    """A legend beside the axes, and plain numbers: a log scale's own need mathematics."""
    if log_x:
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        ax.xaxis.set_major_formatter("{x:,g}")
        ax.xaxis.set_minor_formatter("{x:,g}" if high < 8 * low else NullFormatter())
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0.3)
    ax.set(**labels)
    return ax


def bars(values: pd.Series, label: str, title: str, width: int = 36) -> Axes:
    """A bar per value, from the top down, with its number."""
    names, whole = wrapped(values.index, width), values.dtype.kind == "i"
    ax = axes(1.2 + _inches(names), 5 + width / 18)
    sns.barplot(values.reset_index(drop=True), orient="h", color="C0", ax=ax)
    for drawn in ax.containers:
        ax.bar_label(drawn, fmt="{:,.0f}" if whole else "{:.2f}", padding=3, fontsize=9)  # type: ignore[arg-type]
    ax.locator_params("x", integer=whole, nbins=6)
    ax.margins(x=0.12)
    ax.set(yticks=range(len(names)), yticklabels=names, xlabel=label, title=title)
    return ax


def fold_scores(scores: pd.DataFrame, title: str) -> Axes:
    """A row per column of `scores` (0 to 1): a dot per fold and a diamond at their mean."""
    names = wrapped(scores)
    shared = {"data": 100 * scores, "orient": "h", "color": "C0", "ax": axes(1.3 + _inches(names))}
    sns.stripplot(**shared, jitter=False, alpha=0.35)
    ax = sns.pointplot(**shared, errorbar=None, linestyle="none", marker="D", markersize=6)
    across = "macro-F1 (%)" + ": each fold, and their mean" * (len(scores) > 1)
    ax.set(yticks=range(len(names)), yticklabels=names, title=title, xlabel=across, ylabel="")
    ax.grid(axis="x")
    return ax


def lines(table: pd.DataFrame, title: str, log_x: bool = False) -> Axes:
    """A line per column against the index.

    The axes take their names from `table.index.name` and `table.columns.name`.
    """
    ax, x = axes(width=7.6), table.index.to_numpy()
    for name, label, marker in zip(table, wrapped(table), cycle(MARKERS)):
        y, style = table[name].to_numpy(float), {"marker": marker, "markevery": 1 + len(x) // 25}
        sns.lineplot(x=x, y=y, estimator=None, label=f" {label}", ax=ax, **style)  # "_x" would hide
    ax.locator_params("x", integer=x.dtype.kind == "i")
    return _finish(ax, log_x, xlabel=table.index.name, ylabel=table.columns.name, title=title)


def heat_map(table: pd.DataFrame, title: str, digits: int = 2, **options: Any) -> Axes:
    """Blank cells are undefined or were not run. `options` go to seaborn, such as `vmin`."""
    down, across = (wrapped(names, 24) * (len(names) <= MOST_LABELS) for names in table.axes)
    tilted = len(across) * max(map(len, across), default=0) > 50
    width = min(4 + max(0.7 * table.shape[1], _inches(across)), 11)
    ax = axes(1.6 + 1.3 * _inches(down or [""] * 9) + tilted, width)
    options = {"cmap": "cividis", "annot": table.shape[1] <= MOST_CELLS, "ax": ax} | options
    sns.heatmap(
        table.astype(float), fmt=f".{digits}f", xticklabels=across, yticklabels=down, **options
    )
    ax.tick_params("x", labelrotation=90 * tilted)
    ax.tick_params("y", labelrotation=0)
    ax.set_title(title)
    return ax


def quality_against_cost(scores: pd.DataFrame) -> Axes:
    """`scores` is `Results.scores`."""
    ax = axes(width=7.6)
    for (method, rows), marker in zip(scores.groupby("method", sort=False), cycle(MARKERS)):
        seconds = max(0.001, (rows["fit_seconds"] + rows["predict_seconds"]).mean())
        style = {"errorbar": "se", "err_style": "bars", "label": f" {wrapped([method])[0]}"}
        sns.lineplot(
            x=seconds, y=100 * rows["macro_f1"], marker=marker, ms=9, ls="", ax=ax, **style
        )
    across, upright = "processor seconds to fit and predict a fold", "macro-F1 (%) ± standard error"
    return _finish(ax, True, xlabel=across, ylabel=upright, title="Quality against cost")
