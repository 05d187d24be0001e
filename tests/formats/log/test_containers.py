"""MCAP, ROS 2 bags and ROS 1 bags, as their own libraries write them and as crashes leave them."""

import io
import shutil
import sqlite3
import struct

import numpy as np
import pytest

from support.log_dumps import dump, needs_dump, plain, refusal, rows, values

pytest.importorskip("rosbags")

import zstandard
from mcap.reader import NonSeekingReader
from mcap.writer import CompressionType, IndexType, Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

pytestmark = needs_dump

ROS2 = get_typestore(Stores.ROS2_HUMBLE)
PICTURE = "sensor_msgs/msg/CompressedImage"
START = 1_700_000_000_000_000_000


def pictures(count=60):
    """Their times go back and forth, and some are longer than one of SQLite's pages."""
    random, types = np.random.default_rng(0), ROS2.types
    for i in range(count):
        header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](i, 7), "x" * (i % 5))
        message = types[PICTURE](header, "jpeg", random.integers(0, 16, random.integers(9000), np.uint8))
        yield START + (i ^ 1) * 1000, f"/camera_{i % 2}", message


WRITTEN = [(time, topic, bytes(ROS2.serialize_cdr(message, PICTURE))) for time, topic, message in pictures()]


def write_mcap(path, **options):
    writer = Writer(str(path), **{"chunk_size": 30_000, "enable_data_crcs": True, **options})
    writer.start()
    schema = writer.register_schema(PICTURE, "ros2msg", ROS2.generate_msgdef(PICTURE, ros_version=2)[0].encode())
    channels = {name: writer.register_channel(name, "cdr", schema) for name in ("/camera_0", "/camera_1", "/silent")}
    writer.add_metadata("episode", {"task": "fold"})
    writer.add_attachment(0, 0, "calibration", "text/plain", b"abc")
    for time, topic, payload in WRITTEN:
        writer.add_message(channels[topic], time, payload, time - 5)
    writer.finish()
    return path


def write_ros2(path, storage="SQLITE3", mode=None):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if mode:
        writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    writer.set_custom_data("task", "fold")
    with writer:
        topics = {name: writer.add_connection(name, PICTURE, typestore=ROS2) for name in ("/camera_0", "/camera_1")}
        for time, topic, payload in WRITTEN:
            writer.write(topics[topic], time, payload)
    return path


def write_ros1(path, codec=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 30_000
    if codec:
        writer.set_compression(writer.CompressionFormat[codec])
    with writer:
        topics = {name: writer.add_connection(name, PICTURE, typestore=ROS2) for name in ("/camera_0", "/camera_1")}
        for time, topic, payload in WRITTEN:
            writer.write(topics[topic], time, payload)
    return path


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


def survivors(path):
    """How many messages are read from a log that must be reported as cut."""
    (recording,) = dump(path)
    count = len(recording["messages"])
    assert rows(recording) == WRITTEN[:count]
    assert f": {count} message" in recording["findings"]["log-cut-short"]
    return count


def whole_in(path):
    content = path.read_bytes()
    return sum(payload in content for _, _, payload in WRITTEN)


MCAP_LAYOUTS = {
    "zstd": {},
    "lz4": {"compression": CompressionType.LZ4},
    "plain": {"compression": CompressionType.NONE},
    "unchunked": {"use_chunking": False},
    "bare": {"index_types": IndexType.NONE, "repeat_channels": False, "use_statistics": False, "enable_crcs": False},
}


@pytest.mark.parametrize("layout", MCAP_LAYOUTS)
def test_mcap(tmp_path, layout):
    (recording,) = dump(write_mcap(tmp_path / "a.mcap", **MCAP_LAYOUTS[layout]))
    assert rows(recording) == WRITTEN
    assert values(recording) == [plain(message) for _, _, message in pictures()]
    assert {each["time"] - each["published"] for each in recording["messages"]} == {5}
    kind = "sensor_msgs/CompressedImage"
    assert recording["channels"] == [["/camera_0", kind, 30], ["/camera_1", kind, 30], ["/silent", kind, 0]]
    assert (recording["metadata"], recording["findings"]) == ({"task": "fold"}, {})


@pytest.mark.parametrize("mode", [None, "FILE", "MESSAGE"])
@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_ros2_bag_and_its_lone_file(tmp_path, storage, mode):
    bag = write_ros2(tmp_path / "bag", storage, mode)
    before = sorted(bag.iterdir())
    (recording,) = dump(bag)
    assert rows(recording) == WRITTEN
    assert values(recording) == [plain(message) for _, _, message in pictures()]
    assert (recording["metadata"], recording["findings"]) == ({"task": "fold"}, {})
    assert rows(dump(bag / recording["files"][0])[0]) == WRITTEN
    assert sorted(bag.iterdir()) == before


@pytest.mark.parametrize("codec", [None, "BZ2", "LZ4"])
def test_ros1_bag(tmp_path, codec):
    (recording,) = dump(write_ros1(tmp_path / "a.bag", codec))
    assert (rows(recording), recording["findings"]) == (WRITTEN, {})


@pytest.mark.parametrize("layout", ["plain", "unchunked", "ros1"])
def test_a_cut_log_gives_every_whole_message(tmp_path, layout):
    path = (
        write_ros1(tmp_path / "a.bag") if layout == "ros1" else write_mcap(tmp_path / "a.mcap", **MCAP_LAYOUTS[layout])
    )
    size = path.stat().st_size
    for length in (size - 1, size - 40, size * 2 // 3, size // 7, 30, 3):
        cut(path, length)
        assert survivors(path) == whole_in(path)


@pytest.mark.parametrize("codec", ["zstd", "lz4"])
def test_a_cut_compressed_chunk_gives_its_whole_blocks(tmp_path, codec):
    path = write_mcap(tmp_path / "a.mcap", chunk_size=1 << 20, **MCAP_LAYOUTS[codec])
    cut(path, path.stat().st_size * 3 // 4)
    assert 20 < survivors(path) < 60


def test_zeros_after_a_power_cut(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes()[:150_000] + bytes(100_000))
    assert 20 < survivors(path) <= whole_in(path)


@pytest.mark.parametrize("codec", [None, "LZ4"])
def test_an_active_bag(tmp_path, codec):
    content = bytearray(write_ros1(tmp_path / "a.bag", codec).read_bytes())
    index = content.index(b"index_pos=") + 10
    content[index : index + 8] = bytes(8)
    size = content.index(b"size=", content.rindex(b"compression=")) + 5
    (length,) = struct.unpack_from("<I", content, size + 4)
    content[size : size + 8] = bytes(8)
    (tmp_path / "a.bag.active").write_bytes(content[: size + 8 + length])
    assert survivors(tmp_path / "a.bag.active") == 60


@pytest.mark.parametrize("mode", [None, "FILE"])
def test_a_cut_database(tmp_path, mode):
    (path,) = write_ros2(tmp_path / "bag", mode=mode).glob("*.db3*")
    cut(path, path.stat().st_size * 3 // 4)
    assert 10 < survivors(path) < 60


def test_the_write_ahead_log_of_a_crash(tmp_path):
    (path,) = write_ros2(tmp_path / "bag").glob("*.db3")
    database = sqlite3.connect(path, isolation_level=None)
    last = database.execute("SELECT topic_id, timestamp, data FROM messages WHERE id > 20").fetchall()
    database.executescript("DELETE FROM messages WHERE id > 20; VACUUM; PRAGMA journal_mode = WAL")
    database.executemany("INSERT INTO messages (topic_id, timestamp, data) VALUES (?, ?, ?)", last)
    crashed = shutil.copytree(path.parent, tmp_path / "crashed")
    database.close()
    assert rows(dump(crashed)[0]) == rows(dump(path)[0]) == WRITTEN
    (log,) = crashed.glob("*-wal")
    cut(log, log.stat().st_size - 100)
    assert survivors(crashed) == 59


@pytest.mark.parametrize("layout", ["plain", "unchunked", "zstd"])
def test_a_changed_byte_is_refused(tmp_path, layout):
    path = write_mcap(tmp_path / "a.mcap", **MCAP_LAYOUTS[layout])
    content = bytearray(path.read_bytes())
    content[10_000] ^= 1
    path.write_bytes(content)
    assert "a.mcap" in refusal(path) and "the log is damaged" in refusal(path)


@pytest.mark.parametrize("name", ["a.mcap", "a.bag", "a.db3", "a.db3.zstd"])
def test_another_file_under_a_logs_name(tmp_path, name):
    (tmp_path / name).write_text("<html>Not found</html>" * 9)
    assert name in refusal(tmp_path / name)


def test_finding_recordings(tmp_path):
    one = write_mcap(tmp_path / "take_10.mcap")
    shutil.copy(one, tmp_path / "take_9.mcap")
    for folder in ("take_2", "take_3"):
        (tmp_path / folder).mkdir()
        for part in range(11):
            shutil.copy(one, tmp_path / folder / f"{folder}_{part}.mcap")
    (tmp_path / "take_3/take_3_10.mcap").write_bytes(b"")
    names = [f"take_2_{part}.mcap" for part in range(11)]
    listed = ", ".join(f"take_2/{name}" for name in sorted(names))
    metadata = f"rosbag2_bagfile_information:\n  relative_file_paths: [{listed}]\n  custom_data: ~\n"
    (tmp_path / "take_2/metadata.yaml").write_text(metadata)
    split, crashed, nine, ten = dump(tmp_path)
    assert (split["files"], rows(split), split["findings"]) == (names, WRITTEN * 11, {})
    assert [channel[2] for channel in split["channels"]] == [330, 330, 0]
    assert (rows(crashed), set(crashed["findings"])) == (WRITTEN * 10, {"log-cut-short", "log-metadata-missing"})
    assert nine["files"] + ten["files"] == ["take_9.mcap", "take_10.mcap"]
    (tmp_path / "take_2/take_2_4.mcap").unlink()
    assert "take_2_4.mcap: the file is missing" in refusal(tmp_path)


def unsigned(value, name=""):
    """rosbags takes ROS 2's arrays of octets for signed."""
    if isinstance(value, dict):
        return {key: unsigned(part, key) for key, part in value.items()}
    if isinstance(value, list):
        return [unsigned(part) for part in value]
    return "u" + value if name.startswith("byte_") and str(value).startswith("int8:") else value


def read_with_rosbags(path):
    """(time, topic, payload, value). The value is None where rosbags has no definition."""
    is_ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.EMPTY)
    with (rosbag1 if is_ros1 else rosbag2).Reader(path) as reader:
        for connection in reader.connections:
            if connection.msgdef.format.name == "MSG" and connection.msgtype not in store.types:
                text = connection.msgdef.data.replace("roslib/Header", "std_msgs/Header")  # rosbags knows only this.
                store.register(get_types_from_msg(text, connection.msgtype))
        for connection, time, payload in reader.messages():
            kind = connection.msgtype.replace("/msg/", "/").replace("/", "/msg/")
            known = store if kind in store.types else ROS2
            decode = known.deserialize_ros1 if is_ros1 else known.deserialize_cdr
            value = plain(decode(payload, kind)) if kind in known.types else None
            yield time, connection.topic, bytes(payload), value if is_ros1 else unsigned(value)


# These logs do not define them, and only rosbags has them built in.
UNDEFINED = ("rcl_interfaces/Log", "sensor_msgs/BatteryState")


def test_public_ros_logs(corpus):
    folders = [*(corpus / "public/rosbag").glob("ros*"), *(corpus / "public/mcap").glob("ros2-*")]
    assert folders
    for folder in folders:
        for path in [folder] if (folder / "metadata.yaml").exists() else folder.glob("*.[bdm][abc]*[g3p]"):
            (recording,) = dump(path)
            assert recording["findings"] == {}, path
            theirs = sorted(read_with_rosbags(path), key=lambda row: row[:3])
            ours = sorted(zip(rows(recording), values(recording), strict=True), key=lambda row: row[0])
            assert [row for row, _ in ours] == [row[:3] for row in theirs], path
            for (row, value), (*_, expected) in zip(ours, theirs, strict=True):
                if expected is None or (isinstance(value, str) and value.endswith(UNDEFINED)):
                    assert "holds no" in value
                else:
                    assert value == expected, (path, row[1])


def test_public_mcap_files(corpus):
    paths = list((corpus / "public/mcap").glob("*/*.mcap*"))
    assert paths
    for path in paths:
        content = path.read_bytes()
        if path.suffix == ".zstd":
            content = zstandard.ZstdDecompressor().decompressobj().decompress(content)
        theirs = NonSeekingReader(io.BytesIO(content)).iter_messages(log_time_order=False)
        (recording,) = dump(path)
        assert rows(recording) == [(each.log_time, channel.topic, each.data) for _, channel, each in theirs], path
        assert recording["findings"] == {}, path
