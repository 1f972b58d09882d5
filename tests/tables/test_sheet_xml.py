"""Columns are added to a workbook where they can be seen, or refused before any work."""

import csv
import shutil
import subprocess
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from adclib import CorpusError
from adclib.tables.read import read_table
from adclib.tables.write import check_write_back, write_back

TEXTS = ["the tea is hot", "the tram is full", "the oven is cold"]
ADDED = {"predicted_label": ["in", "out", "in"], "confidence": [0.5, 0.25, 1]}


def headings(*names):
    return {"columns": [{"header": name} for name in names]}


def merged(sheet):
    for row, text in enumerate(["text", *TEXTS]):
        sheet.merge_range(row, 1, row, 4, text)


def second_table(sheet):
    sheet.add_table("D2:E4", headings("team", "size") | {"total_row": True})


# What is done to a sheet of `id` and `text`, and the column where ours should then start.
SHEETS = {
    "plain": (lambda sheet: None, "C"),
    "merged across": (merged, "F"),
    "filter": (lambda sheet: sheet.autofilter("A1:B4"), "C"),
    "formatted": (lambda sheet: sheet.add_table("A1:B4", headings("id", "text")), "C"),
    "hidden columns": (lambda sheet: sheet.set_column("C:XFD", None, None, {"hidden": 1}), "C"),
    "second table with totals": (second_table, "F"),
    "blank formula": (lambda sheet: sheet.write_formula("C3", '=""', None, ""), "D"),
}
UNUSUAL = {
    "filter and second table": lambda s: (s.autofilter("A1:B4"), second_table(s)),
    "formatted with a note": lambda s: (SHEETS["formatted"][0](s), s.write("D2", "call back")),
    "heading in another case": lambda s: s.add_table("A1:C4", headings("id", "text", "Confidence")),
}


def sheet_with(change, folder):
    with xlsxwriter.Workbook(path := folder / "in.xlsx") as book:
        sheet = book.add_worksheet("Jo's data")
        sheet.write_column("A1", ["id", 1, 2, 3])
        sheet.write_column("B1", ["text", *TEXTS])
        change(sheet)
    return read_table(path, ["text"])


def labelled(name, folder):
    table = sheet_with(SHEETS[name][0], folder)
    write_back(folder / "out.xlsx", table, pd.DataFrame(ADDED, table.frame.index, dtype=object))
    return folder / "out.xlsx"


@pytest.mark.parametrize("name", SHEETS)
def test_every_row_gets_its_label_beyond_all_that_is_there(name, tmp_path):
    sheet, column = openpyxl.load_workbook(labelled(name, tmp_path)).active, SHEETS[name][1]
    assert [cell.value for cell in sheet[column]] == ["predicted_label", "in", "out", "in"]
    assert not sheet.column_dimensions[column].hidden


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_sheet_is_refused_with_another_format(name, tmp_path):
    table = sheet_with(UNUSUAL[name], tmp_path)
    with pytest.raises(CorpusError, match=r"such as a \.csv"):
        check_write_back(tmp_path / "out.xlsx", table, list(ADDED))
    check_write_back(tmp_path / "out.csv", table, list(ADDED))


def test_the_filters_name_is_widened_too(tmp_path):
    with zipfile.ZipFile(labelled("filter", tmp_path)) as book:
        assert b"!$A$1:$D$4<" in book.read("xl/workbook.xml")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("name", SHEETS)
def test_libreoffice_shows_the_labels(name, tmp_path):
    out, profile = labelled(name, tmp_path), f"-env:UserInstallation={tmp_path.as_uri()}/profile"
    for kind in ("csv", "fods"):
        command = ["soffice", profile, "--headless", "--convert-to", kind, out]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with out.with_suffix(".csv").open(encoding="utf-8") as file:
        assert [row["predicted_label"] for row in csv.DictReader(file)] == ADDED["predicted_label"]
    if name in ("filter", "formatted"):
        assert '.D4" table:display-filter-buttons' in out.with_suffix(".fods").read_text("utf-8")
