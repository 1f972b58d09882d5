"""Chapter 06's runs: the thesis's three baselines, and its resampled splits."""

from pathlib import Path

from adclib.methods.bert import BERT, FineTunedBertClassifier
from adclib.methods.members import FOUR
from adclib.methods.metalazy import MetaLazyClassifier
from adclib.methods.svm import TunedSvmClassifier
from adclib.representations.models import ModelUnavailableError
from adclib.runs.estimator_jobs import fine_tune, on_features
from adclib.runs.evaluation import Results
from adclib.runs.folds import Fold
from adclib.runs.jobs import Job
from adclib.splits import holdout, twin_groups
from adclib.study.session import Study

RESAMPLED_SHARE = 1 / 3
BERT_BYTES = 5e9


def _metalazy(study: Study) -> Job:
    p = study.params
    model = MetaLazyClassifier(
        p.metalazy_k,
        learner=p.metalazy_learner,
        weighting=p.metalazy_weighting,
        backend=p.backend,
        random_state=p.seed,
    )
    return Job(on_features, {"estimator": model})


def run(study: Study) -> tuple[Results, dict[str, str]]:
    """The baselines' results, and the reason for each one that was not run."""
    p, missing = study.params, {}
    svm = TunedSvmClassifier(search=p.search, random_state=p.seed)
    results = study.results({"SVM": Job(on_features, {"estimator": svm})})

    if p.metalazy_folds == 0:
        missing["MetaLazy"] = "the parameter metalazy_folds is 0"
    else:
        results |= study.results({"MetaLazy": _metalazy(study)}, study.folds[: p.metalazy_folds])

    name = "BERT" if p.bert_model == BERT else f"BERT ({Path(p.bert_model).name})"
    bert = FineTunedBertClassifier(
        p.bert_model, epochs=p.bert_epochs, learning_rate=p.bert_learning_rate, random_state=p.seed
    )
    if not study.has_texts:
        missing[name] = "it needs raw texts"
    elif p.bert_folds == 0:
        missing[name] = "the parameter bert_folds is 0; fine-tuning wants a GPU on most corpora"
    else:
        try:
            job = Job(fine_tune, {"estimator": bert}, BERT_BYTES)
            results |= study.results({name: job}, study.folds[: p.bert_folds])
        except ModelUnavailableError as error:
            missing[name] = str(error)
    return results, missing


def resampled(study: Study) -> Results | None:
    """SMART and MetaLazy on random splits of two thirds against one, if the study has any."""
    p, corpus, splits = study.params, study.corpus, []
    if p.resampled_splits < 2 or p.metalazy_folds == 0 or not study.has_texts:
        return None
    groups = twin_groups(corpus.texts) if p.twins_together else None
    for number in range(1, p.resampled_splits + 1):
        train, test = holdout(corpus.labels, RESAMPLED_SHARE, (p.seed + number) % 2**32, groups)
        splits.append(Fold(corpus, number, train, test, p.language))
    smart = study.pool(FOUR, folds=splits).smart(p.k, ["ps"])
    return smart | study.results({"MetaLazy": _metalazy(study)}, splits)
