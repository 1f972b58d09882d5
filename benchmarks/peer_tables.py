"""The tables of docs/peers.md and the README's figure, from what `benchmarks.peers` stored."""

from pathlib import Path

import pandas as pd

from benchmarks.peers import CORPORA, METHODS, RESULTS, SIZES, read

CELL, SIMPLE, OURS = ["corpus", "labels"], ["TF-IDF", "embeddings"], "SMART+"
CHEAP = [*SIMPLE, "fastText", OURS]


def by_draw(rows: pd.DataFrame, figure: str = "macro_f1") -> pd.DataFrame:
    """A row per draw, and a column for each method."""
    table = rows.pivot(index=[*CELL, "draw"], columns="method", values=figure)
    return table.reindex(columns=METHODS)


def quality(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean macro-F1, and the share of the better simple peer's error that SMART+ removes.

    A row's means are over the same draws: those that most methods ran.
    """
    draws = by_draw(rows)[CHEAP]
    ran = draws.count(axis=1)
    table = draws[ran == ran.groupby(CELL).transform("max")].groupby(CELL).mean()
    best = table[SIMPLE].max(axis=1, skipna=False)
    table["Error removed (%)"] = 100 * (table[OURS] - best) / (100 - best)
    return table


def against(rows: pd.DataFrame, peer: str) -> pd.DataFrame:
    """A costly peer and SMART+'s lead over it, on the draws that the peer ran."""
    table = by_draw(rows).dropna(subset=peer).groupby(CELL).mean(skipna=False)
    return table[[peer]].assign(**{f"Lead of {OURS}": table[OURS] - table[peer]})


def cold(rows: pd.DataFrame) -> pd.DataFrame:
    """Seconds from an empty cache, with all labels."""
    timed = rows[(rows["machine"] != "") & (rows["labels"] == "all")]
    timed = timed.rename(columns={"fit_s": "Fit", "predict_s": "Predict", "machine": "Machine"})
    seconds = timed.melt(["Machine", "corpus", "method"], ["Fit", "Predict"], "Job")
    table = seconds.pivot(index=["Machine", "corpus", "Job"], columns="method", values="value")
    table = table.reindex(columns=CHEAP)
    return table.assign(**{"Faster than embeddings": table["embeddings"] / table[OURS]})


def ordered(path: Path) -> pd.DataFrame:
    rows = read(path)
    for column, usual in zip(CELL, (CORPORA, SIZES), strict=True):
        rows[column] = pd.Categorical(rows[column], list(dict.fromkeys([*usual, *rows[column]])))
    return rows


def tables(path: Path = RESULTS) -> dict[str, pd.DataFrame]:
    rows = ordered(path)
    scored = rows[rows["machine"] == ""]
    scores = quality(scored)
    gaps = (by_draw(scored, "confidence") - by_draw(scored, "accuracy"))[OURS].groupby("labels")
    means = scores.dropna().groupby("labels").mean()
    means["Overconfidence"], means["At worst"] = gaps.mean(), gaps.max()
    return {
        "peers": scores.drop(columns="Error removed (%)"),
        "peer_means": means,
        "setfit": against(scored, "SetFit"),
        "fine_tuned": against(scored, "fine-tuned").droplevel("labels"),
        "cold": cold(rows),
    }


def draw(path: Path) -> None:
    """Macro-F1 by labels a class, beside the time to fit on two cores."""
    import matplotlib.pyplot as plt
    import seaborn as sns

    from adclib.study.style import use_style

    use_style()
    made, (figure, (left, right)) = tables(), plt.subplots(1, 2, figsize=(10, 3.6))
    names = {OURS: OURS, "embeddings": "Embeddings, logistic", "TF-IDF": "TF-IDF, linear SVM"}
    names["fastText"] = "fastText"
    means = made["peer_means"][list(names)].rename(columns=names, index=str)
    sns.lineplot(means.rename_axis(columns=None), markers=True, dashes=False, sort=False, ax=left)
    left.set(xlabel="labels a class", ylabel="macro-F1 (%)")
    corpora = len(made["peers"].dropna().index.unique("corpus"))
    left.set_title(f"Macro-F1, the mean of {corpora} corpora")
    times = made["cold"].query("Job == 'Fit' and Machine.str.contains('cores')")[list(names)]
    times.index = [corpus for _, corpus, _ in times.index]
    times.plot.barh(ax=right, logx=True, legend=False, width=0.85, xlabel="seconds (log scale)")
    for bars in right.containers:
        right.bar_label(bars, fmt=lambda s: f"{s:,.{int(s < 10)}f}", padding=2, fontsize=8)
    right.set_title("Time to train with all labels, on two cores")
    right.xaxis.set_major_formatter("{x:,g}")
    right.margins(x=0.12)
    right.invert_yaxis()
    figure.savefig(path)
