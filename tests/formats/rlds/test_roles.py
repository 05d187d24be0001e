"""The roles that RLDS defines, and those of datasets that are known by name."""

import json

import numpy as np
import pytest

import robospool
from support import tfrecord as toy
from support.command import convert, inspect

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


def roles(path):
    return {name: feature["role"] for name, feature in inspect(path)["features"].items()}


def with_action(folder, name, node, key="action", width=7):
    def make(number):
        return toy.episode(number, **{"action": None, key: np.arange(3.0)[:, None] + np.ones(width)})

    return toy.write_dataset(folder, {"train": [1]}, toy.tree(action=node), make, name)


def test_standard_fields_keep_their_roles_under_another_name(tmp_path):
    features = toy.tree(reward=toy.tensor("float32"), is_terminal=toy.tensor("bool"))
    more = {"reward": np.ones(3), "is_terminal": np.arange(3) == 2}
    source = toy.write_dataset(tmp_path / "toy", {"train": [1]}, features, lambda i: toy.episode(i, **more))
    renamed = convert(source, tmp_path / "out", "--to", "hf", "--rename", "reward=r", "--rename", "is_terminal=t")
    assert (roles(renamed)["r"], roles(renamed)["t"]) == ("reward", "outcome")


@pytest.mark.parametrize(
    ("name", "width", "role"),
    [
        ("libero_goal_no_noops", 7, "[0:6]=delta, [6:7]=target"),
        ("bridge_dataset", 7, "[0:6]=delta, [6:7]=target"),
        ("bridge_dataset", 14, "action"),
        ("mine", 7, "action"),
    ],
)
def test_a_known_datasets_action_has_its_published_roles(tmp_path, name, width, role):
    source = with_action(tmp_path / "toy", name, toy.tensor("float32", width), width=width)
    assert roles(source)["action"] == role
    assert roles(convert(source, tmp_path / "out"))["action"] == role


def test_the_libero_recipe_names_the_elements(tmp_path):
    observation = toy.dictionary(state=toy.tensor("float32", 8), joint_state=toy.tensor("float32", 7))
    features = toy.tree(action=toy.tensor("float32", 7), observation=observation)
    more = {"action": np.ones((3, 7)), "observation/state": np.ones((3, 8)), "observation/joint_state": np.ones((3, 7))}
    more["observation/image"] = None
    source = toy.write_dataset(tmp_path / "a", {"train": [1]}, features, lambda i: toy.episode(i, **more), "liber_o10")
    info = json.loads((convert(source, tmp_path / "out", "--to", "lerobot") / "meta/info.json").read_text())
    assert (info["fps"], info["robot_type"], info["features"]["action"]["names"][6]) == (20, "franka", "gripper")


@pytest.mark.parametrize(("name", "expected"), [("toto", 1), ("fractal20220817_data", 1 + 2 + 3)])
def test_resampling_sums_a_world_vector_only_where_it_is_a_change(tmp_path, name, expected):
    node = toy.dictionary(world_vector=toy.tensor("float32", 3))
    source = with_action(tmp_path / "toy", name, node, "action/world_vector", 3)
    slower = robospool.open(source, resample=inspect(source)["fps"] / 3)
    assert slower[0]["action.world_vector"].tolist() == [[expected] * 3]
