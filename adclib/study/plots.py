"""The chapters' figures, drawn with seaborn. Each takes its data, and returns its axes."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter
from wcwidth import wrap

from adclib.stats import LEVEL, friedman, mean_ranks
from adclib.study.style import ARROW

MOST_LABELS = 30  # on one axis
MOST_CELLS = 12  # columns of a table whose numbers are written out
MARKERS = "os^Dv<>PX"


def axes(ax: Axes | None = None, height: float = 3.6, width: float = 7) -> Axes:
    """The axes given, or those of a new figure of this size in inches."""
    return ax or plt.subplots(figsize=(width, height))[1]


def wrapped(labels: Iterable[object], width: int = 36) -> list[str]:
    """Each label on as many lines as it needs, up to five."""
    return ["\n".join(wrap(str(label), width, max_lines=5, placeholder=" …")) for label in labels]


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


def bars(
    values: pd.Series, label: str, title: str, ax: Axes | None = None, width: int = 36
) -> Axes:
    """A bar per value, from the top down, with its number."""
    names, rows, whole = wrapped(values.index, width), range(len(values)), values.dtype.kind == "i"
    ax = axes(ax, 1.2 + _inches(names), 5 + width / 18)
    sns.barplot(x=values.to_numpy(), y=list(rows), orient="h", errorbar=None, color="C0", ax=ax)
    for drawn in cast(Any, ax.containers):
        ax.bar_label(drawn, fmt="{:,.0f}" if whole else "{:.2f}", padding=3, fontsize=9)
    ax.locator_params("x", integer=whole, nbins=6)
    ax.margins(x=0.12)
    ax.set(yticks=rows, yticklabels=names, xlabel=label, title=title)
    return ax


def class_sizes(sizes: pd.Series) -> Axes:
    """Documents per class, largest first. Of many classes, only the two ends are named."""
    if len(sizes) <= MOST_LABELS:
        return bars(sizes, "documents", "Class balance")
    ax = sns.histplot(x=range(len(sizes)), weights=sizes.to_numpy(), discrete=True, ax=axes())
    ax.set_xticks([0, len(sizes) - 1], wrapped(sizes.index[[0, -1]], 20))
    across = f"the {len(sizes):,} classes, from the largest to the smallest"
    ax.set(xlabel=across, ylabel="documents", title="Class balance")
    return ax


def histogram(values: Any, label: str, title: str) -> Axes:
    """Counts, with the longest hundredth gathered in the last bar."""
    top = int(np.quantile(values, 0.99)) + 1
    edges = list(np.arange(-0.5, top + 1 + top // 40, 1 + top // 40))
    ax = sns.histplot(np.minimum(values, top), bins=edges, ax=axes(height=3))
    ax.set(xlabel=label, ylabel="documents", title=title)
    return ax


def fold_scores(scores: pd.DataFrame, title: str) -> Axes:
    """A row per column of `scores` (0 to 1): a dot per fold and a diamond at their mean."""
    names = wrapped(scores)
    shared = {
        "data": 100 * scores,
        "orient": "h",
        "color": "C0",
        "ax": axes(None, 1.3 + _inches(names)),
    }
    sns.stripplot(**shared, jitter=False, alpha=0.35)
    ax = sns.pointplot(**shared, errorbar=None, linestyle="none", marker="D", markersize=6)
    across = "macro-F1 (%)" + ": each fold, and their mean" * (len(scores) > 1)
    ax.set(yticks=range(len(names)), yticklabels=names, title=title, xlabel=across, ylabel="")
    ax.grid(axis="x")
    return ax


def lines(table: pd.DataFrame, title: str, errors: Any = None, log_x: bool = False) -> Axes:
    """A line per column against the index, in a band of ± `errors`.

    The axes take their names from `table.index.name` and `table.columns.name`.
    """
    ax, x = axes(width=7.6), table.index.to_numpy()
    for name, label, marker in zip(table, wrapped(table), cycle(MARKERS)):
        y, style = table[name].to_numpy(float), {"marker": marker, "markevery": 1 + len(x) // 25}
        sns.lineplot(x=x, y=y, estimator=None, label=f" {label}", ax=ax, **style)  # "_x" would hide
        if errors is not None and name in errors:
            error = errors[name][x].to_numpy(float)
            ax.fill_between(
                x, y - error, y + error, color=ax.lines[-1].get_color(), alpha=0.12, lw=0
            )
    ax.locator_params("x", integer=x.dtype.kind == "i")
    return _finish(ax, log_x, xlabel=table.index.name, ylabel=table.columns.name, title=title)


def heat_map(table: pd.DataFrame, title: str, digits: int = 2, **options: Any) -> Axes:
    """Blank cells are undefined or were not run. `options` go to seaborn, such as `vmin`."""
    down, across = (wrapped(names, 24) * (len(names) <= MOST_LABELS) for names in table.axes)
    tilted = len(across) * max(map(len, across), default=0) > 50
    width = min(4 + max(0.7 * table.shape[1], _inches(across)), 11)
    ax = axes(None, 1.6 + 1.3 * _inches(down or [""] * 9) + tilted, width)
    options = {"cmap": "cividis", "annot": table.shape[1] <= MOST_CELLS, "ax": ax} | options
    sns.heatmap(
        table.astype(float), fmt=f".{digits}f", xticklabels=across, yticklabels=down, **options
    )
    ax.tick_params("x", labelrotation=90 * tilted)
    ax.tick_params("y", labelrotation=0)
    ax.set_title(title)
    return ax


def confusions(matrix: pd.DataFrame, title: str = "Confusions") -> Axes:
    """Counts of documents, true classes down and predicted across. A few classes get the whole
    matrix; more get a bar for each of the commonest mistakes.
    """
    if len(matrix) <= MOST_CELLS:
        shares = 100 * matrix.div(matrix.sum(axis=1), axis=0)
        return heat_map(shares, f"{title}: % of each true class", 0, vmin=0, vmax=100)
    wrong = matrix.mask(np.eye(len(matrix), dtype=bool), 0).stack()
    worst = wrong[wrong > 0].nlargest(15)
    worst.index = [f"{true}{ARROW}{given}" for true, given in worst.index]
    said = f"{title}: {worst.sum():,} of {wrong.sum():,} mistakes"
    return bars(worst, f"documents (true{ARROW}predicted)", said, width=60)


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


def critical_difference(table: pd.DataFrame, title: str) -> Axes:
    """Demšar's diagram of a table of corpora by methods: each method hangs from its mean rank, and
    a bar joins those that the tests cannot tell apart.
    """
    ranks, test, count = mean_ranks(table), friedman(table), table.shape[1]
    note, ends = "no test, as that takes five corpora and three methods", {}
    if test:
        note = f"critical difference {test.critical_difference:.2f}"
        reach = test.critical_difference if test.pvalue < LEVEL else count
        ends = {ranks[ranks <= rank + reach].max(): rank for rank in ranks[::-1]}
    tied = [(start, end) for end, start in ends.items() if end > start][::-1]
    ax = axes(height=1.6 + 0.19 * count + 0.12 * len(tied), width=9)
    for row, (start, end) in enumerate(tied, 1):
        ax.plot([start - 0.04, end + 0.04], [0.4 * row] * 2, color="black", lw=4, zorder=3)
    for place, (name, rank) in enumerate(zip(wrapped(ranks.index, 28), ranks, strict=True)):
        left, depth = place < count / 2, 1 + 0.4 * len(tied) + min(place, count - 1 - place)
        edge = 0.7 if left else count + 0.3
        ax.plot([rank, rank, edge], [0, depth, depth], color="C0", lw=1)
        ax.text(edge, depth, f" {name} ({rank:.2f}) ", ha="right" if left else "left", va="center")
    ax.set(xticks=range(1, count + 1), yticks=[], ylim=(ax.get_ylim()[1] + 0.3, 0))
    ax.xaxis.tick_top()
    sns.despine(ax=ax, top=False, bottom=True, left=True)
    ax.set_title(f"{title}\nMean rank, 1 is best; {note}", loc="center")
    ax.figure.set_label(f"{title}, by mean rank: {', '.join(map(str, ranks.index))}; {note}.")
    return ax
