"""The `datasets` library opens what we write from each family, with every value and picture in its place."""

import numpy as np
import pytest

from support import hf_tables as hf
from support.command import convert, sample

TARGETS = ["hf", "hf-parquet"]
RLDS_PATCHES = np.repeat([[255, 0, 0], [0, 255, 0], [0, 0, 255], [128, 128, 128]], 2, axis=0)
LEROBOT_PATCHES = [[255, 0, 0], [0, 255, 0], [0, 0, 255], [128, 128, 128], [200, 100, 50], [50, 100, 200]]


def assert_shows(picture, numbers, patches):
    """The reference pictures are a grid of 4 by 8: three bytes in black and white, and a row of colours."""
    height, width = picture.shape[:2]
    cells = picture[height // 8 :: height // 4, width // 16 :: width // 8].astype(int)
    assert np.packbits(cells[:3, :, 0] > 128, axis=1).ravel().tolist() == numbers
    np.testing.assert_allclose(cells[3, : len(patches)], patches, atol=8)


def steps_of(lengths, first=0):
    return np.array([(first + e, t) for e, length in enumerate(lengths) for t in range(length)]).T


def reference_values(k, episode, step, *shape):
    numbers = (1000 * k + 100 * episode + step)[:, None] + np.arange(np.prod(shape)) / 1024
    return numbers.reshape(-1, *shape)


@pytest.mark.parametrize("target", TARGETS)
def test_from_droid(reference, datasets_judge, tmp_path, target):
    written = convert(reference / "rlds/droid_like", tmp_path / "droid", "--to", target, "--fps", 15)
    columns = datasets_judge.call("datasets_reader.read", written)["train"]
    episode, step = steps_of([12, 7, 20, 1, 15, 9, 16])
    np.testing.assert_array_equal(columns["episode_index"], episode)
    np.testing.assert_array_equal(columns["frame_index"], step)
    np.testing.assert_array_equal(columns["timestamp"], np.float32(step / 15))
    np.testing.assert_array_equal(columns["action"], reference_values(0, episode, step, 7))
    np.testing.assert_array_equal(columns["is_first"], step == 0)
    assert columns["language_instruction"] == ["" if e == 4 else f"task {e % 3}" for e in episode]
    scenes = next(values for name, values in columns.items() if name.endswith("scene_id"))
    np.testing.assert_array_equal(scenes, 5_000_000_000 + episode)
    for camera, name in enumerate(["exterior_image_1_left", "exterior_image_2_left", "wrist_image_left"]):
        for picture, e, t in zip(columns[f"observation.images.{name}"], episode, step, strict=True):
            assert_shows(picture, [e, t, camera], RLDS_PATCHES)


@pytest.mark.parametrize("target", TARGETS)
def test_splits_of_toto(reference, datasets_judge, tmp_path, target):
    splits = datasets_judge.call(
        "datasets_reader.read", convert(reference / "rlds/toto_like", tmp_path / "toto", "--to", target)
    )
    assert list(splits) == ["train", "test"]
    for columns, (episode, step) in zip(
        splits.values(), [steps_of([10, 14, 6, 11, 8]), steps_of([9, 5], 5)], strict=True
    ):
        np.testing.assert_array_equal(columns["action.rotation_delta"], reference_values(1, episode, step, 3))
        for picture, e, t in zip(columns["observation.images.image"], episode, step, strict=True):
            assert_shows(picture, [e, t, 0], RLDS_PATCHES)


@pytest.mark.parametrize("target", TARGETS)
def test_every_rlds_feature(reference, datasets_judge, tmp_path, target):
    written = convert(reference / "rlds/every_feature", tmp_path / "every", "--to", target)
    columns = datasets_judge.call("datasets_reader.read", written)["train"]
    episode, step = steps_of([3, 1, 0, 4])
    np.testing.assert_array_equal(columns["episode_index"], episode)
    np.testing.assert_array_equal(columns["f64_bytes"].ravel(), 10 * episode + step + 0.1)
    np.testing.assert_array_equal(columns["ints.uint64"].ravel(), np.uint64(2**63 - 1 - (10 * episode + step)))
    assert [len(rows) for rows in columns["ragged"]] == step.tolist()
    assert [len(picture) for picture in columns["observation.images.any_size"]] == (32 + 8 * episode).tolist()
    assert set(np.unique(columns["observation.images.depth_u16"][0][:24])) == {1, 256 * 255 + 1}
    assert set(np.unique(columns["observation.images.depth_f32"][0][:24])) == {0.25, 255 / 64 + 0.25}
    for picture, e, t in zip(columns["observation.images.raw_pixels"], episode, step, strict=True):
        assert_shows(picture, [e, t, 8], RLDS_PATCHES)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("name", "lengths", "cameras"),
    [
        ("ur5e_v30", [23, 31, 12, 40, 17, 26], ["main", "secondary_0", "secondary_1", "secondary_2"]),
        ("mixed_v30", [10, 15, 7], ["front", "still"]),
        ("so100_v21", [14, 21, 9], ["top", "wrist"]),
    ],
)
def test_from_lerobot(reference, datasets_judge, tmp_path, target, name, lengths, cameras):
    columns = datasets_judge.call(
        "datasets_reader.read", convert(reference / "lerobot" / name, tmp_path / name, "--to", target)
    )["train"]
    episode, step = steps_of(lengths)
    action = (100 * episode + step)[:, None] + np.arange(columns["action"].shape[1]) / 64
    np.testing.assert_array_equal(columns["episode_index"], episode)
    np.testing.assert_array_equal(columns["action"], np.float32(action), strict=True)
    assert (columns["task"][0], columns["task"][lengths[0]]) == ("pick up the red cube", "open the drawer")
    for number, camera in enumerate(cameras):
        for picture, e, t in zip(columns[f"observation.images.{camera}"], episode, step, strict=True):
            assert_shows(picture, [e, t, 16 * number + (e + t + number) % 16], LEROBOT_PATCHES)


@pytest.mark.parametrize("by_way_of", ["lerobot", "rlds"])
@pytest.mark.parametrize(
    ("name", "target"), [("frames_like", "hf"), ("tactile_like", "hf"), ("hub_parquet", "hf-parquet")]
)
def test_there_and_back_is_what_the_library_wrote(reference, datasets_judge, tmp_path, name, target, by_way_of):
    source = reference / "hf" / name
    there = convert(source, tmp_path / "there", "--to", by_way_of, "--lossless", "--fps", 10)
    back = convert(there, tmp_path / name, "--to", target, "--lossless")
    original, returned = (datasets_judge.call("datasets_reader.features", path) for path in (source, back))
    assert list(returned.items()) == list(original.items())
    np.testing.assert_equal(
        *(datasets_judge.call("datasets_reader.read", path, encoded=True) for path in (source, back))
    )


@pytest.mark.parametrize("target", TARGETS)
def test_made_up_rows(datasets_judge, tmp_path, target):
    rows = hf.Rows()
    written = convert(
        hf.builder_cache(tmp_path / "source", rows), tmp_path / "copy", "--to", target, "--part-episodes", 1
    )
    columns = datasets_judge.call("datasets_reader.read", written)["train"]
    np.testing.assert_array_equal(columns["observation/touch"], rows.stacked(hf.numbers, (2, 4)), strict=True)
    np.testing.assert_array_equal(columns["frame"], rows.stacked(hf.pixels), strict=True)
    np.testing.assert_array_equal(columns["wrist"], rows.stacked(hf.pixels))


@pytest.mark.parametrize("like", ["droid", "frames", "tactile"])
def test_samples_load(datasets_judge, tmp_path, like):
    written = sample(tmp_path / like, like, "--to", "hf", "--episodes", 2, "--steps", 10, "--picture-size", "32x48")
    assert datasets_judge.call("datasets_reader.info", written)["train"]["rows"] > 0
