"""Why a score differs from the thesis's: the study's run again, with one thing changed at a time.

This explains the gaps. No default is chosen from it, since it scores on test folds.
"""

import argparse
from collections.abc import Iterator
from typing import Any, Self
from unittest.mock import patch

import numpy as np
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

from adclib import MetaLazyClassifier, SmartClassifier, TunedSvmClassifier, bag_of_words
from adclib.common import Array, Matrix
from adclib.methods.metalazy import NEAREST, neighbor_weights
from adclib.metrics import micro_f1
from adclib.study.params import resolve
from adclib.study.session import Study
from adclib.twins import twin_groups
from benchmarks.measure import show

STANFORD_TERMS = 1_333  # the thesis's Table 3.1


class TunedByAccuracy(SmartClassifier):
    """`GridSearchCV`'s default score, in place of macro-F1."""

    def fit(self, X: Matrix, y: Any, groups: Any = None) -> Self:
        with patch("adclib.methods.search.macro_f1", micro_f1):
            return super().fit(X, y, groups)


class TwinsWeighLeast(MetaLazyClassifier):
    """As in the program of MetaLazy's authors, an exact duplicate gets the lowest weight."""

    def predict_proba(self, X: Matrix) -> Array:
        def weights(similarities: Array, weighting: str) -> Array:
            twins = similarities > 1 - NEAREST
            return neighbor_weights(np.where(twins, similarities.min(), similarities), weighting)

        with patch("adclib.methods.metalazy.neighbor_weights", weights):
            return super().predict_proba(X)


def score(dataset: str, model: Any, seed: int = 0, **words: Any) -> dict[str, float]:
    """F1 scores, and the accuracy on test texts with and without a twin in training."""
    study = Study(resolve({"dataset": dataset, "seed": seed}))
    results = study.run({"": make_pipeline(bag_of_words(**words), model)})
    groups, rows = twin_groups(study.corpus.texts, near=False), results.predictions
    twin = np.concatenate([np.isin(groups[f.test], groups[f.train]) for f in study.folds])
    right = rows["label"] == rows["prediction"]
    scores = results.scores[["macro_f1", "micro_f1"]].mean().to_dict()
    scores["macro, true labels"] = np.mean(
        [
            f1_score(
                fold["label"], fold["prediction"], labels=fold["label"].unique(), average="macro"
            )
            for _, fold in rows.groupby("fold")
        ]
    )
    scores |= {"twins": twin.mean(), "right, twin": right[twin].mean()}
    scores |= {"right, no twin": right[~twin].mean()}
    return {name: 100 * value for name, value in scores.items()}


def stanford() -> Iterator[dict[str, Any]]:
    wide = {"min_df": 1, "max_features": STANFORD_TERMS}
    for method, model in {"SMART ps": SmartClassifier(), "SVM": TunedSvmClassifier()}.items():
        for terms, words in {"ours": {}, "the thesis's count": wide}.items():
            means = [score("stanford", model, seed, **words)["macro_f1"] for seed in range(10)]
            spread = {"least": min(means), "mean": np.mean(means), "most": max(means)}
            yield {"method": method, "terms": terms, "seed 0": means[0], **spread}


def reut90() -> Iterator[dict[str, Any]]:
    runs = {
        "SMART ps": SmartClassifier(twins_together=False),
        "SMART ps, tuned by accuracy": TunedByAccuracy(twins_together=False),
        "MetaLazy": MetaLazyClassifier(learner="logistic"),
        "MetaLazy, twins weigh least": TwinsWeighLeast(learner="logistic"),
    }
    for name, model in runs.items():
        yield {"run": name, **score("reut90_thesis", model)}


def main() -> None:
    gaps = {"stanford": stanford, "reut90": reut90}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=gaps)
    show(list(gaps[parser.parse_args().corpus]()))


if __name__ == "__main__":
    main()
