"""Downloads, against a server of our own on loopback."""

import dataclasses
import hashlib
import http.server
import io
import threading
import zipfile

import pytest

from gtutor.datasets import DataUnavailable
from gtutor.datasets.catalogue import DOWNLOADED
from gtutor.datasets.checksums import CHECKSUMS
from gtutor.datasets.download import Source
from gtutor.datasets.molhiv import MOLHIV
from tests.helpers import needs_molhiv


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_toy(folder):
    text = (folder / "raw/a.txt").read_text()
    if not text.endswith("."):
        raise ValueError("a.txt is cut short")
    return text


WHOLE = zipped({"inner/raw/a.txt": "downloaded.", "../escaped.txt": "x", "inner/extra.txt": "x"})


@pytest.fixture
def server(no_data, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = httpd.first.pop() if httpd.first else httpd.reply
            httpd.requests += 1
            self.send_response(status)
            if length is not None:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    monkeypatch.setenv("GTUTOR_OFFLINE", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.reply, httpd.requests = (200, WHOLE, len(WHOLE)), 0
        httpd.first = []
        url = f"http://127.0.0.1:{httpd.server_port}/toy.zip"
        httpd.source = Source("toy", "toy", url, "inner", ("raw/a.txt",), read_toy)
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def test_download_happens_once_and_unpacks_only_what_is_needed(server, no_data, capsys):
    assert server.source.load() == server.source.load() == "downloaded."
    assert server.requests == 1
    assert [p for p in no_data.parent.rglob("*") if p.is_file()] == [no_data / "toy/raw/a.txt"]
    printed = capsys.readouterr()
    assert printed.out == "" and "Downloading toy" in printed.err


@pytest.mark.parametrize(
    "reply",
    [
        (200, WHOLE[: len(WHOLE) // 2], len(WHOLE)),
        (200, WHOLE[: len(WHOLE) // 2], None),
        (200, b"<html>Please log in</html>", None),
        (404, b"", 0),
        (200, WHOLE.replace(b"downloaded.", b"dOwnloaded."), None),
        (200, zipped({"inner/other.txt": "x"}), None),
        (200, zipped({"inner/raw/a.txt": "downl"}), None),
    ],
    ids=["cut", "cut, no length", "error page", "404", "flipped bit", "missing file", "short file"],
)
def test_failed_download_leaves_nothing_and_the_next_one_works(server, no_data, reply):
    good, server.reply = server.reply, reply
    with pytest.raises(DataUnavailable, match=r"download failed.*by hand"):
        server.source.load()
    assert list(no_data.iterdir()) == []
    server.reply = good
    assert server.source.load() == "downloaded."


def test_a_dropped_connection_is_tried_again(server):
    server.first = [(200, WHOLE[:10], len(WHOLE))]
    assert server.source.load() == "downloaded." and server.requests == 2


def test_offline_makes_no_request(server, monkeypatch):
    monkeypatch.setenv("GTUTOR_OFFLINE", "1")
    with pytest.raises(DataUnavailable, match="GTUTOR_OFFLINE"):
        server.source.load()
    assert server.requests == 0


@pytest.mark.parametrize("name", ["toy", "inner"])
def test_data_folder_comes_before_the_cache_and_is_never_changed(
    server, tmp_path, monkeypatch, name
):
    server.source.load()
    file = tmp_path / "data" / name / "raw" / "a.txt"
    file.parent.mkdir(parents=True)
    file.write_text("mine.")
    monkeypatch.setenv("GTUTOR_DATA", str(tmp_path / "data"))
    assert server.source.load() == "mine."
    file.write_text("mi")
    with pytest.raises(DataUnavailable, match="incomplete or damaged"):
        server.source.load()
    assert file.read_text() == "mi" and server.requests == 1


@pytest.fixture(scope="module")
def molhiv_files():
    return {f"hiv/{name}": (MOLHIV.find() / name).read_bytes() for name in MOLHIV.files}


@needs_molhiv
def test_real_molhiv_archive_is_verified_then_cached(molhiv_files, server, no_data):
    source = dataclasses.replace(MOLHIV, url=server.source.url)
    edges = "hiv/raw/edge.csv.gz"
    for wrong in (molhiv_files[edges][:-999], molhiv_files["hiv/raw/edge-feat.csv.gz"]):
        server.reply = (200, zipped(molhiv_files | {edges: wrong}), None)
        with pytest.raises(DataUnavailable):
            source.load()
        assert source.find() is None
    server.reply = (200, zipped(molhiv_files), None)
    assert len(source.load()) == 41_127 and source.find() == no_data / "ogbg_molhiv"


def test_whole_file_with_another_checksum_is_refused(server, no_data, monkeypatch):
    monkeypatch.setitem(CHECKSUMS, server.source.url, hashlib.sha256(WHOLE).hexdigest())
    good, server.reply = server.reply, (200, zipped({"inner/raw/a.txt": "another."}), None)
    with pytest.raises(DataUnavailable, match="SHA256"):
        server.source.load()
    assert list(no_data.iterdir()) == []
    server.reply = good
    assert server.source.load() == "downloaded."


def test_each_checksum_belongs_to_a_download_and_to_the_publishers_file():
    sources = {url: (s, name) for s in DOWNLOADED.values() for name, url in s.singles.items()}
    assert CHECKSUMS.keys() < sources.keys()
    for url, sha256 in CHECKSUMS.items():
        source, name = sources[url]
        # A copy may hold only a derived table, or keep the publisher's files in a folder below.
        for path in source.find().rglob(name) if source.find() else []:
            assert hashlib.sha256(path.read_bytes()).hexdigest() == sha256, url
