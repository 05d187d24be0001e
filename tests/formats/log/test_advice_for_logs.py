"""A log that gives no episode is told why, and what is suggested runs."""

import re
import shlex
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import robospool
from support.command import run

pytest.importorskip("rosbags")

from support.robot_recordings import Log, ticks, with_clock

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


def refusal(source):
    with pytest.raises(robospool.Error) as caught:
        robospool.open(source)
    return str(caught.value)


def test_a_bag_without_definitions_takes_them_from_a_folder(tmp_path):
    log = Log("sqlite")
    for time in ticks(10, 2):
        log.add("/arm", time, log.make("lab/GroupCommand", "arm", np.float32([time, 1])))
    source = log.write(tmp_path / "bag")
    with closing(sqlite3.connect(next(source.glob("*.db3")))) as database:
        database.execute("DROP TABLE message_definitions")
    said = refusal(source)
    assert "no definition of lab/GroupCommand" in said
    (tmp_path / "msgs/lab/msg").mkdir(parents=True)
    (tmp_path / "msgs/lab/msg/GroupCommand.msg").write_text("string name\nfloat32[] cmd")
    (tmp_path / "r.toml").write_text("\n".join(said.splitlines()[-2:]))
    episode = robospool.open(source, recipe=tmp_path / "r.toml")[0]
    np.testing.assert_allclose(episode["arm"], [[time, 1] for time in ticks(10, 2)], rtol=1e-6)


def test_the_topics_that_meet_no_others_are_named(tmp_path):
    log = with_clock(2, 5)
    log.camera("/early", ticks(10, 1))
    log.camera("/top", ticks(10, 2, 5.001))
    log.camera("/late", ticks(10, 1, 9))
    source = log.write(tmp_path / "bag")
    skipped = shlex.split(refusal(source))[-1]
    assert skipped == "/early,/late"
    assert list(robospool.open(source, skip_topics=skipped).lengths) == [20]


def test_a_few_messages_tell_a_rate(tmp_path):
    log = Log()
    for time in ticks(10, 0.7, jitter=0.004):
        log.add("/pressure", time, log.make("std_msgs/Float64", time))
    dataset = robospool.open(log.write(tmp_path / "bag"))
    assert dataset.fps == 10
    np.testing.assert_array_equal(dataset[0]["pressure"][:, 0], ticks(10, 0.7, jitter=0.004))


def test_a_stray_time_makes_no_episode_of_days(tmp_path):
    log = with_clock()
    log.joints("/joint_states", 500_000, {"clock": 0})
    assert "no stream has more than 201 samples" in refusal(log.write(tmp_path / "bag"))


WITHOUT_STEPS = {
    "conformance-other": "no message was recorded",
    "conformance-ten": "/example cannot be read: its messages are encoded as 'a'",
    "ros2-file-zstd": "there are only /rosout",
    "ros2-sqlite-file-zstd": "there are only /rosout",
    "ros2-split": "there are only /AAA, /BBB",
    "ros2-sqlite-split": "there are only /AAA, /BBB",
    "ros1-edge-cases": "there are only /foo",
    "ros1-spot-cameras": "Open each recording alone",
    "ros2-sqlite-no-definitions": "no definition of turtlesim/Color",
}


def test_public_logs_convert_or_say_why_not(corpus, tmp_path):
    folders = [*(corpus / "public/mcap").iterdir(), *(corpus / "public/rosbag").iterdir()]
    for source in [*filter(lambda one: one.is_dir(), folders), *corpus.glob("public/rosbag/ros1-spot-cameras/*.bag")]:
        if source.name in WITHOUT_STEPS:
            assert WITHOUT_STEPS[source.name] in refusal(source)
            continue
        command = ["convert", source, "-o", tmp_path / "out", "--to", "hf", "--overwrite"]
        done = run(*command, status=(0, 3))
        if "Give one with --fps" in done.stderr:
            command += ["--fps", 10]
            done = run(*command, status=(0, 3))
        if done.returncode != 0:
            run(*command, *shlex.split(re.search("--skip-topics .*", done.stderr)[0]))
        assert min(robospool.open(tmp_path / "out").lengths) > 0


def film(path, rate=30, task=None):
    log = with_clock(1)
    if rate:
        log.camera("/top", ticks(rate, 1))
    if task:
        log.add("/task", 0, log.make("std_msgs/String", task))
    return log.write(path)


@pytest.fixture
def drafted(tmp_path):
    """The options of a conversion whose recipe was drafted from another day's bag."""
    draft = run("inspect", film(tmp_path / "monday", task="look"), "--draft-recipe").stdout
    (tmp_path / "robot.toml").write_text(draft)
    return ["-o", tmp_path / "out", "--to", "lerobot", "--recipe", tmp_path / "robot.toml"]


def test_a_camera_that_is_too_slow_for_the_recipes_rate_is_named(tmp_path, drafted):
    assert (
        "runs at 10 Hz here, and the steps at 30" in run("convert", film(tmp_path / "slow", 10, "a"), *drafted).stderr
    )


def test_a_recipes_task_topic_can_be_skipped_as_advised(tmp_path, drafted):
    source = film(tmp_path / "silent")
    advice = shlex.split(run("convert", source, *drafted, status=3).stderr.splitlines()[-1].split(": ")[-1])
    run("convert", source, *drafted, *advice, "--task", "wave")
    assert robospool.open(tmp_path / "out")[0].task == "wave"


@pytest.mark.parametrize("is_empty", [False, True])
def test_one_bad_bag_among_others_can_be_moved_away(tmp_path, drafted, is_empty):
    for name in "ac":
        film(tmp_path / "day" / name, task=name)
    bad = film(tmp_path / "day/b", rate=None, task="b")
    if is_empty:
        next(bad.glob("*.mcap")).write_bytes(b"")
    said = run("convert", tmp_path / "day", *drafted, status=3).stderr
    assert str(bad) in said and "move it out of the folder" in said
    bad.rename(tmp_path / "away")
    run("convert", tmp_path / "day", *drafted)
    assert [episode.task for episode in robospool.open(tmp_path / "out")] == ["a", "c"]
