import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import adclib

CLASSES = ["a", "b", "c"]
SHARES = [[0.9, 0.1, 0], [0.2, 0.7, 0.1], [0.05, 0.95, 0], [0.3, 0.7, 0], [0.4, 0.25, 0.35]]
TOY = SHARES, list("aaabc"), CLASSES


def calibrated(size, seed, classes=3):
    """Probabilities, with labels drawn from them."""
    rng = np.random.RandomState(seed)
    shares = rng.dirichlet([0.2] * classes, size)
    labels = (rng.rand(size, 1) > shares.cumsum(axis=1)).sum(axis=1).clip(max=classes - 1)
    return shares, labels, np.arange(classes)


@given(st.integers(1, 60), st.integers(0, 1000))
def test_the_figures_are_those_of_scipy_and_scikit_learn(size, seed):
    shares, labels, classes = data = calibrated(size, seed)
    picks = shares.argmax(axis=1)
    exact = stats.binomtest(int((picks == labels).sum()), size)
    assert adclib.accuracy_interval(*data) == pytest.approx(
        (exact.statistic, *exact.proportion_ci())
    )
    precision, recall, _, support = precision_recall_fscore_support(
        labels, picks, labels=classes, zero_division=np.nan
    )
    np.testing.assert_allclose(adclib.class_scores(*data).T, [support, precision, recall])
    mistakes = confusion_matrix(labels, picks, labels=classes) * (1 - np.eye(3))
    pairs = adclib.confused_pairs(*data)
    assert pairs["documents"].tolist() == sorted(mistakes[mistakes > 0], reverse=True)
    assert all(mistakes[p.label, p.predicted] == p.documents for p in pairs.itertuples())
    for step in adclib.coverage_curve(*data).itertuples():
        kept = shares.max(axis=1) >= step.threshold - 1e-7
        assert (step.share, step.accuracy) == (kept.mean(), (picks == labels)[kept].mean())


def test_a_toy_by_hand():
    curve = adclib.coverage_curve(*TOY)
    assert curve[["threshold", "share", "accuracy"]].to_numpy().tolist() == [
        [0.95, 0.2, 0],
        [0.9, 0.4, 0.5],
        [0.7, 0.8, 0.5],
        [0.4, 1, 0.4],
    ]
    suspects = adclib.rank_suspects(*TOY)
    assert suspects["suggested"].to_dict() == {2: "b", 1: "b", 4: "a"}
    assert suspects["label_probability"].tolist() == [0.05, 0.2, 0.35]
    assert adclib.confused_pairs(*TOY).iloc[0].tolist() == ["a", "b", 2, 2 / 3, [2, 1]]


@pytest.mark.parametrize(("size", "threshold"), [(58, math.inf), (59, 0.8)])
def test_showing_95_percent_takes_59_right_answers(size, threshold):
    assert 0.95**59 < 0.05 < 0.95**58
    assert adclib.review_threshold([[0.8, 0.2]] * size, [0] * size, [0, 1], 0.95) == threshold


def test_the_threshold_holds_on_new_documents_without_wasting_them():
    shares, labels, _ = calibrated(50_000, 0)
    hits, reached, kept = shares.argmax(axis=1) == labels, [], []
    for seed in range(1, 41):
        automatic = shares.max(axis=1) >= adclib.review_threshold(*calibrated(500, seed), 0.9)
        reached.append(not automatic.any() or hits[automatic].mean() >= 0.9)
        kept.append(automatic.mean())
    assert np.mean(reached) >= 0.9 and np.mean(kept) > 0.5


@pytest.mark.parametrize("right", [30, 40])
def test_copies_of_a_document_count_once(right):
    shares, labels = np.array([[0.8, 0.2]] * 40), (np.arange(40) >= right).astype(int)
    copies = np.repeat(np.arange(40), 10)
    assert adclib.accuracy_interval(shares[copies], labels[copies], [0, 1], copies) == (
        pytest.approx(adclib.accuracy_interval(shares, labels, [0, 1]))
    )


def test_a_label_that_was_never_trained_on_is_a_mistake():
    data = SHARES, list("aaabz"), CLASSES
    assert adclib.accuracy_interval(*data).accuracy == 0.4
    assert adclib.rank_suspects(*data).index[0] == 4


@pytest.mark.parametrize(
    "data", [(SHARES, list("ab"), CLASSES), (SHARES, [0] * 5, CLASSES), ([[np.nan]], [0], [0])]
)
def test_answers_that_do_not_fit_are_refused(data):
    with pytest.raises(ValueError, match=r"shape|None of the labels|NaN"):
        adclib.accuracy_interval(*data)


def test_every_public_name_can_be_imported():
    assert all(getattr(adclib, name).__name__ == name for name in adclib.__all__)
    assert not hasattr(adclib, "nothing")
