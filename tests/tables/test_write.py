"""A table comes back as it went in, in every format."""

import csv
import datetime as dt
import json
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from adclib import CorpusError
from adclib.tables.read import read_table
from adclib.tables.write import WRITERS, guarded, write_back, write_table

ADDED = {"predicted_label": ["=a<&>", None], "confidence": [0.5, None]}


def back(source, suffix, added=ADDED):
    out = source.with_name(f"out{suffix}")
    table = read_table(source, ["text"])
    write_back(out, table, pd.DataFrame(added, table.frame.index, dtype=object))
    return out


def records(path):
    """Any of our formats, through another library."""
    if path.suffix in (".csv", ".tsv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    text = path.read_text(encoding="utf-8")
    text = text if path.suffix == ".json" else f"[{','.join(text.splitlines())}]"
    return json.loads(text, parse_float=Decimal, parse_constant=pytest.fail)


@pytest.mark.parametrize("suffix", WRITERS)
def test_long_ids_and_nested_values_survive(suffix, tmp_path):
    (source := tmp_path / "in.jsonl").write_text(
        '{"id":9007199254740993123,"text":"fine","m":{"a":[1,null]},"p":0.10000000000000000001}\n'
        '{"id":9007199254740993124,"text":"poor \\ud83d","m":{"b":true}}\n'
    )
    first, second = records(back(source, suffix))
    assert [str(first["id"]), str(second["id"])] == ["9007199254740993123", "9007199254740993124"]
    assert str(first["p"]) == "0.10000000000000000001"
    assert (first["m"] if "json" in suffix else json.loads(first["m"])) == {"a": [1, None]}
    assert not second["predicted_label"] and ("p" in second) == ("json" not in suffix)


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_cells_of_a_csv_file_stay_text(suffix, tmp_path):
    rows = [
        ["00123", "+44 20 7946 0000", "01/02/2024", "12345678901234567890", "two\nlines, é"],
        ["1e5", "+1-555-0100", "2024-01-02", "-5", "{=1+1}"],
    ]
    with (source := tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["zip", "phone", "date", "id", "text"], *rows])
    assert [list(row.values())[:5] for row in records(back(source, suffix))] == rows


@pytest.mark.parametrize("cell", ["=1+1", "+SUM(A1)", "-2+3+cmd|' /C x'!A0", "@x", " =1", "\t=1"])
def test_formulas_do_not_run(cell, tmp_path):
    write_table(tmp_path / "out.csv", pd.DataFrame({cell: [cell]}))
    assert records(tmp_path / "out.csv") == [{f"'{cell}": f"'{cell}"}]
    write_table(tmp_path / "out.xlsx", pd.DataFrame({"text": [cell]}))
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (written.value, written.data_type) == (cell, "s")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text(st.sampled_from("a1 ,;\t\"'\r\n=-é漢"), max_size=6), min_size=1))
def test_any_text_reads_back_from_csv(tmp_path_factory, cells):
    write_table(out := tmp_path_factory.getbasetemp() / "any.csv", pd.DataFrame({"text": cells}))
    assert [row["text"] for row in records(out)] == [guarded(cell) for cell in cells]
    assert all(guarded(cell) in (cell, f"'{cell}") for cell in cells)


def test_parquet_keeps_its_types_and_index(tmp_path):
    frame = pd.DataFrame(
        {
            "text": ["fine", "poor"],
            "count": pd.array([1, None], "Int16"),
            "share": pd.array([0.1, float("inf")], "float32"),
            "kind": pd.Categorical(["a", "b"]),
            "seen": pd.to_datetime(["2024-01-02 03:04:05.123456789", None], utc=True),
            "price": [Decimal("1.10"), None],
            "tags": [["x"], []],
        },
        index=["c-1", "c-2"],
    )
    frame.to_parquet(source := tmp_path / "in.parquet")
    out = pd.read_parquet(back(source, ".parquet"))
    pd.testing.assert_frame_equal(out[frame.columns], pd.read_parquet(source))
    first, second = records(back(source, ".jsonl"))
    assert (first["index"], first["share"], second["count"]) == ("c-1", Decimal("0.1"), None)
    assert records(back(source, ".xlsx"))[0]["seen"] == "2024-01-02 03:04:05.123456789+00:00"


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet("Data")
        sheet.write("B1", "Monday's export")
        names = ["id", "text", "day", "share", "twice"]
        sheet.add_table("B3:F5", {"columns": [{"header": name} for name in names]})
        day, percent = (book.add_format({"num_format": f}) for f in ("dd/mm/yyyy", "0%"))
        for row, text in ((3, "fine"), (4, "poor")):
            sheet.write_row(row, 1, [998 + row, text])
            sheet.write(row, 3, dt.date(2024, 1, row), day)
            sheet.write(row, 4, 0.25, percent)
            sheet.write_formula(row, 5, f"=2*E{row + 1}", None, 0.5)
        sheet.insert_textbox("K1", "A shape, which openpyxl would drop")
        book.add_worksheet("Notes").write("A1", "keep me")
    return path


def test_a_workbook_keeps_its_formats_formulas_and_other_sheets(workbook):
    out = back(workbook, ".xlsx")
    before, after = (openpyxl.load_workbook(path)["Data"] for path in (workbook, out))
    for cell in (cell for row in before.iter_rows() for cell in row):
        kept = after[cell.coordinate]
        assert (kept.value, kept.number_format) == (cell.value, cell.number_format)
    added = [[cell.value for cell in row] for row in after["G3:H5"]]
    assert added == [list(ADDED), ["=a<&>", 0.5], [None, None]] and after["G4"].data_type == "s"
    (listed,) = after.tables.values()
    assert listed.ref == listed.autoFilter.ref == "B3:H5" and listed.column_names[5:] == list(ADDED)
    assert openpyxl.load_workbook(out, data_only=True)["Data"]["F4"].value == 0.5
    with zipfile.ZipFile(workbook) as old, zipfile.ZipFile(out) as new:
        changed = {name for name in old.namelist() if old.read(name) != new.read(name)}
    assert changed == {"xl/worksheets/sheet1.xml", "xl/tables/table1.xml"}


def test_a_workbook_as_csv_shows_whole_numbers_and_dates(workbook):
    assert list(records(back(workbook, ".csv"))[0].values())[:3] == ["1001", "fine", "2024-01-03"]


@pytest.mark.parametrize(
    ("name", "names", "cell"),
    [("a.xlsx", ["text"], "x" * 40_000), ("a.jsonl", ["a", "a"], ""), ("a.doc", ["text"], "")],
    ids=["long cell", "repeated name", "unknown format"],
)
def test_a_format_that_would_lose_something_is_refused(name, names, cell, tmp_path):
    with pytest.raises(CorpusError, match=r"\.csv"):
        write_table(tmp_path / name, pd.DataFrame(cell, [0], names))
    assert not list(tmp_path.iterdir())
