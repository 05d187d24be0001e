"""Servers on loopback for the tests and benchmarks of URLs: a mock Hub, and a relay that misbehaves on demand."""

import hashlib
import http.client
import json
import re
import select
import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

NOWHERE = "127.0.0.1:9"
# Keeps every client from the real services and from the clouds' metadata addresses, whatever this machine has set.
LOOPBACK_ONLY = {
    "HF_ENDPOINT": f"http://{NOWHERE}",
    "AWS_ENDPOINT_URL": f"http://{NOWHERE}",
    "AWS_ENDPOINT_URL_S3": "",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "STORAGE_EMULATOR_HOST": f"http://{NOWHERE}",
    "GCE_METADATA_ROOT": NOWHERE,
    "GOOGLE_GCLOUD_ADC_PATH_OVERRIDE": "/nonexistent",
    "NO_GCE_CHECK": "true",
    "HF_HUB_OFFLINE": "0",
    "HF_HUB_DISABLE_XET": "1",
    "no_proxy": "127.0.0.1",
}
FOREIGN_SETTINGS = re.compile(r"AWS_|GOOGLE_|CLOUD_STORAGE_|HF_TOKEN|HUGGING_FACE_")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"{condition} did not come true")


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    sent: int = 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server
        self.record = Request(self.command, self.path, {name.lower(): value for name, value in self.headers.items()})
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Transfer-Encoding"] == "chunked":
            self.body = b"".join(iter(self.read_chunk, b""))
        with server.lock:
            server.requests.append(self.record)
            self.fault = server.fault(len(server.requests) - 1, self.record)
        time.sleep(server.delay)
        if self.fault == "drop":
            self.close_connection = True
        elif isinstance(self.fault, int):
            self.answer(self.fault, headers=server.fault_headers)
        else:
            server.serve(self)

    do_HEAD = do_POST = do_PUT = do_DELETE = do_CONNECT = do_GET

    def read_chunk(self):
        return self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]

    def begin(self, status, size, headers):
        """Returns how much of the body to send."""
        if self.fault == "lost":
            raise ConnectionAbortedError
        self.send_response(status)
        for name, value in {"Content-Length": size, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection |= self.fault == "cut"
        self.record.sent = 0 if self.command == "HEAD" else size // 2 if self.fault == "cut" else size
        return self.record.sent

    def answer(self, status, body=b"", headers=None):
        self.wfile.write(body[: self.begin(status, len(body), headers or {})])

    def answer_json(self, value, headers=None):
        self.answer(200, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})})

    def answer_file(self, file, headers):
        size = file.stat().st_size
        status, first, last = 200, 0, size - 1
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            status, first, last = 206, int(asked[1]), min(int(asked[2] or last), last)
            headers = {**headers, "Content-Range": f"bytes {first}-{last}/{size}"}
        with file.open("rb") as content:
            if count := self.begin(status, last - first + 1, headers):
                self.connection.sendfile(content, first, count)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`fault(number, request)` may return a status, "drop", "lost" (served, but no answer) or "cut" (half of one)."""

    request_queue_size = 128

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.lock = threading.Lock()
        self.requests = []
        self.fault = lambda number, request: None
        self.fault_headers = {}
        self.delay = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on what they fetched ahead and no longer need."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(Server):
    """Stands before a real server."""

    def __init__(self, port, certificate=None):
        super().__init__(certificate)
        self.port = port

    def serve(self, handler):
        upstream = http.client.HTTPConnection("127.0.0.1", self.port)
        upstream.request(handler.command, handler.path, headers=dict(handler.headers))
        response = upstream.getresponse()
        own = {"connection", "transfer-encoding", "date", "server"}
        headers = {name.title(): value for name, value in response.getheaders() if name.lower() not in own}
        handler.answer(response.status, response.read(), headers)
        upstream.close()


class Proxy(Relay):
    """An HTTP proxy that leads to one port of loopback, whatever it is asked for."""

    def serve(self, handler):
        if handler.command != "CONNECT":
            handler.path = "/" + handler.path.split("/", 3)[3]
            return super().serve(handler)
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        handler.close_connection = True
        with socket.create_connection(("127.0.0.1", self.port)) as upstream:
            other = {upstream: handler.connection, handler.connection: upstream}
            while data := (end := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[end].sendall(data)


class Cdn(Server):
    """Where the Hub sends its clients for large files, with a signature that can run out."""

    def __init__(self, folder, certificate=None):
        super().__init__(certificate)
        self.folder = folder
        self.signature = "signature-0"

    def serve(self, handler):
        url = urlsplit(handler.path)
        if url.query != self.signature:
            return handler.answer(403)
        handler.answer_file(self.folder / unquote(url.path[1:]), {})


class Hub(Server):
    """Serves `folder/NAME` as the dataset lab/NAME. With a `token`, all are private."""

    COMMIT = "5eed" * 10
    REVISIONS = ("main", "v3.0", "refs/pr/1", COMMIT)
    SMALL_FILES = (".json", ".jsonl", ".md", ".txt")

    def __init__(self, folder, certificate=None):
        super().__init__(certificate)
        self.folder = folder
        self.cdn = Cdn(folder, certificate)
        self.token = None
        self.page_size = 1000

    def __exit__(self, *_):
        self.cdn.__exit__()
        super().__exit__()

    def serve(self, handler):
        url = urlsplit(handler.path)
        route = r"(?:/api|/api/resolve-cache)?/datasets/lab/([^/]+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?"
        match = re.fullmatch(route, url.path)
        name, verb, revision, key = map(unquote, match.groups("")) if match else ("?", "", "", "")
        is_allowed = self.token is None or handler.headers["Authorization"] == f"Bearer {self.token}"
        path = self.folder / name / key
        if not is_allowed or not (self.folder / name).is_dir():
            said = f"Invalid credentials: {handler.headers['Authorization']}"
            handler.answer(401, headers={"X-Error-Message": said})
        elif verb and revision not in self.REVISIONS:
            handler.answer(404, headers={"X-Error-Code": "RevisionNotFound"})
        elif not (path.is_file() if verb == "resolve" else path.is_dir()):
            handler.answer(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": self.COMMIT})
        elif verb == "tree":
            self.list(handler, self.folder / name, path, url)
        elif verb == "resolve":
            self.resolve(handler, path, url)
        else:
            files = [{"rfilename": str(file.relative_to(path))} for file in sorted(path.rglob("*")) if file.is_file()]
            siblings = {} if "expand" in url.query else {"siblings": files}
            handler.answer_json({"id": f"lab/{name}", "sha": self.COMMIT, **siblings})

    @staticmethod
    def version_of(path):
        return hashlib.sha1(f"{path} {path.stat().st_mtime_ns}".encode()).hexdigest()

    def list(self, handler, repository, folder, url):
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        is_recursive = query.get("recursive", "").lower() == "true"
        paths = sorted(folder.rglob("*") if is_recursive else folder.iterdir())
        first = int(query.get("cursor", 0))
        end = first + self.page_size
        entries = [
            {
                "type": "file" if path.is_file() else "directory",
                "oid": self.version_of(path),
                "size": path.stat().st_size if path.is_file() else 0,
                "path": str(path.relative_to(repository)),
            }
            for path in paths[first:end]
        ]
        link = f'<{self.url}{url.path}?recursive={is_recursive}&cursor={end}>; rel="next"'
        handler.answer_json(entries, {"Link": link} if end < len(paths) else {})

    def resolve(self, handler, file, url):
        facts = {"X-Repo-Commit": self.COMMIT, "ETag": f'"{self.version_of(file)}"'}
        if file.suffix not in self.SMALL_FILES:
            location = f"{self.cdn.url}/{quote(str(file.relative_to(self.folder)))}?{self.cdn.signature}"
            handler.answer(302, headers={**facts, "X-Linked-Size": file.stat().st_size, "Location": location})
        elif url.path.startswith("/api/"):
            handler.answer_file(file, facts)
        else:
            handler.answer(307, headers={"Location": f"/api/resolve-cache{url.path}"})


def misbehave(number, request):
    """Every third request fails, in each way in turn."""
    return None if number % 3 != 1 else ["drop", 429, "cut", 503, 500][number // 3 % 5]
