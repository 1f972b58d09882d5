import json
import re

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from sklearn.datasets import dump_svmlight_file

from adclib import bag_of_words
from adclib.batch import lab
from adclib.cli import main
from adclib.study import params, plots, prose, published, summary
from adclib.study.params import ParameterError, resolve
from adclib.study.session import Study
from tests.conftest import topics, write_corpus

HOSTILE = '<script>alert("x")</script> $\\frac{ `a` [b](c)'


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADCLIB_FIGURES")


@pytest.mark.parametrize("name", params.shipped_files())
def test_every_params_file_is_valid(name):
    assert resolve({"dataset": name}).dataset in params.NAMES


def test_every_corpus_has_a_params_file_and_every_parameter_is_documented():
    assert set(params.NAMES) <= set(params.shipped_files())
    manual = (params.shipped("params").parent / "docs" / "parameters.md").read_text(
        encoding="utf-8"
    )
    assert [name for name in params.Parameters.model_fields if f"`{name}`" not in manual] == []


def test_strings_are_converted_or_refused():
    given = resolve(
        {"dataset": "yelp", "bert_learning_rate": "1e-3", "chapters": "[1, 2]", "k": "7"}
    )
    assert (given.bert_learning_rate, given.chapters, given.k) == (0.001, [1, 2], 7)
    for name, value in {"language": False, "k": True, "folds": "ten", "validation": 36}.items():
        with pytest.raises(ParameterError, match=f"parameter {name} cannot be"):
            resolve({"dataset": "yelp", name: value})


def test_a_misspelling_in_any_file_stops_all_work(tmp_path, capsys):
    (tmp_path / "mine.yml").write_text("dataset: rotten_tomatoes\nfold: 3\n")
    assert main(["study", "default", "mine.yml"]) == 2
    assert (
        capsys.readouterr().err == "adclib: There is no parameter 'fold'; did you mean 'folds'?\n"
    )
    assert not (tmp_path / "figures").exists()


def test_papermill_alone_also_refuses_a_misspelling():
    with pytest.raises(papermill.PapermillExecutionError, match="did you mean 'seed'"):
        papermill.execute_notebook(
            params.shipped("notebooks") / "01_corpus.ipynb", "out.ipynb", {"sed": 1}
        )


def test_an_empty_vocabulary_is_refused_before_any_chapter(tmp_path, capsys):
    rows = "".join(f"the word{i},{i % 2}\n" for i in range(30))
    (tmp_path / "c.csv").write_text(f"text,label\n{rows}")
    assert main(["study", "c.csv"]) == 2
    assert re.fullmatch(r"adclib: The vocabulary is empty[^\n]*\n", capsys.readouterr().err)


def test_no_other_run_takes_a_full_runs_folder(tmp_path):
    def folder(**given):
        study = Study(resolve({"dataset": "c.csv"} | given))
        study.save("table", pd.DataFrame({"text": ["=1+1", "50% & <b>"], "value": [-1.5, np.nan]}))
        return study.outputs.folder

    write_corpus(tmp_path / "c.csv", topics())
    full = folder()
    changes = [
        {"sample": 99},
        {"max_folds": 1},
        {"folds": 3},
        {"seed": 1},
        {"k": 9},
        {"twins_together": False},
    ]
    others = [folder(**change) for change in changes]
    assert full == folder(n_jobs=1) == tmp_path / "figures" / "c"
    write_corpus(tmp_path / "c.csv", topics(seed=1))
    assert len({full, *others, folder()}) == 8

    table, run = pd.read_csv(full / "table.csv"), json.loads((full / "run.json").read_text())
    assert table["text"][0] == "'=1+1" and table["value"][0] == -1.5
    assert table["corpus_checksum"][0] == run["corpus_checksum"] == topics().checksum[:16]
    assert table.loc[0, ["sample_size", "folds_planned", "seed"]].tolist() == [240, 10, 0]
    assert r"50\% \& \textless{}b\textgreater{}" in (full / "latex" / "table.tex").read_text()


@pytest.mark.parametrize("text", [HOSTILE, "`", "a``b`", "*a*\n\n# b"])
def test_a_users_text_stays_text_in_markdown(text):
    page = BeautifulSoup(MarkdownIt().render(f"x {prose.literal(text)} y"), "html.parser")
    assert [tag.name for tag in page.find_all()] == ["p", "code"]
    assert page.code.text == " ".join(text.split())


def test_the_report_of_an_awkward_corpus_with_a_failing_chapter(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    corpus = topics(60, 3)
    corpus.texts[:] = [f"{HOSTILE} {text}" for text in corpus.texts]
    corpus.labels[corpus.labels == "class 0"], corpus.labels[1] = f"={HOSTILE}", "alone"
    write_corpus(tmp_path / "c.csv", corpus)
    missing = "nobody/nothing"
    settings = {
        "dataset": "c.csv",
        "folds": 3,
        "leave_out_sample": 12,
        "resampled_splits": 2,
        "n_jobs": 1,
    }
    settings |= {
        "embedding_models": [missing],
        "plus_model": missing,
        "bert_model": missing,
        "bert_folds": 1,
    }
    (tmp_path / "mine.yml").write_text(json.dumps(settings | {"metalazy_learner": "logistic"}))

    assert main(["study", "mine.yml"]) == 1
    printed = capsys.readouterr()
    assert printed.err.endswith("Failed chapters: c 07_td_bert\n")
    page = BeautifulSoup((tmp_path / printed.out.splitlines()[-1]).read_bytes(), "html.parser")
    assert not page.select(
        "script, link, iframe, details[open], a:not([href^='#']), img:not([src^='data:'])"
    )
    assert HOSTILE in page.text and len(page.select("section")) == 9
    assert "give its folder as the model" in page.select_one(".failed").text
    assert page.text.index("SMART ps scores a macro-F1") < page.text.index("Before any classifier")


def test_svmlight_folds_run_and_text_chapters_step_aside(tmp_path, capsys):
    X, y = bag_of_words().fit_transform(topics(80, 2).texts), np.arange(80) % 2
    (tmp_path / "ready").mkdir()
    for fold, halves in enumerate([(slice(40), slice(40, 80)), (slice(40, 80), slice(40))]):
        for part, rows in zip(("train", "test"), halves, strict=True):
            dump_svmlight_file(X[rows], y[rows], str(tmp_path / "ready" / f"{part}{fold}"))
    assert (
        main(
            [
                "study",
                "ready",
                "-p",
                "chapters",
                "[1, 4, 8]",
                "-p",
                "n_jobs",
                "1",
                "-p",
                "leave_out_sample",
                "12",
            ]
        )
        == 0
    )
    page = (tmp_path / capsys.readouterr().out.splitlines()[-1]).read_text(encoding="utf-8")
    assert page.count("steps aside") == 4 and "SMART ps scores" in page


def test_lab_never_overwrites_a_students_edits(tmp_path):
    lab.copy_chapters(tmp_path)
    edited, deleted = sorted(tmp_path.glob("notebooks/0*.ipynb"))[:2]
    edited.write_text("mine")
    deleted.unlink()
    lab.copy_chapters(tmp_path)
    assert edited.read_text() == "mine" and nbformat.read(deleted, as_version=4).cells


def test_ranks_use_only_equal_data():
    runs = pd.DataFrame(
        {
            "corpus": ["a", "b", "b", "c"],
            "sampled": [False, False, False, True],
            "twins_together": True,
            "sample_size": 9,
            "folds_run": [2, 2, 1, 2],
        },
        index=["a", "b", "b-first1", "c-sample"],
    )
    rows = [("a", "X", 1, 50), ("a", "X", 2, 99), ("a", "Y", 1, 60), ("a", "only here", 1, 70)]
    rows += [(run, m, 1, s) for run in runs.index[1:] for m, s in (("X", 80), ("Y", 70))]
    table = summary.comparable(
        runs, pd.DataFrame(rows, columns=["run", "method", "fold", "macro_f1"])
    )
    assert table.to_dict("index") == {"a": {"X": 50, "Y": 60}, "b": {"X": 80, "Y": 70}}
    assert summary.friedman(table) is None


def test_a_sample_neither_counts_as_a_run_nor_replaces_the_summary(tmp_path):
    write_corpus(tmp_path / "yelp.csv", topics(60, 2))
    runs = pd.DataFrame({"corpus_checksum": ["abc"]}, index=["yelp"])
    for sample in (30, None):
        study = Study(resolve({"dataset": "yelp.csv", "sample": sample, "out": "results"}))
        study.save("table", runs)
        summary.Folder(study.outputs, runs).save("09_runs", runs)
        missing = summary.not_run(tmp_path / "results").index
        assert {"acm", "medline", "industry_sector"} <= set(missing)
        assert ("yelp" in missing) == bool(sample) != (tmp_path / "results" / "summary").exists()


@pytest.mark.parametrize(
    ("name", "settings", "compared"),
    [
        ("yelp", {}, True),
        ("yelp", {"sample": 30}, False),
        ("reut90", {}, False),
        ("reut90", {"twins_together": False}, True),
    ],
)
def test_only_a_comparable_run_is_set_beside_the_thesis(name, settings, compared, tmp_path):
    write_corpus(tmp_path / f"{name}.csv", topics(60, 2))
    study = Study(resolve({"dataset": f"{name}.csv"} | settings))
    assert published.macro_f1(study.thesis_corpus).empty != compared


def test_friedman_by_hand_and_its_diagram():
    # Always the same order: chi-squared is N(k - 1). Demšar's Table 5 gives q = 2.343 for three.
    table = pd.DataFrame([[3, 2, 1]] * 6, columns=list("ABC"))
    test = summary.friedman(table)
    assert test.statistic == pytest.approx(12)
    assert test.critical_difference == pytest.approx(2.343 * (3 * 4 / 36) ** 0.5, abs=1e-3)
    ax = plots.critical_difference(summary.mean_ranks(table), test.critical_difference)
    assert [list(line.get_xdata()) for line in ax.lines] == [[1, 2], [2, 3]]


def test_a_sweep_plots_its_means_and_leaves_a_large_k_blank(tmp_path):
    write_corpus(tmp_path / "c.csv", topics(90, 3))
    pool = Study(resolve({"dataset": "c.csv", "folds": 3, "n_jobs": 1})).pool()
    drawn = plots.sweep(pool.sweep([3, 500]), "", 50).lines[2].get_ydata()
    assert drawn[0] == pytest.approx(100 * pool.smart(3).by_fold()["SMART ps"].mean())
    assert np.isnan(drawn[1])


def test_the_manuals_examples_run(capsys):
    manual = params.shipped("params").parent / "docs" / "library.md"
    exec("".join(re.findall(r"```python\n(.*?)```", manual.read_text("utf-8"), re.DOTALL)), {})
    assert "['positive']" in capsys.readouterr().out
