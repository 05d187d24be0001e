"""What `stats=` takes: robospool's statistics and the trainers' files, each turned into entries by feature."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from robospool import _core
from robospool._errors import MissingError, UsageError, warn
from robospool._loading.scaling import Stats, entry_of
from robospool._options import PathLike
from robospool.dataset import Dataset

GivenStats: TypeAlias = Stats | PathLike
Entries: TypeAlias = dict[str, Mapping[str, Any]]

_FIGURES = ("mean", "std", "min", "max", "q01", "q99")
# For the action and for the state: the trainers' keys, our own name, and the roles that such a feature may have.
_KINDS = [
    (("actions", "action"), "action", {"action", "target", "delta", "velocity"}),
    (("state", "proprio"), "observation.state", {"state"}),
]


def _load(given: Any) -> Stats:
    if isinstance(given, Mapping):
        return given
    if not isinstance(given, str | os.PathLike):
        raise UsageError(
            "each entry of stats is one dataset's dict or file: join loaders' stats as one.stats + other.stats"
        )
    path = os.fspath(given)
    try:
        content = json.loads(Path(path).read_bytes())
    except (FileNotFoundError, IsADirectoryError):
        raise MissingError(f"{path}: there is no such file of statistics", file=path) from None
    except ValueError as error:
        raise UsageError(f"{path}: it is not JSON: {error}", file=path) from None
    if not isinstance(content, dict):
        raise UsageError(f"{path}: it must be an object with the statistics of each feature", file=path)
    return content


def _is_by_dataset(content: Stats) -> bool:
    """OpenVLA's layout."""
    return bool(content) and all(
        isinstance(one, Mapping) and isinstance(one.get("action"), Mapping) for one in content.values()
    )


def for_each_source(given: GivenStats | Sequence[GivenStats], datasets: Sequence[Dataset]) -> list[GivenStats]:
    """One file serves a whole mixture only if it tells the datasets apart."""
    if isinstance(given, Mapping | str | os.PathLike):
        if len(datasets) == 1:
            return [given]
        content = _load(given)
        if _is_by_dataset(by_name := content.get("norm_stats", content)):
            _require_distinct_folders(datasets)
            return [_of_dataset(by_name, dataset) for dataset in datasets]
    elif isinstance(given, Sequence) and len(given) == len(datasets):
        return list(given)
    raise UsageError(f"stats must be a list with an entry for each of the {len(datasets)} datasets")


def _name_of(dataset: Dataset) -> str:
    """As the export has it: a dataset that states no name goes by its folder's."""
    return dataset._description["name"] or Path(dataset.paths[0]).name


def _require_distinct_folders(datasets: Sequence[Dataset]) -> None:
    paths: dict[str, str] = {}
    for dataset in (one for one in datasets if not one._description["name"]):
        if (other := paths.setdefault(_name_of(dataset), dataset.paths[0])) != dataset.paths[0]:
            raise UsageError(
                f"stats goes by the datasets' names, and both {other} and {dataset.paths[0]} are named "
                f"{_name_of(dataset)!r}\n  Pass a list, with each one's own file."
            )


def _of_dataset(content: Stats, dataset: Dataset) -> Stats:
    name = _name_of(dataset)
    if name not in content:
        raise UsageError(
            f"stats has the datasets {', '.join(content)}, and {dataset.paths[0]} is named {name!r}\n"
            "  Load the file, and pass the part that is meant: stats=content[NAME]."
        )
    own: Stats = content[name]
    return own


def _fits(entry: Mapping[str, Any], width: int) -> bool:
    """Some of openpi's files go on with the zeros that fill a vector to the model's width."""
    lists = [np.ravel(entry[key]) for key in _FIGURES if entry.get(key) is not None]
    return all(len(one) >= width and not one[width:].any() for one in lists)


def _features_for(key: str, entry: Mapping[str, Any], dataset: Dataset) -> list[str]:
    """The features that a trainer's entry may be of."""
    _, main, roles = next(kind for kind in _KINDS if key in kind[0])
    fitting = {
        name: feature
        for name, feature in dataset.features.items()
        if feature.kind in ("scalar", "tensor") and _fits(entry, feature._width)
    }
    for spelling in (main, key):
        if spelling in fitting:
            return [spelling]
    return [name for name, feature in fitting.items() if roles.intersection(re.findall("[a-z]+", feature.role))]


def _from_trainer(content: Stats, dataset: Dataset, names: Sequence[str]) -> Entries:
    """Of openpi's, OpenVLA's or Octo's, which say only that one entry is the action's and one the state's."""
    keys = [key for kind in _KINDS for key in kind[0] if isinstance(content.get(key), Mapping)]
    candidates = {key: _features_for(key, content[key], dataset) for key in keys}
    entries: Entries = {}
    for name in names:
        found, width = [key for key in keys if name in candidates[key]], dataset.features[name]._width
        if len(found) != 1 or candidates[found[0]] != [name]:
            told = "; ".join(f"{key!r} fits {' or '.join(candidates[key]) or 'no feature'}" for key in keys)
            raise UsageError(
                f"stats does not tell which of its entries is that of {name!r}, of {width} "
                f"dimensions: {told or 'it has no action and no state'}\n"
                f"  Load the file, and pass the entries by feature: stats={{{name!r}: ENTRY}}."
            )
        entries[name] = {
            key: np.ravel(value)[:width].tolist() if isinstance(value, list | np.ndarray) else value
            for key, value in content[found[0]].items()
        }
    return entries


def _by_feature(content: Stats, dataset: Dataset, names: Sequence[str]) -> Entries:
    spelled = {name: name if name in content else dataset.features[name].stored_as for name in names}
    return {name: content[key] for name, key in spelled.items() if isinstance(content.get(key), Mapping)}


def _is_by_group(content: Stats, dataset: Dataset) -> bool:
    """GR00T's relative_stats.json, which has a row for each position of the chunk."""
    entries = {key: entry for key, entry in content.items() if isinstance(entry, Mapping) and "mean" in entry}
    features = {spelling for name, one in dataset.features.items() for spelling in (name, one.stored_as)}
    return bool(entries) and all(key not in features and np.ndim(one["mean"]) == 2 for key, one in entries.items())


def changed_elements(dataset: Dataset, name: str, rule: Any) -> list[int]:
    """Those that a rule of `relative` applies to."""
    elements: list[int] = _core.relative_meaning(dataset._core, name, json.dumps(rule))["elements"]
    return elements


def _from_groups(content: Stats, stored: Entries, dataset: Dataset, relative: Mapping[str, Any]) -> Entries:
    """The groups' rows, among the `stored` statistics of the elements that are not relative."""
    groups = _core.action_groups(dataset._core)
    listed = {key: entry for key, entry in content.items() if isinstance(entry, Mapping) and "mean" in entry}
    if unknown := listed.keys() - groups.keys():
        raise UsageError(f"stats has GR00T's group {min(unknown)!r}, and the dataset's modality.json does not")
    if unused := sorted(stored.keys() & {groups[key][0] for key in listed} - relative.keys()):
        warn(
            f"stats has GR00T's relative groups of {unused[0]!r}, and this loader gives the stored values, so they "
            "are not used. Pass relative=, or GR00T's stats.json in their place."
        )
    entries = dict(stored)
    for name, plain in stored.items():
        own = {key: slice(*groups[key][1:]) for key in listed if groups[key][0] == name}
        changed = set(changed_elements(dataset, name, relative[name]) if name in relative else ())
        # A group that the loader leaves as it is goes by the stored values, as it does in GR00T.
        own = {key: span for key, span in own.items() if changed.intersection(range(span.start, span.stop))}
        covered = {i for span in own.values() for i in range(span.start, span.stop)}
        if changed != covered:
            raise UsageError(
                f"this loader makes the elements {sorted(changed)} of {name!r} relative, "
                f"and the groups that stats has for them are {sorted(covered)}"
            )
        if not own:
            continue
        rows = len(listed[min(own)]["mean"])
        entry: dict[str, Any] = {"relative": relative[name]}
        for figure in (one for one in _FIGURES if one in plain and all(one in listed[key] for key in own)):
            table = np.tile(np.array(plain[figure], np.float64).reshape(-1), (rows, 1))
            for key, span in own.items():
                if np.shape(listed[key][figure]) != table[:, span].shape:
                    raise UsageError(f"the {figure} of the group {key!r} must have the shape {table[:, span].shape}")
                table[:, span] = listed[key][figure]
            entry[figure] = table.tolist()
        entries[name] = entry
    return entries


def read_stats(
    given: GivenStats,
    dataset: Dataset,
    names: Sequence[str],
    relative: Mapping[str, Any],
    measure_stored: Callable[[], Stats],
) -> Stats:
    """In a form that `entry_of` takes, for the features that are normalised. `relative` has the loader's rules."""
    content = _load(given)
    if "schema" in content or not names:
        return content
    is_trainers = "norm_stats" in content
    content = content.get("norm_stats", content)
    if _is_by_dataset(content):
        content = next(iter(content.values())) if len(content) == 1 else _of_dataset(content, dataset)
        is_trainers = True
    by_feature = _by_feature(content, dataset, names)
    # A dict by feature may use the same words as the trainers do.
    if is_trainers or (len(by_feature) < len(names) and content.keys() & {"num_transitions", "proprio", "actions"}):
        return _from_trainer(content, dataset, names)
    if not _is_by_group(content, dataset):
        return {**content, **by_feature}
    beside = None if isinstance(given, Mapping) else Path(given).with_name("stats.json")
    stored = _by_feature(_load(beside), dataset, names) if beside and beside.is_file() else {}
    if len(stored) < len(names):
        measured = measure_stored()
        stored = {name: stored.get(name) or entry_of(measured, name) for name in names}
    return _from_groups(content, stored, dataset, relative)
