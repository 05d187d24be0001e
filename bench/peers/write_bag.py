"""Writes a ROS 2 bag as `ros2 bag record` does by default: MCAP, not compressed. Usage: DATASET SECONDS BAG

Two of the dataset's cameras play back and forth at 30 Hz, as JPEGs of quality 80. Seven joints come at 500 Hz, with
position, velocity and effort.
"""

import io
import sys

import numpy as np
from PIL import Image
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

import robospool

START = 1_700_000_000 * 10**9
CAMERA_HZ, JOINT_HZ = 30, 500
JOINTS = [f"joint_{number}" for number in range(1, 8)]


def jpegs_of(pictures: np.ndarray) -> list[np.ndarray]:
    files = []
    for picture in pictures:
        file = io.BytesIO()
        Image.fromarray(picture).save(file, "JPEG", quality=80)
        files.append(np.frombuffer(file.getvalue(), np.uint8))
    return files + files[-2:0:-1]


def main(source: str, seconds: str, bag: str) -> None:
    dataset = robospool.open(source)
    episode = dataset[0]
    films = [jpegs_of(episode[camera]) for camera in dataset.cameras[:2]]
    store = get_typestore(Stores.ROS2_HUMBLE)
    with rosbag2.Writer(bag, version=9, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        joints = writer.add_connection("/joint_states", "sensor_msgs/msg/JointState", typestore=store)
        cameras = [
            writer.add_connection(f"/{name}/image_raw/compressed", "sensor_msgs/msg/CompressedImage", typestore=store)
            for name in ("top", "wrist")
        ]

        def write(connection, time: int, *fields: object) -> None:
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time, 10**9))
            message = store.types[connection.msgtype](store.types["std_msgs/msg/Header"](stamp, ""), *fields)
            writer.write(connection, time, store.serialize_cdr(message, connection.msgtype))

        frame = 0
        for tick in range(int(seconds) * JOINT_HZ):
            time = START + tick * 10**9 // JOINT_HZ
            phases = tick / JOINT_HZ + np.arange(len(JOINTS))
            write(joints, time, JOINTS, np.sin(phases), np.cos(phases), -np.sin(phases))
            if frame * JOINT_HZ <= tick * CAMERA_HZ:
                for camera, film in zip(cameras, films, strict=True):
                    write(camera, time, "rgb8; jpeg compressed bgr8", film[frame % len(film)])
                frame += 1


if __name__ == "__main__":
    main(*sys.argv[1:])
