"""Chapter 07's comparison of representations, on the study's folds."""

from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

from adclib.methods.smart import SmartClassifier
from adclib.metrics import micro_f1
from adclib.representations.embeddings import SentenceEmbedder
from adclib.representations.models import MINILM, MULTILINGUAL_MINILM
from adclib.representations.td_bert import TDBertVectorizer, term_vectorizer
from adclib.runs.estimator_jobs import on_texts
from adclib.runs.evaluation import Results
from adclib.runs.jobs import Job
from adclib.runs.td_bert_jobs import paper_classifiers, represent_and_classify
from adclib.study import published
from adclib.study.session import Study

SHORT_NAMES = {
    MINILM: "MiniLM",
    MULTILINGUAL_MINILM: "mMiniLM",
    "google-bert/bert-base-multilingual-cased": "BERT",
    "distilbert/distilbert-base-multilingual-cased": "DistilBERT",
}
PAPER_NAMES = {
    "tf": "TF",
    "tfidf": "TF-IDF",
    "bert": "BERT",
    "distilbert": "DistilBERT",
    "td_bert": "TD-BERT",
    "td_distilbert": "TD-DistilBERT",
    "mlp": "MLP",
    "svm": "SVM",
    "knn": "kNN",
    "gnb": "Gaussian NB",
}
BY_DISTANCE = ["SVM", "kNN"]  # these answer alike on the factored form


class Comparison:
    """Representations by classifiers. The paper's tables are always at full precision."""

    def __init__(self, study: Study) -> None:
        self.study, p = study, study.params
        models = p.embedding_models or [study.default_model]
        self.models = {SHORT_NAMES.get(model, Path(model).name): model for model in models}
        self.classifiers = paper_classifiers(p.seed)

    def embedder(self, name: str) -> SentenceEmbedder:
        return SentenceEmbedder(self.models[name], precision="full")

    def td_bert(self, name: str, **options: Any) -> TDBertVectorizer:
        language = self.study.params.language
        return TDBertVectorizer(self.models[name], language=language, precision="full", **options)

    def embed(self) -> pd.DataFrame:
        """Embed every document and term once, with all threads, ahead of the folds."""
        texts, language, rows = self.study.corpus.texts, self.study.params.language, {}
        words, bigrams = (term_vectorizer("tf", language, (n, n)).fit(texts) for n in (1, 2))
        for name in self.models:
            embedder = self.embedder(name)
            for terms in (words, bigrams):
                size = embedder.transform(terms.get_feature_names_out()).shape[1]
            cut, count = embedder.count_truncated(texts), len(bigrams.vocabulary_)
            rows[name] = {"dimensions": size, "documents cut short": cut, "bigrams": count}
        return pd.DataFrame(rows).T.rename_axis("model")

    def cells(
        self, classifiers: list[str] | None = None, whole_corpus: bool = False, n: int = 2
    ) -> pd.DataFrame:
        """A row per representation, classifier and fold, with terms of n words."""
        p, wanted = self.study.params, classifiers or list(self.classifiers)
        plain = [name for name in wanted if name != "MLP, standardised"]
        plan: list[tuple[str, Any, list[str], bool]] = [
            (PAPER_NAMES[w], term_vectorizer(w, p.language, (n, n)), plain, True)
            for w in ("tf", "tfidf")
        ]
        plan += [(name, self.embedder(name), plain, False) for name in self.models]
        for name in self.models:
            for factored in (True, False):
                names = [c for c in wanted if (c in BY_DISTANCE) == factored]
                vectorizer = self.td_bert(name, factored=factored, ngram_range=(n, n))
                plan.append((f"TD-{name}", vectorizer, names, not factored))

        every_fold, first_folds = [], []  # an MLP on a column per term is the costly cell
        for label, vectorizer, names, wide in plan:
            slow = [c for c in names if wide and c.startswith("MLP")]
            every_fold.append((label, vectorizer, [c for c in names if c not in slow]))
            first_folds.append((label, vectorizer, slow))
        rows = self._run(every_fold, None, whole_corpus)
        rows += self._run(first_folds, p.mlp_folds, whole_corpus)
        order = {"representation": list(dict.fromkeys(c[0] for c in plan)), "classifier": wanted}
        types = {name: pd.CategoricalDtype(values) for name, values in order.items()}
        return pd.DataFrame(rows).astype(types)

    def _run(
        self, plan: list[tuple[str, Any, list[str]]], most: int | None, whole_corpus: bool
    ) -> list[dict[str, Any]]:
        folds, plan = self.study.folds[:most], [cell for cell in plan if cell[2]]
        if not (folds and plan):
            return []
        texts, jobs = self.study.corpus.texts, []
        memory = 16 * len(texts) * sum(text.count(" ") for text in texts) / 2
        for _, vectorizer, names in plan:
            settings = {
                "vectorizer": vectorizer,
                "classifiers": {n: self.classifiers[n] for n in names},
            }
            settings["whole_corpus"] = whole_corpus and not isinstance(vectorizer, SentenceEmbedder)
            jobs.append(Job(represent_and_classify, settings, memory))
        results = self.study.run(jobs, folds, "Representations")
        return [
            {
                "representation": label,
                "classifier": name,
                "fold": fold.number,
                "accuracy": micro_f1(fold.y_test, arrays[f"{name} predictions"]),
                "seconds": float(arrays[f"{name} seconds"]),
                "columns": int(arrays["columns"]),
                "MB": arrays["bytes"] / 1e6,
                "seconds to build": float(arrays["seconds"]),
            }
            for (label, _, names), per_fold in zip(plan, results, strict=True)
            for fold, arrays in zip(folds, per_fold, strict=True)
            for name in names
        ]

    def under_smart(self) -> Results:
        """SMART on each model's embeddings and on its factored TD-BERT features."""
        p, jobs = self.study.params, {}
        smart = SmartClassifier(k=p.k, backend=p.backend, random_state=p.seed)
        for name in self.models:
            forms = {name: self.embedder(name), f"TD-{name}": self.td_bert(name, factored=True)}
            for label, vectorizer in forms.items():
                pipeline = make_pipeline(vectorizer, smart)
                jobs[f"SMART ps ({label})"] = Job(on_texts, {"estimator": pipeline})
        return self.study.results(jobs)


def pivot(cells: pd.DataFrame, value: str = "accuracy", how: str = "mean") -> pd.DataFrame:
    """Classifiers down and representations across, as in the paper."""
    groups = cells.groupby(["classifier", "representation"], observed=True)[value]
    table = groups.agg(how).unstack().sort_index(axis=1)
    return table.set_axis(table.index.astype(str)).set_axis(table.columns.astype(str), axis=1)


def accuracy_table(cells: pd.DataFrame) -> pd.DataFrame:
    """Mean (sd) accuracy, marking the cells that ran on fewer folds."""
    mean, sd, count = (pivot(cells, how=how) for how in ("mean", "std", "count"))
    fewer = count.map(lambda n: f" [{n:.0f} of {cells['fold'].max()} folds]")
    text = mean.map("{:.2f}".format) + sd.map(lambda s: "" if pd.isna(s) else f" ({s:.2f})")
    return (text + fewer.where(count < cells["fold"].max(), "")).where(mean.notna(), "")


def beside_paper(corpus: str, ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """The published accuracy, and ours under the paper's protocol (`theirs`) and our own."""
    keys = ["classifier", "representation"]
    paper = published.table("td_bert", corpus).replace(PAPER_NAMES).set_index(keys)
    table = paper[["accuracy"]].rename(columns={"accuracy": "published"})
    table["paper's protocol"], table["training fold only"] = (
        pivot(theirs).stack(),
        pivot(ours).stack(),
    )
    table["gap"] = table["paper's protocol"] - table["published"]
    return table.dropna(subset="gap").round(3)


def costs(cells: pd.DataFrame) -> pd.DataFrame:
    """Per fold: the training matrix's size, and processor seconds once embedding is done."""
    groups = cells.groupby(["representation", "classifier"], observed=True)
    means = groups[["columns", "MB", "seconds to build", "seconds"]].mean()
    return (
        means.round(2).astype({"columns": int}).rename(columns={"seconds": "seconds to classify"})
    )
