"""Any dataset, described as lerobot describes its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pandas as pd
from lerobot.datasets.dataset_metadata import CODEBASE_VERSION, LeRobotDatasetMetadata
from lerobot.datasets.language import language_feature_info
from lerobot.datasets.utils import DatasetInfo
from lerobot.utils.constants import DEFAULT_FEATURES, LANGUAGE_COLUMNS
from numpy.typing import NDArray

from robospool._errors import UsageError, warn
from robospool._lerobot.mixture import Part
from robospool._lerobot.stats import stats_of
from robospool._lerobot.summary_cache import SummaryCache
from robospool.dataset import Dataset, Feature, open_for

_STILLS = ("jpeg", "png", "tiff", "raw")


def _declaration(feature: Feature, source: Dataset) -> dict[str, Any]:
    if not feature.is_camera:
        return {"dtype": feature.dtype, "shape": feature.shape or (1,), "names": feature.names}
    is_depth = feature.kind == "depth"
    # As in a converted dataset, other formats' colour cameras count as video, to which `return_uint8` applies.
    is_video = feature.coding not in _STILLS or (source.format != "lerobot" and not is_depth)
    info = {"is_depth_map": is_depth} | ({"depth_unit": feature.depth_unit} if feature.depth_unit else {})
    return {
        "dtype": "video" if is_video else "image",
        "shape": feature.shape,
        "names": ["height", "width", "channels"],
        "info": info,
    }


def _shows_next_step(name: str, source: Dataset) -> bool:
    """Whether a policy would be given the future in it. What LeRobot itself stores as an input stays one."""
    feature = source.features[name]
    is_stored_input = feature.stored_as == name and feature.coding != "raw" and source.format == "lerobot"
    return feature._is_next and (feature.is_camera or name.startswith("observation")) and not is_stored_input


def _declarations(source: Dataset) -> dict[str, dict[str, Any]]:
    """Of the features that lerobot's items can hold, and of its own bookkeeping."""
    declared, left_out = {}, []
    for name, feature in source.features.items():
        # lerobot keeps scores and other tables beside the data out of its items.
        is_from_table = feature.is_optional and feature.stored_as == name and feature.dtype != "other"
        if name == "task" or name in DEFAULT_FEATURES or is_from_table or _shows_next_step(name, source):
            continue
        # A policy takes whatever is under `observation.` for an input.
        is_text = feature.dtype == "string" and (source.format == "lerobot" or not name.startswith("observation."))
        if name in LANGUAGE_COLUMNS and feature.dtype == "other":
            declared[name] = language_feature_info()[name]
        elif None in feature.shape or feature.dtype in ("binary", "other"):
            left_out.append(name)
        elif feature.dtype != "string" or (is_text and not feature.shape):
            declared[name] = _declaration(feature, source)
        elif name != source._description["task_feature"]:
            left_out.append(name)
    if left_out:
        warn(f"lerobot's items cannot hold these features, which are left out: {', '.join(left_out)}")
    return declared | {name: dict(entry) for name, entry in DEFAULT_FEATURES.items()}


def _measured_features(features: dict[str, dict[str, Any]]) -> list[str]:
    """The cameras and numbers among lerobot's features, without its bookkeeping."""
    names = [name for name, entry in features.items() if entry["dtype"] not in ("string", "language")]
    return [name for name in names if name not in DEFAULT_FEATURES]


def open_view(source: str | Dataset, options: Mapping[str, Any]) -> Dataset:
    """The one split that the options leave, with the recipe that lerobot's policies need."""
    if options.get("make_split") and options.get("split"):
        # Given together they would mean what they do to a conversion, which also keeps the episodes that were moved.
        source, options = open_for("lerobot", source, {**options, "split": None}), {"split": options["split"]}
    view = open_for("lerobot", source, options)
    if len(view.splits) > 1:
        raise UsageError(f"{view.paths[0]} has the splits {', '.join(view.splits)}: choose one with the option split")
    return view


def _episode_table(lengths: NDArray[np.int64], tasks: list[list[str]]) -> datasets.Dataset:
    ends = np.cumsum(lengths)
    columns = {"episode_index": np.arange(len(lengths)), "tasks": tasks, "length": lengths}
    return datasets.Dataset.from_dict(columns | {"dataset_from_index": ends - lengths, "dataset_to_index": ends})


class Metadata(LeRobotDatasetMetadata):
    """lerobot's `meta`, in memory. What it says of the paths of files does not apply."""

    def __init__(self, repo_id: str, source: Dataset, revision: str | None = None, parts: Sequence[Part] = ()) -> None:
        """With `parts`, the statistics weigh each by its share rather than by its steps."""
        if source.fps is None:
            raise UsageError("lerobot needs a rate, and the dataset does not state one: give it with the option fps")
        features = _declarations(source)
        summary = SummaryCache(source)
        episode_tasks = summary.get("tasks", lambda: source._core.episode_tasks(source._threads))
        tasks = list(dict.fromkeys([*source._description["tasks"], *(task for some in episode_tasks for task in some)]))

        self._source = source
        self.repo_id, self.repo_type, self.revision, self.subfolder = repo_id, "dataset", revision, None
        self.root = Path(source._description["root"])
        self.info = DatasetInfo(
            codebase_version=CODEBASE_VERSION,
            fps=source.fps,
            features=features,
            total_episodes=len(source),
            total_frames=int(source.lengths.sum()),
            total_tasks=len(tasks),
            storage_format="robospool",
            robot_type=source.robot_type,
            splits={"train": f"0:{len(source)}"},
            tools=(source._core.declaration("lerobot") or {}).get("tools"),
        )
        self.tasks = pd.DataFrame({"task_index": range(len(tasks))}, index=pd.Index(tasks, name="task"))
        self.episodes = _episode_table(source.lengths, episode_tasks)
        self.stats = stats_of(summary, _measured_features(features), parts or [Part.whole(source)])
