"""The linear members, reduced after fitting to one matrix that predicts in one product."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from adclib.common import Array, Matrix, Record, stores_parameters, thread_pools

LOOP_CLASSES = 4  # with fewer, SGDClassifier is about as fast as the all-classes loop

_liblinear_lock = threading.Lock()


@contextmanager
def liblinear() -> Iterator[None]:
    """One fit at a time, as liblinear has one random generator per process; and on one BLAS
    thread, as waking others for each of its short dot products costs more than it saves.
    """
    with _liblinear_lock, thread_pools().limit(limits=1, user_api="blas"):
        yield


class LinearMember(ClassifierMixin, BaseEstimator):
    """Scores are `X @ weights_ + intercept_`, with a column per class.

    A subclass's `_solve` returns scikit-learn's `coef_` and `intercept_`.
    """

    def fit(self, X: Matrix, y: Array) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        coef, intercept = self._solve(X, codes)
        if len(coef) == 1:
            coef, intercept = np.vstack([-coef, coef]), np.r_[-intercept, intercept]
        self.weights_ = np.ascontiguousarray(coef.T, dtype=np.float64)
        self.intercept_ = intercept
        return self

    def decision_function(self, X: Matrix) -> Array:
        return X @ self.weights_ + self.intercept_

    def predict(self, X: Matrix) -> Array:
        return self.classes_[self.decision_function(X).argmax(axis=1)]


@stores_parameters
class Sgd(LinearMember):
    """`SGDClassifier` with eta0 = 0.01."""

    loss: str = "hinge"
    penalty: str = "l2"
    learning_rate: str = "optimal"
    max_iter: int = 1000
    random_state: int = 0

    def _solve(self, X: Matrix, codes: Array) -> tuple[Array, Array]:
        # SGDClassifier moves the intercept more slowly on sparse rows; both forms must agree.
        X = sparse.csr_array(X, dtype=np.float64)
        settings: Record = self.get_params() | {"eta0": 0.01}
        if len(self.classes_) < LOOP_CLASSES:
            model = SGDClassifier(**settings).fit(X, codes)
            return model.coef_, model.intercept_

        from adclib.fast.all_classes import fit_sgd

        rng = np.random.RandomState(settings.pop("random_state"))
        weights, intercept = fit_sgd(X, codes, rng=rng, **settings)
        return weights.T, intercept


@stores_parameters
class Logistic(LinearMember):
    """One-vs-rest logistic regression by liblinear."""

    penalty: str = "l2"
    C: float = 1
    random_state: int = 0

    def _solve(self, X: Matrix, codes: Array) -> tuple[Array, Array]:
        l1_ratio, seed = int(self.penalty == "l1"), self.random_state
        model = LogisticRegression(
            solver="liblinear", l1_ratio=l1_ratio, C=self.C, random_state=seed
        )
        with liblinear():
            fits = OneVsRestClassifier(model).fit(X, codes).estimators_
        return np.vstack([fit.coef_ for fit in fits]), np.hstack([fit.intercept_ for fit in fits])


class LinearSvm(LinearSVC):
    """`LinearSVC`, safe in threads. Its time and memory grow linearly with the corpus."""

    def fit(self, X: Matrix, y: Array) -> Self:
        with liblinear():
            return super().fit(X, y)
