"""Appending adds shards, and changes nothing else but metadata."""

import json

import numpy as np
import pytest

import robospool
from support import tfrecord as toy
from support.command import check, convert, inspect, run

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


@pytest.fixture
def master(tmp_path):
    return toy.write_dataset(tmp_path / "master", {"train": [2, 1]})


def more(folder, first, splits=None, features=None, change=lambda lists: lists):
    return toy.write_dataset(folder, splits or {"train": [1]}, features, lambda i: change(toy.episode(first + i)))


def shards_of(folder):
    files = [path for path in folder.rglob("*tfrecord*") if path.is_file()]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def numbers(path, **options):
    return [episode.metadata["number"] for episode in robospool.open(path, **options)]


def errors(path):
    return [one for one in check(path) if one["severity"] == "error" or one["code"] == "file-orphan"]


def test_old_shards_stay_through_several_appends(master, tmp_path):
    before = shards_of(master)
    tree = (master / "features.json").read_bytes()
    convert(more(tmp_path / "a", 3, {"train": [1], "val": [1]}), master, "--append")
    convert(more(tmp_path / "b", 5, {"train": [1], "val": [1]}), master, "--append")
    assert (numbers(master, split="train"), numbers(master, split="val")) == ([0, 1, 2, 3, 5], [4, 6])
    assert before.items() <= shards_of(master).items()
    assert (master / "features.json").read_bytes() == tree
    stated = sum(int(split["numBytes"]) for split in json.loads((master / "dataset_info.json").read_text())["splits"])
    assert stated + 7 * 16 == sum(path.stat().st_size for path in shards_of(master))
    assert errors(master) == []


def test_a_lost_dataset_info_is_made_anew_with_the_appended_shards(master, tmp_path):
    convert(more(tmp_path / "a", 3), master, "--append")
    (master / "dataset_info.json").unlink()
    run("repair", master, "-o", tmp_path / "repaired")
    assert numbers(tmp_path / "repaired") == [0, 1, 2, 3]


def test_unknown_keys_and_other_spellings_stay(master, tmp_path):
    def respell(info):
        split = info["splits"][0]
        split |= {"shard_lengths": split.pop("shardLengths"), "our_note": 1}
        info["lab_note"] = "mine"

    def with_field(lists):
        return lists | {"score": np.array([0.5])}

    toy.edit_json(master / "dataset_info.json", respell)
    toy.edit_json(master / "features.json", lambda tree: tree.update(lab_note="also mine"))
    convert(more(tmp_path / "a", 3, change=with_field), master, "--append")
    info = json.loads((master / "dataset_info.json").read_text())
    (split,) = info["splits"]
    assert (info["lab_note"], split["our_note"], split["shard_lengths"]) == ("mine", 1, ["2", "1", "1"])
    assert json.loads((master / "features.json").read_text())["lab_note"] == "also mine"
    np.testing.assert_array_equal([one.metadata["score"] for one in robospool.open(master)], [np.nan] * 3 + [0.5])


def test_a_template_with_folders_is_followed(master, tmp_path):
    (master / "train").mkdir()
    for position in (1, 0):
        toy.shard(master, position).rename(master / f"train/{position:05}.of.00002.tfrecord")
    template = "{SPLIT}/{SHARD_INDEX}.of.{NUM_SHARDS}.{FILEFORMAT}"
    toy.edit_json(master / "dataset_info.json", lambda info: info["splits"][0].update(filepathTemplate=template))
    convert(more(tmp_path / "a", 3), master, "--append")
    assert (master / "train/00002.of.00002.tfrecord").is_file() and numbers(master) == [0, 1, 2, 3]


def test_a_declared_length_gives_way(tmp_path):
    features = toy.tree()
    features["featuresDict"]["features"]["steps"]["sequence"]["length"] = "3"
    master = toy.write_dataset(tmp_path / "master", {"train": [1]}, features)
    convert(more(tmp_path / "a", 1), master, "--append")
    assert inspect(master)["steps"] == 7 and errors(master) == []


def test_a_writer_need_not_give_the_flags(master):
    old = robospool.open(master)[1]
    columns = {name: old[name] for name in ("action", "count", "observation.images.image")}
    with robospool.Writer(master, append=True) as writer:
        writer.add_episode(columns, task="new")
    new = robospool.open(master)[3]
    assert (new["is_first"].tolist(), new["is_last"].tolist()) == ([1, 0, 0, 0], [0, 0, 0, 1])
    assert (new.task, new.metadata["number"]) == ("new", None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda at: (at / "toy-train.tfrecord-00002-of-00002").write_text("mine"), "00002-of-00002"),
        (
            lambda at: toy.edit_json(
                at / "dataset_info.json", lambda info: info.update(alternativeFileFormats=["array_record"])
            ),
            "another file format",
        ),
    ],
)
def test_what_cannot_be_extended_is_refused_and_unchanged(master, tmp_path, change, cause):
    change(master)
    before = {path: path.read_bytes() for path in master.iterdir()}
    assert cause in run("convert", more(tmp_path / "a", 3), "-o", master, "--append", status=(2, 3)).stderr
    assert before == {path: path.read_bytes() for path in master.iterdir() if path.is_file()}
