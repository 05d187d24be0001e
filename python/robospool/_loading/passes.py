"""Where a loader's next pass begins, kept where its process and a DataLoader's workers all see it.

Workers have copies of the loader. They may be made anew for each pass, and so forget the last; or they may persist,
and so miss a `set_epoch`. Each copy therefore keeps this in one unnamed file, which has an entry for each process that
trains: a process that is forked or spawned with a loader goes its own way, and only its workers follow it.
"""

import fcntl
import json
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import context, reduction
from typing import Any, TypeAlias

from robospool._loading.processes import Worker

Start: TypeAlias = dict[str, Any]
"""{"epoch": N} for the start of an epoch, or else a whole state."""

_MOST_OPEN_PASSES = 64


def _unnamed_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("robospool-passes")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def preferred(start: Start, wanted: Start | None) -> Start:
    """`wanted`, unless that only names the epoch in which `start` lies."""
    return start if wanted is None or wanted == {"epoch": start["epoch"]} else wanted


class Passes:
    def __init__(self, start: Start, last: Start | None = None, inherited: Any = None) -> None:
        self._known = {"next": start, "last": last}
        self._file = _unnamed_file() if inherited is None else inherited.detach()
        weakref.finalize(self, os.close, self._file).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Only a process that is being started can be handed the file."""
        is_starting = context.get_spawning_popen() is not None
        return Passes, (*self.read(), reduction.DupFd(self._file) if is_starting else None)

    @contextmanager
    def _entry(self, process: int | None) -> Iterator[dict[str, Any]]:
        # The system frees this lock if a worker is killed while it holds it.
        fcntl.lockf(self._file, fcntl.LOCK_EX)
        try:
            stored = os.pread(self._file, os.fstat(self._file).st_size, 0)
            entries = json.loads(stored or b"{}")
            entry = entries.setdefault(str(process), self._known | {"open": []})
            yield entry
            os.pwrite(self._file, json.dumps(entries).encode().ljust(len(stored)), 0)
            self._known = {"next": entry["next"], "last": entry["last"]}
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN)

    def read(self, worker: Worker | None = None) -> tuple[Start, Start | None]:
        """Where the next pass begins, and where the last began if it was the workers'."""
        with self._entry(os.getpid() if worker is None else worker.parent) as entry:
            return entry["next"], entry["last"]

    def move(self, start: Start) -> None:
        with self._entry(os.getpid()) as entry:
            entry.update(next=start, last=None)

    def join(self, worker: Worker, wanted: Start | None) -> Start:
        """Where this worker's next pass begins. `wanted` is what the worker itself was told, if anything.

        The first worker to arrive opens the pass, and uses up its epoch at once: workers run ahead of the loop, so
        whether they finish says nothing of whether it does, and would differ from rank to rank.
        """
        group = [worker.base_seed, worker.workers]
        with self._entry(worker.parent) as entry:
            waiting = (one for one in entry["open"] if one["group"] == group and worker.number not in one["joined"])
            if (current := next(waiting, None)) is None:
                current = {"group": group, "start": entry["next"], "joined": []}
                start = preferred(current["start"], wanted)
                entry.update(next={"epoch": start["epoch"] + 1}, last=start)
                entry["open"] = [*entry["open"][-_MOST_OPEN_PASSES:], current]
            current["joined"].append(worker.number)
            if len(current["joined"]) == worker.workers:
                entry["open"].remove(current)
            return preferred(current["start"], wanted)
