"""robospool's Loader in a process with PyTorch."""

import itertools
import json
import os

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

import robospool


class Shares(IterableDataset):
    """Each worker makes a loader, and either gives it a rank or leaves that to it."""

    def __init__(self, dataset, gives_rank):
        self.dataset, self.gives_rank = dataset, gives_rank

    def __iter__(self):
        worker = get_worker_info()
        ranks = {"rank": worker.id, "world_size": worker.num_workers} if self.gives_rank else {}
        yield from robospool.Loader(self.dataset, 4, **ranks)


class Endless(IterableDataset):
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        while True:
            for batch in self.loader:
                yield batch | {"epoch": self.loader.epoch}


class Resumable(IterableDataset):
    """Saves and loads each worker's own state, as torchdata's StatefulDataLoader does."""

    def __init__(self, loader, states=None):
        self.loader, self.states = loader, states

    def __iter__(self):
        if self.states:
            self.loader.load_state_dict(self.states[get_worker_info().id])
        for batch in self.loader:
            yield batch | {"state": json.dumps(self.loader.state_dict())}


def _steps(batches):
    return [list(zip(one["episode_index"].tolist(), one["frame_index"].tolist(), strict=True)) for one in batches]


def _loader(path, **options):
    return robospool.Loader(robospool.open(path), 4, features=["action"], **options)


def _forked(dataset, workers=2):
    return DataLoader(dataset, None, num_workers=workers, multiprocessing_context="fork", timeout=120)


def copied_by_torch(path):
    """The names of the arrays that reach PyTorch only as copies, and how many do not."""
    batch = next(iter(robospool.Loader(robospool.open(path), 4, windows={"action": range(3)})))
    arrays = {name: array for name, array in batch.items() if array.dtype != object}
    copied = [
        name
        for name, array in arrays.items()
        if {torch.from_numpy(array).data_ptr(), torch.from_dlpack(array).data_ptr()} != {array.ctypes.data}
    ]
    return copied, len(arrays) - len(copied)


def through_workers(path, camera, gives_rank):
    """Two forked workers' batches, while the parent is in the middle of an epoch of its own."""
    dataset = robospool.open(path)
    own = iter(robospool.Loader(dataset, 1))
    next(own)
    batches = _forked(Shares(dataset, gives_rank))
    return [{name: batch[name].numpy() for name in ("episode_index", "frame_index", camera)} for batch in batches]


def passes(path, options, **how):
    """Two passes, one after set_epoch(7), and the rest of the next from a state taken after three of its batches."""
    loader = _loader(path, **options)
    batches = DataLoader(loader, batch_size=None, **how)
    seen = [_steps(batches), _steps(batches)]
    epoch = loader.epoch
    loader.set_epoch(7)
    seen.append(_steps(batches))
    begun = _steps(itertools.islice(batches, 3))
    loader.load_state_dict(json.loads(json.dumps(loader.state_dict(batches=3))))
    return epoch, [*seen, begun + _steps(batches)]


def started_afresh(path, context):
    """One pass after set_epoch(7), and the epoch that follows it."""
    loader = _loader(path)
    loader.set_epoch(7)
    return _steps(DataLoader(loader, None, num_workers=2, multiprocessing_context=context)), loader.epoch


def refusal_of_a_state_without_a_count(path):
    loader = _loader(path)
    next(iter(_forked(loader)))
    try:
        return loader.state_dict()
    except robospool.UsageError as error:
        return str(error)


def endless(path, count):
    """By epoch, the batches of workers that go round by themselves."""
    epochs = {}
    for batch in itertools.islice(_forked(Endless(_loader(path)), 3), count):
        epochs.setdefault(batch["epoch"], []).extend(_steps([batch]))
    return epochs


def resumed_by_each_worker(path):
    """A pass in epoch 5 that stops after each worker's second batch, its rest in a new loader, and the next pass."""
    loader = _loader(path)
    loader.set_epoch(5)
    begun = list(itertools.islice(_forked(Resumable(loader)), 4))
    again = _loader(path)
    rest = _steps(_forked(Resumable(again, [json.loads(batch["state"]) for batch in begun[2:]])))
    return _steps(begun) + rest, _steps(_forked(again))


def _train(rank, loader, store, results):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    torch.manual_seed(0)
    results.put((rank, [_steps(_forked(loader)) for _ in range(2)]))
    torch.distributed.destroy_process_group()


def in_a_process_group(path, store):
    """By rank, two passes through workers of a loader that was made before the group."""
    results = torch.multiprocessing.get_context("fork").SimpleQueue()
    torch.multiprocessing.start_processes(_train, (_loader(path), store, results), 2, start_method="fork")
    return dict(results.get() for _ in range(2))


def cache_after_workers(path, context, is_lerobot):
    """The hits and misses of a pass in this process, after one by workers that have ended."""
    from robospool.lerobot import LeRobotDataset

    data = LeRobotDataset(path, cache="50MB") if is_lerobot else robospool.Loader(robospool.open(path), 4, cache="50MB")
    batch_size = 4 if is_lerobot else None
    list(DataLoader(data, batch_size, num_workers=2, multiprocessing_context=context))
    list(DataLoader(data, batch_size))
    return data.cache_info()[:2]


def drawn_by_workers(path, options, context):
    batches = DataLoader(_loader(path, **options), None, num_workers=2, multiprocessing_context=context, timeout=120)
    return [{name: np.asarray(values) for name, values in batch.items()} for batch in batches]
