"""TFDS and lerobot open what we write in the way that trainers make them."""

import json

import numpy as np
import pytest

from support import tfrecord as toy
from support.array_files import read_robomimic, write_robomimic
from support.command import convert, run
from support.plain_lerobot import make_lerobot, read_meta

NEXT = "next_observation.images.agentview_image"


@pytest.fixture
def undecoded(tfds_judge):
    return lambda name, data_dir: tfds_judge.call("tfds_reader.read_undecoded", name, data_dir)


def instructions(episodes):
    return [set(steps["language_instruction"]) for steps in episodes]


@pytest.mark.parametrize(("folder", "data_dir"), [("cups", "."), ("cups/2.1.0", "."), ("other", "other")])
def test_tfds_finds_it_by_name_with_numbers_and_the_task(tmp_path, tfds, undecoded, folder, data_dir):
    first = write_robomimic(tmp_path / "a.hdf5", demos=2, instruction="lift")
    out = convert(first, tmp_path / folder, "--to", "rlds", "--name", "cups")
    convert(write_robomimic(tmp_path / "b.hdf5", demos=1, instruction="drop"), out, "--append")
    episodes = undecoded("cups", tmp_path / data_dir)
    assert instructions(episodes) == [{b"lift"}, {b"lift"}, {b"drop"}]
    for steps, episode in zip(episodes, read_robomimic(first), strict=False):
        assert steps["action"].dtype == np.float64
        np.testing.assert_array_equal(steps["action"], episode["action"].astype(np.float32))
    assert sum(tfds("info", out)["shards"]["train"]) == 3


def test_the_instruction_follows_edits_repairs_and_other_formats(tmp_path, undecoded):
    source = write_robomimic(tmp_path / "a.hdf5", demos=1, instruction="lift")
    out = convert(source, tmp_path / "out", "--to", "rlds", "--drop", "*image*")
    convert(out, tmp_path / "edited", "--task", "wipe", "--name", "edited")
    run("repair", out, "-o", tmp_path / "repaired", "--name", "repaired")
    convert(convert(out, tmp_path / "hf", "--to", "hf"), tmp_path / "back", "--to", "rlds", "--name", "back")
    convert(write_robomimic(tmp_path / "b.hdf5", demos=1), tmp_path / "silent", "--to", "rlds", "--name", "silent")
    prompted = make_lerobot(tmp_path / "prompted", [{"action": np.ones((2, 2)), "prompt": np.array(["go", "go"])}])
    options = ["--task-from", "prompt", "--to", "rlds", "--name", "moved"]
    convert(prompted, tmp_path / "moved", *options)
    for name, text in {"edited": b"wipe", "repaired": b"lift", "back": b"lift", "silent": b"", "moved": b"go"}.items():
        assert instructions(undecoded(name, tmp_path)) == [{text}], name


def test_appending_with_a_name_lets_tfds_find_an_older_dataset(tmp_path, undecoded):
    source = toy.write_dataset(tmp_path / "source", {"train": [2]})
    out = convert(source, tmp_path / "data/toy")
    convert(source, out, "--append", "--name", "toy")
    assert len(undecoded("toy", tmp_path / "data")) == 4


@pytest.mark.parametrize(("target", "judge"), [("lerobot", "lerobot_judge"), ("groot", "lerobot_v21_judge")])
def test_a_policy_is_not_given_the_next_pictures(tmp_path, request, target, judge):
    source = write_robomimic(tmp_path / "a.hdf5", demos=1, instruction="lift")
    out = convert(source, tmp_path / "out", "--to", target, "--role", "action=delta")
    lerobot = request.getfixturevalue(judge)
    expected = {"action", "observation.images.agentview_image", "observation.joint_pos"}
    assert set(lerobot.call("lerobot_reader.policy_features", out)) == expected
    [item] = lerobot.call("lerobot_reader.read", out, [1])
    np.testing.assert_array_equal(item[NEXT], read_robomimic(source)[0][NEXT][1])


def test_the_adapter_leaves_the_next_pictures_out(tmp_path, lerobot_judge):
    source = write_robomimic(tmp_path / "a.hdf5", demos=1, instruction="lift")
    for path in (source, convert(source, tmp_path / "out", "--to", "lerobot")):
        cameras = lerobot_judge.call("lerobot_adapter.meta", True, path)["camera_keys"]
        assert cameras == ["observation.images.agentview_image"]


def test_the_adapter_keeps_statistics_relative_that_v21_stores_absolute(tmp_path, lerobot_judge):
    state = np.random.default_rng(0).normal(20, size=(30, 3)).cumsum(0).astype(np.float32)
    plain = make_lerobot(tmp_path / "plain", [{"action": state + 1, "observation.state": state}])
    source = convert(plain, tmp_path / "v3", "--to", "lerobot")
    lerobot_judge.call("lerobot_tools.make_statistics_relative", source, 4)
    old = convert(source, tmp_path / "v21", "--to", "lerobot-v2.1")
    _, mean = lerobot_judge.call("lerobot_tools.seen_by_adapter", old, {})
    np.testing.assert_allclose(mean, read_meta(source, "stats.json")["action"]["mean"], rtol=1e-5)
    assert read_meta(old, "stats.json")["action"]["mean"] == pytest.approx((state + 1).mean(0), rel=1e-5)


def test_the_export_for_lerobot_is_what_it_computes_itself(tmp_path, lerobot_judge):
    states = 20 + np.random.default_rng(0).normal(size=(3, 200, 2)).cumsum(axis=1).astype(np.float32)
    episodes = [{"action": state + 1, "observation.state": state} for state in states]
    source = convert(make_lerobot(tmp_path / "plain", episodes), tmp_path / "d", "--to", "lerobot")
    ours = json.loads(run("stats", source, "--export", "lerobot", "--window", "action=0:8", "--relative", "0:2").stdout)
    lerobot_judge.call("lerobot_tools.make_statistics_relative", source, 8)
    theirs = read_meta(source, "stats.json")
    assert ours.keys() == theirs.keys() and ours["action"].keys() == theirs["action"].keys()
    for figure, values in theirs["action"].items():
        # Its quantiles come from a histogram.
        np.testing.assert_allclose(ours["action"][figure], values, atol=0.02 if figure[0] == "q" else 1e-4)
