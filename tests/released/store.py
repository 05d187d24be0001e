"""Stores one of everything that users keep, as VERSION.tar.xz beside this file, for later versions to open.

Run it once for each release, with that release's package, command and fault shim: store.py SHIM
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import robospool

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.numbered import TARGETS, add, features, make, make_and_die


def convert(*arguments, **settings):
    command = ["robospool", "convert", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, check=not settings)


def store(folder, shim):
    with robospool.Writer("source", fps=10, features=features(True), episode_features={"success": "bool"}) as writer:
        for number in range(3):
            add(writer, [number], {"success": number != 1})
    for target in TARGETS:
        convert("source", "-o", folder / f"dataset/{target}", "--to", target, "--make-split", "val=2:3")
        convert("source", "-o", folder / f"parts/{target}", "--to", target, "--part-episodes", 2, "--shard", "0/1")
        make_and_die(folder / f"recording/{target}", [0, 1, 2], camera=True, format=target)
        make(folder / f"appending/{target}", [0], camera=True, format=target)
        make_and_die(folder / f"appending/{target}", [1, 2], camera=True, append=True)

    # The first kill that leaves the list of moves, and then a few moves later.
    for point in range(1, 1000):
        convert("source", "-o", f"{point}", LD_PRELOAD=shim, FAULT="kill", FAULT_AT=str(point))
        if Path(f"{point}/.robospool/moves.json").exists():
            break
    convert("source", "-o", folder / "moving/lerobot", LD_PRELOAD=shim, FAULT="kill", FAULT_AT=str(point + 5))

    loader = robospool.Loader(robospool.open(folder / "dataset/lerobot", keep="action", split="train"), 2, seed=3)
    batches = iter(loader)
    next(batches)
    state = loader.state_dict()
    (folder / "loader.json").write_text(
        json.dumps({"state": state, "rest": [one["action"].tolist() for one in batches]})
    )


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(f"{robospool.__version__}.tar.xz")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        store(Path("stored"), sys.argv[1])
        with tarfile.open(archive, "w:xz") as file:
            file.add("stored", ".")
