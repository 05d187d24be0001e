"""One episode of a dataset."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from robospool import _core, _frames
from robospool._errors import CorruptError, MissingError, UnsupportedError

if TYPE_CHECKING:
    import pandas

    from robospool.dataset import Dataset, Feature

Steps: TypeAlias = int | slice | Sequence[int] | NDArray[Any]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Episode:
    """One episode, read when it is first used.

    `episode[name]` gives a feature's values for every step, and `episode[name, steps]` for one step, a slice or a list
    of steps. Numbers are a new array of their stored type, such as float32 [T, 7]; a camera is [T, H, W, C], and only
    the pictures asked for are decoded. Text, bytes and values whose shape varies are lists. `episode["task"]` is the
    instruction at each step, wherever the format keeps it.

    As with a data frame, `len` counts steps and iteration gives the features' names, so `dict(episode)` reads it all.
    """

    def __init__(self, dataset: "Dataset", index: int) -> None:
        self.dataset = dataset
        self.index = index

    @cached_property
    def _columns(self) -> _core.Columns:
        """All but the cameras, whose files need not even be there."""
        features = [*self.dataset.features.values(), *self.dataset.episode_features.values()]
        return self.dataset._core.read(self.index, [one._position for one in features if not one.is_camera], False)

    def _columns_with(self, features: "Iterable[Feature]") -> _core.Columns:
        """If some feature is damaged, these are read alone, so that it costs only itself."""
        try:
            return self._columns
        except (CorruptError, MissingError, UnsupportedError):
            positions = [one._position for one in features]
        return self.dataset._core.read(self.index, positions, False)

    def _tasks(self) -> list[str]:
        name = self.dataset._description["task_feature"]
        tables = self.dataset.features, self.dataset.episode_features
        return self._columns_with(table[name] for table in tables if name in table).tasks()

    @property
    def source_index(self) -> int:
        """The number that `drop_episodes` and edit lists take for it, where its dataset is opened from a path.

        It counts within the chosen `split`, before any filter, and stays the same through `select`, `filter` and `map`.
        """
        return self.dataset._source_indexes[self.index]

    @property
    def split(self) -> str:
        """The name of its split."""
        return next(name for name, numbers in self.dataset.splits.items() if self.index in numbers)

    @property
    def task(self) -> str:
        """The instruction at the first step, or empty text."""
        return next(iter(self._tasks()), "")

    @property
    def metadata(self) -> dict[str, Any]:
        """The value of each of the dataset's `episode_features`."""
        features = self.dataset.episode_features
        columns = self._columns_with(features.values())
        return {name: columns.values(feature._position, None, 1)[0] for name, feature in features.items()}

    def keys(self) -> list[str]:
        """The dataset's `features`, and "task"."""
        return list(dict.fromkeys([*self.dataset.features, "task"]))

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each step, and a column for each feature but the cameras. A vector is an array in one cell."""
        return _frames.from_columns({name: self[name] for name in self if name not in self.dataset.cameras})

    def __len__(self) -> int:
        return len(self._columns_with([]))

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, key: str | tuple[str, Steps]) -> Any:
        if not isinstance(key, tuple):
            return self._values(key, None)
        name, steps = key
        try:
            chosen = np.arange(len(self))[steps]
        except IndexError as error:
            raise IndexError(f"episode {self.index} has {counted(len(self), 'step')}: {error}") from None
        if chosen.ndim == 0:
            return self._values(name, [int(chosen)])[0]
        return self._values(name, chosen.tolist())

    def _values(self, name: str, steps: list[int] | None) -> Any:
        features = self.dataset.features
        if name == "task" and name not in features:
            tasks = self._tasks()
            return tasks if steps is None else [tasks[step] for step in steps]
        if (found := self.dataset._name_of(name)) is None:
            raise KeyError(f"there is no feature {name!r}; the steps have {', '.join(self)}")
        feature = features[found]
        if feature.is_camera:
            columns = self.dataset._core.read(self.index, [feature._position], steps is None)
        else:
            columns = self._columns_with([feature])
        return columns.values(feature._position, steps, self.dataset._threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Episode, (self.dataset, self.index)

    def __repr__(self) -> str:
        return f"<robospool.Episode {self.index}: {counted(len(self), 'step')}, task {self.task!r}>"
