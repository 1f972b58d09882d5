"""A study of one corpus: what every chapter opens first."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

from adclib.corpora.named import CorpusNote, load_corpus
from adclib.methods.members import POOLS
from adclib.neighbors.cosine import check_backend
from adclib.representations.language import guess_language
from adclib.representations.models import model_for
from adclib.runs import member_jobs
from adclib.runs.cache import Arrays
from adclib.runs.evaluation import Results, evaluate_on
from adclib.runs.folds import Fold, RareClassWarning, make_folds
from adclib.runs.jobs import Job, run
from adclib.study import prose, published
from adclib.study.outputs import Outputs
from adclib.study.params import Parameters, from_notebook
from adclib.study.pool_fits import FoldFit, PoolFits

WIDEST_K = 901  # the end of the thesis's widest sweep


class Study:
    """A corpus, its folds, the cached fits on them, and a folder for the results."""

    def __init__(self, params: Parameters) -> None:
        p = params
        check_backend(p.backend)
        with warnings.catch_warnings(action="ignore", category=CorpusNote):
            warnings.simplefilter("ignore", RareClassWarning)  # chapter 01 lists them
            whole = load_corpus(p.dataset, p.text_column, p.label_column)
            guessed = guess_language(whole.texts)
            self.params = p = (
                p.model_copy(update={"language": guessed}) if p.language == "auto" else p
            )
            self.corpus = whole.sample(p.sample, p.seed)
            planned = make_folds(self.corpus, p.folds, p.seed, p.twins_together, p.language)
        self.folds = planned[: p.max_folds]
        self.test_fraction = 1 / max(2, len(planned))
        self.outputs = Outputs(p, self.corpus, len(self.corpus) < len(whole), len(planned), guessed)
        self.save = self.outputs.save
        self.has_texts = not self.corpus.ready_folds

    @classmethod
    def from_notebook(cls, namespace: dict[str, Any]) -> Self:
        """Open the study that a chapter's parameters describe, set the style, and say so."""
        from adclib.study.style import use_style

        use_style()
        return cls(from_notebook(namespace))._announced()

    def at_most(self, documents: int | None) -> Self:
        """This study, or one of a sample if the corpus is larger. A sample has its own folder."""
        if documents is None or len(self.corpus) <= documents:
            return self
        return type(self)(self.params.model_copy(update={"sample": documents}))._announced()

    def _announced(self) -> Self:
        about = self.outputs.provenance
        prose.say(
            f"This run uses {prose.literal(self.corpus.name)}: "
            f"{'a sample of ' * self.outputs.sampled}{len(self.corpus):,} documents in "
            f"{len(self.corpus.class_sizes)} classes, {len(self.folds)} of "
            f"{about['folds_planned']} folds, seed {about['seed']}, "
            f"language {self.params.language}, corpus checksum `{about['corpus_checksum']}`."
        )
        return self

    @property
    def default_model(self) -> str:
        return model_for(self.params.language)

    @property
    def thesis_corpus(self) -> str:
        """The corpus's name in the thesis's tables; empty if this run cannot stand beside them."""
        name, sampled = self.corpus.name, self.outputs.sampled
        return name if published.like_the_thesis(name, sampled, self.params.twins_together) else ""

    def require_texts(self) -> None:
        if not self.has_texts:
            prose.step_aside("it needs raw texts, and this corpus comes as ready-made features.")

    def run(self, jobs: list[Job], folds: list[Fold], title: str) -> list[list[Arrays]]:
        return run(jobs, folds, title, n_jobs=self.params.n_jobs, scheduler=self.params.scheduler)

    def results(self, jobs: dict[str, Job], folds: list[Fold] | None = None) -> Results:
        """Run jobs that each give predictions."""
        folds = folds or self.folds
        outcomes = self.run(list(jobs.values()), folds, ", ".join(jobs))
        return Results(folds, dict(zip(jobs, outcomes, strict=True)))

    def pool(
        self,
        names: Sequence[str] | None = None,
        search: str | None = None,
        folds: list[Fold] | None = None,
    ) -> PoolFits:
        """Fit each member once per fold, or read that fit from the cache."""
        p, folds = self.params, folds or self.folds
        names = names or POOLS[p.pool]
        shared = {"validation": p.validation, "seed": p.seed, "backend": p.backend}
        grids = {"random_forest": {"n_estimators": p.forest_trees}}
        settings = [
            {"name": n, "grid": grids.get(n, {}), "search": search or p.search} for n in names
        ]
        jobs = [Job(member_jobs.fit_member, own | shared) for own in settings]
        jobs.append(Job(member_jobs.find_neighbors, {"k": max(WIDEST_K, p.k), **shared}))
        per_fold = zip(folds, *self.run(jobs, folds, "Fitting the pool"), strict=True)
        return PoolFits(
            [FoldFit(f, dict(zip(names, fits, strict=True)), near) for f, *fits, near in per_fold]
        )

    def evaluate(self, estimators: dict[str, Any]) -> Results:
        """`adclib.evaluate` on exactly this study's folds."""
        return evaluate_on(self.folds, estimators)

    def publish(self, chapter: str, results: Results) -> None:
        """Write the per-fold scores (%) that chapter 09 collects."""
        scores = results.scores.copy()
        scores[["macro_f1", "micro_f1"]] *= 100
        self.outputs.table(f"{chapter}_scores", scores.round(4))
