"""The Loader against lerobot's dataset, tf.data and the datasets library, in shuffled batches of 32.

A row has no cache of decoded pictures unless it says so. `--rows` chooses rows by their keys.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harness import CORES, DROID_CAMERAS, Bench, drop_from_page_cache, print_table, print_target

FRAME_BYTES = 120 * 160 * 3
WINDOWS = {"action": list(range(50))}
SMALL = (224, 224)
# For the eight episodes of the rows of later passes, which take 3.5 GB at full size.
CACHE_SIZE = "4GB"


class Result(NamedTuple):
    rate: float
    cpu_ms: float
    first_batch: float
    megabytes: float
    """Of the process that ran this and the workloads given with it."""


class Row(NamedTuple):
    key: str
    workload: str
    peer: Result
    ours: Result
    target: float | None
    floor: float | None = None
    """Samples a second of the bare codec or memcpy."""
    lance: Result | None = None
    floor_target: float = 0.9


class Case(NamedTuple):
    """A row against lerobot, of which nothing is made or measured until it is wanted."""

    key: str
    workload: str
    peer: str
    target: float | None
    ours: Callable[[], Result]
    floor: Callable[[], float | None] = lambda: None


def workload(path: Path, **options: Any) -> str:
    return json.dumps({"path": str(path), **options})


def timed(bench: Bench, environment: str, script: str, *workloads: str) -> list[Result]:
    done = bench.script(environment, script, 0.1 if bench.quick else 4, *workloads)
    return [Result(**result, megabytes=done.megabytes) for result in done.report["results"]]


def ours(bench: Bench, path: Path, **options: Any) -> Result:
    return timed(bench, "robospool", "robospool_loader.py", workload(path, **options))[0]


def one_epoch(bench: Bench, path: Path, **options: Any) -> Result:
    """Opening is on the clock."""
    done = bench.script("robospool", "robospool_epoch.py", path, 0, json.dumps(options))
    steps = done.report["steps"]
    return Result(steps / done.report["wall"], 1000 * done.report["cpu"] / steps, 0, done.megabytes)


class FourCameras:
    """LeRobot datasets with four 480x640 cameras, and the ways of loading them."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    def original(self, *coding: object) -> Path:
        size = ("--steps", 32, "--picture-size", "64x64") if self._bench.quick else ("--steps", 120)
        return self._bench.sample("ur5e", "--episodes", 2, *size, *coding)

    def converted(self, *options: object) -> Path:
        return self._bench.made_by("convert", self.original(), "--resize", "224x224", *options)

    def many(self, original: Path | None = None, episodes: int = 32, *options: object) -> Path:
        return self._bench.repeated(original or self.original(), 2 if self._bench.quick else episodes, *options)

    def numbers(self) -> Path:
        return self.many(None, 652, "--drop", "observation.images.*")

    def floor(self, original: Path, work: str = "frames", side: int = 0) -> float:
        return self._bench.floor(work, side, *original.rglob("*.mp4")) / len(list((original / "videos").iterdir()))

    def load(self, path: Path, **options: Any) -> Result:
        return ours(self._bench, path, windows=WINDOWS, layout="CHW", **options)

    def later(self, cache: object = CACHE_SIZE, **options: Any) -> Result:
        return self.load(self.many(None, 8), passes="later", cache=str(cache), **options)

    def train(self, **options: Any) -> Result:
        work = workload(self.many(None, 8), windows=WINDOWS, **options)
        return timed(self._bench, "lerobot", "robospool_dataset.py", work)[0]

    def cold(self, is_cached: bool) -> Result:
        path, options = self.many(None, 8), {"windows": WINDOWS, "layout": "CHW", "resize": SMALL}
        if is_cached:
            folder = self._bench.scratch("pictures")
            options["cache"] = str(folder)
            one_epoch(self._bench, path, **options)
            drop_from_page_cache(folder)
        drop_from_page_cache(path)
        return one_epoch(self._bench, path, **options)


def lerobot_cases(bench: Bench, data: FourCameras) -> list[Case]:
    many, load, floor, original, converted = data.many, data.load, data.floor, data.original, data.converted
    av1, groups = ("--codec", "av1"), ("--gop", 30)
    later = {"passes": "later", "cache": CACHE_SIZE}
    # fmt: off
    return [
        Case("full", "H.264, key frame every 2", "h264", 3.5, lambda: load(many()), lambda: floor(original())),
        Case("full-later", "the same, later passes", "h264", 10, data.later),
        Case("av1", "AV1, key frame every 2", "av1", 2, lambda: load(many(original(*av1))),
             lambda: floor(original(*av1))),
        Case("groups", "H.264, key frame every 30", "groups", 2, lambda: load(many(original(*groups))),
             lambda: floor(original(*groups))),
        Case("groups-block", 'the same, shuffle="block"', "groups", 12,
             lambda: load(many(original(*groups)), shuffle="block"), lambda: floor(original(*groups), "groups")),
        Case("numbers", "No cameras", "numbers", 300, lambda: load(data.numbers())),
        Case("resized", "H.264, resized to 224x224 while loading", "resized", 3, lambda: load(many(), resize=SMALL),
             lambda: floor(original(), side=224)),
        Case("resized-first", "the same, a first pass that fills the cache", "resized", 3,
             lambda: load(many(), resize=SMALL, passes="first", cache=CACHE_SIZE)),
        Case("resized-later", "the same, later passes", "resized", 40, lambda: data.later(resize=SMALL)),
        Case("disk-first", "the same, a first pass that fills a cache on disk", "resized", None,
             lambda: one_epoch(bench, many(None, 8), windows=WINDOWS, layout="CHW", resize=SMALL,
                               cache=str(bench.scratch("pictures")))),
        Case("disk-later", "the same, later passes from the disk's cache", "resized", None,
             lambda: data.later(bench.scratch("pictures"), resize=SMALL)),
        Case("cold", "the same, one pass from a cold page cache", "resized", None, lambda: data.cold(False)),
        Case("cold-later", "the same, one pass from the disk's cache, cold", "resized", None, lambda: data.cold(True)),
        Case("train", "robospool-train's DataLoader at 224x224", "resized", None, lambda: data.train(resize=SMALL)),
        Case("train-later", "the same, later passes", "resized", None, lambda: data.train(resize=SMALL, **later)),
        Case("train-full-later", "the same at full size, later passes", "h264", None, lambda: data.train(**later)),
        Case("converted", "After `convert --resize 224x224`", "resized", 20, lambda: load(many(converted())),
             lambda: floor(converted())),
        Case("converted-jpeg", "the same with `--codec jpeg`", "resized", 20,
             lambda: load(many(None, 16, "--resize", "224x224", "--codec", "jpeg"))),
        Case("converted-block", 'the same with `--gop 30` and shuffle="block"', "resized", 20,
             lambda: load(many(converted(*groups)), shuffle="block")),
    ]
    # fmt: on


def against_lerobot(bench: Bench) -> list[Row]:
    data = FourCameras(bench)
    cases = [case for case in lerobot_cases(bench, data) if bench.wants(case.key)]
    if not cases:
        return []
    peer_workloads = {
        "h264": lambda: workload(data.many(), windows=WINDOWS),
        "av1": lambda: workload(data.many(data.original("--codec", "av1")), windows=WINDOWS),
        "groups": lambda: workload(data.many(data.original("--gop", 30)), windows=WINDOWS),
        "numbers": lambda: workload(data.numbers(), windows=WINDOWS),
        "resized": lambda: workload(data.many(), windows=WINDOWS, resize=SMALL),
    }
    needed = {case.peer: peer_workloads[case.peer]() for case in cases}

    def of_peer(environment: str, script: str) -> dict[str, Result]:
        return dict(zip(needed, timed(bench, environment, script, *needed.values()), strict=True))

    peers = of_peer("lerobot", "lerobot_loader.py")
    lances = of_peer("lancedb", "lance_loader.py") if bench.wants("lancedb") else {}
    return [
        Row(case.key, case.workload, peers[case.peer], case.ours(), case.target, case.floor(), lances.get(case.peer))
        for case in cases
    ]


def against_tf_data(bench: Bench) -> list[Row]:
    cases = {
        "rlds": ("DROID-shaped RLDS", 1.3, {}),
        "rlds-stream": ('DROID-shaped RLDS, shuffle="stream"', None, {"shuffle": "stream"}),
    }
    if not bench.wants(*cases):
        return []
    original = bench.sample("droid", "--episodes", 2, "--steps", 10 if bench.quick else 300)
    path = bench.repeated(original, 2 if bench.quick else 36, "--part-episodes", 6)
    (peer,) = timed(bench, "tfds", "tfdata_loader.py", workload(path, buffer=20 if bench.quick else 10_000))
    floor = bench.floor("jpeg", *original.glob("*.tfrecord*")) / DROID_CAMERAS
    return [
        Row(key, name, peer, ours(bench, path, **options), target, floor)
        for key, (name, target, options) in cases.items()
        if bench.wants(key)
    ]


def against_datasets(bench: Bench) -> list[Row]:
    rows = []
    for like, episodes, target in (("frames", 32, 25), ("tactile", 400, 50)):
        if not bench.wants(like):
            continue
        original = bench.sample(like, "--episodes", 2, "--steps", 20 if bench.quick else 250, "--to", "hf")
        path = bench.repeated(original, 2 if bench.quick else episodes)
        settings = [workload(path, workers=workers) for workers in (1, CORES)]
        best = max(timed(bench, "datasets", "datasets_loader.py", *settings))
        floor = bench.floor("copy", FRAME_BYTES, 250 * episodes) if like == "frames" else None
        rows.append(Row(like, f"{like} shape, Arrow", best, ours(bench, path), target, floor, floor_target=0.7))
    return rows


def cells(row: Row) -> list[object]:
    lance = [row.lance.rate] if row.lance else []
    floor = [row.floor, f"{row.ours.rate / row.floor:.0%}"] if row.floor else ["", ""]
    return [
        f"{row.workload} (`{row.key}`)",
        row.peer.rate,
        *lance,
        row.ours.rate,
        row.ours.cpu_ms,
        row.ours.rate / row.peer.rate,
        *floor,
        row.ours.megabytes,
    ]


def run(bench: Bench) -> None:
    tables = {"tf.data": against_tf_data(bench), "lerobot": against_lerobot(bench), "datasets": against_datasets(bench)}
    if not any(tables.values()):
        raise SystemExit("--rows matches no row; bench/loader.py lists their keys")
    for peer, rows in filter(lambda table: table[1], tables.items()):
        peers = [peer, "lerobot-lancedb"] if rows[0].lance else [peer]
        header = ["Workload", *peers, "robospool", "CPU ms", f"Times {peer}", "Floor", "Share of it", "Memory, MB"]
        print_table(f"Samples a second, against {peer}", header, map(cells, rows))
        for row in rows:
            if row.target:
                print_target(f"Speed over the peer, `{row.key}`", row.ours.rate / row.peer.rate, at_least=row.target)
            if row.floor:
                print_target(f"Share of the floor, `{row.key}`", row.ours.rate / row.floor, at_least=row.floor_target)
            if row.key == "rlds":
                print_target("RLDS, share of tf.data's memory", row.ours.megabytes / row.peer.megabytes, at_most=0.2)
                print_target("RLDS, seconds to the first batch, indexing included", row.ours.first_batch, at_most=1)
