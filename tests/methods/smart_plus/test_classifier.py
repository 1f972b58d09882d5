import pickle
import re
from itertools import pairwise, product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks

from adclib import SentenceEmbedder, SmartClassifier, SmartPlusClassifier, load_corpus, load_model
from adclib.fast import term_counts
from adclib.fast.all_classes import fit_svms
from adclib.labelling.quality import accuracy_interval
from adclib.matrices import canonical, unit
from adclib.methods.smart_plus import combiner, encoders, members, terms
from adclib.representations import models
from adclib.splits import stratified_folds
from tests.conftest import topics


@pytest.fixture(scope="module")
def reviews():
    corpus = load_corpus("rotten_tomatoes").sample(1000)
    return [(corpus.texts[i::2], corpus.labels[i::2]) for i in (0, 1)]


@pytest.fixture(scope="module")
def plus(reviews):
    return SmartPlusClassifier(models.MINILM, tune=False).fit(*reviews[0])


def blobs(size, classes=3, seed=0):
    rng, codes = np.random.RandomState(seed), np.arange(size) % classes
    return unit(rng.normal(size=(size, 8)) + 1.5 * np.eye(8)[codes]).astype("f4"), codes


def plain_terms(view):
    def analyse(text):
        text = f" {' '.join(text.lower().split())} "
        if view == "characters":
            head = text[: term_counts.CHARACTERS]
            return [head[i : i + n] for n in (3, 4, 5) for i in range(len(head) - n + 1)]
        found = list(re.finditer(r"[^\W\u4e00-\u9fff]+|\S", text))
        grams = [(m.start(), m[0]) for m in found]
        if view != "words":
            grams += [(a.start(), f"{a[0]} {b[0]}") for a, b in pairwise(found)]
        return [gram for _, gram in grams]

    return analyse


@pytest.mark.parametrize("view", ["words", "bigrams", "characters"])
def test_the_word_views_are_scikit_learns_tf_idf(view, monkeypatch):
    monkeypatch.setattr(term_counts, "CHARACTERS_PER_BLOCK", 900)
    rng, pieces = np.random.RandomState(0), [*"abAB1é!.中文😀", " ", " ", "  ", "\n", "not "]
    texts = ["", *("".join(rng.choice(pieces, rng.randint(250))) for _ in range(40))]
    X = terms.Words.learn(np.array(texts, object), 2, 1)[1][view]
    plain = TfidfVectorizer(analyzer=plain_terms(view), sublinear_tf=True).fit_transform(texts)
    assert X.shape == plain.shape
    np.testing.assert_allclose((X @ X.T).toarray(), (plain @ plain.T).toarray(), atol=1e-5)


def test_unknown_words_take_their_share_of_a_new_text():
    words = terms.Words.learn(np.array(["red fox", "red hen", "old hen"]), 2, 1)[0]
    X = words.views(["fox owl", "owl"])["words"]
    fox, owl = 1 + np.log(4 / 3), 1 + np.log(4 / 2)  # in two texts and in one, with the new one
    np.testing.assert_allclose(X.sum(axis=1), [fox / np.hypot(fox, owl), 0], rtol=1e-6)


@pytest.mark.parametrize("scaled", [False, True])
def test_the_svm_loop_reaches_liblinears_optimum(scaled):
    corpus = topics(150, 3)
    X, y = canonical(TfidfVectorizer().fit_transform(corpus.texts)), np.arange(150) % 3
    scales = np.random.RandomState(0).normal(size=(X.shape[1], 3)) if scaled else None
    weights, intercepts = fit_svms(X, y, np.array([1.0, 2.0, 5.0]), scales, epochs=300)
    for c, cost in enumerate([1, 2, 5]):
        scale = scales[:, c] if scaled else 1
        model = LinearSVC(tol=1e-8, max_iter=9999)
        model.fit(X.toarray() * scale, y == c, sample_weight=np.where(y == c, cost, 1))
        np.testing.assert_allclose(weights[:, c], model.coef_[0] * scale, atol=1e-3)
        assert intercepts[c] == pytest.approx(model.intercept_[0], abs=1e-3)


def test_bayes_and_lda_are_scikit_learns():
    X = canonical(TfidfVectorizer(dtype=np.float32).fit_transform(topics(90, 3).texts))
    y = np.arange(90) % 3
    logs = MultinomialNB(alpha=0.01, fit_prior=False).fit(X, y).predict_log_proba(X)
    expected = (logs - logs.max(axis=1, keepdims=True)).clip(min=-20)
    np.testing.assert_allclose(members.bayes(X, y).decision_function(X), expected, atol=0.02)

    (X, y), Q = blobs(900), blobs(200, seed=1)[0]
    ours = members.lda(X, y).decision_function(Q).argmax(axis=1)
    assert np.mean(ours == LinearDiscriminantAnalysis().fit(X, y).predict(Q)) > 0.98
    soft = [special.logsumexp(30 * (Q @ X[y == c].T - 1), axis=1) / 30 for c in range(3)]
    np.testing.assert_allclose(members.Nearest(X, y).decision_function(Q).T, soft, atol=1e-5)


def test_the_combiner_finds_true_weights():
    rng = np.random.RandomState(0)
    scores = rng.normal(size=(6000, 3, 3)).astype(np.float32)
    truth = special.softmax(scores @ [1.5, 0.5, 0], axis=1)  # the third member is noise
    codes = (truth.cumsum(axis=1) > rng.rand(6000, 1)).argmax(axis=1)
    stack = SimpleNamespace(scores=scores.transpose(2, 0, 1), priors=[0.05, 0.5, 1], n_jobs=1)
    stack.codes, stack.usable, stack.folds = codes, np.ones(6000, bool), stratified_folds(codes, 5)
    found, shares = combiner.cross_fit(stack, range(3))
    np.testing.assert_allclose(found.weights, [[1.5, 0.5, 0]] * 3, atol=0.12)
    assert np.abs(shares - truth).mean() < 0.02


@pytest.fixture(scope="module")
def easy():
    """Words settle these texts, so that there is a shortcut."""
    corpus = topics(900, 3, signal=0.5)
    return SmartPlusClassifier(models.MINILM, tune=False).fit(corpus.texts, corpus.labels)


def test_the_shortcut_embeds_only_unsure_texts_and_changes_hardly_a_label(easy, monkeypatch):
    Q, embedded, embed = topics(300, 3, seed=1, signal=0.5).texts, [], SentenceEmbedder.embed
    full = easy.assess(Q)[0]
    monkeypatch.setattr(SentenceEmbedder, "embed", lambda e, X: embedded.extend(X) or embed(e, X))
    shares, taken = easy.predict_proba(Q), ~np.isin(Q, embedded)
    assert taken.mean() == pytest.approx(1 - easy.embedded_share_, abs=0.15) and taken.any()
    assert np.mean(shares.argmax(axis=1) != full.argmax(axis=1)) <= 0.004
    assert shares[taken].max(axis=1).mean() <= full[taken].max(axis=1).mean() + 0.001
    np.testing.assert_allclose(shares[~taken], full[~taken], atol=1e-4)
    np.testing.assert_allclose([easy.predict_proba([q])[0] for q in Q[:9]], shares[:9], atol=1e-4)


def test_the_shortcut_never_takes_a_text_on_another_subject(easy):
    Q = [f"how long is the bridge over the {word} river" for word in ("bak", "bek bak baq", "bix")]
    np.testing.assert_allclose(easy.predict_proba(Q), easy.assess(Q)[0], atol=1e-6)


def test_a_small_corpus_gets_no_shortcut():
    corpus = topics(300, 3, signal=0.5)
    plus = SmartPlusClassifier(models.MINILM, tune=False).fit(corpus.texts, corpus.labels)
    assert plus.shortcut_ is None and plus.embedded_share_ == 1


FOREIGN = ["Δεν μπορώ να συνδεθώ στον λογαριασμό μου", "لا أستطيع تسجيل الدخول إلى حسابي"]
STRANGE = ["", " \n", "-", "...", "zzqx vvkj", "asdfghjkl", *FOREIGN]
STRANGE += [f"{text}\nBest regards, Anna" for text in FOREIGN]


@pytest.mark.parametrize("model", [None, models.MINILM])
def test_strange_texts_are_unfamiliar_even_with_a_few_in_training(model, reviews):
    (X, y), Q = reviews[0], reviews[1][0]
    texts = [*X[:480:8], "信用卡无法使用", "спасибо большое", "😀"]
    plus = SmartPlusClassifier(model, tune=False).fit(texts, y[::8])
    assert plus.familiarity(STRANGE).max() < 0.5 and np.mean(plus.familiarity(Q) < 0.5) < 0.15


def test_one_ordinary_text_in_twenty_is_unfamiliar_and_most_on_other_subjects(plus, reviews):
    asked = ["How long is", "Who built", "When did they open", "Can I visit"]
    things = ["the bridge in Lisbon", "the Panama Canal", "the dam on the Nile", "the salt mine"]
    questions = [f"{opening} {thing}?" for opening, thing in product(asked, things)]
    assert 0.02 < np.mean(plus.familiarity(reviews[1][0]) < 0.5) < 0.08
    assert np.mean(plus.familiarity(questions) < 0.5) >= 0.9


def test_a_text_that_recurs_under_several_labels_gets_their_shares():
    corpus = topics(200, 2, signal=0.6)
    texts = [*corpus.texts, *["see above"] * 60]
    labels = [*corpus.labels, *["class 0"] * 36, *["class 1"] * 24]
    plus = SmartPlusClassifier(None).fit(texts, labels)
    np.testing.assert_allclose(plus.predict_proba(["See  above"]), [[0.6, 0.4]], atol=0.03)
    assert plus.validation_.shares[200:].max(axis=1).mean() == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize(("text", "label"), [("an automatic reply", "canned"), ("", "class 0")])
def test_canned_and_blank_texts_do_not_spoil_the_estimate(text, label):
    corpus = topics(270, 3, signal=0.5)
    plus = SmartPlusClassifier(None).fit(
        [*corpus.texts, *[text] * 30], [*corpus.labels, *[label] * 30]
    )
    rows = plus.validation_
    found = accuracy_interval(rows.shares, rows.codes, range(len(plus.classes_)), rows.groups)
    assert found.low > 0.95 and len(rows.codes) == (300 if text else 270)


def test_copies_do_not_flatter_the_score_on_new_texts():
    texts, labels = np.tile(topics(90, signal=0).texts, 3), np.tile(np.arange(90) % 3, 3)
    plus = SmartPlusClassifier(None).fit(texts, labels)
    assert plus.oof_right_.mean() < 0.5
    assert (plus.validation_.shares.argmax(axis=1) == labels).all()
    apart = SmartPlusClassifier(None).fit(texts, labels, groups=np.tile(np.arange(90), 3))
    assert np.mean(apart.validation_.shares.argmax(axis=1) == labels) < 0.5


def test_arabic_vowel_marks_and_tatweel_change_no_answer():
    texts = ["مشكلة في الدفع", "رسوم الدفع اليوم", "شحنة لم تصل", "مشكلة في شحنة"]
    plus = SmartPlusClassifier(None).fit(texts, [0, 0, 1, 1])
    plain, marked = plus.predict_proba(["لدي شحنة اليوم", "لَدَيَّ شُحْـنَة الْيَوْم"])
    np.testing.assert_allclose(plain, marked)


def test_thai_is_explained_in_readable_pieces():
    others = ["วันนี้", "ของฉัน", "อีกแล้ว", "ตรวจสอบ"]
    texts = [a + word + b for word in ("ค่าบริการ", "กล่อง") for a, b in product(others, others)]
    plus = SmartPlusClassifier(None).fit(texts, np.repeat([0, 1], 16))
    assert plus.top_words(["ช่วยดูกล่องให้หน่อย"], 1) == [["กล่อง"]]


@pytest.mark.parametrize(
    "check",
    """no_attributes_set_in_init get_params_invariance set_params parameters_default_constructible
    do_not_raise_errors_in_init_or_set_params estimator_cloneable estimator_repr mixin_order
    valid_tag_types estimator_tags_renamed""".split(),  # noqa: SIM905
)
def test_scikit_learns_checks_that_need_no_numbers(check):
    getattr(estimator_checks, f"check_{check}")("SmartPlusClassifier", SmartPlusClassifier(None))


def test_it_works_in_cross_val_predict():
    corpus = topics(90, 3, signal=0.6)
    shares = cross_val_predict(
        SmartPlusClassifier(None), corpus.texts, corpus.labels, cv=3, method="predict_proba"
    )
    assert np.mean(np.unique(corpus.labels)[shares.argmax(axis=1)] == corpus.labels) > 0.9


def test_random_labels_get_no_confidence():
    texts, rng = topics(400).texts, np.random.RandomState(0)
    plus = SmartPlusClassifier(None).fit(texts[:200], rng.permutation(200) % 4)
    assert plus.predict_proba(texts[200:]).max(axis=1).mean() < 0.32
    assert plus.oof_right_.mean() < 0.35


def test_names_are_evidence_and_codes_are_not():
    texts = ["see the note", "read this one", "as we said before", "one more thing"]
    texts += ["a short note", "more of the same"]
    labels = np.array(["cooking", "football", "taxes"]).repeat(2)
    plus = SmartPlusClassifier(models.MINILM, tune=False).fit(texts, labels)
    new = ["this one is a recipe", "the striker said more", "see the note on your income"]
    assert plus.member_scores(new)[:, :, -1].argmax(axis=1).tolist() == [0, 1, 2]
    for codes in [3, 4], ["3", "4"], ["A", "B"], ["LABEL_0", "LABEL_1"], [True, False]:
        assert encoders.readable_names(np.array(codes)) is None
    names = np.array(["card_arrival", "sci.space", "LostPin", "体育"])
    assert encoders.readable_names(names) == ["card arrival", "sci space", "lost pin", "体育"]


def test_tuning_finds_a_texts_form_and_is_saved(tmp_path):
    forms = ["Who sold the {}?", "Where was the {} sold?", "When was the {} sold?"]
    things = ["piano", "tractor", "yacht", "castle", "violin", "laptop", "horse", "sofa"]
    texts = np.array([form.format(thing) for thing, form in product(things, forms)])
    embedder, y = SentenceEmbedder(models.MINILM), np.arange(len(texts)) % 3
    before = embedder.encoder().embed(embedder.encoder().tokenize(texts))
    plus = SmartPlusClassifier(models.MINILM).fit(texts[:12], y[:12])
    tuned = plus.members_["tuned_lda"]
    assert np.mean(tuned.decision_function(texts[12:]).argmax(axis=1) == y[12:]) == 1
    assert np.linalg.norm(tuned.head.weights) > 0 and all(change.any() for change in tuned.changes)
    np.testing.assert_array_equal(
        embedder.encoder().embed(embedder.encoder().tokenize(texts)), before
    )
    plus.save(tmp_path / "m.adc")
    loaded = load_model(tmp_path / "m.adc")
    np.testing.assert_array_equal(loaded.predict_proba(texts), plus.predict_proba(texts))
    assert loaded.explain(texts[:1])["neighbors"][0][0] == 0


def test_the_token_limit_falls_as_the_corpus_grows():
    def limits(texts, **options):
        return [embedder.max_tokens for embedder in SmartPlusClassifier(**options).embedders(texts)]

    long = "the long text " * 300
    assert limits([long] * 50) == limits(["the short text"] * 50_000) == [512, 256]
    assert limits([long] * 2_700) == [256, 128] and limits([long] * 9_000) == [96, 48]
    assert limits([long], max_tokens=64) == [64, 32] and limits([long], model=None) == []


def test_the_budget_pays_for_tuning_on_a_small_corpus_only():
    assert encoders.plan(["a short question?"] * 1_000)[1]
    assert not encoders.plan(["a short question?"] * 2_000)[1]


def test_n_jobs_changes_nothing(plus, reviews):
    other = clone(plus).set_params(n_jobs=2).fit(*reviews[0])
    np.testing.assert_array_equal(other.oof_proba_, plus.oof_proba_)
    Q = reviews[1][0]
    np.testing.assert_array_equal(other.predict_proba(Q), plus.predict_proba(Q))


def test_near_twins_and_groups_share_an_inner_fold():
    texts = topics(90, signal=0).texts
    labels, numbers = np.tile(np.arange(90) % 3, 2), np.tile(np.arange(90), 2)
    replies = [*texts, *(f"RE: {text.upper()}\n-- Ana" for text in texts)]
    assert SmartPlusClassifier(None).fit(replies, labels).oof_right_.mean() < 0.5
    leaky = SmartPlusClassifier(None, near_twins=False)
    assert leaky.fit(replies, labels).oof_right_.mean() > 0.8
    assert leaky.fit(replies, labels, groups=numbers.astype(str)).oof_right_.mean() < 0.5
    assert len(set(leaky.groups_)) == 90


def test_top_words_are_those_of_the_class():
    corpus = topics(signal=0)
    marks = np.array(["refund", "parcel", "password", "größe"])[np.arange(240) % 4]
    texts = [
        f"{text} {mark.title()}, please!" for text, mark in zip(corpus.texts, marks, strict=True)
    ]
    found = (
        SmartPlusClassifier(None)
        .fit(texts[:200], corpus.labels[:200])
        .top_words([*texts[200:], ""])
    )
    assert [words[0] for words in found[:-1]] == marks[200:].tolist() and found[-1] == []
    assert not any("please" in words for words in found)


def test_embeddings_help_and_confidence_is_honest(plus, reviews):
    (X, y), (Q, truth) = reviews
    shares = pickle.loads(pickle.dumps(plus)).predict_proba(Q)
    accuracy = np.mean(plus.classes_[shares.argmax(axis=1)] == truth)
    assert accuracy > SmartPlusClassifier(None).fit(X, y).score(Q, truth) + 0.03
    assert shares.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
    assert plus.oof_right_.mean() == pytest.approx(accuracy, abs=0.05)
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_the_combiner_can_be_written_out(plus, reviews):
    Q = reviews[1][0][:40]
    logits = (plus.member_scores(Q) * plus.combiner_.weights).sum(axis=2) + plus.combiner_.bias
    np.testing.assert_allclose(special.softmax(logits, axis=1), plus.assess(Q)[0], atol=1e-5)
    np.testing.assert_allclose(plus.predict_proba(Q).sum(axis=1), 1, atol=1e-5)


def test_no_model_means_no_download(monkeypatch):
    monkeypatch.delattr(models, "revision")
    train, test = topics(), topics(seed=1)
    plus = SmartPlusClassifier(None).fit(train.texts, train.labels)
    assert plus.score(test.texts, test.labels) > 0.8


@pytest.mark.parametrize("sizes", [(1, 1), (5, 1), (12, 12, 1), (1, 1, 1)])
def test_classes_of_one_document(sizes):
    words = ["alpha beta", "gamma delta", "omega sigma"]
    labels = np.repeat([0, 3, -1][: len(sizes)], sizes)
    texts = [f"{words[c]} n{i}" for c, size in enumerate(sizes) for i in range(size)]
    plus = SmartPlusClassifier(None).fit(texts, labels)
    shares = plus.predict_proba([*words, ""])
    assert np.isfinite(shares).all() and plus.predict(words[:2]).tolist() == [0, 3]


def test_a_users_member_with_its_own_representation():
    # Only the case of the last word tells the classes apart, and built-in members ignore case.
    texts, labels = topics(160, signal=0).texts, np.arange(160) % 2
    texts = [
        text + (" END" if label else " end") for text, label in zip(texts, labels, strict=True)
    ]
    member = make_pipeline(
        CountVectorizer(lowercase=False, vocabulary=["END", "end"]), MultinomialNB()
    )
    plus = clone(SmartPlusClassifier(None, extra_members=[("case", member)])).fit(
        texts[:120], labels[:120]
    )
    table = plus.explain(texts[120:])
    assert table.groupby("member")["weight"].mean().idxmax() == "case"
    np.testing.assert_array_equal(table.groupby("document")["prediction"].first(), labels[120:])
    assert list(table) == list(SmartClassifier().fit(np.eye(8), labels[:8]).explain(np.eye(8)))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="Document 1 is None"):
        SmartPlusClassifier(None).fit(["a b", None], [0, 1])
    with pytest.raises(ValueError, match="same text"):
        SmartPlusClassifier(None).fit(["", " "], [0, 1])
    texts, labels = ["a b", "c d", "a e", "c f"], [0, 1, 0, 1]
    for groups, message in ([1, None, 2, 2], "Document 1 has no group"), ([1] * 4, "2 groups"):
        with pytest.raises(ValueError, match=message):
            SmartPlusClassifier(None).fit(texts, labels, groups=groups)
    taken = [("words_bayes", MultinomialNB())]
    for name, value in {"max_tokens": 2, "k": 0, "language": "elvish", "model": 3}.items():
        with pytest.raises(ValueError, match=f"{name} must be"):
            SmartPlusClassifier(None).set_params(**{name: value}).fit(texts, labels)
    with pytest.raises(ValueError, match="belongs to a built-in member"):
        SmartPlusClassifier(None, extra_members=taken).fit(texts, labels)
    for method in "predict", "member_scores", "has_learnt", "top_words", "explain", "familiarity":
        with pytest.raises(NotFittedError):
            getattr(SmartPlusClassifier(), method)(texts)
