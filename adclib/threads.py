"""A parallel `map` whose results do not depend on the number of threads."""

from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed

from adclib.common import thread_pools


def in_threads(work: Callable[..., Any], items: Sequence[Any], n_jobs: int | None) -> list[Any]:
    """Each item gets one thread, in BLAS too, so that sums are rounded alike for any `n_jobs`."""
    if len(items) == 1:
        return [work(items[0])]
    with thread_pools().limit(limits=1, user_api="blas"):
        return Parallel(n_jobs, require="sharedmem", batch_size=1)(map(delayed(work), items))


def blas_for(rows: int) -> Any:
    """A context for products with this many rows. For a few, BLAS's threads gain nothing, and then
    spin for so long that they halve the speed of torch's.
    """
    return thread_pools().limit(limits=1 if rows < 100 else None, user_api="blas")
