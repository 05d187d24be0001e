"""What our containers and decoders make of a robot log, and what rosbags and mcap do, in one form."""

import base64
import dataclasses
import functools
import json
import math
import subprocess

import numpy as np
import pytest

from support.command import BUILD

DUMP = BUILD / "bin/dump_log"
needs_dump = pytest.mark.skipif(not DUMP.exists(), reason="dump_log is built with the C++ tests")


def _run(arguments):
    return subprocess.run([DUMP, *arguments], capture_output=True, text=True, timeout=120)


def dump(*arguments):
    """The recordings at a path. A folder of .msg files may follow it."""
    done = _run(arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments):
    done = _run(arguments)
    assert done.returncode == 1, done.stderr
    return done.stderr


def numbers(values, dtype):
    return f"{dtype}:{base64.b64encode(np.asarray(values, dtype).tobytes()).decode()}"


@functools.cache
def _field_names(kind):
    names = [field.name for field in dataclasses.fields(kind) if field.default is dataclasses.MISSING]
    return [name for name in names if not name.startswith("structure_needs")]


def plain(value):
    """A message of rosbags, less its constants and the field that stands in an empty one."""
    if hasattr(value, "__msgtype__"):
        return {name: plain(getattr(value, name)) for name in _field_names(type(value))}
    if isinstance(value, np.ndarray):
        return numbers(value, value.dtype.name)
    if isinstance(value, list):
        return [plain(element) for element in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def rows(recording):
    """(time, topic, payload) of each message."""
    return [(each["time"], each["topic"], base64.b64decode(each["payload"])) for each in recording["messages"]]


def values(recording):
    return [each["value"] if "value" in each else each["error"] for each in recording["messages"]]
