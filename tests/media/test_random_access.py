"""One decoder that jumps between H.264 videos without B-frames, and so is seldom flushed."""

import numpy as np
import pytest

import robospool
from support.loading import joined, read_in_order
from support.videos import CAMERA, filmed, remake_videos


@pytest.mark.parametrize("parameters", ["keyint=1", "keyint=2", "keyint=7:ref=4", "keyint=6:intra-refresh=1"])
def test_jumps_give_the_pictures_of_reading_in_order(tmp_path, parameters):
    path = remake_videos(filmed(tmp_path / "d"), "-c:v", "libx264", "-x264-params", f"bframes=0:{parameters}")
    dataset = robospool.open(path)
    rows = joined(robospool.Loader(dataset, 1, threads=1))
    np.testing.assert_array_equal(rows[CAMERA], read_in_order(dataset, CAMERA, rows))
