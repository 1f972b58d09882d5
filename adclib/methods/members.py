"""The thesis's pools and grids."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from adclib.common import Array, Matrix
from adclib.fast.forest import SharedTrees
from adclib.fast.knn import Knn, SharedNeighbors
from adclib.fast.linear import LinearSvm, Logistic, NaiveBayes, Sgd
from adclib.fast.svm import KernelSvm, SharedGram
from adclib.matrices import has_negatives

Params: TypeAlias = dict[str, Any]
Trials: TypeAlias = Callable[[list[Params], Array, Array], list[Array]]

FOUR = ["sgd", "logistic", "svm", "naive_bayes"]
POOLS = {"four": FOUR, "six": [*FOUR, "random_forest", "knn"]}
KERNEL_LIMIT = 20_000  # training documents; their Gram matrix takes 3.2 GB

GRIDS: dict[str, dict[str, list[Any]]] = {
    "sgd": {
        "loss": ["hinge", "modified_huber", "squared_hinge"],
        "penalty": ["l1", "l2"],
        "learning_rate": ["constant", "optimal", "adaptive", "invscaling"],
    },
    "logistic": {"penalty": ["l1", "l2"], "C": [0.001, 0.01, 0.1, 1, 10]},
    "svm": {"kernel": ["rbf", "linear"], "C": [0.0001, 1, 10, 25]},
    "naive_bayes": {"alpha": [1, 0.1, 0.01, 0.001, 0.0001, 0.00001]},
    "random_forest": {
        "n_estimators": [100, 200, 300],
        "criterion": ["gini", "entropy"],
        "max_features": ["sqrt", 0.3, "log2"],
    },
    "knn": {
        "n_neighbors": [5, 10, 30, 100, 200],
        "metric": ["cosine", "euclidean"],
        "weights": ["uniform", "distance"],
    },
}


class SeparateFits:
    """Predictions of candidates that have no work to share."""

    def __init__(self, estimator: Any, X: Matrix, y: Array) -> None:
        self.estimator, self.X, self.y = estimator, X, y

    def __call__(self, candidates: list[Params], train: Array, test: Array) -> list[Array]:
        X, y, queries = self.X[train], self.y[train], self.X[test]
        models = (clone(self.estimator).set_params(**params) for params in candidates)
        return [model.fit(X, y).predict(queries) for model in models]


@dataclass(frozen=True)
class Member:
    """A classifier and how to tune it.

    `trials` shares work between candidates. The fast search takes its first look with the cheap
    settings in `sketch`, or on a sample if `sampled`. `notes` is reported with the winner.
    """

    name: str
    estimator: Any
    grid: dict[str, list[Any]] = field(default_factory=dict)
    trials: Callable[[Any, Matrix, Array], Trials] = SeparateFits
    sketch: Params = field(default_factory=dict)
    sampled: bool = False
    notes: Params = field(default_factory=dict)

    @property
    def candidates(self) -> list[Params]:
        """The grid in `GridSearchCV`'s order, which settles ties."""
        return list(ParameterGrid(self.grid))


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def built_in(
    name: str, X: Matrix, seed: int, backend: str = "auto", grid: dict[str, list[Any]] | None = None
) -> Member:
    """The thesis's member of this name, for training rows X. `grid` overrides parts of its own."""
    grid = GRIDS[name] | (grid or {})
    if name == "svm" and X.shape[0] > KERNEL_LIMIT:
        notes = {"kernel": "linear", "solver": "liblinear"}
        return Member(
            name, LinearSvm(random_state=seed), {"C": grid["C"]}, sampled=True, notes=notes
        )
    if name == "naive_bayes" and has_negatives(X):
        gaussian = make_pipeline(FunctionTransformer(dense), GaussianNB())
        return Member(name, gaussian, notes={"distribution": "gaussian"})
    forest = RandomForestClassifier(random_state=seed)
    member = {
        "sgd": Member(name, Sgd(random_state=seed), sketch={"max_iter": 20}),
        "logistic": Member(name, Logistic(random_state=seed), sampled=True),
        "svm": Member(name, KernelSvm(), trials=SharedGram, sampled=True),
        "naive_bayes": Member(name, NaiveBayes()),
        "random_forest": Member(name, forest, trials=SharedTrees, sketch={"n_estimators": 30}),
        "knn": Member(name, Knn(backend=backend), trials=SharedNeighbors),
    }[name]
    return replace(member, grid=grid)
