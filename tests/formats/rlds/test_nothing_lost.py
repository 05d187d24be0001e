"""Damage, undeclared keys, tensors and names: what an RLDS dataset holds arrives as it is, or is refused."""

import json
import random

import numpy as np
import pytest

import robospool
from support import tfrecord as toy
from support.command import check, convert, inspect, run

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


def flip_an_action(source):
    """In episode 1."""
    shard = toy.shard(source)
    toy.flip_byte(shard, shard.read_bytes().index(np.float32([101, 101.25]).tobytes()) + 3)


@pytest.mark.parametrize(
    "use",
    [
        robospool.stats,
        lambda path: list(robospool.Loader(robospool.open(path, split="train"), 4)),
        lambda path: robospool.open(path)[1]["action"],
    ],
    ids=["stats", "loader", "column"],
)
def test_a_flipped_bit_reaches_no_reader(tmp_path, use):
    source = toy.write_dataset(tmp_path / "toy")
    flip_an_action(source)
    for _ in ("while indexing", "from the index"):
        with pytest.raises(robospool.Error, match="checksum"):
            use(source)


def test_a_flipped_bit_harms_its_own_episode_only(tmp_path):
    source = toy.write_dataset(tmp_path / "toy")
    flip_an_action(source)
    assert [robospool.open(source)[i]["action"][0, 0] for i in (0, 2)] == [0, 200]
    assert [one["episodes"] for one in check(source) if one["code"] == "tfrecord-damaged"] == [[1]]


def test_a_plain_check_finds_a_changed_byte_anywhere_in_a_record(tmp_path):
    generator = random.Random(0)
    for attempt in range(8):
        source = toy.write_dataset(tmp_path / str(attempt), {"train": [2]})
        toy.flip_byte(toy.shard(source), generator.randrange(toy.shard(source).stat().st_size))
        codes = {one["code"] for one in check(source)}
        assert "tfrecord-damaged" in codes and "feature-undeclared" not in codes


def test_check_says_what_it_left_unverified(tmp_path):
    source = toy.write_dataset(tmp_path / "toy")
    assert "Left unverified" in run("check", source).stdout
    assert json.loads(run("check", source, "--json").stdout)["unverified"] == ["pictures", "checksums"]
    assert json.loads(run("check", source, "--json", "--deep").stdout)["unverified"] == []


def with_more_keys(number):
    steps = 3 + number % 3
    lists = toy.episode(number, force=np.full((steps, 2), number + 0.5), blob=[b"\xff%d" % number] * steps)
    lists["calibration"] = np.arange(number + 1)
    if number == 4:
        lists["notes/operator"] = [b"Ada"]
    return lists


@pytest.mark.parametrize("target", ["rlds", "lerobot", "hf"])
def test_undeclared_keys_are_carried(tmp_path, target):
    source = toy.write_dataset(tmp_path / "toy", {"train": [3, 2]}, make=with_more_keys)
    written = robospool.open(convert(source, tmp_path / "out", "--to", target, "--fps", 10))
    for number, episode in enumerate(written):
        assert episode["force"].tolist() == [[number + 0.5] * 2] * len(episode)
        assert list(episode["blob"]) == [b"\xff%d" % number] * len(episode)
        assert list(episode.metadata["calibration"]) == list(range(number + 1))
        assert episode.metadata["notes.operator"] == ("Ada" if number == 4 else None)


def test_undeclared_keys_can_be_dropped_or_ignored(tmp_path):
    source = toy.write_dataset(tmp_path / "toy", make=with_more_keys)
    assert "force" not in inspect(convert(source, tmp_path / "dropped", "--drop", "force"))["features"]
    ignored = convert(source, tmp_path / "ignored", "--undeclared-keys", "ignore")
    run("diff", toy.write_dataset(tmp_path / "plain"), ignored, "--exact")


def test_a_key_that_opening_did_not_see_stops_a_conversion(tmp_path):
    step = toy.dictionary(count=toy.tensor("int64"))
    features = toy.dictionary(steps=toy.node("dataset_feature.Dataset", "sequence", feature=step, length="-1"))

    def make(number):
        return {"steps/count": np.array([number])} | ({"late": np.array([7])} if number == 2000 else {})

    source = toy.write_dataset(tmp_path / "toy", {"train": [2001]}, features, make)
    message = run("convert", source, "-o", tmp_path / "refused", status=3).stderr
    assert "'late'" in message and "--undeclared-keys scan" in message
    written = robospool.open(convert(source, tmp_path / "out", "--undeclared-keys", "scan"))
    assert [written[i].metadata["late"] for i in (0, 2000)] == [None, 7]


@pytest.mark.parametrize("encoding", ["none", "bytes"])
def test_a_tensor_shaped_like_a_picture_stays_exact(tmp_path, encoding):
    taxels = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), np.uint8)
    stored = taxels if encoding == "none" else [step.tobytes() for step in taxels]
    features = toy.tree(touch=toy.tensor("uint8", 16, 16, 3, encoding=encoding))
    source = toy.write_dataset(tmp_path / "toy", {"train": [1]}, features, lambda i: toy.episode(i, touch=stored))
    written = convert(source, tmp_path / "out", "--to", "lerobot", "--fps", 10)
    np.testing.assert_array_equal(robospool.open(written)[0]["observation.images.touch"], taxels)


def test_a_tensor_that_we_wrote_comes_back_as_a_tensor(tmp_path):
    taxels = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), np.uint8)
    features = {"taxels": ("uint8", (16, 16, 3))}
    for _ in range(2):
        with robospool.Writer(tmp_path / "a", format="rlds", fps=10, features=features, append=True) as writer:
            writer.add_episode({"taxels": taxels}, task="t")
    for path in (tmp_path / "a", convert(tmp_path / "a", tmp_path / "b")):
        assert inspect(path)["features"]["taxels"]["kind"] == "tensor"
        np.testing.assert_array_equal([one["taxels"] for one in robospool.open(path)], [taxels] * 2)


@pytest.mark.parametrize(("name", "content"), [("segmentation", {}), ("image", {"useColormap": True})])
def test_label_pictures_stay_exact(tmp_path, name, content):
    node = toy.image(16, 24, 3)
    node["image"] |= content
    features = toy.tree(observation=toy.dictionary(**{name: node}))

    def make(number):
        return {key.replace("/image", f"/{name}"): values for key, values in toy.episode(number).items()}

    source = toy.write_dataset(tmp_path / "toy", {"train": [1]}, features, make)
    written = convert(source, tmp_path / "out", "--to", "lerobot", "--fps", 10)
    camera = f"observation.images.{name}"
    np.testing.assert_array_equal(robospool.open(written)[0][camera], robospool.open(source)[0][camera])


def test_a_folders_name_gives_no_rate(tmp_path):
    assert inspect(toy.write_dataset(tmp_path / "kuka/1.0.0"))["fps"] is None
    assert inspect(toy.write_dataset(tmp_path / "mine/1.0.0", name="kuka"))["fps"] == 10
