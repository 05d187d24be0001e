"""Damage costs only what it touches, and is named truly."""

import shlex

import numpy as np
import pytest
from PIL import Image

import robospool
from support.command import check, convert, run
from support.episode_folders import frames, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
ACTIONS = np.random.default_rng(0).normal(size=(3, 4, 2))


@pytest.fixture
def raw(tmp_path):
    for number, actions in enumerate(ACTIONS):
        folder = tmp_path / f"raw/{number}"
        write_csv(folder / "state.csv", time=np.arange(4) / 10, x=actions[:, 0], y=-actions[:, 1])
        np.save(folder / "action.npy", actions)
        (folder / "task.txt").write_text(f"lift {number}")
        for i, picture in enumerate(frames(4)):
            Image.fromarray(picture).save(folder / f"wrist_{i}.png")
    return tmp_path / "raw"


@pytest.mark.parametrize("name", ["0/state.csv", "1/action.npy", "2/wrist_0.png", "1/top.mp4", "1/a.parquet"])
def test_an_empty_file_costs_its_episode(raw, name, tmp_path):
    (raw / name).write_bytes(b"")
    number = int(name[0])
    expected = np.delete(ACTIONS, number, axis=0)
    with pytest.warns(robospool.DataWarning, match=f"{name}.*the file is empty"):
        dataset = robospool.open(raw)
    batch = next(iter(robospool.Loader(dataset, 8, shuffle=False)))
    np.testing.assert_allclose(batch["action"], np.concatenate(expected), rtol=1e-6)
    finding = check(raw)[0]
    assert (finding["severity"], finding["episodes"]) == ("error", [number])
    said = run("convert", raw, "-o", tmp_path / "out", "--to", "lerobot", status=3).stderr
    assert f"--drop-episodes {number} leaves it out" in said and "download" not in said
    written = convert(raw, tmp_path / "out", "--to", "lerobot", "--drop-episodes", number, "--overwrite")
    run(*shlex.split(finding["repair"])[1:])
    for path in (written, tmp_path / "raw-repaired"):
        np.testing.assert_allclose([one["action"] for one in robospool.open(path)], expected, rtol=1e-6)


@pytest.mark.parametrize("number", [0, 2])
def test_a_width_that_changes_is_found(raw, number, tmp_path):
    np.save(raw / f"{number}/action.npy", np.ones((4, 3)))
    for take in range(3):
        np.save(raw / f"{take}/objects.npy", np.ones((4, 5 + (take == 1))))
    found = {one["code"]: one for one in check(raw)}
    assert (found["feature-shape-varies"]["severity"], found["feature-shape-varies"]["episodes"]) == ("warning", [1])
    assert robospool.open(raw)[1]["objects"][0].shape == (6,)
    finding = found["feature-shape-mismatch"]
    assert (finding["severity"], finding["episodes"], finding["feature"]) == ("error", [number], "action")
    run(*shlex.split(robospool.check(raw).repair)[1:])
    dataset = robospool.open(tmp_path / "raw-repaired")
    assert dataset.features["action"].shape == (2,)
    np.testing.assert_allclose([one["action"] for one in dataset], np.delete(ACTIONS, number, axis=0), rtol=1e-6)


def test_a_missing_feature_costs_no_other(raw):
    (raw / "1/action.npy").unlink()
    episode = robospool.open(raw)[1]
    assert (len(episode), episode.task, episode.metadata["source_episode"]) == (4, "lift 1", "1")
    np.testing.assert_array_equal(episode["observation.state", 1:], ACTIONS[1, 1:] * [1, -1])
    with pytest.raises(robospool.MissingError, match="no 'action'"):
        episode["action"]


@pytest.mark.parametrize("steps", [[0, 2, 1, 3], [4, 3, 2, 1]])
def test_rows_that_were_sorted_by_another_column_are_refused(raw, steps, tmp_path):
    (raw / "1/force.csv").write_text("Step,x\n" + "".join(f"{step},{step / 2}\n" for step in steps))
    said = run("convert", raw, "-o", tmp_path / "out", "--to", "lerobot", status=3).stderr
    assert "force.csv" in said and "out of the order of 'Step'" in said


def test_a_counter_that_wraps_is_in_order(raw):
    (raw / "0/force.csv").write_text("frame_id,x\n254,1\n255,2\n0,3\n1,4\n")
    episode = robospool.open(raw)[0]
    (name,) = (name for name in episode if name.endswith("x"))
    assert episode[name].tolist() == [1, 2, 3, 4]


def test_a_stated_rate_is_taken_where_there_are_no_times(raw):
    for take in raw.iterdir():
        (take / "meta.json").write_text('{"FPS": 12.5}')
    assert robospool.open(raw).fps == 10
    for table in raw.glob("*/state.csv"):
        table.unlink()
    assert robospool.open(raw).fps == 12.5
