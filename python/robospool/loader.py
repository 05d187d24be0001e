"""Batches for training, straight from a dataset of any format."""

import json
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robospool import _core
from robospool._errors import DataWarning, Error, UsageError, warn
from robospool._keywords import LoaderOptions
from robospool._options import lists_keywords, to_json
from robospool._scaling import Method, Scaling, Stats, check_method, fitted, scaling_of
from robospool.dataset import Dataset

Batch: TypeAlias = dict[str, NDArray[Any]]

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


def _processes_here() -> int:
    return max(int(os.environ.get("LOCAL_WORLD_SIZE") or 1), 1)


def _sources(dataset: Dataset | Iterable[tuple[Dataset, float]]) -> tuple[list[Dataset], list[float]]:
    if isinstance(dataset, Dataset):
        return [dataset], []
    pairs = list(dataset) if isinstance(dataset, Iterable) else []
    if not pairs or not all(isinstance(p, tuple | list) and len(p) == 2 and isinstance(p[0], Dataset) for p in pairs):
        raise UsageError("a Loader takes what robospool.open returns, or a list of (dataset, weight)")
    return [source for source, _ in pairs], [float(weight) for _, weight in pairs]


def _numbers_named(dataset: Dataset, name: str) -> str:
    """The name of a feature that can be normalised, from its name or stored name."""
    features = dataset.features
    found = name if name in features else next((key for key in features if features[key].stored_as == name), None)
    if found is None:
        raise UsageError(f"{dataset.paths[0]} has no {name!r} to normalise; its steps have {', '.join(features)}")
    if features[found].is_camera:
        raise UsageError(f"{name!r} is a camera: normalise it on the accelerator, and move a quarter of the bytes")
    return found


class Loader:
    """Iterating gives one epoch of batches, made ahead by native threads.

    A batch is a dict of NumPy arrays that own their memory: each feature with the samples on a first axis, and "task",
    "episode_index" and "frame_index". Text, and values whose shape varies, are arrays of objects. `torch.from_numpy`
    and `jax.dlpack.from_dlpack` take the others without a copy.

    What the batches hold depends on the options, the epoch and the rank; never on threads, memory or timing. The
    defaults of `threads` and `memory` are divided by $LOCAL_WORLD_SIZE.

    Args:
        dataset: A Dataset, or a mixture as [(dataset, weight), ...]. Weights are shares of steps. A mixture adds
            "dataset_index", and pads absent cameras and shorter vectors with zeros, marked by "<name>_mask".
        batch_size: The samples in each of this rank's batches.
        normalize: By feature, "mean_std", "min_max" or "quantile" (q01 to q99). The last two give -1 to 1, unclipped.
            The feature becomes float32. In a mixture each source goes by its own statistics.
        stats: What `normalize` goes by, as `robospool.stats` gives it; a list for a mixture. It is otherwise measured.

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
        normalize: Mapping[str, Method] | None = None,
        stats: Stats | Sequence[Stats] | None = None,
        **options: Unpack[LoaderOptions],
    ) -> None:
        self._datasets, self._weights = _sources(dataset)
        self._batch_size = _integer("batch_size", batch_size)
        self._options: dict[str, Any] = json.loads(to_json(options))
        self._scalings = self._find_scalings(normalize or {}, stats)
        self._open()

    def _find_scalings(
        self, methods: Mapping[str, Method], stats: Stats | Sequence[Stats] | None
    ) -> dict[str, list[Scaling]]:
        for name, method in methods.items():
            check_method(name, method)
        methods = {_numbers_named(ds, name): method for name, method in methods.items() for ds in self._datasets}
        if stats is None:
            how = to_json(self._options), _processes_here()
            stats = [_core.measure(ds._core, list(methods), *how) if methods else {} for ds in self._datasets]
        self.stats = [stats] if isinstance(stats, Mapping) else list(stats)
        if len(self.stats) != len(self._datasets):
            raise UsageError(f"stats must be a list with an entry for each of the {len(self._datasets)} datasets")
        return {name: [scaling_of(one, name, method) for one in self.stats] for name, method in methods.items()}

    def _open(self) -> None:
        sources = range(len(self._datasets))
        scalings = [{name: each[source] for name, each in self._scalings.items()} for source in sources]
        datasets, options = [dataset._core for dataset in self._datasets], to_json(self._options)
        self._core = _core.Loader(
            datasets, self._weights, self._batch_size, to_json(scalings), options, _processes_here()
        )
        self._pass, self._has_begun = self._core.begin(0), False
        self.skipped, self.skipped_episodes, self.errors = 0, 0, []
        if left_out := self._core.left_out():
            warn(f"left out of the mixture, since not every source has them: {', '.join(left_out)}")
        for error in self._core.lost_episodes():
            self._note_damage(error, True)

    def _note_damage(self, error: Error, is_episode: bool) -> None:
        self.skipped_episodes += is_episode
        self.skipped += not is_episode
        if len(self.errors) < _ERRORS_KEPT:
            self.errors.append(error)
        if self.skipped + self.skipped_episodes <= _WARNINGS_GIVEN:
            warn(f"skipped {'an episode' if is_episode else 'a sample'}: {error}", **vars(error))

    def __len__(self) -> int:
        """The batches in an epoch, on every rank."""
        count = self._core.batch_count()
        if count is None:
            raise TypeError("a stream of episodes of unknown lengths has no len(), unless epoch_steps is given")
        return count

    def __iter__(self) -> Iterator[Batch]:
        """The current epoch: from its start, or once from where `load_state_dict` left it."""
        if self._has_begun:
            self._pass = self._core.begin(self.epoch)
        current, self._has_begun = self._pass, True
        # Ranks must stay in step even where a whole batch was skipped.
        keeps_empty = (self._options.get("world_size") or 1) > 1
        try:
            while (batch := current.next(self._note_damage)) is not None:
                if keeps_empty or len(batch["task"]):
                    yield batch
        finally:
            current.stop()

    @property
    def epoch(self) -> int:
        """It changes only through `set_epoch` and `load_state_dict`."""
        return self._pass.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order of the iterations to come. A state just loaded is kept if it lies in this epoch."""
        if _integer("epoch", epoch) < 0:
            raise UsageError(f"epoch cannot be {epoch}")
        if self._has_begun or epoch != self.epoch:
            self._pass, self._has_begun = self._core.begin(operator.index(epoch)), False

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was given, as a few hundred bytes of plain JSON values."""
        return self._pass.state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iteration go on from there, without reading what came before.

        Raises:
            UsageError: If the state was saved under options or data that give another order.
        """
        self._pass, self._has_begun = self._core.resume(to_json(state)), False

    def _fitted(self, name: str, values: NDArray[Any], dataset_index: ArrayLike | None) -> Scaling:
        name = _numbers_named(self._datasets[0], name)
        if name not in self._scalings:
            raise UsageError(f"{name!r} is not normalised by this loader")
        if dataset_index is None and len(self._datasets) > 1:
            raise UsageError("a mixture needs dataset_index, to tell whose statistics to go by")
        is_scalar = all(dataset.features[name].shape == () for dataset in self._datasets)
        return fitted(self._scalings[name], values, 0 if dataset_index is None else dataset_index, is_scalar=is_scalar)

    def normalize(self, name: str, values: ArrayLike, dataset_index: ArrayLike | None = None) -> NDArray[np.float32]:
        """Scales values from elsewhere, such as a robot's state, as this feature is scaled in the batches.

        In a mixture, `dataset_index` is one source's number or a batch's "dataset_index".
        """
        values = np.asarray(values)
        centre, spread = self._fitted(name, values, dataset_index)
        return np.asarray((values - centre) / spread, np.float32)

    def denormalize(self, name: str, values: ArrayLike, dataset_index: ArrayLike | None = None) -> NDArray[np.float32]:
        """The inverse of `normalize`: a policy's actions, say, in the dataset's own units."""
        values = np.asarray(values)
        centre, spread = self._fitted(name, values, dataset_index)
        return np.asarray(values * spread + centre, np.float32)

    def __getstate__(self) -> dict[str, Any]:
        """Its datasets, options and state. The statistics are not measured again."""
        kept = ("_datasets", "_weights", "_batch_size", "_options", "_scalings", "stats", "_has_begun")
        return {name: getattr(self, name) for name in kept} | {"state": self.state_dict()}

    def __setstate__(self, kept: dict[str, Any]) -> None:
        state = kept.pop("state")
        vars(self).update(kept)
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            self._open()
        self.load_state_dict(state)
        self._has_begun = kept["_has_begun"]

    def __repr__(self) -> str:
        count = self._core.batch_count()
        batches = f"{'' if count is None else f'{count:,} '}batches of {self._batch_size}"
        paths = ", ".join(repr(path) for dataset in self._datasets for path in dataset.paths)
        shuffle = self._options.get("shuffle", True)
        return f"<robospool.Loader {paths}: {batches}, shuffle={shuffle!r}, epoch {self.epoch}>"
