"""Dataset.map: what a function may return, and how it fares on the engine's threads."""

import gc
import os
import pickle
import subprocess
import sys
import time
import traceback
import weakref

import numpy as np
import pytest

import robospool
from robospool import Loader, UsageError
from support.command import BUILD
from support.five_episodes import CAMERA, make_five, numbers_in


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return robospool.open(make_five(tmp_path_factory.mktemp("map") / "numbered"))


def speed(episode):
    return {"speed": episode["action"].sum(axis=1), "long": len(episode) > 5}


class Refusal(Exception):
    def __init__(self, *, reason):
        self.reason = reason


def refuse_the_fourth(episode):
    if episode.source_index == 3:
        raise Refusal(reason="too long")
    return speed(episode)


@pytest.mark.parametrize("target", ["lerobot", "lerobot-v2.1", "hf", "rlds"])
@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
def test_computed_columns_are_written_and_video_is_copied(ds, tmp_path, target):
    written = robospool.convert(ds.map(speed), tmp_path / "out", to=target, part_episodes=1, threads=3)
    out = robospool.open(tmp_path / "out")
    assert [bool(episode.metadata["long"]) for episode in out] == [False, False, True, True, True]
    assert out[2]["speed"].reshape(-1).tolist() == [2, 3, 4, 5, 6, 7] and out.features["speed"].dtype == "float32"
    if target.startswith("lerobot"):
        assert written.cameras[CAMERA]["recoded_episodes"] == 0
        np.testing.assert_array_equal(out[2][CAMERA], ds[2][CAMERA])


def test_features_fields_tasks_and_cameras_are_replaced(ds, tmp_path):
    def replace(episode):
        return {
            "action": episode["action"][:, :1] * 2,
            "success": not episode.metadata["success"],
            "task": episode.task.upper(),
            CAMERA: episode[CAMERA][:, :8, ::-1],
            "mask": episode[CAMERA][..., :2] // 128,
        }

    robospool.convert(ds.map(replace), tmp_path / "out", lossless=True)
    for view in (ds.map(replace), robospool.open(tmp_path / "out")):
        episode = view[1]
        assert (episode["action"].reshape(-1).tolist(), episode.metadata["success"]) == ([2] * 5, True)
        assert episode["task"] == ["TASK 1"] * 5 and view.cameras == [CAMERA]
        np.testing.assert_array_equal(episode[CAMERA], ds[1][CAMERA][:, :8, ::-1])
        np.testing.assert_array_equal(episode["mask"], ds[1][CAMERA][..., :2] // 128)
    assert robospool.check(tmp_path / "out", deep=True).ok


def test_text_bytes_vectors_and_missing_labels(ds):
    def label(episode):
        steps = range(len(episode))
        grade = None if episode.index < 2 else episode.index
        return {"word": [f"é{step}" for step in steps], "raw": b"a\0", "goal": [1.5, 2, 3, 4], "grade": grade}

    view = ds.map(label, episode_features="goal")
    assert view[0]["word"] == ["é0", "é1", "é2", "é3"]
    assert (view[0].metadata["raw"], view[3].metadata["goal"].tolist()) == (b"a\0", [1.5, 2, 3, 4])
    assert [episode.metadata["grade"] for episode in view] == [None, None, 2, 3, 4]


def test_what_is_not_named_stays(ds):
    view = ds.map(lambda episode: {"success": True, "task": "wave", "seen": 1} if episode.index == 3 else {})
    assert [bool(episode.metadata["success"]) for episode in view] == [True, False, True, True, False]
    assert [episode.task for episode in view] == ["task 0", "task 1", "task 0", "wave", "task 0"]
    assert [episode.metadata["seen"] for episode in view] == [None, None, None, 1, None]
    assert robospool.diff(ds.map(lambda episode: {}), ds).same
    assert len(ds.select([]).map(speed)) == 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda episode: episode["action"], "Return a dict"),
        (lambda episode: {"x": np.diff(episode["action"], axis=0)}, "episode 0, feature 'x'.* 3 values for 4 steps"),
        (lambda episode: {"x": np.zeros(4)}, "episode 1, feature 'x'.* 4 values for 5 steps"),
        (lambda episode: {"x": episode.index / 2 or 0}, "episode 1, feature 'x'.*float64.*int64"),
        (lambda episode: {"x": np.zeros((len(episode), episode.index + 1))}, r"episode 1.*\[2\].*\[1\]"),
        (lambda episode: {"x": "a" if episode.index else 1}, "episode 1.*string"),
        (lambda episode: {f"x{episode.index}": 1}, "episode 1, feature 'x1'"),
        (lambda episode: {"x": {"a": 1}}, "numbers, text or bytes"),
        (lambda episode: {"x": [1, "a", 2, 3]}, "numbers, text or bytes"),
    ],
)
def test_results_that_do_not_fit_are_refused(ds, tmp_path, function, message):
    with pytest.raises(UsageError, match=message):
        robospool.convert(ds.map(function), tmp_path / "out", threads=1)
    assert not (tmp_path / "out/meta").exists()


def test_each_function_of_a_chain_runs_once_for_a_read(ds):
    calls = []

    def double(episode):
        calls.append(episode.index)
        return {"action": episode["action"] * 2}

    view = ds.map(double).map(double).select([4, 1]).map(double)
    calls.clear()
    assert view[1]["action"][0].tolist() == [8, 0] and calls == [1, 1, 1]
    assert numbers_in(robospool.open(view, where="length > 5")) == [32]


def test_calls_take_turns(ds, tmp_path):
    running, most = [], []

    def slow(episode):
        running.append(episode)
        time.sleep(0.01)
        most.append(len(running))
        running.pop()
        return speed(episode)

    robospool.convert(ds.map(slow), tmp_path / "out", part_episodes=1, threads=4)
    assert max(most) == 1


USES = {
    "read": lambda view, out: view[3]["speed"],
    "convert": lambda view, out: robospool.convert(view, out, part_episodes=1, threads=3),
    "stats": lambda view, out: robospool.stats(view, "speed", threads=3),
    "diff": lambda view, out: robospool.diff(view, view, threads=3),
    "check": lambda view, out: robospool.check(view, threads=3),
    "where": lambda view, out: robospool.open(view, where="long", threads=3),
    "skipping loader": lambda view, out: list(Loader(view, 2, threads=3, on_error="skip")),
    "streaming loader": lambda view, out: list(Loader(view, 2, threads=3, shuffle="stream")),
}


@pytest.mark.parametrize("use", USES)
def test_an_exception_arrives_as_itself(ds, tmp_path, use):
    with pytest.raises(Refusal) as raised:
        USES[use](ds.map(refuse_the_fourth), tmp_path / "out")
    assert raised.value.reason == "too long"
    assert raised.value.__notes__ == ["in the function given to map(), at episode 3"]
    assert "refuse_the_fourth" in "".join(traceback.format_tb(raised.tb))


def test_a_job_resumes_only_under_the_same_function_and_values(ds, tmp_path):
    scale = np.ones(2, np.float32)
    view = ds.map(lambda episode: {"action": episode["action"] * scale})
    job = {"destination": tmp_path / "out", "part_episodes": 1}
    robospool.convert(view, **job, shard=(0, 2))
    with pytest.raises(UsageError, match="function given to map"):
        robospool.convert(ds.map(lambda episode: {"action": episode["action"] / scale}), **job)
    scale[1] = 2
    with pytest.raises(UsageError, match="function given to map"):
        robospool.convert(view, **job)
    scale[1] = 1
    assert robospool.convert(ds.map(lambda episode: {"action": episode["action"] * scale}), **job).resumed_episodes == 2


def test_a_function_below_other_views_counts_too(ds, tmp_path):
    def sources(grade):
        graded = ds.map(lambda episode: {"grade": grade})
        return [robospool.open(graded, trim=(1, None)).select([0]), graded.select([1])]

    robospool.convert(sources(1), tmp_path / "out", part_episodes=1, shard=(0, 2))
    with pytest.raises(UsageError, match="function given to map"):
        robospool.convert(sources(2), tmp_path / "out", part_episodes=1)


def speeds(loader):
    return [value for batch in loader for value in batch["speed"].tolist()]


def test_the_loader_takes_it_after_pickle_and_fork(ds):
    loader = Loader(ds.map(speed).select([4, 0]), 3, threads=2, normalize={"speed": "min_max"})
    expected = speeds(loader)
    assert (len(expected), min(expected), max(expected)) == (12, -1, 1)
    loader.set_epoch(0)
    assert speeds(pickle.loads(pickle.dumps(loader))) == expected

    def slow(episode):
        time.sleep(0.02)
        return speed(episode)

    loader = Loader(ds.map(slow), 1, threads=2, shuffle=False)
    batches = iter(loader)
    first = next(batches)["speed"].tolist()
    if (child := os.fork()) == 0:
        os._exit(len(first + speeds(batches)))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 30


def test_a_dropped_view_lets_go_of_its_function(ds):
    def function(episode):
        return speed(episode)

    held = weakref.ref(function)
    assert len(speeds(Loader(ds.map(function), 4))) == 30
    del function
    for _ in range(3):
        gc.collect()
        time.sleep(0.01)
    assert held() is None


ABANDONED = """
import gc, sys, time, robospool
def slow(episode):
    time.sleep(0.05)
    gc.collect()
    return {"x": episode["action"]}
batches = iter(robospool.Loader(robospool.open(sys.argv[1]).map(slow), 1, threads=3, shuffle=False))
next(batches)
"""


@pytest.mark.parametrize(
    "ending", ["", "del batches", "cycle = [batches]; cycle.append(cycle); del batches, cycle; time.sleep(0.3)"]
)
def test_a_loader_may_be_abandoned_in_the_middle_of_a_call(ds, ending):
    command = [sys.executable, "-c", ABANDONED + ending, ds.paths[0]]
    done = subprocess.run(command, capture_output=True, timeout=60, env=os.environ | {"PYTHONPATH": str(BUILD)})
    assert (done.returncode, done.stderr) == (0, b"")
