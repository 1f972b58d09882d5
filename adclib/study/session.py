"""A study of one corpus: what every chapter opens first."""

import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from adclib.catalogue import Catalogue, record_member, record_neighbors
from adclib.common import Record, check_option
from adclib.corpora.load import load_corpus
from adclib.errors import CorpusNote
from adclib.methods.members import FOUR, POOLS
from adclib.methods.tuning import quiet_convergence
from adclib.neighbors.cosine import check_backend
from adclib.representations import models
from adclib.representations.language import guess_language
from adclib.runs.cache import key_of
from adclib.runs.evaluation import run
from adclib.runs.fitting import Method
from adclib.runs.folds import MOST_CROSSING, Fold, RareClassWarning, crossing_share, make_folds
from adclib.runs.results import Results
from adclib.study import prose, published
from adclib.study.outputs import Outputs
from adclib.study.params import READING, Parameters, from_notebook
from adclib.study.pool import NEIGHBORS, Pool


class Study:
    """A corpus, its folds, the methods to run on them, and a folder for the results.

    Attributes
    ----------
    params, corpus, folds, catalogue, outputs
    groups : a number per document, shared by those that a split must keep together, or None
    missing : dict of method to the reason why it was not run
    save, publish : those of `outputs`
    """

    def __init__(self, params: Parameters) -> None:
        p = params
        check_backend(p.backend)
        with warnings.catch_warnings(action="ignore", category=CorpusNote):
            warnings.simplefilter("ignore", RareClassWarning)  # chapter 01 lists them
            whole = load_corpus(p.dataset, **{name: getattr(p, name) for name in READING})
            guessed = guess_language(whole.texts)
            self.params = p = p.model_copy(
                update={"language": guessed} if p.language == "auto" else {}
            )
            self.corpus = whole.sample(p.sample, p.seed)
            self.groups = self.corpus.together(p.twins_together, p.near_twins)
            planned = make_folds(self.corpus, p.folds, p.seed, self.groups, p.language, p.repeats)
        self.folds, self.has_texts = planned[: p.max_folds], not self.corpus.ready_folds
        self.catalogue = Catalogue(p, self.folds[0].texts[0] if self.has_texts else None)
        self.missing = self.catalogue.missing
        self.outputs = Outputs(p, self.corpus, len(self.corpus) < len(whole), len(planned), guessed)
        self.save, self.publish = self.outputs.save, self.outputs.publish

    @classmethod
    def from_notebook(cls, namespace: Record) -> Self:
        """Open the study that a chapter's parameters describe, set the style, and say so."""
        from adclib.study.style import use_style

        use_style()
        return cls(from_notebook(namespace))._announced()

    def at_most(self, documents: int | None) -> Self:
        """This study, or one of a sample if the corpus is larger. A sample has its own folder."""
        if documents is None or len(self.corpus) <= documents:
            return self
        return type(self)(self.params.model_copy(update={"sample": documents}))._announced()

    @property
    def protocol(self) -> str:
        """What is studied, and how it is split."""
        p, planned = self.params, self.outputs.provenance["folds_planned"]
        folds = f"{len(self.folds)} of " * (len(self.folds) < planned) + f"{planned} folds"
        folds = folds if planned > 1 else "its own split"
        folds += f" ({p.repeats} repeats)" * (p.repeats > 1)
        if planned > 1 and self.corpus.test is not None:
            folds += " that ignore its own split"
        return (
            f"{'a sample of ' * self.outputs.sampled}{len(self.corpus):,} documents in "
            f"{len(self.corpus.class_sizes)} classes, on {folds}; seed {p.seed}, "
            f"language {p.language}"
        )

    def _announced(self) -> Self:
        prose.say(
            prose.literal(self.corpus.taken) if self.corpus.name != self.params.dataset else "",
            f"This run uses {prose.literal(self.corpus.name)}: {self.protocol}, "
            f"corpus checksum `{self.outputs.provenance['corpus_checksum']}`.",
        )
        return self

    @property
    def thesis_corpus(self) -> str:
        """The corpus's name in the papers' tables; empty if this run cannot stand beside them."""
        return "" if published.obstacle(self.outputs.record) else self.corpus.name

    def require_texts(self, twins_apart: bool = False) -> None:
        """End the chapter if there are no raw texts or, if asked, when we let twins cross folds."""
        if not self.has_texts:
            prose.step_aside("it needs raw texts, and this corpus comes as ready-made features.")
        if twins_apart and not self.params.twins_together:
            twins = self.corpus.together(near=False)
            if crossing_share(self.folds, twins) > MOST_CROSSING:
                prose.step_aside(
                    "identical texts cross these folds, which would distort its scores."
                )

    def run(self, methods: Any, folds: Any = None) -> Results:
        """`adclib.evaluate` on this study's cores or cluster.

        `methods` is a dict of name to estimator, or a list of names in the catalogue; of those,
        one that cannot run here is left out, and `missing` says why. `folds` is some of the
        study's, by default all, or whatever `evaluate` takes.
        """
        p, ours = self.params, isinstance(methods, list) and all(type(n) is str for n in methods)
        if ours:
            methods = {name: self.catalogue.methods[name] for name in methods if self._fetch(name)}
        with quiet_convergence() if ours else warnings.catch_warnings():
            warnings.simplefilter("ignore", RareClassWarning)
            if folds is not None and not (isinstance(folds, list) and isinstance(folds[0], Fold)):
                folds = make_folds(self.corpus, folds, p.seed, self.groups, p.language)
            return run(methods, folds or self.folds, p.seed, True, p.n_jobs, p.scheduler)

    def _fetch(self, name: str) -> bool:
        """Get the models that a method of the catalogue needs. Returns whether it can run."""
        check_option("method", name, self.catalogue.methods)
        if name not in self.missing:
            try:  # a key holds the models' revisions
                key_of(self.catalogue.methods[name].estimator, self.folds[0])
            except models.ModelUnavailableError as error:
                self.missing[name] = str(error).rstrip(".")
                self.outputs.lacks_embeddings()
        return name not in self.missing

    @cached_property
    def plus(self) -> str:
        """The name in the catalogue of the best SMART+ that can run here."""
        return "SMART+" if self._fetch("SMART+") else "SMART+ (no embeddings)"

    def pool(
        self,
        members: Iterable[str] | Mapping[str, Any] | None = None,
        search: str | None = None,
        folds: list[Fold] | None = None,
    ) -> Pool:
        """Fit each member once per fold: by default those of the parameter `pool`, and the
        reader's. `members` is "four", "six", a list of names, or a dict of name to member.
        """
        p, known = self.params, self.catalogue
        if not isinstance(members, Mapping):
            usual = [*POOLS[p.pool], *known.own["members"]]
            names = POOLS[members] if isinstance(members, str) else members or usual
            members = {name: known.members[name] for name in names}
        tuned = clone(known.tuned).set_params(search=search or p.search)
        methods = {
            name: Method(
                make_pipeline(known.words, clone(tuned).set_params(member=member)),
                record_member,
                origin=known.origins.get(("members", name), ""),
            )
            for name, member in members.items()
        }
        finder = clone(known.smart).set_params(pool=[("none", DummyClassifier())], search="fast")
        methods[NEIGHBORS] = Method(make_pipeline(known.words, finder), record_neighbors)
        return Pool(self.run(methods, folds), known.rules, p.k, known.origins)

    def smart(self) -> Results:
        """SMART with the thesis's four members under every rule, then with the reader's added."""
        results = self.pool(FOUR).smart()
        results = results.only("SMART ps") | results
        if own := self.catalogue.own["members"]:
            results |= (
                self.pool([*FOUR, *own]).smart(rules=["ps"]).named(f"{{}} (+ {', '.join(own)})")
            )
        return results
