"""Statistics of values that are made in Python, and of several sets of them with a weight each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_VALUES_KEPT = 1 << 20

Figures = dict[str, NDArray[Any]]


class RunningStats:
    """Takes values for each position on the last axis, and leaves out those that are not finite.

    The moments are exact. So are the quantiles up to a million values; beyond, they are those of a seeded sample.
    """

    def __init__(self, width: int) -> None:
        self._steps = 0
        self._counts, self._mean, self._squares = np.zeros((3, width))
        self._min, self._max = np.full(width, np.inf), np.full(width, -np.inf)
        self._kept: list[NDArray[np.float64]] = [np.empty((0, width))]
        self._kept_rows, self._chance = 0, 1.0
        self._random = np.random.default_rng(0)

    def add(self, values: NDArray[Any]) -> None:
        self._steps += len(values)
        rows = np.asarray(values, np.float64).reshape(-1, len(self._mean))
        is_finite = np.isfinite(rows)
        counts = is_finite.sum(0)
        mean = rows.sum(0, where=is_finite) / np.maximum(counts, 1)
        shift, share = mean - self._mean, counts / np.maximum(self._counts + counts, 1)
        self._squares += np.square(rows - mean).sum(0, where=is_finite) + shift**2 * self._counts * share
        self._mean += shift * share
        self._counts += counts
        self._min = np.minimum(self._min, rows.min(0, where=is_finite, initial=np.inf))
        self._max = np.maximum(self._max, rows.max(0, where=is_finite, initial=-np.inf))

        self._kept.append(rows[self._random.random(len(rows)) < self._chance])
        self._kept_rows += len(self._kept[-1])
        while self._kept_rows > max(_VALUES_KEPT // len(self._mean), 100):
            self._kept = [self.sample()[self._random.random(self._kept_rows) < 0.5]]
            self._kept_rows, self._chance = len(self._kept[0]), self._chance / 2

    def sample(self) -> NDArray[np.float64]:
        return np.concatenate(self._kept)

    def moments(self) -> Figures:
        std = np.sqrt(self._squares / np.maximum(self._counts, 1))
        low, high = (np.where(self._counts > 0, end, 0) for end in (self._min, self._max))
        return {"min": low, "max": high, "mean": self._mean, "std": std, "count": np.array([self._steps])}


def pooled_moments(parts: Sequence[Mapping[str, Any]], shares: Sequence[float]) -> Figures:
    """Of values that are drawn from each part with its share as the chance."""
    each = {key: np.array([part[key] for part in parts]) for key in ("min", "max", "mean", "std", "count")}
    mean = np.average(each["mean"], 0, shares)
    std = np.sqrt(np.average(each["std"] ** 2 + (each["mean"] - mean) ** 2, 0, shares))
    return {
        "min": each["min"].min(0),
        "max": each["max"].max(0),
        "mean": mean,
        "std": std,
        "count": each["count"].sum(0),
    }


def _quantiles(values: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """With equal weights they are NumPy's."""
    order = np.argsort(values, kind="stable")
    order = order[np.isfinite(values[order])]
    if len(order) < 2:
        return np.full(len(QUANTILES), values[order].sum())
    places = np.cumsum(weights[order]) - weights[order] / 2
    return np.asarray(
        np.interp(places[0] + (places[-1] - places[0]) * np.array([*QUANTILES.values()]), places, values[order])
    )


def pooled(parts: Sequence[RunningStats], shares: Sequence[float]) -> Figures:
    """As `pooled_moments`, with the quantiles."""
    samples = [part.sample() for part in parts]
    sizes = np.array([len(sample) for sample in samples])
    weights = np.repeat(np.divide(shares, np.maximum(sizes, 1)), sizes)
    quantiles = np.transpose([_quantiles(column, weights) for column in np.concatenate(samples).T])
    return pooled_moments([part.moments() for part in parts], shares) | dict(zip(QUANTILES, quantiles, strict=True))
