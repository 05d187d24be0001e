"""What array files declare of their columns, and reading part of a long take."""

import json

import h5py
import numpy as np
import pytest

import robospool
from support import array_files as files
from support.command import inspect

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


@pytest.mark.parametrize(
    ("instruction", "is_delta", "role"),
    [
        ("a LIBERO task", True, "[0:6]=delta, [6:7]=target"),
        (None, True, "[0:6]=action, [6:7]=target"),
        (None, False, "target"),
    ],
)
def test_the_controller_tells_the_actions_roles(tmp_path, instruction, is_delta, role):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=1, instruction=instruction)
    with h5py.File(source, "a") as file:
        controller = {"type": "OSC_POSE", "control_delta": is_delta}
        file["data"].attrs["env_args"] = json.dumps({"env_kwargs": {"controller_configs": controller}})
    features = inspect(source)["features"]
    assert [features[name]["role"] for name in ("action", "reward", "dones")] == [role, "reward", "outcome"]


def test_the_flag_that_ends_episodes_is_an_outcome(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["action"], file["over"] = np.zeros((4, 2)), np.array([0, 1, 0, 1], bool)
    (tmp_path / "a.toml").write_text('[source]\nepisodes = "/"\nend_flags = ["over"]')
    assert inspect(tmp_path / "a.h5", "--recipe", tmp_path / "a.toml")["features"]["over"]["role"] == "outcome"


def test_a_cut_of_a_take_too_large_to_read_whole(tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        for name, width in (("action", 2), ("observations/qpos", 2), ("observations/force", 1000)):
            array = file.create_dataset(name, (1_000_000, width), "f4", chunks=(100, width))
            array[500_000:500_003] = np.arange(3)[:, None]
    with pytest.raises(robospool.Error, match="read at once"):
        robospool.open(tmp_path / "a.hdf5")[0]["observation.force"]
    cut = robospool.open(tmp_path / "a.hdf5", trim="500000:500003")[0]
    assert cut["observation.force"].tolist() == [[step] * 1000 for step in range(3)]


@pytest.mark.parametrize(("trim", "rows"), [("1:3", [1, 2]), ("2:6", [2, 3, 3, 3]), ("4:6", [3, 3])])
def test_a_cut_of_a_padded_array(tmp_path, trim, rows):
    frames = files.pictures(np.random.default_rng(0), 4)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["action"], file["short"], file["image"] = np.zeros((6, 2)), np.arange(4), frames
    (tmp_path / "a.toml").write_text('[source]\nepisodes = "/"\nuneven = "pad"')
    cut = robospool.open(tmp_path / "a.h5", recipe=tmp_path / "a.toml", trim=trim)[0]
    assert cut["short"].tolist() == rows
    np.testing.assert_array_equal(cut["observation.images.image"], frames[rows])


def test_a_mistake_under_source_names_its_line(tmp_path):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=1)
    (tmp_path / "a.toml").write_text('[source]\nskip = "states"\nuneven = "stretch"')
    with pytest.raises(robospool.UsageError, match="line 3.*uneven"):
        robospool.open(source, recipe=tmp_path / "a.toml")
