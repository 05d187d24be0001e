"""Python's keywords and the command's flags come from the same tables."""

import inspect
import json
import re

import h5py
import pytest

import robospool
from support.array_files import write_robomimic
from support.command import run, sample

# What only makes sense on a command line, or is a function or an argument of its own in Python.
NOT_KEYWORDS = {"draft_recipe", "help", "json", "output", "dry_run", "ray", "export"}
# A flag that is given once for each entry of the keyword.
PLURALS = {"window": "windows"}
FUNCTIONS = {
    "inspect": [robospool.inspect],
    "convert": [robospool.convert],
    "finish": [robospool.finish],
    "check": [robospool.check],
    "repair": [robospool.repair],
    "stats": [robospool.stats, robospool.export_stats],
}


@pytest.mark.parametrize("command", FUNCTIONS)
def test_every_flag_is_a_keyword(command):
    flags = re.findall(r"^ +(?:-\w, *)?--([\w-]+)", run(command, "--help").stdout.split("Examples:")[0], re.MULTILINE)
    keywords = {name for function in FUNCTIONS[command] for name in inspect.signature(function).parameters}
    assert "threads" in flags
    assert {PLURALS.get(flag, flag).replace("-", "_") for flag in flags} - NOT_KEYWORDS <= keywords


def test_help_shows_defaults_and_descriptions():
    parameters = inspect.signature(robospool.Loader).parameters
    assert [parameters[name].default for name in ("shuffle", "layout", "threads")] == [True, "HWC", None]
    assert "crf: Video quality" in robospool.repair.__doc__


def test_a_misspelled_keyword_is_refused_before_any_work(tmp_path):
    source = sample(tmp_path / "a", "tactile", "--episodes", 2, "--steps", 2)
    for call in [
        lambda: robospool.convert(source, tmp_path / "b", overwirte=True),
        lambda: robospool.repair(source, tmp_path / "b", overwirte=True),
        lambda: robospool.check(source, overwirte=True),
        lambda: robospool.stats(source, overwirte=True),
        lambda: robospool.Loader(robospool.open(source), overwirte=True),
    ]:
        with pytest.raises(robospool.UsageError, match="no option 'overwirte'"):
            call()
    assert not (tmp_path / "b").exists()


def test_inspect_check_and_repair_take_a_recipe_and_options_for_writing(tmp_path):
    source, recipe = write_robomimic(tmp_path / "a.hdf5", 3), tmp_path / "recipe.toml"
    with h5py.File(source, "a") as file:
        file["mask/train"], file["mask/first"] = [b"demo_1"], [b"demo_0"]
    recipe.write_text('[source]\nsplits = ["first"]\n')
    described = robospool.inspect(source, recipe=recipe, cache_dir=tmp_path / "cache")
    assert described == json.loads(run("inspect", source, "--json", "--recipe", recipe).stdout)
    assert list(described["splits"]) == ["first", "other"]
    assert described["features"]["reward"]["role"] == "reward"

    report = robospool.check(source, recipe=recipe)
    printed = json.loads(run("check", source, "--json", "--recipe", recipe, status=(0, 1)).stdout)
    assert [vars(finding) for finding in report.findings] == printed["findings"]
    assert (report.errors, report.warnings) == (printed["errors"], printed["warnings"])

    repaired = robospool.repair(source, tmp_path / "out", recipe=recipe, to="hf", codec="jpeg", part_episodes=1)
    dataset = robospool.open(tmp_path / "out")
    assert {dataset.features[name].coding for name in dataset.cameras} == {"jpeg"}
    assert repaired.recoded == dict.fromkeys(dataset.cameras, 3)


def test_check_proposes_the_same_edits_as_the_command(tmp_path):
    source = sample(tmp_path / "a", "tactile", "--episodes", 3, "--steps", 20)
    robospool.convert(source, repeated := tmp_path / "b", episodes=[0, 1, 2, 1])
    run("check", repeated, "--edits", tmp_path / "command.csv")
    robospool.check(repeated, edits=tmp_path / "python.csv")
    assert (tmp_path / "python.csv").read_text() == (tmp_path / "command.csv").read_text()
    assert len(robospool.open(repeated, edits=tmp_path / "python.csv")) == 3
    with pytest.raises(robospool.UsageError, match="not for a view"):
        robospool.check(robospool.open(repeated).select([0]), edits=tmp_path / "view.csv")
