"""Reading the NN_scores.csv and NN_predictions.parquet that any release has stored."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

SCORES = "[0-9]*_scores.csv"
PLUS, PLUS_ON_WORDS = "SMART+", "SMART+ (no embeddings)"
NO_PREDICTIONS = pd.DataFrame(columns=["method", "fold", "document", "label", "prediction"])


def read(files: Iterable[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and the predictions. A method that several chapters stored counts once, on the
    most folds. If they disagree on it, each later one adds its chapter to the name.
    """
    tables = {file: _scores(file) for file in sorted(files, key=lambda file: file.name)}
    # A folder's chapters share their folds, so a split that 0.1 left unnamed is the usual one.
    usual = pd.concat(tables.values()).groupby("fold")["split"].first()
    usual = usual.fillna(usual.index.to_series().astype(str))
    kept: dict[str, Any] = {}
    for file, table in tables.items():
        table["split"] = table["split"].fillna(table["fold"].map(usual))
        beside = file.with_name(file.name.replace("scores.csv", "predictions.parquet"))
        predictions = pd.read_parquet(beside) if beside.exists() else NO_PREDICTIONS
        for name, rows in table.groupby("method", sort=False):
            answers = predictions[predictions["method"] == name]
            own, held = set(zip(rows["split"], rows["macro_f1"], strict=True)), kept.get(name)
            if held and not (own <= held[0] or held[0] <= own):
                name = f"{name} (chapter {file.name.removesuffix('_scores.csv')})"
            new = own, len(answers), rows.assign(method=name), answers.assign(method=name)
            kept[name] = max(new, kept.get(name, new), key=lambda entry: entry[:2])
    *_, scores, answers = zip(*kept.values(), strict=True)
    return pd.concat(scores, ignore_index=True), pd.concat(answers, ignore_index=True)


def _scores(file: Path) -> pd.DataFrame:
    texts = dict.fromkeys(["method", "split", "corpus_checksum"], str)
    table = pd.read_csv(file, dtype=texts, keep_default_na=False, na_values=[""])
    table["method"] = table["method"].str.replace(r"^'(?=\s*[=+\-@])", "", regex=True)
    table[["macro_f1", "micro_f1"]] /= 100
    if "test_size" not in table:  # so the folds are taken for those of a cross-validation
        table["test_size"] = table["sample_size"] / table["folds_planned"].clip(table["fold"].max())
        table = table.assign(train_size=table["sample_size"] - table["test_size"], date="")
    if "split" not in table:  # version 0.1, whose SMART+ kept its name without embeddings
        table["split"], members = None, file.with_name("08_members.csv")
        if members.exists() and b'"embedding_' not in members.read_bytes():
            table = table.replace({"method": {PLUS: PLUS_ON_WORDS}})
    return table
