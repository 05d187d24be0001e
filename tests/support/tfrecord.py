"""Small RLDS datasets made byte by byte, so that tests can damage them in exact ways."""

import io
import json
import struct

import numpy as np
import PIL.Image

PACKAGE = "tensorflow_datasets.core.features."


def _crc_table():
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = np.where(table & 1, (table >> 1) ^ np.uint32(0x82F63B78), table >> 1)
    return table.tolist()


CRC_TABLE = _crc_table()


def checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def record(payload):
    length = struct.pack("<Q", len(payload))
    return length + checksum(length) + payload + checksum(payload)


def record_offsets(shard):
    """Where each record's header starts, and then the size of the file."""
    data, offsets = shard.read_bytes(), [0]
    while offsets[-1] < len(data):
        offsets.append(offsets[-1] + 16 + struct.unpack_from("<Q", data, offsets[-1])[0])
    return offsets


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, body):
    return varint(number << 3 | 2) + varint(len(body)) + body


def feature(values):
    """A list is of byte strings, an array is of numbers, and bytes are a ready-made Feature message."""
    if isinstance(values, bytes):
        return values
    if isinstance(values, list):
        return field(1, b"".join(field(1, value) for value in values))
    if values.dtype.kind == "f":
        return field(2, field(1, values.astype("<f4").tobytes()) if values.size else b"")
    return field(3, field(1, b"".join(varint(int(value)) for value in values.flat)) if values.size else b"")


def example(lists):
    entries = (field(1, field(1, key.encode()) + field(2, feature(values))) for key, values in lists.items())
    return field(1, b"".join(entries))


def node(python_class, key, **content):
    return {"pythonClassName": PACKAGE + python_class, key: content}


def tensor(dtype, *shape, encoding="none"):
    sizes = {"dimensions": [str(size) for size in shape]} if shape else {}
    return node("tensor_feature.Tensor", "tensor", dtype=dtype, shape=sizes, encoding=encoding)


def image(*shape, coding="png"):
    sizes = {"dimensions": [str(size) for size in shape]}
    return node("image_feature.Image", "image", dtype="uint8", shape=sizes, encodingFormat=coding)


def dictionary(**features):
    return node("features_dict.FeaturesDict", "featuresDict", features=features)


def tree(**changes):
    """The features.json of episode(), with other nodes for the step features named."""
    step = {
        "is_first": tensor("bool"),
        "is_last": tensor("bool"),
        "action": tensor("float32", 3),
        "count": tensor("int32"),
        "language_instruction": node("text_feature.Text", "text"),
        "observation": dictionary(image=image(16, 24, 3)),
    }
    steps = node("dataset_feature.Dataset", "sequence", feature=dictionary(**step | changes), length="-1")
    return dictionary(steps=steps, number=tensor("int64"))


def picture(number, step, size=(16, 24), coding="png"):
    pixels = np.full((*size, 3), (20 * number, 30 * step, 200), np.uint8)
    pixels[: size[0] // 2, step : step + 4] = 255
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, coding)
    return file.getvalue()


def episode(number, **changes):
    """The lists of an episode that identifies itself, with others for the step features named. None leaves one out."""
    steps = np.arange(3 + number % 3)
    lists = {
        "is_first": steps == 0,
        "is_last": steps == steps[-1],
        "action": 100 * number + steps[:, None] + np.arange(3) / 4,
        "count": 1000 * number + steps,
        "language_instruction": [b"task %d" % number] * len(steps),
        "observation/image": [picture(number, step) for step in steps],
    } | changes
    return {f"steps/{key}": values for key, values in lists.items() if values is not None} | {
        "number": np.array([number])
    }


def write_dataset(folder, splits=None, features=None, make=episode, name="toy"):
    """`splits` gives the length of each shard. Episode i holds make(i)."""
    folder.mkdir(parents=True)
    info = {"name": name, "version": "1.0.0", "fileFormat": "tfrecord", "splits": []}
    number = 0
    for split, lengths in (splits or {"train": [3, 2], "val": [1]}).items():
        size = 0
        for position, length in enumerate(lengths):
            payloads = [example(make(number + i)) for i in range(length)]
            path = folder / f"{name}-{split}.tfrecord-{position:05}-of-{len(lengths):05}"
            path.write_bytes(b"".join(map(record, payloads)))
            number += length
            size += sum(map(len, payloads))
        info["splits"].append({"name": split, "shardLengths": list(map(str, lengths)), "numBytes": str(size)})
    (folder / "dataset_info.json").write_text(json.dumps(info, indent=2))
    (folder / "features.json").write_text(json.dumps(features or tree(), indent=2))
    return folder


def shard(folder, position=0, split="train"):
    return sorted(folder.glob(f"*-{split}.tfrecord-*"))[position]


def edit_json(path, change):
    """`change` alters the content in place."""
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def flip_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x55
    path.write_bytes(data)


def bits(value):
    """What TFDS read, in a form that compares bit for bit."""
    if isinstance(value, dict):
        return {name: bits(child) for name, child in value.items()}
    if isinstance(value, list):
        return list(map(bits, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype == object else (value.dtype.name, value.shape, value.tobytes())
    return value
