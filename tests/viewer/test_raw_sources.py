"""The viewer shows robot logs and folders of recordings without a conversion."""

import io
import json
import urllib.request

import numpy as np
import pytest
from PIL import Image

from support.episode_folders import film, numbers_of, write_csv
from support.viewer import serving

pytest.importorskip("rosbags")

from support.robot_recordings import numbers_in, teleoperation


def picture_shown(source, step):
    """That of the first camera in the second episode."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving(source) as address:
        api = address.removesuffix("/") + "/api"
        with direct.open(f"{api}/dataset") as reply:
            camera = [feature["display"] for feature in json.load(reply)["features"]].index("camera")
        with direct.open(f"{api}/stills?episode=1&feature={camera}&first={step}&count=1") as reply:
            return np.asarray(Image.open(io.BytesIO(reply.read()[5:])))


def test_a_folder_of_bags(tmp_path):
    for take in range(2):
        teleoperation(tmp_path / f"take_{take}", take, seconds=0.5)
    assert numbers_in(picture_shown(tmp_path, 7)) == (1, 0, 7)


def test_a_folder_for_each_episode(tmp_path):
    for take, steps in enumerate([3, 9]):
        film(tmp_path / f"{take}/wrist.mp4", steps)
        write_csv(tmp_path / f"{take}/action.csv", x=np.arange(steps))
    assert numbers_of(picture_shown(tmp_path, 7)[None]) == [7]
