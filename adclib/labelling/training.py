"""`adclib train` and `classify`: learn from a labelled corpus, and say how well."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adclib.atomic import check_outputs, replacing
from adclib.corpora.corpus import Corpus
from adclib.errors import CorpusError
from adclib.labelling import page
from adclib.labelling.inputs import read_labelled, read_unlabelled
from adclib.labelling.prediction import label, read_new
from adclib.labelling.quality import cut, rank_suspects
from adclib.methods.smart_plus.classifier import SmartPlusClassifier
from adclib.metrics import macro_f1
from adclib.runs.folds import check_labels
from adclib.stats import interval_of
from adclib.tables.write import WRITERS, check_writable, write_table

FEW_LABELS = 50  # a class


def train(args: Any) -> None:
    """Write the fitted model, and the page on its quality beside it. `args` are the command's."""
    out = args.out
    if out.suffix.lower() in (*WRITERS, ".html"):
        raise CorpusError(f"--out names the model's file, not a table: try {out.stem}.adc.")
    report = out.with_name(f"{out.name.removesuffix('.adc')}.quality.html")
    check_outputs([out, report, args.suspects], filter(None, [*args.labelled, args.unlabelled]))
    model, (corpus, test) = classifier(args), _parts(args)
    pool = read_unlabelled(args, corpus.text_columns, "--unlabelled-")[1] if args.unlabelled else ()
    html = page.render(out.name, model, corpus, *learn(model, corpus, test, pool))
    with replacing(report) as draft:  # so that the page and the model are replaced together
        draft.write_text(html, encoding="utf-8", errors="replace")
        model.save(out)
    print(f"Wrote the model to {out}, and a page on its quality to {report}")
    write_suspects(args.suspects, model, corpus)


def classify(args: Any) -> None:
    """`train` and `predict` in one step, with both inputs checked first."""
    check_outputs([args.out, args.suspects], [*args.labelled, args.unlabelled])
    model, (corpus, test) = classifier(args), _parts(args)
    args.new_sheet = args.new_sheet or args.sheet
    new = read_new(args, corpus.text_columns, "--new-")
    learn(model, corpus, test)
    label(model, *new, args)
    write_suspects(args.suspects, model, corpus)


def classifier(args: Any) -> SmartPlusClassifier:
    """SMART+ as a command's flags set it up."""
    model, language = None if args.model.lower() == "none" else args.model, args.language or "auto"
    return SmartPlusClassifier(
        model, language=language.lower(), backend=args.backend or "auto", n_jobs=-1
    )


def _parts(args: Any) -> tuple[Corpus, Corpus]:
    """The rows to learn, and the corpus's own test part. Refuses what would fail after training."""
    whole = read_labelled(args.labelled, args.reading)
    tested = np.zeros(len(whole), bool) if whole.test is None else whole.test
    corpus = whole.subset(~tested)
    check_labels(corpus)
    if args.suspects:
        check_writable(args.suspects, _as_it_came(corpus))
    return corpus, whole.subset(tested)


def learn(model: SmartPlusClassifier, corpus: Corpus, test: Corpus, pool: Any = ()) -> Any:
    """Fit the model and print its quality. Returns that, and the remarks on it."""
    model.fit(corpus.texts, corpus.labels, corpus.groups, pool)
    print(f"Language: {model.language_} (--language). Encoders: {list(model.models_)} (--model).")
    model.metadata_ = {"text_columns": corpus.text_columns}
    why = getattr(corpus.source, "why_picked", [""] * len(corpus))
    chosen = np.isin(why, ["typical", "doubtful"])
    fair = ~chosen | chosen.all()
    shares, codes, groups, _ = (rows[fair] for rows in vars(model.validation_).values())
    accuracy, low, high = quality = interval_of(shares.argmax(axis=1) == codes, groups)
    baseline = np.bincount(codes).max() / len(codes)
    print(
        f"Cross-validated on {len(codes):,} documents: accuracy {accuracy:.1%} (95% interval "
        f"{low:.1%} to {high:.1%}), macro-F1 {macro_f1(codes, shares.argmax(axis=1)):.1%}. "
        f"Always answering the largest class would be right {baseline:.1%} of the time."
    )
    remarks = []
    if chosen.any():
        remarks.append(
            f"The model learnt from all {len(corpus):,} documents. But suggest chose "
            f"{sum(chosen):,} of them as typical or doubtful, so the accuracy is measured on the "
            "others, if there are any. All further figures count every row, and tend to be too low."
        )
    if low <= baseline:
        remarks.append("The model is not clearly better than always answering the largest class.")
    if corpus.class_sizes.median() < FEW_LABELS:
        remarks.append(
            "With so few documents a class, this figure is often several points too low: each was "
            "judged by a model that lacked a fifth of them."
        )
    if len(test):
        remarks.append(
            f"The corpus's own test part was left out of the training. On its {len(test):,} "
            f"documents, accuracy is {model.score(test.texts, test.labels):.1%}."
        )
    new = model.oof_right_[fair & ~pd.Index(corpus.texts, object).duplicated()].mean()
    if abs(new - accuracy) > 0.002:
        remarks.append(
            "That allows for new rows that are copies of training rows. On texts that are wholly "
            f"new, accuracy is {new:.1%}."
        )
    if len(pool):
        remarks.append(
            f"It also learnt from {model.n_unlabelled_:,} unlabelled texts, whose guessed labels "
            "count in no figure."
        )
    if model.n_truncated_:
        remarks.append(
            f"The embedding model read only the start of {model.n_truncated_:,} long text(s)."
        )
    for remark in remarks:
        print(remark)
    return quality, remarks


def write_suspects(path: Path | None, model: SmartPlusClassifier, corpus: Corpus) -> None:
    """List the training rows whose labels the model disputes, the least probable label first."""
    if path is None:
        return
    ranked = rank_suspects(model.oof_proba_, corpus.labels, model.classes_)
    rows = _as_it_came(corpus).take(ranked.index)
    rows[_apart("suggested_label", rows)] = ranked["suggested"]
    rows[_apart("suggested_confidence", rows)] = ranked["confidence"]
    rows[_apart("given_label_confidence", rows)] = cut(ranked["label_probability"])
    write_table(path, rows)
    print(f"Wrote {len(ranked):,} rows whose labels may be wrong to {path}, the worst first")


def _as_it_came(corpus: Corpus) -> pd.DataFrame:
    """The documents' rows, led by where to find each."""
    source: Any = corpus.source
    places = source.index.to_frame(index=False)
    if "file" in places and places["file"].nunique() == 1:
        del places["file"]
    places.columns = [_apart(name, source) for name in places]
    return pd.concat([places, source.reset_index(drop=True)], axis=1)


def _apart(name: str, table: pd.DataFrame) -> str:
    """Our column's name, with underscores after it if the table has that name already."""
    return _apart(f"{name}_", table) if name in table else name
