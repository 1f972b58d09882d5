import csv
import os

import openpyxl
import pandas as pd
import pytest

from adclib.cli import main
from adclib.corpora import writing
from tests.conftest import topics, write_corpus

NEW = topics(6, 2, seed=1, signal=0.8)
ROWS = [[f"00{i}", text, "ação; =x"] for i, text in enumerate(NEW.texts)]
ROWS[1][2], ROWS[2][2], ROWS[3][2] = "=1+1", "{=1+1}", "-5"
COLUMNS = ["id", "Texto", "note", "predicted_label", "confidence"]


@pytest.fixture
def classify(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "known.csv", topics(40, 2, signal=0.6))
    with open("new.csv", "w", newline="", encoding="cp1252") as file:
        csv.writer(file, delimiter=";").writerows([COLUMNS[:3], *ROWS])
    return lambda out, new="new.csv": main(
        ["classify", "known.csv", new, "--out", out, "--model", "none"]
    )


@pytest.mark.parametrize("suffix", writing.WRITERS)
def test_every_row_and_column_comes_back_with_a_label(suffix, classify, capsys):
    assert classify(f"out{suffix}") == 0
    table = {
        ".csv": lambda path: pd.read_csv(path, dtype=str),
        ".tsv": lambda path: pd.read_csv(path, dtype=str, sep="\t"),
        ".xlsx": lambda path: pd.read_excel(path, dtype=str, engine="openpyxl"),
        ".jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
        ".parquet": pd.read_parquet,
    }[suffix](f"out{suffix}")
    expected = [list(row) for row in ROWS]
    expected[1][2] = "'=1+1" if suffix.endswith("sv") else "=1+1"
    assert list(table) == COLUMNS and table[COLUMNS[:3]].to_numpy().tolist() == expected
    assert table["predicted_label"].tolist() == NEW.labels.tolist()
    assert table["confidence"].astype(float).between(0.5, 1).all()
    assert "Cross-validated on 40 documents" in capsys.readouterr().out
    if suffix == ".xlsx":
        assert {cell.data_type for cell in openpyxl.load_workbook("out.xlsx").active["C"]} == {"s"}


@pytest.mark.parametrize("header", ["", "text\n"])
def test_a_list_of_texts_keeps_its_commas_and_blank_lines(header, classify, tmp_path):
    lines = [f"{NEW.texts[0]}, so there", "", f"well, {NEW.texts[1]}", NEW.texts[2]]
    (tmp_path / "list.txt").write_text(header + "\n".join(lines))
    assert classify("out.csv", "list.txt") == 0
    table = pd.read_csv("out.csv", keep_default_na=False)
    assert table.iloc[:, 0].tolist() == lines
    assert table["predicted_label"].tolist() == ["class 0", "", "class 1", "class 0"]


@pytest.mark.parametrize("out", ["new.csv", "./known.csv", "link.csv", "out.doc", "new.csv/x.csv"])
def test_a_bad_output_is_refused_and_inputs_survive(out, classify, tmp_path, capsys):
    os.link("new.csv", "link.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert classify(out) == 2 and capsys.readouterr().err.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failed_write_keeps_the_old_file(classify, tmp_path, monkeypatch):
    def full_disk(path, rows):
        path.write_text("half")
        raise OSError("No space left on device")

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setitem(writing.WRITERS, ".csv", full_disk)
    assert classify("out.csv") == 2 and (tmp_path / "out.csv").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3
