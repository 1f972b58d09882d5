"""Whether a text is like the training texts.

This is SMART's own idea: where a text has no close training texts, no member is known to be
competent.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from adclib.common import Array, Matrix
from adclib.methods.smart_plus.ensemble import Views
from adclib.neighbors.cosine import CosineNeighbors

NEIGHBOURS = 3  # one alone may be a stray text
MARKED = 0.06  # of the training texts, out of fold; then about one new ordinary text in twenty
STRAY = 0.25  # of the median score: training texts under it are themselves unlike the rest


@dataclass
class Familiarity:
    """A score that falls with the distance to the nearest training texts of the predicted class,
    and a little with the confidence and with the share of the text that the training texts hold.
    """

    rows: Any  # the training texts' embeddings, if the model has any
    codes: Any
    limit: float = 1  # the score for which familiarity is a half

    def calibrate(self, stack: Any, shares: Array, backend: str) -> Array:
        """Set the limit from a `Stacking`'s texts, judged by the other folds; return theirs."""
        scores = _evidence(stack.known_share("characters"), shares)
        for train, held in stack.folds if self.rows is not None else ():
            others = Familiarity(self.rows[train], self.codes[train])
            scores[held] /= others._distances(self.rows[held], shares[held], backend)
        ordinary = scores[stack.usable] if stack.usable.any() else scores
        ordinary = ordinary[ordinary >= STRAY * np.median(ordinary)]
        self.limit = max(np.quantile(ordinary, MARKED, method="weibull"), 1e-9)
        return self._scaled(scores)

    def of(self, X: Views, shares: Array, backend: str) -> Array:
        scores = _evidence(known_share(X["characters"]), shares)
        if self.rows is not None:
            scores /= self._distances(X["uncentred"], shares, backend)
        return self._scaled(scores)

    def _scaled(self, scores: Array) -> Array:
        return np.interp(scores / self.limit, [0, 1, 1.25], [0, 0.5, 1])

    def _distances(self, queries: Array, shares: Array, backend: str) -> Array:
        distances, predicted = np.ones(len(queries)), shares.argmax(axis=1)
        for code in np.intersect1d(predicted, self.codes):
            own, asking = self.rows[self.codes == code], predicted == code
            index = CosineNeighbors(min(NEIGHBOURS, len(own)), backend=backend).fit(own)
            distances[asking] = index.kneighbors(queries[asking])[0].mean(axis=1)
        return distances + 1e-3


def known_share(rows: Matrix) -> Array:
    """How much of each new text's row in a view is terms that training texts hold."""
    return rows.power(2).sum(axis=1)


def _evidence(known: Array, shares: Array) -> Array:
    return known**0.5 * shares.max(axis=1) ** 0.25
