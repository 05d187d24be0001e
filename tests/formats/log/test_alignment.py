"""A recipe says how messages become steps and episodes."""

import numpy as np
import pytest

import robospool
from support import coded_pictures
from support.command import convert, inspect

pytest.importorskip("rosbags")

from support.robot_recordings import (
    START,
    Log,
    coded,
    findings,
    recipe,
    ticks,
    with_clock,
)

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
TOP, WRIST, STATE = "observation.images.top", "observation.images.wrist", "observation.state"


def test_policies(tmp_path):
    log = Log()
    log.camera("/top/compressed", ticks(10, 2, 0.2))
    times = ticks(70, 2.5, jitter=0.004)
    for time in times:
        force, torque = log.make("geometry_msgs/Vector3", time, time**2, 0), log.make("geometry_msgs/Vector3", 0, 0, 1)
        log.add(
            "/ft",
            time,
            log.make("geometry_msgs/WrenchStamped", log.header(time), log.make("geometry_msgs/Wrench", force, torque)),
        )
    streams = [
        {"name": policy, "topic": "/ft", "field": "wrench.force", "elements": ["y", "x"], "align": policy}
        for policy in ("hold", "nearest", "linear", "all")
    ]
    source, file = (
        log.write(tmp_path / "bag"),
        recipe(tmp_path, "", {"name": TOP, "topic": "/top/compressed"}, *streams),
    )
    episode = robospool.open(convert(source, tmp_path / "out", "--to", "lerobot", "--recipe", file, "--task", "push"))[
        0
    ]
    steps, values = ticks(10, 2, 0.25), np.stack([times**2, times], axis=1)
    np.testing.assert_array_equal(episode["hold"], values[np.searchsorted(times, steps) - 1])
    np.testing.assert_array_equal(episode["nearest"], values[abs(times - steps[:, None]).argmin(axis=1)])
    np.testing.assert_allclose(episode["linear"][:, 0], np.interp(steps, times, times**2), atol=1e-7)
    for step, rows, offsets in zip(steps, episode["all"], episode["all_offsets"], strict=True):
        own = (times > step - 0.1) & (times <= step)
        np.testing.assert_array_equal(rows, values[own])
        np.testing.assert_allclose(offsets, times[own] - step, atol=1e-7)


def test_header_stamps_make_up_for_a_late_camera(tmp_path):
    log = with_clock(3)
    for frame, time in enumerate(ticks(10, 2, 0.001)):
        log.compressed("/top/compressed", time + 0.5, coded(coded_pictures.picture(0, 0, frame), "PNG"), stamp=time)
    source = log.write(tmp_path / "bag")
    assert "/top/compressed are 0.5 s behind" in findings(source, "clock-skew")[0]["message"]
    for clock, delay in [("log", 0.5), ("header", 0)]:
        episode = robospool.open(source, recipe=recipe(tmp_path, f"clock = '{clock}'"))[0]
        np.testing.assert_allclose(episode[STATE][:, 0], ticks(10, 2, 0.05 + delay))


@pytest.mark.parametrize(("shift", "cause"), [(-100, "100 s from the recorder's clock"), (None, "the stamp 0")])
def test_stamps_on_another_clock_are_refused(shift, cause, tmp_path):
    log = Log()
    for time in ticks(10, 1):
        log.joints("/joint_states", time, {"a": time}, stamp=time + shift if shift else -START // 10**9)
    stream = {"name": "a", "topic": "/joint_states", "field": "position"}
    with pytest.raises(robospool.Error, match=cause):
        robospool.open(log.write(tmp_path / "bag"), recipe=recipe(tmp_path, "clock = 'header'", stream))


@pytest.mark.parametrize(
    ("kind", "marks", "spans"),
    [
        ("Bool", {0.5: True, 0.7: True, 1: False, 1.5: True}, [(0.5, 1), (1.5, 2)]),
        ("String", {0.5: "START", 0.7: "nice", 1: "episode_end"}, [(0.5, 1)]),
        ("Int32", {0.5: 0, 0.7: 0, 1: 1}, [(0.5, 1), (1, 2)]),
        ("Empty", {0.5: 0, 0.7: 0}, [(0.5, 0.7), (0.7, 2)]),
    ],
)
def test_a_marker_cuts_episodes(kind, marks, spans, tmp_path):
    log = with_clock()
    for time, value in marks.items():
        log.add("/mark", time, log.make(f"std_msgs/{kind}", value))
    dataset = robospool.open(log.write(tmp_path / "bag"), recipe=recipe(tmp_path, "marker = '/mark'"))
    for episode, (start, end) in zip(dataset, spans, strict=True):
        np.testing.assert_allclose(episode[STATE][:, 0], ticks(100, end - start, start))


def test_gaps_cut_episodes_and_no_command_crosses_one(tmp_path):
    log = with_clock(1, 10, with_clock(1))
    for time in (0, 10.2):
        log.add("/arm/command", time, log.make("lab/GroupCommand", "arm", np.float32([time, 1])))
    first, second = robospool.open(log.write(tmp_path / "bag"), recipe=recipe(tmp_path, "gap = 2"))
    np.testing.assert_allclose(first[STATE][:, 0], ticks(100, 1))
    np.testing.assert_allclose(second[STATE][:, 0], ticks(100, 0.8, 10.2))
    np.testing.assert_allclose(second["action"], [[10.2, 1]] * 80)


def about_z(angle):
    return np.array([0, 0, np.sin(angle / 2), np.cos(angle / 2)])


def matrix_of(quaternion):
    cross = np.cross(np.eye(3), quaternion[:3])
    return np.eye(3) + 2 * quaternion[3] * cross + 2 * cross @ cross


def test_a_pose_is_blended_the_short_way(tmp_path):
    log = Log()
    for index, time in enumerate(ticks(20, 1)):
        turn = log.make("geometry_msgs/Quaternion", *about_z(time) * (-1) ** index)
        pose = log.make("geometry_msgs/Pose", log.make("geometry_msgs/Point", time, 0, 0), turn)
        log.add("/tool", time, log.make("geometry_msgs/PoseStamped", log.header(time), pose))
    source, file = (
        log.write(tmp_path / "bag"),
        recipe(tmp_path, "", {"name": "tool", "topic": "/tool", "align": "linear"}),
    )
    assert inspect(source)["features"]["tool"]["role"] == "[0:3]=state, [3:7]=state:quaternion-xyzw"
    poses = robospool.open(source, recipe=file)[0]["tool"][:-1]
    np.testing.assert_allclose(poses[:, 0], ticks(20, 0.95, 0.025))
    np.testing.assert_allclose(poses[:, 3:], [about_z(angle) for angle in poses[:, 0]], atol=1e-7)


def test_a_pose_from_tf(tmp_path):
    log, random = Log("ros1"), np.random.default_rng(0)

    def send(topic, time, parent, child):
        matrix, turn = np.eye(4), random.normal(size=4)
        turn /= np.linalg.norm(turn)
        matrix[:3, :3], matrix[:3, 3] = matrix_of(turn), random.normal(size=3)
        parts = log.make("geometry_msgs/Vector3", *matrix[:3, 3]), log.make("geometry_msgs/Quaternion", *turn)
        edge = log.make(
            "geometry_msgs/TransformStamped",
            log.header(time, parent),
            child,
            log.make("geometry_msgs/Transform", *parts),
        )
        log.add(topic, time, log.make("tf2_msgs/TFMessage", [edge]))
        return matrix

    base = np.linalg.inv(send("/tf_static", 0.4, "world", "table") @ send("/tf_static", 0.5, "table", "base"))
    expected = np.array([base @ send("/tf", t, "/world", "arm") @ send("/tf", t, "arm", "tool") for t in ticks(10, 1)])
    source = log.write(tmp_path / "bag")
    poses = robospool.open(source, recipe=recipe(tmp_path, "", {"name": "pose", "frames": ["base", "tool"]}))[0]["pose"]
    np.testing.assert_allclose(poses[:, :3], expected[:, :3, 3])
    np.testing.assert_allclose([matrix_of(turn) for turn in poses[:, 3:]], expected[:, :3, :3], atol=1e-12)
    with pytest.raises(robospool.Error, match="arm > tool"):
        robospool.open(source, recipe=recipe(tmp_path, "", {"name": "pose", "frames": ["base", "hand"]}))
