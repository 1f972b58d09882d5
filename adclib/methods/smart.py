"""SMART: weigh each classifier by how it did on the query's nearest neighbours."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from adclib.common import Array, Matrix, check_count, check_option
from adclib.matrices import checked
from adclib.methods import training
from adclib.methods.competence import CRITERIA, RULES, Record, Region
from adclib.methods.explanation import explanation
from adclib.methods.members import POOLS, Member, built_in
from adclib.methods.regions import REGIONS, RegionFinder
from adclib.methods.search import SEARCHES
from adclib.neighbors.cosine import check_backend
from adclib.targets import blaming, check_members, encode_labels, seed_from


class SmartClassifier(ClassifierMixin, BaseEstimator):
    """Dynamic weighting of a pool of classifiers (da Silva, 2020).

    Each member is tuned and fitted on part of the data, marked on the rest, then refitted on all
    of it. For a query, a member's weight comes from its hits on the k nearest validation
    documents, and the label with the most weight wins.

    Parameters
    ----------
    pool : "four", "six" or list of (name, estimator)
        SGD, logistic regression, SVM and naive Bayes; those with a random forest and kNN; or
        your own, cloned and fitted with no search. Past 20,000 documents the built-in SVM is
        linear, and `best_params_` says so.
    rule : {"ps", "pa", "vm"}
        A member's weight: the summed similarity of the neighbours that it got right, their
        number, or 1 if there is any.
    k : int
        Neighbours per query, capped at the number of validation documents.
    validation : float or scikit-learn splitter
        The share held out. With several splits, tuning sees every document, and one that is
        validated more than once gets its mean hit.
    search : {"fast", "exhaustive"}
        "exhaustive" is the thesis's grid search; "fast" drops candidates that fall behind.
    region : {"knn", "kmeans", "potential", "decision"}
        The k nearest documents; the query's cluster; all documents, weighted by a Gaussian of
        their distance; or the k on which the members voted most like they do on the query.
    competence : {"hits", "confidence", "both"}
        The rule's weight; how often a member is right when this sure of its vote; their product.
    backend : {"auto", "cpu", "torch", "cuml"}
        Where neighbours are searched; see `CosineNeighbors`.
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads. Results do not depend on it.

    Attributes
    ----------
    classes_ : array
    members_ : dict of name to fitted estimator
    best_params_ : dict of name to the winning parameters
    grid_scores_ : dict of name to an array (candidates, 3), NaN where a candidate was dropped
    validation_indices_ : array of positions in the training data
    hits_ : array of shape (validation documents, members)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SmartClassifier().fit(X, y).predict(X[[0, 75, 149]]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        pool: str | list[tuple[str, Any]] = "four",
        *,
        rule: str = "ps",
        k: int = 5,
        validation: Any = 0.36,
        search: str = "fast",
        region: str = "knn",
        competence: str = "hits",
        backend: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.pool = pool
        self.rule = rule
        self.k = k
        self.validation = validation
        self.search = search
        self.region = region
        self.competence = competence
        self.backend = backend
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: Any) -> Self:
        """Train the pool on features X, sparse or dense."""
        self._check_voting()
        check_option("search", self.search, SEARCHES)
        check_option("region", self.region, REGIONS)
        check_backend(self.backend)
        X = checked(self, X, reset=True)
        self.classes_, codes = encode_labels(X, y)
        seed, labels = seed_from(self.random_state), self.classes_[codes]
        pool = self._pool(X, seed)
        splits = training.validation_splits(self.validation, X, labels, seed)

        def train(member: Member) -> training.Trained:
            with blaming(member.name):
                return training.train_member(
                    member, X, labels, splits, self.search, seed, self.n_jobs
                )

        with training.quiet_convergence() if isinstance(self.pool, str) else nullcontext():
            results = Parallel(self.n_jobs, require="sharedmem")(map(delayed(train), pool))
        trained = {member.name: result for member, result in zip(pool, results, strict=True)}
        self.members_ = {name: t.model for name, t in trained.items()}
        self.best_params_ = {name: t.best_params for name, t in trained.items()}
        self.grid_scores_ = {name: t.grid_scores for name, t in trained.items()}
        self.validation_indices_ = rows = training.validated(splits)
        self.hits_ = np.column_stack([t.hits for t in results])
        votes = np.column_stack([self.classes_.searchsorted(t.votes) for t in results])
        margins = np.column_stack([t.margins for t in results])
        self.record_ = Record(codes[rows], self.hits_, votes, margins, len(self.classes_))
        self.finder_ = RegionFinder(
            self.region, X[rows], self.record_, seed, self.backend, self.n_jobs
        )
        return self

    def predict(self, X: Matrix) -> Array:
        """The label with the most weight; a tie goes to the most accurate member that voted."""
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def predict_proba(self, X: Matrix) -> Array:
        """Each label's share of the members' weight. These are votes, not calibrated chances."""
        return np.vstack([self.record_.shares(*ballot) for _, ballot in self._ballots(X)])

    def explain(self, X: Matrix) -> pd.DataFrame:
        """A row per document and member: its `vote`, `hits` and `weight`, then the document's
        `prediction`, its `neighbors` (positions in the training data) and their `similarities`.
        """
        tables = []
        for rows, (votes, weights, region) in self._ballots(X):
            labels = self.classes_[self.record_.shares(votes, weights, region).argmax(axis=1)]
            found = Region(region.similarities, self.validation_indices_[region.indices])
            names, cast, hits = list(self.members_), self.classes_[votes], region.sum(self.hits_)
            tables.append(explanation(names, cast, hits, weights, labels, found, rows.start))
        return pd.concat(tables, ignore_index=True)

    def _ballots(self, X: Matrix) -> Iterator[tuple[slice, tuple[Array, Array, Region]]]:
        """Blocks of queries, each with its members' votes and weights and its regions."""
        check_is_fitted(self, "finder_")
        self._check_voting()
        X, models, margins = checked(self, X), self.members_.values(), None
        votes = np.column_stack([self.classes_.searchsorted(m.predict(X)) for m in models])
        for rows, region in self.finder_.regions(X, votes, self.k):
            if self.competence != "hits":
                margins = np.column_stack([training.margins(m, X[rows]) for m in models])
            weights = self.record_.weights(region, self.rule, self.competence, margins)
            yield rows, (votes[rows], weights, region)

    def _check_voting(self) -> None:
        """These three may change between predictions, with no new fit."""
        check_option("rule", self.rule, RULES)
        check_option("competence", self.competence, CRITERIA)
        check_count("k", self.k)

    def _pool(self, X: Matrix, seed: int) -> list[Member]:
        if not isinstance(self.pool, str):
            return [Member(*pair) for pair in check_members("pool", self.pool)]
        check_option("pool", self.pool, POOLS)
        return [built_in(name, X, seed, self.backend) for name in POOLS[self.pool]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
