"""What `check` and `repair` do for every format."""

import json
import re
import shlex

import numpy as np
import pyarrow.parquet as pq
import pytest

from support import damaged_lerobot as damaged
from support.command import ROOT, check, convert, repair, run, sample
from support.plain_lerobot import make_lerobot

CAMERA = "observation.images.image"


def moving(number, length=60, camera=False):
    phase = np.linspace(0, 2, length)[:, None] + number + np.arange(3)
    gripper = (np.arange(length) > length // 2)[:, None]
    episode = {
        "observation.state": np.hstack([np.sin(phase), gripper]).astype(np.float32),
        "action": np.cos(phase).astype(np.float32),
    }
    if camera:
        episode[CAMERA] = np.random.default_rng(number).integers(0, 255, (length, 32, 48, 3), np.uint8)
    return episode


@pytest.fixture
def write(tmp_path):
    def write(episodes, *options, name="source", **arguments):
        plain = make_lerobot(tmp_path / name, episodes, **arguments)
        return convert(plain, tmp_path / "dataset", "--to", "lerobot", *options)

    return write


def only(findings, code):
    assert [(finding["code"], finding["severity"]) for finding in findings] == [(code, "warning")]
    return findings[0]


def follow(finding):
    """Runs the finding's command, and checks what that writes."""
    words = shlex.split(finding["repair"])
    run(*words[1:])
    return check(words[4], "--deep")


def test_episode_repeated(write):
    finding = only(check(write([moving(0), moving(1), moving(0), moving(0)])), "episode-repeated")
    assert finding["episodes"] == [2, 3]
    assert follow(finding) == []


def test_the_same_motion_in_another_scene_is_no_repeat(write):
    assert check(write([moving(0, camera=True), moving(1, camera=True) | moving(0)])) == []


def test_episode_idle(write):
    idle = {name: np.concatenate([values[:1].repeat(40, 0), values]) for name, values in moving(1).items()}
    finding = only(check(write([moving(0), idle])), "episode-idle")
    assert (finding["episode"], finding["step"]) == (1, 0)
    assert follow(finding) == []


def test_value_jump(write):
    episodes = [moving(number) for number in range(4)]
    episodes[2]["observation.state"][30, 1] = 5
    finding = only(check(write(episodes)), "value-jump")
    assert finding["episodes"] == [2] and finding["step"] in (30, 31) and "dimension 1" in finding["message"]


def test_a_wrapping_angle_is_no_jump(write):
    episodes = [moving(number) for number in range(4)]
    episodes[2]["observation.state"][:, 0] = (np.linspace(3, 3.3, 60) + np.pi) % (2 * np.pi) - np.pi
    assert check(write(episodes)) == []


def test_episode_length_outlier(write):
    episodes = [moving(number, length) for number, length in enumerate([60, 55, 70, 4, 65, 58, 400, 62, 66])]
    assert only(check(write(episodes)), "episode-length-outlier")["episodes"] == [3, 6]


def test_stats_zero_range(write):
    episodes = [moving(number) for number in range(3)]
    for episode in episodes:
        episode["action"][:, 1:] = 0.5, 0
    episodes[0]["action"][7, 2] = 1
    message = only(check(write(episodes)), "stats-zero-range")["message"]
    assert message == "dimension 1 has one value throughout; dimension 2 has one value at over 99% of the steps"


@pytest.mark.parametrize("copy", [True, False], ids=["copy", "constant"])
def test_feature_redundant(write, copy):
    episodes = [moving(number) for number in range(2)]
    episodes = [{"observation.extra": e["observation.state"] * (1 if copy else 0) + 0} | e for e in episodes]
    finding = only(check(write(episodes)), "feature-redundant")
    assert finding["feature"] == "observation.extra"
    assert follow(finding) == []


def test_task_text_empty(write):
    finding = only(check(write([moving(n) for n in range(3)], tasks=["pour", " | ", "TODO"])), "task-text-empty")
    assert finding["episodes"] == [1, 2]
    assert follow(finding) == []


@pytest.mark.parametrize("codec", ["h264", "jpeg"])
def test_camera_blank_or_frozen(write, codec):
    episodes = [moving(number, 30, camera=True) for number in range(4)]
    episodes[1][CAMERA][:] = 0
    episodes[2][CAMERA][:] = damaged.picture_of(0, 0)
    episodes[3][CAMERA][10:25] = np.linspace(0, 255, 48)[:, None]
    root = write(episodes, "--codec", f"{CAMERA}={codec}", "--gop", 30)
    assert only(check(root, "--deep"), "camera-blank-or-frozen")["episodes"] == [1, 2, 3]
    assert [finding["episodes"] for finding in check(root)] == ([[1, 2]] if codec == "h264" else [])


def test_channel_order_swapped(write, tmp_path):
    episodes = [moving(0, 20, camera=True)]
    finding = only(check(write(episodes, "--codec", "png", name="utaustin_mutex")), "channel-order-swapped")
    assert follow(finding) == []
    episodes[0][CAMERA] = episodes[0][CAMERA][..., ::-1].copy()
    run("diff", make_lerobot(tmp_path / "expected", episodes), tmp_path / "dataset-repaired", "--exact")


def test_picture_undecodable(write, tmp_path):
    root = write([moving(number, 20, camera=True) for number in range(2)], "--codec", "png")
    picture = pq.read_table(damaged.data_file(root, 0))[CAMERA][25].as_py()
    damaged.set_cells(damaged.data_file(root, 0), CAMERA, {25: picture | {"bytes": picture["bytes"][:200]}})
    (finding,) = check(root, "--deep")
    assert (finding["code"], finding["episode"], finding["step"]) == ("picture-undecodable", 1, 5)
    assert follow(finding) == []


def test_file_unreadable(write):
    root = write([moving(0)])
    (root / "meta/info.json").write_text('{"fps": 1')
    (finding,) = check(root)
    assert (finding["code"], finding["remedy"]) == ("file-unreadable", "none")


def test_side_file_stale(write, tmp_path):
    root = write([moving(0)])
    damaged.edit_json(root / "meta/robospool.json", lambda side: side["features"][0].update(shape=[9]))
    only(check(root), "side-file-stale")
    assert repair(root, tmp_path / "out")["remaining"] == []


def test_errors_come_first_and_set_the_status_unless_ignored(write):
    root = write([moving(0), moving(0)])
    damaged.edit_info(root, total_frames=1)
    report = run("check", root, status=1).stdout
    assert re.findall(r"^(?:error|warning) \S+", report, re.M) == [
        "error info-totals-mismatch",
        "warning episode-repeated",
    ]
    only(check(root, "--ignore", "info-totals-mismatch"), "episode-repeated")
    run("check", root, "--ignore", "no-such-code", status=2)
    run("check", root / "nothing", status=3)


def test_one_cause_in_many_features_is_one_paragraph(write):
    root = write([moving(0)])
    for name in ("action", "observation.state"):
        damaged.edit_feature(root, name, dtype="float16")
    assert run("check", root).stdout.count("column-type-drift") == 1


def test_quality_is_never_repaired_unasked(write, tmp_path):
    root = write([moving(0), moving(0)])
    report = repair(root, tmp_path / "out")
    assert (report["mended"], report["lost"], report["episodes"]) == ([], [], 2)
    only(report["remaining"], "episode-repeated")


@pytest.mark.parametrize("like", ["droid", "toto", "ur5e", "frames", "tactile"])
def test_what_robospool_writes_has_no_errors(like, tmp_path):
    source = sample(tmp_path / "source", like, "--episodes", 3, "--steps", 12, "--picture-size", "32x48")
    rate = [] if json.loads(run("inspect", source, "--json").stdout)["fps"] else ["--fps", 10]
    for target in ("lerobot", "lerobot-v2.1", "rlds", "hf", "hf-parquet"):
        run("check", convert(source, tmp_path / target, "--to", target, *rate), "--deep")


def test_every_code_is_documented():
    codes = re.findall(r'^    \{"([a-z0-9-]+)"', (ROOT / "src/jobs/check/catalogue.cpp").read_text(), re.M)
    documented = re.findall(r"^\| `([a-z0-9-]+)`", (ROOT / "docs/faults.md").read_text(), re.M)
    assert len(codes) > 40 and set(codes) == set(documented)
