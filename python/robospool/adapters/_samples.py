"""The two ways in which trainers take samples: by number, and without end."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from robospool._loading.gatherer import Gatherer
from robospool.dataset import Dataset
from robospool.loader import Batch, Loader

_FEWEST_BATCHES = 64
_LONG_EPOCH = 1 << 24


class NumberedSamples:
    """The samples that start at the first `counts[e]` steps of each episode e, numbered in order. It pickles."""

    def __init__(self, dataset: Dataset, counts: NDArray[np.int64], options: Mapping[str, Any]) -> None:
        self._gatherer = Gatherer(dataset, options)
        self._firsts = np.concatenate([[0], np.cumsum(counts)])
        # Options that do not suit the data are refused now, and not in a worker.
        _ = self._gatherer.engine

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no sample {index}: the dataset has {len(self):,}")
        number = operator.index(index) % len(self)
        episode = int(np.searchsorted(self._firsts, number, side="right")) - 1
        step = number - int(self._firsts[episode])
        sample = {name: values[0] for name, values in self._gatherer.engine.gather([episode], [step], 1).items()}
        return sample | {"episode_index": np.int64(episode), "frame_index": np.int64(step)}


def full_batches(sources: Dataset | Sequence[tuple[Dataset, float]], batch_size: int, **options: Any) -> Loader:
    """A small dataset goes round many times in an epoch, so that every rank and worker has batches."""
    loader = Loader(sources, batch_size, drop_last=True, **options)
    if len(loader) < _FEWEST_BATCHES and "epoch_steps" not in options:
        return Loader(sources, batch_size, drop_last=True, epoch_steps=_LONG_EPOCH, **options)
    return loader


def endless(loader: Loader) -> Iterator[Batch]:
    """Epoch after epoch."""
    while True:
        yield from loader


def rows_of(batch: Mapping[str, Any], count: int) -> Iterator[dict[str, Any]]:
    """The samples of a batch, whose dicts may nest."""

    def row(tree: Mapping[str, Any], i: int) -> dict[str, Any]:
        return {name: row(value, i) if isinstance(value, dict) else value[i] for name, value in tree.items()}

    return (row(batch, i) for i in range(count))


def as_bytes(texts: Any) -> NDArray[np.object_]:
    """As tf.data gives text. Bytes that are not UTF-8 would stop the trainers, which decode them."""
    return np.array([text.encode(errors="replace") for text in texts], object)
