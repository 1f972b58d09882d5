"""Time `load_corpus` beside `pandas.read_csv`, and the search for twins as a corpus grows.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from adclib import load_corpus
from adclib.twins import twin_groups

REPEATS = 3


def short_rows(count: int) -> pd.DataFrame:
    """Distinct texts of ten words from film reviews, with their commas, quotes and accents."""
    words = np.array(" ".join(load_corpus("rotten_tomatoes").texts).split(), dtype=object)
    random = np.random.default_rng(0)
    texts = [" ".join(row) for row in random.choice(words, (count, 10))]
    labels = random.choice(["billing", "delivery", "refund", "login", "other"], count)
    return pd.DataFrame({"id": range(count), "text": texts, "label": labels})


def seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main(count: int) -> None:
    table = short_rows(count)
    plain = table.assign(text=[f"short text number {number}" for number in range(count)])
    # pandas 3 leaves texts in Arrow's memory. A corpus needs Python strings, as dtype=object gives.
    print("| File | load_corpus | read_csv(dtype=object) |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        for name, rows in {"ASCII, no quotes": plain, "Accents and quotes": table}.items():
            rows.to_csv(path, index=False)
            assert load_corpus(path).texts.tolist() == rows["text"].tolist()
            ours = seconds(partial(load_corpus, path))
            theirs = seconds(partial(pd.read_csv, path, dtype=object))
            print(f"| {name}, {path.stat().st_size / 1e6:.0f} MB | {ours:.2f} s | {theirs:.2f} s |")
    print("\n| Texts | twin_groups |\n|---|---|")
    for size in (count // 10, count):
        texts = table["text"][:size].tolist()
        print(f"| {size:,} | {seconds(partial(twin_groups, texts), 1):.1f} s |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
