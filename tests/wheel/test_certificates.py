"""The wheel was built on no particular distribution, and must find the host's trusted certificates."""

# ruff: noqa: F811
import os
import subprocess

import pytest

from support.command import COMMAND
from support.remote import certificate, datasets, loopback_only  # noqa: F401
from support.servers import Hub
from support.stores import emulator, minio, relay_to  # noqa: F401

BUNDLES = {
    "debian": "/etc/ssl/certs/ca-certificates.crt",
    "red-hat": "/etc/pki/tls/certs/ca-bundle.crt",
    "fedora": "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "suse": "/etc/ssl/ca-bundle.pem",
    "nowhere": "/etc/elsewhere.pem",
}


@pytest.fixture(params=["hf", "s3", "gs"])
def url(request, datasets, certificate, monkeypatch):
    if request.param == "hf":
        with Hub(datasets, certificate) as hub:
            monkeypatch.setenv("HF_ENDPOINT", hub.url)
            yield "hf://datasets/lab/rlds"
    else:
        with relay_to(request.param, request, certificate) as relay:
            yield f"{relay.bucket}/rlds"


@pytest.mark.parametrize("family", BUNDLES)
def test_the_hosts_certificates_are_found(url, certificate, family):
    settings = {
        name: value for name, value in os.environ.items() if not name.endswith(("_BUNDLE", "_CERT_FILE", "_CERT_DIR"))
    }
    # An empty /etc, which only this process sees.
    script = 'mount -t tmpfs none /etc && install -D "$1" "$2" && exec "$3" inspect "$4"'
    command = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        "-",
        certificate,
        BUNDLES[family],
        COMMAND,
        url,
    ]
    done = subprocess.run(
        command, env=settings | {"ROBOSPOOL_RETRIES": "0"}, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == (3 if family == "nowhere" else 0), done.stderr
