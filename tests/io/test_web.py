"""Inputs over HTTP, from a server that each test starts on loopback."""

import gzip
import hashlib
import os
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from evalpipe.io.storage import file_systems
from evalpipe.io.storage.files import File
from evalpipe.model.errors import MachineError
from tests.io.test_storage import PREDICTED, TRUTH_CSV, zipped

HOST = "127.0.0.1"
ARCHIVE = zipped({"p.csv": PREDICTED, "padding": np.random.default_rng(0).bytes(9000)})


class Handler(BaseHTTPRequestHandler):
    """Serves `server.content` under any name with a dot, and refuses to list folders."""

    def do_GET(self):
        server, wanted = self.server, self.headers["Range"]
        server.requested.append(self.path)
        body, status = server.content, server.status
        if "." not in self.path.rpartition("/")[2]:
            status = 403
        elif wanted and server.range_status != 200:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            body, status = body[first : last + 1], server.range_status
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | server.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            for piece in body.splitlines(keepends=True):
                time.sleep(server.pause)
                self.wfile.write(piece)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", os.devnull)
    monkeypatch.setattr(file_systems, "_REMOTE_BLOCK", 1000)
    with ThreadingHTTPServer((HOST, 0), Handler) as made:
        made.content, made.status, made.range_status = PREDICTED, 200, 200
        made.headers, made.pause, made.requested = {}, 0, []
        made.url = f"http://{HOST}:{made.server_port}"
        made.handle_error = lambda *request: None  # the client may hang up early
        threading.Thread(target=made.serve_forever, args=(0.01,)).start()
        yield made
        made.shutdown()


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind((HOST, 0))
        yield f"http://{HOST}:{held.getsockname()[1]}"


@pytest.fixture
def score(run, write):
    config = {"task": "multiclass", "truth": write("t.csv", TRUTH_CSV), "intervals": False}
    return lambda url, **keys: run(config | {"predictions": {"path": url, **keys}})


@pytest.mark.parametrize("name", ["p.csv", "p.zip/p.csv"])
@pytest.mark.parametrize(
    ("status", "exit_status", "cause"),
    [(503, 3, "HTTP 503 Service Unavailable"), (403, 3, "HTTP 403"), (404, 2, "does not exist")],
)
def test_an_http_error_is_named(server, score, name, status, exit_status, cause):
    server.status = status
    done = score(f"{server.url}/data/{name}")
    assert (done.status, cause in done.stderr) == (exit_status, True), done.stderr


def test_a_refused_connection_is_named(server, score, closed_port):
    done = score(f"{closed_port}/p.csv")
    assert (done.status, "Cannot connect" in done.stderr) == (3, True)


def test_a_download_that_breaks_off_is_not_scored(server, score):
    server.headers = {"Content-Length": len(PREDICTED) + 9}
    assert score(f"{server.url}/p.csv").status == 3


def test_only_silence_ends_a_download(server, score, monkeypatch):
    # aiohttp's own limit on the whole request, shortened from 300 s.
    import aiohttp

    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.05))
    server.pause = 0.03
    assert score(f"{server.url}/p.csv").value("accuracy") == 0.75
    monkeypatch.setattr(file_systems, "_SILENCE_SECONDS", 0.05)
    server.pause = 0.5
    done = score(f"{server.url}/p.csv")
    assert (done.status, "Timeout" in done.stderr) == (3, True)


def test_the_proxy_of_the_environment_is_used(server, score, closed_port, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    assert score(f"{closed_port}/p.csv").value("accuracy") == 0.75
    assert set(server.requested) == {f"{closed_port}/p.csv"}
    monkeypatch.setenv("NO_PROXY", HOST)
    assert score(f"{closed_port}/p.csv").status == 3


@pytest.mark.parametrize(
    ("range_status", "headers"),
    [(206, {}), (200, {}), (200, {"Accept-Ranges": "none"}), (200, {"Content-Length": None})],
)
def test_a_zip_is_read_with_or_without_ranges(server, score, range_status, headers):
    server.content, server.range_status, server.headers = ARCHIVE, range_status, headers
    assert score(f"{server.url}/p.zip/p.csv").value("accuracy") == 0.75


def test_a_failure_within_a_zip_is_the_servers(server):
    server.content, server.range_status = ARCHIVE, 206
    file = File(f"{server.url}/p.zip/p.csv")
    assert file.exists()
    server.range_status = 503
    with pytest.raises(MachineError, match="HTTP 503"):
        file.stored()


@pytest.mark.parametrize("name", ["p.csv.gz", "p.csv"])
def test_content_encoding_leaves_the_digest_of_the_named_file(server, score, name):
    server.content, server.headers = gzip.compress(PREDICTED), {"Content-Encoding": "gzip"}
    digest = hashlib.sha256(server.content if name.endswith(".gz") else PREDICTED).hexdigest()
    assert score(f"{server.url}/{name}", sha256=digest).value("accuracy") == 0.75
