"""The forms that `starts` takes, as the rules that the engine follows."""

import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from robospool._errors import MissingError, UsageError
from robospool._options import PathLike
from robospool.dataset import Dataset

Rule: TypeAlias = str | PathLike | Mapping[int, Iterable[Sequence[int]]]
Starts: TypeAlias = Rule | Sequence["Starts | None"]

_MOST_STEP = 1 << 40
_KEY_FIELDS = ("recording_folderpath", "file_path")


def _ranges(episode: int, pairs: Any) -> list[list[int]]:
    try:
        ranges = [[episode, operator.index(first), operator.index(end)] for first, end in pairs]
        if all(0 <= first <= end <= _MOST_STEP for _, first, end in ranges):
            return ranges
    except (TypeError, ValueError):
        pass
    raise UsageError(f"the starts of episode {episode} must be like [[2, 30], [50, 90]], not {pairs!r:.60}")


def _listed(dataset: Dataset, table: Mapping[Any, Any]) -> list[list[int]]:
    """A key may be text, as it is after a trip through JSON."""
    ranges = []
    for key, pairs in table.items():
        if not str(key).isdecimal() or int(key) >= len(dataset):
            raise UsageError(f"starts names episode {key!r:.60}, and the dataset has {len(dataset):,}, counted from 0")
        ranges += _ranges(int(key), pairs)
    return ranges


def _episode_keys(dataset: Dataset, path: str) -> list[str]:
    positions = []
    for field in _KEY_FIELDS:
        found = [one._position for name, one in dataset.episode_features.items() if name.split(".")[-1] == field]
        if not found:
            raise UsageError(f"{path} names episodes by {' and '.join(_KEY_FIELDS)}, and the dataset has no {field}")
        positions.append(found[0])
    columns = dataset._core.episode_fields(positions, dataset._threads)
    texts = [[os.fsdecode(one) if isinstance(one, bytes) else str(one) for one in column] for column in columns]
    return ["--".join(pair) for pair in zip(*texts, strict=True)]


def _from_file(dataset: Dataset, path: str) -> list[list[int]]:
    """openpi's file of the ranges to keep."""
    try:
        with open(path, "rb") as file:
            table = json.load(file)
    except FileNotFoundError:
        raise MissingError(f"{path}: there is no such file of ranges", file=path) from None
    except ValueError as error:
        raise UsageError(f"{path}: it is not JSON: {error}", file=path) from None
    if not isinstance(table, dict):
        raise UsageError(f"{path}: it must be an object with a list of ranges for each episode", file=path)
    keys = _episode_keys(dataset, path)
    return [one for episode, key in enumerate(keys) for one in _ranges(episode, table.get(key, ()))]


def _flat(starts: Starts | None) -> list[Any]:
    if isinstance(starts, list | tuple):
        return [rule for one in starts for rule in _flat(one)]
    return [] if starts is None else [starts]


def counts_episodes(starts: Starts | None) -> bool:
    """Whether it names episodes by their positions, and so holds for no other dataset."""
    return any(isinstance(rule, Mapping) for rule in _flat(starts))


def start_rules(dataset: Dataset, starts: Starts | None, weights: str | None = None) -> dict[str, Any]:
    if not isinstance(weights, str | None) or weights == "":
        raise UsageError(f"sample_weights is the name of a feature, not {weights!r:.60}")
    rules: dict[str, Any] = {"ranges": [], "flags": [], "moving": False, "whole_windows": False, "weights": weights}
    for rule in _flat(starts):
        if isinstance(rule, Mapping):
            rules["ranges"].append(_listed(dataset, rule))
        elif isinstance(rule, os.PathLike) or (isinstance(rule, str) and rule.endswith(".json")):
            rules["ranges"].append(_from_file(dataset, os.fspath(rule)))
        elif not isinstance(rule, str):
            raise UsageError(
                f"starts cannot be {rule!r:.60}\n"
                '  Give {episode: [[first, end], ...]}, a boolean feature, a .json file, "moving" or "whole_windows".'
            )
        elif rule in ("moving", "whole_windows"):
            if rule in dataset.features or rule in dataset.episode_features:
                raise UsageError(f"starts={rule!r} could also mean the feature: open the dataset with rename=")
            rules[rule] = True
        else:
            rules["flags"].append(rule)
    return rules
