"""Downloads, against a server on this machine."""

import hashlib
import http.server
import io
import threading
import zipfile
from dataclasses import replace

import pooch
import pytest

from adclib import CorpusError, load_corpus
from adclib.corpora import downloads, named


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


TWEETS = (
    '"4","1","d","q","u","love it"\n"2","2","d","q","u","meh"\n"0","3","d","q","u","no, thanks"\n'
)
FILES = {
    "/yelp.zip": zipped(
        {"y/texts.txt": "good\nbad\n", "y/score.txt": "1\n0\n", "y/split.pkl": "x"}
    ),
    "/tweets.zip": zipped({"testdata.manual.2009.06.14.csv": TWEETS, "training.csv": ""}),
    "/dmoz.csv": b"file_name,text,class\n1,A lab,Artificial\n2,A school,Education\n3,Unix,OS\n",
}


@pytest.fixture
def server(empty_cache):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append(self.path)
            self.send_response(200 if self.path in FILES else 404)
            self.send_header("Content-Length", str(len(FILES.get(self.path, b""))))
            self.end_headers()
            self.wfile.write(FILES.get(self.path, b""))

    site = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    site.requests, site.url = [], f"http://127.0.0.1:{site.server_port}"
    threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
    yield site
    site.shutdown()
    site.server_close()


@pytest.fixture
def point(server, monkeypatch):
    def at(name, path, content=None):
        checksum = content and hashlib.sha256(content).hexdigest()
        source = replace(downloads.SOURCES[name], url=server.url + path, checksum=checksum)
        monkeypatch.setitem(downloads.SOURCES, name, source)

    return at


def test_a_download_shows_progress_and_happens_once(server, point, monkeypatch, capsys):
    monkeypatch.delenv("ADCLIB_PROGRESS")
    point("stanford", "/tweets.zip", FILES["/tweets.zip"])
    corpora = [load_corpus("stanford") for _ in range(2)]
    assert server.requests == ["/tweets.zip"] and "100%" in capsys.readouterr().err
    assert corpora[1].texts.tolist() == ["love it", "no, thanks"]
    assert corpora[1].labels.tolist() == ["positive", "negative"]


def test_a_doi_lists_its_archive_and_checksum(server, monkeypatch):
    def listing(record):
        assert record.base_url == "doi:10.5281/zenodo.7555396/"
        md5 = hashlib.md5(FILES["/yelp.zip"]).hexdigest()
        record.registry, record.base_url = (
            {"README.md": "md5:0", "yelp.zip": f"md5:{md5}"},
            server.url + "/",
        )

    monkeypatch.setattr(pooch.Pooch, "load_registry_from_doi", listing)
    assert load_corpus("yelp").texts.tolist() == ["good", "bad"]


def test_a_wrong_checksum_keeps_nothing(point, empty_cache):
    point("yelp", "/yelp.zip", b"other")
    with pytest.raises(CorpusError, match="failed its checksum"):
        load_corpus("yelp")
    assert not [path for path in empty_cache.rglob("*") if path.is_file()]


def test_dmoz_is_checked_by_its_documents(point, empty_cache, monkeypatch):
    point("dmoz_computers", "/dmoz.csv")
    with pytest.raises(CorpusError, match="failed its checksum"):
        load_corpus("dmoz_cp")
    served = load_corpus(empty_cache / "corpora" / "Dmoz-Computers.csv")
    monkeypatch.setattr(named, "DMOZ_CHECKSUM", served.checksum)
    assert load_corpus("dmoz_cp").texts.tolist() == ["A lab", "A school"]


def test_offline_the_error_says_which_file_goes_where(server, point, tmp_path, monkeypatch):
    monkeypatch.setenv("ADCLIB_DATA", str(tmp_path))
    point("yelp", "/gone")
    with pytest.raises(CorpusError) as error:
        load_corpus("yelp")
    assert f"Save {server.url}/gone as {tmp_path / 'yelp.zip'}" in str(error.value)
    (tmp_path / "yelp.zip").write_bytes(FILES["/yelp.zip"])
    assert len(load_corpus("yelp")) == 2 and server.requests == ["/gone"]
