"""Results folders, and the summary across them."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import ShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from adclib import Results, bag_of_words, friedman, mean_ranks
from adclib.study import Study, published
from adclib.study.params import resolve
from adclib.study.summary import Summary
from tests.cells import run_cells
from tests.conftest import topics, write_corpus

FIRST_VERSION = Path(__file__).parents[1] / "results_v1"
WOBBLE = np.array([0.3, -0.2, 0.1, -0.4, 0.2])


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ADCLIB_FIGURES")


def store(run, methods, file="06_scores.csv", split="s", **record):
    """Write a run's scores, given as a list per method."""
    path, corpus = Path("figures", run, file), run.split("-")[0]
    path.parent.mkdir(parents=True, exist_ok=True)
    folds = max(map(len, methods.values()))
    about = {"corpus": corpus, "corpus_checksum": corpus, "sample_size": 100, "sampled": False}
    about |= {"twins_together": True, "seed": 0, "folds_planned": folds} | record
    Path("figures", run, "run.json").write_text(json.dumps(about))
    rows = [(m, n, s, s, f"{split}{n}") for m in methods for n, s in enumerate(methods[m], 1)]
    table = pd.DataFrame(rows, columns=["method", "fold", "macro_f1", "micro_f1", "split"])
    table.assign(
        **{n: about[n] for n in ("corpus_checksum", "sample_size", "folds_planned")}
    ).to_csv(path, index=False)
    return path


def ranked(ours):
    return ours.by_corpus.dropna(axis=1)


def left_out_of(ours):
    return run_cells("09", "def leaves_out")["leaves_out"](ours)


def beside_published(ours):
    return run_cells("09", "def beside_published", "09_not_compared", ours=ours)


def test_no_other_run_takes_a_full_runs_folder(tmp_path):
    def folder(**given):
        study = Study(resolve({"dataset": "c.csv"} | given))
        study.save("table", pd.DataFrame({"text": ["=1+1", "50% & <b>"], "value": [-1.5, np.nan]}))
        return study.outputs.folder

    write_corpus(tmp_path / "c.csv", topics())
    full = folder()
    changes = {"sample": 99, "max_folds": 1, "folds": 3, "seed": 1, "k": 9, "plus_model": "none"}
    changes |= {"twins_together": False, "near_twins": False}
    others = [folder(**{name: value}) for name, value in changes.items()]
    assert full == folder(n_jobs=1) == tmp_path / "figures" / "c"
    write_corpus(tmp_path / "c.csv", topics(seed=1))
    assert len({full, *others, folder()}) == 10

    table, run = pd.read_csv(full / "table.csv"), json.loads((full / "run.json").read_text())
    assert table["text"][0] == "'=1+1" and table["value"][0] == -1.5
    assert table["corpus_checksum"][0] == run["corpus_checksum"] == topics().checksum[:16]
    assert table.loc[0, ["sample_size", "folds_planned", "seed"]].tolist() == [240, 10, 0]
    assert r"50\% \& \textless{}b\textgreater{}" in (full / "latex" / "table.tex").read_text()


def test_a_sample_neither_counts_as_a_run_nor_replaces_the_summary(tmp_path):
    write_corpus(tmp_path / "yelp.csv", topics(60, 2))
    for sample in (None, 30):
        shutil.rmtree("figures/summary", ignore_errors=True)
        study = Study(resolve({"dataset": "yelp.csv", "sample": sample}))
        study.save("table", table := pd.DataFrame({"a": [1]}))
        Summary(study.outputs).save("09_table", table)
        assert Path("figures/summary").exists() != bool(sample)
    store("acm-sample9", {"SVM": [1]}, sampled=True)
    store("webkb", {"SVM": [1]})
    missing = set(run_cells("09", "09_not_run", ours=Summary("figures"))["missing"].index)
    assert {"acm", "medline", "yelp"} <= missing and "webkb" not in missing


def test_only_methods_on_the_same_folds_are_ranked():
    store(
        "a",
        {"X": [50, 99], "Y": [60, 60], "short": [100], "only here": [1, 2], "Oracle": [100] * 2},
    )
    store("a", {"elsewhere": [100, 100]}, "11_scores.csv", split="other", folds_planned=2)
    store("b", {"X": [80, 70], "Y": [70, 80], "short": [90, 90]})
    store("b-first1", {"X": [1], "Y": [2]}, folds_planned=2, max_folds=1)
    store("b-sample9", {"X": [1, 1], "Y": [2, 2]}, sampled=True)
    ours = Summary("figures")
    assert ranked(ours).to_dict("index") == {"a": {"X": 74.5, "Y": 60}, "b": {"X": 75, "Y": 75}}
    assert mean_ranks(ranked(ours)).to_dict() == {"X": 1.25, "Y": 1.75}
    assert ours.standings.loc["b", "rank"].to_dict() == {"short": 1, "X": 2, "Y": 2}
    assert left_out_of(ours)["why"].to_dict() == {
        "b-first1": "b stands for the same corpus",
        "b-sample9": "b stands for the same corpus",
        "short": "ran on 1 of 2 folds in a",
        "elsewhere": "ran on other folds in a; was not run in b",
        "only here": "was not run in b",
    }


def test_a_run_without_embeddings_never_stands_for_one_that_had_them(tmp_path):
    store("a", {"SMART+": [90, 91]}, "08_scores.csv")
    store("a-123456", {"SMART+ (no embeddings)": [80, 81], "SVM": [1, 2]}, "08_scores.csv", k=9)
    assert ranked(Summary("figures")).to_dict("index") == {"a": {"SMART+": 90.5}}

    write_corpus(tmp_path / "c.csv", topics(60, 2))
    outputs = Study(resolve({"dataset": "c.csv"})).outputs
    outputs.table("08_steps", pd.DataFrame({"score": [90]}))
    outputs.lacks_embeddings()
    outputs.table("08_steps", pd.DataFrame({"score": [80]}))
    assert pd.read_csv("figures/c/08_steps.csv")["score"][0] == 90


def test_folders_of_the_first_version_open_whole():
    shutil.copytree(FIRST_VERSION, "figures")
    ours = Summary("figures")
    printed = {"SMART vm": 84.04, "SMART pa": 84.32, "SMART ps": 84.32, "Best member": 83.45}
    printed |= {"Plain vote": 84.32, "SVM": 83.49, "MetaLazy": 83.51, "BERT": 89.67, "SMART+": 93.3}
    assert ranked(ours).loc["stanford"].round(2).to_dict() == printed
    gaps = beside_published(ours)["against"]["gap"]
    assert gaps["stanford", "SMART ps"] == 3.07
    assert gaps["dmoz_cp"].abs().tolist() == [14.2, 1.3, 1.1, 0.4]

    members = Path("figures/stanford/08_members.csv")  # as written when the model was missing
    members.write_text("".join(members.read_text().splitlines(True)[:10]))
    assert ranked(Summary("figures")).columns[0] == "SMART+ (no embeddings)"


def test_ties_in_the_paper_table_follow_holms_correction():
    best = np.array([90, 92, 91, 89, 93.0])
    gaps = {"near": 0.55 + WOBBLE, "also near": 0.56 - WOBBLE, "far": 5 + WOBBLE}
    store("a", {"best": best} | {name: best - gap for name, gap in gaps.items()})
    t = 0.56 / (WOBBLE.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4))
    assert (alone := 2 * stats.t.sf(t, 4)) < 0.05
    ours = Summary("figures")
    assert ours.standings.loc[("a", "also near"), "p"] == pytest.approx(2 * alone, abs=1e-4)
    cells = ours.paper_table().loc["a"]
    assert cells["best"] == "91.00 ± 1.58*" and [cell[-1] for cell in cells[1:3]] == ["†", "†"]
    assert cells["far"][-1].isdigit()
    assert r"\textbf{91.00 ± 1.58}" in Path("figures/summary/latex/09_paper.tex").read_text("utf-8")


def test_a_single_split_is_judged_by_mcnemar_and_banking77_beside_its_paper():
    file = store("banking77", {"A": [95], "B": [60]}, sample_size=13_083)
    assert Summary("figures").paper_table().iloc[0].tolist() == ["95.00*", "60.00 (not tested)"]
    answers = {"A": "y" * 19 + "n", "B": "y" * 12 + "n" * 8}
    rows = [(m, 1, n, "y", given) for m in answers for n, given in enumerate(answers[m])]
    table = pd.DataFrame(rows, columns=["method", "fold", "document", "label", "prediction"])
    table.to_parquet(file.with_name("06_predictions.parquet"))
    ours = Summary("figures")
    assert ours.standings["p"].iloc[1] == round(2 * 0.5**7, 4)
    assert beside_published(ours)["against"].iloc[0].tolist() == ["accuracy", 95, 93.66, 1.34]

    store("banking77", {"A": [60], "B": [95]})  # first in macro-F1, yet right less often
    pd.read_csv(file).assign(micro_f1=[95, 60]).to_csv(file, index=False)
    assert Summary("figures").standings["verdict"].tolist() == ["best", "tied"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_paper_table_compiles_whatever_the_names():
    every_latin_letter = "".join(map(chr, range(0xA1, 0x250)))
    names = ["[a]_b & 50% #1 ${x}^~\\|<", "*", "工单 отзывы 😀", every_latin_letter]
    for place, name in enumerate(names):
        store(f"run{place}", {other: 80 + WOBBLE + len(other) for other in names[:3]}, corpus=name)
    Summary("figures").paper_table()
    command = ["pdflatex", "-halt-on-error", "figures/summary/latex/09_paper_page.tex"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0 and Path("09_paper_page.pdf").exists(), done.stdout[-900:]


@pytest.mark.parametrize(
    ("corpus", "size", "record", "reason"),
    [
        ("yelp", 5000, {}, ""),
        ("yelp", 5000, {"source": "abc"}, "your own file"),
        ("yelp", 30, {"sampled": True}, "a sample"),
        ("webkb", 8199, {}, ""),
        ("webkb", 8282, {}, "this copy has 8,282 documents, and that of the thesis 8,199"),
        ("reut90", 13_327, {}, "identical texts cross"),
        ("reut90", 13_327, {"twins_together": False}, ""),
        ("banking77", 13_083, {}, "own split"),
    ],
)
def test_only_a_papers_own_copy_stands_beside_it(corpus, size, record, reason):
    store(corpus, {"SVM": [80, 81]}, sample_size=size, **record)
    ours = Summary("figures")
    assert beside_published(ours)["against"].empty == bool(reason)
    assert [reason in why for why in beside_published(ours)["others"].iloc[:, 0]] == [True] * bool(
        reason
    )


def test_another_copy_of_a_corpus_is_named_and_not_mixed_in():
    store("webkb", {"SVM": [70, 71], "mine": [1, 2]})
    store("webkb-123456", {"SVM": [80, 81]}, corpus_checksum="other")
    why = left_out_of(Summary("figures"))["why"]
    assert why.to_dict() == {"webkb-123456": "webkb stands for another copy of the corpus"}
    assert published.corpora().at["webkb", "documents"] == 8199


def test_friedman_by_hand():
    # Always the same order: chi-squared is N(k - 1). Demšar's Table 5 gives q = 2.343 for three.
    table = pd.DataFrame([[3, 2, 1]] * 6, columns=list("ABC"))
    test = friedman(table)
    assert test.statistic == pytest.approx(12) and friedman(table[:4]) is None
    assert test.critical_difference == pytest.approx(2.343 * (3 * 4 / 36) ** 0.5, abs=1e-3)


def test_a_chapter_rerun_into_a_folder_of_the_first_version_is_ranked_with_the_rest():
    old = store("a", {"old": 70 + WOBBLE})
    pd.read_csv(old).drop(columns="split").to_csv(old, index=False)
    store("a", {"new": 80 + WOBBLE[::-1]}, "08_scores.csv")
    assert list(ranked(Summary("figures"))) == ["new", "old"]


METHODS = {"bayes": make_pipeline(bag_of_words(), MultinomialNB()), "guess": DummyClassifier()}
METHODS["smooth"] = make_pipeline(bag_of_words(), MultinomialNB(alpha=0.001))


@pytest.mark.parametrize("folds", [None, ShuffleSplit(6, test_size=0.4, random_state=0), "one"])
def test_a_stored_result_gives_the_tests_of_the_fresh_one(folds, study):
    opened = study()
    fresh = opened.run(METHODS, opened.folds[:1] if folds == "one" else folds)
    opened.publish("11", fresh)
    stored = Results.load(opened.outputs.folder)
    for table in Results.summary, Results.compare:
        pd.testing.assert_frame_equal(table(stored), table(fresh), atol=0.011)
    in_paper = Summary("figures").standings.droplevel(0)
    np.testing.assert_allclose(in_paper["p"], fresh.standings()["p"], atol=2e-4)


def test_folds_beside_a_corpus_own_split(tmp_path):
    corpus = topics(90, 2)
    parts = np.where(np.arange(90) < 60, "train", "test")
    pd.DataFrame({"text": corpus.texts, "label": corpus.labels, "split": parts}).to_csv("c.csv")
    given = {"dataset": "c.csv", "split_column": "split"}
    own = Study(resolve({"n_jobs": 1} | given))
    own.publish("06", own.run(METHODS))
    own.publish("11", own.run({"bayes": METHODS["bayes"], "mine": DummyClassifier()}, 3))
    left_out = Summary("figures").standings.droplevel(0)["left out"]
    assert set(left_out.index[left_out == "ran on other folds"]) == {"bayes (chapter 11)", "mine"}
    assert "3 folds that ignore its own" in Study(resolve({"folds": 3} | given)).protocol
    with pytest.raises(ValueError, match="cannot be repeated"):
        Study(resolve({"repeats": 2} | given))


def test_names_and_folds_are_matched_with_care(study):
    opened = study()
    with pytest.raises(ValueError, match="Two different methods are named 'SVM'"):
        opened.run({"SVM": DummyClassifier()}) | opened.run(["SVM"])
    forward, splits = opened.run(METHODS), [(f.train, f.test) for f in opened.folds]
    assert opened.run(METHODS, opened.folds[::-1]).by_fold().equals(forward.by_fold())
    both = (forward | opened.run(METHODS, splits[::-1]).named("{} again")).by_fold()
    assert both["bayes"].equals(both["bayes again"])
    later = opened.pool(folds=opened.folds[:1:-1]).smart().by_fold()
    assert later.equals(opened.pool().smart().by_fold().loc[3:])


def test_repeats_cut_new_folds_and_keep_the_corrected_test(study):
    opened = study(repeats=3)
    results = opened.run(METHODS)
    assert opened.outputs.folder.name == "topics-4folds-3repeats"
    assert results.scores["split"].nunique() == 12
    gaps = results.by_fold().eval("bayes - smooth")
    t = gaps.mean() / gaps.std() / (1 / 12 + 1 / 3) ** 0.5
    assert results.compare()["p"].iloc[1] == pytest.approx(2 * stats.t.sf(abs(t), 11), abs=1e-4)


def test_the_summary_keeps_extensions_and_a_sample_with_no_fuller_run():
    store("a", {"SVM": [70, 71]}, "08_scores.csv", extensions=None)
    store("a-123456", {"SVM": [70, 71], "mine": [1, 2]}, extensions="mine.py")
    store("b-sample9", {"SVM": [1, 1], "mine": [2, 2]}, sampled=True)
    ours = Summary("figures")
    assert ranked(ours).shape == (2, 2) and list(ours.paper_table().index) == ["a", "b (sample)"]
