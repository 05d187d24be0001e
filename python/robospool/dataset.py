"""A dataset of any format, as a sequence of episodes."""

import json
import operator
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from robospool import _core, _frames, _mapping
from robospool._digest import digest_of
from robospool._errors import DataWarning, UsageError
from robospool._keywords import FILES, FOLDERS, OpenOptions, ReadOptions
from robospool._options import PathLike, lists_keywords, to_json, to_path
from robospool._typing import Unpack
from robospool.episode import Episode, counted

if TYPE_CHECKING:
    import pandas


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
    is_optional: bool = field(default=False, repr=False, compare=False)
    """Whether it annotates the data, as a score does, so that some episodes may have no values."""
    _position: int = field(default=0, repr=False, compare=False)
    _is_next: bool = field(default=False, repr=False, compare=False)

    @property
    def is_camera(self) -> bool:
        """Whether its values are pictures, of colour or of depth."""
        return self.kind in ("camera", "depth")

    @property
    def _is_dense_numbers(self) -> bool:
        return self.kind in ("scalar", "tensor") and None not in self.shape

    @property
    def _width(self) -> int:
        """The size of its last axis, which is 1 for a scalar and 0 if it varies."""
        return (1, *self.shape)[-1] or 0


def features_of(described: Mapping[str, dict[str, Any]] | None) -> dict[str, Feature]:
    return {
        name: Feature(shape=tuple(entry.pop("shape")), _position=entry.pop("position"), **entry)
        for name, entry in (described or {}).items()
    }


class Dataset(Sequence[Episode]):
    """The episodes of a dataset, numbered from 0 through its splits. `robospool.open` makes one.

    `select`, `filter` and `map` give new datasets, which copy nothing, and which every job and the `Loader` take.
    It may be shared by threads and used after a fork. It pickles as its paths and what has been done to them.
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

    def __init__(self, paths: Sequence["bytes | Dataset"], view: str, reading: str, consumer: str = "") -> None:
        opened = [source for source in paths if isinstance(source, Dataset)]
        self.paths = tuple(
            path for one in paths for path in (one.paths if isinstance(one, Dataset) else [os.fsdecode(one)])
        )
        self._reading: dict[str, Any] = json.loads(reading)
        self._functions: tuple[Callable[[Episode], Any], ...] = tuple(
            one for source in opened for one in source._functions
        )
        # The stored names of the features whose values a function has replaced.
        self._replaced: frozenset[str] = frozenset(name for source in opened for name in source._replaced)
        self._is_as_stored = len(paths) == 1 and not opened and not json.loads(view)
        self._pickled: tuple[Any, ...] = _reopen, (paths, view, reading, consumer)
        sources = [source._core if isinstance(source, Dataset) else source for source in paths]
        self._describe(_core.open(sources, json.dumps(self._reading | json.loads(view)), consumer))

    def _derive(self, core: _core.Dataset, *pickled: Any) -> "Dataset":
        """A view of this one. `pickled` is the function that makes it again, and its arguments."""
        view = object.__new__(Dataset)
        view.paths, view._reading, view._functions = self.paths, self._reading, self._functions
        view._is_as_stored, view._replaced, view._pickled = False, self._replaced, pickled
        view._describe(core)
        return view

    def _describe(self, core: _core.Dataset) -> None:
        self._core = core
        self._threads: int = self._reading.get("threads") or _core.available_threads()
        self._description = described = core.describe()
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

    @cached_property
    def _source_indexes(self) -> list[int]:
        return self._core.source_indexes()

    def _name_of(self, spelling: str) -> str | None:
        """The name of the step feature that has this name, or else this stored name."""
        if spelling in self.features:
            return spelling
        return next((name for name, feature in self.features.items() if feature.stored_as == spelling), None)

    def select(self, episodes: Iterable[SupportsIndex] | slice) -> "Dataset":
        """These episodes, in this order: their positions here, a slice, or a boolean for each. Each keeps its split."""
        chosen: Any = episodes
        if not isinstance(episodes, slice):
            chosen = np.asarray(list(episodes) or np.empty(0, int)) if isinstance(episodes, Iterable) else np.empty(())
            if chosen.ndim != 1 or chosen.dtype.kind not in "biu":
                raise UsageError("select() takes a list of episodes' positions, a slice, or a boolean for each episode")
        try:
            positions = np.arange(len(self))[chosen].tolist()
        except IndexError as error:
            raise UsageError(f"the dataset has {counted(len(self), 'episode')}: {error}") from None
        return self._derive(self._core.select(positions), Dataset.select, (self, positions))

    def filter(self, function: Callable[[Episode], object]) -> "Dataset":
        """The episodes for which `function` is true. It is called for each of them now, in order, on this thread."""
        return self.select([episode.index for episode in self if _mapping.holds(function, episode)])

    def map(
        self, function: Callable[[Episode], Mapping[str, Any]], *, episode_features: str | Iterable[str] = ()
    ) -> "Dataset":
        """Adds or replaces features: `ds.map(lambda episode: {"speed": array, "success": True})`.

        An array or a list has a row for each step. One number or text is a field of the episode, and None leaves that
        empty. A name that the dataset has keeps its scope, and "task" sets the instruction. All that the function does
        not name stays as it is, so other cameras are still copied.

        The function is tried on the first episode now, to learn the names, types and shapes. It is then called whenever
        an episode's new values are read: one call at a time, but from any thread, in any order and perhaps again.

        Args:
            episode_features: The names whose arrays belong to the whole episode rather than to its steps.
        """
        names = [episode_features] if isinstance(episode_features, str) else list(episode_features)
        return self._mapped(function, _mapping.find_features(self, function, names))

    def _mapped(self, function: Callable[[Episode], Any], features: list[_mapping.Computed]) -> "Dataset":
        core = self._core.map(features, _mapping.Mapper(self, function, features))
        view = self._derive(core, Dataset._mapped, (self, function, features))
        view._functions += (function,)
        names = {one.name.replace("/", ".") for one in features}
        view._replaced |= {one.stored_as for name, one in self.features.items() if names & {name, one.stored_as}}
        return view

    def to_pandas(self, *, quick: bool = False, deep: bool = False) -> "pandas.DataFrame":
        """A row for each episode, as `robospool list` gives, and so an edit list.

        The columns are "episode" (its `source_index`), "split" if one was chosen or there are several, "start" and
        "end" if an edit list has cut any, "length", "task" (the first), the `episode_features`, "findings" (their
        codes, parted by spaces), the scores and "episode_digest", by which `edits` refuses a row that was made for
        another episode. The index is the position in this dataset, as `select` takes it.

        Args:
            quick: Leaves out the findings and the scores.
            deep: Decodes every picture for the findings. Without it, none is.
        """
        listed = _core.listed_columns(self._core, quick, deep, json.dumps(self._reading))
        columns: dict[str, Any] = {"episode": np.array(listed.pop("episode"), np.int64)}
        if "split" in listed:
            columns["split"] = listed.pop("split")
        columns |= {name: _frames.integers(listed.pop(name)) for name in ("start", "end") if name in listed}
        columns["length"] = self.lengths.copy()
        columns["task"] = [next(iter(tasks), "") for tasks in self._core.episode_tasks(self._threads)]
        fields = {name: one._position for name, one in self.episode_features.items() if name not in columns}
        values = self._core.episode_fields(list(fields.values()), self._threads) if fields else []
        columns |= dict(zip(fields, values, strict=True))
        digests = listed.pop("episode_digest")
        if not quick:
            judged: dict[str, Any] = {"findings": [" ".join(codes) for codes in listed.pop("findings")]}
            judged |= {name: np.array(cells, np.float64) for name, cells in listed.items()}
            judged["score.nearest_episode"] = _frames.integers(listed["score.nearest_episode"])
            columns |= {name: cells for name, cells in judged.items() if name not in columns}
        return _frames.from_columns(columns | {"episode_digest": digests})

    def _conditions(self) -> dict[str, Any]:
        """What a job that resumes must have again, and the engine cannot see: the functions, as they are now."""
        return {"the function given to map()": digest_of(self._functions)} if self._functions else {}

    def _robospool_identity(self) -> tuple[Any, ...]:
        """For `digest_of`: all that its content depends on."""
        files = _core.fingerprint([os.fsencode(path) for path in self.paths])
        return self.paths, files, self._core.conditions(), self._functions

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> list[Episode]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Episode | list[Episode]:
        if isinstance(index, slice):
            return [Episode(self, number) for number in self._numbers[index]]
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no episode {index}: the dataset has {len(self):,}")
        return Episode(self, self._numbers[index])

    def __reduce__(self) -> tuple[Any, ...]:
        return self._pickled

    def __repr__(self) -> str:
        steps = self._description["steps"]
        facts = [self.format, counted(len(self), "episode")]
        facts += [] if steps is None else [counted(steps, "step")]
        facts += [] if self.fps is None else [f"{self.fps:g} fps"]
        facts += [f"splits {', '.join(self.splits)}"] if len(self.splits) > 1 else []
        width = max(map(len, self.features), default=0)
        rows = [
            f"\n  {name:{width}}  {feature.dtype} {list(feature.shape) or ''} {feature.coding or ''}".rstrip()
            for name, feature in self.features.items()
        ]
        return f"<robospool.Dataset {', '.join(map(repr, self.paths))}: {', '.join(facts)}{''.join(rows)}>"


def _reopen(*arguments: Any) -> Dataset:
    # Its warnings were given when it was first opened.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return Dataset(*arguments)


def absolute_option(name: str, value: Any) -> Any:
    """Files and folders become absolute, so that a pickled dataset means the same in another folder."""
    # A name of letters and digits alone may be a built-in recipe's.
    is_file = name in FILES and isinstance(value, str) and not value.isalnum() and os.path.isfile(value)
    return Path(value) if is_file or (name in FOLDERS and value) else value


Source: TypeAlias = Dataset | PathLike | Iterable[Dataset | PathLike]


def sources_of(source: Source) -> list[bytes | Dataset]:
    """Paths become absolute, so that they mean the same in another folder or process."""
    listed = (
        list(source) if isinstance(source, Iterable) and not isinstance(source, Dataset | str | bytes) else [source]
    )
    return [one if isinstance(one, Dataset) else to_path(one) for one in listed]


def _require_fit(opened: Dataset, view: Mapping[str, Any], reading: Mapping[str, Any]) -> None:
    """Refuses the options that cannot apply, or could mean two things, for a dataset that is already open."""
    for name, value in reading.items():
        if name not in ("threads", "memory", "cache_dir") and value != opened._reading.get(name):
            raise UsageError(f"the dataset is already open: give {name} where it is opened from its path")
    for name in view.keys() & {"drop_episodes", "edits"}:
        if opened._source_indexes != list(range(len(opened))):
            raise UsageError(
                f"{name} could mean the positions of this view's episodes or their source_index, which differ\n"
                f"  Give {name} where the dataset is opened from its path, or use select(), filter() or map()."
            )


def open_for(consumer: str, source: Source, options: Mapping[str, Any]) -> Dataset:
    """As `open`, with the built-in recipe that applies by itself for the format `consumer`, if any."""
    view = {name: absolute_option(name, value) for name, value in options.items() if value is not None}
    reading = {name: view.pop(name) for name in ReadOptions.__annotations__ if name in view}
    sources = sources_of(source)
    opened = [one for one in sources if isinstance(one, Dataset)]
    for dataset in opened:
        _require_fit(dataset, view, reading if len(opened) == len(sources) else {})
    if len(opened) == len(sources) == 1:
        reading = opened[0]._reading | reading
    return Dataset(sources, to_json(view), to_json(reading), consumer)


@lists_keywords
def open(path: Source, **options: Unpack[OpenOptions]) -> Dataset:
    """Opens a dataset of any format, or several as one. Episodes are read when they are used.

    The keywords are the command's options for reading and its view options, with `_` for `-`: split="train[:10%]",
    episodes=range(20), where="length > 50", drop=["*wrist*"], rename={"old": "new"}, resize=(224, 224) and so on.

    Args:
        path: A dataset's folder, a folder that plainly leads to one, a metadata file, a lone shard or a URL; a
            `Dataset`, to which the options then apply; or a list of these.

    Raises:
        Error: If there is no dataset, or an option does not fit it. What is only irregular is a `DataWarning`.
    """
    return open_for("", path, options)
