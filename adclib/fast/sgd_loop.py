"""scikit-learn's SGD update rules, applied to every one-vs-rest problem in one pass.

`SGDClassifier` reads the corpus once per class and epoch. With a term's weights for all classes
side by side in memory, one reading serves them all, in vector instructions.
"""

import numba
import numpy as np

from adclib.common import Array, Matrix

ALPHA, TOLERANCE, PATIENCE, INTERCEPT_DECAY = 1e-4, 1e-3, 5, 0.01  # SGDClassifier's defaults
HINGE, MODIFIED_HUBER, SQUARED_HINGE = range(3)
CONSTANT, OPTIMAL, INVSCALING = range(3)
LOSSES = {"hinge": HINGE, "modified_huber": MODIFIED_HUBER, "squared_hinge": SQUARED_HINGE}
RATES = {"constant": CONSTANT, "adaptive": CONSTANT, "optimal": OPTIMAL, "invscaling": INVSCALING}
LANES = 8


def in_lanes(X: Matrix, y: Array) -> tuple[tuple[Array, Array, Array], int, int]:
    """X's CSR arrays in the loops' types, the count of classes, and that count in whole lanes."""
    rows = X.data.astype(np.float32), X.indices.astype(np.uint32), X.indptr.astype(np.int64)
    count = y.max() + 1
    return rows, count, -(-count // LANES) * LANES


def fit_all_classes(
    X: Matrix,
    y: Array,
    *,
    loss: str,
    penalty: str,
    learning_rate: str,
    eta0: float,
    max_iter: int,
    rng: np.random.RandomState | None,
) -> tuple[Array, Array]:
    """Return weights (features, classes) and intercepts. Without `rng`, rows keep their order.

    Each class stops, or lowers its adaptive rate, once its own mean loss has stalled.
    """
    rows, count, width = in_lanes(X, y)
    weights = np.zeros((X.shape[1], width), dtype=np.float32)
    paid = np.zeros_like(weights) if penalty == "l1" else weights[:0]
    intercepts, owed, stalls = np.zeros((3, width))
    best, rates = np.full(width, np.inf), np.where(np.arange(width) < count, eta0, 0.0)
    final = np.empty((X.shape[1], count), dtype=np.float32)

    for epoch in range(max_iter):
        order = rng.permutation(len(y)) if rng else np.arange(len(y))
        rule = LOSSES[loss], RATES[learning_rate], 1 + epoch * len(y)
        mean_loss = _epoch(*rows, y, order, weights, intercepts, paid, owed, rates, *rule) / len(y)
        stalls = np.where(mean_loss > best - TOLERANCE, stalls + 1, 0)
        best = np.minimum(best, mean_loss)
        stalled = (stalls >= PATIENCE) & (rates > 0)
        slowed = stalled & (rates > 1e-6) & (learning_rate == "adaptive")
        rates[slowed] /= 5
        stalls[slowed] = 0
        done = np.flatnonzero(rates > 0 if epoch == max_iter - 1 else stalled & ~slowed)
        final[:, done] = weights[:, done]
        rates[done] = 0
        if not rates.any():
            break
    return final, intercepts[:count]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _epoch(
    data: Array,
    indices: Array,
    indptr: Array,
    y: Array,
    order: Array,
    weights: Array,
    intercepts: Array,
    paid: Array,
    owed: Array,
    rates: Array,
    loss: int,
    schedule: int,
    step: int,
) -> Array:
    """One pass over the rows; returns each class's summed loss. A rate of 0 freezes a class.

    L2 shrinks a per-class scale rather than every weight. L1 is Tsuruoka et al.'s (2009)
    cumulative penalty: `owed` is what any weight could have lost, `paid` what each one has.
    """
    width, l1 = weights.shape[1], len(paid) > 0
    zero = np.float32(0)
    total, scale = np.zeros(width), np.ones(width)
    dots, moves = np.zeros(width, np.float32), np.zeros(width, np.float32)
    debt = np.zeros(width, np.float32)
    offset = ALPHA**-0.75  # makes the "optimal" schedule start at Bottou's initial rate

    for row in order:
        dots[:] = 0
        for cell in range(indptr[row], indptr[row + 1]):
            term, value = indices[cell], data[cell]
            for c in range(width):
                dots[c] += weights[term, c] * value

        moved = False
        factor = 1 / np.sqrt(step) if schedule == INVSCALING else 1.0
        optimal = 1 / (ALPHA * (offset + step - 1))
        for c in range(width):
            sign = 1.0 if c == y[row] else -1.0
            gap = max(0.0, 1 - sign * (dots[c] * scale[c] + intercepts[c]))
            if loss == HINGE:
                cost, slope = gap, 1.0 if gap > 0 else 0.0
            elif loss == MODIFIED_HUBER and gap > 2:
                cost, slope = 4 * (gap - 1), 4.0
            else:
                cost, slope = gap * gap, min(2 * gap, 1e12)
            eta = optimal if schedule == OPTIMAL and rates[c] > 0 else rates[c] * factor
            total[c] += cost
            if l1:
                owed[c] += eta * ALPHA
            else:
                scale[c] *= 1 - eta * ALPHA
            intercepts[c] += eta * slope * sign * INTERCEPT_DECAY
            moves[c], debt[c] = eta * slope * sign / scale[c], owed[c]
            moved |= eta * slope > 0
        step += 1

        if l1:
            for cell in range(indptr[row], indptr[row + 1]):
                term, value = indices[cell], data[cell]
                for c in range(width):
                    before, settled = weights[term, c] + moves[c] * value, paid[term, c]
                    down = max(zero, before - (debt[c] + settled))
                    up = min(zero, before + (debt[c] - settled))
                    after = down if before > zero else (up if before < zero else zero)
                    weights[term, c], paid[term, c] = after, settled + (after - before)
        elif moved:
            for cell in range(indptr[row], indptr[row + 1]):
                term, value = indices[cell], data[cell]
                for c in range(width):
                    weights[term, c] += moves[c] * value

    if not l1:
        dots[:] = scale
        for term in range(len(weights)):
            for c in range(width):
                weights[term, c] *= dots[c]
    return total
