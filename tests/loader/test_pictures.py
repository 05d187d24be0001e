"""Options for each camera, and augmentation."""

import colorsys
import warnings

import numpy as np
import pytest
from PIL import Image, ImageEnhance

import robospool
from robospool import DataWarning, Loader, UsageError
from support.loading import joined, read_in_order

NOISE, RAMP, DEPTH, LABELS = (f"observation.images.{name}" for name in ("noise", "ramp", "depth", "segmentation"))
HEIGHT, WIDTH = 31, 45


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """The ramp's red and green, the depth and the labels all tell a pixel's row and column."""
    random, size = np.random.default_rng(0), (HEIGHT, WIDTH)
    rows, columns = np.indices(size)
    ramp = np.stack([8 * rows, 5 * columns, 0 * rows], -1).astype(np.uint8)
    noise = random.integers(0, 256, (4, *size, 3), np.uint8)
    noise[:, 0, :4] = [[0, 0, 0], [255, 255, 255], [90, 90, 90], [200, 200, 0]]
    colour = ("image", (*size, 3))
    features = {NOISE: colour, RAMP: colour, LABELS: colour, DEPTH: ("depth", size)}
    path = tmp_path_factory.mktemp("pictures") / "d"
    with robospool.Writer(path, fps=10, features=features) as writer:
        depth = (100 * rows + columns).astype(np.uint16)
        writer.add_episode({NOISE: noise, RAMP: [ramp] * 4, LABELS: [ramp] * 4, DEPTH: [depth] * 4}, task="look")
    return path


@pytest.fixture(scope="module")
def pictures(path):
    return robospool.open(path)


def load(dataset, features, count=4, **options):
    return joined(Loader(dataset, count, features=features, epoch_steps=count, shuffle=False, **options))


def test_each_camera_has_the_first_entry_that_matches(pictures):
    rows = load(
        pictures,
        None,
        resize={"*noise": (20, 20), "*depth": None, "*": (16, 40)},
        resize_mode={NOISE: "pad"},
        crop={"*ramp": (8, 8), "*depth": (9, 9)},
        crop_mode={"*depth": "random", "*": "center"},
    )
    alone = {
        NOISE: {"resize": (20, 20), "resize_mode": "pad"},
        RAMP: {"resize": (16, 40), "crop": (8, 8), "crop_mode": "center"},
        DEPTH: {"crop": (9, 9)},
        LABELS: {"resize": (16, 40)},
    }
    for name, options in alone.items():
        np.testing.assert_array_equal(rows[name], load(pictures, None, **options)[name], strict=True)


def jittered(picture, brightness=1, brightness_shift=0, contrast=1, saturation=1, hue=0):
    values = np.clip(np.clip(picture / 255 * brightness, 0, 1) + brightness_shift, 0, 1)
    mean = values.mean((0, 1))
    values = np.clip(mean + (values - mean) * contrast, 0, 1)
    in_hsv = (colorsys.rgb_to_hsv(*pixel) for pixel in values.reshape(-1, 3))
    in_rgb = [colorsys.hsv_to_rgb((h + hue) % 1, min(s * saturation, 1), v) for h, s, v in in_hsv]
    return 255 * np.reshape(in_rgb, picture.shape)


@pytest.mark.parametrize(
    "change",
    [
        {"brightness": 1.3},
        {"brightness_shift": -0.2},
        {"contrast": 0.6},
        {"saturation": 0},
        {"saturation": 1.5},
        {"hue": 0.5},
        {"hue": -0.5},
        {"hue": -0.05},
        {"brightness": 1.2, "brightness_shift": -0.1, "contrast": 1.4, "saturation": 0.8, "hue": 0.3},
    ],
    ids=str,
)
def test_colours_change_as_documented(pictures, change):
    rows = load(pictures, [NOISE], augment={"*": {key: [value, value] for key, value in change.items()}})
    expected = [jittered(picture, **change) for picture in read_in_order(pictures, NOISE, rows)]
    assert np.abs(rows[NOISE] - np.stack(expected)).max() < 0.501


def test_brightness_is_that_of_pil(pictures):
    rows = load(pictures, [NOISE], 1, augment={"*": {"brightness": [0.7, 0.7]}})
    expected = ImageEnhance.Brightness(Image.fromarray(pictures[0][NOISE][0])).enhance(0.7)
    assert np.abs(rows[NOISE][0].astype(int) - np.asarray(expected)).max() <= 1


@pytest.mark.parametrize("channels", [1, 4])
def test_grey_is_jittered_and_alpha_is_not(tmp_path, channels):
    frames = np.random.default_rng(1).integers(0, 256, (1, 5, 7, channels), np.uint8)
    with robospool.Writer(tmp_path / "d", fps=10, features={NOISE: ("image", frames.shape[1:])}) as writer:
        writer.add_episode({NOISE: frames}, task="look")
    rows = load(robospool.open(tmp_path / "d"), [NOISE], 1, augment={"*": {"contrast": [2, 2], "hue": [0.2, 0.2]}})
    expected = jittered(np.broadcast_to(frames[0, ..., :3], (5, 7, 3)), contrast=2, hue=0.2)
    assert np.abs(rows[NOISE][0, ..., :3] - expected).max() < 0.501
    np.testing.assert_array_equal(rows[NOISE][..., 3:], frames[..., 3:])


def box_of(ramp):
    """Left, top, right and bottom of what a zoomed ramp shows, from a line through its inner pixels."""
    sides = []
    for values in (ramp[0, :, 1] / 5, ramp[:, 0, 0] / 8):
        slope, start = np.polyfit(np.arange(len(values))[2:-2] + 0.5, values[2:-2] + 0.5, 1)
        sides.append(np.clip([start, start + slope * len(values)], 0, len(values)))
    return tuple(np.transpose(sides).ravel())


def test_a_resized_crop_is_that_of_pil_and_exact_pictures_follow_it(pictures):
    augment = {"*": {"crop_area": [0.4, 0.8], "crop_aspect": [0.8, 1.25], "shared": True}}
    rows = load(pictures, None, 400, augment=augment)
    boxes = np.array([box_of(ramp) for ramp in rows[RAMP]])
    for box, source, zoomed in zip(boxes[:20], read_in_order(pictures, NOISE, rows), rows[NOISE], strict=False):
        expected = Image.fromarray(source).resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR, tuple(box))
        assert np.abs(zoomed.astype(int) - np.asarray(expected)).mean() < 2.5

    widths, heights = ((boxes[:, 2:] - boxes[:, :2]) / [WIDTH, HEIGHT]).T
    places = boxes[:, :2] / (1 - np.stack([widths, heights], 1)) / [WIDTH, HEIGHT]
    shares = [(widths * heights - 0.4) / 0.4, np.log(widths / heights / 0.8) / np.log(1.25 / 0.8), *places.T]
    assert np.abs(np.sort(shares) - np.linspace(0, 1, 400)).max() < 0.1
    assert np.abs(np.corrcoef(shares) - np.eye(4)).max() < 0.2

    row, column = np.divmod(rows[DEPTH][..., 0], 100)
    np.testing.assert_array_equal(rows[LABELS], np.stack([8 * row, 5 * column, 0 * row], -1))
    assert (np.abs(rows[LABELS].astype(int) - rows[RAMP]).max((0, 1, 2)) <= [4, 3, 0]).all()


def test_a_camera_has_one_draw_for_its_window_and_goal(path):
    twins = robospool.open(path, role={LABELS: "picture"})
    options = {"windows": {RAMP: [-1, 0, 1]}, "goal": [RAMP], "crop": (20, 30)}
    limits = {"crop_area": 0.8, "brightness": 0.3, "contrast": 0.2, "saturation": 0.2, "hue": 0.1}
    rows = load(twins, [LABELS], 40, augment={"*": limits}, **options)
    assert (rows[RAMP] == rows[f"goal.{RAMP}"][:, None]).all()
    assert len({picture.tobytes() for picture in (*rows[RAMP][:, 0], *rows[LABELS])}) == 80
    shared = load(twins, [LABELS], 40, augment={"*": limits | {"shared": True}}, **options)
    np.testing.assert_array_equal(shared[RAMP][:, 0], shared[LABELS])
    planar = load(twins, [LABELS], 40, augment={"*": limits}, layout="CHW", **options)
    np.testing.assert_array_equal(np.moveaxis(planar[RAMP], 2, -1), rows[RAMP])


@pytest.mark.parametrize(("key", "low", "high"), [("brightness", 96, 144), ("brightness_shift", 69, 171)])
def test_one_number_reaches_to_either_side(pictures, key, low, high):
    levels = load(pictures, [RAMP], 500, augment={"*": {key: 0.2}})[RAMP][:, 15, 0, 0]
    assert np.abs(np.sort(levels) - np.linspace(low, high, 500)).max() < 0.08 * (high - low)
    assert low <= levels.min() <= low + 1 and high - 1 <= levels.max() <= high


def test_depth_and_labels_keep_their_values(pictures):
    limits = {"brightness": 0.5, "brightness_shift": 0.5, "contrast": 0.5, "saturation": 0.5, "hue": 0.5}
    with pytest.warns(DataWarning, match=f"leaves the colours of '{LABELS}'") as caught:
        rows = load(pictures, None, augment={"*": limits})
    assert len(caught) == 1
    for name in pictures.cameras:
        assert np.array_equal(rows[name], read_in_order(pictures, name, rows)) == (name in (DEPTH, LABELS))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Loader(pictures, augment={LABELS: None, "*": limits})


@pytest.mark.filterwarnings("ignore:augment leaves")
def test_labels_in_one_source_stop_blending_in_all_and_jitter_in_that_one(path, pictures):
    sources = [(pictures, 1), (robospool.open(path, role={LABELS: "picture"}), 1)]
    rows = load(sources, [LABELS], resize=(50, 70), augment={"*": {"crop_area": 0.7, "brightness": [2, 2]}})
    for source, step in enumerate([5, 10]):
        green = rows[LABELS][rows["dataset_index"] == source, ..., 1]
        assert set(np.diff(np.unique(green[green < 255]))) == {step}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resize": {"*wrist*": (8, 8)}}, r"'\*wrist\*' in resize matches no camera.*\n.*ramp"),
        ({"resize": {"*": (8, 8), "*ramp": (4, 4)}}, "put the narrower ones first"),
        ({"resize": {"*": 8}}, "height, width"),
        ({"crop": {"*ramp": (0, 8)}}, "cannot be 0x8"),
        ({"crop_mode": {"*ramp": "left"}}, "'random' or 'center'"),
        ({"features": [NOISE], "augment": {"*ramp": {"hue": 0.1}}}, "in augment matches no camera"),
        ({"augment": {"hue": 0.1}}, "Give it by camera"),
        ({"augment": True}, "Give it by camera"),
        ({"augment": {"*": {"sharpness": 0.1}}}, "no augmentation 'sharpness'"),
        ({"augment": {"*": {"hue": 0.6}}}, "within -0.5 to 0.5"),
        ({"augment": {"*": {"contrast": 1.2}}}, "contrast in augment cannot be 1.2"),
        ({"augment": {"*": {"contrast": [1.2, 0.8]}}}, "low, high"),
        ({"augment": {"*": {"crop_area": [0, 1]}}}, "crop_area in augment"),
        ({"augment": {"*": {"brightness": float("nan")}}}, "brightness in augment"),
    ],
)
def test_mistakes_are_named(pictures, options, message):
    with pytest.raises(UsageError, match=message):
        Loader(pictures, **options)
