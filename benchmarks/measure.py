"""Timing and memory, and the data that the benchmarks share."""

import multiprocessing
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import psutil
from joblib.externals.loky import get_reusable_executor

from adclib import Corpus, load_corpus
from adclib.representations import models
from adclib.runs.folds import Fold, make_folds

RESULTS = Path(__file__).with_name("results")


def first_fold(name: str) -> Fold:
    with warnings.catch_warnings(action="ignore"):
        corpus = load_corpus(name)
        return make_folds(corpus, groups=corpus.together(near=False))[0]


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median wall time of some work, and its last result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return float(np.median(seconds)), result


def isolated(work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    """Run in a fresh process, adding the peak memory of that process and its workers."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watched, work, *arguments).result()


def _watched(work: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
    me, done, peak = psutil.Process(), threading.Event(), [0]

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                total = sum(p.memory_info().rss for p in (me, *me.children(recursive=True)))
                peak[0] = max(peak[0], total)

    threading.Thread(target=watch, daemon=True).start()
    result = work(*arguments)
    done.set()
    get_reusable_executor().shutdown(kill_workers=True)
    return result | {"Peak GB": max(peak[0], me.memory_info().rss) / 1e9}


def recombined(corpus: Corpus, size: int, seed: int = 0) -> Corpus:
    """A larger corpus: each text joins a random half of the words of two texts of one class."""
    rng, words = np.random.default_rng(seed), [np.array(t.split(), object) for t in corpus.texts]
    by_class = pd.Series(np.arange(len(corpus))).groupby(corpus.labels).indices
    firsts = rng.integers(len(corpus), size=size)
    texts = []
    for first in firsts:
        both = np.concatenate([words[first], words[rng.choice(by_class[corpus.labels[first]])]])
        texts.append(" ".join(both[rng.random(len(both)) < 0.5]))
    return Corpus(np.array(texts, object), corpus.labels[firsts], f"{corpus.name} recombined")


def show(rows: list[dict[str, Any]]) -> None:
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format), flush=True)


def machine() -> str:
    """What a time depends on most: the GPU, or else the cores and whether they have bfloat16."""
    import torch

    if torch.cuda.is_available():
        return torch.cuda.get_device_name().removeprefix("NVIDIA ").split()[0]
    return f"{joblib.cpu_count()} cores" + ", bfloat16" * (models.fast_dtype() == "bfloat16")


def store(name: str, rows: list[dict[str, Any]], *key: str) -> None:
    """Show the rows, and put them in results/NAME.csv in place of those with the same `key`."""
    show(rows)
    path, table = RESULTS / f"{name}.csv", pd.DataFrame(rows).assign(Machine=machine())
    if path.exists():
        table = pd.concat([pd.read_csv(path), table])
        table = table[~table[[*key, "Machine"]].astype(str).duplicated(keep="last")]
    table.to_csv(path, index=False, float_format="%.5g")
