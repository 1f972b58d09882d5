"""From the members' class scores to calibrated probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from adclib.common import Array
from adclib.methods.smart_plus.terms import Run
from adclib.metrics import macro_f1
from adclib.splits import Split

# The prior's standard deviations. A weight's logarithm is a sum of four parts: one shared by all,
# its member's, its member's in proportion to the class's rarity, and its own. A bias has two.
OVERALL, MEMBER, BY_RARITY, OWN = 0.7, 1.3, 0.3, 0.25
BIAS_BY_RARITY, OWN_BIAS = 0.5, 0.5
SHIFTS = (0.5, 0.25, 0.75, 0, 1)  # the first wins a tie
MOST_ROWS = 20_000


@dataclass
class Combiner:
    """A softmax over a weighted sum of the members' scores."""

    weights: Array  # (classes, members)
    bias: Array  # (classes,)
    shift: Array  # the part of `bias` that favours rare classes

    def logits(self, scores: Array) -> Array:
        """`scores` is (texts, classes, members)."""
        return np.einsum("ncm,cm->nc", scores, self.weights.astype(np.float32)) + self.bias

    def probabilities(self, scores: Array, shifted: bool = True) -> Array:
        return special.softmax(self.logits(scores) - (not shifted) * self.shift, axis=1)


def cross_fit(
    scores: Array, codes: Array, usable: Array, prior: Array, splits: list[Split], run: Run
) -> tuple[Combiner, Array]:
    """A combiner of all the usable rows, and each row's probabilities from the other folds' rows.

    Both are tempered, so that the top probability out of fold matches how often it is right.
    """
    sizes = np.log(np.bincount(codes))

    def learn(rows: Array) -> Combiner:
        rows = np.random.RandomState(0).permutation(rows[usable[rows]])[:MOST_ROWS]
        return _learn(scores[rows], codes[rows], prior, sizes.mean() - sizes)

    whole, *others = run(learn, [np.arange(len(codes)), *(train for train, _ in splits)])
    logits = np.empty(scores.shape[:2])
    for other, (_, held) in zip(others, splits, strict=True):
        logits[held] = other.logits(scores[held])
    # Judged out of fold, the final model looks worse than it is; judged on its own rows, better.
    unseen, seen = (_sharpness(z[usable], codes[usable]) for z in (logits, whole.logits(scores)))
    factor = (unseen * seen) ** 0.5
    tempered = Combiner(factor * whole.weights, factor * whole.bias, factor * whole.shift)
    return tempered, special.softmax(unseen * logits, axis=1)


def _learn(scores: Array, codes: Array, prior: Array, rarity: Array) -> Combiner:
    """Learn the weights, then shift by the multiple of the rarity that is best for macro-F1."""
    # More classes need a wider margin, and a panel of which little is expected starts less sure.
    total = min(3, 0.25 + np.log(len(rarity))) * min(1, prior.sum()) ** 0.6
    weights, bias = _most_probable(scores, codes, total * prior / prior.sum(), rarity)
    logits, shift = Combiner(weights, bias, 0 * rarity).logits(scores), SHIFTS[0]
    if len(codes):
        shift = max(SHIFTS, key=lambda s: macro_f1(codes, (logits + s * rarity).argmax(axis=1)))
    return Combiner(weights, bias + shift * rarity, shift * rarity)


def _most_probable(scores: Array, codes: Array, start: Array, rarity: Array) -> tuple[Array, Array]:
    """The most probable weights and biases, under a normal prior around the members' `start`.

    The prior is on the weights' logarithms: none can be negative, and a member that is expected to
    matter little can still take over on a few texts' evidence.
    """
    count, classes, members = scores.shape
    by_class, rows = np.ascontiguousarray(scores.transpose(1, 0, 2)), np.arange(count)
    sizes = np.bincount(codes, minlength=classes)
    # For each part: its deviation, and the texts that bear on each of its numbers.
    parts: list[tuple[float, Any]] = [
        (OVERALL, [count]),
        (MEMBER, np.full(members, count / 100)),
        (BY_RARITY, np.full(members, count / 10)),
        (OWN, np.repeat(sizes / 4, members)),
        (BIAS_BY_RARITY, [count / 10]),
        (OWN_BIAS, sizes),
    ]
    ends = np.cumsum([len(texts) for _, texts in parts])[:-1]
    deviations = np.concatenate([np.full(len(texts), sd) for sd, texts in parts])
    # Units in which each number's curvature is about 1, which spares L-BFGS most of its steps.
    units = (deviations**-2 + np.concatenate([texts for _, texts in parts]) / 5) ** -0.5

    def unpack(point: Array) -> tuple[Array, Array]:
        overall, member, by_rarity, own, slope, bias = np.split(point * units, ends)
        logs = overall + member + rarity[:, None] * by_rarity + own.reshape(classes, members)
        return start * np.exp(logs.clip(max=10)), (slope - 0.5) * rarity + bias

    def objective(point: Array) -> tuple[float, Array]:
        weights, bias = (part.astype(np.float32) for part in unpack(point))
        logits = (by_class @ weights[:, :, None])[:, :, 0] + bias[:, None]
        logits -= logits.max(axis=0)
        errors = np.exp(logits)
        sums = errors.sum(axis=0)
        errors /= sums
        errors[codes, rows] -= 1
        w, b = (errors[:, None, :] @ by_class)[:, 0] * weights, errors.sum(axis=1)
        gradient = np.r_[w.sum(), w.sum(axis=0), rarity @ w, w.ravel(), rarity @ b, b]
        away = point * units / deviations
        loss = (np.log(sums) - logits[codes, rows]).sum(dtype=np.float64) + away @ away / 2
        return loss, (gradient + away / deviations) * units

    options = {"maxiter": 60, "ftol": 2e-5}
    best = optimize.minimize(objective, 0 * units, jac=True, method="L-BFGS-B", options=options)
    return unpack(best.x)


def _sharpness(logits: Array, codes: Array) -> float:
    """The factor on the logits that makes the top probability the best forecast of a hit."""
    right = logits.argmax(axis=1) == codes
    gaps = (logits - logits.max(axis=1, keepdims=True)).astype(np.float32)

    def loss(factor: float) -> float:
        top = (1 / np.exp(float(factor) * gaps).sum(axis=1, dtype=np.float64)).clip(max=1 - 1e-7)
        return 5 * np.log(factor) ** 2 - np.log(np.where(right, top, 1 - top)).sum()

    options = {"xatol": 0.005}
    return optimize.minimize_scalar(loss, bounds=(0.25, 4), method="bounded", options=options).x


def doubt(quick: Array, full: Array) -> float:
    """The confidence from which the `quick` probabilities may stand in for the `full` ones.

    By the full ones' own account, that must add at most 1.5% to the errors or one error in a
    thousand texts. One error is added for luck, so that a small sample allows no shortcut.
    """
    confidence, best = quick.max(axis=1), full.max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    lost = (best - full[np.arange(len(full)), quick.argmax(axis=1)])[order].cumsum()
    safe = np.count_nonzero(lost + 1 <= max(0.015 * (1 - best).sum(), len(full) / 1_000))
    return float(confidence[order[safe - 1]]) if safe else 1.0
