import json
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

RELEASED = Path(__file__).with_name("models")  # never rewrite these; add a file for a new version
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


@pytest.mark.parametrize(("name", "tolerance"), [("words", 1e-5), ("embeddings", 1e-3)])
def test_files_of_version_1_give_the_answers_that_they_gave(name, tolerance):
    model = load_model(RELEASED / f"{name}_1.adc")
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
        ('"version": 1', '"version": 2', r"format version 2, .* Upgrade adclib"),
        ('"Linear"', '"Pipeline"', "damaged"),
        ('"doubt_"', '"other_"', "damaged"),
    ],
)
def test_what_it_does_not_know_is_refused(path, old, new, message):
    rewrite(path, lambda document: document.replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_model(path)


def test_a_changed_encoder_is_refused_on_loading(path, tmp_path):
    (tmp_path / "encoder").mkdir()
    pinned = json.dumps({str(tmp_path / "encoder"): "0123"})
    rewrite(path, lambda document: document.replace('"dict": {}', f'"dict": {pinned}'))
    with pytest.raises(models.ModelUnavailableError, match="have changed"):
        load_model(path)


def test_a_failed_save_leaves_the_old_file(plus, path):
    before, own = (
        path.read_bytes(),
        [("mine", make_pipeline(bag_of_words(min_df=1), MultinomialNB()))],
    )
    with pytest.raises(ValueError, match=r"extra_members \(mine\).*arrays and JSON"):
        SmartPlusClassifier(None, extra_members=own).fit(TEXTS, LABELS).save(path)
    with pytest.raises(TypeError, match="JSON"):
        plus.save(path, {"odd": object()})
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
