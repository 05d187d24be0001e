"""The shards of a job evaluate --where and --dedup once between them."""

import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support.command import COMMAND, run

VALUES = [0, 5, 7, 5, 1, 9, 7, 8]
FILTERS = ("--where", "max(action) > 2", "--dedup")


def write_table(path, values):
    episodes = np.arange(len(values)).repeat(3)
    pq.write_table(pa.table({"episode_index": episodes, "action": np.float32(values)[episodes]}), path)


@pytest.fixture
def job(tmp_path):
    write_table(tmp_path / "a.parquet", VALUES)
    return ("convert", tmp_path / "a.parquet", "-o", tmp_path / "out", "--to", "lerobot", "--fps", 10, "--part-size", 1)


def verdicts_in(folder):
    """A file that is stored again has a new inode."""
    return {file: (file.stat().st_ino, file.stat().st_ctime_ns) for file in folder.glob(".robospool/verdicts-*")}


def values_in(folder):
    assert not (folder / ".robospool").exists()
    return [episode["action"].flat[0] for episode in robospool.open(folder)]


def test_later_runs_take_the_verdicts_of_the_first(job, tmp_path):
    run(*job, *FILTERS, "--shard", "0/3")
    first = verdicts_in(tmp_path / "out")
    assert len(first) == 2
    assert "--dedup drops 2 of 6" in run(*job, *FILTERS, "--shard", "2/3", "--threads", 1).stderr
    assert verdicts_in(tmp_path / "out") == first
    run(*job, *FILTERS)
    assert values_in(tmp_path / "out") == [5, 7, 9, 8]


def test_shards_may_start_together(job, tmp_path):
    shards = [subprocess.Popen([COMMAND, *map(str, job), *FILTERS, "--shard", f"{i}/4"]) for i in range(4)]
    assert [shard.wait() for shard in shards] == [0] * 4
    run("finish", tmp_path / "out")
    assert values_in(tmp_path / "out") == [5, 7, 9, 8]


@pytest.mark.parametrize("spoil", [lambda file: file.unlink(), lambda file: file.write_text("{")])
def test_a_plan_goes_on_without_its_verdicts(spoil, job, tmp_path):
    run(*job, *FILTERS, "--shard", "0/2")
    for file in verdicts_in(tmp_path / "out"):
        spoil(file)
    run(*job, *FILTERS, "--shard", "1/2")
    run("finish", tmp_path / "out")
    assert values_in(tmp_path / "out") == [5, 7, 9, 8]


def test_other_files_or_options_are_refused_and_never_get_the_old_verdicts(job, tmp_path):
    run(*job, *FILTERS, "--shard", "0/2")
    assert "--where" in run(*job, "--where", "max(action) > 6", "--dedup", "--shard", "1/2", status=2).stderr
    write_table(tmp_path / "a.parquet", VALUES[::-1])
    assert "the source's files" in run(*job, *FILTERS, "--shard", "1/2", status=2).stderr
    run(*job, *FILTERS, "--overwrite")
    assert values_in(tmp_path / "out") == [8, 7, 9, 5]


@pytest.mark.parametrize("where", ["no_such_feature > 2", "max(action) > 100"])
def test_a_job_that_comes_to_no_plan_leaves_nothing(where, job, tmp_path):
    run(*job, "--where", where, "--shard", "0/2", status=2)
    assert not (tmp_path / "out").exists()


def test_shards_append(job, tmp_path):
    run(*job, "--episodes", 0)
    run(*job, *FILTERS, "--shard", "0/2", status=3)
    assert values_in(tmp_path / "out") == [0]
    for shard in ("0/2", "1/2"):
        run(*job, *FILTERS, "--append", "--shard", shard)
    run("finish", tmp_path / "out")
    assert values_in(tmp_path / "out") == [0, 5, 7, 9, 8]
