"""Any dataset, described as lerobot describes its own."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pandas as pd
from lerobot.datasets.dataset_metadata import CODEBASE_VERSION, LeRobotDatasetMetadata
from lerobot.datasets.io_utils import load_stats
from lerobot.datasets.utils import DatasetInfo
from lerobot.utils.constants import DEFAULT_FEATURES
from numpy.typing import NDArray

from robospool import _core
from robospool._digest import digest_of
from robospool._errors import UsageError, warn
from robospool._options import to_json
from robospool.dataset import Dataset, Feature
from robospool.jobs import stats

_SUMMARY_VERSION = 1
_STILLS = ("jpeg", "png", "tiff", "raw")

Stats = dict[str, dict[str, NDArray[Any]]]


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


def _declarations(source: Dataset) -> dict[str, dict[str, Any]]:
    """Of the features that lerobot can make tensors of, and of its own bookkeeping."""
    declared, left_out = {}, []
    for name, feature in source.features.items():
        # lerobot keeps scores and other tables beside the data out of its items.
        is_from_table = feature.is_optional and feature.stored_as == name and feature.dtype != "other"
        if name == "task" or name in DEFAULT_FEATURES or is_from_table:
            continue
        # A policy takes whatever is under `observation.` for an input.
        is_text = feature.dtype == "string" and (source.format == "lerobot" or not name.startswith("observation."))
        if None in feature.shape or feature.dtype in ("binary", "other"):
            left_out.append(name)
        elif feature.dtype != "string" or (is_text and not feature.shape):
            declared[name] = _declaration(feature, source)
        elif name != source._description["task_feature"]:
            left_out.append(name)
    if left_out:
        warn(f"lerobot's items cannot hold these features, which are left out: {', '.join(left_out)}")
    return declared | {name: dict(entry) for name, entry in DEFAULT_FEATURES.items()}


def _stored_stats(source: Dataset, needed: list[str]) -> Stats | None:
    """lerobot's own, so that training goes as it would with lerobot. They hold only for the dataset as it is."""
    if source.format != "lerobot" or not source._is_as_stored:
        return None
    stored: Stats = load_stats(Path(source._description["root"])) or {}
    return stored if all(source.features[name].stored_as == name and name in stored for name in needed) else None


def _relative_stats(source: Dataset) -> Stats:
    """The stored statistics of relative actions, which a view keeps. They count each step of each chunk."""
    if source.format != "lerobot" or "action" not in source.features:
        return {}
    stored: Stats = load_stats(Path(source._description["root"])) or {}
    action, state = stored.get("action", {}), stored.get("observation.state", {})
    if "count" not in action or "count" not in state or np.array_equal(action["count"], state["count"]):
        return {}
    return {"action": action} if np.shape(action["mean"]) == source.features["action"].shape else {}


def _summary_file(source: Dataset) -> Path:
    folder = _core.cache_folder(to_json(source._reading))
    return Path(folder, f"lerobot-summary-{_SUMMARY_VERSION}", f"{digest_of((_core.version, source))}.json")


def _measure(source: Dataset, measured: list[str]) -> dict[str, Any]:
    figures = stats(source, measured, threads=source._threads) if measured else {}
    return {
        "measured": measured,
        "tasks": source._core.episode_tasks(source._threads),
        "stats": {name: {key: value.tolist() for key, value in entry.items()} for name, entry in figures.items()},
    }


def _summary(source: Dataset, measured: list[str]) -> dict[str, Any]:
    """Each episode's tasks and these features' statistics. They take a pass over the data, so they are kept."""
    # A function may read what its digest does not cover, so its results are measured every time.
    if source._functions:
        return _measure(source, measured)
    file = _summary_file(source)
    with suppress(OSError, ValueError, KeyError):
        kept: dict[str, Any] = json.loads(file.read_text())
        if kept["measured"] == measured:
            return kept
    summary = _measure(source, measured)
    # A cache that cannot be written only costs time.
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(summary))
        draft.replace(file)
    return summary


def _shaped_stats(entry: dict[str, Any], feature: Feature) -> dict[str, NDArray[Any]]:
    shape = (-1, 1, 1) if feature.is_camera else (-1,)
    return {
        key: np.reshape(value, -1 if key == "count" else shape) for key, value in entry.items() if key != "not_finite"
    }


def _episode_table(lengths: NDArray[np.int64], tasks: list[list[str]]) -> datasets.Dataset:
    ends = np.cumsum(lengths)
    columns = {"episode_index": np.arange(len(lengths)), "tasks": tasks, "length": lengths}
    return datasets.Dataset.from_dict(columns | {"dataset_from_index": ends - lengths, "dataset_to_index": ends})


class Metadata(LeRobotDatasetMetadata):
    """lerobot's `meta`, in memory. What it says of the paths of files does not apply."""

    def __init__(self, repo_id: str, source: Dataset) -> None:
        if len(source.splits) > 1:
            raise UsageError(f"the dataset has the splits {', '.join(source.splits)}: choose one with the option split")
        if source.fps is None:
            raise UsageError("lerobot needs a rate, and the dataset does not state one: give it with the option fps")
        features = _declarations(source)
        needed = [name for name in features if name not in DEFAULT_FEATURES and features[name]["dtype"] != "string"]
        stored = _stored_stats(source, needed)
        summary = _summary(source, [] if stored else needed)
        tasks = list(dict.fromkeys([*source._description["tasks"], *(t for some in summary["tasks"] for t in some)]))

        self.repo_id, self.repo_type, self.revision, self.subfolder = repo_id, "dataset", None, None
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
        )
        self.tasks = pd.DataFrame({"task_index": range(len(tasks))}, index=pd.Index(tasks, name="task"))
        self.episodes = _episode_table(source.lengths, summary["tasks"])
        self.stats = stored or {
            name: _shaped_stats(entry, source.features[name]) for name, entry in summary["stats"].items()
        } | _relative_stats(source)
