"""From a file to its text, within the limits on size."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from bs4 import UnicodeDammit

from adclib.corpora.corpus import CorpusError

MAX_BYTES = 2_000_000_000  # after decompression
MAX_DOCUMENTS = 2_000_000
MAX_CHARACTERS = 10_000_000  # in one document
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}


def check_size(name: object, size: int = 0, documents: int = 0, longest: int = 0) -> None:
    """Refuse input past a limit."""
    if size > MAX_BYTES:
        raise CorpusError(f"{name} holds more than the limit of {MAX_BYTES / 1e9:g} GB.")
    if documents > MAX_DOCUMENTS:
        raise CorpusError(f"{name} holds more than the limit of {MAX_DOCUMENTS:,} documents.")
    if longest > MAX_CHARACTERS:
        raise CorpusError(f"{name} has a document past the limit of {MAX_CHARACTERS:,} characters.")


def is_hidden(path: Path) -> bool:
    """Whether any part of a relative path was left by an operating system or an editor."""
    return any(part.startswith((".", "~$")) or part.lower() in CLUTTER for part in path.parts)


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Name the file in errors from the system and from decompressors."""
    try:
        yield
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise CorpusError(f"{name} could not be read: {error}.") from error


def read_bytes(path: Path, member: str | None = None) -> bytes:
    """A file's decompressed content; from a zip archive, `member` or its only file."""
    with reading(path):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                entry = archive.getinfo(_member(archive, path, member))
                check_size(path, entry.file_size)
                with archive.open(entry) as stream:
                    return _read_stream(stream, path)
        check_size(path, path.stat().st_size)
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            return _read_stream(stream, path)


def read_text(path: Path, member: str | None = None) -> str:
    """Decode UTF-8, UTF-16 with its byte-order mark, or Windows-1252."""
    data = read_bytes(path, member)
    if data in (b"", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE):
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or "\0" in text or decoded.contains_replacement_characters:
        raise CorpusError(
            f"{path} is not text: it has NUL bytes, or is not UTF-8, UTF-16 or Windows-1252."
        )
    return text


def _member(archive: zipfile.ZipFile, path: Path, wanted: str | None) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and not is_hidden(Path(n))]
    matches = [n for n in names if wanted in (None, Path(n).name)]
    if len(matches) != 1:
        raise CorpusError(f"{path} should hold one {wanted or 'file'}, not {len(matches)}.")
    return matches[0]


def _read_stream(stream: IO[bytes], path: Path) -> bytes:
    """Read in pieces, so that a small archive of a huge file is stopped at the limit."""
    pieces, size, line = [], 0, 0
    while piece := stream.read(2**20):
        pieces.append(piece)
        size += len(piece)
        line = 0 if b"\n" in piece or b"\r" in piece else line + len(piece)
        check_size(path, size, longest=line // 6)  # JSON spends 6 bytes on a character
    return b"".join(pieces)
