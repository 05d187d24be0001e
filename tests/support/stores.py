"""Fixtures that serve datasets from MinIO and from an emulator of GCS."""

import json
import subprocess
from contextlib import contextmanager
from functools import partial
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from support.judge import JUDGES
from support.servers import Relay, free_port, wait_until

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


@pytest.fixture(scope="module")
def minio(datasets, tmp_path_factory):
    """Its port. The bucket "public" has every dataset, and "private" the RLDS one."""
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    url = f"http://127.0.0.1:{port}"

    put = partial(put_to_minio, port)
    command = [TOOLS / "minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", "data"]
    settings = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off", "MINIO_CI_CD": "1"}
    with started(
        command, f"{url}/minio/health/cluster", folder, MINIO_ROOT_USER=KEY, MINIO_ROOT_PASSWORD=SECRET, **settings
    ):
        for bucket, content in [("public", datasets), ("private", datasets / "rlds")]:
            put(bucket)
            for name, file in files_in(content):
                put(f"{bucket}/{quote(name)}", "-T", file)
        put("public?policy=", "--data", json.dumps(PUBLIC))
        yield port


@pytest.fixture(scope="module")
def emulator(datasets, tmp_path_factory):
    """Its port. The bucket "public" has every dataset."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [
        TOOLS / "gcp-storage-emulator",
        "start",
        "-H",
        "127.0.0.1",
        "--port",
        port,
        "-M",
        "--default-bucket=public",
    ]
    with started(command, url, tmp_path_factory.mktemp("gcs")):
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
