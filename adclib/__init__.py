"""A study of automatic document classification: SMART, TD-BERT, and what improves on them."""

from adclib.corpora.corpus import Corpus, CorpusError
from adclib.corpora.named import load_corpus
from adclib.methods.bert import FineTunedBertClassifier
from adclib.methods.diversity import q_statistic
from adclib.methods.metalazy import MetaLazyClassifier
from adclib.methods.smart import SmartClassifier
from adclib.methods.smart_plus.classifier import SmartPlusClassifier
from adclib.methods.svm import TunedSvmClassifier
from adclib.neighbors.cosine import CosineNeighbors
from adclib.representations.embeddings import SentenceEmbedder
from adclib.representations.td_bert import TDBertVectorizer
from adclib.representations.words import bag_of_words
from adclib.runs.evaluation import Results, evaluate
from adclib.stats import corrected_t_test, paired_t_test

__all__ = [
    "Corpus",
    "CorpusError",
    "CosineNeighbors",
    "FineTunedBertClassifier",
    "MetaLazyClassifier",
    "Results",
    "SentenceEmbedder",
    "SmartClassifier",
    "SmartPlusClassifier",
    "TDBertVectorizer",
    "TunedSvmClassifier",
    "bag_of_words",
    "corrected_t_test",
    "evaluate",
    "load_corpus",
    "paired_t_test",
    "q_statistic",
]
