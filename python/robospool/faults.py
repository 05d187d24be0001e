"""Finding what is wrong with a dataset, and mending it."""

import os
from dataclasses import dataclass
from typing import Any

from robospool import _core
from robospool._errors import UsageError
from robospool._keywords import CheckOptions, RepairOptions
from robospool._options import PathLike, from_report, lists_keywords, to_json
from robospool._typing import Unpack
from robospool.dataset import Dataset


@dataclass(frozen=True)
class Finding:
    """One cause of trouble. `file`, `episode` and `step` tell of the first place where it was found."""

    code: str
    severity: str
    """Either "error", which makes the format's own library fail or misread, or "warning"."""
    message: str
    file: str | None
    episode: int | None
    step: int | None
    feature: str | None
    episodes: list[int]
    """All that have it."""
    effect: str
    """What it does to training."""
    repair: str | None
    """The command that mends it, or what else to do."""
    remedy: str
    """Whether mending it is "lossless", a "salvage" of what is left or a "choice"; or "none"."""
    choices: list[str]
    """The flags of `repair` among which to choose."""

    def __str__(self) -> str:
        return f"{self.severity} {self.code}: {self.message}"


@dataclass(frozen=True)
class Report:
    """What `check` found, worst first."""

    episodes: int
    steps: int
    findings: list[Finding]
    repair: str | None
    """The one command that mends all that can be mended of the errors."""
    unverified: list[str]
    """What was not looked at: "pictures" and "checksums", unless the check was `deep`; and a view's "structure"."""

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    @property
    def warnings(self) -> int:
        return len(self.findings) - self.errors

    @property
    def ok(self) -> bool:
        """Whether there is no error. There may be warnings."""
        return self.errors == 0


@dataclass(frozen=True)
class Repaired:
    """What `repair` did. `episodes` and `steps` count what it wrote."""

    episodes: int
    steps: int
    mended: list[Finding]
    unmended: list[Finding]
    """The source's findings that have no remedy, and that a check of the result cannot see."""
    lost: list[dict[str, Any]]
    """The "episodes" left out for each "reason"."""
    remaining: list[Finding]
    """What a check of the result finds."""
    recoded: dict[str, int]
    """For each camera whose pictures could not all be copied, the episodes that were re-encoded."""


def _with_findings(report: dict[str, Any], *keys: str) -> dict[str, Any]:
    return report | {key: [from_report(Finding, finding) for finding in report[key]] for key in keys}


@lists_keywords
def check(path: PathLike | Dataset, **options: Unpack[CheckOptions]) -> Report:
    """Finds what is wrong with a dataset, and changes nothing. Damage is reported, not raised.

    A view is checked for its values and pictures, by its own episode numbers, and not for its files' structure.
    """
    if not isinstance(path, Dataset):
        report = _core.check(os.fsencode(path), to_json(options))
    elif path._is_as_stored:
        report = _core.check(os.fsencode(path.paths[0]), to_json(path._reading | options))
    else:
        report = _core.check_dataset(path._core, to_json(path._reading | options))
    return from_report(Report, _with_findings(report, "findings"))


@lists_keywords
def repair(source: PathLike | Dataset, destination: PathLike, **options: Unpack[RepairOptions]) -> Repaired:
    """Writes a mended copy of a dataset. The keywords are the flags of `robospool repair`, with `_` for `-`.

    Raises:
        Error: Where mending takes a choice that the keywords do not make. It names them, and nothing is written.
    """
    given: dict[str, Any] = dict(options)
    if isinstance(source, Dataset):
        if not source._is_as_stored:
            raise UsageError(
                "repair() mends stored files, not a view\n  Repair the path, and make the view of the result."
            )
        given = source._reading | given
        source = source.paths[0]
    report = _core.repair(os.fsencode(source), os.fsencode(destination), to_json(given))
    return from_report(Repaired, _with_findings(report, "mended", "unmended", "remaining"))
