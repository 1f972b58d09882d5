"""From a file to its text, within the limits on size."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import filterfalse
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
    *("cp850", "iso8859-2", "cp866", "koi8-r", "cp874", "cp932", "euc-jp", "cp949", "gb18030"),
    "big5",
)
# chardet takes no prior, and would read a lone £ as the Ł of Windows-1250, which is far rarer.
HEAD_START = {"Windows-1252": 0.03, "cp850": -0.06}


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


def read_text(file: File, encoding: str | None = None) -> tuple[str, str, list[str]]:
    return decode(read_bytes(file), file, encoding)


def decode(data: bytes, name: object, given: str | None = None) -> tuple[str, str, list[str]]:
    """The text, its encoding, and a note with words to check if that is chardet's judgement."""
    encoding = given or _encoding_of(data, name)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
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
    if given or encoding.lower().startswith("utf"):
        return text, encoding, []
    place = next(re.finditer(r"[^\0-\x7f]|$", text)).start()
    words = text[max(place - 15, 0) : place + 25]
    note = f"Read as {encoding}: if {words!r} looks wrong, set {setting('encoding')}."
    return text, encoding, [note]


def _encoding_of(data: bytes, name: object) -> str:
    # chardet weighs only the first 16 KB, so it is shown the top and the lines that are not ASCII.
    lines = io.BytesIO(data)
    top = lines.readlines(200)
    shown = b"".join(top if data.isascii() else [*top, *filterfalse(bytes.isascii, lines)])
    found = chardet.detect_all(shown, True, max_bytes=len(shown) + 1, include_encodings=ENCODINGS)
    best = max(found, key=lambda f: f["confidence"] + HEAD_START.get(str(f["encoding"]), 0))
    encoding = best["encoding"] or ""
    if encoding.lower().startswith("utf"):
        return encoding
    # To chardet, UTF-8 with one stray byte is a code page, which would garble every other accent.
    text = shown.decode(errors="replace")
    is_utf8 = 2 * text.count("\ufffd") <= len(text) - len(text.encode("ascii", "ignore"))
    if not encoding and (b"\0" in shown or not is_utf8):
        raise CorpusError(
            f"{name} is not text ({best['mime_type']}). If it is, set {setting('encoding')}."
        )
    return "utf-8" if is_utf8 else encoding
