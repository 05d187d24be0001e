"""Resized and coloured pictures against Pillow's antialiased bilinear filter and the matrices' own definitions."""

import json

import numpy as np
import pytest
from PIL import Image

import robospool
from support.loading import joined
from support.videos import ffmpeg

CAMERA = "observation.images.top"
# The shares of red and of blue in luma.
MATRICES = {"smpte170m": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020nc": (0.2627, 0.0593)}
SUBSAMPLING = {"yuv420p": (2, 2), "yuv422p": (1, 2), "yuv444p": (1, 1)}


def loaded(path, **options):
    """The first picture, which must be the same in both layouts."""

    def first(layout):
        loader = robospool.Loader(robospool.open(path), 1, shuffle=False, layout=layout, **options)
        return joined(loader)[CAMERA][0]

    picture = first("HWC")
    np.testing.assert_array_equal(np.moveaxis(first("CHW"), 0, -1), picture)
    return picture


def resized(planes, size, share=(1, 1)):
    """Without rounding. `share` is the part of each side that the picture covers."""
    box = (0, 0, planes.shape[1] * share[1], planes.shape[0] * share[0])
    images = (Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(np.atleast_3d(planes), -1, 0))
    return np.stack([image.resize(size[::-1], Image.Resampling.BILINEAR, box) for image in images], -1)


def stored(path, picture):
    with robospool.Writer(path, fps=10, features={CAMERA: ("image", picture.shape)}) as writer:
        writer.add_episode({CAMERA: [picture]}, task="look")
    return path


def take_in(path):
    """A folder for one episode of two steps, which lacks only its camera."""
    take = path / "take_0"
    take.mkdir()
    (take / "action.csv").write_text("a,b\n0,1\n1,2\n")
    (take / "meta.json").write_text(json.dumps({"task": "look", "fps": 10}))
    return take


def filmed_planes(path, size, pixel_format, matrix="smpte170m", levels="tv", samples=(0, 256)):
    """Noise in every plane, coded without loss."""
    random = np.random.default_rng(0)
    chroma = [-(-side // step) for side, step in zip(size, SUBSAMPLING[pixel_format], strict=True)]
    planes = [random.integers(*samples, shape, np.uint8) for shape in (size, chroma, chroma)]
    raw = path / "planes"
    raw.write_bytes(2 * b"".join(plane.tobytes() for plane in planes))
    tags = ("-pix_fmt", pixel_format, "-colorspace", matrix, "-color_range", levels)
    source = ("-f", "rawvideo", "-s", f"{size[1]}x{size[0]}", "-r", 10, *tags, "-i", raw)
    ffmpeg(*source, "-c:v", "libvpx-vp9", "-lossless", 1, *tags, take_in(path) / "top.mp4")
    raw.unlink()
    return planes


def coloured(y, u, v, matrix, levels):
    red, blue = MATRICES[matrix]
    y, u, v = y.astype(float), u - 128.0, v - 128.0
    if levels == "tv":
        y, u, v = (y - 16) * 255 / 219, u * 255 / 224, v * 255 / 224
    r, b = y + 2 * (1 - red) * v, y + 2 * (1 - blue) * u
    return np.clip(np.dstack([r, (y - red * r - blue * b) / (1 - red - blue), b]), 0, 255)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_noise_is_resized_as_by_pillow(tmp_path, channels):
    picture = np.random.default_rng(0).integers(0, 256, (97, 131, channels), np.uint8)
    path = stored(tmp_path / "d", picture)
    for size in [(45, 46), (33, 65), (97, 50), (40, 131), (224, 224), (120, 31), (2, 3), (7, 1000)]:
        error = loaded(path, resize=size) - resized(picture, size)
        assert np.abs(error).max() < 1.2, size
        assert error.size < 1000 or abs(error.mean()) < 0.1, size


def test_flat_pictures_stay_flat_and_fine_stripes_turn_grey(tmp_path):
    picture = np.zeros((192, 192, 3), np.uint8)
    picture[..., 0], picture[::2, :, 1], picture[:, ::2, 2] = 255, 254, 254
    path = stored(tmp_path / "d", picture)
    for size in [(48, 48), (67, 67), (3, 3)]:
        found = loaded(path, resize=size).astype(int)
        assert (found[..., 0] == 255).all()
        assert np.abs(found[1:-1, 1:-1, 1:] - 127).max() <= 16
    assert np.abs(loaded(path, resize=(1, 1)).astype(int) - [255, 127, 127]).max() <= 2


@pytest.mark.parametrize(
    ("size", "pixel_format", "matrix", "levels"),
    [
        *(((66, 98), "yuv420p", matrix, levels) for matrix in MATRICES for levels in ("tv", "pc")),
        *(((67, 99), pixel_format, "bt709", "tv") for pixel_format in SUBSAMPLING),
    ],
    ids=str,
)
def test_video_is_resized_plane_by_plane_and_then_coloured(tmp_path, size, pixel_format, matrix, levels):
    y, u, v = filmed_planes(tmp_path, size, pixel_format, matrix, levels)
    share = np.divide(size, np.multiply(u.shape, SUBSAMPLING[pixel_format]))
    for new in [(31, 35), (20, 17), (80, 129)]:
        expected = coloured(resized(y, new), resized(u, new, share), resized(v, new, share), matrix, levels)
        error = loaded(tmp_path, resize=new) - expected
        if size[0] % 2 == 0:
            # Each product that is rounded down loses half a level. Luma in full range has none.
            error += np.where((expected > 0) & (expected < 255), np.add([0.5, 1, 0.5], 0.5 * (levels == "tv")), 0)
        # Each plane is rounded twice, and blue has twice the error of U.
        assert np.abs(error).max() < 4 and np.abs(error).mean() < 0.7
        assert np.abs(error.mean((0, 1))).max() < 0.2


@pytest.mark.parametrize("levels", ["tv", "pc"])
@pytest.mark.parametrize("matrix", MATRICES)
def test_video_of_its_own_size_is_coloured_by_its_matrix(tmp_path, matrix, levels):
    y, *chroma = filmed_planes(tmp_path, (34, 70), "yuv420p", matrix, levels)
    error = loaded(tmp_path) - coloured(y, *(plane.repeat(2, 0).repeat(2, 1) for plane in chroma), matrix, levels)
    assert error.min() > -3.1 and error.max() < 0.1  # Up to three products are rounded down.


@pytest.mark.parametrize("levels", ["tv", "pc"])
@pytest.mark.parametrize("pixel_format", SUBSAMPLING)
def test_resized_video_is_as_bright_as_at_its_own_size(tmp_path, pixel_format, levels):
    filmed_planes(tmp_path, (96, 128), pixel_format, "bt709", levels, samples=(96, 160))
    whole = loaded(tmp_path)
    for size in [(50, 67), (41, 29), (150, 170)]:
        error = loaded(tmp_path, resize=size) - resized(whole, size)
        assert np.abs(error.mean((0, 1))).max() < 0.25, size


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
def test_a_jpeg_that_is_decoded_smaller_does_not_shift(tmp_path, subsampling):
    y, x = np.indices((201, 265))
    waves = np.dstack([np.sin(x / 14) + np.sin(y / 14) + tint * np.sin((x + y) / 60) for tint in (0.5, 0, -0.5)])
    folder = take_in(tmp_path) / "top"
    folder.mkdir()
    for name in ("0.jpg", "1.jpg"):
        Image.fromarray((128 + 50 * waves).astype(np.uint8)).save(folder / name, quality=98, subsampling=subsampling)
    whole = np.asarray(Image.open(folder / "0.jpg"))
    np.testing.assert_array_equal(loaded(tmp_path), whole)
    for size in [(224, 224), (100, 132), (70, 90), (45, 50)]:
        assert np.abs(loaded(tmp_path, resize=size) - resized(whole, size)).mean() < 1.3, size


def test_padding_frames_the_picture_in_both_layouts(tmp_path):
    filmed_planes(tmp_path, (66, 98), "yuv420p")
    expected = np.pad(loaded(tmp_path, resize=(33, 49)), [(0, 0), (6, 6), (0, 0)])
    np.testing.assert_array_equal(loaded(tmp_path, resize=(33, 61), resize_mode="pad"), expected)
