"""s3:// against MinIO and gs:// against an emulator, each behind a relay that can misbehave."""

# ruff: noqa: F811
import json
import os
import subprocess
import time
from urllib.request import Request

import pytest

import robospool
from support.command import inspect, run
from support.files import digests
from support.judge import FUNCTIONS, JUDGES
from support.remote import (  # noqa: F401
    FORMATS,
    assert_survives_forks,
    certificate,
    converted,
    datasets,
    hub,
    loopback_only,
)
from support.servers import misbehave
from support.stores import KEY, SECRET, TokenSource, emulator, fetch, files_in, minio, put_to_minio, relay_to  # noqa: F401
from support.videos import CAMERA, filmed, videos_of


@pytest.fixture(params=["s3", "gs"])
def store(request, loopback_only):
    with relay_to(request.param, request) as relay:
        yield relay


@pytest.mark.parametrize("name", [*FORMATS, "large"])
def test_a_conversion_equals_a_local_one(store, datasets, tmp_path, name):
    assert converted(f"{store.bucket}/{name}", tmp_path) == converted(datasets / name, tmp_path)
    assert not any("authorization" in request.headers for request in store.requests)


@pytest.mark.parametrize("name", ["lerobot-v2.1", "large"])
def test_a_bad_network_changes_nothing(store, datasets, tmp_path, name):
    store.fault = misbehave
    assert converted(f"{store.bucket}/{name}", tmp_path) == converted(datasets / name, tmp_path)
    assert len(store.requests) > 15


def test_retries_have_a_limit(store, monkeypatch):
    monkeypatch.setenv("ROBOSPOOL_RETRIES", "1")
    store.fault = lambda number, request: 503
    assert "(tried 2 times)" in run("inspect", f"{store.bucket}/rlds", status=3).stderr


def test_inspect_fetches_metadata_only(store):
    done = run("inspect", f"{store.bucket}/rlds", "--json")
    assert (json.loads(done.stdout)["episodes"], done.stderr) == (6, "")
    assert not any("tfrecord" in request.path for request in store.requests)


def test_files_folders_and_what_is_absent(store, datasets):
    assert inspect(f"{store.bucket}/lerobot/meta/info.json")["episodes"] == 6
    shard = next(datasets.glob("rlds/*tfrecord*")).name
    run("diff", f"{store.bucket}/rlds/{shard}", datasets / "rlds" / shard, "--exact")
    assert "holds 6 datasets" in run("inspect", store.bucket, status=2).stderr
    assert "no such file or folder" in run("inspect", f"{store.bucket}/rld", status=3).stderr


def test_children_read_after_a_fork(store, datasets):
    assert_survives_forks(f"{store.bucket}/large", datasets / "large")


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_certificates_are_verified(request, scheme, certificate, monkeypatch):
    monkeypatch.setenv("ROBOSPOOL_RETRIES", "0")
    with relay_to(scheme, request, certificate) as relay:
        run("inspect", f"{relay.bucket}/rlds", status=3)
        assert not relay.requests
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert inspect(f"{relay.bucket}/rlds")["episodes"] == 6


def test_a_private_s3_bucket(request, datasets, tmp_path, monkeypatch):
    with relay_to("s3", request):
        assert "AWS_ACCESS_KEY_ID" in run("inspect", "s3://private", status=3).stderr
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-" + SECRET)
        assert SECRET not in run("inspect", "s3://private", status=3).stderr
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        run("diff", "s3://private", datasets / "rlds", "--exact")
        assert "no such file or folder" in run("inspect", "s3://absent/rlds", status=3).stderr


def test_a_private_gcs_bucket(request, datasets, monkeypatch):
    with relay_to("gs", request) as relay, TokenSource() as source:
        relay.fault = lambda number, asked: None if asked.headers.get("authorization") == f"Bearer {SECRET}" else 401
        assert "GOOGLE_APPLICATION_CREDENTIALS" in run("inspect", "gs://public/rlds", status=3).stderr
        monkeypatch.setenv("GCE_METADATA_ROOT", source.url.removeprefix("http://"))
        run("diff", "gs://public/rlds", datasets / "rlds", "--exact")


def test_huggingface_hub_can_use_the_mock_hub(hub, datasets, tmp_path):
    hub.token, hub.page_size = "hf_madeUp", 2
    file = "data/chunk-000/file-000.parquet"
    command = [
        JUDGES / "datasets/bin/python",
        FUNCTIONS / "hub_client.py",
        "lab/lerobot",
        "v3.0",
        tmp_path / "got",
        file,
    ]
    piece = subprocess.check_output(command, env={**os.environ, "HF_TOKEN": hub.token}, text=True)
    assert bytes.fromhex(piece) == (datasets / "lerobot" / file).read_bytes()[100:120]
    downloaded = {name: digest for name, digest in digests(tmp_path / "got").items() if not name.startswith(".cache")}
    assert downloaded == digests(datasets / "lerobot")


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_an_object_that_is_replaced_is_not_read(request, scheme, tmp_path):
    def upload(name, file):
        if scheme == "s3":
            return put_to_minio(relay.port, f"public/changing/{name}", "-T", file)
        url = f"http://127.0.0.1:{relay.port}/upload/storage/v1/b/public/o?uploadType=media&name=changing/{name}"
        return fetch(Request(url, file.read_bytes(), {"Content-Type": "application/octet-stream"}))

    source = filmed(tmp_path / "source", steps=2)
    with relay_to(scheme, request) as relay:
        for name, file in files_in(source):
            upload(name, file)
        dataset = robospool.open(f"{relay.bucket}/changing")
        time.sleep(0.01 if scheme == "s3" else 1)  # The emulator keeps whole seconds.
        video = videos_of(source)[2]
        upload(video.relative_to(source), video)
        with pytest.raises(robospool.Error, match="changed since"):
            dataset[2][CAMERA]
