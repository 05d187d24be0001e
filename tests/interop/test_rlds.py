"""TensorFlow Datasets judges the RLDS that we write, and writes some for us to read."""

import itertools
import re
import shutil
from unittest.mock import ANY

import numpy as np
import pytest

from support import tfrecord as toy
from support.command import convert, inspect, run
from support.tfrecord import bits

LEROBOT_PATCHES = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (128, 128, 128), (200, 100, 50), (50, 100, 200)]
PATCHES = np.repeat(LEROBOT_PATCHES[:4], 2, axis=0)


@pytest.fixture(scope="module")
def rare(tfds_judge, tmp_path_factory):
    path = tmp_path_factory.mktemp("tfds") / "rare"
    tfds_judge.call("tfds_writer.write_rare_features", path)
    return path


def all_of(tfds, path):
    """Everything that TFDS sees of a dataset but its shards, in a form that compares bit for bit."""
    return {
        "declaration": tfds("declaration", path),
        "features": tfds("features", path),
        "info": tfds("info", path) | {"shards": None},
        "episodes": bits(tfds("read", path, encoded=True)),
    }


def there_and_back(source, target, home, folder):
    there = convert(source, folder / "there", "--to", target, "--lossless", *rate_for(source))
    return there if target == home else convert(there, folder / "back", "--to", home, "--lossless")


def rate_for(source):
    return [] if inspect(source)["fps"] else ["--fps", 10]


def stacked(steps, *names):
    for name in names:
        steps = [step[name] for step in steps]
    return np.array(steps)


def cells(picture):
    """The centres of a reference picture's 4 rows of 8 cells."""
    height, width = picture.shape[:2]
    return picture[height // 8 :: height // 4, width // 16 :: width // 8].astype(int)


def codes(picture, threshold=128):
    return np.packbits(cells(picture)[:3, :, 0] > threshold, axis=1).ravel().tolist()


def assert_values(found, expected, dtype=np.float32):
    assert found.dtype == dtype
    np.testing.assert_array_equal(found.reshape(len(found), -1), expected)


@pytest.mark.parametrize("target", ["rlds", "lerobot", "hf", "hf-parquet"])
def test_rare_features_come_back_exactly(rare, tfds, tmp_path, target):
    assert all_of(tfds, there_and_back(rare, target, "rlds", tmp_path)) == all_of(tfds, rare)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        *(("rlds/every_feature/1.0.0", target) for target in ("rlds", "lerobot", "hf", "hf-parquet")),
        ("rlds/droid_like/1.0.0", "lerobot"),
        ("rlds/toto_like/0.1.0", "lerobot"),
        ("rlds/toto_like/0.1.0", "hf"),
        ("public/rlds/mt-opt-rlds", "lerobot"),
        ("public/rlds/oxe-bridge-dummy", "lerobot"),
    ],
)
def test_reference_rlds_comes_back_exactly(locate, tfds, tmp_path, name, target):
    assert all_of(tfds, there_and_back(locate(name), target, "rlds", tmp_path)) == all_of(tfds, locate(name))


@pytest.mark.parametrize(
    ("name", "home"),
    [
        ("lerobot/mixed_v30", "lerobot"),
        ("lerobot/so100_v21", "lerobot-v2.1"),
        ("hf/frames_like", "hf"),
        ("hf/tactile_like", "hf"),
        ("hf/hub_parquet", "hf-parquet"),
    ],
)
def test_other_families_come_back_exactly_through_rlds(reference, tmp_path, name, home):
    back = there_and_back(reference / name, "rlds", home, tmp_path)
    run("diff", reference / name, back, "--exact")
    before, after = inspect(reference / name), inspect(back)
    for feature in before["features"].values():
        if feature.get("coding") in ("av1", "hevc", "tiff"):
            feature["coding"] = ANY  # RLDS held their pixels as PNG.
    assert list(after["features"].items()) == list(before["features"].items())
    assert after["episode_features"] == before["episode_features"]


@pytest.mark.parametrize("form", ["legacy", "object", "string"])
def test_older_forms_of_features_json_are_read_and_modernised(reference, tfds, tfds_judge, tmp_path, form):
    original = reference / "rlds/every_feature/1.0.0"
    old = shutil.copytree(original, tmp_path / "old", copy_function=shutil.copyfile)
    tfds_judge.call("tfds_writer.respell_features", old, form)
    run("diff", original, old, "--exact")
    assert tfds("features", convert(old, tmp_path / "new")) == tfds("features", old)


def test_a_translation_is_a_dictionary_of_texts(tfds, tfds_judge, tmp_path):
    tfds_judge.call("tfds_writer.write_translation", tmp_path / "source")
    [episode] = tfds("read", convert(tmp_path / "source", tmp_path / "copy"))["train"]
    assert episode["steps"] == [{"said": {"en": b"tea", "fr": "thé".encode()}}]


def test_edits_change_the_declaration(tfds, tmp_path):
    source = toy.write_dataset(tmp_path / "toy")
    options = ["--split", "val", "--rename", "count=observation.count", "--drop", "action", "--codec", "jpeg"]
    [episode] = tfds("read", convert(source, tmp_path / "edited", *options))["val"]
    assert stacked(episode["steps"], "observation", "count").tolist() == [5000, 5001, 5002, 5003, 5004]
    assert sorted(episode["steps"][0]) == ["is_first", "is_last", "language_instruction", "observation"]
    colours = stacked(episode["steps"], "observation", "image")[:, -1, -1]
    np.testing.assert_allclose(colours, [(100, 30 * step, 200) for step in range(5)], atol=4)


def lerobot_episodes(tfds, source, tmp_path, lengths, cameras):
    """Checks what all of LeRobot's reference datasets share, and gives each episode's steps and their numbers."""
    episodes = tfds("read", convert(source, tmp_path / "rlds", "--to", "rlds", "--part-episodes", 2))["train"]
    assert [len(episode["steps"]) for episode in episodes] == lengths
    for e, episode in enumerate(episodes):
        steps = episode["steps"]
        frames = np.arange(len(steps))
        numbers = 100 * e + frames[:, None]
        assert_values(stacked(steps, "action"), numbers + np.arange(steps[0]["action"].size) / 64)
        state = stacked(steps, "observation", "state")
        assert_values(state, -(numbers + np.arange(state.shape[1]) / 64) - 1)
        assert_values(stacked(steps, "is_first"), frames[:, None] == 0, bool)
        assert_values(stacked(steps, "is_last"), frames[:, None] == frames[-1], bool)
        for camera, name in enumerate(cameras):
            for f, picture in enumerate(stacked(steps, "observation", name)):
                assert codes(picture) == [e, f, 16 * camera + (e + f + camera) % 16]
                np.testing.assert_allclose(cells(picture)[3, :6], LEROBOT_PATCHES, atol=8)
        yield steps, numbers


def test_lerobot_video_becomes_jpeg_at_the_right_steps(reference, tfds, tmp_path):
    cameras = ["main", "secondary_0", "secondary_1", "secondary_2"]
    episodes = lerobot_episodes(tfds, reference / "lerobot/ur5e_v30", tmp_path, [23, 31, 12, 40, 17, 26], cameras)
    tasks = [{step["language_instruction"].decode() for step in steps} for steps, _ in episodes]
    assert tasks == [{"pick up the red cube"}, {"open the drawer"}, {"pose la tasse à côté du bol"}] * 2


def test_every_type_of_lerobot_reaches_tfds(reference, tfds, tmp_path):
    episodes = lerobot_episodes(tfds, reference / "lerobot/mixed_v30", tmp_path, [10, 15, 7], ["front", "still"])
    for e, (steps, numbers) in enumerate(episodes):
        for name, dtype, rule in [
            ("matrix", np.float32, lambda s, d: s + d / 64),
            ("tensor", np.float32, lambda s, d: s + d / 64),
            ("precise", np.float64, lambda s, d: np.float32(s + (d + 1) * 2.0**-40)),
            ("counts", np.int32, lambda s, d: 1000 * s + d),
            ("contacts", bool, lambda s, d: (s + d) % 3 == 0),
        ]:
            found = stacked(steps, "observation", name)
            assert_values(found, rule(numbers, np.arange(found[0].size)), dtype)
        assert_values(stacked(steps, "next", "reward"), numbers / 4)
        for f, step in enumerate(steps):
            assert step["note"].decode() == (f"é{e}-f{f}" if f else "")
            for camera, name in [(2, "depth"), (3, "depth_still")]:
                assert codes(step["observation"][name], 1750) == [e, f, 16 * camera + (e + f + camera) % 16]
            assert cells(step["observation"]["depth_still"])[3, :4, 0].tolist() == [0, 10, 250, 1000]


def assert_rule(found, k, e):
    """The reference datasets of Hugging Face hold 1000k + 100e + t + d/1024."""
    assert_values(found, 1000 * k + 100 * e + np.arange(len(found))[:, None] + np.arange(found[0].size) / 1024)


def assert_pictures(pictures, e, camera):
    for t, picture in enumerate(pictures):
        assert codes(picture) == [e, t, camera]
        np.testing.assert_allclose(cells(picture)[3], PATCHES, atol=8)


def test_raw_arrow_frames_reach_tfds(reference, tfds, tmp_path):
    episodes = tfds("read", convert(reference / "hf/frames_like", tmp_path / "rlds", "--to", "rlds"))["train"]
    assert [len(episode["steps"]) for episode in episodes] == [6, 4, 7, 3, 4, 6]
    for episode, e in zip(episodes, [0, 1, 2, 3, 1, 0], strict=True):
        assert_rule(stacked(episode["steps"], "action"), 0, e)
        assert_pictures(stacked(episode["steps"], "observation", "frame"), e, 0)


def test_arrow_tensors_reach_tfds(reference, tfds, tmp_path):
    episodes = tfds("read", convert(reference / "hf/tactile_like", tmp_path / "rlds", "--to", "rlds"))["train"]
    assert [len(episode["steps"]) for episode in episodes] == [12, 8, 15]
    for e, episode in enumerate(episodes):
        assert episode["steps"][0]["observation"]["tactile"].shape == (10, 30, 3)
        for k, name in [(0, "observation/tactile"), (3, "action"), (7, "observation/state")]:
            assert_rule(stacked(episode["steps"], *name.split("/")), k, e)


def test_hub_parquet_reaches_tfds_with_its_splits(reference, tfds, tmp_path):
    splits = tfds("read", convert(reference / "hf/hub_parquet", tmp_path / "rlds", "--to", "rlds"))
    assert {name: [len(one["steps"]) for one in split] for name, split in splits.items()} == {
        "train": [6, 9, 5],
        "test": [4],
    }
    for e, episode in enumerate(splits["train"] + splits["test"]):
        steps = episode["steps"]
        assert_rule(stacked(steps, "action"), 0, e)
        assert_rule(stacked(steps, "observation", "state"), 1, e)
        assert_rule(stacked(steps, "pose"), 3, e)
        assert_pictures(stacked(steps, "observation", "image"), e, 0)
        assert_pictures(stacked(steps, "observation", "wrist_image"), e, 1)
        for t, step in enumerate(steps):
            assert list(step["contacts"]) == [2000 + 100 * e + t + d / 1024 for d in range(t % 3)]
            assert step["note"] == (b"" if t % 2 else b"note %d %d" % (e, t))


SLICES = """
    train val all train+val val+train[:2]+train[1:3] train[2:5] train[-3:] train[:-8] train[:25%] train[35%:]
    train[95%:] train[-25%:] train[12.5%:45%] train[:-5%] train[10:50%] train[1shard] train[-1shard] train[-2shard]
    train[1:3shard] train[2shard:] train[:-1shard] train[:9shard] train[4shard] train[1_0:] train[3] train[:11]
    train[-11:] train[5:2] train[:101%] train[1.5:] train[2:2]+val train[-9shard:1shard] train[1:2:3] train[ all[:2]
    test train+
"""


def test_split_slices_choose_what_tfds_does(tfds, tmp_path):
    source = toy.write_dataset(tmp_path / "toy", {"train": [3, 0, 5, 2], "val": [2]})
    firsts = {toy.shard(source, i).name: first for i, first in enumerate([0, 3, 3, 8])}
    firsts[toy.shard(source, 0, "val").name] = 10
    for expression, chosen in tfds("slices", source, SLICES.split()).items():
        if chosen is None:
            run("convert", source, "-o", tmp_path / "none", "--split", expression, status=2)
            continue
        part = convert(source, tmp_path / "part", "--split", expression, "--overwrite")
        data = toy.shard(part, split="*").read_bytes()
        numbers = [int(number) for number, _ in itertools.groupby(re.findall(rb"task (\d+)", data))]
        expected = [firsts[shard] + position for shard, position in chosen]
        assert numbers == [number for number, _ in itertools.groupby(expected)], expression
        assert inspect(part)["episodes"] == len(expected), expression
