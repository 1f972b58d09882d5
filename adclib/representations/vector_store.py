"""The disk cache of embeddings: one SQLite file per model and setting, one row per text."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import Any

import numpy as np

from adclib.common import Array, Record, cache_folder

TABLE = "CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, entry BLOB, checksum INTEGER)"


class VectorStore:
    """Vectors by text. Only a hash of each text is stored.

    It never fails: what is damaged counts as missing, and what cannot be written is not kept.
    """

    def __init__(self, *settings: object) -> None:
        self.path = cache_folder("embeddings") / f"{_digest(repr(settings)).hex()}.sqlite"

    def get(self, texts: Iterable[str]) -> dict[str, tuple[Array, bool]]:
        """The known texts' vectors, and whether each text is past the token limit."""
        known = {}

        def read(db: sqlite3.Connection) -> None:
            db.execute("BEGIN")  # one lock for all of the rows
            query = "SELECT CAST(entry AS BLOB), checksum FROM vectors WHERE text = ?"
            for text in texts:
                for entry, checksum in db.execute(query, [key := _digest(text)]):
                    if entry and zlib.crc32(key + entry) == checksum:
                        known[text] = np.frombuffer(entry[:-1], "<f4"), bool(entry[-1])

        self._attempt(read)
        return known

    def put(self, rows: Record) -> None:
        """Store all of the rows or none."""
        values = []
        for text, (vector, cut) in rows.items():
            key, entry = _digest(text), vector.astype("<f4").tobytes() + bytes([int(cut)])
            values.append((key, entry, zlib.crc32(key + entry)))
        self._attempt(lambda db: db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", values))

    def _attempt(self, work: Callable[[sqlite3.Connection], Any]) -> None:
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with closing(sqlite3.connect(self.path, timeout=60)) as db, db:
                    db.execute("PRAGMA synchronous = OFF")  # checksums catch what a crash leaves
                    db.execute(TABLE)
                    work(db)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                    self.path.unlink()


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]
