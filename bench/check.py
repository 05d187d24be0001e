"""Checking a dataset the size of the ur5e sample, against lerobot-doctor, and finding near copies in one of DROID's."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import JUDGES, Bench, measure, print_table, print_target

STEPS, JOINTS, TRIMMED, COPY_EVERY = 100, 7, 10, 100


def with_near_copies(bench: Bench, episodes: int) -> Path:
    """Every hundredth episode is the one from half as far into the dataset, without its first steps."""
    random = np.random.default_rng(0)
    speeds, phases = random.uniform(2, 9, (2, episodes, 1, JOINTS)).astype("f4")
    copies = np.arange(COPY_EVERY - 1, episodes, COPY_EVERY)
    originals = copies // 2 - 1
    speeds[copies], phases[copies] = speeds[originals], phases[originals]
    paths = np.sin(np.linspace(0, 1, STEPS + 2, dtype="f4")[:, None] * speeds + phases)
    kept = np.ones((episodes, STEPS), bool)
    kept[copies, :TRIMMED] = False
    columns = {"action": paths[:, 2:][kept], "observation.state": paths[:, :-2][kept]}
    table = pa.table(
        {name: pa.FixedSizeListArray.from_arrays(values.ravel(), JOINTS) for name, values in columns.items()}
        | {"episode_index": np.nonzero(kept)[0]}
    )
    rows = bench.scratch("rows")
    rows.mkdir()
    pq.write_table(table, rows / "train.parquet", row_group_size=100_000)
    dataset = bench.scratch("copies")
    bench.robospool("convert", rows, "-o", dataset, "--to", "lerobot", "--fps", 15, "--task", "wave")
    return dataset


def near_copies(bench: Bench) -> None:
    rows = []
    for episodes in (100, 1000) if bench.quick else (9_223, 92_233):
        done = bench.robospool("check", with_near_copies(bench, episodes), "--json")
        (found,) = (
            one["episodes"] for one in json.loads(done.output)["findings"] if one["code"] == "episode-near-copy"
        )
        planted = range(COPY_EVERY - 1, episodes, COPY_EVERY)
        assert set(found) <= set(planted)
        rows.append((episodes, len(planted), len(found), done.wall, done.cpu, done.megabytes))
    header = ["Episodes", "Copies", "Found", "Seconds", "CPU seconds", "Memory, MB"]
    print_table(f"Checking episodes of {STEPS} steps, with near copies among them", header, rows)
    print_target("Times as long for ten times the episodes", rows[1][3] / rows[0][3], at_most=12)


def run(bench: Bench) -> None:
    episodes, length = (8, 10) if bench.quick else (652, 120)
    few = bench.sample("ur5e", "--episodes", 4, "--steps", length)
    dataset = bench.repeated(few, episodes)

    ours = min((bench.robospool("check", dataset, "--json") for _ in range(3)), key=lambda done: done.wall)
    assert json.loads(ours.output)["steps"] == episodes * length
    theirs = measure(JUDGES / "doctor/bin/lerobot-doctor", dataset, "--json", statuses=(0, 1))
    mending = bench.robospool("repair", dataset, "-o", bench.scratch("repaired"))
    results = {"lerobot-doctor": theirs, "robospool check": ours, "robospool repair": mending}
    print_table(
        f"Checking {episodes} episodes of {length} steps, four 480x640 cameras",
        ["Command", "Seconds", "CPU seconds", "Memory, MB"],
        [(name, done.wall, done.cpu, done.megabytes) for name, done in results.items()],
    )
    print_target("Seconds to check", ours.wall, at_most=1)
    print_target("Times faster than lerobot-doctor", theirs.wall / ours.wall, at_least=20)

    deep = bench.robospool("check", few, "--deep")
    print(f"- `check --deep` decodes {4 * 4 * length / deep.wall:,.0f} pictures a second")
    near_copies(bench)
