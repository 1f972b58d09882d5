"""MetaLazy: fit a small model on each query's neighbourhood (Mendes et al., CIKM 2020)."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy import sparse
from sklearn.utils import gen_batches, shuffle
from sklearn.utils.validation import check_is_fitted

from adclib.common import (
    Array,
    Matrix,
    MostProbableMixin,
    VectorEstimator,
    check_count,
    check_option,
    progress,
    stores_parameters,
)
from adclib.fast.weak_learners import LEARNERS, choose_learner, many_fits
from adclib.matrices import checked, has_negatives
from adclib.neighbors.cosine import CosineNeighbors
from adclib.targets import encode_labels, seed_from

WEIGHTINGS = ("inverse", "cosine", "none")
NEAREST = 1e-3  # the least distance, so that an exact duplicate weighs most but not infinitely
QUERIES_PER_TASK = 100


def neighbor_weights(similarities: Array, weighting: str) -> Array:
    """The weight of each neighbour in the local fit."""
    if weighting == "inverse":
        inverse = 1 / np.maximum(1 - similarities, NEAREST)
        return inverse / inverse.mean()
    if weighting == "cosine" and similarities.max() > 0:
        return similarities.clip(min=0)
    return np.ones(len(similarities))


def draw_pairs(query: Matrix, count: int, seed: int) -> Array:
    """Up to `count` distinct pairs of the query's terms, each drawn in proportion to its weight.

    The query seeds the draw, so neither its batch nor its worker can change the answer.
    """
    terms, weights = query.indices[query.data > 0], query.data[query.data > 0]
    if len(terms) < 2:
        return np.empty((0, 2), dtype=int)
    rng = np.random.default_rng([seed, *terms])
    # The first two of a race with exponential times are a weighted draw without replacement.
    first = (rng.exponential(size=(count, len(terms))) / weights).argpartition(1)[:, :2]
    return np.unique(np.sort(terms[first]), axis=0)


def with_pairs(rows: Matrix, pairs: Array) -> Matrix:
    """Add a column per pair: the mean of its two terms where both occur, else zero."""
    first, second = np.hsplit(rows[:, pairs.T.ravel()].toarray(), 2)
    added = (first + second) / 2 * (first * second != 0)
    return sparse.hstack([rows, sparse.csr_array(added)], format="csr")


@stores_parameters
class MetaLazyClassifier(MostProbableMixin, VectorEstimator):
    """Classify each query with a weak learner fitted on its k nearest training documents.

    Parameters
    ----------
    k : int
        Neighbours per query, capped at the training size. If they share a label, that is the
        answer.
    learner : {"auto", "naive_bayes", "logistic", "extra_trees"}
        "auto" chooses by 3-fold macro-F1 on a sample of 1,000 training documents.
    weighting : {"inverse", "cosine", "none"}
        A neighbour's weight: one over its distance, scaled to mean 1; its similarity; or 1.
    pairs : int
        The most pairs of the query's terms to add as columns.
    backend : {"auto", "cpu", "torch", "cuml"}
    random_state : int, RandomState or None
    n_jobs : int or None
        Processes for prediction. Results do not depend on it.

    Attributes
    ----------
    classes_ : array
    learner_ : the chosen learner, with its `name` and `setting`
    learner_scores_ : dict of learner to macro-F1, for those that were compared

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> MetaLazyClassifier(k=20, learner="logistic").fit(X, y).predict(X[[0, 75]]).tolist()
    [0, 1]
    """

    k: int = 200
    _: KW_ONLY
    learner: str = "auto"
    weighting: str = "inverse"
    pairs: int = 10
    backend: str = "auto"
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Matrix, y: Any) -> Self:
        """Index the documents and choose the weak learner."""
        check_count("k", self.k)
        check_count("pairs", self.pairs, minimum=0)
        check_option("learner", self.learner, ("auto", *LEARNERS))
        check_option("weighting", self.weighting, WEIGHTINGS)
        rows = sparse.csr_array(checked(self, X, reset=True), dtype=np.float64)
        self.classes_, codes = encode_labels(rows, y)
        self.seed_ = seed_from(self.random_state)
        self.rows_, self.codes_ = shuffle(rows, codes, random_state=self.seed_)  # for fair ties
        usable = [name for name in LEARNERS if name != "naive_bayes" or not has_negatives(rows)]
        names = usable if self.learner == "auto" else [self.learner]
        self.learner_, self.learner_scores_ = choose_learner(
            names, self.rows_, self.codes_, self.seed_
        )
        self.index_ = CosineNeighbors(min(self.k, len(codes)), backend=self.backend).fit(self.rows_)
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """The local model's probabilities; zero for a class with no neighbour."""
        check_is_fitted(self, "index_")
        queries = sparse.csr_array(checked(self, X), dtype=np.float64)
        similarities, indices = self.index_.most_similar(queries)
        batches = list(gen_batches(len(indices), QUERIES_PER_TASK))
        workers = Parallel(
            min(effective_n_jobs(self.n_jobs or 1), len(batches)), return_as="generator"
        )
        found = workers(
            delayed(self._shares)(queries[b], similarities[b], indices[b]) for b in batches
        )
        return np.vstack(list(progress("MetaLazy", found, len(batches))))

    def _shares(self, queries: Matrix, similarities: Array, indices: Array) -> Array:
        shares = np.zeros((len(indices), len(self.classes_)))
        with many_fits():
            for number, near in enumerate(indices):
                weights = neighbor_weights(similarities[number], self.weighting)
                near, weights = near[weights > 0], weights[weights > 0]
                present, labels = np.unique(self.codes_[near], return_inverse=True)
                shares[number, present] = 1
                if len(present) > 1:
                    query = queries[number : number + 1]
                    drawn = draw_pairs(query, self.pairs, self.seed_)
                    local, query = with_pairs(self.rows_[near], drawn), with_pairs(query, drawn)
                    shares[number, present] = self.learner_.shares(local, labels, weights, query)[0]
        return shares
