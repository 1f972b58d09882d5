"""From a file to its bytes and its text, within the limits on size."""

import bz2
import gzip
import lzma
import re
import zipfile
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import chardet

from adclib.errors import CorpusError, reading, setting

File = Path | zipfile.Path
Listing = dict[PurePath, File]  # by their paths within a folder or archive

LIMITS = {
    "bytes": 2_000_000_000,  # after decompression
    "documents": 2_000_000,
    "characters": 10_000_000,  # in one document
    "columns": 16_384,  # as in Excel
    "cells": 100_000_000,
}
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CLUTTER = re.compile(r"\.|~\$|(thumbs\.db|desktop\.ini|__macosx)$", re.IGNORECASE)
ASCII_LINE = re.compile(rb"(?m)^[\1-\t\v-\x7f]*\n")
# What spreadsheets save. Offered more, such as the cp850 of DOS, chardet misreads English.
ENCODINGS = (
    "utf-16 utf-16-le utf-16-be utf-32 utf-8 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 "
    "cp1257 mac-roman iso8859-2 cp866 koi8-r cp874 cp932 euc-jp cp949 gb18030 big5"
)


def check_size(name: object, **sizes: int) -> None:
    """Refuse input past one of the `LIMITS`."""
    sizes["cells"] = sizes.get("documents", 0) * sizes.get("columns", 0)
    for what, size in sizes.items():
        if size > LIMITS[what]:
            raise CorpusError(f"{name} is past the limit of {LIMITS[what]:,} {what}.")


def plain_name(file: File | PurePath) -> PurePath:
    """A file's name without the extension of its compression."""
    return PurePath(re.sub(r"(?i)\.(gz|bz2|xz|zip)$", "", file.name))


def format_of(file: File | PurePath) -> str:
    """The extension that names a file's format."""
    return plain_name(file).suffix.lower()


def listing(path: Path) -> Listing:
    """The files of a folder or zip archive, without those left by a system or an editor."""
    found: Listing = {}
    with reading(path):
        if path.is_dir():
            found = {p.relative_to(path): p for p in path.rglob("*") if p.is_file()}
        elif path.suffix.lower() == ".zip":
            root = zipfile.Path(path)
            check_size(path, bytes=sum(entry.file_size for entry in root.root.infolist()))
            for entry in root.root.infolist():
                name = entry.filename
                with suppress(UnicodeError):  # macOS writes UTF-8 without marking it so
                    name = name.encode("cp437").decode()
                if not entry.is_dir():
                    found[PurePath(name)] = root / entry.filename
        else:
            return {PurePath(path.name): path}
    return {name: found[name] for name in sorted(found) if not any(map(CLUTTER.match, name.parts))}


def read_bytes(file: File) -> bytes:
    """A file's content, decompressed no further than the limit."""
    with reading(file), file.open("rb") as stored:
        opener = OPENERS.get(PurePath(file.name).suffix.lower())
        data = (opener(stored) if opener else stored).read(LIMITS["bytes"] + 1)
    check_size(file, bytes=len(data))
    return data


def read_text(name: File, given: str | None) -> tuple[str, str, list[str]]:
    """The text, its encoding, and a note with words to check if that is chardet's judgement."""
    data = read_bytes(name)
    encoding = given or _encoding_of(data)
    if not encoding:
        raise CorpusError(f"{name} is not text. If it is, set {setting('encoding')}.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise CorpusError(
            f"{setting('encoding')} is {encoding!r}; expected a name like utf-8 or windows-1252."
        ) from None
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace")
        line = len(f"{before}.".splitlines())
        raise CorpusError(
            f"Line {line:,} of {name} is not {encoding}, after {before[-20:]!r}: correct it there. "
            f"If the whole file has another encoding, set {setting('encoding')}."
        ) from None
    if given or encoding.lower().startswith("utf"):
        return text, encoding, []
    words = next(re.finditer(r".{0,15}[^\0-\x7f].{0,24}|$", text))[0]
    note = f"Read {name.name} as {encoding}: if {words!r} looks wrong, set {setting('encoding')}."
    return text, encoding, [note]


def _encoding_of(data: bytes) -> str | None:
    """UTF-8 stays UTF-8 with a stray byte: as a code page, its every accent would be garbled."""
    text = data.decode(errors="ignore")
    stray = len(data) - len(text.encode())
    is_utf8 = not stray or stray <= len(text) - len(text.encode("ascii", "ignore"))
    if is_utf8 and 100 * data.count(0) <= len(data):  # UTF-16 is full of zeros
        return "utf-8"
    telling = ASCII_LINE.sub(b"", data)  # chardet judges by the start of what it gets
    found = chardet.detect(telling, max_bytes=len(data), include_encodings=ENCODINGS.split())
    return found["encoding"]
