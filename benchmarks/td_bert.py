"""TD-BERT with an SVM on one fold of imdb_1000: the full matrix against the factored one."""

from typing import Any

from sklearn.svm import SVC

from adclib import TDBertVectorizer
from adclib.metrics import micro_f1
from benchmarks.measure import first_fold, store, timed

MODEL = "distilbert/distilbert-base-multilingual-cased"


def one_form(factored: bool) -> dict[str, Any]:
    fold, vectorizer = first_fold("imdb_1000"), TDBertVectorizer(MODEL, factored=factored)
    train, test = fold.texts
    X = vectorizer.set_params(precision="full").fit_transform(train)  # as chapter 07 caches them
    queries = vectorizer.transform(test)
    seconds, labels = timed(lambda: SVC().fit(X, fold.y_train).predict(queries))
    return {
        "Form": "Factored" if factored else "Full",
        "Columns": X.shape[1],
        "Matrix, MB": X.nbytes / 1e6,
        "SVM, s": seconds,
        "Accuracy": 100 * micro_f1(fold.y_test, labels),
    }


if __name__ == "__main__":
    store("factored", [one_form(False), one_form(True)], "Form")
