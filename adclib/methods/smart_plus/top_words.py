"""The words of a text that speak most for its label."""

from collections import Counter

import numpy as np

from adclib.common import Array, Matrix
from adclib.methods.smart_plus.panel import Panel
from adclib.methods.smart_plus.terms import BLANK, ROW_BITS, VIEWS, Spans, blocks, folded, terms

LEAST = 0.15  # of the best word's worth; below it come mostly "the" and "my"


def top_words(
    panel: Panel, weights: Array, texts: list[str], X: dict[str, Matrix], labels: Array, n: int
) -> list[list[str]]:
    """Each text's best `n`, given the combiner's weights, the word views and the labels' codes."""
    worth, found = {view: _worth(panel, weights, view, X[view], labels) for view in VIEWS}, []
    for rows in blocks(texts):
        for sums in _by_word(panel, texts[rows], {view: worth[view][rows] for view in VIEWS}):
            best = [pair for pair in sums.most_common() if not BLANK.fullmatch(pair[0])][:n]
            found.append([word for word, value in best if value > max(0, LEAST * best[0][1])])
    return found


def _worth(panel: Panel, weights: Array, view: str, X: Matrix, labels: Array) -> Matrix:
    """How much more each term adds to the logit of its text's label than to the average class's."""
    classes, leaning = labels.repeat(np.diff(X.indptr)), np.zeros(X.nnz)
    distinct, places = np.unique(X.indices, return_inverse=True)
    for number, (name, member) in enumerate(panel.members.items()):
        if panel.views[name] == view:
            own = member.weights[X.indices, classes] - member.weights[distinct].mean(axis=1)[places]
            leaning += own * weights[classes, number] / panel.spreads[name]
    return type(X)((X.data * leaning, X.indices, X.indptr), X.shape)


def _by_word(panel: Panel, texts: list[str], worth: dict[str, Matrix]) -> list[Counter[str]]:
    """Spread each term's worth over its characters and sum by word, so that every view counts."""
    spans = Spans([folded(text) for text in texts])
    steps = np.zeros(len(spans.text) + 1)
    for view, found in terms(texts):
        columns = panel.words.vocabularies[view].find(found.keys >> ROW_BITS)
        rows, starts, ends, columns = (part[columns >= 0] for part in (*found[1:], columns))
        if len(rows):
            cells = rows * worth[view].shape[1] + columns
            _, cell, times = np.unique(cells, return_inverse=True, return_counts=True)
            each = worth[view][rows, columns] / times[cell] / (ends - starts)
            steps += np.bincount(starts, each, len(steps)) - np.bincount(ends, each, len(steps))
    totals, (starts, ends) = np.append(0, steps.cumsum().cumsum()), spans.tokens()
    sums: list[Counter[str]] = [Counter() for _ in texts]
    values = (totals[ends] - totals[starts]).round(4).tolist()
    for row, start, end, value in zip(spans.rows[starts], starts, ends, values, strict=True):
        sums[row][spans.text[start:end]] += value
    return sums
