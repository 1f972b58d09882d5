"""The thesis's pools and grids."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import ParameterGrid
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from adclib.common import Array, Matrix, Record, check_option
from adclib.fast.forest import shared_trees
from adclib.fast.knn import Knn
from adclib.fast.linear import LinearSvm, Logistic, Sgd
from adclib.fast.svm import KernelSvm, shared_gram
from adclib.matrices import dense, has_negatives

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


def separate_fits(
    estimator: Any, X: Matrix, y: Array, candidates: list[Record], train: Array, test: Array
) -> list[Array]:
    """The predictions of candidates that have no work to share."""
    rows, queries = X[train], X[test]
    return [
        clone(estimator).set_params(**c).fit(rows, y[train]).predict(queries) for c in candidates
    ]


@dataclass(frozen=True)
class Member:
    """A classifier and how to tune it.

    `trials` shares work between candidates. The fast search takes its first look with the cheap
    settings in `sketch`, or on a sample if `sampled`. `notes` is reported with the winner.
    """

    estimator: Any
    grid: Any = field(default_factory=dict)
    trials: Callable[..., list[Array]] = separate_fits
    sketch: Record = field(default_factory=dict)
    sampled: bool = False
    notes: Record = field(default_factory=dict)
    own: bool = False  # a reader's

    @property
    def candidates(self) -> list[Record]:
        """The grid in `GridSearchCV`'s order, which settles ties."""
        return list(ParameterGrid(self.grid))


def member_for(member: Any, X: Matrix, seed: int, backend: str = "auto") -> Member:
    """What to tune on rows X, given an estimator or one of `GRIDS`'s names, alone or with a grid.

    Only a name takes a fast path, and only with the settings that the path knows; a grid beside
    a name replaces parts of the thesis's.
    """
    name, grid = member if isinstance(member, list | tuple) else (member, {})
    if not isinstance(name, str):
        return Member(name, grid, own=True)
    check_option("member", name, GRIDS)
    if name == "svm" and X.shape[0] > KERNEL_LIMIT:
        costs = {"C": (GRIDS[name] | grid)["C"]}
        notes = {"kernel": "linear", "solver": "liblinear"}
        # liblinear's own default tolerance; scikit-learn's costs many times more for no gain.
        linear = LinearSvm(dual=True, tol=0.1, random_state=seed)
        return Member(linear, costs, sampled=True, notes=notes)
    if name == "naive_bayes" and has_negatives(X):
        return Member(
            make_pipeline(FunctionTransformer(dense), GaussianNB()),
            notes={"distribution": "gaussian"},
        )
    forest = RandomForestClassifier(random_state=seed)
    known = {
        "sgd": Member(Sgd(random_state=seed), sketch={"max_iter": 20}),
        "logistic": Member(Logistic(random_state=seed), sampled=True),
        "svm": Member(KernelSvm(), trials=shared_gram, sampled=True),
        "naive_bayes": Member(MultinomialNB()),
        "random_forest": Member(forest, trials=shared_trees, sketch={"n_estimators": 30}),
        "knn": Member(Knn(backend=backend)),
    }[name]
    for setting, values in grid.items():  # a number may be new; the fast paths know no new kind
        check_option(f"A setting of {name}", setting, GRIDS[name])
        for kind in (value for value in values if isinstance(value, str)):
            check_option(f"{setting} of {name}", kind, GRIDS[name][setting])
    return replace(known, grid=GRIDS[name] | grid)
