"""The trainers' adapters under PyTorch's DataLoader."""

import itertools
import sys
from types import SimpleNamespace

from torch.utils.data import DataLoader

from robospool.adapters.diffusion_policy import ImageDataset
from robospool.adapters.openpi import create_torch_dataset
from robospool.adapters.openvla import RLDSDataset


def _actions(dataset, count=None, **how):
    return [item["action"].numpy() for item in itertools.islice(DataLoader(dataset, batch_size=None, **how), count)]


def by_number(path):
    """The actions of openpi's items from a spawned worker, and of Diffusion Policy's from forked ones."""
    config = SimpleNamespace(repo_id=path, action_sequence_keys=["action"], prompt_from_task=True)
    policy = ImageDataset(path, {"obs": {}, "action": {"shape": [7]}}, horizon=2, pad_after=1)
    return (
        _actions(create_torch_dataset(config, 2), num_workers=1, multiprocessing_context="spawn"),
        _actions(policy, num_workers=2, multiprocessing_context="fork"),
    )


def without_end(dataset, statistics, count):
    """The actions of OFT's samples, without workers and with two."""
    constants = {
        "NUM_ACTIONS_CHUNK": 2,
        "ACTION_DIM": 7,
        "PROPRIO_DIM": 8,
        "ACTION_PROPRIO_NORMALIZATION_TYPE": "normal",
    }
    sys.modules["prismatic.vla"] = SimpleNamespace(constants=SimpleNamespace(**constants))
    samples = RLDSDataset(
        None, {"own": dataset}, lambda x: {"action": x["action"]}, (8, 8), dataset_statistics=statistics
    )
    del sys.modules["prismatic.vla"]
    return _actions(samples, count), _actions(samples, count, num_workers=2, multiprocessing_context="fork")
