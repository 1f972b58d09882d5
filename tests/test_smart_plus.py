import pickle

import numpy as np
import pytest
from scipy import special
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from adclib import SmartClassifier, SmartPlusClassifier, load_corpus
from adclib.representations import models
from tests.conftest import topics


@pytest.fixture(scope="module")
def reviews():
    corpus = load_corpus("rotten_tomatoes").sample(1000)
    return [(corpus.texts[i::2], corpus.labels[i::2]) for i in (0, 1)]


@pytest.fixture(scope="module")
def plus(reviews):
    return SmartPlusClassifier(models.MINILM, tune=False).fit(*reviews[0])


def test_embeddings_help_and_confidence_is_honest(plus, reviews):
    (X, y), (Q, truth) = reviews
    shares = pickle.loads(pickle.dumps(plus)).predict_proba(Q)
    accuracy = np.mean(plus.classes_[shares.argmax(axis=1)] == truth)
    assert accuracy > SmartPlusClassifier(None).fit(X, y).score(Q, truth) + 0.03
    assert shares.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
    assert plus.oof_right_.mean() == pytest.approx(accuracy, abs=0.05)
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_the_combiner_can_be_written_out(plus, reviews):
    Q = reviews[1][0][:40]
    logits = (plus.member_scores(Q) * plus.combiner_.weights).sum(axis=2) + plus.combiner_.bias
    stages = plus.stages(Q)
    np.testing.assert_allclose(special.softmax(logits, axis=1), stages["calibrated"], atol=1e-5)
    np.testing.assert_array_equal(stages["SMART+"], plus.predict_proba(Q))
    for shares in stages.values():
        np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_no_model_means_no_download(monkeypatch):
    monkeypatch.delattr(models, "revision")
    train, test = topics(), topics(seed=1)
    plus = SmartPlusClassifier(None).fit(train.texts, train.labels)
    assert plus.score(test.texts, test.labels) > 0.8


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
