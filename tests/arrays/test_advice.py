"""Damage costs only its own episodes and is named truly, and what is suggested runs and gives right data."""

import os
import shlex
import shutil
import struct
import subprocess

import h5py
import numpy as np
import pytest

import robospool
from support import array_files as files
from support.array_files import assert_episodes
from support.command import check, run
from support.viewer import serving, set_rows

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


def follow(command):
    """Runs a suggested command, and opens what it wrote."""
    words = shlex.split(command)
    run(*words[1:], "--overwrite")
    return robospool.open(words[words.index("-o") + 1])


def to_nowhere(path):
    path.unlink()
    path.symlink_to("absent")


DAMAGE = {
    "is cut short": lambda path: os.truncate(path, 3000),
    "an empty file": lambda path: os.truncate(path, 0),
    "does not start as an HDF5 file": lambda path: path.write_text("<html>Not found</html>" * 99),
    "stopped before closing": lambda path: path.write_bytes(path.read_bytes()[:96].ljust(path.stat().st_size, b"\0")),
    "never downloaded": to_nowhere,
}


@pytest.mark.parametrize(("cause", "number"), list(zip(DAMAGE, [2, 0, 1, 0, 2], strict=True)))
def test_a_damaged_file_costs_its_own_episode(cause, number, tmp_path):
    source = files.write_aloha(tmp_path / "takes", padded_jpeg=False)
    expected = files.read_aloha(source)
    del expected[number]
    name = f"episode_{[1, 2, 10][number]}.hdf5"
    DAMAGE[cause](source / name)
    with pytest.warns(robospool.DataWarning, match=f"{name}.*{cause}"):
        dataset = robospool.open(source)
    actions = next(iter(robospool.Loader(dataset, int(sum(dataset.lengths)), shuffle=False)))["action"]
    np.testing.assert_array_equal(actions, np.concatenate([one["action"] for one in expected]))
    finding = check(source)[0]
    assert (finding["severity"], finding["episodes"]) == ("error", [number]) and cause in finding["message"]
    arguments = ["convert", source, "-o", tmp_path / "out", "--to", "rlds", "--lossless"]
    assert f"--drop-episodes {number} leaves it out" in run(*arguments, status=3).stderr
    run(*arguments, "--drop-episodes", number, "--overwrite")
    assert_episodes(robospool.open(tmp_path / "out"), expected)
    if finding["code"] != "file-placeholder":
        assert_episodes(follow(robospool.check(source).repair), expected)


def test_a_damaged_group_costs_its_own_episode(tmp_path):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=3)
    expected = files.read_robomimic(source, [0, 2])
    with h5py.File(source) as file:
        header = h5py.h5o.get_info(file["data/demo_1"].id).addr
    with open(source, "r+b") as file:
        file.seek(header)
        file.write(bytes(16))
    assert check(source)[0]["episodes"] == [1]
    assert_episodes(follow(robospool.check(source).repair), expected)


def test_empty_sources_are_told_what_they_lack(tmp_path):
    (tmp_path / "takes").mkdir()
    with h5py.File(tmp_path / "takes/a_failed.hdf5", "w") as file:
        file.create_group("data").attrs["total"] = 0
    assert "saved no episode" in run("inspect", tmp_path / "takes", status=3).stderr
    source = files.write_robomimic(tmp_path / "takes/b.hdf5", demos=2)
    with pytest.warns(robospool.DataWarning, match="a_failed.hdf5.*saved no episode"):
        assert_episodes(robospool.open(tmp_path / "takes"), files.read_robomimic(source))
    files.add_zarr_array(files.open_zarr(tmp_path / "a.zarr", "w"), "meta/episode_ends", np.array([4, 9]))
    assert "ends of 2 episodes, but the arrays" in run("inspect", tmp_path / "a.zarr", status=3).stderr


@pytest.mark.parametrize("layout", ["with a rate", "without", "by a recipe"])
def test_every_command_that_check_prints_runs(layout, tmp_path):
    source = files.write_robomimic(tmp_path / "my demos.hdf5", demos=4)
    options = []
    with h5py.File(source, "a") as file:
        file["data/demo_1/obs/joint_pos"][2, 0] = np.nan
        file["data/demo_2/rewards"] = file["data/demo_2"].pop("rewards")[:-2]
        file.copy("data/demo_0", "data/demo_4")
    expected = files.read_robomimic(source)
    with h5py.File(source, "a") as file:
        if layout != "with a rate":
            del file["data"].attrs["env_args"]
        if layout == "by a recipe":
            file.move("data", "runs")
            (tmp_path / "r.toml").write_text('[source]\nepisodes = "runs/*"')
            options = ["--recipe", tmp_path / "r.toml"]
    findings = check(source, *options)
    assert {"feature-length-mismatch", "value-not-finite", "episode-repeated"} <= {one["code"] for one in findings}
    commands = {one["repair"] for one in findings if (one["repair"] or "").startswith("robospool ")}
    assert len(commands) >= 3
    for command in commands:
        dataset = follow(command)
        assert len(dataset) >= 3
        for episode in dataset:
            wanted = expected[int(episode.metadata["source_episode"][-1])]
            for name in ["action", "observation.images.agentview_image"]:
                np.testing.assert_array_equal(episode[name], wanted[name])


def test_the_command_that_the_viewer_offers_runs(tmp_path):
    source = files.write_aloha(tmp_path / "takes", padded_jpeg=True)
    expected = files.read_aloha(source)
    os.truncate(source / "episode_2.hdf5", 3000)
    with serving(source) as address:
        command = set_rows(address, {1: [{"drop": "true"}]})["command"]
    assert_episodes(follow(command), expected[::2])


def test_the_recipes_for_a_short_array_work(tmp_path):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=1)
    actions = files.read_robomimic(source)[0]["action"]
    with h5py.File(source, "a") as file:
        file["data/demo_0/force[N]"] = [5.0, 6.0]
    *_, cut, field = run("convert", source, "-o", tmp_path / "out", "--to", "rlds", status=3).stderr.splitlines()
    for line, steps in [(cut, 2), (field, 3)]:
        (tmp_path / "r.toml").write_text("[source]\n" + line)
        episode = robospool.open(source, recipe=tmp_path / "r.toml")[0]
        np.testing.assert_array_equal(episode["action"], actions[:steps])
        assert list(episode["force[N]"] if line is cut else episode.metadata["force[N]"]) == [5, 6]


@pytest.mark.skipif(
    not (shutil.which("h5repack") and os.environ.get("HDF5_PLUGIN_PATH")),
    reason="needs h5repack, and HDF5's LZ4 plugin in $HDF5_PLUGIN_PATH",
)
def test_the_command_for_an_unknown_filter_works(tmp_path):
    source, force = files.write_d4rl(tmp_path / "OLD.h5"), np.arange(16, dtype="f4")
    with h5py.File(source, "a") as file:
        array = file.create_dataset("force", (16,), "f4", chunks=(16,), compression=32004, allow_unknown_filter=True)
        # LZ4's filter keeps a block as it is if it would not shrink.
        array.id.write_direct_chunk((0,), struct.pack(">QII", 64, 64, 64) + force.tobytes())
    command = run("convert", source, "-o", tmp_path / "out", "--to", "rlds", status=3).stderr.splitlines()[-1]
    command = command.replace("FOLDER", '"$HDF5_PLUGIN_PATH"').replace("OLD NEW", "OLD.h5 NEW.h5")
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.concatenate([one["force"] for one in robospool.open(tmp_path / "NEW.h5")]), force)


def opened_as_suggested(folder, arrays):
    with h5py.File(folder / "lab.h5", "w") as file:
        file.update(arrays)
    (folder / "r.toml").write_text(run("inspect", folder / "lab.h5", status=3).stderr.partition("--recipe FILE:")[2])
    return robospool.open(folder / "lab.h5", recipe=folder / "r.toml")


STEPS = np.arange(16.0).reshape(8, 2)
GUESSES = {
    "a final observation": ({"actions": STEPS, "pose": np.ones((9, 3)), "grip": np.ones(9)}, [8]),
    "a flag that stays true": ({"actions": STEPS, "done": np.arange(8) > 4}, [8]),
    "flags that end episodes": ({"actions": STEPS, "done": np.arange(8) % 4 == 3}, [4, 4]),
    "rows that end episodes": ({"actions": STEPS, "episode_ends": [3, 8]}, [3, 5]),
    "numbered cameras": ({"actions": STEPS, "obs/cam0/pose": STEPS, "obs/cam1/pose": STEPS}, [8]),
    "records": ({"actions": STEPS, 'a "log" [raw]': np.zeros(8, [("p", "f4"), ("d", "i4")])}, [8]),
    "a calibration": ({"actions": STEPS, "intrinsics": np.eye(3), "origin": np.ones((1, 3))}, [8]),
}


@pytest.mark.parametrize("kind", GUESSES)
def test_a_guessed_recipe_keeps_every_action_and_adds_none(kind, tmp_path):
    arrays, lengths = GUESSES[kind]
    dataset = opened_as_suggested(tmp_path, arrays)
    assert list(dataset.lengths) == lengths and robospool.check(dataset).ok
    np.testing.assert_array_equal(np.concatenate([episode["action"] for episode in dataset]), STEPS)


def test_a_guessed_recipe_does_not_hide_lost_rows(tmp_path):
    dataset = opened_as_suggested(tmp_path, {"actions": STEPS, "pose": STEPS, "force": STEPS[:6]})
    with pytest.raises(robospool.Error, match="6 rows where '/' has 8 steps"):
        dataset[0]["force"]
