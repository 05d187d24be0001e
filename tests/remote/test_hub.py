"""hf:// against a mock Hub. What holds for every kind of URL is tested here too."""

import json
import re
import shutil
import signal
import subprocess
import time

import pytest

import robospool
from support.command import COMMAND, inspect, run
from support.files import digests
from support.loading import assert_same
from support.remote import FORMATS, assert_survives_forks, converted
from support.servers import Hub, misbehave, wait_until

LAB = "hf://datasets/lab"
TOKEN = "hf_madeUpForTheseTests"


@pytest.mark.parametrize("name", [*FORMATS, "large"])
def test_a_conversion_equals_a_local_one_on_a_bad_network(hub, datasets, tmp_path, name):
    hub.page_size = 4
    hub.fault = hub.cdn.fault = lambda number, request: misbehave(number, request) if number < 15 else None
    assert converted(f"{LAB}/{name}", tmp_path) == converted(datasets / name, tmp_path)


@pytest.mark.parametrize("name", FORMATS)
def test_a_lasting_failure_never_changes_the_result(hub, datasets, tmp_path, monkeypatch, name):
    """Readers pass over damaged files while they open a dataset. A server's failure is not damage."""
    monkeypatch.setenv("ROBOSPOOL_RETRIES", "0")
    expected = converted(f"{LAB}/{name}", tmp_path)
    first_of_each_kind = {re.sub(r"\d", "", request.path): request.path for request in reversed(hub.requests)}
    for path in filter(lambda path: "resolve-cache" not in path, first_of_each_kind.values()):
        shutil.rmtree(tmp_path / "indexes", ignore_errors=True)
        faults = {path: 503}
        hub.fault = lambda number, request, faults=faults: faults.pop(request.path, None)
        done = run(
            "convert", f"{LAB}/{name}", "-o", tmp_path / "out", "--to", "hf-parquet", "--overwrite", status=(0, 3)
        )
        assert ("answered 503" in done.stderr) == (done.returncode == 3), path
        assert digests(tmp_path / "out") == expected, path


@pytest.mark.parametrize("name", FORMATS)
def test_inspect_fetches_metadata_only(hub, datasets, name):
    remote, local = inspect(f"{LAB}/{name}"), inspect(datasets / name)
    assert remote["format"] == local["format"]
    assert remote["features"].keys() == local["features"].keys()
    assert remote["episodes"] == local["episodes"]
    # A table's schema is in its first shard.
    touched = {request.path for request in hub.cdn.requests if re.search(r"tfrecord|mp4|/data[/-]", request.path)}
    assert len(touched) == name.startswith("hf")


@pytest.mark.parametrize("name", ["rlds", "lerobot", "hf"])
def test_the_other_commands_take_urls(hub, datasets, tmp_path, name):
    url, folder = f"{LAB}/{name}", datasets / name

    def report(*arguments):
        return run(*arguments, "--json", status=(0, 1)).stdout.replace(url, "SRC").replace(str(folder), "SRC")

    def codes(source):
        return [finding["code"] for finding in json.loads(report("check", source, "--deep"))["findings"]]

    run("diff", url, folder, "--exact")
    run("index", url)
    run("view", url, "--episode", 1, "--png", tmp_path / "sheet.png")
    assert report("stats", url) == report("stats", folder)
    assert codes(url) == codes(folder)
    run("repair", url, "-o", tmp_path / "repaired")
    run("diff", tmp_path / "repaired", folder, "--exact")


@pytest.mark.parametrize("shuffle", [True, "stream"])
@pytest.mark.parametrize("name", ["rlds", "lerobot", "hf"])
def test_the_loader_takes_urls(hub, datasets, name, shuffle):
    def batches(source):
        return list(robospool.Loader(robospool.open(source, resize=(16, 20)), 8, shuffle=shuffle, seed=1))

    assert_same(batches(f"{LAB}/{name}"), batches(datasets / name))


def test_inspect_reads_little_of_a_large_shard(hub):
    inspect(f"{LAB}/large")
    assert sum(request.sent for request in hub.cdn.requests) < 300_000


def test_reads_are_coalesced(hub, datasets, tmp_path):
    """The file has 240 batches, each read three times."""
    converted(f"{LAB}/large", tmp_path)
    size = sum(file.stat().st_size for file in (datasets / "large").rglob("*.arrow"))
    assert size > 20e6
    assert sum(request.sent for request in hub.cdn.requests) <= size * 1.01
    assert len(hub.cdn.requests) < 25
    assert sum(request.path.endswith(".arrow") for request in hub.requests) <= 2


def test_an_expired_link_is_resolved_again(hub, datasets, tmp_path):
    def expire(number, request):
        hub.cdn.signature = "signature-0" if number < 3 else "signature-1"

    hub.cdn.fault = expire
    assert converted(f"{LAB}/large", tmp_path) == converted(datasets / "large", tmp_path)
    assert any(request.path.endswith("signature-1") for request in hub.cdn.requests)


def test_children_read_after_a_fork(hub, datasets):
    hub.cdn.delay = 0.02
    assert_survives_forks(f"{LAB}/large", datasets / "large")


@pytest.mark.parametrize("spelling", ["rlds/", "rlds@v3.0", "rlds@refs/pr/1", "rlds@refs%2Fpr%2F1/dataset_info.json"])
def test_revisions_and_spellings(hub, spelling):
    assert inspect(f"{LAB}/{spelling}")["episodes"] == 6
    assert all(Hub.COMMIT in request.path for request in hub.requests[1:])


def test_a_changed_source_is_not_resumed(hub, datasets, tmp_path):
    hub.folder = hub.cdn.folder = tmp_path / "hub"
    shutil.copytree(datasets / "rlds", hub.folder / "rlds")
    job = ("convert", f"{LAB}/rlds", "-o", tmp_path / "out", "--part-episodes", 2)
    run(*job, "--shard", "0/3")
    run(*job, "--shard", "1/3")
    next(hub.folder.glob("rlds/*tfrecord*")).touch()
    assert "the source's files" in run(*job, status=2).stderr


@pytest.mark.parametrize("place", ["variable", "file"])
def test_the_token_goes_to_the_hub_alone(hub, tmp_path, monkeypatch, place):
    hub.token = TOKEN
    assert "HF_TOKEN" in run("inspect", f"{LAB}/lerobot", status=3).stderr
    (tmp_path / "token").write_text(TOKEN + "\r\n")
    monkeypatch.setenv(*(("HF_TOKEN", TOKEN) if place == "variable" else ("HF_HOME", str(tmp_path))))
    done = run("convert", f"{LAB}/lerobot", "-o", tmp_path / "out", "--shard", "0/1")
    assert hub.cdn.requests and not any(TOKEN in str(request) for request in hub.cdn.requests)
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.glob("*/**/*") if file.is_file())

    hub.token = "another"
    refused = run("inspect", f"{LAB}/lerobot", status=3)
    assert "Invalid credentials" in refused.stderr
    assert TOKEN not in done.stdout + done.stderr + refused.stderr


def test_a_token_that_is_replaced_is_read_again(hub, datasets, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    (tmp_path / "token").write_text(TOKEN)
    hub.token = TOKEN
    dataset = robospool.open(f"{LAB}/lerobot-v2.1")
    hub.token = "hf_renewed"
    with pytest.raises(robospool.StorageError, match="expired. Run hf auth login") as refusal:
        dataset[4].task  # noqa: B018
    assert TOKEN not in str(refusal.value)
    (tmp_path / "token").write_text(hub.token)
    assert dataset[4].task == robospool.open(datasets / "lerobot-v2.1")[4].task


@pytest.mark.parametrize("headers", [{"RateLimit": '"api";r=0;t=1'}, {"Retry-After": "1"}])
def test_it_waits_as_long_as_the_hub_asks(hub, headers):
    times = []
    hub.fault = lambda number, request: times.append(time.monotonic()) or (429 if number == 0 else None)
    hub.fault_headers = headers
    inspect(f"{LAB}/rlds")
    assert times[1] - times[0] >= 1


def test_retries_have_a_limit(hub, monkeypatch):
    monkeypatch.setenv("ROBOSPOOL_RETRIES", "2")
    hub.fault = lambda number, request: 502
    message = run("inspect", f"{LAB}/rlds", status=3).stderr
    assert f"{LAB}/rlds: the Hub answered 502 (tried 3 times)" in message
    assert len(hub.requests) == 3


def test_an_interrupt_ends_the_retries(hub, tmp_path):
    hub.cdn.fault = lambda number, request: 503
    process = subprocess.Popen([COMMAND, "convert", f"{LAB}/rlds", "-o", tmp_path / "out"], stderr=subprocess.PIPE)
    wait_until(lambda: hub.cdn.requests)
    process.send_signal(signal.SIGINT)
    assert b"interrupted" in process.communicate(timeout=20)[1]


def test_certificates_are_verified(datasets, certificate, monkeypatch):
    with Hub(datasets, certificate) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        assert "certificate" in run("inspect", f"{LAB}/rlds", status=3).stderr
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        run("diff", f"{LAB}/rlds", datasets / "rlds", "--exact")


@pytest.mark.parametrize(
    ("url", "status", "message"),
    [
        (f"{LAB}/absent", 3, "Check the name"),
        (f"{LAB}/rlds@absent", 3, "no revision 'absent'"),
        (f"{LAB}/rlds/absent", 3, "no such file or folder"),
        ("hf://lab/rlds", 2, "hf://datasets/OWNER/NAME"),
        ("s3://key:hunter2@bucket/rlds", 2, "credentials go in the environment"),
        ("ftp://key:hunter2@127.0.0.1/rlds", 3, "does not read ftp:// URLs"),
    ],
)
def test_wrong_urls_are_explained(hub, url, status, message):
    said = run("inspect", url, status=status).stderr
    assert message in said and "hunter2" not in said


def test_offline_means_offline(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "HF_HUB_OFFLINE" in run("inspect", f"{LAB}/rlds", status=3).stderr
    assert not hub.requests


def test_a_url_is_no_destination(hub, datasets):
    assert "not a URL" in run("convert", datasets / "rlds", "-o", f"{LAB}/new", status=2).stderr
