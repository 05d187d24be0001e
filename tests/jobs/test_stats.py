import json
import os

import numpy as np
import pyarrow as pa
import pytest

import robospool
from support.command import convert, run
from support.plain_lerobot import assert_statistics, make_lerobot, numpy_statistics, read_meta

LENGTHS = [700, 1, 950, 333, 1200, 816]
CAMERA = "observation.images.top"


def stats(path, *options):
    return json.loads(run("stats", path, "--json", *options).stdout)


def joined(episodes, name):
    return np.concatenate([episode[name] for episode in episodes])


@pytest.fixture(scope="module")
def episodes():
    random = np.random.default_rng(5)
    return [
        {
            # Episodes differ more than their steps do, which is where averaged quantiles go wrong.
            "action": (random.normal(size=(n, 3)) + random.normal(scale=20, size=3)).astype(np.float32),
            "observation.state": 1e6 + random.normal(scale=0.01, size=(n, 2)),
            "tensor": random.normal(size=(n, 2, 5)).astype(np.float16),
            "counts": random.integers(-(2**31), 2**31, size=n, dtype=np.int32),
            "contact": random.random((n, 2)) < 0.2,
            "note": np.full(n, "text"),
        }
        for n in LENGTHS
    ]


@pytest.fixture(scope="module")
def numbers(episodes, tmp_path_factory):
    return make_lerobot(tmp_path_factory.mktemp("stats") / "numbers", episodes)


@pytest.fixture
def fading(tmp_path):
    """Forty equal episodes of ten steps, whose red rises with the step."""
    pictures = np.zeros((10, 32, 32, 3), np.uint8) + np.uint8([0, 51, 255])
    pictures[..., 0] = 20 * np.arange(10)[:, None, None]
    return make_lerobot(tmp_path / "fading", [{"action": np.arange(10.0), CAMERA: pictures}] * 40)


def test_equals_numpy_in_float64(numbers, episodes):
    found = stats(numbers)
    assert (found["schema"], found["episodes"], found["steps"]) == (1, 6, sum(LENGTHS))
    assert "note" not in found["features"]
    for name in episodes[0].keys() - {"note"}:
        assert_statistics(found["features"][name], joined(episodes, name))


@pytest.mark.parametrize("options", [("--threads", 1), ("--threads", 5, "--memory", "20kB")])
def test_threads_and_memory_change_nothing(numbers, options):
    assert stats(numbers, *options) == stats(numbers)


def test_measures_the_view(numbers, episodes):
    found = stats(numbers, "--drop-episodes", "0,4", "--keep", "action", "--rename", "action=move")["features"]
    assert list(found) == ["move"]
    assert_statistics(found["move"], joined([episodes[i] for i in (1, 2, 3, 5)], "action"))


def test_counts_and_leaves_out_what_is_not_finite(tmp_path):
    action = np.array([[1, np.nan], [np.inf, np.nan], [4, -np.inf]])
    source = make_lerobot(tmp_path / "source", [{"action": action, "level": pa.array([2, None, 6])}])
    done = run("stats", source, "--json")
    found = json.loads(done.stdout, parse_constant=pytest.fail)["features"]
    assert (found["action"]["mean"], found["action"]["not_finite"]) == ([2.5, None], 4)
    assert (found["level"]["mean"], found["level"]["not_finite"]) == ([4], 1)
    assert "feature 'action': its statistics leave out 4 values" in done.stderr
    assert "no finite statistics" in run("stats", source, "--export", "octo", status=3).stderr


def test_samples_cameras_at_every_moment_of_equal_episodes(fading):
    whole = stats(fading)["features"][CAMERA]
    assert whole["count"] == [400]
    assert whole["mean"] == pytest.approx([90 / 255, 0.2, 1])
    assert whole["std"] == pytest.approx([np.std(20 * np.arange(10)) / 255, 0, 0])
    sampled = stats(fading, "--frames", 40)["features"][CAMERA]
    assert sampled["count"] == [40]
    assert sampled["std"] == pytest.approx(whole["std"], abs=0.02)
    assert CAMERA not in stats(fading, "--frames", 0)["features"]


def test_prints_a_table(fading):
    rows = [line.split() for line in run("stats", fading).stdout.splitlines()]
    assert " ".join(rows[0]) == "40 episodes, 400 steps; cameras from 400 frames"
    assert ["action", "4.5", "2.872", "0", "0", "4.5", "9", "9"] in rows
    assert ["green", "0.2", "0", "0.2", "0.2", "0.2", "0.2", "0.2"] in rows


def test_write_keeps_every_old_file(numbers, episodes, tmp_path):
    root = convert(numbers, tmp_path / "v3", "--to", "lerobot")
    damaged = ['{"action": {"mean": [NaN]}, "gone": {"mean": [1]}}', '{"action": {"me']
    for text in damaged:
        (root / "meta/stats.json").write_text(text)
        run("stats", root, "--write")
        assert_statistics(read_meta(root, "stats.json")["action"], joined(episodes, "action"))
        assert "gone" not in read_meta(root, "stats.json")
    assert "up to date" in run("stats", root, "--write").stderr
    assert [path.read_text() for path in sorted(root.glob("meta/robospool-old-stats-*"))] == damaged
    assert not list(convert(root, tmp_path / "copy").glob("meta/*old*"))


def test_write_keeps_the_cameras_that_it_does_not_measure(fading, tmp_path):
    root = convert(fading, tmp_path / "v3", "--to", "lerobot", "--codec", "png")
    before = read_meta(root, "stats.json")[CAMERA]
    run("stats", root, "--write", "--frames", 0)
    assert read_meta(root, "stats.json")[CAMERA] == before
    run("stats", root, "--write")
    assert read_meta(root, "stats.json")[CAMERA]["max"] == [[[180 / 255]], [[0.2]], [[1]]]


def test_write_measures_each_split_folder(episodes, tmp_path):
    source = make_lerobot(tmp_path / "source", episodes, splits={"train": "0:4", "test": "4:6"})
    root = convert(source, tmp_path / "v3", "--to", "lerobot")
    for path in root.glob("*/meta/stats.json"):
        path.unlink()
    run("stats", root, "--write")
    assert_statistics(read_meta(root / "train", "stats.json")["action"], joined(episodes[:4], "action"))
    assert_statistics(read_meta(root / "test", "stats.json")["action"], joined(episodes[4:], "action"))
    assert "2 splits only train is measured" in run("stats", root).stderr


def test_write_refuses_a_view_and_other_formats(numbers, tmp_path):
    assert "--episodes" in run("stats", numbers, "--write", "--episodes", "0:2", status=2).stderr
    assert not (numbers / "meta/stats.json").exists()
    rlds = convert(numbers, tmp_path / "rlds", "--to", "rlds")
    assert "only LeRobot" in run("stats", rlds, "--write", status=3).stderr


def exported(path, consumer, *options):
    return json.loads(run("stats", path, "--export", consumer, *options).stdout)


def test_exports_for_openpi(numbers, episodes):
    found = exported(numbers, "openpi", "--relative", "none")["norm_stats"]
    for key, name in {"actions": "action", "state": "observation.state"}.items():
        expected = numpy_statistics(joined(episodes, name))
        assert found[key] == {field: pytest.approx(expected[field]) for field in ("mean", "std", "q01", "q99")}
    assert "--state" in run("stats", numbers, "--export", "openpi", "--drop", "*state", status=2).stderr


def test_exports_for_octo_and_openvla(numbers, episodes):
    found = exported(numbers, "octo", "--state", "contact")
    assert (found["num_trajectories"], found["num_transitions"]) == (6, sum(LENGTHS))
    for key, name in {"action": "action", "proprio": "contact"}.items():
        expected = numpy_statistics(joined(episodes, name))
        fields = ("mean", "std", "min", "max", "q01", "q99", "p01", "p99")
        mask = {"mask": [True] * 3} if key == "action" else {}
        assert found[key] == {field: pytest.approx(expected[field.replace("p", "q")]) for field in fields} | mask
    assert exported(numbers, "openvla", "--state", "contact") == {"numbers": found}


@pytest.mark.parametrize("consumer", ["octo", "openvla"])
def test_an_export_invents_no_state(numbers, tmp_path, consumer):
    assert "proprio" not in run("stats", numbers, "--export", consumer, "--drop", "*state").stdout
    parts = make_lerobot(
        tmp_path / "parts", [{"action": np.full((4, 2), 5.0), "observation.joint_position": np.eye(4)}]
    )
    elsewhere = ["stats", parts, "--export", consumer]
    assert "observation.joint_position" in run(*elsewhere, status=2).stderr
    assert "proprio" not in run(*elsewhere, "--state", "none").stdout


def commands(path, width, names=None, scale=1):
    """Deltas that explain the state, but for a gripper in the last place."""
    random = np.random.default_rng(0)
    action = random.uniform(-0.1, 0.1, (60, width))
    action[:, -1] = scale * (np.arange(60) // 15 % 2)
    root = make_lerobot(path, [{"action": action, "observation.state": action.cumsum(0)[:, :-1] - action[:, :-1]}])
    info = read_meta(root, "info.json")
    info["features"]["action"]["names"] = names
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def mask_of(path, consumer, *options):
    found = exported(path, consumer, *options)
    return (found if consumer == "octo" else found[path.name])["action"]["mask"]


def test_an_export_leaves_grippers_out_of_its_mask(tmp_path):
    unnamed = commands(tmp_path / "unnamed", 7)
    assert mask_of(unnamed, "octo") == mask_of(unnamed, "openvla") == [True] * 6 + [False]
    assert mask_of(commands(tmp_path / "percent", 2, ["x", "gripper"], scale=100), "octo") == [True, True]
    names = [f"{side}_{part}" for side in ("left", "right") for part in [*"abcdef", "gripper"]]
    aloha = commands(tmp_path / "aloha", 14, names)
    assert mask_of(aloha, "octo", "--role", "action=target") == 2 * ([True] * 6 + [False])
    assert mask_of(aloha, "openvla", "--role", "action=target") == [True] * 14


def test_a_mask_in_doubt_must_be_given(tmp_path):
    source = make_lerobot(tmp_path / "d", [{"action": np.random.default_rng(0).uniform(-1, 1, (50, 3))}])
    assert "--mask 1,1,0" in run("stats", source, "--export", "octo", status=2).stderr
    assert mask_of(source, "octo", "--mask", "1,0,1") == [True, False, True]
    assert robospool.export_stats(source, "octo", mask=[False, True, True])["action"]["mask"] == [False, True, True]
    for consumer, mask in [("octo", "1,0"), ("octo", "1,2,1"), ("openpi", "1,1,1")]:
        assert "mask" in run("stats", source, "--export", consumer, "--mask", mask, status=2).stderr


def test_leaves_no_temporary_file_and_names_a_bad_folder_for_it(numbers, tmp_path):
    run("stats", numbers, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert not list(tmp_path.iterdir())
    assert "TMPDIR" in run("stats", numbers, env=os.environ | {"TMPDIR": str(tmp_path / "absent")}, status=3).stderr
