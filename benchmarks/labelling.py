"""`adclib train` and `predict`: their time beside fastText, and whether their promises hold.

python -m benchmarks.labelling times [--model none] [--rows 100 10000 1000000]
python -m benchmarks.labelling latency
python -m benchmarks.labelling promises [CORPUS ...] [--model none]
python -m benchmarks.labelling suspects [--model none]

Needs `pip install ".[peers]"`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import adclib
from adclib.labelling.quality import cut
from adclib.methods.smart_plus.encoders import E5
from benchmarks.measure import recombined, show, store, timed

# What a user would write around fastText to get from one CSV file to another. Its defaults are
# meant for larger corpora, so it gets more epochs, a higher rate and bigrams. With fewer than ten
# threads, it leaves part of its matrix uninitialised.
FASTTEXT = """
import sys, fasttext, pandas as pd
command, table, model, out = sys.argv[1:]
table = pd.read_csv(table, keep_default_na=False)
texts = table["text"].str.lower().str.replace(r"([^\\w\\s])", r" \\1 ", regex=True)
texts = texts.str.replace(r"\\s+", " ", regex=True)
if command == "train":
    lines = ("__label__" + table["label"] + " " + texts).sample(frac=1, random_state=0)
    with open(out, "w", encoding="utf-8") as file:
        file.write("\\n".join(lines))
    settings = dict(epoch=25, lr=1.0, wordNgrams=2, bucket=200_000, thread=10)
    fasttext.train_supervised(out, verbose=0, **settings).save_model(model)
else:
    labels, shares = fasttext.load_model(model).predict(texts.tolist(), k=2)
    table["predicted_label"] = [pair[0][9:] for pair in labels]
    table["confidence"] = [pair[0] for pair in shares]
    table.to_csv(out, index=False)
"""


def run(*arguments: Any) -> float:
    """The seconds that a fresh Python process takes, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        command, settings = [sys.executable, *map(str, arguments)], {"ADCLIB_CACHE": cache}
        return timed(lambda: subprocess.check_output(command, env=os.environ | settings))[0]


def halves(name: str) -> tuple[adclib.Corpus, adclib.Corpus]:
    """A corpus's own split, or else a random 30% of its groups of twins held out."""
    corpus = adclib.load_corpus(name)
    test = corpus.test
    if test is None:
        test = np.random.RandomState(0).rand(len(corpus))[corpus.together()] < 0.3
    return corpus.subset(np.flatnonzero(~test)), corpus.subset(np.flatnonzero(test))


def times(model: str | None, sizes: list[int], folder: Path) -> None:
    """Both commands from the shell, start-up included, on banking77."""
    known, new = halves("banking77")
    table, out = folder / "table.csv", folder / "out.csv"
    ours, theirs = folder / "ours.adc", folder / "theirs.bin"
    pd.DataFrame({"text": known.texts, "label": known.labels}).to_csv(table, index=False)
    seconds = run("-m", "adclib", "train", table, "--out", ours, "--model", model or "none")
    rows = [(f"Train on {len(known):,}", seconds, run("-c", FASTTEXT, "train", table, theirs, out))]
    for size in sizes:
        part = new.sample(size) if size <= len(new) else recombined(new, size)
        pd.DataFrame({"id": range(size), "text": part.texts}).to_csv(table, index=False)
        seconds = run("-m", "adclib", "predict", ours, table, "--out", out)
        rows.append(
            (f"Label {size:,}", seconds, run("-c", FASTTEXT, "predict", table, theirs, out))
        )
    names = "Job", "adclib, s", "fastText, s"
    store("commands", [dict(zip(names, row, strict=True)) for row in rows], "Job")


def latency(folder: Path) -> None:
    """Milliseconds for one text through a loaded default model, and through its encoder alone."""
    from sentence_transformers import SentenceTransformer

    known, new = halves("banking77")
    adclib.SmartPlusClassifier(n_jobs=-1).fit(known.texts, known.labels).save(folder / "m.adc")
    plus, e5, texts = adclib.load_model(folder / "m.adc"), SentenceTransformer(E5), new.texts[::10]
    jobs = {
        "SentenceTransformer.encode": lambda: [e5.encode(f"query: {text}") for text in texts],
        "SMART+": lambda: [plus.set_params(shortcut=True).predict_proba([t]) for t in texts],
        "no shortcut": lambda: [plus.set_params(shortcut=False).predict_proba([t]) for t in texts],
    }
    show([{name: 1000 * timed(job, 3)[0] / len(texts) for name, job in jobs.items()}])


def promises(model: str | None, names: list[str]) -> None:
    """The accuracy that `train` reports and the targets of `predict`, against held-out rows."""
    rows = []
    for name in names:
        known, new = halves(name)
        classes = len(known.class_sizes)
        for size in sorted(
            {min(size, len(known)) for size in (5 * classes, 20 * classes, 1000, len(known))}
        ):
            part = known.sample(size)
            plus = adclib.SmartPlusClassifier(model, n_jobs=-1).fit(part.texts, part.labels)
            answers = plus.oof_proba_, part.labels, plus.classes_
            shares = plus.predict_proba(new.texts)
            right = plus.classes_[shares.argmax(axis=1)] == new.labels
            reported = "{:.1%} ({:.1%} to {:.1%})".format(
                *adclib.accuracy_interval(*answers, plus.groups_)
            )
            row = {"corpus": name, "labels": size, "reported": reported}
            row["held out"] = f"{right.mean():.1%}"
            for target in (0.9, 0.95, 0.99):
                threshold = adclib.review_threshold(*answers, target, plus.groups_)
                unread = right[cut(shares.max(axis=1)) >= threshold]
                reached = (
                    f"{unread.mean():.1%} on {len(unread) / len(new):.0%}" if len(unread) else "-"
                )
                row[f"target {target:.0%}"] = reached
            rows.append(row)
    show(rows)


def suspects(model: str | None, seeds: int = 3) -> None:
    """Change 5% of banking77's labels, and count those among as many top suspects."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    known, rows = halves("banking77")[0], []
    classes, truth = np.unique(known.labels, return_inverse=True)
    for seed in range(seeds):
        rng, given = np.random.RandomState(seed), truth.copy()
        changed = rng.choice(len(given), len(given) // 20, replace=False)
        given[changed] = (given[changed] + rng.randint(1, len(classes), len(changed))) % len(
            classes
        )
        shares = (
            adclib.SmartPlusClassifier(model, n_jobs=-1).fit(known.texts, classes[given]).oof_proba_
        )
        orders = {"adclib": adclib.rank_suspects(shares, classes[given], classes).index}
        for score in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
            orders[f"cleanlab, {score}"] = get_label_quality_scores(
                given, shares, method=score
            ).argsort()
        orders["cleanlab, find_label_issues"] = find_label_issues(
            given, shares, return_indices_ranked_by="self_confidence", n_jobs=1
        )
        found = {name: np.isin(changed, top[: len(changed)]).mean() for name, top in orders.items()}
        rows.append({"seed": seed} | {name: 100 * share for name, share in found.items()})
    show(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["times", "latency", "promises", "suspects"])
    parser.add_argument(
        "corpora", nargs="*", default=["banking77", "rotten_tomatoes", "dmoz_computers"]
    )
    parser.add_argument(
        "--model", default="auto", type=lambda name: None if name == "none" else name
    )
    parser.add_argument("--rows", nargs="+", type=int, default=[100, 1_000_000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {
            "times": lambda: times(args.model, args.rows, Path(scratch)),
            "latency": lambda: latency(Path(scratch)),
            "promises": lambda: promises(args.model, args.corpora),
            "suspects": lambda: suspects(args.model),
        }[args.part]()
