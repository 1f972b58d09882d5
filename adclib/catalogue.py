"""Every method, member, rule and representation by name: ours, and those of a reader's file."""

import json
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from adclib.blame import located
from adclib.common import Array, Matrix, Record
from adclib.errors import ParameterError
from adclib.methods.bert import BERT, FineTunedBertClassifier
from adclib.methods.members import GRIDS
from adclib.methods.metalazy import MetaLazyClassifier
from adclib.methods.rules import RULES
from adclib.methods.smart import SmartClassifier
from adclib.methods.smart_plus.classifier import SmartPlusClassifier
from adclib.methods.tuning import TunedClassifier, TunedSvmClassifier, class_probabilities
from adclib.representations.words import bag_of_words
from adclib.runs.fitting import Method

# What each dict in a reader's file holds: the attribute that an entry needs, and that in words.
KINDS = {
    "METHODS": ("predict", "a classifier of raw texts"),
    "MEMBERS": ("predict", "a classifier, or (classifier, grid)"),
    "RULES": ("__call__", "a function of hits and similarities"),
    "REPRESENTATIONS": ("transform", "a transformer of raw texts"),
}
DERIVED = ("SMART", "Best member", "Plain vote", "Oracle")  # these come from a pool's fits
WIDEST_K = 901  # the end of the thesis's widest sweep


class Catalogue:
    """The entries as a study's parameters `p` set them up for these training texts, if any.

    Attributes
    ----------
    methods, members, rules, representations : dicts by name
    baselines, peers : the methods that SMART and SMART+ are compared with
    own : dict of kind, such as "members", to the names from the reader's file
    missing : dict of method to the reason why it is not run
    """

    def __init__(self, p: Any, texts: Array | None) -> None:
        seed = {"random_state": p.seed}
        tuning = seed | {"search": p.search, "twins_together": p.twins_together}
        self.words = "passthrough" if texts is None else bag_of_words(language=p.language)
        self.members: Record = {name: name for name in GRIDS}
        self.members["random_forest"] = "random_forest", {"n_estimators": p.forest_trees}
        self.rules: Record = {name: name for name in RULES}

        self.representations: Record = {}

        lazy = MetaLazyClassifier(
            p.metalazy_k,
            learner=p.metalazy_learner,
            weighting=p.metalazy_weighting,
            backend=p.backend,
            **seed,
        )
        bert = FineTunedBertClassifier(
            p.bert_model, epochs=p.bert_epochs, learning_rate=p.bert_learning_rate, **seed
        )
        bert_name = "BERT" if p.bert_model == BERT else f"BERT ({Path(p.bert_model).name})"
        self.methods = {
            "SVM": Method(make_pipeline(self.words, TunedSvmClassifier(**tuning))),
            "MetaLazy": Method(make_pipeline(self.words, lazy), folds=p.metalazy_folds),
            bert_name: Method(bert, folds=p.bert_folds, memory=5e9),
        }
        self.baselines = list(self.methods)
        self.missing = {}
        if p.metalazy_folds == 0:
            self.missing["MetaLazy"] = "the parameter metalazy_folds is 0"
        if p.bert_folds == 0:
            self.missing[bert_name] = (
                "the parameter bert_folds is 0; it wants a GPU on most corpora"
            )

        self.smart = SmartClassifier(k=p.k, validation=p.validation, backend=p.backend, **tuning)
        self.tuned = TunedClassifier(validation=p.validation, backend=p.backend, **tuning)
        self.peers = [] if texts is None else self._add_smart_plus(p, texts)
        self.own: dict[str, list[str]] = {kind.lower(): [] for kind in KINDS}
        self.origins: dict[tuple[str, str], str] = {}
        for path in p.extension_files:
            self._extend(path)
        self.peers += self.own["methods"]
        self.baselines += self.own["methods"]
        for name in self.own["representations"]:
            pipeline = make_pipeline(self.representations[name], self.smart)
            self.baselines.append(label := f"SMART ps ({name})")
            self.methods[label] = Method(pipeline, origin=self.origins["representations", name])
        if texts is None:
            self.missing |= dict.fromkeys(self.baselines[2:], "it needs raw texts")

    def _add_smart_plus(self, p: Any, texts: Array) -> list[str]:
        """SMART+ with and without embeddings, and the simple peers, whose names are returned."""
        plus = SmartPlusClassifier(p.plus_model or "auto", language=p.language, tune=p.plus_tune)
        plus.set_params(precision=p.precision, near_twins=p.near_twins, random_state=p.seed)
        self.methods["SMART+"] = Method(plus, record_plus, memory=1.5e9)
        self.methods["SMART+ (no embeddings)"] = Method(
            clone(plus).set_params(model=None), record_plus
        )

        bigrams = bag_of_words(language=None, ngram_range=(1, 2), min_df=1)
        embedder = plus.embedders(texts)[0].set_params(max_tokens=p.peer_tokens)
        embedded = f"Embeddings{f' ({p.peer_tokens} tokens)' * (p.peer_tokens < 512)}, logistic"
        embedding = embedder, FunctionTransformer(last_layer), StandardScaler()
        logistic = LogisticRegression(class_weight="balanced", max_iter=1000)
        tuned = TunedClassifier((logistic, {"C": [0.003, 0.03, 0.3]}))
        peers = {
            "TF-IDF, linear SVM": Method(
                make_pipeline(bigrams, LinearSVC(class_weight="balanced"))
            ),
            embedded: Method(make_pipeline(*embedding, tuned)),
        }
        self.methods |= peers
        if p.plus_model == "none":
            reason = "the parameter plus_model is none"
            self.missing |= dict.fromkeys(["SMART+", embedded], reason)
        return list(peers)

    def _extend(self, path: Path) -> None:
        defined = _execute(path)

        def place(*words: str) -> str:
            """The first line that holds one of the words."""
            lines = enumerate(path.read_text("utf-8", "replace").split("\n"), 1)
            return (
                f"{path}, line {next((n for n, line in lines if any(w in line for w in words)), 1)}"
            )

        if not any(kind in defined for kind in KINDS):
            raise ParameterError(f"{path} defines none of {', '.join(KINDS)}.")
        for kind in (name for name in defined if name.upper() + "S" in KINDS and name.isupper()):
            raise ParameterError(f"{place(kind)}: did you mean {kind}S?")
        for kind, (needed, expected) in KINDS.items():
            if not isinstance(entries := defined.get(kind, {}), dict):
                raise ParameterError(f"{place(kind)}: {kind} must be a dict of name to {expected}.")
            known = getattr(self, kind.lower())
            for name, entry in entries.items():
                origin = place(f'"{name}":', f"'{name}':")
                taken = (*self.methods, *self.members, *DERIVED, *known)
                if not isinstance(name, str) or not name.strip() or name in taken:
                    raise ParameterError(
                        f"{origin}: {name!r} is taken or is no name; choose another."
                    )
                if not _is_valid(entry, needed, kind == "MEMBERS"):
                    raise ParameterError(f"{origin}: {name!r} must be {expected}, got {entry!r}.")
                known[name] = Method(entry, origin=origin) if kind == "METHODS" else entry
                self.own[kind.lower()].append(name)
                self.origins[kind.lower(), name] = origin


def last_layer(vectors: Array) -> Array:
    """The plain embedding, from the layers of length one that are cached for SMART+ anyway."""
    return np.hsplit(vectors, round(float(vectors[0] @ vectors[0])))[0]


def record_member(member: TunedClassifier, queries: Matrix) -> Record:
    """All that a `Pool` reads of a member's fit."""
    return {
        "hits": member.hits_,
        "validation_votes": member.votes_,
        "validation_probabilities": member.probabilities_,
        "probabilities": class_probabilities(member.model_, queries, member.classes_),
        "scores_tried": np.isfinite(member.grid_scores_).sum(),
        "candidates": json.dumps(member.candidates_, default=repr),
        "winner": ", ".join(map(str, member.best_params_.values())),
        "grid_scores": member.grid_scores_,
        "search_seconds": member.search_seconds_,
    }


def record_neighbors(smart: SmartClassifier, queries: Matrix) -> Record:
    rows, k = smart.validation_indices_, max(WIDEST_K, smart.k)
    similarities, indices = smart.finder_.index.most_similar(queries, min(k, len(rows)))
    return {"validation_rows": rows, "similarities": similarities, "indices": indices.astype("i4")}


def record_plus(plus: SmartPlusClassifier, texts: Array) -> Record:
    """All that chapter 08 reads of a fit."""
    answers = {"scores": plus.member_scores(texts), "probabilities": plus.predict_proba(texts)}
    return (
        answers | {"members": list(plus.members_), "classes": plus.classes_} | vars(plus.combiner_)
    )


def _execute(path: Path) -> Record:
    """A file's names. Its functions travel to workers by value; it may import files beside it."""
    if not path.is_file():
        raise ParameterError(f"The extensions file {path.absolute()} does not exist.")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        return runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        cause = getattr(error, "msg", error)
        raise ParameterError(
            f"{located(error) or path}: {type(error).__name__}: {cause}"
        ) from error


def _is_valid(entry: Any, needed: str, with_grid: bool) -> bool:
    if with_grid and isinstance(entry, list | tuple) and len(entry) == 2:
        try:
            entry, _ = entry[0], ParameterGrid(entry[1])
        except (TypeError, ValueError):
            return False
    return hasattr(entry, needed) and not isinstance(entry, type)
