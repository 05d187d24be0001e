"""A LeRobot v3.0 dataset whose one episode has its subtasks labelled in each way that trainers read."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from support.command import convert
from support.plain_lerobot import make_lerobot

# float32 cannot hold most times at this rate.
FPS = 30
NAMES, STARTS, ENDS = ["reach", "touch", "grasp", "lift"], [0, 11, 13, 29], [11, 13, 29, 40]
SUBTASKS = np.repeat(NAMES, np.subtract(ENDS, STARTS))


def _add_columns(root, folder, columns):
    file = next((root / folder).glob("*/*"))
    table = pq.read_table(file).replace_schema_metadata(None)
    for name, column in columns.items():
        table = table.append_column(name, column)
    pq.write_table(table, file)


def language_column(rows, time=()):
    """With lerobot's own type, whose tool calls are an extension type."""

    def of(call):
        texts = [(name, pa.string()) for name in ("role", "content", "style")]
        return pa.list_(pa.struct([*texts, *time, ("camera", pa.string()), ("tool_calls", pa.list_(call))]))

    return pa.array(rows, of(pa.string())).cast(of(pa.json_()))


def make_labelled(folder):
    """`at` is each step's number. Steps 20, 21 and 39 have a language event, and the first two a note."""
    steps = range(len(SUBTASKS))
    notes = pa.array([{20: "oops", 21: "again"}.get(step, "") for step in steps])
    plain = make_lerobot(folder / "plain", [{"at": np.array(steps), "note_events": notes}], fps=FPS)
    root = convert(plain, folder / "labelled", "--to", "lerobot")
    fields = {
        "dense_subtask_names": NAMES,
        "dense_subtask_start_frames": STARTS,
        "dense_subtask_end_frames": [end - 1 for end in ENDS],
        "dense_subtask_start_times": [start / FPS for start in STARTS],
        "sub_tasks": [{"start": s, "end": e, "text": n} for n, s, e in zip(NAMES, STARTS, ENDS, strict=True)],
        "num_steps": len(steps),
    }
    _add_columns(root, "meta/episodes", {name: pa.array([value]) for name, value in fields.items()})

    entries = [("plan", "all of it", 0), *(("subtask", n, s / FPS) for n, s in zip(NAMES, STARTS, strict=True))]
    rows = [{"role": "assistant", "content": text, "style": style, "timestamp": time} for style, text, time in entries]
    rows[0]["tool_calls"] = ['{"name": "say"}']
    events = [
        [{"role": "user", "content": str(step), "style": "interjection"}] * (step in (20, 21, 39)) for step in steps
    ]
    columns = {
        "language_persistent": language_column([rows] * len(steps), [("timestamp", pa.float32())]),
        "language_events": language_column(events),
    }
    _add_columns(root, "data", columns)
    info = json.loads((root / "meta/info.json").read_text())
    info["features"] |= {name: {"dtype": "language", "shape": [1], "names": None} for name in columns}
    (root / "meta/info.json").write_text(json.dumps(info))
    return root
