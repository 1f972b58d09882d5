"""The embedder against sentence-transformers, and its cache and models when they are damaged."""

import copy
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer

from adclib import SentenceEmbedder
from adclib.representations import encoder, models

TEXTS = ["a fine film", "", "soup " * 90, "我爱北京" * 20, "Café\n\n  au lait!", "a dull one"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """MiniLM's first layer, saved as a model of its own."""
    model = models.load(SentenceTransformer, models.MINILM, config_kwargs={"num_hidden_layers": 1})
    folder = tmp_path_factory.mktemp("model")
    model.save(str(folder), create_model_card=False)
    return folder


@pytest.fixture
def folder(saved, tmp_path, empty_cache):
    return shutil.copytree(saved, tmp_path / "model")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("file", "changes", "network"),
    [
        ("config.json", {}, "PackedBert"),
        ("1_Pooling/config.json", {"pooling_mode": "cls"}, "PackedBert"),
        ("tokenizer_config.json", {"do_lower_case": False}, "PackedBert"),
        ("1_Pooling/config.json", {"pooling_mode": "max"}, "AnyModel"),
        ("config.json", {"hidden_act": "relu"}, "AnyModel"),
    ],
)
def test_any_model_gives_its_own_vectors_at_the_limit(folder, file, changes, network):
    edit(folder / file, **changes)
    plain = models.load(SentenceTransformer, str(folder))
    plain.max_seq_length = 32
    embedder = SentenceEmbedder(str(folder), precision="full", max_tokens=32)
    vectors, cut = embedder.embed(TEXTS)
    np.testing.assert_allclose(vectors, plain.encode(TEXTS), atol=1e-5)
    assert cut.tolist() == [False, False, True, True, False, False]
    layers = embedder.set_params(inner_layers=True).embed(TEXTS)[0].shape[1]
    assert layers == (3 if network == "PackedBert" else 1)
    assert type(embedder.encoder().network).__name__ == network


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"a .\n\t北é\u0301\0", "   ", "unbelievably", "x" * 101])))
def test_cutting_first_changes_no_token(pieces):
    text, reader = "".join(pieces * 4), SentenceEmbedder().encoder()
    whole = reader.tokenizer.encode(text).ids
    tokens = reader.tokenize([text], 8)
    assert tokens.ids[0] == [*whole[:-1][:7], whole[-1]]
    assert tokens.truncated[0] == (len(whole) > 8)


def test_a_long_text_is_not_read_to_its_end():
    tokens = SentenceEmbedder().encoder().tokenize(["word " * 10**6], 64)
    assert len(tokens.texts[0]) < 500 and tokens.lengths[0] == 64


def test_half_an_emoji_is_read_as_an_unknown_character(empty_cache):
    vectors = SentenceEmbedder().transform(["nice \ud83d", "nice \ufffd"])
    np.testing.assert_allclose(*vectors, atol=1e-6)


@pytest.mark.parametrize(("precision", "tolerance"), [("full", 1e-6), ("auto", 5e-3)])
def test_a_vector_does_not_depend_on_its_batch(precision, tolerance):
    reader = SentenceEmbedder(precision=precision).encoder()
    tokens = reader.tokenize(TEXTS)
    singly = np.vstack([reader.embed(tokens[[row]]) for row in range(len(TEXTS))])
    np.testing.assert_allclose(reader.embed(tokens), singly, atol=tolerance)


@pytest.mark.parametrize("long_texts", ["truncate", "average"])
def test_inner_layers_are_the_models_hidden_states(long_texts):
    plain = models.load(SentenceTransformer, models.MINILM, device="cpu")
    tokens = plain.tokenizer("a fine film", return_tensors="pt")
    states = plain[0].auto_model(**tokens, output_hidden_states=True).hidden_states
    expected = torch.cat([states[layer].mean(dim=1) for layer in (6, 2, 4)]).detach()
    embedder = SentenceEmbedder(long_texts=long_texts, precision="full", inner_layers=True)
    vectors = embedder.embed(["a fine film", "soup"])[0]
    np.testing.assert_allclose(vectors[0], torch.nn.functional.normalize(expected), atol=1e-5)
    assert embedder.transform(["soup"]).shape == (1, 3 * 384)


def test_e5_gets_its_prefix(folder):
    (folder / "README.md").write_text("---\nlicense: mit\n---\n# E5-small-v2\n")
    expected = models.load(SentenceTransformer, str(folder)).encode(["query: a film"])
    vectors = SentenceEmbedder(str(folder), precision="full").transform(["a film"])
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    assert models.prefix_for("intfloat/multilingual-e5-base", "main") == "query: "
    assert models.prefix_for(models.MINILM, "main") == ""


def test_a_copy_of_the_network_can_be_tuned():
    reader = SentenceEmbedder(precision="full").encoder()
    tokens, network = reader.tokenize(["a fine film", "a dull one"]), copy.deepcopy(reader.network)
    before, optimiser = reader.embed(tokens), torch.optim.AdamW(network.parameters(), 1e-4)
    torch.cosine_similarity(*network(tokens), dim=0).backward()
    optimiser.step()
    after = reader.embed(tokens, network)
    assert after[0] @ after[1] < before[0] @ before[1] - 0.01
    np.testing.assert_array_equal(reader.embed(tokens), before)


@pytest.mark.parametrize("damage", ["entry", "header", "cut", "table"])
def test_a_damaged_cache_is_recomputed(damage, empty_cache):
    expected = SentenceEmbedder().transform(TEXTS)
    (file,) = empty_cache.rglob("*.sqlite")
    if damage in ("header", "cut"):
        file.write_bytes(b"?" * 5000 if damage == "header" else file.read_bytes()[:9000])
    else:
        with closing(sqlite3.connect(file)) as db, db:
            db.execute(
                "UPDATE vectors SET entry = zeroblob(length(entry))"
                if damage == "entry"
                else "ALTER TABLE vectors DROP COLUMN checksum"
            )
    np.testing.assert_array_equal(SentenceEmbedder().transform(TEXTS), expected)
    assert SentenceEmbedder()._store().get(TEXTS).keys() == set(TEXTS)


@pytest.mark.parametrize(
    "fault", ["no folder", "PRAGMA max_page_count = 3", "PRAGMA query_only = 1"]
)
def test_a_full_or_read_only_cache_changes_nothing(fault, empty_cache, monkeypatch):
    reader, connect = SentenceEmbedder().encoder(), sqlite3.connect
    if fault == "no folder":
        empty_cache.write_text("a file where the folder should be")
    else:
        monkeypatch.setattr(
            sqlite3, "connect", lambda *a, **k: connect(*a, **k).execute(fault).connection
        )
    expected = reader.embed(reader.tokenize(TEXTS))
    np.testing.assert_allclose(SentenceEmbedder().transform(TEXTS), expected, atol=5e-3)
    assert not SentenceEmbedder()._store().get(TEXTS)


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json", "config.json"])
@pytest.mark.parametrize("damage", ["cut", "missing"])
def test_half_a_model_is_one_clear_line(folder, file, damage):
    if damage == "cut":
        (folder / file).write_bytes((folder / file).read_bytes()[:300])
    else:
        (folder / file).unlink()
    with pytest.raises(models.ModelUnavailableError, match="incomplete or damaged") as error:
        SentenceEmbedder(str(folder)).transform(["a film"])
    assert "\n" not in str(error.value)


def test_half_a_download_names_the_folder_to_delete(tmp_path, empty_cache, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    home, commit = tmp_path / "models--some--model", "0" * 40
    (home / "snapshots" / commit).mkdir(parents=True)
    (home / "snapshots" / commit / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(OSError, match=r"incomplete: delete .*models--some--model and run"):
        SentenceEmbedder("some/model", revision=commit).transform(["a film"])


def test_a_pinned_folder_may_move_but_not_change(folder, saved):
    embedder = SentenceEmbedder(str(folder), revision=models.revision(str(saved)))
    assert embedder.transform(["a film"]).shape == (1, 384)
    edit(folder / "config.json", hidden_act="relu")
    with pytest.raises(OSError, match="have changed"):
        embedder.transform(["a film"])


@pytest.mark.parametrize(
    ("cuda", "mps", "device"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_taken(cuda, mps, device, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert models.device() == device and device in encoder.TOKENS_PER_BATCH
