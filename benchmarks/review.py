"""Which rows `adclib predict` marks for review, on texts that a model was not made for.

python -m benchmarks.review marks [--model none]
python -m benchmarks.review exports [--model none]
"""

import argparse
import warnings
from typing import Any

import numpy as np

from adclib import SmartPlusClassifier, accuracy_interval
from adclib.common import Array
from adclib.labelling.review import FAMILIAR, Review, curve_of
from benchmarks.measure import show, store
from benchmarks.peers import corpus_and_splits, rows_of

# Model-written, as are the foreign texts.
ASKED = ["How long is", "Who built", "When did they open", "What is the history of", "Can I visit"]
ABOUT = (
    "the longest bridge in Portugal|the Panama Canal|the oldest lighthouse|the Roman aqueduct|"
    "the railway to Tibet|the largest telescope|the Great Wall|the tunnel under the Alps|"
    "the first planetarium|the botanical garden in Kew|the dam on the Nile|the pilgrims' trail|"
    "the cathedral of Cologne|the maze at the palace|the ski jump in Oslo|the old harbour wall|"
    "the royal library|the salt mine near Krakow|the city's tram line|the ferry route to Crete"
)
QUESTIONS = [f"{opening} {thing}?" for opening in ASKED for thing in ABOUT.split("|")]
FOREIGN = [
    "Δεν μπορώ να συνδεθώ στον λογαριασμό μου",
    "Не могу войти в свой аккаунт уже два дня",
    "信用卡无法使用，请帮忙",
    "لا أستطيع تسجيل الدخول إلى حسابي",
    "ログインできません、助けてください",
    "ฉันเข้าสู่ระบบไม่ได้",
]
SIGNATURES = ["", "\nBest regards, Anna", "\n\nSent from my iPhone"]
STRANGE = [text + end for text in FOREIGN[:2] + FOREIGN[3:] for end in SIGNATURES]
STRANGE += ["", "-", "...", "zzqx vvkj", "asdfghjkl", "xkcdq vbnmz wrtpl", "jjj kkk lll"]


def halves(name: str, labels: str = "all") -> tuple[Array, Array, Array, Array]:
    corpus, (train, test) = corpus_and_splits(name)[0], rows_of(name, labels, 0)
    return corpus.texts[train], corpus.labels[train], corpus.texts[test], corpus.labels[test]


def reasons(plus: Any, texts: Any, accuracy: float, **recalls: float) -> Array:
    return Review(plus, accuracy, recalls).reasons(*plus.assess(texts))


def marks(model: str | None) -> None:
    """The share of each kind of text that is marked, with a few foreign texts in the training."""
    rows = []
    cases = [("banking77", "all", 0.95), ("banking77", "16", 0.9), ("dmoz_computers", "all", 0.9)]
    cases += [("rotten_tomatoes", "all", 0.9), ("stanford", "all", 0.8), ("yelp", "64", 0.9)]
    for name, labels, target in cases:
        X, y, Q, truth = halves(name, labels)
        seen = np.random.RandomState(0).permutation(np.unique(y))[:40]
        known, ordinary = np.isin(y, seen), np.isin(truth, seen)
        texts = [*X[known], FOREIGN[2], "спасибо большое", "😀😀"]
        plus = SmartPlusClassifier(model, n_jobs=-1).fit(texts, [*y[known], *seen[:1].repeat(3)])
        review, (shares, familiarity) = Review(plus, target, {}), plus.assess(Q[ordinary])
        own = review.reasons(shares, familiarity)
        unread = own == None  # noqa: E711
        row: dict[str, Any] = {
            "Corpus": name,
            "Labels a class": labels,
            "Encoders": model or "none",
        }
        others: dict[str, Any] = {
            "Unrelated": QUESTIONS,
            "Unseen classes": Q[~ordinary],
            "Strange": STRANGE,
        }
        for kind, texts in others.items():
            row[kind] = (
                100 * reasons(plus, texts, target).astype(bool).mean() if len(texts) else None
            )
        curve, right = curve_of(plus), plus.classes_[shares.argmax(1)] == truth[ordinary]
        row["Ordinary"] = 100 * np.mean(familiarity < FAMILIAR)
        row["Promised"] = 100 * curve["share"][curve["threshold"] >= review.threshold].max()
        row |= {"Unread": 100 * unread.mean(), "Target": 100 * target}
        rows.append(row | {"Reached": 100 * right[unread].mean()})
    store("marks", rows, "Corpus", "Labels a class", "Encoders")


def exports(model: str | None) -> None:
    """Tables with recurring, canned and blank texts, and with a rare class."""
    X, y, Q, truth = halves("banking77")
    seen = np.random.RandomState(0).permutation(np.unique(y))[:15]
    X, y, Q, truth = (
        X[np.isin(y, seen)],
        y[np.isin(y, seen)],
        Q[np.isin(truth, seen)],
        truth[np.isin(truth, seen)],
    )
    more, few = len(X) // 9, len(Q) // 9
    canned = "This is an automatic reply; we will be in touch."
    cases: dict[str, Any] = {
        "15 classes": (X, y, Q, truth, 0.9),
        "a tenth canned": (
            [*X, *[canned] * more],
            [*y, *["auto"] * more],
            [*Q, *[canned] * few],
            [*truth, *["auto"] * few],
            0.9,
        ),
        "a tenth blank": ([*X, *[""] * more], [*y, *y[:more]], Q, truth, 0.9),
    }
    dmoz = corpus_and_splits("dmoz_computers")[0]
    order = np.random.RandomState(0).permutation(len(dmoz))
    words, labels = np.array([text.split()[0] for text in dmoz.texts[order]]), dmoz.labels[order]
    cases["first words"] = words[:4000], labels[:4000], words[4000:9000], labels[4000:9000], 0.7
    rows = []
    for name, (texts, given, new, right, target) in cases.items():
        plus = SmartPlusClassifier(model, n_jobs=-1).fit(texts, given)
        past, hits = plus.validation_, plus.predict(new) == right
        unread = ~reasons(plus, new, target).astype(bool)
        interval = accuracy_interval(
            past.shares, past.codes, range(len(plus.classes_)), past.groups
        )
        reported = "{:.1%} ({:.1%} to {:.1%})".format(*interval)
        row = {"table": name, "reported": reported, "true": 100 * hits.mean(), "target": target}
        rows.append(
            row | {"unread": 100 * unread.mean(), "their accuracy": 100 * hits[unread].mean()}
        )
    show(rows)

    X, y, Q, truth = halves("banking77")
    rare, rows = "compromised_card", []
    plus = SmartPlusClassifier(model, n_jobs=-1).fit(X, np.where(y == rare, "fraud", "other"))
    for recalls in ({}, {"fraud": 0.9}, {"fraud": 0.98}):
        marked = reasons(plus, Q, 0.95, **recalls).astype(bool)
        caught = marked | (plus.predict(Q) == "fraud")
        rows.append(
            {
                "target recall": recalls.get("fraud"),
                "caught": 100 * caught[truth == rare].mean(),
                "reviewed": 100 * marked.mean(),
            }
        )
    show(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["marks", "exports"])
    parser.add_argument(
        "--model", default="auto", type=lambda name: None if name == "none" else name
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    {"marks": marks, "exports": exports}[args.part](args.model)
