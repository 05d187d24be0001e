"""Opens a dataset with lerobot, in either of its environments, and answers in NumPy and plain Python."""

from pathlib import Path

import numpy as np
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset


def _open(path, **options):
    # Where something is missing lerobot turns to the Hub, which the tests switch off.
    return LeRobotDataset("local/dataset", root=Path(path), **options)


def _plain(value):
    if isinstance(value, torch.Tensor):
        return value.numpy()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value


def read(path, positions=None, **options):
    """The items of LeRobotDataset(root=path, **options), all or those at `positions`. Pictures are [C, H, W]."""
    dataset = _open(path, **options)
    return [_plain(dataset[i]) for i in (range(len(dataset)) if positions is None else positions)]


def read_batch(path, positions, **options):
    """The same items as one batch of a DataLoader."""
    loader = torch.utils.data.DataLoader(_open(path, **options), batch_sampler=[list(positions)])
    return _plain(next(iter(loader)))


def columns(path, *names):
    """Whole columns as lists, in their stored precision, where items round to float32."""
    return _open(path).hf_dataset.data.table.select(names).to_pydict()


def metadata(path):
    """What lerobot makes of meta/: counts, features, tasks in order, episode rows and statistics."""
    dataset = _open(path)
    meta = dataset.meta
    is_v2 = isinstance(meta.episodes, dict)
    return {
        "length": len(dataset),
        "fps": meta.fps,
        "robot_type": meta.robot_type,
        "total_episodes": meta.total_episodes,
        "features": meta.features,
        "camera_keys": meta.camera_keys,
        "video_keys": meta.video_keys,
        "tasks": list(meta.tasks.values() if is_v2 else meta.tasks.index),
        "episodes": list(meta.episodes.values() if is_v2 else meta.episodes),
        "stats": {key: {name: np.asarray(v) for name, v in stats.items()} for key, stats in (meta.stats or {}).items()},
    }


def policy_features(path):
    """The keys that a policy is built on: its inputs and its action."""
    try:
        from lerobot.utils.feature_utils import dataset_to_policy_features
    except ImportError:
        from lerobot.datasets.utils import dataset_to_policy_features
    return list(dataset_to_policy_features(_open(path).meta.features))


def delete(path, episodes, destination):
    """Writes the dataset without these episodes, with lerobot's own tool. Not in the environment for v2.1."""
    from lerobot.datasets.dataset_tools import delete_episodes

    delete_episodes(_open(path), episodes, output_dir=Path(destination), repo_id="local/fewer")
