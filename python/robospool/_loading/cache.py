"""The options for the cache of decoded pictures, and the memory in which a process and its workers share one."""

import os
import weakref
from multiprocessing import context, reduction
from typing import Any, NamedTuple

from robospool import _core
from robospool._errors import UsageError
from robospool._loading import processes

OPTIONS = ("cache", "cache_limit")
SWITCHES = {"true", "false", "none", "null", "on", "off", "yes", "no"}


class CacheInfo(NamedTuple):
    """`hits` and `misses` count this process's pictures. `bytes` and `limit` are those of all who share the cache."""

    hits: int
    misses: int
    bytes: int
    limit: int


class SharedMemory:
    """An unnamed file for the engine, which forked and spawned processes inherit. Any other copy begins empty.

    Its size is the first engine's choice, unless it `has_own_budget`: then it is what a rank's Loader has by default.
    """

    def __init__(self, has_own_budget: bool = False, inherited: Any = None) -> None:
        self._has_own_budget = has_own_budget
        size = _core.default_memory() // processes.ranks_here() if has_own_budget else 0
        self.descriptor: int = _core.cache_memory(size) if inherited is None else inherited.detach()
        if self.descriptor >= 0:
            weakref.finalize(self, os.close, self.descriptor).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        is_inherited = context.get_spawning_popen() is not None and self.descriptor >= 0
        return SharedMemory, (self._has_own_budget, reduction.DupFd(self.descriptor) if is_inherited else None)


def absolute(cache: Any) -> Any:
    """A folder becomes absolute, so that it means the same in another folder or process."""
    text = os.fspath(cache) if isinstance(cache, os.PathLike) else cache
    if not isinstance(text, str) or not text or "://" in text:
        return cache
    if isinstance(cache, str) and text.lower() in SWITCHES:
        raise UsageError(
            f"cache={text!r} is text, which names a folder\n"
            f"  Give True or False, or on a command line true or false. For a folder, write ./{text}."
        )
    is_size = isinstance(cache, str) and text[0].isdigit() and "/" not in text
    return cache if is_size else os.path.abspath(os.path.expanduser(text))


def prepare(options: dict[str, Any], has_own_budget: bool = False) -> SharedMemory:
    """Makes options["cache"] a plain value, and returns the memory for it. Loaders given one SharedMemory share it."""
    cache = options.pop("cache", None)
    if isinstance(cache, SharedMemory):
        return cache
    options["cache"] = absolute(cache)
    return SharedMemory(has_own_budget and (cache is None or cache is True))
