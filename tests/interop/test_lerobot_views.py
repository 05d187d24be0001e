"""What LeRobotDataset gives of a view: its statistics, and lerobot's language columns."""

import json
import shutil

import numpy as np
import pytest

from support.command import convert
from support.judge import Refused
from support.labelled import make_labelled
from support.plain_lerobot import assert_statistics, read_meta
from support.small_runs import SCENE, STATE, episodes_of, make_small, mark_statistics

CAMERA, WRIST = "observation.images.front", "observation.images.wrist"
NUMBERS = {"action", STATE, SCENE, "at"}
ALL = NUMBERS | {CAMERA, WRIST}
EPISODES = episodes_of([8, 12, 8, 9])
DOUBLING = 'version = 1\n[[feature]]\nname = "action"\nfrom = "action"\nscale = 2\n'


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    random = np.random.default_rng(0)
    episodes = [
        one | {name: random.integers(256, size=(len(one["at"]), 32, 32, 3), dtype=np.uint8) for name in (CAMERA, WRIST)}
        for one in EPISODES
    ]
    root = make_small(tmp_path_factory.mktemp("marked") / "data", episodes, "lerobot", "--codec=*images*=h264")
    mark_statistics(root)
    return root


def stored_among(stats, root, stored_names=None):
    """The features whose statistics are the stored ones."""
    stored = read_meta(root, "stats.json")
    found = {name: {key: value.tolist() for key, value in entry.items()} for name, entry in stats.items()}
    names = set(found) - {"timestamp", "index", "frame_index", "episode_index", "task_index"}
    return {name for name in names if found[name] == stored.get((stored_names or {}).get(name, name))}


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"resize": (16, 16)}, NUMBERS),
        ({"crop": "*wrist=0,0,16x16"}, ALL - {WRIST}),
        ({"drop": "*wrist"}, ALL - {WRIST}),
        ({"task": "other", "robot_type": "arm", "split": "train"}, ALL),
        ({"where": "length > 0"}, ALL),
        ({"doubled": [SCENE]}, ALL - {SCENE}),
        ({"where": "length > 8"}, set()),
        ({"trim": "1:"}, set()),
        ({"resample": 5, "role": "action=target"}, set()),
        ({"split": "train[:1]+train[:2]+train[3:]"}, set()),
        ({"make_split": "val=1", "split": "train"}, set()),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_stored_statistics_stay_where_a_view_leaves_the_values(lerobot_judge, marked, options, kept):
    stats = lerobot_judge.call("lerobot_adapter.stats", marked, **options)
    assert stored_among(stats, marked) == kept
    assert set(stats) >= ALL - {WRIST}


def test_statistics_follow_the_values_and_not_the_names(lerobot_judge, marked, tmp_path):
    swap = {STATE: SCENE, SCENE: STATE}
    assert stored_among(lerobot_judge.call("lerobot_adapter.stats", marked, rename=swap), marked, swap) == ALL
    stats = lerobot_judge.call("lerobot_adapter.stats", marked, doubled=[SCENE], rename=swap)
    assert stored_among(stats, marked, swap) == ALL - {STATE}
    assert_statistics(stats[STATE], np.concatenate([one[SCENE] * 2 for one in EPISODES]))

    (tmp_path / "twice.toml").write_text(DOUBLING)
    stats = lerobot_judge.call("lerobot_adapter.stats", marked, recipe=tmp_path / "twice.toml")
    assert stored_among(stats, marked) == ALL - {"action"}
    assert_statistics(stats["action"], np.concatenate([one["action"] * 2 for one in EPISODES]))


def test_a_split_has_its_own_folders_statistics(lerobot_judge, marked, tmp_path):
    out = convert(marked, tmp_path / "out", "--make-split", "val=1")
    for split in ("train", "val"):
        mark_statistics(out / split)
        assert stored_among(lerobot_judge.call("lerobot_adapter.stats", out, split=split), out / split) == ALL


def test_only_what_is_absent_or_damaged_is_measured(lerobot_judge, marked, tmp_path):
    root = shutil.copytree(marked, tmp_path / "copy")
    stored = read_meta(root, "stats.json")
    del stored[WRIST]
    stored["at"], stored[SCENE]["mean"], stored[STATE]["std"][0] = "none", [0, 0], float("nan")
    for text, kept in [(json.dumps(stored), {"action", CAMERA}), ("{", set())]:
        (root / "meta/stats.json").write_text(text)
        stats = lerobot_judge.call("lerobot_adapter.stats", root)
        assert stored_among(stats, marked) == kept and set(stats) >= ALL
        assert_statistics(stats[STATE], np.concatenate([one[STATE] for one in EPISODES]))


def test_an_array_of_pixels_is_measured_as_the_picture_that_it_gives(lerobot_judge, tmp_path):
    root = make_small(tmp_path / "data", [{"action": np.zeros(2), CAMERA: np.full((2, 32, 32, 3), 51, np.uint8)}])
    assert read_meta(root, "stats.json")[CAMERA]["mean"] == [51] * 3
    stats = lerobot_judge.call("lerobot_adapter.stats", root)
    np.testing.assert_allclose(stats[CAMERA]["mean"], np.full((3, 1, 1), 0.2), strict=True)


def test_relative_statistics_are_those_of_the_view(lerobot_judge, tmp_path):
    root = make_small(tmp_path / "data", episodes_of([8, 12, 8, 9], level=20))
    lerobot_judge.call("lerobot_tools.make_statistics_relative", root, 4)
    assert "action" in stored_among(lerobot_judge.call("lerobot_adapter.stats", root, drop=SCENE), root)

    (tmp_path / "twice.toml").write_text(DOUBLING)
    views = [
        {"recipe": tmp_path / "twice.toml"},
        {"where": "length > 8"},
        {"rename": f"{SCENE}={STATE}", "drop": STATE},
    ]
    for number, view in enumerate(views):
        out = convert(root, tmp_path / f"out{number}", *(f"--{name}={value}" for name, value in view.items()))
        lerobot_judge.call("lerobot_tools.make_statistics_relative", out, 4)
        ours, theirs = lerobot_judge.call("lerobot_adapter.stats", root, **view), read_meta(out, "stats.json")
        for figure in ("min", "max", "mean", "std", "count"):
            np.testing.assert_allclose(ours["action"][figure], theirs["action"][figure], atol=1e-3)
    with pytest.raises(Refused, match="no episode with a whole chunk of 4 steps"):
        lerobot_judge.call("lerobot_adapter.stats", root, trim=":3")


def assert_same_language(ours, theirs):
    # The texts tell a float from NumPy's, which compare equal.
    assert ours == theirs and ours["has"] and "np." not in repr(ours)


def test_language_columns_equal_lerobots(lerobot_judge, tmp_path):
    root = make_labelled(tmp_path)
    tools = [{"type": "function", "function": {"name": "wave"}}]
    (root / "meta/info.json").write_text(json.dumps(read_meta(root, "info.json") | {"tools": tools}))
    ours = lerobot_judge.call("lerobot_adapter.language", True, root)
    assert_same_language(ours, lerobot_judge.call("lerobot_adapter.language", False, root))
    assert ours["tools"] == tools and ours["language_persistent"][1][0]["tool_calls"] == [{"name": "say"}]

    ours = lerobot_judge.call("lerobot_adapter.language", True, root, trim="14:")
    trimmed = convert(root, tmp_path / "trimmed", "--trim=14:")
    assert_same_language(ours, lerobot_judge.call("lerobot_adapter.language", False, trimmed))
    with pytest.raises(Refused, match="no camera or numeric feature"):
        lerobot_judge.call("lerobot_adapter.language", True, root, delta_timestamps={"language_events": [0]})
