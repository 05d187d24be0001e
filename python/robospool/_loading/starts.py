"""The forms that `starts` takes, as the rules that the engine follows."""

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from robospool import _core
from robospool._errors import UsageError
from robospool._options import PathLike
from robospool.dataset import Dataset

Rule: TypeAlias = str | PathLike | Mapping[int, Iterable[Sequence[int]]]
Starts: TypeAlias = Rule | Sequence["Starts | None"]

_MOST_STEP = 1 << 40


def _ranges(episode: int, pairs: Any) -> list[list[int]]:
    try:
        ranges = [[episode, operator.index(first), operator.index(end)] for first, end in pairs]
        if all(0 <= first <= end <= _MOST_STEP for _, first, end in ranges):
            return ranges
    except (TypeError, ValueError):
        pass
    raise UsageError(f"the starts of episode {episode} must be like [[2, 30], [50, 90]], not {pairs!r:.60}")


def _listed(table: Mapping[Any, Any]) -> list[list[int]]:
    """A key may be text, as it is after a trip through JSON."""
    ranges = []
    for key, pairs in table.items():
        if not str(key).isdecimal() or int(key) > _MOST_STEP:
            raise UsageError(f"starts names episode {key!r:.60}, and episodes are counted from 0")
        # An empty range has the engine check the number of an episode that has no other.
        ranges += _ranges(int(key), pairs) or [[int(key), 0, 0]]
    return ranges


def _flat(starts: Starts | None) -> list[Any]:
    if isinstance(starts, list | tuple):
        return [rule for one in starts for rule in _flat(one)]
    return [] if starts is None else [starts]


def counts_episodes(starts: Starts | None) -> bool:
    """Whether it names episodes by their positions, and so holds for no other dataset."""
    return any(isinstance(rule, Mapping) for rule in _flat(starts))


def _rule(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {"ranges": _listed(given)}
    if isinstance(given, os.PathLike) or (isinstance(given, str) and given.endswith(".json")):
        return {"file": os.fspath(given)}
    if isinstance(given, str):
        return given
    raise UsageError(
        f"starts cannot be {given!r:.60}\n"
        '  Give {episode: [[first, end], ...]}, a boolean feature, a .json file, "moving" or "whole_windows".'
    )


def listed_rules(starts: Starts | None) -> list[Any]:
    return [_rule(one) for one in _flat(starts)]


def start_rules(dataset: Dataset, starts: Starts | None, weights: str | None = None) -> dict[str, Any]:
    """For a loader. Files are read here, so that its workers need not."""
    if not isinstance(weights, str | None) or weights == "":
        raise UsageError(f"sample_weights is the name of a feature, not {weights!r:.60}")
    rules = listed_rules(starts)
    for rule in rules:
        if isinstance(rule, dict) and "file" in rule:
            rule["ranges"] = _core.starts_in_file(dataset._core, os.fsencode(rule.pop("file")), dataset._threads)
    return {"rules": rules, "weights": weights}
