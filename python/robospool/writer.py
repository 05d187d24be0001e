"""Writing a dataset from one's own data, step by step or episode by episode."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import TracebackType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from robospool import _core
from robospool._errors import UsageError, warn
from robospool._options import PathLike, Size, to_json, to_rules
from robospool._typing import Self
from robospool.dataset import Feature, features_of
from robospool.episode import Episode
from robospool.jobs import Written

FeatureSpec: TypeAlias = Feature | Mapping[str, Any] | tuple[Any, Iterable[int | None]] | str
"""("float32", (7,)), "bool", {"dtype": "video", "shape": (480, 640, 3)} as in LeRobot, or a dataset's own Feature."""

_Packed: TypeAlias = dict[str, tuple[str, bytes | NDArray[Any]]]
_CAMERA_DTYPES = ("camera", "video", "image", "depth")
_TIME_TOLERANCE = 1e-3
# In seconds. Milliseconds since 1970 are larger.
_LATEST_TIME = 1e11


def _as_mapping(spec: FeatureSpec) -> Mapping[str, Any]:
    if isinstance(spec, Feature):
        return vars(spec)
    if isinstance(spec, Mapping):
        return spec
    return dict(zip(("dtype", "shape"), spec, strict=True)) if isinstance(spec, tuple | list) else {"dtype": spec}


def _declare(name: str, spec: FeatureSpec, per_episode: bool) -> dict[str, Any]:
    """A feature in the engine's JSON form."""
    try:
        given = _as_mapping(spec)
        dtype, kind = given["dtype"], given.get("kind")
        shape = [-1 if size is None else size for size in np.atleast_1d(given.get("shape", ())).tolist()]
        if isinstance(dtype, str) and dtype in _CAMERA_DTYPES:
            kind = "depth" if dtype == "depth" or (given.get("info") or {}).get("is_depth_map") else "camera"
            dtype = "uint16" if kind == "depth" else "uint8"
        elif dtype in (str, bytes, "string", "binary"):
            dtype, shape = "binary" if dtype in (bytes, "binary") else "string", [] if shape == [1] else shape
        elif np.dtype(dtype).kind not in "biuf" or np.dtype(dtype).itemsize > 8:
            raise TypeError(f"{dtype} is not a type of number")
        else:
            dtype = np.dtype(dtype).name
        if not all(isinstance(size, int) and size >= -1 for size in shape):
            raise TypeError(f"{shape} is not a shape")
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"feature '{name}': cannot make sense of {spec!r}: {error}\n"
            "  Declare it like ('float32', (7,)), 'string' or ('video', (480, 640, 3)).",
            feature=name,
        ) from None
    declared = {"name": name, "dtype": dtype, "shape": shape, "per_episode": per_episode}
    if kind not in ("camera", "depth"):
        return declared | {"element_names": given.get("names")}
    shape += [1] * (len(shape) == 2)
    if per_episode or len(shape) != 3 or shape[2] not in (1, 3, 4):
        raise UsageError(f"feature '{name}': a camera belongs to steps, with the shape (height, width, channels)")
    unit = given.get("depth_unit") or ("mm" if given["dtype"] == "depth" else "")
    return declared | {"camera": {"is_depth": kind == "depth", "unit": unit}}


def _as_float32(array: NDArray[Any], name: str) -> NDArray[Any]:
    """NumPy's default float is rounded, unless that would make nonsense of it."""
    with np.errstate(over="ignore"):
        narrow = array.astype(np.float32)
    if np.any(np.isinf(narrow) & np.isfinite(array)):
        raise ValueError("the value is too large for float32")
    if name == "timestamp" and np.any(np.abs(narrow - array) > _TIME_TOLERANCE):
        raise ValueError("float32 is too coarse for this time: declare it as float64, or not at all")
    return narrow


def _as_numbers(value: Any, name: str, feature: Feature | None) -> NDArray[Any]:
    """Takes the feature's type where that loses nothing that the caller chose. The engine refuses any other."""
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value, order="C")
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"the value is {type(value).__name__}, not numbers, text or bytes")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if feature is None and name == "timestamp":
        if not np.all(np.abs(array) < _LATEST_TIME):
            raise ValueError("the value is no time in seconds: divide milliseconds or nanoseconds first")
        return array.astype(np.float64)
    if feature is None or feature.is_camera or feature.dtype in ("string", "binary"):
        return array
    wanted = np.dtype(feature.dtype)
    if array.dtype == np.float64 and wanted == np.float32:
        return _as_float32(array, name)
    if hasattr(value, "dtype") and not isinstance(value, float):
        fits = array.dtype.kind == wanted.kind and array.dtype.itemsize <= wanted.itemsize
    elif wanted.kind in "iu":
        # Python's own numbers have no width.
        fits = array.size == 0 or (array.dtype.kind in "iu" and bool(np.all(array.astype(wanted) == array)))
    else:
        fits = wanted.kind == "f" and array.dtype.kind != "b"
    return array.astype(wanted, copy=False) if fits else array


def _pack(values: Mapping[str, Any], features: Mapping[str, Feature]) -> _Packed:
    packed: _Packed = {}
    for name, value in values.items():
        if isinstance(value, str):
            packed[name] = ("string", value.encode(errors="surrogateescape"))
        elif isinstance(value, bytes | bytearray | memoryview):
            packed[name] = ("binary", bytes(value))
        else:
            try:
                array = _as_numbers(value, name, features.get(name))
            except (TypeError, ValueError) as error:
                raise UsageError(f"feature '{name}': {error}", feature=name) from None
            packed[name] = (array.dtype.name, array)
    return packed


def _with_task(values: Mapping[str, Any] | None, task: str | None) -> Mapping[str, Any]:
    return {**(values or {}), **({} if task is None else {"task": task})}


class Writer:
    """Writes a dataset as a robot runs, or from data in any shape.

        with robospool.Writer("pick", fps=20, features={"action": ("float32", (7,)), ...}) as writer:
            for step in take:
                writer.add_step({"action": step.action, ...})
            writer.save_episode(task="pick up the cube")

    Pictures are coded in the background. When that falls behind, the caller waits; no frame is ever dropped. A value of
    the wrong shape or type raises `UsageError` and changes nothing. A saved episode survives whatever then happens to
    the process: `robospool finish PATH` makes the dataset of those saved, and `append=True` goes on after them.

    Args:
        path: A new or empty folder, or with `append` or `overwrite` a dataset.
        format: "lerobot" (the default), "lerobot-v2.1", "groot", "rlds", "hf" or "hf-parquet".
        fps: Steps per second.
        features: What each step has, by name. Each is like ("float32", (7,)), "bool", "string", ("video", (H, W, 3)),
            ("depth", (H, W)), a dict as in LeRobot's info.json, or one of `Dataset.features`.
        episode_features: What each episode has once, such as {"success": "bool"}.
        append: Adds to what `path` holds, if anything. Format, rate, features and codecs are then its own, and may be
            left out. New `episode_features` are None in the earlier episodes.
        overwrite: Replaces the dataset in `path`, but only on a clean `close`.
        split: The split to write, or to add to.
        codec: As for `robospool.convert`, like `crf`, `gop`, `preset`, `jpeg_quality` and `lossless`.
        threads: The most threads that code pictures.
        memory: How many bytes of pictures may wait for them. The default is 500 MB.
    """

    features: dict[str, Feature]
    """What each step must have, with each camera's coding. The task may be left out."""
    episode_features: dict[str, Feature]

    def __init__(
        self,
        path: PathLike,
        *,
        format: str | None = None,
        fps: float | None = None,
        features: Mapping[str, FeatureSpec] | None = None,
        episode_features: Mapping[str, FeatureSpec] | None = None,
        robot_type: str | None = None,
        split: str | None = None,
        append: bool = False,
        overwrite: bool = False,
        codec: str | Mapping[str, str] | Iterable[str] | None = None,
        crf: int | None = None,
        gop: int | None = None,
        preset: str | None = None,
        jpeg_quality: int | None = None,
        lossless: bool = False,
        threads: int | None = None,
        memory: Size | None = None,
    ) -> None:
        features = features or {}
        declared = [_declare(name, spec, False) for name, spec in features.items()]
        declared += [_declare(name, spec, True) for name, spec in (episode_features or {}).items()]
        # In LeRobot's words, "image" asks for stills.
        stills = [f"{name}=png" for name, spec in features.items() if _as_mapping(spec)["dtype"] == "image"]
        options = {
            "to": format,
            "fps": fps,
            "features": declared,
            "robot_type": robot_type,
            "split": split,
            "append": bool(append),
            "overwrite": bool(overwrite),
            "codec": stills + to_rules(codec),
            "crf": crf,
            "gop": gop,
            "preset": preset,
            "jpeg_quality": jpeg_quality,
            "lossless": bool(lossless),
            "threads": threads,
            "memory": memory,
        }
        self.path = os.path.abspath(path)
        self._core = _core.record(os.fsencode(path), to_json(options))
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._declares_times = "timestamp" in features
        self._describe()

    def _describe(self) -> None:
        described = self._core.describe()
        self.features = features_of(described["features"])
        self.episode_features = features_of(described["episode_features"])
        # Measured times that declared themselves are checked at every step as they were at the first.
        self._declared = {
            name: one
            for name, one in self.features.items()
            if name != "timestamp" or self._declares_times or one.dtype != "float64" or one.shape != ()
        }

    @contextmanager
    def _open(self) -> Iterator[_core.Recorder]:
        if os.getpid() != self._process:
            raise UsageError("a Writer works only in the process that opened it")
        with self._lock:
            if self._core.is_closed():
                raise UsageError("the Writer is closed")
            yield self._core

    @property
    def episodes(self) -> int:
        """How many have been saved, with those that were there before."""
        with self._open() as recorder:
            return recorder.episode_count()

    @property
    def steps(self) -> int:
        """How many the episode in progress has."""
        with self._open() as recorder:
            return recorder.step_count()

    def add_step(self, values: Mapping[str, Any], *, task: str | None = None) -> None:
        """Adds a step to the episode in progress. The values are copied, so their memory may be used again at once.

        Args:
            values: One for each feature: an array, a tensor, numbers or text. An array must have the declared type, or
                a narrower one of its kind, though float64 does for float32. A camera takes RGB pixels [H, W, C], or the
                bytes of a JPEG or PNG file. "timestamp" gives the measured time in seconds, and needs no declaration.
            task: The instruction at this step. It may also be among the values, or wait for `save_episode`.
        """
        packed = _pack(_with_task(values, task), self._declared)
        with self._open() as recorder:
            recorder.add_step(packed)
            if "timestamp" in packed and "timestamp" not in self.features:
                self._describe()

    def save_episode(self, metadata: Mapping[str, Any] | None = None, *, task: str | None = None) -> None:
        """Ends the episode in progress, and returns once it is on the disk. After an error it is still in progress.

        Args:
            metadata: A value for each of the `episode_features`.
            task: The instruction for the steps that had none.
        """
        packed = _pack(_with_task(metadata, task), self.episode_features)
        with self._open() as recorder:
            recorder.save_episode(packed)

    def discard_episode(self) -> None:
        """Forgets the episode in progress."""
        with self._open() as recorder:
            recorder.discard_episode()

    def add_episode(
        self, values: Mapping[str, Any] | Episode, metadata: Mapping[str, Any] | None = None, *, task: str | None = None
    ) -> None:
        """Saves a whole episode, or after an error nothing. None may be in progress.

        Args:
            values: For each feature, an array or a list with an entry for every step. One text stands for every step.
                A camera also takes the path of an MP4 file with a frame for every step.
                Or another dataset's `Episode`, whose pictures are copied if they have this dataset's coding.
            metadata: A value for each of the `episode_features`. Those given replace an `Episode`'s own.
            task: The instruction, unless it is among the values. It replaces an `Episode`'s own.
        """
        packed = _pack(_with_task(metadata, task), self.episode_features)
        if isinstance(values, Episode):
            with self._open() as recorder:
                recorder.copy_episode(values.dataset._core, values.index, packed)
                self._describe()
            return
        cameras = {name for name, feature in self.features.items() if feature.is_camera}
        videos = {
            name: os.fsencode(file)
            for name, file in values.items()
            if isinstance(file, os.PathLike) or (isinstance(file, str) and name in cameras)
        }
        values = {name: series for name, series in values.items() if name not in videos}
        try:
            lengths = {name: len(series) for name, series in values.items() if not isinstance(series, str)}
        except TypeError as error:
            raise UsageError(f"each feature needs an entry for every step: {error}") from None
        if len(set(lengths.values())) > 1:
            raise UsageError(f"the features differ in their number of steps: {lengths}")
        steps = [
            _pack(
                {name: series[step] if name in lengths else series for name, series in values.items()}, self._declared
            )
            for step in range(max(lengths.values(), default=0))
        ]
        with self._open() as recorder:
            recorder.add_episode(steps, packed, videos)
            self._describe()

    def close(self) -> Written | None:
        """Makes the dataset of the saved episodes. Steps that were neither saved nor discarded are saved first.

        Returns:
            What the dataset now holds, or None if no episode was saved, and so nothing written, or if it was closed.
        """
        with self._lock:
            if self._core.is_closed():
                return None
            if steps := self.steps:
                self.save_episode()
                warn(f"{self.path}: the last {steps} steps were neither saved nor discarded, and are now an episode")
            summary = self._core.close()
        return Written(**summary) if summary else None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        """After an exception, Ctrl-C included, the dataset is made without the episode in progress.

        If it would replace another, it is not made: the saved episodes then wait for `robospool finish`.
        """
        with self._lock:
            if kind is not None and not self._core.is_closed():
                self.discard_episode()
                if self._core.replaces_dataset():
                    self._core.abandon()
                    warn(f"{self.path}: the dataset is as it was; `robospool finish` deals with the saved episodes")
            self.close()

    def __repr__(self) -> str:
        state = "closed" if self._core.is_closed() else f"{self.episodes} saved, {self.steps} steps in progress"
        return f"<robospool.Writer {self.path!r}: {state}>"
