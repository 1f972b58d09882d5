"""Which rows `suggest_rows` picks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adclib import SmartPlusClassifier, suggest_rows, twin_groups
from adclib.labelling import selection
from tests.conftest import topics

WORDS = SmartPlusClassifier(None)


def test_herding_by_hand():
    # Rows 0 to 2 lie close together, row 3 apart; row 4 is labelled, and covers row 3.
    angles = np.radians([0, 10, 20, 90, 90])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]).astype("f4")
    assert selection.herd(vectors[:4], np.ones(4), 2) == [2, 3]  # cosines sum to 3.27, then 0.66
    assert selection.herd(vectors, np.ones(4), 1) == [1]
    assert selection.herd(vectors[:4], np.array([0.1, 0.1, 0.1, 1]), 1) == [3]


def test_a_first_batch_finds_every_topic_however_small():
    corpus = topics(2000, 8, signal=0.9)
    pool = corpus.subset((np.arange(2000) % 8 < 2) | (np.arange(2000) < 400))
    assert len(set(pool.labels[suggest_rows(pool.texts, WORDS, 15)])) == 8


def test_a_later_batch_is_more_doubtful_than_its_random_fifth():
    pool = topics(1200, 3)
    model = SmartPlusClassifier(None).fit(pool.texts[:60], pool.labels[:60])
    picks = suggest_rows(pool.texts, model, 100)
    confidence = model.predict_proba(pool.texts).max(axis=1)
    assert picks.min() >= 60 and len(set(picks)) == 100
    assert confidence[picks[20:]].mean() < confidence[60:].mean() - 0.15
    assert confidence[picks[:20]].mean() == pytest.approx(confidence[60:].mean(), abs=0.1)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 3)), min_size=1), st.integers(1, 12))
def test_no_blank_no_labelled_text_and_no_twin_is_offered(recipe, rows):
    texts, forms = topics(30).texts, ["{}", "RE: {}", "{}!", " - "]
    pool = np.array([forms[form].format(texts[n]) for n, form in recipe], object)
    picks = suggest_rows(pool, WORDS, rows, labelled=texts[:10])
    offered = [recipe[place] for place in picks]
    assert all(n >= 10 and form < 3 for n, form in offered)
    assert len(set(twin_groups(pool[picks]))) == len(picks)
    assert len(picks) == min(rows, len({n for n, form in recipe if n >= 10 and form < 3}))


def test_a_large_pool_is_sampled_and_a_large_batch_refused(monkeypatch):
    monkeypatch.setattr(selection, "MOST_POOL", 30)
    assert len(suggest_rows(topics(200).texts, WORDS, 100)) == 30
    with pytest.raises(ValueError, match="at most 1,000"):
        suggest_rows(["a"], WORDS, 1001)
