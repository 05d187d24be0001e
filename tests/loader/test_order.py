"""Which steps come when: epochs, shuffles, ranks and resuming."""

import json
import pickle
from collections import Counter
from itertools import islice

import numpy as np
import pytest

import robospool
from robospool import Loader, UsageError
from support.command import sample
from support.loading import MODES, assert_same, epoch_of, joined, read_in_order, small_buffers, steps_in, steps_of


@pytest.mark.parametrize("shuffle", MODES)
def test_an_epoch_has_every_step_once_with_its_own_values(dataset, shuffle):
    batches = list(Loader(dataset, 8, **small_buffers(shuffle)))
    steps = steps_in(batches)
    assert sorted(steps) == steps_of(dataset)
    assert (steps == sorted(steps)) == (shuffle is False)
    assert [len(batch["task"]) for batch in batches] == [8] * 9 + [5]
    rows = joined(batches)
    assert set(rows) == {*dataset.features, "task", "episode_index", "frame_index"}
    for name in [*dataset.features, "task"]:
        np.testing.assert_array_equal(rows[name], read_in_order(dataset, name, rows), err_msg=name)
        assert rows[name].dtype == {"string": "O"}.get(
            dtype := getattr(dataset.features.get(name), "dtype", "O"), dtype
        )


@pytest.mark.parametrize("shuffle", MODES[1:])
def test_order_follows_seed_and_epoch_and_not_threads_or_memory(dataset, shuffle):
    def epoch(number=0, **options):
        loader = Loader(dataset, 8, crop=(20, 20), **small_buffers(shuffle), **options)
        loader.set_epoch(number)
        return list(loader)

    first = epoch(threads=1)
    assert_same(epoch(threads=5, memory="400KB"), first)
    orders = [steps_in(batches) for batches in (first, epoch(1), epoch(seed=1), epoch(1, seed=1))]
    assert len(set(map(tuple, orders))) == 4


def test_the_uniform_shuffle_favours_no_order(tmp_path):
    dataset = robospool.open(sample(tmp_path / "four", "tactile", "--episodes", 2, "--steps", 2))
    loader = Loader(dataset, 4, features=[], threads=1)
    orders = Counter()
    for epoch in range(720):
        loader.set_epoch(epoch)
        orders[tuple(steps_in(loader))] += 1
    assert len(orders) == 24
    assert sum((count - 30) ** 2 / 30 for count in orders.values()) < 50  # Chi-squared at p = 0.001.


def test_blocks_begin_at_key_frames_and_are_mixed(ur5e):
    loader = Loader(ur5e, 12, shuffle="block", features=ur5e.cameras[:1], shuffle_memory=2 * 12 * 5000)
    order = loader.state_dict()["order"]
    assert (order["block_steps"], order["buffer_batches"]) == (12, 2)
    place = {step: i for i, step in enumerate(steps_in(loader))}
    for episode in (0, 1):
        block = [place[episode, step] for step in range(12)]
        assert max(block) // 24 - min(block) // 24 <= 1
        assert block != sorted(block)


@pytest.mark.parametrize("shuffle", MODES)
@pytest.mark.parametrize(("ranks", "size"), [(2, 8), (2, 19), (3, 5), (4, 1), (7, 64)])
def test_ranks_get_disjoint_steps_and_equal_batches(droid, shuffle, ranks, size):
    for drop_last in (False, True):
        options = {"world_size": ranks, "drop_last": drop_last, "features": [], **small_buffers(shuffle)}
        loaders = [Loader(droid, size, rank=rank, **options) for rank in range(ranks)]
        epochs = [list(loader) for loader in loaders]
        assert len({*map(len, epochs), *map(len, loaders)}) == 1
        sizes = [len(batch["task"]) for batches in epochs for batch in batches]
        assert all(one == size if drop_last else 0 < one <= size for one in sizes)
        steps = [step for batches in epochs for step in steps_in(batches)]
        assert len(set(steps)) == len(steps) == (77 // ranks // size * size * ranks if drop_last or size == 1 else 77)


@pytest.mark.parametrize("shuffle", MODES)
@pytest.mark.parametrize("ranks", [{}, {"rank": 1, "world_size": 2}, {"rank": 1, "world_size": 2, "epoch_steps": 170}])
def test_resuming_at_any_batch_continues_identically(dataset, shuffle, ranks):
    def make():
        features = ["action", dataset.cameras[0]]
        return Loader(dataset, 9, features=features, crop=(20, 20), seed=3, **small_buffers(shuffle), **ranks)

    loader = make()
    loader.set_epoch(2)
    batches, states = [], [json.dumps(loader.state_dict())]
    for batch in loader:
        batches.append(batch)
        states.append(json.dumps(loader.state_dict()))
    assert max(map(len, states)) < 500
    resumed = make()
    for done, state in enumerate(states):
        resumed.load_state_dict(json.loads(state))
        resumed.set_epoch(2)
        assert_same(resumed, batches[done:])
    assert_same(resumed, list(loader))


@pytest.mark.parametrize("shuffle", [False, "stream"])
def test_resuming_reads_nothing_that_came_before(tmp_path, shuffle):
    folder = sample(
        tmp_path / "d", "droid", "--episodes", 4, "--steps", 8, "--picture-size", "16x16", "--part-episodes", 1
    )

    def make():
        return Loader(robospool.open(folder), 8, shuffle=shuffle, shuffle_memory=1 if shuffle else None)

    loader = make()
    before = list(islice(loader, 3))
    state, expected = loader.state_dict(), list(loader)[3:]
    resumed = make()
    for batch in before[:2]:
        sorted(folder.rglob("*.tfrecord-*"))[batch["episode_index"][0]].write_bytes(b"")
    resumed.load_state_dict(state)
    assert_same(resumed, expected)


def test_a_state_of_one_rank_serves_the_others(droid):
    first, second = (Loader(droid, 8, rank=rank, world_size=2) for rank in (0, 1))
    list(islice(first, 2))
    expected = list(second)[2:]
    second.load_state_dict(first.state_dict())
    assert_same(second, expected)


@pytest.mark.parametrize("shuffle", MODES[1:])
def test_a_finished_pass_moves_to_the_next_epoch(droid, shuffle):
    loader = Loader(droid, 8, features=[], **small_buffers(shuffle))
    passes = [list(loader) for _ in range(3)]
    assert (loader.epoch, loader.state_dict()["epoch"], loader.state_dict()["batch"]) == (3, 3, 0)
    assert len({tuple(steps_in(batches)) for batches in passes}) == 3
    for epoch in (2, 0, 0, 1):
        assert_same(epoch_of(loader, epoch), passes[epoch])


def test_taking_every_batch_finishes_a_pass(droid):
    loader = Loader(droid, 8, features=[])
    kept = iter(loader)
    assert {loader.epoch for _ in islice(kept, len(loader))} == {0}
    second = list(islice(loader, len(loader)))
    assert loader.epoch == 2
    del kept
    assert loader.epoch == 2
    assert_same(second, epoch_of(loader, 1))


def test_an_unfinished_pass_or_another_epoch_starts_afresh(droid):
    loader = Loader(droid, 8, features=[])
    next(iter(loader))
    assert_same(loader, list(Loader(droid, 8, features=[])))
    next(iter(loader))
    loader.load_state_dict(loader.state_dict())
    assert len(epoch_of(loader, 2)) == len(loader)


def test_a_pickled_loader_keeps_a_loaded_state(droid):
    loader = Loader(droid, 8, normalize={"action": "mean_std"})
    expected = list(loader)[3:]
    loader.set_epoch(0)
    list(islice(loader, 3))
    loader.load_state_dict(loader.state_dict())
    assert_same(pickle.loads(pickle.dumps(loader)), expected)


def test_a_state_of_another_order_is_refused(made, droid):
    state = Loader(droid, 8).state_dict()
    for loader, change, message in [
        (Loader(droid, 8, seed=1), {}, "its seed is 0, and this loader's is 1"),
        (Loader(droid, 4), {}, "batch_size"),
        (Loader(robospool.open(made["rlds"], episodes="1:"), 8), {}, "episodes"),
        (Loader(droid, 8), {"version": 3}, "version 3"),
        (Loader(droid, 8), {"version": None}, "not the state"),
        (Loader(droid, 8), {"batch": 11}, "batch cannot be 11"),
        (Loader(droid, 8), {"epoch": -1}, "epoch cannot be -1"),
        (Loader(droid, 8), {"worker": [1, 2]}, "one of 2 workers"),
        (Loader(droid, 8), {"worker": [0, 0]}, "worker cannot be"),
        (Loader(droid, 8), {"bookmarks": [[0]]}, "bookmarks"),
    ]:
        with pytest.raises(UsageError, match=message):
            loader.load_state_dict(state | change)


def test_a_stream_makes_no_index(made, tmp_path):
    dataset = robospool.open(made["rlds"], cache_dir=tmp_path)
    loader = Loader(dataset, 8, shuffle="stream", drop_last=True)
    with pytest.raises(TypeError, match="epoch_steps"):
        len(loader)
    assert len(steps_in(loader)) == 72
    options = {"shuffle": "stream", "world_size": 2, "epoch_steps": 200}
    shares = [steps_in(Loader(dataset, 10, rank=rank, **options)) for rank in (0, 1)]
    assert [len(share) for share in shares] == [100, 100]
    assert not set(shares[0]) & set(shares[1])
    assert not list(tmp_path.iterdir())
    assert set(shares[0] + shares[1]) == set(steps_of(dataset))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must be from 1"),
        ({"batch_size": 1.5}, "whole number"),
        ({"shuffle": "yes"}, "shuffle must be"),
        ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
        ({"world_size": 78}, "too few for 78 ranks"),
        ({"threads": 0}, "threads"),
        ({"block_steps": 4}, "only for"),
        ({"shuffle": "stream", "memory": "10KB"}, "shuffle_memory"),
        ({"windows": {"nothing": [0]}}, "nothing"),
        ({"windows": {"action": []}}, "is empty"),
        ({"windows": {"action": 50}}, "range"),
        ({"windows": {"action": [0.1]}}, "whole number"),
        ({"resize": 224}, "height, width"),
        ({"resize": (0, 5)}, "cannot be 0x5"),
        ({"crop": (33, 8)}, "does not fit"),
        ({"layout": "NCHW"}, "'HWC' or 'CHW'"),
        ({"normalize": {"action": "best"}}, "mean_std"),
        ({"normalize": {"observation.images.wrist_image_left": "mean_std"}}, "camera"),
        ({"normalize": {"action": "quantile"}, "stats": {"action": {"mean": [0]}}}, "q01"),
        ({"normalize": {"action": "min_max"}, "stats": {"action": {"min": [0], "max": [1]}}}, "7 dimensions"),
    ],
)
def test_wrong_options_are_refused(droid, options, message):
    with pytest.raises(UsageError, match=message):
        Loader(droid, **options)


def test_several_splits_are_refused_until_one_is_chosen(tmp_path):
    folder = sample(tmp_path / "toto", "toto", "--episodes", 10, "--steps", 2, "--picture-size", "16x16")
    with pytest.raises(UsageError, match='split="train"'):
        Loader(robospool.open(folder))
    train = robospool.open(folder, split="train")
    assert len(Loader(train)) == 2 * len(train)
