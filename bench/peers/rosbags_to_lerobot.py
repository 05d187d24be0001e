"""The converter that a lab writes: rosbags and OpenCV feed lerobot's writer. Usage: BAG DESTINATION default|tuned"""

import sys
from pathlib import Path

import cv2
import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot_write import writer_options
from rosbags.highlevel import AnyReader
from stopwatch import Stopwatch

CAMERAS = {f"/{name}/image_raw/compressed": f"observation.images.{name}" for name in ("top", "wrist")}
FEATURES = {
    "observation.state": {"dtype": "float32", "shape": (7,), "names": None},
    **{
        key: {"dtype": "video", "shape": (480, 640, 3), "names": ["height", "width", "channels"]}
        for key in CAMERAS.values()
    },
}


def main(bag: str, destination: str, mode: str) -> None:
    steps, latest = 0, {}
    with Stopwatch() as stopwatch, AnyReader([Path(bag)]) as reader:
        dataset = LeRobotDataset.create("bench/bag", 30, FEATURES, root=destination, **writer_options(mode))
        for connection, _, payload in reader.messages():
            message = reader.deserialize(payload, connection.msgtype)
            if connection.topic not in CAMERAS:
                latest["observation.state"] = message.position.astype(np.float32)
                continue
            latest[CAMERAS[connection.topic]] = cv2.imdecode(message.data, cv2.IMREAD_COLOR_RGB)
            if "wrist" in connection.topic:
                dataset.add_frame({**latest, "task": "wave"})
                steps += 1
        dataset.save_episode()
        dataset.finalize()
    stopwatch.report(steps=steps)


if __name__ == "__main__":
    main(*sys.argv[1:])
