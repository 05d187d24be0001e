"""Chains of random edits, through every format, against the same edits made to plain lists."""

import os
import random

import pytest

import robospool
from support.edit_labels import assert_companions, assert_labels
from support.edit_model import CAMERA, Edit, assert_episode, first_model, with_amounts_of

TARGETS = ["lerobot", "lerobot", "lerobot-v2.1", "rlds", "hf", "hf-parquet"]
SEEDS = int(os.environ.get("ROBOSPOOL_EDIT_SEEDS", 6))
EDITS = 5

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return first_model(tmp_path_factory.mktemp("first"), is_labelled=True)


@pytest.fixture(scope="module")
def first_pixels(first):
    episodes = robospool.open(first.path)
    return {(one.index, moment): pixels for one in episodes for moment, pixels in enumerate(one[CAMERA])}


def assert_dataset(dataset, model, first_pixels):
    assert dataset.fps == model.fps
    assert {name: len(numbers) for name, numbers in dataset.splits.items()} == {
        name: len(episodes) for name, episodes in model.splits.items()
    }
    for name, episodes in model.splits.items():
        for number, steps in zip(dataset.splits[name], episodes, strict=True):
            assert dataset.lengths[number] == len(steps)
            assert_episode(dataset[number], steps, model, first_pixels if model.has_first_pixels else None)
            assert_labels(dataset[number], steps, model)
            assert dataset[number].metadata.get("grade") == steps[0].grade


@pytest.mark.parametrize("seed", range(SEEDS))
def test_views_and_what_they_write_follow_the_model(seed, first, first_pixels, tmp_path):
    rng = random.Random(seed)
    keeps_pixels = seed % 3 == 0
    history = [first]
    for number in range(EDITS):
        edit = Edit(rng, history, keeps_pixels)
        target = rng.choice(TARGETS[:3] if keeps_pixels else TARGETS)
        print("convert", *(source.path for source in edit.sources), "--to", target, edit.options)
        model = edit.write(tmp_path / str(number), target)
        assert_dataset(robospool.open([source.path for source in edit.sources], **edit.options), model, first_pixels)
        written = robospool.open(model.path)
        assert_dataset(written, model, first_pixels)
        assert list(written.splits) == list(model.splits)
        for name, episodes in model.splits.items() if target.startswith("lerobot") else ():
            root = model.path / name if len(model.splits) > 1 else model.path
            assert_companions(root, robospool.open(root), episodes)
        history.append(with_amounts_of(written, model))
    assert history[-1].has_first_pixels or not keeps_pixels
