"""Extra trees for a single query: of each tree, only the branch that the query takes is grown.

A node splits by `ExtraTreesClassifier`'s rules, and a branch does not depend on its siblings. So
the votes have that forest's distribution, and differ from its votes as another seed's would.
"""

import numba
import numpy as np

from adclib.common import Array, Matrix

FLAT = 1e-7  # scikit-learn's: a column whose values span no more than this cannot split


def forest_shares(
    X: Matrix, y: Array, weights: Array, query: Matrix, trees: int, seed: int
) -> Array:
    """The class shares of `trees` Gini trees with log2 features, for one sparse row."""
    used, rng = np.unique(X.indices), np.random.default_rng(seed)
    given = X[:, used].T.astype("f4").toarray("C"), y, weights, query.toarray()[0, used]
    return np.mean([_leaf(*given, X.shape[1], rng) for _ in range(trees)], axis=0)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _leaf(
    columns: Array, y: Array, weights: Array, query: Array, width: int, rng: np.random.Generator
) -> Array:
    """The class shares in the query's leaf. Of `width` columns, all but these are empty."""
    draws, node, classes = max(1, int(np.log2(width))), np.arange(len(y)), y.max() + 1
    order, live = np.arange(len(columns)), len(columns)  # order[live:] are constant in the node

    while live and np.ptp(y[node]):
        best, child = -1.0, node
        drawn = tried = 0  # order[:tried] have been tried at this node
        # A constant or empty column uses up a draw, but a node goes on until one column splits.
        while tried < live and (drawn < draws or not tried):
            at = tried + int(rng.random() * (width - drawn if drawn < draws else live))
            drawn += 1
            if at >= live:
                continue
            column = order[at]
            values = columns[column][node]
            if (span := np.ptp(values)) <= FLAT:
                live -= 1
                order[at], order[live] = order[live], column
                continue
            order[at], order[tried] = order[tried], column
            tried += 1
            threshold = values.min() + rng.random() * span
            with_query = (values > threshold) == (query[column] > threshold)
            sides = np.bincount(y[node] + classes * with_query, weights[node], 2 * classes)
            sides = sides.reshape(2, classes)
            # This grows as the Gini impurity of the two sides falls.
            if (purity := ((sides**2).sum(axis=1) / sides.sum(axis=1)).sum()) > best:
                best, child = purity, node[with_query]
        node = child
    return np.bincount(y[node], weights[node], classes) / weights[node].sum()
