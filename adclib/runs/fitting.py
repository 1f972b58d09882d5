"""Fitting methods on one fold: all that a worker does."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from adclib.blame import blaming
from adclib.common import Record
from adclib.runs.cache import CODE, key_of
from adclib.runs.folds import Fold


@dataclass(frozen=True)
class Method:
    """An estimator with instructions for running it. A bare estimator stands for one with none.

    Attributes
    ----------
    estimator : a classifier of raw texts
    record : function (model, queries) -> dict of arrays, or None
        What to keep of each fit beside its predictions, for `Results.derive`. Of a `Pipeline`,
        it gets what follows the first step, and that step's output for the test documents.
    folds : run on the first so many folds only
    memory : bytes that a fit needs beyond the usual; it limits how many run at once
    origin : where a reader defined it, for errors
    """

    estimator: Any
    record: Callable[[Any, Any], Record] | None = None
    folds: int | None = None
    memory: float = 0
    origin: str = ""


class Task:
    """A method as a worker gets it. Pipelines that begin alike share their first step's fit."""

    def __init__(self, name: str, method: Method, seed: int, fold: Fold) -> None:
        self.name, self.method, self.seed = name, method, seed
        with blaming(f"method {name!r}", method.origin):
            self.first, self.rest = None, clone(method.estimator)
        if type(self.rest) is Pipeline and len(self.rest) > 1:
            first, rest = self.rest[0], self.rest[1] if len(self.rest) == 2 else self.rest[1:]
            self.first, self.rest = None if isinstance(first, str) else first, rest
        self.shared, self.code = key_of([self.first, seed], fold) or name, CODE
        self.key = key_of([self.first, self.rest, method.record, seed], fold)


def fit_fold(fold: Fold, tasks: list[Task], job: int) -> tuple[int, dict[str, Record]]:
    """The `job`'s number, and each task's outcome. It needs no shared disk, and it uses one thread
    so that its sums round alike however many workers there are.
    """
    if tasks[0].code != CODE:
        raise RuntimeError(
            "A worker has other code or libraries than this process. Install the same "
            "versions everywhere, or restart the kernel after editing adclib."
        )
    outcomes, held = {}, None
    with threadpool_limits(1):
        for task in sorted(tasks, key=lambda task: task.shared):
            with blaming(f"method {task.name!r}", task.method.origin):
                if task.shared != held:
                    with _seeded(task.seed):
                        inputs, held = _represent(task.first, fold), task.shared
                with _seeded(task.seed):
                    outcome = _fit(task, fold, *deepcopy(inputs))  # a step may write in place
                outcomes[task.name] = {name: _plain(part) for name, part in outcome.items()}
    return job, outcomes


def _represent(step: Any, fold: Fold) -> tuple[Any, Any, tuple[float, float]]:
    (X, queries), started = fold.inputs, process_time()
    if step is None:
        return X, queries, (0, 0)
    step = clone(step)
    X = make_pipeline(step).fit_transform(X, fold.classes[fold.y_train])
    fitted, queries = process_time(), step.transform(queries)
    return X, queries, (fitted - started, process_time() - fitted)


def _fit(task: Task, fold: Fold, X: Any, queries: Any, before: tuple[float, float]) -> Record:
    """The estimator sees the corpus's own labels; its predictions are stored as numbers."""
    model, started = clone(task.rest), process_time()
    grouped = fold.groups is not None and has_fit_parameter(model, "groups")
    groups = {"groups": np.asarray(fold.groups)[fold.train]} if grouped else {}
    model.fit(X, fold.classes[fold.y_train], **groups)
    fitted, labels = process_time(), np.asarray(model.predict(queries))
    spent = np.add(before, (fitted - started, process_time() - fitted))
    if labels.shape not in ((len(fold.test),), (len(fold.test), 1)):
        raise ValueError(f"For {len(fold.test)} documents it predicted the shape {labels.shape}.")
    if (codes := pd.Index(fold.classes).get_indexer(pd.Index(labels.ravel()))).min() < 0:
        unknown = labels.ravel().tolist()[codes.argmin()]
        raise ValueError(f"It predicted {unknown!r}, which is none of the corpus's labels.")
    seconds = {"fit_seconds": spent[0], "predict_seconds": spent[1], "first_step_seconds": before}
    kept = task.method.record(model, queries) if task.method.record else {}
    return {"predictions": codes, **seconds, **kept}


def _plain(part: Any) -> Any:
    array = np.asarray(part)
    return array.astype(str) if array.dtype.hasobject else array


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """An estimator with no seed of its own draws on the run's, so a cached result is its result."""
    states = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])
