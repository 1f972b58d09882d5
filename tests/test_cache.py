"""No stale result, and no needless fit."""

import errno
import re
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from adclib import TunedClassifier, bag_of_words, evaluate
from adclib.runs import evaluation, fingerprint, fitting
from adclib.runs.folds import make_folds
from adclib.runs.keys import Key
from tests.conftest import topics

BAYES = make_pipeline(bag_of_words(), MultinomialNB())
SOURCE = """
import functools, os, re, numpy as np
from dataclasses import dataclass
from sklearn.base import BaseEstimator, TransformerMixin
LIMIT, WORDS, PATTERN, TABLE = 10, {"aa", "bb"}, re.compile("x+"), np.arange(5000)
@dataclass
class Options:
    depth: int = 20
@functools.lru_cache
def helper(text, end=30):
    return [PATTERN.sub("", w)[:end] for w in text.split() if w not in WORDS][: TABLE[LIMIT]]
def cutter(width):
    return lambda text: helper(text[:width], Options().depth) + [os.environ.get("ADCLIB_X")]
class Mine(TransformerMixin, BaseEstimator):
    factor = 40
    def __init__(self, cut=None):
        self.cut = cut
    @property
    def scale(self):
        return 50 * self.factor
    @staticmethod
    def shift():
        return 60
    def transform(self, X):
        return [[self.scale + self.shift() + len(self.cut(x))] for x in X]
unused = 70
it = Mine(functools.partial(cutter(80)))
"""


def key_of(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return Key(namespace["it"]).text


@pytest.fixture
def fits(monkeypatch, empty_cache):
    """Runs methods, and gives the numbers of the folds that were really fitted."""
    done = []

    def counted(fold, tasks):
        done.append(fold.number)
        return fitting.fit_fold(fold, tasks)

    def run(method=BAYES, corpus=None, **options):
        done.clear()
        run.results = evaluate(corpus or topics(30, 2), {"it": method}, 3, **options)
        return list(done)

    monkeypatch.setattr(evaluation, "fit_fold", counted)
    return run


@pytest.mark.parametrize(
    "edit", ["10", "20", "30", "40", "50", "60", "80", '"aa"', '"x+"', "5000", "not in"]
)
def test_a_key_follows_all_that_a_readers_code_refers_to(edit):
    other = "in" if edit == "not in" else edit[0] + "7" + edit[1:]
    edited = re.sub(rf"(?<!\w){re.escape(edit)}(?!\w)", other, SOURCE)
    assert edited != SOURCE and "" != key_of(edited) != key_of(SOURCE) != ""


def test_a_key_follows_the_environment_that_is_read_and_nothing_unrelated(monkeypatch):
    before = key_of(SOURCE)
    monkeypatch.setenv("ADCLIB_Y", "1")
    assert key_of("# A remark.\n\n" + SOURCE.replace("70", "71")) == before
    monkeypatch.setenv("ADCLIB_X", "1")
    assert key_of(SOURCE) != before


def test_values_that_print_alike_have_keys_of_their_own():
    values = [1, "1", 1.0, True, None, "None", [1], (1,), {1}, np.array([1]), np.array([1.0])]
    assert len({Key([value]).text for value in values}) == len(values)


def test_a_key_is_the_same_in_another_process():
    code = "from tests.test_cache import *; print(key_of(SOURCE), Key(BAYES).text)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == [key_of(SOURCE), Key(BAYES).text]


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
    def stop(fold, tasks):
        return fitting.fit_fold(fold, tasks) if fold.number < 3 else sys.exit()

    with monkeypatch.context() as patch:
        patch.setattr(evaluation, "fit_fold", stop)
        with pytest.raises(SystemExit):
            fits()
    assert fits() == [3]


def test_a_file_that_a_function_reads_is_part_of_its_result(fits, tmp_path):
    words, log = tmp_path / "stop.txt", tmp_path / "log.txt"

    def tokens(text):
        with log.open("a") as file:
            file.write(".")
        return [word for word in text.split() if word not in words.read_text()]

    method = make_pipeline(bag_of_words(tokenizer=tokens, language=None), MultinomialNB())
    words.write_text("bak")
    assert fits(method) == [1, 2, 3] and fits(method) == []
    words.write_text("baq")
    assert fits(method) == [1, 2, 3]


def test_what_cannot_be_keyed_is_not_cached(fits, empty_cache):
    lock = threading.Lock()
    for step in (lambda texts: lock.locked() or texts, lambda texts: eval("texts")):
        method = make_pipeline(FunctionTransformer(step), BAYES)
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


@pytest.mark.parametrize(
    ("module", "edit", "kept"),
    [
        ("adclib.fast.svm", b"\nCELLS_PER_BLOCK = 1\n", False),
        ("adclib.fast.sgd_loop", b"\nALPHA = 1\n", False),
        ("adclib.representations.words", b"\nWORD = None\n", False),
        ("adclib.fast.svm", b"\n# A remark.\n", True),
        ("adclib.methods.smart", b"\nTIE_BREAK = 0\n", True),
        ("adclib.study.plots", b"\nMARKERS = ''\n", True),
    ],
)
def test_only_a_related_edit_of_the_package_changes_a_key(module, edit, kept, monkeypatch):
    member = make_pipeline(bag_of_words(), TunedClassifier())
    before = Key(member).text
    monkeypatch.setitem(fingerprint.SOURCES, module, fingerprint.SOURCES[module] + edit)
    assert (Key(member).text == before) == kept


def test_a_worker_with_other_code_is_refused():
    task = fitting.Task("it", fitting.Method(BAYES), 0)
    task.key.installed = "another"
    with pytest.raises(RuntimeError, match="other code"):
        fitting.fit_fold(make_folds(topics(), 2)[0], [task])
