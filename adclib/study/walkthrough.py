"""One test document's way through SMART, from the cached fits."""

import numpy as np
import pandas as pd

from adclib.methods.competence import RULES
from adclib.study import tables
from adclib.study.pool_fits import FoldFit


def disputed(fit: FoldFit, k: int) -> int:
    """A position in the test fold where members disagree, with the most distinct weights."""
    votes, weights = fit.stacked("votes"), fit.record.weights(fit.region(k), "ps")
    distinct = 1 + (np.diff(np.sort(weights), axis=1) > 1e-6).sum(axis=1)
    return int(((votes != votes[:, :1]).any(axis=1) * distinct).argmax())


def neighbors(fit: FoldFit, query: int, k: int) -> pd.DataFrame:
    """The query's neighbours, and which members got each one right."""
    similarities, indices = (part[query] for part in fit.region(k))
    found, fold = indices[similarities > 0], fit.fold
    table = pd.DataFrame(fit.stacked("hits")[found].astype(int), columns=list(fit.members))
    table.insert(0, "similarity", similarities[similarities > 0].round(3))
    table.insert(0, "label", fold.classes[fit.record.labels[found]])
    if not fold.corpus.ready_folds:
        texts = fold.texts[0][fit.neighbors["validation_rows"][found]]
        table.insert(0, "text", [tables.excerpt(text, 70) for text in texts])
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="neighbour"))


def ballot(fit: FoldFit, query: int, k: int) -> pd.DataFrame:
    """Each member's vote, and its weight under each rule."""
    weights = {rule: fit.record.weights(fit.region(k), rule)[query].round(3) for rule in RULES}
    votes = fit.fold.classes[fit.stacked("votes")[query]]
    return pd.DataFrame({"vote": votes, **weights}, index=pd.Index(fit.members, name="member"))
