"""Jobs that fit one whole estimator on a fold."""

from time import process_time
from typing import Any

from sklearn.base import clone

from adclib.runs.folds import Fold


def fit_and_predict(fold: Fold, estimator: Any, X: Any, queries: Any) -> dict[str, Any]:
    """The estimator sees the corpus's own labels; its predictions are stored as numbers."""
    started = process_time()
    model = clone(estimator).fit(X, fold.classes[fold.y_train])
    fitted = process_time()
    predictions = model.predict(queries)
    seconds = {"fit_seconds": fitted - started, "predict_seconds": process_time() - fitted}
    if unknown := set(predictions) - set(fold.classes):
        raise ValueError(f"It predicted {unknown.pop()!r}, which is none of the corpus's labels.")
    learner = getattr(model, "learner_", None)
    choice = learner.name if learner else str(getattr(model, "best_params_", ""))
    return {"predictions": fold.classes.searchsorted(predictions), "choice": choice, **seconds}


def on_texts(fold: Fold, estimator: Any) -> dict[str, Any]:
    return fit_and_predict(fold, estimator, *fold.texts)


def on_features(fold: Fold, estimator: Any) -> dict[str, Any]:
    return fit_and_predict(fold, estimator, *fold.features)


def fine_tune(fold: Fold, estimator: Any) -> dict[str, Any]:
    """`on_texts` on one torch thread: training would magnify any other order of rounding."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return on_texts(fold, estimator)
    finally:
        torch.set_num_threads(threads)
