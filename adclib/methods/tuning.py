"""A classifier tuned by grid search: a member of SMART's pool, or the SVM baseline."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from adclib.common import Array, Matrix, VectorEstimator, check_option, stores_parameters
from adclib.matrices import checked
from adclib.methods.members import member_for
from adclib.methods.search import SEARCHES, grid_scores, winner
from adclib.splits import Split, holdout, splits_by
from adclib.targets import encode_labels, seed_from
from adclib.twins import joined


def kept_together(X: Matrix, groups: Any, twins: bool) -> Array:
    """A number per row, shared within each of `groups` and, for `twins`, by identical rows."""
    own = np.arange(X.shape[0])
    if twins:  # two random projections tell rows apart; empty rows have nothing in common
        keys = np.ascontiguousarray(X @ np.random.RandomState(0).rand(X.shape[1], 2), "f4")
        own = pd.factorize(np.where(keys.any(axis=1), keys.view("i8").ravel(), own))[0]
    check_consistent_length(own, groups)
    return own if groups is None else joined(own, groups)


def validation_splits(validation: Any, y: Array, seed: int, groups: Array) -> list[Split]:
    """The (train, validate) positions that a share or a scikit-learn splitter asks for."""
    if isinstance(validation, list | None):
        return validation or []
    if hasattr(validation, "get_n_splits"):
        return splits_by(validation, y, y, groups)
    if not isinstance(validation, Real) or not 0 < float(validation) < 1:
        raise ValueError(
            f"validation must be a share between 0 and 1 or a splitter, got {validation!r}."
        )
    train, held = holdout(y, float(validation), seed, groups)
    if not len(held):  # each class is a single group, so there is nothing new to validate on
        train, held = holdout(y, float(validation), seed)
    if not len(held):
        raise ValueError(
            f"validation={validation} leaves none of the {len(y)} documents to validate on, as "
            "each class keeps one to train on. Give more documents per class."
        )
    return [(train, held)]


def class_probabilities(model: Any, X: Matrix, classes: Array) -> Array:
    """A column per class: the model's probabilities, a softmax of its scores, or else its vote."""
    seen, table = getattr(model, "classes_", classes), np.zeros((X.shape[0], len(classes)), "f4")
    if hasattr(model, "predict_proba"):
        own = model.predict_proba(X)
    elif hasattr(model, "decision_function"):
        own = model.decision_function(X)
        own = softmax(np.column_stack([0 * own, own]) if own.ndim == 1 else own, axis=1)
    else:
        own = model.predict(X)[:, None] == seen
    table[:, classes.searchsorted(seen)] = np.nan_to_num(own)
    return table


def _fitted(estimator: Any, X: Matrix, y: Array) -> Any:
    return (DummyClassifier() if (y == y[0]).all() else clone(estimator)).fit(X, y)


@contextmanager
def quiet_convergence() -> Iterator[None]:
    """The thesis's grids hold candidates that never converge; their scores already say so."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes is greater|Warm-start")
        yield


@stores_parameters
class TunedClassifier(ClassifierMixin, VectorEstimator):
    """Search a grid by 3-fold macro-F1, mark the winner on validation documents, and refit it.

    Parameters
    ----------
    member : name, estimator, or (name or estimator, grid)
        The thesis's members are "sgd", "logistic", "svm", "naive_bayes", "random_forest" and
        "knn". Past 20,000 documents "svm" is linear, and `best_params_` says so.
    validation : None, float, scikit-learn splitter or list of splits
        The documents to mark it on. With one split, the search does not see them.
    search, twins_together, backend, random_state, n_jobs
        As in `SmartClassifier`.

    Attributes
    ----------
    classes_, best_params_, model_
    candidates_ : list of the settings in the grid
    grid_scores_ : array (candidates, 3), NaN where a candidate was dropped
    validation_indices_ : array of positions in the training data
    hits_, votes_, probabilities_ : arrays with an entry for each of those

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> member = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2]}
    >>> TunedClassifier(member).fit(*load_iris(return_X_y=True)).best_params_
    {'max_depth': 2}
    """

    member: Any = "svm"
    _: KW_ONLY
    validation: Any = None
    search: str = "fast"
    twins_together: bool = True
    backend: str = "auto"
    random_state: Any = 0
    n_jobs: int | None = None

    def fit(self, X: Matrix, y: Any, groups: Any = None) -> Self:
        """Tune on the training part of a single split; with none or several, on all rows."""
        check_option("search", self.search, SEARCHES)
        X, seed = checked(self, X, reset=True), seed_from(self.random_state)
        self.classes_, codes = encode_labels(X, y)
        y, member = self.classes_[codes], member_for(self.member, X, seed, self.backend)
        groups = kept_together(X, groups, self.twins_together)
        splits = validation_splits(self.validation, y, seed, groups)
        tuning = splits[0][0] if len(splits) == 1 else np.arange(len(y))
        threads = parallel_config("threading", n_jobs=self.n_jobs or 1)  # for the forest's trees
        with threads, nullcontext() if member.own else quiet_convergence():
            started, self.candidates_ = time.process_time(), member.candidates
            self.grid_scores_ = grid_scores(
                member, X[tuning], y[tuning], self.search, seed, groups[tuning]
            )
            self.search_seconds_ = time.process_time() - started
            settings = self.candidates_[winner(self.grid_scores_)]
            self.best_params_ = settings | member.notes
            best = clone(member.estimator)
            best.set_params(**settings)  # a frozen estimator's returns nothing
            self._mark(best, X, y, splits)
            self.model_ = _fitted(best, X, y)
        return self

    def predict(self, X: Matrix) -> Array:
        """One label per row."""
        check_is_fitted(self, "model_")
        return self.model_.predict(checked(self, X))

    def _mark(self, best: Any, X: Matrix, y: Array, splits: list[Split]) -> None:
        """A document that is validated more than once gets its mean hit."""
        (right, tries), votes = np.zeros((2, len(y))), y.copy()
        shares = np.zeros((len(y), len(self.classes_)), "f4")
        for train, held in splits:
            model = _fitted(best, X[train], y[train])
            votes[held] = model.predict(X[held])
            shares[held] = class_probabilities(model, X[held], self.classes_)
            right[held] += votes[held] == y[held]
            tries[held] += 1
        self.validation_indices_ = rows = np.flatnonzero(tries)
        self.hits_ = right[rows] > 0 if tries.max() == 1 else right[rows] / tries[rows]
        self.votes_, self.probabilities_ = self.classes_.searchsorted(votes[rows]), shares[rows]


class TunedSvmClassifier(TunedClassifier):
    """The thesis's SVM baseline: its kernel and C are chosen on all of the training data.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> TunedSvmClassifier().fit(X, y).predict(X[[0, 75]]).tolist()
    [0, 1]
    """

    member, validation, backend, n_jobs = "svm", None, "auto", None

    def __init__(
        self, *, search: str = "fast", twins_together: bool = True, random_state: Any = 0
    ) -> None:
        self.search = search
        self.twins_together = twins_together
        self.random_state = random_state
