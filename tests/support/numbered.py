"""Small datasets whose episodes carry their own numbers, for tests of what is kept and what is lost."""

import os
import signal

import numpy as np

import robospool

TARGETS = ["lerobot", "lerobot-v2.1", "rlds", "hf", "hf-parquet"]
CAMERA = "observation.images.top"
STEPS = 4


def features(camera=False):
    return {"action": ("float32", (2,))} | ({CAMERA: ("video", (32, 32, 3))} if camera else {})


def values(number, camera=False):
    made = {"action": np.float32([[number, step] for step in range(STEPS)])}
    if camera:
        made[CAMERA] = np.uint8([np.full((32, 32, 3), (20 * (number % 12), 40 * step, 90)) for step in range(STEPS)])
    return made


def add(writer, numbers, metadata=None):
    for number in numbers:
        writer.add_episode(values(number, CAMERA in writer.features), metadata, task=f"task {number}")


def make(path, numbers, camera=False, **options):
    with robospool.Writer(path, fps=10, features=features(camera), **options) as writer:
        add(writer, numbers)
    return path


def make_and_die(path, numbers, camera=False, **options):
    """Leaves the episodes saved in an unfinished recording."""
    if (child := os.fork()) == 0:
        try:
            add(writer := robospool.Writer(path, fps=10, features=features(camera), **options), numbers)
            assert writer.episodes >= len(numbers)
            os.kill(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    return path


def numbers_in(path):
    """Each episode's number, once its steps, task and pictures have been found to agree with it."""
    found = []
    for episode in robospool.open(path):
        number = int(episode["action"][0, 0])
        expected = values(number, CAMERA in episode.dataset.features)
        assert (episode["action"].tolist(), episode.task) == (expected["action"].tolist(), f"task {number}")
        if CAMERA in expected:
            np.testing.assert_allclose(episode[CAMERA].astype(int), expected[CAMERA], atol=6)
        found.append(number)
    return found


def saved_in(path):
    return [number for folder in sorted(path.glob("unfinished-recording/episode-*")) for number in numbers_in(folder)]
