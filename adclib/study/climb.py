"""Chapter 08's runs: from SMART to SMART+, and the thesis's future work."""

from itertools import pairwise

import numpy as np
import pandas as pd

from adclib.methods.smart_plus.classifier import SmartPlusClassifier, default_model
from adclib.metrics import macro_f1
from adclib.representations.embeddings import SentenceEmbedder
from adclib.representations.models import ModelUnavailableError
from adclib.runs import plus_jobs
from adclib.runs.evaluation import SECONDS, Results
from adclib.runs.jobs import Job
from adclib.runs.region_jobs import regions_and_criteria
from adclib.splits import twin_groups
from adclib.study import tables
from adclib.study.pool_fits import PoolFits
from adclib.study.session import Study

MOST_CROSSING = 0.05  # the share of test texts with a twin in training, for SMART+ to be reported
PLUS_BYTES = 1.5e9


def crossing_share(study: Study) -> float:
    """The share of test documents whose text also stands in their training fold."""
    groups = twin_groups(study.corpus.texts)
    return float(
        np.concatenate([np.isin(groups[f.test], groups[f.train]) for f in study.folds]).mean()
    )


class Climb:
    """SMART+ on every fold. Without its embedding model it runs on, and `trouble` says why."""

    def __init__(self, study: Study, pool: PoolFits) -> None:
        self.study, self.pool, p = study, pool, study.params
        self.trouble, model = "", p.plus_model or default_model(p.language)
        self.model = None if model == "none" else model
        if self.model:
            try:  # once, with all threads, ahead of the folds
                SentenceEmbedder(self.model, precision=p.precision).transform(study.corpus.texts)
            except ModelUnavailableError as error:
                self.trouble, self.model = str(error), None
        self.estimator = SmartPlusClassifier(
            self.model, language=p.language, precision=p.precision, backend=p.backend
        ).set_params(random_state=p.seed)
        settings = {"estimator": self.estimator, "k": p.k, "validation": p.validation}
        (self.fits,) = study.run(
            [Job(plus_jobs.ladder, settings, PLUS_BYTES)], study.folds, "SMART+"
        )

    def steps(self) -> Results:
        """SMART ps, then each change; the last is SMART+."""
        outcomes = {
            str(step): [{"predictions": fit["step_predictions"][number]} for fit in self.fits]
            for number, step in enumerate(self.fits[0]["steps"])
        }
        for outcome, fit in zip(outcomes["SMART+"], self.fits, strict=True):
            outcome.update({name: fit[name] for name in SECONDS})
        return self.pool.smart(self.study.params.k, ["ps"]) | Results(self.study.folds, outcomes)

    def step_table(self) -> pd.DataFrame:
        """Each step's score, and the corrected test against the step before it."""
        steps = self.steps()
        pairs = [(new, old) for old, new in pairwise(steps.outcomes)]
        tests = tables.t_tests(steps, pairs, self.study.test_fraction).droplevel("against")
        scores = tables.summary(steps)[["macro-F1", "macro sd"]]
        return scores.join(tests[["difference", "corrected p", "verdict"]]).fillna({"verdict": ""})

    def members(self) -> pd.DataFrame:
        """Each member's own macro-F1 on the test folds, and its mean weight."""
        rows = [
            {"member": name, "macro-F1 alone": 100 * macro_f1(fold.y_test, votes), "weight": weight}
            for fold, fit in zip(self.study.folds, self.fits, strict=True)
            for name, votes, weight in zip(
                fit["members"], fit["votes"].T, fit["weights"], strict=True
            )
        ]
        return pd.DataFrame(rows).groupby("member", sort=False).mean().round(2)

    def reliability(self) -> pd.DataFrame:
        """Stated confidence and accuracy, in ten groups of test documents of equal size."""
        pairs = zip(self.study.folds, self.fits, strict=True)
        right = np.concatenate([fit["step_predictions"][-1] == fold.y_test for fold, fit in pairs])
        confidence = np.concatenate([fit["confidence"] for fit in self.fits])
        table = pd.DataFrame({"confidence": confidence, "accuracy": right})
        tenth = 1 + (table["confidence"].rank(method="first") - 1) * 10 // len(table)
        return table.groupby(tenth.astype(int).rename("tenth")).mean().round(3)

    def stacking(self) -> Results | None:
        folds = self.study.folds[: self.study.params.stacking_folds]
        job = Job(plus_jobs.stacking, {"estimator": self.estimator}, PLUS_BYTES)
        return self.study.results({"StackingClassifier": job}, folds) if folds else None


def future_work(study: Study, pool: PoolFits) -> Results:
    """SMART ps under each region and criterion, named like "kmeans both"."""
    p, names = study.params, ("hits", "validation_votes", "validation_margins", "votes", "margins")
    arrays = {
        fit.fold.number: {name: fit.stacked(name) for name in names}
        | {"validation_rows": fit.neighbors["validation_rows"]}
        for fit in pool.fits
    }
    job = Job(
        regions_and_criteria, {"pool": arrays, "k": p.k, "seed": p.seed, "backend": p.backend}
    )
    (per_fold,) = study.run([job], study.folds, "Regions")
    return pool.results([{name: {"predictions": a} for name, a in f.items()} for f in per_fold])
