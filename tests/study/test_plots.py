import warnings
from itertools import pairwise
from unittest.mock import Mock

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from adclib.study import plots, style
from tests.cells import run_cells

NAMES = ["返金と請求に関するお問い合わせ" * 3, "$5 to $\\frac{ <b>", "_hidden", "\U0010fffd"]
NAMES += [f"a_very_long_name_that_differs_{n}_only_in_its_middle_and_goes_on" for n in range(73)]


@pytest.fixture(autouse=True)
def styled():
    with plt.rc_context():
        style.use_style()
        yield
    plt.close("all")


def drawn(ax):
    """The key to stand-ins, once the figure has been drawn with no missing letter."""
    key = style.make_legible(ax.figure)
    with warnings.catch_warnings(action="error"):
        ax.figure.canvas.draw()
    return key


@pytest.mark.parametrize("fonts", ["installed", "none"])
@pytest.mark.parametrize("classes", [4, 77])
def test_confusions_are_legible_with_any_labels_and_fonts(classes, fonts, monkeypatch, request):
    if fonts == "none":
        monkeypatch.setattr(style, "_fonts", list)
    style._family_with.cache_clear()
    request.addfinalizer(style._family_with.cache_clear)
    counts = pd.DataFrame(1 + 50 * np.eye(classes, dtype=int), NAMES[:classes], NAMES[:classes])
    counts.iloc[1, 0], counts.iloc[3, 2] = 30, 20
    pairs = [pair for pair, count in counts.stack().items() for _ in range(count)]
    answers, study = pd.DataFrame(pairs, columns=["label", "prediction"]), Mock()
    study.corpus.class_sizes, study.save = counts.sum(axis=1), lambda name, shown: shown
    results = Mock(**{"only.return_value.predictions": answers})
    ax = run_cells("04", "pd.crosstab", study=study, results=results)["ax"]
    key, rows = drawn(ax), ax.get_yticklabels()
    assert any(NAMES[3] in text for text in key.values()) and (fonts == "installed" or len(key) > 1)
    boxes = [row.get_window_extent() for row in rows]
    assert len(rows) == min(classes, 15) and not any(a.overlaps(b) for a, b in pairwise(boxes))
    assert min(box.x0 for box in boxes) >= 0
    assert NAMES[1] in style.describe(ax.figure) + str(list(key.values())).replace("\\\\", "\\")
    if classes == 77:
        assert [bar.get_width() for bar in ax.patches[:3]] == [30, 20, 1]


def test_lines_plot_their_table_and_name_every_column():
    table = pd.DataFrame({"_a": [1, 2, 3], "b": [4, 5, 6]}, [1, 10, 100])
    ax = plots.lines(table, "Sweep", log_x=True)
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], table.T)
    assert [text.get_text().strip() for text in ax.get_legend().texts] == ["_a", "b"]
    assert not drawn(ax) and ax.get_xscale() == "log"


def test_fold_scores_mark_the_mean_of_the_folds_that_ran():
    ax = plots.fold_scores(pd.DataFrame({"a": [0.5, 0.7], "b": [0.9, np.nan]}), "Scores")
    assert ax.lines[0].get_xdata().tolist() == [60, 90]


def test_long_names_that_differ_in_the_middle_are_shown_whole():
    ax = plots.bars(pd.Series([3, 2, 1], NAMES[4:7]), "documents", "Classes")
    assert [label.get_text().replace("\n", "") for label in ax.get_yticklabels()] == NAMES[4:7]


def test_bars_join_the_methods_within_a_critical_difference():
    # The same order on ten corpora: the critical difference of four methods is 1.48.
    table = pd.DataFrame([[4, 3, 2, 1]] * 10, columns=[*"ABCD"])
    diagram = run_cells("09", "def draw_ranks", "def diagram", thesis=table)["diagram"]
    for rows, expected in {10: [[1, 2], [2, 3], [3, 4]], 4: []}.items():
        ax = diagram(table[:rows], "Ranks")
        bars = [np.round(line.get_xdata()).tolist() for line in ax.lines if line.get_lw() > 2]
        assert bars == expected and ("five corpora" in ax.get_title("center")) == (rows < 5)
