"""The table that `explain` returns."""

import numpy as np
import pandas as pd

from adclib.common import Array
from adclib.neighbors.cosine import Region


def explanation(
    names: list[str],
    votes: Array,
    hits: Array,
    weights: Array,
    predictions: Array,
    region: Region,
    first_document: int = 0,
) -> pd.DataFrame:
    """A row per document and member. `region.indices` are positions in the training data."""
    near = region.similarities > 0
    documents = np.repeat(np.arange(len(votes)), len(names))
    similar, neighbors = (
        [part[document, near[document]].tolist() for document in documents] for part in region
    )
    return pd.DataFrame(
        {
            "document": first_document + documents,
            "member": names * len(votes),
            "vote": votes.ravel(),
            "hits": hits.ravel(),
            "weight": weights.ravel(),
            "prediction": predictions[documents],
            "neighbors": neighbors,
            "similarities": similar,
        }
    )
