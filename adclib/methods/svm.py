"""The thesis's SVM baseline: SMART's SVM member on its own."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from adclib.common import Array, Matrix, check_option
from adclib.matrices import checked
from adclib.methods.members import built_in
from adclib.methods.search import SEARCHES, grid_scores, winner
from adclib.methods.training import quiet_convergence
from adclib.targets import encode_labels, seed_from


class TunedSvmClassifier(ClassifierMixin, BaseEstimator):
    """An SVM whose kernel and C are chosen by 3-fold macro-F1 on all of the training data.

    Parameters
    ----------
    search : {"fast", "exhaustive"}
        As in `SmartClassifier`, whose limit of 20,000 documents for kernels also applies.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : array
    best_params_ : dict

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> TunedSvmClassifier().fit(X, y).predict(X[[0, 75]]).tolist()
    [0, 1]
    """

    def __init__(self, *, search: str = "fast", random_state: Any = 0) -> None:
        self.search = search
        self.random_state = random_state

    def fit(self, X: Matrix, y: Any) -> Self:
        """Search the grid, then fit its winner."""
        check_option("search", self.search, SEARCHES)
        X, seed = checked(self, X, reset=True), seed_from(self.random_state)
        self.classes_, codes = encode_labels(X, y)
        member = built_in("svm", X, seed)
        with quiet_convergence():
            params = member.candidates[winner(grid_scores(member, X, codes, self.search, seed))]
            self.model_ = clone(member.estimator).set_params(**params).fit(X, codes)
        self.best_params_ = params | member.notes
        return self

    def predict(self, X: Matrix) -> Array:
        """One label per row."""
        check_is_fitted(self, "model_")
        return self.classes_[self.model_.predict(checked(self, X))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
