"""What is added for trainers changes nothing that robospool reads. tests/interop has TFDS's side."""

import json

import numpy as np
import pytest

import robospool
from support import tfrecord as toy
from support.array_files import write_robomimic
from support.command import check, convert, inspect, run
from support.plain_lerobot import make_lerobot

NUMBERS = ["--to", "rlds", "--drop", "*image*"]


def step_nodes(root):
    tree = json.loads((root / "features.json").read_text())
    return tree["featuresDict"]["features"]["steps"]["sequence"]["feature"]["featuresDict"]["features"]


def test_float64_is_a_plain_tensor_and_comes_back_bit_for_bit(tmp_path):
    odd = np.array([0.1, -0.0, 1e300, 5e-324, np.inf, 1 + 2.0**-52])
    patterns = np.random.default_rng(0).integers(0, 2**64, (4, 6), np.uint64).view(np.float64)
    episodes = [{"action": values} for values in (np.stack([odd, -odd]), patterns, np.ones((3, 6)))]
    source = make_lerobot(tmp_path / "source", episodes)
    out = convert(source, tmp_path / "out", "--to", "rlds")
    convert(source, out, "--append")
    for root in (out, convert(out, tmp_path / "copy")):
        assert step_nodes(root)["action"]["tensor"]["encoding"] == "none"
        assert [one["action"].tobytes() for one in robospool.open(root)] == 2 * [
            e["action"].tobytes() for e in episodes
        ]
        assert "float64-narrowed" not in [finding["code"] for finding in check(root)]


def test_the_copy_of_the_task_is_no_feature(tmp_path):
    source = write_robomimic(tmp_path / "a.hdf5", demos=2, instruction="lift")
    out = convert(source, tmp_path / "out", *NUMBERS)
    assert "language_instruction" in step_nodes(out)
    assert "language_instruction" not in inspect(out)["features"]
    run("diff", convert(source, tmp_path / "hf", "--to", "hf", "--drop", "*image*"), out, "--exact")


def test_another_feature_in_the_tasks_place_is_named(tmp_path):
    episode = {"action": np.ones((2, 2)), "language_instruction": np.array(["old", "old"])}
    done = run("convert", make_lerobot(tmp_path / "source", [episode]), "-o", tmp_path / "out", "--to", "rlds")
    assert "trainers read the feature language_instruction" in done.stderr


@pytest.mark.parametrize(("folder", "added"), [("cups", "1.0.0"), ("other", "cups/1.0.0")])
def test_the_version_folder_belongs_to_its_dataset(tmp_path, folder, added):
    source = toy.write_dataset(tmp_path / "toy")
    out = convert(source, tmp_path / "data" / folder, "--name", "cups")
    for path in (out / added, out / added / "features.json", tmp_path / "data"):
        assert inspect(path)["name"] == "cups"
        run("diff", source, path, "--exact")
    convert(source, out / added, "--append")
    assert inspect(out)["episodes"] == 2 * inspect(source)["episodes"]
    assert not [finding for finding in check(out) if finding["severity"] == "error"]
    convert(source, out, "--overwrite", "--name", "cups")
    convert(source, out, "--overwrite")
    assert not [path for path in out.iterdir() if path.is_dir()]


def test_a_name_is_checked_and_identifies_nothing(tmp_path):
    source, out = toy.write_dataset(tmp_path / "toy"), tmp_path / "out"
    for options in (["--name", "MyCups"], ["--name", "../up"], ["--name", "cups", "--to", "hf"]):
        assert "--name" in run("convert", source, "-o", out, *options, status=2).stderr
    assert inspect(convert(source, out, "--name", "toto"))["fps"] is None
    assert "'toto'" in run("convert", source, "-o", out, "--append", "--name", "cups", status=2).stderr


def test_shards_are_finished_under_the_name(tmp_path):
    source, out = toy.write_dataset(tmp_path / "toy"), tmp_path / "cups"
    for shard in range(2):
        robospool.convert(source, out, name="cups", shard=(shard, 2), part_episodes=1)
    run("finish", out)
    assert json.loads((out / "1.0.0/dataset_info.json").read_text())["name"] == "cups"
