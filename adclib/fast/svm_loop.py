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
    costs: Array,
    scales: Array | None = None,
    seed: int = 0,
    epochs: int = 5,
) -> tuple[Array, Array]:
    """One-vs-rest `LinearSVC`s, each on X times its column of `scales` (features, classes).

    An error costs `costs[c]` on class c's own rows, and 1 on the others. Returns weights (features,
    classes), which apply to X itself, and intercepts. A few epochs classify as well as the optimum.
    """
    rows, count, width = in_lanes(X, y)
    weights = np.zeros((X.shape[1], width), dtype=np.float32)
    squares = np.zeros((0 if scales is None else X.shape[1], width), dtype=np.float32)
    if scales is not None:
        np.square(scales, out=squares[:, :count])
    duals, intercepts = np.zeros((len(y), count), dtype=np.float32), np.zeros(count)
    rng = np.random.RandomState(seed)
    for _ in range(epochs):
        _epoch(*rows, y, rng.permutation(len(y)), weights, intercepts, duals, squares, 0.5 / costs)
    return weights[:, :count].copy(), intercepts.astype(np.float32)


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
    ridges: Array,
) -> None:
    """Update each row's dual variables in turn."""
    width = weights.shape[1]
    dots, norms = np.zeros(width, np.float32), np.zeros(width, np.float32)
    moves = np.zeros(width, np.float32)
    for row in order:
        dots[:] = 0  # as in sgd_loop: numba's cache would miss edits to a helper in another file
        norms[:], norm = 0, 0.0
        for cell in range(indptr[row], indptr[row + 1]):
            term, value = indices[cell], data[cell]
            for c in range(width):
                dots[c] += weights[term, c] * value
            if len(squares):
                for c in range(width):
                    norms[c] += squares[term, c] * value * value
            else:
                norm += value * value

        for c in range(len(intercepts)):
            sign, ridge = (1.0, ridges[c]) if c == y[row] else (-1.0, 0.5)
            dual = duals[row, c]
            gradient = sign * (dots[c] + intercepts[c]) - 1 + ridge * dual
            duals[row, c] = max(dual - gradient / (norm + norms[c] + 1 + ridge), 0.0)
            moves[c] = (duals[row, c] - dual) * sign
            intercepts[c] += moves[c]

        if not moves.any():
            continue
        for cell in range(indptr[row], indptr[row + 1]):
            term, value = indices[cell], data[cell]
            if len(squares):
                for c in range(width):
                    weights[term, c] += moves[c] * value * squares[term, c]
            else:
                for c in range(width):
                    weights[term, c] += moves[c] * value
