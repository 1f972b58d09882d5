"""The manual's tables against the stored results."""

import pandas as pd
import pytest

from benchmarks import fewer_labels, tables


def test_the_manuals_tables_are_those_of_the_stored_results():
    for page, text in tables.updated().items():
        assert page.read_text("utf-8") == text, "run: python -m benchmarks.tables"


def test_a_saving_by_hand():
    curve = pd.Series([50, 60, 70], [100, 200, 400])
    assert fewer_labels.saving(curve, pd.Series([60, 70], [100, 200])) == pytest.approx(2)
    assert fewer_labels.saving(curve, pd.Series([65], [100])) == pytest.approx(8**0.5)
    assert fewer_labels.saving(curve, pd.Series([99], [100])) == pytest.approx(4)
