"""A source that changes after it was opened gives its old data or an error, and caches never confuse two files."""

import os
import shutil
import time

import numpy as np
import pytest

import robospool
from support.array_files import add_zarr_array, open_zarr
from support.command import inspect, run

CAMERA = "observation.images.top"
FORMATS = ["lerobot", "lerobot-v2.1", "rlds", "hf", "hf-parquet"]


def write(path, numbers, format, steps=lambda number: 4):
    """Each episode's number is in every value. The wide ones are large enough to be mapped."""
    features = {"action": ("float32", (2,)), "wide": ("float32", (8192,)), CAMERA: ("video", (64, 64, 3))}
    with robospool.Writer(
        path, fps=10, features=features, format=format, codec="raw" if format == "hf" else ()
    ) as writer:
        for number in numbers:
            values = {
                name: np.full((steps(number), *shape), 50 * number, np.uint8 if kind == "video" else kind)
                for name, (kind, shape) in features.items()
            }
            writer.add_episode(values, task="count")
    for file in files_of(path):
        os.utime(file, (0, 0))
    return path


def files_of(path):
    return sorted(file for file in path.rglob("*") if file.is_file())


def rewrite_in_place(old, new):
    for file, other in zip(files_of(old), files_of(new), strict=True):
        with file.open("r+b") as content:
            content.write(other.read_bytes())
        os.utime(file, (0, 0))


def swap_folders(old, new):
    old.rename(old.with_name("retired"))
    new.rename(old)


def swap_subfolders(old, new):
    for entry in list(old.iterdir()):
        entry.rename(new / f"retired-{entry.name}")
        (new / entry.name).rename(entry)


def copy_over(old, new):
    shutil.rmtree(old)
    shutil.copytree(new, old)


CHANGES = [rewrite_in_place, swap_folders, swap_subfolders, copy_over]


def let_the_file_clock_tick():
    time.sleep(0.02)


def assert_old_or_refused(read, expected):
    try:
        assert round(float(read().mean()) / 50) == expected
    except robospool.Error as error:
        assert error.code == "source-changed"


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("format", FORMATS)
def test_an_open_dataset_never_mixes(tmp_path, format, change):
    live, other = write(tmp_path / "live", [0, 1, 2], format), write(tmp_path / "other/live", [3, 4, 5], format)
    untouched, in_use = robospool.open(live), robospool.open(live)
    held = in_use[1]
    assert in_use[0]["wide"].max() == 0
    let_the_file_clock_tick()
    change(live, other)
    for name in ("action", "wide", CAMERA):
        assert_old_or_refused(lambda name=name: held[name], 1)
        for dataset in (untouched, in_use):
            for number in range(3):
                assert_old_or_refused(lambda dataset=dataset, number=number, name=name: dataset[number][name], number)


@pytest.mark.parametrize("format", FORMATS)
def test_a_loader_never_mixes(tmp_path, format):
    live, other = write(tmp_path / "live", [0, 1, 2], format), write(tmp_path / "other/live", [3, 4, 5], format)
    loader = robospool.Loader(robospool.open(live), 4)
    assert len(list(loader)) == 3
    let_the_file_clock_tick()
    rewrite_in_place(live, other)
    for name in ("action", "wide", CAMERA):
        assert_old_or_refused(lambda name=name: np.concatenate([batch[name] for batch in loader]), 1)


@pytest.mark.parametrize("change", [*CHANGES, lambda old, new: (old / "data/action/1.0").unlink()])
def test_a_zarr_chunk_is_neither_swapped_nor_taken_for_zeros(tmp_path, change):
    for name, value in [("live", 50), ("other/live", 100)]:
        store = open_zarr(tmp_path / name, "w")
        add_zarr_array(store, "data/action", np.full((8, 2), value, np.float32), chunks=(4, 2))
        add_zarr_array(store, "meta/episode_ends", np.int64([4, 8]))
    dataset = robospool.open(tmp_path / "live")
    let_the_file_clock_tick()
    change(tmp_path / "live", tmp_path / "other/live")
    assert_old_or_refused(lambda: dataset[1]["action"], 1)


def test_a_new_file_beside_the_data_is_no_change(tmp_path):
    live = write(tmp_path / "live", [0, 1, 2], "lerobot-v2.1")
    dataset = robospool.open(live)
    let_the_file_clock_tick()
    for folder in [live, *(entry for entry in live.rglob("*") if entry.is_dir())]:
        (folder / "notes.txt").write_text("mine")
    assert [round(episode[CAMERA].mean() / 50) for episode in dataset] == [0, 1, 2]


def test_an_index_does_not_match_another_file_of_equal_size_and_time(tmp_path):
    for name, numbers in [("live", [1, 2]), ("other/live", [2, 1])]:
        write(tmp_path / name, numbers, "hf", steps=lambda number: 4 * number)
        (tmp_path / name / "train/robospool.episodes").unlink()
    assert [len(episode) for episode in robospool.open(tmp_path / "live")] == [4, 8]
    let_the_file_clock_tick()
    rewrite_in_place(tmp_path / "live", tmp_path / "other/live")
    assert [len(episode) for episode in robospool.open(tmp_path / "live")] == [8, 4]


def test_a_job_does_not_resume_on_other_files_of_equal_size_and_time(tmp_path):
    live = write(tmp_path / "live", [0, 1], "hf")
    job = ["convert", live, "-o", tmp_path / "output", "--part-episodes", 1, "--shard"]
    run(*job, "0/2")
    let_the_file_clock_tick()
    rewrite_in_place(live, write(tmp_path / "other/live", [1, 0], "hf"))
    assert "source's files" in run(*job, "1/2", status=2).stderr


def test_dots_after_a_link_lead_where_the_system_goes(tmp_path):
    (tmp_path / "disk/inner").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "disk/inner")
    write(tmp_path / "data", [0], "lerobot")
    write(tmp_path / "disk/data", [0, 1], "lerobot")
    assert inspect(f"{tmp_path}/link/../data")["episodes"] == 2


@pytest.mark.parametrize("settings", [{}, {"HOME": ""}, {"HOME": ".", "XDG_CACHE_HOME": "caches"}], ids=str)
def test_without_a_home_no_cache_goes_into_the_current_folder(tmp_path, settings):
    source, folder = write(tmp_path / "source", [0], "rlds"), tmp_path / "current"
    folder.mkdir()
    run("index", source, cwd=folder, env=settings)
    assert not list(folder.iterdir())
