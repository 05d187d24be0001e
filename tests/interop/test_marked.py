"""lerobot reads what was marked in the viewer."""

import shutil

import numpy as np
import pytest

from support.command import convert, sample
from support.files import digests
from support.viewer import chromium, mark, run_in_shell, showing, shown_command

TASK, NOTE = "=1+1 <b>stir</b>", '@home, "late"'


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("name", ["sample", "public/lerobot/v20-gr00t-picknplace"])
def test_labels_cuts_and_splits_survive_a_restart_and_reach_lerobot(lerobot_judge, locate, tmp_path, name):
    source = tmp_path / "data"
    if name == "sample":
        sample(source, "ur5e", "--episodes", 3, "--steps", 20, "--picture-size", "32x48")
    else:
        convert(locate(name), source, "--to", "lerobot", "--drop", "*.egoview", "--trim", ":24")
    before = digests(source)
    with chromium() as browser:
        page = browser.new_page()
        with showing(page, source, "", "--episodes", "0:3"):
            mark(page, 0, 3, "i", 16, "o", 9, "s", "f", ("t", TASK), 5, "y", ("c", NOTE))
        with showing(page, source, "", "--episodes", "0:3"):
            mark(page, 1, "x")
            result = run_in_shell(shown_command(page))
    assert result.returncode == 0, result.stderr
    assert digests(source) == before

    old = lerobot_judge.call("lerobot_reader.read", source, video_backend="pyav", episodes=[0, 1, 2])
    first, last = ([item for item in old if item["episode_index"] == number] for number in (0, 2))
    expected = [first[3:9], [item | {"task": TASK} for item in first[9:17]], last]
    found = lerobot_judge.call("lerobot_reader.read", tmp_path / "data-reviewed", video_backend="pyav")
    assert [(item["episode_index"], item["frame_index"]) for item in found] == [
        (number, step) for number, steps in enumerate(expected) for step in range(len(steps))
    ]
    meta = lerobot_judge.call("lerobot_reader.metadata", tmp_path / "data-reviewed")
    for item, wanted in zip(found, (item for steps in expected for item in steps), strict=True):
        assert item["task"] == wanted["task"]
        for key in ("action", "observation.state", *meta["camera_keys"]):
            np.testing.assert_array_equal(item[key], wanted[key])
    assert [(row["success"], row["note"]) for row in meta["episodes"]] == [(True, NOTE), (False, None), (None, None)]
