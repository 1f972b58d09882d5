from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from adclib import SmartClassifier, TunedClassifier, TunedSvmClassifier, bag_of_words
from adclib.fast.all_classes import fit_sgd
from adclib.fast.linear import Sgd
from adclib.fast.svm import KernelSvm
from adclib.matrices import canonical
from adclib.methods import members as pool
from adclib.methods import search
from adclib.splits import stratified_folds
from benchmarks import plain
from tests.conftest import topics

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def both_searches(name, X, y, grid=None):
    member = pool.member_for((name, grid or {}), X, 0)
    theirs = plain.search(name, y, n_jobs=None)
    theirs.param_grid = theirs.param_grid | (grid or {})
    results = theirs.fit(X, y).cv_results_
    expected = np.column_stack([results[f"split{fold}_test_score"] for fold in range(3)])
    return search.grid_scores(member, canonical(X), y, "exhaustive", 0), expected, theirs


@pytest.mark.parametrize("name", ["svm", "logistic", "naive_bayes"])
def test_the_search_is_grid_search_cv(name, data):
    ours, expected, theirs = both_searches(name, *data[:2])
    np.testing.assert_allclose(ours, expected, atol=0.011)  # one document on a boundary
    assert np.median(np.abs(ours - expected)) < 1e-12
    assert search.winner(ours) == theirs.best_index_


def test_sgd_on_two_classes_is_grid_search_cv(reviews):
    X = bag_of_words().fit_transform(reviews.texts)
    np.testing.assert_allclose(*both_searches("sgd", X, reviews.labels)[:2])


def test_small_forests_are_prefixes(data):
    np.testing.assert_allclose(
        *both_searches("random_forest", *data[:2], {"n_estimators": [3, 8]})[:2]
    )


def test_knn_candidates_share_their_searches():
    rng = np.random.RandomState(0)
    y = rng.randint(3, size=330)
    np.testing.assert_allclose(*both_searches("knn", rng.rand(330, 6) + np.eye(6)[y] / 2, y)[:2])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("dense", [False, True])
def test_the_svm_predicts_as_svc(kernel, dense, data):
    X, y, Q, _ = data
    expected = SVC(kernel=kernel, C=10).fit(X, y).predict(Q)
    ours = KernelSvm(kernel, 10).fit(X.toarray() if dense else canonical(X), y)
    np.testing.assert_array_equal(ours.predict(Q), expected)


@pytest.mark.parametrize(("loss", "penalty", "rate"), list(product(*pool.GRIDS["sgd"].values())))
def test_the_loop_takes_sgd_classifiers_steps(loss, penalty, rate):
    corpus = topics(60, 5)
    X, y = canonical(bag_of_words().fit_transform(corpus.texts)), np.arange(60) % 5
    # The "optimal" rate starts so high that rounding soon sends any two runs apart.
    epochs = 1 if rate == "optimal" else 4
    settings = {
        "loss": loss,
        "penalty": penalty,
        "learning_rate": rate,
        "eta0": 0.01,
        "max_iter": epochs,
    }
    expected = SGDClassifier(**settings, shuffle=False, tol=None).fit(X, y)
    weights, intercepts = fit_sgd(X, y, rng=SimpleNamespace(permutation=np.arange), **settings)
    tolerance = 1e-4 * np.abs(expected.coef_).max()
    np.testing.assert_allclose(weights.T, expected.coef_, atol=tolerance)
    np.testing.assert_allclose(intercepts, expected.intercept_, atol=tolerance)


@pytest.mark.parametrize("rate", ["constant", "adaptive", "invscaling"])
def test_the_loop_stops_where_sgd_classifier_does(rate):
    corpus = topics(600, 6)
    X, y = canonical(bag_of_words().fit_transform(corpus.texts)), corpus.labels
    expected = SGDClassifier("modified_huber", learning_rate=rate, eta0=0.01, random_state=0).fit(
        X, y
    )
    ours = Sgd("modified_huber", learning_rate=rate).fit(X, y)
    assert np.linalg.norm(ours.weights_.T - expected.coef_) < 0.1 * np.linalg.norm(expected.coef_)


@pytest.mark.parametrize("name", pool.FOUR)
def test_the_fast_search_tries_less_and_picks_well(name, monkeypatch):
    monkeypatch.setattr(search, "SAMPLE_FROM", 600)
    corpus = topics(1200, 4)
    X = canonical(bag_of_words().fit_transform(corpus.texts))
    fast, full = (
        search.grid_scores(pool.member_for(name, X, 0), X, corpus.labels, s, 0)
        for s in search.SEARCHES
    )
    tried = np.isfinite(fast)
    assert tried.mean() < 0.7
    np.testing.assert_array_equal(fast[tried], full[tried])
    assert full[search.winner(fast)].mean() > full.mean(axis=1).max() - 0.015


def test_past_the_limit_the_svm_is_linear_and_says_so(data, monkeypatch):
    X, y, Q, truth = data
    kernel = TunedSvmClassifier().fit(X, y)
    monkeypatch.setattr(pool, "KERNEL_LIMIT", X.shape[0] - 1)
    linear = TunedSvmClassifier().fit(X, y)
    assert "solver" not in kernel.best_params_ and linear.best_params_["solver"] == "liblinear"
    assert linear.score(Q, truth) > kernel.score(Q, truth) - 0.07
    assert SmartClassifier().fit(X, y).best_params_["svm"]["solver"] == "liblinear"


@pytest.mark.parametrize(
    "member",
    [
        (SVC(kernel="poly"), {"degree": [1, 3], "C": [0.1, 1]}),
        (SVC(class_weight={"class 0": 9}), [{"kernel": ["linear"]}, {"gamma": [0.1, 3]}]),
        (RandomForestClassifier(5, random_state=0), {"max_depth": [1, 9]}),
    ],
)
def test_any_other_estimator_and_grid_go_the_plain_way(member):
    corpus = topics(90, 3)
    X, y = bag_of_words().fit_transform(corpus.texts), corpus.labels
    theirs = GridSearchCV(*member, scoring="f1_macro", cv=stratified_folds(y, 3)).fit(X, y)
    ours = TunedClassifier(member, search="exhaustive").fit(X, y)
    np.testing.assert_allclose(ours.grid_scores_.mean(1), theirs.cv_results_["mean_test_score"])
    assert ours.best_params_ == theirs.best_params_


@pytest.mark.parametrize("grid", [{"kernel": ["poly"]}, {"gamma": [1]}])
def test_a_fast_path_refuses_what_it_does_not_know(grid):
    with pytest.raises(ValueError, match="of svm must be one of"):
        TunedClassifier(("svm", grid)).fit(np.eye(8), np.arange(8) % 2)


def test_the_search_never_sees_a_validation_document(data):
    X, y, _, _ = data
    tuned = TunedClassifier("naive_bayes", validation=0.36, search="exhaustive")
    tuned.set_params(twins_together=False).fit(X, y)
    rest = np.setdiff1d(np.arange(len(y)), tuned.validation_indices_)
    np.testing.assert_allclose(
        tuned.grid_scores_, both_searches("naive_bayes", X[rest], y[rest])[1]
    )
