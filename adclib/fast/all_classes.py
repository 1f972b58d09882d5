"""Two solvers of linear classifiers, each applied to every one-vs-rest problem in one pass.

scikit-learn reads the corpus once per class and epoch. With a term's weights for all classes side
by side in memory, one reading serves them all, in vector instructions. The solvers share a file
because numba's cache would miss an edit to a helper in another.
"""

from typing import Any

import numba
import numpy as np

from adclib.common import Array, Matrix

ALPHA, TOLERANCE, PATIENCE, INTERCEPT_DECAY = 1e-4, 1e-3, 5, 0.01  # SGDClassifier's defaults
OFFSET = ALPHA**-0.75  # makes the "optimal" schedule start at Bottou's initial rate
LANES = 8  # the classes are padded to a multiple of this

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


def _start(X: Matrix, y: Array) -> tuple[Any, int, Array]:
    """X's CSR arrays in the loops' types, the count of classes, and weights of zero."""
    rows = X.data.astype("f4"), X.indices.astype("u4"), X.indptr.astype("i8")
    count = y.max() + 1
    return rows, count, np.zeros((X.shape[1], count + -count % LANES), "f4")


@compiled
def _read(rows: Any, row: int, weights: Array, dots: Array) -> Any:
    """Set `dots` to a row's product with the weights. Returns its terms and their values."""
    data, indices, starts = rows
    cells, dots[:] = slice(starts[row], starts[row + 1]), 0
    terms, values = indices[cells], data[cells]
    for cell, term in enumerate(terms):
        for c in range(len(dots)):
            dots[c] += weights[term, c] * values[cell]
    return terms, values


@compiled
def _add(terms: Array, values: Array, moves: Array, weights: Array, factors: Any) -> None:
    """Add a row to each class's weights, times its move and any `factors`."""
    if moves.any():
        for cell, term in enumerate(terms):
            for c in range(len(moves)):
                move = moves[c] * values[cell]
                weights[term, c] += move if factors is None else move * factors[term, c]


def fit_sgd(
    X: Matrix,
    y: Array,
    *,
    loss: str,
    penalty: str,
    learning_rate: str,
    eta0: float,
    max_iter: int,
    rng: Any,
) -> tuple[Array, Array]:
    """`SGDClassifier`'s updates. Returns weights (features, classes) and intercepts.

    Each class stops, or lowers its adaptive rate, once its own mean loss has stalled.
    """
    rows, count, weights = _start(X, y)
    final, width = weights.copy(), weights.shape[1]
    paid = weights[: None if penalty == "l1" else 0].copy()
    intercepts, owed, stalls, rates = np.zeros((4, width))
    best, rates[:count] = np.inf, eta0

    for epoch in range(max_iter):
        state = weights, intercepts, paid, owed, rates, 1 + epoch * len(y)
        mean_loss = _sgd_epoch(rows, y, rng.permutation(len(y)), *state, loss, learning_rate)
        stalls = np.where(mean_loss > best - TOLERANCE, stalls + 1, 0)
        best = np.minimum(best, mean_loss)
        stalled = (stalls >= PATIENCE) & (rates > 0)
        slowed = stalled & (rates > 1e-6) & (learning_rate == "adaptive")
        rates[slowed] /= 5
        stalls[slowed] = 0
        done = rates > 0 if epoch == max_iter - 1 else stalled & ~slowed
        final[:, done] = weights[:, done]
        rates[done] = 0
        if not rates.any():
            break
    return final[:, :count], intercepts[:count]


@compiled
def _sgd_epoch(
    rows: Any,
    y: Array,
    order: Array,
    weights: Array,
    intercepts: Array,
    paid: Array,
    owed: Array,
    rates: Array,
    step: int,
    loss: str,
    schedule: str,
) -> Array:
    """One pass over the rows; returns each class's mean loss. A rate of 0 freezes a class.

    L2 shrinks a per-class scale rather than every weight. L1 is Tsuruoka et al.'s (2009)
    cumulative penalty: `owed` is what any weight could have lost, `paid` what each one has.
    """
    width, l1, zero = len(rates), len(paid) > 0, np.float32(0)
    hinge, huber = loss == "hinge", loss == "modified_huber"
    optimal, invscaling = schedule == "optimal", schedule == "invscaling"
    total, scale = np.zeros(width), np.ones(width)
    dots = np.zeros(width, np.float32)
    moves, debt = dots.copy(), dots.copy()

    for row in order:
        terms, values = _read(rows, row, weights, dots)
        factor = 1 / np.sqrt(step) if invscaling else 1.0
        for c in range(width):
            sign = 1.0 if c == y[row] else -1.0
            gap = max(0.0, 1 - sign * (dots[c] * scale[c] + intercepts[c]))
            if hinge:
                cost, slope = gap, 1.0 * (gap > 0)
            elif huber and gap > 2:
                cost, slope = 4 * (gap - 1), 4.0
            else:
                cost, slope = gap * gap, min(2 * gap, 1e12)
            eta = 1 / (ALPHA * (OFFSET + step - 1)) if optimal and rates[c] else rates[c] * factor
            total[c] += cost
            if l1:
                owed[c] += eta * ALPHA
            else:
                scale[c] *= 1 - eta * ALPHA
            intercepts[c] += eta * slope * sign * INTERCEPT_DECAY
            moves[c], debt[c] = eta * slope * sign / scale[c], owed[c]
        step += 1

        if l1:
            for cell, term in enumerate(terms):
                for c in range(width):
                    before, settled = weights[term, c] + moves[c] * values[cell], paid[term, c]
                    down = max(zero, before - (debt[c] + settled))
                    up = min(zero, before + (debt[c] - settled))
                    after = down if before > zero else (up if before < zero else zero)
                    weights[term, c], paid[term, c] = after, settled + (after - before)
        else:
            _add(terms, values, moves, weights, None)

    for own in weights:
        own *= scale
    return total / len(y)


def fit_svms(X: Matrix, y: Array, costs: Array, scales: Any, epochs: int) -> tuple[Array, Array]:
    """One-vs-rest `LinearSVC`s, each on X times its column of `scales` (features, classes), by
    liblinear's dual coordinate descent (Hsieh et al., 2008).

    An error costs `costs[c]` on class c's own rows, and 1 on the others. Returns weights (features,
    classes), which apply to X itself, and intercepts. A few epochs classify as well as the optimum.
    """
    rows, count, weights = _start(X, y)
    squares, norms = None, X.power(2).sum(axis=1).repeat(count).reshape(-1, count)
    if scales is not None:
        squares = np.pad(scales**2, [(0, 0), (0, -count % LANES)])
        norms = X.power(2) @ squares
    duals, intercepts = np.zeros((len(y), count), "f4"), np.zeros(count)
    fixed, rng = (norms, squares, 0.5 / costs), np.random.RandomState(0)
    for _ in range(epochs):
        _svm_epoch(rows, y, rng.permutation(len(y)), weights, intercepts, duals, *fixed)
    return weights[:, :count].copy(), intercepts.astype("f4")


@compiled
def _svm_epoch(
    rows: Any,
    y: Array,
    order: Array,
    weights: Array,
    intercepts: Array,
    duals: Array,
    norms: Array,
    squares: Any,
    ridges: Array,
) -> None:
    """Update each row's dual variables in turn."""
    dots = np.zeros(weights.shape[1], np.float32)
    moves = dots.copy()
    for row in order:
        terms, values = _read(rows, row, weights, dots)
        for c in range(len(intercepts)):
            sign, ridge = (1.0, ridges[c]) if c == y[row] else (-1.0, 0.5)
            dual = duals[row, c]
            gradient = sign * (dots[c] + intercepts[c]) - 1 + ridge * dual
            duals[row, c] = max(dual - gradient / (norms[row, c] + 1 + ridge), 0.0)
            moves[c] = (duals[row, c] - dual) * sign
            intercepts[c] += moves[c]
        _add(terms, values, moves, weights, squares)
