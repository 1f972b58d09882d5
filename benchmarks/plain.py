"""SMART and MetaLazy as one would write them with plain scikit-learn. The tests use them too."""

from collections import Counter
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.svm import SVC

from adclib.common import Array, Matrix
from adclib.methods.members import GRIDS, POOLS
from adclib.methods.metalazy import draw_pairs
from adclib.methods.tuning import kept_together
from adclib.splits import holdout, stratified_folds


def search(name: str, y: Array, n_jobs: int | None = -1, groups: Any = None) -> GridSearchCV:
    """A member's search over the thesis's grid, on the same inner folds as ours."""
    grid = GRIDS[name]
    if name == "logistic":
        grid = {"estimator__l1_ratio": [1, 0], "estimator__C": grid["C"]}
    estimator = {
        "sgd": SGDClassifier(eta0=0.01, random_state=0),
        "logistic": OneVsRestClassifier(LogisticRegression(solver="liblinear", random_state=0)),
        "svm": SVC(),
        "naive_bayes": MultinomialNB(),
        "random_forest": RandomForestClassifier(random_state=0),
        "knn": KNeighborsClassifier(),
    }[name]
    folds = stratified_folds(y, 3, 0, groups)
    return GridSearchCV(
        estimator, grid, scoring="f1_macro", cv=folds, n_jobs=n_jobs, error_score="raise"
    )


class PlainSmart:
    """The same split, grids and rule as `SmartClassifier`, on all cores."""

    def __init__(self, pool: str = "four") -> None:
        self.pool = pool

    def fit(self, X: Matrix, y: Array) -> Self:
        groups = kept_together(X, None, twins=True)
        train, held = holdout(y, 0.36, 0, groups)
        searches = [
            search(name, y[train], -1, groups[train]).fit(X[train], y[train])
            for name in POOLS[self.pool]
        ]
        self.hits = np.column_stack([s.predict(X[held]) == y[held] for s in searches])
        self.members = [clone(s.best_estimator_) for s in searches]
        for member in self.members:
            if "n_jobs" in member.get_params():
                member.set_params(n_jobs=-1)
            member.fit(X, y)
            if "n_jobs" in member.get_params():
                member.set_params(n_jobs=None)
        self.labels = y[held]
        self.index = NearestNeighbors(n_neighbors=5, metric="cosine", n_jobs=-1).fit(X[held])
        return self

    def predict(self, X: Matrix) -> Array:
        votes = np.column_stack([member.predict(X) for member in self.members])
        distances, indices = self.index.kneighbors(X)
        queries = zip(votes, 1 - distances, indices, strict=True)
        return np.array([vote("ps", *query, self.hits, self.labels) for query in queries])


def vote(
    rule: str, votes: Array, similarities: Array, indices: Array, hits: Array, labels: Array
) -> Any:
    """One query's label."""
    near = [(s, i) for s, i in zip(similarities, indices, strict=True) if s > 1e-9]
    totals: dict[Any, float] = {}
    for member in np.argsort(-hits.mean(axis=0), kind="stable"):  # the first to vote wins a tie
        right = [s for s, i in near if hits[i, member]]
        weight = {"vm": bool(right), "pa": len(right), "ps": sum(right)}[rule] if near else 1
        if weight:
            totals[votes[member]] = totals.get(votes[member], 0) + weight
    if not totals:
        return Counter(labels[i] for _, i in near).most_common(1)[0][0]
    return max(totals, key=lambda label: round(totals[label], 10))


def metalazy(
    X: Matrix, y: Array, queries: Matrix, learner: str, setting: Any, k: int, weighting: str
) -> Array:
    """A fit per query, on every column. Only the random draw of pairs is shared with adclib."""
    model = {
        "logistic": LogisticRegression(C=setting, class_weight="balanced", max_iter=1000),
        "naive_bayes": MultinomialNB(alpha=setting),
        "extra_trees": ExtraTreesClassifier(
            setting, max_features="log2", class_weight="balanced", random_state=0
        ),
    }[learner]
    found = NearestNeighbors(n_neighbors=k, metric="cosine").fit(X).kneighbors(queries)
    labels = []
    for number, (distances, near) in enumerate(zip(*found, strict=True)):
        if len(set(y[near])) == 1:
            labels.append(y[near[0]])
            continue
        rows = sparse.vstack([X[near], queries[[number]]], format="csr")
        columns = [rows]
        for pair in draw_pairs(queries[[number]], 10, 0):
            both = rows[:, pair].toarray()
            columns.append(
                sparse.csr_array(both.mean(1, keepdims=True) * both.all(1, keepdims=True))
            )
        rows = sparse.hstack(columns, format="csr")
        inverse = 1 / np.maximum(distances, 1e-3)
        weights = {"inverse": inverse / inverse.mean(), "cosine": 1 - distances, "none": None}
        labels.append(model.fit(rows[:-1], y[near], weights[weighting]).predict(rows[-1:])[0])
    return np.array(labels)
