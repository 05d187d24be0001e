"""The reference datasets that lerobot records. With s = 100e + t, `action` is s + d/64 and the state is -1 - action."""

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from marks import BLUE, GREEN, GREY, RED, bits, enlarged, grid, positions

PICK, OPEN, PUT = "pick up the red cube", "open the drawer", "pose la tasse à côté du bol"
COLOURS = [RED, GREEN, BLUE, GREY, (200, 100, 50), (50, 100, 200), GREY, GREY]
# In millimetres. The first and the last are outside the range of a depth video.
DEPTHS = [0, 10, 250, 1000, 2000, 5000, 10000, 12000]


def _code(e, t, camera):
    return [e, t, 16 * camera + (e + t + camera) % 16]


def _colour(e, t, camera, height, width):
    pixels = grid(_code(e, t, camera), COLOURS, height, width)
    if camera > 0:
        # Grain in the last two cells fills these cameras' files sooner than the first one's.
        corner = pixels[-height // 4 :, -width // 4 :]
        corner[:] = np.random.RandomState([e, t, camera]).randint(64, 192, (*corner.shape[:2], 1))
    return pixels


def _depth(e, t, camera, height, width):
    cells = np.uint16([*np.where(bits(_code(e, t, camera)), 3000, 500), DEPTHS])
    return enlarged(cells, height, width)[..., None]


def _camera(dtype="video", shape=(96, 128, 3), last_axis="channels"):
    feature = {"dtype": dtype, "shape": shape, "names": ["height", "width", last_axis]}
    return feature | ({"info": {"is_depth_map": True}} if shape[2] == 1 else {})


def _features(motors, cameras, others=None):
    vector = {"dtype": "float32", "shape": (len(motors),), "names": motors}
    return {
        "action": vector,
        "observation.state": vector,
        **(others or {}),
        **{f"observation.images.{name}": camera for name, camera in cameras.items()},
    }


def _frame(features, e, t):
    """The action, the state and the pictures. Cameras are numbered in the order of their declaration."""
    action = np.float32(100 * e + t + positions(*features["action"]["shape"]) / 64)
    frame = {"action": action, "observation.state": -1 - action}
    for camera, name in enumerate(name for name in features if name.startswith("observation.images.")):
        height, width, channels = features[name]["shape"]
        frame[name] = (_depth if channels == 1 else _colour)(e, t, camera, height, width)
    return frame


def ur5e_v30(root):
    """Four H.264 cameras. Episodes share files, and the data and the cameras start new ones at different episodes."""
    from lerobot.configs import RGBEncoderConfig

    cameras = {name: _camera(last_axis="channel") for name in ("main", "secondary_0", "secondary_1", "secondary_2")}
    features = _features([*(f"motor_{i}" for i in range(6)), "gripper"], cameras)
    encoder = RGBEncoderConfig(vcodec="h264")
    dataset = LeRobotDataset.create(
        "local/ur5e", 20, features, root=root, robot_type="ur5e", rgb_encoder=encoder, encoder_threads=1
    )
    dataset.meta.update_chunk_settings(chunks_size=2, data_files_size_in_mb=0.007, video_files_size_in_mb=0.02)
    for e, length in enumerate([23, 31, 12, 40, 17, 26]):
        for t in range(length):
            dataset.add_frame(_frame(features, e, t) | {"task": [PICK, OPEN, PUT][e % 3]})
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()


def _every_number(s, last):
    return {
        "observation.matrix": np.float32(s + positions(3, 4) / 64),
        "observation.tensor": np.float32(s + positions(2, 3, 4) / 64),
        # float32 would lose the fraction.
        "observation.precise": s + (positions(2) + 1) * 2.0**-40,
        "observation.counts": np.int32(1000 * s + positions(3)),
        "observation.contacts": (s + positions(2)) % 3 == 0,
        "next.reward": np.float32([s / 4]),
        "next.done": np.array([last]),
    }


def mixed_v30(root):
    """Each kind of value; colour and depth, as video and as stills; and a task that changes within an episode."""
    from lerobot.configs import RGBEncoderConfig

    others = {
        name: {"dtype": value.dtype.name, "shape": value.shape, "names": None}
        for name, value in _every_number(0, False).items()
    }
    others["note"] = {"dtype": "string", "shape": (1,), "names": None}
    cameras = {
        "front": _camera(),
        "still": _camera("image", (48, 64, 3)),
        "depth": _camera("video", (96, 128, 1)),
        "depth_still": _camera("image", (24, 32, 1)),
    }
    features = _features(["x", "y", "z", "gripper"], cameras, others)
    # At lerobot's preset of 12, SVT-AV1 3.0 sometimes leaves a cell that has changed as it was in the frame before.
    encoder = RGBEncoderConfig(vcodec="libsvtav1", preset=8)
    dataset = LeRobotDataset.create("local/mixed", 30, features, root=root, rgb_encoder=encoder, encoder_threads=1)
    # The table's order is not that in which the tasks first occur.
    dataset.meta.save_episode_tasks([PICK, PUT, OPEN])
    for e, tasks in enumerate([[PICK] * 10, [OPEN] * 8 + [PUT] * 7, [PICK] * 7]):
        for t, task in enumerate(tasks):
            texts = {"note": f"é{e}-f{t}" if t else "", "task": task}
            dataset.add_frame(_frame(features, e, t) | _every_number(100 * e + t, t == len(tasks) - 1) | texts)
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()


def so100_v21(root):
    """Version 2.1, from the last lerobot that writes it: two AV1 cameras, and two chunks."""
    joints = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
    features = _features([f"{joint}.pos" for joint in joints], {"top": _camera(), "wrist": _camera()})
    dataset = LeRobotDataset.create("local/so100", 30, features, root=root, robot_type="so100")
    dataset.meta.info["chunks_size"] = 2
    for e, length in enumerate([14, 21, 9]):
        for t in range(length):
            dataset.add_frame(_frame(features, e, t), task=[PICK, OPEN][e % 2])
        dataset.save_episode()
