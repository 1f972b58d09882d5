"""Do two classifiers err on the same documents? Yule's Q (Kuncheva and Whitaker, 2003)."""

import numpy as np
from numpy.typing import ArrayLike

from adclib.common import Array


def q_statistic(hits: ArrayLike) -> Array:
    """Q for every pair of members: 1 for the same errors, 0 for independent ones.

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


def mean_q(hits: ArrayLike) -> float:
    """A pool's mean Q over the pairs for which it is defined; lower is more diverse."""
    q = q_statistic(hits)
    pairs = q[np.triu_indices(len(q), k=1)]
    return float(np.nanmean(pairs)) if np.isfinite(pairs).any() else np.nan
