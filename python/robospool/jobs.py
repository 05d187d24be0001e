"""The commands, as functions. Ctrl-C stops any of them."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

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
from robospool._loading.starts import Starts, listed_rules
from robospool._options import PathLike, Size, from_report, lists_keywords, to_json, to_rules
from robospool._typing import Unpack
from robospool.dataset import Dataset, Source, open_for, sources_of

Windows: TypeAlias = Mapping[str, Iterable[int]]
Relative: TypeAlias = Mapping[str, Mapping[str, Any]] | str


def show_progress(shown: bool = True) -> None:
    """Lets long jobs draw a progress bar on standard error, if that is a terminal. They start silent."""
    _core.show_progress(shown)


@lists_keywords
def inspect(path: PathLike | Dataset, **options: Unpack[InspectOptions]) -> dict[str, Any]:
    """What `robospool inspect --json` prints. It works where only the metadata is present."""
    if isinstance(path, Dataset):
        return opened(path, options)[0]._core.inspect()
    return _core.inspect(os.fsencode(path), to_json(options))


def _view_in(options: Mapping[str, Any]) -> set[str]:
    given = {name for name, value in options.items() if value is not None}
    return given & (OpenOptions.__annotations__.keys() - ReadOptions.__annotations__.keys())


def opened(source: Source, options: Mapping[str, Any]) -> tuple[Dataset, dict[str, Any]]:
    """The source under the view options among a job's, and the options that are left for the job itself."""
    view = _view_in(options)
    own = {name: value for name, value in options.items() if name not in view and value is not None}
    if (
        not isinstance(source, Dataset)
        or view
        or own.keys() & ReadOptions.__annotations__.keys() - {"threads", "memory"}
    ):
        source = open_for("", source, {name: options[name] for name in options if name in OpenOptions.__annotations__})
    return source, source._reading | own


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
    """Each camera's "coding", "recoded_episodes" (the others were copied), "is_lossy" and "lead_in_frames"."""
    earlier_episodes: int = 0
    """Those of the dataset that was added to."""
    _parts_to_share: int = field(default=0, repr=False, compare=False)


@lists_keywords
def convert(source: Source, destination: PathLike, **options: Unpack[ConvertOptions]) -> Written:
    """Writes a dataset in another format, or edited, or several as one. After a stop, the same call goes on.

    The keywords are the flags of `robospool convert`, with `_` for `-`. `codec` may give a coding for each glob, as in
    {"*wrist*": "av1"}, and `shard` is (I, N).

    Args:
        source: A path, a `Dataset`, or a list of them to merge.
        destination: A new or empty folder, or with `overwrite` or `append` a dataset. It may be an s3:// or gs://
            URL, but not with `append`.
    """
    return Conversion(source, destination, options).run()


class Conversion:
    """A call of `convert`, which may be pickled and run many times, as Ray's tasks do."""

    def __init__(self, source: Source, destination: PathLike, options: Mapping[str, Any]) -> None:
        self.destination = os.fspath(destination)
        sources = sources_of(source)
        self._paths = [one for one in sources if isinstance(one, bytes)]
        self._dataset: Dataset | None = None
        if len(self._paths) < len(sources):
            listed = [one if isinstance(one, Dataset) else os.fsdecode(one) for one in sources]
            self._dataset, options = opened(source if isinstance(source, Dataset) else listed, options)
        self._conditions = to_json(self._dataset._conditions() if self._dataset is not None else {})
        self.options: dict[str, Any] = json.loads(to_json(options))

    def run(self, only_plans: bool = False, **more: Any) -> Written:
        how = os.fsencode(self.destination), to_json(self.options | more), only_plans
        if self._dataset is None:
            return Written(**_core.convert(self._paths, *how))
        return Written(**_core.convert_dataset(self._dataset._core, self._conditions, *how))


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
    report = _core.diff(opened(left, options)[0]._core, opened(right, options)[0]._core, to_json(options))
    return from_report(Diff, report)


def _window_as_flag(offsets: Any) -> Any:
    """A list of one offset becomes a range, since --window refuses a lone number: that may be meant as a length."""
    is_lone = isinstance(offsets, list) and len(offsets) == 1 and isinstance(offsets[0], int)
    return f"{offsets[0]}:{offsets[0] + 1}" if is_lone else offsets


def _sampling(windows: Windows | None, relative: Relative | None, starts: Starts | None) -> str:
    listed = json.loads(to_json(windows))
    if isinstance(listed, dict):
        listed = {name: _window_as_flag(offsets) for name, offsets in listed.items()}
    return to_json({"window": listed, "relative": relative, "starts": listed_rules(starts) or None})


@lists_keywords
def stats(
    source: Source,
    features: str | Iterable[str] | None = None,
    *,
    windows: Windows | None = None,
    relative: Relative | None = None,
    starts: Starts | None = None,
    write: bool = False,
    **options: Unpack[StatsOptions],
) -> dict[str, dict[str, Any]]:
    """Measures step features: `stats(ds)["action"]["mean"]`.

    Each has "min", "max", "mean", "std", "q01", "q10", "q50", "q90" and "q99", with an entry for each position on its
    last axis; "count"; and "not_finite", the values left out. Numbers are exact. Cameras are sampled, and scaled to
    0..1. Of several splits only "train" is measured, unless `split` names another or is "all".

    With `windows`, `relative` or `starts` they are those of a `Loader`'s batches before it normalises: each start once,
    pooled over the window's positions, padding included. Cameras are then left out, unless `features` names them.

    Args:
        source: A path, a `Dataset`, or a list of them.
        features: Their names. The default is the cameras and all numbers of a fixed shape.
        windows: As for the `Loader`: {"action": range(50)}.
        relative: As for the `Loader`, or the action's elements that lose the state, as in "0:6,7:13". The feature's
            entry then has the rule, under "relative".
        starts: As for the `Loader`.
        write: Also replaces meta/stats.json of the LeRobot dataset at the path `source`, and keeps the old file.
    """
    if write:
        if _view_in(options) or features or not isinstance(source, str | os.PathLike):
            raise UsageError("write=True stores the statistics of a whole dataset, so it takes one path and no view")
        if any(one is not None for one in (windows, relative, starts)):
            raise UsageError('write=True takes no windows, relative or starts: use export_stats(source, "lerobot")')
        _core.write_stats(os.fsencode(source), to_json(options))
    dataset, own = opened(source, options)
    measured = _core.stats(dataset._core, to_rules(features), _sampling(windows, relative, starts), to_json(own))
    return {
        name: {key: value if key == "relative" else np.asarray(value) for key, value in entry.items()}
        for name, entry in measured["features"].items()
    }


@lists_keywords
def export_stats(
    source: Source,
    consumer: str,
    *,
    windows: Windows | None = None,
    relative: Relative | None = None,
    starts: Starts | None = None,
    **options: Unpack[ExportOptions],
) -> dict[str, Any]:
    """The JSON of statistics that a trainer reads, measured as that trainer would.

    Args:
        source: A path, a `Dataset`, or a list of them.
        consumer: "openpi", "openvla", "octo", "lerobot", or "groot" for its relative_stats.json.
        windows: As for the `Loader`: {"action": range(50)}.
        relative: As for the `Loader`; or the action's elements, as in "0:6,7:13", or GR00T's groups; or "none", which
            says that the policy is trained on the stored actions.
        starts: As for the `Loader`.
    """
    dataset, own = opened(source, options)
    return _core.export_stats(dataset._core, consumer, _sampling(windows, relative, starts), to_json(own))
