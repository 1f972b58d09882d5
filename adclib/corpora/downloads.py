"""Where the benchmark corpora are published, and fetching them into the user's cache."""

import os
import re
import time
import tomllib
from pathlib import Path
from urllib.parse import quote

import pooch
import requests

from adclib.common import Record, cache_folder, watched
from adclib.errors import CorpusError

ZENODO, ZENODO_API = "https://doi.org/10.5281/zenodo.", "https://zenodo.org/api/records"
# Zenodo turns away clients that do not name themselves when it is busy.
REQUEST: Record = {"headers": {"User-Agent": "adclib"}, "timeout": 30}
RETRIES, LONGEST_WAIT = 3, 120  # seconds, if the server names its own
# requests reports a stall as a lost connection, so faults are told apart by their messages.
CUT = "Connection broken|Read timed out"
PASSING = f"^(429|50[0234]) |{CUT}"
CAUSES = {
    CUT: "the transfer stalled or was cut short",
    "Max retries exceeded": "the server cannot be reached",
    "hash of downloaded": "it failed its checksum",
}
SOURCES = tomllib.loads(Path(__file__).with_name("sources.toml").read_text())


def locate(name: str) -> Path:
    """The corpus's file: in ADCLIB_DATA, else in the cache, else downloaded there."""
    source, cache = SOURCES[name], cache_folder("corpora")
    ours, url = source["file"], source["url"]
    own = Path(os.environ.get("ADCLIB_DATA") or cache).expanduser()
    for file in (f"{name}.csv.xz", f"{name}.csv", name, ours) if own != cache else ():
        if (own / file).exists():
            return own / file
    try:
        for part, checksum in source.get("checksums", {"": None}).items():
            # pooch moves a file there only once it is verified.
            if not (path := cache / ours / part).exists():
                _download(f"{url}/{part}".rstrip("/"), checksum, path)
    except (OSError, ValueError) as error:
        raise CorpusError(
            f"{name} could not be downloaded: {_cause(error)}. "
            f"Save {source.get('advice', f'the file at {url}')} as {own / ours}."
        ) from error
    return cache / ours


def _download(url: str, checksum: str | None, target: Path, tries: int = 0) -> None:
    """Try again after a busy server, or a cut or stalled transfer. Offline, fail at once."""
    if not url:
        raise CorpusError("it is not published at a fixed address")
    try:
        address, known = _archive(url, target.name) if url.startswith(ZENODO) else (url, checksum)
        downloader = pooch.HTTPDownloader(bool(watched()), chunk_size=2**16, **REQUEST)
        pooch.retrieve(address, known, target.name, target.parent, downloader=downloader)
    except requests.RequestException as error:
        asked = getattr(error.response, "headers", {}).get("Retry-After", "")
        wait = int(asked) if asked.isdecimal() else 2 * 4**tries
        if tries == RETRIES or wait > LONGEST_WAIT or not re.search(PASSING, str(error)):
            raise
        pooch.get_logger().info(f"Failed: {_cause(error)}. Trying again in {wait} s.")
        time.sleep(wait)
        _download(url, checksum, target, tries + 1)


def _archive(doi: str, usual: str) -> tuple[str, str]:
    """The address and checksum of a Zenodo record's archive.

    pooch can list a record too, but takes a refusal for a listing, so it cannot be retried.
    """
    record = doi.replace(ZENODO, f"{ZENODO_API}/")
    reply = requests.get(record, **REQUEST)
    reply.raise_for_status()
    try:
        listed = {f.get("key") or f["filename"]: f["checksum"] for f in reply.json()["files"]}
        (name,) = [usual] if usual in listed else [f for f in listed if f.endswith(".zip")]
    except (ValueError, KeyError, TypeError):
        raise CorpusError(f"Zenodo lists no single archive, but {reply.text:.200}") from None
    return f"{record}/files/{quote(name)}/content", f"md5:{listed[name].removeprefix('md5:')}"


def _cause(error: Exception) -> str:
    causes = (cause for sign, cause in CAUSES.items() if re.search(sign, str(error)))
    return next(causes, str(error))
