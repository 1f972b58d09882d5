"""The chapters' tables. Scores are in percent, rounded to what the folds can support."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import combinations
from textwrap import shorten

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from adclib.corpora.corpus import Corpus
from adclib.methods.diversity import mean_q, q_statistic
from adclib.runs.evaluation import Results
from adclib.stats import corrected_t_test, paired_t_test
from adclib.study.pool_fits import PoolFits
from adclib.study.prose import outcome


def excerpt(text: str, width: int = 160) -> str:
    start = " ".join(text[: 4 * width].split())
    cut = shorten(start, width, placeholder=" …")
    return cut if len(cut) > 1 or not start else start[: width - 1] + "…"


def documents(corpus: Corpus, rows: Iterable[int]) -> pd.DataFrame:
    """Some documents' labels and opening words."""
    rows = list(rows)
    cells = {"label": corpus.labels[rows], "text": [excerpt(t) for t in corpus.texts[rows]]}
    return pd.DataFrame(cells, index=pd.Index(rows, name="document"))


def summary(results: Results) -> pd.DataFrame:
    """Mean and standard deviation over folds of both F1 scores."""
    scores = results.scores.groupby("method", sort=False)
    columns = {
        "macro-F1": scores["macro_f1"].mean(),
        "macro sd": scores["macro_f1"].std(),
        "micro-F1": scores["micro_f1"].mean(),
        "micro sd": scores["micro_f1"].std(),
    }
    return (100 * pd.DataFrame(columns)).round(2).assign(folds=scores.size())


def costs(results: Results) -> pd.DataFrame:
    """Processor time, apart from building TF-IDF, which the methods on it share."""
    sizes = results.scores["fold"].map({fold.number: len(fold.test) for fold in results.folds})
    columns = {
        "fit, s per fold": results.scores["fit_seconds"],
        "predict, ms per document": 1000 * results.scores["predict_seconds"] / sizes,
    }
    means = pd.DataFrame(columns).groupby(results.scores["method"], sort=False).mean()
    return means.map(lambda value: float(f"{value:.3g}"))


def t_tests(
    results: Results, pairs: Iterable[tuple[str, str]], test_fraction: float
) -> pd.DataFrame:
    """Both t-tests of macro-F1 for each (method, other), on the folds that both ran."""
    scores, rows = 100 * results.by_fold(), {}
    for method, other in pairs:
        a, b = scores[[method, other]].dropna().to_numpy().T
        row = {"folds": len(a), "difference": round((a - b).mean(), 2) + 0.0}
        row |= dict.fromkeys(["t", "p", "corrected t", "corrected p"], np.nan)
        if len(a) > 1:
            with warnings.catch_warnings(action="ignore"):  # an infinite t shows in the table
                plain, corrected = paired_t_test(a, b), corrected_t_test(a, b, test_fraction)
            for prefix, test in (("", plain), ("corrected ", corrected)):
                row[f"{prefix}t"], row[f"{prefix}p"] = round(test[0], 2) + 0.0, round(test[1], 4)
        rows[method, other] = row | {"verdict": outcome(row["difference"], row["corrected p"])}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["method", "against"])


def _predicted(results: Results, method: str) -> pd.DataFrame:
    return results.predictions[results.predictions["method"] == method]


def confusion(results: Results, method: str) -> pd.DataFrame:
    """Documents by true and predicted class, over all folds, largest class first."""
    rows, order = _predicted(results, method), results.folds[0].corpus.class_sizes.index
    counts = pd.crosstab(rows["label"], rows["prediction"]).reindex(order, fill_value=0)
    return counts.reindex(columns=order, fill_value=0).rename_axis(
        index="true", columns="predicted"
    )


def per_class(results: Results, method: str) -> pd.DataFrame:
    """Precision, recall and F1 over all folds, largest class first."""
    rows, order = _predicted(results, method), results.folds[0].corpus.class_sizes.index
    *scores, sizes = precision_recall_fscore_support(
        rows["label"], rows["prediction"], labels=list(order), zero_division=0
    )
    table = pd.DataFrame(np.transpose(scores), index=order, columns=["precision", "recall", "F1"])
    return (100 * table).round(1).assign(documents=sizes.astype(int))


def hits_per_class(results: Results, methods: Sequence[str]) -> pd.DataFrame:
    """Documents that each method got right, on the folds that all of them ran."""
    shared = min(len(results.outcomes[method]) for method in methods)
    both = Results(results.folds[:shared], results.outcomes)
    matrices = {method: confusion(both, method) for method in methods}
    hits = {method: np.diag(matrix) for method, matrix in matrices.items()}
    return pd.DataFrame({"documents": matrices[methods[0]].sum(axis=1), **hits}).rename_axis(
        "class"
    )


def mistakes(results: Results, method: str, count: int = 5) -> pd.DataFrame:
    """A seeded sample of the documents that a method got wrong."""
    wrong = _predicted(results, method).query("label != prediction")
    wrong = wrong.sample(min(count, len(wrong)), random_state=0).sort_values("document")
    table = documents(results.folds[0].corpus, wrong["document"])
    table.insert(1, "prediction", wrong["prediction"].to_numpy())
    return table


def q_matrix(hits: pd.DataFrame) -> pd.DataFrame:
    names = pd.Index(hits.columns, name="member")
    return pd.DataFrame(q_statistic(hits), index=names, columns=hits.columns).round(3)


def sub_pools(pool: PoolFits, size: int) -> pd.DataFrame:
    """Every pool of this size, judged on validation documents alone; best plain vote first."""
    hits, rows = pool.hits(), {}
    for names in map(list, combinations(pool.names, size)):
        records = [fit.record for fit in pool.only(names).fits]
        right = np.concatenate([r.plain_vote(r.votes) == r.labels for r in records])
        rows[", ".join(names)] = {
            "mean accuracy": round(100 * hits[names].to_numpy().mean(), 2),
            "mean Q": round(mean_q(hits[names]), 3),
            "vote accuracy": round(100 * right.mean(), 2),
        }
    table = pd.DataFrame(rows).T.rename_axis("pool")
    return table.sort_values("vote accuracy", ascending=False, kind="stable")


def by_k(sweep: pd.DataFrame, metric: str = "macro_f1") -> pd.DataFrame:
    """A sweep's mean score per k and rule, with the mean number of neighbours found."""
    table = sweep.groupby(["k", "method"], sort=False)[metric].mean().unstack(sort=False)
    table["neighbours found"] = sweep.groupby("k")["found"].mean()
    return table.round(2).rename_axis(columns=None)
