"""The cells of the TD-BERT paper's table: one representation under several classifiers."""

from time import process_time
from typing import Any

from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from adclib.matrices import canonical
from adclib.methods.members import dense
from adclib.methods.training import quiet_convergence
from adclib.runs.folds import Fold


def paper_classifiers(seed: int) -> dict[str, Any]:
    """scikit-learn's defaults, as in the paper, and its MLP on standardised columns."""
    return {
        "MLP": MLPClassifier(random_state=seed),
        "SVM": SVC(),
        "kNN": KNeighborsClassifier(),
        "Gaussian NB": GaussianNB(),
        "MLP, standardised": make_pipeline(StandardScaler(), MLPClassifier(random_state=seed)),
    }


def represent_and_classify(
    fold: Fold, vectorizer: Any, classifiers: dict[str, Any], whole_corpus: bool
) -> dict[str, Any]:
    """With `whole_corpus`, the paper's protocol: terms and IDF come from the test texts too."""
    started = process_time()
    fitted = clone(vectorizer).fit(fold.corpus.texts if whole_corpus else fold.texts[0])
    X, queries = (canonical(fitted.transform(texts)) for texts in fold.texts)
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if sparse.issparse(X) else X.nbytes
    results = {"columns": X.shape[1], "bytes": size, "seconds": process_time() - started}
    for name, classifier in classifiers.items():
        started = process_time()
        form = dense if isinstance(classifier, GaussianNB) else canonical
        with quiet_convergence():
            model = clone(classifier).fit(form(X), fold.y_train)
        results[f"{name} predictions"] = model.predict(form(queries))
        results[f"{name} seconds"] = process_time() - started
    return results
