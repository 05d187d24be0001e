"""What a batch holds: windows, pictures and normalisation."""

import gc
import json

import numpy as np
import pytest
from PIL import Image

import robospool
from robospool import Loader, UsageError, _core
from support.command import convert, run, sample
from support.loading import MODES, assert_same, epoch_of, joined, read_in_order, small_buffers

WRIST = "observation.images.wrist_image_left"


@pytest.mark.parametrize("shuffle", MODES)
def test_windows_repeat_the_ends_and_mark_them(dataset, shuffle):
    windows = {"action": range(-2, 30), dataset.cameras[0]: [0, -3, 1, 0], "task": [1]}
    rows = joined(Loader(dataset, 16, windows=windows, features=[], **small_buffers(shuffle)))
    for name, offsets in windows.items():
        np.testing.assert_array_equal(rows[name], read_in_order(dataset, name, rows, offsets))
        wanted = rows["frame_index"][:, None] + list(offsets)
        outside = (wanted < 0) | (wanted >= dataset.lengths[rows["episode_index"], None])
        np.testing.assert_array_equal(rows[f"{name}_is_pad"], outside, strict=True)


def test_episode_features_and_stored_names_may_be_asked_for(droid):
    path = "episode_metadata.file_path"
    rows = joined(Loader(droid, 16, features=[path], windows={droid.features[WRIST].stored_as: [0]}))
    assert list(rows) == [path, WRIST, f"{WRIST}_is_pad", "task", "episode_index", "frame_index"]
    assert rows[path].tolist() == [droid[episode].metadata[path] for episode in rows["episode_index"]]


@pytest.mark.parametrize("codec", ["h264", "hevc", "av1", "png", "jpeg"])
def test_random_access_equals_sequential_decoding(made, tmp_path, codec):
    to = "rlds" if codec == "jpeg" else "lerobot"
    options = ("--keep", WRIST, "--episodes", "0:3", "--resize", "64x64", "--fps", 15, "--gop", 9, "--recipe", "none")
    dataset = robospool.open(convert(made["rlds"], tmp_path / codec, "--to", to, "--codec", codec, *options))
    assert dataset.features[WRIST].coding == codec
    for shuffle in (True, "block"):
        rows = joined(Loader(dataset, 5, shuffle=shuffle))
        np.testing.assert_array_equal(rows[WRIST], read_in_order(dataset, WRIST, rows))


@pytest.mark.parametrize(("size", "inner"), [((20, 20), (13, 20)), ((16, 64), (16, 24)), ((64, 96), (64, 96))])
def test_resizing_stretches_or_pads(dataset, size, inner):
    camera = dataset.cameras[0]

    def pictures(**options):
        return next(iter(Loader(dataset, 6, features=[camera], **options)))[camera]

    stretched = pictures(resize=size)
    expected = [Image.fromarray(one).resize(size[::-1], Image.Resampling.BILINEAR) for one in pictures()]
    assert np.abs(stretched.astype(int) - np.stack(expected)).mean() < 4
    top, left = (size[0] - inner[0]) // 2, (size[1] - inner[1]) // 2
    framed = np.zeros_like(stretched)
    framed[:, top : top + inner[0], left : left + inner[1]] = pictures(resize=inner)
    np.testing.assert_array_equal(pictures(resize=size, resize_mode="pad"), framed)


def test_a_crop_is_random_by_sample_and_steady_over_a_window(droid):
    def pictures(**options):
        return joined(Loader(droid, 16, features=[], windows={WRIST: [0, 1]}, **options))[WRIST]

    whole, places = pictures(), set()
    for frames, cropped in zip(whole, pictures(crop=(30, 45)), strict=True):
        fits = [
            (y, x) for y in range(3) for x in range(4) if np.array_equal(frames[:, y : y + 30, x : x + 45], cropped)
        ]
        assert fits
        places.update(fits)
    assert len(places) == 12
    np.testing.assert_array_equal(pictures(crop=(30, 44), crop_mode="center"), whole[:, :, 1:31, 2:46])


@pytest.mark.parametrize("options", [{}, {"crop": (9, 35)}, {"resize": (70, 70), "resize_mode": "pad"}])
def test_channels_first_has_the_same_pixels(ur5e, options):
    camera = ur5e.cameras[0]
    last, first = (joined(Loader(ur5e, 16, features=[camera], layout=one, **options))[camera] for one in ("HWC", "CHW"))
    np.testing.assert_array_equal(first, last.transpose(0, 3, 1, 2))


def test_arrays_own_their_memory(droid):
    loader = Loader(droid, 11, resize=(128, 128))
    copies = [{name: array.copy() for name, array in batch.items()} for batch in loader]
    kept = epoch_of(loader)
    for batch in loader:
        for name in [*droid.cameras, "action"]:
            assert batch[name].flags.c_contiguous and batch[name].ctypes.data % 64 == 0
            assert np.shares_memory(np.from_dlpack(batch[name]), batch[name])
            batch[name][:] = 0
    assert_same(epoch_of(loader), copies)
    del loader
    gc.collect()
    assert_same(kept, copies)


def test_any_list_of_steps_can_be_gathered(ur5e):
    camera = ur5e.cameras[1]
    gatherer = _core.Gatherer(ur5e._core, json.dumps({"windows": {camera: [-1, 0]}}), -1)
    rows = gatherer.gather([5, 0, 5, 2], [9, 22, 9, 0], 2)
    assert rows["frame_index"].tolist() == [9, 22, 9, 0]
    np.testing.assert_array_equal(rows[camera], read_in_order(ur5e, camera, rows, [-1, 0]))
    assert gatherer.gather([], [], 1)[camera].shape == (0, 2, 32, 48, 3)
    for episode, step in [(6, 0), (-1, 0), (2, 1), (0, -1)]:
        with pytest.raises(UsageError, match="there is no"):
            gatherer.gather([episode], [step], 1)


@pytest.mark.parametrize("method", ["mean_std", "min_max", "quantile"])
def test_normalising_and_its_inverse(made, droid, method):
    plain = joined(Loader(droid, 16, windows={"action": range(3)}))
    methods = {"action": method, "discount": method}
    loader = Loader(droid, 16, windows={"action": range(3)}, normalize=methods)
    rows = joined(loader)

    values = plain["action"][:, 0]
    low, high = np.quantile(values, [0, 1] if method == "min_max" else [0.01, 0.99], axis=0)
    centre, spread = (values.mean(0), values.std(0)) if method == "mean_std" else ((low + high) / 2, (high - low) / 2)
    assert rows["action"].dtype == np.float32
    np.testing.assert_allclose(
        rows["action"], (plain["action"] - centre) / np.where(spread > 1e-8, spread, 1), atol=1e-5
    )
    assert np.ptp(plain["discount"]) == 0 and not rows["discount"].any()
    for name in methods:
        np.testing.assert_allclose(loader.denormalize(name, rows[name]), plain[name], atol=1e-5)
        np.testing.assert_allclose(loader.normalize(name, plain[name][0]), rows[name][0], atol=1e-5)

    stats = json.loads(run("stats", made["rlds"], "--json").stdout)
    given = joined(Loader(droid, 16, windows={"action": range(3)}, normalize=methods, stats=stats))
    np.testing.assert_array_equal(given["action"], rows["action"])


def test_views_apply_beneath_the_loader(tmp_path):
    folder = sample(tmp_path / "d", "ur5e", "--episodes", 3, "--steps", 9, "--picture-size", "32x48")
    dataset = robospool.open(folder, episodes=[2, 0], trim="2:8", resize=(16, 16), rename={"action": "command"})
    rows = joined(Loader(dataset, 5, shuffle="block"))
    assert len(rows["task"]) == 12
    for name in ["command", *dataset.cameras]:
        np.testing.assert_array_equal(rows[name], read_in_order(dataset, name, rows))
