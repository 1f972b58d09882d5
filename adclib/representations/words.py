"""Bags of words: tokens, stop words and TF-IDF as the study defines it."""

import re
import unicodedata
from typing import Any, Self

import regex
import stop_words
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from adclib.common import Matrix, Record, Texts, check_option, check_texts
from adclib.errors import CorpusError

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
ASCII_WORD = re.compile(r"\w\w+")
WORD = regex.compile(rf"({UNSPACED}+)|([\w--{UNSPACED}]{{2,}})", regex.VERSION1)
LANGUAGES = sorted({*stop_words.AVAILABLE_LANGUAGES, "none"})


def tokenize(text: str) -> list[str]:
    """Words of two or more characters; in scripts without spaces, pairs of characters."""
    if text.isascii():  # the same answer, in a third of the time
        return ASCII_WORD.findall(text)
    tokens = []
    for run, word in WORD.findall(unicodedata.normalize("NFC", text)):
        tokens += [word] if word else [run[i : i + 2] for i in range(max(len(run) - 1, 1))]
    return tokens


def stop_words_for(language: str | None) -> list[str] | None:
    """scikit-learn's list for English, the stop-words package's for other languages."""
    if language is None or language == "none":
        return None
    check_option("language", language, LANGUAGES)
    if language == "english":
        return sorted(ENGLISH_STOP_WORDS)
    return sorted({t for word in stop_words.get_stop_words(language) for t in tokenize(word)})


class BagOfWords(TfidfVectorizer):
    """scikit-learn's vectoriser, with errors that name the document or the filter at fault."""

    def fit(self, raw_documents: Texts, y: object = None) -> Self:
        self.fit_transform(raw_documents)
        return self

    def fit_transform(self, raw_documents: Texts, y: object = None) -> Matrix:
        try:
            return super().fit_transform(check_texts(raw_documents))
        except ValueError as error:
            if not re.search("empty vocabulary|no terms remain|than min_df", str(error)):
                raise
            raise CorpusError(
                "The vocabulary is empty: apart from stop words and one-character words, "
                f"no term occurs in at least {self.min_df} of the training documents."
            ) from None

    def transform(self, raw_documents: Texts) -> Matrix:
        return super().transform(check_texts(raw_documents))


def bag_of_words(
    weighting: str = "tfidf", language: str | None = "english", **options: Any
) -> BagOfWords:
    """Return an unfitted vectoriser that drops stop words and terms in one document only.

    Parameters
    ----------
    weighting : {"tfidf", "tf"}
        Sublinear TF-IDF with unit-length rows, or raw counts.
    language : str or None
        Whose stop words to drop, such as "english" or "portuguese". None keeps them.
    **options
        Any `TfidfVectorizer` argument; these override the study's choices.

    Examples
    --------
    >>> bag_of_words().fit(["the red fox", "the red hen"]).get_feature_names_out().tolist()
    ['red']
    """
    check_option("weighting", weighting, ("tfidf", "tf"))
    settings: Record = {"min_df": 2}
    if options.get("analyzer", "word") == "word":
        settings["stop_words"] = stop_words_for(language)
        if "token_pattern" not in options:
            settings |= {"tokenizer": tokenize, "token_pattern": None}
    settings |= {"sublinear_tf": True} if weighting == "tfidf" else {"use_idf": False, "norm": None}
    return BagOfWords(**settings | options)
