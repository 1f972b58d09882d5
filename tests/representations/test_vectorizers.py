import pickle
import subprocess
import sys
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import adclib
from adclib import SentenceEmbedder, TDBertVectorizer, bag_of_words
from adclib.representations import models, td_bert, words
from adclib.representations.language import guess_language


@pytest.fixture(scope="module")
def plain():
    return models.load(SentenceTransformer, models.MINILM, device="cpu")


def test_tf_idf_is_scikit_learns(reviews):
    expected = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True).fit_transform(
        reviews.texts
    )
    assert abs(bag_of_words().fit_transform(reviews.texts) - expected).max() < 1e-12
    assert bag_of_words("tf").fit_transform(["fox fox hen", "fox"]).toarray().tolist() == [[2], [1]]


@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_shortcut_changes_nothing(text):
    assert words.tokenize(text) == words.tokenize(text + " é")


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("portuguese", "Não é uma solução para você", ["solução"]),
        ("portuguese", "soluc\u0327a\u0303o", ["solução"]),
        (None, "我爱北京 gpu加速", ["gpu", "加速", "北京", "我爱", "爱北"]),
        (None, "हिन्दी भाषा", ["भाषा", "हिन्दी"]),
    ],
)
def test_languages(language, text, terms):
    assert (
        bag_of_words(language=language).fit([text, text]).get_feature_names_out().tolist() == terms
    )


@pytest.mark.parametrize(
    "texts", [["a b c", "a b"], ["red fox", "blue hen"], ["the", "the"], ["fox"]]
)
def test_an_empty_vocabulary_is_explained(texts):
    with pytest.raises(ValueError, match="no term occurs in at least 2"):
        bag_of_words().fit(texts)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The hotel was clean, and we would go again.", "english"),
        ("O hotel estava limpo, e nós voltaríamos com os amigos. Não é caro.", "portuguese"),
        ("El hotel estaba limpio, y volveríamos con los amigos. No es caro.", "spanish"),
        ("酒店很干净，我们还会再来。", "none"),
        ("Hotel był czysty i na pewno tam wrócimy, bo nie jest drogi.", "polish"),
        ("Hotellet var rent och vi kommer att åka dit igen, för det är inte dyrt.", "swedish"),
        ("Otel çok temizdi ve bu yüzden bir daha gideriz, ama biraz pahalı.", "turkish"),
        ("Hotelnya bersih dan kami akan datang lagi karena tidak mahal.", "indonesian"),
        ("Viešbutis buvo švarus, kambarys didelis, pusryčiai skanūs.", "none"),
        ("invoice 2291 overdue", "english"),
    ],
)
def test_the_language_picks_the_model(text, language):
    assert guess_language([text]) == language
    assert ("multilingual" in adclib.SmartPlusClassifier().embedders([text])[0].model) == (
        language != "english"
    )


def test_importing_leaves_torch_alone():
    code = "import adclib, sys; sys.exit(bool({'torch', 'numba', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(("precision", "least"), [("full", 0.99999), ("auto", 0.99)])
def test_vectors_are_the_models_in_row_order(precision, least, plain, reviews, empty_cache):
    texts = [*reviews.texts[:40], "", reviews.texts[0], "word " * 400]
    embedder = SentenceEmbedder(precision=precision)
    assert (embedder.transform(texts) * plain.encode(texts)).sum(axis=1).min() > least
    assert embedder.count_truncated([*texts, "word " * 254, "word " * 255]) == 2


def test_each_text_is_embedded_once_ever(empty_cache, monkeypatch):
    seen, encode = [], SentenceEmbedder._encode
    monkeypatch.setattr(
        SentenceEmbedder, "_encode", lambda e, texts: seen.extend(texts) or encode(e, texts)
    )
    first = SentenceEmbedder().transform(["one", "two", "one"])
    again = pickle.loads(pickle.dumps(SentenceEmbedder())).transform(["two", "three"])
    assert seen == ["one", "two", "three"] and (again[0] == first[1]).all()


def test_chunks_are_averaged(plain):
    start, end = "film " * 254, "soup " * 127
    embedder = SentenceEmbedder(long_texts="average", precision="full")
    expected = [2, 1] @ plain.encode([start, end])
    np.testing.assert_allclose(
        embedder.transform([start + end])[0], expected / np.linalg.norm(expected), atol=1e-5
    )
    assert embedder.count_truncated([start + end]) == 0


def test_a_changed_folder_is_a_new_model(plain, tmp_path):
    plain.save(str(tmp_path))
    embedder = SentenceEmbedder(str(tmp_path), precision="full")
    before = embedder.transform(["a film"])
    np.testing.assert_allclose(before, plain.encode(["a film"]), atol=1e-5)
    other = SentenceTransformer(str(tmp_path))
    next(other.parameters()).data *= -1
    other.save(str(tmp_path))
    assert (embedder.transform(["a film"]) @ before.T).item() < 0.9


def test_errors_say_what_to_do(monkeypatch, empty_cache):
    with pytest.raises(ValueError, match="Document 1 is nan"):
        SentenceEmbedder().transform(["fine", np.nan])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(OSError, match=r"'nobody/nothing' could not be loaded.*give its folder"):
        SentenceEmbedder("nobody/nothing").transform(["text"])
    broken = np.array([[np.nan], [1]]), np.zeros(2)
    monkeypatch.setattr(SentenceEmbedder, "_encode", lambda *_: broken)
    with pytest.raises(ValueError, match="NaN for document 1"):
        SentenceEmbedder().transform(["longer", "short"])


def test_cells_are_cosines_to_the_training_bigrams(plain):
    vectorizer = TDBertVectorizer(precision="full").fit(["The 2 red foxes ran.", "Hot soup"])
    terms = ["foxes ran", "hot soup", "red foxes"]
    assert vectorizer.get_feature_names_out().tolist() == terms
    expected = plain.encode(["A cold broth"]) @ plain.encode(terms).T
    np.testing.assert_allclose(vectorizer.transform(["A cold broth"]), expected, atol=1e-5)
    assert vectorizer.top_terms("A cold broth", 1).index.tolist() == ["hot soup"]


@given(st.integers(0, 999), st.integers(2, 8), st.integers(1, 30))
def test_the_factor_keeps_inner_products_and_gamma(seed, size, terms):
    rng = np.random.RandomState(seed)
    D, T = rng.normal(0.5, size=(9, size)), rng.normal(0.5, size=(terms, size))
    full, small = D @ T.T, D @ td_bert.factor(np.array_split(T, 3), D.mean(axis=0))
    np.testing.assert_allclose(small @ small.T, full @ full.T, atol=1e-6)
    assert size * small.var() == pytest.approx(terms * full.var(), rel=1e-6)


@pytest.mark.parametrize("classifier", [SVC(), KNeighborsClassifier()])
def test_the_factored_form_predicts_the_same(classifier, reviews, monkeypatch):
    monkeypatch.setattr(td_bert, "TERMS_PER_BLOCK", 500)
    X, y, Q = reviews.texts[::3], reviews.labels[::3], reviews.texts[1::6]
    answers = []
    for factored in (False, True):
        vectorizer = TDBertVectorizer(factored=factored)
        answers.append(
            classifier.fit(vectorizer.fit_transform(X), y).predict(vectorizer.transform(Q))
        )
    assert classifier.n_features_in_ == 384 and len(set(answers[0])) == 2
    np.testing.assert_array_equal(*answers)


def test_a_matrix_too_large_is_refused_before_embedding(reviews, monkeypatch):
    monkeypatch.setattr(
        td_bert.psutil, "virtual_memory", lambda: types.SimpleNamespace(available=10**6)
    )
    monkeypatch.delattr(SentenceEmbedder, "embed")
    with pytest.raises(MemoryError, match="factored=True"):
        TDBertVectorizer().fit(reviews.texts)
