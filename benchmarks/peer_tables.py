"""The tables of docs/peers.md, from the file that `benchmarks.peers` fills."""

from pathlib import Path

import pandas as pd

from benchmarks.peers import CORPORA, METHODS, RESULTS, SIZES, read

CELL, SIMPLE, OURS = ["corpus", "labels"], ["TF-IDF", "embeddings"], "SMART+"


def by_draw(rows: pd.DataFrame, figure: str = "macro_f1") -> pd.DataFrame:
    """A column for each method. A draw that was also timed counts once."""
    once = rows.drop_duplicates([*CELL, "draw", "method"])
    table = once.pivot(index=[*CELL, "draw"], columns="method", values=figure)
    return table.reindex(columns=METHODS)


def quality(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean macro-F1, and the share of the better simple peer's error that SMART+ removes.

    A row's means are over the same draws: those that most methods ran.
    """
    draws = by_draw(rows)[[*SIMPLE, "fastText", OURS]]
    ran = draws.count(axis=1)
    fullest = draws[ran == ran.groupby(CELL, observed=True).transform("max")]
    cells = fullest.groupby(CELL, observed=True)
    table = cells.mean().assign(Draws=cells.size())
    best = table[SIMPLE].max(axis=1, skipna=False)
    table["Lead"] = table[OURS] - best
    table["Error removed, %"] = 100 * table["Lead"] / (100 - best)
    return table


def against(rows: pd.DataFrame, peer: str) -> pd.DataFrame:
    """A costly peer beside SMART+, on the draws that it ran, with the processor time to fit."""
    cells = by_draw(rows)[[peer, OURS]].dropna(subset=peer).groupby(CELL, observed=True)
    table = cells.mean().assign(Lead=lambda t: t[OURS] - t[peer], Draws=cells.size())
    seconds = by_draw(rows[rows["clock"] == "cpu"], "fit_s").groupby(CELL, observed=True).mean()
    seconds = seconds.reindex(table.index)
    table[f"{peer}, core s"], table[f"{OURS}, core s"] = seconds[peer], seconds[OURS]
    return table.assign(Faster=seconds[peer] / seconds[OURS])


def cold(rows: pd.DataFrame, figure: str) -> pd.DataFrame:
    """Wall times from an empty cache."""
    times = by_draw(rows[rows["clock"] == "wall"], figure).groupby(CELL, observed=True).mean()
    table = times.dropna(axis=1, how="all").copy()
    table[f"Embeddings over {OURS}"] = times["embeddings"] / times[OURS]
    return table


def overconfidence(rows: pd.DataFrame) -> pd.DataFrame:
    """SMART+'s mean confidence less its accuracy, in points."""
    gaps = (by_draw(rows, "confidence") - by_draw(rows, "accuracy"))[OURS]
    return gaps.dropna().groupby(CELL, observed=True).mean().unstack()


def tables(path: Path = RESULTS) -> dict[str, pd.DataFrame]:
    rows = read(path).sort_values("clock", kind="stable")
    for column, usual in zip(CELL, (CORPORA, SIZES), strict=True):
        rows[column] = pd.Categorical(rows[column], list(dict.fromkeys([*usual, *rows[column]])))
    scores = quality(rows)
    removed = scores["Error removed, %"].dropna()
    by_size = removed.unstack().assign(Mean=lambda table: table.mean(axis=1))
    by_size.loc["Mean"] = by_size.mean().where(by_size.columns != "Mean", removed.mean())
    return {
        "error_removed": by_size,
        "peers": scores.drop(columns="Error removed, %"),
        "setfit": against(rows, "SetFit"),
        "fine_tuned": against(rows, "fine-tuned"),
        "cold_fit": cold(rows, "fit_s"),
        "cold_predict": cold(rows, "predict_s"),
        "confidence": overconfidence(rows),
    }
