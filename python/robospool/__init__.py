"""Read, convert, check and load robot-learning datasets: RLDS, LeRobot, Hugging Face Arrow, HDF5 and Zarr.

>>> ds = robospool.open("droid/", split="train")
>>> ds[3]["action"].shape
(166, 7)
"""

from robospool import _core
from robospool._errors import (
    CorruptError,
    DataWarning,
    Error,
    MissingError,
    StorageError,
    UnsupportedError,
    UsageError,
)
from robospool.dataset import Dataset, Feature, open
from robospool.episode import Episode
from robospool.faults import Finding, Repaired, Report, check, repair
from robospool.jobs import Diff, Written, convert, diff, export_stats, finish, inspect, show_progress, stats
from robospool.loader import Loader
from robospool.mixtures import mixture
from robospool.publishing import Pushed, push
from robospool.writer import Writer

__version__ = _core.version

__all__ = [
    "CorruptError",
    "DataWarning",
    "Dataset",
    "Diff",
    "Episode",
    "Error",
    "Feature",
    "Finding",
    "Loader",
    "MissingError",
    "Pushed",
    "Repaired",
    "Report",
    "StorageError",
    "UnsupportedError",
    "UsageError",
    "Writer",
    "Written",
    "check",
    "convert",
    "diff",
    "export_stats",
    "finish",
    "inspect",
    "mixture",
    "open",
    "push",
    "repair",
    "show_progress",
    "stats",
]
