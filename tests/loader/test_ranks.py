"""Where a loader finds its rank, and resuming on other ranks or other data."""

import json
import multiprocessing
import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import robospool
from robospool import Loader, UsageError
from support.command import convert
from support.loading import MODES, assert_same, epoch_of, joined, small_buffers, steps_in, steps_of
from support.numbered import make


def launch(monkeypatch, rank, world_size):
    monkeypatch.setenv("RANK", str(rank))
    monkeypatch.setenv("WORLD_SIZE", str(world_size))


def test_the_rank_is_the_launchers_unless_it_is_given(droid, monkeypatch):
    def loader(**options):
        return Loader(droid, 8, features=[], **options)

    whole, shares = list(loader()), [list(loader(rank=rank, world_size=3)) for rank in range(3)]
    launched = []
    for rank in range(3):
        launch(monkeypatch, rank, 3)
        launched.append(loader())
    for one, share in zip(launched, shares, strict=True):
        assert_same(one, share)
    assert_same(loader(world_size=1), whole)
    assert_same(loader(world_size=3), shares[2])
    assert_same(loader(rank=1), shares[1])
    with pytest.raises(UsageError, match="3 processes were launched: give rank"):
        loader(world_size=4)
    launch(monkeypatch, "first", 3)
    with pytest.raises(UsageError, match=r"\$RANK"):
        loader()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_loader_made_before_its_ranks_takes_the_rank_of_each(droid, monkeypatch):
    loader = Loader(droid, 8, features=[])

    def train(rank):
        launch(monkeypatch, rank, 2)
        expected = Loader(droid, 8, features=[], rank=rank, world_size=2)
        for epoch in range(2):
            assert_same(loader, epoch_of(expected, epoch))

    for rank in range(2):
        child = multiprocessing.get_context("fork").Process(target=train, args=[rank], daemon=True)
        child.start()
        child.join(60)
        assert child.exitcode == 0
    assert loader.epoch == 0


def ranks_of(dataset, world_size, shuffle, total=12, **options):
    options |= {"features": dataset.cameras[:1], "crop": (4, 4), "threads": 1, **small_buffers(shuffle)}
    if shuffle == "block":
        options["shuffle_memory"] = 6000
    return [Loader(dataset, total // world_size, rank=i, world_size=world_size, **options) for i in range(world_size)]


def global_batches(loaders, count=None):
    return [joined(step) for step in zip(*(list(islice(loader, count)) for loader in loaders), strict=True)]


def resumed(loaders, state):
    for loader in loaders:
        loader.load_state_dict(json.loads(json.dumps(state)))
    return loaders


@pytest.mark.parametrize("shuffle", MODES)
@pytest.mark.parametrize("options", [{}, {"drop_last": True}, {"epoch_steps": 100}])
@pytest.mark.parametrize("sizes", [(1, 4, 2), (4, 1, 3), (2, 3, 2)])
def test_other_ranks_go_on_with_the_same_global_batches(ur5e, shuffle, options, sizes):
    first, second, third = (ranks_of(ur5e, size, shuffle, **options) for size in sizes)
    expected = global_batches(ranks_of(ur5e, sizes[0], shuffle, **options))
    given = global_batches(first, 2)
    given += global_batches(resumed(second, first[-1].state_dict()), 3)
    given += global_batches(resumed(third, second[0].state_dict()))
    assert_same(given, expected)
    fresh = ranks_of(ur5e, sizes[2], shuffle, **options)
    assert_same(third[0], epoch_of(fresh[0], 1))


def test_every_rank_has_a_last_batch_where_samples_are_too_few(ur5e):
    (lone,), six = ranks_of(ur5e, 1, True), ranks_of(ur5e, 6, True)
    before = global_batches([lone], 1)
    after = global_batches(resumed(six, lone.state_dict()))
    assert [len(batch["task"]) for batch in after] == [12] * 5 + [6]
    assert sorted(set(steps_in(before + after))) == steps_of(ur5e)


def test_what_other_ranks_cannot_go_on_with_is_refused(droid, ur5e):
    with pytest.raises(UsageError, match="Keep their product at 12"):
        resumed(ranks_of(ur5e, 2, True, total=24), ranks_of(ur5e, 3, True)[0].state_dict())
    with pytest.raises(UsageError, match="resumes only with its world_size, 1"):
        resumed(ranks_of(droid, 2, "stream"), ranks_of(droid, 1, "stream")[0].state_dict())
    stored = sum(file.stat().st_size for file in Path(ur5e.paths[0]).rglob("*.mp4"))
    four = ranks_of(ur5e, 4, "stream")
    next(iter(four[0]))
    with pytest.raises(UsageError, match="streams for several"):
        resumed(ranks_of(ur5e, 1, "stream", memory=2 * stored), four[0].state_dict())


@pytest.mark.parametrize("shuffle", [True, "stream"])
def test_a_state_refuses_other_episodes_of_the_same_lengths(tmp_path, shuffle):
    def loader(dataset):
        return Loader(dataset, 4, features=[], shuffle=shuffle)

    path = make(tmp_path / "a", range(20))
    dataset = robospool.open(path, split="train[:50%]")
    state = loader(dataset).state_dict()
    for other, message in [
        (robospool.open(make(tmp_path / "b", [*range(9), 50])), ""),
        (robospool.open(path, split="train[50%:]"), "other numbers"),
        (dataset.select([0, 1, 2, 3, 8, 5, 6, 7, 4, 9]), "other episodes"),
    ]:
        with pytest.raises(UsageError, match=f"other data.*{message}"):
            loader(other).load_state_dict(state)
    with pytest.raises(UsageError, match="data cannot be"):
        loader(dataset).load_state_dict(state | {"data": None})


def test_a_stream_refuses_the_same_episodes_in_other_files(tmp_path):
    path = make(tmp_path / "a", range(5))
    one, many = (convert(path, tmp_path / f"{size}", "--to", "rlds", "--part-episodes", size) for size in (5, 2))
    state = Loader(robospool.open(one), shuffle="stream").state_dict()
    with pytest.raises(UsageError, match="other episodes or files"):
        Loader(robospool.open(many), shuffle="stream").load_state_dict(state)


def test_a_state_resumes_on_the_same_data_elsewhere(tmp_path):
    def noisy(dataset):
        return dataset.map(lambda episode: {"observation.state": np.random.default_rng().random(len(episode))})

    path = make(tmp_path / "a", range(5))
    loader = Loader(noisy(robospool.open(path)), 4)
    batches = iter(loader)
    next(batches)
    state, rest = loader.state_dict(), steps_in(batches)
    for copy in (shutil.copytree(path, tmp_path / "moved"), convert(path, tmp_path / "rlds", "--to", "rlds")):
        (again,) = resumed([Loader(noisy(robospool.open(copy)), 4)], state)
        assert steps_in(again) == rest
