"""Fixtures that serve datasets from MinIO and from an emulator of GCS."""

import json
import subprocess
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from support.judge import JUDGES
from support.servers import Relay, Server, free_port, wait_until

TOOLS = JUDGES / "stores/bin"
KEY, SECRET = "made-up-key", "made-up-secret"
PUBLIC = {
    "Version": "2012-10-17",
    "Statement": [
        {
            "Effect": "Allow",
            "Principal": "*",
            "Action": ["s3:ListBucket", "s3:GetObject"],
            "Resource": ["arn:aws:s3:::public", "arn:aws:s3:::public/*"],
        }
    ],
}
fetch = build_opener(ProxyHandler({})).open


@contextmanager
def started(command, probe, folder, **environment):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), cwd=folder, env={"HOME": folder, **environment}, **quiet) as server:
        try:
            wait_until(lambda: fetch(probe))
            yield
        finally:
            server.kill()


def files_in(folder):
    return [(str(file.relative_to(folder)), file) for file in sorted(folder.rglob("*")) if file.is_file()]


def put_to_minio(port, path, *content):
    signed = ["--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY}:{SECRET}"]
    unhashed = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    url = f"http://127.0.0.1:{port}/{path}"
    subprocess.run(["curl", "-sSf", "-X", "PUT", *signed, *unhashed, *content, url], check=True)


@contextmanager
def running_minio(folder):
    """Its port. It has no bucket yet."""
    port = free_port()
    command = [TOOLS / "minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", "data"]
    settings = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off", "MINIO_CI_CD": "1"}
    probe = f"http://127.0.0.1:{port}/minio/health/cluster"
    with started(command, probe, folder, MINIO_ROOT_USER=KEY, MINIO_ROOT_PASSWORD=SECRET, **settings):
        yield port


@contextmanager
def running_emulator(folder, bucket):
    """Its port."""
    port = free_port()
    command = [TOOLS / "gcp-storage-emulator", "start", "-H", "127.0.0.1", "--port", port, "-M"]
    with started([*command, f"--default-bucket={bucket}"], f"http://127.0.0.1:{port}", folder):
        yield port


class TokenSource(Server):
    """What a machine of Google Cloud asks for its credentials."""

    def serve(self, handler):
        token = {"access_token": SECRET, "expires_in": 3600, "token_type": "Bearer"}
        handler.answer_json(token if handler.path.endswith("/token") else {"email": "default", "scopes": []})


@pytest.fixture(scope="module")
def minio(datasets, tmp_path_factory):
    """Its port. The bucket "public" has every dataset, and "private" the RLDS one."""
    with running_minio(tmp_path_factory.mktemp("minio")) as port:
        put = partial(put_to_minio, port)
        for bucket, content in [("public", datasets), ("private", datasets / "rlds")]:
            put(bucket)
            for name, file in files_in(content):
                put(f"{bucket}/{quote(name)}", "-T", file)
        put("public?policy=", "--data", json.dumps(PUBLIC))
        yield port


@pytest.fixture(scope="module")
def emulator(datasets, tmp_path_factory):
    """Its port. The bucket "public" has every dataset."""
    with running_emulator(tmp_path_factory.mktemp("gcs"), "public") as port:
        url = f"http://127.0.0.1:{port}"
        for name, file in files_in(datasets):
            upload = f"{url}/upload/storage/v1/b/public/o?uploadType=media&name={quote(name, safe='')}"
            fetch(Request(upload, file.read_bytes(), {"Content-Type": "application/octet-stream"}))
        yield port


@contextmanager
def relay_to(scheme, request, certificate=None):
    server, variable = {"s3": ("minio", "AWS_ENDPOINT_URL"), "gs": ("emulator", "STORAGE_EMULATOR_HOST")}[scheme]
    with Relay(request.getfixturevalue(server), certificate) as relay:
        request.getfixturevalue("monkeypatch").setenv(variable, relay.url)
        relay.bucket = f"{scheme}://public"
        yield relay
