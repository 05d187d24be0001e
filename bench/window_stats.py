"""pi0's statistics: chunks of 50 actions of 8 elements, with the joints relative to the state."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import Bench, print_table, print_target

WIDTH, CHUNK, LENGTH = 8, 50, 500


def make_dataset(folder: Path, episodes: int) -> None:
    """LeRobot v2.1, in which the joints wander and the gripper opens and closes."""
    random = np.random.default_rng(0)
    (folder / "meta").mkdir(parents=True)
    (folder / "data").mkdir()
    steps = np.arange(LENGTH)
    for number in range(episodes):
        path = random.normal(size=WIDTH) + random.normal(0, 0.02, (LENGTH + 1, WIDTH)).cumsum(0)
        path[:, -1] = np.clip(5 * np.sin(10 * path[:, -1]), 0, 1)
        vectors = {"action": path[1:], "observation.state": path[:-1]}
        columns = {
            name: pa.FixedSizeListArray.from_arrays(np.float32(one).ravel(), WIDTH) for name, one in vectors.items()
        }
        columns |= {"timestamp": np.float32(steps / 10), "frame_index": steps, "index": number * LENGTH + steps}
        columns |= {"episode_index": np.full(LENGTH, number), "task_index": np.full(LENGTH, 0)}
        pq.write_table(pa.table(columns), folder / f"data/{number}.parquet")
    features = {name: {"dtype": "int64", "shape": [1]} for name in columns}
    features |= {name: {"dtype": "float32", "shape": [WIDTH]} for name in vectors}
    features["timestamp"]["dtype"] = "float32"
    info = {"codebase_version": "v2.1", "fps": 10, "features": features, "data_path": "data/{episode_index}.parquet"}
    info |= {"total_episodes": episodes, "total_frames": episodes * LENGTH, "total_tasks": 1, "chunks_size": 1000}
    (folder / "meta/info.json").write_text(json.dumps(info))
    (folder / "meta/tasks.jsonl").write_text(json.dumps({"task_index": 0, "task": "wander"}) + "\n")
    lines = ({"episode_index": number, "tasks": ["wander"], "length": LENGTH} for number in range(episodes))
    (folder / "meta/episodes.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    groups = {"arm": {"start": 0, "end": WIDTH - 1}, "gripper": {"start": WIDTH - 1, "end": WIDTH}}
    (folder / "meta/modality.json").write_text(json.dumps({"state": groups, "action": groups}))


def run(bench: Bench) -> None:
    episodes = 4 if bench.quick else 2000
    make_dataset(dataset := bench.scratch("wandering"), episodes)
    chunks = ("--window", f"action=0:{CHUNK}", "--relative", "arm")
    results = {
        "Stored values": bench.robospool("stats", dataset, "--export", "openpi", "--relative", "none"),
        "Relative chunks, pooled (openpi)": (
            pooled := bench.robospool("stats", dataset, "--export", "openpi", *chunks)
        ),
        "Relative chunks, by position (GR00T)": bench.robospool("stats", dataset, "--export", "groot", *chunks),
    }
    assert max(json.loads(pooled.output)["norm_stats"]["actions"]["std"][:-1]) < 0.2
    print_table(
        f"Exact statistics of {episodes * LENGTH:,} steps, in chunks of {CHUNK} actions of {WIDTH} elements",
        ["Of", "Seconds", "CPU seconds", "Memory, MB"],
        [(name, done.wall, done.cpu, done.megabytes) for name, done in results.items()],
    )
    print_target("Seconds for openpi's statistics", pooled.wall, at_most=10)
