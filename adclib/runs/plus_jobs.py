"""Chapter 08's jobs: the steps from SMART to SMART+, all from one fit, and their rivals."""

from time import process_time
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from adclib.common import Array
from adclib.methods.competence import Record, Region
from adclib.methods.smart_plus.classifier import SmartPlusClassifier
from adclib.methods.smart_plus.combiner import Combiner, hit_rates
from adclib.methods.training import quiet_convergence
from adclib.neighbors.cosine import CosineNeighbors
from adclib.runs.folds import Fold
from adclib.splits import holdout


def ladder(fold: Fold, estimator: SmartPlusClassifier, k: int, validation: float) -> dict[str, Any]:
    """Predictions after each change. `k` and `validation` are SMART's."""
    (texts, queries), y = fold.texts, fold.y_train
    plus, started = clone(estimator), process_time()
    past = plus.fit_evidence(texts, y)
    fitted = process_time()
    shares = plus.predict_proba(queries)
    seconds = {"fit_seconds": fitted - started, "predict_seconds": process_time() - fitted}

    now, hits, names = plus.panel_.consult(list(queries)), plus.hits_, np.array(list(plus.members_))
    codes, (X, Q) = plus.classes_.searchsorted(y), fold.features
    lexical, everyone = ~np.char.startswith(names, "embedding"), np.ones(len(names), dtype=bool)

    def by_smart_rule(members: Array, rows: Array) -> Array:
        index = CosineNeighbors(min(k, len(rows)), backend=plus.backend).fit(X[rows])
        region = Region(*index.most_similar(Q))
        votes, own = past.votes[rows][:, members], hits[rows][:, members]
        record = Record(codes[rows], own, votes, own, len(plus.classes_))
        return record.shares(now.votes[:, members], record.weights(region, "ps"), region)

    rates = [hit_rates(evidence.region, hits) for evidence in (past, now)]
    flat = Combiner().fit(past.scores, 0 * rates[0], codes, plus.panel_.usable)
    held = holdout(codes, validation, plus.random_state)[1]
    steps = {
        "with more representations": by_smart_rule(lexical, held),
        "with embeddings": by_smart_rule(everyone, held),
        "with hits of every document": by_smart_rule(everyone, np.arange(len(y))),
        "with scores, learnt weights": flat.probabilities(now.scores, 0 * rates[1], shifted=False),
        "with local competence": plus.combiner_.probabilities(now.scores, rates[1], shifted=False),
        "SMART+": shares,
    }
    if lexical.all():
        del steps["with embeddings"]
    return seconds | {
        "steps": list(steps),
        "step_predictions": [plus.classes_[step.argmax(axis=1)] for step in steps.values()],
        "confidence": shares.max(axis=1),
        "members": names,
        "votes": plus.classes_[now.votes],
        "weights": plus.combiner_.weights(rates[1], now.votes).mean(axis=0),
    }


def stacking(fold: Fold, estimator: SmartPlusClassifier) -> dict[str, Any]:
    """`StackingClassifier` on SMART+'s members, representations and inner folds.

    It gives a class that is missing from an inner fold the lowest float as its score, which its
    final model cannot fit. So the classes that SMART+'s inner folds cannot cover are left out.
    """
    texts, queries = map(list, fold.texts)
    panel = estimator.make_panel(texts)
    X, Q = panel.prepare(texts, fold.y_train), panel.represent(queries)
    y, kept = fold.y_train, np.isin(fold.y_train, fold.y_train[~panel.usable], invert=True)
    if len(set(y[kept])) < 2:
        return {"predictions": np.full(len(fold.test), np.bincount(y).argmax())}
    rows, place = np.flatnonzero(kept), np.cumsum(kept) - 1
    splits = [tuple(place[part[kept[part]]] for part in split) for split in panel.splits]

    def on(view: str, member: Any) -> Any:
        """Rows are passed by number, test rows after the training ones."""
        both = (sparse.vstack if sparse.issparse(X[view]) else np.vstack)([X[view], Q[view]])
        return make_pipeline(FunctionTransformer(lambda at: both[at[:, 0]]), clone(member))

    members = [(name, on(*pair)) for name, pair in panel.members.items()]
    model = StackingClassifier(members, cv=[split for split in splits if len(split[1])])
    with quiet_convergence():
        model.fit(rows[:, None], y[rows])
    return {"predictions": model.predict(len(y) + np.arange(len(fold.test))[:, None])}
