"""SMART+ with unlabelled texts."""

import numpy as np
import pytest

import adclib
from adclib import SmartPlusClassifier
from adclib.methods.smart_plus import self_training, stacking
from tests.conftest import topics

POOL, TEST = topics(900, 4, seed=1, signal=0.3), topics(600, 4, seed=2, signal=0.3)


def test_guesses_move_a_boundary_into_the_gap_between_two_clusters():
    rng = np.random.RandomState(0)
    truth = np.arange(400) % 2
    vectors = np.column_stack([4.0 * truth - 2, 0 * truth]) + 0.4 * rng.randn(400, 2)
    first = np.column_stack([1.7 - vectors[:, 0], vectors[:, 0] - 1.7])[2:]  # far too far right
    given = np.array([0, 1]), np.array([0, 3]), np.arange(2, 400), first[:, [0, 0, 0, 1]]
    assert np.mean(first.argmax(axis=1) == truth[2:]) < 0.92
    rows, codes = self_training.guess(vectors.astype("f4"), *given)
    assert (codes == 3 * truth[rows]).all()  # and no class that the labelled rows lack
    assert len(set(rows)) - 2 == pytest.approx(0.85 * 398, abs=2)


def test_the_pool_helps_and_a_saved_model_answers_alike(tmp_path):
    few = topics(24, 4, signal=0.3)
    alone = SmartPlusClassifier(None).fit(few.texts, few.labels)
    helped = SmartPlusClassifier(None).fit(few.texts, few.labels, unlabelled=POOL.texts)
    before, after = (1 - model.score(TEST.texts, TEST.labels) for model in (alone, helped))
    assert after < 0.7 * before
    assert helped.oof_proba_.shape == (24, 4) and len(helped.validation_.codes) == 24
    assert helped.has_learnt([few.texts[0], POOL.texts[0]]).tolist() == [True, False]
    helped.save(tmp_path / "m.adc")
    loaded = adclib.load_model(tmp_path / "m.adc")
    np.testing.assert_allclose(loaded.predict_proba(TEST.texts), helped.predict_proba(TEST.texts))


def test_a_held_out_label_reaches_no_member_of_its_fold(monkeypatch):
    few = topics(40, 2, signal=0.3)
    folds = adclib.stratified_folds(few.labels, 5)
    monkeypatch.setattr(stacking, "stratified_folds", lambda *_: folds)
    held, changed = folds[0][1], few.labels.copy()
    changed[held] = few.labels[held][::-1]
    assert (changed != few.labels).any()
    one, other = (
        SmartPlusClassifier(None).fit(few.texts, y, unlabelled=POOL.texts).oof_scores_[held]
        for y in (few.labels, changed)
    )
    # Each member's scores are scaled by one number, which all folds share.
    assert one.shape[2] == 6
    np.testing.assert_allclose(
        one / one.std(axis=(0, 1)), other / other.std(axis=(0, 1)), atol=1e-4
    )


def test_random_labels_earn_no_accuracy_from_their_own_texts_in_the_pool():
    noise = topics(200, 2, signal=0)
    pool = [*noise.texts, *("RE: " + noise.texts), "", *topics(300, 2, 5, signal=0).texts]
    plus = SmartPlusClassifier(None).fit(noise.texts, noise.labels, unlabelled=pool)
    assert plus.n_unlabelled_ == 300 and plus.oof_right_.mean() < 0.6


def test_embeddings_learn_from_the_pool_and_the_shortcut_keeps_its_members(reviews):
    few, rest = reviews.sample(16), reviews.texts
    plus = SmartPlusClassifier(tune=False).fit(few.texts, few.labels, unlabelled=rest)
    names = list(plus.members_)
    assert "embedding_lda_self_trained" in names and names[5] == "characters_svm_self_trained"
    new = ~plus.has_learnt(rest)
    logits = (plus.member_scores(rest) * plus.combiner_.weights).sum(axis=2) + plus.combiner_.bias
    assert (logits.argmax(axis=1) == plus.assess(rest)[0].argmax(axis=1))[new].all()
    assert plus.score(rest, reviews.labels) > 0.7


def test_a_pool_that_one_class_fills_changes_no_member_that_learns_from_labels_alone(reviews):
    few, pool = reviews.sample(10), reviews.texts[reviews.labels == "negative"]
    alone, helped = (
        SmartPlusClassifier(tune=False).fit(few.texts, few.labels, unlabelled=texts)
        for texts in ([], pool)
    )
    for name in "embedding_lda", "embedding_names":
        one, other = (
            m.member_scores(pool)[..., list(m.members_).index(name)] for m in (alone, helped)
        )
        np.testing.assert_allclose(one, other, atol=0.02)


@pytest.mark.parametrize("pool", [[], [""], ["one text"], ["same"] * 9])
def test_a_pool_with_nothing_to_teach_does_no_harm(pool):
    few = topics(41, 2, signal=0.6)
    labels = np.append(few.labels[:-1], "a class of one")
    plus = SmartPlusClassifier(None).fit(few.texts, labels, unlabelled=pool)
    assert plus.score(few.texts, labels) > 0.95
