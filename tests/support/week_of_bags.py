"""A week of teleoperation with the usual mishaps, and the tutorial that makes a dataset of it."""

import numpy as np

from support.robot_recordings import Log, ticks
from support.tutorial import Tutorial
from support.viewer import serving, set_rows

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_flex", "wrist_roll", "gripper"]
DAYS = {"monday": "mcap", "tuesday": "sqlite", "wednesday": "mcap"}
TAKES_A_DAY = 3
RATE, SECONDS, LAG, WAIT = 15, 3, 0.06, 4
TASK = "stack the cups"
# Takes are numbered through the week.
STUCK, MISTYPED, WAITING, FUMBLED, OVERLONG = 1, 3, 4, 6, 8
OVERLONG_END = 30


def leader(take, time):
    """Each joint's position at these times."""
    random = np.random.default_rng(take)
    speeds, phases = random.uniform(1, 2.5, 6), random.uniform(0, 6, 6)
    moving = np.maximum(np.asarray(time) - WAIT * (take == WAITING), 0)
    return np.arange(6) + np.sin(speeds * moving[..., None] + phases)


def follower(take, time):
    return leader(take, (np.asarray(time) - LAG) * (take != STUCK))


def record(folder):
    for day_number, (day, container) in enumerate(DAYS.items()):
        # The driver lists the joints in another order after each restart.
        order = np.roll(range(6), day_number)
        for number in range(TAKES_A_DAY):
            take, log = TAKES_A_DAY * day_number + number, Log(container)
            seconds = SECONDS + WAIT * (take == WAITING)
            log.camera("/top/image_raw/compressed", ticks(RATE, seconds, 0.05, 0.004, take), take, 0)
            log.camera("/wrist/image_raw/compressed", ticks(RATE, seconds + 0.1, 0.04, 0.002, take), take, 1)
            for topic, arm in [("/joint_states", follower), ("/leader/joint_states", leader)]:
                times = ticks(100, seconds + 0.2)
                for time, positions in zip(times, arm(take, times), strict=True):
                    lists = [JOINTS[i] for i in order], positions[order], np.zeros(0), np.zeros(0)
                    log.add(topic, time, log.make("sensor_msgs/JointState", log.header(time), *lists))
            log.add("/task", 0, log.make("std_msgs/String", "stack the cpus" if take == MISTYPED else TASK))
            log.write(folder / day / f"take_{number + 1}")


def reviewed(folder):
    """The tutorial, followed until `cups` is written."""
    record(folder / "bags")
    tutorial = Tutorial("ros-to-lerobot", folder)
    tutorial.shell("--draft-recipe")
    tutorial.shell("-o week")
    tutorial.shell("check week")
    with serving(*tutorial.arguments("robospool view")[2:], cwd=folder) as address:
        assert set_rows(address, {FUMBLED: [{"drop": "true"}], OVERLONG: [{"end": str(OVERLONG_END)}]})["is_saved"]
    tutorial.shell("-o cups")
    return tutorial
