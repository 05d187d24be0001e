"""What a loader reads from a URL is kept in its cache's folder."""

import os
import pickle
import subprocess
import sys

import pytest

import robospool
from support.command import BUILD
from support.loading import assert_same

# A process of its own, since each keeps what it has fetched in memory too.
SCRIPT = """
import pickle, sys, robospool
dataset = robospool.open(sys.argv[1])
loader = robospool.Loader(dataset, 8, resize=(int(sys.argv[3]),) * 2, cache=sys.argv[2])
pickle.dump(list(loader), sys.stdout.buffer)
"""


@pytest.mark.parametrize("name", ["rlds", "lerobot", "large"])
def test_a_later_run_fetches_no_pictures_even_at_another_size(hub, datasets, tmp_path, name):
    def fetched(side):
        hub.requests, hub.cdn.requests = [], []
        command = [sys.executable, "-c", SCRIPT, f"hf://datasets/lab/{name}", tmp_path / "cache", str(side)]
        batches = pickle.loads(subprocess.check_output(command, cwd=BUILD, timeout=90))
        assert_same(batches, list(robospool.Loader(robospool.open(datasets / name), 8, resize=(side, side))))
        return sum(request.sent for request in hub.cdn.requests if ".parquet" not in request.path)

    first = fetched(16)
    # What opening fetches, before there is a loader, is not kept. For Arrow that is all of it, until it has an index.
    fetched(16)
    assert fetched(20) < first / 2
    for file in (tmp_path / "cache").glob("*/*/*/*"):
        os.truncate(file, file.stat().st_size - 1)
    assert fetched(20) > first / 2
