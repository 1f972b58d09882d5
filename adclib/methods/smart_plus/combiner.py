"""From the members' class scores to calibrated probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from adclib.common import Array
from adclib.threads import in_threads

# The prior's standard deviations. A weight's logarithm has a part that all share, and its member's
# own, which is wide so that a few texts can overturn it. A class's bias has little room.
SHARED, OWN, BIAS = 0.7, 1.3, 0.5
MOST_ROWS = 20_000  # more would not change a weight


@dataclass
class Combiner:
    """A softmax over a weighted sum of the members' scores."""

    weights: Array  # (classes, members)
    bias: Array  # (classes,)
    shift: Array  # the part of `bias` that favours rare classes

    def logits(self, scores: Array) -> Array:
        """`scores` is (texts, classes, members)."""
        return np.einsum("ncm,cm->nc", scores, self.weights.astype("f4")) + self.bias

    def probabilities(self, scores: Array) -> Array:
        return special.softmax(self.logits(scores), axis=1)


def cross_fit(stack: Any, members: Any) -> tuple[Combiner, Array]:
    """A combiner of a `Stacking`'s `members`, by name, and each row's probabilities out of fold.

    Both are tempered, so that the top probability out of fold matches how often it is right.
    """
    scores = np.dstack([stack.scores[name] for name in members])
    prior = np.array([stack.priors[name] for name in members])
    codes, usable, sizes = stack.codes, stack.usable, np.log(np.bincount(stack.codes))
    # More classes need a wider margin, and members of which little is expected start less sure.
    prior *= min(3, 0.25 + np.log(len(sizes))) * min(1, prior.sum()) ** 0.6 / prior.sum()

    def learn(rows: Array) -> Combiner:
        rows = rows[usable[rows]][:: 1 + len(rows) // MOST_ROWS]
        return _most_probable(scores[rows], codes[rows], prior, sizes.mean() - sizes)

    trains = [np.arange(len(codes)), *(train for train, _ in stack.folds)]
    whole, *others = in_threads(learn, trains, stack.n_jobs)
    logits = np.empty(scores.shape[:2])
    for other, (_, held) in zip(others, stack.folds, strict=True):
        logits[held] = other.logits(scores[held])
    # Judged out of fold, the final model looks worse than it is; judged on its own rows, better.
    unseen, seen = (_sharpness(z[usable], codes[usable]) for z in (logits, whole.logits(scores)))
    tempered = Combiner(*((unseen * seen) ** 0.5 * part for part in vars(whole).values()))
    return tempered, special.softmax(unseen * logits, axis=1)


def _most_probable(scores: Array, codes: Array, start: Array, rarity: Array) -> Combiner:
    """The most probable weights and biases, under a normal prior around the members' `start`.

    The prior is on the weights' logarithms, so none can be negative. Half of each class's `rarity`
    is then added to its bias: macro-F1 gains more from that than accuracy loses.
    """
    count, classes, members = scores.shape
    deviations = np.repeat([SHARED, OWN, BIAS], [1, members, 1 + classes])
    evidence = np.repeat([1, 0.01, 0.1, 1 / classes], [1, members, 1, classes]) * count / 5
    # Units in which each number's curvature is about 1, which spares L-BFGS most of its steps.
    units, flat = (deviations**-2 + evidence) ** -0.5, scores.reshape(-1, members)

    def unpack(point: Array) -> tuple[Array, Array]:
        shared, own, slope, bias = np.split(point * units, np.cumsum([1, members, 1]))
        return start * np.exp((shared + own).clip(max=10)), (slope - 0.5) * rarity + bias

    def objective(point: Array) -> tuple[float, Array]:
        weights, bias = (part.astype("f4") for part in unpack(point))
        logs = special.log_softmax((flat @ weights).reshape(count, classes) + bias, axis=1)
        errors, away = np.exp(logs), point * units / deviations
        errors[np.arange(count), codes] -= 1
        w, b = errors.ravel() @ flat * weights, errors.sum(axis=0)
        loss = away @ away / 2 - logs[np.arange(count), codes].sum(dtype=float)
        return loss, (np.r_[w.sum(), w, rarity @ b, b] + away / deviations) * units

    best = optimize.minimize(objective, 0 * units, jac=True, method="L-BFGS-B", tol=2e-5)
    weights, bias = unpack(best.x)
    return Combiner(np.tile(weights, (classes, 1)), bias + rarity / 2, rarity / 2)


def _sharpness(logits: Array, codes: Array) -> float:
    """The factor on the logits that makes the top probability the best forecast of a hit."""
    right = logits.argmax(axis=1) == codes
    gaps = (logits - logits.max(axis=1, keepdims=True)).astype("f4")

    def loss(factor: float) -> float:
        """With a prior that keeps a few texts from moving it far from 1."""
        top = (1 / np.exp(float(factor) * gaps).sum(axis=1, dtype=float)).clip(max=1 - 1e-7)
        return 5 * np.log(factor) ** 2 - np.log(np.where(right, top, 1 - top)).sum()

    return optimize.minimize_scalar(loss, bounds=(0.25, 4), options={"xatol": 0.005}).x
