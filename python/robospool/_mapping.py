"""Calling the user's functions. For `Dataset.map`: finding what one gives, and holding each result to that.

A dataset's features must be known before any job reads it, so the function is tried on the first episode at once. The
engine later calls a `Mapper` from its own threads, for the episodes that it reads.
"""

import os
import threading
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from robospool import _core
from robospool._errors import UsageError
from robospool.episode import Episode

if TYPE_CHECKING:
    from robospool.dataset import Dataset

_Result = TypeVar("_Result")
_Rows = NDArray[Any] | list[bytes]


class Computed(NamedTuple):
    """A feature that a function gives."""

    name: str
    per_episode: bool
    dtype: str
    shape: tuple[int, ...]
    is_camera: bool


def _call(function: Callable[[Episode], _Result], episode: Episode, method: str) -> _Result:
    """Notes the episode on any exception, which otherwise stays as it is."""
    try:
        return function(episode)
    except Exception as error:
        source = "" if episode.source_index == episode.index else f" (source_index {episode.source_index})"
        note = f"in the function given to {method}(), at episode {episode.index}{source}"
        vars(error).setdefault("__notes__", []).append(note)  # add_note() came with Python 3.11.
        raise


def holds(function: Callable[[Episode], object], episode: Episode) -> bool:
    """For `Dataset.filter`."""
    return _call(lambda one: bool(function(one)), episode, "filter")


def _results(function: Callable[[Episode], Any], episode: Episode) -> Mapping[str, Any]:
    results = _call(function, episode, "map")
    if isinstance(results, Mapping) and all(isinstance(name, str) and name for name in results):
        return results
    raise UsageError(
        f"episode {episode.index}: the function given to map() returned {results!r:.60}\n"
        '  Return a dict with a name for each feature, like {"speed": array, "success": True}.',
        episode=episode.index,
    )


def _refusal(episode: Episode, name: str, cause: str, advice: str) -> UsageError:
    message = f"episode {episode.index}, feature '{name}': the function given to map() {cause}\n  {advice}"
    return UsageError(message, episode=episode.index, feature=name, advice=advice)


def _as_array(value: Any, episode: Episode, name: str) -> NDArray[Any]:
    """Numbers, or objects that are all text or all bytes."""
    value = value.detach().cpu() if hasattr(value, "detach") else value
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biuf" and array.dtype.itemsize <= 8:
            return array
        # NumPy's own strings would turn numbers into text, and drop trailing zero bytes.
        array = np.asarray(value, dtype=object)
        if any(all(isinstance(item, kind) for item in array.flat) for kind in (str, bytes)):
            return array
    except ValueError:
        pass
    raise _refusal(episode, name, f"returned {value!r:.60}", "Return numbers, text or bytes, of one kind and shape.")


def _dtype_of(array: NDArray[Any]) -> str:
    if array.dtype != object:
        return array.dtype.name
    return "binary" if isinstance(next(array.flat, ""), bytes) else "string"


def _exactly_as(array: NDArray[Any], dtype: str) -> NDArray[Any] | None:
    """None if a value would change."""
    if _dtype_of(array) == dtype:
        return array if array.dtype == object else np.ascontiguousarray(array, dtype).reshape(array.shape)
    if array.dtype == object or dtype in ("string", "binary", "other"):
        return None
    with np.errstate(all="ignore"):
        converted = array.astype(dtype, order="C")
        return converted if np.array_equal(converted, array, equal_nan=True) else None


def _describe(name: str, value: Any, episode: Episode, episode_features: Collection[str]) -> Computed:
    dataset, array = episode.dataset, _as_array(value, episode, name)
    is_of_steps = (name in dataset.features or name == "task") and name not in episode_features
    per_episode = not is_of_steps and (name in episode_features or name in dataset.episode_features or array.ndim == 0)
    replaced = (dataset.episode_features if per_episode else dataset.features).get(name)
    dtype, shape = _dtype_of(array), array.shape[0 if per_episode else 1 :]
    # Python's own numbers have no width, so they take that of the feature which they replace.
    if replaced and not hasattr(value, "dtype") and array.dtype != object and replaced.dtype.startswith("float"):
        dtype = replaced.dtype if _exactly_as(array, replaced.dtype) is not None else dtype
    is_camera = not per_episode and len(shape) == 3 and shape[2] in (1, 3, 4)
    is_camera &= dtype in ("uint8", "uint16", "float32")
    is_camera &= replaced.is_camera if replaced else name.startswith("observation.images.")
    return Computed(name, per_episode, dtype, shape, is_camera)


def _rows(feature: Computed, value: Any, episode: Episode) -> _Rows:
    """A row for each step, or one for the episode, in the feature's type."""
    name, array = feature.name, _as_array(value, episode, feature.name)
    count = 1 if feature.per_episode else len(episode)
    if feature.per_episode:
        array = array[np.newaxis]
    elif array.ndim == 0:
        array = np.repeat(array, count)
    if len(array) != count:
        advice = f"Return one for each step, or make it an episode field with episode_features=[{name!r}]."
        raise _refusal(episode, name, f"returned {len(array)} values for {count} steps", advice)
    is_text = feature.dtype in ("string", "binary")
    if count == 0:
        return [] if is_text else np.empty((0, *feature.shape), feature.dtype)
    exact = _exactly_as(array, feature.dtype) if array.shape[1:] == feature.shape else None
    if exact is None:
        now, before = f"{_dtype_of(array)} {list(array.shape[1:])}", f"{feature.dtype} {list(feature.shape)}"
        advice = "Return the same type and shape for every episode: 0.0 rather than 0, say."
        raise _refusal(episode, name, f"returned {now}, which does not fit the {before} that it first did", advice)
    if not is_text:
        return exact
    return [item.encode(errors="surrogateescape") if isinstance(item, str) else item for item in exact.flat]


def find_features(
    dataset: "Dataset", function: Callable[[Episode], Any], episode_features: Collection[str]
) -> list[Computed]:
    """Tries the function on the first episode, and on more only while a name has had no value but None."""
    found: dict[str, Computed | None] = dict.fromkeys(episode_features)
    for episode in dataset:
        if len(episode) == 0:
            continue
        for name, value in _results(function, episode).items():
            if found.setdefault(name) is None and value is not None:
                found[name] = feature = _describe(name, value, episode, episode_features)
                _rows(feature, value, episode)
        if found and all(found.values()):
            break
    return [feature or _without_values(dataset, name) for name, feature in found.items()]


def _without_values(dataset: "Dataset", name: str) -> Computed:
    if name in dataset.features or name == "task":
        raise UsageError(f"the function given to map() returned only None for '{name}'\n  drop= leaves a feature out.")
    return Computed(name, True, "float64", (), False)


class Mapper:
    """What the engine calls. The function need not be safe for threads: its calls take turns."""

    def __init__(self, dataset: "Dataset", function: Callable[[Episode], Any], features: list[Computed]) -> None:
        self._dataset, self._function = dataset, function
        self._features = {feature.name: feature for feature in features}
        # By process, since a child may be forked in the middle of a call.
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self, number: int, columns: _core.Columns) -> list[_Rows | None]:
        """For each feature its rows, no rows for a missing label, or None where the function did not name it."""
        episode = Episode(self._dataset, number)
        episode._columns = columns
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            results = _results(self._function, episode)
            for name in results.keys() - self._features.keys():
                advice = "Return the same names for every episode, with None for a field that has no value."
                raise _refusal(episode, name, "did not return it for the first episode", advice)
            # The function may use its arrays again, so they are copied before the next call.
            return [self._column(feature, results, episode) for feature in self._features.values()]

    @staticmethod
    def _column(feature: Computed, results: Mapping[str, Any], episode: Episode) -> _Rows | None:
        if feature.name not in results:
            return None
        if results[feature.name] is not None:
            return _rows(feature, results[feature.name], episode).copy()
        if feature.per_episode:
            return []
        raise _refusal(episode, feature.name, "returned None", "Return a value for each step.")
