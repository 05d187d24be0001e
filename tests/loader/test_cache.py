"""The cache of decoded pictures: it changes no batch, and survives what disks and processes do."""

import multiprocessing
import os
import pickle
import resource
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import robospool
from robospool import Loader, UsageError
from support.command import BUILD, sample
from support.loading import MODES, assert_same, epoch_of, joined, read_in_order, small_buffers

BLOCK = 4096
JITTER = {"*": {"crop_area": [0.5, 0.9], "brightness": [0.7, 1.3]}}


@pytest.fixture(params=["memory", "disk"])
def cache(request, tmp_path):
    return "50MB" if request.param == "memory" else tmp_path / "cache"


@pytest.fixture(params=["droid", "ur5e"])
def coded(request):
    return request.getfixturevalue(request.param)


def pictures_in(dataset):
    return int(dataset.lengths.sum()) * len(dataset.cameras)


def values_in(folder):
    return sorted(folder.glob("*/*/*/*"))


def bytes_in(folder):
    return sum(-(-file.stat().st_size // BLOCK) * BLOCK for file in values_in(folder))


def misses_of_pass(loader, expected=None):
    before = loader.cache_info().misses
    batches = epoch_of(loader)
    if expected is not None:
        assert_same(batches, expected)
    return loader.cache_info().misses - before


def uncached(dataset, **options):
    return epoch_of(Loader(dataset, 8, cache=False, **options))


def test_later_passes_decode_nothing_and_give_the_stored_pictures(coded, cache):
    loader = Loader(coded, 8, cache=cache)
    assert 0 < misses_of_pass(loader) <= pictures_in(coded)
    before = loader.cache_info()
    rows = joined(epoch_of(loader, 1))
    assert loader.cache_info() == before._replace(hits=before.hits + pictures_in(coded))
    for camera in coded.cameras:
        np.testing.assert_array_equal(rows[camera], read_in_order(coded, camera, rows))


@pytest.mark.parametrize("shuffle", MODES)
@pytest.mark.parametrize("pictures", [{"layout": "CHW"}, {"crop": (12, 14), "augment": JITTER, "layout": "CHW"}])
def test_batches_are_the_same_without_it(coded, cache, shuffle, pictures):
    first, *others = coded.cameras
    options = {"windows": {first: [-2, 0, 1]}, "choose": {"view": others}, "goal": [first, "view"], "resize": (16, 20)}
    options |= pictures | small_buffers(shuffle)
    loader, plain = Loader(coded, 8, cache=cache, **options), Loader(coded, 8, cache=False, **options)
    for epoch in range(3):
        assert_same(epoch_of(loader, epoch), epoch_of(plain, epoch))
    assert loader.cache_info().hits > loader.cache_info().misses
    assert plain.cache_info() == (0, 0, 0, 0)
    assert loader.state_dict() == plain.state_dict()


def test_a_mixture_keeps_its_sources_apart(droid, ur5e, cache):
    sources = [(droid, 1), (droid.select([3, 0, 5]), 1), (ur5e, 1), (ur5e.select([4, 1]), 1)]
    options = {"features": droid.cameras + ur5e.cameras, "resize": (16, 16)}
    loader, expected = Loader(sources, 8, cache=cache, **options), uncached(sources, **options)
    assert misses_of_pass(loader, expected) > 0
    assert misses_of_pass(loader, expected) == 0


@pytest.mark.parametrize("name", ["rlds", "lerobot"])
def test_one_folder_serves_every_view_and_option(made, name, tmp_path):
    camera = robospool.open(made[name]).cameras[0]
    views = [
        {},
        {"trim": "3:", "episodes": [0, 1, 3]},
        {"rotate": "*=180"},
        {"flip": "*=horizontal"},
        {"flip": "*=vertical"},
        {"swap_channels": "*"},
        {"crop": "*=0,0,16x16"},
        {"crop": "*=4,4,16x16"},
    ]
    for view in views:
        dataset = robospool.open(made[name], keep=[camera], **view)
        for options in ({}, {"layout": "CHW"}, {"resize": (20, 20)}, {"resize": (20, 20), "resize_mode": "pad"}):
            assert_same(Loader(dataset, 8, cache=tmp_path, **options), uncached(dataset, **options))
    assert misses_of_pass(Loader(robospool.open(made[name], keep=[camera], episodes=[4, 1]), cache=tmp_path)) == 0


def test_pictures_that_a_function_makes_are_never_kept(ur5e, cache):
    first, shade = ur5e.cameras[0], [1]
    mapped = ur5e.map(lambda episode: {first: np.full((len(episode), 32, 48, 3), shade[0], np.uint8)})
    for shade[0] in (2, 3):
        rows = joined(Loader(mapped, 8, cache=cache))
        assert (rows[first] == shade[0]).all()
        np.testing.assert_array_equal(rows[ur5e.cameras[1]], read_in_order(ur5e, ur5e.cameras[1], rows))


def test_bare_pixels_are_not_kept(made, cache):
    loader = Loader(robospool.open(made["hf"]), 8, cache=cache)
    epoch_of(loader)
    assert loader.cache_info()[:3] == (0, 0, 0)


@pytest.mark.parametrize("like", ["droid", "ur5e"])
def test_files_rewritten_in_place_give_their_new_pictures(tmp_path, like):
    size = ("--episodes", 1, "--steps", 4, "--picture-size", "16x16")
    data, other = (sample(tmp_path / str(seed), like, *size, "--seed", seed) for seed in (1, 2))
    old = joined(Loader(robospool.open(data), 8, cache=tmp_path / "cache"))
    for file in filter(lambda file: file.is_file(), other.rglob("*")):
        (data / file.relative_to(other)).write_bytes(file.read_bytes())
    dataset = robospool.open(data)
    new = epoch_of(Loader(dataset, 8, cache=tmp_path / "cache"))
    assert_same(new, uncached(dataset))
    assert not np.array_equal(new[0][dataset.cameras[0]], old[dataset.cameras[0]])


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_small_cache_serves_its_share_of_every_pass(ur5e, tmp_path, in_folder):
    each = 2 * BLOCK if in_folder else 32 * 48 * 3
    limit = pictures_in(ur5e) * each // 4
    loader = Loader(ur5e, 8, **({"cache": tmp_path, "cache_limit": limit} if in_folder else {"cache": limit}))
    misses_of_pass(loader, uncached(ur5e))
    for epoch in (1, 2):
        before = loader.cache_info().hits
        epoch_of(loader, epoch)
        assert 0.23 < (loader.cache_info().hits - before) / pictures_in(ur5e) <= 0.25
    assert bytes_in(tmp_path) <= loader.cache_info().bytes <= limit


def test_by_default_it_is_in_the_memory_that_the_budget_leaves(ur5e, monkeypatch):
    assert 50e6 < Loader(ur5e, 8, memory="200MB", threads=2).cache_info().limit < 200e6
    assert Loader(ur5e, 8, memory="100KB").cache_info().limit == 0
    alone = Loader(ur5e, 8).cache_info().limit
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "8")
    assert 0 < Loader(ur5e, 8).cache_info().limit <= alone / 8


def counts_of_pass(loader, answers):
    answers.put(misses_of_pass(loader))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_what_a_child_decodes_outlives_it(ur5e, method):
    loader, context = Loader(ur5e, 8, cache="50MB"), multiprocessing.get_context(method)
    answers = context.Queue()
    child = context.Process(target=counts_of_pass, args=(loader, answers))
    child.start()
    assert answers.get(timeout=60) == pictures_in(ur5e)
    child.join()
    assert misses_of_pass(loader, uncached(ur5e)) == 0
    assert pickle.loads(pickle.dumps(loader)).cache_info().bytes == 0


def test_damaged_values_are_decoded_and_stored_again(ur5e, tmp_path):
    expected = uncached(ur5e)
    epoch_of(Loader(ur5e, 8, cache=tmp_path))
    flipped, cut, emptied, misplaced, removed, sound, *_ = values_in(tmp_path)
    content = flipped.read_bytes()
    flipped.write_bytes(content[:100] + bytes([content[100] ^ 1]) + content[101:])
    os.truncate(cut, 1000)
    os.truncate(emptied, 0)
    shutil.copy(sound, misplaced)
    removed.unlink()
    next(tmp_path.glob("*/size")).write_bytes(b"\x7f" * 24)
    loader = Loader(ur5e, 8, cache=tmp_path, threads=1)
    assert (misses_of_pass(loader, expected), misses_of_pass(loader, expected)) == (5, 0)
    assert abs(loader.cache_info().bytes - bytes_in(tmp_path)) <= 3 * BLOCK
    shutil.rmtree(tmp_path)
    assert misses_of_pass(loader, expected) == pictures_in(ur5e)


def test_writes_that_fail_half_way_leave_nothing(ur5e, tmp_path):
    loader, expected = Loader(ur5e, 8, cache=tmp_path), uncached(ur5e)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        batches = epoch_of(loader)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same(batches, expected)
    assert (values_in(tmp_path), loader.cache_info().bytes) == ([], 0)


def test_runs_share_a_folder_and_may_be_killed(made, ur5e, tmp_path):
    script = """
import os, sys, robospool
loader = robospool.Loader(robospool.open(sys.argv[1]), 2, cache=sys.argv[2], cache_limit="1MB", seed=int(sys.argv[3]))
for number, batch in enumerate(loader):
    if number == int(sys.argv[3]):
        os.kill(os.getpid(), 9)
"""
    command = [sys.executable, "-c", script, made["lerobot"], tmp_path]
    runs = [subprocess.Popen([*command, str(batch)], cwd=BUILD) for batch in (0, 1, 30)]
    assert [run.wait(60) for run in runs] == [-signal.SIGKILL] * 3
    assert 0 < bytes_in(tmp_path) <= 1e6
    loader = Loader(ur5e, 8, cache=tmp_path)
    assert misses_of_pass(loader, uncached(ur5e)) < pictures_in(ur5e) - 50
    assert misses_of_pass(loader) == 0


def test_room_is_made_of_what_no_loader_uses(ur5e, tmp_path):
    def loader_at(side):
        return Loader(ur5e, 8, resize=(side, side), cache=tmp_path, cache_limit=pictures_in(ur5e) * BLOCK)

    first = loader_at(16)
    epoch_of(first)
    second = loader_at(20)
    assert [misses_of_pass(one) for one in (second, second, first)] == [pictures_in(ur5e)] * 2 + [0]
    del first, second
    third = loader_at(20)
    assert [misses_of_pass(third), misses_of_pass(third)] == [pictures_in(ur5e), 0]
    assert bytes_in(tmp_path) == third.cache_info().bytes == third.cache_info().limit


def test_room_that_a_cleaner_has_made_is_used_again(ur5e, tmp_path):
    def loader():
        return Loader(ur5e, 8, resize=(16, 16), cache=tmp_path, cache_limit=pictures_in(ur5e) * BLOCK)

    epoch_of(loader())
    for value in values_in(tmp_path):
        if value.parent.name < "8":
            value.unlink()
    lost = pictures_in(ur5e) - len(values_in(tmp_path))
    os.utime(next(tmp_path.glob("*/size")), (0, 0))
    later = loader()
    assert [misses_of_pass(later), misses_of_pass(later)] == [lost, 0]
    assert lost > 0 and bytes_in(tmp_path) == later.cache_info().bytes == later.cache_info().limit


def test_a_relative_folder_means_the_same_from_another(ur5e, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(Loader(ur5e, 8, cache="kept"))
    monkeypatch.chdir(tmp_path / "kept")
    epoch_of(pickle.loads(pickled))
    assert len(values_in(tmp_path / "kept")) == pictures_in(ur5e)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cache": "20GBB"}, "is not a size"),
        ({"cache": ""}, "Give False"),
        ({"cache": -1}, "Give False"),
        ({"cache": "False"}, "names a folder"),
        ({"cache": "s3://bucket/cache"}, "a local folder"),
        ({"cache_limit": "1GB"}, "only for a cache in a folder"),
    ],
)
def test_wrong_options_are_refused(ur5e, options, words):
    with pytest.raises(UsageError, match=words):
        Loader(ur5e, **options)


def test_a_folder_that_cannot_be_made_is_refused(ur5e, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(robospool.Error, match="cannot keep a cache here"):
        Loader(ur5e, cache=tmp_path / "file/cache")
