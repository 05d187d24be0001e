"""The Loader's batches in PyTorch."""

import numpy as np
import pytest

import robospool
from support.command import sample
from support.loading import assert_same, epoch_of, joined, read_in_order, steps_in, steps_of


@pytest.fixture(scope="module")
def ur5e(tmp_path_factory):
    return sample(
        tmp_path_factory.mktemp("torch") / "ur5e", "ur5e", "--episodes", 3, "--steps", 9, "--picture-size", "32x48"
    )


@pytest.fixture(scope="module")
def droid(tmp_path_factory):
    size = ("--episodes", 5, "--steps", 7, "--picture-size", "16x16", "--part-episodes", 1)
    return sample(tmp_path_factory.mktemp("torch") / "droid", "droid", *size)


def expected(path, epoch, **options):
    loader = robospool.Loader(robospool.open(path), 4, features=["action"], **options)
    return [steps_in([batch]) for batch in epoch_of(loader, epoch)]


def test_batches_pass_to_torch_without_a_copy(lerobot_judge, ur5e):
    copied, shared = lerobot_judge.call("torch_loader.copied_by_torch", str(ur5e))
    assert copied == [] and shared > 8


@pytest.mark.parametrize(("context", "is_lerobot"), [("fork", False), ("fork", True), ("spawn", True)])
def test_workers_fill_one_cache(lerobot_judge, ur5e, context, is_lerobot):
    assert lerobot_judge.call("torch_loader.cache_after_workers", str(ur5e), context, is_lerobot) == (3 * 9 * 4, 0)


@pytest.mark.parametrize("gives_rank", [False, True])
def test_loaders_made_in_workers_share_an_epoch(lerobot_judge, ur5e, gives_rank):
    dataset = robospool.open(ur5e)
    camera = dataset.cameras[0]
    rows = joined(lerobot_judge.call("torch_loader.through_workers", str(ur5e), camera, gives_rank))
    assert sorted(steps_in([rows])) == steps_of(dataset)
    np.testing.assert_array_equal(rows[camera], read_in_order(dataset, camera, rows))


FORKED = {"num_workers": 2, "multiprocessing_context": "fork"}


@pytest.mark.parametrize(
    ("options", "how"),
    [
        ({}, {}),
        ({}, FORKED),
        ({"rank": 1, "world_size": 2}, FORKED | {"persistent_workers": True}),
        ({}, {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True}),
        ({"shuffle": "block", "shuffle_memory": 2500}, FORKED | {"num_workers": 3}),
        ({"shuffle": "stream", "shuffle_memory": 1}, FORKED),
        ({"shuffle": "stream", "shuffle_memory": 1, "epoch_steps": 150, "world_size": 5, "rank": 4}, FORKED),
    ],
)
def test_a_dataloader_gives_the_loaders_own_batches_in_every_epoch(lerobot_judge, droid, options, how):
    epoch, passes = lerobot_judge.call("torch_loader.passes", str(droid), options, **how)
    assert (epoch, passes) == (2, [expected(droid, epoch, **options) for epoch in (0, 1, 7, 8)])


def test_workers_of_a_fork_server_follow_the_loader(lerobot_judge, droid):
    assert lerobot_judge.call("torch_loader.started_afresh", str(droid), "forkserver") == (expected(droid, 7), 8)


def test_a_state_does_not_guess_how_far_the_loop_has_got(lerobot_judge, droid):
    assert "state_dict(batches=N)" in lerobot_judge.call("torch_loader.refusal_of_a_state_without_a_count", str(droid))


def test_workers_that_go_round_by_themselves_agree_on_the_epochs(lerobot_judge, ur5e):
    epochs = lerobot_judge.call("torch_loader.endless", str(ur5e), 40)
    for epoch in range(4):
        assert sorted(epochs[epoch]) == sorted(expected(ur5e, epoch))


def test_each_worker_may_keep_its_own_state(lerobot_judge, droid):
    passes = lerobot_judge.call("torch_loader.resumed_by_each_worker", str(droid))
    assert passes == (expected(droid, 5), expected(droid, 6))


def test_the_rank_is_that_of_the_process_group(lerobot_judge, droid, tmp_path):
    ranks = lerobot_judge.call("torch_loader.in_a_process_group", str(droid), str(tmp_path / "store"))
    assert ranks == {rank: [expected(droid, epoch, rank=rank, world_size=2) for epoch in (0, 1)] for rank in (0, 1)}


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_draw_the_same_candidates_goals_and_augmentation(lerobot_judge, droid, context):
    dataset = robospool.open(droid)
    options = {"choose": {"view": dataset.cameras}, "goal": ["view"], "resize": {"view": (8, 8), "*": (4, 4)}}
    options |= {"augment": {"*": {"crop_area": [0.5, 1], "hue": 0.2}}}
    batches = lerobot_judge.call("torch_loader.drawn_by_workers", str(droid), options, context)
    assert_same(batches, list(robospool.Loader(dataset, 4, features=["action"], **options)))
