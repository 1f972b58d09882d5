"""Running methods on folds: cached, parallel and resumable, here or on a Dask cluster."""

import hashlib
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

import cloudpickle
import psutil
from joblib import effective_n_jobs, parallel_config
from sklearn.utils.parallel import Parallel, delayed

from adclib.common import progress
from adclib.corpora.corpus import Corpus
from adclib.methods.members import KERNEL_LIMIT
from adclib.representations.embeddings import SentenceEmbedder
from adclib.runs.cache import Arrays, load, store
from adclib.runs.fitting import Method, Task, fit_fold
from adclib.runs.folds import MOST_CROSSING, Fold, crossing_share, make_folds
from adclib.runs.results import Results


def evaluate(
    corpus: Corpus,
    methods: Mapping[str, Any],
    folds: Any = None,
    *,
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
    seed : int
        For the folds, and for estimators with no seed of their own.
    twins_together, near_twins : bool
        Keep identical texts in one fold, and nearly identical ones too. A splitter gets them, and
        the corpus's groups, as its `groups`.
    cache : bool
        Reuse the outcome of any fit whose data, settings and code are unchanged.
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
    made = make_folds(corpus, folds, seed, groups)
    if (share := crossing_share(made, groups)) > MOST_CROSSING:
        message = f"In this split, {share:.0%} of the test documents have a twin or a member of "
        warnings.warn(message + "their group in training, which distorts scores.", stacklevel=2)
    return run(methods, made, seed=seed, cache=cache, n_jobs=n_jobs, scheduler=scheduler)


def run(
    methods: Mapping[str, Any],
    folds: list[Fold],
    *,
    seed: int = 0,
    cache: bool = True,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """`evaluate`, on folds that are already made. A fold is stored as soon as it is done."""
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError(f"Expected a dict of name to estimator, got {methods!r}.")
    tasks = [Task(n, m if isinstance(m, Method) else Method(m), seed) for n, m in methods.items()]
    data, keys = (folds[0].corpus.checksum, type(folds[0].classes[0]).__name__), {}
    found: dict[str, dict[int, Arrays]] = {task.name: {} for task in tasks}
    missing: dict[Fold, list[Task]] = {}
    for task in tasks:
        for fold in folds[: task.method.folds]:
            if cache and task.key.text:
                key = hashlib.sha256(repr((task.key.text, data, fold.identity)).encode())
                keys[task.name, fold.number] = key.hexdigest()
                if outcome := load(key.hexdigest()):
                    found[task.name][fold.number] = outcome
                    continue
            missing.setdefault(fold, []).append(task)

    if missing:
        if scheduler is None:
            _embed_ahead(missing)
        workers = min(len(missing), effective_n_jobs(n_jobs or 1), _room_for(folds[0], tasks))
        title = f"{tasks[0].name}" + f" and {len(tasks) - 1} more" * (len(tasks) > 1)
        pool, bar = _pool(workers, scheduler), progress(title, len(missing), "fold")
        with _by_value(tasks), pool as parallel, bar:
            for number, outcomes in parallel(delayed(fit_fold)(*job) for job in missing.items()):
                for name, outcome in outcomes.items():
                    found[name][number] = outcome
                    if (name, number) in keys:
                        store(keys[name, number], outcome)
                bar.update()
    return Results(
        folds, {name: [own[n] for n in sorted(own)] for name, own in found.items() if own}
    )


def _embed_ahead(missing: dict[Fold, list[Task]]) -> None:
    """Embed each text once, on all threads, rather than once in every worker."""
    needed: dict[str, tuple[SentenceEmbedder, set[str]]] = {}
    for fold, tasks in missing.items():
        for task in tasks:
            for embedder in embedders_of(task.rest if task.first is None else task.first, fold):
                needed.setdefault(repr(embedder), (embedder, set()))[1].update(*fold.texts)
    for embedder, texts in needed.values():
        embedder.transform(list(texts))


def embedders_of(step: Any, fold: Fold) -> list[SentenceEmbedder]:
    if hasattr(step, "embedders"):
        return step.embedders(fold.texts[0])
    return [step] if isinstance(step, SentenceEmbedder) else []


def _room_for(fold: Fold, tasks: list[Task]) -> int:
    """How many folds fit in the free memory."""
    documents, extra = len(fold.y_train), max(task.method.memory for task in tasks)
    gram = 10 * documents**2 if documents <= KERNEL_LIMIT else 0
    needed = 5e8 + gram + 30 * sum(map(len, fold.corpus.texts)) + extra
    return max(1, int(0.9 * psutil.virtual_memory().available / needed))


@contextmanager
def _by_value(tasks: list[Task]) -> Iterator[None]:
    """Send a reader's modules along, as a worker may lack them or hold an older import."""
    names = {name for task in tasks if task.key.text for name in task.key.scripts}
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


@contextmanager
def _pool(workers: int, scheduler: str | None) -> Iterator[Parallel]:
    options: dict[str, Any] = {"return_as": "generator_unordered", "batch_size": 1}
    if scheduler is None:
        with warnings.catch_warnings():
            # Between jobs, joblib replaces a worker that has grown by 300 MB, as one does that
            # loads a model. No job is lost, but it warns of a leak.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            yield Parallel(workers, max_nbytes=None, **options)
        return
    with connect(scheduler) as client, parallel_config("dask", client=client):
        yield Parallel(-1, pre_dispatch="all", **options)
