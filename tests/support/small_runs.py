"""Datasets without cameras, on which lerobot's trainer takes a moment."""

import json

import numpy as np

from support.command import convert
from support.plain_lerobot import make_lerobot, read_meta

STATE, SCENE = "observation.state", "observation.environment_state"


def episodes_of(lengths, level=0, seed=0):
    """The values lie around `level`, and `at` is each step's own number: 1000 * level + 100 * episode + step."""
    random = np.random.default_rng(seed)
    episodes = []
    for number, length in enumerate(lengths):
        state, scene = (level + random.normal(size=(2, length, 3))).astype(np.float32)
        at = 1000 * level + 100 * number + np.arange(length)
        episodes.append({"action": state + scene / 4, STATE: state, SCENE: scene, "at": at})
    return episodes


def make_small(root, episodes, target="lerobot", *options):
    plain = make_lerobot(root.parent.parent / f"plain-{root.parent.name}-{root.name}", episodes)
    return convert(plain, root, "--to", target, *options)


def mark_statistics(root):
    """Moves each stored q99, so that it tells stored statistics from measured ones. Returns them."""
    stats = read_meta(root, "stats.json")
    for entry in stats.values():
        entry["q99"] = np.add(entry["q99"], 0.125).tolist()
    (root / "meta/stats.json").write_text(json.dumps(stats))
    return stats
