from .corpora.corpus import Corpus
from .corpora.load import load_corpus
from .errors import CorpusError
from .labelling.quality import (
    accuracy_interval,
    class_scores,
    confused_pairs,
    coverage_curve,
    rank_suspects,
    review_threshold,
)
from .labelling.selection import suggest_rows
from .methods.bert import FineTunedBertClassifier
from .methods.metalazy import MetaLazyClassifier
from .methods.smart import SmartClassifier
from .methods.smart_plus.classifier import SmartPlusClassifier, load_model
from .methods.tuning import TunedClassifier, TunedSvmClassifier
from .neighbors.cosine import CosineNeighbors
from .representations.embeddings import SentenceEmbedder
from .representations.td_bert import TDBertVectorizer
from .representations.words import bag_of_words
from .runs.evaluation import evaluate
from .runs.fitting import Method
from .runs.results import Results
from .splits import stratified_folds
from .stats import (
    bootstrap_interval,
    corrected_t_test,
    friedman,
    holm,
    mcnemar_test,
    mean_ranks,
    paired_t_test,
    q_statistic,
)
from .twins import twin_groups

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
