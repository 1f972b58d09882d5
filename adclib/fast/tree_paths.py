"""Extra trees for a single query: of each tree, only the branch that the query takes is grown.

A node splits by `ExtraTreesClassifier`'s rules, and a branch does not depend on its siblings. So
the votes have that forest's distribution, and differ from its votes as another seed's would.
"""

import numpy as np

from adclib.common import Array, Matrix
from adclib.fast.all_classes import compiled

FLAT = 1e-7  # scikit-learn's: a column whose values span no more than this cannot split


def forest_shares(
    X: Matrix, y: Array, weights: Array, query: Matrix, trees: int, seed: int
) -> Array:
    """The class shares of `trees` Gini trees with log2 features, for one sparse row."""
    used, rng = np.unique(X.indices), np.random.default_rng(seed)
    given = X[:, used].T.astype("f4").toarray("C"), y, weights, query.toarray()[0, used]
    return np.mean([_leaf(*given, X.shape[1], rng) for _ in range(trees)], axis=0)


@compiled
def _leaf(
    columns: Array, y: Array, weights: Array, query: Array, width: int, rng: np.random.Generator
) -> Array:
    """The class shares in the query's leaf. Of `width` columns, all but these are empty."""
    draws, node, classes = max(1, int(np.log2(width))), np.arange(len(y)), y.max() + 1
    order, live = np.arange(len(columns)), len(columns)  # order[live:] are constant in the node
    under, over = sides = np.zeros((2, classes))  # each class's weight beside a threshold

    while live and np.ptp(y[node]):
        best, chosen, cut = -1.0, 0, np.inf
        drawn = tried = 0  # order[:tried] have been tried at this node
        # A constant or empty column uses up a draw, but a node goes on until one column splits.
        while tried < live and (drawn < draws or not tried):
            at = tried + int(rng.random() * (width - drawn if drawn < draws else live))
            drawn += 1
            if at >= live:
                continue
            column, low, high = order[at], np.inf, -np.inf
            for row in node:
                low, high = min(low, columns[column, row]), max(high, columns[column, row])
            if high <= low + FLAT:
                live -= 1
                order[at], order[live] = order[live], column
                continue
            order[at], order[tried] = order[tried], column
            tried += 1
            threshold, sides[:] = rng.uniform(low, high), 0
            for row in node:
                sides[int(columns[column, row] > threshold), y[row]] += weights[row]
            # This grows as the Gini impurity of the two sides falls.
            purity = under @ under / under.sum() + over @ over / over.sum()
            if purity > best:
                best, chosen, cut = purity, column, threshold
        node = node[(columns[chosen][node] > cut) == (query[chosen] > cut)]
    return np.bincount(y[node], weights[node], classes) / weights[node].sum()
