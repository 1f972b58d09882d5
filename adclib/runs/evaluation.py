"""Running methods on folds: cached, parallel and resumable, here or on a Dask cluster."""

import functools
import os
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from typing import Any

import cloudpickle
import joblib
import psutil
from sklearn.utils.parallel import Parallel, delayed

from adclib.blame import is_installed
from adclib.common import Record, progress
from adclib.corpora.corpus import Corpus
from adclib.methods.members import KERNEL_LIMIT
from adclib.representations.embeddings import SentenceEmbedder
from adclib.runs.cache import embedders_of, load, store
from adclib.runs.fitting import Method, Task, fit_fold
from adclib.runs.folds import MOST_CROSSING, Fold, crossing_share, make_folds
from adclib.runs.results import Results


def evaluate(
    corpus: Corpus,
    methods: Mapping[str, Any],
    folds: Any = None,
    *,
    repeats: int = 1,
    seed: int = 0,
    twins_together: bool = True,
    near_twins: bool = True,
    cache: bool = True,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """Fit and test every method on the same folds.

    Parameters
    ----------
    corpus : Corpus
    methods : dict of name to estimator or `Method`
        Each is cloned per fold and gets raw texts, so put a vectoriser before a classifier of
        vectors. On svmlight folds it gets their features.
    folds : None, int, scikit-learn splitter or list of (train, test)
        None is the corpus's own split, or ten stratified folds if it has none.
    repeats : int
        Cut the folds this many times, each with another seed.
    seed : int
        For the folds, and for estimators with no seed of their own.
    twins_together, near_twins : bool
        Keep identical texts in one fold, and nearly identical ones too. A splitter gets them, and
        the corpus's groups, as its `groups`.
    cache : bool
        Reuse a fit whose data, settings and libraries are unchanged. One that holds your own code
        is never cached.
    n_jobs : int or None
        Folds run at once, memory permitting.
    scheduler : str or None
        A Dask scheduler's address.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from adclib import load_corpus
    >>> results = evaluate(load_corpus("rotten_tomatoes"), {"guess": DummyClassifier()}, folds=5)
    >>> results.scores["micro_f1"].round(2).tolist()
    [0.5, 0.5, 0.5, 0.5, 0.5]
    """
    groups = corpus.together(twins_together, near_twins)
    made = make_folds(corpus, folds, seed, groups, repeats=repeats)
    if (share := crossing_share(made, groups)) > MOST_CROSSING:
        message = f"In this split, {share:.0%} of the test documents have a twin or a member of "
        warnings.warn(message + "their group in training, which distorts scores.", stacklevel=2)
    return run(methods, made, seed=seed, cache=cache, n_jobs=n_jobs, scheduler=scheduler)


def run(
    methods: Mapping[str, Any],
    folds: list[Fold],
    seed: int = 0,
    cache: bool = True,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """`evaluate`, on folds that are already made. A fold is stored as soon as it is done."""
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError(f"Expected a dict of name to estimator, got {methods!r}.")
    folds, checksum = sorted(folds, key=lambda fold: fold.number), folds[0].corpus.checksum
    methods = {name: m if isinstance(m, Method) else Method(m) for name, m in methods.items()}
    tasks = [Task(name, method, seed, folds[0]) for name, method in methods.items()]
    found: dict[str, dict[Fold, Any]] = {name: {} for name in methods}
    missing: dict[Fold, list[Task]] = {}

    @functools.cache
    def key(task: Task, fold: Fold) -> str:
        data = checksum, type(fold.classes[0]).__name__, fold.identity, fold.groups
        return joblib.hash([task.key, data], "sha1") if cache and task.key else ""

    for task in tasks:
        for fold in folds[: task.method.folds]:
            found[task.name][fold] = outcome = load(key(task, fold))
            if not outcome:
                missing.setdefault(fold, []).append(task)

    if jobs := list(missing.items()):
        if scheduler is None:
            _embed_ahead(missing)
        workers = min(len(jobs), joblib.effective_n_jobs(n_jobs or 1), _room_for(folds[0], tasks))
        with _by_value(), _pool(workers, scheduler) as pool:
            done = pool(delayed(fit_fold)(*job, n) for n, job in enumerate(jobs))
            for place, outcomes in progress(", ".join(methods)[:40], done, len(jobs), "fold"):
                fold, fitted = jobs[place]
                for task in fitted:
                    found[task.name][fold] = outcomes[task.name]
                    store(key(task, fold), outcomes[task.name])
    return Results.of(found, checksum[:16])


def _embed_ahead(missing: dict[Fold, list[Task]]) -> None:
    """Embed each text once, on all threads, rather than once in every worker."""
    needed: Record = {}
    for fold, tasks in missing.items():
        for task in tasks:
            for step in embedders_of(task.rest if task.first is None else task.first, fold):
                if isinstance(step, SentenceEmbedder):
                    needed.setdefault(repr(step), (step, set()))[1].update(*fold.texts)
    for step, texts in needed.values():
        step.transform(texts)


def _room_for(fold: Fold, tasks: list[Task]) -> int:
    """How many folds fit in the free memory."""
    documents, extra = len(fold.y_train), max(task.method.memory for task in tasks)
    gram = 10 * documents**2 if documents <= KERNEL_LIMIT else 0
    needed = 5e8 + gram + 30 * sum(map(len, fold.corpus.texts)) + extra
    return max(1, int(0.9 * psutil.virtual_memory().available / needed))


@contextmanager
def _by_value() -> Iterator[None]:
    """Send a reader's modules along, as a worker may lack them or hold an older import."""
    files = {n: getattr(m, "__file__", "") or "" for n, m in [*sys.modules.items()]}
    names = {n for n, file in files.items() if Path(file).stem == n and not is_installed(file)}
    with ExitStack() as undo:
        for name in names - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        yield


def connect(scheduler: str) -> Any:
    """A client of the Dask scheduler at this address."""
    if not find_spec("distributed"):
        raise ImportError("A scheduler needs Dask: install adclib with its dask extra.")
    from distributed import Client

    return Client(scheduler, timeout=10)


def _end_with(parent: int) -> None:
    """In a worker: stop when the process that started it is gone, however that ended."""

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


@contextmanager
def _pool(workers: int, scheduler: str | None) -> Iterator[Parallel]:
    options: Record = {"return_as": "generator_unordered", "batch_size": 1}
    if scheduler is None:
        with warnings.catch_warnings():
            # Between jobs, joblib replaces a worker that has grown by 300 MB, as one does that
            # loads a model. No job is lost, but it warns of a leak.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            yield Parallel(
                workers, max_nbytes=None, initializer=_end_with, initargs=(os.getpid(),), **options
            )
        return
    with connect(scheduler) as client, joblib.parallel_config("dask", client=client):
        yield Parallel(-1, pre_dispatch="all", **options)
