"""Reading from and writing to a server that takes 30 ms to answer each request, against the same job on the disk.

Reading is from the tests' mock Hub, which costs the client's cores least. All kinds of URL share the reading ahead.
Writing is to MinIO behind a relay, both of which take their share of the same cores.
`--rows` chooses between `reading` and `writing`.
"""

import os
import sys
from pathlib import Path

from harness import BUILD, COMMAND, CORES, PEERS, ROOT, Bench, bytes_below, measure, print_table, print_target

sys.path.append(str(ROOT / "tests"))
from support.servers import LOOPBACK_ONLY, Hub  # noqa: E402
from support.stores import KEY, SECRET, TOOLS, put_to_minio, running_minio  # noqa: E402
from support.writable_buckets import UploadRelay, peak_bytes_below  # noqa: E402

DELAY = 0.03
PART_SIZE = "128MB"
"""The datasets are small, and a job of one or two parts would have nothing to overlap."""


def compare(bench: Bench, hub: Hub, name: str, dataset: Path, target: str) -> list[tuple[object, ...]]:
    def settings() -> dict[str, str]:
        """With no index yet."""
        own = {"HF_ENDPOINT": hub.url, "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "PYTHONPATH": str(BUILD)}
        return LOOPBACK_ONLY | own | {"ROBOSPOOL_CACHE": str(bench.scratch("indexes"))}

    def convert(source: object) -> float:
        return measure(COMMAND, "convert", source, "-o", bench.scratch("out"), "--to", target, env=settings()).wall

    def stream(source: object) -> float:
        command = (sys.executable, PEERS / "robospool_epoch.py", source, 0, '{"shuffle": "stream"}')
        return float(measure(*command, env=settings()).report["wall"])

    rows: list[tuple[object, ...]] = []
    for job, seconds in [(f"convert --to {target}", convert), ('one epoch, shuffle="stream"', stream)]:
        local = seconds(dataset)
        hub.requests, hub.cdn.requests = [], []
        remote = seconds(f"hf://datasets/lab/{dataset.name}")
        requests = hub.requests + hub.cdn.requests
        fetched = sum(request.sent for request in requests) / bytes_below(dataset)
        rows.append((f"{name}, {job}", local, remote, local / remote, len(requests), fetched))
    return rows


def compare_reading(bench: Bench, droid: Path, ur5e: Path) -> None:
    with Hub(droid.parent) as hub:
        hub.delay = hub.cdn.delay = DELAY
        rows = compare(bench, hub, "RLDS", droid, "lerobot") + compare(bench, hub, "LeRobot", ur5e, "rlds")
    header = ["Job", "Local, s", "Remote, s", "Share of local speed", "Requests", "Bytes fetched per byte stored"]
    print_table(f"With {1000 * DELAY:.0f} ms added to each request", header, rows)
    for job, _, _, share, *_ in rows:
        print_target(f"Share of local speed, {job}", share, at_least=0.8)


def machine_cpu_seconds() -> float:
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def compare_writing(bench: Bench, jobs: list[tuple[str, Path, str]]) -> None:
    home = bench.scratch("minio")
    home.mkdir()
    rows = []
    with running_minio(home) as port, UploadRelay(port) as relay:
        put_to_minio(port, "bench")
        relay.delay = DELAY
        scratch = bench.scratch("on-the-way")
        own = {"AWS_ENDPOINT_URL": relay.url, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
        settings = LOOPBACK_ONLY | own | {"ROBOSPOOL_SCRATCH": str(scratch)}
        for name, dataset, target in jobs:
            command = (COMMAND, "convert", dataset, "--to", target, "--part-size", PART_SIZE, "-o")
            out = bench.scratch("out")
            local = measure(*command, out, env=settings | {"ROBOSPOOL_CACHE": str(bench.scratch("indexes"))})
            relay.requests = []
            with peak_bytes_below(scratch, every=0.1) as peak:
                fresh = settings | {"ROBOSPOOL_CACHE": str(bench.scratch("indexes"))}
                before = machine_cpu_seconds()
                remote = measure(*command, f"s3://bench/{target}/out", env=fresh)
                cpu = (local.cpu, remote.cpu, machine_cpu_seconds() - before - remote.cpu)
            sizes = (bytes_below(out) / 1e6, peak[0] / 1e6)
            times = (local.wall, remote.wall, local.wall / remote.wall)
            rows.append((f"{name}, convert --to {target}", *times, len(relay.requests), *sizes, *cpu))
    bench.scratch("minio")
    header = ["Job", "Local, s", "Bucket, s", "Share of local speed", "Requests", "Written, MB", "Peak local disk, MB"]
    header += ["Our CPU locally, s", "Our CPU, s", "The servers' CPU, s"]
    print_table(f"Writing to a bucket in parts of {PART_SIZE}, with {1000 * DELAY:.0f} ms a request", header, rows)
    for job, _, _, share, *_ in rows:
        print_target(f"Share of local speed, {job} in a bucket", share, at_least=0.8)


def run(bench: Bench) -> None:
    steps, episodes = (10, 4) if bench.quick else (300, 32 * CORES)
    droid = bench.repeated(bench.sample("droid", "--episodes", 4, "--steps", steps), episodes)
    ur5e = bench.repeated(bench.sample("ur5e", "--episodes", 2, "--steps", min(steps, 120)), episodes // 2)
    if bench.wants("reading"):
        compare_reading(bench, droid, ur5e)
    if bench.wants("writing") and (TOOLS / "minio").exists():
        compare_writing(bench, [("RLDS", droid, "lerobot"), ("LeRobot", ur5e, "rlds")])
