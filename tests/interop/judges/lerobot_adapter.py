"""robospool's LeRobotDataset beside lerobot's own."""

import pickle
from unittest import mock

import numpy as np
import torch
from lerobot.datasets import LeRobotDataset
from lerobot.utils.collate import lerobot_collate_fn
from lerobot.utils.constants import LANGUAGE_COLUMNS
from lerobot_reader import _plain

import robospool.lerobot


def _open(is_ours, path, flip=False, **options):
    transform = (lambda pictures: pictures.flip(-1)) if flip else None
    kind = robospool.lerobot.LeRobotDataset if is_ours else LeRobotDataset
    return kind("local/dataset", root=path, image_transforms=transform, **options)


def items(is_ours, path, **options):
    """All of them, with the last also read by itself."""
    dataset = _open(is_ours, path, **options)
    return [_plain(item) for item in (*dataset.__getitems__(list(range(len(dataset)))), dataset[-1])]


def meta(is_ours, path, **options):
    """What the trainer and the policies ask of a dataset."""
    dataset = _open(is_ours, path, **options)
    meta = dataset.meta
    plain = ("fps", "robot_type", "total_episodes", "total_frames", "camera_keys", "video_keys", "depth_keys")
    columns = ("episode_index", "length", "dataset_from_index", "dataset_to_index")
    return {name: getattr(meta, name) for name in plain} | {
        "sizes": (len(dataset), dataset.num_frames, dataset.num_episodes, dataset.episodes),
        "positions": dict(dataset.absolute_to_relative_idx or {}),
        "features": {name: (one["dtype"], one["shape"], one["names"]) for name, one in meta.features.items()},
        "tasks": meta.tasks["task_index"].to_dict(),
        "episodes": {name: list(meta.episodes[name]) for name in columns},
        "episode_tasks": [sorted(tasks) for tasks in meta.episodes["tasks"]],
        "task_index": dataset.hf_dataset.data.column("task_index").to_pylist(),
        "stats": {name: {key: np.array(one) for key, one in stats.items()} for name, stats in meta.stats.items()},
    }


def through_workers(path, context, **options):
    """The batches that workers give once the parent has read, and the parent's own."""
    dataset = _open(True, path, **options)
    own = [_plain(batch) for batch in torch.utils.data.DataLoader(dataset, batch_size=4)]
    workers = 2 if context == "fork" else 1
    loader = torch.utils.data.DataLoader(dataset, 4, num_workers=workers, multiprocessing_context=context, timeout=300)
    return [_plain(batch) for batch in loader], own


def _doubled(episode):
    return {"action": episode["action"] * 2}


def of_a_view(path):
    """The actions of episode 1, doubled by a function, as a worker gives them; and their mean in `meta`."""
    dataset = robospool.lerobot.LeRobotDataset(robospool.open(path).select([1]).map(_doubled))
    [batch] = torch.utils.data.DataLoader(dataset, len(dataset), num_workers=1, multiprocessing_context="fork")
    return batch["action"].numpy(), np.array(dataset.meta.stats["action"]["mean"])


def stats(path, doubled=(), **options):
    """`meta.stats` of a view. A function doubles the features in `doubled`, before the options apply."""
    source = robospool.open(path).map(lambda one: {name: one[name] * 2 for name in doubled}) if doubled else path
    return robospool.lerobot.LeRobotDataset(source, **options).meta.stats


def language(is_ours, path, **options):
    """The language columns in the items, in the trainer's batch and in `hf_dataset`, and what `meta` says of them."""
    dataset = _open(is_ours, path, **options)
    [batch] = torch.utils.data.DataLoader(dataset, len(dataset), collate_fn=lerobot_collate_fn)
    meta = dataset.meta
    return {"has": meta.has_language_columns, "tools": meta.tools} | {
        name: (meta.features[name], dataset[-1][name], batch[name], dataset.hf_dataset[:][name])
        for name in LANGUAGE_COLUMNS
    }


def found(is_ours, repo_id, is_offline=False, **options):
    """Which data a name leads to: its folder, its revision, its first action and that action's statistics."""
    kind = robospool.lerobot.LeRobotDataset if is_ours else LeRobotDataset
    with mock.patch("huggingface_hub.constants.HF_HUB_OFFLINE", is_offline):
        dataset = kind(repo_id, **options)
    # A worker opens it anew.
    again = pickle.loads(pickle.dumps(dataset))
    stats = {key: value.tolist() for key, value in dataset.meta.stats["action"].items()}
    return str(dataset.root), {"revision": dataset.revision, "action": again[0]["action"].tolist(), "stats": stats}
