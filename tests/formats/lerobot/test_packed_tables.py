"""Sample tables that do not fit in memory are kept packed while a dataset is examined."""

import ctypes
import os

import pytest

import robospool
from support.command import check, convert, repair, sample

TIGHT = 400_000
"""Half of it holds 7 of the 20 tables as they are used, and all of them packed."""


@pytest.fixture(scope="module")
def many_videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    one = sample(folder / "one", "ur5e", "--episodes", 1, "--steps", 600, "--picture-size", "16x16", "--gop", 30)
    camera = next(name for name, feature in robospool.open(one).features.items() if feature.is_camera)
    copies = ("--episodes", ",".join(["0"] * 20), "--keep", camera, "--keep", "action")
    return convert(one, folder / "many", "--to", "lerobot-v2.1", *copies)


def openings(folder, memory):
    """How often `check` opens a video, as inotify tells. Closings are watched too, lest like events be merged."""
    opened, closed = 0x20, 0x10
    libc = ctypes.CDLL(None)
    with os.fdopen(libc.inotify_init1(os.O_NONBLOCK), "rb") as events:
        for video in folder.rglob("*.mp4"):
            assert libc.inotify_add_watch(events.fileno(), bytes(video), opened | closed) > 0
        check(folder, "--memory", memory, "--threads", 1)
        return memoryview(events.read()).cast("I")[1::4].tolist().count(opened)


def test_check_reads_no_table_twice(many_videos):
    ample, tight, none = (openings(many_videos, memory) for memory in (10**9, TIGHT, 1))
    assert ample == tight < none / 2


def test_repair_copies_the_same_packets_from_packed_tables(many_videos, tmp_path):
    videos = []
    for memory in (10**9, TIGHT):
        repair(many_videos, tmp_path / str(memory), "--memory", memory, "--threads", 1)
        videos.append([file.read_bytes() for file in sorted((tmp_path / str(memory)).rglob("*.mp4"))])
    assert len(videos[0]) == 20
    assert videos[0] == videos[1]
