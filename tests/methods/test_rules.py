"""SMART's relatives, rules that ask for more, and duplicates in SMART's inner splits."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from adclib import SmartClassifier, TunedClassifier, bag_of_words
from adclib.methods.rules import RELATIVES
from benchmarks import deslib_side, relatives

DESLIB = json.loads(Path(__file__).with_name("deslib_answers.json").read_text())


@pytest.mark.parametrize("rule", RELATIVES)
def test_a_relative_answers_as_deslib_does(rule):
    case, theirs = relatives.small_case(), np.array([*DESLIB[rule]], int)
    shares = relatives.ours(rule, deslib_side.members(case["train"], case["y_train"]), case)
    tied = np.diff(np.sort(shares))[:, -1] < 1e-6  # DESlib then takes the first class
    assert tied.mean() < 0.3 and (shares.argmax(axis=1) == theirs)[~tied].all()
    assert np.allclose(shares[np.arange(len(theirs)), theirs], shares.max(axis=1))
    assert len(set(DESLIB.values())) == 6


def test_a_pool_gives_what_the_estimator_does(study):
    def surest(hits, similarities, probabilities, votes):
        return probabilities[np.arange(len(votes)), votes] ** 8 * hits.any(axis=0)

    opened, rules = study(folds=2), {name: name for name in RELATIVES} | {"mine": surest}
    derived = opened.pool().smart(rules=[*RELATIVES]) | opened.pool().smart(rules={"mine": surest})
    methods = {n: make_pipeline(bag_of_words(), SmartClassifier(rule=r)) for n, r in rules.items()}
    assert derived.methods == [*RELATIVES, "SMART mine"]
    assert derived.predictions["prediction"].equals(opened.run(methods).predictions["prediction"])


@pytest.mark.parametrize("rule", RELATIVES)
def test_one_validation_document_and_no_neighbour(rule):
    smart = SmartClassifier(rule=rule, validation=[([0, 1], [2])])
    smart.fit([[1, 0, 0], [0, 1, 0], [2, 0, 0]], [*"aba"])
    assert np.allclose(smart.predict_proba([[1, 0, 0], [0, 0, 1]]).sum(axis=1), 1)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_member_earns_nothing_by_remembering_copies(form):
    rng, nearest = np.random.RandomState(0), KNeighborsClassifier(1)
    X, y = form(np.tile(rng.rand(200, 9), (3, 1))), np.tile(rng.randint(2, size=200), 3)
    for together, (low, high) in {True: (0.35, 0.65), False: (0.85, 1)}.items():
        smart = SmartClassifier([("1-NN", nearest)], twins_together=together).fit(X, y)
        tuned = TunedClassifier((nearest, {"n_neighbors": [1, 1]}), twins_together=together)
        assert low < smart.hits_.mean() <= high
        assert low < np.nanmean(tuned.fit(X, y).grid_scores_) <= high
