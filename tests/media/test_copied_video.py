"""What travels with copied packets: sound, rotation and lead-in frames."""

import json
import random
import struct

import numpy as np
import pytest

import robospool
from support.command import check, convert, run
from support.videos import (
    CAMERA,
    FPS,
    all_pictures,
    assert_close,
    ffmpeg,
    filmed,
    pictures,
    remake_videos,
    streams_of,
    videos_of,
)

RATE = 16_000
# A rising tone, in which every moment sounds different.
CHIRP = ["-f", "lavfi", "-i", f"aevalsrc=0.5*sin(2*PI*(200+300*t)*t):s={RATE}:d=2"]


def with_sound(path, codec="aac"):
    return remake_videos(path, *CHIRP, "-c:v", "copy", "-c:a", codec, "-ar", 48_000)


def heard(video):
    """The samples from the file's time 0 on."""
    align = "aresample=async=1:first_pts=0:min_hard_comp=0.001:min_comp=0.0001"
    return np.frombuffer(ffmpeg("-copyts", "-i", video, "-af", align, "-ar", RATE, "-f", "f32le", "-"), np.float32)


def lag(found, expected):
    """By how many samples `found` is late."""
    return int(np.correlate(found, expected, "full").argmax()) - len(expected) + 1


@pytest.mark.parametrize("codec", ["aac", "libopus", "libmp3lame"])
@pytest.mark.parametrize("options", [[], ["--to", "lerobot"], ["--resize", "32x48"], ["--resample", 5]], ids=str)
def test_whole_episodes_keep_every_sample(tmp_path, codec, options):
    source = with_sound(filmed(tmp_path / "source", episodes=2), codec)
    output = convert(source, tmp_path / "output", "--role", "action=target", *options)
    assert len(videos_of(output)) == 2
    for before, after in zip(videos_of(source), videos_of(output), strict=True):
        np.testing.assert_allclose(heard(after)[: 2 * RATE], heard(before)[: 2 * RATE], atol=1e-3)


@pytest.mark.parametrize("target", ["lerobot", "lerobot-v2.1"])
def test_a_cut_keeps_the_sound_in_step(tmp_path, target):
    source = with_sound(filmed(tmp_path / "source", episodes=1))
    output = convert(source, tmp_path / "output", "--to", target, "--trim", "5:15")
    lead_in = int(streams_of(videos_of(output)[0])[0]["nb_frames"]) - 10
    found = heard(videos_of(output)[0])[lead_in * RATE // FPS :]
    assert RATE <= len(found) < 1.2 * RATE
    assert abs(lag(found[:4000], heard(videos_of(source)[0])[RATE // 2 :][:4000])) <= 1


def test_episodes_that_shared_a_file_share_their_sound(tmp_path):
    source = with_sound(filmed(tmp_path / "source", episodes=4, steps=5, format="lerobot"))
    (before,), (after,) = videos_of(source), videos_of(convert(source, tmp_path / "output"))
    np.testing.assert_array_equal(heard(after), heard(before))
    assert len(videos_of(convert(source, tmp_path / "gap", "--drop-episodes", 1))) == 2


@pytest.mark.parametrize("options", [["--to", "rlds"], ["--to", "hf"], ["--codec", "png"]], ids=str)
def test_sound_is_lost_only_by_name(tmp_path, options):
    source = with_sound(filmed(tmp_path / "source", episodes=1))
    assert "--drop sound" in run("convert", source, "-o", tmp_path / "refused", *options, status=(2, 3)).stderr
    output = convert(source, tmp_path / "output", "--drop", "sound", *options)
    assert all(len(streams_of(video)) == 1 for video in videos_of(output))
    assert_close(all_pictures(output)[0], pictures(0, 20))


def test_sound_is_refused_where_it_would_fall_out_of_step(tmp_path):
    slowed = ["-vf", "setpts=2*PTS", "-r", FPS / 2, "-c:v", "libx264"]
    source = remake_videos(filmed(tmp_path / "source", episodes=1), *CHIRP, *slowed)
    assert "out of step" in run("convert", source, "-o", tmp_path / "output", status=(2, 3)).stderr


def set_display_matrix(video, a, b, c, d):
    content = bytearray(video.read_bytes())
    matrix = content.index(b"tkhd") + 44
    struct.pack_into(">5i", content, matrix, a << 16, b << 16, 0, c << 16, d << 16)
    video.write_bytes(content)


TURNS = {"90": (0, 1, -1, 0), "180": (-1, 0, 0, -1), "270": (0, -1, 1, 0), "mirror": (-1, 0, 0, 1)}


@pytest.mark.parametrize("turn", TURNS)
def test_pictures_are_turned_as_ffmpeg_shows_them(tmp_path, turn):
    def shown(path):
        return np.frombuffer(ffmpeg("-i", videos_of(path)[0], "-f", "rawvideo", "-pix_fmt", "rgb24", "-"), np.uint8)

    source = filmed(tmp_path / "source", episodes=1, steps=4)
    upright = shown(source)
    set_display_matrix(videos_of(source)[0], *TURNS[turn])
    assert not np.array_equal(shown(source), upright)
    (found,) = all_pictures(source)
    assert_close(found.ravel(), shown(source), tolerance=1)

    copy = convert(source, tmp_path / "copy", "--to", "lerobot")
    np.testing.assert_array_equal(shown(copy), shown(source))
    np.testing.assert_array_equal(all_pictures(copy)[0], found)
    assert_close(shown(convert(source, tmp_path / "coded", "--crf", 10)), shown(source))
    assert_close(all_pictures(convert(source, tmp_path / "stills", "--to", "rlds"))[0], found)
    np.testing.assert_array_equal(next(iter(robospool.Loader(robospool.open(source), 4, shuffle=False)))[CAMERA], found)


CODECS = {
    "h264": ["-c:v", "libx264", "-x264-params", "keyint=12:bframes=3:b-adapt=0:scenecut=0"],
    "open h264": ["-c:v", "libx264", "-x264-params", "keyint=12:bframes=3:b-adapt=0:scenecut=0:open-gop=1"],
    "hevc": ["-c:v", "libx265", "-x265-params", "keyint=12:log-level=none"],
    "mpeg4": ["-c:v", "mpeg4", "-g", 12, "-bf", 2],
    "vp9": ["-c:v", "libvpx-vp9", "-g", 12, "-cpu-used", 8],
}


@pytest.mark.parametrize("codec", CODECS)
def test_a_cut_between_key_frames_keeps_every_pixel(tmp_path, codec):
    source = remake_videos(filmed(tmp_path / "source", episodes=2, steps=30), *CODECS[codec], codec=codec.split()[-1])
    whole = all_pictures(source)
    assert_close(whole[1], pictures(1, 30), tolerance=6)
    choose = random.Random(codec)
    for first, end in [(0, 30), (12, 14), *(sorted(choose.sample(range(31), 2)) for _ in range(4))]:
        output = tmp_path / f"{first}-{end}"
        written = robospool.convert(source, output, to="lerobot", trim=f"{first}:{end}", overwrite=True)
        for found, expected in zip(all_pictures(output), whole, strict=True):
            np.testing.assert_array_equal(found, expected[first:end])
        stored = sum(int(streams_of(video)[0]["nb_frames"]) for video in videos_of(output))
        assert written.cameras[CAMERA]["lead_in_frames"] == stored - 2 * (end - first)
    for video in videos_of(output):
        ffmpeg("-xerror", "-i", video, "-f", "null", "-")
    assert not [finding for finding in check(output, "--deep") if finding["severity"] == "error"]


def test_the_summary_counts_lead_in_frames(tmp_path):
    source = filmed(tmp_path / "source", format="lerobot", gop=10)
    assert "with 9 lead-in frames" in run("convert", source, "-o", tmp_path / "cut", "--trim", "3:").stdout


@pytest.mark.parametrize(
    ("codec", "encoder", "pixel_format"),
    [
        ("h264", "libx264", "yuv444p"),
        ("h264", "libx264", "yuvj420p"),
        ("h264", "libx264", "yuv420p10le"),
        ("vp9", "libvpx-vp9", "yuv420p"),
        ("mpeg4", "mpeg4", "yuv420p"),
    ],
)
def test_appended_video_matches_the_dataset(tmp_path, codec, encoder, pixel_format):
    master = filmed(tmp_path / "master", episodes=1, steps=6)
    remake_videos(master, "-c:v", encoder, "-pix_fmt", pixel_format, codec=codec, pix_fmt=pixel_format)
    convert(filmed(tmp_path / "more", episodes=2, steps=6), master, "--append")
    streams = [streams_of(video)[0] for video in videos_of(master)]
    assert [(stream["codec_name"], stream["pix_fmt"]) for stream in streams] == [(codec, pixel_format)] * 3
    assert json.loads((master / "meta/info.json").read_text())["features"][CAMERA]["info"]["video.codec"] == codec
    assert_close(all_pictures(master)[2], pictures(1, 6))


def test_depth_video_is_edited_and_appended_on_its_own_scale(tmp_path, reference):
    master = convert(reference / "lerobot/mixed_v30", tmp_path / "master", "--episodes", 0)
    features = json.loads((master / "meta/info.json").read_text())["features"]
    depth = next(name for name, feature in features.items() if "gray12" in json.dumps(feature))
    flipped = convert(master, tmp_path / "flipped", "--flip", f"{depth}=vertical")
    convert(flipped, master, "--append")
    old, new = (episode[depth] for episode in robospool.open(master))
    np.testing.assert_array_equal(robospool.open(flipped)[0][depth], old[:, ::-1])
    np.testing.assert_allclose(new, old[:, ::-1], rtol=0.003)


def test_videos_of_other_settings_are_appended_and_merged_into_files_of_their_own(tmp_path):
    """Their parameter sets differ, so in one file the later frames would decode wrongly."""
    master = filmed(tmp_path / "master", episodes=1, format="lerobot", preset="veryfast", crf=21)
    stills = filmed(tmp_path / "stills", episodes=1, format="rlds")
    convert(stills, master, "--append")
    merged = convert(master, tmp_path / "merged")
    for dataset in (master, merged):
        assert [streams_of(video)[0]["profile"] for video in videos_of(dataset)] == ["High", "Constrained Baseline"]
        for found in all_pictures(dataset):
            assert_close(found, pictures(0, 20))
