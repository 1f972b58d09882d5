"""Near twins stay in one fold, and texts that merely share a template do not."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adclib import Corpus, load_corpus
from adclib.splits import stratified_folds
from adclib.targets import encode_labels
from adclib.twins import joined, twin_groups

NOTICE = (
    "\n\nThis message is meant only for its addressee. If it reached you by mistake, delete it."
)
COPIES = [
    str.upper,
    "RE: Fwd: {}".format,
    "[Ticket 4711] {}".format,
    "Hi team,\n{}\nThanks".format,
    "{}\n--\nSent from my phone".format,
    ("RE: {}" + NOTICE).format,
]


@pytest.fixture(scope="module")
def reviews():
    return load_corpus("rotten_tomatoes").sample(300).texts.tolist()


def test_copies_of_a_text_share_its_group_and_nothing_else_does(reviews):
    texts = reviews + [copy(text) for copy in COPIES for text in reviews]
    assert twin_groups(texts).tolist() == list(range(300)) * 7
    assert len(set(twin_groups(texts, near=False))) == len(set(texts))


def test_an_edited_or_quoted_text_is_a_twin(reviews):
    long = max(reviews, key=len)
    edited = " ".join([*long.split()[:9], "really", *long.split()[10:]])
    groups = twin_groups([long, edited, f"any news on this?\n> {long}", *reviews[:40]])
    assert groups[:4].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("size", [9, 40, 300])
def test_a_template_makes_no_twins(size, reviews):
    pick = random.Random(0).choice
    orders = [
        f"Your order {n} of a {pick(['lamp', 'desk', 'fan', 'rug'])} is on its way to you today"
        for n in range(size)
    ]
    signed = [text + NOTICE for text in reviews[:size]]
    for texts in (orders, signed, [f"item {n}" for n in range(size)]):
        assert np.bincount(twin_groups(texts)).max() <= max(size / 10, 3)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("ab RE:[]\n好", max_size=20), max_size=12))
def test_exact_twins_are_always_near_twins(texts):
    texts = texts + [" ".join(text.split()) + " " for text in texts]
    near, exact = twin_groups(texts), twin_groups(texts, near=False)
    assert len(set(zip(near, exact, strict=True))) == len(set(exact))


def test_groups_and_twins_are_kept_together():
    assert joined([0, 0, 1, 2, 3], ["a", "b", "b", "c", "d"]).tolist() == [0, 0, 0, 1, 2]
    texts = ["lost my card", "new address", "RE: Lost my card", "late fee", "no reply"]
    corpus = Corpus(texts, list("ababa"), groups=["ann", "ann", "bob", None, None])
    assert corpus.together().tolist() == [0, 0, 0, 1, 2]
    assert corpus.together(near=False).tolist() == [0, 0, 1, 2, 3]
    folds = stratified_folds(corpus.labels, 3, groups=corpus.together())
    assert sorted(test.tolist() for _, test in folds) == [[0, 1, 2], [3], [4]]


def test_an_object_array_of_integers_is_labels():
    classes, codes = encode_labels([[0]] * 3, np.array([10, 2, 10], dtype=object))
    assert classes.tolist() == [2, 10] and classes.dtype.kind == "i" and codes.tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="all strings or all integers"):
        encode_labels([[0]] * 2, np.array([1, "a"], dtype=object))
