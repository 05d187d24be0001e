"""Makes lerobot's items out of the engine's batches."""

import json
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from lerobot.datasets.dataset_reader import BaseDatasetReader
from lerobot.datasets.video_utils import apply_rgb_transforms, convert_image_depth_units
from lerobot.utils.constants import DEFAULT_FEATURES
from numpy.typing import NDArray

from robospool._errors import UsageError
from robospool._lerobot.metadata import Metadata
from robospool._loading.gatherer import Gatherer


def _as_language(entries: Any) -> Any:
    """One step's value in a language column, as lerobot gives it: times are floats, and tool calls are parsed."""
    if not isinstance(entries, list):
        return entries
    for entry in filter(lambda one: isinstance(one, dict), entries):
        if isinstance(entry.get("timestamp"), np.generic):
            entry["timestamp"] = entry["timestamp"].item()
        for position, call in enumerate(entry.get("tool_calls") or ()):
            with suppress(TypeError, ValueError):
                entry["tool_calls"][position] = json.loads(call)
    return entries


class _Subset(Mapping[int, int]):
    """From a step's number in the whole dataset to its position among the chosen episodes', with no entry for each."""

    def __init__(self, firsts: NDArray[np.int64], lengths: NDArray[np.int64]) -> None:
        self._firsts, self._lengths, self._positions = firsts, lengths, np.cumsum(lengths) - lengths

    def __getitem__(self, index: int) -> int:
        episode = np.searchsorted(self._firsts, index, side="right") - 1
        if episode < 0 or index >= self._firsts[episode] + self._lengths[episode]:
            raise KeyError(index)
        return int(self._positions[episode] + index - self._firsts[episode])

    def __iter__(self) -> Iterator[int]:
        for first, length in zip(self._firsts.tolist(), self._lengths.tolist(), strict=True):
            yield from range(first, first + length)

    def __len__(self) -> int:
        return int(self._lengths.sum())


class Reader(BaseDatasetReader):
    """Makes lerobot's items, a batch at a time."""

    def __init__(
        self,
        meta: Metadata,
        episodes: list[int] | None,
        windows: dict[str, list[int]],
        return_uint8: bool,
        depth_unit: str,
        caching: dict[str, Any],
    ) -> None:
        for name in windows:
            dtype = meta.features.get(name, {}).get("dtype")
            if dtype in (None, "string", "language") or name == "task_index":
                raise UsageError(
                    f"delta_timestamps names {name!r}, which is no camera or numeric feature with a window"
                )
        source = meta._source
        self.episodes = episodes
        self._source, self._meta, self._windows = source, meta, windows
        self._return_uint8, self._depth_unit = return_uint8, depth_unit
        self._task_numbers: dict[str, int] = meta.tasks["task_index"].to_dict()
        self._firsts = np.cumsum(source.lengths) - source.lengths
        # lerobot keeps chosen episodes in their stored order.
        self._chosen = np.arange(len(source)) if episodes is None else np.unique(np.array(episodes, dtype=np.int64))
        self._lengths = source.lengths[self._chosen]
        self._ends = np.cumsum(self._lengths)
        self.stored = [name for name in meta.features if name not in DEFAULT_FEATURES]
        if source.format == "lerobot" and getattr(source.features.get("timestamp"), "stored_as", "") == "timestamp":
            self.stored.append("timestamp")
        stored_windows = {name: offsets for name, offsets in windows.items() if name in self.stored}
        options = {"features": self.stored, "windows": stored_windows, "layout": "CHW"}
        self.gatherer = Gatherer(source, options | caching)

    @property
    def num_frames(self) -> int:
        return int(self._ends[-1]) if len(self._ends) else 0

    @property
    def num_episodes(self) -> int:
        return len(self._chosen if self.episodes is None else self.episodes)

    @property
    def absolute_to_relative_idx(self) -> Mapping[int, int] | None:
        return None if self.episodes is None else _Subset(self._firsts[self._chosen], self._lengths)

    def get_item(self, idx: int) -> dict[str, Any]:
        return self.get_items([idx])[0]

    def get_items(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        if not indices:
            return []
        episodes, steps = self._locate(indices)
        # A DataLoader's workers already share the cores.
        threads = 1 if torch.utils.data.get_worker_info() else self._source._threads
        batch = self.gatherer.engine.gather(episodes.tolist(), steps.tolist(), threads)
        self._add_bookkeeping(batch, episodes, steps)
        columns = {name: self._as_rows(name, values) for name, values in batch.items()}
        items = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        meta = self._meta
        cameras, depths = meta.camera_keys, meta.depth_keys
        units = {name: meta.features[name]["info"].get("depth_unit") for name in depths}
        for item in items:
            apply_rgb_transforms(item, self._image_transforms, cameras, depths)
            convert_image_depth_units(item, units, self._depth_unit)
        return items

    def _locate(self, indices: Sequence[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        positions = np.array([operator.index(index) for index in indices])
        if (outside := positions[(positions < -len(self)) | (positions >= len(self))]).size:
            raise IndexError(f"there is no item {outside[0]}: the dataset has {len(self):,}")
        positions %= len(self)
        which = np.searchsorted(self._ends, positions, side="right")
        return self._chosen[which], positions - self._ends[which] + self._lengths[which]

    def bookkeeping(self, name: str, episodes: NDArray[Any], steps: NDArray[Any], tasks: Iterable[str]) -> NDArray[Any]:
        """One of the columns that lerobot adds to every dataset."""
        if name == "task_index":
            return np.array([self._task_numbers[task] for task in tasks], dtype=np.int64).reshape(steps.shape)
        made = {
            "timestamp": (steps / self._meta.fps).astype(np.float32),
            "frame_index": steps,
            "episode_index": episodes + np.zeros_like(steps),
            "index": self._firsts[episodes] + steps,
        }
        return np.asarray(made[name])

    def _add_bookkeeping(self, batch: dict[str, Any], episodes: NDArray[Any], steps: NDArray[Any]) -> None:
        for name in DEFAULT_FEATURES:
            if name in self.stored:
                continue
            if name not in self._windows:
                batch[name] = self.bookkeeping(name, episodes, steps, batch["task"].flat)
                continue
            wanted = steps[:, None] + self._windows[name]
            held = wanted.clip(0, self._source.lengths[episodes, None] - 1)
            batch[name] = self.bookkeeping(name, episodes[:, None], held, batch["task"].flat)
            batch[f"{name}_is_pad"] = wanted != held

    def _as_rows(self, name: str, values: NDArray[Any]) -> Sequence[Any]:
        """In lerobot's types: float32, int64, bool and str."""
        declared = self._meta.features.get(name, {"dtype": "bool", "shape": ()})
        if values.dtype == object:
            return list(map(_as_language, values) if declared["dtype"] == "language" else values)
        if declared["dtype"] in ("video", "image"):
            is_video = declared["dtype"] == "video"
            if is_video and len(self._windows.get(name, ())) == 1:
                values = values[:, 0]
            if values.dtype != np.uint8:
                return list(torch.from_numpy(values.astype(np.float32, copy=False)))
            pictures = torch.from_numpy(values)
            return list(pictures if is_video and self._return_uint8 else pictures.float().div_(255))
        if declared["shape"] == (1,):
            values = values.reshape(len(values), *([-1] if name in self._windows else []))
        dtype = {"f": np.float32, "b": np.bool_}.get(values.dtype.kind, np.int64)
        return list(torch.from_numpy(values.astype(dtype, copy=False)))

    def columns(self) -> dict[str, Any]:
        """The chosen episodes' steps, without their pictures."""
        names = [name for name in self._meta.features if name not in self._meta.camera_keys]
        languages: dict[str, list[Any]] = {
            name: [] for name in names if self._meta.features[name]["dtype"] == "language"
        }
        pieces: dict[str, list[Any]] = {name: [] for name in names if name not in languages}
        for number in self._chosen:
            episode = self._source[number]
            steps, tasks = np.arange(len(episode)), episode["task"]
            for name, rows in languages.items():
                rows.extend(map(_as_language, episode[name]))
            for name in pieces:
                values = episode[name] if name in self.stored else self.bookkeeping(name, number, steps, tasks)
                pieces[name].append(np.reshape(values, -1) if self._meta.shapes[name] == (1,) else values)
        return {name: np.concatenate(some) for name, some in pieces.items()} | languages
