"""A job goes on from an unfinished one only if it reads the same source in the same way."""

import json
import shutil

import h5py
import pyarrow as pa
import pyarrow.parquet as pq

import robospool
from support.array_files import write_robomimic
from support.command import run
from support.faults import count_changes, run_with_fault


def leave_unfinished(out, *arguments):
    """Kills the job after it has written its episodes, and before it has made a dataset of them."""
    for point in range(count_changes(*arguments), 0, -2):
        shutil.rmtree(out)
        run_with_fault("kill", point, *arguments)
        if "differs from it" in run(*arguments, "--part-episodes", 9, status=(0, 2, 3)).stderr:
            return
    raise AssertionError("the job was never left unfinished")


def test_a_repair_refuses_another_episode_column(tmp_path):
    source, out = tmp_path / "rows.parquet", tmp_path / "out"
    pq.write_table(pa.table({"take": [0, 0, 1, 1, 1], "trial": [0, 0, 0, 1, 1], "action": [0.5] * 5}), source)
    repair = ("repair", source, "-o", out, "--episode-column")
    leave_unfinished(out, *repair, "take")
    assert "--episode-column" in run(*repair, "trial", status=2).stderr
    run(*repair, "take")
    assert robospool.open(out).lengths.tolist() == [2, 3]


def test_a_repair_refuses_another_recipe(tmp_path):
    source, recipe, out = write_robomimic(tmp_path / "a.hdf5", 2), tmp_path / "recipe.toml", tmp_path / "out"
    with h5py.File(source, "a") as file:
        file["mask/first"], file["mask/last"] = [b"demo_0"], [b"demo_1"]
    repair = ("repair", source, "-o", out, "--to", "hf", "--recipe", recipe)
    recipe.write_text('[source]\nsplits = ["first"]\n')
    leave_unfinished(out, *repair)
    assert "--recipe" in run(*repair[:-2], status=2).stderr
    recipe.write_text('[source]\nsplits = ["last"]\n')
    assert "--recipe" in run(*repair, status=2).stderr
    recipe.write_text('[source]\nsplits = ["first"]\n')
    assert json.loads(run(*repair, "--json").stdout)["episodes"] == 2
