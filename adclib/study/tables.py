"""Tables of documents and of a method's mistakes."""

from collections.abc import Iterable
from textwrap import shorten

import pandas as pd

from adclib.corpora.corpus import Corpus
from adclib.runs.results import Results


def excerpt(text: str, width: int = 160) -> str:
    start = " ".join(text[: 4 * width].split())
    cut = shorten(start, width, placeholder=" …")
    return cut if len(cut) > 1 or not start else start[: width - 1] + "…"


def documents(corpus: Corpus, rows: Iterable[int], width: int = 160) -> pd.DataFrame:
    """Some documents' labels and opening words."""
    rows = list(rows)
    cells = {"label": corpus.labels[rows], "text": [excerpt(t, width) for t in corpus.texts[rows]]}
    return pd.DataFrame(cells, index=pd.Index(rows, name="document"))


def confusion(results: Results, method: str) -> pd.DataFrame:
    """Documents by true and predicted class, over all folds, largest class first."""
    rows, order = results.only(method).predictions, results.folds[0].corpus.class_sizes.index
    counts = pd.crosstab(rows["label"], rows["prediction"])
    counts = counts.reindex(index=order, columns=order, fill_value=0)
    return counts.rename_axis(index="true", columns="predicted")


def mistakes(results: Results, method: str, count: int = 5) -> pd.DataFrame:
    """A seeded sample of the documents that a method got wrong."""
    wrong = results.only(method).predictions.query("label != prediction")
    wrong = wrong.sample(min(count, len(wrong)), random_state=0).sort_values("document")
    table = documents(results.folds[0].corpus, wrong["document"])
    table.insert(1, "prediction", wrong["prediction"].to_numpy())
    return table
