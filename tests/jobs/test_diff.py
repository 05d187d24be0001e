import json

import numpy as np
import pytest

from support.command import convert, run
from support.plain_lerobot import make_lerobot

CAMERA = "observation.images.top"


def take(number, length=3, **changes):
    action = np.float32([(number, step) for step in range(length)])
    return {
        "action": action,
        "observation.state": -action,
        CAMERA: np.full((length, 16, 16, 3), 20 * number, np.uint8),
    } | changes


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return make_lerobot(tmp_path_factory.mktemp("source") / "data", [take(number) for number in range(6)])


def differences(left, right, *options):
    """Each as (kind, episode, feature)."""
    report = json.loads(run("diff", left, right, "--json", *options, status=(0, 1)).stdout)
    assert report["same"] == (not report["differences"])
    return [(one["kind"], one["episode"], one["feature"]) for one in report["differences"]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--to", "rlds"], []),
        (["--drop-episodes", "0,3"], [("removed", 0, None), ("removed", 3, None)]),
        (["--episodes", "0:3,1,3:6"], [("added", 3, None)]),
        (["--episodes", "1:6,0"], [("moved", 0, None)]),
        (["--make-split", "val=2"], [("moved", 2, None)]),
        (["--drop-episodes", 0, "--task-for", "4=other"], [("removed", 0, None), ("changed", 4, "task")]),
        (["--trim", "1:"], [("changed", number, None) for number in range(6)]),
        (["--rename", "action=goal"], [("dataset", None, "action"), ("dataset", None, "goal")]),
    ],
)
def test_an_edit_is_told_as_what_it_was(source, tmp_path, options, expected):
    assert differences(source, convert(source, tmp_path / "edited", "--lossless", *options), "--exact") == expected


def test_changed_episodes_are_found_among_removed_ones(source, tmp_path):
    brighter = {CAMERA: take(5)[CAMERA] + 1}
    episodes = [take(0), take(3, action=np.zeros((3, 2), np.float32)), take(4, length=2), take(5, **brighter), take(9)]
    other = make_lerobot(tmp_path / "other", episodes)
    found = [
        ("removed", 1, None),
        ("removed", 2, None),
        ("added", 4, None),
        ("changed", 3, "action"),
        ("changed", 4, None),
    ]
    assert differences(source, other) == [*found, ("changed", 5, CAMERA)]
    assert differences(source, other, "--min-psnr", 25) == found
    assert run("diff", source, other, "--min-psnr", 25, status=1).stdout.splitlines()[:5] == [
        "5 differences from A to B: 2 episodes removed, 1 added, 2 changed.",
        "  split train, episodes 1,2: only in A",
        "  split train, episode 4: only in B",
        "  split train, episode 3, step 0, feature 'action': [3.0,0.0] in A, [0.0,0.0] in B",
        "  split train, episode 4: 3 steps in A, 2 in B",
    ]
