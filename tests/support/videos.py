"""Datasets whose videos FFmpeg's own command has made or changed, and what that command sees in them."""

import json
import subprocess

import numpy as np

import robospool

CAMERA = "observation.images.top"
FPS = 10
HEIGHT, WIDTH = 64, 96


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *map(str, arguments)])


def pictures(episode, steps):
    """No two frames are alike, and no flip or turn leaves one as it was."""
    step, y, x = np.mgrid[:steps, :HEIGHT, :WIDTH]
    return np.stack([20 + 2 * x, 20 + 3 * y, 20 + 4 * step + 30 * episode], -1).astype(np.uint8)


def filmed(path, episodes=3, steps=20, format="lerobot-v2.1", **options):
    features = {"action": ("float32", (2,)), CAMERA: ("video", (HEIGHT, WIDTH, 3))}
    with robospool.Writer(path, fps=FPS, features=features, format=format, **options) as writer:
        for episode in range(episodes):
            action = np.float32([[episode, step] for step in range(steps)])
            writer.add_episode({"action": action, CAMERA: pictures(episode, steps)}, task="film")
    return path


def videos_of(path):
    return sorted(path.rglob("*.mp4"))


def remake_videos(path, *arguments, **video_info):
    """Runs each video through `ffmpeg -i VIDEO *arguments`, and puts `video_info` into the camera's metadata."""
    for video in videos_of(path):
        draft = video.with_suffix(".draft.mp4")
        ffmpeg("-i", video, *arguments, draft)
        draft.replace(video)
    info = json.loads((path / "meta/info.json").read_text())
    info["features"][CAMERA]["info"].update({f"video.{key}": value for key, value in video_info.items()})
    (path / "meta/info.json").write_text(json.dumps(info))
    return path


def streams_of(video):
    probe = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", video]
    return json.loads(subprocess.check_output(probe))["streams"]


def all_pictures(path, **options):
    return [episode[CAMERA] for episode in robospool.open(path, **options)]


def assert_close(found, expected, tolerance=4):
    assert found.shape == expected.shape
    assert np.abs(found.astype(int) - expected).mean() < tolerance
