"""What was fetched counts in the memory budget."""

import os
import subprocess
import sys

import numpy as np

import robospool
from support.command import BUILD
from support.servers import Hub

MEGABYTES = 96
# On one core the cache may always keep 64 MiB. The child inherits a cache that is more than its own budget allows.
SCRIPT = """
import os, sys
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import robospool
def compare(memory):
    assert robospool.diff("hf://datasets/lab/data", sys.argv[1], memory=memory).same
compare(sys.argv[2])
compare(sys.argv[2])
if len(sys.argv) > 3:
    if (child := os.fork()) == 0:
        compare("1MB")
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def test_pieces_stay_only_while_there_is_room(tmp_path):
    random = np.random.default_rng(0)
    with robospool.Writer(tmp_path / "data", fps=10, features={"wide": ("uint8", (1 << 18,))}, format="hf") as writer:
        for _ in range(MEGABYTES // 4):
            writer.add_episode({"wide": random.integers(0, 256, (16, 1 << 18), np.uint8)}, task="noise")

    def passes(*arguments):
        hub.cdn.requests = []
        command = [sys.executable, "-c", SCRIPT, tmp_path / "data", *arguments]
        subprocess.run(command, cwd=BUILD, env=os.environ | {"HF_ENDPOINT": hub.url}, timeout=120, check=True)
        return sum(request.sent for request in hub.cdn.requests) / (MEGABYTES << 20)

    with Hub(tmp_path) as hub:
        assert passes("2GB") < 1.1
        assert passes("50MB") > 1.25
        assert passes("2GB", "fork") > 1.9
