"""`meta.stats`: lerobot's stored statistics where they still hold, so that training goes as it would with lerobot."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robospool import _core
from robospool._errors import CorruptError, MissingError, UsageError, warn
from robospool._lerobot.mixture import Part
from robospool._lerobot.running_stats import QUANTILES, Figures, RunningStats, pooled, pooled_moments
from robospool._lerobot.summary_cache import SummaryCache
from robospool.dataset import Dataset, Feature
from robospool.episode import Episode, counted
from robospool.jobs import stats

Stats = dict[str, Figures]

_ACTION, _STATE = "action", "observation.state"
_COUNTERS = ("timestamp", "frame_index", "episode_index", "index")
# Views number these anew.
_RENUMBERED_ROLES = ("task-number", "label-number", "from-task")


class _Relative(NamedTuple):
    """How lerobot made statistics of action[t + k] - state[t], for each k of each whole chunk."""

    chunk_size: int
    is_relative: list[bool]

    def of(self, episode: Episode) -> NDArray[np.float64]:
        width = len(self.is_relative)
        starts = np.arange(max(len(episode) - self.chunk_size + 1, 0))
        if not len(starts):
            return np.empty((0, width))
        action, state = (np.reshape(episode[name], (len(episode), -1)).astype(float) for name in (_ACTION, _STATE))
        origins = np.where(self.is_relative, state[starts, :width], 0)
        return np.reshape(action[starts[:, None] + np.arange(self.chunk_size)] - origins[:, None], (-1, width))


def _element_names(feature: Feature) -> list[str]:
    groups = feature.names.values() if isinstance(feature.names, dict) else [feature.names]
    return [str(name) for group in groups if isinstance(group, list) for name in group]


def _unfit_relative(cause: str) -> UsageError:
    advice = "For absolute ones, convert the view and run robospool stats --write on the result."
    return UsageError(f"the dataset's statistics are of actions relative to {_STATE}, but {cause}\n  {advice}")


def _relative_method(source: Dataset, names: Sequence[str]) -> _Relative | None:
    """The stored statistics' method, for an action whose elements may have been chosen or reordered since."""
    declared = source._core.declaration("lerobot-relative-actions")
    if declared is None or _ACTION not in names:
        return None
    # Outside LeRobot it comes from the side file, which anyone may have written.
    kinds = {"chunk_size": int, "is_relative": list, "names": list}
    is_sound = isinstance(declared, dict) and all(isinstance(declared.get(key), kind) for key, kind in kinds.items())
    if not is_sound or declared["chunk_size"] < 1:
        raise CorruptError(f"{source.paths[0]}: the description of the relative actions is damaged")
    width = source.features[_ACTION]._width
    if _STATE not in names or source.features[_STATE]._width < width:
        warn(f"the action's statistics were relative to {_STATE}, which no longer fits it, so they are now absolute")
        return None
    by_name = dict(zip(map(str, declared["names"]), declared["is_relative"], strict=False))
    flags = [by_name[name] for name in _element_names(source.features[_ACTION]) if name in by_name]
    if width not in (len(flags), len(declared["is_relative"])):
        raise _unfit_relative("the view's action has other elements")
    return _Relative(declared["chunk_size"], flags if len(flags) == width else declared["is_relative"])


def _read_object(source: Dataset, name: str) -> dict[str, Any] | None:
    """None if the file is absent. A damaged one has no members."""
    with suppress(ValueError, RecursionError, CorruptError, MissingError):
        if (text := source._core.metadata_file(name)) is None:
            return None
        if isinstance(content := json.loads(text), dict):
            return content
    warn(f"{name} is damaged, so the statistics are measured", file=f"{source._description['root']}/{name}")
    return {}


def _folder_of_same_steps(source: Dataset) -> str | None:
    """Where the metadata is of the LeRobot dataset whose every step `source` has once, if there is one."""
    if source.format != "lerobot" or len(source.paths) > 1:
        return None
    if source._is_as_stored:
        return "meta"
    if len(set(source._source_indexes)) < len(source) or '"--resample"' in source._core.conditions():
        return None
    # Each split may be a dataset in a folder of its own.
    split = source._core.numbered_split()
    for folder in ["meta", *([f"{split}/meta"] if split in source.splits else [])]:
        if (info := _read_object(source, f"{folder}/info.json")) is not None:
            totals = info.get("total_episodes"), info.get("total_frames")
            return folder if totals == (len(source), source.lengths.sum()) else None
    return None


def _stored_stats(source: Dataset) -> Stats:
    """The sound entries of meta/stats.json, by stored name. There are none unless it describes these steps."""
    folder = _folder_of_same_steps(source)
    sound: Stats = {}
    for name, entry in ((folder and _read_object(source, f"{folder}/stats.json")) or {}).items():
        with suppress(AttributeError, TypeError, ValueError):
            figures = {key: np.atleast_1d(np.array(value)) for key, value in entry.items()}
            if "mean" in figures and all(np.isfinite(value).all() for value in figures.values()):
                sound[name] = figures
    return sound


def _is_left_alone(source: Dataset, name: str) -> bool:
    """Whether its values are those in the files. One that a recipe makes has no stored name."""
    feature = source.features[name]
    is_renumbered = feature.role in _RENUMBERED_ROLES and not source._is_as_stored
    is_edited = feature.stored_as in source._replaced or name in source._description["edited_cameras"]
    return bool(feature.stored_as) and not is_renumbered and not is_edited


def _fits(figures: Figures, feature: Feature) -> bool:
    shape = figures["mean"].shape
    if feature.is_camera:
        return shape[1:] == (1, 1) and shape[0] in (1, feature._width)
    return shape in (feature.shape, (feature._width,))


def _kept_stats(source: Dataset, names: Sequence[str]) -> Stats:
    stored = _stored_stats(source)
    keys = {name: source.features[name].stored_as for name in names if _is_left_alone(source, name)}
    is_relative = source._core.declaration("lerobot-relative-actions") is not None
    # In v2 the file is GR00T's, and has absolute statistics.
    is_v2 = str(source._description["version"]).startswith("v2")
    if is_relative and (is_v2 or (keys.get(_ACTION), keys.get(_STATE)) != (_ACTION, _STATE)):
        keys = {name: key for name, key in keys.items() if _ACTION not in (name, key)}
    others = {key: figures for key, figures in stored.items() if key in _COUNTERS or source._is_as_stored}
    return {key: figures for key, figures in others.items() if key not in names} | {
        name: stored[key] for name, key in keys.items() if key in stored and _fits(stored[key], source.features[name])
    }


def _measured_in_python(
    source: Dataset, names: Sequence[str], parts: Sequence[Part], relative: _Relative | None
) -> Stats:
    running = {name: [RunningStats(source.features[name]._width or 1) for _ in parts] for name in names}
    progress = _core.Progress("Measuring", len(source))
    for number, part in enumerate(parts):
        for episode in map(source.__getitem__, part.episodes):
            for name in names:
                running[name][number].add(relative.of(episode) if relative and name == _ACTION else episode[name])
            progress.advance(1, len(episode))
    if relative and not all(len(one.sample()) for one in running[_ACTION]):
        raise _unfit_relative(f"a source has no episode with a whole chunk of {counted(relative.chunk_size, 'step')}")
    return {name: pooled(running[name], [part.share for part in parts]) for name in names}


def _measured(source: Dataset, names: Sequence[str], parts: Sequence[Part], relative: _Relative | None) -> Stats:
    is_mixture = len(parts) > 1
    own = [
        name for name in names if not source.features[name].is_camera and (is_mixture or (relative and name == _ACTION))
    ]
    figures = _measured_in_python(source, own, parts, relative) if own else {}
    if not (rest := [name for name in names if name not in own]):
        return figures
    if not is_mixture:
        return figures | stats(source, rest, threads=source._threads)
    each = [stats(source.select(part.episodes), rest, threads=source._threads) for part in parts]
    shares = [part.share for part in parts]
    for name in rest:
        # As in lerobot, a camera's quantiles are the mean of its parts'.
        quantiles = {key: np.average([one[name][key] for one in each], 0, shares) for key in QUANTILES}
        figures[name] = pooled_moments([one[name] for one in each], shares) | quantiles
    return figures


def _shaped(entry: Mapping[str, Any], feature: Feature) -> Figures:
    shape = (-1, 1, 1) if feature.is_camera else (-1,)
    return {
        key: np.reshape(value, -1 if key == "count" else shape) for key, value in entry.items() if key != "not_finite"
    }


def stats_of(summary: SummaryCache, names: Sequence[str], parts: Sequence[Part]) -> Stats:
    """Of these cameras and numeric features, as samples are drawn from `parts`."""
    source = summary.source
    kept = _kept_stats(source, names)
    if not (missing := [name for name in names if name not in kept]):
        return kept
    relative = _relative_method(source, names) if _ACTION in missing else None
    measured = summary.get(
        ["stats", missing, [(len(part.episodes), part.share) for part in parts], relative],
        lambda: _measured(source, missing, parts, relative),
    )
    return kept | {name: _shaped(entry, source.features[name]) for name, entry in measured.items()}
