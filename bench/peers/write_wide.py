"""Writes one LeRobot episode with many features or many cameras, and little of each."""

import sys

import numpy as np

import robospool

STEPS = 20
path, numbers, cameras = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
random = np.random.default_rng(0)
values = {f"observation.f{i}": random.random((STEPS, 2), np.float32) for i in range(numbers)}
pictures = {f"observation.images.c{i}": random.integers(0, 255, (STEPS, 16, 16, 3), np.uint8) for i in range(cameras)}
features = {**dict.fromkeys(values, ("float32", (2,))), **dict.fromkeys(pictures, ("video", (16, 16, 3)))}
with robospool.Writer(path, fps=10, features=features) as writer:
    writer.add_episode(values | pictures, task="wide")
