"""The reference datasets that `datasets` writes, one in each of its three layouts."""

import io
import shutil

import datasets
from datasets import Array2D, Array3D, ClassLabel, Dataset, Features, Image, Sequence, Value
from marks import picture, values
from PIL.Image import fromarray


def _floats(length=-1):
    return Sequence(Value("float32"), length=length)


class FramesLike(datasets.GeneratorBasedBuilder):
    def _info(self):
        features = {
            "action": _floats(6),
            "episode_id": Value("string"),
            "frame": Array3D((120, 160, 3), "uint8"),
            "frame_idx": Value("int32"),
        }
        return datasets.DatasetInfo(features=Features(features))

    def _split_generators(self, _):
        return [datasets.SplitGenerator("train", {"episodes": list(zip("abcdef", [0, 1, 2, 3, 1, 0], strict=True))})]

    def _generate_examples(self, episodes):
        for letter, e in episodes:
            for t in range([6, 4, 7, 3][e]):
                row = {"action": values(0, e, t, 6), "episode_id": f"ep_{letter}", "frame_idx": t}
                yield f"{letter}{t}", row | {"frame": picture(e, t, 0, 120, 160)}


def frames_like(root):
    """A builder's cache of raw frames, with a batch for each row. The last two episodes repeat earlier ones."""
    builder = FramesLike(cache_dir="cache", dataset_name=root.name, writer_batch_size=1)
    # Each process writes a shard, so each episode gets one.
    builder.download_and_prepare(num_proc=6)
    shutil.copytree(builder.cache_dir, root)


def tactile_like(root):
    """From `save_to_disk`: no camera, though one tensor could pass for one, and an episode that spans two shards."""
    shapes = {
        "observation/tactile": (10, 30, 3),
        "allegro_joint_position": (16,),
        "allegro_joint_effort": (16,),
        "action": (6,),
        "delta_action": (6,),
        "relative_action": (32, 6),
        "franka_joint_position": (7,),
        "observation/state": (6,),
        "observation/orn": (3,),
        "franka_joint_effort": (7,),
        "observation/object_pose": (6,),
    }
    steps = [(e, t) for e, length in enumerate([12, 8, 15]) for t in range(length)]
    features, columns = {}, {}
    for k, (name, shape) in enumerate(shapes.items()):
        features[name] = _floats(*shape) if len(shape) == 1 else {2: Array2D, 3: Array3D}[len(shape)](shape, "float32")
        columns[name] = [values(k, e, t, *shape) for e, t in steps]
    for name, dtype, column in [
        ("frame_index", "int64", [t for _, t in steps]),
        ("timestamp", "float32", [t / 10 for _, t in steps]),
        ("episode_index", "int64", [e for e, _ in steps]),
        ("task_idx", "int64", [e % 2 for e, _ in steps]),
        ("index", "int64", list(range(len(steps)))),
    ]:
        features[name], columns[name] = Value(dtype), column
    rows = Dataset.from_dict(columns, Features(features))
    datasets.DatasetDict(train=rows).save_to_disk(str(root), num_shards={"train": 2})


def _coded(pixels, coding, **options):
    file = io.BytesIO()
    fromarray(pixels).save(file, coding, **options)
    return file.getvalue()


def _hub_row(e, t):
    wrist = _coded(picture(e, t, 1, 48, 64), "jpeg", quality=95, subsampling=0)
    return {
        "image": {"bytes": _coded(picture(e, t, 0, 48, 64), "png"), "path": None},
        "wrist_image": {"bytes": wrist, "path": f"wrist_{e}_{t}.jpg"},
        "action": values(0, e, t, 4),
        "observation": {"state": values(1, e, t, 3), "gripper_open": t % 2 == 0},
        "contacts": values(2, e, t, t % 3).tolist(),
        "pose": values(3, e, t, 2, 3),
        "outcome": e % 2,
        "note": None if t % 2 else f"note {e} {t}",
        "episode_index": e,
        "frame_index": t,
    }


def hub_parquet(root):
    """Parquet files and a card, as `push_to_hub` leaves them, with nested, ragged and null values."""
    from datasets.info import DatasetInfosDict
    from datasets.utils.metadata import MetadataConfigs
    from huggingface_hub import DatasetCard, DatasetCardData

    features = Features(
        image=Image(),
        wrist_image=Image(),
        action=_floats(4),
        observation={"state": _floats(), "gripper_open": Value("bool")},
        contacts=datasets.LargeList(Value("float32")),
        pose=Array2D((2, 3), "float32"),
        outcome=ClassLabel(names=["failure", "success"]),
        note=Value("string"),
        episode_index=Value("int64"),
        frame_index=Value("int64"),
    )
    lengths = [6, 9, 5, 4]
    (root / "data").mkdir(parents=True)
    splits = datasets.SplitDict()
    for split, files in {"train": [[0, 1], [2]], "test": [[3]]}.items():
        shards = [[_hub_row(e, t) for e in episodes for t in range(lengths[e])] for episodes in files]
        shards = [Dataset.from_list(rows, features) for rows in shards]
        for number, shard in enumerate(shards):
            shard.to_parquet(root / f"data/{split}-{number:05}-of-{len(shards):05}.parquet", batch_size=8)
        splits.add(datasets.SplitInfo(split, sum(shard.data.nbytes for shard in shards), sum(map(len, shards))))

    info = datasets.DatasetInfo(features=features, splits=splits)
    info.download_size = sum(file.stat().st_size for file in root.glob("data/*"))
    info.dataset_size = sum(split.num_bytes for split in splits.values())
    card = DatasetCardData()
    DatasetInfosDict(default=info).to_dataset_card_data(card)
    data_files = [{"split": split, "path": f"data/{split}-*"} for split in splits]
    MetadataConfigs(default={"data_files": data_files}).to_dataset_card_data(card)
    DatasetCard(f"---\n{card}\n---\n\nRows that say where they belong.\n").save(root / "README.md")
