"""The commands, as functions. Ctrl-C stops any of them."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from robospool import _core
from robospool._errors import UsageError
from robospool._options import PathLike, Size, from_report, to_json, to_paths, to_rules
from robospool.dataset import Dataset, open

Source: TypeAlias = Dataset | PathLike | Iterable[PathLike]


def show_progress(shown: bool = True) -> None:
    """Lets long jobs draw a progress bar on standard error, if that is a terminal. They start silent."""
    _core.show_progress(shown)


def inspect(path: PathLike, *, episode_column: str | None = None) -> dict[str, Any]:
    """What `robospool inspect --json` prints. It works where only the metadata is present."""
    return _core.inspect(os.fsencode(path), to_json({"episode_column": episode_column}))


def _opened(source: Source, **options: Any) -> Dataset:
    if not isinstance(source, Dataset):
        return open(source, **options)
    _refuse_more_views({name: value for name, value in options.items() if name not in ("threads", "memory")})
    return source


def _refuse_more_views(view: Mapping[str, Any]) -> None:
    if view:
        raise UsageError(f"the dataset is already open: give {', '.join(view)} to robospool.open, or pass a path here")


@dataclass(frozen=True)
class Written:
    """What a job wrote."""

    format: str
    episodes: int
    steps: int
    resumed_episodes: int
    """Those that an earlier run had written."""
    is_whole: bool
    """False after one shard's run, whose counts are of its own share."""
    cameras: dict[str, dict[str, Any]]
    """Each camera's "coding", its "recoded_episodes" (the others were copied) and whether that "is_lossy"."""
    _parts_to_share: int = field(default=0, repr=False, compare=False)


def convert(
    source: Source,
    destination: PathLike,
    *,
    to: str | None = None,
    overwrite: bool = False,
    append: bool = False,
    codec: str | Mapping[str, str] | Iterable[str] | None = None,
    crf: int | None = None,
    gop: int | None = None,
    preset: str | None = None,
    jpeg_quality: int | None = None,
    lossless: bool = False,
    part_size: Size | None = None,
    part_episodes: int | None = None,
    file_size: Size | None = None,
    shard: tuple[int, int] | None = None,
    episode_column: str | None = None,
    cache_dir: PathLike | None = None,
    threads: int | None = None,
    memory: Size | None = None,
    _only_plan: bool = False,
    **view: Any,
) -> Written:
    """Writes a dataset in another format, or edited, or several as one. After a stop, the same call goes on.

    The keywords are the flags of `robospool convert`, with `_` for `-`.

    Args:
        source: A path, several, or a `Dataset`, whose view options then apply.
        destination: A new or empty folder, or with `overwrite` a dataset.
        to: "lerobot", "lerobot-v2.1", "rlds", "hf" or "hf-parquet". The default is the source's format.
        codec: One coding for every camera, or one for each glob: {"*wrist*": "av1"}.
        shard: (I, N) writes only share I of N, counted from 0. `finish` joins the shares.
        view: As for `robospool.open`.
    """
    options = {"episode_column": episode_column, "cache_dir": cache_dir, "threads": threads, "memory": memory}
    if isinstance(source, Dataset):
        _refuse_more_views(view)
        paths, view_json, reading, _ = source._arguments
        options = json.loads(reading) | {name: value for name, value in options.items() if value is not None}
    else:
        paths, view_json = to_paths(source), to_json(view)
    writing = {
        "to": to,
        "overwrite": bool(overwrite),
        "append": bool(append),
        "codec": to_rules(codec),
        "crf": crf,
        "gop": gop,
        "preset": preset,
        "jpeg_quality": jpeg_quality,
        "lossless": bool(lossless),
        "part_size": part_size,
        "part_episodes": part_episodes,
        "file_size": file_size,
        "shard": shard,
        "only_plan": _only_plan,
    }
    return Written(**_core.convert(paths, os.fsencode(destination), view_json, to_json(options | writing)))


def finish(destination: PathLike, *, threads: int | None = None, memory: Size | None = None) -> Written:
    """Makes a dataset of what the shards of a conversion have written, or of what a `Writer` had saved."""
    return Written(**_core.finish(os.fsencode(destination), to_json({"threads": threads, "memory": memory})))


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


def diff(
    left: Source,
    right: Source,
    *,
    min_psnr: float | None = None,
    exact: bool = False,
    threads: int | None = None,
    memory: Size | None = None,
) -> Diff:
    """Tells whether two datasets hold the same data, whatever their formats.

    Args:
        min_psnr: How close each pair of colour pictures must be, in decibels. All other values must be equal.
        exact: Pictures must decode to the same pixels.
    """
    resources: dict[str, Any] = {"threads": threads, "memory": memory}
    options = to_json({"min_psnr": min_psnr, "exact": bool(exact), **resources})
    return from_report(Diff, _core.diff(_opened(left, **resources)._core, _opened(right, **resources)._core, options))


def stats(
    source: Source,
    features: str | Iterable[str] | None = None,
    *,
    frames: int | None = None,
    write: bool = False,
    threads: int | None = None,
    memory: Size | None = None,
    **view: Any,
) -> dict[str, dict[str, NDArray[Any]]]:
    """Measures step features: `stats(ds)["action"]["mean"]`.

    Each has "min", "max", "mean", "std", "q01", "q10", "q50", "q90" and "q99", with an entry for each position on its
    last axis; "count"; and "not_finite", the values left out. Numbers are exact. Cameras are sampled, and scaled to
    0..1.

    Args:
        source: A path, several, or a `Dataset`.
        features: Their names. The default is the cameras and all numbers of a fixed shape.
        frames: How many of each camera are decoded, or 0 to leave the cameras out.
        write: Also replaces meta/stats.json of the LeRobot dataset at the path `source`, and keeps the old file.
        view: As for `robospool.open`.
    """
    options = to_json({"features": to_rules(features), "frames": frames, "threads": threads, "memory": memory})
    if write:
        if view or features or not isinstance(source, str | os.PathLike):
            raise UsageError("write=True stores the statistics of a whole dataset, so it takes one path and no view")
        _core.write_stats(os.fsencode(source), options)
    measured = _core.stats(_opened(source, threads=threads, memory=memory, **view)._core, options)["features"]
    return {name: {key: np.asarray(value) for key, value in entry.items()} for name, entry in measured.items()}


def export_stats(
    source: Source, consumer: str, *, action: str = "action", state: str | None = None, **view: Any
) -> dict[str, Any]:
    """The statistics of the action and the state, as the JSON that "octo", "openvla" or "openpi" reads."""
    options = to_json({"consumer": consumer, "action": action, "state": state})
    return _core.export_stats(_opened(source, **view)._core, options)
