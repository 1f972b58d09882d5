import os
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from adclib import Corpus, CorpusError, SmartClassifier, bag_of_words, evaluate
from adclib.methods.members import FOUR
from adclib.runs import cache, fingerprint, jobs, member_jobs
from adclib.runs.folds import make_folds
from adclib.study import climb
from adclib.study.params import resolve
from adclib.study.session import Study
from tests.conftest import topics, write_corpus

calls = []


def counted(fold, size, fail_on=None):
    if fold.number == fail_on and "may fail" in calls:
        raise KeyboardInterrupt
    calls.append(fold.number)
    return {"values": np.full(size, fold.number)}


def hoarding(fold):
    if fold.number > 2:
        calls.append(np.ones(45_000_000))  # stays in the worker, as a loaded model does
        time.sleep(1.1)  # joblib looks at a worker's memory once a second
    return {"worker": os.getpid()}


@pytest.fixture
def study(tmp_path, empty_cache):
    path = str(write_corpus(tmp_path / "topics.csv", topics(200, 3, signal=0.15)))
    return lambda **given: Study(resolve({"dataset": path, "folds": 4, "n_jobs": 1} | given))


def test_evaluate_is_cross_val_predict(reviews):
    model = make_pipeline(bag_of_words(), MultinomialNB())
    results = evaluate(reviews, {"bayes": model}, folds=4)
    splits = [(fold.train, fold.test) for fold in results.folds]
    expected = cross_val_predict(model, reviews.texts, reviews.labels, cv=splits)
    assert results.predictions.sort_values("document")["prediction"].tolist() == expected.tolist()
    scores = [f1_score(reviews.labels[test], expected[test], average="macro") for _, test in splits]
    np.testing.assert_allclose(results.scores["macro_f1"], scores)


def test_a_worker_that_grew_is_replaced_without_a_warning():
    folds = make_folds(topics(40, 2), 7)
    with warnings.catch_warnings(record=True, action="always") as shown:
        (done,) = jobs.run([jobs.Job(hoarding)], folds, "", cached=False, n_jobs=2)
    assert len({int(arrays["worker"]) for arrays in done}) > 2 and not shown


def test_twins_cross_folds_only_when_asked():
    corpus = topics(40, 2).subset(np.tile(np.arange(40), 2))
    for together in (True, False):
        folds = make_folds(corpus, 5, twins_together=together)
        assert any(set(f.texts[0]) & set(f.texts[1]) for f in folds) != together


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


@pytest.mark.parametrize(
    "options",
    [{"rule": "vm", "k": 1}, {"rule": "pa", "k": 30}, {"region": "kmeans", "competence": "both"}],
)
def test_what_chapters_derive_is_what_the_estimator_predicts(options, study):
    opened = study()
    expected = opened.evaluate({"it": make_pipeline(bag_of_words(), SmartClassifier(**options))})
    if "region" in options:
        derived = climb.future_work(opened, opened.pool()).only("kmeans both")
    else:
        six = study(pool="six", forest_trees=[3]).pool()
        derived = six.only(FOUR).smart(options["k"], [options["rule"]])
    assert derived.predictions["prediction"].tolist() == expected.predictions["prediction"].tolist()


def test_the_cache_resumes_and_follows_data_and_settings(empty_cache):
    folds, job = make_folds(topics(30, 2), 3), jobs.Job(counted, {"size": 2, "fail_on": 3})

    def computed(job=job, folds=folds):
        calls.clear()
        results = jobs.run([job], folds, "")[0]
        assert [result["values"][0] for result in results] == [1, 2, 3]
        return list(calls)

    calls[:] = ["may fail"]
    with pytest.raises(KeyboardInterrupt):
        jobs.run([job], folds, "")
    assert computed() == [3] and computed() == []
    damaged = next(empty_cache.rglob("*.npz"))
    damaged.write_bytes(damaged.read_bytes()[:99])
    assert len(computed()) == 1
    assert computed(job=jobs.Job(counted, {"size": 3})) == [1, 2, 3]
    assert computed(folds=make_folds(topics(30, 2), 3, seed=1)) == [1, 2, 3]
    assert computed(folds=make_folds(topics(30, 2, signal=0.5), 3)) == [1, 2, 3]


def test_a_failed_write_leaves_nothing(empty_cache):
    with pytest.raises(ValueError, match="pickle"):
        cache.store("key", {"fine": np.ones(3), "object": np.array([None])})
    assert not list((empty_cache / "fits").iterdir())


@pytest.mark.parametrize(
    ("module", "edit", "kept"),
    [
        ("adclib.fast.svm", b"\nCELLS_PER_BLOCK = 1\n", False),
        ("adclib.fast.sgd_loop", b"\nALPHA = 1\n", False),
        ("adclib.representations.words", b"\nWORD = None\n", False),
        ("adclib.fast.svm", b"\n# A remark.\n", True),
        ("adclib.methods.competence", b"\nTIE_BREAK = 0\n", True),
        ("adclib.study.plots", b"\nMARKERS = ''\n", True),
    ],
)
def test_only_a_related_edit_changes_the_key(module, edit, kept, monkeypatch):
    job = jobs.Job(member_jobs.fit_member)
    before = job.identity
    monkeypatch.setitem(fingerprint.SOURCES, module, fingerprint.SOURCES[module] + edit)
    assert (job.identity == before) == kept


def test_a_worker_with_other_code_is_refused():
    with pytest.raises(RuntimeError, match="other code"):
        jobs.run_fold(make_folds(topics(), 2)[0], {0: jobs.Job(counted)}, ["another identity"])


def assert_same_fits(ours, theirs):
    for a, b in zip(ours.fits, theirs.fits, strict=True):
        for name in ("votes", "hits", "margins"):
            np.testing.assert_array_equal(a.stacked(name), b.stacked(name))
        np.testing.assert_array_equal(a.region(9), b.region(9))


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
    store, once = cache.store, threading.Lock()

    def store_then_kill(key, arrays):
        store(key, arrays)
        if once.acquire(blocking=False):
            killed.append([len(w.processing) for w in cluster.scheduler.workers.values()])
            workers[0].kill()

    monkeypatch.setattr(cache, "store", store_then_kill)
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
