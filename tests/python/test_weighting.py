"""The arithmetic of robospool-train's mixtures, which needs no lerobot."""

from collections import Counter

import numpy as np
import pytest

from robospool._lerobot.mixture import Part, WeightedSampler
from robospool._lerobot.running_stats import QUANTILES, RunningStats, pooled
from support.plain_lerobot import numpy_statistics


def running_stats_of(values, pieces):
    running = RunningStats(values.shape[-1])
    for piece in np.array_split(values, pieces):
        running.add(piece)
    return running


def test_running_statistics_equal_numpy():
    values = 1e4 + np.random.default_rng(0).normal(size=(50, 2, 3))
    values[3, 0], values[7, 1, 2] = np.nan, np.inf
    found = pooled([running_stats_of(values, 60)], [1])
    for figure, expected in numpy_statistics(values).items():
        np.testing.assert_allclose(found[figure], expected, rtol=1e-11, err_msg=figure)


def test_large_parts_are_pooled_by_their_shares():
    random = np.random.default_rng(0)
    large, small = np.sort(random.normal(size=(600_000, 2)), axis=0), 3 + random.normal(size=(20_000, 2))
    parts = [running_stats_of(large, 40), running_stats_of(small, 3)]
    assert parts[0].sample().size < large.size
    found, drawn = pooled(parts, [0.6, 0.4]), np.concatenate([large, *[small] * 20])
    np.testing.assert_allclose([found["mean"], found["std"]], [drawn.mean(0), drawn.std(0)])
    for figure, share in QUANTILES.items():
        np.testing.assert_allclose((drawn <= found[figure]).mean(0), share, atol=2e-3)


@pytest.mark.parametrize("seed", range(20))
def test_each_source_gives_its_share_and_goes_round_its_steps(seed):
    random = np.random.default_rng(seed)
    lengths, weights = random.integers(8, 40, size=9), random.uniform(1, 9, size=3)
    ends, shares = np.cumsum(lengths), weights / weights.sum()
    parts = [Part("", range(3 * number, 3 * number + 3), share) for number, share in enumerate(shares)]
    chosen = [0, 2, 3, 6, 7, 8]
    steps = [
        {step for one in part.episodes if one in chosen for step in range(ends[one] - lengths[one] + 1, ends[one] - 2)}
        for part in parts
    ]

    def make_sampler():
        return WeightedSampler(parts, ends - lengths, ends, chosen, 1, 2, seed=seed)

    sampler, times = make_sampler(), Counter()
    for epoch in range(5):
        order = list(sampler)
        times.update(order)
        assert len(order) == len(sampler) == sum(map(len, steps)) and set(order) <= set().union(*steps)
        for own, share in zip(steps, shares, strict=True):
            assert abs(sum(step in own for step in order) - share * len(order)) <= 1
            assert np.ptp([times[step] for step in own]) <= 1
        resumed = make_sampler()
        resumed.load_state_dict({"epoch": epoch, "start_index": 5})
        assert list(resumed) == order[5:]
