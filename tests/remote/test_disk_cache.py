"""What a loader reads from a URL is kept in its cache's folder."""

import os
import pickle
import subprocess
import sys

import pytest

import robospool
from support.command import BUILD, sample
from support.loading import assert_same
from support.servers import Hub

# A process of its own, since each keeps what it has fetched in memory too.
SCRIPT = """
import pickle, sys, robospool
dataset = robospool.open(sys.argv[1])
loader = robospool.Loader(dataset, 8, resize=(int(sys.argv[3]),) * 2, cache=sys.argv[2])
pickle.dump(list(loader), sys.stdout.buffer)
"""


@pytest.mark.parametrize(("like", "size"), [("droid", "180x320"), ("ur5e", "32x48")])
def test_a_later_run_fetches_only_what_opening_does(tmp_path, like, size):
    options = ("--episodes", 4, "--steps", 12, "--part-episodes", 1, "--file-size", "1KB", "--picture-size", size)
    local = robospool.open(sample(tmp_path / "data", like, *options))

    def fetched(side):
        command = [sys.executable, "-c", SCRIPT, "hf://datasets/lab/data", tmp_path / "cache", str(side)]
        hub.cdn.requests = []
        output = subprocess.check_output(command, cwd=BUILD, env=os.environ | {"HF_ENDPOINT": hub.url}, timeout=90)
        assert_same(pickle.loads(output), list(robospool.Loader(local, 8, resize=(side, side))))
        return sum(request.sent for request in hub.cdn.requests if ".parquet" not in request.path)

    with Hub(tmp_path) as hub:
        first = fetched(16)
        # At another size, so that no decoded picture serves.
        assert fetched(20) < first / 2
        for file in (tmp_path / "cache").glob("*/*/*/*"):
            os.truncate(file, file.stat().st_size - 1)
        assert fetched(20) > first / 2
