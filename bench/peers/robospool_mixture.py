"""robospool's Loader on one or more sources under a recipe, in equal shares, epoch after epoch, with no cache."""

from batch_timer import BATCH_SIZE, time_workloads

import robospool


def batch_sizes(paths, recipe, **options):
    sources = [(robospool.open(path, split="train", recipe=recipe), 1) for path in paths]
    loader = robospool.Loader(sources if len(sources) > 1 else sources[0][0], BATCH_SIZE, cache=False, **options)
    while True:
        for batch in loader:
            yield len(batch["task"])


time_workloads(batch_sizes, warm_up=24, stride=8)
