"""Edits within episodes: trimming, resampling, and tasks."""

import json

import numpy as np
import pytest

import robospool
from support import tfrecord
from support.command import convert, run
from support.plain_lerobot import make_groot, make_lerobot, read_meta, read_table

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


@pytest.fixture(scope="module")
def flagged(tmp_path_factory):
    steps = np.arange(6)
    episode = {"at": steps, "is_first": steps == 0, "is_last": steps == 5, "next.done": steps == 5}
    return make_lerobot(tmp_path_factory.mktemp("flagged") / "data", [episode])


@pytest.mark.parametrize(
    ("options", "steps", "ends_done"),
    [
        ({"trim": "1:-1"}, [1, 2, 3, 4], False),
        ({"trim": "-2:100"}, [4, 5], True),
        ({"resample": 5}, [0, 2, 4], True),
        ({"resample": 4}, [0, 2, 5], True),
        ({"resample": 20}, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5], True),
        ({"resample": 0.1}, [0], True),
    ],
)
def test_bookkeeping_is_true_of_the_steps_that_remain(flagged, options, steps, ends_done):
    dataset = robospool.open(flagged, **options)
    episode, positions = dataset[0], np.arange(len(steps))
    assert (episode["at"].tolist(), dataset.lengths.tolist()) == (steps, [len(steps)])
    np.testing.assert_array_equal(episode["frame_index"], positions)
    np.testing.assert_array_equal(episode["timestamp"], np.float32(positions / dataset.fps))
    np.testing.assert_array_equal(episode["is_first"], positions == 0)
    np.testing.assert_array_equal(episode["is_last"], positions == positions[-1])
    np.testing.assert_array_equal(episode["next.done"], (positions == positions[-1]) & ends_done)


def test_measured_timestamps_are_kept(tmp_path):
    clock = np.array([0, 0.11, 0.19, 0.32], np.float32)
    source = make_lerobot(tmp_path / "data", [{"timestamp": clock}])
    np.testing.assert_array_equal(robospool.open(source, trim="1:")[0]["timestamp"], clock[1:])


def test_emptying_warns(flagged):
    with pytest.warns(robospool.DataWarning, match="leaves none of its 6 steps"):
        assert len(robospool.open(flagged, trim="6:")[0]) == 0


@pytest.mark.parametrize(
    "option", ["--trim=3", "--trim=3:3", "--trim=:0", "--resample=0", "--resize=224", "--resize=0x4", "--trim-idle"]
)
def test_options_that_cannot_be_followed(flagged, tmp_path, option):
    run("convert", flagged, "-o", tmp_path / "out", option, status=2)
    assert not (tmp_path / "out").exists()


def test_trim_idle_cuts_only_the_ends(tmp_path):
    jitter = np.random.default_rng(0).normal(0, 1e-4, (12, 3))
    reach = np.array([0, 0, 0, 0, 1, 2, 2, 2, 3, 4, 4, 4])
    still = np.zeros(12)
    states = [
        np.stack([reach, -reach / 10, still], axis=1) + jitter,
        np.stack([reach, reach, 100 * (np.arange(12) > 1)], axis=1),  # The gripper moves first.
        np.zeros((12, 3)),
    ]
    source = make_lerobot(
        tmp_path / "data", [{"observation.state": np.float32(s), "at": np.arange(12)} for s in states]
    )
    dataset = robospool.open(source, trim_idle=True)
    assert dataset.lengths.tolist() == [7, 9, 12]
    assert [episode["at"][[0, -1]].tolist() for episode in dataset] == [[3, 9], [1, 9], [0, 11]]


def test_the_idle_tolerance_passes_over_a_twitch(tmp_path):
    reach = np.array([0, 0, 1, 0, 0, 0, 5, 10, 10, 10.0])
    source = make_lerobot(tmp_path / "data", [{"observation.state": reach, "at": np.arange(10)}])
    assert robospool.open(source, trim_idle=True)[0]["at"].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert robospool.open(source, trim_idle=True, idle_tolerance=0.3)[0]["at"].tolist() == [5, 6, 7]


def test_statistics_of_a_trimmed_camera_are_its_own(tmp_path):
    pictures = np.zeros((8, 16, 16, 3), np.uint8)
    pictures[4:] = 255
    raw = make_lerobot(tmp_path / "raw", [{"observation.images.top": pictures}])
    whole = convert(raw, tmp_path / "whole", "--to", "lerobot", "--role", "*.top=picture", "--codec", "h264")
    done = run("convert", whole, "-o", tmp_path / "late", "--trim", "4:")
    assert "copied (h264)" in done.stdout
    assert np.min(read_meta(tmp_path / "late", "stats.json")["observation.images.top"]["min"]) > 0.95


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    """As GR00T's: one column repeats the task, and another refers to a text that is no task."""
    episodes = [
        {
            "annotation.task": np.full(2, number),
            "annotation.validity": np.full(2, 2),
            "task_index": np.full(2, number),
            "kind": np.array([number, 7]),
        }
        for number in range(2)
    ]
    return make_groot(tmp_path_factory.mktemp("annotated") / "data", episodes, ["lift", "push", "valid"])


@pytest.mark.parametrize(
    ("options", "tasks"),
    [
        (["--task", "wave"], ["wave", "wave"]),
        (["--task-for", "1=a=b"], ["lift", "a=b"]),
        (["--reword-task", "lift=push", "--reword-task", "push=lift"], ["push", "lift"]),
        (["--reword-task", "lift=push"], ["push", "push"]),
        (["--task", "wave", "--task-for", "0=nod", "--reword-task", "nod=bow"], ["bow", "wave"]),
    ],
)
def test_annotations_follow_their_tasks(annotated, tmp_path, options, tasks):
    edited = convert(annotated, tmp_path / "edited", *options)
    table = [line["task"] for line in read_meta(edited, "tasks.jsonl")]
    assert sorted(table) == sorted({*tasks, "valid"})
    rows = read_table(edited)
    assert [table[number] for number in rows["task_index"][::2]] == tasks
    assert rows["annotation.task"] == rows["task_index"]
    assert {table[number] for number in rows["annotation.validity"]} == {"valid"}


def test_numbers_become_tasks(annotated, tmp_path):
    names = tmp_path / "names.json"
    names.write_text(json.dumps({"0": "zero", "7": "seven"}), encoding="utf-8-sig")
    edited = convert(annotated, tmp_path / "edited", "--task-from", "kind", "--task-map", names, "--drop", "kind")
    assert [episode["task"] for episode in robospool.open(edited)] == [["zero", "seven"], ["1", "seven"]]
    assert robospool.open(annotated, task_from="annotation.validity")[0].task == "valid"


def test_a_task_is_edited_where_its_format_keeps_it(tmp_path):
    def make(number):
        return tfrecord.episode(number, **({"language_instruction": [b""] * 3} if number == 0 else {}))

    source = tfrecord.write_dataset(tmp_path / "rlds", {"train": [2]}, make=make)
    as_lerobot = convert(source, tmp_path / "lerobot", "--to", "lerobot", "--fps", 5)
    for path in (source, as_lerobot):
        dataset = robospool.open(path, reword_task={"": "anything"})
        for name in ("language_instruction", "task"):
            assert [episode[name][0] for episode in dataset] == ["anything", "task 1"]
