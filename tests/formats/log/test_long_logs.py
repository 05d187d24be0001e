"""The numbers of a long log wait in a temporary file, and its joints share their times for as long as they can."""

import numpy as np
import pytest

import robospool

pytest.importorskip("rosbags")

from support.robot_recordings import Log

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
RATE = 100


@pytest.mark.parametrize("clock", ["log", "header"])
def test_numbers_that_outgrow_their_memory_come_back_in_order(tmp_path, clock):
    """Positions and velocities are 2.4 million numbers. By their stamps, each pair of messages arrives swapped."""
    log, count, width = Log(), 12_000, 100
    names = [f"joint{joint}" for joint in range(width)]
    for index in range(count):
        positions = dict(zip(names, index + np.arange(width) / 128, strict=True))
        log.joints("/joint_states", index / RATE, positions, stamp=(index ^ 1) / RATE)
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f'[source]\nclock = "{clock}"\n')
    state = robospool.open(log.write(tmp_path / "bag"), recipe=recipe)[0]["observation.state"]
    order = np.arange(count) ^ (clock == "header")
    np.testing.assert_array_equal(state, order[:, None] + np.arange(width) / 128)


def test_a_joint_that_misses_messages_keeps_its_own_times(tmp_path):
    log, count = Log(), 60
    for index in range(count):
        positions = {"skips": index, "steady": index, "stops": index}
        if index % 7 == 3:
            del positions["skips"]
        if index == count - 1:
            del positions["stops"]
        log.joints("/joint_states", index / RATE, positions)
    state = robospool.open(log.write(tmp_path / "bag"))[0]["observation.state"]
    steps = np.arange(count - 1)
    np.testing.assert_array_equal(state[: count - 1], np.stack([steps - (steps % 7 == 3), steps, steps], axis=1))
