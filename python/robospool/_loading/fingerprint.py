"""A few bytes that tell a loader's data from other data, wherever it has been moved to."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np

from robospool._errors import Error, UsageError
from robospool.dataset import Dataset, Feature

_EPISODES_READ = 8
_MOST_ELEMENTS = 256
_SIGNAL = re.compile(r"\b(state|action|target|delta|velocity)\b")
_UNREADABLE = "?"


def _digest(*parts: bytes) -> str:
    return hashlib.blake2b(b"\0".join(parts), digest_size=4).hexdigest()


def _computed(dataset: Dataset) -> set[str]:
    """What functions given to `map` make. They may be random, and do not change which episodes these are."""
    make, arguments = dataset._pickled
    if make is Dataset._mapped:
        return _computed(arguments[0]) | {feature.name for feature in arguments[2]}
    sources = arguments[:1] if make is Dataset.select else arguments[0]
    return {name for source in sources if isinstance(source, Dataset) for name in _computed(source)}


def _telling_features(dataset: Dataset) -> list[Feature]:
    """The states and actions, or without them any numbers of which a step has few."""
    computed = _computed(dataset)
    small = [
        feature
        for name, feature in dataset.features.items()
        if name not in computed
        and feature._is_dense_numbers
        and np.prod([size or 0 for size in feature.shape]) <= _MOST_ELEMENTS
    ]
    return [feature for feature in small if _SIGNAL.search(feature.role)] or small


def _episode_digest(dataset: Dataset, number: int, features: list[Feature], reads_whole: bool) -> str:
    positions = [feature._position for feature in features]
    try:
        columns = dataset._core.read(number, positions, reads_whole)
        with np.errstate(over="ignore"):
            values = [np.asarray(columns.values(position, None, 1), np.float32) for position in positions]
    except Error:
        return _UNREADABLE
    return _digest(*sorted(array.tobytes() for array in values))


def fingerprints_of(datasets: Sequence[Dataset], *, is_stream: bool) -> list[str]:
    """For each, a digest of which episodes were chosen, and one of the numbers in each of a few spread over it.

    A stream's order also follows its files, so their format and size count. It reads whole episodes, to need no index.
    """
    fingerprints = []
    for dataset in datasets:
        count = min(max(_EPISODES_READ // len(datasets), 2), len(dataset))
        numbers = [i * (len(dataset) - 1) // max(count - 1, 1) for i in range(count)]
        features = _telling_features(dataset)
        shards = [split.get("shards") for split in dataset._description["splits"].values()]
        files = repr([dataset.format, dataset._description["bytes"], shards] if is_stream else None)
        chosen = _digest(np.array(dataset._source_indexes, "<i8").tobytes(), files.encode())
        fingerprints.append(
            " ".join([chosen, *(_episode_digest(dataset, one, features, is_stream) for one in numbers)])
        )
    return fingerprints


def require_same_data(datasets: Sequence[Dataset], fingerprints: list[str], saved: object) -> None:
    """An episode that could not be read, then or now, is not compared."""
    if not isinstance(saved, list) or len(saved) != len(fingerprints) or not all(isinstance(one, str) for one in saved):
        raise UsageError(f"the state's data cannot be {saved!r:.40}")
    for dataset, now, then in zip(datasets, fingerprints, saved, strict=True):
        pairs = zip(now.split(), then.split(), strict=False)
        differs = [one != other and _UNREADABLE not in (one, other) for one, other in pairs]
        if any(differs):
            what = "other episodes or files were chosen" if differs[0] else "its episodes held other numbers"
            advice = "Open the dataset as it was opened then, or begin an epoch afresh with set_epoch()."
            raise UsageError(
                f"{dataset.paths[0]}: the state is of other data: {what}\n  {advice}",
                file=dataset.paths[0],
                advice=advice,
            )
