import json

import numpy as np

import robospool
from support import coded_pictures
from support.plain_lerobot import assert_statistics, read_meta
from support.plain_readers import assert_alike, lerobot_episodes
from support.tutorial import Tutorial, value_of
from support.videos import streams_of, videos_of

JOINTS = [
    f"{name}.pos" for name in ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
]
CAMERAS = ["observation.images.front", "observation.images.wrist"]


def record(path):
    joints = {"dtype": "float32", "shape": (6,), "names": JOINTS}
    features = {"action": joints, "observation.state": joints} | dict.fromkeys(CAMERAS, ("video", (64, 128, 3)))
    random, takes = np.random.default_rng(0), []
    with robospool.Writer(path, fps=30, features=features, robot_type="so101_follower", codec="av1") as writer:
        for number, steps in enumerate([21, 24, 19]):
            motion = np.float32(40 * np.sin(np.arange(steps + 1)[:, None] / 9 + random.uniform(0, 6, 6)))
            take = {"action": motion[1:], "observation.state": motion[:-1]}
            for camera, name in enumerate(CAMERAS):
                take[name] = np.stack([coded_pictures.picture(number, step, camera) for step in range(steps)])
            task = ["lift the cube", "open the box"][number % 2]
            writer.add_episode(take, task=task)
            takes.append(take | {"task": task})
    return takes


def test_groot_finds_each_group_and_camera(tmp_path):
    takes = record(tmp_path / "so101")
    tutorial = Tutorial("lerobot-for-groot", tmp_path)
    tutorial.shell("--to groot")
    modality = json.loads(tutorial.text("single_arm"))
    assert "The same data" in tutorial.shell("robospool diff").stdout
    root = tmp_path / value_of("--dataset-path", tutorial.arguments("launch_finetune"))
    assert tutorial.is_finished

    assert read_meta(root, "modality.json") == modality
    assert read_meta(root, "info.json")["codebase_version"] == "v2.1"
    assert {streams_of(video)[0]["codec_name"] for video in videos_of(root)} == {"h264"}
    for episode, take in zip(lerobot_episodes(root), takes, strict=True):
        assert set(episode["task"]) == {take["task"]}
        for name in ("action", "observation.state"):
            np.testing.assert_array_equal(episode[name], take[name])
        for name in CAMERAS:
            assert_alike(episode[name], take[name])
    for name in ("action", "observation.state"):
        every = np.concatenate([take[name] for take in takes])
        assert_statistics(read_meta(root, "stats.json")[name], every, has_count=False)
