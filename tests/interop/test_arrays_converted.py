"""lerobot and TFDS read from converted HDF5 and Zarr what h5py and zarr read from the source."""

import functools
import operator

import h5py
import numpy as np
import pytest

from support import array_files as files
from support.command import convert


@pytest.fixture(params=["robomimic", "maniskill", "zarr"])
def case(request, tmp_path):
    if request.param == "robomimic":
        source = files.write_robomimic(tmp_path / "a.hdf5", demos=3, instruction="lift", compression="gzip")
        return source, files.read_robomimic(source)
    if request.param == "maniskill":
        # The final observations become episode fields, the picture among them as a file.
        random, episodes = np.random.default_rng(0), []
        with h5py.File(tmp_path / "a.h5", "w") as file:
            for number in range(2):
                actions, frames = random.normal(size=(4, 3)).astype(np.float32), files.pictures(random, 5)
                file.create_group(f"traj_{number}").update(
                    {"actions": actions, "obs/rgb": frames, "obs/qpos": np.eye(5)}
                )
                episodes.append({"action": actions, "observation.images.rgb": frames[:-1]})
        return tmp_path / "a.h5", episodes
    source = files.write_replay_buffer(tmp_path / "a.zarr.zip", picture_type=np.float32)
    return source, files.read_replay_buffer(source)


def test_lerobot_reads_the_same(case, lerobot_judge, tmp_path):
    source, episodes = case
    written = convert(source, tmp_path / "out", "--to", "lerobot", "--fps", 20, "--task", "lift", "--lossless")
    items = lerobot_judge.call("lerobot_reader.read", written)
    for name in episodes[0]:
        if name.startswith("observation.images"):
            found = [np.rint(item[name].transpose(1, 2, 0) * 255) for item in items]
        else:
            found = lerobot_judge.call("lerobot_reader.columns", written, name)[name]
        np.testing.assert_array_equal(found, np.concatenate([episode[name] for episode in episodes]), err_msg=name)


def test_tfds_reads_the_same(case, tfds, tmp_path):
    source, episodes = case
    written = convert(source, tmp_path / "out", "--to", "rlds", "--lossless")
    for found, episode in zip(tfds("read", written)["train"], episodes, strict=True):
        for name, rows in episode.items():
            keys = name.replace("observation.images.", "observation.") if name.startswith("observation") else name
            values = [functools.reduce(operator.getitem, keys.split("."), step) for step in found["steps"]]
            rounded = rows.astype(np.float32) if rows.dtype == np.float64 else rows
            np.testing.assert_array_equal(values, rounded, err_msg=name)
