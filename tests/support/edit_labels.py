"""A feature of every role and every kind of companion file, for the edit model, and what must stay true of them."""

import json
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from support.labelled import language_column
from support.plain_lerobot import read_meta

FPS = 12
SUBTASKS = ("reach", "grasp", "carry", "let go")
EMBEDDING = "task_embedding"
TURN = "action.delta_quaternion"
# Features that belong to the time between steps, and how to total them over an episode.
TOTALS = {
    "next.reward": np.sum,
    "action.world_vector": np.sum,
    "discount": np.prod,
    "next.success": np.max,
    "bump_event": np.sum,
    TURN: np.sum,
    "language_events": np.sum,
}
MODALITY = {"action": {"take": {"start": 0, "end": 1}, "moment": {"start": 1, "end": 2}}}


def subtask_of(take, moment):
    return SUBTASKS[(take + moment // 4) % len(SUBTASKS)]


def first_amounts(take, moment, length):
    """In the order of TOTALS. For TURN it is an angle about the z axis, and for language_events their number."""
    is_success = take % 2 == 0 and moment == length - 1
    discount, angle = 0.5 if moment == 2 else 1, (moment + 1) / 64
    return (moment + 1, (take - moment) / 4, discount, is_success, moment == 3, angle, moment in (1, 4))


def amounts_in(episode):
    """For each step, in the order of TOTALS."""
    columns = {name: episode[name] for name in TOTALS}
    np.testing.assert_allclose(np.linalg.norm(columns[TURN], axis=1), 1, atol=1e-5)
    columns[TURN] = np.round(2 * np.arctan2(columns[TURN][:, 2], columns[TURN][:, 3], dtype=float), 6)
    columns["language_events"] = [len(row) for row in columns["language_events"]]
    return [tuple(map(float, step)) for step in zip(*columns.values(), strict=True)]


def totals_of(amounts):
    return tuple(total(values) for total, values in zip(TOTALS.values(), np.transpose(amounts), strict=True))


def label_columns(steps):
    amounts = np.array([step.amounts for step in steps], np.float32).T
    columns = dict(zip(TOTALS, amounts, strict=True))
    del columns["language_events"]
    return columns | {
        "next.success": columns["next.success"] > 0,
        "bump_event": columns["bump_event"] > 0,
        TURN: np.float32([(0, 0, np.sin(angle / 2), np.cos(angle / 2)) for angle in columns[TURN]]),
        "next_observation.state": np.full((len(steps), 2), -steps[0].take, np.float32),
        "observation.qvel": np.full((len(steps), 2), steps[0].take, np.float32),
        "subtask_index": np.array([SUBTASKS.index(subtask_of(step.take, step.moment)) for step in steps]),
        EMBEDDING: np.ones((len(steps), 3), np.float32),
    }


def _spans(steps):
    """Each subtask, with its first step and the one before which it ends."""
    runs = groupby(range(len(steps)), lambda i: subtask_of(steps[i].take, steps[i].moment))
    return [(name, run[0], run[-1] + 1) for name, run in ((name, list(run)) for name, run in runs)]


def _scores(episodes):
    places = [(number, frame, step) for number, steps in enumerate(episodes) for frame, step in enumerate(steps)]
    return [
        {"index": row, "episode_index": number, "frame_index": frame, "progress": step.take + step.moment / 64}
        for row, (number, frame, step) in enumerate(places)
    ]


def _add_columns(root, folder, row_of, makers):
    for file in (root / folder).glob("*/*.parquet"):
        table = pq.read_table(file).replace_schema_metadata(None)
        keys = [name for name in ("episode_index", "frame_index") if name in table.column_names]
        rows = [row_of(row) for row in table.select(keys).to_pylist()]
        for name in rows[0]:
            table = table.append_column(name, makers.get(name, pa.array)([row[name] for row in rows]))
        pq.write_table(table, file)


def add_labels(root, takes):
    """Gives a LeRobot v3.0 dataset the labels that lerobot, SARM and GR00T keep beside the features."""

    def fields(row):
        steps = takes[row["episode_index"]]
        names, starts, ends = map(list, zip(*_spans(steps), strict=True))
        return {
            "dense_subtask_names": names,
            "dense_subtask_start_frames": starts,
            "dense_subtask_end_frames": [end - 1 for end in ends],
            "sub_tasks": [{"start": start, "end": end, "text": name} for name, start, end in _spans(steps)],
            "num_steps": len(steps),
        }

    def language(row):
        steps = takes[row["episode_index"]]
        said = {"role": "assistant", "style": "subtask"}
        asked = [{"role": "user", "content": "what now?", "style": "interjection"}]
        return {
            "language_persistent": [said | {"content": n, "timestamp": start / FPS} for n, start, _ in _spans(steps)],
            "language_events": asked * int(steps[row["frame_index"]].amounts[-1]),
        }

    types = {
        "language_persistent": partial(language_column, time=[("timestamp", pa.float32())]),
        "language_events": language_column,
    }
    _add_columns(root, "meta/episodes", fields, {})
    _add_columns(root, "data", language, types)
    info = read_meta(root, "info.json")
    info["features"] |= {name: {"dtype": "language", "shape": [1], "names": None} for name in types}
    (root / "meta/info.json").write_text(json.dumps(info))
    pq.write_table(pa.table({"subtask_index": range(4), "subtask": SUBTASKS}), root / "meta/subtasks.parquet")
    (root / "meta/modality.json").write_text(json.dumps(MODALITY))
    lines = [json.dumps({"episode_index": take, "label": f"take {take}"}) + "\n" for take in range(len(takes))]
    (root / "meta/labels.jsonl").write_text("".join(lines))
    (root / "scores").mkdir()
    pq.write_table(pa.Table.from_pylist(_scores(takes)), root / "scores/judge.parquet")


def assert_labels(episode, steps, model):
    amounts, expected = amounts_in(episode), [step.amounts for step in steps]
    np.testing.assert_allclose(totals_of(amounts), totals_of(expected), atol=1e-4)
    assert model.is_resampled or amounts == expected
    np.testing.assert_array_equal(episode["observation.qvel"], np.full((len(steps), 2), steps[0].take))
    np.testing.assert_array_equal(episode["next_observation.state"], np.full((len(steps), 2), -steps[0].take))
    assert (EMBEDDING in episode.keys()) == model.has_embedding  # noqa: SIM118

    fields = episode.metadata
    assert fields["num_steps"] == len(steps)
    sarm = [fields[f"dense_subtask_{part}"] for part in ("names", "start_frames", "end_frames")]
    assert [(name, first, last + 1) for name, first, last in zip(*sarm, strict=True)] == _spans(steps)
    assert [(span["text"], span["start"], span["end"]) for span in fields["sub_tasks"]] == _spans(steps)
    for number, (step, entries) in enumerate(zip(steps, episode["language_persistent"], strict=True)):
        begun = [entry for entry in entries if entry["timestamp"] <= np.float32(number / model.fps)]
        assert max(begun, key=lambda entry: entry["timestamp"])["content"] == subtask_of(step.take, step.moment)


def assert_companions(root, dataset, episodes):
    """`root` is a LeRobot dataset that reads as `dataset`."""
    table = pq.read_table(root / "meta/subtasks.parquet").to_pydict()
    texts = dict(zip(table["subtask_index"], table["subtask"], strict=True))
    for episode, steps in zip(dataset, episodes, strict=True):
        assert [texts[i] for i in episode["subtask_index"]] == [subtask_of(s.take, s.moment) for s in steps]
    assert read_meta(root, "labels.jsonl") == [
        {"episode_index": number, "label": f"take {steps[0].take}"} for number, steps in enumerate(episodes)
    ]
    assert pq.read_table(root / "scores/judge.parquet").to_pylist() == _scores(episodes)
    assert read_meta(root, "modality.json")["action"] == MODALITY["action"]
