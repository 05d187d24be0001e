"""Reading from a server that takes 30 ms to answer each request, against reading the same files from the disk.

The server is the tests' mock Hub, which costs the client's cores least. All kinds of URL share the reading ahead.
"""

import sys
from pathlib import Path

from harness import BUILD, COMMAND, CORES, PEERS, ROOT, Bench, bytes_below, measure, print_table, print_target

sys.path.append(str(ROOT / "tests"))
from support.servers import LOOPBACK_ONLY, Hub  # noqa: E402

DELAY = 0.03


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


def run(bench: Bench) -> None:
    steps, episodes = (10, 4) if bench.quick else (300, 32 * CORES)
    droid = bench.repeated(bench.sample("droid", "--episodes", 4, "--steps", steps), episodes)
    ur5e = bench.repeated(bench.sample("ur5e", "--episodes", 2, "--steps", min(steps, 120)), episodes // 2)
    with Hub(droid.parent) as hub:
        hub.delay = hub.cdn.delay = DELAY
        rows = compare(bench, hub, "RLDS", droid, "lerobot") + compare(bench, hub, "LeRobot", ur5e, "rlds")
    header = ["Job", "Local, s", "Remote, s", "Share of local speed", "Requests", "Bytes fetched per byte stored"]
    print_table(f"With {1000 * DELAY:.0f} ms added to each request", header, rows)
    for job, _, _, share, *_ in rows:
        print_target(f"Share of local speed, {job}", share, at_least=0.8)
