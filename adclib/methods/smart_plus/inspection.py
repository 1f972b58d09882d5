"""Looking inside a fitted SMART+: a text's strongest words, and the members' votes."""

from typing import Any

import numpy as np
import pandas as pd
import regex

from adclib.common import Array
from adclib.methods.explanation import explanation
from adclib.methods.smart_plus.terms import folded
from adclib.neighbors.cosine import CosineNeighbors, Region
from adclib.representations.words import UNSPACED

# Unknown signs after a word, so that it weighs by its rarity, as it does in a text.
FILLER = " " + "".join(map(chr, range(0xE000, 0xE010)))
LEAST = 0.15  # of the best word's worth; below it come mostly "the" and "my"
# A word or an emoji. Without spaces: two signs, or in Thai and Lao three letters with their vowels.
PIECE = regex.compile(
    rf"(?<![\w--{UNSPACED}])[\w--{UNSPACED}]+|\p{{So}}"
    r"|(?<![เ-ไເ-ໄ])([เ-ไເ-ໄ]?[ก-ฮກ-ຮ][\p{M}ะาະາ]*+){3}([ก-ฮກ-ຮ](?![\p{M}ะาະາ]))?"
    rf"|([{UNSPACED}--[\p{{M}}\p{{Thai}}\p{{Lao}}]]\p{{M}}*+){{2}}",
    regex.VERSION1,
)


def top_words(plus: Any, texts: Array, n: int) -> list[list[str]]:
    """A word's worth is what it adds to the label's logit, when the word members read it alone."""
    labels = plus.predict_proba(texts).argmax(axis=1)
    pieces = [list(PIECE.finditer(folded(text), overlapped=True)) for text in texts]
    words = np.array(["", *{piece[0] for own in pieces for piece in own}], object)
    scores = plus.ensemble_.word_scores(words + FILLER, plus.n_jobs)[0]
    logits = scores @ plus.combiner_.weights[0, : scores.shape[2]]
    worth, found = dict(zip(words, logits - logits[0], strict=True)), []
    for own, label in zip(pieces, labels, strict=True):
        ranked = sorted(
            ((worth[p[0]][label], p[0], range(*p.span())) for p in own), key=lambda p: -p[0]
        )
        best: dict[str, range] = {}
        for value, word, span in ranked:
            if len(best) == n or value <= max(0, LEAST * ranked[0][0]):
                break
            if all(map(set(span).isdisjoint, best.values())):
                best[word] = span
        found.append(list(best))
    return found


def explain(plus: Any, texts: Array) -> pd.DataFrame:
    labels, ensemble = plus.predict(texts), plus.ensemble_
    X = ensemble.all_views(texts)
    votes, region = ensemble.scores(X).argmax(axis=1), Region(*np.zeros((2, len(texts), 0), int))
    rows = getattr(ensemble.members.get("embedding_nearest"), "rows", vars(plus).get("word_rows_"))
    if rows is not None:
        index = CosineNeighbors(min(plus.k, rows.shape[0]), backend=plus.backend).fit(rows)
        region = index.most_similar(X.get("embedding", X["words"]))
    weights = np.take_along_axis(plus.combiner_.weights, votes, axis=0)
    names, hits = list(ensemble.members), region.sum(plus.hits_)
    return explanation(names, plus.classes_[votes], hits, weights, labels, region)
