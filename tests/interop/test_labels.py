"""lerobot finds each step's own subtask after its steps have been edited."""

import pytest

from support.command import convert
from support.labelled import SUBTASKS, make_labelled


@pytest.mark.parametrize("options", [["--trim=14:"], ["--resample=7"], ["--trim=7:35", "--resample=45"]])
def test_active_at_agrees(lerobot_judge, tmp_path, options):
    edited = convert(make_labelled(tmp_path), tmp_path / "edited", *options)
    steps, subtasks = zip(*lerobot_judge.call("lerobot_language.subtasks", edited), strict=True)
    assert list(subtasks) == SUBTASKS[list(steps)].tolist()
