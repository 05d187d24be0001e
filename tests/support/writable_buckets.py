"""A private bucket of MinIO or of the GCS emulator to write to, and a way to see it that does not use robospool."""

import hashlib
import http.client
import json
import subprocess
import threading
from contextlib import contextmanager, suppress
from urllib.parse import quote
from urllib.request import Request
from xml.etree import ElementTree

import pytest

from support.servers import Relay
from support.stores import KEY, SECRET, TokenSource, fetch, put_to_minio, running_emulator, running_minio

BUCKET = "work"


class UploadRelay(Relay):
    """It passes bodies on, and keeps uploads to the emulator from going round it."""

    token = None

    def serve(self, handler):
        if self.token and handler.headers["Authorization"] != f"Bearer {self.token}":
            return handler.answer(401)
        if len(handler.body) < int(handler.headers.get("Content-Length", 0)):
            return None  # The client was killed. The emulator would store what had come.
        upstream = http.client.HTTPConnection("127.0.0.1", self.port)
        asked = {name: value for name, value in handler.headers.items() if name.lower() != "expect"}
        upstream.request(
            handler.command, handler.path, handler.body, asked, encode_chunked="Transfer-Encoding" in handler.headers
        )
        response = upstream.getresponse()
        own = {"connection", "transfer-encoding", "date", "server"}
        headers = {name.title(): value for name, value in response.getheaders() if name.lower() not in own}
        if "Location" in headers:
            headers["Location"] = f"{self.url}/{headers['Location'].split('/', 3)[3]}"
        if headers.get("Range") == "bytes=0-0":
            del headers["Range"]  # The emulator's way to say that nothing has come yet. GCS sends none.
        handler.answer(response.status, response.read(), headers)
        return upstream.close()


class Minio:
    def __init__(self, port):
        self.port = port
        put_to_minio(port, BUCKET)

    def ask(self, path, *more):
        signed = ["--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY}:{SECRET}"]
        url = f"http://127.0.0.1:{self.port}/{BUCKET}{path}"
        unhashed = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        return subprocess.check_output(["curl", "-sSf", *signed, *unhashed, *more, url])

    def keys(self, prefix):
        listing = ElementTree.fromstring(self.ask(f"?list-type=2&prefix={quote(prefix, safe='')}"))
        return [key.text for key in listing.iterfind(".//{*}Key")]

    def get(self, key):
        return self.ask(f"/{quote(key)}")

    def put(self, key, text):
        self.ask(f"/{quote(key)}", "-X", "PUT", "--data-binary", text)

    def delete(self, key):
        self.ask(f"/{quote(key)}", "-X", "DELETE")


class Emulator:
    def __init__(self, port):
        self.port = port
        self.objects = f"http://127.0.0.1:{port}/storage/v1/b/{BUCKET}/o"

    def keys(self, prefix):
        return [item["name"] for item in json.load(fetch(f"{self.objects}?prefix={quote(prefix)}"))["items"]]

    def get(self, key):
        return fetch(f"{self.objects}/{quote(key, safe='')}?alt=media").read()

    def put(self, key, text):
        url = self.objects.replace("/storage/", "/upload/storage/") + f"?uploadType=media&name={quote(key, safe='')}"
        fetch(Request(url, text.encode(), {"Content-Type": "application/octet-stream"}))

    def delete(self, key):
        fetch(Request(f"{self.objects}/{quote(key, safe='')}", method="DELETE"))


class Destination:
    """A folder named "out" that no other test has. `relay` stands before its server."""

    def __init__(self, scheme, server, relay, folder):
        self.server, self.relay = server, relay
        self.prefix = f"{folder}/out/"
        self.url = f"{scheme}://{BUCKET}/{folder}/out"

    def names(self):
        """Hidden ones too, and the markers of folders below the top."""
        return sorted(name for key in self.server.keys(self.prefix) if (name := key.removeprefix(self.prefix)))

    def visible(self):
        return [name for name in self.names() if not name.startswith(".") and not name.endswith("/")]

    def read(self, name):
        return self.server.get(self.prefix + name)

    def write(self, name, text):
        self.server.put(self.prefix + name, text)

    def delete(self, name):
        self.server.delete(self.prefix + name)

    def digests(self):
        """As support.files.digests."""
        return {name: hashlib.sha256(self.read(name)).hexdigest() for name in self.names() if not name.endswith("/")}


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as port:
        yield Minio(port)


@pytest.fixture
def gs_server(tmp_path_factory):
    """One for each test, since it slows down with every object that it has ever held."""
    with running_emulator(tmp_path_factory.mktemp("gcs"), BUCKET) as port:
        yield Emulator(port)


@pytest.fixture(params=["s3", "gs"])
def bucket(request, monkeypatch, tmp_path, loopback_only):
    server = request.getfixturevalue(f"{request.param}_server")
    with UploadRelay(server.port) as relay, TokenSource() as tokens:
        if request.param == "s3":
            settings = {"AWS_ENDPOINT_URL": relay.url, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        else:
            relay.token = SECRET
            settings = {"STORAGE_EMULATOR_HOST": relay.url, "GCE_METADATA_ROOT": tokens.url.removeprefix("http://")}
        for name, value in {**settings, "ROBOSPOOL_SCRATCH": str(tmp_path / "scratch")}.items():
            monkeypatch.setenv(name, value)
        yield Destination(request.param, server, relay, tmp_path.name)


@contextmanager
def peak_bytes_below(folder, every=0.01):
    """A list whose one number is the most that the folder was seen to hold."""
    peak, ended = [0], threading.Event()

    def watch():
        while not ended.wait(every):
            with suppress(OSError):
                peak[0] = max(peak[0], sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        ended.set()
        watcher.join()
