"""lerobot reads what we append and records on after it, and its own additions survive our edits."""

import numpy as np
import pytest

import robospool
from support.coded_pictures import with_videos
from support.command import check, convert
from support.plain_lerobot import make_lerobot, read_meta

CAMERA = "observation.images.top"
FEATURES = {"action": ("float32", (2,)), CAMERA: ("video", (64, 64, 3))}


def steps_of(number):
    return [{"action": np.float32([number, t]), CAMERA: np.full((64, 64, 3), 50 * number, np.uint8)} for t in range(5)]


def append(root, number, target, **fields):
    options = {"episode_features": dict.fromkeys(fields, "bool")} if fields else {}
    with robospool.Writer(root, fps=10, features=FEATURES, format=target, append=True, **options) as writer:
        for step in steps_of(number):
            writer.add_step(step)
        writer.save_episode(fields, task=f"task {number}")


@pytest.mark.parametrize("target", ["lerobot", "lerobot-v2.1"])
def test_we_and_lerobot_take_turns(request, tmp_path, target):
    judge = request.getfixturevalue("lerobot_judge" if target == "lerobot" else "lerobot_v21_judge")
    root = tmp_path / "d"
    append(root, 0, target)
    append(root, 1, target, success=True)
    judge.call("lerobot_tools.resume", root, steps_of(2), "task 2")
    append(root, 3, target)

    items = judge.call("lerobot_reader.read", root)
    expected = [(5 * e + t, [e, t], f"task {e}") for e in range(4) for t in range(5)]
    assert [(item["index"], item["action"].tolist(), item["task"]) for item in items] == expected
    assert [round(item[CAMERA].mean() * 255 / 50) for item in items] == [item["episode_index"] for item in items]
    assert [finding for finding in check(root) if finding["severity"] == "error"] == []


def test_an_episode_that_starts_inside_a_group(lerobot_judge, tmp_path):
    source = with_videos(tmp_path / "d", 30, {CAMERA: ("-c:v libx264 -g 10 -bf 2 -sc_threshold 0", 0)})
    whole = lerobot_judge.call("lerobot_reader.read", convert(source, tmp_path / "whole", "--to", "lerobot"))
    cut = convert(source, tmp_path / "cut", source, "--to", "lerobot", "--trim", "13:25")
    for found, expected in zip(lerobot_judge.call("lerobot_reader.read", cut), 2 * whole[13:25], strict=True):
        np.testing.assert_array_equal(found[CAMERA], expected[CAMERA])


def test_scores_and_relative_statistics(lerobot_judge, tmp_path):
    states = 20 + np.random.default_rng(0).normal(size=(3, 12, 2)).cumsum(axis=1).astype(np.float32)
    episodes = [{"action": state + 1, "observation.state": state, "at": np.arange(12)} for state in states]
    source = convert(make_lerobot(tmp_path / "plain", episodes), tmp_path / "d", "--to", "lerobot")
    lerobot_judge.call("lerobot_tools.make_statistics_relative", source, 4)
    lerobot_judge.call("lerobot_tools.write_score", source, 2, "at")
    assert not [finding for finding in check(source) if finding["code"] == "stats-stale"]

    out = convert(source, tmp_path / "out", "--drop-episodes", 0, "--trim", "3:")
    for view, like in (({}, source), ({"drop_episodes": [0], "trim": "3:"}, out)):
        features, mean = lerobot_judge.call("lerobot_tools.seen_by_adapter", source, view)
        assert not [name for name in features if "judge" in name]
        np.testing.assert_allclose(mean, read_meta(like, "stats.json")["action"]["mean"])

    assert lerobot_judge.call("lerobot_tools.read_score", out, 1).tolist() == list(range(3, 12))
    ours = read_meta(out, "stats.json")["action"]
    lerobot_judge.call("lerobot_tools.make_statistics_relative", out, 4)
    for name in ("min", "max", "mean", "std", "count"):
        np.testing.assert_allclose(ours[name], read_meta(out, "stats.json")["action"][name], atol=1e-4)
