"""Robot logs written by rosbags, in which every picture and value tells when it was sent."""

import io

import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from support import coded_pictures
from support.command import check

START = 1_700_000_000 * 10**9
JOINTS = ["shoulder", "elbow", "wrist"]
CUSTOM = {
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    "lab/msg/GroupCommand": "string name\nfloat32[] cmd",
    "foxglove_msgs/msg/CompressedVideo": "string frame_id\nuint8[] data\nstring format",
    "foxglove_msgs/msg/RawImage": "builtin_interfaces/Time timestamp\nstring frame_id\nuint32 width\nuint32 height\n"
    "string encoding\nuint32 step\nuint8[] data",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header\nint32 width\nint32 height\n"
    "string encoding\nuint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
}


class Log:
    """Collects messages, whose times are seconds from START. The container is "mcap", "sqlite" or "ros1"."""

    def __init__(self, container="mcap"):
        self.container = container
        self.store = get_typestore(Stores.ROS1_NOETIC if container == "ros1" else Stores.ROS2_HUMBLE)
        for name, text in CUSTOM.items():
            if name not in self.store.types:
                self.store.register(get_types_from_msg(text, name))
        self.messages = []

    def make(self, kind, *values, **fields):
        return self.store.types[kind.replace("/", "/msg/")](*values, **fields)

    def header(self, seconds, frame=""):
        stamp = self.make("builtin_interfaces/Time", *divmod(START + round(seconds * 1e9), 10**9))
        return self.make("std_msgs/Header", *([0] if self.container == "ros1" else []), stamp, frame)

    def add(self, topic, seconds, message, damaged=False):
        serialise = self.store.serialize_ros1 if self.container == "ros1" else self.store.serialize_cdr
        payload = bytes(serialise(message, message.__msgtype__))
        self.messages.append(
            (START + round(seconds * 1e9), topic, message.__msgtype__, payload[: 9 if damaged else None])
        )

    def joints(self, topic, seconds, positions, stamp=None, **options):
        values, none = np.array(list(positions.values()), float), np.zeros(0)
        header = self.header(seconds if stamp is None else stamp)
        self.add(
            topic,
            seconds,
            self.make("sensor_msgs/JointState", header, list(positions), values, -values, none),
            **options,
        )

    def compressed(self, topic, seconds, data, text="rgb8; jpeg compressed bgr8", stamp=None):
        header = self.header(seconds if stamp is None else stamp)
        self.add(topic, seconds, self.make("sensor_msgs/CompressedImage", header, text, np.frombuffer(data, np.uint8)))

    def camera(self, topic, times, *numbers):
        for frame, seconds in enumerate(times):
            self.compressed(topic, seconds, coded(coded_pictures.picture(*(*numbers, 0, 0)[:2], frame), "JPEG"))

    def write(self, path, **custom_data):
        if self.container == "ros1":
            path = path.with_suffix(".bag")
            path.parent.mkdir(parents=True, exist_ok=True)
            writer = rosbag1.Writer(path)
        else:
            plugin = rosbag2.StoragePlugin.MCAP if self.container == "mcap" else rosbag2.StoragePlugin.SQLITE3
            writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        with writer:
            for key, value in custom_data.items():
                writer.set_custom_data(key, value)
            kinds = {topic: kind for _, topic, kind, _ in self.messages}
            connections = {
                topic: writer.add_connection(topic, kind, typestore=self.store) for topic, kind in kinds.items()
            }
            for time, topic, _, payload in sorted(self.messages):
                writer.write(connections[topic], time, payload)
        return path


def coded(pixels, coding):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, coding)
    return file.getvalue()


def numbers_in(pixels):
    """The take, the camera and the frame."""
    half = coded_pictures.CELL // 2
    return coded_pictures.numbers_in(pixels[half :: 2 * half, half :: 2 * half])


def ticks(rate, seconds, start=0.0, jitter=0.0, seed=0):
    count = round(rate * seconds)
    return start + np.arange(count) / rate + np.random.default_rng(seed).uniform(0, jitter, count)


def teleoperation(path, take=0, container="mcap", seconds=2):
    """Two cameras at 30 Hz, and a follower and a leader whose joint i is at 10 i plus the time, in changing order."""
    log, random = Log(container), np.random.default_rng(take)
    log.camera("/top/image_raw/compressed", ticks(30, seconds, 0.05, 0.008, take), take, 0)
    log.camera("/wrist/color/image_raw/compressed", ticks(30, seconds + 0.1, 0.02, 0.002, take + 9), take, 1)
    for topic, rate in [("/joint_states", 200), ("/leader/joint_states", 100)]:
        for index, time in enumerate(ticks(rate, seconds + 0.2, 0, 0.001, take)):
            order = random.permutation(3) if index or take else range(3)
            log.joints(topic, time, {JOINTS[i]: 10 * i + time for i in order})
    log.add("/task", 0.3, log.make("std_msgs/String", f"stack {take}"))
    return log.write(path)


def recipe(folder, source="", *streams, top=""):
    path = folder / "recipe.toml"
    tables = "".join("[[source.stream]]\n" + "".join(f"{k} = {v!r}\n" for k, v in one.items()) for one in streams)
    path.write_text(f"{top}\n[source]\n{source}\n{tables}")
    return path


def frames(episode, camera):
    return [numbers_in(picture) for picture in episode[camera][:]]


def findings(path, code, *options):
    return [finding for finding in check(path, *options) if finding["code"] == code]


def with_clock(seconds=2, start=0.0, log=None):
    """A log whose state is the time."""
    log = log or Log()
    for time in ticks(100, seconds, start):
        log.joints("/joint_states", time, {"clock": time})
    return log
