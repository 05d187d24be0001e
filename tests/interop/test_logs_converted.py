"""lerobot loads, and trains on, what was converted from ROS bags."""

import numpy as np
import pytest

from support.command import convert

pytest.importorskip("rosbags")

from support.robot_recordings import numbers_in, teleoperation


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for take in range(2):
        teleoperation(folder / f"bags/take_{take}", take, seconds=1)
    return convert(folder / "bags", folder / "out", "--to", "lerobot")


def test_lerobot_trains_on_both_cameras_and_the_joints(lerobot_judge, converted, tmp_path):
    steps = lerobot_judge.call("lerobot_trainer.train", converted, tmp_path / "training", 3)
    assert len(steps) == 3 and all(0 < step["loss"] < 1000 for step in steps)
    shapes = {f"observation.images.{camera}": (3, 64, 128) for camera in ("top", "wrist")}
    assert steps[0]["shapes"] == shapes | {"observation.state": (3,), "action": (3,)}


def test_lerobot_sees_each_picture_with_its_joints(lerobot_judge, converted):
    items = lerobot_judge.call("lerobot_reader.read", converted)
    assert len(items) == 60
    for index, item in enumerate(items):
        take, frame = divmod(index, 30)
        assert numbers_in(item["observation.images.top"].transpose(1, 2, 0) * 255) == (take, 0, frame)
        assert item["task"] == f"stack {take}"
        for name in ("observation.state", "action"):
            np.testing.assert_allclose(item[name], np.array([0, 10, 20]) + 0.066 + frame / 30, atol=0.009)
