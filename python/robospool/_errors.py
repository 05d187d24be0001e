"""What the engine raises and warns."""

import sys
import warnings
from types import FrameType
from typing import Any


class _Located(Exception):
    """Says where a fault lies. What is not known is None."""

    __module__ = "robospool"

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        episode: int | None = None,
        step: int | None = None,
        feature: str | None = None,
        code: str | None = None,
        advice: str | None = None,
    ) -> None:
        super().__init__(message)
        self.file = file
        self.episode = episode
        self.step = step
        self.feature = feature
        self.code = code
        self.advice = advice


class Error(_Located):
    """The base of all that robospool raises about data or options.

    `file`, `episode`, `step` and `feature` say where the fault lies, `code` is its name in the reports of `check`, and
    `advice` says what to do. Each may be None. The message has them all.
    """

    __module__ = "robospool"


class UsageError(Error, ValueError):
    """The request is wrong, whatever the data."""

    __module__ = "robospool"


class MissingError(Error, FileNotFoundError):
    """A file or folder is absent, or was never downloaded."""

    __module__ = "robospool"


class UnsupportedError(Error):
    """The data is sound, but beyond what robospool or the target format can hold."""

    __module__ = "robospool"


class CorruptError(Error):
    """The data contradicts its format or itself."""

    __module__ = "robospool"


class StorageError(Error, OSError):
    """The system refused to read or write."""

    __module__ = "robospool"


class DataWarning(_Located, UserWarning):
    """Something irregular that robospool got past, or something that it did to the data. It has Error's attributes."""

    __module__ = "robospool"


def warn(message: str, **place: Any) -> None:
    """Warns at the user's own line, however deep in the package the engine was called."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and str(frame.f_globals.get("__package__")).partition(".")[0] == "robospool":
        frame, level = frame.f_back, level + 1
    warnings.warn(DataWarning(message, **place), stacklevel=level)
