"""As far as the reviewed dataset. tests/interop/test_tutorials.py trains on it and publishes it."""

import numpy as np
import pytest

from support.plain_lerobot import assert_statistics, read_meta, read_table
from support.plain_readers import lerobot_episodes

pytest.importorskip("rosbags")

from support import week_of_bags as week
from support.robot_recordings import numbers_in


def test_the_good_takes_arrive_with_each_picture_beside_its_joints(tmp_path):
    week.reviewed(tmp_path)
    episodes, info = lerobot_episodes(tmp_path / "cups"), read_meta(tmp_path / "cups", "info.json")
    assert info["fps"] == week.RATE
    takes = [take for take in range(9) if take not in (week.STUCK, week.FUMBLED)]
    fields = read_table(tmp_path / "cups", "meta/episodes")
    assert list(fields["recording_name"]) == [f"{list(week.DAYS)[take // 3]}/take_{take % 3 + 1}" for take in takes]
    for take, episode in zip(takes, episodes, strict=True):
        assert set(episode["task"]) == {week.TASK}
        frames = np.array([numbers_in(picture)[2] for picture in episode["observation.images.top"]])
        for camera, name in enumerate(["top", "wrist"]):
            found = list(map(numbers_in, episode[f"observation.images.{name}"]))
            assert found == [(take, camera, frame) for frame in frames]

        first = frames[0] if take == week.WAITING else 0
        assert take != week.WAITING or 0 <= week.WAIT * week.RATE - first <= 3
        last = week.OVERLONG_END if take == week.OVERLONG else (week.SECONDS + week.WAIT * (first > 0)) * week.RATE
        assert frames.tolist() == list(range(first, last))

        # A step lies half a period after its picture, and holds joints that are up to 10 ms old.
        times = 0.052 + (frames + 0.5) / week.RATE - 0.005
        for name, arm in [("observation.state", week.follower), ("action", week.leader)]:
            assert info["features"][name]["names"] == week.JOINTS
            np.testing.assert_allclose(episode[name], arm(take, times), atol=0.02)
    actions = np.concatenate([episode["action"] for episode in episodes])
    assert_statistics(read_meta(tmp_path / "cups", "stats.json")["action"], actions)
