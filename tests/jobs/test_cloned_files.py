"""An edit clones the video files of which it keeps every frame, and copies packets out of the others."""

import json

import numpy as np
import pytest

import robospool
from support.command import check, convert, repair
from support.files import digests
from support.videos import CAMERA, FPS, HEIGHT, WIDTH, all_pictures, remake_videos, videos_of

EPISODES, STEPS = 6, 50
SIGNATURE = b"as its author left it"


def noisy(path, episodes, steps, format):
    """Noise makes about 12 kB a frame."""
    random = np.random.default_rng(0)
    features = {"action": ("float32", (1,)), CAMERA: ("video", (HEIGHT, WIDTH, 3))}
    with robospool.Writer(path, fps=FPS, features=features, format=format, crf=0) as writer:
        for episode in range(episodes):
            pictures = random.integers(0, 256, (steps, HEIGHT, WIDTH, 3), np.uint8)
            writer.add_episode({"action": np.full((steps, 1), episode, np.float32), CAMERA: pictures}, task="hiss")
    return path


def sign(path, *options):
    """Copying packets would lose the comment."""
    return remake_videos(path, "-c", "copy", "-metadata", f"comment={SIGNATURE.decode()}", *options)


@pytest.fixture(scope="module")
def two_files(tmp_path_factory):
    """Episodes 0 to 2 in one file, and 3 to 5 in the other."""
    folder = tmp_path_factory.mktemp("cloned")
    source = sign(convert(noisy(folder / "one", EPISODES, STEPS, "lerobot"), folder / "two", "--part-episodes", 3))
    info = json.loads((source / "meta/info.json").read_text())
    (source / "meta/info.json").write_text(json.dumps(info | {"video_files_size_in_mb": 10}))
    assert [video.stat().st_size > 2**20 for video in videos_of(source)] == [True, True]
    return source


def origins(source, result):
    """For each of the result's videos, which of the source's it is, or None."""
    contents = [video.read_bytes() for video in videos_of(source)]
    return [contents.index(one) if SIGNATURE in (one := video.read_bytes()) else None for video in videos_of(result)]


def assert_same_pictures(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(
    ("episodes", "options", "expected"),
    [
        ([0, 2, 3, 4, 5], "", [None, 1]),
        ([0, 1, 2, 3, 4], "", [0, None]),
        ([1, 2, 3, 4, 5, 0], "--part-episodes 3", [None, 1, None]),
        ([3, 4, 5, 0, 1, 2], "--part-episodes 2", [1, 0]),
        ([0, 1, 2, 0, 1, 2, 1], "--part-episodes 1", [0, 0, None]),
        ([0, 2, 1], "", [None]),
        ([0, 1, 1, 2], "", [None]),
        ([0, 1, 2, 3, 4, 5], "--file-size 100MB", [None]),
    ],
)
def test_a_file_is_cloned_if_its_episodes_stay_together(two_files, tmp_path, episodes, options, expected):
    options = ("--episodes", ",".join(map(str, episodes)), *options.split(), "--threads")
    alone, shared = (convert(two_files, tmp_path / f"{threads}/out", *options, threads) for threads in (1, 4))
    assert digests(alone) == digests(shared)
    assert origins(two_files, shared) == expected
    stored = all_pictures(two_files)
    assert_same_pictures(all_pictures(shared), [stored[episode] for episode in episodes])
    assert not [finding for finding in check(shared) if finding["code"].startswith("video-")]


def test_shards_agree_on_a_file_that_they_share(two_files, tmp_path):
    for shard in (2, 1, 0):
        convert(two_files, tmp_path / "out", "--part-episodes", 2, "--shard", f"{shard}/3")
    robospool.finish(tmp_path / "out")
    assert origins(two_files, tmp_path / "out") == [0, 1]
    assert_same_pictures(all_pictures(tmp_path / "out"), all_pictures(two_files))


def test_a_file_is_taken_apart_where_splits_or_a_trim_divide_it(two_files, tmp_path):
    assert origins(two_files, convert(two_files, tmp_path / "trimmed", "--trim", ":-2")) == [None]
    split = convert(two_files, tmp_path / "split", "--make-split", "test=4:")
    assert origins(two_files, split / "train") == [0, None]
    assert origins(two_files, split / "test") == [None]


def test_a_clone_is_a_file_of_its_own(tmp_path):
    source = sign(noisy(tmp_path / "in", 3, 3 * STEPS, "lerobot-v2.1"))
    for video in videos_of(source):
        video.chmod(0o444)
    result = convert(source, tmp_path / "out", "--drop-episodes", 1)
    assert origins(source, result) == [0, 2]
    before = digests(source)
    with videos_of(result)[0].open("r+b") as file:
        file.write(b"changed")
    assert digests(source) == before
    assert videos_of(result)[0].stat().st_mode & 0o200


def test_a_file_whose_frames_are_out_of_time_is_written_anew(tmp_path):
    source = noisy(tmp_path / "in", 1, 3 * STEPS, "lerobot-v2.1")
    expected = all_pictures(source)
    sign(source, "-bsf:v", "setts=ts=TS*2")
    repair(source, tmp_path / "out")
    assert origins(source, tmp_path / "out") == [None]
    assert_same_pictures(all_pictures(tmp_path / "out"), expected)
