"""Crops, flips, turns and resizes against NumPy, and the cameras that are never blended or coded with loss."""

import random

import numpy as np
import pytest

import robospool
from support.command import convert, run
from support.videos import CAMERA, all_pictures, assert_close, filmed

LABELS = "observation.images.segmentation"
DEPTH = "observation.images.depth"
RANDOM = np.random.default_rng(0)
VALUES = {
    CAMERA: RANDOM.integers(0, 256, (3, 18, 26, 3), np.uint8),
    LABELS: RANDOM.choice(np.uint8([0, 7, 200]), (3, 18, 26, 3)),
    DEPTH: RANDOM.integers(0, 5000, (3, 18, 26, 1), np.uint16),
}


@pytest.fixture(scope="module")
def lossless(tmp_path_factory):
    path = tmp_path_factory.mktemp("pictures") / "source"
    features = {name: ("depth" if name == DEPTH else "image", value.shape[1:]) for name, value in VALUES.items()}
    with robospool.Writer(path, fps=10, features=features, format="rlds") as writer:
        writer.add_episode(VALUES, task="look")
    return path


def nearest(pictures, height, width):
    def positions(size, count):
        return (2 * np.arange(count) + 1) * size // (2 * count)

    return pictures[:, positions(pictures.shape[1], height)][:, :, positions(pictures.shape[2], width)]


def random_edit(choose, height, width):
    """Options, and the function that NumPy would apply."""
    top, left = choose.randrange(height // 2), choose.randrange(width // 2)
    rows, columns = choose.randint(2, height - top), choose.randint(2, width - left)
    crops, flips = choose.random() < 0.6, choose.sample(["vertical", "horizontal"], choose.randrange(3))
    turns = choose.randrange(4)
    options = {
        "crop": [f"{top},{left},{rows}x{columns}"] * crops,
        "flip": flips,
        "rotate": [str(90 * turns)] * (turns > 0),
    }

    def edit(pictures):
        if crops:
            pictures = pictures[:, top : top + rows, left : left + columns]
        return np.rot90(np.flip(pictures, [1 if flip == "vertical" else 2 for flip in flips]), -turns, (1, 2))

    return options, edit


@pytest.mark.parametrize("seed", range(25))
def test_edits_of_lossless_pictures_are_exact(lossless, seed):
    options, edit = random_edit(random.Random(seed), 18, 26)
    episode = robospool.open(lossless, **options)[0]
    resized = robospool.open(lossless, resize="11x30", **options)[0]
    for name, value in VALUES.items():
        np.testing.assert_array_equal(episode[name], edit(value))
        if name != CAMERA:
            np.testing.assert_array_equal(resized[name], nearest(edit(value), 11, 30))


@pytest.mark.parametrize("target", ["lerobot", "rlds"])
def test_edits_of_video_and_jpeg_are_those_of_the_decoded_pictures(tmp_path, target):
    source = filmed(tmp_path / "source", episodes=1, steps=3, format=target)
    (whole,) = all_pictures(source)
    for seed in range(12):
        options, edit = random_edit(random.Random(seed), 64, 96)
        np.testing.assert_array_equal(all_pictures(source, **options)[0], edit(whole))
        assert_close(all_pictures(source, resize="20x24", **options)[0], nearest(edit(whole), 20, 24))
        output = tmp_path / str(seed)
        robospool.convert(source, output, **options)
        assert_close(all_pictures(output)[0], edit(whole))


def test_a_padded_resize_keeps_the_aspect_ratio(lossless):
    labels = robospool.open(lossless, rotate="90", resize="52x52", resize_mode="pad")[0][LABELS]
    expected = np.rot90(VALUES[LABELS], -1, (1, 2)).repeat(2, 1).repeat(2, 2)
    np.testing.assert_array_equal(labels, np.pad(expected, [(0, 0), (0, 0), (8, 8), (0, 0)]))


def test_globs_choose_cameras_for_a_job_and_the_loader(lossless, tmp_path):
    output = convert(lossless, tmp_path / "output", "--flip", "*top=vertical", "--swap-channels", "*")
    edited = robospool.open(lossless, flip="*top=vertical", swap_channels="*")
    for found in (robospool.open(output)[0], next(iter(robospool.Loader(edited, 3, shuffle=False)))):
        np.testing.assert_array_equal(found[CAMERA], VALUES[CAMERA][:, ::-1, :, ::-1])
        np.testing.assert_array_equal(found[LABELS], VALUES[LABELS][..., ::-1])
        np.testing.assert_array_equal(found[DEPTH], VALUES[DEPTH])


def test_recipes_have_the_same_edits(lossless, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f'[[feature]]\nname = "{CAMERA}"\ncrop = "2,4,10x12"\nflip = "vertical"\nrotate = 270\n')
    expected = np.rot90(VALUES[CAMERA][:, 2:12, 4:16][:, ::-1], 1, (1, 2))
    np.testing.assert_array_equal(robospool.open(lossless, recipe=recipe)[0][CAMERA], expected)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--flip", "wrist*=vertical", "matches no camera"),
        ("--flip", "up", "vertical or horizontal"),
        ("--rotate", "45", "90, 180 or 270"),
        ("--crop", "10,0,9x26", "reaches outside"),
        ("--crop", "8x8", "not a crop"),
        ("--swap-channels", "*depth", "no red and blue"),
    ],
)
def test_bad_edits_are_refused(lossless, tmp_path, option, value, cause):
    assert cause in run("convert", lossless, "-o", tmp_path / "output", option, value, status=2).stderr


def test_edits_that_cancel_out_leave_video_to_be_copied(tmp_path):
    undone = ["--flip", "vertical", "--flip", "horizontal", "--rotate", 180, "--crop", "0,0,64x96"]
    assert "copied" in run("convert", filmed(tmp_path / "source"), "-o", tmp_path / "output", *undone).stdout


@pytest.mark.parametrize(
    "options", [[], ["--codec", "h264"], ["--codec", "observation.*=jpeg"], ["--crf", 30]], ids=str
)
def test_labels_and_depth_stay_exact(lossless, tmp_path, options):
    episode = robospool.open(convert(lossless, tmp_path / "output", "--to", "lerobot", *options))[0]
    assert not np.array_equal(episode[CAMERA], VALUES[CAMERA])
    for name in (LABELS, DEPTH):
        np.testing.assert_array_equal(episode[name], VALUES[name])


def test_labels_that_are_named_are_coded_once_and_never_again(lossless, tmp_path):
    coded = convert(lossless, tmp_path / "coded", "--to", "lerobot", "--codec", "*segmentation=h264")
    labels = robospool.open(coded)[0][LABELS]
    assert not np.array_equal(labels, VALUES[LABELS])
    for target in ("lerobot-v2.1", "rlds"):
        output = convert(coded, tmp_path / target, "--to", target, "--trim", "1:")
        np.testing.assert_array_equal(robospool.open(output)[0][LABELS], labels[1:])


def test_the_loader_never_blends_labels(lossless):
    batch = next(iter(robospool.Loader(robospool.open(lossless), 3, shuffle=False, resize=(10, 40))))
    np.testing.assert_array_equal(batch[LABELS], nearest(VALUES[LABELS], 10, 40))
    assert not np.array_equal(batch[CAMERA], nearest(VALUES[CAMERA], 10, 40))
