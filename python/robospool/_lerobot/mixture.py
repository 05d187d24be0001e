"""Several datasets as one for lerobot's trainer, each drawn from by its weight."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robospool._errors import UsageError
from robospool.dataset import Dataset

_EXAMPLE = '{"path": "droid/", "weight": 0.7}'


class Part(NamedTuple):
    """The episodes that come from one source, and their share of the samples."""

    path: str
    episodes: range
    share: float

    @staticmethod
    def whole(source: Dataset) -> "Part":
        return Part(source.paths[0], range(len(source)), 1.0)


def _is_entry(entry: Any) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("path"), str):
        return False
    return type(entry.get("weight")) in (int, float) and 0 < entry["weight"] < math.inf


def entries_of(mixture: Any) -> list[dict[str, Any]]:
    """From a list of objects, or the name of a JSON file that holds one."""
    if isinstance(mixture, str):
        try:
            mixture = json.loads(Path(mixture).read_bytes())
        except (OSError, ValueError) as error:
            raise UsageError(f"the mixture {mixture!r} is neither JSON nor a JSON file: {error}") from None
    entries = mixture if isinstance(mixture, list) else [mixture]
    for entry in entries or [entries]:
        if not _is_entry(entry):
            raise UsageError(
                f"each source of a mixture needs a path and a weight above 0, like {_EXAMPLE}, not {entry}"
            )
    return entries


def _ranges(firsts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """range(first, first + length) for each, end to end."""
    return np.asarray(np.arange(lengths.sum()) + np.repeat(firsts - np.cumsum(lengths) + lengths, lengths))


class WeightedSampler:
    """Stands in for lerobot's EpisodeAwareSampler, and takes its arguments after the mixture's parts.

    An epoch has as many samples as the sources have steps, and each source gives its share of them. A source goes
    round its steps from one epoch to the next, so none is drawn again before all have been. The order depends on the
    seed and the epoch alone, which is what the trainer needs to share it among ranks and to resume.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        dataset_from_indices: ArrayLike,
        dataset_to_indices: ArrayLike,
        episode_indices_to_use: Sequence[int] | None = None,
        drop_n_first_frames: int = 0,
        drop_n_last_frames: int = 0,
        seed: int = 0,
        absolute_to_relative_idx: Mapping[int, int] | None = None,
    ) -> None:
        firsts = np.asarray(dataset_from_indices, np.int64) + drop_n_first_frames
        lengths = (np.asarray(dataset_to_indices, np.int64) - drop_n_last_frames - firsts).clip(0)
        if episode_indices_to_use is not None:
            lengths *= np.isin(np.arange(len(lengths)), episode_indices_to_use)
        self._steps = [_ranges(firsts[part.episodes], lengths[part.episodes]) for part in parts]
        bounds = np.rint(np.cumsum([0, *(part.share for part in parts)]) * lengths.sum())
        self._quotas: list[int] = np.diff(bounds).astype(int).tolist()
        for part, steps, quota in zip(parts, self._steps, self._quotas, strict=True):
            if not len(steps) or not quota:
                cause = "too small a weight for one sample in an epoch" if len(steps) else "no step left to train on"
                raise UsageError(f"in the mixture, {part.path} has {cause}")
        self._seed, self._positions = seed, absolute_to_relative_idx
        self._epoch = self._start = 0

    def __len__(self) -> int:
        return sum(self._quotas)

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def state_dict(self) -> dict[str, int]:
        return {"epoch": self._epoch, "start_index": self._start}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        self._epoch, self._start = state["epoch"], state["start_index"]

    def _drawn(self, source: int, epoch: int) -> NDArray[np.int64]:
        steps, quota = self._steps[source], self._quotas[source]
        (first_round, start), (last_round, end) = (divmod(quota * one, len(steps)) for one in (epoch, epoch + 1))
        first, last = (
            np.random.default_rng([self._seed, source + 1, one]).permutation(steps) for one in (first_round, last_round)
        )
        if first_round == last_round:
            return first[start:end]
        return np.concatenate([first[start:], np.tile(steps, last_round - first_round - 1), last[:end]])

    def __iter__(self) -> Iterator[int]:
        """As lerobot's does, it moves on to the next epoch at once."""
        order = np.concatenate([self._drawn(source, self._epoch) for source in range(len(self._steps))])
        np.random.default_rng([self._seed, 0, self._epoch]).shuffle(order)
        steps = map(int, order[self._start :])
        self._epoch, self._start = self._epoch + 1, 0
        return steps if self._positions is None else map(self._positions.__getitem__, steps)
