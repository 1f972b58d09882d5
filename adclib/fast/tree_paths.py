"""Extra trees for a single query: of each tree, only the branch that the query takes is grown.

A node splits by `ExtraTreesClassifier`'s rules, and a branch does not depend on its siblings. So
the votes have that forest's distribution, and differ from its votes as another seed's would.
"""

from typing import TypeAlias

import numba
import numpy as np

from adclib.common import Array, Matrix

FLAT = 1e-7  # scikit-learn's: a column whose values span no more than this cannot split
Columns: TypeAlias = tuple[Array, Array, Array]  # a CSC matrix's data, indices and indptr
compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


def forest_shares(
    X: Matrix, y: Array, weights: Array, query: Matrix, trees: int, seed: int
) -> Array:
    """The class shares of `trees` Gini trees with log2 features, for one sparse row."""
    csc = X.tocsc()
    used, rng = np.flatnonzero(np.diff(csc.indptr)), np.random.default_rng(seed)
    columns = csc.data, csc.indices.astype(np.uint32), csc.indptr.astype(np.int64)
    values = query.toarray()[0]
    return np.mean([_leaf(columns, used, y, weights, values, rng) for _ in range(trees)], axis=0)


@compiled
def _leaf(
    columns: Columns, used: Array, y: Array, weights: Array, query: Array, rng: np.random.Generator
) -> Array:
    """The class shares in the leaf that the query reaches. `here` marks a node's rows."""
    data, rows, starts = columns
    draws, here = max(1, int(np.log2(len(query)))), np.ones(len(y), np.bool_)
    size, counts, mass = len(y), np.bincount(y), np.bincount(y, weights)
    order, live, apart = used.copy(), len(used), np.zeros(len(mass))  # order[live:] are constant

    while counts.max() < size:
        best, chosen, cut = -1.0, -1, 0.0
        drawn = tried = 0  # order[:tried] have been tried at this node
        # A constant or empty column uses up a draw, but a node goes on until one column splits.
        while tried < live and (drawn < draws or not tried):
            at = tried + int(rng.random() * (len(query) - drawn if drawn < draws else live))
            drawn += 1
            if at >= live:
                continue
            column, low, high, filled = order[at], np.inf, -np.inf, 0
            for cell in range(starts[column], starts[column + 1]):
                if here[rows[cell]]:
                    low, high, filled = min(low, data[cell]), max(high, data[cell]), filled + 1
            if filled < size:
                low, high = min(low, 0.0), max(high, 0.0)
            if high <= low + FLAT:
                live -= 1
                order[at], order[live] = order[live], column
                continue
            order[at], order[tried] = order[tried], column
            tried += 1
            threshold = low + rng.random() * (high - low)
            apart[:] = 0  # the weight on the other side of the threshold from the zeros
            for cell in range(starts[column], starts[column + 1]):
                if here[rows[cell]] and (data[cell] > threshold) != (threshold < 0):
                    apart[y[rows[cell]]] += weights[rows[cell]]
            purity = _purity(apart, mass)
            if purity > best:
                best, chosen, cut = purity, column, threshold
        if chosen < 0:
            break

        before, with_zeros = here, (query[chosen] > cut) == (cut < 0)
        if not with_zeros:
            here, size, counts[:], mass[:] = np.zeros_like(here), 0, 0, 0
        for cell in range(starts[chosen], starts[chosen + 1]):
            row, change = rows[cell], -1 if with_zeros else 1
            if before[row] and (data[cell] > cut) != (cut < 0):
                here[row], size = not with_zeros, size + change
                counts[y[row]] += change
                mass[y[row]] += change * weights[row]
    leaf = np.bincount(y, weights * here)
    return leaf / leaf.sum()


@compiled
def _purity(part: Array, whole: Array) -> float:
    """Grows as the Gini impurity of `part` and of the rest falls."""
    inside = outside = inside_squares = outside_squares = 0.0
    for c in range(len(part)):
        rest = whole[c] - part[c]
        inside, inside_squares = inside + part[c], inside_squares + part[c] ** 2
        outside, outside_squares = outside + rest, outside_squares + rest**2
    return inside_squares / inside + outside_squares / outside
