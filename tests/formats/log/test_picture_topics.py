"""Topics of raw pictures and of compressed depth."""

import numpy as np
import pytest

import robospool
from support.command import convert, inspect

pytest.importorskip("rosbags")

from support.robot_recordings import (
    Log,
    coded,
    findings,
    ticks,
)

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
TOP, WRIST, STATE = "observation.images.top", "observation.images.wrist", "observation.state"


def raw_pictures():
    """By encoding: what is stored, and what it means."""
    random = np.random.default_rng(0)
    colour, depth = random.integers(0, 256, (6, 8, 4), np.uint8), random.integers(0, 60000, (6, 8, 1), np.uint16)
    rgb = colour[..., :3]
    yield from [
        ("rgb8", rgb, rgb),
        ("bgr8", rgb[..., ::-1], rgb),
        ("rgba8", colour, rgb),
        ("mono8", rgb[..., :1], rgb[..., :1]),
    ]
    yield from [
        ("bgra8", colour[..., [2, 1, 0, 3]], rgb),
        ("16UC1", depth.astype(">u2"), depth),
        ("mono16", depth, depth),
    ]
    yield "32FC1", depth / np.float32(1000), depth / np.float32(1000)
    # Bilinear demosaicing is exact on a ramp, away from the edges.
    y, x = np.mgrid[:6, :8]
    ramp = np.uint8((4 * x + 8 * y)[..., None] + [150, 70, 0])
    for tile in ("rggb", "bggr", "gbrg", "grbg"):
        yield f"bayer_{tile}8", ramp[y, x, np.array(["rgb".index(c) for c in tile])[y % 2 * 2 + x % 2]], ramp
    orange = np.broadcast_to(np.uint8([200, 100, 50]), (6, 8, 3))
    yield "yuv422", np.tile(np.uint8([91, 123, 175, 123]), (6, 4)), orange
    yield "yuv422_yuy2", np.tile(np.uint8([123, 91, 123, 175]), (6, 4)), orange


def test_raw_pictures_with_padded_rows(tmp_path):
    log, cases = Log(), list(raw_pictures())
    for encoding, stored, _ in [*cases, ("8UC3", *cases[0][1:])]:
        rows = np.pad(np.frombuffer(stored.tobytes(), np.uint8).reshape(6, -1), [(0, 0), (0, 3)])
        for time in ticks(10, 0.2):
            fields = 6, 8, encoding, stored.dtype.byteorder == ">", rows.shape[1], rows.ravel()
            log.add(f"/c_{encoding}/image_raw", time, log.make("sensor_msgs/Image", log.header(time), *fields))
    source = log.write(tmp_path / "bag")
    episode = robospool.open(source)[0]
    for encoding, _, expected in cases:
        found = episode[f"observation.images.c_{encoding}"][1]
        inner = np.s_[1:-1, 1:-1] if "bayer" in encoding else np.s_[:]
        assert found.dtype == expected.dtype
        np.testing.assert_allclose(found[inner], expected[inner], atol=1 if "yuv" in encoding else 0, err_msg=encoding)
    assert inspect(source)["features"]["observation.images.c_16UC1"]["kind"] == "depth"
    assert "'8UC3'" in findings(source, "topic-left-out")[0]["message"]


def test_foxgloves_raw_images(tmp_path):
    log, pictures = Log(), np.random.default_rng(0).integers(0, 256, (3, 6, 8, 3), np.uint8)
    for time, picture in zip(ticks(10, 0.3), pictures, strict=True):
        fields = log.header(time).stamp, "", 8, 6, "bgr8", 24, picture[..., ::-1].ravel()
        log.add("/top", time, log.make("foxglove_msgs/RawImage", *fields))
    np.testing.assert_array_equal(robospool.open(log.write(tmp_path / "bag"))[0][TOP], pictures)


def test_compressed_depth_stays_exact(tmp_path):
    log, codes = Log(), np.uint16([[0, 0, 5, 4], [1000, 0, 0, 0]])
    header = np.float32([0, 1010, -9.1]).tobytes()
    # 2 zeros; 3 values, which change by +5, -1 and +996; 3 zeros; no values.
    rvl = np.uint32([4, 2, 0x23A1189F, 0x33000000]).tobytes()
    for time in ticks(10, 0.2):
        log.compressed("/mm", time, header + coded(codes, "PNG"), "16UC1; compressedDepth png")
        log.compressed("/m", time, header + coded(codes, "PNG"), "32FC1; compressedDepth")
        log.compressed("/rvl", time, header + rvl, "16UC1; compressedDepth rvl")
    episode = robospool.open(convert(log.write(tmp_path / "bag"), tmp_path / "out", "--to", "hf"))[0]
    np.testing.assert_array_equal(episode["observation.images.mm"][1][..., 0], codes)
    np.testing.assert_array_equal(episode["observation.images.rvl"][1][..., 0], codes)
    np.testing.assert_allclose(
        episode["observation.images.m"][1][..., 0], np.where(codes, 1010 / (codes + 9.1), np.nan), 1e-6
    )
