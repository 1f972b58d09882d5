"""Documents, shortened to fit a table."""

from typing import Any

import pandas as pd
from wcwidth import wrap

from adclib.corpora.corpus import Corpus


def excerpt(text: str, width: int = 160) -> str:
    start = " ".join(text[: 4 * width].split())
    return "".join(wrap(start, width, max_lines=1, placeholder=" …"))


def documents(corpus: Corpus, rows: Any, width: int = 160) -> pd.DataFrame:
    """Some documents' labels and opening words."""
    cells = {"label": corpus.labels[rows], "text": [excerpt(t, width) for t in corpus.texts[rows]]}
    return pd.DataFrame(cells, index=pd.Index(rows, name="document"))
