"""robospool's Loader, epoch after epoch. `passes` is "first", for a new loader in each, or "later"."""

import itertools

from batch_timer import BATCH_SIZE, time_workloads

import robospool


def batch_sizes(path, passes=None, cache=False, **options):
    dataset, loader = robospool.open(path), None
    for epoch in itertools.count():
        if loader is None or passes == "first":
            loader = robospool.Loader(dataset, BATCH_SIZE, cache=cache, **options)
        loader.set_epoch(epoch)
        for batch in loader:
            if epoch > 0 or passes != "later":
                yield len(batch["task"])


time_workloads(batch_sizes, warm_up=24, stride=8)
