"""A push that is killed, refused or slowed at any point leaves a whole dataset under the tag, and can go on."""

# ruff: noqa: F811
import copy
import itertools
import subprocess
import time
from unittest import mock

import pytest

import robospool
from support.command import COMMAND, run
from support.judge import Refused
from support.numbered import make, numbers_in
from support.pushing import NAME, TOKEN, URL, contents, data_of, hub, judges, push, server  # noqa: F401
from support.writable_hub import SIGNATURE, WritableHub

FOREIGN = {"notes.md": b"Ours"}


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """The second needs several commits after the first, and has files that neither of the others has."""
    folder = tmp_path_factory.mktemp("versions")
    numbers = {"old": range(3), "new": range(10, 120), "other": range(200, 202)}
    return [make(folder / name, numbers[name], format="lerobot-v2.1") for name in numbers]


@pytest.fixture
def reset(hub, push, versions):
    """Puts the repository back to holding the first version, with the large files of the second sent ahead."""
    hub.create(NAME).commit(FOREIGN)
    push(versions[0])
    before = copy.deepcopy(hub.repositories[NAME])
    push(versions[1])
    before.large_files = hub.repositories[NAME].large_files

    def again():
        hub.repositories[NAME] = copy.deepcopy(before)
        hub.requests.clear()
        return hub.repositories[NAME]

    return again


def is_change(request):
    return request.method == "DELETE" or (request.method == "POST" and request.path.split("/")[-2] in ("commit", "tag"))


def assert_never_half(repository, versions):
    wholes = [contents(version) | FOREIGN for version in versions[:2]]
    assert "v2.1" not in repository.tags or data_of(repository.files("v2.1")) in wholes
    if data_of(repository.files()) not in wholes:
        assert "meta/info.json" not in repository.files()
        with pytest.raises(robospool.MissingError, match="has not ended"):
            robospool.open(URL)


@pytest.mark.parametrize("next_version", [1, 2])
def test_a_kill_after_any_change(hub, push, versions, reset, next_version):
    def serve_and_kill(handler):
        if is_change(handler.record) and sum(map(is_change, hub.requests)) == point:
            handler.answer = lambda *_: process.kill()
        WritableHub.serve(hub, handler)

    for point in itertools.count(1):  # noqa: B007
        repository = reset()
        with mock.patch.object(hub, "serve", serve_and_kill):
            process = subprocess.Popen([COMMAND, "push", versions[1], URL], stdout=subprocess.DEVNULL)
            status = process.wait(timeout=120)
        assert_never_half(repository, versions)
        push(versions[next_version])
        assert (
            data_of(repository.files("v2.1"))
            == data_of(repository.files())
            == contents(versions[next_version]) | FOREIGN
        )
        if status == 0:
            break
    assert point == 6  # Three commits, and the tag's deletion and making.


def test_content_that_has_arrived_is_not_sent_again(hub, push, versions):
    def uploads():
        return sum(request.method == "PUT" for request in hub.requests)

    hub.fault = lambda number, request: 400 if request.method == "PUT" and uploads() > 60 else None
    with pytest.raises(Refused, match="answered 400") as refusal:
        push(versions[1])
    assert SIGNATURE not in str(refusal.value) and len(hub.repositories[NAME].history()) == 1
    hub.fault = lambda number, request: None
    hub.requests.clear()
    push(versions[1])
    assert uploads() == 110 - 60 and numbers_in(f"{URL}@v2.1") == list(range(10, 120))


@pytest.mark.parametrize("fault", ["drop", "lost", 429, 503])
def test_each_kind_of_request_may_fail_once(hub, versions, fault):
    hub.create(NAME).commit(FOREIGN)
    run("push", versions[2], URL)
    seen = set()

    def once(number, request):
        kind = request.method, tuple(request.path.split("?")[0].split("/")[:6])
        if request.method == "PUT":
            kind = "PUT"
        if kind not in seen:
            seen.add(kind)
            return fault

    hub.fault = once
    done = run("push", versions[0], URL, "--squash")
    repository = hub.repositories[NAME]
    assert [data_of(tree) for tree in repository.history()] == [contents(versions[0]) | FOREIGN]
    assert repository.tags == {"v2.1": repository.branches["main"]} and len(seen) >= 11
    assert not any(secret in done.stdout + done.stderr for secret in (TOKEN, SIGNATURE))


def test_a_new_repository_stays_private_though_the_answer_was_lost(hub, push, versions):
    hub.fault = lambda number, request: "lost" if "create" in request.path and not hub.repositories else None
    assert not push(versions[0])["is_public"] and hub.repositories[NAME].private


def test_it_waits_as_the_hub_asks_and_gives_up_in_the_end(hub, push, versions):
    times = []
    hub.fault = lambda number, request: times.append(time.monotonic()) or 429
    hub.fault_headers = {"RateLimit": '"api";r=0;t=1'}
    with pytest.raises(Refused, match="answered 429"):
        push(versions[0], retries=1)
    assert len(times) == 2 and times[1] - times[0] >= 1


@pytest.mark.parametrize("meddler", ["there", "here"])
def test_a_change_meanwhile_stops_it(hub, push, tmp_path, meddler):
    source, repository = make(tmp_path / "cups", [0]), hub.create(NAME)

    def meddle(number, request):
        if request.method == "PUT" and meddler == "there":
            repository.commit(FOREIGN)
        elif request.method == "PUT":
            (source / "meta/stats.json").write_text("{}")

    hub.fault = meddle
    with pytest.raises(Refused, match="Somebody else" if meddler == "there" else "changed since the push began"):
        push(source)
    assert not repository.tags and "meta/info.json" not in repository.files()
