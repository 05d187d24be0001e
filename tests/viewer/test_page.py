"""The page, in Chromium."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from support.coded_pictures import CAMERAS, COLOURS, action, numbers_in, with_videos
from support.command import convert
from support.plain_lerobot import make_lerobot
from support.tfrecord import record, record_offsets
from support.viewer import OTHER_HOST, seek, showing, wait_for_step

CELLS = """(canvases, [rows, columns]) => canvases.map((canvas) => {
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  const centre = (i, count, size) => Math.floor(((i + 0.5) * size) / count);
  return Array.from({ length: rows }, (_, y) => Array.from({ length: columns }, (_, x) => {
    const offset = 4 * (centre(y, rows, height) * width + centre(x, columns, width));
    return [...data.subarray(offset, offset + 3)];
  }));
})"""


def cells(page, selector=".camera canvas", grid=(4, 8)):
    return np.array(page.eval_on_selector_all(selector, CELLS, grid))


def plotted(page):
    """The first plot's values at the cursor."""
    outputs = page.locator(".plot, .lanes").first.locator(".legend output, output.action")
    expect(outputs.first).to_have_attribute("title", re.compile("."))
    return outputs.evaluate_all("(outputs) => outputs.map((output) => Number(output.title))")


def routes(page):
    return page.eval_on_selector_all(".camera", "(cameras) => cameras.map((camera) => camera.dataset.route)")


def assert_shows(page, episode, step, cameras=2):
    wait_for_step(page, step)
    pictures = cells(page)
    assert [numbers_in(each) for each in pictures] == [(episode, step, camera) for camera in range(cameras)]
    # Chromium's BT.709 is off by 12 in pure blue. The wrong matrix or range is off by 20 or more.
    assert np.abs(pictures[:, 3] - COLOURS).max() <= 14
    assert plotted(page) == action(episode, step)


@pytest.mark.parametrize(
    ("options", "route"),
    [
        ("--to rlds --codec jpeg", "stored"),
        ("--to hf --codec raw", "coded"),
        ("--to hf-parquet --codec png", "stored"),
        ("--to lerobot --codec h264", "packets"),
        ("--to lerobot --codec av1 --gop 8", "packets"),
    ],
)
def test_every_camera_and_plot_shows_the_step_sought(page, coded, tmp_path, options, route):
    with showing(page, convert(coded, tmp_path / "data", *options.split()), "#/episode/1?step=17"):
        assert_shows(page, 1, 17)
        for step in (29, 0):
            seek(page, step)
            assert_shows(page, 1, step)
        assert routes(page) == [route] * 2


@pytest.fixture(scope="module")
def awkward_videos(tmp_path_factory):
    b_frames = "-c:v libx264 -bf 3 -x264-params b-adapt=0:scenecut=0"
    bt709 = "-vf scale=out_color_matrix=bt709 -colorspace bt709 -color_primaries bt709 -color_trc bt709"
    cameras = {
        "one_long_group": (f"{b_frames} -g 250", 0),
        "edit_list": (f"{b_frames} -g 16", 5),
        "full_range_444": ("-c:v libx264 -g 10 -pix_fmt yuvj444p", 0),
        "bt709": (f"-c:v libx264 -g 10 {bt709}", 0),
        "open_groups": (f"{b_frames}:open-gop=1 -g 10", 0),
        "mpeg4": ("-c:v mpeg4 -q:v 2 -bf 2", 0),
    }
    return with_videos(tmp_path_factory.mktemp("videos") / "data", 80, cameras)


def test_stepping_is_exact_in_any_video(page, awkward_videos):
    with showing(page, awkward_videos, "#/episode/0"):
        assert_shows(page, 0, 0, cameras=6)
        for step in (78, 79, 2, 39, 10):
            seek(page, step)
            assert_shows(page, 0, step, cameras=6)
        for key, step in [("ArrowRight", 11), ("Shift+ArrowRight", 21), ("ArrowLeft", 20), ("ArrowLeft", 19)]:
            page.keyboard.press(key)
            assert_shows(page, 0, step, cameras=6)
        assert routes(page) == ["packets"] * 4 + ["coded"] * 2


def test_video_is_shown_without_a_secure_context(page, awkward_videos):
    with showing(page, awkward_videos, "#/episode/0?step=41", "--allow-host", OTHER_HOST, host=OTHER_HOST):
        assert_shows(page, 0, 41, cameras=6)
        for step in (42, 43, 42):
            seek(page, step)
            assert_shows(page, 0, step, cameras=6)
        assert routes(page) == ["coded"] * 6


def test_edits_are_shown(page, awkward_videos):
    with showing(page, awkward_videos, "#/episode/0?step=5", "--keep", "[oe]*", "--trim", "21:", "--resample", 5):
        wait_for_step(page, 5)
        assert [numbers_in(each)[1] for each in cells(page)] == [31] * 3


def test_playing_moves_the_cursor_and_the_address(page, coded):
    with showing(page, coded, "#/episode/0?step=3"):
        wait_for_step(page, 3)
        for key in ("+", "+", "Space"):
            page.keyboard.press(key)
        expect(page.get_by_label("Speed")).to_have_value("4")
        assert_shows(page, 0, 11)
        expect(page.get_by_label("Play")).to_be_visible()
        expect(page).to_have_url(re.compile(r"#/episode/0\?step=11$"))
        chart = page.locator(".chart").first
        chart.click(position={"x": chart.bounding_box()["width"] * 6 / 11, "y": 20})
        assert_shows(page, 0, 6)
        page.keyboard.press("n")
        expect(page.locator("h1")).to_have_text("Episode 1")
        assert_shows(page, 1, 0)


def test_overview_and_list_tell_of_the_dataset_in_plain_text(page, coded):
    markup = "<img src=x onerror=alert(1)> & <b>pour</b>"
    numbers = page.locator(".card b")
    with showing(page, coded):
        expect(page.locator(".tiles dd")).to_contain_text(["4", "56", "5.6 s", "10 Hz", "2", "2"])
        expect(page.locator("h1")).to_have_text(coded.name)
        expect(page.locator(".ranges span")).to_have_text(["reach", "0", "308", "<i>lift</i>", "-7.25", "0"])
        expect(page.locator(".histogram a[href]")).to_have_count(4)
        page.get_by_role("link", name=markup).click()
        expect(numbers).to_have_text(["1", "3"])
        page.get_by_label("Search").fill("")
        page.get_by_label("Order").select_option("shortest")
        expect(numbers).to_have_text(["2", "3", "0", "1"])
        expect(page.locator(".card canvas[width='0']")).to_have_count(0)
        assert [numbers_in(each) for each in cells(page, ".card canvas")] == [
            (2, 2, 0),
            (3, 4, 0),
            (0, 5, 0),
            (1, 14, 0),
        ]
        page.locator(".card a").nth(1).click()
        expect(page.locator(".episode .task")).to_have_text(markup)
        expect(page.locator(".legend span")).to_have_text(["reach", "<i>lift</i>"])
        assert page.locator("main img").count() == 0
        page.keyboard.press("n")
        expect(page.locator("h1")).to_have_text("Episode 0")


def test_a_missing_video_is_flagged_and_the_rest_still_shows(page, coded, tmp_path):
    dataset = convert(coded, tmp_path / "data", "--to", "lerobot-v2.1", "--codec", "h264")
    next(dataset.glob(f"videos/*/*{CAMERAS[1]}/episode_000002.mp4")).unlink()
    with showing(page, dataset, "", "--episodes", "1:"):
        page.locator(".finding", has=page.locator(".error")).get_by_role("link", name="2").click()
        expect(page.locator(".episode-findings .error")).to_be_visible()
        expect(page.locator(".camera .fault:visible")).to_contain_text("episode_000002.mp4")
        seek(page, 4)
        assert numbers_in(cells(page, ".camera canvas:visible")[0]) == (2, 4, 0)
        assert plotted(page) == action(2, 4)
        page.keyboard.press("Escape")
        expect(page.locator(".card", has=page.locator(".flag.error")).locator("b")).to_have_text(["2"])


def test_a_damaged_picture_shows_its_error_at_its_step(page, coded, tmp_path):
    dataset = convert(coded, tmp_path / "data", "--to", "rlds", "--codec", "jpeg")
    (shard,) = dataset.rglob("*.tfrecord*")
    content, (start, end) = shard.read_bytes(), record_offsets(shard)[1:3]
    example = content[start + 12 : end - 4].replace(b"\xff\xd8\xff", b"bad", 1)
    shard.write_bytes(content[:start] + record(example) + content[end:])
    with showing(page, dataset, "#/episode/1"):
        expect(page.locator(".camera .fault:visible")).to_contain_text("episode 1")
        seek(page, 1)
        assert_shows(page, 1, 1)


def test_a_tensor_is_a_heat_map_for_each_channel(page, tmp_path):
    touch = np.zeros((6, 10, 30, 3), np.float32)
    for step in range(6):
        touch[step, step, 2 * step, step % 3] = 1
    with showing(page, make_lerobot(tmp_path / "data", [{"touch": touch}]), "#/episode/0?step=4"):
        wait_for_step(page, 4)
        is_yellow = cells(page, ".heat-map canvas", (10, 30))[..., 0] > 200
        assert np.argwhere(is_yellow).tolist() == [[1, 4, 8]]


def test_depth_goes_through_the_colour_map(page, reference):
    """Near is 500 mm and far 3000 mm, in depth video and in TIFF files."""
    with showing(page, reference / "lerobot/mixed_v30", "#/episode/1?step=11"):
        wait_for_step(page, 11)
        for picture in cells(page, ".camera:has(.scale) canvas").reshape(2, 4, 8, 3):
            near = picture[0, 0]
            assert near[2] > near[1] + 40
            assert numbers_in(255 * (picture > near + 20))[:2] == (1, 11)


@pytest.mark.parametrize(
    ("name", "cameras", "value"),
    [("rlds/droid_like", 3, 105), ("lerobot/ur5e_v30", 4, 105), ("hf/frames_like", 1, 103)],
)
def test_datasets_written_by_the_formats_own_libraries(page, reference, name, cameras, value):
    step = value - 100
    with showing(page, reference / name, f"#/episode/1?step={step}"):
        wait_for_step(page, step)
        assert [numbers_in(each)[:2] for each in cells(page)] == [(1, step)] * cameras
        assert plotted(page)[0] == value
