"""TD-BERT with an SVM: factored against full on imdb_1000, or with --imdb on all 25,000 reviews."""

import argparse
from typing import Any

from sklearn.svm import SVC

from adclib import TDBertVectorizer
from adclib.metrics import micro_f1
from benchmarks.measure import first_fold, isolated, show, timed


def one_form(corpus: str, options: dict[str, Any]) -> dict[str, Any]:
    """One fold of ten. Building includes whatever embedding is not cached yet."""
    fold, vectorizer = first_fold(corpus), TDBertVectorizer(**options)
    train, test = fold.texts
    build, (X, queries) = timed(
        lambda: (vectorizer.fit_transform(train), vectorizer.transform(test))
    )
    svm, labels = timed(lambda: SVC().fit(X, fold.y_train).predict(queries))
    return {
        "factored": vectorizer.factored,
        "terms": len(vectorizer.terms_),
        "columns": X.shape[1],
        "matrix MB": X.nbytes / 1e6,
        "build s": build,
        "SVM s": svm,
        "accuracy": micro_f1(fold.y_test, labels),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--imdb", action="store_true")
    if parser.parse_args().imdb:
        show([isolated(one_form, "imdb", {"factored": True, "min_df": 5})])
        return
    paper = {"model": "distilbert/distilbert-base-multilingual-cased", "precision": "full"}
    small, full = (isolated(one_form, "imdb_1000", paper | {"factored": f}) for f in (True, False))
    show([full, small])
    show([{f"{name}, x": full[name] / small[name] for name in ("matrix MB", "SVM s")}])


if __name__ == "__main__":
    main()
