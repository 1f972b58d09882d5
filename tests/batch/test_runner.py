"""`adclib study` and its report, on small chapters of a reader's own."""

import contextlib
import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from datetime import date
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from adclib import load_corpus
from adclib.batch import lab
from adclib.cli import main, parser
from tests.conftest import topics, write_corpus

HOSTILE = '<script>alert("x")</script> $\\frac{ `a` *b* {c}$'
JAPANESE = "返金と請求に関するお問い合わせ"
OPEN = """
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from adclib import bag_of_words
from adclib.study import Study, findings, literal, plots
study = Study.from_notebook(globals())
methods = {"ridge": make_pipeline(bag_of_words(), RidgeClassifier()), "guess": DummyClassifier()}
"""
PUBLISH = "study.publish('20', study.run(methods))"
SHOW = """
import pandas as pd
display(pd.DataFrame({"label": study.corpus.class_sizes.index[:2], "gap": [None, float("nan")]}))
findings(f"The classes are {', '.join(map(literal, study.corpus.class_sizes.index))}.")
study.save("20_sizes", plots.bars(study.corpus.class_sizes, "documents", "Class balance"))
"""
PROSE = r"""# 20 · Is ridge enough?
See [the summary](09_summary.ipynb), [a fold](../docs/glossary.md#fold) and [more](other.md).

$$\bar{x} = \frac{1}{n} \sum_i x_i$$"""


def chapter(name, *cells, first=""):
    code = [new_code_cell(source) for source in (f"dataset = 'default'\n{first}", *cells)]
    code[0].metadata.tags, code[-1].metadata.tags = ["parameters"], ["findings"]
    code[-1].outputs = [nbformat.v4.new_output("stream", text="an earlier run's output")]
    Path("notebooks").mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=[new_markdown_cell(PROSE), *code]), f"notebooks/{name}.ipynb")


def study(*arguments):
    """The exit status, the report's path and page, and the log."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(["study", *arguments, "-p", "n_jobs", "1"])
    path = Path(out.getvalue().strip()).resolve()
    page = BeautifulSoup(path.read_bytes(), "html.parser") if status < 2 else None
    return status, path, page, err.getvalue()


def words(element):
    return " ".join(element.text.split())


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADCLIB_FIGURES")


@pytest.fixture(scope="module")
def two_corpora(tmp_path_factory):
    """Two tables of one name, with their own columns, in a folder with braces in its name."""
    home = tmp_path_factory.mktemp("my {work}")
    with contextlib.chdir(home):
        first, second = topics(90, 3), topics(60, 2, seed=1, signal=0.6)
        labels = pd.Series(first.labels).replace({"class 0": HOSTILE, "class 1": JAPANESE})
        tables = {
            "{a}": {"subject": "help", "the body": first.texts, "queue": labels, "kind": "x"},
            "b": {"tema": second.labels, "texto": second.texts},
        }
        settings = {
            "{a}": "text_column: [subject, the body]\nlabel_column: queue",
            "b": "text_column: texto\nlabel_column: tema\nlanguage: portuguese",
        }
        for name, table in tables.items():
            Path(name).mkdir()
            pd.DataFrame(table).to_csv(f"{name}/data.csv", index=False)
            Path(name, "p.yml").write_text(f"dataset: data.csv\nfolds: 3\n{settings[name]}")
        chapter("20_ridge", OPEN, PUBLISH, SHOW)
        chapter("2024 dies", "import os; os._exit(9)", "print('never')")
        targets = "{a}/p.yml", "b/p.yml"
        return home, *study(*targets, "--out", "{out}", "-p", "chapters", "[9, 20, 2024]")


def test_a_dead_kernel_fails_its_chapter_and_the_others_run(two_corpora):
    home, status, path, page, log = two_corpora
    assert status == 1 and path == home / "{out}" / "report.html"
    assert log.endswith("Failed chapters: data 2024 dies, data 2024 dies\n")
    assert "2024 dies failed. Its kernel died" in words(page.select_one("li.failed"))
    assert len(list(home.glob("{out}/*/chapters/*.ipynb"))) == 6
    assert "an earlier run's output" not in page.text and "never" not in words(
        page.select("section")[2]
    )


def test_a_log_and_the_saved_chapters_have_no_bar_and_no_warning(two_corpora):
    home, *_, log = two_corpora
    assert "\r" not in log and "Warning" not in log
    for path in home.glob("{out}/*/chapters/*.ipynb"):
        outputs = [o for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]
        assert not re.search(r"fold \d+ of|stderr", str(outputs))


def test_the_answer_follows_from_the_predictions(two_corpora):
    home, _, _, page, _ = two_corpora
    rows = pd.read_parquet(home / "{out}/data-3folds/20_predictions.parquet")
    rows = rows[rows["method"] == "ridge"]
    wrong = rows[rows["label"] != rows["prediction"]].groupby(["label", "prediction"]).size()
    answer = words(page.select_one(".answer"))
    assert (
        answer.startswith("ridge scores best")
        and f"ridge labels {1 - wrong.sum() / 90:.1%} of" in answer
    )
    assert "gets 33.3%" in answer
    assert "Its lead is significant" in answer
    assert f": {wrong.max()} of 30 documents" in page.select_one(".answer li").text


def test_the_command_reads_the_corpus_as_the_study_did(two_corpora):
    first, second = (shlex.split(pre.text)[3:] for pre in two_corpora[3].select(".command"))
    args = parser().parse_args(first)
    assert (args.text_column, args.label_column) == (["subject", "the body"], ["queue"])
    assert len(load_corpus(two_corpora[0] / first[1], args.text_column, "queue")) == 90
    assert parser().parse_args(second).language == "portuguese"


def test_the_page_is_whole_and_labels_stay_text(two_corpora):
    page = two_corpora[3]
    assert not page.select("script, link, iframe, details[open], img:not([src^='data:'])")
    assert {HOSTILE, JAPANESE} <= {code.text for code in page.select("code")}
    assert not [cell for cell in page.select("td") if cell.text.strip() in ("NaN", "None", "nan")]
    assert all(len(image["alt"]) > 20 for image in page.select("img")) and page.select("mfrac")
    ids = [element["id"] for element in page.select("[id]")]
    assert {link["href"][1:] for link in page.select("a[href]")} <= set(ids)
    assert len(ids) == len(set(ids)) and not page.find("a", string="more").has_attr("href")


def test_the_summary_holds_a_readers_method_on_both_corpora(two_corpora):
    table = pd.read_csv(two_corpora[0] / "{out}/summary/09_paper.csv", index_col=0)
    assert len(table) == 2 and list(table)[:2] == ["ridge", "guess"]
    assert table["ridge"].str.fullmatch(r"\d+\.\d\d ± \d+\.\d\d\*").all()


def test_first_cells_count_and_a_failed_chapter_shows_nothing_stale():
    write_corpus(Path("c.csv"), topics(60, 2))
    first = "folds = 2\nseed = 5"
    chapter("20_ridge", OPEN, PUBLISH, first=first)
    status, path, page, _ = study("c.csv", "-p", "seed", "7", "-p", "chapters", "[20]")
    assert status == 0 and path.parent.name == "c-2folds-seed7"
    assert "on 2 folds; seed 7" in words(page.select_one(".read"))

    stored = (path.parent / "20_scores.csv").read_bytes()
    chapter("20_ridge", OPEN, "del methods['guess']", PUBLISH, "1 / 0", first=first)
    status, _, page, _ = study("c.csv", "-p", "seed", "7", "-p", "chapters", "[20]")
    assert status == 1 and "No answer" in page.select_one(".answer").text
    assert "ZeroDivisionError" in page.select_one("li.failed").text
    assert (path.parent / "20_scores.csv").read_bytes() == stored
    assert f"Written on {date.today()}" in page.text


def test_the_answer_describes_the_model_that_its_command_trains(tmp_path):
    write_corpus(Path("c.csv"), topics(60, 2, signal=0.6))
    names = "methods = dict(zip(['Best member', 'SMART+ (no embeddings)'], methods.values()))"
    chapter("20_ridge", OPEN, names, PUBLISH)
    answer = study("c.csv", "-p", "chapters", "[20]")[2].select_one(".answer")
    assert "Best member" not in answer.text
    assert "SMART+ (no embeddings) labels 50.0% of unseen" in words(answer)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    subprocess.run(answer.select_one(".command").text, shell=True, cwd=elsewhere, check=True)
    assert (elsewhere / "c.adc").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("sign", ["SIGINT", "SIGKILL"])
def test_no_process_outlives_a_stopped_study(sign):
    write_corpus(Path("c.csv"), topics(60, 2))
    slow = "class Slow(DummyClassifier):\n"
    slow += "    def fit(self, X, y): open('busy', 'w'); time.sleep(99)"
    chapter("20_slow", OPEN, "import time", slow, "study.run({'slow': Slow()})")
    command = [sys.executable, "-m", "adclib", "study", "c.csv", "-p", "chapters", "[20]"]
    process = psutil.Popen([*command, "-p", "n_jobs", "2"], stderr=subprocess.PIPE, text=True)
    while not Path("busy").exists() and process.poll() is None:
        time.sleep(0.1)
    family = process.children(recursive=True)
    process.send_signal(getattr(signal, sign))
    log = process.communicate(timeout=30)[1].splitlines()
    assert len(family) > 2
    assert all(p.status() == "zombie" for p in psutil.wait_procs(family, 3)[1])
    assert sign == "SIGKILL" or log[1:] == [
        "adclib: interrupted; a study resumes from its finished folds."
    ]


def test_a_run_without_embeddings_replaces_no_report():
    write_corpus(Path("c.csv"), topics(60, 2))
    aside = "from adclib.study.prose import step_aside; step_aside('it has no model.')"
    chapter("20_ridge", OPEN, "study.outputs.lacks_embeddings()", aside)
    status, path, page, _ = study("c.csv", "-p", "chapters", "[20]")
    assert status == 0 and path == Path("figures/c/no-embeddings/report.html").resolve()
    assert "20_ridge was skipped: it has no model." in words(page.select_one(".read"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["default", "mine.yml"], "There is no parameter 'fold'; did you mean 'folds'?"),
        (["-p", "chapters", "[1, 77]"], "There is no chapter 77"),
        (["-p", "chapters", "[12]"], "has no cell tagged 'parameters'"),
        (["-p", "chapters", "[13]"], "could not be read as a notebook"),
        (["c.csv", "-p", "chapters", "[1]"], "The vocabulary is empty"),
    ],
)
def test_faults_are_refused_before_any_work(arguments, message):
    Path("mine.yml").write_text("dataset: rotten_tomatoes\nfold: 3\n")
    Path("c.csv").write_text("text,label\n" + "".join(f"word{i},{i % 2}\n" for i in range(30)))
    Path("notebooks").mkdir()
    nbformat.write(new_notebook(), "notebooks/12_untagged.ipynb")
    Path("notebooks/13_cut.ipynb").write_text('{"cells": [')
    status, *_, log = study(*arguments)
    assert status == 2 and message in log.splitlines()[-1] and not Path("figures").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_one_bar_that_names_chapter_and_fold():
    import pty
    import termios

    write_corpus(Path("c.csv"), topics(60, 2))
    work = """
import time
from adclib.common import progress
with progress("SVM", range(2), unit="fold") as bar:
    for _ in range(2):
        time.sleep(0.6)
        bar.update()
"""
    chapter("20_slow", "import joblib; joblib.Parallel(2)([joblib.delayed(abs)(1)] * 2)", work)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [sys.executable, "-m", "adclib", "study", "c.csv", "-p", "chapters", "[20]"]
    process = subprocess.Popen(command, stderr=terminal, env=os.environ | {"ADCLIB_PROGRESS": "1"})
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
        while chunk := file.read(4096):
            shown += chunk
    assert process.wait() == 0 and b"c: 20_slow, SVM: 1 of 2 folds done" in shown
    assert b"Warning" not in shown
    assert b"\x1b[A" not in shown  # a second bar would move the cursor up


def test_lab_brings_params_and_glossary_and_never_overwrites(tmp_path):
    lab.copy_chapters(tmp_path)
    edited = [tmp_path / "params" / "yelp.yml", tmp_path / "notebooks" / "09_summary.ipynb"]
    for path in edited:
        path.write_text("mine")
    shutil.rmtree(tmp_path / "docs")
    lab.copy_chapters(tmp_path)
    assert [path.read_text() for path in edited] == ["mine", "mine"]
    for path in [*tmp_path.glob("notebooks/**/*.ipynb"), *tmp_path.glob("docs/*")]:
        for target in re.findall(r"\]\((?!http)([\w./+-]+)", path.read_text("utf-8")):
            assert (path.parent / target).exists(), (path.name, target)
