import os
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from adclib import Corpus, CorpusError, Method, SmartClassifier, bag_of_words, evaluate
from adclib.methods.members import FOUR
from adclib.runs import evaluation
from adclib.runs.folds import make_folds
from tests.conftest import topics

BAYES = make_pipeline(bag_of_words(), MultinomialNB())
pytestmark = pytest.mark.usefixtures("empty_cache")


def answers(results):
    return results.predictions.sort_values("document")["prediction"].tolist()


@pytest.mark.parametrize("folds", [4, KFold(3, shuffle=True, random_state=1)])
def test_evaluate_is_cross_val_predict(folds, reviews):
    results = evaluate(reviews, {"bayes": BAYES}, folds)
    splits = [(fold.train, fold.test) for fold in results.folds]
    cv = splits if folds == 4 else folds
    expected = cross_val_predict(BAYES, reviews.texts, reviews.labels, cv=cv)
    assert answers(results) == expected.tolist()
    scores = [f1_score(reviews.labels[test], expected[test], average="macro") for _, test in splits]
    np.testing.assert_allclose(results.scores["macro_f1"], scores)
    assert results.summary().loc["bayes", "macro sd"] == round(100 * np.std(scores, ddof=1), 2)


def test_several_folds_get_the_corrected_t_test_and_holm(reviews):
    methods = {"bayes": BAYES, "guess": DummyClassifier(), "same": BAYES}
    results = evaluate(reviews, methods, 5)
    tests, scores = results.compare(), results.by_fold()
    t = stats.ttest_rel(scores["bayes"], scores["guess"]).statistic / (1 + 5 / 4) ** 0.5
    p = 2 * stats.t.sf(t, 4)
    np.testing.assert_allclose(tests[["p", "Holm p"]], [[p, 2 * p], [1, 1]], atol=6e-5)
    assert tests["verdict"].tolist() == ["better", "not significant"]


def test_a_corpus_keeps_its_own_split_and_gets_mcnemar_and_intervals():
    corpus = topics(200, 2, signal=0.08)
    corpus.test = np.arange(200) >= 140
    results = evaluate(corpus, {"guess": DummyClassifier(), "bayes": BAYES})
    assert [fold.test.tolist() for fold in results.folds] == [list(range(140, 200))]
    right = BAYES.fit(corpus.texts[:140], corpus.labels[:140]).predict(corpus.texts[140:])
    right, guessed = right == corpus.labels[140:], corpus.labels[140:] == "class 0"
    p = stats.binomtest(sum(right & ~guessed), sum(right != guessed)).pvalue
    (test,) = results.compare().itertuples()
    assert (test.test, test.p, test.difference < 0) == ("McNemar", round(p, 4), True)
    row = results.summary().loc["bayes"]
    assert row["micro low"] < row["micro-F1"] == round(100 * right.mean(), 2) < row["micro high"]
    assert len(evaluate(corpus, {"bayes": BAYES}, 4).folds) == 4


def test_twins_cross_folds_only_when_asked_and_never_in_silence():
    corpus, guess = topics(40, 2).subset(np.tile(np.arange(40), 2)), {"guess": DummyClassifier()}
    for folds, together in [(5, True), (5, False), (GroupKFold(3), True)]:
        made = evaluate(corpus, guess, folds, twins_together=together).folds
        assert any(set(f.texts[0]) & set(f.texts[1]) for f in made) != together
    with pytest.warns(UserWarning, match="have a twin"):
        evaluate(corpus, guess, ShuffleSplit(1, random_state=0))
    with pytest.raises(CorpusError, match="that it trains on"):
        evaluate(corpus, guess, [(np.arange(50), np.arange(49, 80))])


def test_no_step_sees_a_test_document():
    def vocabulary(model, queries):
        return {"columns": queries.shape[1]}

    corpus = Corpus([f"w{i}" for i in range(20)], np.arange(20) % 2)
    method = Method(make_pipeline(bag_of_words(min_df=1), MultinomialNB()), vocabulary)
    outcomes = evaluate(corpus, {"it": method}, 4).outcomes["it"]
    assert [outcome["columns"] for outcome in outcomes] == [15] * 4


def test_a_shared_first_step_is_safe_from_a_later_one_that_writes_in_place():
    def erase(X):
        X.data[:] = 0
        return X

    corpus, erasing = topics(), make_pipeline(bag_of_words(), FunctionTransformer(erase), BAYES[1])
    together = evaluate(corpus, {"erasing": erasing, "bayes": BAYES}, 3, cache=False)
    assert answers(together.only("bayes")) == answers(evaluate(corpus, {"bayes": BAYES}, 3))


def test_an_estimator_without_a_seed_gets_the_runs():
    corpus, sgd = topics(signal=0.1), {"sgd": make_pipeline(bag_of_words(), SGDClassifier())}
    splits, state = list(KFold(2).split(corpus.texts)), np.random.get_state()[1].copy()
    runs = [answers(evaluate(corpus, sgd, splits, seed=s, cache=s == 1)) for s in (0, 0, 1)]
    assert runs[0] == runs[1] != runs[2] and (np.random.get_state()[1] == state).all()


class Hoarding(DummyClassifier):
    def fit(self, X, y):
        sys.hoard = [np.ones(45_000_000)] if hasattr(sys, "hoard") else []  # as a model does
        time.sleep(1.1 * len(sys.hoard))  # joblib looks at a worker's memory once a second
        return super().fit(X, y)


def test_a_worker_that_grew_is_replaced_without_a_warning():
    method = Method(Hoarding(), lambda *_: {"worker": os.getpid()})
    with warnings.catch_warnings(record=True, action="always") as shown:
        done = evaluate(topics(40, 2), {"it": method}, 5, n_jobs=2).outcomes["it"]
    assert len({int(arrays["worker"]) for arrays in done}) > 2 and not shown


def test_a_class_of_one_is_reported_once():
    corpus = topics(60, 2)
    corpus.labels[0] = "rare"
    with pytest.warns(UserWarning, match="'rare': 1") as warned:
        results = evaluate(corpus, {"smart": make_pipeline(bag_of_words(), SmartClassifier())}, 3)
    assert len(warned) == 1 and len(results.predictions) == 60


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("a" * 12, "only one class"),
        ("abcdefghijkl", "identifiers"),
        ("abab", "too few for 5"),
        ("a" * 11 + "b", "'b' needs"),
    ],
)
def test_hopeless_corpora_get_one_sentence(labels, cause):
    with pytest.raises(CorpusError, match=cause):
        make_folds(Corpus([f"text {i}" for i in range(len(labels))], list(labels)), 5)


@pytest.mark.parametrize(("rule", "k"), [("vm", 1), ("pa", 30), ("ps", 5)])
def test_what_chapters_derive_is_what_the_estimator_predicts(rule, k, study):
    smart = make_pipeline(bag_of_words(), SmartClassifier(rule=rule, k=k))
    derived = study(pool="six", forest_trees=[3]).pool(FOUR).smart(k, [rule])
    assert answers(derived) == answers(study().run({"it": smart}))


def test_the_references_by_hand(study):
    pool = study().pool()
    votes, found = (
        results.predictions.pivot(index=["fold", "document", "label"], columns="method")
        for results in (pool.fits.only(*pool.names), pool.references())
    )
    votes, found, labels = votes["prediction"], found["prediction"], votes.index.get_level_values(2)
    assert ((found["Oracle"] == labels) == votes.eq(labels, axis=0).any(axis=1)).all()
    clear = votes.mode(axis=1).count(axis=1) == 1
    assert (found["Plain vote"] == votes.mode(axis=1)[0])[clear].all()
    for fold, best in pool.table("hits").groupby("fold").mean().idxmax(axis=1).items():
        assert (found.loc[fold, "Best member"] == votes.loc[fold, best]).all()


def assert_same_fits(ours, theirs):
    for part in ("predictions", "hits"):
        assert ours.table(part).equals(theirs.table(part))
    for fold in ours.fits.folds:
        np.testing.assert_array_equal(ours.region(fold, 9), theirs.region(fold, 9))


def test_workers_change_nothing(study, tmp_path, monkeypatch):
    alone = study().pool()
    monkeypatch.setenv("ADCLIB_CACHE", str(tmp_path / "second"))
    assert_same_fits(study(n_jobs=2).pool(), alone)


def test_a_cluster_equals_a_local_run_though_a_worker_dies(study, tmp_path, monkeypatch):
    settings = {"folds": 8, "search": "exhaustive"}
    local, killed = study(**settings).pool(), []
    monkeypatch.setenv("ADCLIB_CACHE", str(tmp_path / "client"))
    cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None)
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
    elsewhere = os.environ | {"ADCLIB_CACHE": str(tmp_path / "workers")}
    workers = [subprocess.Popen(command, env=elsewhere) for _ in range(2)]
    store, once = evaluation.store, threading.Lock()

    def store_then_kill(key, arrays):
        store(key, arrays)
        if once.acquire(blocking=False):
            killed.append([len(w.processing) for w in cluster.scheduler.workers.values()])
            workers[0].kill()

    monkeypatch.setattr(evaluation, "store", store_then_kill)
    try:
        with cluster:
            with Client(cluster) as client:
                client.wait_for_workers(2, timeout=60)
            remote = study(**settings, scheduler=cluster.scheduler_address).pool()
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    assert min(killed[0]) > 0  # both were busy when one died
    assert not (tmp_path / "workers").exists()
    assert_same_fits(remote, local)
