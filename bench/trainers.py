"""The Loader as pi0 takes DROID, and as OpenVLA takes a mixture of Open X datasets, against the bare JPEG decoder."""

import json
from pathlib import Path
from typing import Any

from harness import Bench, print_table, print_target

PI0 = {
    "windows": {"action": list(range(16))},
    "relative": {"action": {"to": "observation.state", "mask": [True] * 7 + [False]}},
    "normalize": {"action": "quantile", "observation.state": "quantile"},
    "pad_to": {"action": 32, "observation.state": 32},
    "features": ["action", "observation.state", "observation.images.wrist_image_left"],
    "choose": {
        "image": ["observation.images.exterior_image_1_left", "observation.images.exterior_image_2_left"],
        "task": ["language_instruction", "language_instruction_2", "language_instruction_3"],
    },
}
OPENVLA = {
    "features": ["action", "observation.images.primary"],
    "windows": {"action": list(range(8))},
    "normalize": {"action": {"method": "quantile", "mask": [True] * 6 + [False], "clip": True}},
    "resize": [224, 224],
}
JITTER = {
    "crop_area": [0.9, 0.9],
    "brightness_shift": 0.2,
    "contrast": [0.8, 1.2],
    "saturation": [0.8, 1.2],
    "hue": 0.05,
}


def load(bench: Bench, sources: list[Path], recipe: str, **options: Any) -> tuple[float, float]:
    """Samples a second, and megabytes."""
    workload = json.dumps({"paths": list(map(str, sources)), "recipe": recipe, **options})
    done = bench.script("robospool", "robospool_mixture.py", 0.1 if bench.quick else 8, workload)
    return done.report["results"][0]["rate"], done.megabytes


def run(bench: Bench) -> None:
    size = ("--episodes", 2, "--steps", 20 if bench.quick else 300)
    shapes = [bench.sample(like, *size) for like in ("droid", "toto")]
    droid_floor, toto_floor = (bench.floor("jpeg", *shape.glob("*.tfrecord*")) for shape in shapes)
    droid = bench.repeated(shapes[0], 2 if bench.quick else 36, "--part-episodes", 6)
    small = ("--episodes", 2 if bench.quick else 5, "--steps", 20 if bench.quick else 200)
    ten = [bench.sample(like, *small, "--seed", seed) for like in ("droid", "toto") for seed in range(5)]
    mixed_floor = 2 / (1 / droid_floor + 1 / toto_floor)

    rows = [
        ("pi0's DROID", droid_floor / 2, load(bench, [droid], "droid-joint", **PI0)),
        (
            "the same, padded to 224x224",
            droid_floor / 2,
            load(bench, [droid], "droid-joint", **PI0, resize=[224, 224], resize_mode="pad"),
        ),
        ("Ten sources at 224x224", mixed_floor, load(bench, ten, "openx", **OPENVLA)),
        ("the same, augmented", mixed_floor, load(bench, ten, "openx", **OPENVLA, augment={"*": JITTER})),
    ]
    header = ["Workload", "robospool", "Floor", "Share of it", "Memory, MB"]
    print_table(
        "Samples a second",
        header,
        ([name, rate, floor, f"{rate / floor:.0%}", megabytes] for name, floor, (rate, megabytes) in rows),
    )
    for name, floor, (rate, megabytes) in rows[::2]:
        print_target(f"Share of the floor, {name}", rate / floor, at_least=0.9)
        print_target(f"Megabytes, {name}", megabytes, at_most=1000)
