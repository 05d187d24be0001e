"""A long episode is coded in pieces, which must join into what one encoder would have shown."""

import json
import subprocess

import numpy as np
import pytest

import robospool
from support.command import convert, run
from support.counting_camera import CAMERA, HEIGHT, STEPS, WIDTH, counting_dataset, steps_in
from support.files import digests
from support.videos import ffmpeg, remake_videos, streams_of, videos_of


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    return counting_dataset(tmp_path_factory.mktemp("long") / "in")


def shown_by_ffmpeg(video):
    pixels = ffmpeg("-xerror", "-i", video, "-an", "-vsync", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return steps_in(np.frombuffer(pixels, np.uint8).reshape(-1, HEIGHT, WIDTH, 3))


def packets_of(video):
    probe = ["ffprobe", "-v", "error", "-select_streams", "v", "-show_packets", "-of", "json", video]
    return json.loads(subprocess.check_output(probe))["packets"]


@pytest.mark.parametrize(("codec", "gop"), [("h264", 1), ("h264", 2), ("h264", 30), ("hevc", 7), ("av1", 9)])
def test_pieces_join_into_one_even_video_whatever_the_threads(counting, tmp_path, codec, gop):
    options = ("--to", "lerobot", "--codec", codec, "--gop", gop, "--threads")
    alone, shared = (convert(counting, tmp_path / f"{threads}/out", *options, threads) for threads in (1, 5))
    assert digests(alone) == digests(shared)

    [video] = videos_of(shared)
    assert shown_by_ffmpeg(video) == list(range(STEPS))
    packets = packets_of(video)
    tick = packets[0]["duration"]
    assert sorted(packet["pts"] for packet in packets) == list(range(0, STEPS * tick, tick))
    assert [packet["pts"] // tick for packet in packets if "K" in packet["flags"]] == list(range(0, STEPS, gop))
    assert steps_in(robospool.open(shared)[0][CAMERA]) == list(range(STEPS))
    if codec == "h264":  # Each x264 that is opened signs its first packet.
        assert video.read_bytes().count(b"x264 - core") == 3


def test_the_statistics_count_every_piece(counting, tmp_path):
    measured = json.loads((convert(counting, tmp_path / "out", "--to", "lerobot") / "meta/stats.json").read_text())
    sampled = robospool.open(counting)[0][CAMERA][::4] / 255
    np.testing.assert_allclose(np.ravel(measured[CAMERA]["mean"]), sampled.mean((0, 1, 2)), atol=1e-5)
    assert measured[CAMERA]["count"] == [len(sampled)]


@pytest.mark.parametrize(("coding", "pieces"), [("-g 12", 3), ("-g 900", 1), ("-g 12 -intra-refresh 1", 1)])
def test_video_with_sound_is_cut_unless_each_piece_would_decode_most_of_it(counting, tmp_path, coding, pieces):
    source = convert(counting, tmp_path / "in", "--to", "lerobot")
    sound = ("-f", "lavfi", "-i", "sine=r=8000", "-shortest", "-c:a", "aac")
    remake_videos(source, *sound, "-c:v", "libx264", "-preset", "superfast", *coding.split())
    [video] = videos_of(convert(source, tmp_path / "out", "--crf", 20, "--trim", "5:", "--threads", 3))
    assert shown_by_ffmpeg(video) == list(range(5, STEPS))
    assert video.read_bytes().count(b"x264 - core") == pieces
    seen, heard = (float(stream["duration"]) for stream in streams_of(video))
    assert heard == pytest.approx(seen, abs=0.3)


@pytest.mark.parametrize("options", ["--to hf --codec png", "--to lerobot --crf 0"])
def test_pictures_that_wait_on_disk_come_back_in_order(tmp_path, options):
    """With noise they outgrow the 8 MiB that wait in memory."""
    source = counting_dataset(tmp_path / "in", noise_rows=3 * HEIGHT)
    alone, shared = (convert(source, tmp_path / f"{n}/out", *options.split(), "--threads", n) for n in (1, 4))
    assert digests(alone) == digests(shared)
    assert max(file.stat().st_size for file in shared.rglob("*")) > 10 * 2**20
    pictures = robospool.open(shared)[0][CAMERA]
    assert steps_in(pictures) == list(range(STEPS))
    if "png" in options:
        np.testing.assert_array_equal(pictures, robospool.open(source)[0][CAMERA])


def test_a_damaged_picture_in_a_late_piece_is_named_by_its_step(counting, tmp_path):
    source = convert(counting, tmp_path / "in", "--to", "hf", "--codec", "png")
    [rows] = source.rglob("data-*.arrow")
    pieces = rows.read_bytes().split(b"IDAT")
    assert len(pieces) == STEPS + 1
    pieces[701] = b"\xff" * 8 + pieces[701][8:]
    rows.write_bytes(b"IDAT".join(pieces))
    refusal = run("convert", source, "-o", tmp_path / "out", "--to", "lerobot", "--threads", 3, status=(1, 2, 3)).stderr
    assert "step 700" in refusal
    assert not (tmp_path / "out").exists()
