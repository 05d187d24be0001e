import io
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import robospool
from support import takes
from support.command import BUILD, run, sample
from support.faults import SHIM, fault_points
from support.files import digests
from support.takes import CAMERA, FEATURES, assert_holds, picture, record, step_of

TARGETS = ["lerobot", "lerobot-v2.1", "rlds", "hf", "hf-parquet"]


def writer_at(path, **options):
    return robospool.Writer(path, **{"fps": 10, "features": FEATURES, "crf": 10, **options})


def encoded(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, quality=95)
    return file.getvalue()


def record_in_a_process(path, first, last, **settings):
    environment = {**os.environ, "PYTHONPATH": str(BUILD), "PYTHONDONTWRITEBYTECODE": "1", **settings}
    command = [sys.executable, takes.__file__, path, str(first), str(last)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("target", TARGETS)
def test_record_discard_and_append(tmp_path, target):
    out = tmp_path / "out"
    with writer_at(out, format=target) as writer:
        record(writer, 0)
        for step in range(25):
            writer.add_step(step_of(5, step))
        writer.discard_episode()
        record(writer, 1)
    assert_holds(out, [0, 1])
    (out / "notes.txt").write_text("mine")

    with robospool.Writer(out, append=True, crf=10) as writer:
        record(writer, 2)
        assert writer.episodes == 3
    assert_holds(out, [0, 1, 2])
    assert (out / "notes.txt").read_text() == "mine"
    assert robospool.check(out, deep=True).ok


@pytest.mark.parametrize("coding", [{"gop": 1}, {"gop": 7}, {"gop": 30}, {"codec": "png"}])
def test_runs_of_pictures_join_under_any_coding(tmp_path, coding):
    with writer_at(tmp_path / "out", **coding) as writer:
        record(writer, 0)
        record(writer, 1)
    assert_holds(tmp_path / "out", [0, 1])


def test_a_slow_encoder_makes_the_caller_wait_and_loses_nothing(tmp_path):
    with writer_at(tmp_path / "out", memory=1, threads=1, codec="png") as writer:
        reused = step_of(0, 0)
        for step in range(45):
            for name in ("action", CAMERA):
                reused[name][...] = step_of(0, step)[name]
            writer.add_step(reused | {"contact": step % 2 == 1}, task="task 0")
        writer.save_episode()
    assert_holds(tmp_path / "out", [0])


@pytest.mark.parametrize(
    "wrong, message",
    [
        ({"action": np.zeros(3, np.float32)}, r"shape is \[3\], not \[2\]"),
        ({"action": np.full(2, 1e60)}, "too large for float32"),
        ({"action": np.zeros(2, np.int64)}, "int64, not float32"),
        ({"action": "up"}, "string, not float32"),
        ({"action": None}, "not numbers"),
        ({"action": [[1], [1, 2]]}, "action"),
        ({"contact": 0.5}, "float64, not bool"),
        ({CAMERA: np.zeros((3, 32, 48), np.uint8)}, "shape is"),
        ({CAMERA: np.zeros((32, 48, 3), np.float32)}, "float32, not uint8"),
        ({CAMERA: encoded(np.zeros((16, 16, 3), np.uint8), "JPEG")}, "16x16x3"),
        ({CAMERA: b"no picture"}, CAMERA),
        ({"torque": 1.0}, "no such step feature"),
        ({"task": 3}, "not string"),
    ],
)
def test_a_wrong_value_raises_and_spoils_nothing(tmp_path, wrong, message):
    with writer_at(tmp_path / "out") as writer:
        with pytest.raises(robospool.UsageError, match=message):
            writer.add_step(step_of(1, 0) | wrong)
        assert writer.steps == 0
        record(writer, 1)
    assert_holds(tmp_path / "out", [1])


def test_whole_episodes_of_every_kind_of_value(tmp_path):
    features = {
        "count": "uint8",
        "grid": ("int16", (2, 3)),
        "points": ("float32", (None, 2)),
        "note": "string",
        "depth": ("depth", (32, 48)),
        "still": {"dtype": "image", "shape": (32, 48, 3), "names": ["height", "width", "channels"]},
    }
    noise = np.random.default_rng(0).integers(0, 60_000, (2, 32, 48, 3))
    values = {
        "count": [255, 0],
        "grid": np.arange(12, dtype=">i2").reshape(2, 3, 2).transpose(0, 2, 1),
        "points": [np.ones((3, 2), np.float16), np.ones((0, 2), np.float32)],
        "note": ["é", ""],
        "depth": noise[..., 0].astype(np.uint16),
        "still": noise.astype(np.uint8),
    }
    with writer_at(tmp_path / "out", features=features, episode_features={"success": "bool"}) as writer:
        for wrong, message in [({"count": [256, 0]}, "int64, not uint8"), ({"note": ["one"]}, "number of steps")]:
            with pytest.raises(robospool.UsageError, match=message):
                writer.add_episode(values | wrong, {"success": True})
        with pytest.raises(robospool.UsageError, match="'success': the episode has no value"):
            writer.add_episode(values)
        writer.add_episode(values, {"success": True}, task="stack")
    (episode,) = robospool.open(tmp_path / "out")
    assert (episode.metadata, episode["task"], episode["note"]) == ({"success": True}, ["stack"] * 2, ["é", ""])
    assert [points.shape for points in episode["points"]] == [(3, 2), (0, 2)]
    for name in ("count", "grid", "depth", "still"):
        np.testing.assert_array_equal(episode[name].squeeze(), values[name])


def test_encoded_pictures_are_copied_where_the_format_keeps_them(tmp_path):
    steps = [step_of(2, step) for step in range(20)]
    for step, kind in [(0, "JPEG"), (3, "PNG"), (4, "JPEG")]:
        steps[step][CAMERA] = encoded(picture(2, step), kind)
    for target in ("rlds", "lerobot"):
        with writer_at(tmp_path / target, format=target) as writer:
            writer.add_episode({name: [step[name] for step in steps] for name in FEATURES}, task="task 2")
        assert_holds(tmp_path / target, [2])
    assert steps[4][CAMERA] in next((tmp_path / "rlds").glob("*.tfrecord*")).read_bytes()


def test_a_damaged_picture_file_costs_only_its_episode(tmp_path):
    with writer_at(tmp_path / "out") as writer:
        for step in range(30):
            file = encoded(picture(0, step), "PNG")
            writer.add_step(step_of(0, step) | {CAMERA: file[:60] if step == 23 else file})
        with pytest.raises(robospool.CorruptError, match="step 23"):
            writer.save_episode()
        writer.discard_episode()
        record(writer, 1)
    assert_holds(tmp_path / "out", [1])


@pytest.mark.parametrize("like", ["ur5e", "toto"])
def test_appending_keeps_what_was_there(tmp_path, like):
    old = sample(tmp_path / "old", like, "--episodes", 10, "--steps", 4, "--picture-size", "32x48")
    out = shutil.copytree(old, tmp_path / "out/1.0.0").parent
    before = robospool.open(old)
    with robospool.Writer(out, append=True) as writer:
        assert not {"index", "timestamp", "is_first"} & set(writer.features)
        writer.add_episode(before[1])
    added = len(before.splits["train"])
    assert robospool.diff(before, robospool.open(out, drop_episodes=[added]), exact=True).same
    assert robospool.diff(*(robospool.open(out, episodes=[number]) for number in (1, added))).same
    assert robospool.check(out).ok


@pytest.mark.parametrize(
    "options, message",
    [
        ({}, "holds a dataset"),
        ({"append": True, "fps": 30}, "the rate is given as 30"),
        ({"append": True, "format": "rlds"}, "the format is given as rlds"),
        ({"append": True, "codec": "png"}, "cannot be appended as png"),
        ({"append": True, "split": "test"}, "no split 'test'"),
        ({"append": True, "features": {"action": ("float32", (3,))}}, r"already here have float32 \[2\]"),
        ({"overwrite": True, "fps": None}, "needs a rate"),
        ({"overwrite": True, "codec": "hevc"}, "49 pixels wide"),
        ({"overwrite": True, "preset": "quickest"}, "libx264"),
        ({"overwrite": True, "features": {"action": ("float", "seven")}}, "cannot make sense"),
        ({"overwrite": True, "features": {"top": ("video", (3, 32, 48))}}, "height, width, channels"),
    ],
)
def test_what_could_not_be_saved_is_refused_at_the_start(tmp_path, options, message):
    with writer_at(tmp_path / "out") as writer:
        record(writer, 1)
    before = digests(tmp_path / "out")
    with pytest.raises(robospool.Error, match=message):
        writer_at(tmp_path / "out", **options)
    assert digests(tmp_path / "out") == before


def test_how_a_recording_ends(tmp_path):
    out = tmp_path / "out"
    assert writer_at(out).close() is None and not out.exists()

    with pytest.raises(KeyboardInterrupt), writer_at(out) as writer:
        record(writer, 1)
        with pytest.raises(robospool.StorageError, match="another writer"):
            writer_at(out, append=True)
        writer.add_step(step_of(2, 0))
        raise KeyboardInterrupt
    assert_holds(out, [1])
    with pytest.raises(robospool.UsageError, match="closed"):
        writer.add_step(step_of(2, 0))

    with pytest.warns(robospool.DataWarning, match="neither saved nor"), writer_at(out, overwrite=True) as writer:
        writer.add_step(step_of(4, 0), task="task 4")
        with pytest.warns(robospool.DataWarning, match="not been closed"):
            assert_holds(out, [1])
    assert_holds(out, [4])


def test_after_a_kill_every_way_in_leads_to_the_saved_episodes(tmp_path):
    out = tmp_path / "out"
    if (child := os.fork()) == 0:
        try:
            writer = writer_at(out)
            record(writer, 0)
            record(writer, 1)
            writer.add_step(step_of(2, 0))
        finally:
            os.kill(os.getpid(), signal.SIGKILL)
    os.waitpid(child, 0)
    assert f"robospool finish {out}" in run("inspect", out, status=3).stderr
    with pytest.raises(robospool.StorageError, match="2 episodes saved"):
        writer_at(out)
    assert_holds(out / "unfinished-recording/episode-000001", [1])

    resumed = shutil.copytree(out, tmp_path / "resumed")
    with robospool.Writer(resumed, append=True, crf=10) as writer:
        record(writer, 2)
    assert_holds(resumed, [0, 1, 2])
    assert "2 episodes" in run("finish", out).stdout
    assert_holds(out, [0, 1])


def test_a_dataset_tells_of_episodes_that_wait(tmp_path):
    with writer_at(tmp_path / "out") as writer:
        record(writer, 1)
    with writer_at(tmp_path / "out", append=True) as writer:
        record(writer, 4)
        with pytest.warns(robospool.DataWarning, match="robospool finish"):
            assert_holds(tmp_path / "out", [1])


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_fault_at_any_point_loses_only_the_episode_in_progress(tmp_path, fault):
    old, out = tmp_path / "old", tmp_path / "out"
    with writer_at(old) as writer:
        record(writer, 0)
    undisturbed = record_in_a_process(shutil.copytree(old, out), 1, 3, LD_PRELOAD=str(SHIM))
    for point in fault_points(int(undisturbed.stderr.rsplit("changes: ", 1)[1]) - 1, fault):
        shutil.rmtree(out)
        stopped = record_in_a_process(
            shutil.copytree(old, out), 1, 3, LD_PRELOAD=str(SHIM), FAULT=fault, FAULT_AT=str(point)
        )
        assert stopped.returncode == -9 if fault == "kill" else stopped.returncode == 0 or "full" in stopped.stderr
        with robospool.Writer(out, append=True) as writer:
            kept = writer.episodes
        # One more than was announced, if the kill came between saving it and saying so.
        assert kept - 1 - len(stopped.stdout.split()) in (0, 1), point
        assert_holds(out, range(kept))
        assert not (out / "unfinished-recording").exists()
