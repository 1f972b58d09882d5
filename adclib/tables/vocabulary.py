"""The names that people give to columns and to the parts of a split."""

import re
import unicodedata

import regex


def _words(names: str) -> set[str]:
    return set(names.split())


TEXT = _words("text texts texto textos review reviews")
OTHER_TEXT = _words(
    "document documento sentence frase content conteudo message mensagem comment comments "
    "comentario tweet body abstract resumo resenha description descricao reviewtext feedback "
    "commenttext tweettext utterance"
)
LABEL = _words("label labels rotulo rotulos")
CLASS = _words("class classe category categoria")
OTHER_LABEL = _words(
    "sentiment sentimento polarity polaridade topic topico assunto target etiqueta classificacao "
    "intent emotion stance categories"
)
USUAL = TEXT | OTHER_TEXT | LABEL | CLASS | OTHER_LABEL
USUAL |= _words("id title titulo subject question timestamp email sms post")
PARTS = {
    "train": "train|training|trainset|traindata|treino|treinamento",
    "validation": "dev|devel|devset|val|valid|validation|eval|validacao",
    "test": "test|testing|testset|testdata|tst|teste",
}


def plain(name: object) -> str:
    """A name without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", str(name)[:200].casefold()))


def part_of(name: str) -> str | None:
    """The part of a split that a name mentions, as `20news-bydate-train` and `isTest` do."""
    words = set(map(plain, regex.findall(r"\p{Lu}?[\p{Ll}\p{M}]+|\p{Lu}+", name)))
    found = [part for part, names in PARTS.items() if words & set(names.split("|"))]
    return found[0] if len(found) == 1 else None


def is_sentence(cell: str) -> bool:
    """Whether a cell is longer than a column's name tends to be."""
    return len(cell) > 40 or len(cell.split()) > 3
