"""Batches of the steps that the caller names, for trainers that take samples by number."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from robospool import _core
from robospool._loading import cache
from robospool._options import to_json
from robospool.dataset import Dataset

_MEMORY_PER_PROCESS = "500MB"


class Gatherer:
    """It takes the `Loader`'s options. It pickles, and a DataLoader's workers share its cache of pictures."""

    def __init__(self, dataset: Dataset, options: Mapping[str, Any]) -> None:
        options = {"memory": _MEMORY_PER_PROCESS, **options}
        self._cache_memory = cache.prepare(options, has_own_budget=True)
        self._dataset, self._options = dataset, to_json(options)

    @cached_property
    def engine(self) -> _core.Gatherer:
        return _core.Gatherer(self._dataset._core, self._options, self._cache_memory.descriptor)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "engine"}
