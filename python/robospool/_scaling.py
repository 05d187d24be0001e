"""Normalisation: from a method and statistics to a centre, a spread and a limit."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from robospool._errors import UsageError

Method: TypeAlias = Literal["mean_std", "min_max", "quantile"]
Stats: TypeAlias = Mapping[str, Any]
"""By feature, {"mean": ..., "std": ...} and so on; or the whole output of `robospool stats --json`."""

_NEEDED = {"mean_std": ("mean", "std"), "min_max": ("min", "max"), "quantile": ("q01", "q99")}


class Normalization(NamedTuple):
    method: str
    mask: Sequence[bool] | None
    """False for the elements that are left as they are."""
    limit: float


class Scaling(NamedTuple):
    """(value - centre) / spread, clipped to the limit either way, with an entry for each position on the last axis."""

    centre: NDArray[np.float64]
    spread: NDArray[np.float64]
    limit: NDArray[np.float64]


def normalization_of(name: str, given: Any) -> Normalization:
    """From a method's name, or {"method": ..., "mask": ..., "clip": ...}."""
    how = given if isinstance(given, dict) else {"method": given}
    if unknown := how.keys() - {"method", "mask", "clip"}:
        raise UsageError(f"normalize takes method, mask and clip for {name!r}, and not {min(unknown)!r}")
    method, clip = how.get("method"), how.get("clip", False)
    if not isinstance(method, str) or method not in _NEEDED:
        raise UsageError(f"{name!r} cannot be normalised by {method!r}: choose from {', '.join(_NEEDED)}")
    if clip is True and method == "mean_std":
        raise UsageError(f"mean_std has no range to clip {name!r} to: give clip as a number of deviations, such as 5")
    if clip is not False and not (isinstance(clip, Real) and float(clip) > 0):
        raise UsageError(f"the clip of {name!r} is True, False or a number above 0, not {clip!r:.60}")
    return Normalization(method, how.get("mask"), float(clip) or np.inf)


def entry_of(stats: Stats, name: str) -> Mapping[str, Any]:
    entry: Mapping[str, Any] = (stats["features"] if "schema" in stats else stats).get(name, {})
    return entry


def scaling_of(stats: Stats, name: str, how: Normalization, dimensions: int) -> Scaling:
    """A dimension that does not vary is only shifted, so that it becomes 0 and can be restored."""
    needed = _NEEDED[how.method]
    try:
        one, other = (np.array(entry_of(stats, name)[key], np.float64).reshape(-1) for key in needed)
    except KeyError:
        raise UsageError(f"stats lacks the {' and '.join(needed)} of {name!r}") from None
    if one.shape != other.shape:
        raise UsageError(f"the {' and '.join(needed)} of {name!r} differ in length")
    if len(one) != dimensions:
        raise UsageError(f"{name!r} has {dimensions} dimensions, but its statistics have {len(one)}")
    centre, spread = (one, other) if how.method == "mean_std" else ((one + other) / 2, (other - one) / 2)
    centre = np.where(np.isfinite(centre), centre, 0)
    varies = np.isfinite(spread) & (spread > 1e-8 + 1e-12 * np.abs(centre))
    mask = np.ones(dimensions, bool) if how.mask is None else np.array(how.mask)
    return Scaling(np.where(mask, centre, 0), np.where(mask & varies, spread, 1), np.where(mask, how.limit, np.inf))
