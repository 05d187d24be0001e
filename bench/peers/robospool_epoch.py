"""One epoch of robospool's Loader, or its first batches, by default with no cache. Opening and indexing are timed."""

import itertools
import json
import sys

from stopwatch import Stopwatch

import robospool

path, batches, options = sys.argv[1], int(sys.argv[2]) or None, json.loads(sys.argv[3])
with Stopwatch() as watch:
    loader = robospool.Loader(robospool.open(path, memory=options.get("memory")), 32, **{"cache": False} | options)
    steps = sum(len(batch["task"]) for batch in itertools.islice(loader, batches))
watch.report(steps=steps)
