"""A dataset as plain lists, and random edits made both to it and, as options, to a real one."""

import csv
import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from support import edit_labels
from support.command import convert
from support.plain_lerobot import make_lerobot

CAMERA = "observation.images.top"
TASKS = ("lift", "open the drawer", "pose la tasse")
LENGTHS = (7, 12, 5, 9, 14, 6, 10)
# Files hold an episode or two, and a chunk holds two files.
SMALL_FILES = ("--file-size", 4000, "--part-episodes", 3)


@dataclass(frozen=True)
class Step:
    take: int
    moment: int
    task: str
    amounts: tuple[float, ...] = ()
    """Its reward, motion and so on, as in edit_labels.TOTALS."""
    grade: int | None = field(default=None, compare=False)
    """The episode field that edit lists set."""


@dataclass(frozen=True)
class Model:
    path: Path
    target: str
    splits: dict[str, list[tuple[Step, ...]]]
    fps: int = 12
    extra: str = "force"
    size: tuple[int, int] = (32, 64)
    has_first_pixels: bool = True
    is_labelled: bool = False
    has_embedding: bool = False
    is_resampled: bool = False
    """Then the steps' amounts are only right in total."""

    @property
    def episodes(self):
        return [episode for episodes in self.splits.values() for episode in episodes]


def picture(take, moment):
    """Two rows of eight cells, with the two numbers in binary."""
    bits = np.unpackbits(np.array([[take], [moment]], np.uint8), axis=1)
    return (bits[..., None] * np.array([200, 255, 160], np.uint8)).repeat(16, axis=0).repeat(8, axis=1)


def numbers_in(pixels):
    height, width, _ = pixels.shape
    cells = pixels[height // 4 :: height // 2, width // 16 :: width // 8, 1]
    return tuple(np.packbits(cells > 128, axis=1).ravel().tolist())


def first_model(folder, is_labelled=False):
    """LeRobot v3.0 with H.264. The task changes within the longer episodes."""
    takes = [
        tuple(Step(take, moment, TASKS[(take + moment // 10) % 3]) for moment in range(length))
        for take, length in enumerate(LENGTHS)
    ]
    if is_labelled:
        takes = [
            tuple(replace(s, amounts=edit_labels.first_amounts(s.take, s.moment, len(take))) for s in take)
            for take in takes
        ]
    columns = [
        {
            "action": np.array([(step.take, step.moment) for step in take], np.float32),
            "force": np.array([100 * step.take + step.moment for step in take]),
            "task_index": np.array([TASKS.index(step.task) for step in take]),
            CAMERA: np.stack([picture(step.take, step.moment) for step in take]),
        }
        | (edit_labels.label_columns(take) if is_labelled else {})
        for take in takes
    ]
    raw = make_lerobot(folder / "raw", columns, TASKS, fps=12, chunks_size=2)
    filmed = convert(
        raw, folder / "first", "--to", "lerobot", "--role", f"{CAMERA}=picture", "--codec", "h264", *SMALL_FILES
    )
    if is_labelled:
        edit_labels.add_labels(filmed, takes)
    return Model(filmed, "lerobot", {"train": takes}, is_labelled=is_labelled, has_embedding=is_labelled)


def with_amounts_of(dataset, model):
    """The model, once it has seen how a resampling shared the totals out among the steps."""
    episodes = iter(dataset)

    def seen(steps):
        amounts = edit_labels.amounts_in(next(episodes))
        return tuple(replace(step, amounts=own) for step, own in zip(steps, amounts, strict=True))

    splits = {name: [seen(steps) for steps in split] for name, split in model.splits.items()}
    return replace(model, splits=splits, is_resampled=False)


def resampled(episode, old, new):
    """At each new tick, the nearest old step, or the earlier of two."""
    ticks = [Fraction(tick, new) for tick in range(math.ceil(Fraction(len(episode) * new, old)))]
    shown = [episode[min(range(len(episode)), key=lambda i: abs(Fraction(i, old) - tick))] for tick in ticks]
    if not episode[0].amounts:
        return tuple(shown)
    nothing = tuple(float(total is np.prod) for total in edit_labels.TOTALS.values())
    totals = edit_labels.totals_of([step.amounts for step in episode])
    return (*(replace(step, amounts=nothing) for step in shown[:-1]), replace(shown[-1], amounts=totals))


@dataclass
class Member:
    """An episode, or a piece of one, on its way through one edit."""

    number: int
    split: str
    source: Model
    steps: tuple[Step, ...]
    task: str | None = None
    """What the edit list gives it."""


class Edit:
    """Random options for one command. Its methods follow the documented order."""

    def __init__(self, rng, history, keeps_pixels):
        self.rng = rng
        self.model = history[-1]
        self.sources = [self.model]
        if len(self.model.episodes) < 10 and self.chance(0.4):
            self.sources.append(rng.choice(history))
        self.options = {}
        names = dict.fromkeys(name for source in self.sources for name in source.splits)
        found = [(name, one, steps) for name in names for one in self.sources for steps in one.splits.get(name, [])]
        self.members = [Member(number, *rest) for number, rest in enumerate(found)]
        self.has_cuts = False
        if self.chance(0.5):
            self.make_edit_list(may_cut=not keeps_pixels)
        self.choose_episodes()
        self.rename()
        if not keeps_pixels:
            self.edit_steps()
        self.edit_tasks()
        self.split()

    def chance(self, share=0.3):
        return self.rng.random() < share

    def numbers(self):
        return list(dict.fromkeys(member.number for member in self.members))

    def some(self, least):
        return self.rng.sample(self.numbers(), self.rng.randint(least, len(self.numbers())))

    def make_edit_list(self, may_cut):
        rows, pieces = [], []
        dropped = self.rng.choice(self.members) if len(self.members) > 4 else None
        for member in self.members:
            length = len(member.steps)
            if member is dropped:
                rows.append({"episode": member.number, "drop": True})
                continue
            if not self.chance():
                pieces.append(member)
                continue
            spans = [(None, None)]
            if may_cut and length > 5:
                middle = self.rng.randint(3, length - 3)
                spans = self.rng.choice([[(None, middle), (middle, None)], [(1, -1)], [(middle, None)]])
                self.has_cuts = True
            for start, end in spans:
                task, grade = self.rng.choice([None, None, f"row {len(rows)}"]), self.rng.choice([None, 1, 2])
                rows.append({"episode": member.number, "start": start, "end": end, "task": task, "grade": grade})
                steps = tuple(replace(step, grade=grade or step.grade) for step in member.steps[start:end])
                is_unchanged = task == steps[0].task and (spans == [(None, None)] or len({s.task for s in steps}) == 1)
                pieces.append(replace(member, steps=steps, task=None if is_unchanged else task))
        self.members, self.options["edits"] = pieces, rows

    def choose_episodes(self):
        if len(self.numbers()) > 4 and self.chance():
            listed = self.options["episodes"] = self.some(4)
            order = [name for source in self.sources for name in source.splits]
            self.members = [member for member in self.members if member.number in listed]
            self.members.sort(key=lambda member: (order.index(member.split), listed.index(member.number)))
        if len(self.numbers()) > 3 and self.chance(0.5):
            gone = self.rng.choice(self.members).number
            self.options["drop_episodes"] = [gone]
            self.members = [member for member in self.members if member.number != gone]
        least, word = self.rng.randint(3, 9), self.rng.choice(["drawer", "lift"])
        passed = [m for m in self.members if len(m.steps) > least or any(word in step.task for step in m.steps)]
        if len(passed) > 2 and self.chance():
            self.options["where"] = f'length > {least} or task ~ "{word}"'
            self.members = passed
        if all(source.has_first_pixels for source in self.sources) and not self.has_cuts and self.chance():
            self.options["dedup"] = True
            contents = [member.steps for member in self.members]
            self.members = [member for i, member in enumerate(self.members) if member.steps not in contents[:i]]

    def rename(self):
        extra = self.rng.choice(["force", "effort", "observation.load"]) if self.chance() else self.model.extra
        if rules := {source.extra: extra for source in self.sources if source.extra != extra}:
            self.options["rename"] = rules
        embedded = {source.has_embedding for source in self.sources}
        if len(embedded) > 1:
            self.options["drop"] = [edit_labels.EMBEDDING]
        self.model = replace(self.model, extra=extra, has_embedding=all(embedded))

    def edit_steps(self):
        if min(len(member.steps) for member in self.members) > 4 and self.chance():
            first, end = self.options["trim"] = self.rng.choice([(1, None), (2, -1), (None, 4), (-5, None)])
            for member in self.members:
                member.steps = member.steps[first:end]
        if len({source.fps for source in self.sources}) > 1 or self.chance(0.2):
            fps = self.options["resample"] = self.rng.choice([6, 8, 12, 15])
            for member in self.members:
                member.steps = resampled(member.steps, member.source.fps, fps)
            self.model = replace(self.model, fps=fps, is_resampled=True)
        if len({source.size for source in self.sources}) > 1 or self.chance(0.15):
            self.options["resize"] = self.rng.choice([(32, 64), (48, 96)])
            self.model = replace(self.model, size=self.options["resize"])

    def edit_tasks(self):
        given, reworded = {}, {}
        if self.chance():
            given = {self.rng.choice(self.members).number: f"task {self.rng.randrange(3)}"}
            self.options["task_for"] = {str(number): text for number, text in given.items()}
        if self.chance():
            member = self.rng.choice(self.members)
            old = given.get(member.number, member.task or member.steps[0].task)
            reworded = self.options["reword_task"] = {old: self.rng.choice([*TASKS, "wave"])}
        if given or any(member.task for member in self.members) or any(old != new for old, new in reworded.items()):
            self.model = replace(self.model, has_embedding=False)
        for member in self.members:
            tasks = [given.get(member.number, member.task or step.task) for step in member.steps]
            pairs = zip(member.steps, tasks, strict=True)
            member.steps = tuple(replace(step, task=reworded.get(task, task)) for step, task in pairs)

    def split(self):
        names = list(dict.fromkeys(name for source in self.sources for name in source.splits))
        if len(names) > 1 and self.chance():
            self.options["merge_splits"] = True
            names = ["train"]
            for member in self.members:
                member.split = "train"
        if self.chance():
            name, moved = self.rng.choice(["val", "test"]), self.some(1)[:2]
            self.options["make_split"] = {name: moved}
            names.append(name)
            for member in self.members:
                member.split = name if member.number in moved else member.split
        splits = {name: [member.steps for member in self.members if member.split == name] for name in names}
        self.model = replace(self.model, splits={name: episodes for name, episodes in splits.items() if episodes})

    def flags(self, folder):
        """Saves the edit list in `folder`."""
        for name, value in self.options.items():
            flag = "--" + name.replace("_", "-")
            if value is True:
                yield flag
            elif name == "edits":
                with open(folder / "edits.csv", "w", newline="") as file:
                    writer = csv.DictWriter(file, ["episode", "start", "end", "task", "drop", "grade"])
                    writer.writeheader()
                    writer.writerows(value)
                yield f"{flag}={file.name}"
            elif isinstance(value, dict):
                yield from (f"{flag}={key}={_joined(item, ',')}" for key, item in value.items())
            else:
                yield f"{flag}={_joined(value, {'trim': ':', 'resize': 'x'}.get(name, ','))}"

    def write(self, destination, target):
        paths = [source.path for source in self.sources]
        convert(paths[0], destination, *paths[1:], "--to", target, *SMALL_FILES, *self.flags(destination.parent))
        is_copied = target.startswith("lerobot") and not self.options.keys() & {"trim", "resample", "resize"}
        has_first_pixels = is_copied and not self.has_cuts and all(source.has_first_pixels for source in self.sources)
        return replace(self.model, path=destination, target=target, has_first_pixels=has_first_pixels)


def _joined(value, separator):
    return (
        separator.join("" if one is None else str(one) for one in value) if isinstance(value, list | tuple) else value
    )


def assert_episode(found, steps, model, first_pixels=None):
    """`found` has each feature's values for all steps, with pictures as uint8 [H, W, 3]."""
    places = [(step.take, step.moment) for step in steps]
    np.testing.assert_array_equal(found["action"], places)
    np.testing.assert_array_equal(found[model.extra], [100 * take + moment for take, moment in places])
    assert list(found["task"]) == [step.task for step in steps]
    assert [numbers_in(pixels) for pixels in found[CAMERA]] == places
    assert {pixels.shape for pixels in found[CAMERA]} == {(*model.size, 3)}
    if "frame_index" in found:
        np.testing.assert_array_equal(found["frame_index"], range(len(steps)))
        np.testing.assert_array_equal(found["timestamp"], np.float32(np.arange(len(steps)) / model.fps))
    if first_pixels is not None:
        np.testing.assert_array_equal(found[CAMERA], [first_pixels[place] for place in places])
