"""Damaged data, and the index."""

import json
import os
import shutil
import subprocess

import numpy as np
import pyarrow.parquet
import pytest

import robospool
from robospool import CorruptError, DataWarning, Loader, MissingError
from support.command import COMMAND, run, sample
from support.loading import MODES, assert_same, joined, read_in_order, small_buffers, steps_in, steps_of
from support.plain_lerobot import make_lerobot
from support.tfrecord import episode, picture, shard, write_dataset


@pytest.fixture
def copy(made, tmp_path):
    return lambda family: shutil.copytree(made[family], tmp_path / family)


def shards_of(folder):
    return sorted(folder.rglob("*.tfrecord-*"))


@pytest.fixture
def one_bad_picture(tmp_path):
    def make(number):
        pictures = [picture(1, step)[: 40 if step == 2 else None] for step in range(4)]
        return episode(number, **({"observation/image": pictures} if number == 1 else {}))

    write_dataset(tmp_path / "toy", {"train": [2, 1]}, make=make)
    return tmp_path / "toy"


@pytest.mark.parametrize("shuffle", MODES)
def test_a_damaged_sample_is_named_after_the_batches_before_it(one_bad_picture, shuffle):
    dataset = robospool.open(one_bad_picture)
    loader, given = Loader(dataset, 1, shuffle=shuffle), []
    with pytest.raises(CorruptError, match="episode 1, step 2") as raised:
        given.extend(loader)
    assert (raised.value.file, raised.value.episode, raised.value.step) == (str(shard(one_bad_picture)), 1, 2)
    assert loader.state_dict()["batch"] == len(given)

    skipping = Loader(dataset, 1, shuffle=shuffle, on_error="skip")
    with pytest.warns(DataWarning, match="skipped a sample.*episode 1, step 2"):
        batches = list(skipping)
    assert_same(batches[: len(given)], given)
    assert sorted(steps_in(batches)) == [step for step in steps_of(dataset) if step != (1, 2)]
    assert (skipping.skipped, [error.step for error in skipping.errors]) == (1, [2])


@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
def test_skipping_closes_the_gaps_and_keeps_ranks_in_step(one_bad_picture):
    dataset = robospool.open(one_bad_picture)
    (camera,) = dataset.cameras
    loader = Loader(dataset, 12, windows={camera: [0, 1]}, on_error="skip")
    rows = joined(loader)
    assert set(steps_of(dataset)) - set(steps_in([rows])) == {(1, 1), (1, 2)}
    assert rows["task"].tolist() == read_in_order(dataset, "task", rows).tolist()
    assert rows[camera][:, 0].tolist() == [dataset[e][camera, t].tolist() for e, t in steps_in([rows])]
    ranks = [list(Loader(dataset, 1, rank=rank, world_size=2, on_error="skip")) for rank in (0, 1)]
    assert len(ranks[0]) == len(ranks[1]) == 6


@pytest.mark.parametrize("shuffle", MODES)
def test_a_missing_shard_costs_only_its_episodes(copy, droid, shuffle):
    folder = copy("rlds")
    shards_of(folder)[1].unlink()
    with pytest.raises(MissingError, match="00001-of-00003"):
        list(Loader(robospool.open(folder), 8, **small_buffers(shuffle)))
    with pytest.warns(DataWarning, match="skipped an episode"):
        loader = Loader(robospool.open(folder), 8, on_error="skip", **small_buffers(shuffle))
        steps = steps_in(loader)
    assert sorted(steps) == [step for step in steps_of(droid) if step[0] not in (2, 3)]
    assert (loader.skipped, loader.skipped_episodes) == (0, 2)


@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
@pytest.mark.parametrize("shuffle", MODES)
def test_a_missing_video_costs_only_its_steps(copy, shuffle):
    folder = copy("lerobot")
    sorted(folder.rglob("*.mp4"))[-1].unlink()
    dataset = robospool.open(folder)
    loader = Loader(dataset, 8, on_error="skip", **small_buffers(shuffle))
    steps = steps_in(loader)
    lost = {error.episode for error in loader.errors}
    assert 0 < len(lost) < len(dataset)
    assert sorted(steps) == [step for step in steps_of(dataset) if step[0] not in lost]
    assert loader.skipped == 77 - len(steps)


@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_damaged_row_group_costs_only_its_episode(tmp_path, shuffle):
    folder = sample(tmp_path / "d", "tactile", "--episodes", 30, "--steps", 3, "--to", "lerobot")
    (file,) = (folder / "data").rglob("*.parquet")
    table = pyarrow.parquet.read_table(file)
    pyarrow.parquet.write_table(table, file, row_group_size=3)
    group = pyarrow.parquet.read_metadata(file).row_group(17)
    chunks = map(group.column, range(group.num_columns))
    start = next(chunk for chunk in chunks if chunk.path_in_schema.startswith("action.")).data_page_offset
    content = file.read_bytes()
    file.write_bytes(content[:start] + b"\xff" * 8 + content[start + 8 :])

    loader = Loader(robospool.open(folder), 2, shuffle=shuffle, features=["action"], on_error="skip", memory=1)
    rows = joined(loader)
    assert [error.episode for error in loader.errors] == [17] * 3
    expected = np.array(table["action"].to_pylist())[3 * rows["episode_index"] + rows["frame_index"]]
    assert len(expected) == 87
    np.testing.assert_array_equal(rows["action"], expected)

    normalising = Loader(robospool.open(folder, keep="action"), 2, normalize={"action": "mean_std"}, on_error="skip")
    np.testing.assert_allclose(normalising.stats[0]["features"]["action"]["mean"], expected.mean(0), atol=1e-6)


def test_the_index_is_made_once_and_serves_the_loader(made, tmp_path):
    report = json.loads(run("index", made["rlds"], "--cache-dir", tmp_path, "--json").stdout)
    assert report == {"schema": 1, "episodes": 6, "steps": 77, "damaged_episodes": 0}
    stamps = {entry: entry.stat().st_mtime_ns for entry in tmp_path.iterdir()}
    assert len(stamps) == 3
    assert len(steps_in(Loader(robospool.open(made["rlds"], cache_dir=tmp_path), 8))) == 77
    assert {entry: entry.stat().st_mtime_ns for entry in tmp_path.iterdir()} == stamps
    for family in ("lerobot", "hf"):
        assert "6 episodes, 77 steps" in run("index", made[family]).stdout


def test_a_damaged_or_stale_index_is_made_again(copy, tmp_path):
    folder, cache = copy("rlds"), tmp_path / "cache"

    def epoch(cache_dir=cache):
        return list(Loader(robospool.open(folder, cache_dir=cache_dir), 8))

    expected = epoch()
    cut, flipped, _ = sorted(cache.iterdir())
    os.truncate(cut, 100)
    flipped.write_bytes(flipped.read_bytes()[:-9] + bytes(9))
    assert_same(epoch(), expected)

    first, _, last = shards_of(folder)
    contents = first.read_bytes(), last.read_bytes()
    last.write_bytes(contents[0])
    first.write_bytes(contents[1])
    assert steps_in(epoch()) != steps_in(expected)
    assert_same(epoch(), epoch(tmp_path / "fresh"))


def test_processes_may_index_at_once(made, droid, tmp_path):
    command = [COMMAND, "index", made["rlds"], "--cache-dir", tmp_path]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(6)]
    assert [process.wait() for process in processes] == [0] * 6
    stamps = {entry: entry.stat().st_mtime_ns for entry in tmp_path.iterdir()}
    assert_same(Loader(robospool.open(made["rlds"], cache_dir=tmp_path), 8), list(Loader(droid, 8)))
    assert {entry: entry.stat().st_mtime_ns for entry in tmp_path.iterdir()} == stamps and len(stamps) == 3


def test_index_reports_damage_and_a_folder_that_it_cannot_write(copy, tmp_path):
    folder = copy("rlds")
    os.truncate(shards_of(folder)[2], 1000)
    done = run("index", folder, status=3)
    assert done.stderr.count("00002-of-00003") == 1
    assert "4 episodes, 57 steps. 2 episodes could not" in done.stdout
    (tmp_path / "file").touch()
    assert "--cache-dir" in run("index", folder, "--cache-dir", tmp_path / "file/cache", status=3).stderr


@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
def test_starts_and_relative_statistics_pass_over_a_missing_file(tmp_path):
    episode = {"action": np.arange(8.0).reshape(4, 2), "kept": np.arange(4) > 0}
    root = make_lerobot(tmp_path / "d", [episode] * 3)
    (root / "data/chunk-000/episode_000001.parquet").unlink()
    relative = {"action": {"to": "action", "mask": [True]}}
    options = {"starts": "kept", "relative": relative, "normalize": {"action": "min_max"}}
    with pytest.raises(MissingError):
        Loader(robospool.open(root), **options)
    loader = Loader(robospool.open(root), 4, on_error="skip", **options)
    assert sorted(steps_in(loader)) == [(number, step) for number in (0, 2) for step in (1, 2, 3)]
    assert (loader.skipped_episodes, loader.stats[0]["features"]["action"]["min"]) == (1, [0, 3])
