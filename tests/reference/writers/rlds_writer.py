"""The reference datasets that TensorFlow Datasets writes. Episodes are numbered on from one split to the next."""

import numpy as np
import tensorflow_datasets as tfds
from marks import picture, positions, values
from tensorflow_datasets import features as kinds

tfds.core.utils.gcs_utils._is_gcs_disabled = True

# An episode below is a tree whose leaves are pairs of a declaration and a value, so that the two stand side by side.


def _half(tree, index):
    return {name: _half(child, index) for name, child in tree.items()} if isinstance(tree, dict) else tree[index]


def _steps(step, length):
    return kinds.Dataset(_half(step(0), 0)), [_half(step(t), 1) for t in range(length)]


def _tensor(value, encoding="none", shape=None, doc=None):
    value = np.asarray(value)
    return kinds.Tensor(shape=shape or value.shape, dtype=value.dtype, encoding=encoding, doc=doc), value


def _scalar(value, dtype=np.float32):
    return kinds.Scalar(dtype), value


def _image(pixels, coding=None):
    return kinds.Image(shape=pixels.shape, dtype=pixels.dtype, encoding_format=coding), pixels


def _string(text):
    return np.str_, text


def _flags(t, length, terminal=True):
    last = t == length - 1
    return {"is_first": _tensor(t == 0), "is_last": _tensor(last), "is_terminal": _tensor(last and terminal)}


def _build(root, version, splits, shards):
    """Writes as most published datasets were written, through a builder."""

    class Builder(tfds.core.GeneratorBasedBuilder):
        name = root.name
        VERSION = tfds.core.Version(version)

        def _info(self):
            features = kinds.FeaturesDict(_half(splits["train"][0], 0))
            return tfds.core.DatasetInfo(builder=self, features=features, disable_shuffling=True)

        def _split_generators(self, _):
            return {split: self._generate_examples(episodes) for split, episodes in splits.items()}

        def _generate_examples(self, episodes):
            return enumerate(_half(episode, 1) for episode in episodes)

    config = tfds.download.DownloadConfig(num_shards=shards, try_download_gcs=False)
    Builder(data_dir=root.parent).download_and_prepare(download_dir="downloads", download_config=config)


def _droid_episode(e, length):
    failed = e == 4
    widths = {"cartesian": 6, "gripper": 1, "joint": 7}
    commands = [(f"{part}_{kind}", width) for part, width in widths.items() for kind in ("position", "velocity")]
    cameras = ["exterior_image_1_left", "exterior_image_2_left", "wrist_image_left"]

    def step(t):
        def vector(k, width):
            return _tensor(values(k, e, t, width, dtype=np.float64))

        return {
            **_flags(t, length),
            "action": vector(0, 7),
            "action_dict": {name: vector(k, width) for k, (name, width) in enumerate(commands, 4)},
            "observation": {
                **{name: _image(picture(e, t, camera, 180, 320), "jpeg") for camera, name in enumerate(cameras)},
                **{f"{part}_position": vector(k, width) for k, (part, width) in enumerate(widths.items(), 1)},
            },
            "discount": _scalar(1),
            "reward": _scalar(float(t == length - 1 and not failed)),
            "language_instruction": _string("" if failed else f"task {e % 3}"),
            "language_instruction_2": _string(f"task {e % 3}, in other words" if e in (0, 2) else ""),
            "language_instruction_3": _string("tâche zéro" if e == 0 else ""),
        }

    folder = f"/lab/{'failure' if failed else 'success'}/{e}"
    mounts = ["exterior_cam_1", "exterior_cam_2", "wrist_cam"]
    metadata = {
        "building": _string(f"building {e % 2}"),
        "collector_id": _string(f"collector {e % 3}"),
        "date": _string(f"2024-01-{e + 1:02}"),
        "file_path": _string(f"{folder}/trajectory.h5"),
        "recording_folderpath": _string(f"{folder}/recordings"),
        "task_category": _string(f"category {e % 3}"),
        **{f"extrinsics_{mount}": _tensor(values(k, e, 0, 6)) for k, mount in enumerate(mounts, 10)},
        "scene_id": _tensor(np.int64(5_000_000_000 + e)),
    }
    return {"episode_metadata": metadata, "steps": _steps(step, length)}


def droid_like(root):
    """DROID's features, in shards of unequal length. One episode has a single step, and one is an unnamed failure."""
    episodes = [_droid_episode(e, length) for e, length in enumerate([12, 7, 20, 1, 15, 9, 16])]
    _build(root, "1.0.0", {"train": episodes}, shards=3)


def _toto_episode(e, length):
    def step(t):
        return {
            **_flags(t, length),
            "action": {
                "open_gripper": _tensor((e + t) % 2 == 0),
                "rotation_delta": _tensor(values(1, e, t, 3)),
                "terminate_episode": _tensor(np.float32(t == length - 1)),
                "world_vector": _tensor(values(0, e, t, 3)),
            },
            "observation": {
                "image": _image(picture(e, t, 0, 256, 256), "jpeg"),
                "natural_language_embedding": _tensor(values(3, e % 2, 0, 512)),
                "natural_language_instruction": _string("scoop" if e % 2 else "pour"),
                "state": _tensor(values(2, e, t, 7), doc="The angle of each joint."),
            },
            "reward": _scalar(float(t == length - 1)),
        }

    return {"steps": _steps(step, length)}


def toto_like(root):
    """TOTO's features: two splits, and an action in parts."""
    episodes = [_toto_episode(e, length) for e, length in enumerate([10, 14, 6, 11, 8, 9, 5])]
    _build(root, "0.1.0", {"train": episodes[:5], "test": episodes[5:]}, shards=2)


def _every_picture(e, t):
    def colour(camera):
        return picture(e, t, camera, 32, 48)

    def red(camera):
        return colour(camera)[..., :1]

    return {
        "jpeg": _image(colour(0), "jpeg"),
        "jpeg_gray": _image(red(1), "jpeg"),
        "png": _image(colour(2), "png"),
        "png_gray": _image(red(3), "png"),
        "png_rgba": _image(np.insert(colour(4), 3, 200, axis=2), "png"),
        "depth_u16": _image(256 * red(5).astype(np.uint16) + 1, "png"),
        "depth_f32": _image(np.float32(red(6) / 64 + 0.25)),
        "any_size": (kinds.Image(), picture(e, t, 7, 32 + 8 * e, 48)),
        "raw_pixels": _tensor(colour(8)),
    }


def _every_number(n):
    integers = {f"int{bits}": n - 2 ** (bits - 1) for bits in (8, 16, 32, 64)}
    integers |= {f"uint{bits}": min(2**bits, 2**63) - 1 - n for bits in (8, 16, 32, 64)}
    return {
        "reward": _scalar(n),
        "ints": {dtype: _tensor(np.array(value, dtype)) for dtype, value in integers.items()},
        "f16": _tensor(np.float16([n, n + 0.5])),
        "f64_lossy": _tensor(n + 0.1),
        "f64_bytes": _tensor(n + 0.1, "bytes"),
        "f16_bytes": _tensor(np.float16([n, n + 0.5]), "bytes"),
        "bool_bytes": _tensor((n + positions(3)) % 2 == 0, "bytes"),
    }


def _every_feature_episode(e, length):
    def step(t):
        n = 10 * e + t
        return {
            **_flags(t, length, terminal=e != 3),
            "action": _tensor(values(0, e, t, 2)),
            **_every_number(n),
            "matrix": _tensor(values(1, e, t, 2, 3)),
            "matrix_zlib": _tensor(values(2, e, t, 2, 3), "zlib"),
            "points_bytes": _tensor(values(3, e, t, t + 1, 3), "bytes", shape=(None, 3)),
            "dynamic_zlib": _tensor(values(4, e, t, t + 1, e + 2), "zlib", shape=(None, None)),
            "ragged": (kinds.Sequence(kinds.Tensor(shape=(2,), dtype=np.float32)), values(5, e, t, t, 2)),
            "text": (kinds.Text(), f"step {n}"),
            "words": (kinds.Tensor(shape=(2,), dtype=np.str_), [f"e{e}", f"t{t}"]),
            "grip": (kinds.ClassLabel(names=["open", "closed", "moving"]), n % 3),
            "observation": _every_picture(e, t),
        }

    events = [{"name": f"event {i}", "at": i} for i in range(e)]
    return {
        "steps": _steps(step, length),
        "episode_id": _scalar(e, np.int64),
        "specials": _tensor(np.float32([np.nan, np.inf, -np.inf, -0.0])),
        "blob": _string(bytes([0xFF, 0, e, 0xFE])),
        "label": (kinds.ClassLabel(num_classes=5), e - 1),
        "variable": _tensor(values(6, e, 0, e, 2), shape=(None, 2)),
        "fixed_sequence": (kinds.Sequence(np.int32, length=3), [e, e + 1, e + 2]),
        "events": (kinds.Sequence({"name": kinds.Text(), "at": np.int32}), events),
        "nested": (kinds.Sequence(kinds.Sequence(kinds.Sequence(np.int32))), [[[e], [e, e]], [], [[]]]),
        "video": (kinds.Video(shape=(None, 32, 48, 3)), [picture(e, t, 9, 32, 48) for t in range(2)]),
        "audio": (kinds.Audio(sample_rate=16000), 100 * positions(8 + e) - 400),
        "box": (kinds.BBoxFeature(), kinds.BBox(0.0, 0.25, 0.5, 1.0)),
    }


def every_feature(root):
    """Each kind of feature and encoding, and an episode of no steps. This writer names its shards in another way."""
    episodes = [_every_feature_episode(e, length) for e, length in enumerate([3, 1, 0, 4])]
    folder = root / "1.0.0"
    folder.mkdir(parents=True)
    identity = tfds.core.DatasetIdentity(root.name, tfds.core.Version(folder.name), str(folder), __name__)
    features = kinds.FeaturesDict(_half(episodes[0], 0))
    info = tfds.core.DatasetInfo(builder=identity, features=features, description="One of each kind of feature.")
    writer = tfds.core.SequentialWriter(info, max_examples_per_shard=3)
    writer.initialize_splits(["train"])
    writer.add_examples({"train": [_half(episode, 1) for episode in episodes]})
    writer.close_all()
