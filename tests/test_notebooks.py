"""nbval compares the chapters' saved outputs. What depends on the processor gets a tolerance."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from adclib import load_corpus
from adclib.runs.folds import make_folds

ROOT = Path(__file__).parents[1]
EXPECTED = ROOT / "tests" / "expected"
CHAPTERS = sorted(ROOT.glob("notebooks/0*.ipynb"))
NOTEBOOKS = [*CHAPTERS, ROOT / "notebooks" / "solutions" / "solutions.ipynb"]
# Per table: the tolerance, and a wider one for neural networks, whose training magnifies rounding.
TOLERANCES = {
    "06_methods": (0.01, 8),
    "06_differences": (0.01, 10),
    "07_accuracy_means": (0.03, 0.1),  # the paper's kNN settles its many ties by processor
    "07_protocols": (0.03, 0.1),
    "07_unigrams": (0.01, 0.1),
    "07_smart": (1.5, 1.5),
    "08_members": (0.5, 0.5),
    "08_steps": (0.7, 0.7),
    "08_reliability": (0.05, 0.05),
    "09_macro_f1": (0.7, 8),
}
TOP_TERMS = "07_top_terms"
LETTERS = r"\b[^\W\d]{2,}\b"


def nbval(*notebooks, figures):
    command = [sys.executable, "-m", "pytest", "--nbval", "-q", "-p", "no:cacheprovider"]
    # Without our conftest, the notebooks share this session's cache and write where we can look.
    environment = os.environ | {"ADCLIB_FIGURES": str(figures)}
    return subprocess.run(
        [*command, "--noconftest", *notebooks], env=environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    figures = tmp_path_factory.mktemp("figures")
    return nbval(*NOTEBOOKS, figures=figures), figures


def test_outputs_match_those_saved(executed):
    assert executed[0].returncode == 0, executed[0].stdout[-6000:]


@pytest.mark.parametrize("name", TOLERANCES)
def test_machine_dependent_tables_are_close(name, executed):
    paths = next(executed[1].glob(f"*/{name}.csv")), EXPECTED / f"{name}.csv"
    found, expected = (pd.read_csv(p, index_col=0).select_dtypes("number") for p in paths)
    assert list(found.index) == list(expected.index) and list(found) == list(expected)
    for (row, column), value in expected.stack().items():
        tolerance = TOLERANCES[name][bool(re.search("BERT|MLP", f"{row} {column}"))]
        np.testing.assert_allclose(
            found.loc[row, column], value, atol=tolerance, err_msg=f"{row}, {column}"
        )


def test_the_closest_terms_are_those_saved(executed):
    paths = next(executed[1].glob(f"*/{TOP_TERMS}.csv")), EXPECTED / f"{TOP_TERMS}.csv"
    found, expected = (pd.read_csv(path)["terms"].str.split(", ") for path in paths)
    for ours, saved in zip(found, expected, strict=True):
        assert len(set(ours) & set(saved)) >= 5  # of six; the last may be a near tie


def saved_numbers(cell_with, mime):
    """The decimals in the saved output of chapter 07's cell that holds this code."""
    cells = nbformat.read(CHAPTERS[6], as_version=4).cells
    (cell,) = (c for c in cells if c.cell_type == "code" and cell_with in c.source)
    return [float(n) for n in re.findall(r"[-+]?\d+\.\d+", cell.outputs[-1].data[mime])]


def table_of(executed, name, **options):
    return pd.read_csv(next(executed[1].glob(f"*/{name}.csv")), **options)


def test_td_berts_costs_are_the_sizes_of_its_matrices(executed):
    costs = table_of(executed, "07_costs", index_col=[0, 1]).sort_index()
    folds = make_folds(load_corpus("rotten_tomatoes").sample(1000), 5)
    counter = CountVectorizer(ngram_range=(2, 2), stop_words="english", token_pattern=LETTERS)
    bigrams = int(np.mean([len(counter.fit(fold.texts[0]).vocabulary_) for fold in folds]))
    for classifier, columns in {"Gaussian NB": bigrams, "SVM": 384}.items():
        row = costs.loc["TD-MiniLM", classifier]
        assert row["columns"] == columns
        assert row["MB"] == pytest.approx(800 * columns * 4 / 1e6, abs=0.01)


def test_td_berts_saved_mlps_and_findings_follow_from_this_run(executed):
    accuracy, leak, terms, smart = (
        table_of(executed, f"07_{name}", index_col=0)
        for name in ("accuracy_means", "protocols", "unigrams", "smart")
    )
    names, td = ["TF", "TF-IDF", "MiniLM", "TD-MiniLM"], accuracy["TD-MiniLM"]
    nets = td[["MLP", "MLP, standardised"]].tolist()
    np.testing.assert_allclose(saved_numbers("mlp = ", "text/plain"), nets, atol=0.1)
    best, gain, *mlps, moved, bigrams, unigrams, lead, _ = saved_numbers(
        "findings(", "text/markdown"
    )
    np.testing.assert_allclose(mlps, nets, atol=0.1)
    found = [
        accuracy[names].max().max(),
        (td - accuracy["MiniLM"])[["SVM", "kNN", "Gaussian NB"]].mean(),
        leak[names].abs().max().max(),
        *terms.loc["TF-IDF", ["bigrams", "unigrams"]],
    ]
    np.testing.assert_allclose([best, gain, moved, bigrams, unigrams], found, atol=0.035)
    scores = smart["macro-F1"]
    assert lead == pytest.approx(scores["SMART ps (TD-MiniLM)"] - scores["SMART ps"], abs=1.5)


def test_nbval_fails_when_a_number_in_a_table_changes(tmp_path):
    text = CHAPTERS[0].read_text(encoding="utf-8")
    assert "<td>1000</td>" in text
    (tmp_path / "changed.ipynb").write_text(
        text.replace("<td>1000</td>", "<td>1001</td>", 1), "utf-8"
    )
    assert "1 failed" in nbval(tmp_path / "changed.ipynb", figures=tmp_path).stdout


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_cell_was_run_and_is_short(path):
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    live = [cell for cell in cells if "skip-execution" not in cell.metadata.get("tags", [])]
    assert [cell.execution_count for cell in live] == list(range(1, len(live) + 1))
    assert (
        cells[0].metadata.tags == ["parameters"] and notebook.metadata.kernelspec.name == "python3"
    )
    assert not any(o.get("name") == "stderr" for cell in live for o in cell.outputs)
    assert max(len([line for line in c.source.split("\n") if line]) for c in cells[2:]) <= 15
