"""Batches for training, straight from a dataset of any format."""

import json
import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robospool import _core
from robospool._errors import Error, UsageError, warn
from robospool._keywords import LoaderOptions
from robospool._loading import cache, processes
from robospool._loading.cache import CacheInfo
from robospool._loading.fingerprint import fingerprints_of, require_same_data
from robospool._loading.passes import Passes, Start, preferred
from robospool._loading.processes import Rank, Worker
from robospool._loading.scaling import Method, Stats
from robospool._loading.starts import Starts, start_rules
from robospool._loading.stats_files import GivenStats
from robospool._loading.transforms import Transforms
from robospool._options import lists_keywords, to_json
from robospool._typing import Unpack
from robospool.dataset import Dataset

Batch: TypeAlias = dict[str, NDArray[Any]]
Normalize: TypeAlias = Method | Mapping[str, Any]

_ERRORS_KEPT = 100
_WARNINGS_GIVEN = 10


def _integer(name: str, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise UsageError(f"{name} must be a whole number, not {value!r}") from None
    if number.bit_length() > 63:
        raise UsageError(f"{name} cannot be {number}")
    return number


def _count(name: str, value: Any) -> int:
    if (number := _integer(name, value)) < 0:
        raise UsageError(f"{name} cannot be {number}")
    return number


def _sources(dataset: Dataset | Iterable[tuple[Dataset, float]]) -> tuple[list[Dataset], list[float]]:
    if isinstance(dataset, Dataset):
        return [dataset], []
    pairs = list(dataset) if isinstance(dataset, Iterable) else []
    if not pairs or not all(isinstance(p, tuple | list) and len(p) == 2 and isinstance(p[0], Dataset) for p in pairs):
        raise UsageError("a Loader takes what robospool.open returns, or a list of (dataset, weight)")
    return [source for source, _ in pairs], [float(weight) for _, weight in pairs]


def _turn_of(worker: Worker | None) -> tuple[int, int]:
    return (0, 1) if worker is None else (worker.number, worker.workers)


class Loader:
    """Iterating gives one epoch of batches, made ahead by native threads. A finished pass moves to the next epoch.

    A batch is a dict of NumPy arrays that own their memory: each feature with the samples on a first axis, and "task",
    "episode_index" and "frame_index". Text, and values whose shape varies, are arrays of objects. `torch.from_numpy`
    and `jax.dlpack.from_dlpack` take the others without a copy.

    What the batches hold depends on the options, the epoch and the rank; never on threads, memory, the cache or timing.
    The rank is that of torch.distributed or torchrun, unless it is given. As `DataLoader(loader, batch_size=None)` it
    gives the same batches, which any workers make in turn. The defaults of `threads` and `memory` are divided among the
    ranks and workers of a machine. Decoded pictures are kept for later passes, in a `cache` that the workers share.

    Args:
        dataset: A Dataset, or a mixture as [(dataset, weight), ...]. Weights are shares of steps. A mixture adds
            "dataset_index", lines up vectors by their elements' names, and gives zeros for the cameras and elements
            that a source lacks, marked by "<name>_mask".
        batch_size: The samples in each of this rank's batches.
        starts: Where samples may begin: {episode: [[first, end], ...]}, a boolean feature, openpi's .json file of
            ranges, "moving" or "whole_windows". A list asks for all of them; in a mixture it has each source's entry.
        sample_weights: A feature with one number for each step or episode, in proportion to which steps are drawn. In
            a mixture it may be a list by source.
        relative: By feature, {"to": STATE, "mask": [True, ...]}: the masked elements lose those of the sample's present
            state, at every position of the window. "pose": {"start": 0, "rotation": "axis-angle"} gives a position and
            its rotation in the frame of the state's.
        normalize: By feature, "mean_std", "min_max" or "quantile" (q01 to q99), of which the last two give -1 to 1; or
            {"method": ..., "mask": [True, ...], "clip": True}, in which "epsilon" and "zero_constant" give the
            trainers' formulas. The feature becomes float32. In a mixture each source goes by its own statistics, and
            here and in `relative` a feature may have a list by source.
        stats: What `normalize` goes by, as a dict or a path: what `robospool.stats` gives, or the file of openpi,
            OpenVLA, Octo, lerobot or GR00T; a list for a mixture. It is otherwise measured: on the training split, if
            the dataset is another split beside one.

    Raises:
        Error: If an option does not suit the data. While iterating, if a sample is damaged.
    """

    skipped: int
    """The samples that on_error="skip" has left out so far."""
    skipped_episodes: int
    """The episodes left out whole, because damage hides even their length."""
    errors: list[Error]
    """Why, for the first 100 of either."""
    stats: list[Stats]
    """For each source, the statistics that `normalize` goes by. Keep them with the model."""

    @lists_keywords
    def __init__(
        self,
        dataset: Dataset | Iterable[tuple[Dataset, float]],
        batch_size: int = 1,
        *,
        starts: Starts | None = None,
        sample_weights: str | Sequence[str | None] | None = None,
        relative: Mapping[str, Mapping[str, Any] | Sequence[Mapping[str, Any] | None]] | None = None,
        normalize: Mapping[str, Normalize | Sequence[Normalize | None]] | None = None,
        stats: GivenStats | Sequence[GivenStats] | None = None,
        **options: Unpack[LoaderOptions],
    ) -> None:
        self._datasets, self._weights = _sources(dataset)
        self._batch_size = _integer("batch_size", batch_size)
        given: dict[str, Any] = dict(options)
        self._cache_memory = cache.prepare(given)
        self._options: dict[str, Any] = json.loads(to_json(given))
        self._given_rank = [
            None if (value := self._options.pop(name, None)) is None else _integer(name, value)
            for name in ("rank", "world_size")
        ]
        # A worker that makes a loader and gives it a rank has chosen its share itself.
        self._takes_turns = processes.current_worker() is None or self._given_rank[0] is None
        self._launched, self._asked_in = processes.rank_from_environment(), os.getpid()
        own_starts, own_weights = self._for_each("starts", starts), self._for_each("sample_weights", sample_weights)
        self._start_rules = list(map(start_rules, self._datasets, own_starts, own_weights))
        for name in (name for given in (normalize, relative) if isinstance(given, Mapping) for name in given):
            if isinstance(choose := self._options.get("choose"), dict) and name in choose:
                raise UsageError(f"{name!r} is a key of choose, and cannot be normalised or relative")
        self._transforms = Transforms(self._datasets, self._options, normalize, relative)
        self.stats = self._transforms.settle(stats, own_starts)
        self._known_fingerprints: list[str] | None = None

        self._passes = Passes({"epoch": 0})
        self._last_pass: _core.Pass | None = None
        self._epoch_under_way: int | None = None
        self._pickled_place: dict[str, Any] | None = None
        # A worker is told these itself, and never moves the loader that it is a copy of.
        self._worker_start: Start | None = None
        self._worker_epoch: int | None = None

        self._opened: tuple[tuple[Rank, int], _core.Loader] | None = None
        self.skipped, self.skipped_episodes, self.errors = 0, 0, []
        for warning in self._engine().warnings():
            warn(warning)
        for error in self._engine().lost_episodes():
            self._note_damage(error, True)

    def _for_each(self, option: str, value: Any) -> list[Any]:
        """By source. A mixture may be given them as a list."""
        count = len(self._datasets)
        is_each = bool(self._weights) and isinstance(value, list | tuple)
        if len(value) != count if is_each else count > 1 and isinstance(value, Mapping):
            raise UsageError(f"{option} must be a list with an entry, or None, for each of the {count} datasets")
        return list(value) if is_each else [value] * count

    def _worker(self) -> Worker | None:
        return processes.current_worker() if self._takes_turns else None

    def _rank(self) -> Rank:
        """Asked anew each time, since a loader may be made before the process group, or sent to its processes."""
        if self._asked_in != os.getpid() and processes.current_worker() is None:
            self._launched, self._asked_in = processes.rank_from_environment() or self._launched, os.getpid()
        self._launched = processes.rank_from_torch() or self._launched
        return processes.chosen_rank(self._given_rank[0], self._given_rank[1], self._launched)

    def _engine(self) -> _core.Loader:
        """For this rank, and with this process's share of the machine."""
        worker = processes.current_worker()
        rank, sharers = self._rank(), processes.ranks_here() * (1 if worker is None else worker.workers)
        if self._opened is None or self._opened[0] != (rank, sharers):
            sources = [self._transforms.for_engine(i) | {"starts": rules} for i, rules in enumerate(self._start_rules)]
            datasets, options = [dataset._core for dataset in self._datasets], to_json(self._options | rank._asdict())
            memory = self._cache_memory.descriptor
            engine = _core.Loader(datasets, self._weights, self._batch_size, to_json(sources), options, sharers, memory)
            self._opened = (rank, sharers), engine
        return self._opened[1]

    def _pass_from(self, start: Start, worker: Worker | None) -> _core.Pass:
        if start.keys() == {"epoch"}:
            return self._engine().begin(start["epoch"], *_turn_of(worker))
        return self._engine().resume(to_json(start), *_turn_of(worker))

    def _move(self, start: Start) -> None:
        self._last_pass = self._pickled_place = self._epoch_under_way = None
        if self._worker() is None:
            self._passes.move(start)
        else:
            self._worker_start, self._worker_epoch = start, start["epoch"]

    def _note_damage(self, error: Error, is_episode: bool) -> None:
        self.skipped_episodes += is_episode
        self.skipped += not is_episode
        if len(self.errors) < _ERRORS_KEPT:
            self.errors.append(error)
        if self.skipped + self.skipped_episodes <= _WARNINGS_GIVEN:
            warn(f"skipped {'an episode' if is_episode else 'a sample'}: {error}", **vars(error))

    def __len__(self) -> int:
        """The batches in an epoch, on every rank."""
        count = self._engine().batch_count()
        if count is None:
            raise TypeError("a stream of episodes of unknown lengths has no len(), unless epoch_steps is given")
        return count

    def __iter__(self) -> Iterator[Batch]:
        """The current epoch: from its start, or once from where `load_state_dict` left it."""
        if (worker := self._worker()) is None:
            return self._own_pass()
        # A worker joins at once, since it may be stopped before it is asked for a batch.
        start, self._worker_start = self._passes.join(worker, self._worker_start), None
        self._last_pass, self._worker_epoch = self._pass_from(start, worker), start["epoch"]
        return self._worker_pass(self._last_pass, start["epoch"])

    def _worker_pass(self, current: _core.Pass, epoch: int) -> Iterator[Batch]:
        """A batch that lost every sample is given too, to keep the workers in step."""
        try:
            while (batch := current.next(self._note_damage)) is not None:
                yield batch
        finally:
            current.stop()
        if self._last_pass is current:
            self._worker_epoch = epoch + 1

    def _own_pass(self) -> Iterator[Batch]:
        start, _ = self._passes.read()
        epoch, current = start["epoch"], self._pass_from(start, None)
        self._move({"epoch": epoch})
        self._last_pass, self._epoch_under_way = current, epoch
        # Ranks must stay in step even where a whole batch was skipped.
        keeps_empty, is_finished = self._rank().world_size > 1, False
        try:
            while not is_finished:
                batch = current.next(self._note_damage)
                # A loop that takes len(self) batches has finished, although it never asks for one more.
                is_finished = batch is None or current.is_at_end()
                if is_finished and self._last_pass is current:
                    self._passes.move({"epoch": epoch + 1})
                if batch is not None and (keeps_empty or len(batch["task"])):
                    yield batch
        finally:
            # The garbage collector may run this, after it has closed the file of `_passes`.
            current.stop()
            if self._last_pass is current:
                self._last_pass, self._epoch_under_way = None if is_finished else current, None

    @property
    def epoch(self) -> int:
        """That of the pass under way, or else of the next. A DataLoader's workers move it on as soon as they begin."""
        start, by_workers = self._passes.read(self._worker())
        known = self._epoch_under_way if self._worker_epoch is None and by_workers is None else self._worker_epoch
        return start["epoch"] if known is None else known

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order of the next pass. A state just loaded is kept if it lies in this epoch."""
        wanted = {"epoch": _count("epoch", epoch)}
        loaded = self._passes.read()[0] if self._worker() is None else self._worker_start
        self._move(preferred(loaded or wanted, wanted))

    def _fingerprints(self) -> list[str]:
        if self._known_fingerprints is None:
            self._known_fingerprints = fingerprints_of(
                self._datasets, is_stream=self._options.get("shuffle") == "stream"
            )
        return self._known_fingerprints

    def _place(self, batches: int | None) -> dict[str, Any]:
        worker = self._worker()
        start, by_workers = self._passes.read(worker)
        if worker is not None or by_workers is None:
            if self._last_pass is not None:
                return self._last_pass.state()
            return self._pickled_place or self._pass_from(self._worker_start or start, worker).state()
        if batches is None:
            raise UsageError(
                "a DataLoader's workers run ahead of the loop, so the loader cannot know how far that has got\n"
                "  Call state_dict(batches=N) with the number of batches that the loop has taken in this pass."
            )
        state = self._pass_from(by_workers, None).state()
        return self._pass_from(state | {"batch": state["batch"] + batches}, None).state()

    def state_dict(self, *, batches: int | None = None) -> dict[str, Any]:
        """The place after the last batch that was given, as a few hundred bytes of plain JSON values.

        Args:
            batches: How many the loop has taken in its latest pass. It is needed, and used, only if that pass went
                through a DataLoader's workers.
        """
        place = self._place(None if batches is None else _count("batches", batches))
        return place | {"data": list(self._fingerprints())}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration go on from there, without reading the samples that came before.

        The number of ranks may have changed, if `batch_size` times `world_size` has not.

        Raises:
            UsageError: If the state was saved with other data, or under options that give another order.
        """
        place = self._engine().resume(to_json(state), *_turn_of(self._worker())).state()
        if state["version"] > 1:
            require_same_data(self._datasets, self._fingerprints(), state.get("data"))
        self._move(place)

    def cache_info(self) -> CacheInfo:
        """The `hits` and `misses` of this process's pictures, and the `bytes` and `limit` of the whole cache."""
        return CacheInfo(*self._engine().cache_counts())

    def element_names(self, name: str) -> list[str] | None:
        """The name of each element of a vector in the batches, where the sources have names for them."""
        return list(self._transforms.layout(name).names) or None

    def normalize(
        self, name: str, values: ArrayLike, dataset_index: ArrayLike | None = None, *, state: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """Makes values from elsewhere, such as a robot's state, what this feature is in the batches, but for padding.

        Args:
            values: Their elements are in the batches' order.
            dataset_index: In a mixture, one source's number or a batch's "dataset_index".
            state: For a feature that is `relative`, each sample's present state: not normalised, in the batches' order.
        """
        return self._transforms.apply(name, values, dataset_index, state, undoes=False)

    def denormalize(
        self, name: str, values: ArrayLike, dataset_index: ArrayLike | None = None, *, state: ArrayLike | None = None
    ) -> NDArray[np.float32]:
        """The inverse of `normalize`, but for clipping: the dataset's own units, in the batches' order."""
        return self._transforms.apply(name, values, dataset_index, state, undoes=True)

    def __getstate__(self) -> dict[str, Any]:
        """Its datasets, options and place. The statistics are not measured again."""
        self._rank()
        place = self._pickled_place if self._last_pass is None else self._last_pass.state()
        return vars(self) | {"_pickled_place": place} | dict.fromkeys(["_last_pass", "_epoch_under_way", "_opened"])

    @property  # type: ignore[misc]
    def __class__(self) -> type["Loader"]:
        """DataLoader asks `isinstance`, which looks here first. By then PyTorch is imported, and can be told."""
        processes.register_as_iterable_dataset(Loader)
        return type(self)

    def __repr__(self) -> str:
        count = self._engine().batch_count()
        batches = f"{'' if count is None else f'{count:,} '}batches of {self._batch_size}"
        paths = ", ".join(repr(path) for dataset in self._datasets for path in dataset.paths)
        shuffle = self._options.get("shuffle", True)
        return f"<robospool.Loader {paths}: {batches}, shuffle={shuffle!r}, epoch {self.epoch}>"
