"""The arithmetic and the draws behind docs/peers.md."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import peer_tables, peers


def test_error_removed_is_of_the_better_peer_on_the_same_draws():
    scores = {"TF-IDF": [60, 80, 0], "embeddings": [70, 50, 0], "SMART+": [75, 77]}
    rows = pd.DataFrame(
        [("c", "5", d, m, float(f)) for m, draws in scores.items() for d, f in enumerate(draws)],
        columns=["corpus", "labels", "draw", "method", "macro_f1"],
    )
    row = peer_tables.quality(rows).iloc[0]
    assert row["Error removed (%)"] == pytest.approx(100 * (30 - 24) / 30)


def test_draws_differ_and_share_no_text_with_the_test():
    corpus = peers.corpus_and_splits("rotten_tomatoes")[0]
    (first, test), (second, same) = (peers.rows_of("rotten_tomatoes", "16", d) for d in (0, 1))
    assert np.unique(corpus.labels[first], return_counts=True)[1].tolist() == [16, 16]
    assert set(first) != set(second) and (test == same).all()
    assert not set(corpus.texts[first]) & set(corpus.texts[test])
