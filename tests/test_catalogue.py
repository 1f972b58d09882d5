"""The recipes of docs/extending.md, run as they are printed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from adclib.runs import evaluation, fitting
from tests.conftest import topics, write_corpus

MANUAL = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
QUICK = "-p folds 2 -p n_jobs 1 -p resampled_splits 0 -p metalazy_folds 0 -p leave_out_sample 12 "
QUICK += "-p plus_model none -p stacking_folds 0 -p mlp_folds 0"


def blocks(heading):
    section = MANUAL.split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```\w*\n(.*?)```", section, re.DOTALL)


MINE, STUDY_MINE = blocks("Methods, members, rules and representations")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADCLIB_FIGURES")
    write_corpus(tmp_path / "reviews.csv", topics(120, 3, signal=0.15))
    Path("mine.py").write_text(MINE)


def command(line):
    done = subprocess.run(
        [sys.executable, "-m", *shlex.split(line)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.splitlines()[-1])


def test_a_readers_file_reaches_every_chapter_that_compares():
    run = command(f"{STUDY_MINE} {QUICK} -p chapters [2,3,4,5,6,7,8,9]").parent
    published = ["ridge", "SMART ps (+ tree)", "SMART squared", "SMART ps (lsa)"]
    expected = {
        "02_q": ["tree"],
        "03_effects": ["tree"],
        "04_t_tests": published[1:3],
        "05_k": ["SMART squared"],
        "06_t_tests": ["ridge", "SMART ps (lsa)"],
        "07_t_tests": ["SVM on lsa"],
        "08_t_tests": ["ridge"],
        "../summary/09_standings": published,
        "../summary/09_paper": published,
    }
    for table, names in expected.items():
        text = (run / f"{table}.csv").read_text(encoding="utf-8")
        assert [name for name in names if f'"{name}"' not in text] == [], table


@pytest.mark.parametrize(
    ("before", "after", "refitted"),
    [
        ("**2", "**-9", set()),
        ("METHODS", "# A remark.\nMETHODS", set()),
        ("[5, 20]", "[5, 21]", {"tree"}),
        ("RidgeClassifier())", "RidgeClassifier(2))", {"ridge"}),
        ("SVD(50)", "SVD(40)", {"SMART ps (lsa)"}),
    ],
)
def test_an_edit_recomputes_what_it_touches(before, after, refitted, study, monkeypatch):
    def everything():
        opened = study(extensions="mine.py", folds=2, metalazy_folds=0)
        return (opened.smart() | opened.run(opened.catalogue.baselines)).predictions

    def noted(fold, tasks, job):
        fitted.update(task.name for task in tasks)
        return fitting.fit_fold(fold, tasks, job)

    first, fitted = everything(), set()
    monkeypatch.setattr(evaluation, "fit_fold", noted)
    Path("mine.py").write_text(MINE.replace(before, after))
    changed = set(first["method"][first["prediction"] != everything()["prediction"]])
    assert fitted == refitted and ("SMART squared" in changed) == (before == "**2")


@pytest.mark.parametrize(
    ("before", "after", "line", "cause"),
    [
        ("METHODS = {", "METHODS = {{", 8, "SyntaxError"),
        ("import bag_of_words", "import bag", 6, "ImportError"),
        ("SVD(50)", "SVD(fifty)", 11, "NameError"),
        ("MEMBERS", "MEMBER", 9, "did you mean MEMBERS"),
        ('"tree"', '"svm"', 9, "'svm' is taken"),
        ("[5, 20]", "5", 9, r"must be a classifier, or \(classifier, grid\)"),
        ("max_depth", "depth", 9, "Invalid parameter 'depth'"),
        ("RidgeClassifier())", "RidgeClassifier(-1))", 8, "alpha"),
        ("(bag_of_words(), Ridge", "(bag_of_words(preprocessor=lambda t: 1 / 0), Ridge", 8, "Zero"),
        ("**2 @ hits", " @ hits.T.T.T[:0]", 10, "matmul"),
        ("**2 @ hits", "", 10, "each of the 4 members"),
    ],
)
def test_an_error_names_the_file_and_the_line(before, after, line, cause, study):
    Path("mine.py").write_text(MINE.replace(before, after))
    with pytest.raises(ValueError, match=rf"mine\.py, line {line}\b.*{cause}"):
        opened = study(extensions="mine.py", folds=2)
        opened.run(["ridge"]) | opened.smart()


def test_a_readers_own_class_and_its_edited_helper_reach_the_workers(study):
    Path("mine.py").write_text(
        "from sklearn.dummy import DummyClassifier\n"
        "class Last(DummyClassifier):\n"
        "    def predict(self, X):\n"
        "        return [choose(self.classes_)] * len(X)\n"
        "from choosing import choose\n"
        "METHODS = {'last': Last()}\n"
    )
    for place, expected in [(-1, "class 2"), (0, "class 0")]:  # the workers stay alive
        Path("choosing.py").write_text(f"def choose(classes):\n    return classes[{place}]\n")
        sys.modules.pop("choosing", None)
        results = study(extensions="mine.py", n_jobs=2).run(["last"])
        assert set(results.predictions["prediction"]) == {expected}


def test_a_method_in_a_cell(study):
    namespace = {"study": study()}
    exec(*blocks("A method in a cell"), namespace)
    against = namespace["results"].compare().loc["mine"]
    assert {"SMART ps", "SVM"} < set(against.index) and set(against["folds"]) == {4}


def test_a_split_of_ones_own(capsys):
    exec(*blocks("Your own split"), {})
    assert re.search("macro low.*McNemar", capsys.readouterr().out, re.DOTALL)


def test_a_chapter_of_ones_own_then_the_table_for_a_paper():
    source, line = blocks("A chapter of your own")
    cells = [nbformat.v4.new_code_cell(part) for part in source.split("\n\n")]
    cells[0].metadata.tags, cells[-1].metadata.tags = ["parameters"], ["findings"]
    Path("notebooks").mkdir()
    nbformat.write(nbformat.v4.new_notebook(cells=cells), "notebooks/20_ridge.ipynb")
    assert "Ridge scores a macro-F1" in command(f"{line} {QUICK}").read_text(encoding="utf-8")
    Path("figures/summary/09_paper.csv").unlink()
    exec(*blocks("The table for a paper"), {})
    assert "ridge" in pd.read_csv("figures/summary/09_paper.csv")


def test_several_corpora():
    *files, line = blocks("Several corpora")
    for text in files:
        Path(text.split()[1]).write_text(text)
    texts, labels = topics(40, 2).texts, topics(40, 2).labels
    table = pd.DataFrame({"subject": texts, "body": texts[::-1], "queue": labels})
    table.to_csv("tickets.csv", index=False)
    table.set_axis(["texto", "nota", "tema"], axis=1).to_csv("avaliacoes.csv", index=False)
    page = command(f"{line} -p chapters [1] -p n_jobs 1").read_text(encoding="utf-8")
    assert "language portuguese" in page and "language english" in page
