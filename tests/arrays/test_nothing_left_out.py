"""No take, attribute or exact value of an HDF5 or Zarr source is lost, and its folder's name means nothing."""

import h5py
import numpy as np
import pytest

import robospool
from support.array_files import open_zarr
from support.command import convert, inspect, run

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


def take(path, number=0, width=14, **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["action"] = file["observations/qpos"] = np.full((4, width), number, np.float32)
        for name, values in more.items():
            file[f"observations/{name}"] = values
    return path


def test_takes_in_subfolders_are_read_once_and_in_order(tmp_path):
    names = ["z.hdf5", "day2/z.hdf5", "day2/late/a.H5", "day10/a.hdf5"]
    for number, name in enumerate(names):
        take(tmp_path / "takes" / name, number)
    (tmp_path / "takes/a_link").symlink_to("day10")
    (tmp_path / "takes/day2/up").symlink_to(tmp_path)
    take(tmp_path / "unrelated/a.hdf5", 99)
    episodes = robospool.open(tmp_path / "takes")
    assert [(one.metadata["source_episode"], one["action"][0, 0]) for one in episodes] == [
        (n, i) for i, n in enumerate(names)
    ]


def test_a_file_of_another_kind_in_a_subfolder_is_named(tmp_path):
    take(tmp_path / "a.hdf5")
    (tmp_path / "calibration").mkdir()
    with h5py.File(tmp_path / "calibration/hand_eye.h5", "w") as file:
        file["matrix"] = np.eye(4)
    assert "hand_eye.h5" in run("inspect", tmp_path, status=3).stderr


def test_subfolders_at_different_depths_are_all_named(tmp_path):
    take(tmp_path / "monday/a.hdf5")
    take(tmp_path / "tuesday/morning/a.hdf5")
    assert "monday, tuesday/morning" in run("inspect", tmp_path, status=2).stderr


@pytest.mark.parametrize("folder", ["kuka", "bridge", "toto"])
def test_a_folders_name_gives_neither_rate_nor_recipe(tmp_path, folder):
    source = take(tmp_path / folder / "episode_0.hdf5", width=7).parent
    as_rlds = convert(source, tmp_path / "rlds", "--to", "rlds")
    again = convert(as_rlds, tmp_path / "again")
    for number, path in enumerate([source, as_rlds, again]):
        assert inspect(path)["fps"] is None
        done = run("convert", path, "-o", tmp_path / f"out{number}", "--to", "lerobot", "--fps", 50, "--task", "t")
        assert "recipe" not in done.stderr


@pytest.mark.parametrize("container", ["hdf5", "zarr"])
def test_only_cameras_are_coded_with_loss(tmp_path, container):
    noise = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)
    arrays = dict.fromkeys(["skin", "front_image_segmentation", "front_image"], noise)
    if container == "hdf5":
        source = take(tmp_path / "a.hdf5", **arrays)
    else:
        group = open_zarr(source := tmp_path / "a.zarr", "w")
        group["meta/episode_ends"] = np.array([4])
        for name, values in arrays.items():
            group[f"data/{name}"] = values
    episode = robospool.open(convert(source, tmp_path / "out", "--to", "lerobot", "--fps", 10, "--task", "t"))[0]
    is_exact = {name: np.array_equal(episode[f"observation.images.{name}"], noise) for name in arrays}
    assert is_exact == {"skin": True, "front_image_segmentation": True, "front_image": False}


def test_an_unreadable_attribute_is_refused_until_it_is_dropped(tmp_path):
    source = take(tmp_path / "a.hdf5")
    with h5py.File(source, "a") as file:
        file.attrs["gains"] = np.array((1.0, 2), [("p", "f4"), ("d", "i4")])
        file["time"] = np.arange(4.0)
        file["time"].make_scale()
        file["action"].dims[0].attach_scale(file["time"])
    assert "--drop gains" in run("convert", source, "-o", tmp_path / "refused", "--to", "rlds", status=3).stderr
    assert inspect(convert(source, tmp_path / "out", "--to", "rlds", "--drop", "gains"))["steps"] == 4
    assert len(list(robospool.Loader(robospool.open(source), 4))) == 1
