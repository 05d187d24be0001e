"""Converting on a Ray cluster, and reading as a Ray Dataset. It needs the extra `robospool[ray]`."""

import contextlib
import dataclasses
import json
import logging
import os
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robospool import _core, jobs
from robospool._errors import DataWarning, Error, StorageError, UsageError
from robospool._keywords import ConvertOptions, OpenOptions
from robospool._options import PathLike, lists_keywords
from robospool._typing import Unpack
from robospool.dataset import Source
from robospool.episode import Episode
from robospool.jobs import Conversion, Written

try:
    import ray
except ImportError as error:
    message = "Ray is not installed: pip install 'ray[data]'"
    if __name__ == "__main__":
        sys.exit(f"error: {message}")
    raise ImportError(message) from error

__all__ = ["convert", "read"]

_RETRIES = 5
_TASKS_PER_SLOT = 8
"""Each task opens the source anew, which costs; with fewer, the last ones would leave the cluster idle."""
_LEAST_SLOTS = 32
"""A cluster that scales with demand starts small."""
_BLOCK_BYTES = 64 << 20


@lists_keywords
def convert(
    source: Source, destination: PathLike, *, address: str | None = None, **options: Unpack[ConvertOptions]
) -> Written:
    """As `robospool.convert`, with the parts written by tasks of a Ray cluster. The files are the same.

    Every node needs robospool, and must see `source` and `destination` under the same paths, unless they are URLs.
    `threads` (default: 1) and `memory` are those of each task.

    Args:
        address: As for `ray.init`, unless this process is connected already.
    """
    if options.get("shard") is not None:
        raise UsageError("Ray shares the work out itself, so it takes no shard")
    job = Conversion(source, destination if _is_url(destination) else os.path.abspath(destination), options)
    plan = job.run(only_plans=True)
    _write_parts(address, job, plan._parts_to_share, plan.episodes - plan.resumed_episodes)
    return dataclasses.replace(jobs.finish(job.destination), resumed_episodes=plan.resumed_episodes)


def _is_url(destination: PathLike) -> bool:
    return "://" in os.fspath(destination)


def _write_share(job: Conversion, shard: tuple[int, int], threads: int, folder: str) -> Written:
    """One task. Relative paths among the options start from `folder`, as they did for the plan."""
    if not _is_url(job.destination) and not os.path.isdir(job.destination):
        raise UsageError(
            f"a node of the cluster does not see {job.destination}\n  Write to a bucket, or to a shared folder."
        )
    # The source's warnings were given when the plan was made.
    with contextlib.ExitStack() as stack, warnings.catch_warnings():
        if os.path.isdir(folder):
            stack.callback(os.chdir, os.getcwd())
            os.chdir(folder)
        warnings.simplefilter("ignore", DataWarning)
        try:
            return job.run(overwrite=False, threads=threads, shard=shard)
        except StorageError:
            time.sleep(2)  # Ray tries again at once, when a lost worker may still hold its locks.
            raise


def _write_parts(address: str | None, job: Conversion, parts: int, episodes: int) -> None:
    if not parts:
        return
    if not ray.is_initialized():
        ray.init(address, logging_level=logging.WARNING)
    threads = job.options.get("threads") or 1
    count = min(parts, _TASKS_PER_SLOT * max(int(ray.cluster_resources().get("CPU", 0)) // threads, _LEAST_SLOTS))
    task = ray.remote(num_cpus=threads, max_retries=_RETRIES, retry_exceptions=[StorageError])(_write_share)
    shared = ray.put(job)  # Once, since a function may bring a model along.
    pending = [task.remote(shared, (index, count), threads, os.getcwd()) for index in range(count)]
    progress = _core.Progress("Writing", episodes)
    try:
        while pending:
            [done], pending = ray.wait(pending)
            written = ray.get(done)
            fresh = written.episodes - written.resumed_episodes
            progress.advance(fresh, (written.steps or 0) * fresh // written.episodes)
    except ray.exceptions.RayTaskError as failure:
        if isinstance(failure.cause, Error):
            raise failure.cause from None
        raise
    finally:
        del progress  # Wipes the bar.
        for unfinished in pending:
            ray.cancel(unfinished, force=True)


@lists_keywords
def read(source: Source, *, blocks: int | None = None, **options: Unpack[OpenOptions]) -> "ray.data.Dataset":
    """A Ray Dataset with one row for each step, and a column for each feature. Pictures are decoded by its tasks.

    It also has "task", and "episode_index" and "frame_index" where the source has no such features. `threads`
    (default: 1) is that of each task.

    Args:
        source: A path, a `Dataset`, or a list of them. Every node must be able to read it.
        blocks: The number of tasks that share the episodes. The default is Ray's.
    """
    dataset, _ = jobs.opened(source, {"threads": 1, **options})

    def steps_of(numbers: Mapping[str, Iterable[int]]) -> Iterator[dict[str, Any]]:
        for number in numbers["id"]:
            yield from _blocks(dataset[number])

    episodes = ray.data.range(len(dataset), override_num_blocks=blocks)
    return episodes.map_batches(steps_of, batch_size=None)


def _blocks(episode: Episode) -> Iterator[dict[str, Any]]:
    """A long episode comes in pieces, since its pixels may take gigabytes."""
    features = episode.dataset.features.values()
    step_bytes = sum(int(np.prod([size or 512 for size in one.shape])) for one in features if one.is_camera)
    stride = max(_BLOCK_BYTES // max(step_bytes, 1), 1)
    for first in range(0, len(episode), stride):
        steps: NDArray[np.int64] = np.arange(first, min(first + stride, len(episode)))
        positions = {"episode_index": np.full(len(steps), episode.index), "frame_index": steps}
        yield positions | {name: episode[name, steps] for name in episode}


def _serve_command(text: str) -> None:
    """What `robospool convert --ray` runs between planning and finishing."""
    given = json.loads(text)
    jobs.show_progress()
    try:
        job = Conversion(given["sources"], given["destination"], given["keywords"])
        _write_parts(given["address"], job, given["parts"], given["episodes"])
    except (Error, ConnectionError, ray.exceptions.RayError) as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(1)


if __name__ == "__main__":
    _serve_command(sys.argv[1])
