"""Do two classifiers differ by more than chance, and do they err on the same documents?"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from adclib.common import Array
from adclib.metrics import macro_f1

LEVEL = 0.05
FRIEDMAN_CORPORA = 5  # with fewer, the test's chi-squared approximation is poor


class TTest(NamedTuple):
    """A two-sided test. `statistic` is positive when the first method scores higher."""

    statistic: float
    pvalue: float
    df: int
    mean_difference: float
    zero_variance: bool


class McNemar(NamedTuple):
    """The documents that only the first method gets right, those of the second, and p."""

    only_a: int
    only_b: int
    pvalue: float


class Friedman(NamedTuple):
    """Whether mean ranks differ, and by how much two must."""

    statistic: float
    pvalue: float
    critical_difference: float


class Interval(NamedTuple):
    """A share, with the ends of its confidence interval."""

    accuracy: float
    low: float
    high: float


def paired_t_test(scores_a: ArrayLike, scores_b: ArrayLike) -> TTest:
    """Student's paired test, as in the thesis.

    It takes the folds for independent. Their training sets overlap, so it finds differences too
    eagerly; conclude from `corrected_t_test`. Identical scores are a tie (p = 1). A constant
    difference sets `zero_variance` and warns, since t is then infinite.

    Examples
    --------
    >>> round(paired_t_test([3, 5, 7], [2, 3, 4]).statistic, 3)
    3.464
    """
    return _t_test(scores_a, scores_b, overlap=0)


def corrected_t_test(scores_a: ArrayLike, scores_b: ArrayLike, test_fraction: float) -> TTest:
    """Nadeau and Bengio's (2003) test, which allows for overlapping training sets.

    `test_fraction` is the share of the corpus in each test set: 0.1 for ten folds.
    """
    if not 0 < test_fraction < 1:
        raise ValueError(f"test_fraction must lie between 0 and 1, got {test_fraction!r}.")
    return _t_test(scores_a, scores_b, overlap=test_fraction / (1 - test_fraction))


def _t_test(scores_a: ArrayLike, scores_b: ArrayLike, overlap: float) -> TTest:
    indexes = [
        s.index for s in (scores_a, scores_b) if isinstance(s, pd.Series) and s.index.name == "fold"
    ]
    if len(set(map(tuple, indexes))) > 1:
        raise ValueError("The two sets of scores come from different folds.")
    a, b = np.asarray(scores_a, dtype=float), np.asarray(scores_b, dtype=float)
    if a.ndim != 1 or a.shape != b.shape:
        raise ValueError(f"Expected one score per fold from each, got {a.shape} and {b.shape}.")
    if len(a) < 2:
        raise ValueError(f"A t-test needs at least 2 folds, got {len(a)}.")
    if not np.isfinite([a, b]).all():
        raise ValueError("A score is NaN or infinite; every fold needs a score from both.")

    n, mean, sd = len(a), float(np.mean(a - b)), float(np.std(a - b, ddof=1))
    noise = 1e-12 * np.abs([a, b]).max()
    if sd <= noise and abs(mean) <= noise:
        return TTest(0.0, 1.0, n - 1, 0.0, True)
    if sd <= noise:
        warnings.warn("The differences have zero variance, so t is infinite.", stacklevel=3)
        return TTest(float(np.copysign(np.inf, mean)), 0.0, n - 1, mean, True)
    t = mean / (sd * float(np.sqrt(1 / n + overlap)))
    return TTest(t, float(2 * special.stdtr(n - 1, -abs(t))), n - 1, mean, False)


def mean_ranks(table: pd.DataFrame) -> pd.Series:
    """Each column's mean rank within the rows, best first. Ties share the mean of their ranks."""
    return table.round(6).rank(axis=1, ascending=False).mean().sort_values(kind="stable")


def friedman(table: pd.DataFrame) -> Friedman | None:
    """Friedman's test and Nemenyi's critical difference at 5%; None with too little to test."""
    from scipy import stats  # here, as it takes a second

    corpora, methods = table.shape
    if corpora < FRIEDMAN_CORPORA or methods < 3 or (table.nunique(axis=1) == 1).all():
        return None
    test = stats.friedmanchisquare(*table.round(6).to_numpy().T)
    q = stats.studentized_range.ppf(1 - LEVEL, methods, np.inf) / np.sqrt(2)
    return Friedman(test.statistic, test.pvalue, q * np.sqrt(methods * (methods + 1) / 6 / corpora))


def mcnemar_test(right_a: ArrayLike, right_b: ArrayLike) -> McNemar:
    """McNemar's exact test of accuracy on one split, from which documents each method got right.

    Were the methods equally good, a document that only one gets right would be a coin's toss.

    Examples
    --------
    >>> mcnemar_test([1, 1, 1, 1, 1, 0], [0, 0, 0, 0, 1, 0])
    McNemar(only_a=4, only_b=0, pvalue=0.125)
    """
    a, b = np.asarray(right_a), np.asarray(right_b)
    if a.ndim != 1 or a.shape != b.shape or not np.isin([a, b], (0, 1)).all():
        raise ValueError("Expected right (1) or wrong (0) for each document, from both methods.")
    only_a, only_b = int(np.sum(a > b)), int(np.sum(b > a))
    tail = special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)
    return McNemar(only_a, only_b, min(1.0, 2 * float(tail)))


def holm(pvalues: ArrayLike) -> Array:
    """Holm's (1979) adjusted p-values, which allow for the number of tests. NaN is no test.

    Examples
    --------
    >>> holm([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    adjusted = np.array(pvalues, dtype=float)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def bootstrap_interval(
    truth: ArrayLike, predicted: ArrayLike, metric: Callable[[Array, Array], float] = macro_f1
) -> tuple[float, float]:
    """A score's 95% percentile interval, from 1,000 seeded resamples of the test documents."""
    both = np.column_stack([np.asarray(truth), np.asarray(predicted)])
    codes, rng = pd.factorize(both.ravel())[0].reshape(-1, 2), np.random.RandomState(0)
    scores = [metric(*codes[rng.randint(len(codes), size=len(codes))].T) for _ in range(1000)]
    return tuple(np.quantile(scores, [LEVEL / 2, 1 - LEVEL / 2]).tolist())


def interval_of(hits: Array, groups: ArrayLike | None) -> Interval:
    """The share of hits with its exact 95% interval, wider where `groups` hit or miss alike."""
    right, wrong = effective_share(hits, groups) * np.array([hits.sum(), (~hits).sum()])
    low, high = at_least(right, wrong, 0.025), 1 - at_least(wrong, right, 0.025)
    return Interval(*map(float, (hits.mean(), low, high)))


def at_least(right: Any, wrong: Any, risk: float) -> Array:
    """Clopper and Pearson's lower bound on the share that is right."""
    return np.where(right > 0, special.betaincinv(right, wrong + 1, risk), 0)


def effective_share(hits: Array, groups: ArrayLike | None) -> float:
    """How many independent documents one of these counts for: 1 over the design effect."""
    if groups is None:
        return 1.0
    deviations = pd.Series(hits - hits.mean())
    sums = deviations.groupby(np.asarray(groups)).sum()
    if hits.all() or not hits.any() or len(sums) == 1:  # no spread to go by: a group counts once
        return len(sums) / len(hits)
    alone = (deviations**2).sum()
    return float(alone / max(alone, (sums**2).sum()))


def q_statistic(hits: ArrayLike) -> Array:
    """Yule's Q for every pair of members: 1 for the same errors, 0 for independent ones.

    Parameters
    ----------
    hits : array of shape (documents, members)
        Whether each member got each document right, such as `SmartClassifier.hits_`.

    Returns
    -------
    array of shape (members, members), NaN where Q is undefined: when a member is always right
    or always wrong.

    Examples
    --------
    >>> float(q_statistic([[1, 1], [1, 0], [0, 1], [0, 0]])[0, 1])
    0.0
    """
    right = np.asarray(hits, dtype=float)
    if right.ndim != 2 or not ((right >= 0) & (right <= 1)).all():
        raise ValueError("hits must be a documents x members array of values from 0 to 1.")
    wrong = 1 - right
    alike, unlike = (right.T @ right) * (wrong.T @ wrong), (right.T @ wrong) * (wrong.T @ right)
    with np.errstate(invalid="ignore"):
        return (alike - unlike) / (alike + unlike)
