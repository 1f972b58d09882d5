"""The disk cache of embeddings: one SQLite file per model and setting, one row per text."""

import hashlib
import sqlite3
from collections.abc import Iterable

import numpy as np

from adclib.common import Array, cache_folder


class VectorStore:
    """Vectors by text. Only a hash of each text is stored."""

    def __init__(self, *settings: object) -> None:
        folder = cache_folder("embeddings")
        folder.mkdir(parents=True, exist_ok=True)
        name = _digest(repr(settings)).hex()
        self._db = sqlite3.connect(folder / f"{name}.sqlite", timeout=600)
        self._db.execute(
            "CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB, long INTEGER)"
        )

    def get(self, text: str) -> tuple[Array, bool] | None:
        """A text's vector, and whether the text is past the model's token limit."""
        query = "SELECT vector, long FROM vectors WHERE text = ?"
        row = self._db.execute(query, (_digest(text),)).fetchone()
        return row and (np.frombuffer(row[0], dtype="<f4"), bool(row[1]))

    def put(self, rows: Iterable[tuple[str, Array, bool]]) -> None:
        """Store all of the rows or none."""
        values = [(_digest(t), v.astype("<f4").tobytes(), int(long)) for t, v, long in rows]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", values)

    def close(self) -> None:
        self._db.close()


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
