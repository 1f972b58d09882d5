"""Is the difference between two methods' fold scores more than chance?"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special


class TTest(NamedTuple):
    """A two-sided test. `statistic` is positive when the first method scores higher."""

    statistic: float
    pvalue: float
    df: int
    mean_difference: float
    zero_variance: bool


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
    if isinstance(scores_a, pd.Series) and isinstance(scores_b, pd.Series):
        pair = scores_a, scores_b
        if all(s.index.name == "fold" for s in pair) and not pair[0].index.equals(pair[1].index):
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
