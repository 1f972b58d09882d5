"""The commands `train`, `predict` and `classify`."""

import errno
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import adclib
from adclib.cli import main
from adclib.labelling import prediction
from tests.conftest import topics

KNOWN, NEW = topics(200, 2, signal=0.6), topics(6, 2, seed=1, signal=0.8)
LABELS = ["predicted_label", "confidence", "runner_up", "runner_up_confidence"]
QUICK = ["--model", "none"]


def save(path, encoding="utf-8", **columns):
    pd.DataFrame(columns).to_csv(path, index=False, encoding=encoding)


def read(path="out.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save(folder / "known.csv", feedback=KNOWN.texts, label=KNOWN.labels)
    assert main(["train", str(folder / "known.csv"), "--out", str(folder / "m.adc"), *QUICK]) == 0
    return str(folder / "m.adc")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("known.csv", feedback=KNOWN.texts, label=KNOWN.labels)
    save("new.csv", id=[f"00{i}" for i in range(6)], feedback=NEW.texts)
    return tmp_path


@pytest.fixture
def predict(model):
    return lambda *more, new="new.csv", out="out.csv": main(
        ["predict", model, new, "--out", out, *more]
    )


def test_classify_is_train_then_predict(predict, folder, capsys):
    wishes = ["--explain", "--target-accuracy", "90%"]
    assert main(["classify", "known.csv", "new.csv", "--out", "one.csv", *QUICK, *wishes]) == 0
    taken, new, model, figures, *_ = capsys.readouterr().out.splitlines()
    assert "Language: english" in model
    assert "'feedback'" in taken and "200 documents" in taken and "6 rows" in new
    assert "Cross-validated on 200 documents" in figures and "50.0% of the time" in figures
    assert predict(*wishes) == 0
    assert (folder / "one.csv").read_bytes() == (folder / "out.csv").read_bytes()
    assert len(list(folder.iterdir())) == 4


def test_the_added_columns_are_the_estimators_answers_in_any_blocks(predict, monkeypatch):
    monkeypatch.setattr(prediction, "ROWS_PER_BLOCK", 4)
    assert predict("--explain") == 0
    table = read()
    assert list(table) == ["id", "feedback", *LABELS, "top_words"] and table["id"][1] == "001"
    assert table["predicted_label"].tolist() == NEW.labels.tolist()
    assert (table["runner_up"] != table["predicted_label"]).all()
    plus = adclib.SmartPlusClassifier(None).fit(KNOWN.texts, KNOWN.labels)
    shown = table[["runner_up_confidence", "confidence"]].astype(float)
    np.testing.assert_allclose(shown, np.sort(plus.predict_proba(NEW.texts)), atol=1.01e-4)
    for row in table.itertuples():
        assert row.top_words.split(", ")[0] in row.feedback


def test_blank_texts_get_no_label_and_need_review(predict, capsys):
    save("new.csv", id=[1, 2, 3], feedback=["", "  ", NEW.texts[0]])
    assert predict("--target-accuracy", "0.9") == 0
    assert read()[LABELS][:2].eq("").all(axis=None)
    assert read()["needs_review"].tolist() == ["True", "True", "False"]
    assert read()["review_reason"].tolist() == ["no text", "no text", ""]
    assert "2 of 3 rows need review (66.7%)" in capsys.readouterr().out


def test_gibberish_needs_review_even_where_one_class_is_nearly_always_right():
    rows = np.flatnonzero((KNOWN.labels == "class 0") | (np.arange(200) < 20))
    save("known.csv", text=KNOWN.texts[rows], label=KNOWN.labels[rows])
    save("new.csv", text=[NEW.texts[0], "信用卡无法使用", "?!"])
    command = "classify known.csv new.csv --out out.csv --target-accuracy 0.8"
    assert main([*command.split(), *QUICK]) == 0
    assert read()["needs_review"].tolist() == ["False", "True", "True"]
    assert read()["review_reason"].tolist() == ["", "unlike the training texts", "no text"]


def test_a_target_out_of_reach_sends_every_row_to_review(predict, capsys):
    assert predict("--target-accuracy", "0.999") == 0  # 200 right of 200 vouch for 98.5%
    assert set(read()["needs_review"]) == {"True"}
    assert "99.9% cannot be reached" in capsys.readouterr().out


def test_the_target_holds_on_new_rows_with_a_model_saved_from_python():
    known, new = topics(1000, 3, signal=0.2), topics(2000, 3, seed=1, signal=0.2)
    adclib.SmartPlusClassifier(None).fit(known.texts, known.labels).save("m.adc")
    save("new.csv", text=new.texts)
    assert main(["predict", "m.adc", "new.csv", "--out", "out.csv", "--target-accuracy=.95"]) == 0
    right, unread = read()["predicted_label"] == new.labels, read()["needs_review"] == "False"
    assert right.mean() < 0.93 and right[unread].mean() >= 0.95 and unread.mean() > 0.4


@pytest.mark.parametrize(
    "others",
    [
        {"comment": ["see me", *[""] * 5]},
        {"review": [1, 2, 3, 4, 5, 5], "document": [f"INV-{i}" for i in range(6)]},
        {"channel": ["web", "shop", "message", "text", "feedback", "web"]},
    ],
)
def test_the_column_that_was_trained_on_is_labelled(others, predict):
    save("new.csv", **others, feedback=NEW.texts)
    assert predict() == 0 and read()["predicted_label"].tolist() == NEW.labels.tolist()


@pytest.mark.parametrize("header", ["", "text\n"])
def test_a_list_of_texts_keeps_its_commas_and_blank_lines(header, predict, folder):
    lines = [f"{NEW.texts[0]}, so there", "", f"well, {NEW.texts[1]}", NEW.texts[2]]
    (folder / "list.txt").write_text(header + "\n".join(lines))
    assert predict(new="list.txt") == 0 and read().iloc[:, 0].tolist() == lines
    assert read()["predicted_label"].tolist() == ["class 0", "", "class 1", "class 0"]


def test_a_row_like_the_header_stays(predict):
    save("new.csv", feedback=[NEW.texts[0], "feedback", NEW.texts[1]])
    assert predict() == 0 and len(read()) == 3


def test_a_hidden_sheet_is_read_only_when_asked_for(predict):
    book = openpyxl.Workbook()
    for sheet, count in ((book.active, 2), (book.create_sheet("Old"), 6)):
        for text in ["feedback", *NEW.texts[:count]]:
            sheet.append([text])
    book["Old"].sheet_state = "hidden"
    book.save("new.xlsx")
    assert predict(new="new.xlsx") == 0 and len(read()) == 2
    assert main(["classify", "known.csv", "new.xlsx", "--out=out.csv", "--sheet=Old", *QUICK]) == 0
    assert len(read()) == 6


def test_several_text_columns_and_the_other_reading_flags(capsys):
    part = np.where(np.arange(200) < 150, "train", "test")
    more = {"kind": KNOWN.labels, "part": part, "who": np.arange(200) // 2}
    save("known.csv", "cp1251", subject="привет", body=KNOWN.texts, **more)
    flags = "--text-column subject --text-column body --label-column kind --split-column part"
    flags += " --group-column who --encoding cp1251 --several-labels first"
    assert main(["train", "known.csv", "--out", "m.adc", *QUICK, *flags.split()]) == 0
    printed = capsys.readouterr().out
    assert "Cross-validated on 150" in printed and "On its 50" in printed
    save("new.csv", body=[*NEW.texts[:2], "", ""], subject=["", "", *NEW.texts[2:4]])
    assert main(["predict", "m.adc", "new.csv", "--out", "out.csv"]) == 0
    assert read()["predicted_label"].tolist() == NEW.labels[:4].tolist()


def test_the_encoding_of_the_labelled_corpus_does_not_garble_the_new_table():
    save("known.csv", "cp1250", text=KNOWN.texts, label=np.tile(["źle", "dość"], 100))
    save("new.csv", text=NEW.texts, town="Łódź")
    assert (
        main(["classify", "known.csv", "new.csv", "--out=out.csv", "--encoding=cp1250", *QUICK])
        == 0
    )
    assert read().loc[1, ["town", "predicted_label"]].tolist() == ["Łódź", "dość"]


def test_classify_checks_the_new_table_before_training(capsys, monkeypatch):
    monkeypatch.delattr(adclib.SmartPlusClassifier, "fit")
    save("new.csv", one=NEW.texts, other=NEW.texts[::-1])
    assert main(["classify", "known.csv", "new.csv", "--out", "out.csv"]) == 2
    assert "--new-text-column" in capsys.readouterr().err


def test_suspects_are_the_changed_rows_with_their_columns_and_numbers():
    labels, changed = KNOWN.labels.copy(), [10, 50, 121]
    labels[changed], labels[3] = ["class 1", "class 1", "class 0"], ""
    ids = [f"{i:04}" for i in range(200)]
    save("known.csv", row=ids, text=KNOWN.texts, label=labels)
    assert main(["train", "known.csv", "--out", "m.adc", "--suspects", "s.xlsx", *QUICK]) == 0
    table = pd.read_excel("s.xlsx", dtype={"row": str}, engine="openpyxl")
    assert table["given_label_confidence"].is_monotonic_increasing
    top = table[:3].sort_values("row")
    assert top["row_"].tolist() == [12, 52, 123] and top["row"].tolist() == ["0010", "0050", "0121"]
    assert top["suggested_label"].tolist() == KNOWN.labels[changed].tolist()


def test_the_page_shows_the_printed_figures_and_keeps_markup_as_text(folder, capsys):
    noisy, names = topics(90, 3, signal=0.1), ["<script>x</script>", "請求 & <b>", "m²"]
    texts = [f"{text} <img src=x>" for text in noisy.texts]
    save("known.csv", text=texts, label=[names[i % 3] for i in range(90)])
    assert main(["train", "known.csv", "--out", "m.adc", *QUICK]) == 0
    page = BeautifulSoup((folder / "m.quality.html").read_text("utf-8"), "html.parser")
    assert not page.find_all(["script", "img"]) and "quotes texts" in page.text
    printed = re.search(r"accuracy (\S+) \(95% interval (\S+) to (\S+)\)", capsys.readouterr().out)
    assert re.findall(r"[\d.]+\.\d%", page.select_one(".figures").text) == [
        *printed.groups(),
        "33.3%",
    ]
    rows = [[cell.text for cell in row("td")] for row in page("table")[-1]("tr")[1:]]
    assert {row[0]: row[1] for row in rows} == dict.fromkeys(names, "30")
    recalls = [float(row[3].rstrip("%")) for row in rows]
    assert np.mean(recalls) == pytest.approx(float(printed[1].rstrip("%")), abs=0.1)
    assert page("blockquote") and all(quote.text in texts for quote in page("blockquote"))


def test_texts_in_another_language_are_pointed_out(predict, capsys):
    assert predict() == 0 and not capsys.readouterr().err
    save("new.csv", feedback=[f"não consigo pagar com o meu cartão há {n} dias" for n in range(30)])
    assert predict() == 0
    assert re.search("100% of the new texts are unlike", capsys.readouterr().err)


def test_chance_alone_does_not_make_texts_unlike(predict, capsys):
    for seed, size in enumerate((1, 2, 5, 20, 200) * 2, 1):
        save("new.csv", feedback=topics(size, 2, seed, signal=0.6).texts)
        assert predict() == 0 and not capsys.readouterr().err


def test_a_rare_class_is_caught_with_a_target_recall(capsys):
    def rare(seed):
        corpus = topics(30_000, 3, seed, signal=0.15)
        return corpus.subset((corpus.labels == "class 0") | (np.arange(30_000) % 300 == 1))

    known, new = rare(0), rare(1)
    save("known.csv", text=known.texts, label=known.labels)
    save("new.csv", text=new.texts)
    assert main(["train", "known.csv", "--out", "m.adc", *QUICK]) == 0
    command, caught = ["predict", "m.adc", "new.csv", "--out=out.csv", "--target-accuracy=.95"], []
    for more in [], ["--target-recall", "class 1=0.9"]:
        assert main(command + more) == 0
        rows = read()[new.labels == "class 1"]
        caught.append(
            np.mean((rows["predicted_label"] == "class 1") | (rows["needs_review"] == "True"))
        )
    assert caught[0] < 0.8 and caught[1] >= 0.9 and read()["needs_review"].eq("True").mean() < 0.7
    assert "could be class 1" in set(read()["review_reason"])
    assert main([*command, "--target-recall", "fraud=0.9"]) == 2
    assert "'class 0', 'class 1'" in capsys.readouterr().err


def test_the_page_promises_the_share_that_predict_delivers(folder):
    known, new = topics(600, 3, signal=0.2), topics(1500, 3, seed=1, signal=0.2)
    save("known.csv", text=known.texts, label=known.labels)
    save("new.csv", text=new.texts)
    for name in "model.v1", "model.v2":
        assert main(["train", "known.csv", "--out", name, *QUICK]) == 0
    assert main(["predict", "model.v1", "new.csv", "--out=out.csv", "--target-accuracy=.9"]) == 0
    page = BeautifulSoup((folder / "model.v1.quality.html").read_text("utf-8"), "html.parser")
    promised = page.find("td", string="90%").find_next("td").text.rstrip("%")
    assert float(promised) == pytest.approx(100 * read()["needs_review"].eq("False").mean(), abs=5)
    assert (folder / "model.v2.quality.html").exists()


def test_train_gives_both_figures_where_texts_recur(capsys):
    corpus = topics(90, 3, signal=0)
    save(
        "known.csv", text=[*np.tile(corpus.texts, 3), "-"], label=[*np.tile(corpus.labels, 3), "x"]
    )
    assert main(["train", "known.csv", "--out", "m.adc", *QUICK]) == 0
    printed = capsys.readouterr().out
    assert "Left out 1 row(s) with no text" in printed and "accuracy 100.0%" in printed
    assert float(re.search(r"wholly new, accuracy is (\S+)%", printed)[1]) < 50


@pytest.mark.parametrize(
    "command",
    [
        "classify known.csv new.csv --out ./known.csv",
        "classify known.csv new.csv --out link.csv",
        "classify known.csv new.csv --out out.csv --suspects out.csv",
        "classify known.csv new.csv --out new.csv/x.csv",
        "classify known.csv new.csv --out out.doc",
        "classify known.csv missing.csv --out out.csv",
        "train known.csv --out new.csv",
        "train known.csv --out m.adc --suspects known.csv",
        "train known.csv --out m.adc --suspects s.doc",
        "train known.csv --out m.adc --label-column nothing",
        "predict known.csv new.csv --out out.csv",
        "predict missing.adc new.csv --out out.csv",
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(command, folder, capsys, monkeypatch):
    monkeypatch.delattr(adclib.SmartPlusClassifier, "fit")
    os.link("new.csv", "link.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(command.split()) == 2 and capsys.readouterr().err.count("\n") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("share", ["95", "0", "nan", "high"])
def test_a_target_that_is_no_share_is_refused(share, predict, capsys):
    with pytest.raises(SystemExit, match="2"):
        predict("--target-accuracy", share)
    assert re.fullmatch(r".*0\.95 or 95%.*\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, "write failed\nin a library"), r"out\.csv: No space"),
        (MemoryError(), "out of memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "out of memory"),
    ],
)
def test_a_failed_write_keeps_the_old_file(error, cause, predict, folder, monkeypatch, capsys):
    def fail(path, _):
        path.touch()
        raise error

    (folder / "out.csv").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fail)
    assert predict() == 2 and (folder / "out.csv").read_text() == "old"
    assert len(list(folder.iterdir())) == 3
    assert re.fullmatch(f"adclib: .*{cause}.*\n", capsys.readouterr().err)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_private_file_stays_private_when_it_is_replaced(predict, folder):
    (out := folder / "out.csv").touch(0o600)
    assert predict() == 0 and out.stat().st_size and out.stat().st_mode & 0o777 == 0o600


def test_predict_without_embeddings_imports_nothing_heavy(model):
    code = "import sys, adclib.cli; assert adclib.cli.main() == 0; print(*sys.modules)"
    command = [sys.executable, "-c", code, "predict", model, "new.csv", "--out", "out.csv"]
    root = {"PYTHONPATH": str(Path(adclib.__file__).parents[1])}
    imported = subprocess.check_output(command, text=True, env=os.environ | root).split()
    assert not {"torch", "numba", "matplotlib", "papermill", "jinja2"} & set(imported)


def test_study_passes_on_its_targets_and_flags(monkeypatch):
    calls = []
    monkeypatch.setattr("adclib.batch.runner.prepare", lambda *given: calls.append(given) or 1 / 0)
    flags = "a.csv b.yml --text-column x --text-column y --sheet 2 -p sample null -p seed 7"
    with pytest.raises(ZeroDivisionError):  # which ends the run there
        main(["study", *flags.split()])
    overrides = {"text_column": ["x", "y"], "sheet": "2", "sample": None, "seed": "7"}
    assert calls == [(["a.csv", "b.yml"], overrides, "python3")]
