import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from adclib import (
    bootstrap_interval,
    corrected_t_test,
    holm,
    mcnemar_test,
    paired_t_test,
    q_statistic,
)
from adclib.metrics import macro_f1, micro_f1
from adclib.splits import holdout, stratified_folds
from adclib.study import published

pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 20)), min_size=1, max_size=60)


def test_table_3_8():
    cells = published.table("smart_folds").groupby(["corpus", "metric"])
    values = cells["printed_abs_t"].first().to_frame("printed")
    ours = [paired_t_test(rows["smart_ps"], rows["metalazy"]).statistic for _, rows in cells]
    values["recomputed"] = np.abs(ours).round(4)
    values["follows"] = (values["printed"] - values["recomputed"]).abs() < 0.0005
    agreeing = values[values["follows"]]
    assert len(agreeing) == 8
    np.testing.assert_allclose(agreeing["recomputed"], agreeing["printed"], atol=2.1e-4)
    assert values.loc[~values["follows"], "recomputed"].to_dict() == {
        ("20ng", "micro_f1"): 7.7355,
        ("webkb", "micro_f1"): 15.2938,
        ("acm", "macro_f1"): 9.1271,
        ("stanford", "macro_f1"): 0.9970,
    }


@given(st.integers(0, 999), st.integers(2, 15))
def test_t_tests_match_scipy(seed, n):
    a, b = np.random.RandomState(seed).rand(2, n)
    expected = stats.ttest_rel(a, b)
    np.testing.assert_allclose(paired_t_test(a, b)[:2], expected[:2])
    assert corrected_t_test(a, b, 0.2).statistic == pytest.approx(expected[0] / (1 + n / 4) ** 0.5)


def test_ties_and_constant_differences():
    assert paired_t_test([0.1 + 0.2, 0.5], [0.3, 0.5])[:2] == (0, 1)
    with pytest.warns(UserWarning, match="zero variance"):
        test = corrected_t_test([0.8, 0.7, 0.3], [0.7, 0.6, 0.2], 0.1)
    assert test.zero_variance and test.statistic == np.inf


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        ([1], [2], "at least 2 folds"),
        ([1, 2], [1, 2, 3], "one score per fold"),
        ([1, np.nan], [1, 2], "NaN"),
        (
            *(pd.Series([1, 3], pd.Index(i, name="fold")) for i in ([1, 2], [2, 3])),
            "different folds",
        ),
    ],
)
def test_refusals(a, b, cause):
    with pytest.raises(ValueError, match=cause):
        paired_t_test(a, b)


def test_q_by_hand_and_where_undefined():
    hits = np.repeat([[1, 1, 1], [1, 0, 1], [0, 1, 1], [0, 0, 1]], [5, 2, 1, 2], axis=0)
    q = q_statistic(hits)
    assert q[0, 1] == q[1, 0] == pytest.approx((5 * 2 - 2 * 1) / (5 * 2 + 2 * 1))
    assert np.isnan(q[2]).all()


@given(pairs)
def test_macro_f1_matches_scikit_learn(rows):
    truth, predicted = np.array(rows).T % 6
    expected = f1_score(truth, predicted, average="macro", zero_division=0)
    assert macro_f1(truth, predicted) == pytest.approx(expected)


@given(pairs, st.integers(2, 5))
def test_folds_partition_stratify_and_keep_groups(rows, count):
    labels, groups = np.array(rows).T
    if len(set(groups)) < count:
        with pytest.raises(ValueError, match="too few"):
            stratified_folds(labels, count, 0, groups)
        return
    grouped = stratified_folds(labels, count, 0, groups)
    assert sorted(np.concatenate([test for _, test in grouped])) == list(range(len(labels)))
    assert all(len(test) and not set(groups[train]) & set(groups[test]) for train, test in grouped)
    sizes = [np.bincount(labels[test], minlength=6) for _, test in stratified_folds(labels, count)]
    assert np.ptp(sizes, axis=0).max() <= 1


@given(pairs)
def test_holdout_takes_its_share_and_leaves_every_class(rows):
    labels = np.array(rows)[:, 0]
    train, held = holdout(labels, 0.36)
    assert set(labels[train]) == set(labels)
    taken = np.bincount(labels[held], minlength=6)
    assert np.abs(taken - 0.36 * np.bincount(labels, minlength=6)).max() <= 0.5


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 40))
def test_mcnemar_is_the_sign_test_on_the_disagreements(only_a, only_b, both):
    a, b = np.repeat([[1, 0], [0, 1], [1, 1]], [only_a, only_b, both], axis=0).T
    expected = stats.binomtest(only_a, only_a + only_b).pvalue if only_a + only_b else 1
    assert mcnemar_test(a, b) == pytest.approx((only_a, only_b, expected))


def test_holm_by_hand():
    adjusted = holm([0.04, np.nan, 0.01, 0.7, 0.011])
    np.testing.assert_allclose(adjusted, [0.08, np.nan, 0.04, 0.7, 0.04])
    assert holm([0.6, 0.9]).tolist() == [1, 1] and not len(holm([]))


def test_the_bootstrap_of_an_accuracy_is_the_binomial_interval():
    truth, predicted = np.full(400, "a"), np.repeat(["a", "b"], [320, 80])
    expected = np.array(stats.binom.interval(0.95, 400, 0.8)) / 400
    np.testing.assert_allclose(bootstrap_interval(truth, predicted, micro_f1), expected, atol=0.006)
