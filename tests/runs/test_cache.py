"""No stale result, and no needless fit."""

import errno
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from adclib import Method, SmartPlusClassifier, TunedClassifier, bag_of_words, evaluate
from adclib.representations import models
from adclib.runs import cache, evaluation, fitting
from adclib.runs.folds import make_folds
from tests.conftest import topics

BAYES = make_pipeline(bag_of_words(), MultinomialNB())


@pytest.fixture
def fits(monkeypatch, empty_cache):
    """Runs methods, and gives the numbers of the folds that were really fitted."""
    done = []

    def counted(fold, tasks, job):
        done.append(fold.number)
        return fitting.fit_fold(fold, tasks, job)

    def run(method=BAYES, corpus=None, **options):
        done.clear()
        run.results = evaluate(corpus or topics(30, 2), {"it": method}, 3, **options)
        return list(done)

    monkeypatch.setattr(evaluation, "fit_fold", counted)
    return run


def key(value):
    return cache.key_of(value, make_folds(topics(30, 2), 2)[0])


def test_values_that_print_alike_have_keys_of_their_own():
    values = [1, "1", 1.0, True, None, "None", [1], (1,), {1}, np.array([1]), np.array([1.0])]
    assert len({key([value]) for value in values}) == len(values)


def test_a_key_is_the_same_in_another_process():
    code = "from tests.runs.test_cache import *; print(key([BAYES, TunedClassifier()]))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == [key([BAYES, TunedClassifier()])]


def test_a_key_follows_our_source_the_libraries_and_the_default_encoder(monkeypatch):
    plus, keys = SmartPlusClassifier(language="english"), set()
    for owner, name, value in [
        (models, "revision", lambda model: "first"),
        (models, "revision", lambda model: "second"),
        (cache, "CODE", "edited"),
        (sklearn, "__version__", "0.1"),
    ]:
        monkeypatch.setattr(owner, name, value)
        keys.add(key([plus, BAYES]))
    assert len(keys - {""}) == 4


def test_the_cache_resumes_and_follows_data_and_settings(fits, empty_cache):
    assert fits() == [1, 2, 3] and fits() == [] and fits(cache=False) == [1, 2, 3]
    expected = fits.results.predictions
    for damage in (lambda b: b[:99], lambda b: b"", lambda b: b[:200] + bytes(40) + b[240:]):
        entry = next(empty_cache.rglob("*.npz"))
        entry.write_bytes(damage(entry.read_bytes()))
        assert len(fits()) == 1 and fits.results.predictions.equals(expected)
    assert fits(make_pipeline(bag_of_words(), MultinomialNB(alpha=2))) == [1, 2, 3]
    assert fits(seed=1) == fits(corpus=topics(30, 2, signal=0.5)) == [1, 2, 3]


def test_an_interrupted_run_keeps_its_finished_folds(fits, monkeypatch):
    def stop(fold, tasks, job):
        return fitting.fit_fold(fold, tasks, job) if fold.number < 3 else sys.exit()

    with monkeypatch.context() as patch:
        patch.setattr(evaluation, "fit_fold", stop)
        with pytest.raises(SystemExit):
            fits()
    assert fits() == [3]


def unchanged(texts):
    return texts


class Mine(MultinomialNB):
    pass


def test_a_fit_that_holds_a_readers_code_is_not_cached(fits, empty_cache):
    methods = [make_pipeline(FunctionTransformer(f), BAYES) for f in (unchanged, lambda X: X)]
    for method in *methods, make_pipeline(bag_of_words(), Mine()), Method(BAYES, lambda *_: {}):
        assert fits(method) == fits(method) == [1, 2, 3]
    assert not list(empty_cache.rglob("*.npz"))


def test_a_full_or_unwritable_disk_costs_only_the_cache(fits, empty_cache, monkeypatch):
    def full(path, **arrays):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", full)
        assert fits() == fits() == [1, 2, 3] and not list((empty_cache / "fits").iterdir())
    (empty_cache / "file").touch()
    monkeypatch.setenv("ADCLIB_CACHE", str(empty_cache / "file"))
    assert fits() == [1, 2, 3]


def test_a_worker_with_other_code_is_refused():
    fold = make_folds(topics(), 2)[0]
    task = fitting.Task("it", Method(BAYES), 0, fold)
    task.code = "another"
    with pytest.raises(RuntimeError, match="other code"):
        fitting.fit_fold(fold, [task], 0)
