"""A Ray cluster of two nodes on loopback, with one core each."""

# ruff: noqa: F811
import os
import tempfile
import threading
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import robospool
from support.command import BUILD, ROOT, convert, run
from support.files import digests
from support.judge import JUDGES, Judge
from support.remote import datasets, hub, loopback_only  # noqa: F401
from support.writable_buckets import bucket, s3_server  # noqa: F401


@pytest.fixture
def cluster(hub, monkeypatch):
    # pytest's own folders have names too long for Ray's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks three clouds' metadata addresses where it is, even with its usage reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "PATH": f"{JUDGES}/ray/bin:{os.environ['PATH']}",
            "PYTHONPATH": BUILD,
            "RAY_USAGE_STATS_ENABLED": 0,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,  # Else it finds its own address by the route to a public one.
            "RAY_health_check_initial_delay_ms": 0,
            "RAY_health_check_period_ms": 500,
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
        with closing(Judge("ray")) as judge:
            yield judge


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_a_cluster_that_loses_a_node_writes_the_same_files(bucket, cluster, hub, datasets, tmp_path):
    address = cluster.call("ray_cluster.start")
    source, out = datasets / "rlds", tmp_path / "ray/out"
    options = ("--to", "lerobot", "--part-episodes", 1, "--crf", 25, "--drop", "*wrist*")
    killed = []
    both_at_work = threading.Barrier(2, action=lambda: killed.append(cluster.call("ray_cluster.kill_second_node")))

    def hold_tasks(handler, serve=hub.serve):
        """Each task starts by asking the Hub for the commit."""
        if "/revision/" in handler.path and not killed and any(out.glob(".*/parts/*.json")):
            both_at_work.wait(120)
        serve(handler)

    hub.serve = hold_tasks
    done = run("convert", "hf://datasets/lab/rlds", "-o", out, *options, "--ray", address)
    assert killed and "Wrote 6 episodes" in done.stdout
    assert digests(out) == digests(convert(source, tmp_path / "plain/out", *options))

    # One test for all, since a cluster is slow to start.
    assert cluster.call("ray_cluster.convert", source, tmp_path / "ray/hf", to="hf", part_episodes=3) == 6
    plain = convert(source, tmp_path / "plain/hf", "--to", "hf", "--part-episodes", 3)
    assert digests(tmp_path / "ray/hf") == digests(plain)
    assert cluster.call("ray_cluster.convert", source, bucket.url, to="hf", part_episodes=3) == 6
    assert bucket.digests() == digests(plain)
    run("convert", source, "-o", bucket.url, *options, "--overwrite", "--ray", address)
    assert bucket.digests() == digests(out)

    assert cluster.call("ray_cluster.convert_mapped", source, tmp_path / "ray/mapped", 3) == 3
    scaled = robospool.open(tmp_path / "ray/mapped")[0]["scaled"]
    np.testing.assert_array_equal(scaled, robospool.open(source)[4]["action"] * 3)

    rows = cluster.call("ray_cluster.read", source, episodes=[4, 1], blocks=2)
    assert sorted((row["episode_index"], row["frame_index"]) for row in rows) == list(product(range(2), range(5)))
    dataset = robospool.open(source, episodes=[4, 1])
    for row in rows:
        episode = dataset[row["episode_index"]]
        for name in episode:
            np.testing.assert_array_equal(row[name], episode[name, row["frame_index"]], err_msg=name)


def test_without_ray_the_command_says_what_to_install(datasets, tmp_path):
    environment = {**os.environ, "PATH": str(ROOT / ".venv/bin"), "PYTHONPATH": str(BUILD)}
    done = run("convert", datasets / "rlds", "-o", tmp_path / "out", "--ray", "127.0.0.1:9", status=3, env=environment)
    assert "pip install 'ray[data]'" in done.stderr
