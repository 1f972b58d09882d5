"""MetaLazy's weak learners, made quick for a few hundred documents in a large vocabulary."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from sklearn import config_context
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.extmath import safe_sparse_dot

from adclib.common import Array, Matrix, thread_pools
from adclib.metrics import macro_f1
from adclib.splits import holdout, stratified_folds

# Each learner's candidate settings: C, alpha, and the number of trees. Ties go to the first.
LEARNERS: dict[str, list[Any]] = {
    "logistic": [10],
    "naive_bayes": [1, 0.1, 0.01, 0.001],
    "extra_trees": [100, 200],
}
SAMPLE, FOLDS = 1000, 3


@contextmanager
def many_fits() -> Iterator[None]:
    """For many small fits: no repeated validation, and no threads to wake for each."""
    fast = config_context(assume_finite=True, skip_parameter_validation=True)
    with fast, thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
        yield


@dataclass(frozen=True)
class WeakLearner:
    """One of `LEARNERS` with one of its settings."""

    name: str
    setting: Any
    seed: int

    def shares(self, X: Matrix, y: Array, weights: Array, queries: Matrix) -> Array:
        """Fit on sparse X, whose labels y run from 0 with no gap; return class probabilities."""
        if self.name == "logistic":
            return _logistic(X, y, weights, queries, self.setting)
        if self.name == "naive_bayes":
            return MultinomialNB(alpha=self.setting).fit(X, y, weights).predict_proba(queries)
        if queries.shape[0] == 1:
            from adclib.fast.tree_paths import forest_shares

            balanced = _balanced(y, weights)
            return forest_shares(X, y, balanced, queries, self.setting, self.seed)[None]
        trees = ExtraTreesClassifier(
            self.setting, max_features="log2", class_weight="balanced", random_state=self.seed
        )
        return trees.fit(X, y, weights).predict_proba(queries)


def _balanced(y: Array, weights: Array) -> Array:
    """The weights under `class_weight="balanced"`: every class gets the same total."""
    totals = np.bincount(y, weights)
    return weights * totals.mean() / totals[y]


def _logistic(X: Matrix, y: Array, weights: Array, queries: Matrix, C: float) -> Array:
    """`LogisticRegression(C=C, class_weight="balanced")`, solved in the span of the documents.

    The optimal weights are a combination of the rows, so a square root of their Gram matrix
    stands in for X: a column per document, however large the vocabulary.
    """
    columns = X.T.tocsr()
    gram = safe_sparse_dot(X, columns, dense_output=True)
    gram[np.diag_indices_from(gram)] += 1e-8 * max(gram.max(), 1)  # twins make it singular
    root = linalg.cholesky(gram, lower=True)
    model = LogisticRegression(C=C, tol=1e-5, max_iter=1000).fit(root, y, _balanced(y, weights))
    products = safe_sparse_dot(queries, columns, dense_output=True)
    return model.predict_proba(linalg.solve_triangular(root, products.T, lower=True).T)


def choose_learner(
    names: list[str], X: Matrix, y: Array, seed: int
) -> tuple[WeakLearner, dict[WeakLearner, float]]:
    """The best learner by 3-fold macro-F1 on a sample, and every candidate's score."""
    learners = [WeakLearner(name, setting, seed) for name in names for setting in LEARNERS[name]]
    if len(learners) == 1 or len(y) < FOLDS:
        return learners[0], {}
    sample = holdout(y, max(0, 1 - SAMPLE / len(y)), seed)[0]
    X, y = X[sample], y[sample]
    scores = dict.fromkeys(learners, 0.0)
    with many_fits():
        for train, test in stratified_folds(y, FOLDS, seed):
            present, labels = np.unique(y[train], return_inverse=True)
            for learner in learners:
                shares = learner.shares(X[train], labels, np.ones(len(train)), X[test])
                scores[learner] += macro_f1(y[test], present[shares.argmax(axis=1)]) / FOLDS
    return max(scores, key=scores.__getitem__), scores
