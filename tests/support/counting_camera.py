"""One episode that is long enough to be coded in three pieces, and whose pictures spell their steps."""

import numpy as np

import robospool

CAMERA = "observation.images.top"
HEIGHT = WIDTH = 64
CELL = 16
STEPS = 811


def counting_dataset(path, noise_rows=0):
    """Bare pixels in Arrow: sixteen cells with the step in binary, above any rows of noise."""
    bits = np.arange(STEPS)[:, None] >> np.arange(16) & 1
    cells = (255 * bits).astype(np.uint8).reshape(STEPS, 4, 4, 1).repeat(CELL, 1).repeat(CELL, 2).repeat(3, 3)
    noise = np.random.default_rng(0).integers(0, 256, (STEPS, noise_rows, WIDTH, 3), np.uint8)
    pictures = np.concatenate([cells, noise], axis=1)
    features = {"action": ("float32", (1,)), CAMERA: ("image", pictures.shape[1:])}
    with robospool.Writer(path, fps=30, features=features, format="hf", codec="raw") as writer:
        writer.add_episode({"action": np.arange(STEPS, dtype=np.float32)[:, None], CAMERA: pictures}, task="count")
    return path


def steps_in(pictures):
    bits = np.asarray(pictures)[:, CELL // 2 : HEIGHT : CELL, CELL // 2 :: CELL, 1] > 128
    return (bits.reshape(-1, 16) @ (1 << np.arange(16))).tolist()
