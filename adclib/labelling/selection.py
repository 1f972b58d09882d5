"""Active learning: which texts are most worth labelling next.

The choice is uncertainty herding (Bae, Oliveira and Sutherland, 2025): each text that is picked is
the one that brings the doubtful texts closest to a labelled one.
"""

from itertools import cycle
from typing import Any

import numpy as np
from sklearn.utils.extmath import safe_sparse_dot

from adclib.common import Array, Matrix, Texts, check_count, check_texts, text_array
from adclib.methods.smart_plus.classifier import SmartPlusClassifier
from adclib.methods.smart_plus.encoders import Encoders, readable_names
from adclib.methods.smart_plus.self_training import candidates, margins
from adclib.methods.smart_plus.terms import Words

MOST_POOL = 10_000  # of a larger pool, a sample of this size is looked at
MOST_ROWS = 1_000  # of a batch
SHORTLIST = 1_500  # the most doubtful texts, among which the picks are made
EXAMPLES = 8  # texts that stand in for a class of which only the name is known
ONE_IN = 5  # this share of a batch is drawn at random, so that accuracy can be judged fairly


def suggest_rows(
    pool: Texts, model: Any = None, rows: int = 50, *, labelled: Texts | None = None, seed: int = 0
) -> Array:
    """The positions in the pool of the texts that are most worth labelling next.

    The first fifth are drawn at random. None is blank, or a twin of another or of a labelled text,
    so a pool that runs out gives fewer.

    Parameters
    ----------
    pool : the texts to choose from
    model : SmartPlusClassifier or None
        A fitted one says which texts are doubtful. Without one, the picks are typical texts that
        differ from each other. An unfitted one only says which encoders to use.
    rows : int
        How many to pick, up to 1,000.
    labelled : texts that have labels already. By default, the pool's that the model has learnt.
    seed : int

    Examples
    --------
    >>> pool = ["a late goal", "stocks fell", "", "A late goal!", "stocks rose"]
    >>> len(suggest_rows(pool, SmartPlusClassifier(model=None), labelled=["stocks fell"]))
    2
    """
    check_count("rows", rows)
    if rows > MOST_ROWS:
        raise ValueError(f"A batch has at most {MOST_ROWS:,} rows, got {rows:,}.")
    pool, model = text_array(pool), model or SmartPlusClassifier()
    fitted = hasattr(model, "classes_")
    if labelled is None:
        labelled = pool[model.has_learnt(pool)] if fitted else []
    known = np.array(check_texts(labelled), object)
    free = candidates(pool, known, MOST_POOL, seed)
    if len(free) <= rows:
        return free
    drawn, free = np.split(free, [rows // ONE_IN])
    doubt = 1 - margins(model.predict_proba(pool[free])) if fitted else np.ones(len(free))
    short = np.argsort(-doubt, kind="stable")[:SHORTLIST]
    texts = np.r_[pool[free[short]], pool[drawn], known[-MOST_POOL:]]
    embedders = model.embedders(pool[free])
    views = (Encoders.learn(embedders, texts) if embedders else Words.learn(texts, 1, None))[1]
    picks = herd(views.get("embedding", views.get("words")), doubt[short], rows - len(drawn))
    return np.r_[drawn, free[short[picks]]]


def examples_of(classes: Array, texts: Array, model: SmartPlusClassifier) -> list[Any]:
    """The few texts most like each class's name, as (text, class). None if the names are codes."""
    if not (len(texts) and model.model and (names := readable_names(classes))):
        return []
    embedders = model.embedders(texts)
    named, vectors = (Encoders.learn(embedders, each)[1]["embedding"] for each in (names, texts))
    count = min(EXAMPLES, 1 + len(texts) // (5 * len(names)))
    nearest = np.argsort(-vectors @ named.T, axis=0)[:count]
    return list(zip(texts[nearest.ravel()], cycle(classes.tolist())))


def herd(vectors: Matrix, doubt: Array, count: int) -> list[int]:
    """Pick among the first rows, which have a `doubt` each. The rows after them are labelled.

    A row's coverage is its similarity to the nearest labelled row. Each pick adds the most to the
    sum of coverage times doubt.
    """
    similarities = safe_sparse_dot(vectors, vectors[: len(doubt)].T, dense_output=True)
    offers, labelled = np.split(similarities, [len(doubt)])
    coverage = labelled.max(axis=0, initial=0)
    picks: list[int] = []
    for _ in range(count):
        gains = (offers - coverage).clip(min=0) @ doubt.astype("f4")
        gains[picks] = -1
        picks.append(gains.argmax())
        coverage = np.maximum(coverage, offers[picks[-1]])
    return picks
