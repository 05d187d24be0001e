"""Appending one episode to a dataset of the ur5e shape, from the command and from a Writer."""

import json
import os
import shutil
from pathlib import Path

from harness import Bench, Run, bytes_below, print_table, print_target


def videos_of(dataset: Path) -> dict[Path, tuple[int, int]]:
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in dataset.rglob("*.mp4")}


def link_videos(source: str, destination: str) -> None:
    (os.link if source.endswith(".mp4") else shutil.copy)(source, destination)


def run(bench: Bench) -> None:
    few, many, length = (3, 4, 5) if bench.quick else (6, 652, 120)
    source = bench.sample("ur5e", "--episodes", few, "--steps", length)
    master = shutil.copytree(bench.repeated(source, many), bench.scratch("master"), copy_function=link_videos)
    one = bench.made_by("convert", source, "--episodes", 0)
    old_videos = videos_of(master)
    runs: dict[str, tuple[Run, int]] = {}
    for way in ("convert --append", "Writer(append=True)"):
        before = bytes_below(master)
        if way.startswith("convert"):
            done = bench.robospool("convert", one, "-o", master, "--append")
        else:
            done = bench.script("robospool", "append_episode.py", one, master)
        runs[way] = (done, bytes_below(master) - before)
    if json.loads(bench.robospool("inspect", master, "--json").output)["episodes"] != many + len(runs):
        raise RuntimeError("the episodes were not added")

    print_table(
        f"Appending 1 episode to {many}, with {length} steps and four 480x640 cameras each",
        ["Way", "Seconds", "CPU s", "Memory, MB", "MB added"],
        [[way, done.wall, done.cpu, done.megabytes, added / 1e6] for way, (done, added) in runs.items()],
    )
    for way, (done, _) in runs.items():
        print_target(f"{way}, seconds", done.wall, at_most=2)
    print_target("Old videos touched", len(old_videos.items() - videos_of(master).items()), at_most=0)
