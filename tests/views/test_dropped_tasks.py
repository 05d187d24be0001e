"""The task of a dropped episode is in no file of the result, and the numbers of the others keep their meaning."""

import json

import pytest

import robospool
from support.command import convert, run
from support.numbered import make, numbers_in


def recorded(folder, numbers):
    """As lerobot records it: with no side file, `task_index` is a feature that other formats keep."""
    (make(folder, numbers) / "meta/robospool.json").unlink()
    return folder


def files_with(text, folder):
    return [file.name for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def tasks_by_number(folder):
    if (lines := folder / "meta/tasks.jsonl").exists():
        table = [json.loads(line)["task"] for line in lines.read_text().splitlines()]
    else:
        table = json.loads((folder / "robospool.json").read_text())["tasks"]
    return [table[int(episode["task_index"][0])] for episode in robospool.open(folder)]


@pytest.mark.parametrize("target", ["rlds", "hf", "hf-parquet"])
def test_a_dropped_task_leaves_no_text(tmp_path, target):
    whole = convert(recorded(tmp_path / "made", range(5)), tmp_path / "whole", "--to", target)
    fewer = convert(whole, tmp_path / "fewer", "--drop-episodes", "1,2,4", "--part-episodes", 1)
    assert [files_with(f"task {number}", fewer) for number in (1, 2, 4)] == [[], [], []]
    assert tasks_by_number(fewer) == ["task 0", "task 3"]

    run("convert", recorded(tmp_path / "more", [5, 6, 2]), "-o", fewer, "--append", "--drop-episodes", 0)
    assert files_with("task 5", fewer) == [] and numbers_in(fewer) == [0, 3, 6, 2]
    expected = ["task 0", "task 3", "task 6", "task 2"]
    assert tasks_by_number(fewer) == expected

    back = convert(fewer, tmp_path / "back", "--to", "lerobot-v2.1")
    assert tasks_by_number(back) == expected
    assert len((back / "meta/tasks.jsonl").read_text().splitlines()) == 4
