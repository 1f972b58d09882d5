"""From the members' class scores to calibrated probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from adclib.common import Array
from adclib.metrics import macro_f1

# The prior's standard deviations: of the log of all weights at once, of each, and of each bias.
OVERALL, EACH, BIAS = 0.7, 1.1, 0.5
SHIFTS = (0.5, 0.25, 0.75, 0, 1)  # the first wins a tie
MOST_ROWS = 20_000  # a few dozen numbers are learnt


@dataclass
class Combiner:
    """A softmax over a weighted sum of the members' scores."""

    weights: Array  # (classes, members)
    bias: Array  # (classes,)
    shift: Array  # the part of `bias` that favours rare classes

    def probabilities(self, scores: Array, shifted: bool = True) -> Array:
        """`scores` is (texts, classes, members)."""
        logits = np.einsum("ncm,cm->nc", scores, self.weights.astype(np.float32)) + self.bias
        return special.softmax(logits if shifted else logits - self.shift, axis=1)


def learn(scores: Array, codes: Array, prior: Array, shares: Array) -> Combiner:
    """Learn from out-of-fold scores, starting from the members' `prior` and the classes' `shares`.

    The result is shifted towards rare classes by the multiple of their log shares that is best for
    macro-F1, then tempered so that the top probability matches how often it is right.
    """
    if len(codes) > MOST_ROWS:
        rows = np.random.RandomState(0).permutation(len(codes))[:MOST_ROWS]
        scores, codes = scores[rows], codes[rows]
    rarity = np.log(shares).mean() - np.log(shares)
    total = min(3, 0.35 + np.log(len(shares)))  # more classes need a wider margin
    weights, bias = _most_probable(scores, codes, total * prior / prior.sum(), -rarity / 2)
    if not len(codes):
        return Combiner(np.tile(weights, (len(bias), 1)), bias, 0 * rarity)
    logits = scores @ weights.astype(np.float32) + bias
    shift = rarity * max(
        SHIFTS, key=lambda s: macro_f1(codes, (logits + s * rarity).argmax(axis=1))
    )
    factor = _sharpness(logits + shift, codes)
    return Combiner(
        factor * np.tile(weights, (len(bias), 1)), factor * (bias + shift), factor * shift
    )


def _most_probable(scores: Array, codes: Array, weights: Array, bias: Array) -> tuple[Array, Array]:
    """The most probable weights and biases, under a normal prior around the given ones.

    The prior is on the weights' logarithms: none can be negative, and a member that is expected to
    matter little can still take over on a few texts' evidence.
    """
    count, classes, members = scores.shape
    flat, rows = scores.reshape(-1, members), np.arange(count)
    precision = np.linalg.inv(OVERALL**2 + EACH**2 * np.eye(members))
    # Units in which each number's curvature is about 1, which spares L-BFGS most of its steps.
    sizes = np.bincount(codes, minlength=classes)
    units = np.r_[np.full(members, 1 + count / 500), 1 / BIAS**2 + sizes / 5] ** -0.5

    def objective(point: Array) -> tuple[float, Array]:
        logs, offsets = np.split(point * units, [members])
        now = weights * np.exp(logs.clip(max=10))
        logits = (flat @ now.astype(np.float32)).reshape(count, classes)
        logits += (bias + offsets).astype(np.float32)
        logits -= logits.max(axis=1, keepdims=True)
        errors = np.exp(logits)
        sums = errors.sum(axis=1)
        errors /= sums[:, None]
        errors[rows, codes] -= 1
        pulls = np.r_[precision @ logs, offsets / BIAS**2]
        loss = (np.log(sums) - logits[rows, codes]).sum(dtype=np.float64)
        gradient = np.r_[errors.ravel() @ flat * now, errors.sum(axis=0)] + pulls
        return loss + pulls @ (point * units) / 2, gradient * units

    options = {"maxiter": 60, "ftol": 1e-5}
    best = optimize.minimize(objective, 0 * units, jac=True, method="L-BFGS-B", options=options)
    logs, offsets = np.split(best.x * units, [members])
    return weights * np.exp(logs), bias + offsets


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
