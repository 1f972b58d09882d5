import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import KFold, LeaveOneOut, LeavePOut, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from adclib import (
    CosineNeighbors,
    MetaLazyClassifier,
    SmartClassifier,
    TunedClassifier,
    TunedSvmClassifier,
    bag_of_words,
)
from adclib.methods.members import GRIDS
from adclib.methods.regions import REGIONS, confidence
from adclib.methods.rules import RULES, Validated, weigh
from adclib.methods.smart import vote
from adclib.neighbors.cosine import Region
from benchmarks import plain
from tests.conftest import topics

POOL = [
    ("bayes", MultinomialNB()),
    ("ridge", RidgeClassifier()),
    ("tree", DecisionTreeClassifier(max_depth=6, random_state=0)),
    ("logistic", LogisticRegression()),
]


@parametrize_with_checks(
    [
        SmartClassifier(),
        TunedSvmClassifier(),
        TunedClassifier((RidgeClassifier(), {"alpha": [1, 2]})),
        CosineNeighbors(),
        MetaLazyClassifier(15, learner="logistic"),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("k", [1, 5, 1000])
def test_the_rules_match_a_plain_loop(rule, k, data):
    X, y, Q, _ = data
    smart = SmartClassifier(POOL, rule=rule, k=k).fit(X, y)
    held = smart.validation_indices_
    rest = np.setdiff1d(np.arange(len(y)), held)
    hits = np.column_stack([m.fit(X[rest], y[rest]).predict(X[held]) == y[held] for _, m in POOL])
    np.testing.assert_array_equal(smart.hits_, hits)
    assert len(held) == pytest.approx(0.36 * len(y), abs=len(smart.classes_) / 2)

    votes = np.column_stack([member.fit(X, y).predict(Q) for _, member in POOL])
    expected = []
    for cast, similarities in zip(votes, cosine_similarity(Q, X[held]), strict=True):
        near = np.argsort(-similarities.round(6), kind="stable")[:k]
        expected.append(plain.vote(rule, cast, similarities[near], near, hits, y[held]))
    np.testing.assert_array_equal(smart.predict(Q), expected)


@given(st.integers(0, 9999), st.sampled_from(list(RULES)), st.integers(1, 30))
def test_ties_and_fallbacks_match_a_plain_loop(seed, rule, members):
    rng = np.random.RandomState(seed)
    hits, labels = rng.rand(8, members) < 1 / (1 + members), rng.randint(4, size=8)
    similarities = -np.sort(-rng.choice([0, 0.25, 0.5], (20, 3)))
    region = Region(similarities, rng.rand(20, 8).argsort()[:, :3])
    votes = rng.randint(4, size=(20, members))
    past = Validated(hits, labels=labels)
    shares = vote(votes, weigh(rule, past, region), region, past, 4)
    expected = [
        plain.vote(rule, *query, hits, labels) for query in zip(votes, *region, strict=True)
    ]
    np.testing.assert_array_equal(shares.argmax(axis=1), expected)
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_explain_accounts_for_the_prediction(data):
    X, y, Q, _ = data
    smart = SmartClassifier(POOL).fit(X, y)
    table = smart.explain(Q)
    assert len(table) == 4 * Q.shape[0]
    np.testing.assert_array_equal(table.groupby("document")["prediction"].first(), smart.predict(Q))
    for row in table[table["neighbors"].map(len) > 0].head(40).itertuples():
        similarities = cosine_similarity(Q[[row.document]], X[row.neighbors])[0]
        hits = smart.hits_[smart.validation_indices_.searchsorted(row.neighbors)]
        earned, member = similarities @ hits, row.Index % 4
        np.testing.assert_allclose(row.similarities, similarities, atol=1e-6)
        assert row.hits == hits[:, member].sum()
        assert row.weight == pytest.approx(earned[member] / (earned.max() or 1), abs=1e-5)


def test_form_threads_and_backend_change_nothing(data):
    X, y, Q, _ = data
    expected = SmartClassifier().fit(X, y).predict(Q)
    wide = sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for rows, options in [(X.toarray(), {}), (wide, {"n_jobs": 2}), (X, {"backend": "torch"})]:
        np.testing.assert_array_equal(SmartClassifier(**options).fit(rows, y).predict(Q), expected)


def test_six_members_in_a_pickled_pipeline(monkeypatch):
    monkeypatch.setitem(GRIDS["random_forest"], "n_estimators", [5, 10])
    train, test = topics(), topics(seed=1)
    model = make_pipeline(bag_of_words(), SmartClassifier("six")).fit(train.texts, train.labels)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(test.texts), model.predict_proba(test.texts))
    assert model[-1].hits_.shape[1] == 6 and model.score(test.texts, test.labels) > 0.75


@pytest.mark.parametrize("names", [[-1, 1, 5], [0, 3, 7], ["b", "NA", "a"]])
def test_labels_come_back_even_from_a_class_of_one(names):
    X, y = np.repeat(np.eye(3), [9, 9, 1], axis=0), np.repeat(names, [9, 9, 1])
    assert SmartClassifier().fit(X, y).predict(np.eye(3)[:2]).tolist() == names[:2]
    constant = [("constant", DummyClassifier(strategy="constant", constant=names[1]))]
    assert SmartClassifier(constant).fit(X, y).predict([[0, 1, 0]]).tolist() == [names[1]]


def test_negative_features():
    rng = np.random.RandomState(0)
    X, y = rng.normal(size=(60, 4)), np.arange(60) % 2
    assert SmartClassifier().fit(X, y).best_params_["naive_bayes"] == {"distribution": "gaussian"}
    with pytest.raises(ValueError, match="member 'bayes' failed: Negative values"):
        SmartClassifier(POOL).fit(X, y)


@pytest.mark.parametrize("splitter", [LeaveOneOut(), KFold(3, shuffle=True, random_state=0)])
def test_any_splitter_fills_the_hit_matrix(splitter, data):
    X, y = data[0][::9], data[1][::9]
    smart = SmartClassifier(POOL[:1], validation=splitter).fit(X, y)
    expected = cross_val_predict(MultinomialNB(), X, y, cv=splitter) == y
    np.testing.assert_array_equal(smart.hits_[:, 0], expected)


def test_leave_p_out_averages_a_documents_hits():
    # The majority of the other three is "a" unless the pair held out is two of the three "a".
    smart = SmartClassifier([("majority", DummyClassifier())], validation=LeavePOut(2))
    np.testing.assert_allclose(
        smart.fit(np.eye(5), list("aaabb")).hits_[:, 0], [0.5, 0.5, 0.5, 0, 0]
    )


@pytest.mark.parametrize("region", REGIONS)
def test_regions_by_hand(region, data):
    X, y, Q, _ = data
    smart = SmartClassifier(POOL, region=region).fit(X, y)
    V = X[smart.validation_indices_]
    worth = cosine_similarity(Q, V)
    if region == "potential":
        worth = np.exp(-(2 - 2 * worth))
    if region == "kmeans":
        clusters = KMeans(round(V.shape[0] ** 0.5), n_init=1, random_state=0).fit(normalize(V))
        worth *= clusters.predict(Q)[:, None] == clusters.labels_
    if region == "decision":
        votes = np.column_stack([member.predict(Q) for member in smart.members_.values()])
        alike = (votes[:, None] == smart.classes_[smart.past_.votes]).sum(axis=2)
        lengths = [np.sqrt(4 + (rows.getnnz(axis=1) > 0) / 4) for rows in (Q, V)]
        worth = (alike + worth / 4) / np.outer(*lengths)
    if region in ("knn", "decision"):
        worth *= np.argsort(np.argsort(-worth.round(6), kind="stable")) < 5
    earned = np.where(worth.any(axis=1, keepdims=True), worth @ smart.hits_, 1)
    expected = earned / np.maximum(earned.max(axis=1, keepdims=True), 1e-12)
    np.testing.assert_allclose(smart.explain(Q)["weight"], expected.ravel(), atol=1e-4)


def test_criteria_by_hand(data):
    # The member is right exactly when it is sure.
    sure = np.array([[[0.45, 0.55]], [[0.05, 0.95]], [[0.75, 0.25]]])
    past = Validated(np.array([[0], [1]]), probabilities=sure[:2])
    np.testing.assert_allclose(confidence(past, sure).ravel(), [0, 1, 0.5])
    X, y, Q, _ = data
    smart = SmartClassifier(POOL).fit(X, y)
    hits, sure, both = (
        smart.set_params(competence=kind).explain(Q)["weight"].to_numpy().reshape(-1, 4)
        for kind in ("hits", "confidence", "both")
    )
    expected = hits * sure / np.maximum((hits * sure).max(axis=1, keepdims=True), 1e-300)
    np.testing.assert_allclose(both, expected)
    assert not np.allclose(hits, sure)


def test_a_readers_rule_sees_one_region_of_real_neighbours():
    hits, seen = np.array([[1, 0], [0, 1], [1, 1]], dtype=bool), []
    region = Region(np.array([[0.5, 0.25, 0], [0, 0, 0]]), np.array([[0, 1, 2], [0, 1, 2]]))

    def squared(hits, similarities):
        seen.append(hits.shape)
        return similarities**2 @ hits

    assert weigh(squared, Validated(hits), region).tolist() == [[1, 0.25], [1, 1]] and seen == [
        (2, 2)
    ]
    for wrong in (lambda h, s: s.sum(), lambda h, s: -h.sum(axis=0), lambda h, s: h[0] * np.nan):
        with pytest.raises(ValueError, match="each of the 2 members"):
            weigh(wrong, Validated(hits), region)


def test_the_region_may_change_after_the_fit(data):
    X, y, Q, _ = data
    changed = SmartClassifier(POOL).fit(X, y).set_params(region="decision")
    fresh = SmartClassifier(POOL, region="decision").fit(X, y)
    np.testing.assert_array_equal(changed.predict_proba(Q), fresh.predict_proba(Q))


@pytest.mark.parametrize(
    "options",
    [
        {"rule": "x"},
        {"k": 0},
        {"pool": "five"},
        {"pool": []},
        {"validation": 1},
        {"search": "x"},
        {"region": "x"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        SmartClassifier(**options).fit(np.eye(8), np.arange(8) % 2)
