"""Definitions and payloads in ROS 1's and ROS 2's encodings, protobuf and JSON."""

import json
import re
import struct

import numpy as np
import pytest

from support.command import ROOT
from support.log_dumps import dump, needs_dump, numbers, plain, values

pytest.importorskip("rosbags")

from mcap.writer import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

pytestmark = needs_dump

LANGUAGES = {"cdr": "ros2msg", "ros1": "ros1msg", "protobuf": "protobuf", "json": "jsonschema"}
RULE = "\n" + "=" * 80 + "\nMSG: "
NUMBERS = ["bool", "int8", "uint64", "uint8", "int16", "float64", "uint16", "int32", "int64", "uint32", "float32"]


@pytest.fixture
def decoded(tmp_path):
    """Each message's value, or its error. A channel is (encoding, type, definition, payloads)."""

    def decode(*channels, folder=()):
        writer = Writer(str(tmp_path / "a.mcap"))
        writer.start()
        for i, (encoding, name, definition, payloads) in enumerate(channels):
            text = definition.encode() if isinstance(definition, str) else definition
            schema = writer.register_schema(name, LANGUAGES.get(encoding, ""), text)
            channel = writer.register_channel(f"/topic_{i}", encoding, schema)
            for payload in payloads:
                writer.add_message(channel, 0, bytes(payload), 0)
        writer.finish()
        return values(dump(tmp_path / "a.mcap", *folder)[0])

    return decode


def made_up(store, kind, detail, random):
    if kind == "NAME":
        fields = store.fielddefs[detail][1]
        return store.types[detail](*(made_up(store, each.name, part, random) for _, (each, part) in fields))
    if kind == "BASE":
        if detail[0] == "string":
            return "é" * random.integers(2) + "a" * random.integers(4)
        return made_up(store, "numbers", (detail[0], 1), random)[0].item()
    if kind == "numbers":
        return (random.random(detail[1]) * 100).astype({"byte": "uint8", "char": "uint8"}.get(detail[0], detail[0]))
    (inner, part), length = detail
    length = length if kind == "ARRAY" else random.integers(3)
    if inner.name == "BASE" and part[0] != "string":
        return made_up(store, "numbers", (part[0], length), random)
    return [made_up(store, inner.name, part, random) for _ in range(length)]


@pytest.mark.parametrize("encoding", ["cdr", "big-endian", "ros1"])
def test_every_kind_of_field(decoded, encoding):
    text = "# A comment = nothing\nint8 LOW = -1\nstring MARK=a # b\n"
    text += "".join(f"{kind} one_{kind}\n{kind}[] any_{kind}  # x=1\n{kind}[3] three_{kind}\n" for kind in NUMBERS)
    text += "string[] names\nPart[] parts\nother/Nothing nothing\nPart[2] pair\nfloat64 last"
    if encoding != "ros1":
        text += '\nstring<=9 short "a=b"\nint16[<=4] few [1, 2]\nint32 preset 5'
    text += f"{RULE}mine/Part\nuint8 a\nfloat64 b\nstring c{RULE}other/Nothing\n"
    store, random = get_typestore(Stores.EMPTY), np.random.default_rng(1)
    store.register(get_types_from_msg(text, "mine/msg/All"))
    messages = [made_up(store, "NAME", "mine/msg/All", random) for _ in range(30)]
    if encoding == "ros1":
        payloads = [store.serialize_ros1(each, "mine/msg/All") for each in messages]
    else:
        payloads = [store.serialize_cdr(each, "mine/msg/All", little_endian=encoding == "cdr") for each in messages]
    channel = ("ros1" if encoding == "ros1" else "cdr", "mine/msg/All", text.replace("\n", "\r\n"), payloads)
    assert decoded(channel) == [plain(each) for each in messages]


def test_ros1_headers_times_and_signed_bytes(decoded):
    text = f"Header header\nduration wait\nbyte level{RULE}roslib/Header\nuint32 seq\ntime stamp\nstring frame_id"
    header = {"seq": 9, "stamp": {"sec": 3_000_000_000, "nanosec": 2}, "frame_id": "a"}
    payload = struct.pack("<IIII1siib", 9, 3_000_000_000, 2, 1, b"a", -1, 5, -3)
    assert decoded(("ros1", "a/B", text, [payload])) == [
        {"header": header, "wait": {"sec": -1, "nanosec": 5}, "level": -3}
    ]


@pytest.mark.parametrize("release", [Stores.ROS2_FOXY, Stores.ROS2_HUMBLE, Stores.LATEST])
def test_built_in_types(decoded, release):
    store, random = get_typestore(release), np.random.default_rng(2)
    listed = re.findall(r'^    \{"(\w+)/(\w+)"', (ROOT / "src/formats/log/messages/library.cpp").read_text(), re.M)
    names = [name for package, kind in listed if (name := f"{package}/msg/{kind}") in store.types]
    assert len(names) > 60
    messages = {name: [made_up(store, "NAME", name, random) for _ in range(4)] for name in names}
    channels = [("cdr", name, "", [store.serialize_cdr(each, name) for each in messages[name]]) for name in names]
    assert decoded(*channels) == [plain(each) for name in names for each in messages[name]]


def test_a_folder_of_definitions(decoded, tmp_path):
    channel = ("cdr", "arm/msg/Grip", "", [b"\0\1\0\0" + struct.pack("<4d", 1, 2, 3, 4)])
    assert decoded(channel) == ["the log holds no definition of arm/Grip"]
    (tmp_path / "src/arm/msg").mkdir(parents=True)
    (tmp_path / "src/arm/msg/Grip.msg").write_bytes(b"\xef\xbb\xbfgeometry_msgs/Point at\r\n\tfloat64\twidth # m")
    assert decoded(channel, folder=[tmp_path / "src"]) == [{"at": {"x": 1, "y": 2, "z": 3}, "width": 4}]


def chain(line, length):
    return "".join(f"{RULE}a/T{i}\n" + line.format(i + 1) for i in range(length)) + f"{RULE}a/T{length}\nint8 x"


REFUSALS = {
    "contains itself": ("cdr", "T[] children", b""),
    "past the limit of 100000": ("cdr", "T0 x" + chain("T{0} x\nT{0} y", 40), b""),
    "past the limit of 64": ("ros1", "T0 x" + chain("T{0} x", 5000), b""),
    "no definition of a/Other": ("ros1", "Other x", b""),
    "is no field": ("cdr", "int8[x] y", b""),
    "wstring": ("cdr", "wstring x", b""),
    "shorter than its definition": ("cdr", "string[] x", b"\0\1\0\0\xff\xff\xff\xff"),
    "4 bytes longer": ("cdr", "int32 x", b"\0\1\0\0" + bytes(8)),
    "not plain CDR": ("cdr", "int32 x", b"\0\7\0\0" + bytes(4)),
    "'flatbuffer'": ("flatbuffer", "", b""),
    "nesting is 65": ("json", '{"properties": {"x": {"$ref": "#"}}}', b"{}"),
    "'x' is 1.5": ("json", '{"properties": {"x": {"type": "integer"}}}', b'{"x": 1.5}'),
}


def test_what_is_refused_costs_only_its_channel(decoded):
    channels = [(encoding, "a/T", text, [payload]) for encoding, text, payload in REFUSALS.values()]
    *errors, last = decoded(*channels, ("cdr", "a/T", "int8 x", [b"\0\1\0\0\5\0\0\0"]))
    for cause, error in zip(REFUSALS, errors, strict=True):
        assert cause in error
    assert last == {"x": 5}


def varint(value):
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def wire(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def described(name, number, kind, label=1, of=b""):
    return wire(2, wire(1, name) + wire(3, number) + wire(4, label) + wire(5, kind) + wire(6, of))


def test_protobuf(decoded):
    inner = wire(1, b"In") + described(b"x", 1, 1) + described(b"n", 2, 5)
    outer = wire(1, b"Out") + wire(3, inner) + described(b"data", 300, 12) + described(b"name", 1, 9)
    outer += described(b"joints", 2, 1, label=3) + described(b"steps", 3, 17, label=3)
    outer += described(b"one", 4, 11, of=b".p.Out.In") + described(b"many", 5, 11, label=3, of=b"Out.In")
    loop = wire(1, b"Loop") + described(b"next", 1, 11, of=b".p.Loop")
    descriptors = wire(1, wire(2, b"p") + wire(4, outer) + wire(4, loop))
    payload = wire(300, b"\1\2") + wire(2, 0.5) + wire(99, 7) + wire(2, struct.pack("<2d", 1, 2)) + wire(1, b"old")
    payload += wire(3, varint(3) + varint(600)) + wire(4, wire(1, 2.5)) + wire(4, wire(2, -4)) + wire(1, b"new")
    payload += wire(5, b"") + wire(5, wire(2, 1))
    full, empty, cut, recursive = decoded(
        ("protobuf", "p.Out", descriptors, [payload, b"", payload[:-1]]), ("protobuf", "p.Loop", descriptors, [b""])
    )
    assert full == {
        "data": numbers([1, 2], "uint8"),
        "name": "new",
        "joints": numbers([0.5, 1, 2], "float64"),
        "steps": numbers([-2, 300], "int32"),
        "one": {"x": 2.5, "n": -4},
        "many": [{"x": 0, "n": 0}, {"x": 0, "n": 1}],
    }
    zero = {"x": 0, "n": 0}
    assert empty == {"data": "uint8:", "name": "", "joints": "float64:", "steps": "int32:", "one": zero, "many": []}
    assert "not protobuf" in cut and "contains itself" in recursive


def test_json(decoded):
    properties = {"data": {"type": "string", "contentEncoding": "base64"}, "id": {"$ref": "#/$defs/id"}}
    schema = json.dumps({"type": "object", "properties": properties, "$defs": {"id": {"type": "integer"}}})
    first = {"data": "AQI=", "id": 2**60 + 1, "joints": [1, 2], "at": {"x": 1}, "names": ["a"], "on": True}
    second = {"id": 3.0, "joints": [0.5, None], "on": False, "new": 1}
    channel = ("json", "T", schema, [json.dumps(each).encode() for each in (first, second)])
    assert decoded(channel, ("json", "", "", [b"[1, 2.5]"])) == [
        {**first, "data": numbers([1, 2], "uint8"), "joints": numbers([1, 2], "float64")},
        {
            "data": "uint8:",
            "id": 3,
            "joints": numbers([0.5, np.nan], "float64"),
            "at": {"x": None},
            "names": [],
            "on": 0,
        },
        {"data": numbers([1, 2.5], "float64")},
    ]
