"""The data path of robospool-train: our LeRobotDataset, in the same DataLoader as lerobot_loader.py."""

import itertools
import os

import torch
from batch_timer import BATCH_SIZE, time_workloads

import robospool
from robospool.lerobot import LeRobotDataset

WORKERS = len(os.sched_getaffinity(0))


def batch_sizes(path, windows, passes=None, cache=False, **view):
    source = robospool.open(path, **view)
    times = {name: [offset / source.fps for offset in offsets] for name, offsets in windows.items()}
    dataset = LeRobotDataset(source, delta_timestamps=times, return_uint8=True, cache=cache)
    loader = torch.utils.data.DataLoader(
        dataset, BATCH_SIZE, shuffle=True, num_workers=WORKERS, persistent_workers=True
    )
    for epoch in itertools.count():
        for batch in loader:
            if epoch > 0 or passes != "later":
                yield len(batch["task"])


time_workloads(batch_sizes, warm_up=WORKERS, stride=WORKERS)
