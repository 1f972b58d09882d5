import pickle

import numpy as np
import pytest
from scipy import special
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from adclib import SmartClassifier, SmartPlusClassifier, bag_of_words, load_corpus
from adclib.fast.svm_loop import fit_svms
from adclib.matrices import canonical
from adclib.methods.smart_plus import members
from adclib.methods.smart_plus.combiner import Combiner
from adclib.representations import models
from tests.conftest import topics


@pytest.mark.parametrize("scaled", [False, True])
def test_the_svm_loop_reaches_liblinears_optimum(scaled, data):
    X, y = canonical(data[0]), np.unique(data[1], return_inverse=True)[1]
    scales = np.random.RandomState(0).normal(size=(X.shape[1], y.max() + 1)) if scaled else None
    weights, intercepts = fit_svms(X, y, scales, 1, 0, tolerance=1e-5, epochs=500)
    for c in range(y.max() + 1):
        scale = scales[:, c] if scaled else 1
        model = LinearSVC(tol=1e-8, max_iter=9999).fit(X.toarray() * scale, y == c)
        np.testing.assert_allclose(weights[:, c], model.coef_[0] * scale, atol=1e-3)
        assert intercepts[c] == pytest.approx(model.intercept_[0], abs=1e-3)


def test_ridge_and_bayes_are_scikit_learns(data):
    X, y, Q = data[0].toarray(), data[1], data[2].toarray()
    pairs = (
        (members.Ridge(), RidgeClassifier()),
        (members.Bayes(), MultinomialNB(alpha=0.01, fit_prior=False)),
    )
    for ours, theirs in pairs:
        np.testing.assert_array_equal(ours.fit(X, y).predict(Q), theirs.fit(X, y).predict(Q))


def test_the_combiner_finds_true_weights_and_local_competence():
    rng = np.random.RandomState(0)
    scores, rates = rng.normal(size=(9000, 3, 3)).astype(np.float32), rng.rand(9000, 3)
    logits = 1.5 * scores[:, :, 0] + 2 * rates[:, 1:2] * scores[:, :, 1]  # the third is noise
    codes = (special.softmax(logits, axis=1).cumsum(axis=1) > rng.rand(9000, 1)).argmax(axis=1)
    combiner = Combiner().fit(scores, rates, codes, np.ones(9000, bool))
    np.testing.assert_allclose(combiner.by_class.mean(axis=0), [1.5, 0, 0], atol=0.15)
    np.testing.assert_allclose(combiner.local, [0, 2, 0], atol=0.25)


def test_it_beats_smart_and_is_calibrated():
    corpus = load_corpus("rotten_tomatoes").sample(1200)
    (X, y), (Q, truth) = ((corpus.texts[i::2], corpus.labels[i::2]) for i in (0, 1))
    plus = SmartPlusClassifier(models.MINILM).fit(X, y)
    smart = make_pipeline(bag_of_words(), SmartClassifier()).fit(X, y)
    shares = pickle.loads(pickle.dumps(plus)).predict_proba(Q)
    accuracy = np.mean(plus.classes_[shares.argmax(axis=1)] == truth)
    assert accuracy > smart.score(Q, truth) + 0.03
    assert shares.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_twins_share_an_inner_fold_and_are_not_neighbours():
    corpus = topics(120, 3)
    texts, labels = (
        [*corpus.texts, *(f" {t}\n" for t in corpus.texts)],
        np.r_[corpus.labels, np.roll(corpus.labels, 1)],
    )
    plus = SmartPlusClassifier(None)
    evidence = plus.fit_evidence(texts, labels)
    assert not (evidence.region.indices % 120 == np.arange(240)[:, None] % 120).any()
    np.testing.assert_allclose(evidence.scores[:120, :, 0], evidence.scores[120:, :, 0], atol=1e-4)
    assert all(not set(train % 120) & set(held % 120) for train, held in plus.panel_.splits)


def test_no_model_means_no_download(monkeypatch):
    monkeypatch.delattr(models, "revision")
    train, test = topics(), topics(seed=1)
    assert (
        SmartPlusClassifier(None).fit(train.texts, train.labels).score(test.texts, test.labels)
        > 0.8
    )


@pytest.mark.parametrize("sizes", [(1, 1), (5, 1), (12, 12, 1), (1, 1, 1)])
def test_classes_of_one_document(sizes):
    words = ["alpha beta", "gamma delta", "omega sigma"]
    labels = np.repeat([0, 3, -1][: len(sizes)], sizes)
    texts = [f"{words[c]} n{i}" for c, size in enumerate(sizes) for i in range(size)]
    plus = SmartPlusClassifier(None).fit(texts, labels)
    shares = plus.predict_proba([*words, ""])
    assert np.isfinite(shares).all() and plus.predict(words[:2]).tolist() == [0, 3]


def test_a_users_member_with_its_own_representation():
    # Only the case of the last word tells the classes apart, and built-in members ignore case.
    texts, labels = topics(160, signal=0).texts, np.arange(160) % 2
    texts = [
        text + (" END" if label else " end") for text, label in zip(texts, labels, strict=True)
    ]
    member = make_pipeline(
        CountVectorizer(lowercase=False, vocabulary=["END", "end"]), MultinomialNB()
    )
    plus = clone(SmartPlusClassifier(None, extra_members=[("case", member)])).fit(
        texts[:120], labels[:120]
    )
    table = plus.explain(texts[120:])
    assert table.groupby("member")["weight"].mean().idxmax() == "case"
    np.testing.assert_array_equal(table.groupby("document")["prediction"].first(), labels[120:])
    assert list(table) == list(SmartClassifier().fit(np.eye(8), labels[:8]).explain(np.eye(8)))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="Document 1 is None"):
        SmartPlusClassifier(None).fit(["a b", None], [0, 1])
    with pytest.raises(ValueError, match="same text"):
        SmartPlusClassifier(None).fit(["", " "], [0, 1])
