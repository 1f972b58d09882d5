"""The names that people give to columns and to the parts of a split."""

import re
import unicodedata


def _words(names: str) -> set[str]:
    return set(names.split())


TEXT = {"text", "texts", "texto", "textos", "review", "reviews"}
OTHER_TEXT = _words(
    "document documento sentence frase content conteudo message mensagem comment comments "
    "comentario tweet body abstract resumo resenha description descricao reviewtext feedback "
    "commenttext tweettext utterance"
)
LABEL = {"label", "labels", "rotulo", "rotulos"}
CLASS = {"class", "classe", "category", "categoria"}
OTHER_LABEL = _words(
    "sentiment sentimento polarity polaridade topic topico assunto target etiqueta classificacao "
    "intent emotion stance categories"
)
# These only mark a row as a header.
OTHER = {"id", "title", "titulo", "subject", "question", "timestamp", "email", "sms", "post"}
USUAL = TEXT | OTHER_TEXT | LABEL | CLASS | OTHER_LABEL | OTHER
# Often a table's longest texts, but written after the document and its label.
REPLY = _words("answer answers reply response resolution solution resposta")
NO_TEXT = _words("id ids key code file filename path")
TOTAL = {"total", "totals", "totais", "grandtotal", "totalgeral"}
UNLABELLED = {"unsup", "unlabeled", "unlabelled"}
PARTS = {
    **dict.fromkeys(_words("train training trainset traindata treino treinamento"), "train"),
    **dict.fromkeys(_words("dev devel devset val valid validation eval validacao"), "validation"),
    **dict.fromkeys(_words("test testing testset testdata tst teste"), "test"),
}


def plain(name: object) -> str:
    """A name without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", str(name)[:200].casefold()))


def is_usual(name: str) -> bool:
    return plain(name) in USUAL


def is_short(cell: str) -> bool:
    return len(cell) <= 40 and len(cell.split()) <= 3


def words_in(name: str) -> set[str]:
    """The plain words of a name such as `Agent reply`, `agent_reply` or `agentReply`."""
    words = re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+", unicodedata.normalize("NFC", name))
    return set(map(plain, words))


def part_of(name: str) -> str | None:
    """The part of a split that a name mentions, as `20news-bydate-train` does."""
    found = {PARTS[word] for word in words_in(name) if word in PARTS}
    return found.pop() if len(found) == 1 else None
