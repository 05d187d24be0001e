"""DROID-shaped RLDS to LeRobot, against TFDS feeding lerobot's own writer.

Each writer is judged against its own input. lerobot's comes from TensorFlow, which decodes JPEGs inexactly.
"""

import json
import math
from dataclasses import astuple, dataclass
from pathlib import Path

from harness import DROID_CAMERAS, Bench, bytes_below, print_table, print_target


@dataclass(frozen=True)
class Result:
    steps_per_second: float
    cpu_ms_per_step: float
    megabytes: float
    bytes_per_step: float
    psnr: float


def psnr(bench: Bench, source: Path, result: Path) -> float:
    """In RGB against the exactly decoded JPEGs, over all cameras."""
    cameras = json.loads(bench.robospool("diff", source, result, "--json", statuses=(0, 1)).output)["cameras"]
    return -10 * math.log10(sum(10 ** (-camera["psnr"] / 10) for camera in cameras.values()) / len(cameras))


def print_serial_share(bench: Bench, source: Path) -> None:
    """At most: all of `finish` is counted, although its tables are written side by side."""
    written = bench.scratch("shared")
    job = ("convert", source, "-o", written, "--to", "lerobot", "--shard", "0/1")
    parts = bench.robospool(*job).cpu
    start = bench.robospool(*job).wall  # With every part written, it only opens the source and plans.
    finish = bench.robospool("finish", written, "--threads", 1).wall
    share = (start + finish) / (parts + finish)
    print(f"- Serial share: {share:.2%} (start {start:.2f} s, finish {finish:.2f} s, parts {parts:.0f} CPU s)")


def run(bench: Bench) -> None:
    episodes, length = (2, 10) if bench.quick else (4, 300)
    steps = episodes * length
    source = bench.sample("droid", "--episodes", episodes, "--steps", length)

    def result(written: Path, wall: float, cpu: float, megabytes: float, decibels: float) -> Result:
        return Result(steps / wall, 1000 * cpu / steps, megabytes, bytes_below(written) / steps, decibels)

    def ours(*options: object) -> Result:
        written = bench.scratch("robospool")
        done = bench.robospool("convert", source, "-o", written, "--to", "lerobot", *options)
        return result(written, done.wall, done.cpu, done.megabytes, psnr(bench, source, written))

    staged = bench.scratch("steps")
    reading = bench.script("tfds", "tfds_steps.py", source, staged)

    def theirs(mode: str) -> Result:
        written = bench.scratch(mode)
        writing = bench.script("lerobot", "lerobot_write.py", staged, written, mode)
        wall, cpu = (reading.report[key] + writing.report[key] for key in ("wall", "cpu"))
        return result(written, wall, cpu, max(reading.megabytes, writing.megabytes), writing.report["psnr"])

    def forge() -> Result:
        written = bench.scratch("forge")
        done = bench.script("forge", "forge_convert.py", source, written)
        return result(written, done.report["wall"], done.report["cpu"], done.megabytes, psnr(bench, source, written))

    official, tuned, robospool = theirs("default"), theirs("tuned"), ours()
    results = {
        "TFDS and lerobot, defaults (AV1)": official,
        "TFDS and lerobot, tuned (H.264)": tuned,
        "forge (H.264; dB against the exact JPEGs)": forge(),
        "robospool (H.264)": robospool,
        "robospool --codec av1": (av1 := ours("--codec", "av1")),
    }
    print_table(
        f"RLDS to LeRobot: {episodes} episodes of {length} steps, three 180x320 cameras",
        ["Path", "Steps/s", "CPU ms/step", "Memory, MB", "Bytes/step", "PSNR, dB"],
        [(name, *astuple(one)) for name, one in results.items()],
    )
    print_target("Speed over the default path", robospool.steps_per_second / official.steps_per_second, at_least=22)
    print_target("Speed over the tuned writer", robospool.steps_per_second / tuned.steps_per_second, at_least=6)
    print_target("Decibels below the default path", official.psnr - robospool.psnr, at_most=0.2)
    print_target("Size over the default path's", robospool.bytes_per_step / official.bytes_per_step, at_most=1.15)

    long = bench.repeated(source, 10 * episodes)
    done = bench.robospool("convert", long, "-o", bench.scratch("long"), "--to", "lerobot")
    print_target("Megabytes for ten times the input", done.megabytes, at_most=500)
    for name, rate in {"libx264": 10 * steps / done.wall, "libsvtav1": av1.steps_per_second}.items():
        floor = bench.floor("encode", name, length, *source.glob("*.tfrecord*")) / DROID_CAMERAS
        print_target(f"Share of the floor with {name} ({rate:.0f} of {floor:.0f} steps/s)", rate / floor, at_least=0.9)
    print_serial_share(bench, bench.repeated(source, 50 * episodes))
