"""Plants bad takes among real ones, and counts those that `check` finds and the sound ones that it names.

It needs the public datasets under $ROBOSPOOL_CORPUS. docs/bad-takes.md has the method and the results.
"""

import itertools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness import BUILD, CORES, Bench, print_table, print_target

sys.path.insert(0, str(BUILD))
import robospool

ACTION, STATE, CAMERA = "action", "observation.state", "observation.images.camera_0"
OTHER_CAMERA = "observation.images.camera_1"
TASK = "pick up the object and move it"
SEED = 2
Take = dict[str, Any]


@dataclass(frozen=True)
class Source:
    path: str
    fps: int
    pieces: int
    """Each episode is cut into so many takes."""
    action: str | None = ACTION
    state: str = STATE
    cameras: tuple[str, ...] = ()
    has_deltas: bool = False


SOURCES = [
    Source("lerobot/v21-internvla-one-camera", 30, 2, "action.joints", "state.joints", ("video.ego_view",)),
    Source("lerobot/v20-gr00t-picknplace", 20, 2, cameras=("observation.images.ego_view",)),
    Source("hf-arrow/aloha-insertion-video", 50, 3, cameras=("observation.images.top",)),
    Source("zarr/pusht-3-episodes", 10, 1, cameras=("observation.images.img",)),
    Source("lerobot/v30-droid-one-camera", 15, 5, "action.joint_position", "observation.state.joint_positions"),
    Source("hdf5/robomimic-lift-lowdim", 20, 1, state="observation.robot0_eef_pos", has_deltas=True),
    Source("hf-arrow/umi-cup-video", 10, 4, None, cameras=("observation.images.image",)),
    Source("rlds/octo-bridge", 5, 1, cameras=tuple(f"observation.images.image_{i}" for i in range(3)), has_deltas=True),
    Source(
        "lerobot/v30-robomind-franka",
        30,
        3,
        "actions.joint_position",
        "observation.states.joint_position",
        tuple(f"observation.images.camera_{side}" for side in ("top", "left", "right")),
    ),
]


def takes_of(corpus: Path, source: Source) -> list[Take]:
    names = {STATE: source.state} | ({ACTION: source.action} if source.action else {})
    names |= {f"observation.images.camera_{i}": name for i, name in enumerate(source.cameras)}
    dataset = robospool.open(
        corpus / source.path, keep=list(names.values()), resize=(64, 96) if source.cameras else None
    )
    takes = []
    # The second half of the Bridge sample repeats the first.
    for episode in itertools.islice(dataset, 25):
        values = {name: np.asarray(episode[stored][:]) for name, stored in names.items()}
        values = {name: value if value.ndim == 4 else value.astype("f4") for name, value in values.items()}
        for steps in np.array_split(np.arange(len(episode)), source.pieces):
            takes.append({name: value[steps] for name, value in values.items()})
    return takes


class Planter:
    """Each method gives a bad copy of one take, or None if the take cannot have that fault."""

    def __init__(self, source: Source, takes: list[Take], number: int) -> None:
        self.source, self.takes, self.number, self.take = source, takes, number, takes[number]
        self.steps = len(self.take[STATE])
        self.random = np.random.default_rng([SEED, number])
        self.follows = ACTION in self.take and self.steps >= 30
        self.other = (number + max(1, len(takes) // 2 + 1) % len(takes)) % len(takes) if len(takes) > 2 else 1 - number

    def _joint(self) -> int:
        """One that moves, and is commanded to, at least half as far as the second widest."""
        width = min(self.take[STATE].shape[1], self.take[ACTION].shape[1])
        ranges = np.ptp(self.take[STATE][:, :width], axis=0)
        if not self.source.has_deltas:
            ranges = np.minimum(ranges, np.ptp(self.take[ACTION][:, :width], axis=0))
        return int(self.random.choice(np.flatnonzero(ranges >= np.sort(ranges)[-2] / 2)))

    def _held(self, name: str, share: float, columns: Any = slice(None)) -> Take:
        count = round(share * self.steps)
        first = int(self.random.integers(0, self.steps - count + 1))
        values = self.take[name].copy()
        values[first : first + count, columns] = values[first, columns]
        return self.take | {name: values}

    def _delayed(self, name: str, seconds: float) -> Take:
        shift = round(seconds * self.source.fps)
        steps = np.arange(max(0, shift), self.steps + min(0, shift))
        return {other: values[steps - shift * (other == name)] for other, values in self.take.items()}

    def _recoloured(self, change: Callable[[Any], Any]) -> Take | None:
        if CAMERA not in self.take:
            return None
        return self.take | {CAMERA: np.clip(change(self.take[CAMERA].astype("f4")), 0, 255).astype("u1")}

    def unplugged(self, share: float) -> Take | None:
        return self._held(STATE, share) if self.follows and share * self.steps >= self.source.fps * 0.7 else None

    def unrelated(self) -> Take | None:
        if not self.follows:
            return None
        other = self.takes[self.other][STATE][::-1]
        return self.take | {STATE: other[np.linspace(0, len(other) - 1, self.steps).round().astype(int)]}

    def dead(self, share: float) -> Take | None:
        if not self.follows or (share < 1 and self.source.has_deltas):
            return None
        return self._held(STATE, share, self._joint())

    def offset(self, share: float) -> Take | None:
        if not self.follows or self.source.has_deltas:
            return None
        joint, state = self._joint(), self.take[STATE].copy()
        state[:, joint] += share * np.ptp(np.concatenate([take[STATE][:, joint] for take in self.takes]))
        return self.take | {STATE: state}

    def state_late(self, seconds: float) -> Take | None:
        fits = self.follows and abs(seconds) * self.source.fps < self.steps / 5
        return self._delayed(STATE, seconds) if fits else None

    def camera_late(self, seconds: float) -> Take | None:
        fits = CAMERA in self.take and self.steps >= max(3, 5 * abs(seconds)) * self.source.fps
        return self._delayed(CAMERA, seconds) if fits else None

    def fused(self, share: float) -> Take | None:
        """The other take is then left out."""
        other = self.takes[self.other]
        count = round(share * len(other[STATE]))
        if count < 10:
            return None
        return {name: np.concatenate([values, other[name][:count]]) for name, values in self.take.items()}

    def copy(self, trim: float, noise: float = 0, dtype: str = "f4") -> Take | None:
        """It is added to the takes. Its pictures have noise, so that they are coded differently."""
        first, end = round(trim * self.steps * 0.6), self.steps - round(trim * self.steps * 0.4)
        if end - first < 10:
            return None
        copy = {}
        for name, values in self.take.items():
            size = 2 if values.ndim == 4 else noise * np.ptp(values, axis=0)
            noisy = values[first:end] + self.random.normal(size=values[first:end].shape) * size
            copy[name] = noisy.clip(0, 255).astype("u1") if values.ndim == 4 else noisy.astype(dtype).astype("f4")
        return copy

    def frozen(self, seconds: float | None) -> Take | None:
        share = 1 if seconds is None else seconds * self.source.fps / self.steps
        return self._held(CAMERA, share) if CAMERA in self.take and 10 <= share * self.steps <= self.steps else None

    def dim(self, share: float) -> Take | None:
        return self._recoloured(lambda pixels: pixels * share + self.random.normal(3, 1, pixels.shape) * (share > 0))

    def channels(self, order: tuple[int, int, int] | None) -> Take | None:
        """Grey without an order."""
        if len(self.takes) < 3:
            return None
        return self._recoloured(
            lambda pixels: pixels[..., order] if order else pixels.mean(3, keepdims=True).repeat(3, 3)
        )

    def exchanged(self) -> Take | None:
        if OTHER_CAMERA not in self.take:
            return None
        return self.take | {CAMERA: self.take[OTHER_CAMERA], OTHER_CAMERA: self.take[CAMERA]}

    def task(self, text: str) -> Take | None:
        return self.take | {"task": text} if len(self.takes) > 3 else None


JOINTS = ("follower-not-following", "joint-dead")
STOPPED = ("camera-blank-or-frozen",)
KINDS: list[tuple[str, tuple[str, ...], str, dict[str, tuple[Any, ...]]]] = [
    ("Follower stands", JOINTS, "unplugged", {"throughout": (1,), "for half": (0.5,), "for a quarter": (0.25,)}),
    ("Follower unrelated", (*JOINTS, "state-lag", "joint-offset"), "unrelated", {"another take's states": ()}),
    ("Dead joint", JOINTS, "dead", {"throughout": (1,), "for three quarters": (0.75,), "for half": (0.5,)}),
    ("Offset joint", ("joint-offset",), "offset", {f"{share:.0%} of its range": (share,) for share in (1, 0.5, 0.2)}),
    ("State late", ("state-lag",), "state_late", {f"{time} s": (time,) for time in (1, 0.5, 0.2, -0.3)}),
    ("Camera late", ("camera-lag",), "camera_late", {f"{time} s": (time,) for time in (1, 0.5, 0.3, -0.5)}),
    ("Fused", ("episode-fused",), "fused", {"two takes": (1,), "a take and a quarter": (0.25,)}),
    (
        "Near copy",
        ("episode-near-copy", "episode-repeated"),
        "copy",
        {"coded again": (0,), "half trimmed": (0.5,), "float16": (0.1, 0, "f2"), "0.2% noise": (0.1, 0.002)},
    ),
    ("Frozen", STOPPED, "frozen", {"throughout": (None,), "2 s": (2,), "1 s": (1,)}),
    ("Blank", STOPPED, "dim", {"black": (0,), "5% of the light": (0.05,), "15% of the light": (0.15,)}),
    ("Cameras exchanged", ("cameras-exchanged",), "exchanged", {"two": ()}),
    ("Colours", ("camera-colours-wrong",), "channels", {"BGR": ((2, 1, 0),), "GBR": ((1, 2, 0),), "grey": (None,)}),
    (
        "Task",
        ("task-text-slip",),
        "task",
        {
            "case and stop": (TASK.capitalize() + ".",),
            "letters exchanged": (TASK.replace("object", "ojbect"),),
            "a letter lost": (TASK.replace("object", "objet"),),
        },
    ),
]
SEEN_IN_PICTURES = {"Camera late", "Fused", "Frozen", "Blank", "Cameras exchanged", "Colours"}
CODES = {code for _, codes, _, _ in KINDS for code in codes}


@dataclass(frozen=True)
class Trial:
    kind: str
    strength: str
    codes: tuple[str, ...]
    take: Take
    sound: list[int]
    """The takes beside it, after which it comes."""


def trials_of(source: Source, takes: list[Take], victims: int) -> Iterator[Trial]:
    for number in np.random.default_rng(SEED).permutation(len(takes))[:victims].tolist():
        planter = Planter(source, takes, number)
        for kind, codes, method, strengths in KINDS:
            gone = {"copy": (), "fused": (number, planter.other)}.get(method, (number,))
            for strength, arguments in strengths.items():
                if (take := getattr(planter, method)(*arguments)) is not None:
                    yield Trial(kind, strength, codes, take, [i for i in range(len(takes)) if i not in gone])


def write(path: Path, takes: list[Take], fps: int) -> robospool.Dataset:
    features = {name: ("video" if value.ndim == 4 else "float32", value.shape[1:]) for name, value in takes[0].items()}
    with robospool.Writer(path, fps=fps, features=features) as writer:
        for take in takes:
            writer.add_episode({name: take[name] for name in features}, task=take.get("task", TASK))
    return robospool.open(path)


@dataclass(frozen=True)
class Outcome:
    source: str
    fault: str
    is_found: bool
    is_found_deep: bool
    sound: int
    named: frozenset[tuple[int, str]]
    """The sound takes that either check named, and for what."""


def outcomes_of(corpus: Path, source: Source, scratch: Path, victims: int) -> list[Outcome]:
    warnings.simplefilter("ignore")
    takes = takes_of(corpus, source)
    trials = list(trials_of(source, takes, victims))
    dataset = write(scratch, takes + [trial.take for trial in trials], source.fps)
    outcomes = []
    for position, trial in enumerate(trials, len(takes)):
        view, bad = dataset.select([*trial.sound, position]), len(trial.sound)
        found, named = [], set[tuple[int, str]]()
        for deep in (False, True) if trial.kind in SEEN_IN_PICTURES else (False,):
            findings = robospool.check(view, deep=deep).findings
            found.append(any(one.code in trial.codes and bad in one.episodes for one in findings))
            named |= {
                (trial.sound[i], one.code) for one in findings if one.code in CODES for i in one.episodes if i != bad
            }
        fault = f"{trial.kind}: {trial.strength}"
        outcomes.append(Outcome(source.path, fault, found[0], found[-1], bad, frozenset(named)))
    return outcomes


def counts_of(outcomes: list[Outcome]) -> tuple[int, int, int]:
    return len(outcomes), sum(one.is_found for one in outcomes), sum(one.is_found_deep for one in outcomes)


def run(bench: Bench) -> None:
    corpus = Path(os.environ.get("ROBOSPOOL_CORPUS", "")) / "public"
    if not all((corpus / source.path).exists() for source in SOURCES):
        print("Skipped: $ROBOSPOOL_CORPUS does not hold the public datasets.")
        return
    sources = SOURCES[3:4] if bench.quick else SOURCES
    with ProcessPoolExecutor(max(4, CORES)) as pool:
        jobs = [
            pool.submit(outcomes_of, corpus, source, bench.scratch(f"planted-{i}"), 1 if bench.quick else 2)
            for i, source in enumerate(sources)
        ]
        outcomes = [outcome for job in jobs for outcome in job.result()]

    faults = [f"{kind}: {strength}" for kind, _, _, strengths in KINDS for strength in strengths]
    header = ["Planted", "Found", "With --deep"]
    rows: list[tuple[object, ...]] = [
        (fault, *counts_of([one for one in outcomes if one.fault == fault])) for fault in faults
    ]
    print_table("By fault", ["Fault", *header], rows)
    rows = []
    for source in sources:
        own = [one for one in outcomes if one.source == source.path]
        named = ", ".join(f"{number} {code}" for number, code in sorted({pair for one in own for pair in one.named}))
        rows.append((source.path, *counts_of(own), max(one.sound for one in own), named))
    print_table("By dataset", ["Dataset", *header, "Sound takes", "Ever named"], rows)
    print_target("Per cent found with --deep", 100 * counts_of(outcomes)[2] / len(outcomes), at_least=90)
    sound = sum(one.sound for one in outcomes)
    share = sum(len(dict(one.named)) for one in outcomes) / sound
    print_target(f"Per cent named of the {sound:,} sound episodes beside them", 100 * share, at_most=2)
