"""The two functions of `openpi.training.data_loader` that make datasets. openpi's own transforms follow them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, SupportsIndex

import numpy as np

import robospool
from robospool._errors import MissingError, UsageError, warn
from robospool._options import PathLike
from robospool.adapters._samples import NumberedSamples, as_bytes, endless
from robospool.adapters._sources import feature_named, training_episodes
from robospool.dataset import Dataset, Source
from robospool.loader import Loader

_ACTION_SPACES = {"JOINT_POSITION": "action_dict.joint_position", "JOINT_VELOCITY": "action_dict.joint_velocity"}
_GRIPPER = "action_dict.gripper_position"
_OBSERVATION = {
    "image": "image",
    "wrist_image": "observation.images.wrist_image_left",
    "joint_position": "observation.joint_position",
    "gripper_position": "observation.gripper_position",
}
_CHOICES = {
    "image": ["observation.images.exterior_image_1_left", "observation.images.exterior_image_2_left"],
    "task": ["language_instruction", "language_instruction_2", "language_instruction_3"],
}


def _narrowed(values: Any) -> Any:
    return values.astype(np.float32) if getattr(values, "dtype", None) == np.float64 else values


def _folder_of(repo_id: str) -> str:
    """A path or URL, else the folder in which lerobot keeps a dataset of that name."""
    cache = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    kept = Path(os.environ.get("HF_LEROBOT_HOME") or Path(cache, "lerobot"), repo_id).expanduser()
    if "://" in repo_id or os.path.exists(repo_id):
        return repo_id
    if not kept.exists():
        raise MissingError(
            f"{repo_id} is no path, and there is no {kept}\n"
            f'  Give the dataset as source=, which for one on the Hub is "hf://datasets/{repo_id}".'
        )
    return str(kept)


class TorchDataset:
    """An item for each step, as lerobot's but in NumPy. Pictures are uint8, channels first."""

    def __init__(
        self, dataset: Dataset, chunked: Sequence[str], action_horizon: int, has_prompt: bool, **options: Any
    ) -> None:
        advice = "Set action_sequence_keys, or open the dataset with rename=."
        windows = {feature_named(dataset, key, advice=advice): range(action_horizon) for key in chunked}
        self._samples = NumberedSamples(dataset, dataset.lengths, {"windows": windows, "layout": "CHW", **options})
        self._has_prompt = has_prompt

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]:
        item = {name: _narrowed(value) for name, value in self._samples[index].items()}
        return item | {"prompt": item["task"]} if self._has_prompt else item


def create_torch_dataset(
    data_config: Any,
    action_horizon: int,
    model_config: Any = None,
    *,
    source: Source | None = None,
    cache: PathLike | int | bool | None = None,
    cache_limit: str | int | None = None,
) -> TorchDataset:
    """A map-style dataset, in which each of `action_sequence_keys` is a chunk that repeats the last action.

    Args:
        source: A path or `Dataset` of any format. By default `repo_id` is the path, or a dataset in lerobot's folder.
        cache: Where decoded pictures are kept, as for the `Loader`.
        cache_limit: The most that a cache's folder holds.
    """
    if source is None and not data_config.repo_id:
        raise UsageError("the config has no repo_id: set it, or give the dataset as source=")
    dataset = training_episodes(_folder_of(data_config.repo_id) if source is None else source)
    chunked, has_prompt = data_config.action_sequence_keys, data_config.prompt_from_task
    if has_prompt and not robospool.inspect(dataset)["task_feature"]:
        warn("the dataset has no instruction, so every prompt is empty. Open it with task=, and give it as source=")
    return TorchDataset(dataset, chunked, action_horizon, has_prompt, cache=cache, cache_limit=cache_limit)


class DroidBatches:
    """Batches without end. Its length is the samples of one epoch, which `loader` gives."""

    def __init__(self, loader: Loader, batch_size: int, joints: str) -> None:
        self.loader, self._batch_size, self._joints = loader, batch_size, joints
        if not len(loader):
            raise UsageError(f"the successful episodes have fewer steps in their ranges than a batch of {batch_size}")

    def __len__(self) -> int:
        return len(self.loader) * self._batch_size

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in endless(self.loader):
            # LeRobot keeps a vector of one element as a scalar.
            gripper = batch[_GRIPPER].reshape(*batch[self._joints].shape[:2], 1)
            observation = {key: batch[name] for key, name in _OBSERVATION.items()}
            observation["gripper_position"] = observation["gripper_position"].reshape(-1, 1)
            # openpi takes the batch's size from the first entry.
            yield {
                "actions": np.concatenate([batch[self._joints], gripper], axis=-1),
                "observation": observation,
                "prompt": as_bytes(batch["task"]),
            }


def _ranges_file(path: str | None) -> Path | None:
    if path is not None and "://" in str(path):
        from openpi.shared.download import maybe_download

        return Path(maybe_download(path))
    return None if path is None else Path(path)


def create_rlds_dataset(
    data_config: Any,
    action_horizon: int,
    batch_size: int,
    *,
    shuffle: bool | Literal["block", "stream"] = False,
    **options: Any,
) -> DroidBatches:
    """DROID's successful episodes, within the config's ranges. Each sample draws a camera and an instruction.

    Args:
        options: For the `Loader`, such as seed and threads.
    """
    joints = _ACTION_SPACES.get(getattr(data_config.action_space, "name", ""))
    if joints is None:
        raise UsageError(f"action_space must be {' or '.join(_ACTION_SPACES)}, not {data_config.action_space}")
    sources = []
    for one in data_config.datasets:
        path = os.path.join(data_config.rlds_data_dir, one.name, one.version)
        droid = robospool.open(path, split="train")
        if joints not in droid.features:
            raise UsageError(f"{path} is not DROID, since it has no {joints}. For other data, use create_torch_dataset")
        sources.append((robospool.open(droid, where='file_path ~ "success"'), one.weight))
    loader = Loader(
        sources,
        batch_size,
        features=[joints, _GRIPPER, *_OBSERVATION.values()],
        windows={joints: range(action_horizon), _GRIPPER: range(action_horizon)},
        choose=_CHOICES,
        starts=[_ranges_file(one.filter_dict_path) for one in data_config.datasets],
        shuffle=shuffle,
        drop_last=True,
        **options,
    )
    return DroidBatches(loader, batch_size, joints)
