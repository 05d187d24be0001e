"""What a checkpoint keeps of robospool-train's options and data, so that a run never resumes on other data unasked."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robospool._errors import CorruptError, UnsupportedError
from robospool._keywords import FILES
from robospool._options import to_json
from robospool.dataset import Dataset, absolute_option

FILE_NAME = "robospool_train.json"
_VERSION = 1
_EPISODES_SAMPLED = 32
# What a difference in each fact means, where its values would say nothing.
_DIGESTS = {
    "lengths": "the episodes have other lengths",
    "numbers": "other episodes are chosen, or in another order",
    "tasks": "the tasks differ",
}


class Record(NamedTuple):
    options: dict[str, Any]
    sources: list[dict[str, Any]]
    """`facts_of` the dataset, or of each source of a mixture."""


def write_record(folder: Path, record: Record) -> None:
    (folder / FILE_NAME).write_text(json.dumps({"version": _VERSION, **record._asdict()}, indent=4) + "\n")


def read_record(file: Path) -> Record | None:
    """None if there is no such file."""
    if not file.exists():
        return None
    try:
        content = json.loads(file.read_bytes())
        if content["version"] != _VERSION:
            raise UnsupportedError(f"{file} was written by a later robospool\n  Upgrade robospool.", file=str(file))
        return Record(dict(content["options"]), [dict(facts) for facts in content["sources"]])
    except (OSError, ValueError, TypeError, KeyError) as error:
        advice = "Restore it, or delete it and give the run's options again."
        raise CorruptError(f"{file} is damaged: {error!r}\n  {advice}", file=str(file), advice=advice) from None


def portable(options: Mapping[str, Any]) -> dict[str, Any]:
    """With their files and folders made absolute, so that they mean the same from another folder."""
    result: dict[str, Any] = json.loads(
        to_json({name: absolute_option(name, value) for name, value in options.items()})
    )
    if isinstance(result.get("path"), str) and os.path.exists(result["path"]):
        result["path"] = os.path.abspath(result["path"])
    return result


def _digest(value: object) -> str:
    return hashlib.blake2b(to_json(value).encode(), digest_size=16).hexdigest()


def _conditions(conditions: dict[str, Any]) -> dict[str, Any]:
    """The view's options, with those of the views below it. A file counts by its content, which they also hold."""
    flat: dict[str, Any] = {}
    for name, value in conditions.items():
        if isinstance(value, dict) and not name.startswith("--"):
            flat |= _conditions(value)
        elif name.removeprefix("--").replace("-", "_") not in FILES or "/" not in str(value):
            flat[name] = value
    return flat


def facts_of(source: Dataset, share: float, tasks: Sequence[Sequence[str]]) -> dict[str, Any]:
    """What tells this data from other data, wherever its files are. `tasks` are those of each episode."""
    features = source.features
    numeric = [name for name, one in features.items() if one._is_dense_numbers]
    sizes = dict.fromkeys((name for name in numeric if not features[name].is_optional), 0.0)
    for number in np.unique(np.linspace(0, len(source) - 1, min(len(source), _EPISODES_SAMPLED), dtype=int)):
        episode = source[number]
        for name in sizes:
            values = np.nan_to_num(np.asarray(episode[name], float).ravel(), posinf=0, neginf=0)
            # A sum, so that rounding may differ between machines; weighted, so that order and sign count.
            weights = 2 + np.sin(np.arange(values.size) + number)
            sizes[name] += float(weights @ (2 * np.abs(values) + values))
    return {
        "path": source.paths[0],
        "share": round(share, 12),
        "fps": source.fps,
        "episodes": len(source),
        "steps": int(source.lengths.sum()),
        "options": _conditions(json.loads(source._core.conditions())),
        "features": {name: f"{one.dtype} {list(one.shape)}" for name, one in features.items() if not one.is_optional},
        "lengths": _digest(source.lengths),
        "numbers": _digest(source._source_indexes),
        "tasks": _digest(tasks),
        "sums": sizes,
    }


def _members(facts: Mapping[str, Any], name: str) -> dict[str, Any]:
    return facts[name] if isinstance(facts.get(name), dict) else {}


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [
        f"{name} was {json.dumps(before.get(name, 'absent'))}, and is now {json.dumps(now.get(name, 'absent'))}"
        for name in {**before, **now}
        if before.get(name) != now.get(name)
    ]


def _differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    plain = [{name: facts.get(name) for name in ("share", "fps", "episodes", "steps")} for facts in (before, now)]
    found = _changes(_members(before, "options"), now["options"]) + _changes(*plain)
    found += _changes(_members(before, "features"), now["features"])
    found = found or [meaning for name, meaning in _DIGESTS.items() if before.get(name) != now[name]]
    sums = _members(before, "sums")
    return found or [
        f"{name} has other values"
        for name, value in now["sums"].items()
        if not (isinstance(sums.get(name), float) and np.isclose(sums[name], value, rtol=1e-7, atol=0, equal_nan=True))
    ]


def differences(before: Record, now: Record) -> list[str]:
    """Between the data of two records, in words."""
    if len(before.sources) != len(now.sources):
        return [f"the number of sources was {len(before.sources)}, and is now {len(now.sources)}"]
    pairs = zip(before.sources, now.sources, strict=True)
    return [f"{old.get('path')}: {one}" for old, new in pairs for one in _differences(old, new)]


def differences_from_normalizer(saved: Mapping[str, Any], stats: Mapping[str, Any], steps: int) -> list[str]:
    """For a checkpoint without a record. `saved` has the statistics that its policy keeps, as "action.mean"."""
    # The action's statistics may be of relative actions, but only where there is a state.
    name = "observation.state" if "observation.state" in stats else "action"
    if name not in stats:
        return []
    now = stats[name]
    count = np.ravel(saved.get(f"{name}.count", steps))
    if not np.isin(count.astype(np.float32), np.array([steps, *now.get("count", ())], np.float32)).all():
        return [f"its statistics are of {count[0]:,.0f} steps, and there are now {steps:,}"]
    mean = np.asarray(saved.get(f"{name}.mean", now["mean"]))
    slack = 1e-3 * now.get("std", 1) + 1e-4 * np.abs(now["mean"]) + 1e-6
    is_other = mean.shape == now["mean"].shape and bool((np.abs(mean - now["mean"]) > slack).any())
    return [f"{name} has another mean"] if is_other else []
