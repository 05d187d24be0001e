"""A recipe's `align`, against NumPy."""

import numpy as np
import pytest

import robospool
from support.command import convert
from support.episode_folders import film, recipe, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
TIMES = np.arange(175) / 70 + np.random.default_rng(0).uniform(0, 0.004, 175)
VALUES = np.c_[TIMES**2, TIMES]
STEPS = 0.25 + np.arange(20) / 10
STATE = "observation.state"


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    raw = tmp_path_factory.mktemp("raw")
    for take, order in enumerate(["ab", "ba"]):
        film(raw / f"{take}/wrist.mp4", 20)
        np.savetxt(raw / f"{take}/wrist_timestamps.txt", STEPS - 0.05)
        write_csv(raw / f"{take}/state.csv", time=TIMES, **{name: VALUES[:, "ab".index(name)] for name in order})
        write_csv(raw / f"{take}/action.csv", time=TIMES, x=TIMES)
    return raw


def aligned(raw, folder, policy, feature=STATE):
    return robospool.open(raw, recipe=recipe(folder, f'align = {{ "{feature}" = "{policy}" }}'))


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("hold", VALUES[np.searchsorted(TIMES, STEPS) - 1]),
        ("nearest", VALUES[abs(TIMES - STEPS[:, None]).argmin(axis=1)]),
        ("linear", np.c_[np.interp(STEPS, TIMES, TIMES**2), STEPS]),
    ],
)
def test_one_value_for_each_step(raw, policy, expected, tmp_path):
    for episode in aligned(raw, tmp_path, policy, "*.state"):
        np.testing.assert_allclose(episode[STATE], expected, atol=1e-7)
        np.testing.assert_array_equal(episode["action"][:, 0], TIMES[np.searchsorted(TIMES, STEPS) - 1])


def test_all_samples_since_the_step_before(raw, tmp_path):
    whole = aligned(raw, tmp_path, "all")
    options = ["--to", "lerobot", "--task", "a", "--recipe", tmp_path / "recipe.toml", "--trim", "5:"]
    for dataset, steps in [(whole, STEPS), (robospool.open(convert(raw, tmp_path / "out", *options)), STEPS[5:])]:
        for episode in dataset:
            for step, rows, offsets in zip(steps, episode[STATE], episode[f"{STATE}_offsets"], strict=True):
                own = np.logical_and(step - 0.1 < TIMES, step >= TIMES)
                np.testing.assert_allclose(rows, VALUES[own], rtol=1e-6)
                np.testing.assert_allclose(offsets, TIMES[own] - step, atol=1e-7)


@pytest.mark.parametrize(
    ("feature", "policy", "cause"),
    [
        ("action", "linear", "only a sensor's"),
        ("*.wrist", "all", "only numbers"),
        ("force", "linear", "no such feature"),
        (STATE, "cubic", "line 2.*no way to align"),
    ],
)
def test_mistakes(raw, feature, policy, cause, tmp_path):
    with pytest.raises(robospool.UsageError, match=cause):
        aligned(raw, tmp_path, policy, feature)
