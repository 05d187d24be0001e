"""Robot logs and folders of recordings behind a URL."""

import numpy as np
import pytest

from support.episode_folders import film, write_csv
from support.remote import converted
from support.servers import Hub

pytest.importorskip("rosbags")

from support.robot_recordings import teleoperation


@pytest.mark.parametrize("container", ["mcap", "sqlite", "ros1", "folders"])
def test_they_convert_as_from_the_disk(container, tmp_path, monkeypatch):
    source = tmp_path / "served/takes"
    for take in range(2):
        if container == "folders":
            film(source / f"take_{take}/wrist.mp4", 5)
            write_csv(source / f"take_{take}/action.csv", x=np.arange(5) + take)
        else:
            teleoperation(source / f"take_{take}", take, container, seconds=0.5)
    with Hub(source.parent) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        assert converted("hf://datasets/lab/takes", tmp_path) == converted(source, tmp_path)
