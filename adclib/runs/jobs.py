"""Sending jobs to folds: on local processes or a Dask cluster, with or without the cache."""

import hashlib
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import numpy as np
import psutil
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import threadpool_limits

from adclib.common import progress
from adclib.methods.members import KERNEL_LIMIT
from adclib.runs import cache
from adclib.runs.cache import Arrays
from adclib.runs.fingerprint import code_fingerprint, describe, modules_in
from adclib.runs.folds import Fold


@dataclass(frozen=True)
class Job:
    """`function(fold, **settings)` returns arrays, and depends on nothing else.

    `memory` is the bytes that it needs beyond SMART's, which only limits how many run at once.
    """

    function: Callable[..., Arrays]
    settings: dict[str, Any] = field(default_factory=dict)
    memory: float = 0

    @property
    def identity(self) -> str:
        description = describe([self.function, self.settings])
        return description + code_fingerprint({Fold.__module__, *modules_in(description)})


def run_fold(
    fold: Fold, jobs: dict[int, Job], identities: list[str] | None
) -> tuple[int, dict[int, Arrays]]:
    """The one function that workers run. It needs no shared disk, and it uses one thread so that
    its sums round alike however many workers there are.
    """
    if identities and any(job.identity != identities[number] for number, job in jobs.items()):
        raise RuntimeError(
            "A worker has other code, libraries or models than this process. Install the same "
            "versions everywhere, or restart the kernel after editing adclib."
        )
    try:
        with threadpool_limits(1):
            return fold.number, {n: job.function(fold, **job.settings) for n, job in jobs.items()}
    finally:
        vars(fold).pop("features", None)


def run(
    jobs: list[Job],
    folds: list[Fold],
    title: str,
    *,
    cached: bool = True,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> list[list[Arrays]]:
    """Each job's result on each fold, as [job][fold]. A fold is stored as soon as it is done."""
    identities = [job.identity for job in jobs] if cached else None
    checksum, by_number = folds[0].corpus.checksum, {fold.number: fold for fold in folds}

    def key(job: int, fold: Fold) -> str:
        assert identities
        return hashlib.sha256(repr((identities[job], checksum, fold.identity)).encode()).hexdigest()

    found = {
        f.number: {j: a for j in range(len(jobs)) if cached and (a := cache.load(key(j, f)))}
        for f in folds
    }
    tasks = [
        delayed(run_fold)(fold, missing, identities)
        for fold in folds
        if (missing := {j: job for j, job in enumerate(jobs) if j not in found[fold.number]})
    ]
    if tasks:
        workers = min(len(tasks), effective_n_jobs(n_jobs or 1), _room_for(folds[0], jobs))
        with _pool(workers, scheduler) as parallel, progress(title, len(tasks)) as bar:
            for number, results in parallel(tasks):
                for job, arrays in results.items():
                    found[number][job] = {name: np.asarray(a) for name, a in arrays.items()}
                    if cached:
                        cache.store(key(job, by_number[number]), arrays)
                bar.update()
    return [[found[fold.number][job] for fold in folds] for job in range(len(jobs))]


def _room_for(fold: Fold, jobs: list[Job]) -> int:
    """How many folds fit in the free memory."""
    documents = len(fold.y_train)
    gram = 10 * documents**2 if documents <= KERNEL_LIMIT else 0
    needed = 5e8 + gram + 30 * sum(map(len, fold.corpus.texts)) + max(j.memory for j in jobs)
    return max(1, int(0.9 * psutil.virtual_memory().available / needed))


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
