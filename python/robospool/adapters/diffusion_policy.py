"""A dataset for Diffusion Policy's image workspaces, as `task.dataset._target_`."""

import copy
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

import robospool
from robospool._errors import UsageError
from robospool._loading import cache
from robospool.adapters._samples import NumberedSamples
from robospool.adapters._sources import feature_named, training_episodes
from robospool.adapters._stand_in import StandIn
from robospool.dataset import Dataset, Source


class _Field(NamedTuple):
    """An entry of `shape_meta`, and where its values are."""

    feature: str
    elements: slice
    shape: tuple[int, ...]
    is_picture: bool

    def cut(self, steps: NDArray[Any]) -> NDArray[np.float32]:
        values = steps.astype(np.float32)
        if self.is_picture:
            return values / np.float32(255)
        return (values[:, None] if values.ndim == 1 else values)[..., self.elements]


def _field(dataset: Dataset, key: str, meta: Mapping[str, Any], given: str | None) -> _Field:
    cut = re.fullmatch(r"(.+)\[(\d*):(\d*)\]", given or "")
    elements = slice(*(int(end) if end else None for end in cut.groups()[1:])) if cut else slice(None)
    spellings = [cut[1] if cut else given] if given else [key, f"observation.{key}", f"observation.images.{key}"]
    name = feature_named(dataset, *spellings, advice=f"Say where it is, as in keys={{{key!r}: 'FEATURE[0:2]'}}.")
    feature, shape, is_picture = dataset.features[name], tuple(meta["shape"]), meta.get("type") == "rgb"
    if is_picture:
        fits = feature.is_camera and feature.dtype == "uint8" and not cut and feature.shape[2:] == shape[:1]
    else:
        *outer, width = feature.shape or (1,)
        fits = feature.kind in ("scalar", "tensor") and (*outer, len(range(width or 0)[elements])) == shape
    if not fits:
        raise UsageError(
            f"{dataset.paths[0]}: {given or name} ({feature.kind}, {list(feature.shape)}) does not fit "
            f"shape_meta's {key} ({meta.get('type', 'low_dim')}, {list(shape)})"
        )
    return _Field(name, elements, shape, is_picture)


def _drawn(episodes: NDArray[np.intp], count: int, seed: int) -> NDArray[np.intp]:
    return episodes[np.random.default_rng(seed).choice(len(episodes), count, replace=False)]


class ImageDataset(StandIn):
    """A `BaseImageDataset`. Items are {"obs": {name: [steps, ...]}, "action": [horizon, D]} in float32, not normalised.

    The arguments that Diffusion Policy's own datasets have mean the same here, and a seed holds out the same episodes.

    Args:
        dataset_path: A dataset of any format.
        shape_meta: The task's. Pictures are resized to it, and come channels first, from 0 to 1.
        n_obs_steps: How many of the horizon's observations are read. By default all are.
        keys: The feature for a name in `shape_meta`, or some of its elements: {"agent_pos": "state[0:2]"}. By default
            it is the feature of that name, with or without "observation." or "observation.images." in front.
        options: For `robospool.open`, and the `Loader`'s cache and cache_limit.
    """

    _stands_for = "diffusion_policy.dataset.base_dataset.BaseImageDataset"

    def __init__(
        self,
        dataset_path: Source,
        shape_meta: Mapping[str, Any],
        horizon: int = 1,
        pad_before: int = 0,
        pad_after: int = 0,
        n_obs_steps: int | None = None,
        seed: int = 42,
        val_ratio: float = 0.0,
        max_train_episodes: int | None = None,
        keys: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if min(pad_before, pad_after) < 0 or pad_before + pad_after >= horizon:
            raise UsageError(f"a horizon of {horizon} cannot have {pad_before} steps before and {pad_after} after")
        view = dict(options or {})
        caching = {name: view.pop(name, None) for name in cache.OPTIONS}
        self.dataset = dataset = training_episodes(robospool.open(dataset_path, **view))
        metas, keys = {**shape_meta["obs"], "action": shape_meta["action"]}, keys or {}
        if unknown := keys.keys() - metas.keys():
            raise UsageError(f"keys has {min(unknown)!r}, and shape_meta only {', '.join(metas)}")
        self._fields = {key: _field(dataset, key, meta, keys.get(key)) for key, meta in metas.items()}

        offsets, self._observed = range(-pad_before, horizon - pad_before), slice(n_obs_steps)
        windows = {field.feature: offsets[self._observed] for field in self._fields.values()}
        windows[self._fields["action"].feature] = offsets
        self._options: dict[str, Any] = {"features": list(windows), "windows": windows, "layout": "CHW", **caching}
        sizes = {field.feature: field.shape[1:] for field in self._fields.values() if field.is_picture}
        if any(dataset.features[camera].shape[:2] != size for camera, size in sizes.items()):
            self._options["resize"] = sizes
        self._counts = np.maximum(dataset.lengths - horizon + pad_before + pad_after + 1, 0)

        every = np.arange(len(dataset))
        held_out = min(max(round(len(every) * val_ratio), 1), len(every) - 1) if val_ratio > 0 else 0
        training = np.setdiff1d(every, _drawn(every, held_out, seed))
        if max_train_episodes is not None and len(training) > max_train_episodes:
            training = _drawn(training, max_train_episodes, seed)
        self._use(np.isin(every, training))

    def _use(self, episodes: NDArray[np.bool_]) -> None:
        self.train_mask = episodes
        self._samples = NumberedSamples(self.dataset, self._counts * episodes, self._options)

    def get_validation_dataset(self) -> "ImageDataset":
        """All the episodes that this one leaves out."""
        other = copy.copy(self)
        other._use(~self.train_mask)
        return other

    def _all_steps(self) -> dict[str, NDArray[np.float32]]:
        numbers = {key: field for key, field in self._fields.items() if not field.is_picture}
        episodes = [{key: one.cut(episode[one.feature]) for key, one in numbers.items()} for episode in self.dataset]
        return {key: np.concatenate([episode[key] for episode in episodes]) for key in numbers}

    def get_normalizer(self, mode: str = "limits", **options: Any) -> Any:
        """A `LinearNormalizer`, fitted to the steps of all episodes."""
        from diffusion_policy.common.normalize_util import get_image_range_normalizer
        from diffusion_policy.model.common.normalizer import LinearNormalizer

        normalizer = LinearNormalizer()
        normalizer.fit(self._all_steps(), mode=mode, **options)
        for key in (key for key, field in self._fields.items() if field.is_picture):
            normalizer[key] = get_image_range_normalizer()
        return normalizer

    def get_all_actions(self) -> Any:
        """A tensor with the actions of all episodes."""
        import torch

        return torch.from_numpy(self._all_steps()["action"])

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: SupportsIndex) -> dict[str, Any]:
        sample = self._samples[index]
        values = {key: field.cut(sample[field.feature]) for key, field in self._fields.items()}
        action = values.pop("action")
        return {"obs": {key: steps[self._observed] for key, steps in values.items()}, "action": action}
