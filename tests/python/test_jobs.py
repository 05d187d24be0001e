import shutil
import signal
import threading
import time

import numpy as np
import pytest

import robospool
from support.command import inspect, run, sample


@pytest.fixture(scope="module")
def droid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "droid"
    return sample(folder, "droid", "--episodes", 4, "--steps", 8, "--picture-size", "32x48")


def test_inspect_is_the_commands(droid):
    assert robospool.inspect(droid) == inspect(droid)


@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
def test_convert_and_diff(droid, tmp_path):
    written = robospool.convert(droid, tmp_path / "out", to="lerobot", codec={"*wrist*": "png"}, crf=10)
    assert (written.format, written.episodes, written.steps, written.is_whole) == ("lerobot", 4, 32, True)
    assert sorted(camera["coding"] for camera in written.cameras.values()) == ["h264", "h264", "png"]
    assert robospool.diff(droid, tmp_path / "out").same
    exact = robospool.diff(droid, robospool.open(tmp_path / "out"), exact=True)
    assert not exact.same and all("exterior" in difference["feature"] for difference in exact.differences)
    with pytest.raises(robospool.StorageError, match="holds a dataset"):
        robospool.convert(droid, tmp_path / "out")


def test_an_open_dataset_brings_its_view(droid, tmp_path):
    view = robospool.open(droid, episodes=[3, 1], drop="*image*")
    for index in range(2):
        assert not robospool.convert(view, tmp_path / "out", part_episodes=1, shard=(index, 2)).is_whole
    assert robospool.finish(tmp_path / "out").episodes == 2
    assert robospool.diff(view, tmp_path / "out").same
    with pytest.raises(robospool.UsageError, match="already open"):
        robospool.convert(view, tmp_path / "other", episode_column="take")


def test_stats_are_numpys(droid):
    actions = np.concatenate([episode["action"] for episode in robospool.open(droid)[1:]])
    measured = robospool.stats(droid, "action", episodes="1:")
    assert list(measured) == ["action"] and measured["action"]["count"] == 24
    np.testing.assert_allclose(measured["action"]["std"], actions.std(0))
    np.testing.assert_allclose(measured["action"]["q99"], np.quantile(actions, 0.99, axis=0))
    exported = robospool.export_stats(
        droid, "openpi", state="observation.joint_position", relative="none", episodes="1:"
    )
    np.testing.assert_allclose(exported["norm_stats"]["actions"]["mean"], actions.mean(0))


def test_check_repair_and_stored_stats(tmp_path):
    source = sample(tmp_path / "source", "ur5e", "--episodes", 2, "--steps", 8, "--picture-size", "32x48")
    (source / "meta/stats.json").unlink()
    robospool.stats(source, write=True)
    assert robospool.check(source, deep=True).ok

    damaged = shutil.copytree(source, tmp_path / "damaged")
    info = damaged / "meta/info.json"
    info.write_text(info.read_text().replace('"total_frames": 16', '"total_frames": 17'))
    report = robospool.check(damaged)
    assert not report.ok and report.findings[0].code == "info-totals-mismatch" and "robospool repair" in report.repair
    assert robospool.check(damaged, ignore="info-totals-mismatch").ok

    repaired = robospool.repair(damaged, tmp_path / "mended", drop_episodes=[0])
    assert "info-totals-mismatch" in [finding.code for finding in repaired.mended]
    assert (repaired.episodes, repaired.lost[0]["episodes"]) == (1, [0])
    run("check", tmp_path / "mended")


@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
def test_ctrl_c_stops_a_job_and_nothing_else(droid, tmp_path):
    def interrupt_once_it_works():
        while not (tmp_path / "out/.robospool/plan.json").exists():
            time.sleep(0.005)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt_once_it_works, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        robospool.convert(droid, tmp_path / "out", to="lerobot", episodes=[0] * 20_000)
    assert not (tmp_path / "out/meta").exists()
    assert robospool.diff(droid, droid).same
