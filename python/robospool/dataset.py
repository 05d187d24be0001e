"""A dataset of any format, as a sequence of episodes."""

import json
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsIndex, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from robospool import _core
from robospool._errors import DataWarning
from robospool._keywords import FILES, FOLDERS, OpenOptions, ReadOptions
from robospool._options import PathLike, lists_keywords, to_json, to_paths

Steps: TypeAlias = int | slice | Sequence[int] | NDArray[Any]


@dataclass(frozen=True)
class Feature:
    """What a dataset holds for each step, or for each episode."""

    dtype: str
    """NumPy's name for a number, else "string", "binary" or "other"."""
    shape: tuple[int | None, ...]
    """Of one value, with None for a size that varies. A camera's is (height, width, channels)."""
    kind: str
    """One of "camera", "depth", "scalar", "tensor", "text", "bytes" and "other"."""
    stored_as: str = field(default="", repr=False)
    """Its name in the dataset's files."""
    coding: str | None = field(default=None, repr=False)
    """How a camera's pictures are stored: "jpeg", "h264" and so on."""
    depth_unit: str | None = field(default=None, repr=False)
    """Either "mm" or "m", where a depth camera says."""
    names: Any = field(default=None, repr=False)
    """The names of its elements, where the dataset has any."""
    role: str = field(default="none", repr=False, compare=False)
    """What it means, such as "state" or "delta", or for several runs of elements "[0:6]=delta, [6:7]=target"."""
    _position: int = field(default=0, repr=False, compare=False)

    @property
    def is_camera(self) -> bool:
        """Whether its values are pictures, of colour or of depth."""
        return self.kind in ("camera", "depth")


def features_of(described: Mapping[str, dict[str, Any]] | None) -> dict[str, Feature]:
    return {
        name: Feature(shape=tuple(entry.pop("shape")), _position=entry.pop("position"), **entry)
        for name, entry in (described or {}).items()
    }


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Dataset(Sequence["Episode"]):
    """The episodes of a dataset, numbered from 0 through its splits. `robospool.open` makes one.

    It may be shared by threads and used after a fork. It pickles as its paths and options.
    """

    paths: tuple[str, ...]
    format: str
    """The family, such as "rlds", "lerobot" or "hf"."""
    fps: float | None
    """Steps per second, where the dataset, a recipe or the option `fps` tells."""
    robot_type: str | None
    features: dict[str, Feature]
    """What each step has."""
    episode_features: dict[str, Feature]
    """What each episode has once."""
    splits: dict[str, range]
    """The numbers of each split's episodes."""

    def __init__(self, paths: list[bytes], view: str, reading: str, consumer: str = "") -> None:
        self._arguments = (paths, view, reading, consumer)
        self._core = _core.open(paths, json.dumps(json.loads(reading) | json.loads(view)), consumer)
        self._threads: int = json.loads(reading).get("threads") or _core.available_threads()
        self._description = described = self._core.describe()
        self.paths = tuple(map(os.fsdecode, paths))
        self.format = described["format"]
        self.fps = described["fps"]
        self.robot_type = described["robot_type"]
        self.features = features_of(described.pop("features"))
        self.episode_features = features_of(described.pop("episode_features"))
        self.splits = {}
        first = 0
        for name, split in described["splits"].items():
            self.splits[name] = range(first, first + split["episodes"])
            first += split["episodes"]
        self._numbers = range(first)

    @property
    def cameras(self) -> list[str]:
        """The names of the features that are pictures."""
        return [name for name, feature in self.features.items() if feature.is_camera]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """The number of steps in each episode. Where the format does not store them, the files are indexed once."""
        lengths = self._core.lengths(0, len(self), self._threads)
        lengths.flags.writeable = False
        return lengths

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: SupportsIndex) -> "Episode": ...
    @overload
    def __getitem__(self, index: slice) -> list["Episode"]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Episode | list[Episode]":
        if isinstance(index, slice):
            return [Episode(self, number) for number in self._numbers[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no episode {index}: the dataset has {len(self):,}")
        return Episode(self, self._numbers[index])

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, self._arguments

    def __repr__(self) -> str:
        steps = self._description["steps"]
        facts = [self.format, _counted(len(self), "episode")]
        facts += [] if steps is None else [_counted(steps, "step")]
        facts += [] if self.fps is None else [f"{self.fps:g} fps"]
        facts += [f"splits {', '.join(self.splits)}"] if len(self.splits) > 1 else []
        width = max(map(len, self.features), default=0)
        rows = [
            f"\n  {name:{width}}  {feature.dtype} {list(feature.shape) or ''} {feature.coding or ''}".rstrip()
            for name, feature in self.features.items()
        ]
        return f"<robospool.Dataset {', '.join(map(repr, self.paths))}: {', '.join(facts)}{''.join(rows)}>"


def _reopen(*arguments: Any) -> Dataset:
    # Whoever opened it first has been warned.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return Dataset(*arguments)


class Episode:
    """One episode, read when it is first used.

    `episode[name]` gives a feature's values for every step, and `episode[name, steps]` for one step, a slice or a list
    of steps. Numbers are a new array of their stored type, such as float32 [T, 7]; a camera is [T, H, W, C], and only
    the pictures asked for are decoded. Text, bytes and values whose shape varies are lists. `episode["task"]` is the
    instruction at each step, wherever the format keeps it.

    As with a data frame, `len` counts steps and iteration gives the features' names, so `dict(episode)` reads it all.
    """

    def __init__(self, dataset: Dataset, index: int) -> None:
        self.dataset = dataset
        self.index = index

    @cached_property
    def _columns(self) -> _core.Columns:
        """All but the cameras, whose files need not even be there."""
        features = [*self.dataset.features.values(), *self.dataset.episode_features.values()]
        return self.dataset._core.read(self.index, [one._position for one in features if not one.is_camera], False)

    @property
    def split(self) -> str:
        """The name of its split."""
        return next(name for name, numbers in self.dataset.splits.items() if self.index in numbers)

    @property
    def task(self) -> str:
        """The instruction at the first step, or empty text."""
        return next(iter(self._columns.tasks()), "")

    @property
    def metadata(self) -> dict[str, Any]:
        """The value of each of the dataset's `episode_features`."""
        features = self.dataset.episode_features
        return {name: self._columns.values(feature._position, None, 1)[0] for name, feature in features.items()}

    def keys(self) -> list[str]:
        """The dataset's `features`, and "task"."""
        return list(dict.fromkeys([*self.dataset.features, "task"]))

    def __len__(self) -> int:
        return len(self._columns)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, key: str | tuple[str, Steps]) -> Any:
        if not isinstance(key, tuple):
            return self._values(key, None)
        name, steps = key
        try:
            chosen = np.arange(len(self))[steps]
        except IndexError as error:
            raise IndexError(f"episode {self.index} has {_counted(len(self), 'step')}: {error}") from None
        if chosen.ndim == 0:
            return self._values(name, [int(chosen)])[0]
        return self._values(name, chosen.tolist())

    def _values(self, name: str, steps: list[int] | None) -> Any:
        features = self.dataset.features
        if name == "task" and name not in features:
            tasks = self._columns.tasks()
            return tasks if steps is None else [tasks[step] for step in steps]
        feature = features.get(name) or next((one for one in features.values() if one.stored_as == name), None)
        if feature is None:
            raise KeyError(f"there is no feature {name!r}; the steps have {', '.join(self)}")
        if feature.is_camera:
            columns = self.dataset._core.read(self.index, [feature._position], steps is None)
        else:
            columns = self._columns
        return columns.values(feature._position, steps, self.dataset._threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Episode, (self.dataset, self.index)

    def __repr__(self) -> str:
        return f"<robospool.Episode {self.index}: {_counted(len(self), 'step')}, task {self.task!r}>"


def _absolute(name: str, value: Any) -> Any:
    """Files and folders become absolute, so that a pickled dataset means the same in another folder."""
    # A name of letters and digits alone may be a built-in recipe's.
    is_file = name in FILES and isinstance(value, str) and not value.isalnum() and os.path.isfile(value)
    return Path(value) if is_file or (name in FOLDERS and value) else value


def open_for(consumer: str, path: PathLike | Iterable[PathLike], options: Mapping[str, Any]) -> Dataset:
    """As `open`, with the built-in recipe that applies by itself for the format `consumer`, if any."""
    given = {name: _absolute(name, value) for name, value in options.items()}
    reading = {name: given.pop(name) for name in ReadOptions.__annotations__ if name in given}
    return Dataset(to_paths(path), to_json(given), to_json(reading), consumer)


@lists_keywords
def open(path: PathLike | Iterable[PathLike], **options: Unpack[OpenOptions]) -> Dataset:
    """Opens a dataset of any format, or several as one. Episodes are read when they are used.

    The keywords are the command's options for reading and its view options, with `_` for `-`: split="train[:10%]",
    episodes=range(20), where="length > 50", drop=["*wrist*"], rename={"old": "new"}, resize=(224, 224) and so on.

    Args:
        path: A dataset's folder, a folder that plainly leads to one, a metadata file, a lone shard or a URL.

    Raises:
        Error: If there is no dataset, or an option does not fit it. What is only irregular is a `DataWarning`.
    """
    return open_for("", path, options)
