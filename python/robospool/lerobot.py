"""lerobot's dataset class over any format. It needs lerobot 0.7 and its `dataset` extra."""

import copy
import inspect
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import datasets
import lerobot.datasets
from lerobot.datasets.feature_utils import check_delta_timestamps, get_delta_indices, get_hf_features_from_features
from lerobot.datasets.io_utils import hf_transform_to_torch
from lerobot.datasets.utils import resolve_episode_indices

from robospool._errors import UsageError
from robospool._lerobot.location import locate
from robospool._lerobot.metadata import Metadata, open_view
from robospool._lerobot.reader import Reader
from robospool._loading import cache
from robospool._options import PathLike
from robospool.dataset import Dataset

__all__ = ["LeRobotDataset"]

_LEROBOT_OPTIONS = inspect.signature(lerobot.datasets.LeRobotDataset.__init__).parameters
_REFUSED_OPTIONS = ("token", "storage_options", "streaming_encoding")


def _describe(
    repo_id: PathLike | Dataset | Metadata, root: PathLike | None, revision: str | None, options: Mapping[str, Any]
) -> Metadata:
    """Of the dataset that lerobot's arguments name. The options that are not lerobot's are ours."""
    if refused := [name for name in _REFUSED_OPTIONS if options.get(name)]:
        raise UsageError(f"robospool's LeRobotDataset does not take {', '.join(refused)}")
    if options.get("repo_type") == "bucket":
        raise UsageError("robospool does not read the Hub's buckets")
    if isinstance(repo_id, Metadata):
        # The trainer makes several datasets of one, and changes the statistics of each.
        meta = copy.copy(repo_id)
        meta.stats = copy.deepcopy(meta.stats)
        return meta
    view = {name: value for name, value in options.items() if name not in (*_LEROBOT_OPTIONS, *cache.OPTIONS)}
    if isinstance(repo_id, Dataset):
        if root:
            raise UsageError("give LeRobotDataset a Dataset or a root, not both")
        return Metadata(repo_id.paths[0], open_view(repo_id, view), revision)
    found = locate(os.fspath(repo_id), root, revision, options.get("subfolder"))
    return Metadata(os.fspath(repo_id), open_view(found.path, view), found.revision)


class LeRobotDataset(lerobot.datasets.LeRobotDataset):
    """lerobot's dataset, with its arguments, items and `meta`, over RLDS, Arrow, any LeRobot version and the rest.

        dataset = LeRobotDataset("droid/", delta_timestamps={"action": [i / 15 for i in range(50)]}, resize=(224, 224))

    The dataset is at `root`. Without one, `repo_id` is a path, a URL, a `robospool.Dataset`, a dataset in lerobot's own
    cache or one on the Hub. Further keywords are those of `robospool.open`, and the `Loader`'s `cache` and
    `cache_limit`. lerobot's arguments about downloading, decoders and encoders have no effect, and the dataset cannot
    be added to.
    """

    def __init__(
        self,
        repo_id: PathLike | Dataset | Metadata,
        root: PathLike | None = None,
        episodes: list[int] | None = None,
        episode_filter: Callable[[dict[str, Any]], bool] | None = None,
        image_transforms: Callable[[Any], Any] | None = None,
        delta_timestamps: dict[str, list[float]] | None = None,
        tolerance_s: float = 1e-4,
        revision: str | None = None,
        *,
        return_uint8: bool = False,
        depth_output_unit: str = "mm",
        **options: Any,
    ) -> None:
        if depth_output_unit not in ("mm", "m"):
            raise UsageError(f'depth_output_unit is "mm" or "m", not {depth_output_unit!r}')
        self.meta = meta = _describe(repo_id, root, revision, options)
        meta.rescale_depth_stats(depth_output_unit)
        if episode_filter is not None and not (episodes := meta.filter_episodes(episode_filter, episodes)):
            raise UsageError("episode_filter matches no episode")
        check_delta_timestamps(delta_timestamps or {}, meta.fps, tolerance_s)

        self.repo_id, self.root, self.revision = meta.repo_id, meta.root, meta.revision
        self.episodes = resolve_episode_indices(episodes, meta.total_episodes)
        self.delta_timestamps, self.tolerance_s = delta_timestamps, tolerance_s
        self._depth_output_unit = depth_output_unit
        self.writer, self._is_finalized = None, False
        windows = get_delta_indices(delta_timestamps or {}, meta.fps)
        caching = {name: options.get(name) for name in cache.OPTIONS}
        self.reader = Reader(meta, self.episodes, windows, return_uint8, depth_output_unit, caching)
        self.set_image_transforms(image_transforms)

    @cached_property
    def hf_dataset(self) -> datasets.Dataset:
        """Every feature but the cameras. It is read into memory on first use."""
        columns = self.reader.columns()
        languages = {name: one for name, one in self.meta.features.items() if one["dtype"] == "language"}
        types = get_hf_features_from_features(languages)
        rows = datasets.Dataset.from_dict({name: columns.pop(name) for name in languages}, types)
        table = datasets.Dataset.from_dict(columns)
        if languages:
            table = datasets.concatenate_datasets([table, rows], axis=1)
        return table.with_transform(hf_transform_to_torch)

    def cache_info(self) -> cache.CacheInfo:
        """As `robospool.Loader.cache_info`."""
        return cache.CacheInfo(*self.reader.gatherer.engine.cache_counts())

    def push_to_hub(self, *arguments: Any, **options: Any) -> None:
        """lerobot would upload the source's files as if they were in its own format."""
        raise UsageError("convert the dataset first, and push the result with lerobot's own LeRobotDataset")
