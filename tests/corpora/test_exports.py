"""Other tools' exports, rebuilt from the public descriptions of their formats."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adclib import CorpusError, load_corpus
from tests.conftest import rows_of
from tests.corpora.test_published_files import ROWS, TEXTS, table

pytestmark = pytest.mark.filterwarnings("ignore::adclib.errors.CorpusNote")


def json_lines(records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("column", ["label", "accept"])
def test_only_what_was_accepted_in_prodigy_is_learnt(column, saved):
    answers = ["accept", "accept", "reject", "ignore", "accept", "reject"]
    records = [
        {"text": t, "_input_hash": 1, column: [c] if column == "accept" else c, "answer": answer}
        for (t, c), answer in zip(ROWS, answers, strict=True)
    ]
    path = saved(json_lines(records), "p.jsonl")
    assert rows_of(path) == [ROWS[0], ROWS[1], ROWS[4]]
    assert "3 row(s) not accepted in Prodigy" in load_corpus(path).notes[0]


def test_label_studios_choices_are_several_labels(saved):
    both = json.dumps({"choices": ["street", "kitchen"]})
    path = saved(table([("text", "sentiment"), *ROWS, ("tea on the tram", both)]))
    with pytest.raises(CorpusError, match="several labels"):
        load_corpus(path)
    assert rows_of(path, several_labels="first") == [*ROWS, ("tea on the tram", "street")]


def test_label_studios_full_export_names_the_one_to_use(saved):
    tasks = [{"id": 1, "annotations": [{"result": []}], "data": {"text": t}} for t in TEXTS]
    with pytest.raises(CorpusError, match="JSON-MIN"):
        load_corpus(saved(json.dumps(tasks), "tasks.json"))


def test_hugging_faces_class_names(tmp_path):
    about = {"info": {"features": {"label": {"names": ["kitchen", "street"]}}}}
    columns = {"text": [*TEXTS, "not labelled yet"], "label": [0, 1] * 3 + [-1]}
    stored = pa.table(columns, metadata={"huggingface": json.dumps(about)})
    pq.write_table(stored, tmp_path / "hf.parquet")
    assert rows_of(tmp_path / "hf.parquet") == ROWS


def test_jiras_repeated_columns_all_count(saved):
    header = ("Created", "Labels", "Labels", "Description")
    rows = [(f"0{n}/Mar/25 9:00 AM", c, "urgent" * (n == 1), t) for n, (t, c) in enumerate(ROWS)]
    path = saved(table([header, *rows]))
    with pytest.raises(CorpusError, match=r"several labels.* on 1 document"):
        load_corpus(path, label_column="Labels")
    corpus = load_corpus(path, label_column="Labels", several_labels="rows")
    assert corpus.labels.tolist()[:4] == ["kitchen", "street", "urgent", "kitchen"]
    assert not corpus.notes
