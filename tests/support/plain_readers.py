"""Reads whole datasets with pyarrow, Pillow and FFmpeg's command, so that tests do not take robospool's word for them.

Each reader gives a list of episodes, and an episode is {stored name: its values at each step}.
"""

import io
import json
import struct
import subprocess

import numpy as np
import PIL.Image
import pyarrow as pa
import pyarrow.parquet as pq

from support.plain_lerobot import read_meta, read_table


def _decoded(files):
    return np.stack([np.asarray(PIL.Image.open(io.BytesIO(file))) for file in files])


def _varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return number, at


def _fields(message):
    """The number and the bytes of each field. In an Example, all have a length."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        size, at = _varint(message, at)
        yield tag >> 3, message[at : at + size]
        at += size


def _list(feature):
    kind, body = next(_fields(feature), (1, b""))
    parts = [part for _, part in _fields(body)]
    packed = b"".join(parts)
    if kind == 1:
        return parts
    if kind == 2:
        return np.frombuffer(packed, "<f4")
    numbers, at = [], 0
    while at < len(packed):
        number, at = _varint(packed, at)
        numbers.append(number)
    return np.array(numbers, np.uint64).view(np.int64)


def _records(shard):
    data, at = shard.read_bytes(), 0
    while at < len(data):
        (size,) = struct.unpack_from("<Q", data, at)
        [(_, features)] = _fields(data[at + 12 : at + 12 + size])
        entries = (dict(_fields(entry)) for _, entry in _fields(features))
        yield {entry[1].decode(): _list(entry.get(2, b"")) for entry in entries}
        at += 16 + size


def rlds_episodes(folder, split="train"):
    """Without `steps/` in the names. Numbers are [steps, n], as TFDS rounds them, and a field is its one value."""
    episodes = []
    for shard in sorted(folder.glob(f"*-{split}.tfrecord-*")):
        for record in _records(shard):
            episode, length = {}, len(record["steps/is_first"])
            for key, values in record.items():
                if not isinstance(values, list):
                    values = values.reshape(length, -1) if key.startswith("steps/") else values
                elif values and values[0].startswith((b"\xff\xd8\xff", b"\x89PNG")):
                    values = _decoded(values)
                else:
                    values = [value.decode(errors="surrogateescape") for value in values]
                if key.startswith("steps/"):
                    episode[key.removeprefix("steps/")] = values
                elif len(values) == 1:
                    episode[key] = values[0]
            episodes.append(episode)
    return episodes


def _episodes(columns, numbers):
    numbers = np.asarray(numbers)
    cuts = [0, *np.flatnonzero(numbers[1:] != numbers[:-1]) + 1, len(numbers)]
    return [{name: rows[a:b] for name, rows in columns.items()} for a, b in zip(cuts, cuts[1:], strict=False)]


def frames_of(video, shape):
    command = ["ffmpeg", "-v", "error", "-i", video, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24"]
    return np.frombuffer(subprocess.check_output([*command, "-"]), np.uint8).reshape(-1, *shape)


def lerobot_episodes(root):
    """Of v3.0 or v2.1, with the text of the `task`."""
    info, columns = read_meta(root, "info.json"), {}
    for name, rows in read_table(root).items():
        kind = info["features"][name]["dtype"]
        columns[name] = _decoded(row["bytes"] for row in rows) if kind == "image" else np.array(rows)
    is_v3 = info["codebase_version"] == "v3.0"
    if is_v3:
        table = pq.read_table(root / "meta/tasks.parquet").to_pandas()
        tasks, places = dict(zip(table.task_index, table.index, strict=True)), read_table(root, "meta/episodes")
    else:
        tasks = {line["task_index"]: line["task"] for line in read_meta(root, "tasks.jsonl")}
    columns["task"] = [tasks[number] for number in columns["task_index"]]
    episodes, videos = _episodes(columns, columns["episode_index"]), {}

    for name, feature in info["features"].items():
        for number, episode in enumerate(episodes if feature["dtype"] == "video" else ()):
            place = {"episode_chunk": 0, "episode_index": number, "from_timestamp": 0}
            if is_v3:
                place = {key: places[f"videos/{name}/{key}"][number] for key in ("chunk_index", "file_index")}
                place["from_timestamp"] = places[f"videos/{name}/from_timestamp"][number]
            path = root / info["video_path"].format(video_key=name, **place)
            if path not in videos:
                videos[path] = frames_of(path, feature["shape"])
            episode[name] = videos[path][
                np.rint((place["from_timestamp"] + episode["timestamp"]) * info["fps"]).astype(int)
            ]
    return episodes


def arrow_episodes(folder, episode_column):
    """Of the Arrow streams below a folder."""
    shards = sorted(folder.rglob("*.arrow"))
    table = pa.concat_tables(pa.ipc.open_stream(shard.read_bytes()).read_all() for shard in shards)
    columns = {
        name: _decoded(row["bytes"] for row in rows) if isinstance(rows[0], dict) else np.array(rows)
        for name, rows in table.to_pydict().items()
    }
    return _episodes(columns, columns[episode_column])


def rlds_splits(folder):
    return [split["name"] for split in json.loads((folder / "dataset_info.json").read_text())["splits"]]


def assert_alike(pictures, expected, tolerance=4):
    """Each picture is within what coding loses."""
    assert np.shape(pictures) == np.shape(expected)
    assert np.abs(np.asarray(pictures, int) - expected).mean(axis=(-3, -2, -1)).max() < tolerance
