"""The chapters' figures. Each takes its data and optional axes, and returns the axes."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from adclib.study.style import GREY, PALETTE, color

MOST_LABELS = 30
MARKERS = "os^Dv<>"


def axes(ax: Axes | None = None, height: float = 3.6, width: float = 7) -> Axes:
    return ax or plt.subplots(figsize=(width, height))[1]


def _short(labels: Any, width: int = 24) -> list[str]:
    return [s if len(s) <= width else s[: width - 1] + "…" for s in map(str, labels)]


def _class_axis(ax: Axes, classes: pd.Index) -> None:
    if len(classes) <= MOST_LABELS:
        tilt: dict[str, Any] = {"rotation": 45, "ha": "right"} if len(classes) > 6 else {}
        ax.set_xticks(range(len(classes)), _short(classes), **tilt)
    ax.set_xlabel("class, from the largest to the smallest")


def _log_axis(ax: Axes, name: str) -> None:
    """A log scale with plain numbers: matplotlib's own labels need mathematics switched on."""
    ax.set(**{f"{name}scale": "log"})
    axis = getattr(ax, f"{name}axis")
    low, high = axis.get_view_interval()
    plain = FuncFormatter(lambda value, _: f"{value:g}")
    axis.set_major_formatter(plain)
    axis.set_minor_formatter(plain if high < 8 * low else NullFormatter())


def class_sizes(sizes: pd.Series, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    ax.bar(range(len(sizes)), sizes, color=PALETTE[0])
    _class_axis(ax, sizes.index)
    ax.set(ylabel="documents", title="Class balance")
    return ax


def histogram(values: Any, label: str, title: str, ax: Axes | None = None) -> Axes:
    """Counts, with the longest hundredth gathered in the last bar."""
    ax, top = axes(ax, 3), int(np.quantile(values, 0.99)) + 1
    ax.hist(np.minimum(values, top), list(np.arange(-0.5, top + 1 + top // 40, 1 + top // 40)))
    ax.set(xlabel=label, ylabel="documents", title=title)
    return ax


def fold_scores(scores: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """A row per column of `scores` (0 to 1): a dot per fold and a diamond at their mean."""
    ax = axes(ax, 1.2 + 0.36 * scores.shape[1])
    for row, method in enumerate(scores):
        values = 100 * scores[method].dropna()
        ax.plot(values, np.full(len(values), row), "o", color=color(method), alpha=0.35, ms=5)
        ax.plot(values.mean(), row, "D", color=color(method), ms=8, mec="white")
    ax.set_yticks(range(scores.shape[1]), scores.columns)
    ax.set(ylim=(scores.shape[1] - 0.5, -0.5), title=title)
    ax.set_xlabel("macro-F1 (%): each fold, and their mean")
    ax.grid(axis="x")
    return ax


def heat_map(
    table: pd.DataFrame, title: str, digits: int = 2, ax: Axes | None = None, **options: Any
) -> Axes:
    """Blank cells are undefined or were not run."""
    import seaborn

    rows, columns = table.shape
    small = max(rows, columns) <= 12
    ax = axes(ax, min(1.6 + 0.42 * rows, 7), min(3.4 + 0.8 * columns, 8.5))
    labelled = max(rows, columns) <= MOST_LABELS
    seaborn.heatmap(
        table.astype(float),
        annot=small,
        fmt=f".{digits}f",
        xticklabels=_short(table.columns) if labelled else False,
        yticklabels=_short(table.index, 34) if labelled else False,
        ax=ax,
        **{"cmap": "cividis"} | options,
    )
    ax.tick_params(axis="y", rotation=0)
    ax.set(title=title, xlabel=table.columns.name or "", ylabel=table.index.name or "")
    return ax


def grid(table: pd.DataFrame, rows: str, title: str, ax: Axes | None = None) -> Axes:
    """A member's grid: one parameter down, the others across. Colours span ten points."""
    across = [name for name in table if name not in (rows, "macro_f1")]
    labels = table[across].astype(str).agg("\n".join, axis=1) if across else "macro-F1"
    cells = table.assign(across=labels).pivot(index=rows, columns="across", values="macro_f1")
    cells = cells.rename_axis(columns=", ".join(across)).rename(index=str)
    best = cells.max().max()
    ax = heat_map(
        cells, title, digits=1, ax=ax, vmin=best - 10, vmax=best, cbar_kws={"extend": "min"}
    )
    ax.tick_params(axis="x", rotation=0, labelsize=8)
    return ax


def pools(table: pd.DataFrame, marked: Mapping[str, str], ax: Axes | None = None) -> Axes:
    """Sub-pools by diversity and accuracy, with some of them named."""
    ax = axes(ax)
    dots = ax.scatter(
        table["mean Q"], table["mean accuracy"], c=table["vote accuracy"], s=70, cmap="cividis"
    )
    for marker, (label, pool) in zip("so", marked.items(), strict=False):
        x, y = table.loc[pool, ["mean Q", "mean accuracy"]]
        ax.plot(x, y, marker, ms=16, mfc="none", color=PALETTE[5], label=label)
    ax.figure.colorbar(dots, label="accuracy of their vote (%)")
    ax.legend(labelspacing=1.2)
    ax.margins(0.1)
    ax.set(xlabel="mean Q (lower is more diverse)", ylabel="members' mean accuracy (%)")
    ax.set_title("Sub-pools, on validation documents")
    return ax


def sweep(table: pd.DataFrame, title: str, plain_vote: float, ax: Axes | None = None) -> Axes:
    """Mean macro-F1 against k, in a band of one standard error over folds."""
    ax = axes(ax)
    for marker, (method, rows) in zip(MARKERS, table.groupby("method", sort=False), strict=False):
        scores = rows.groupby("k")["macro_f1"]
        mean, error, shade = scores.mean(), scores.sem().fillna(0), color(str(method))
        ax.plot(mean.index, mean, marker=marker, ms=4, color=shade, label=method)
        ax.fill_between(mean.index, mean - error, mean + error, color=shade, alpha=0.12, lw=0)
    ax.axhline(plain_vote, ls="--", color=color("Plain vote"), label="Plain vote")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="k", ylabel="macro-F1 (%) ± standard error", title=title)
    ax.legend(ncols=4, loc="upper center", bbox_to_anchor=(0.5, -0.16))
    return ax


def neighbors_found(found: pd.Series, ax: Axes | None = None) -> Axes:
    ax, found = axes(ax), found.dropna().sort_index()
    ax.plot(found.index, found.index, "--", color=GREY, label="asked for")
    ax.plot(found.index, found, "o-", ms=4, label="found, on average")
    for name in "xy":
        _log_axis(ax, name)
    ax.set(
        xlabel="k", ylabel="neighbours", title="Only a document with a shared term is a neighbour"
    )
    ax.legend()
    return ax


def hits_per_class(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax, methods = axes(ax), table.columns[1:]
    for number, method in enumerate(methods):
        places = np.arange(len(table)) + (number + 0.5) * 0.8 / len(methods) - 0.4
        shares = 100 * table[method] / table["documents"]
        ax.bar(places, shares, 0.8 / len(methods), color=color(method), label=method)
    _class_axis(ax, table.index)
    ax.set(ylabel="right (%)", title="Hits per class", ylim=(0, 100))
    ax.legend(ncols=len(methods), loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    return ax


def quality_against_cost(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`scores` is `Results.scores`."""
    ax = axes(ax)
    for marker, (method, rows) in zip(MARKERS, scores.groupby("method", sort=False), strict=False):
        seconds = (rows["fit_seconds"] + rows["predict_seconds"]).mean()
        quality = 100 * rows["macro_f1"]
        style = {"marker": marker, "color": color(str(method)), "label": method, "ls": ""}
        ax.errorbar(seconds, quality.mean(), np.nan_to_num(quality.sem()), ms=8, **style)
    _log_axis(ax, "x")
    ax.set(xlabel="processor seconds to fit and predict a fold", title="Quality against cost")
    ax.set_ylabel("macro-F1 (%) ± standard error")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def bars(
    values: pd.Series, label: str, title: str, shades: Any = None, ax: Axes | None = None
) -> Axes:
    ax = axes(ax, 1.2 + 0.3 * len(values))
    drawn = ax.barh(range(len(values)), values, color=shades or PALETTE[0])
    ax.bar_label(drawn, fmt="%.2f", padding=3, fontsize=9)
    ax.set_yticks(range(len(values)), _short(values.index, 40))
    ax.invert_yaxis()
    ax.margins(x=0.12)
    ax.set(xlabel=label, title=title)
    return ax


def reliability(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Accuracy against stated confidence; a calibrated classifier lies on the diagonal."""
    ax = axes(ax, 4, 4.6)
    ax.plot([0, 1], [0, 1], "--", color=GREY, label="perfect calibration")
    ax.plot(table["confidence"], table["accuracy"], "o-", color=color("SMART+"), label="SMART+")
    low = max(0, table[["confidence", "accuracy"]].min().min() - 0.05)
    ax.set(xlim=(low, 1.01), ylim=(low, 1.01), title="Reliability, by tenth of the documents")
    ax.set(xlabel="stated confidence", ylabel="share that was right")
    ax.legend()
    return ax


def critical_difference(ranks: pd.Series, distance: float | None, ax: Axes | None = None) -> Axes:
    """Mean ranks. Bars join methods that are closer than the critical distance (Demšar, 2006)."""
    ax, ranks = axes(ax, 1.6 + 0.36 * len(ranks)), ranks.sort_values()
    ax.scatter(ranks, range(len(ranks)), c=[color(m) for m in ranks.index], s=60, zorder=3)
    ax.hlines(range(len(ranks)), 0.8, ranks, color="#DDDDDD", zorder=1)
    reached, level = 0, len(ranks) - 0.2
    for first, rank in enumerate(ranks if distance else []):
        last = int((ranks <= rank + distance).sum()) - 1
        if last > max(first, reached):
            ax.plot([rank, ranks.iloc[last]], [level, level], color="black", lw=3)
            reached, level = last, level + 0.4
    ax.set_yticks(range(len(ranks)), ranks.index)
    ax.set(
        ylim=(level, -0.6), xlim=(0.8, len(ranks) + 0.2), xlabel="mean rank by macro-F1; 1 is best"
    )
    joined = (
        f"; bars join methods within the critical difference, {distance:.2f}" if distance else ""
    )
    ax.set_title(f"Mean ranks{joined}")
    return ax


def across_corpora(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A row per corpus and a marker per method."""
    ax = axes(ax, 1.7 + 0.42 * len(table), 7.5)
    for marker, method in zip(MARKERS, table, strict=False):
        style: dict[str, Any] = {"marker": "|", "ms": 16, "mew": 2, "color": "black"}
        if not method.startswith("best in"):
            style = {"marker": marker, "ms": 7, "color": color(method)}
        ax.plot(table[method], range(len(table)), ls="", label=method, **style)
    ax.set_yticks(range(len(table)), table.index)
    ax.set(ylim=(len(table) - 0.5, -0.5), xlabel="macro-F1 (%)")
    ax.grid()
    ax.legend(ncols=5, loc="lower left", bbox_to_anchor=(0, 1), columnspacing=1, handletextpad=0.1)
    return ax
