"""Datasets with the real ones' counts and tiny pictures, at full size and at a tenth, with 1,024 open files at most.

Each is one small file under many names, so that making it takes seconds. A row's key is its dataset's and its
job's, as in `--rows 'lerobot-*,*-convert'`.
"""

import json
import resource
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness import Bench, Run, print_table, print_target

OPEN_FILES = 1024
MEMORY = "500MB"
"""The default in a container of 2 GB."""
ALLOWANCE = 250
"""The megabytes that docs/limits.md allows beyond MEMORY."""
TINY = ("--picture-size", "16x16")


def edit_json(file: Path, edit: Callable[[Any], None]) -> None:
    content = json.loads(file.read_text())
    edit(content)
    file.write_text(json.dumps(content))


def shares(total: int, count: int) -> list[int]:
    return [total // count + (number < total % count) for number in range(count)]


def make_rlds(bench: Bench, folder: Path, divisor: int) -> None:
    lengths = shares(92_233 // divisor, 2048 // divisor)
    originals = {count: bench.made_by("sample", "--episodes", count, "--steps", 2, *TINY) for count in set(lengths)}
    shutil.copytree(originals[lengths[0]], folder, ignore=shutil.ignore_patterns("*.tfrecord-*"))
    shards = {count: next(original.glob("*.tfrecord-*")) for count, original in originals.items()}
    for number, count in enumerate(lengths):
        (folder / f"{shards[count].stem}.tfrecord-{number:05}-of-{len(lengths):05}").hardlink_to(shards[count])
    size = sum(shards[count].stat().st_size for count in lengths)
    split = {"shardLengths": list(map(str, lengths)), "numBytes": str(size)}
    edit_json(folder / "dataset_info.json", lambda info: info["splits"][0].update(split))


def make_arrow(bench: Bench, folder: Path, divisor: int) -> None:
    lengths = shares(1_188_675 // divisor, round(427 / divisor))
    original = bench.made_by("sample", "--like", "frames", "--episodes", 10, "--steps", 300, "--picture-size", "8x8")
    table = pa.ipc.open_stream(next(original.rglob("*.arrow"))).read_all()
    folder.mkdir()
    firsts: dict[int, Path] = {}
    for number, count in enumerate(lengths):
        shard = folder / f"frames-train-{number:05}-of-{len(lengths):05}.arrow"
        if firsts.setdefault(count, shard) != shard:
            shard.hardlink_to(firsts[count])
            continue
        with pa.ipc.new_stream(shard, table.schema) as stream:
            stream.write_table(table.slice(0, count), max_chunksize=1)
    features = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]
    split = {"name": "train", "num_examples": sum(lengths), "shard_lengths": lengths, "dataset_name": "frames"}
    info = {"builder_name": "generator", "dataset_name": "frames", "features": features, "splits": {"train": split}}
    (folder / "dataset_info.json").write_text(json.dumps(info))


def shifted(table: pa.Table, **shifts: int) -> pa.Table:
    for position, name in enumerate(table.column_names):
        if (shift := shifts.get(name.rsplit("/")[-1])) and not name.startswith("meta/episodes/"):
            table = table.set_column(position, name, pc.add(table[name], shift))
    return table


def numbered(file: Path, chunk: int, number: int) -> Path:
    folder = file.parent.with_name(f"chunk-{chunk:03}")
    folder.mkdir(exist_ok=True)
    return folder / f"file-{number:03}{file.suffix}"


def make_lerobot(bench: Bench, folder: Path, divisor: int) -> None:
    episodes, length = 30, 300
    steps, copies = episodes * length, 3000 // divisor
    one = bench.made_by("sample", "--like", "ur5e", "--episodes", 1, "--steps", length, *TINY, "--gop", 30)
    features = json.loads(bench.robospool("inspect", one, "--json").output)["features"]
    camera = next(name for name, feature in features.items() if feature["kind"] == "camera")
    original = bench.repeated(one, episodes, "--keep", camera, "--keep", "action")
    shutil.copytree(original, folder)
    [video], [data], [listing] = (
        list(folder.glob(f"{part}/**/file-*")) for part in ("videos", "data", "meta/episodes")
    )
    rows, records = pq.read_table(data), pq.read_table(listing)
    all_records = [records]
    for copy in range(1, copies):
        chunk, number = divmod(copy, 1000)
        numbered(video, chunk, number).hardlink_to(video)
        first = {"episode_index": copy * episodes, "index": copy * steps}
        pq.write_table(shifted(rows, **first), numbered(data, chunk, number), use_dictionary=False)
        places = {"dataset_from_index": copy * steps, "dataset_to_index": copy * steps}
        all_records.append(shifted(records, **first, **places, chunk_index=chunk, file_index=number))
    pq.write_table(pa.concat_tables(all_records), listing, row_group_size=1000)
    totals = {"total_episodes": copies * episodes, "total_frames": copies * steps}
    edit_json(folder / "meta/info.json", lambda info: info.update(totals, splits={"train": f"0:{copies * episodes}"}))


def make_wide(bench: Bench, folder: Path, numbers: int, cameras: int) -> None:
    bench.script("robospool", "write_wide.py", one := bench.scratch("episode"), numbers, cameras)
    bench.robospool("convert", one, "-o", folder, "--episodes", ",".join(["0"] * 10))


def make_features(bench: Bench, folder: Path, divisor: int) -> None:
    make_wide(bench, folder, 2000 // divisor, 0)


def make_cameras(bench: Bench, folder: Path, divisor: int) -> None:
    make_wide(bench, folder, 1, 400 // divisor)


SHAPES = {
    "rlds": ("RLDS, 92,233 episodes in 2,048 shards", make_rlds, ("--to", "lerobot", "--codec", "jpeg")),
    "arrow": ("Arrow, 1,188,675 batches in 427 shards", make_arrow, ("--to", "hf")),
    "lerobot": ("LeRobot, 27,000,000 steps", make_lerobot, ("--drop-episodes", 1)),
    "features": ("LeRobot, 2,000 features", make_features, ("--drop-episodes", 1)),
    "cameras": ("LeRobot, 400 cameras", make_cameras, ("--drop-episodes", 1)),
}
JOBS = {
    "index": "open and index",
    "convert": "convert",
    "check": "check",
    "first": "first shuffled batch",
    "load": "up to 100 shuffled batches",
}


def run_job(bench: Bench, job: str, dataset: Path, conversion: tuple[object, ...]) -> Run:
    if job in ("first", "load"):
        options = json.dumps({"shuffle": True, "memory": MEMORY})
        return bench.script("robospool", "robospool_epoch.py", dataset, 1 if job == "first" else 100, options)
    output = ("-o", bench.scratch("out"), *conversion) if job == "convert" else ()
    return bench.robospool(job, dataset, *output, "--memory", MEMORY)


def runs_of(bench: Bench, shape: str, jobs: list[str], divisor: int) -> dict[str, Run]:
    """`index` comes first, and the others use what it stored."""
    _, make, conversion = SHAPES[shape]
    make(bench, dataset := bench.scratch("dataset"), divisor)
    bench.scratch("cache")
    return {job: run_job(bench, job, dataset, conversion) for job in dict.fromkeys(["index", *jobs])}


def run(bench: Bench) -> None:
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, limits[1]))
    rows = {}
    for shape, (name, *_) in SHAPES.items():
        if not (jobs := [job for job in JOBS if bench.wants(f"{shape}-{job}")]):
            continue
        tenths, fulls = (runs_of(bench, shape, jobs, divisor) for divisor in ((400, 40) if bench.quick else (10, 1)))
        for job in jobs:
            tenth, full = tenths[job], fulls[job]
            figures = (tenth.wall, full.wall, full.wall / tenth.wall, full.cpu, full.megabytes)
            rows[shape, job] = (f"{name}: {JOBS[job]}", *figures)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    if not rows:
        return

    header = [
        "Job",
        "A tenth of it, s",
        "1/40 of the size, s" if bench.quick else "Full size, s",
        "Ratio",
        "CPU, s",
        "Memory, MB",
    ]
    print_table(f"The real counts, with {OPEN_FILES:,} open files at most", header, rows.values())
    print_target("Time for ten times the input, at worst", max(row[3] for row in rows.values()), at_most=11)
    bound = int(MEMORY.removesuffix("MB")) + ALLOWANCE
    print_target("Megabytes, at worst", max(row[5] for row in rows.values()), at_most=bound)
    if first := rows.get(("lerobot", "first")):
        print_target("Seconds to the first batch of LeRobot's steps, with Python's start", first[2], at_most=2)
