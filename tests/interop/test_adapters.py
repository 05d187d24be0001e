"""The trainers' adapters under PyTorch's DataLoader."""

import numpy as np
import pytest

import robospool
from support.made_up import made_up, step_with, window


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("adapters") / "data"
    return str(path), made_up(path, [6, 4], {"action": 7, "observation.state": 8}, ["observation.images.primary"])


def test_workers_read_items_by_number(lerobot_judge, data):
    path, episodes = data
    chunks = [window(one["action"], step, [0, 1]) for one in episodes for step in range(len(one["action"]))]
    for actions in lerobot_judge.call("adapters.by_number", path):
        np.testing.assert_array_equal(actions, chunks)


def test_workers_share_the_samples_of_an_endless_dataset(lerobot_judge, data):
    path, episodes = data
    statistics = robospool.export_stats(path, "octo", mask=[False] * 7)
    alone, shared = (
        [step_with(episodes, "action", chunk[0]) for chunk in actions]
        for actions in lerobot_judge.call("adapters.without_end", robospool.open(path), statistics, 64)
    )
    assert sorted(alone) == sorted([(0, t) for t in range(5)] * 8 + [(1, t) for t in range(3)] * 8)
    assert shared[0::2] == alone[:16] + alone[32:48] and shared[1::2] == alone[16:32] + alone[48:]
