"""The commands, as functions. Ctrl-C stops any of them."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

from robospool import _core
from robospool._errors import UsageError
from robospool._keywords import (
    ConvertOptions,
    DiffOptions,
    ExportOptions,
    InspectOptions,
    OpenOptions,
    ReadOptions,
    StatsOptions,
)
from robospool._options import PathLike, Size, from_report, lists_keywords, to_json, to_paths, to_rules
from robospool.dataset import Dataset, open_for

Source: TypeAlias = Dataset | PathLike | Iterable[PathLike]


def show_progress(shown: bool = True) -> None:
    """Lets long jobs draw a progress bar on standard error, if that is a terminal. They start silent."""
    _core.show_progress(shown)


@lists_keywords
def inspect(path: PathLike, **options: Unpack[InspectOptions]) -> dict[str, Any]:
    """What `robospool inspect --json` prints. It works where only the metadata is present."""
    return _core.inspect(os.fsencode(path), to_json(options))


def _view_in(options: Mapping[str, Any]) -> list[str]:
    return [name for name in options if name in OpenOptions.__annotations__ and name not in ReadOptions.__annotations__]


def _opened(source: Source, options: Mapping[str, Any]) -> Dataset:
    """The source as a Dataset, under those of a job's options that `open` has."""
    if not isinstance(source, Dataset):
        return open_for("", source, {name: options[name] for name in options if name in OpenOptions.__annotations__})
    if view := _view_in(options):
        raise UsageError(f"the dataset is already open: give {', '.join(view)} to robospool.open, or pass a path here")
    return source


@dataclass(frozen=True)
class Written:
    """What a job wrote."""

    format: str
    episodes: int
    """After appending, with those that were there before."""
    steps: int | None
    """Likewise, or None if the metadata of the dataset that was added to does not tell them."""
    resumed_episodes: int
    """Those that an earlier run had written."""
    is_whole: bool
    """False after one shard's run, whose counts are of its own share."""
    cameras: dict[str, dict[str, Any]]
    """Each camera's "coding", its "recoded_episodes" (the others were copied) and whether that "is_lossy"."""
    earlier_episodes: int = 0
    """Those of the dataset that was added to."""
    _parts_to_share: int = field(default=0, repr=False, compare=False)


@lists_keywords
def convert(source: Source, destination: PathLike, **options: Unpack[ConvertOptions]) -> Written:
    """Writes a dataset in another format, or edited, or several as one. After a stop, the same call goes on.

    The keywords are the flags of `robospool convert`, with `_` for `-`. `codec` may give a coding for each glob, as in
    {"*wrist*": "av1"}, and `shard` is (I, N).

    Args:
        source: A path, several, or a `Dataset`.
        destination: A new or empty folder, or with `overwrite` or `append` a dataset.
    """
    return run_conversion(source, destination, options)


def run_conversion(
    source: Source, destination: PathLike, options: Mapping[str, Any], only_plans: bool = False
) -> Written:
    if isinstance(source, Dataset):
        paths, view, reading, _ = _opened(source, options)._arguments
        options = (
            json.loads(view)
            | json.loads(reading)
            | {name: value for name, value in options.items() if value is not None}
        )
    else:
        paths = to_paths(source)
    return Written(**_core.convert(paths, os.fsencode(destination), to_json(options), only_plans))


def finish(
    destination: PathLike,
    *,
    output: PathLike | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    memory: Size | None = None,
) -> Written:
    """Makes a dataset of what the shards of a conversion have written, or of what a `Writer` had saved.

    Args:
        output: Where a recording's episodes go instead, as a dataset of their own. `destination` is left as it is.
        overwrite: Lets them replace the dataset that is there.
    """
    options = to_json({"overwrite": bool(overwrite), "threads": threads, "memory": memory})
    return Written(**_core.finish(os.fsencode(destination), os.fsencode(output or ""), options))


@dataclass(frozen=True)
class Diff:
    """How two datasets compare, as in `robospool diff --json`."""

    same: bool
    episodes: int
    steps: int
    cameras: dict[str, dict[str, Any]]
    """Whether each camera is "identical", its "psnr" in decibels and that of its worst picture, "worst_psnr"."""
    differences: list[dict[str, Any]]
    """Each has a "message", and a "split", "episode", "step" and "feature" or None."""


@lists_keywords
def diff(left: Source, right: Source, **options: Unpack[DiffOptions]) -> Diff:
    """Tells whether two datasets hold the same data, whatever their formats."""
    report = _core.diff(_opened(left, options)._core, _opened(right, options)._core, to_json(options))
    return from_report(Diff, report)


@lists_keywords
def stats(
    source: Source, features: str | Iterable[str] | None = None, *, write: bool = False, **options: Unpack[StatsOptions]
) -> dict[str, dict[str, NDArray[Any]]]:
    """Measures step features: `stats(ds)["action"]["mean"]`.

    Each has "min", "max", "mean", "std", "q01", "q10", "q50", "q90" and "q99", with an entry for each position on its
    last axis; "count"; and "not_finite", the values left out. Numbers are exact. Cameras are sampled, and scaled to
    0..1.

    Args:
        source: A path, several, or a `Dataset`.
        features: Their names. The default is the cameras and all numbers of a fixed shape.
        write: Also replaces meta/stats.json of the LeRobot dataset at the path `source`, and keeps the old file.
    """
    if write:
        if _view_in(options) or features or not isinstance(source, str | os.PathLike):
            raise UsageError("write=True stores the statistics of a whole dataset, so it takes one path and no view")
        _core.write_stats(os.fsencode(source), to_json(options))
    measured = _core.stats(_opened(source, options)._core, to_rules(features), to_json(options))["features"]
    return {name: {key: np.asarray(value) for key, value in entry.items()} for name, entry in measured.items()}


@lists_keywords
def export_stats(source: Source, consumer: str, **options: Unpack[ExportOptions]) -> dict[str, Any]:
    """The statistics of the action and the state, as the JSON that "octo", "openvla" or "openpi" reads."""
    return _core.export_stats(_opened(source, options)._core, consumer, to_json(options))
