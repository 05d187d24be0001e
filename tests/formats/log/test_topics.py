"""Topics become features, and their messages steps."""

import shlex

import numpy as np
import pytest

import robospool
from support.command import check, convert, inspect, repair, run

pytest.importorskip("rosbags")

from support.robot_recordings import (
    JOINTS,
    Log,
    findings,
    frames,
    numbers_in,
    recipe,
    teleoperation,
    ticks,
    with_clock,
)

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
TOP, WRIST, STATE = "observation.images.top", "observation.images.wrist", "observation.state"


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    for take, name in enumerate(["take_1", "take_2", "take_10"]):
        teleoperation(folder / name, take)
    return folder


def assert_take(episode, take):
    assert frames(episode, TOP) == [(take, 0, frame) for frame in range(60)]
    assert np.diff([frame for _, _, frame in frames(episode, WRIST)]).tolist() == [1] * 59
    # Steps fall half a period after the first camera's frames, whose jitter averages 4 ms.
    steps = 0.05 + 0.004 + (np.arange(60) + 0.5) / 30
    for name, period in [(STATE, 0.005), ("action", 0.01)]:
        ages = steps[:, None] - (episode[name] - [0, 10, 20])
        assert ages.min() > -0.002 and ages.max() < period + 0.003
    assert episode.task == f"stack {take}"


@pytest.mark.parametrize("container", ["mcap", "sqlite", "ros1"])
def test_a_plain_bag_needs_no_recipe(container, tmp_path):
    source = teleoperation(tmp_path / "bag", container=container)
    dataset = robospool.open(source)
    assert (len(dataset), dataset.fps) == (1, 30)
    assert_take(dataset[0], 0)
    np.testing.assert_array_equal(dataset[0]["joint_states.velocity"], -dataset[0][STATE])
    features = inspect(source)["features"]
    assert features[STATE]["names"] == JOINTS
    assert [features[name]["role"] for name in (STATE, "action", "joint_states.velocity")] == [
        "state",
        "target",
        "velocity",
    ]


@pytest.mark.parametrize("target", ["lerobot", "rlds", "hf"])
def test_a_folder_of_bags_converts(takes, target, tmp_path):
    dataset = robospool.open(convert(takes, tmp_path / "out", "--to", target))
    assert len(dataset) == 3
    for take in range(3):
        assert_take(dataset[take], take)
    assert [dataset[take].metadata["recording_name"] for take in range(3)] == ["take_1", "take_2", "take_10"]


def test_numbers_that_memory_cannot_hold_are_read_again(takes):
    dataset = robospool.open(takes, memory=1000, threads=1)
    for take in (2, 0, 1):
        assert_take(dataset[take], take)


def test_numbers_that_spill_to_the_disk_keep_their_joints_and_their_order(tmp_path):
    log, times, joints = Log(), ticks(100, 27), np.arange(400)
    # Every other message arrives after the next one.
    for index, time in enumerate(times):
        positions = {f"joint_{joint}": joint + 1000 * index for joint in joints}
        log.joints("/joint_states", time + index % 2 * 0.015, positions, stamp=time)
    source = log.write(tmp_path / "bag")
    arrived = np.argsort(times + np.arange(2700) % 2 * 0.015)
    episode = robospool.open(source, recipe=recipe(tmp_path, "clock = 'header'"))[0]
    np.testing.assert_array_equal(episode[STATE], joints + 1000 * np.arange(2700)[:, None])
    stream = {"name": "all", "topic": "/joint_states", "field": "velocity", "align": "all", "elements": ["joint_7"]}
    listed = np.concatenate(robospool.open(source, recipe=recipe(tmp_path, "", stream))[0]["all"])[:, 0]
    assert len(listed) > 2690 and listed.tolist() == (-7 - 1000 * arrived[: len(listed)]).tolist()


def test_the_other_jobs(takes):
    assert [finding for finding in check(takes, "--deep") if finding["severity"] == "error"] == []
    assert STATE in run("stats", takes).stdout
    dataset = robospool.open(takes)
    batch = next(iter(robospool.Loader(dataset, 16, seed=1)))
    for picture, state in zip(batch[TOP], batch[STATE], strict=True):
        take, _, frame = numbers_in(picture)
        np.testing.assert_allclose(state, dataset[take][STATE][frame], rtol=1e-6)


def test_inspect_lists_the_topics(takes):
    topics = inspect(takes)["topics"]
    assert topics["/task"] == {"type": "std_msgs/String", "messages": 3, "rate": None}
    assert topics["/joint_states"] == {
        "type": "sensor_msgs/JointState",
        "messages": 1320,
        "rate": pytest.approx(200, 0.01),
    }
    assert "sensor_msgs/CompressedImage" in run("inspect", takes).stdout


def test_the_draft_gives_the_defaults(takes, tmp_path):
    (tmp_path / "draft.toml").write_text(run("inspect", takes, "--draft-recipe").stdout)
    drafted = robospool.open(takes, recipe=tmp_path / "draft.toml")
    assert list(drafted.features) == list(robospool.open(takes).features)
    assert_take(drafted[1], 1)


def test_two_arms_are_not_guessed_but_drafted(tmp_path):
    log = Log()
    for time in ticks(50, 1):
        log.joints("/left/joint_states", time, {"a": time, "b": 1})
        log.joints("/right/joint_states", time, {"a": -time})
    source = log.write(tmp_path / "bag")
    assert STATE not in inspect(source)["features"]
    assert "/right/joint_states" in findings(source, "topic-guessed")[0]["message"]
    (tmp_path / "draft.toml").write_text(run("inspect", source, "--draft-recipe").stdout)
    state = robospool.open(source, recipe=tmp_path / "draft.toml")[0][STATE]
    np.testing.assert_allclose(state, [[time, 1, -time] for time in ticks(50, 1)], atol=1e-7)


def test_fps_sets_the_steps(takes, tmp_path):
    for dataset in robospool.open(takes, fps=10), robospool.open(takes, recipe=recipe(tmp_path, top="fps = 10")):
        assert dataset.fps == 10
        assert [frame for _, _, frame in frames(dataset[0], TOP)] == list(range(0, 60, 3))


def test_joints_in_separate_messages_are_held_apart(tmp_path):
    log = Log()
    for time in ticks(100, 2):
        log.joints("/joint_states", time, {"arm": time})
    for time in ticks(20, 2, 0.102):
        log.joints("/joint_states", time, {"gripper": time})
    state = robospool.open(log.write(tmp_path / "bag"))[0][STATE]
    np.testing.assert_allclose(state[:, 1], ticks(20, 2, 0.102)[: len(state)])
    np.testing.assert_allclose(state[:, 0], np.minimum(state[:, 1] + 0.018, 1.99))


def test_a_dropout_is_held_and_reported(tmp_path):
    log = with_clock(3)
    times = ticks(10, 3, 0.001)
    log.camera("/top/compressed", np.delete(times, range(10, 18)))
    source = log.write(tmp_path / "bag")
    assert [frame for _, _, frame in frames(robospool.open(source)[0], TOP)] == [*range(10), *[9] * 8, *range(10, 22)]
    (stale,) = findings(source, "stream-stale")
    assert (stale["feature"], stale["step"]) == (TOP, 12)


def test_a_leader_that_dies_is_held_and_reported(tmp_path):
    log = with_clock()
    for time in ticks(100, 1):
        log.joints("/leader", time, {"clock": time})
    source = log.write(tmp_path / "bag")
    np.testing.assert_allclose(robospool.open(source)[0]["action"][:, 0], np.minimum(ticks(100, 2), 0.99))
    assert findings(source, "stream-stale")[0]["feature"] == "action"


def test_a_dead_camera_ends_the_episode_and_a_minor_topic_does_not(tmp_path):
    log = with_clock(5)
    log.camera("/top/compressed", ticks(10, 3, 0.001))
    log.add("/bumper", 2.5, log.make("std_msgs/Bool", True))
    source = log.write(tmp_path / "bag")
    assert inspect(source)["steps"] == 30
    assert "ends early" in findings(source, "stream-trimmed")[0]["message"]
    assert findings(source, "topic-left-out")[0]["feature"] == "/bumper"
    assert inspect(source, "--skip-topics", "/top/*,bumper")["steps"] == 500


def test_a_bag_without_the_camera_stops_a_conversion_and_repair_leaves_it_out(tmp_path):
    for name in "abc":
        log = with_clock()
        if name != "b":
            log.camera("/top/compressed", ticks(10, 2, 0.001))
        if name == "c":
            log.camera("/rare/compressed", ticks(10, 2, 0.001))
            log.joints("/joint_states", 1, {"stray": 1})
        log.write(tmp_path / "bags" / name)
    with pytest.raises(robospool.MissingError, match=r"bags/b.*no message on /top/compressed"):
        robospool.open(tmp_path / "bags")
    assert findings(tmp_path / "bags", "log-left-out")[0]["file"].endswith("bags/b")
    assert {"/rare/compressed", "/joint_states:position"} <= {
        finding["feature"] for finding in findings(tmp_path / "bags", "topic-left-out")
    }
    repair(tmp_path / "bags", tmp_path / "out", "--to", "lerobot")
    assert list(robospool.open(tmp_path / "out").lengths) == [20, 20]


def test_messages_that_arrive_in_bursts_keep_their_rate(tmp_path):
    log = Log()
    for index in range(2000):
        log.joints("/joint_states", index // 20 * 0.04 + index % 20 * 1e-5, {"a": index})
    assert inspect(log.write(tmp_path / "bag"))["fps"] == pytest.approx(500, 0.02)


def test_a_damaged_message_is_reported(tmp_path):
    log = with_clock()
    log.joints("/joint_states", 0.5001, {"clock": 99}, damaged=True)
    source = log.write(tmp_path / "bag")
    assert findings(source, "message-undecodable")[0]["severity"] == "error"
    np.testing.assert_allclose(robospool.open(source)[0][STATE][:, 0], ticks(100, 2))


def test_numbers_whose_meaning_changes_are_left_out(tmp_path):
    log = with_clock()
    for index, time in enumerate(ticks(10, 2)):
        log.add("/command", time, log.make("lab/GroupCommand", ["arm", "gripper"][index % 2], np.float32([time])))
    source = log.write(tmp_path / "bag")
    assert "action" not in inspect(source)["features"]
    assert findings(source, "topic-left-out")[0]["feature"] == "/command"


@pytest.mark.parametrize("points", [1, 2])
def test_trajectories_are_commands_but_plans_are_not(points, tmp_path):
    log, none = with_clock(), np.zeros(0)
    for index, time in enumerate(ticks(100, 2)):
        order = slice(None, None, -1 if index % 2 else 1)
        delay = log.make("builtin_interfaces/Duration", 0, 0)
        point = log.make(
            "trajectory_msgs/JointTrajectoryPoint", np.array([time, 5])[order].copy(), none, none, none, delay
        )
        log.add(
            "/arm",
            time,
            log.make("trajectory_msgs/JointTrajectory", log.header(time), ["a", "b"][order], [point] * points),
        )
    source = log.write(tmp_path / "bag")
    if points == 1:
        np.testing.assert_allclose(robospool.open(source)[0]["action"], [[time, 5] for time in ticks(100, 2)])
    else:
        assert "plans" in findings(source, "topic-left-out")[0]["message"]


@pytest.mark.parametrize("container", ["mcap", "sqlite"])
def test_the_task_in_a_bags_metadata(container, tmp_path):
    for name, key in [("a", "task"), ("b", "lerobot.operator_prompt")]:
        with_clock(log=Log(container)).write(tmp_path / name, **{key: f"fold {name}", "operator": "Kim"})
    assert [episode.task for episode in robospool.open(tmp_path)] == ["fold a", "fold b"]


def test_the_action_has_its_joints_in_the_order_of_the_state(tmp_path):
    log = Log()
    for time in ticks(20, 1):
        log.joints("/joint_states", time, {"elbow": 1, "shoulder": 2, "wrist": 3})
        log.joints("/arm/command", time, {"grip": 40, "shoulder": 20, "wrist": 30, "elbow": 10})
    source = log.write(tmp_path / "bag")
    assert inspect(source)["features"]["action"]["names"] == ["elbow", "shoulder", "wrist", "grip"]
    draft = tmp_path / "draft.toml"
    draft.write_text(run("inspect", source, "--draft-recipe").stdout)
    for dataset in robospool.open(source), robospool.open(source, recipe=draft):
        assert dataset[0]["action"][0].tolist() == [10, 20, 30, 40]


def test_a_conversion_tells_of_a_bag_with_a_slow_camera_or_no_task(tmp_path):
    for name, rate in [("a", 30), ("b", 15), ("c", 30)]:
        log = with_clock(1)
        log.camera("/top", ticks(rate, 1))
        if name != "c":
            log.add("/task", 0, log.make("std_msgs/String", "look"))
        log.write(tmp_path / "bags" / name)
    told = run("convert", tmp_path / "bags", "-o", tmp_path / "out", "--to", "lerobot").stderr
    assert "runs at 15 Hz" in told and "states no task" in told
    assert [one["episodes"] for one in findings(tmp_path / "bags", "camera-slow")] == [[1]]
    assert [one["episodes"] for one in findings(tmp_path / "bags", "task-text-empty")] == [[2]]


def test_bags_with_no_topic_in_common(tmp_path):
    for name in "abc":
        log = Log()
        log.camera(f"/{name}", ticks(10, 1))
        log.write(tmp_path / name)
    with pytest.raises(robospool.Error, match="no usable topic in common; most lack this one's /a"):
        robospool.open(tmp_path)


def test_the_command_that_check_suggests_runs(tmp_path):
    for name in "ab":
        log = with_clock(3)
        log.add("/task", 0, log.make("std_msgs/String", "look"))
        if name == "a":
            log.joints("/joint_states", 1.005, {"clock": 1}, damaged=True)
        log.write(tmp_path / "bags" / name)
    (finding,) = findings(tmp_path / "bags", "message-undecodable")
    run(*shlex.split(finding["repair"])[1:])
    assert len(robospool.open(tmp_path / "bags-repaired")) == 2


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        ({"topic": "/joints"}, "no message on /joints"),
        ({"topic": "/joint_states"}, '"position", "velocity"'),
        ({"topic": "/joint_states", "field": "position", "elements": ["knee"]}, "no 'knee'; it has shoulder"),
        ({"topic": "/joint_states", "field": "speed"}, "no field 'speed'"),
        ({"topic": "/leader/joint_states", "field": "position", "align": "linear"}, "only a sensor's"),
        ({"topic": "/top/image_raw/compressed", "align": "all"}, "cannot be aligned"),
        ({"topic": "/task", "align": "cubic"}, "line 4.*no way to align"),
    ],
)
def test_mistakes_in_a_recipe(takes, stream, cause, tmp_path):
    with pytest.raises(robospool.Error, match=cause):
        robospool.open(takes, recipe=recipe(tmp_path, "", {"name": "x", **stream}))
