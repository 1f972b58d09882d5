"""Where the benchmark corpora are published, and fetching them into the user's cache."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from adclib.common import cache_folder, progress
from adclib.corpora.errors import CorpusError

ZENODO, ZENODO_API = "https://doi.org/10.5281/zenodo.", "https://zenodo.org/api/records"
# Zenodo turns away clients that do not name themselves when it is busy.
REQUEST: dict[str, Any] = {"headers": {"User-Agent": "adclib"}, "timeout": 30}
WAITS, LONGEST_WAIT = (2, 8, 30), 120  # seconds between tries, unless the server names its own


@dataclass(frozen=True)
class Source:
    """`file` is our name for what `url` serves. A Zenodo record lists its own checksums.

    With `parts`, both are folders, and each part is a file's name and checksum.
    """

    file: str
    url: str | None
    checksum: str | None = None
    advice: str = ""
    parts: tuple[tuple[str, str], ...] = ()


def _zenodo(name: str, record: int) -> Source:
    return Source(f"{name}.zip", f"{ZENODO}{record}", advice=f"the archive at {ZENODO}{record}")


SOURCES = {
    "20ng": _zenodo("20ng", 7555237),
    "reut90": _zenodo("reut90", 7555298),
    "webkb": _zenodo("webkb", 7555368),
    "acm": _zenodo("acm", 7555249),
    "yelp": _zenodo("yelp", 7555396),
    "medline": _zenodo("medline", 7555820),
    "stanford": Source(
        "trainingandtestdata.zip",
        "https://cs.stanford.edu/people/alecmgo/trainingandtestdata.zip",
        "sha256:004a3772c8a7ff9bbfeb875880f47f0679d93fc63e5cf9cff72d54a8a6162e57",
    ),
    "dmoz_computers": Source(
        "Dmoz-Computers.csv",
        "https://raw.githubusercontent.com/ragero/text-collections/"
        "08f63cb272669bcbe2015ee80b57ccf460f9623d/complete_texts_csvs/Dmoz-Computers.csv",
    ),
    "banking77": Source(
        "banking77",
        "https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/master/banking_data",
        advice="the folder banking_data of github.com/PolyAI-LDN/task-specific-datasets, with "
        "train.csv and test.csv alone in it,",
        parts=(
            ("train.csv", "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b"),
            ("test.csv", "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d"),
        ),
    ),
    "industry_sector": Source(
        "industry_sector.parquet",
        None,
        advice="the Industry Sector file that github.com/GoloMarcos/BTCSR2 links to",
    ),
    "stanford_svmlight": Source(
        "stanford_svmlight", None, advice="the Stanford folds of github.com/lfomendes/metalazy"
    ),
}


def locate(name: str) -> Path:
    """The corpus's file: in ADCLIB_DATA, else in the cache, else downloaded there."""
    source, cache = SOURCES[name], cache_folder("corpora")
    own = [Path(folder).expanduser()] if (folder := os.environ.get("ADCLIB_DATA")) else []
    for place in own:
        for file in (f"{name}.csv.xz", f"{name}.csv", name, source.file):
            if (place / file).exists():
                return place / file
    target = cache / source.file
    files: dict[Path, tuple[str | None, str | None]]
    files = {target / part: (f"{source.url}/{part}", checksum) for part, checksum in source.parts}
    try:
        for path, (url, checksum) in (files or {target: (source.url, source.checksum)}).items():
            if path.exists():  # pooch moves a file there only once it is verified
                continue
            if url is None:
                raise CorpusError("it is not published at a fixed address")
            _patiently(partial(_download, url, checksum, path))
    except (OSError, ValueError) as error:
        raise CorpusError(
            f"{name} could not be downloaded: {_cause(error)}. "
            f"Save {source.advice or source.url} as {[*own, cache][0] / source.file}."
        ) from error
    return target


def _download(url: str, checksum: str | None, target: Path) -> None:
    import pooch

    if url.startswith(ZENODO):
        url, checksum = _archive(url.removeprefix(ZENODO), target.name)
    bar = os.environ.get("ADCLIB_PROGRESS") != "0"
    downloader = pooch.HTTPDownloader(bar, chunk_size=2**16, **REQUEST)
    pooch.retrieve(url, checksum, target.name, target.parent, downloader=downloader)


def _archive(record: str, usual: str) -> tuple[str, str]:
    """The address and checksum of a Zenodo record's archive.

    pooch can list a record too, but takes a refusal for a listing, so it cannot be retried.
    """
    import requests

    reply = requests.get(f"{ZENODO_API}/{record}", **REQUEST)
    reply.raise_for_status()
    try:
        listed = {f.get("key") or f["filename"]: f["checksum"] for f in reply.json()["files"]}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CorpusError("Zenodo's reply is not a list of files") from None
    archives = [usual] if usual in listed else [f for f in listed if f.lower().endswith(".zip")]
    if len(archives) != 1:
        raise CorpusError(f"Zenodo lists {', '.join(listed) or 'no files'}, not one archive")
    checksum = listed[archives[0]]
    address = f"{ZENODO_API}/{record}/files/{quote(archives[0], safe='')}/content"
    return address, checksum if ":" in checksum else f"md5:{checksum}"


def _patiently(download: Callable[[], None]) -> None:
    """Try again after a busy server or a cut transfer. With no connection, fail at once."""
    import requests

    for wait in WAITS:
        try:
            return download()
        except requests.HTTPError as error:
            reply: Any = error.response
            asked = reply.headers.get("Retry-After", "")
            wait = int(asked) if asked.isdecimal() else wait
            if reply.status_code not in (429, 500, 502, 503, 504) or wait > LONGEST_WAIT:
                raise
        except (requests.exceptions.ChunkedEncodingError, requests.ReadTimeout):
            pass
        with progress("Waiting for the server", wait) as bar:
            for _ in range(wait):
                time.sleep(1)
                bar.update()
    return download()


def _cause(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError):
        reply: Any = error.response
        return f"the server answered {reply.status_code} {reply.reason}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer was cut short"
    if isinstance(error, requests.RequestException):
        return "the server cannot be reached"
    return "it failed its checksum" if "hash of downloaded" in str(error) else str(error)
