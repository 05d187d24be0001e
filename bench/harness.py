"""What the benchmarks share: their datasets, measuring a process, and printing results as Markdown."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("ROBOSPOOL_BUILD", ROOT / "build"))
COMMAND = BUILD / "bin/robospool"
FLOOR = ROOT / "build/bin/robospool_floor"
CORES = len(os.sched_getaffinity(0))
DROID_CAMERAS = 3
PEERS = ROOT / "bench/peers"
JUDGES = Path(os.environ.get("ROBOSPOOL_JUDGES", Path.home() / ".cache/robospool/judges"))
OFFLINE = {"HF_HUB_OFFLINE": "1", "NO_GCE_CHECK": "true", "AWS_EC2_METADATA_DISABLED": "true"}


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    """User and system seconds, children included."""
    megabytes: float
    """The peak over the process and its children, counting shared pages once."""
    output: str

    @property
    def report(self) -> dict[str, Any]:
        """The last line that it printed, as JSON."""
        return json.loads(self.output.splitlines()[-1])


def _tree_kilobytes(pid: int) -> int:
    total = 0
    with suppress(OSError):  # It may end at any moment.
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        total += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_tree_kilobytes(int(child)) for child in children.read_text().split())
    return total


def measure(*command: object, env: Mapping[str, str] | None = None, statuses: Sequence[int] = (0,)) -> Run:
    """Runs a command, which must end with one of `statuses`."""
    peaks = [0]
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(0.5):
            peaks.append(_tree_kilobytes(process.pid))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+", errors="replace") as messages:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=messages, env={**os.environ, **OFFLINE, **(env or {})}
        )
        threading.Thread(target=watch, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode not in statuses:
            raise RuntimeError(f"{process.args} ended with {process.returncode}:\n{messages.read()[-4000:]}")
        return Run(wall, usage.ru_utime + usage.ru_stime, max(*peaks, usage.ru_maxrss) * 1024 / 1e6, output.read())


def bytes_below(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def drop_from_page_cache(folder: Path) -> None:
    """The next read of these files goes to the disk. Their folders and inodes stay in memory."""
    os.sync()
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@dataclass(frozen=True)
class Bench:
    """Each benchmark is a module with a `run(bench)`."""

    folder: Path
    footage: Sequence[Path]
    quick: bool
    """Tiny inputs: it shows that a benchmark works, and measures nothing."""
    rows: Sequence[str] = ("*",)
    """Globs for the keys of the rows to measure, in the benchmarks whose rows have keys."""

    def wants(self, *keys: str) -> bool:
        return any(fnmatch(key, glob) for key in keys for glob in self.rows)

    def robospool(self, *arguments: object, statuses: Sequence[int] = (0,)) -> Run:
        return measure(COMMAND, *arguments, env=self._caches(), statuses=statuses)

    def script(self, environment: str, name: str, *arguments: object) -> Run:
        """Runs bench/peers/NAME in one of the environments of tools/judges.sh, or with "robospool" in our own."""
        python = ROOT / ".venv/bin/python" if environment == "robospool" else JUDGES / environment / "bin/python"
        env = self._caches() | ({"PYTHONPATH": str(BUILD)} if "robospool" in (environment, name.split("_")[0]) else {})
        return measure(python, PEERS / name, *arguments, env=env)

    def floor(self, *work: object) -> float:
        """The pictures or rows a second of the bare codec or memcpy. bench/floor/main.cpp lists the work."""
        return float(measure(FLOOR, 0.1 if self.quick else 4, CORES, *work).output)

    def made_by(self, *arguments: object) -> Path:
        """The dataset that `robospool ARGUMENTS -o ...` writes. It is kept for later runs."""
        dataset = self.folder / "data" / hashlib.sha256(repr(list(map(str, arguments))).encode()).hexdigest()[:12]
        if not dataset.is_dir() or (dataset / ".robospool").exists():
            self.robospool(*arguments, "-o", dataset, "--overwrite")
        return dataset

    def sample(self, like: str, *options: object) -> Path:
        """With the footage, if any was given."""
        return self.made_by("sample", "--like", like, *options, *(f"--footage={file}" for file in self.footage))

    def repeated(self, dataset: Path, episodes: int, *options: object) -> Path:
        """A dataset of this many episodes, copied in turn from a smaller one, which is quicker than coding them."""
        count = json.loads(self.robospool("inspect", dataset, "--json").output)["episodes"]
        runs = (f"0:{min(count, episodes - first)}" for first in range(0, episodes, count))
        return self.made_by("convert", dataset, "--episodes", ",".join(runs), *options)

    def scratch(self, name: str) -> Path:
        """A path where nothing is."""
        path = self.folder / "scratch" / name
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _caches(self) -> dict[str, str]:
        return {"ROBOSPOOL_CACHE": str(self.folder / "scratch/cache"), "HF_HOME": str(self.folder / "scratch/hf")}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    at_least: float | None
    at_most: float | None


_held: list[list[Table | Target]] = []
"""By run, the results that wait for `medians_of` to print them."""


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _median_cell(values: Sequence[Any]) -> str:
    """The median, and the least and the most of the runs where they differ. A share may be text, such as "94%"."""
    unit = "%" if all(isinstance(value, str) and re.fullmatch(r"\d+%", value) for value in values) else ""
    numbers = [int(value[:-1]) for value in values] if unit else values
    if len(set(map(_cell, values))) == 1 or not all(isinstance(number, int | float) for number in numbers):
        return " / ".join(dict.fromkeys(map(_cell, values)))
    return f"{_cell(median(numbers))}{unit} ({_cell(min(numbers))} to {_cell(max(numbers))})"


def _print_medians(runs: Sequence[Any]) -> None:
    """Of one Table or Target, as each run gave it."""
    first = runs[0]
    if isinstance(first, Table):
        print(f"\n### {first.title}\n")
        alike = zip(*(table.rows for table in runs), strict=True)
        rows = [[_median_cell(values) for values in zip(*same, strict=True)] for same in alike]
        for row in [first.header, ["---", *["--:"] * (len(first.header) - 1)], *rows]:
            print("| " + " | ".join(map(str, row)) + " |")
        print(flush=True)
        return
    values = [target.value for target in runs]
    value, at_least, at_most = median(values), first.at_least, first.at_most
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    goal = f"at least {at_least:g}" if at_most is None else f"at most {at_most:g}"
    print(f"- {first.what}: {_median_cell(values)} (target: {goal}; {'met' if met else 'MISSED'})", flush=True)


def _report(result: Table | Target) -> None:
    if _held:
        _held[-1].append(result)
    else:
        _print_medians([result])


def medians_of(benchmark: Callable[[], None], repeats: int) -> None:
    """Runs a whole benchmark several times, so that each tool meets the same changes in the machine's load."""
    if repeats == 1:
        return benchmark()
    for _ in range(repeats):
        _held.append([])
        benchmark()
    for runs in zip(*_held, strict=True):
        _print_medians(runs)
    _held.clear()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    _report(Table(title, header, list(rows)))


def print_target(what: str, value: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
    """A missed target is reported, and is no failure of the run."""
    _report(Target(what, float(value), at_least, at_most))
