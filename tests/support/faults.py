"""Runs the command so that it is killed, interrupted or out of space at a chosen change to the file system."""

import os
import random
import subprocess

from support.command import BUILD, COMMAND

SHIM = BUILD / "tests/libfaults.so"
POINTS = int(os.environ.get("ROBOSPOOL_FAULT_POINTS", 4))


def _run(arguments, **settings):
    environment = {**os.environ, "LD_PRELOAD": str(SHIM), **settings}
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, env=environment)


def count_changes(*arguments):
    """Runs it undisturbed."""
    done = _run(arguments)
    assert done.returncode == 0, done.stderr
    return int(done.stderr.rsplit("changes: ", 1)[1])


def run_with_fault(fault, at, *arguments):
    return _run(arguments, FAULT=fault, FAULT_AT=str(at))


def fault_points(changes, seed):
    """One seeded point from each of POINTS stretches, so that the last steps of a job are always among them."""
    choose = random.Random(seed).randint
    return sorted({choose(changes * i // POINTS + 1, changes * (i + 1) // POINTS + 1) for i in range(POINTS)})
