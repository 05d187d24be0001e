"""lerobot finds each frame of a video that several encoders have made."""

import numpy as np
import pytest

from support.command import convert
from support.counting_camera import CAMERA, STEPS, counting_dataset, steps_in


@pytest.mark.parametrize("options", ["--codec h264", "--codec h264 --gop 12", "--codec av1"])
def test_lerobot_sees_the_right_frame_on_either_side_of_each_joint(lerobot_judge, tmp_path, options):
    written = convert(counting_dataset(tmp_path / "in"), tmp_path / "out", "--to", "lerobot", *options.split())
    positions = np.random.default_rng(0).permutation([0, *range(255, 285), *range(520, 550), STEPS - 1]).tolist()
    for backend in ("torchcodec", "pyav"):
        items = lerobot_judge.call("lerobot_reader.read", written, positions, video_backend=backend)
        assert steps_in([item[CAMERA].transpose(1, 2, 0) * 255 for item in items]) == positions
        assert [item["action"].item() for item in items] == positions
