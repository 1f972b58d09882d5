"""SMART: weigh each classifier by how it did on the query's nearest neighbours."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from adclib.blame import blaming
from adclib.common import (
    Array,
    Matrix,
    MostProbableMixin,
    Record,
    VectorEstimator,
    check_count,
    check_option,
    stores_parameters,
)
from adclib.fast.knn import tally
from adclib.matrices import checked
from adclib.methods.explanation import explanation
from adclib.methods.members import POOLS
from adclib.methods.regions import REGIONS, RegionFinder, confidence
from adclib.methods.rules import RELATIVES, RULES, Validated, scaled, weigh
from adclib.methods.tuning import (
    TunedClassifier,
    class_probabilities,
    kept_together,
    quiet_convergence,
    validation_splits,
)
from adclib.neighbors.cosine import Region, check_backend
from adclib.targets import check_members, encode_labels, seed_from

CRITERIA = ("hits", "confidence", "both")
TIE_BREAK = 1e-9  # far above rounding error, far below any real difference in weight


def vote(votes: Array, weights: Array, region: Region, past: Validated, classes: int) -> Array:
    """Each label's share of the weight: (queries, classes). Labels are numbers below `classes`.

    A tie goes to the voting member with the most hits in all. Where no member has any weight,
    the neighbours vote their own labels, and a tie goes to the nearest.
    """
    near, silent = region.similarities > 0, weights.max(axis=1) == 0
    seniority = votes.shape[1] - np.argsort(past.best_first)
    shares = _count(votes, weights + silent[:, None], seniority, classes)
    if (lost := silent & near.any(axis=1)).any():
        nearness = np.arange(near.shape[1], 0, -1)
        labels = past.labels[region.indices[lost]]
        shares[lost] = _count(labels, 1.0 * near[lost], nearness, classes)
    return shares


def _count(votes: Array, weights: Array, seniority: Array, classes: int) -> Array:
    totals = tally(votes, weights, classes)
    bonus = np.zeros_like(totals)
    np.maximum.at(bonus, (np.arange(len(votes))[:, None], votes), seniority * (weights > 0))
    totals += TIE_BREAK * bonus / len(seniority)
    return totals / totals.sum(axis=1, keepdims=True)


@stores_parameters
class SmartClassifier(MostProbableMixin, VectorEstimator):
    """Dynamic weighting of a pool of classifiers (da Silva, 2020).

    Each member is tuned and fitted on part of the data, marked on the rest, then refitted on all
    of it. For a query, a member's weight comes from its hits on the k nearest validation
    documents, and the label with the most weight wins.

    Parameters
    ----------
    pool : "four", "six" or list of (name, member)
        SGD, logistic regression, SVM and naive Bayes; those with a random forest and kNN; or
        your own. A member is what `TunedClassifier` takes: an estimator, alone or with a grid,
        or one of our names.
    rule : {"ps", "pa", "vm"}, {"OLA", "LCA", "MCB", "KNORA-U", "KNORA-E", "META-DES"} or function
        A member's weight: the summed similarity of the neighbours that it got right, their
        number, or 1 if there is any. The six others are the standard methods of dynamic selection.
        A function gets one region's `hits` (neighbours, members) and `similarities` (neighbours,),
        and returns a weight per member. If it has such arguments, it also gets the members'
        `votes` (members,), as positions in `classes_`, and `probabilities` (members, classes).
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
    twins_together : bool
        Keep identical rows on one side of the validation split, and of each inner fold. Otherwise
        a member earns hits on rows that it has learnt. False is the thesis's way.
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

    pool: str | list[tuple[str, Any]] = "four"
    _: KW_ONLY
    rule: str | Callable[..., Any] = "ps"
    k: int = 5
    validation: Any = 0.36
    search: str = "fast"
    region: str = "knn"
    competence: str = "hits"
    twins_together: bool = True
    backend: str = "auto"
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Matrix, y: Any, groups: Any = None) -> Self:
        """Train the pool on features X, sparse or dense. Each of `groups` is kept together too."""
        self._check_voting()
        check_backend(self.backend)
        X = checked(self, X, reset=True)
        self.classes_, codes = encode_labels(X, y)
        self.seed_, labels = seed_from(self.random_state), self.classes_[codes]
        groups = kept_together(X, groups, self.twins_together)
        splits = validation_splits(self.validation or 0, labels, self.seed_, groups)

        def train(name: str, member: Any) -> TunedClassifier:
            tuned = TunedClassifier(
                member,
                validation=splits,
                search=self.search,
                twins_together=False,
                backend=self.backend,
                random_state=self.seed_,
                n_jobs=self.n_jobs,
            )
            with blaming(f"member {name!r}"):
                return tuned.fit(X, labels, groups)

        pool, threads = self._pool(), Parallel(self.n_jobs, require="sharedmem")
        with quiet_convergence() if isinstance(self.pool, str) else nullcontext():  # of all threads
            fits = threads(delayed(train)(*pair) for pair in pool.items())
        self.members_, self.best_params_, self.grid_scores_ = {}, {}, {}
        for name, fit in zip(pool, fits, strict=True):
            self.members_[name], self.best_params_[name] = fit.model_, fit.best_params_
            self.grid_scores_[name] = fit.grid_scores_
        self.validation_indices_ = rows = fits[0].validation_indices_
        self.hits_ = np.column_stack([fit.hits_ for fit in fits])
        votes = np.column_stack([fit.votes_ for fit in fits])
        probabilities = np.stack([fit.probabilities_ for fit in fits], axis=1)
        self.past_ = Validated(self.hits_, votes, codes[rows], probabilities, X[rows].copy)
        self.finder_ = self._finder()
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """Each label's share of the members' weight. These are votes, not calibrated chances."""
        return np.vstack([shares for *_, shares in self._ballots(X)])

    def explain(self, X: Matrix) -> pd.DataFrame:
        """A row per document and member: its `vote`, `hits` and `weight`, then the document's
        `prediction`, its `neighbors` (positions in the training data) and their `similarities`.
        """
        tables = []
        for rows, votes, weights, region, shares in self._ballots(X):
            labels = self.classes_[shares.argmax(axis=1)]
            found = Region(region.similarities, self.validation_indices_[region.indices])
            names, cast, hits = list(self.members_), self.classes_[votes], region.sum(self.hits_)
            tables.append(explanation(names, cast, hits, weights, labels, found, rows.start))
        return pd.concat(tables, ignore_index=True)

    def _ballots(self, X: Matrix) -> Iterator[tuple[slice, Array, Array, Region, Array]]:
        """Blocks of queries, each with its members' votes and weights, its regions and shares."""
        check_is_fitted(self, "finder_")
        self._check_voting()
        X, models = checked(self, X), self.members_.values()
        votes = np.column_stack([self.classes_.searchsorted(m.predict(X)) for m in models])
        probabilities = np.zeros((len(votes), 0, 0))  # they can cost more than all the rest
        if self.rule == "META-DES" or callable(self.rule) or self.competence != "hits":
            probabilities = np.stack([class_probabilities(m, X, self.classes_) for m in models], 1)
        past = self.past_
        finder = self.finder_ if self.finder_.kind == self.region else self._finder()
        for rows, region in finder.regions(X, votes, self.k):
            weights = weigh(self.rule, past, region, votes[rows], probabilities[rows])
            if self.competence != "hits":
                sure = confidence(past, probabilities[rows])
                weights = scaled(sure * (weights if self.competence == "both" else 1))
            shares = vote(votes[rows], weights, region, past, len(self.classes_))
            yield rows, votes[rows], weights, region, shares

    def _finder(self) -> RegionFinder:
        past = self.past_.rows(), self.past_.votes, len(self.classes_), self.seed_
        return RegionFinder(self.region, *past, backend=self.backend, n_jobs=self.n_jobs)

    def _check_voting(self) -> None:
        """These four may change between predictions, with no new fit."""
        if not callable(self.rule):
            check_option("rule", self.rule, RULES | RELATIVES)
        check_option("region", self.region, REGIONS)
        check_option("competence", self.competence, CRITERIA)
        check_count("k", self.k)

    def _pool(self) -> Record:
        if isinstance(self.pool, str):
            check_option("pool", self.pool, POOLS)
            return {name: name for name in POOLS[self.pool]}
        return check_members("pool", self.pool)
