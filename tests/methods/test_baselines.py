import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from transformers import AutoModel

from adclib import FineTunedBertClassifier, MetaLazyClassifier, bag_of_words
from adclib.fast import weak_learners
from adclib.fast.knn import Knn
from adclib.matrices import canonical
from adclib.methods import metalazy
from adclib.metrics import macro_f1
from adclib.representations import models
from adclib.splits import holdout
from benchmarks import plain
from tests.conftest import topics


@pytest.fixture(scope="module")
def rows():
    train, test, vectorizer = topics(300, 4), topics(40, 4, seed=1), bag_of_words()
    return (
        canonical(vectorizer.fit_transform(train.texts)),
        train.labels,
        canonical(vectorizer.transform(test.texts)),
    )


@pytest.mark.parametrize("weighting", metalazy.WEIGHTINGS)
@pytest.mark.parametrize("learner", ["logistic", "naive_bayes"])
def test_metalazy_matches_a_plain_loop(learner, weighting, rows):
    X, y, Q = rows
    ours = MetaLazyClassifier(30, learner=learner, weighting=weighting).fit(X, y)
    expected = plain.metalazy(X, y, Q, learner, ours.learner_.setting, 30, weighting)
    assert ours.predict(Q).tolist() == expected.tolist()


def test_metalazys_trees_match_a_plain_loop_unless_their_vote_is_close(rows):
    X, y, Q = rows
    ours = MetaLazyClassifier(30, learner="extra_trees").fit(X, y)
    expected = plain.metalazy(X, y, Q, "extra_trees", ours.learner_.setting, 30, "inverse")
    second, first = np.sort(ours.predict_proba(Q))[:, -2:].T
    clear = first - second > 0.25
    assert clear.sum() >= 20 and (ours.predict(Q) == expected)[clear].all()


@pytest.mark.parametrize("density", [0.15, 1])
@pytest.mark.parametrize("empty", [0, 100])
def test_the_querys_branches_vote_like_whole_extra_trees(density, empty):
    rng = np.random.RandomState(0)
    X = (rng.rand(70, 16) - 0.3) * (rng.rand(70, 16) < density)
    y = (X[:60, 0] > 0.1) + (X[:60, 1] < 0).astype(int)
    X[1], y[:2] = X[0], [0, 1]  # twins that no split can part
    X, weights = canonical(sparse.csr_array(np.pad(X, ((0, 0), (0, empty))))), rng.rand(60) + y
    forest = ExtraTreesClassifier(
        2000, max_features="log2", class_weight="balanced", random_state=0
    )
    queries = X[[0, *range(60, 70)]]
    expected = forest.fit(X[:60], y, weights).predict_proba(queries)
    learner = weak_learners.WeakLearner("extra_trees", 2000, 0)
    ours = [learner.shares(X[:60], y, weights, queries[[row]])[0] for row in range(11)]
    np.testing.assert_allclose(ours, expected, atol=0.05)  # three standard errors


def test_rows_sorted_by_class_do_not_bias_tied_neighbours():
    X, y = np.eye(101)[:100], np.repeat([0, 1], 50)
    for model in (MetaLazyClassifier(40, learner="naive_bayes"), Knn(40)):
        assert model.fit(X, y).predict_proba(np.eye(101)[100:]).max() < 0.7


@pytest.mark.parametrize("name", ["logistic", "naive_bayes"])
def test_the_quick_learners_give_scikit_learns_probabilities(name, data):
    X, y, Q = (
        canonical(data[0][::3]),
        np.unique(data[1][::3], return_inverse=True)[1],
        canonical(data[2]),
    )
    weights = np.random.RandomState(0).rand(len(y)) + y
    model = LogisticRegression(C=10, class_weight="balanced", tol=1e-8, max_iter=999)
    model = model if name == "logistic" else MultinomialNB(alpha=10)
    ours = weak_learners.WeakLearner(name, 10, 0).shares(X, y, weights, Q)
    np.testing.assert_allclose(ours, model.fit(X, y, weights).predict_proba(Q), atol=2e-3)


@pytest.mark.parametrize("learner", ["logistic", "extra_trees"])
def test_a_label_depends_on_neither_batch_nor_workers(learner, rows):
    X, y, Q = rows
    model = MetaLazyClassifier(30, learner=learner).fit(X, y)
    together = model.predict_proba(Q)
    np.testing.assert_array_equal(model.predict_proba(Q[[7, 3]]), together[[7, 3]])
    np.testing.assert_array_equal(model.set_params(n_jobs=2).predict_proba(Q), together)


def test_pairs_by_hand():
    X = sparse.csr_array([[0.2, 0.6, 0.0], [0.4, 0.0, 0.8]])
    added = metalazy.with_pairs(X, np.array([[0, 1], [0, 2]])).toarray()[:, 3:]
    np.testing.assert_allclose(added, [[0.4, 0], [0, 0.6]])
    query = sparse.csr_array([[100.0, *[1] * 60]])
    assert [len(metalazy.draw_pairs(query, n, 0)) for n in (0, 1, 3)] == [0, 1, 3]
    assert (metalazy.draw_pairs(query, 10, 0) == 0).any(axis=1).mean() > 0.6


@given(st.integers(0, 999), st.floats(0, 1))
def test_pairs_are_the_dense_columns(seed, density):
    rng = np.random.RandomState(seed)
    X = rng.rand(5, 6) * (rng.rand(5, 6) < density)
    pairs = np.array([rng.choice(6, 2, replace=False) for _ in range(4)])
    added = X[:, pairs].mean(axis=2) * X[:, pairs].all(axis=2)
    ours = metalazy.with_pairs(sparse.csr_array(X), pairs)
    np.testing.assert_allclose(ours.toarray(), np.hstack([X, added]))


@pytest.mark.parametrize("learner", weak_learners.LEARNERS)
def test_documents_without_terms_get_even_shares(learner):
    model = MetaLazyClassifier(learner=learner).fit(np.zeros((6, 3)), [0, 1] * 3)
    np.testing.assert_allclose(model.predict_proba([[0, 0, 0], [1, 2, 0]]), 0.5, atol=1e-3)


def test_a_pair_is_drawn_in_proportion_to_its_weights():
    query = sparse.csr_array([[1.0, 2, 7]])
    drawn = [metalazy.draw_pairs(query, 1, seed)[0].tolist() for seed in range(3000)]
    shares = [drawn.count(pair) / 3000 for pair in ([0, 1], [0, 2], [1, 2])]
    by_hand = [0.1 * 2 / 9 + 0.2 / 8, 0.1 * 7 / 9 + 0.7 / 3, 0.2 * 7 / 8 + 0.7 * 2 / 3]
    np.testing.assert_allclose(shares, by_hand, atol=0.025)


def test_a_duplicate_weighs_most_and_agreeing_neighbours_need_no_fit(monkeypatch):
    weights = metalazy.neighbor_weights(np.array([1, 0.9, 0.5]), "inverse")
    np.testing.assert_allclose(weights, np.array([1000, 10, 2]) * 3 / 1012)
    model = MetaLazyClassifier(2, learner="logistic").fit(np.eye(2)[[0, 0, 1, 1]], [3, 3, -1, -1])
    monkeypatch.delattr(weak_learners.WeakLearner, "shares")
    assert model.predict(np.eye(2)).tolist() == [3, -1]


def test_the_learner_that_fits_the_data_is_chosen():
    bits = np.random.RandomState(0).randint(2, size=(120, 2))
    model = MetaLazyClassifier().fit(bits + 1, bits[:, 0] ^ bits[:, 1])  # no line separates XOR
    assert model.learner_.name == "extra_trees"


def test_fine_tuning_changes_the_encoder_and_learns():
    # The label lies in a made-up word, so pretraining cannot have taught it.
    things = [
        f"{a} {b}"
        for a in ("red", "old", "big", "new", "wet", "odd")
        for b in ("cat", "bus", "tea", "map", "hat")
    ]
    texts = np.array([f"the {thing} is {word}" for thing in things for word in ("zorp", "blick")])
    labels = np.array(["z", "b"] * len(things))
    bert = FineTunedBertClassifier(
        models.MINILM,
        epochs=6,
        patience=1,
        learning_rate=2e-4,
        batch_size=8,
        validation=0.2,
        max_tokens=8,
    )
    state = torch.get_rng_state()
    bert.fit(texts[:44], labels[:44])
    assert torch.equal(state, torch.get_rng_state())
    assert pickle.loads(pickle.dumps(bert)).score(texts[44:], labels[44:]) == 1

    before, after = models.load(AutoModel.from_pretrained, models.MINILM), bert.network_.base_model
    for name in ("embeddings.LayerNorm.weight", "encoder.layer.0.attention.self.query.weight"):
        assert (before.state_dict()[name] - after.state_dict()[name]).abs().max() > 1e-4


def test_fine_tuning_stops_early_and_keeps_its_best_epoch(reviews):
    texts, noise = reviews.texts[:48], np.random.RandomState(0).randint(2, size=48)
    bert = FineTunedBertClassifier(
        models.MINILM, epochs=30, patience=1, validation=0.3, max_tokens=12
    )
    history = bert.fit(texts, noise).history_
    held = holdout(noise, 0.3, 0)[1]
    assert len(history) < 30 and bert.n_truncated_ > 20
    assert macro_f1(noise[held], bert.predict(texts[held])) == history[-2][0] >= history[-1][0]
    loss = -np.log(bert.predict_proba(texts[held])[np.arange(len(held)), noise[held]]).mean()
    assert loss == pytest.approx(history[-2][1], abs=1e-5)
