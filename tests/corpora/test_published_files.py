"""Files as programs and people save them: each is read exactly, or refused with its cause."""

import csv
import datetime as dt
import io
import json
import zipfile
from decimal import Decimal
from random import Random

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adclib import CorpusError, load_corpus
from adclib.corpora.columns import find_texts, profiles_of
from adclib.tables.read import read_table
from tests.conftest import rows_of

pytestmark = pytest.mark.filterwarnings("ignore::adclib.errors.CorpusNote")

TEXTS = [
    "the kettle is warm, at last",
    'she said "the tram is full"',
    "the oven is cold; try later",
    "the lane is shut again",
    "it's tea time in the café",
    "a bus went past the stop",
]
LABELS = ["kitchen", "street"] * 3
ROWS = list(zip(TEXTS, LABELS, strict=True))


def table(rows, **options):
    buffer = io.StringIO()
    csv.writer(buffer, **options).writerows(rows)
    return buffer.getvalue()


def lines(pattern, header=None):
    rows = (pattern.format(n=n, t=t, c=c, b=n % 2) for n, (t, c) in enumerate(ROWS))
    return "\n".join([*filter(None, [header]), *rows]) + "\n"


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
RECORDS = FRAME.to_dict("records")
SHAPES = {
    "SMSSpamCollection": lines("{c}\t{t}"),
    "spam.csv": table([("v1", "v2", "", "", ""), *((c, t, "", "", "") for t, c in ROWS)]),
    "emotions.txt": table(ROWS, delimiter=";"),
    "bars.txt": lines("{n}|{t}|{c}"),
    "typed.csv": lines("{c}, {t}", "label, text").replace("warm,", "warm;"),
    "unicode text.txt": table([("Texto", "Classe"), *ROWS], delimiter="\t").encode("utf-16"),
    "no mark.txt": table([("text", "label"), *ROWS]).encode("utf-16-le"),
    "stated.csv": "sep=;\r\n" + table([("text", "label"), *ROWS], delimiter=";"),
    "comments.csv": "# Exported: today, 9:00\n# By: me\n" + table([("opinion", "mood"), *ROWS]),
    "two headers.csv": table([("Details", "Values"), ("text", "label"), *ROWS]),
    "title.csv": table([("Our survey",), ("Exported", "today"), (), ("opinion", "mood"), *ROWS]),
    "padded.csv": table([("Report", ""), ("", ""), ("class", "text"), *(r[::-1] for r in ROWS)]),
    "units.csv": table([("text", "label"), ("", "-"), *ROWS]),
    "qualtrics.csv": table(
        [("Q1", "Q2"), ("Tell us about it", "Where?"), ('{"ImportId":"QID1"}', "{}"), *ROWS]
    ),
    "footer.csv": table([("label", "text"), *(r[::-1] for r in ROWS), (), ("Made by Jo", "")]),
    "old mac.csv": table([("text", "label"), *ROWS], lineterminator="\r"),
    "index.csv": FRAME.to_csv(),
    "numbered columns.csv": pd.DataFrame(ROWS).to_csv(),
    "named as a class.csv": table([("text", "kitchen"), *ROWS]),
    "forms.csv": table(
        [
            ("Timestamp", "What did you think of our service?", "Which area is this about?"),
            *((f"2024/01/0{n + 1} 9:00:00 AM GMT-3", *row) for n, row in enumerate(ROWS)),
        ]
    ),
    "stars.csv": table(
        [("review", "remark", "label"), *((f"{len(c) - 3} stars", t, c) for t, c in ROWS)]
    ),
    "few comments.csv": table(
        [("comment", "said", "label"), ("call me back", *ROWS[0]), *(("", *r) for r in ROWS[1:])]
    ),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "columns.json": FRAME.to_json(),
    "index.json": FRAME.to_json(orient="index"),
    "split.json": FRAME.to_json(orient="split"),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "pairs.json": json.dumps(ROWS),
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "lines.txt": FRAME.to_json(orient="records", lines=True),
    "one in a list.jsonl": "\n".join(json.dumps({"text": t, "label": [c]}) for t, c in ROWS),
    "cooking.train": lines("__label__{c} {t}"),
    "dbpedia.train": lines("__label__{c} , {t}"),
    "label last.txt": lines("{t} __label__{c}"),
    "label and tab.txt": lines("__label__{c}\t{t}"),
    "tab and label.txt": lines("{t}\t__label__{c}"),
    "phrasebank.txt": lines("{t}@{c}"),
    "pubmed.txt": "###101\n" + lines("{c}\t{t}") + "\n###102\n",
    "web export.xls": lines("{t}\t{c}", "Text\tLabel").encode("utf-16"),
    "monkey.csv": table([("Why?", "Where?"), ("Open-Ended Response", "Response"), *ROWS]),
    "two rows of names.csv": table(
        [("ResponseId", "Q1", "Q2"), ("Response ID", "Tell us about it", "Where?")]
        + [(f"R_{n}", *row) for n, row in enumerate(ROWS)]
    ),
    "days.tsv": lines("2024-01-0{b}\t{t}\t{c}", "Day\tSaid\tTheme"),
    "answered.tsv": lines(
        "{t}\t" + "thank you for {n} words " * 9 + "\t{c}", "body\tanswer\tqueue"
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_published_shapes(name, saved):
    expected = [(t.replace("warm,", "warm;") if "typed" in name else t, c) for t, c in ROWS]
    assert rows_of(saved(SHAPES[name], name)) == expected


PIECES = [
    "the tram",
    "é",
    " ",
    ",",
    ", ",
    ";",
    "\t",
    "|",
    '"',
    "'",
    "\n",
    "\\",
    "#",
    "1",
    "so it is",
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    cells=st.lists(st.tuples(texts, st.sampled_from([1, 1, 1, 900])), min_size=2, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    order=st.sampled_from([["text", "label"], ["label", "text"], ["id", "text", "label"]]),
    ending=st.sampled_from(["\n", "\r\n"]),
    index=st.booleans(),
)
def test_any_written_table_reads_back(
    cells, delimiter, quoting, order, ending, index, tmp_path_factory
):
    written = [text * times for text, times in cells] + ["the end"]
    frame = pd.DataFrame({"text": written, "id": range(len(written))})
    frame["label"] = frame["id"].map(lambda n: f"c{n % 2}")
    path = tmp_path_factory.getbasetemp() / "written.txt"
    frame[order].to_csv(path, sep=delimiter, quoting=quoting, lineterminator=ending, index=index)
    assert rows_of(path) == list(zip(written, frame["label"], strict=True))


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_late_unpaired_quote_joins_no_rows(delimiter, saved):
    rows = [(f"plain sentence number {n}", str(n % 2)) for n in range(900)]
    rows += [('"an opening mark', "1"), ("one between", "0"), ('a screen of 15"', "0")]
    content = "\n".join(map(delimiter.join, [("text", "label"), *rows]))
    assert rows_of(saved(content)) == rows


def test_a_ragged_file_and_a_regular_one_read_alike(saved):
    rows = [("text", "label", "note"), *((t + "\r\nmore", c, "") for t, c in ROWS)]
    assert rows_of(saved(table(rows))) == rows_of(saved(table([*rows[:-1], rows[-1][:2]])))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["чай горячий", "автобус опоздал", "суп холодный"]),
        ("cp1252", ["it costs £5", "it’s fine", "the café was shut"]),
        ("cp1252", ["Größe passt nicht", "schöne Grüße", "die Tür klemmt"]),
        ("mac-roman", ["très bien reçu", "où est mon colis", "déjà payé"]),
        ("cp1252", ["não há ônibus hoje", "pão quente", "chá é ótimo"]),
        ("cp1250", ["nie działa mi karta", "proszę o pomoc", "zażółć gęślą jaźń"]),
        ("cp1253", ["πολύ καλό προϊόν", "δεν μου άρεσε", "καλημέρα"]),
        ("cp1250", ["köszönöm a segítséget", "nem működik", "előre fizettem"]),
        ("cp1257", ["ačiū už pagalbą", "prekė neatėjo", "labai gražu"]),
        ("cp1257", ["paldies par palīdzību", "prece nav saņemta", "ļoti labi"]),
        ("cp1252", ["ma ça", "la ça marche", "commande ça"]),
        ("cp1252", ["la atención fue pésima", "mañana también", "el envío llegó tarde"]),
        ("gbk", ["这个产品非常好用", "物流太慢了不满意", "质量很好"]),
        ("big5", ["這個產品非常好用", "物流太慢了不滿意", "品質很好"]),
        ("cp932", ["とても良い商品です", "配送が遅いです", "また買います"]),
    ],
)
def test_code_pages_are_read_and_named(encoding, words, saved):
    path = saved(table([("text", "label"), *zip(words, "aba", strict=True)]).encode(encoding))
    corpus = load_corpus(path)
    assert corpus.texts.tolist() == words and "set encoding" in corpus.notes[0]
    stated = load_corpus(path, encoding=encoding)
    assert stated.texts.tolist() == words and not stated.notes and encoding in stated.taken


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1251", "Моя карта была отклонена в магазине"), ("cp1250", "Zażółć gęślą jaźń, proszę")],
)
def test_a_code_page_is_told_from_letters_far_down_a_file(encoding, words, saved):
    rows = [("text", "label"), *[("the printer does not work", "a")] * 3000, *[(words, "b")] * 9]
    assert load_corpus(saved(table(rows).encode(encoding))).texts[-1] == words


@pytest.mark.parametrize(
    "start", ["BM", "ID3", "MZ", "+/v8", "<meta charset=utf-16>", "\a\a\a", "\x1b[32m"]
)
def test_unicode_is_never_taken_for_something_else(start, saved):
    rows = [(f"{start} said so", "kitchen"), *ROWS]
    assert rows_of(saved(table(rows))) == rows


def test_words_to_check_are_quoted_even_from_far_down_the_file(saved):
    rows = [(f"this is the plain sentence number {n}", "a") for n in range(900)]
    rows += [("чай очень горячий", "b"), ("автобус опять опоздал", "b"), ("суп холодный", "b")]
    path = saved(table(rows).encode("cp1251"))
    corpus = load_corpus(path)
    assert corpus.texts[900] in corpus.notes[0] and "set encoding" in corpus.notes[0]
    assert rows_of(path, encoding="cp1251") == rows


def test_a_stray_byte_is_refused_by_its_line(saved):
    path = saved("text,label\nchá é ótimo,a\nnão há,b\n".encode() + "pão,a\n".encode("cp1252"))
    with pytest.raises(CorpusError, match=r"Line 4 .*encoding"):
        load_corpus(path)
    with pytest.raises(CorpusError, match="'klingon'"):
        load_corpus(path, encoding="klingon")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.arff", "% hi\n@RELATION r\n@attribute text string\n@data\n'a b',x\n", "ARFF"),
        ("a.tab", lines("{c}\t{t}", "Category\tText\nd\tstring\nclass\t"), "Orange"),
        ("reut2-000.sgm", '<!DOCTYPE lewis SYSTEM "lewis.dtd">\n<REUTERS a="b">', "SGML"),
        ("train.txt", "(3 (2 It) (4 (2 is) (4 good)))\n(1 (2 It) (0 bad))\n", "trees"),
        ("a.svm", "1 1:0.5 7:1\n-1 2:1\n", "svmlight"),
        ("a.vw", "1 |text a good one\n-1 |text a bad one\n", "Vowpal"),
        ("a.txt", "EU\tB-ORG\nrejects\tO\nthe\tO\ncall\tO\n\nPeter\tB-PER\n", "CoNLL"),
        ("a.md", "| text | label |\n|---|---|\n| good one | a |\n", "Markdown"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "LFS"),
        ("a.csv", "label\nkitchen\nstreet\n", "text_column"),
        ("a.txt", "good tea@pos\nbad, cold tea@neg\nfine@pos\n", "has one column"),
        ("a.xls", "<html><body><table><tr><td>a</td></tr></table>", "HTML"),
        ("a.tsv", lines("{t}\t{t} {t}\t{c}", "Query\tAgent reply\tTeam"), "text_column"),
        ("a.tsv", lines("{t}\t{c}\t{b}", "Tweet\tTarget\tStance"), "label_column"),
        ("a.tsv", lines("{t}\t\t{c}", "Description\tLabels\tCategory"), "label_column"),
        ("a.csv", lines("d{n}.txt,{c}", "filename,label"), "text_column"),
        ("a.csv", table([("id", "text"), *enumerate(TEXTS * 2)]), "label_column"),
        ("a.pkl", "", "pickle"),
        ("a.tar.gz", "", "unpacked"),
        ("a.json", json.dumps({"train": ROWS, "test": ROWS}), "'train', 'test'"),
        ("a.jsonl", json.dumps({"text": "a b", "label": {"x": 1}}), "nested values for labels"),
        ("a.tsv", lines("{t}\ten", "text\tlang"), "label_column"),
        ("a.tsv", lines("{t}\t0.{n}7", "text\tscore"), "label_column"),
        ("a.tsv", lines("{t}\t0.{n}7", "text\tlabel"), "measurements"),
        ("a.csv", lines("http://example.org/{n},{c}", "url,type"), "text_column"),
        ("a.csv", "in;'tea; at last'\nout;a bus\nin;cold oven\nout;shut lane\n", "quoted with '"),
        ("a.tsv", "label\ttext\na\tfirst line\nand its second\nb\tfine\n", "line break"),
        ("a.csv", 'text,label\nfine,a\n"he said \\"no\\" twice",b\n', "line 3"),
        ("a.csv", lines("{n},x y z {n},{c},{b}", "id,text,category,sentiment"), "label_column"),
        ("a.csv", lines("x y z {n},{b},0{b}", "comment_text,toxic,insult"), "label_column"),
        ("a.tsv", lines("{t}\t{t}\t{c}", "sentence1\tsentence2\tlabel"), "text_column"),
    ],
)
def test_what_is_not_read_is_refused_by_name(name, content, cause, saved):
    with pytest.raises(CorpusError, match=cause):
        load_corpus(saved(content, name))


def test_trec_offers_its_two_levels(saved):
    path = saved(
        "HUM:ind Who is it ?\nNUM:date When , then ?\nHUM:gr Which team ?\n" * 2, "t.label"
    )
    with pytest.raises(CorpusError, match="coarse label"):
        load_corpus(path)
    assert rows_of(path, label_column="coarse label")[1] == ("When , then ?", "NUM")


def test_a_digit_before_each_text(saved):
    expected = [(text, str(n % 2)) for n, text in enumerate(TEXTS)]
    assert rows_of(saved(lines("{b} {t}"), "stsa.binary.train")) == expected
    assert len(read_table(saved(lines("{n} {t}"), "numbered.txt")).names) == 1


def test_texts_may_start_like_comments(saved):
    rows = [(f"# tag {n} is so much fun", label) for n, label in enumerate(LABELS)]
    assert rows_of(saved(table(rows))) == rows


@pytest.mark.parametrize("order", [1, -1])
def test_sentences_may_repeat_beside_two_labels(order, saved):
    assert rows_of(saved(table(row[::order] for row in ROWS * 9))) == ROWS * 9


def test_a_first_text_like_a_name_is_a_document(saved):
    rows = [("Feedback", "street"), *ROWS]
    assert rows_of(saved(table(rows))) == rows


def test_a_first_row_that_could_be_either_is_asked_about(saved):
    rows = [("said", "street", "stars"), *((t, c, 5) for t, c in ROWS)]
    with pytest.raises(CorpusError, match=r"header \(--header\)"):
        load_corpus(path := saved(table(rows)))
    assert rows_of(path, header=1) == rows_of(path, text_column="said") == ROWS
    assert rows_of(path, header=0, label_column=2) == [rows[0][:2], *ROWS]
    with pytest.raises(CorpusError, match="expected a row's number"):
        load_corpus(path, header=99)


@pytest.mark.parametrize("seed", range(3))
def test_megabytes_of_texts_with_line_breaks_in_the_first_column(seed, saved):
    random = Random(seed)
    rows = [
        (f"{'first line ' * random.randrange(1, 60)}{n}\nsecond, line", "ab"[n % 2])
        for n in range(13_000)
    ]
    assert rows_of(saved(table([("text", "label"), *rows]))) == rows


def test_a_stock_phrase_is_not_taken_over_thinly_filled_texts(saved):
    stock = "The company has chosen not to say anything in public about matter "
    rows = [
        ("" if n % 4 else f"my card {n} was lost", stock + "AB"[n % 2], n % 3) for n in range(48)
    ]
    with pytest.raises(CorpusError, match="text_column"):
        load_corpus(saved(table([("Narrative", "Statement", "label"), *rows])))


def test_several_text_columns(saved):
    rows = [(n % 2 + 1, f"News of day {n}", f"{text} and so on") for n, text in enumerate(TEXTS)]
    path = saved(table(rows, quoting=csv.QUOTE_ALL))
    assert "set text_column (--text-column) to [2, 3]" in load_corpus(path).notes[0]
    assert rows_of(path, text_column=[2, 3])[1] == (f"News of day 1\n{TEXTS[1]} and so on", "2")


def test_a_ticket_export_says_what_was_taken(saved):
    header = ("ID", "Subject", "Description", "Requester", "Status", "Group")
    rows = [
        (n, f"About case {n}x again", t, f"p{n // 2}@example.org", "ab"[n // 3], c)
        for n, (t, c) in enumerate(ROWS)
    ]
    path = saved(table([header, *rows[:2], (), *rows[2:]]), "tickets.csv")
    with pytest.raises(CorpusError, match=r"label_column \(--label-column\).*'Group'"):
        load_corpus(path)
    corpus = load_corpus(path, label_column="group", group_column="requester")
    assert corpus.taken == (
        "tickets: 6 documents in 2 classes; texts from 'Description', labels from 'Group', groups "
        "from 'Requester', parted by commas, in utf-8; no split of its own."
    )
    assert "['Subject', 'Description']" in corpus.notes[0]
    assert corpus.groups.tolist() == [0, 0, 1, 1, 2, 2]
    assert corpus.text_columns == ["Description"]
    assert corpus.source.index[2] == ("tickets.csv", 5) and corpus.source["ID"].iloc[2] == "2"


def labelled(saved, labels, **options):
    rows = [(f"text number {n}", label) for n, label in enumerate(labels)]
    return load_corpus(saved(table([("text", "label"), *rows])), **options)


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1", "0,1"],
        ["billing", "login", "billing;refund"],
        ["a|b", "b|c", "a|c"],
        ["Price", "Speed", "Price, Speed"],
        ["['a']", "['a', 'b']"],
        ["[0]", "[0 1]"],
        ["flight", "airfare", "flight#airfare"],
        ["earn", "acq", "corn", "earn acq", "acq corn"],
    ],
)
def test_several_labels_are_refused(labels, saved):
    with pytest.raises(CorpusError, match=r"several_labels.*'first'.*'rows'.*'combined'"):
        labelled(saved, labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["Health, beauty", "Home, garden", "Health"],
        ["Sci/Tech", "not spam", "spam", "R&D", "C++", "C#", "C"],
        ["card", "payment", "card payment"],
        ["m²", "m2", "2ª via", "[urgent]", "①", "1", "01"],
        ["1.0", "1.1", "2.0"],
        ["1", "1,5", "2", "2,5"],
        ["1", "1,5", "4", "4,5", "5"],
    ],
)
def test_labels_stay_as_typed(labels, saved):
    assert labelled(saved, labels).labels.tolist() == labels


def test_the_ways_to_take_several_labels(saved):
    cells = ["b;a", "a", "a; B", "b", "Health, beauty", ""]
    first, rows, combined = (
        labelled(saved, cells, several_labels=way) for way in ("first", "rows", "combined")
    )
    assert first.labels.tolist() == ["b", "a", "a", "b", "Health, beauty"]
    assert combined.labels.tolist() == ["b;a", "a", "b;a", "b", "Health, beauty"]
    assert rows.labels.tolist() == ["b", "a", "a", "a", "b", "b", "Health, beauty"]
    assert rows.groups.tolist() == [0, 0, 1, 2, 2, 3, 4]
    assert [text[-1] for text in rows.texts] == list("0012234")
    with pytest.raises(CorpusError, match="must be one of"):
        labelled(saved, cells, several_labels="all")


def test_several_labels_in_fasttext(saved):
    path = saved("__label__a __label__b both\n__label__b one\n", "c.txt")
    assert rows_of(path, several_labels="rows") == [("both", "a"), ("both", "b"), ("one", "b")]


def test_sheets(tmp_path):
    data, notes = [("text", "label"), *ROWS], [("Read me",)] * 20
    path = workbook(tmp_path / "a.xlsx", ["Old"], Old=data * 3, Notes=notes, Data=data)
    assert rows_of(path) == ROWS and "sheet 'Data'" in load_corpus(path).taken
    assert rows_of(path, sheet="old") == rows_of(path, sheet=1) == ROWS * 3
    path = workbook(tmp_path / "b.xlsx", January=data, February=data[:4])
    with pytest.raises(CorpusError, match=r"sheet \(--sheet\).*'January', 'February'"):
        load_corpus(path)


def test_opendocument(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ROWS
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:body {spaces}><table:table table:name="A">{rows}</table:table></office:body>',
        )
    assert rows_of(tmp_path / "a.ods") == ROWS


def test_a_codebook_is_passed_over(tmp_path):
    codes = [("Category", "Description"), ("kitchen", "all about food"), ("street", "on the road")]
    path = workbook(tmp_path / "a.xlsx", Codebook=codes, Data=[("text", "label"), *ROWS])
    assert rows_of(path) == ROWS


def test_a_merged_label_holds_for_each_of_its_rows(tmp_path):
    rows = sorted(ROWS, key=lambda row: row[1])
    cells = [(), (None, "text", "label"), *((None, *row) for row in rows)]
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", Data=cells))
    for span in ("C3:C5", "C6:C8"):
        book.active.merge_cells(span)
    book.save(tmp_path / "a.xlsx")
    assert rows_of(tmp_path / "a.xlsx") == rows


def test_a_stray_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "oops"
    book.save(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            '<t:table xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0" t:name="A">'
            '<t:table-row t:number-rows-repeated="1048575"/><t:table-row>'
            '<t:table-cell t:number-columns-repeated="16383"/><t:table-cell><text:p/>'
            "</t:table-cell></t:table-row></t:table>",
        )
    for name in ("a.xlsx", "a.ods"):
        with pytest.raises(CorpusError, match="stray cell"):
            load_corpus(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,text\n1,\n2,  \n3,love it\n", ["", "  ", "love it"]),
        ("text\ngood day\n\ntext\nTotal\n", ["good day", "", "text", "Total"]),
        (
            "Great product\nI hate it, truly\nwhat a day",
            ["Great product", "I hate it, truly", "what a day"],
        ),
        ("Well, it is fine\nNo, not at all\n", ["Well, it is fine", "No, not at all"]),
        ('"Hot" tea\n"open\nends 15"\n', ['"Hot" tea', '"open', 'ends 15"']),
        ('text\n"one, two\nthree"\nfour; five\n', ["one, two\nthree", "four; five"]),
        ("text\nI paid 1,000\nfine, thanks\n", ["I paid 1,000", "fine, thanks"]),
        ("n,said,via\n1,I love it,web\n2,so very bad,message\n", ["I love it", "so very bad"]),
        ("1,I love it,message\n2,so very bad,web\n", ["I love it", "so very bad"]),
        ("1,\n2,so very bad\n3,I love it\n", ["", "so very bad", "I love it"]),
        ("document,said\nINV-001,I love it\nINV-002,so very bad\n", ["I love it", "so very bad"]),
        (",said\n0,I love it\n1,so very bad\n", ["I love it", "so very bad"]),
    ],
)
def test_new_texts_keep_every_row(content, expected, saved):
    new = read_table(saved(content))
    assert new.texts(*find_texts(new, profiles_of(new))) == expected


def test_cells_come_as_they_were_stored(saved, tmp_path):
    day = dt.date(2024, 1, 2)
    rows = [(), (None, "Report"), (None, "id", "text", "day"), (None, 7, "a b", day), ()]
    new = read_table(workbook(tmp_path / "a.xlsx", Data=[*rows, (None, "007", "c d")]))
    assert (new.header, new.frame.index.tolist()) == (3, [4, 5, 6])
    assert new.frame.values.tolist() == [[7, "a b", day], [None] * 3, ["007", "c d", None]]

    new = read_table(saved('{"id":1234567890123456789,"text":"a \\ud83d","p":0.10}', "a.jsonl"))
    assert new.frame.T.values.tolist()[::2] == [[1234567890123456789], [Decimal("0.10")]]
    assert new.texts(1) == ["a \ufffd"]
    new = read_table(saved(FRAME.set_axis(list("uvwxyz")).to_parquet(), "a.parquet"))
    assert new.names[-1] == "index" and new.texts(2) == list("uvwxyz")
