"""Which process a loader is in: its rank among those that train, and its place among a DataLoader's workers.

PyTorch is never imported here. It is asked only if the program has imported it.
"""

import multiprocessing
import os
import sys
from typing import NamedTuple

from robospool._errors import UsageError


class Rank(NamedTuple):
    rank: int
    world_size: int


class Worker(NamedTuple):
    """One of the processes among which a DataLoader shares out an iterable dataset."""

    number: int
    workers: int
    base_seed: int
    """The same for the workers that were started together."""
    parent: int | None
    """The process that started them."""


def _variable(name: str) -> int | None:
    text = os.environ.get(name)
    try:
        return int(text) if text else None
    except ValueError:
        raise UsageError(f"${name} must be a whole number, not {text!r}") from None


def ranks_here() -> int:
    return max(_variable("LOCAL_WORLD_SIZE") or 1, 1)


def rank_from_torch() -> Rank | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return Rank(distributed.get_rank(), distributed.get_world_size())


def rank_from_environment() -> Rank | None:
    rank, world_size = _variable("RANK"), _variable("WORLD_SIZE")
    return None if rank is None or world_size is None else Rank(rank, world_size)


def chosen_rank(rank: int | None, world_size: int | None, launched: Rank | None) -> Rank:
    """What the options say, and for the rest what the launcher does."""
    if launched is None or world_size == 1:
        return Rank(rank or 0, 1 if world_size is None else world_size)
    if rank is None and world_size not in (None, launched.world_size):
        raise UsageError(f"world_size is {world_size}, but {launched.world_size} processes were launched: give rank")
    return Rank(launched.rank if rank is None else rank, launched.world_size if world_size is None else world_size)


def current_worker() -> Worker | None:
    """None too in the worker of a dataset that is read by index, whose items are shared out already."""
    data = sys.modules.get("torch.utils.data")
    info = None if data is None else data.get_worker_info()
    if data is None or info is None or not isinstance(info.dataset, data.IterableDataset):
        return None
    parent = multiprocessing.parent_process()
    return Worker(info.id, info.num_workers, info.seed - info.id, None if parent is None else parent.pid)


def register_as_iterable_dataset(kind: type) -> None:
    iterable = getattr(sys.modules.get("torch.utils.data"), "IterableDataset", None)
    if iterable is not None and hasattr(iterable, "register"):
        iterable.register(kind)
