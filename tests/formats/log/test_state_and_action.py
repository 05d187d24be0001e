"""The state and the action that are guessed or drafted have the whole robot in them, and in one order."""

import numpy as np
import pytest

import robospool
from support.command import inspect, run

pytest.importorskip("rosbags")

from support.robot_recordings import Log, findings, ticks

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
STATE = "observation.state"


def record(path, topics):
    """Each topic repeats its value: joints by name, a list of numbers, or one number."""
    log = Log()
    for time in ticks(20, 1):
        for topic, value in topics.items():
            if isinstance(value, dict):
                log.joints(topic, time, value)
            elif isinstance(value, list):
                layout = log.make("std_msgs/MultiArrayLayout", [], 0)
                log.add(topic, time, log.make("std_msgs/Float64MultiArray", layout, np.array(value, float)))
            else:
                log.add(topic, time, log.make("std_msgs/Float64", value))
    return log.write(path)


def draft_of(source):
    return run("inspect", source, "--draft-recipe").stdout


def first_step(source, draft):
    (recipe := source.parent / "robot.toml").write_text(draft)
    episode = robospool.open(source, recipe=recipe)[0]
    return episode[STATE][0].tolist(), episode["action"][0].tolist()


def test_a_draft_puts_each_gripper_after_its_arm_and_left_before_right(tmp_path):
    topics = {}
    for side, n in [("left", 0), ("right", 3)]:
        topics[f"/{side}/joint_states"] = {"a": n + 1, "b": n + 2}
        topics[f"/{side}/gripper/joint_states"] = {"width": n + 3}
        topics[f"/arm_controller_{side}/commands"] = [n + 11, n + 12]
        topics[f"/gripper_{side}/command"] = n + 13.0
    source = record(tmp_path / "bag", topics)
    assert first_step(source, draft_of(source)) == ([1, 2, 3, 4, 5, 6], [11, 12, 13, 14, 15, 16])


@pytest.mark.parametrize("topic", ["/servo_node/delta_twist_cmds", "/joint_targets", "/arm/setpoint"])
def test_the_arms_command_is_drafted_with_the_grippers(tmp_path, topic):
    source = record(tmp_path / "bag", {"/joint_states": {"a": 1, "b": 2}, topic: [11, 12], "/gripper/command": 13.0})
    assert first_step(source, draft_of(source)) == ([1, 2], [11, 12, 13])


def test_a_grippers_command_alone_is_not_the_action_of_an_arm(tmp_path):
    topics = {"/joint_states": {"a": 1, "b": 2}, "/equilibrium_pose": [11, 12], "/gripper/command": 13.0}
    source = record(tmp_path / "bag", topics)
    assert "action" not in inspect(source)["features"]
    assert any("/gripper/command is of a gripper" in one["message"] for one in findings(source, "topic-guessed"))
    streams, commented = draft_of(source).split("signs.")
    completed = streams + commented.replace("# ", "").replace("ARM", "equilibrium_pose")
    assert first_step(source, completed) == ([1, 2], [11, 12, 13])


def test_a_robot_that_is_only_a_gripper_has_its_action(tmp_path):
    source = record(tmp_path / "bag", {"/joint_states": {"gripper": 1}, "/gripper/command": 11.0})
    assert first_step(source, draft_of(source)) == ([1], [11])


@pytest.mark.parametrize(
    ("topic", "leader", "follower"),
    [
        ("/leader/joint_states", "leader_", ""),
        ("/gello/joint_states", "", ""),
        ("/teleop/arm", "master/", "puppet/"),
    ],
)
def test_a_leaders_joints_are_the_action_in_the_followers_order(tmp_path, topic, leader, follower):
    own = {f"{follower}joint2": 2, f"{follower}joint1": 1}
    source = record(tmp_path / "bag", {"/joint_states": own, topic: {f"{leader}joint1": 11, f"{leader}joint2": 12}})
    assert robospool.open(source)[0]["action"][0].tolist() == [12, 11]
    assert first_step(source, draft_of(source)) == ([2, 1], [12, 11])


def test_a_draft_of_several_days_has_a_joint_that_the_first_day_lacks(tmp_path):
    for day, joints in {"day_1": {"a": 1}, "day_2": {"a": 2, "gripper": 3}, "day_10": {"a": 4, "gripper": 5}}.items():
        for take in ["take_1", "take_2"][: 1 if day == "day_10" else 2]:
            record(tmp_path / "bags" / day / take, {"/joint_states": joints})
    (recipe := tmp_path / "robot.toml").write_text(draft_of(tmp_path / "bags"))
    with pytest.raises(robospool.Error, match=r"day_1/take_1.*has no 'gripper'"):
        robospool.open(tmp_path / "bags", recipe=recipe)
    record(tmp_path / "bags/day_3/take_1", {"/joint_states": {"gripper": 7, "a": 6}})
    (tmp_path / "bags/day_1").rename(tmp_path / "away")
    found = [
        (episode.metadata["recording_name"], episode[STATE][0].tolist())
        for episode in robospool.open(tmp_path / "bags", recipe=recipe)
    ]
    names = ["day_2/take_1", "day_2/take_2", "day_3/take_1", "day_10/take_1"]
    assert found == list(zip(names, [[2, 3], [2, 3], [6, 7], [4, 5]], strict=True))


def test_bags_too_deep_to_be_read_together_are_not_passed_over(tmp_path):
    for path in ["monday/take_1", "monday/take_2", "old/week/friday/take_1"]:
        record(tmp_path / path, {"/joint_states": {"a": 1}})
    assert "holds 2 datasets" in run("inspect", tmp_path, status=2).stderr


def test_check_gives_the_order_of_a_controllers_unnamed_commands(tmp_path):
    def pose(time):
        return {"elbow": np.sin(2 * time), "lift": np.cos(3 * time), "pan": np.sin(time + 4)}

    log = Log()
    for time in ticks(20, 6):
        log.joints("/joint_states", time, pose(time - 0.05))
        target = np.array([pose(time)[name] for name in ("pan", "lift", "elbow")])
        layout = log.make("std_msgs/MultiArrayLayout", [], 0)
        log.add("/arm_controller/commands", time, log.make("std_msgs/Float64MultiArray", layout, target))
    report = robospool.check(log.write(tmp_path / "bag"))
    (finding,) = (one for one in report.findings if one.code == "action-order-differs")
    assert "0 is 'pan', 1 is 'lift', 2 is 'elbow'" in finding.message
