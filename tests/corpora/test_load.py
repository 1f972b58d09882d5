import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from adclib import CorpusError, load_corpus
from adclib.tables import files
from tests.conftest import rows_of

pytestmark = pytest.mark.filterwarnings("ignore::adclib.errors.CorpusNote")

ROWS = [
    ("Ótimo café, mas caro; voltarei", "bom"),
    ('Ela disse "nunca mais"\ne saiu da loja', "mau"),
    ("NA", "NA"),
    ("it's fine, really, I think", "bom"),
    ("", "mau"),
    ("=1+1 não é uma opinião", "NA"),
]
HEADER = ("text", "label")


def delimited(rows, encoding="utf-8", **options):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | options).writerows(rows)
    return buffer.getvalue().encode(encoding)


CLEAN = delimited([HEADER, *ROWS])
JSON_LINES = "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS).encode()
FORMS = {
    "clean.csv": CLEAN,
    "semicolons.csv": delimited([HEADER, *ROWS], delimiter=";"),
    "tabs.tsv": delimited([HEADER, *ROWS], delimiter="\t"),
    "bom.csv": delimited([HEADER, *ROWS], "utf-8-sig"),
    "windows.csv": delimited([HEADER, *ROWS], "cp1252", delimiter=";"),
    "utf16.txt": delimited([HEADER, *ROWS], "utf-16", delimiter="\t"),
    "crlf.csv": CLEAN.replace(b"\n", b"\r\n"),
    "quoted.csv": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "blank rows.csv": delimited([(), HEADER, *ROWS[:2], (), ("", ""), *ROWS[2:], (" ", "")]),
    "title.csv": delimited([("Reviews",), ("Exported", "today"), (), HEADER, *ROWS]),
    "padded title.csv": delimited([("Reviews", ""), HEADER, *ROWS], delimiter=";"),
    "total.csv": delimited([HEADER, *ROWS, ("Total:", 6)]),
    "header case.csv": delimited([(" Text ", "LABEL"), *ROWS]),
    "portuguese.csv": delimited([("Rótulo", "Texto"), *(row[::-1] for row in ROWS)]),
    "other names.csv": delimited([("opinion", "mood"), *ROWS]),
    "extra.csv": delimited(
        [("id", *HEADER, "topic"), *((i, *r, i % 2) for i, r in enumerate(ROWS))]
    ),
    "no header.csv": delimited(ROWS),
    "no header, ids.csv": delimited([(i, *row[::-1]) for i, row in enumerate(ROWS)]),
    "joined.csv": delimited([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "c.csv.gz": gzip.compress(CLEAN),
    "c.csv.bz2": bz2.compress(CLEAN),
    "c.csv.xz": lzma.compress(CLEAN),
    "c.jsonl": JSON_LINES,
    "c.jsonl.gz": gzip.compress(JSON_LINES),
    "c.parquet": pd.DataFrame(ROWS, columns=HEADER).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_corpus(name, saved):
    assert rows_of(saved(FORMS[name], name)) == ROWS


@given(
    texts=st.lists(st.text("ab é,;\t|\"'\n\\", max_size=25), min_size=2, max_size=8),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_any_texts_survive_a_spreadsheets_csv(texts, delimiter, encoding, tmp_path_factory):
    rows = [(text, f"c{number % 2}") for number, text in enumerate([*texts, "b"])]
    path = tmp_path_factory.mktemp("csv") / "corpus.csv"
    path.write_bytes(delimited([HEADER, *rows], encoding, delimiter=delimiter))
    # A lone letter does not tell one code page from another.
    assert rows_of(path, encoding=encoding if encoding == "cp1252" else None) == rows


def test_a_last_text_that_reads_total_is_a_document(saved):
    rows = [*ROWS, ("Total", "bom")]
    assert rows_of(saved(delimited([HEADER, *rows]))) == rows


def test_excel(tmp_path):
    book = openpyxl.Workbook()
    for row in [("My survey",), (), HEADER, ("first text", 1), (2024, 1.0), ("third", "NA")]:
        book.active.append(row)
    book.save(tmp_path / "c.xlsx")
    assert rows_of(tmp_path / "c.xlsx") == [("first text", "1"), ("2024", "1"), ("third", "NA")]


def test_tabs_with_no_quoting(saved):
    rows = [
        ('"Great" is too kind', "a"),
        ('"an open quote', "b"),
        ('a 5" screen', "a"),
        ("plain", "b"),
    ]
    assert rows_of(saved("\n".join(map("\t".join, [HEADER, *rows])).encode(), "c.tsv")) == rows


def test_labels_are_merged_and_unlabelled_rows_counted(saved):
    labels = ["Spam", "spam ", "spam ", "1", "1.0", "1.5", "null", "", " "]
    with pytest.warns(UserWarning) as notes:
        corpus = load_corpus(saved(delimited([HEADER, *(("a text", label) for label in labels)])))
    assert corpus.labels.tolist() == ["spam", "spam", "spam", "1", "1", "1.5", "null"]
    assert (
        [str(note.message) for note in notes]
        == corpus.notes
        == [
            "Merged the labels ['Spam', 'spam '] as 'spam'.",
            "Merged the labels ['1', '1.0'] as '1'.",
            "Left out 2 row(s) without a label.",
        ]
    )


def test_an_ambiguous_choice_lists_the_columns_and_the_option(saved):
    path = saved(delimited([("text", "class", "category"), *((*row, "x") for row in ROWS)]))
    with pytest.raises(CorpusError, match=r"label_column.*\['text', 'class', 'category'\]"):
        load_corpus(path)
    assert rows_of(path, label_column="Class") == rows_of(path, label_column=2) == ROWS
    with pytest.raises(CorpusError, match="no column 'clas'"):
        load_corpus(path, label_column="clas")


def test_a_folder_per_class(saved, tmp_path):
    for name, content in {
        "a/1.txt": "café\r\nbom".encode("cp1252"),
        "a/.DS_Store": b"\0\0",
        "a/.ipynb_checkpoints/1.txt": b"old",
        "b/deep/2.txt": "chá".encode("utf-16"),
        "b/empty.txt": b"",
    }.items():
        saved(content, name)
    assert rows_of(tmp_path) == [("café\nbom", "a"), ("chá", "b"), ("", "b")]
    saved(b"\x89PNG\0\0", "b/photo.png")
    with pytest.raises(CorpusError, match=r"photo\.png is not text"):
        load_corpus(tmp_path)


def test_texts_and_scores(saved, tmp_path):
    saved("one\u2028still one\r\n\r\nthree\r\n".encode(), "texts.txt")
    saved(b"1\n2\n1\n\n", "score.txt")
    assert rows_of(tmp_path) == [("one\u2028still one", "1"), ("", "2"), ("three", "1")]
    saved(b"1\n2\n", "score.txt")
    with pytest.raises(CorpusError, match=r"3 lines but score\.txt has 2"):
        load_corpus(tmp_path)


def test_svmlight_folds(tmp_path):
    X, y = np.eye(6), np.array([1, -1] * 3)
    for fold, test in enumerate([[0, 1, 2], [3, 4, 5]]):
        for part, rows in {"test": test, "train": np.setdiff1d(range(6), test)}.items():
            with gzip.open(tmp_path / f"{part}{fold}.gz", "wb") as file:
                dump_svmlight_file(X[rows], y[rows], file)
    corpus = load_corpus(tmp_path)
    train, labels, test, _ = corpus.ready_folds[1]
    assert corpus.labels.tolist() == ["1", "-1"] * 3 and labels.tolist() == ["1", "-1", "1"]
    assert train.indices.dtype == np.int32 and (test.toarray() == X[3:]).all()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.csv", b"", "is empty"),
        ("c.csv", b"text,label\n", "no documents"),
        ("c.csv", b'text,label\nfine,a\n"open,b\nlost,a\nlost,b\n', "quote"),
        ("c.csv", b"text,label\nfine,a\ngood, very good,b\nfine too,a\n", "needs double quotes"),
        ("c.csv", b"text\nonly texts here\nand here\n", "label_column"),
        ("c.csv", b"id,label\n1,a\n2,b\n3,a\n", "text_column"),
        ("c.csv", b"text,label\n,a\n,b\n", "is blank"),
        ("c.csv.gz", gzip.compress(CLEAN)[:-20], "could not be read"),
        ("c.xlsx", CLEAN, "workbook"),
        ("c.parquet", CLEAN, "Parquet"),
        ("c.jsonl", b'{"text": "a", "label": 1}\n[', "line 2"),
        ("c.jsonl", b'{"text": "a", "label": [1, 2]}', "one label a row"),
    ],
)
def test_bad_files_name_their_cause(name, content, cause, saved):
    with pytest.raises(CorpusError, match=cause):
        load_corpus(saved(content, name))


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("bytes", 50, "50 bytes"),
        ("documents", 3, "3 documents"),
        ("characters", 20, "20 char"),
    ],
)
@pytest.mark.parametrize("name", ["c.csv.gz", "c.jsonl", "c.parquet"])
def test_limits(limit, value, cause, name, saved, monkeypatch):
    monkeypatch.setitem(files.LIMITS, limit, value)
    with pytest.raises(CorpusError, match=f"limit of .*{cause}"):
        load_corpus(saved(FORMS[name], name))


def test_a_zipped_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("c.csv", CLEAN)
        archive.writestr("__MACOSX/._c.csv", b"\0")
    assert rows_of(tmp_path / "c.zip") == ROWS


def test_the_movie_reviews():
    assert load_corpus("imdb_1000").class_sizes.to_dict() == {"negative": 500, "positive": 500}
    whole = load_corpus("rotten_tomatoes")
    assert len(whole) == 8530 and whole.sample(99).checksum != whole.sample(99, seed=1).checksum
    with pytest.raises(CorpusError, match=r"no file or folder in .*yelp"):
        load_corpus("yellp")
