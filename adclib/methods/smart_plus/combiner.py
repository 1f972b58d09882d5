"""From the members' class scores to calibrated probabilities."""

from typing import Self

import numpy as np
from scipy import optimize, special

from adclib.common import Array
from adclib.metrics import macro_f1
from adclib.neighbors.region import Region

START = 0.2  # every member's weight before any evidence
# How strongly the weights are held to START, to each other across classes, and the biases to 0.
SHRINK, TIE, BIAS = 10, 30, 1
SHIFTS = (0, 0.25, 0.5, 0.75, 1)


def hit_rates(region: Region, hits: Array) -> Array:
    """Each member's hit rate among the neighbours, by similarity: (queries, members).

    The member's overall rate counts as one more neighbour, and stands in when there is none.
    """
    total = region.similarities.clip(min=0).sum(axis=1, keepdims=True)
    return (region.sum(hits, by_similarity=True) + hits.mean(axis=0)) / (total + 1)


class Combiner:
    """A softmax over weighted sums of the members' scores.

    A member's weight has a part per class, held close to its mean over classes, and a part
    proportional to its local hit rate. Neither is negative. The result is shifted towards rare
    classes by a multiple of the log prior chosen for macro-F1, then tempered so that the top
    probability matches how often it is right.
    """

    def fit(self, scores: Array, rates: Array, codes: Array, usable: Array) -> Self:
        """Learn from out-of-fold scores; `usable` marks rows whose class the members had seen."""
        self.log_prior = np.log(np.bincount(codes) / len(codes))
        self._learn(scores[usable], rates[usable].astype(np.float32), codes[usable])
        logits, codes = self._logits(scores, rates)[usable], codes[usable]
        self.shift, self.sharpness = 0.0, 1.0
        if len(codes):
            picks = {shift: (logits - shift * self.log_prior).argmax(axis=1) for shift in SHIFTS}
            self.shift = max(SHIFTS, key=lambda shift: macro_f1(codes, picks[shift]))
            self.sharpness = _sharpness(logits - self.shift * self.log_prior, codes)
        return self

    def weights(self, rates: Array, votes: Array) -> Array:
        """Each member's weight for the class that it votes for: (queries, members)."""
        return np.take_along_axis(self.by_class, votes, axis=0) + self.local * rates

    def probabilities(self, scores: Array, rates: Array, shifted: bool = True) -> Array:
        logits = self._logits(scores, rates) - shifted * self.shift * self.log_prior
        return special.softmax(self.sharpness * logits, axis=1)

    def _logits(self, scores: Array, rates: Array) -> Array:
        local = (self.local * rates).astype(np.float32)
        by_class = np.einsum("ncm,cm->nc", scores, self.by_class.astype(np.float32))
        return by_class + np.einsum("ncm,nm->nc", scores, local) + self.bias

    def _learn(self, scores: Array, rates: Array, codes: Array) -> None:
        count, classes, members = scores.shape
        rows, usual = np.arange(count), rates.sum(axis=0, dtype=np.float64) / max(count, 1)

        def unpack(flat: Array) -> None:
            self.bias, self.local, weights = np.split(flat, [classes, classes + members])
            self.by_class = weights.reshape(classes, members)

        def objective(flat: Array) -> tuple[float, Array]:
            unpack(flat)
            logs = special.log_softmax(self._logits(scores, rates), axis=1)
            errors = np.exp(logs, dtype=np.float32)
            errors[rows, codes] -= 1
            mean = self.by_class.mean(axis=0)
            off, apart = mean + self.local * usual - START, self.by_class - mean
            penalty = SHRINK * off @ off + TIE * np.vdot(apart, apart)
            penalty += BIAS * (self.bias @ self.bias + self.local @ self.local)
            local = (np.einsum("ncm,nc->nm", scores, errors) * rates).sum(axis=0, dtype=np.float64)
            by_class = np.einsum("ncm,nc->cm", scores, errors)
            gradients = [
                errors.sum(axis=0, dtype=np.float64) + BIAS * self.bias,
                local + SHRINK * off * usual + BIAS * self.local,
                (by_class + SHRINK * off / classes + TIE * apart).ravel(),
            ]
            return penalty / 2 - logs[rows, codes].sum(), np.concatenate(gradients)

        start = np.r_[np.zeros(classes + members), np.full(classes * members, START)]
        bounds = optimize.Bounds(np.where(np.arange(len(start)) < classes, -np.inf, 0), np.inf)
        best = optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 200}
        )
        unpack(best.x)


def _sharpness(logits: Array, codes: Array) -> float:
    """The factor on the logits that makes the top probability the best forecast of a hit."""
    right = logits.argmax(axis=1) == codes

    def loss(factor: float) -> float:
        top = special.softmax(factor * logits, axis=1).max(axis=1).clip(1e-9, 1 - 1e-9)
        return 5 * np.log(factor) ** 2 - np.log(np.where(right, top, 1 - top)).sum()

    return float(optimize.minimize_scalar(loss, bounds=(0.25, 4), method="bounded").x)
