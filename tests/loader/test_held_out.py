"""Held-out episodes never shape the statistics that a model is normalised by."""

import json

import numpy as np
import pytest

import robospool
from robospool import DataWarning, Loader, UsageError
from support.command import convert, run
from support.numbered import make

NORMALIZE = {"action": "min_max"}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """An action is [the episode's number, the step]."""
    return make(tmp_path_factory.mktemp("held-out") / "plain", range(10))


@pytest.fixture(scope="module")
def split(plain):
    return convert(plain, plain.parent / "split", "--make-split", "val=6:8", "--make-split", "unseen=8:")


def measured_range(dataset, **options):
    entry = Loader(dataset, 4, normalize=NORMALIZE, **options).stats[0]["features"]["action"]
    return entry["min"][0], entry["max"][0]


def test_a_validation_loader_goes_by_the_training_split(plain, split):
    rows = next(iter(Loader(robospool.open(split, split="val"), 8, normalize=NORMALIZE, shuffle=False)))
    np.testing.assert_allclose(rows["action"][:, 0], (np.repeat([6, 7], 4) - 2.5) / 2.5, atol=1e-6)
    whole = robospool.open(split)
    for dataset in [
        robospool.open(split, split="unseen"),
        robospool.open(split, split="val[1:]"),
        robospool.open(split, split="val", episodes=[1]),
        robospool.open(split, episodes=[6, 7]),
        robospool.open(whole, split="val"),
        robospool.open(robospool.open(split, split="val"), episodes=[0]),
        whole.select(whole.splits["val"]),
        robospool.open(plain, make_split="val=6:", split="val"),
        [(robospool.open(split, split="val"), 1), (robospool.open(plain), 1)],
    ]:
        assert measured_range(dataset) == (0, 5)


def test_the_training_split_is_seen_as_the_validation_split_is(plain, split):
    doubled = robospool.open(split, split="val").map(lambda episode: {"action": 2 * episode["action"]})
    assert measured_range(doubled) == (0, 10)
    assert measured_range(robospool.open(split, split="val", where='task != "task 5"')) == (0, 4)
    assert measured_range(robospool.open(plain, make_split="val=6:", split="val", drop_episodes=[0])) == (1, 5)


def test_other_datasets_go_by_their_own(plain, split, tmp_path):
    assert measured_range(robospool.open(split, split="train[:2]")) == (0, 1)
    assert measured_range(robospool.open(split, split="train[1:]")) == (1, 5)
    assert measured_range(robospool.open(split, split="train[:1]+train[5:]")) == (0, 5)
    assert measured_range(robospool.open(split, split="all")) == (0, 9)
    assert measured_range(robospool.open(plain, make_split=["left=:4", "right=4:"], split="right")) == (4, 9)


def test_where_the_training_data_is_not_known_statistics_must_be_given(plain, split):
    val = robospool.open(split, split="val")
    stats = Loader(robospool.open(split, split="train"), normalize=NORMALIZE).stats
    for dataset, cause in [
        (val.filter(lambda episode: episode.index > 0), "filter"),
        (robospool.open(split, split="val", edits=[{"episode": 0, "start": 1}]), "edits"),
        (robospool.open(plain, split="train[80%:]"), r"train\[80%:\] may be held out"),
        (robospool.open(plain, split="train[2:3]+train[7:8]"), "may be held out"),
        (robospool.open(plain, make_split="test=:", split="test"), "no training split"),
    ]:
        with pytest.raises(UsageError, match=f"(?s){cause}.*stats=train_loader.stats"):
            measured_range(dataset)
        assert measured_range(dataset, stats=stats) == (0, 5)


def test_stats_pools_splits_only_when_asked(plain, split):
    with pytest.warns(DataWarning, match="only train is measured"):
        assert robospool.stats(split)["action"]["max"][0] == 5
    with pytest.warns(DataWarning, match="only train is measured"):
        assert robospool.export_stats(robospool.open(split), "octo")["num_trajectories"] == 6
    assert json.loads(run("stats", split, "--json").stdout)["episodes"] == 6
    assert robospool.stats(split, split="all")["action"]["max"][0] == 9
    assert robospool.stats(split, split="val")["action"]["min"][0] == 6
    with pytest.raises(UsageError, match="left, right, and none is named train"):
        robospool.stats(plain, make_split=["left=:4", "right=4:"])
