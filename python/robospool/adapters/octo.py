"""Octo's batches, in place of `make_single_dataset` or `make_interleaved_dataset` and the tf.data calls after them."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robospool._errors import UsageError
from robospool._mixture_weights import MIXTURES
from robospool._options import PathLike
from robospool.adapters import _open_x
from robospool.adapters._open_x import STATE, Mix
from robospool.adapters._samples import as_bytes, endless
from robospool.loader import Batch

_NORMALIZATIONS: dict[str, dict[str, Any]] = {
    "normal": {"method": "mean_std"},
    "bounds": {"method": "quantile", "clip": True},
}
_TRAJECTORY_KEYS = {
    "window_size",
    "action_horizon",
    "goal_relabeling_strategy",
    "task_augment_strategy",
    "task_augment_kwargs",
    "skip_unlabeled",
    "max_action_dim",
    "max_proprio_dim",
}
# Octo's operations in the order in which the Loader applies them: their arguments, and the Loader's names for those.
_AUGMENTATIONS = {
    "random_resized_crop": {"scale": "crop_area", "ratio": "crop_aspect"},
    "random_brightness": {"max_delta": "brightness_shift"},
    "random_contrast": {"lower": "contrast", "upper": "contrast"},
    "random_saturation": {"lower": "saturation", "upper": "saturation"},
    "random_hue": {"max_delta": "hue"},
}


def _settings(name: str, given: Any, known: Collection[str]) -> dict[str, Any]:
    """From a dict or a ConfigDict. What would change the samples, and is not done here, is refused."""
    settings = given.to_dict() if hasattr(given, "to_dict") else dict(given or {})
    for key, value in settings.items():
        if value and key not in known and key != "num_parallel_calls":
            raise UsageError(f"robospool does not do what {key} asks for: take it out of {name}")
    return {key: value for key, value in settings.items() if value is not None}


def _is_on(settings: Mapping[str, Any], key: str, only: str) -> bool:
    if settings.get(key, only) != only:
        raise UsageError(f"{key} must be {only!r} or None, not {settings[key]!r}")
    return key in settings


def _augmentation(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    order = list(kwargs["augment_order"])
    if order != [operation for operation in _AUGMENTATIONS if operation in order]:
        raise UsageError(f"augment_order may have {', '.join(_AUGMENTATIONS)}, in that order, and not {order}")
    result: dict[str, Any] = {}
    for operation in order:
        names, given = _AUGMENTATIONS[operation], kwargs[operation]
        values = [given[argument] for argument in names] if isinstance(given, Mapping) else given
        for name, value in zip(names.values(), values, strict=True):
            result[name] = [result[name], value] if name in result else value
    return result


def _split(splits: Collection[str], train: bool) -> str:
    if "val" in splits:
        return "train" if train else "val"
    return "train[:95%]" if train else "train[95%:]"


class Batches:
    """Batches without end, from `iterator()`.

    Args:
        data_dir: The folder of the datasets that `name` names.
        name: An Open X mixture, or a dataset's folder. Or {name: dataset} or {name: (dataset, share)}, whose features
            are named as the recipe openx names them.
        traj_transform_kwargs: Octo's.
        frame_transform_kwargs: Octo's. The cameras are those that its `resize_size` names.
        load_proprio: Whether the observations have the state.
        action_proprio_normalization_type: "normal" or "bounds".
        dataset_statistics: A dataset_statistics.json or its content, to spare measuring the datasets.
        options: For the `Loader`, such as seed. On several hosts, give each its rank and world_size.
    """

    dataset_statistics: dict[str, Any]
    """As Octo keeps them: those of a lone dataset, or by name."""

    def __init__(
        self,
        data_dir: PathLike | None,
        name: Mix,
        batch_size: int,
        *,
        train: bool,
        traj_transform_kwargs: Any,
        frame_transform_kwargs: Any,
        load_proprio: bool = False,
        action_proprio_normalization_type: str = "normal",
        dataset_statistics: PathLike | Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        steps = _settings("traj_transform_kwargs", traj_transform_kwargs, _TRAJECTORY_KEYS)
        frames = _settings("frame_transform_kwargs", frame_transform_kwargs, {"resize_size", "image_augment_kwargs"})
        if action_proprio_normalization_type not in _NORMALIZATIONS:
            raise UsageError(f"action_proprio_normalization_type must be {' or '.join(_NORMALIZATIONS)}")
        if not isinstance(frames.get("resize_size"), Mapping):
            raise UsageError('resize_size must name the cameras, as in {"primary": (256, 256), "wrist": (128, 128)}')
        self._sizes: Mapping[str, tuple[int, int]] = frames["resize_size"]
        self._seed = options.get("seed", 0)
        self._history, self._horizon = steps.get("window_size", 1), steps.get("action_horizon", 1)
        self._has_goal = _is_on(steps, "goal_relabeling_strategy", "uniform")
        drops = train and _is_on(steps, "task_augment_strategy", "delete_task_conditioning") and self._has_goal
        self._keep_image_prob = steps["task_augment_kwargs"]["keep_image_prob"] if drops else None

        mix = f"octo_{name}" if isinstance(name, str) and f"octo_{name}" in MIXTURES else name
        members = _open_x.members_of(data_dir, mix, partial(_split, train=train), train)
        statistics = _open_x.statistics_of(members, dataset_statistics, "octo", load_proprio)
        self.dataset_statistics = statistics if len(members) > 1 else statistics[members[0].name]
        self._names = as_bytes(statistics)
        self.sample_weights = np.divide([one.weight for one in members], sum(one.weight for one in members))
        members = [_open_x.labelled(member) if steps.get("skip_unlabeled") else member for member in members]
        self._lengths = [member.dataset.lengths for member in members]

        cameras = {camera for member in members for camera in member.dataset.cameras}
        views = {view: _open_x.camera(view) for view in self._sizes if _open_x.camera(view) in cameras}
        if self._sizes and not views:
            wanted = " or ".join(map(_open_x.camera, self._sizes))
            raise UsageError(f"no camera is named {wanted}: open the dataset with rename=")
        _open_x.warn_of_black_views(members, self._sizes)
        observed = [*views.values(), *[STATE] * load_proprio]
        augment = frames.get("image_augment_kwargs", {}) if train else {}
        augment = dict.fromkeys(views, augment) if "augment_order" in augment else augment
        widths = {"action": steps.get("max_action_dim"), STATE: load_proprio and steps.get("max_proprio_dim")}
        own = {
            "features": ["action", *observed],
            "windows": {"action": range(1 - self._history, self._horizon)}
            | dict.fromkeys(observed, range(1 - self._history, 1)),
            "pad_to": {feature: width for feature, width in widths.items() if width},
            "resize": {camera: self._sizes[view] for view, camera in views.items()},
            "augment": {camera: _augmentation(augment[view]) for view, camera in views.items() if view in augment},
            "goal": observed if self._has_goal else None,
        }
        how = _NORMALIZATIONS[action_proprio_normalization_type]
        self.loader = _open_x.loader_of(members, batch_size, statistics, how, **own | options)

    def _seen(self, batch: Batch, prefix: str, steps: NDArray[Any]) -> dict[str, Any]:
        """The observation at these steps, which are the history's or the goal's."""
        seen: dict[str, Any] = {"timestep": steps.astype(np.int32)}
        if STATE in batch:
            seen["proprio"] = batch[prefix + STATE]
        masks = {key: np.ones(steps.shape, bool) for key in seen}
        for view, size in self._sizes.items():
            camera, key = _open_x.camera(view), f"image_{view}"
            seen[key] = batch[prefix + camera] if camera in batch else np.zeros((*steps.shape, *size, 3), np.uint8)
            masks[key] = np.full(steps.shape, camera in batch)
            if camera + "_mask" in batch:
                masks[key][~batch[camera + "_mask"]] = False
        return seen | {"pad_mask_dict": masks}

    def _task(self, batch: Batch, last: NDArray[Any], random: np.random.Generator) -> dict[str, Any]:
        task = self._seen(batch, "goal.", batch["goal.frame_index"]) if self._has_goal else {"pad_mask_dict": {}}
        masks, text = task["pad_mask_dict"], as_bytes(batch["task"])
        if self._keep_image_prob is not None:
            keeps_goal = (random.random(len(text)) < self._keep_image_prob) | (text == b"")
            text[keeps_goal], task["timestep"][~keeps_goal] = b"", last[~keeps_goal]
            for key in (f"image_{view}" for view in self._sizes):
                task[key][~keeps_goal], masks[key][~keeps_goal] = 0, False
        task["language_instruction"], masks["language_instruction"] = text, text != b""
        return task

    def _arranged(self, batch: Batch, random: np.random.Generator) -> dict[str, Any]:
        places = zip(batch["dataset_index"], batch["episode_index"], strict=True)
        last = np.array([self._lengths[source][episode] - 1 for source, episode in places], np.int64)
        task, now, ahead = self._task(batch, last, random), batch["frame_index"][:, None], np.arange(self._horizon)
        history = now + np.arange(1 - self._history, 1)
        steps = np.maximum(history, 0)
        # Each step of the history has a chunk of its own, so the padding has that of step 0.
        chunks = (steps - history[:, :1])[..., None] + ahead
        action = batch["action"][np.arange(len(now))[:, None, None], chunks]
        # Octo counts a task as completed only from two steps after its goal.
        completed = history[..., None] + ahead >= task.get("timestep", last)[:, None, None] + 2
        elements = batch.get("action_mask", np.ones((len(now), action.shape[-1]), bool))
        observation = self._seen(batch, "", steps) | {"timestep_pad_mask": history >= 0, "task_completed": completed}
        return {
            "observation": observation,
            "task": task,
            "action": action,
            "action_pad_mask": elements[:, None, None] & ~completed[..., None],
            "dataset_name": self._names[batch["dataset_index"]],
        }

    def iterator(self, *, prefetch: int | None = None) -> Iterator[dict[str, Any]]:
        """Nested dicts of NumPy arrays. `prefetch` has no effect, since the Loader runs ahead by itself."""
        random = np.random.default_rng([self._seed, self.loader._rank().rank])
        return (self._arranged(batch, random) for batch in endless(self.loader))
