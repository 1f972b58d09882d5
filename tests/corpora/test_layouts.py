"""Corpora that are published as folders, most of them with a split of their own."""

import shutil
import zipfile

import pandas as pd
import pytest

from adclib import CorpusError, load_corpus

pytestmark = pytest.mark.filterwarnings("ignore::adclib.errors.CorpusNote")

TRAIN = [("the tea is hot", "in"), ("the tram is full", "out"), ("the oven is cold", "in")]
TEST = [("the soup is warm", "in"), ("the lane is shut", "out")]


def frame(rows):
    return pd.DataFrame(rows, columns=["text", "label"])


def csv(rows, **options):
    return frame(rows).to_csv(index=False, **options)


def folders(pattern, rows):
    return {pattern.format(c=label, n=n): text for n, (text, label) in enumerate(rows)}


def line_files(part, rows):
    texts, labels = zip(*rows, strict=True)
    return {f"{part}_text.txt": "\n".join(texts), f"{part}_labels.txt": "\n".join(labels)}


@pytest.fixture
def folder(tmp_path):
    def save(contents):
        for name, content in contents.items():
            path = tmp_path / "corpus" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "corpus"

    return save


def parts_of(corpus):
    rows = list(zip(corpus.texts, corpus.labels, strict=True))
    return [sorted(r for r, t in zip(rows, corpus.test, strict=True) if t == n) for n in (0, 1)]


LAYOUTS = {
    "IMDB": folders("aclImdb/train/{c}/{n}_7.txt", TRAIN)
    | folders("aclImdb/test/{c}/{n}_7.txt", TEST)
    | dict.fromkeys(
        ["aclImdb/train/unsup/0_0.txt", "aclImdb/train/urls.txt", "aclImdb/README"], "x"
    ),
    "20 Newsgroups": folders("20news-bydate-train/{c}/{n}", TRAIN)
    | folders("20news-bydate-test/{c}/{n}", TEST),
    "parts inside classes": folders("{c}/train/{n}", TRAIN) | folders("{c}/test/{n}", TEST),
    "beside other folders": folders("Train/{c}/{n}", TRAIN)
    | folders("Test/{c}/{n}", TEST)
    | {"docs/about.txt": "x"},
    "run together": folders("trainset/{c}/{n}", TRAIN) | folders("testset/{c}/{n}", TEST),
    "eval": {"train.csv": csv(TRAIN), "eval.csv": csv(TEST)},
    "named by extension": {
        f"news.{part}": "\n".join(f"__label__{label} {text}" for text, label in rows)
        for part, rows in {"train": TRAIN, "test": TEST}.items()
    },
    "AG News": {
        "train.csv": csv(TRAIN, header=False),
        "test.csv": csv(TEST, header=False),
        "classes.txt": "in\nout",
        "readme.txt": "x",
    },
    "columns in another order": {
        "Corona_train.csv": csv(TRAIN),
        "Corona_test.csv": csv(TEST, columns=["label", "text"], sep=";"),
    },
    "with validation": {
        "train.csv": csv(TRAIN[:2]),
        "dev.csv": csv(TRAIN[2:]),
        "test.csv": csv(TEST),
    },
    "SST-2": {
        "train.tsv": csv(TRAIN, sep="\t"),
        "dev.tsv": csv(TEST, sep="\t"),
        "test.tsv": "index\ttext\n0\tno label here\n",
        "original/STree.txt": "1|2",
    },
    "shards with withheld labels": {
        "README.md": "x",
        "data/train-00000-of-00002.parquet": frame(TRAIN[:2]).to_parquet(),
        "data/train-00001-of-00002.parquet": frame(TRAIN[2:]).to_parquet(),
        "data/validation-00000-of-00001.parquet": frame(TEST).to_parquet(),
        "data/test-00000-of-00001.parquet": frame([("no label here", -1)]).to_parquet(),
    },
    "tables in folders": {"train/data.csv": csv(TRAIN), "test/data.csv": csv(TEST)},
    "TweetEval": line_files("train", TRAIN) | line_files("test", TEST) | {"mapping.txt": "x"},
    "Reuters R8": {
        f"r8-{part}-all-terms.txt": csv(rows, sep="\t", header=False, columns=["label", "text"])
        for part, rows in {"train": TRAIN, "test": TEST}.items()
    },
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_published_split_is_kept(name, folder):
    path = folder(LAYOUTS[name])
    for source in (path, shutil.make_archive(path, "zip", path.parent, path.name)):
        corpus = load_corpus(source)
        assert parts_of(corpus) == [sorted(TRAIN), sorted(TEST)]
        assert corpus.taken.endswith("its own split, 3 to train and 2 to test.")
        assert len(corpus.source) == 5


@pytest.mark.parametrize(
    "classes", [["train", "bus"], ["training", "testing", "sales"], ["test results", "diet"]]
)
def test_classes_may_be_named_like_parts(classes, folder):
    contents = {f"{name}/{n}.txt": "a text" for name in classes for n in (1, 2)}
    corpus = load_corpus(folder(contents | {"training notes.txt": "none"}))
    assert set(corpus.labels) == set(classes) and corpus.test is None


def test_a_competitions_test_table_is_left_out(folder):
    contents = {"train.csv": csv(TRAIN), "test.csv": "id,text\n1,a b\n", "submission.csv": "id"}
    corpus = load_corpus(folder(contents))
    assert len(corpus) == 3 and corpus.test is None
    assert corpus.notes == [
        "Left out test.csv, which lacks the columns ['label'].",
        "Left out ['submission.csv']: not train or test.",
    ]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"training/1": "a", "test/2": "b", "cats.txt": "test/2 earn"}, "no class folders inside"),
        ({"rt.pos": "good\nfine", "rt.neg": "bad\nawful"}, "a folder per class"),
        ({"train.csv": csv(TRAIN), "train.tsv": "", "test.csv": ""}, "several files for train"),
        ({"train.csv": csv(TRAIN), "test.csv": csv([("a b", 1), ("c d", 2)])}, "share no class"),
        (folders("one/{c}/{n}", TRAIN) | folders("two/{c}/{n}", TEST), "label_column"),
    ],
)
def test_unclear_folders_are_refused(contents, cause, folder):
    with pytest.raises(CorpusError, match=cause):
        load_corpus(folder(contents))


def test_either_level_of_folders_can_be_the_classes(folder):
    path = folder(folders("one/{c}/{n}", TRAIN) | folders("two/{c}/{n}", TEST))
    assert set(load_corpus(path, label_column=1).labels) == {"one", "two"}
    assert set(load_corpus(path, label_column=2).labels) == {"in", "out"}


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("part", "Train", "test "),
        ("is_test", False, True),
        ("is_train", 1, 0),
        ("set", "train", "dev"),
    ],
)
def test_a_split_column(name, train, test, tmp_path):
    frame(TRAIN + TEST).assign(**{name: [train] * 3 + [test] * 2}).to_csv(tmp_path / "c.csv")
    corpus = load_corpus(tmp_path / "c.csv", split_column=name)
    assert parts_of(corpus) == [sorted(TRAIN), sorted(TEST)]
    assert corpus.checksum != load_corpus(tmp_path / "c.csv").checksum


def test_a_split_column_is_never_the_labels_and_never_guessed(tmp_path):
    path = tmp_path / "c.csv"
    table = frame(TRAIN + TEST).assign(part=["train"] * 3 + ["test"] * 2, fold=[1, 2, 3, 1, 2])
    table.rename(columns={"label": "place"}).drop(columns="fold").to_csv(path, index=False)
    corpus = load_corpus(path)
    assert corpus.test is None and "labels from 'place'" in corpus.taken
    assert "set split_column" in corpus.notes[-1]
    table.to_csv(path)
    with pytest.raises(CorpusError, match="expected train, test or validation"):
        load_corpus(path, split_column="fold")


def test_a_sample_keeps_both_parts(folder):
    corpus = load_corpus(folder({"train.csv": csv(TRAIN * 30), "test.csv": csv(TEST * 5)}))
    assert corpus.sample(20).test.sum() == 2


def test_one_file_beside_its_readme(folder):
    path = folder({"SMSSpamCollection": csv(TRAIN, header=False, sep="\t"), "readme": "About it"})
    assert load_corpus(path).labels.tolist() == ["in", "out", "in"]


def test_a_table_that_is_no_part_is_named(folder):
    corpus = load_corpus(folder({"train.csv": csv(TRAIN), "holdout.csv": csv(TEST)}))
    assert len(corpus) == 3 and "holdout.csv" in corpus.notes[-1]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"data/train.csv": csv(TRAIN), "src/fit.py": "x = 1"}, "is no corpus"),
        ({"data.csv": csv(TRAIN), "img/a.txt": "x", "src/b.py": "y"}, "is no corpus"),
        ({"jo.jsonl": "", "al.jsonl": ""}, "join their rows"),
        (folders("part{n}/{c}.txt", TRAIN), "portions"),
        ({f"{c}/all.txt": "a text a line\n" * 30 for c in "ab"}, "one long file per class"),
    ],
)
def test_folders_that_are_no_classes(contents, cause, folder):
    with pytest.raises(CorpusError, match=cause):
        load_corpus(folder(contents))


def test_a_zip_from_macos_keeps_its_accents(tmp_path):
    """macOS writes decomposed UTF-8, and leaves out the flag that says so."""
    with zipfile.ZipFile(path := tmp_path / "c.zip", "w") as archive:
        for name in ("duXXvidas/1.txt", "outros/1.txt"):
            archive.writestr(name, "a text")
    path.write_bytes(path.read_bytes().replace(b"XX", "\u0301".encode()))
    assert load_corpus(path).labels.tolist() == ["dúvidas", "outros"]
