"""Tables and clocks as recording scripts leave them, against the values that were written."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

import robospool
from support.command import check, convert, run
from support.episode_folders import EPOCH, film, numbers_of, recipe, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
WRIST = "observation.images.wrist"
VALUES = np.random.default_rng(0).normal(size=(10, 3))
XYZ = dict(zip("xyz", VALUES.T, strict=True))
TIMES = np.arange(10) / 10


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("video") / "wrist.mp4", 10)


@pytest.fixture
def takes(tmp_path, video):
    folders = [tmp_path / f"raw/take{number}" for number in range(2)]
    for folder in folders:
        folder.mkdir(parents=True)
        shutil.copy(video, folder)
    return folders


def test_columns_go_by_their_names(tmp_path, takes):
    write_csv(takes[0] / "action.csv", **XYZ)
    write_csv(takes[1] / "action.csv", **{name: XYZ[name] for name in "zxy"})
    for path in (tmp_path / "raw", convert(tmp_path / "raw", tmp_path / "out", "--to", "lerobot", "--task", "a")):
        np.testing.assert_allclose(robospool.open(path)[1]["action"], VALUES, rtol=1e-6)
    write_csv(takes[1] / "action.csv", x_mm=XYZ["x"], y=XYZ["y"], z=XYZ["z"])
    with pytest.raises(robospool.Error, match="x_mm"):
        robospool.open(tmp_path / "raw")[1]["action"]


@pytest.mark.parametrize(
    "times",
    [
        {"wall_time": EPOCH + TIMES},
        {"elapsed": TIMES},
        {"logged": (EPOCH + TIMES) * 1000},
        {"wall_time": EPOCH + 3 * TIMES, "sim_time": TIMES},
        {"t": TIMES, "timestamp": EPOCH + TIMES},
        {"sec": [EPOCH] * 10, "nanosec": np.arange(10) * 10**8},
        {"header.stamp.secs": [EPOCH] * 10, "header.stamp.nsecs": np.arange(10) * 10**8},
    ],
    ids="+".join,
)
def test_times_are_no_part_of_an_action(takes, times):
    write_csv(takes[0] / "action.csv", **times, **XYZ)
    dataset = robospool.open(takes[0])
    np.testing.assert_array_equal(dataset[0]["action"], VALUES)
    assert dataset.fps == 10 and numbers_of(dataset[0][WRIST]) == list(range(10))


def test_times_since_1970_need_no_header(takes):
    np.savetxt(takes[0] / "action.csv", np.c_[EPOCH + TIMES, VALUES])
    episode = robospool.open(takes[0])[0]
    np.testing.assert_array_equal(episode["action"], VALUES)
    np.testing.assert_array_equal(episode["time"], EPOCH + TIMES)


@pytest.mark.parametrize("first", [TIMES + np.random.default_rng(0).uniform(0, 0.02, 10), np.arange(10)])
def test_a_first_column_from_zero_is_never_guessed(tmp_path, takes, first):
    np.savetxt(takes[0] / "action.csv", np.c_[first, VALUES])
    *_, time, values = run("inspect", takes[0], status=2).stderr.splitlines()
    episode = robospool.open(takes[0], recipe=recipe(tmp_path, time))[0]
    np.testing.assert_array_equal(episode["action"], VALUES)
    np.testing.assert_array_equal(episode["time"], first)
    episode = robospool.open(takes[0], recipe=recipe(tmp_path, values))[0]
    np.testing.assert_array_equal(episode["action"], np.c_[first, VALUES])


def test_of_two_clocks_the_cameras_is_used(takes):
    rows = np.arange(50)
    write_csv(takes[0] / "state.csv", t=rows / 50, timestamp=EPOCH + rows / 50, row=rows, x=-rows)
    np.savetxt(takes[0] / "wrist_timestamps.txt", EPOCH + TIMES)
    episode = robospool.open(takes[0])[0]
    picked = -episode["observation.state"][:, -1]
    assert numbers_of(episode[WRIST]) == (picked // 5).tolist() == list(range(10))
    np.testing.assert_array_equal(episode["t"], picked / 50)


@pytest.mark.parametrize("rows", [10, 50])
def test_actions_on_another_clock_are_an_error(takes, rows):
    write_csv(takes[0] / "action.csv", time=np.arange(rows) / rows, x=np.arange(rows))
    np.savetxt(takes[0] / "wrist_timestamps.txt", EPOCH + TIMES)
    assert "one clock" in run("inspect", takes[0], status=3).stderr


@pytest.mark.parametrize(
    ("times", "said"),
    [
        (EPOCH + TIMES + 5 * (TIMES > 0.45), "jumps by 5.1 s"),
        (EPOCH + TIMES % 0.5, "backwards at row 6"),
        ((EPOCH + TIMES) * 1000, "unit is 0.001 s"),
    ],
)
def test_irregular_times_are_reported(tmp_path, takes, times, said):
    write_csv(takes[0] / "action.csv", time=EPOCH + TIMES, **XYZ)
    write_csv(takes[1] / "action.csv", time=times, **XYZ)
    found = [finding for finding in check(tmp_path / "raw") if finding["code"] == "clock-irregular"]
    assert len(found) == 1 and said in str(found[0])


@pytest.mark.parametrize("printed", [lambda row: str(row.tolist()), lambda row: np.array2string(row, 20)])
def test_lists_in_cells_are_vectors(takes, printed):
    cells = [f'"{printed(row)}"' for row in VALUES]
    write_csv(takes[0] / "data.csv", time=TIMES, action=cells)
    np.testing.assert_allclose(robospool.open(takes[0])[0]["action"], VALUES, atol=1e-8)
    write_csv(takes[0] / "data.csv", time=TIMES, action=[*cells[:9], "None"])
    assert "no list of numbers" in run("inspect", takes[0], status=3).stderr


@pytest.mark.parametrize("shape", [(10, 10**11), (2**31, 2**31), (10**9,), (10, 10**8)])
def test_a_vast_shape_is_refused_and_can_be_skipped(tmp_path, takes, shape):
    write_csv(takes[0] / "action.csv", **XYZ)
    with (takes[0] / "force.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    said = run("inspect", takes[0], status=3).stderr
    assert "past the limit" in said or "cut short" in said
    dataset = robospool.open(takes[0], recipe=recipe(tmp_path, said.splitlines()[-1]))
    np.testing.assert_array_equal(dataset[0]["action"], VALUES)


def test_isaacs_distances_are_depth(tmp_path):
    metres = np.random.default_rng(1).uniform(0.2, 0.9, (10, 16, 16, 1)).astype(np.float32)
    with h5py.File(tmp_path / "demos.hdf5", "w") as file:
        file["data/demo_0/actions"], file["data/demo_0/obs/distance_to_image_plane"] = VALUES, metres
    episode = robospool.open(tmp_path / "demos.hdf5")[0]
    np.testing.assert_array_equal(episode["observation.images.distance_to_image_plane"], metres)


def test_a_first_file_that_was_broken_off_costs_only_itself(tmp_path):
    (tmp_path / "raw").mkdir()
    for number in range(3):
        with h5py.File(tmp_path / f"raw/episode_{number}.hdf5", "w") as file:
            file["action"] = VALUES + number
            if number > 0:
                file["observations/qpos"] = VALUES
    run("repair", tmp_path / "raw", "-o", tmp_path / "out", "--to", "rlds", "--drop-damaged")
    np.testing.assert_allclose(
        [one["action"] for one in robospool.open(tmp_path / "out")], [VALUES + 1, VALUES + 2], 1e-6
    )


@pytest.mark.parametrize("time", [EPOCH * 10**9, EPOCH * 1000.0, np.nan])
def test_the_writer_takes_times_in_seconds(tmp_path, time):
    with robospool.Writer(tmp_path / "out", format="lerobot", fps=10, features={"action": ("float32", (3,))}) as writer:
        with pytest.raises(robospool.UsageError, match="seconds"):
            writer.add_step({"action": VALUES[0], "timestamp": time})
        writer.add_episode({"action": VALUES, "timestamp": EPOCH + TIMES}, task="a")
        with pytest.raises(robospool.UsageError, match="seconds"):
            writer.add_episode({"action": VALUES, "timestamp": [*TIMES[:-1], time]}, task="a")
        writer.add_step({"action": VALUES[0], "timestamp": EPOCH}, task="a")
        with pytest.raises(robospool.UsageError, match="seconds"):
            writer.add_step({"action": VALUES[1], "timestamp": time}, task="a")
        writer.save_episode()
    np.testing.assert_array_equal(robospool.open(tmp_path / "out")[0]["source.timestamp"], EPOCH + TIMES)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("name", "zone", "is_local"),
    [("timestamp", "UTC", True), (None, "Asia/Kolkata", True), ("logged", "America/Denver", False)],
)
def test_dates_align_a_table(tmp_path, takes, suffix, name, zone, is_local):
    dates = pd.to_datetime(EPOCH * 1000 + 100 * np.arange(10), unit="ms", utc=True).tz_convert(zone)
    table = pd.DataFrame(XYZ, index=(dates.tz_localize(None) if is_local else dates).rename(name))
    for take in takes:
        getattr(table, f"to_{suffix}")(take / f"action.{suffix}")
        np.save(take / "wrist_timestamps.npy", EPOCH + 0.29 + TIMES)
    for path in (tmp_path / "raw", convert(tmp_path / "raw", tmp_path / "out", "--to", "lerobot", "--task", "a")):
        episode = robospool.open(path)[1]
        assert numbers_of(episode[WRIST]) == list(range(10))
        np.testing.assert_allclose(episode["action"], VALUES[np.minimum(np.arange(3, 13), 9)], rtol=1e-6)


def test_dates_give_the_rate_unless_they_are_too_coarse(tmp_path, takes):
    for take, milliseconds in zip(takes, (200, 100), strict=True):
        dates = pd.to_datetime(EPOCH * 1000 + milliseconds * np.arange(10), unit="ms")
        pd.DataFrame({"time": dates if milliseconds == 200 else dates.floor("s"), **XYZ}).to_csv(take / "action.csv")
    assert [(one.fps, len(one[0])) for one in map(robospool.open, takes)] == [(5, 10), (10, 10)]


def test_counters_and_outcomes_stay_out_of_the_action(tmp_path, takes):
    others = {"field.header.seq": np.arange(10), "dt": np.full(10, 0.1), "reward": TIMES, "done": TIMES > 0.85}
    for take in takes:
        write_csv(take / "Action.CSV", **others, **XYZ)
    episode = robospool.open(tmp_path / "raw")[0]
    np.testing.assert_array_equal(episode["action"], VALUES)
    for name, values in others.items():
        np.testing.assert_array_equal(episode[name], values)
