"""Where the benchmark corpora are published, and fetching them into the user's cache."""

import os
from dataclasses import dataclass
from pathlib import Path

from adclib.common import cache_folder
from adclib.corpora.corpus import CorpusError


@dataclass(frozen=True)
class Source:
    """`file` is our name for what `url` serves. A "doi:" address lists its own checksums."""

    file: str
    url: str | None
    checksum: str | None = None
    advice: str = ""


def _zenodo(name: str, record: int) -> Source:
    return Source(f"{name}.zip", f"doi:10.5281/zenodo.{record}")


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
    if (cache / source.file).exists():  # pooch moves a file there only once it is verified
        return cache / source.file

    what = source.advice or str(source.url).replace("doi:", "the archive at https://doi.org/")
    advice = f"Save {what} as {[*own, cache][0] / source.file}."
    if source.url is None:
        raise CorpusError(f"{name} cannot be downloaded automatically. {advice}")
    try:
        return _download(source.url, source.checksum, cache / source.file)
    except (OSError, ValueError) as error:
        cause = "failed its checksum" if "hash" in str(error) else "could not be downloaded"
        raise CorpusError(f"{name} {cause} ({type(error).__name__}). {advice}") from error


def _download(url: str, checksum: str | None, target: Path) -> Path:
    import pooch

    if url.startswith("doi:"):
        record = pooch.create(target.parent, base_url=f"{url}/")
        record.load_registry_from_doi()
        (archive,) = (name for name in record.registry if name.endswith(".zip"))
        url, checksum = record.get_url(archive), record.registry[archive]
    bar = os.environ.get("ADCLIB_PROGRESS") != "0"
    return Path(pooch.retrieve(url, checksum, target.name, target.parent, progressbar=bar))
