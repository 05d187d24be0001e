"""Topics of video packets."""

import functools
import os
import struct
import subprocess
import sys

import numpy as np
import pytest

import robospool
from support import coded_pictures
from support.command import BUILD, convert, repair, run

pytest.importorskip("rosbags")

from support.robot_recordings import Log, findings, frames, numbers_in, ticks, with_clock

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")
TOP, STATE = "observation.images.top", "observation.state"
CODECS = ["h264", "h265", "vp9", "av1"]


@functools.cache
def packets_of(codec, count, options="bframes=0"):
    pictures = np.stack([coded_pictures.picture(0, 0, frame) for frame in range(count)])
    command = "ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s 128x64 -i - -pix_fmt yuv420p -g 10 -c:v "
    if codec in ("vp9", "av1"):
        command += {"vp9": "libvpx-vp9", "av1": "libaom-av1"}[codec] + " -cpu-used 8 -lag-in-frames 0 -f ivf -"
    else:
        command += f"libx{codec[1:]} -x{codec[1:]}-params aud=1:repeat-headers=1:scenecut=0:{options}"
        command += f" -f {codec.replace('h265', 'hevc')} -"
    stream = subprocess.run(command.split(), input=pictures.tobytes(), capture_output=True, check=True).stdout
    if delimiter := {"h264": b"\0\0\0\1\x09", "h265": b"\0\0\0\1\x46"}.get(codec):
        return [delimiter + packet for packet in stream.split(delimiter)[1:]]
    packets, at = [], 32
    while at < len(stream):
        (size,) = struct.unpack_from("<I", stream, at)
        packets.append(stream[at + 12 : at + 12 + size])
        at += 12 + size
    return packets


def send(log, topic, time, packet, codec):
    log.add(topic, time, log.make("foxglove_msgs/CompressedVideo", "", np.frombuffer(packet, np.uint8), codec))


def video_log(path, codec, *options, first=0, lost=(), times=None):
    times = ticks(10, 3, 0.001) if times is None else times
    log = with_clock(times[-1] + 0.099)
    for frame, packet in enumerate(packets_of(codec, len(times), ":".join(options))):
        if frame >= first and frame not in lost:
            send(log, "/top", times[frame], packet, codec)
    return log.write(path)


@pytest.mark.parametrize("codec", CODECS)
def test_video_starts_at_its_first_key_frame(codec, tmp_path):
    source = video_log(tmp_path / "bag", codec, "bframes=0", first=4)
    written = convert(source, tmp_path / "out", "--to", "lerobot", "--task", "look")
    for episode in robospool.open(source)[0], robospool.open(written)[0]:
        assert frames(episode, TOP) == [(0, 0, frame) for frame in range(10, 30)]
        np.testing.assert_allclose(episode[STATE][:, 0], ticks(10, 2, 1.05))
    assert numbers_in(robospool.open(source)[0][TOP][17]) == (0, 0, 27)


@pytest.mark.parametrize(
    ("codec", "options", "lost", "resumes"),
    [
        ("h264", "ref=3", [13], 20),
        ("h264", "ref=1", [10], 20),
        ("h264", "cqm=jvt:slices=2", [11, 12], 20),
        ("h264", "ref=3", range(14, 24), 30),
        ("h265", "open-gop=1", [13], 20),
        ("h265", "open-gop=1", [10], 20),
        ("h265", "open-gop=0", [11, 12], 20),
        ("h265", "open-gop=0", range(14, 24), 30),
        ("vp9", "", [13], 20),
        ("vp9", "", [10], 20),
        ("av1", "", [11, 12], 20),
    ],
)
def test_frames_after_a_lost_packet_are_not_used(codec, options, lost, resumes, tmp_path):
    source = video_log(tmp_path / "bag", codec, "bframes=0", options, lost=lost, times=ticks(20, 3, 0.001, 0.005))
    (finding,) = findings(source, "video-packet-lost")
    assert (finding["severity"], finding["episodes"]) == ("error", [0])
    assert f"spoils {resumes - lost[-1] - 1} frames" in finding["message"]
    expected = [(0, 0, lost[0] - 1 if lost[0] <= frame < resumes else frame) for frame in range(60)]
    assert frames(robospool.open(source)[0], TOP) == expected
    done = run("convert", source, "-o", tmp_path / "out", "--to", "lerobot", "--task", "look")
    assert "lacks a packet" in done.stderr
    assert frames(robospool.open(tmp_path / "out")[0], TOP) == expected


def test_a_loss_as_long_as_the_frame_counter_ends_a_video_without_key_frames(tmp_path):
    source = video_log(tmp_path / "bag", "h264", "bframes=0:keyint=99", lost=range(20, 36), times=ticks(10, 5, 0.001))
    assert findings(source, "video-packet-lost")
    assert frames(robospool.open(source)[0], TOP) == [(0, 0, frame) for frame in range(20)]


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_late_packets_and_harmless_losses_spoil_nothing(codec, tmp_path):
    times = ticks(10, 25, 0.001, 0.02)
    times[23:33] = times[33] - np.arange(10, 0, -1) * 0.001  # They come late, in a burst.
    times[45:] += 0.4  # The camera stalls.
    source = video_log(tmp_path / "bag", codec, "bframes=0", lost=[9, 58, 59], times=times)
    assert findings(source, "video-packet-lost", "--deep") == []


@pytest.mark.parametrize("codec", ["vp9", "av1"])
def test_late_packets_spoil_no_video_without_frame_numbers(codec, tmp_path):
    times = ticks(10, 6, 0.001, 0.02)
    times[23:28] = times[28] - np.arange(5, 0, -1) * 0.001
    source = video_log(tmp_path / "bag", codec, lost=[9], times=times)
    assert findings(source, "video-packet-lost", "--deep") == []


def test_a_long_loss_stops_a_conversion_and_each_way_out_works(tmp_path):
    for name, lost in [("a", range(14, 24)), ("b", [])]:
        log = Log()
        log.camera("/side", ticks(10, 6, 0.001))
        for frame, packet in enumerate(packets_of("h264", 60)):
            if frame not in lost:
                send(log, "/top", frame / 10 + 0.001, packet, "h264")
        log.write(tmp_path / "bags" / name)
    bags, options = tmp_path / "bags", ["--to", "lerobot", "--task", "look", "--overwrite"]
    said = run("convert", bags, "-o", tmp_path / "out", *options, status=3).stderr
    assert "episode 0, step 23" in said and "no sound picture for more than 1 s" in said
    assert findings(bags, "video-interrupted")[0]["episodes"] == [0]
    (tmp_path / "r.toml").write_text("\n".join(said.splitlines()[-2:]))
    cut = robospool.open(convert(bags, tmp_path / "out", *options, "--recipe", tmp_path / "r.toml"))
    for episode, kept in zip(cut, [range(14), range(30, 60), range(60)], strict=True):
        assert frames(episode, TOP) == frames(episode, "observation.images.side") == [(0, 0, one) for one in kept]
    repair(bags, tmp_path / "sound", "--to", "lerobot", "--drop-damaged")
    assert list(robospool.open(tmp_path / "sound").lengths) == [60]
    assert list(robospool.open(convert(bags, tmp_path / "out", *options, "--drop-episodes", 0)).lengths) == [60]
    assert list(robospool.open(convert(bags, tmp_path / "out", *options, "--skip-topics", "/top")).lengths) == [60, 60]


@pytest.mark.parametrize(
    ("codec", "encoding"), [("h264", "libx264"), ("h265", "hevc;yuv420p;bgr8;bgr8"), ("av1", "libaom-av1")]
)
def test_ffmpeg_packets(codec, encoding, tmp_path):
    log = Log()
    for frame, packet in enumerate(packets_of(codec, 30)):
        fields = 128, 64, encoding, frame, frame % 10 == 0, False, np.frombuffer(packet, np.uint8)
        log.add(
            "/top", frame / 10, log.make("ffmpeg_image_transport_msgs/FFMPEGPacket", log.header(frame / 10), *fields)
        )
    dataset = robospool.open(log.write(tmp_path / "bag"))
    assert frames(dataset[0], TOP) == [(0, 0, frame) for frame in range(30)]
    batch = next(iter(robospool.Loader(dataset, 30, seed=1)))
    assert sorted(numbers_in(picture) for picture in batch[TOP]) == frames(dataset[0], TOP)


def test_memory_does_not_grow_with_the_packets(tmp_path):
    filler = b"\0\0\1\x0c" + b"\xff" * 200_000 + b"\x80"
    script = "import robospool, sys; robospool.open(sys.argv[1])[0][sys.argv[2], [0, -1]]\n"
    script += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    kilobytes = []
    for count in (30, 330):
        log = Log()
        for frame in range(count):
            send(log, "/top", frame / 10, packets_of("h264", 30)[frame % 30] + filler, "h264")
        command = [sys.executable, "-c", script, log.write(tmp_path / f"bag_{count}"), TOP]
        kilobytes.append(int(subprocess.check_output(command, env={**os.environ, "PYTHONPATH": BUILD})))
    assert kilobytes[1] - kilobytes[0] < 20_000


def test_repair_does_not_claim_what_it_cannot_mend(tmp_path):
    for name, lost in [("a", [13]), ("b", [])]:
        video_log(tmp_path / "bags" / name, "h264", "bframes=0", lost=lost)
    options = ["--to", "hf"]
    report = repair(tmp_path / "bags", tmp_path / "all", *options)
    assert report["mended"] == []
    assert {one["code"] for one in report["unmended"]} == {"video-packet-lost", "stream-stale", "topic-guessed"}
    assert "Mended" not in run("repair", tmp_path / "bags", "-o", tmp_path / "told", *options).stdout
    fewer = robospool.repair(tmp_path / "bags", tmp_path / "fewer", to="hf", drop_episodes=[0])
    assert [one.code for one in fewer.unmended] == ["topic-guessed"]


def test_video_with_b_frames_is_left_out(tmp_path):
    source = video_log(tmp_path / "bag", "h264", "bframes=2", "b-adapt=0")
    assert "B-frames" in findings(source, "topic-left-out")[0]["message"]


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_loaders_cache_tells_videos_by_their_packets(shuffle, tmp_path):
    logs = [video_log(tmp_path / f"bag{first}", "h264", "bframes=0", first=first) for first in (0, 4)]
    both = robospool.open(logs)
    for hits_at_least in (0, 50):
        loader = robospool.Loader(both, 50, features=[TOP], shuffle=shuffle, cache=tmp_path / "cache")
        (batch,) = loader
        expected = 10 * batch["episode_index"] + batch["frame_index"]
        assert [numbers_in(picture)[2] for picture in batch[TOP]] == expected.tolist()
        assert loader.cache_info().hits >= hits_at_least
