"""Fixtures for the tests of URLs."""

import os
import subprocess
import sys

import pytest

from support.command import BUILD, ROOT, convert, sample
from support.files import digests
from support.servers import FOREIGN_SETTINGS, LOOPBACK_ONLY, Hub

FORMATS = ["rlds", "lerobot", "lerobot-v2.1", "hf", "hf-parquet"]


def converted(source, folder):
    """The files of a conversion in which every value and picture of the source counts."""
    return digests(convert(source, folder / "out", "--to", "hf-parquet", "--overwrite"))


def assert_survives_forks(url, folder):
    # From 3.12 on, Python warns of a fork beside threads, which is the very thing to try.
    command = [sys.executable, "-Wignore::DeprecationWarning", ROOT / "tests/support/fork_reader.py", url, folder]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": BUILD}, capture_output=True, timeout=90)
    assert (done.returncode, done.stderr.decode()) == (0, "")


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    for name in filter(FOREIGN_SETTINGS.match, list(os.environ)):
        monkeypatch.delenv(name)
    for name, value in LOOPBACK_ONLY.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("ROBOSPOOL_CACHE", str(tmp_path / "indexes"))


@pytest.fixture(scope="session")
def datasets(tmp_path_factory):
    """A folder with one small dataset in several files for each of FORMATS, and "large", a shard of over 20 MB."""
    folder = tmp_path_factory.mktemp("datasets")
    sample(folder / "rlds", "droid", "--episodes", 6, "--steps", 5, "--picture-size", "32x48", "--part-episodes", 2)
    for target in FORMATS[1:]:
        convert(folder / "rlds", folder / target, "--to", target, "--part-episodes", 2, "--file-size", "20KB")
    sample(folder / "large", "frames", "--episodes", 8, "--steps", 30)
    return folder


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "loopback.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", file, "-out", file]
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    return file


@pytest.fixture
def hub(datasets, monkeypatch, loopback_only):
    with Hub(datasets) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        yield server
