"""Bare frames that are large enough to be mapped, and to be copied past the processor's cache."""

import time

import numpy as np
import pytest

import robospool
from support.command import convert
from support.loading import joined

CAMERA = "observation.images.top"
FRAMES = np.random.default_rng(0).integers(0, 256, (2, 7, 75, 101, 3), np.uint8)


@pytest.fixture
def path(tmp_path):
    with robospool.Writer(tmp_path / "png", fps=10, features={CAMERA: ("image", FRAMES.shape[2:])}) as writer:
        for frames in FRAMES:
            writer.add_episode({CAMERA: frames}, task="look")
    return convert(tmp_path / "png", tmp_path / "bare", "--to", "hf", "--codec", "raw")


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_every_pass_gives_the_stored_pixels(path, layout):
    loader = robospool.Loader(robospool.open(path), 5, windows={CAMERA: [-2, 0]}, layout=layout)
    for _ in range(2):
        rows = joined(loader)
        steps = np.maximum(rows["frame_index"][:, None] + [-2, 0], 0)
        expected = FRAMES[rows["episode_index"][:, None], steps]
        np.testing.assert_array_equal(rows[CAMERA], expected if layout == "HWC" else np.moveaxis(expected, -1, 2))


def test_a_file_that_is_cut_between_passes_is_an_error(path):
    loader = robospool.Loader(robospool.open(path), 5)
    list(loader)
    with next(path.rglob("*.arrow")).open("r+b") as file:
        file.truncate(1000)
    time.sleep(0.01)  # A mapping is not checked again at once.
    with pytest.raises(robospool.Error, match="changed"):
        list(loader)
