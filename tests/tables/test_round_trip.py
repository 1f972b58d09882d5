"""`predict` gives back the same header, rows and cells, between any two formats."""

import csv
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adclib import SmartPlusClassifier
from adclib.cli import main
from adclib.tables.write import WRITERS
from tests.conftest import topics
from tests.tables.test_write import records

NEW = topics(12, 2, seed=1, signal=0.8)
NAMES = ["id", "2024", "email", "question", "Agent log", "message", "a, b", "Größe", "label"]
CELLS = ["7", "2024", "007", "email", "question", "details", "text", 'a "b"', "x\ny", "é; 1,5", ""]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    known = topics(100, 2, signal=0.6)
    plus = SmartPlusClassifier(None).fit(known.texts, known.labels)
    plus.metadata_ = {"text_columns": ["details"]}
    plus.save(path := tmp_path_factory.mktemp("model") / "m.adc")
    return path


def save(path, header, rows):
    """In each format, through another library."""
    if path.suffix in (".csv", ".tsv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=",\t"[path.suffix == ".tsv"]).writerows([header, *rows])
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [header, *rows]:
            book.active.append([cell or None for cell in row])
        book.save(path)
    elif path.suffix == ".parquet":
        pd.DataFrame(rows, columns=header).to_parquet(path)
    else:
        lines = [json.dumps(dict(zip(header, row, strict=True))) for row in rows]
        path.write_text("\n".join(lines) if path.suffix == ".jsonl" else f"[{','.join(lines)}]")


def predict(model, new, out):
    assert main(["predict", str(model), str(new), "--out", str(out)]) == 0
    return records(out)


@settings(max_examples=150)
@given(st.data(), st.sampled_from(list(WRITERS)), st.sampled_from(list(WRITERS)))
def test_any_ordinary_table_comes_back(model, data, source, target):
    others = data.draw(st.lists(st.sampled_from(NAMES), max_size=4, unique=True))
    header = data.draw(st.permutations(["details", *others]))
    rows = [
        [text if name == "details" else data.draw(st.sampled_from(CELLS)) for name in header]
        for text in NEW.texts[: data.draw(st.integers(1, 12))]
    ]
    save(new := model.with_name(f"new{source}"), header, rows)
    back = predict(model, new, model.with_name(f"out{target}"))
    assert list(back[0])[: len(header)] == header
    assert [[row[name] or "" for name in header] for row in back] == rows
    assert [row["predicted_label"] for row in back] == list(NEW.labels[: len(rows)])


def test_a_first_row_of_usual_names_is_data_without_a_header_too(model, tmp_path):
    rows = [["email", "question", NEW.texts[0]], *(["chat", "question", t] for t in NEW.texts[1:4])]
    save(tmp_path / "new.csv", rows[0], rows[1:])
    back = predict(model, tmp_path / "new.csv", tmp_path / "out.csv")
    assert [list(row.values())[:3] for row in back] == rows


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_surveys_further_header_rows_stay_and_get_no_label(model, suffix, tmp_path):
    rows = [["What went wrong?"] * 2, ['{"ImportId":"QID1"}'] * 2, ["1", NEW.texts[0]]]
    save(new := tmp_path / f"new{suffix}", ["Q1", "details"], rows)
    back = predict(model, new, tmp_path / f"out{suffix}")
    assert [[row["Q1"], row["details"]] for row in back] == rows
    assert [row["predicted_label"] or "" for row in back] == ["", "", "class 0"]
