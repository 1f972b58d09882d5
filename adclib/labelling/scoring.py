"""`adclib evaluate`: how saved models do on a labelled table."""

from typing import Any

import numpy as np
import pandas as pd

from adclib.common import Array, listed
from adclib.corpora.corpus import Corpus
from adclib.corpora.labels import spelling
from adclib.labelling.inputs import read_labelled
from adclib.labelling.quality import accuracy_interval, class_scores
from adclib.methods.smart_plus.classifier import load_model
from adclib.metrics import macro_f1
from adclib.stats import LEVEL, mcnemar_test


def evaluate(args: Any) -> None:
    """Print each model's scores, then the test between two. `args` are the command's."""
    paths = [args.model_file, *listed(args.older)]
    models = [load_model(path, args.model) for path in paths]
    corpus = read_labelled([args.labelled], args.reading, models[0].metadata_.get("text_columns"))
    if corpus.test is not None:
        print("Only its test part is scored.")
        corpus = corpus.subset(corpus.test)
    groups = corpus.together()
    hits = [_score(*pair, corpus, groups) for pair in zip(paths, models, strict=True)]
    if args.older:
        # Twins are right or wrong together, so the first of them stands for all.
        new, old, p = mcnemar_test(*np.array(hits)[:, ~pd.Index(groups).duplicated()])
        better = f"{paths[old > new]} is significantly better"
        print(
            f"\n{better if p < LEVEL else 'The difference is not significant'} (McNemar's test, "
            f"p = {p:.2g}). Only {paths[0]} is right on {new:,} distinct text(s), and only "
            f"{paths[1]} on {old:,}."
        )


def _score(name: object, model: Any, corpus: Corpus, groups: Any) -> Array:
    """Also returns whether each document got its label."""
    classes = pd.Index(map(str, model.classes_))
    known = dict(zip(map(spelling, classes), classes, strict=True))
    labels = pd.Index([known.get(spelling(label), label) for label in corpus.labels])
    answers = model.predict_proba(corpus.texts), labels, classes
    accuracy, low, high = accuracy_interval(*answers, groups)
    given = classes[answers[0].argmax(axis=1)]
    print(
        f"\n{name}: accuracy {accuracy:.1%} (95% interval {low:.1%} to {high:.1%}), macro-F1 "
        f"{macro_f1(labels, given):.1%}, on {len(labels):,} documents."
    )
    if unknown := labels[~labels.isin(classes)].value_counts().to_dict():
        print(f"It does not know these classes, whose documents count as mistakes: {unknown}.")
    if learnt := model.has_learnt(corpus.texts).sum():
        print(f"It was trained on {learnt:,} of these texts, which flatters its scores.")
    print(
        class_scores(*answers).to_string(float_format="{:.1%}".format, na_rep="", index_names=False)
    )
    return labels == given
