"""TFDS reads what was appended to, whoever wrote it."""

import numpy as np
import pytest

import robospool
from support import tfrecord as toy
from support.command import convert
from support.tfrecord import bits

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


def test_a_dataset_that_tfds_wrote_takes_more_of_its_own(tfds_judge, tfds, tmp_path):
    master = tmp_path / "rare"
    tfds_judge.call("tfds_writer.write_rare_features", master)
    before = bits(tfds("read", master, encoded=True))
    declaration = tfds("declaration", master)
    convert(convert(master, tmp_path / "copy"), master, "--append")
    assert bits(tfds("read", master, encoded=True)) == {split: episodes * 2 for split, episodes in before.items()}
    assert tfds("declaration", master) == declaration


def test_new_fields_are_absent_from_the_old_episodes(tfds, tmp_path):
    master = toy.write_dataset(tmp_path / "master", {"train": [1]})
    old = robospool.open(master)[0]
    columns = {name: old[name] for name in ("action", "count", "observation.images.image")}
    kinds = {"success": "bool", "score": "float64", "operator": "string", "pose": ("int32", (2,))}
    fields = {"success": True, "score": 0.1, "operator": "Ada", "pose": [1, 2]}
    with robospool.Writer(master, append=True, episode_features=kinds) as writer:
        writer.add_episode(columns, fields, task="new")

    first, second = tfds("read", master)["train"]
    assert [first[name].tolist() for name in fields] == [[], [], [], []]
    assert [second[name].tolist() for name in fields] == [[True], [0.1], [b"Ada"], [[1, 2]]]
    assert [step["is_last"] for step in second["steps"]] == [False, False, True]
    before, after = (episode.metadata for episode in robospool.open(master))
    assert (before["success"], before["operator"]) == (None, None)
    assert {name: np.asarray(after[name]).tolist() for name in fields} == fields


def test_ragged_fields_can_be_added_and_appended_to_again(tfds, tmp_path):
    def sequence(feature):
        return toy.node("sequence_feature.Sequence", "sequence", feature=feature, length="-1")

    features = toy.tree()
    features["featuresDict"]["features"] |= {
        "tags": sequence(toy.node("text_feature.Text", "text")),
        "marks": toy.tensor("int64", -1),
    }
    lists = {"tags": [b"a", b"b"], "marks": np.array([4, 5, 6])}
    more = toy.write_dataset(tmp_path / "more", {"train": [1]}, features, lambda i: toy.episode(1) | lists)
    master = toy.write_dataset(tmp_path / "master", {"train": [1]})
    for _ in range(2):
        convert(more, master, "--append")
    assert [one["marks"].tolist() for one in tfds("read", master)["train"]] == [[], [[4, 5, 6]], [[4, 5, 6]]]
    tags = [episode.metadata["tags"] for episode in robospool.open(master)]
    assert [one if one is None else list(one) for one in tags] == [None, ["a", "b"], ["a", "b"]]


def test_credits_reach_dataset_info_through_another_format(tfds, tmp_path):
    source = toy.write_dataset(tmp_path / "source", {"train": [1]})
    stated = {
        "citation": "@misc{toy}",
        "redistributionInfo": {"license": "CC BY 4.0"},
        "location": {"urls": ["https://example.org"]},
    }
    toy.edit_json(source / "dataset_info.json", lambda info: info.update(stated))
    there = convert(source, tmp_path / "hf", "--to", "hf")
    # Only the model's credits are left, as in a dataset that never was RLDS.
    toy.edit_json(next(there.rglob("robospool.json")), lambda side: side.pop("declarations"))
    found = tfds("credits_of", convert(there, tmp_path / "back", "--to", "rlds"))
    assert found == {"license": "CC BY 4.0", "citation": "@misc{toy}", "homepage": "https://example.org"}
