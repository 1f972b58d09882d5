"""Downloads, against a server on this machine."""

import hashlib
import http.server
import io
import json
import sys
import threading
import zipfile
from types import SimpleNamespace

import pytest

from adclib import CorpusError, load_corpus
from adclib.corpora import downloads, load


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
def server(empty_cache, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append(self.path)
            site.agents.add(self.headers["User-Agent"])
            fault = (site.faults.get(self.path) or [None]).pop(0)
            status, wait = 200 if self.path in site.files else 404, None
            body = site.files.get(self.path, b"")
            if isinstance(fault, tuple):
                (status, wait), body = fault, b'{"message": "not now"}'
            self.send_response(status)
            if wait:
                self.send_header("Retry-After", str(wait))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:50] if fault in ("cut", "stall") else body)
            if fault == "stall":
                self.rfile.read()  # until the client gives up

    site = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    site.requests, site.url = [], f"http://127.0.0.1:{site.server_port}"
    site.files, site.faults, site.agents, site.slept = dict(FILES), {}, set(), []
    monkeypatch.setattr(downloads, "time", SimpleNamespace(sleep=site.slept.append))
    monkeypatch.setitem(downloads.REQUEST, "timeout", 2)
    monkeypatch.delenv("ADCLIB_DATA", raising=False)
    threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
    yield site
    site.shutdown()
    site.server_close()


@pytest.fixture
def point(server, monkeypatch):
    def at(name, path, content=None):
        checksum = content and hashlib.sha256(content).hexdigest()
        source = downloads.SOURCES[name] | {"url": server.url + path, "checksums": {"": checksum}}
        monkeypatch.setitem(downloads.SOURCES, name, source)

    return at


def test_a_download_shows_progress_and_happens_once(server, point, monkeypatch, capsys):
    monkeypatch.setattr(downloads, "watched", lambda: sys.stderr)  # as in a terminal
    point("stanford", "/tweets.zip", FILES["/tweets.zip"])
    corpora = [load_corpus("stanford") for _ in range(2)]
    assert server.requests == ["/tweets.zip"] and "100%" in capsys.readouterr().err
    assert corpora[1].texts.tolist() == ["love it", "no, thanks"]
    assert corpora[1].labels.tolist() == ["positive", "negative"]


RECORD, ARCHIVE = "/7555396", "/7555396/files/yelp%202L.zip/content"
MD5 = hashlib.md5(FILES["/yelp.zip"]).hexdigest()


@pytest.fixture
def zenodo(server, monkeypatch):
    files = [
        {"key": "README.md", "checksum": "md5:0"},
        {"key": "yelp 2L.zip", "checksum": f"md5:{MD5}"},
    ]
    server.files |= {RECORD: json.dumps({"files": files}).encode(), ARCHIVE: FILES["/yelp.zip"]}
    monkeypatch.setattr(downloads, "ZENODO_API", server.url)
    return server


def test_the_archives_name_comes_from_the_listing(zenodo):
    assert load_corpus("yelp").texts.tolist() == ["good", "bad"]
    assert zenodo.requests == [RECORD, ARCHIVE] and zenodo.agents == {"adclib"}


def test_zenodos_other_form_of_listing(zenodo):
    files = [{"filename": "yelp 2L.zip", "checksum": MD5}]
    zenodo.files[RECORD] = json.dumps({"files": files}).encode()
    assert downloads.locate("yelp").read_bytes() == FILES["/yelp.zip"]


@pytest.mark.parametrize(
    ("path", "faults", "seconds"),
    [
        (RECORD, [(429, 7)], 7),
        (ARCHIVE, [(429, 1), (503, None)], 1 + 8),
        (ARCHIVE, ["cut"], 2),
        (ARCHIVE, ["stall"], 2),
    ],
)
def test_a_passing_fault_is_waited_out(zenodo, path, faults, seconds):
    zenodo.faults[path] = list(faults)
    assert downloads.locate("yelp").read_bytes() == FILES["/yelp.zip"]
    assert sum(zenodo.slept) == seconds


@pytest.mark.parametrize(
    ("path", "fault", "cause", "tries"),
    [
        (RECORD, (429, 1), "429 .*Too Many Requests", 4),
        (RECORD, (429, 3600), "429", 1),
        (RECORD, (404, None), "404", 1),
        (ARCHIVE, "cut", "cut short", 4),
    ],
)
def test_a_lasting_fault_is_named_and_keeps_nothing(zenodo, empty_cache, path, fault, cause, tries):
    zenodo.faults[path] = [fault] * 9
    with pytest.raises(CorpusError, match=f"{cause}.*Save the file at https://doi.org/"):
        downloads.locate("yelp")
    assert zenodo.requests.count(path) == tries
    assert not [path for path in empty_cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "reply",
    [
        b'{"files": []}',
        b'{"files": [{"key": "a.zip", "checksum": ""}, {"key": "b.zip", "checksum": ""}]}',
        b'{"message": "down"}',
        b"<html>",
    ],
)
def test_a_listing_without_one_archive_is_quoted(zenodo, reply):
    zenodo.files[RECORD] = reply
    with pytest.raises(CorpusError, match="no single archive") as error:
        downloads.locate("yelp")
    assert reply.decode() in str(error.value)


def test_a_corpus_in_two_files_resumes_at_the_second(server, monkeypatch):
    parts = {"train.csv": b"text,category\na,b\n", "test.csv": b"text,category\nc,d\n"}
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in parts.items()}
    source = downloads.SOURCES["banking77"] | {"url": server.url, "checksums": hashes}
    monkeypatch.setitem(downloads.SOURCES, "banking77", source)
    server.files |= {f"/{name}": data for name, data in parts.items()}
    server.faults["/test.csv"] = [(404, None)]
    with pytest.raises(CorpusError, match="404"):
        downloads.locate("banking77")
    assert {p.name: p.read_bytes() for p in downloads.locate("banking77").iterdir()} == parts
    assert server.requests == ["/train.csv", "/test.csv", "/test.csv"]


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
    monkeypatch.setattr(load, "DMOZ_CHECKSUM", served.checksum)
    assert load_corpus("dmoz_cp").texts.tolist() == ["A lab", "A school"]


def test_offline_the_error_says_which_file_goes_where(server, point, tmp_path, monkeypatch):
    monkeypatch.setenv("ADCLIB_DATA", str(tmp_path))
    point("yelp", "/gone")
    with pytest.raises(CorpusError) as error:
        load_corpus("yelp")
    assert f"Save the file at {server.url}/gone as {tmp_path / 'yelp.zip'}" in str(error.value)
    (tmp_path / "yelp.zip").write_bytes(FILES["/yelp.zip"])
    assert len(load_corpus("yelp")) == 2 and server.requests == ["/gone"]
