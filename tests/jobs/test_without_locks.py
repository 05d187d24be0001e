"""A file system without byte-range locks takes one run at a time."""

import os
import subprocess
import sys

import pytest

from support.command import BUILD, convert, run
from support.faults import SHIM, count_changes, run_with_fault
from support.files import digests
from support.numbered import make, numbers_in

RECORDER = """
import sys, robospool
with robospool.Writer(sys.argv[1], fps=10, features={"action": ("float32", (1,))}) as writer:
    writer.add_episode({"action": [[1], [2]]}, task="wave")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def no_locks(monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(SHIM))
    monkeypatch.setenv("NO_LOCKS", "1")


def test_a_lone_conversion_works_and_goes_on_after_a_kill(tmp_path):
    source = make(tmp_path / "source", range(4))
    job = ["convert", source, "--part-episodes", 1, "--where", "action[0] >= 0", "-o"]
    changes = count_changes(*job, tmp_path / "whole")
    assert run_with_fault("kill", changes // 2, *job, tmp_path / "out").returncode < 0
    assert (tmp_path / "out/.robospool/lock").read_text()
    run(*job, tmp_path / "out")
    assert digests(tmp_path / "out") == digests(tmp_path / "whole") and numbers_in(tmp_path / "out") == [0, 1, 2, 3]


def test_shards_work_in_turn_but_not_beside_one_on_another_machine(tmp_path):
    source, out = make(tmp_path / "source", range(4)), tmp_path / "out"
    options = ["--part-episodes", 1, "--where", "action[0] >= 0", "--shard"]
    convert(source, out, *options, "0/2")
    lock = out / ".robospool/lock"
    assert lock.read_text() == ""
    lock.write_text("node-7 pid:[1] 1234 5678\n")
    said = run("convert", source, "-o", out, *options, "1/2", status=3).stderr
    assert all(words in said for words in ("no locks", "node-7", "-o flock", str(lock)))
    lock.unlink()
    convert(source, out, *options, "1/2")
    run("finish", out)
    assert numbers_in(out) == [0, 1, 2, 3]


def test_a_live_recording_is_still_seen(tmp_path):
    command = [sys.executable, "-c", RECORDER, tmp_path / "out"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={**os.environ, "PYTHONPATH": str(BUILD)}, **pipes) as recorder:
        assert recorder.stdout.readline()
        assert "recording" in run("finish", tmp_path / "out", status=3).stderr
    assert recorder.returncode == 0 and (tmp_path / "out/meta/info.json").is_file()
