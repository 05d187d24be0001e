"""A LeRobot dataset of five episodes. Episode N has N + 4 steps, and its actions begin with N."""

import numpy as np

import robospool

CAMERA = "observation.images.top"
SUCCESS = [True, False, True, False, False]


def make_five(folder):
    features = {"action": ("float32", (2,)), CAMERA: ("video", (16, 16, 3))}
    random = np.random.default_rng(0)
    with robospool.Writer(folder, fps=10, features=features, episode_features={"success": "bool"}) as writer:
        for number, success in enumerate(SUCCESS):
            actions = np.float32([[number, step] for step in range(number + 4)])
            pictures = random.integers(0, 256, (len(actions), 16, 16, 3), np.uint8)
            writer.add_episode({"action": actions, CAMERA: pictures}, {"success": success}, task=f"task {number % 2}")
    return folder


def numbers_in(dataset):
    return [int(episode["action"][0, 0]) for episode in dataset]
