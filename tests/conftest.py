import csv

import numpy as np
import pytest

from adclib import Corpus, bag_of_words, load_corpus
from adclib.study import Study
from adclib.study.params import resolve


def topics(size=240, classes=4, seed=0, signal=0.25):
    """Random texts in which each class favours its own words."""
    rng = np.random.RandomState(seed)
    words = np.array([a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in "kqvxzj"])
    labels = np.arange(size) % classes
    texts = [
        " ".join(
            words[
                np.where(
                    rng.rand(14) < signal,
                    9 * c + rng.randint(9, size=14),
                    rng.randint(300, size=14),
                )
            ]
        )
        for c in labels
    ]
    return Corpus(texts, np.array([f"class {c}" for c in labels], dtype=object), "topics")


def write_corpus(path, corpus):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("text", "label"), *zip(corpus.texts, corpus.labels, strict=True)]
        )
    return path


@pytest.fixture(scope="session")
def reviews():
    return load_corpus("rotten_tomatoes").sample(500)


@pytest.fixture(scope="session", params=["two classes", "five classes"])
def data(request, reviews):
    """TF-IDF training rows and labels, then test rows and labels."""
    corpus = reviews if request.param == "two classes" else topics(400, 5)
    test = np.arange(len(corpus)) % 7 < 2
    vectorizer = bag_of_words()
    X = vectorizer.fit_transform(corpus.texts[~test])
    return X, corpus.labels[~test], vectorizer.transform(corpus.texts[test]), corpus.labels[test]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ADCLIB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def study(tmp_path, empty_cache):
    """Opens a study of a small corpus, with any other parameters."""
    path = str(write_corpus(tmp_path / "topics.csv", topics(200, 3, signal=0.15)))
    return lambda **given: Study(resolve({"dataset": path, "folds": 4, "n_jobs": 1} | given))


def rows_of(path, **options):
    corpus = load_corpus(path, **options)
    return list(zip(corpus.texts, corpus.labels, strict=True))


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def save(content, name="corpus.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
