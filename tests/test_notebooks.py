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

ROOT = Path(__file__).parents[1]
EXPECTED = ROOT / "tests" / "expected"
CHAPTERS = sorted(ROOT.glob("notebooks/[0-9]*.ipynb"))
NOTEBOOKS = [*CHAPTERS, ROOT / "notebooks" / "solutions" / "solutions.ipynb"]
# Per table: the tolerance, and a wider one for neural networks, whose training magnifies rounding.
TOLERANCES = {
    "05_relatives": (0.7, 0.7),  # META-DES rounds probabilities to tenths
    "06_methods": (0.01, 8),
    "07_accuracy_means": (0.03, 0.1),  # the paper's kNN settles its many ties by processor
    "07_protocols": (0.03, 0.1),
    "07_smart": (1.5, 1.5),
    "08_members": (0.5, 0.5),
    "08_steps": (0.7, 0.7),
    "08_methods": (0.7, 0.7),
    "08_reliability": (0.05, 0.05),
    "09_macro_f1": (0.7, 8),
    "10_learning_curve": (2, 2),
    "10_strangers": (0.1, 0.1),
    "11_learning_curves": (6, 6),  # one other pick changes all that follow
}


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
    for (row, column), value in expected.drop(columns="Holm p", errors="ignore").stack().items():
        tolerance = TOLERANCES[name][bool(re.search("BERT|MLP", f"{row} {column}"))]
        np.testing.assert_allclose(
            found.loc[row, column], value, atol=tolerance, err_msg=f"{row}, {column}"
        )


@pytest.mark.parametrize(("chapter", "tolerance"), [("07", 0.1), ("08", 1), ("10", 3)])
def test_findings_that_nbval_skips_are_close(chapter, tolerance, executed):
    """The saved findings' first number, against the table that this run wrote."""
    cells = nbformat.read(CHAPTERS[int(chapter) - 1], as_version=4).cells
    (cell,) = (c for c in cells if "findings" in c.metadata.get("tags", []))
    saved = re.findall(r"(?<= )\d+(?:\.\d+)?", cell.outputs[-1].data["text/markdown"])
    name, row, column, place = {
        "07": ("accuracy_means", "SVM", "TD-MiniLM", 0),
        "08": ("steps", "SMART+", "macro-F1", 1),
        "10": ("accuracy", "out of fold", "accuracy", 0),
    }[chapter]
    table = pd.read_csv(next(executed[1].glob(f"*/{chapter}_{name}.csv")), index_col=0)
    assert float(saved[place]) == pytest.approx(table.loc[row, column], abs=tolerance)


def test_nbval_fails_when_a_number_in_a_table_changes(tmp_path):
    text = CHAPTERS[0].read_text(encoding="utf-8")
    assert "<td>1542</td>" in text
    (tmp_path / "changed.ipynb").write_text(
        text.replace("<td>1542</td>", "<td>1543</td>", 1), "utf-8"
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


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def test_nbval_compares_nine_cells_in_ten():
    tags = [str(cell.metadata.get("tags")) for path in CHAPTERS for cell in code_cells(path)]
    assert sum("nbval" in own for own in tags) <= len(tags) / 10


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_uses_public_names_and_every_exercise_has_a_starter_and_a_solution(path):
    code = "\n".join(cell.source for cell in code_cells(path))
    assert not re.findall(r"(?:from|import) adclib\.(?!study\b)\w+", code)
    prose, answers = (
        "\n".join(c.source for c in nbformat.read(file, as_version=4).cells)
        for file in (path, NOTEBOOKS[-1])
    )
    answers = answers.split(f"## Chapter {path.name[:2]}")[1].split("## Chapter")[0]
    asked, answered = (re.findall(r"^\*\*\d\.\*\*", t, re.MULTILINE) for t in (prose, answers))
    starters = [cell for cell in code_cells(path) if "exercise" in cell.metadata.get("tags", [])]
    assert asked == answered and len(starters) == len(asked) > 1


def test_every_link_to_the_project_works():
    for path in [*ROOT.glob("notebooks/**/*.ipynb"), *ROOT.glob("docs/*.md"), *ROOT.glob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([\w./+-]*)#?([\w-]*)\)", path.read_text("utf-8")
        ):
            file = path.parent / target if target else path
            assert file.exists(), (path.name, target)
            if anchor and file.suffix == ".md":
                titles = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in slugs, (path.name, target, anchor)


def test_the_librarys_examples_run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "library.md").read_text("utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {})
    assert "['positive']" in capsys.readouterr().out
