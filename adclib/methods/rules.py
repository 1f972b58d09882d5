"""How members earn their weight for a query: SMART's three rules, and its standard relatives.

All are methods of dynamic selection (Cruz, Sabourin and Cavalcanti, 2018). The relatives follow
DESlib 0.3.7, except that equally competent members are ranked by their validation accuracy.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.naive_bayes import MultinomialNB

from adclib.common import Array
from adclib.fast.knn import Knn
from adclib.neighbors.cosine import CosineNeighbors, Region

ALIKE = 0.7  # MCB keeps the neighbours on which more than this share of the votes are the query's
PROFILES = 5  # META-DES also looks at this many documents with like probabilities


@dataclass(eq=False)
class Validated:
    """What the members did on the validation documents. A class is its number."""

    hits: Array  # (documents, members)
    votes: Any = None  # the same shape
    labels: Any = None
    probabilities: Any = None  # (documents, members, classes)
    rows: Any = None  # a function that gives their features, which may take time
    meta_classifiers: dict[int, Any] = field(default_factory=dict)  # by k, once META-DES has run

    @property
    def best_first(self) -> Array:
        """The members in order of their accuracy, which settles ties."""
        return np.argsort(-self.hits.mean(axis=0), kind="stable")


class Evidence(NamedTuple):
    """What is known of some queries. `hits` is (queries, neighbours, members)."""

    hits: Array
    region: Region
    votes: Any
    probabilities: Any
    past: Validated


def _best(competence: Array, past: Validated) -> Array:
    """Weight for the most competent member alone."""
    order = past.best_first
    return np.eye(len(order))[order[competence[:, order].argmax(axis=1)]]


def _accuracy(e: Evidence, counted: Array) -> Array:
    """Each member's share of hits among the neighbours that are `counted` for it."""
    counted = counted & (e.region.similarities > 0)[..., None]
    return (e.hits * counted).sum(axis=1) / counted.sum(axis=1).clip(min=1)


def _or_all(weights: Array) -> Array:
    """Where nobody is competent, everybody votes."""
    return weights + ~weights.any(axis=1, keepdims=True)


def local_hits(e: Evidence) -> Array:
    return e.hits.sum(axis=1)


def lca(e: Evidence) -> Array:
    """The member that is most accurate on the neighbours of the class that it votes for."""
    same_class = e.past.labels[e.region.indices][..., None] == e.votes[:, None]
    return _best(_accuracy(e, same_class), e.past)


def mcb(e: Evidence) -> Array:
    """The member that is most accurate on the neighbours that got votes like the query's."""
    alike = (e.past.votes[e.region.indices] == e.votes[:, None]).mean(axis=2) > ALIKE
    return _best(_accuracy(e, _or_all(alike & (e.region.similarities > 0))[..., None]), e.past)


def knora_e(e: Evidence) -> Array:
    """The members with the longest run of hits, counted from the nearest neighbour."""
    runs = e.hits.cumprod(axis=1).sum(axis=1)
    return runs == runs.max(axis=1, keepdims=True)


def meta_des(e: Evidence) -> Array:
    """The members that a meta-classifier, trained on the validation documents, expects to hit."""
    past, count = e.past, len(e.past.hits)
    if count < 2:  # too little to learn from
        return np.ones(e.votes.shape)
    k, kp = min(e.region.indices.shape[1], count - 1), min(PROFILES, count - 1)
    index = Knn(kp + 1, "euclidean").fit(past.probabilities.reshape(count, -1), np.arange(count))

    def features(region: Region, probabilities: Array, first: int) -> Array:
        """A row per query and member, in tenths. A validation document is its `first` neighbour."""
        similarities, near = (part[:, first : first + k] for part in region)
        like = index.codes_[index.neighbors(probabilities.reshape(len(near), -1))[1]]
        real = (similarities > 0)[..., None]
        hits, support = (
            real * past.hits[near],
            real * past.probabilities[near, :, past.labels[near]],
        )
        parts = hits, support, hits.mean(axis=1, keepdims=True), past.hits[like[:, first:][:, :kp]]
        table = np.hstack([*parts, probabilities.max(axis=2)[:, None]])
        return np.digitize(
            table.swapaxes(1, 2).reshape(-1, table.shape[1]), np.linspace(0.1, 1, 10)
        )

    if k not in past.meta_classifiers:
        rows = past.rows()
        own = CosineNeighbors(k + 1).fit(rows).most_similar(rows)
        X, right = features(own, past.probabilities, 1), past.hits.ravel() > 0.5
        past.meta_classifiers[k] = MultinomialNB().fit(X, right)
    competent = past.meta_classifiers[k].predict(features(e.region, e.probabilities, 0))
    return _or_all(competent.reshape(e.votes.shape))


RULES: dict[str, Callable[[Evidence], Any]] = {
    "vm": lambda e: e.hits.any(axis=1),
    "pa": local_hits,
    "ps": lambda e: np.einsum("qn,qnm->qm", e.region.similarities, e.hits),
}
RELATIVES: dict[str, Callable[[Evidence], Any]] = {
    "OLA": lambda e: _best(local_hits(e), e.past),
    "LCA": lca,
    "MCB": mcb,
    "KNORA-U": lambda e: _or_all(local_hits(e)),
    "KNORA-E": knora_e,
    "META-DES": meta_des,
}


def weigh(
    rule: Any, past: Validated, region: Region, votes: Any = None, probabilities: Any = None
) -> Array:
    """Each member's weight for each query, by a rule's name or a reader's function.

    The largest weight is 1. With no neighbour, hits say nothing, and all are 1.
    """
    near, members = region.similarities > 0, past.hits.shape[1]
    local, earned = past.hits[region.indices] * near[..., None], np.ones((len(near), members))
    known = np.flatnonzero(near.any(axis=1))
    if isinstance(rule, str):
        evidence = Evidence(local, region, votes, probabilities, past)
        earned[known] = (RULES | RELATIVES)[rule](evidence)[known]
        return scaled(earned)
    offered, asked = {"votes": votes, "probabilities": probabilities}, signature(rule).parameters
    for query in known:
        more = {name: offered[name][query] for name in offered if name in asked}
        hits, similarities = 1.0 * local[query, near[query]], region[0][query, near[query]]
        own = np.asarray(rule(hits, similarities, **more))
        if own.shape != (members,) or not (np.isfinite(own) & (own >= 0)).all():
            raise ValueError(
                f"A rule must give each of the {members} members a weight of 0 or more, "
                f"got {own.tolist()}."
            )
        earned[query] = own
    return scaled(earned)


def scaled(weights: Array) -> Array:
    return weights / np.maximum(weights.max(axis=1, keepdims=True), np.finfo(float).tiny)
