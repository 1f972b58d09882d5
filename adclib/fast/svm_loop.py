"""liblinear's dual coordinate descent (Hsieh et al., 2008), for all classes in one pass.

liblinear reads the corpus once per class, and cannot scale the terms differently for each.
"""

import numba
import numpy as np

from adclib.common import Array, Matrix
from adclib.fast.sgd_loop import in_lanes


def fit_svms(
    X: Matrix,
    y: Array,
    scales: Array | None,
    C: float,
    seed: int,
    tolerance: float = 0.1,
    epochs: int = 15,
) -> tuple[Array, Array]:
    """One-vs-rest `LinearSVC(C=C)`, each on X times its column of `scales` (features, classes).

    Returns weights (features, classes), which apply to X itself, and intercepts.
    """
    rows, count, width = in_lanes(X, y)
    weights = np.zeros((X.shape[1], width), dtype=np.float32)
    squares = np.zeros((0, width), dtype=np.float32)
    if scales is None:
        norms = np.broadcast_to(X.power(2).sum(axis=1)[:, None], (len(y), count))
    else:
        squares = np.pad(np.square(scales, dtype=np.float32), ((0, 0), (0, width - count)))
        norms = X.power(2) @ squares[:, :count]
    curvature = np.ascontiguousarray(norms + 1 + 0.5 / C, dtype=np.float32)
    duals, intercepts = np.zeros((len(y), count), dtype=np.float32), np.zeros(count)
    rng = np.random.RandomState(seed)
    for _ in range(epochs):
        state = weights, intercepts, duals, np.ascontiguousarray(squares), curvature
        if _epoch(*rows, y, rng.permutation(len(y)), *state, 0.5 / C) < tolerance:
            break
    return weights[:, :count], intercepts


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _epoch(
    data: Array,
    indices: Array,
    indptr: Array,
    y: Array,
    order: Array,
    weights: Array,
    intercepts: Array,
    duals: Array,
    squares: Array,
    curvature: Array,
    ridge: float,
) -> float:
    """Update each row's dual variables in turn; return the largest violation of optimality."""
    width, worst = weights.shape[1], 0.0
    dots, moves = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for row in order:
        dots[:] = 0  # as in sgd_loop: numba's cache would miss edits to a helper in another file
        for cell in range(indptr[row], indptr[row + 1]):
            term, value = indices[cell], data[cell]
            for c in range(width):
                dots[c] += weights[term, c] * value

        for c in range(len(intercepts)):
            sign, dual = 1.0 if c == y[row] else -1.0, duals[row, c]
            gradient = sign * (dots[c] + intercepts[c]) - 1 + ridge * dual
            worst = max(worst, abs(gradient) if dual > 0 else -gradient)
            duals[row, c] = max(dual - gradient / curvature[row, c], 0.0)
            moves[c] = (duals[row, c] - dual) * sign
            intercepts[c] += moves[c]

        for cell in range(indptr[row], indptr[row + 1]):
            term, value = indices[cell], data[cell]
            if len(squares):
                for c in range(width):
                    weights[term, c] += moves[c] * value * squares[term, c]
            else:
                for c in range(width):
                    weights[term, c] += moves[c] * value
    return worst
