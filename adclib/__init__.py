"""A study of automatic document classification: SMART, TD-BERT, and what improves on them."""

import ast
import importlib
import inspect
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adclib.corpora.corpus import Corpus
    from adclib.corpora.load import load_corpus
    from adclib.errors import CorpusError
    from adclib.labelling.quality import (
        accuracy_interval,
        class_scores,
        confused_pairs,
        coverage_curve,
        rank_suspects,
        review_threshold,
    )
    from adclib.labelling.selection import suggest_rows
    from adclib.methods.bert import FineTunedBertClassifier
    from adclib.methods.metalazy import MetaLazyClassifier
    from adclib.methods.smart import SmartClassifier
    from adclib.methods.smart_plus.classifier import SmartPlusClassifier, load_model
    from adclib.methods.tuning import TunedClassifier, TunedSvmClassifier
    from adclib.neighbors.cosine import CosineNeighbors
    from adclib.representations.embeddings import SentenceEmbedder
    from adclib.representations.td_bert import TDBertVectorizer
    from adclib.representations.words import bag_of_words
    from adclib.runs.evaluation import evaluate
    from adclib.runs.fitting import Method
    from adclib.runs.results import Results
    from adclib.splits import stratified_folds
    from adclib.stats import (
        bootstrap_interval,
        corrected_t_test,
        friedman,
        holm,
        mcnemar_test,
        mean_ranks,
        paired_t_test,
        q_statistic,
    )
    from adclib.twins import twin_groups
else:

    def __getattr__(name: str) -> Any:
        """Run one of the imports above when its name is first used: all of them take seconds."""
        if name in __all__:
            for node in ast.walk(ast.parse(inspect.getsource(sys.modules[__name__]))):
                if isinstance(node, ast.ImportFrom) and name in (a.name for a in node.names):
                    globals()[name] = getattr(importlib.import_module(node.module), name)
                    return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, "__doc__", "__name__", "__path__"})


__all__ = [
    "Corpus",
    "CorpusError",
    "CosineNeighbors",
    "FineTunedBertClassifier",
    "MetaLazyClassifier",
    "Method",
    "Results",
    "SentenceEmbedder",
    "SmartClassifier",
    "SmartPlusClassifier",
    "TDBertVectorizer",
    "TunedClassifier",
    "TunedSvmClassifier",
    "accuracy_interval",
    "bag_of_words",
    "bootstrap_interval",
    "class_scores",
    "confused_pairs",
    "corrected_t_test",
    "coverage_curve",
    "evaluate",
    "friedman",
    "holm",
    "load_corpus",
    "load_model",
    "mcnemar_test",
    "mean_ranks",
    "paired_t_test",
    "q_statistic",
    "rank_suspects",
    "review_threshold",
    "stratified_folds",
    "suggest_rows",
    "twin_groups",
]
