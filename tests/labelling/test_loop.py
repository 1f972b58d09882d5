"""The commands `suggest` and `evaluate`, and `train` on several files."""

import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_score, recall_score

import adclib
from adclib.cli import main
from tests.conftest import topics

POOL, TEST = topics(600, 3), topics(300, 3, seed=1)
TRUTH = dict(zip(POOL.texts, POOL.labels, strict=True))


def run(command, capsys=None, status=0):
    quick = ["--model", "none"] * (not command.startswith("evaluate"))
    assert main([*command.split(), *quick]) == status
    return capsys and "".join(capsys.readouterr())


def save(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)


def fill(path, skip=0):
    """Label a batch as a person would, in the workbook itself."""
    book = openpyxl.load_workbook(path)
    head, *rows = book.worksheets[0].iter_rows()
    names = [cell.value for cell in head]
    for row in rows[skip:]:
        row[names.index("label")].value = TRUTH[row[names.index("body")].value]
    book.save(path)
    return pd.read_excel(path, dtype=str, engine="openpyxl")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("pool.csv", id=[f"{n:04}" for n in range(600)], body=POOL.texts, category="web")
    save("test.csv", body=TEST.texts, label=TEST.labels)


def test_the_loop_from_a_pool_to_a_model(capsys):
    run("suggest pool.csv --out one.xlsx --rows 40")
    one = fill("one.xlsx", skip=2)
    assert list(one) == ["id", "body", "category", "label", "why_picked"]
    assert (POOL.texts[one["id"].astype(int)] == one["body"]).all() and len(one["id"][0]) == 4
    run("suggest pool.csv one.xlsx --out two.xlsx --rows 200")
    assert pd.read_excel("two.xlsx", engine="openpyxl")["label"].isna().all()
    two = fill("two.xlsx")
    assert not set(two["body"]) & set(one["body"]) and two["suggested_label"].notna().all()
    said = run("train one.xlsx two.xlsx --unlabelled pool.csv --suspects s.csv --out m.adc", capsys)
    assert "learnt from all 238 documents" in said and "362 unlabelled texts" in said

    # The estimate rests on the 46 rows drawn at random, and not on the doubtful ones.
    model = adclib.load_model("m.adc")
    at_random = pd.concat([one[2:], two])["why_picked"] == "at random"
    assert f"on 46 documents: accuracy {model.oof_right_[at_random].mean():.1%}" in said
    assert f"{model.oof_right_[at_random].mean():.1%}" in Path("m.quality.html").read_text("utf-8")
    assert set(pd.read_csv("s.csv")["body"]) <= {*one["body"], *two["body"]}


def test_the_label_cell_lists_the_classes_and_takes_a_new_one():
    names = ["=1+1", "a,b", *(f"a_rather_long_class_name_{n}" for n in range(20))]
    run(f"suggest pool.csv --out one.xlsx --classes {' '.join(names)}")
    sheet, hidden = openpyxl.load_workbook("one.xlsx").worksheets
    (rule,) = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("D2:D51", "classes!$A$1:$A$22")
    assert not rule.showErrorMessage
    assert [(cell.value, cell.data_type) for cell in hidden["A"]] == [
        (n, "s") for n in sorted(names)
    ]


def test_class_names_alone_suggest_labels():
    texts = {
        "weather": [
            "heavy rain tomorrow",
            "a sunny and warm day",
            "snow is forecast",
            "strong wind",
        ],
        "football": ["a late goal", "the striker scored", "a penalty kick", "the match was drawn"],
    }
    save("pool.csv", text=[*texts["weather"], *texts["football"]])
    assert main(["suggest", "pool.csv", "--classes", *texts, "--out", "one.csv"]) == 0
    batch = pd.read_csv("one.csv")
    assert len(batch) == 8 and batch["label"].isna().all()
    assert "doubtful" not in set(batch["why_picked"])
    assert all(row.text in texts[row.suggested_label] for row in batch.itertuples())


def test_a_suggestion_is_never_learnt(capsys):
    run("suggest pool.csv test.csv --out one.csv")
    assert "no labelled documents" in run("train one.csv --out m.adc", capsys, 2)
    pd.read_csv("one.csv")[["body", "suggested_label", "why_picked"]].to_csv("cut.csv", index=False)
    assert "--label-column" in run("train cut.csv --out m.adc", capsys, 2)


def test_rows_that_the_pool_has_labelled_are_not_offered_and_no_batch_is_replaced(capsys):
    save("pool.csv", body=POOL.texts[:30], label=[*POOL.labels[:20], *[" "] * 10])
    run("suggest pool.csv --out one.csv")
    assert set(pd.read_csv("one.csv")["body"]) == set(POOL.texts[20:30])
    before = Path("one.csv").read_bytes()
    assert "may hold labels" in run("suggest pool.csv --out one.csv", capsys, 2)
    assert Path("one.csv").read_bytes() == before
    save("pool.csv", body=POOL.texts[:30], label=POOL.labels[:30])
    assert "blank, labelled" in run("suggest pool.csv --out two.csv", capsys, 2)


def test_the_later_file_wins_and_says_how_often(capsys):
    save("old.csv", body=POOL.texts[:90], queue=POOL.labels[:90])
    later = ["CLASS 1", "class 2", "class 2", "class 0"]  # the first two are corrections
    save("new.csv", predicted_label=later, runner_up="class 1", body=POOL.texts[[0, 1, 2, 99]])
    columns = "--label-column queue --label-column predicted_label"
    assert "disagree on 2 text(s)" in run(f"train old.csv new.csv {columns} --out m.adc", capsys)
    model = adclib.load_model("m.adc")
    assert model.classes_.tolist() == ["class 0", "class 1", "class 2"]
    assert model.validation_.codes[-4:].tolist() == [1, 2, 2, 0] and len(model.groups_) == 91
    said = run(f"train old.csv new.csv test.csv {columns} --out m.adc", capsys, 2)
    assert "once for each" in said


def test_a_group_stays_whole_across_files():
    for name, start in {"a.csv": 0, "b.csv": 30}.items():
        rows = slice(start, start + 30)
        save(
            name,
            text=POOL.texts[rows],
            label=POOL.labels[rows],
            thread=np.arange(30)[::-1] + start // 2,
        )
    run("train a.csv b.csv --group-column thread --out m.adc")
    groups = adclib.load_model("m.adc").groups_
    assert (groups[:15] == groups[45:]).all() and len(set(groups)) == 45


def test_evaluate_agrees_with_scikit_learn_and_scipy(capsys):
    hits = []
    for name, size in {"new": 300, "old": 12}.items():
        model = adclib.SmartPlusClassifier(None).fit(POOL.texts[:size], POOL.labels[:size])
        model.save(f"{name}.adc")
        hits.append(model.predict(TEST.texts) == TEST.labels)
    save("test.csv", body=TEST.texts, label=np.char.upper(TEST.labels.astype(str)))
    said = run("evaluate old.adc new.adc test.csv", capsys)
    low, high = binomtest(int(hits[0].sum()), 300).proportion_ci()
    assert f"new.adc: accuracy {hits[0].mean():.1%} (95% interval {low:.1%} to {high:.1%})" in said
    pair = TEST.labels == "class 1", model.predict(TEST.texts) == "class 1"
    assert re.search(
        rf"class 1 +100 +{precision_score(*pair):.1%} +{recall_score(*pair):.1%}", said
    )
    p = binomtest(int(sum(hits[0] > hits[1])), int(sum(hits[0] != hits[1]))).pvalue
    assert f"new.adc is significantly better (McNemar's test, p = {p:.2g})" in said
    assert "is not significant" in run("evaluate new.adc new.adc test.csv", capsys)


def test_evaluate_names_unknown_classes_and_learnt_texts(capsys):
    run("train test.csv --out m.adc")
    save("mixed.csv", body=[*TEST.texts[:3], POOL.texts[0]], label=[*TEST.labels[:3], "fraud"])
    said = run("evaluate m.adc mixed.csv", capsys)
    assert "accuracy 75.0%" in said and "{'fraud': 1}" in said and "trained on 3 of" in said


def test_a_model_of_version_1_can_be_scored_and_can_suggest(capsys):
    path = Path(__file__).parents[1] / "models" / "words_1.adc"
    model = adclib.load_model(path)
    save("test.csv", text=TEST.texts, label=model.predict(TEST.texts))
    assert "accuracy 100.0%" in run(f"evaluate {path} test.csv", capsys)
    assert len(adclib.suggest_rows(POOL.texts, model, 9)) == 9
