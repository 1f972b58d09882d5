"""`adclib train`: learn from a labelled corpus, and say how well and which labels to check."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adclib.atomic import check_outputs, replacing
from adclib.corpora.corpus import Corpus
from adclib.corpora.load import load_corpus
from adclib.errors import CorpusError
from adclib.labelling import page, quality, unlike
from adclib.methods.smart_plus.classifier import SmartPlusClassifier
from adclib.metrics import macro_f1
from adclib.runs.folds import check_labels
from adclib.tables.write import WRITERS, check_writable, write_table

FEW_LABELS = 50  # a class


def train(
    labelled: str,
    out: Path,
    model: SmartPlusClassifier,
    reading: dict[str, Any],
    suspects: Path | None = None,
) -> None:
    """Write the fitted model to `out`, and the page on its quality beside it."""
    if out.suffix.lower() in (*WRITERS, ".html"):
        raise CorpusError(f"--out names the model's file, not a table: try {out.stem}.adc.")
    report = out.parent / f"{out.stem}.quality.html"
    check_outputs([out, report, suspects], [labelled])
    corpus = read_labelled(labelled, reading, suspects)
    remarks = learn(model, corpus)
    html = page.render(out.name, model, training_part(corpus), remarks)
    with replacing(report) as draft:  # so that the page and the model are replaced together
        draft.write_text(html, encoding="utf-8", errors="replace")
        model.save(out)
    print(f"Wrote the model to {out}, and a page on its quality to {report}")
    if suspects:
        write_suspects(suspects, model, corpus)


def read_labelled(labelled: str, reading: dict[str, Any], suspects: Path | None) -> Corpus:
    """Load a corpus, say what was taken, and refuse what would fail after the training."""
    corpus = load_corpus(labelled, **reading)
    print(corpus.taken, flush=True)
    if corpus.ready_folds:
        raise CorpusError(f"{labelled} holds ready-made features; training needs raw texts.")
    check_labels(training_part(corpus))
    if suspects:
        check_writable(suspects, _as_it_came(corpus))
    return corpus


def training_part(corpus: Corpus) -> Corpus:
    """A corpus's own test part is never learnt, so that it can still serve as a test."""
    return corpus if corpus.test is None else corpus.subset(np.flatnonzero(~corpus.test))


def learn(model: SmartPlusClassifier, whole: Corpus) -> list[str]:
    """Fit the model and print its quality. Returns the remarks that were printed under it."""
    corpus = training_part(whole)
    model.fit(corpus.texts, corpus.labels, groups=corpus.groups)
    filled = np.array([bool(text.strip()) for text in corpus.texts])
    usual = unlike.profile(corpus.texts[filled].tolist(), model.oof_confidence_[filled])
    model.metadata_ = {"text_columns": corpus.text_columns, "usual_texts": usual}

    accuracy, low, high = quality.interval_of(model.oof_right_, model.groups_)
    baseline = corpus.class_sizes.max() / len(corpus)
    f1 = macro_f1(model.classes_.searchsorted(corpus.labels), model.oof_proba_.argmax(axis=1))
    print(
        f"Cross-validated on {len(corpus):,} documents: accuracy {accuracy:.1%} (95% interval "
        f"{low:.1%} to {high:.1%}), macro-F1 {f1:.1%}. Always answering the largest class would "
        f"be right {baseline:.1%} of the time."
    )
    remarks = []
    if low <= baseline:
        remarks.append("The model is not clearly better than always answering the largest class.")
    if corpus.class_sizes.median() < FEW_LABELS:
        remarks.append(
            "With so few documents a class, this figure is often several points too low: each was "
            "judged by a model that lacked a fifth of them."
        )
    if whole.test is not None:
        hits = model.predict(whole.texts[whole.test]) == whole.labels[whole.test]
        remarks.append(
            f"The corpus's own test part was left out of the training. On its {len(hits):,} "
            f"documents, accuracy is {hits.mean():.1%}."
        )
    if (distinct := len(np.unique(model.groups_))) < len(corpus):
        remarks.append(
            f"Copies, near copies and rows of one group were judged together: the "
            f"{len(corpus):,} documents form {distinct:,} such sets."
        )
    if model.n_truncated_:
        remarks.append(
            f"The embedding model read only the start of {model.n_truncated_:,} long text(s)."
        )
    for remark in remarks:
        print(remark)
    return remarks


def write_suspects(path: Path, model: SmartPlusClassifier, whole: Corpus) -> None:
    """List the training rows whose labels the model disputes, the least probable label first."""
    corpus = training_part(whole)
    ranked = quality.rank_suspects(model.oof_proba_, corpus.labels, model.classes_)
    added = {
        "suggested_label": ranked["suggested"].tolist(),
        "suggested_confidence": ranked["confidence"].tolist(),
        "given_label_confidence": quality.cut(ranked["label_probability"]).tolist(),
    }
    rows = _as_it_came(corpus).iloc[ranked.index]
    write_table(path, rows.assign(**{_apart(name, rows): cells for name, cells in added.items()}))
    print(f"Wrote {len(ranked):,} rows whose labels may be wrong to {path}, the worst first")


def _as_it_came(corpus: Corpus) -> pd.DataFrame:
    """The documents' rows, led by where to find each."""
    if (source := corpus.source) is None:
        rows = np.arange(len(corpus)) + 1
        return pd.DataFrame({"row": rows, "text": corpus.texts, "label": corpus.labels})
    places = source.index.to_frame(index=False)
    if places["file"].nunique() == 1:
        del places["file"]
    places.columns = [_apart(name, source) for name in places]
    return pd.concat([places, source.reset_index(drop=True)], axis=1)


def _apart(name: str, table: pd.DataFrame) -> str:
    """Our column's name, with underscores after it if the table has that name already."""
    return _apart(f"{name}_", table) if name in table else name
