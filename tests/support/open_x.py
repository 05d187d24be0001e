"""Made-up Open X-Embodiment datasets, written byte by byte for any tree of features."""

import io
import json
import zlib

import numpy as np
import PIL.Image

from support import tfrecord

LENGTHS = [9, 6, 7]
# Each threshold of a gripper, and values on both sides of it.
LEVELS = [-1, -0.5, -0.1, 0, 0, 0.03, 0.05, 0.1, 0.5, 0.95, 0.97, 1, 1.5]


def tree_of(spec):
    """From "action:7 observation/image:picture language_instruction:string", for steps. A shape may follow a dtype."""
    steps = {}
    for item in spec.split():
        path, kind, *shape = item.split(":")
        *groups, name = path.split("/")
        children = steps
        for group in groups:
            children = children.setdefault(group, tfrecord.dictionary())["featuresDict"]["features"]
        if kind == "picture":
            children[name] = tfrecord.image(8, 12, 3)
        elif kind.isdigit():
            children[name] = tfrecord.tensor("float32", int(kind))
        else:
            children[name] = tfrecord.tensor(kind, *shape)
    sequence = tfrecord.node("dataset_feature.Dataset", "sequence", feature=tfrecord.dictionary(**steps), length="-1")
    return tfrecord.dictionary(steps=sequence)


def leaves(node, path=""):
    if "featuresDict" in node:
        for name, child in node["featuresDict"]["features"].items():
            yield from leaves(child, f"{path}/{name}" if path else name)
    elif "sequence" in node:
        yield from leaves(node["sequence"]["feature"], path)
    else:
        yield path, node


def _shape(body):
    return [int(size) for size in body.get("shape", {}).get("dimensions", [])]


def _png(pixels):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels.view(np.uint8)).save(file, "png")
    return file.getvalue()


def _made_up(path, node, rows, number, random):
    """The values, and the list that stores them."""
    body = node.get("tensor") or node.get("image") or {"dtype": "string"}
    dtype, shape = body["dtype"], [rows, *_shape(body)]
    if dtype == "string":
        return [f"{path} {number}"] * rows, [f"{path} {number}".encode()] * rows
    if "image" in node:
        values = random.integers(0, 256, shape).astype(dtype)
        return values, [_png(picture) for picture in values]
    if path.endswith("/instruction"):
        values = np.zeros(shape, dtype)
        values[:, :6] = [*b"push ", 48 + number]
    elif path == "success":
        values = np.array([number != 1])
    elif dtype.startswith("float"):
        values = np.where(random.random(shape) < 0.7, random.choice(LEVELS, shape), random.normal(size=shape))
        values = values.astype(np.float32).astype(dtype)
        if path == "steps/action" and shape[-1] == 8:
            quaternions = random.normal(size=(rows, 4))
            values[:, 3:7] = quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True)
    else:
        values = random.integers(0, 2, shape).astype(dtype)
    pack = {"zlib": zlib.compress, "bytes": bytes}.get(body.get("encoding"))
    return values, [pack(row.tobytes()) for row in values] if pack else values


def write(folder, name, tree, splits=None):
    """Returns each episode's values by their keys, without "steps/". Pictures and depth are made small."""
    tree = json.loads(json.dumps(tree))
    for _, node in leaves(tree):
        body = node.get("image") or node.get("tensor") or {}
        if len(_shape(body)) > 1 and min(_shape(body)[:2]) >= 64:
            body["shape"]["dimensions"][:2] = ["8", "12"]
    random = np.random.default_rng(zlib.crc32(name.encode()))
    episodes = [
        {
            path: _made_up(path, node, length if path.startswith("steps/") else 1, number, random)
            for path, node in leaves(tree)
        }
        for number, length in enumerate(LENGTHS)
    ]

    def stored(number):
        return {path: lists for path, (_, lists) in episodes[number].items()}

    tfrecord.write_dataset(folder, splits or {"train": [len(LENGTHS)]}, tree, stored, name)
    return [{path.removeprefix("steps/"): values for path, (values, _) in episode.items()} for episode in episodes]
