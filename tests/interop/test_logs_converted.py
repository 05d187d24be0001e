"""lerobot loads what was converted from ROS bags."""

import numpy as np
import pytest

from support.command import convert

pytest.importorskip("rosbags")

from support.robot_recordings import numbers_in, teleoperation


def test_lerobot_sees_each_picture_with_its_joints(lerobot_judge, tmp_path):
    for take in range(2):
        teleoperation(tmp_path / f"bags/take_{take}", take, seconds=1)
    items = lerobot_judge.call("lerobot_reader.read", convert(tmp_path / "bags", tmp_path / "out", "--to", "lerobot"))
    assert len(items) == 60
    for index, item in enumerate(items):
        take, frame = divmod(index, 30)
        assert numbers_in(item["observation.images.top"].transpose(1, 2, 0) * 255) == (take, 0, frame)
        assert item["task"] == f"stack {take}"
        for name in ("observation.state", "action"):
            np.testing.assert_allclose(item[name], np.array([0, 10, 20]) + 0.066 + frame / 30, atol=0.009)
