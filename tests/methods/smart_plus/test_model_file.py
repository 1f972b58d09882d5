import io
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from adclib import SmartPlusClassifier, bag_of_words, load_model
from adclib.representations import models

RELEASED = Path(__file__).parents[2] / "models"  # never rewrite these; add a file for a new version
TICKETS = {
    "billing": [
        "I was charged twice for March",
        "Please refund the last invoice",
        "The invoice shows the wrong amount",
        "Why was my card charged again?",
    ],
    "delivery": [
        "My parcel has not arrived",
        "The courier left the parcel in the rain",
        "When will the order be shipped?",
        "Tracking says delivered, but nothing arrived",
    ],
    "log-in (2ª via)": [
        "I forgot my password",
        "The password reset link has expired",
        "My account is locked",
        "Cannot log in to my account",
    ],
}
TEXTS = [text for texts in TICKETS.values() for text in texts]
LABELS = np.repeat(list(TICKETS), 4)
NEW = ["Refund this invoice!", "where is my PARCEL", "reset my password, café 密码", "", "zzqx vvk"]


@pytest.fixture(scope="module")
def plus():
    return SmartPlusClassifier(None).fit(TEXTS, LABELS)


@pytest.fixture
def path(plus, tmp_path):
    plus.save(tmp_path / "tickets.adc", {"text_columns": ["subject"]})
    return tmp_path / "tickets.adc"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["model.json"] = change(files["model.json"].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("words_1", 1e-5),
        ("embeddings_1", 1e-3),
        ("two_encoders_1", 1e-3),
        ("words_2", 1e-5),
        ("two_encoders_2", 1e-3),
    ],
)
def test_released_files_give_the_answers_that_they_gave(name, tolerance):
    model = load_model(RELEASED / f"{name}.adc")
    np.testing.assert_allclose(model.predict_proba(NEW), model.metadata_["answers"], atol=tolerance)
    assert model.predict(NEW[:3]).tolist() == list(TICKETS)
    assert model.top_words(NEW[1:2], 1) == [["parcel"]]
    assert len(model.explain(NEW)) == len(NEW) * len(model.members_)


def test_another_process_agrees_and_needs_neither_torch_nor_numba(plus, path):
    script = (
        f"import sys, adclib; model = adclib.load_model(sys.argv[1]);"
        f"print([model.predict_proba({NEW!a}).tolist(), model.top_words(['a late parcel'])]);"
        "assert not {'torch', 'numba'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert printed.strip() == str([plus.predict_proba(NEW).tolist(), [["parcel"]]])


def test_it_keeps_quality_and_metadata_but_no_text(plus, path):
    model = load_model(path)
    assert model.metadata_ == {"text_columns": ["subject"]} and plus.metadata_ == {}
    assert model.get_params() == plus.get_params()
    for name in "oof_confidence_", "oof_right_", "groups_", "hits_":
        np.testing.assert_array_equal(getattr(model, name), getattr(plus, name))
    with zipfile.ZipFile(path) as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy"}
        everything = b"".join(map(archive.read, archive.namelist()))
    assert not any("courier".encode(code) in everything for code in ("utf-8", "utf-32-le"))
    assert not any(model.explain(NEW)["neighbors"])


@pytest.mark.parametrize(
    "classes",
    [[7, -1, 0], [1.0, 2.0, 3.0], [True, False, True], np.array(["1", "NA", "m²"], object)],
)
def test_classes_keep_their_type(classes, tmp_path):
    plus = SmartPlusClassifier(None).fit(TEXTS, np.repeat(classes, 4))
    plus.save(tmp_path / "m.adc")
    labels = load_model(tmp_path / "m.adc").predict(NEW)
    assert labels.tolist() == plus.predict(NEW).tolist() and labels.dtype == plus.classes_.dtype


def test_damage_anywhere_is_refused_or_harmless(plus, path):
    whole, rng, expected = path.read_bytes(), np.random.RandomState(0), plus.predict_proba(NEW)
    for content in b"", b"text,label\n", whole[: len(whole) // 2], whole[:-30]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"tickets\.adc is damaged"):
            load_model(path)
    for at in rng.randint(len(whole), size=40):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            model = load_model(path)
        except ValueError as error:
            assert "damaged" in str(error)
        else:  # a date in the archive's index, say
            np.testing.assert_array_equal(model.predict_proba(NEW), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', r"format version 3, .* Upgrade adclib"),
        ('"linear"', '"Pipeline"', "damaged"),
        ('"shortcut_"', '"other_"', "damaged"),
    ],
)
def test_what_it_does_not_know_is_refused(path, old, new, message):
    rewrite(path, lambda document: document.replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_model(path)


@pytest.mark.parametrize("name", ["words_1", "embeddings_1", "words_2", "two_encoders_2"])
def test_an_array_of_another_shape_is_damage(name, tmp_path):
    with zipfile.ZipFile(RELEASED / f"{name}.adc") as archive:
        files = {entry: archive.read(entry) for entry in archive.namelist()}
    for entry in files.keys() - {"model.json"}:
        array = np.load(io.BytesIO(files[entry]))
        for changed in array[:1], array[..., :-1]:
            np.save(stored := io.BytesIO(), changed)
            with zipfile.ZipFile(tmp_path / "m.adc", "w") as archive:
                for each, content in (files | {entry: stored.getvalue()}).items():
                    archive.writestr(each, content)
            if changed.shape != array.shape:
                with pytest.raises(ValueError, match="is damaged"):
                    load_model(tmp_path / "m.adc")


def test_a_loaded_model_writes_nothing(empty_cache):
    load_model(RELEASED / "two_encoders_2.adc").assess(NEW)
    assert not empty_cache.exists()


def test_an_encoder_that_is_not_ours_is_never_downloaded_unasked(tmp_path, monkeypatch):
    path = shutil.copy(RELEASED / "embeddings_1.adc", tmp_path)
    rewrite(path, lambda document: document.replace(models.MINILM, "someone/else"))
    monkeypatch.delattr(models, "sentence_model")
    with pytest.raises(models.ModelUnavailableError, match=r"'someone/else'.*--model"):
        load_model(path)


def test_encoders_can_come_from_folders_but_must_be_the_same(tmp_path):
    first = load_model(path := RELEASED / "two_encoders_2.adc")
    folders = [
        shutil.copytree(models.folder(*found), tmp_path / Path(found[0]).name)
        for found in first.models_.items()
    ]
    copy = load_model(path, model=folders)
    np.testing.assert_allclose(copy.predict_proba(NEW), first.predict_proba(NEW), atol=1e-5)
    with pytest.raises(models.ModelUnavailableError, match="in that order"):
        load_model(path, model=folders[::-1])
    copy.save(tmp_path / "m.adc")
    (folders[0] / "notes.txt").touch()
    with pytest.raises(models.ModelUnavailableError, match="have changed"):
        load_model(tmp_path / "m.adc")


def test_models_are_found_in_sentence_transformers_home(tmp_path, monkeypatch):
    stored = models.folder(models.MINILM, revision := models.revision(models.MINILM)).parents[1]
    (tmp_path / stored.name).symlink_to(stored)
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    assert models.folder(models.MINILM, revision).is_relative_to(tmp_path)
    assert models.local_revision(models.MINILM) == revision
    assert load_model(RELEASED / "embeddings_1.adc").predict(NEW[:3]).tolist() == list(TICKETS)


def test_a_failed_save_leaves_the_old_file(plus, path):
    before, own = (
        path.read_bytes(),
        [("mine", make_pipeline(bag_of_words(min_df=1), MultinomialNB()))],
    )
    with pytest.raises(ValueError, match=r"extra_members \(mine\).*arrays and JSON"):
        SmartPlusClassifier(None, extra_members=own).fit(TEXTS, LABELS).save(path)
    with pytest.raises(TypeError):
        plus.save(path, {"odd": object()})
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
