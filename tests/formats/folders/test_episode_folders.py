"""Folders of videos, pictures and tables, against the values that were written."""

import json
import shutil

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from PIL import Image

import robospool
from support.command import check, convert, inspect, run
from support.episode_folders import EPOCH, decoded, film, frames, numbers_of, recipe, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
WRIST = "observation.images.wrist"
ACTION = np.random.default_rng(0).normal(size=(12, 3))


def take(folder, steps=12, pictures=None):
    write_csv(folder / "steps.csv", **{f"action_{i}": ACTION[:steps, i] for i in range(3)})
    film(folder / "wrist.mp4", pictures or steps)
    return folder


def codes(path, *options):
    return {finding["code"] for finding in check(path, *options)}


def test_episodes_come_in_counting_order_and_their_video_is_copied(tmp_path):
    for number, steps in [(2, 12), (10, 7)]:
        folder = take(tmp_path / f"raw/take{number}", steps)
        (folder / "meta.json").write_text(json.dumps({"task": f"lift {number}", "success": number == 2}))
    (tmp_path / "raw/latest").symlink_to("take10")
    out = convert(tmp_path / "raw", tmp_path / "out", "--to", "lerobot-v2.1")
    for path in (tmp_path / "raw", out):
        dataset = robospool.open(path)
        assert (list(dataset.lengths), dataset.fps) == ([12, 7], 10)
        assert [(one.task, one.metadata["source_episode"], one.metadata["success"]) for one in dataset] == [
            ("lift 2", "take2", True),
            ("lift 10", "take10", False),
        ]
        np.testing.assert_allclose(dataset[1]["action"], ACTION[:7], rtol=1e-6)
        assert numbers_of(dataset[0][WRIST]) == list(range(12))
    assert decoded(min(out.rglob("*.mp4"))) == decoded(tmp_path / "raw/take2/wrist.mp4")
    batch = next(iter(robospool.Loader(robospool.open(tmp_path / "raw"), 4)))
    assert batch[WRIST].shape[0] == 4
    run("stats", tmp_path / "raw")
    assert not check(tmp_path / "raw", "--deep")


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["action"] = ACTION


TABLES = {
    "a.parquet": lambda path: pq.write_table(pa.table({"action": ACTION.tolist()}), path),
    "a.npz": lambda path: np.savez(path, action=ACTION),
    "deflated.npz": lambda path: np.savez_compressed(path, action=np.asfortranarray(ACTION), task="héllo"),
    "action.npy": lambda path: np.save(path, ACTION.astype(">f8")),
    "action.csv": lambda path: np.savetxt(path, ACTION),
    "actions.csv": lambda path: np.savetxt(path, ACTION, delimiter=",", header="x,y,z"),
    "a.h5": write_hdf5,
}


@pytest.mark.parametrize("name", TABLES)
def test_each_kind_of_table_beside_numbered_pictures(tmp_path, name):
    for episode in ("0", "1"):
        (tmp_path / episode / "images/wrist").mkdir(parents=True)
        TABLES[name](tmp_path / episode / name)
        for i, picture in enumerate(frames(12)):
            Image.fromarray(picture).save(tmp_path / episode / f"images/wrist/frame_{i}.png")
    for path in (tmp_path, tmp_path / "1"):
        episode = robospool.open(path)[-1]
        np.testing.assert_array_equal(episode["action"], ACTION)
        np.testing.assert_array_equal(episode[WRIST], frames(12))
    assert episode.task == ("héllo" if name == "deflated.npz" else "")
    (tmp_path / "1/images/wrist/frame_4.png").rename(tmp_path / "1/images/wrist/frame_12.png")
    with pytest.raises(robospool.Error, match="5 follows 3"):
        robospool.open(tmp_path)[1][WRIST]


def test_fortran_order_with_three_axes(tmp_path):
    values = np.arange(12 * 6, dtype=np.int16).reshape(12, 2, 3)
    np.save(take(tmp_path) / "force.npy", np.asfortranarray(values))
    np.testing.assert_array_equal(robospool.open(tmp_path)[0]["force"], values)


def test_pickles_are_refused_and_can_be_skipped(tmp_path):
    film(tmp_path / "take/wrist.mp4", 12)
    np.savez(tmp_path / "take/data.npz", action=ACTION, info=np.array([{}] * 12))
    said = run("inspect", tmp_path / "take", status=3).stderr
    assert "pickled" in said
    dataset = robospool.open(tmp_path / "take", recipe=recipe(tmp_path, said.splitlines()[-1]))
    np.testing.assert_array_equal(dataset[0]["action"], ACTION)


def test_streams_are_aligned_by_their_timestamps(tmp_path):
    rng = np.random.default_rng(1)
    shots = EPOCH + 0.25 + np.arange(20) / 10 + rng.uniform(-0.01, 0.01, 20)
    samples = EPOCH * 10**9 + np.arange(250) * 10**7
    film(tmp_path / "wrist.mp4", 20, fps=25)
    np.savetxt(tmp_path / "wrist_timestamps.txt", shots, fmt="%.6f")
    write_csv(tmp_path / "state.csv", timestamp=samples, shoulder=np.arange(250), elbow=-np.arange(250))
    (tmp_path / "top").mkdir()
    for i, picture in enumerate(frames(75)):
        Image.fromarray(picture).save(tmp_path / f"top/{EPOCH + i / 30:.4f}.png")
    dataset = robospool.open(tmp_path)
    episode = dataset[0]
    assert dataset.fps == 10 and dataset.features["observation.state"].names == ["shoulder", "elbow"]
    wrist = numbers_of(episode[WRIST])
    assert wrist == list(range(len(wrist))) and len(wrist) >= 19
    # Each step lies within the 10 ms after its row, and has the last picture of each camera.
    times = episode["observation.state"][:, 0] / 100
    assert set(np.diff(episode["observation.state"][:, 0])) <= {9, 10, 11}
    assert wrist == (np.searchsorted(shots - EPOCH, times) - 1).tolist()
    age = times - np.array(numbers_of(episode["observation.images.top"])) / 30
    assert np.all((age > -0.0101) & (age < 1 / 30))


def test_lengths_that_nothing_explains_are_an_error(tmp_path):
    take(tmp_path / "raw/0")
    take(tmp_path / "raw/1", pictures=11)
    said = run("convert", tmp_path / "raw", "-o", tmp_path / "out", "--to", "lerobot", "--task", "a", status=3).stderr
    assert "1/wrist.mp4" in said and "11 frames where the episode has 12 steps" in said and "no timestamps" in said
    assert "feature-length-mismatch" in codes(tmp_path / "raw")
    assert list(robospool.open(tmp_path / "raw", recipe=recipe(tmp_path, 'uneven = "cut"')).lengths) == [12, 11]
    np.testing.assert_array_equal(robospool.open(tmp_path / "raw", drop=[WRIST])[1]["action"], ACTION)


def test_a_videos_start_and_a_clocks_unit_are_never_guessed(tmp_path):
    film(tmp_path / "take/wrist.mp4", 10)
    write_csv(tmp_path / "take/log.csv", time=np.arange(100) * 10, force=np.arange(100))
    with pytest.raises(robospool.Error, match="time_unit"):
        robospool.open(tmp_path / "take")[0][WRIST]
    with pytest.raises(robospool.Error, match="video_start"):
        robospool.open(tmp_path / "take", recipe=recipe(tmp_path, 'time_unit = "ms"'))[0][WRIST]
    episode = robospool.open(tmp_path / "take", recipe=recipe(tmp_path, 'time_unit = "ms"\nvideo_start = "first-row"'))[
        0
    ]
    assert len(episode) >= 9 and numbers_of(episode[WRIST]) == (episode["force"] // 10).tolist()


def test_clocks_that_never_meet_are_an_error(tmp_path):
    film(tmp_path / "wrist.mp4", 10)
    write_csv(tmp_path / "wrist.csv", timestamp=np.arange(10) / 10)
    write_csv(tmp_path / "force.csv", timestamp=EPOCH + np.arange(10) / 10, x=np.arange(10))
    assert "one clock" in run("inspect", tmp_path, status=3).stderr


def test_damage_costs_one_episode(tmp_path):
    for number in range(4):
        take(tmp_path / f"raw/{number}")
    video = tmp_path / "raw/1/wrist.mp4"
    video.write_bytes(video.read_bytes()[:200])
    (tmp_path / "raw/2/wrist.mp4").unlink()
    (tmp_path / "raw/3/extra.pkl").write_bytes(b"x")
    assert {"file-missing", "file-left-out"} < codes(tmp_path / "raw")
    run("repair", tmp_path / "raw", "-o", tmp_path / "out", "--to", "lerobot", "--drop-damaged")
    assert [one.metadata["source_episode"] for one in robospool.open(tmp_path / "out")] == ["0", "3"]


def test_two_arms_are_one_episode_and_numbered_tables_are_not(tmp_path):
    take(tmp_path / "both/left")
    take(tmp_path / "both/right")
    dataset = robospool.open(tmp_path / "both")
    assert len(dataset) == 1 and len(dataset.cameras) == 2
    for number in range(2):
        write_csv(tmp_path / f"flat/episode_{number}.csv", x=np.arange(5))
        film(tmp_path / f"flat/episode_{number}.mp4", 5)
    assert "Give each episode a folder" in run("inspect", tmp_path / "flat", status=3).stderr


def test_previews_beside_whole_datasets_are_named_and_not_read(tmp_path):
    with h5py.File(tmp_path / "demo.hdf5", "w") as file:
        file["data/demo_0/actions"] = file["data/demo_1/actions"] = ACTION
    film(tmp_path / "playback.mp4", 24)
    assert inspect(tmp_path)["format"] == "hdf5"
    assert "playback.mp4" in run("inspect", tmp_path).stderr


def test_folders_with_one_hdf5_file_each(tmp_path):
    for number in (100, 101):
        (tmp_path / f"{number}").mkdir()
        write_hdf5(tmp_path / f"{number}/proprio_stats.h5")
    assert list(robospool.open(tmp_path).lengths) == [12, 12]


def test_raw_droid(tmp_path):
    for lab, serial, pictures in [("a", "111", 11), ("b", "222", 12)]:
        folder = tmp_path / lab / "success/2023-07-07/Fri_Jul__7_09:42:23_2023"
        film(folder / f"recordings/MP4/{serial}.mp4", pictures, fps=60)
        shutil.copy(folder / f"recordings/MP4/{serial}.mp4", folder / f"recordings/MP4/{serial}-stereo.mp4")
        (folder / "metadata_x.json").write_text(json.dumps({"wrist_cam_serial": serial, "current_task": lab}))
        with h5py.File(folder / "trajectory.h5", "w") as file:
            file["action/joint_position"] = file[f"observation/camera_extrinsics/{serial}_left"] = ACTION
            file.attrs["success"] = True
    dataset = robospool.open(tmp_path)
    assert (list(dataset.lengths), dataset.fps, [one.task for one in dataset]) == ([11, 12], 15, ["a", "b"])
    for episode in dataset:
        assert numbers_of(episode[WRIST]) == list(range(len(episode)))
        np.testing.assert_array_equal(episode["observation.camera_extrinsics.wrist_left"], ACTION[: len(episode)])
    assert "111-stereo.mp4" in run("inspect", tmp_path).stderr
    assert (
        "name the folder"
        in run("inspect", folder / "trajectory.h5", "--recipe", recipe(tmp_path, 'episodes = "/"')).stderr
    )


def test_agibot(tmp_path):
    depth = np.random.default_rng(2).integers(0, 4000, (12, 16, 16), np.uint16)
    raw = tmp_path / "raw"
    for number in (650, 651):
        film(raw / f"observations/327/{number}/videos/head_color.mp4", 12, fps=30)
        for folder in (f"observations/327/{number}/depth", f"proprio_stats/327/{number}", "task_info"):
            (raw / folder).mkdir(parents=True, exist_ok=True)
        for i, picture in enumerate(depth):
            Image.fromarray(picture).save(raw / f"observations/327/{number}/depth/head_depth_{i:06}.png")
        with h5py.File(raw / f"proprio_stats/327/{number}/proprio_stats.h5", "w") as file:
            file["action/joint/position"] = file["state/joint/position"] = ACTION + number
            file["action/joint/index"], file["state/end/wrench"] = np.arange(number - 645), np.zeros(0)
    entries = [{"episode_id": number, "task_name": f"pick {number}"} for number in (651, 650)]
    (raw / "task_info/task_327.json").write_text(json.dumps(entries))
    for path in (raw, convert(raw, tmp_path / "out", "--to", "lerobot")):
        episode = robospool.open(path)[1]
        assert episode.task == "pick 651" and list(episode.metadata["action.joint.index"]) == list(range(6))
        np.testing.assert_allclose(episode["action.joint.position"], ACTION + 651, rtol=1e-6)
        np.testing.assert_array_equal(episode["observation.images.head_depth"][..., 0], depth)
        assert numbers_of(episode["observation.images.head_color"]) == list(range(12))


def test_diffusion_policys_real_recordings(tmp_path):
    raw = tmp_path / "raw"
    buffer = zarr.open_group(raw / "replay_buffer.zarr", mode="w", zarr_format=2)
    buffer.create_array("meta/episode_ends", data=np.array([7, 12]))
    buffer.create_array("data/action", data=ACTION)
    buffer.create_array("data/timestamp", data=EPOCH + np.r_[0:7, 100:105] / 10)
    film(raw / "videos/0/0.mp4", 23, fps=30)
    film(raw / "videos/1/0.mp4", 12, fps=30)
    for path in (raw, convert(raw, tmp_path / "out", "--to", "lerobot", "--task", "push")):
        dataset = robospool.open(path)
        assert dataset.fps == 10
        pictures = [numbers_of(episode["observation.images.camera_0"]) for episode in dataset]
        assert pictures == [[0, 3, 6, 9, 12, 15, 18], [0, 3, 6, 9, 11]]
        np.testing.assert_allclose(dataset[1]["action"], ACTION[7:], rtol=1e-6)
    assert "name the folder" in run("inspect", raw / "replay_buffer.zarr").stderr


def test_merged_episodes_tell_where_they_came_from(tmp_path):
    sources = [take(tmp_path / day / "raw/take0").parent for day in ("monday", "tuesday")]
    run("convert", *sources, "-o", tmp_path / "out", "--to", "lerobot", "--task", "lift")
    fields = [episode.metadata for episode in robospool.open(tmp_path / "out")]
    assert [(one["source_dataset"], one["source_episode"]) for one in fields] == [
        ("monday/raw", "take0"),
        ("tuesday/raw", "take0"),
    ]
