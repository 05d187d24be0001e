"""One long ROS 2 bag to LeRobot, against rosbags feeding lerobot's own writer.

The bag has two 480x640 JPEG cameras at 30 Hz and seven joints at 500 Hz. The peer gets a shorter one, since its rate
does not change with the length. The hour needs about 20 GB of disk; ROBOSPOOL_BENCH_HOUR=0 leaves it out.
"""

import json
import os
import shutil
from pathlib import Path

from harness import CORES, Bench, Run, print_table, print_target

CAMERAS = 2
# As robospool cuts a long camera.
PIECE_FRAMES = 256


def write_bag(bench: Bench, seconds: int) -> Path:
    bag = bench.scratch(f"bag-{seconds}")
    pictures = bench.sample("ur5e", "--episodes", 1, "--steps", 10 if bench.quick else 300)
    bench.script("robospool", "write_bag.py", pictures, seconds, bag)
    os.sync()  # Else the job that syncs next would wait for it.
    return bag


def convert(bench: Bench, seconds: int) -> tuple[int, Run]:
    bag, written = write_bag(bench, seconds), bench.scratch("robospool")
    done = bench.robospool("convert", bag, "-o", written, "--to", "lerobot", "--task", "wave")
    steps = json.loads((written / "meta/info.json").read_text())["total_frames"]
    shutil.rmtree(bag)
    return steps, done


def row(name: str, steps: int, wall: float, cpu: float, megabytes: float) -> list[object]:
    return [name, steps, wall, steps / wall, cpu / wall, megabytes]


def run(bench: Bench) -> None:
    for_peer, ten_minutes = (1, 2) if bench.quick else (15, 600)
    short = write_bag(bench, for_peer)
    rows, peer_rates = [], {}
    for mode, name in {"default": "defaults (AV1)", "tuned": "streaming H.264"}.items():
        peer = bench.script("rosbags", "rosbags_to_lerobot.py", short, bench.scratch(mode), mode)
        steps, wall, cpu = (peer.report[key] for key in ("steps", "wall", "cpu"))
        rows.append(row(f"rosbags and lerobot, {name}, {for_peer} s", steps, wall, cpu, peer.megabytes))
        peer_rates[name] = steps / wall
    floor = bench.floor("encode", "libx264", 10 if bench.quick else PIECE_FRAMES, *short.glob("*.mcap")) / CAMERAS

    steps, ours = convert(bench, ten_minutes)
    rate = steps / ours.wall
    rows.append(row(f"robospool, {ten_minutes} s", steps, ours.wall, ours.cpu, ours.megabytes))
    hour = None
    if os.environ.get("ROBOSPOOL_BENCH_HOUR") != "0":
        steps, hour = convert(bench, 6 * ten_minutes)
        rows.append(row(f"robospool, {6 * ten_minutes} s", steps, hour.wall, hour.cpu, hour.megabytes))

    print_table(
        "One bag to LeRobot: two 480x640 JPEG cameras at 30 Hz, and seven joints at 500 Hz",
        ["Path, and the bag's length", "Steps", "Seconds", "Steps/s", "Cores used", "Memory, MB"],
        rows,
    )
    print_target(f"Share of the floor ({rate:.0f} of {floor:.0f} steps/s)", rate / floor, at_least=0.9)
    print_target(f"Share of the {CORES} cores", ours.cpu / ours.wall / CORES, at_least=0.9)
    print_target("Megabytes", ours.megabytes, at_most=500)
    print_target("Speed over rosbags and lerobot's defaults", rate / peer_rates["defaults (AV1)"], at_least=8)
    if hour:
        print_target("The hour's time over ten minutes'", hour.wall / ours.wall, at_most=7)
        print_target("The hour's megabytes", hour.megabytes, at_most=500)
