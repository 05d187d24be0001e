"""What a Writer takes besides pixels and values of the declared type."""

import numpy as np
import pytest

import robospool
from support.episode_folders import EPOCH, SIDE, decoded, film, frames, numbers_of

CAMERA = "observation.images.top"
FEATURES = {"action": ("float32", (2,)), CAMERA: ("video", (SIDE, SIDE, 3))}
ACTION = np.random.default_rng(0).normal(size=(9, 2))


@pytest.mark.parametrize("format", ["lerobot-v2.1", "lerobot", "rlds"])
def test_a_camera_takes_a_video_file(tmp_path, format):
    video = film(tmp_path / "top.mp4", 9, fps=25)
    with robospool.Writer(tmp_path / "out", fps=10, features=FEATURES, format=format) as writer:
        with pytest.raises(robospool.UsageError, match="9 frames, and the episode 8 steps"):
            writer.add_episode({"action": ACTION[:8], CAMERA: video}, task="lift")
        writer.add_episode({"action": ACTION, CAMERA: video}, task="lift")
        writer.add_episode({"action": ACTION, CAMERA: frames(9)}, task="lift")
        writer.add_episode({"action": ACTION, CAMERA: str(film(tmp_path / "other.mp4", 9, codec="mpeg4"))}, task="lift")
    dataset = robospool.open(tmp_path / "out")
    assert [numbers_of(episode[CAMERA]) for episode in dataset] == [list(range(9))] * 3
    np.testing.assert_array_equal(dataset[0]["action"], ACTION.astype(np.float32))
    assert robospool.check(tmp_path / "out").ok
    if format == "lerobot-v2.1":
        assert decoded(min((tmp_path / "out").rglob("*.mp4"))) == decoded(video)


@pytest.mark.parametrize("format", ["lerobot", "rlds", "hf"])
@pytest.mark.parametrize("start", [0, EPOCH])
def test_measured_times_are_kept(tmp_path, format, start):
    regular = start + np.arange(9) / 10
    times = regular + np.random.default_rng(1).uniform(0, 0.02, 9)
    with robospool.Writer(tmp_path / "out", fps=10, features={"action": FEATURES["action"]}, format=format) as writer:
        writer.add_episode({"action": ACTION, "timestamp": regular}, task="lift")
        for action, time in zip(ACTION, times, strict=True):
            writer.add_step({"action": action, "timestamp": time})
        writer.save_episode(task="lift")
    with robospool.Writer(tmp_path / "out", append=True) as writer:
        writer.add_episode({"action": ACTION, "timestamp": times + 1}, task="lift")
    name = "source.timestamp" if format == "lerobot" else "timestamp"
    found = [episode[name] for episode in robospool.open(tmp_path / "out")]
    np.testing.assert_array_equal(found, [regular, times, times + 1])


def test_times_that_cannot_be_kept_are_refused(tmp_path):
    with robospool.Writer(tmp_path / "a", fps=10, features={"action": FEATURES["action"]}) as writer:
        with pytest.raises(robospool.UsageError, match="no value"):
            writer.add_step({"timestamp": 0.0})
        writer.add_episode({"action": ACTION}, task="lift")
        with pytest.raises(robospool.UsageError, match="no measured times"):
            writer.add_step({"action": ACTION[0], "timestamp": 0.0})
    with (
        robospool.Writer(tmp_path / "b", fps=10, features={"timestamp": "float32"}) as writer,
        pytest.raises(robospool.UsageError, match="too coarse"),
    ):
        writer.add_step({"timestamp": EPOCH + 0.1})
