"""Fixtures for the tests of pushing to the Hub."""

import os
from contextlib import ExitStack, closing

import pytest

from support.command import BUILD
from support.judge import JUDGES, Judge
from support.servers import FOREIGN_SETTINGS, LOOPBACK_ONLY
from support.writable_hub import WritableHub

TOKEN = "hf_madeUpForPushing"
NAME = "lab/cups"
URL = f"hf://datasets/{NAME}"


def contents(folder):
    """What a copy of the folder should hold, but for its card."""
    files = {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    return data_of(files)


def data_of(files):
    return {name: content for name, content in files.items() if name not in ("README.md", ".gitattributes")}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It lasts as long as the judges do, since huggingface_hub reads its settings as it is imported."""
    with WritableHub(TOKEN) as started, pytest.MonkeyPatch.context() as patch:
        for name in filter(FOREIGN_SETTINGS.match, list(os.environ)):
            patch.delenv(name)
        settings = {
            "HF_ENDPOINT": started.url,
            "HF_TOKEN": TOKEN,
            "HF_HOME": tmp_path_factory.mktemp("hf-home"),
            "HF_LEROBOT_HOME": tmp_path_factory.mktemp("lerobot-home"),
            "HF_DATASETS_OFFLINE": "0",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "PATH": f"{JUDGES}/datasets/bin:{os.environ['PATH']}",
            "PYTHONPATH": BUILD,
        }
        for name, value in (LOOPBACK_ONLY | settings).items():
            patch.setenv(name, str(value))
        yield started


@pytest.fixture
def hub(server):
    server.repositories.clear()
    server.requests.clear()
    server.fault, server.fault_headers = lambda number, request: None, {}
    return server


@pytest.fixture(scope="module")
def judges(server):
    """judges("lerobot") is that environment's judge, which sees the mock Hub."""
    started = {}
    with ExitStack() as stack:
        yield lambda name: started.get(name) or started.setdefault(name, stack.enter_context(closing(Judge(name))))


@pytest.fixture
def push(hub, judges):
    """robospool.push to URL, in an environment that has huggingface_hub."""
    return lambda source, **options: judges("datasets").call("hub_pusher.push", source, URL, **options)
