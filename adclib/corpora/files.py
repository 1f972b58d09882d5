"""From a file to its text, within the limits on size."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import chardet

from adclib.corpora.errors import CorpusError, setting

File: TypeAlias = Path | zipfile.Path
Listing: TypeAlias = dict[PurePath, File]  # by their paths within a folder or archive

MAX_BYTES = 2_000_000_000  # after decompression
MAX_DOCUMENTS = 2_000_000
MAX_CHARACTERS = 10_000_000  # in one document
MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 100_000_000
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *("cp1252", "iso8859-1", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("koi8-r", "cp874", "cp932", "euc-jp", "cp949", "gb18030", "big5"),
)
# A few accents fit several code pages equally well; Windows-1252 is by far the commonest.
HEAD_START = {"Windows-1252": 0.03}


def check_size(
    name: object, size: int = 0, documents: int = 0, longest: int = 0, columns: int = 0
) -> None:
    """Refuse input past a limit."""
    if size > MAX_BYTES:
        raise CorpusError(f"{name} holds more than the limit of {MAX_BYTES / 1e9:g} GB.")
    if documents > MAX_DOCUMENTS:
        raise CorpusError(f"{name} holds more than the limit of {MAX_DOCUMENTS:,} documents.")
    if longest > MAX_CHARACTERS:
        raise CorpusError(f"{name} has a document past the limit of {MAX_CHARACTERS:,} characters.")
    if columns > MAX_COLUMNS or columns * documents > MAX_CELLS:
        raise CorpusError(
            f"{name} holds more than the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells."
        )


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Name the file in errors from the system and from decompressors."""
    try:
        yield
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.error) as error:
        raise CorpusError(f"{name} could not be read: {error}.") from error


def plain_name(file: File | PurePath) -> PurePath:
    """A file's name without the extension of its compression."""
    name = PurePath(file.name)
    return PurePath(name.stem) if name.suffix.lower() in (*OPENERS, ".zip") else name


def kind(file: File | PurePath) -> str:
    """The extension that names a file's format."""
    return plain_name(file).suffix.lower()


def listing(path: Path) -> Listing:
    """The files of a folder or zip archive, without those left by a system or an editor."""
    found: Listing
    with reading(path):
        if path.is_dir():
            found = {p.relative_to(path): p for p in path.rglob("*") if p.is_file()}
        elif path.suffix.lower() == ".zip":
            root = zipfile.Path(path)
            entries = [entry for entry in root.root.infolist() if not entry.is_dir()]
            check_size(path, sum(entry.file_size for entry in entries))
            found = {PurePath(entry.filename): root / entry.filename for entry in entries}
        else:
            return {PurePath(path.name): path}
    return {
        name: found[name]
        for name in sorted(found)
        if not any(part.startswith((".", "~$")) or part.lower() in CLUTTER for part in name.parts)
    }


def read_bytes(file: File) -> bytes:
    """A file's content, decompressed in pieces so that a huge one is stopped at the limit."""
    pieces, size, line = [], 0, 0
    with reading(file), file.open("rb") as stored:
        check_size(file, file.stat().st_size if isinstance(file, Path) else 0)
        opener = OPENERS.get(PurePath(file.name).suffix.lower())
        stream = opener(stored) if opener else stored
        while piece := stream.read(2**20 if opener else -1):
            pieces.append(piece)
            size += len(piece)
            ended = b"\n" in piece or b"\r" in piece or kind(file) == ".json"
            line = 0 if ended else line + len(piece)
            check_size(file, size, longest=line // 6)  # JSON Lines spend 6 bytes on a character
    return b"".join(pieces)


def read_text(file: File, encoding: str | None = None) -> tuple[str, str]:
    """A file's text, and its encoding."""
    return decode(read_bytes(file), file, encoding)


def decode(data: bytes, name: object, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that it was read in: the one given, or the one chardet finds."""
    encoding = encoding or _encoding_of(data, name)
    try:
        return data.decode(encoding).removeprefix("\ufeff"), encoding
    except LookupError:
        raise CorpusError(
            f"{setting('encoding')} is {encoding!r}; expected a name like utf-8 or windows-1252."
        ) from None
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
        line = 1 + (before.count("\n") or before.count("\r"))
        raise CorpusError(
            f"Line {line:,} of {name} is not {encoding}, after {before[-20:]!r}: correct it there. "
            f"If the whole file has another encoding, set {setting('encoding')}."
        ) from None


def is_unicode(encoding: str) -> bool:
    """Unicode shows itself; any other encoding is a judgement from the letters' frequencies."""
    return bool(re.match("utf", encoding, re.IGNORECASE))


def _encoding_of(data: bytes, name: object) -> str:
    if data.isascii() and b"\0" not in data:  # spares a folder a call per file
        return "utf-8"
    found = chardet.detect_all(data, True, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    best = max(found, key=lambda f: f["confidence"] + HEAD_START.get(str(f["encoding"]), 0))
    encoding = best["encoding"]
    if encoding and is_unicode(encoding):
        return encoding
    # UTF-8 with a stray byte must be refused, since a code page would garble its other accents.
    text = data.decode(errors="replace")
    is_utf8 = 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))
    if not encoding and (b"\0" in data or not is_utf8):
        raise CorpusError(
            f"{name} is not text ({best['mime_type']}). If it is, set {setting('encoding')}."
        )
    return "utf-8" if is_utf8 else str(encoding)
