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
    epsilon: float | None
    """Added to the deviation or the range, as trainers do, in place of the rule for a dimension that has none."""
    zeroes_constants: bool


class Scaling(NamedTuple):
    """(value - centre) / spread, clipped to the limit either way, with an entry for each position on the last axis.

    That of a relative feature may have a row for each position of its window.
    """

    centre: NDArray[np.float64]
    spread: NDArray[np.float64]
    limit: NDArray[np.float64]


def normalization_of(name: str, given: Any) -> Normalization:
    """From a method's name, or {"method": ..., "mask": ..., "clip": ..., "epsilon": ..., "zero_constant": ...}."""
    how = given if isinstance(given, dict) else {"method": given}
    if unknown := how.keys() - {"method", "mask", "clip", "epsilon", "zero_constant"}:
        raise UsageError(
            f"normalize takes method, mask, clip, epsilon and zero_constant for {name!r}, and not {min(unknown)!r}"
        )
    method, clip = how.get("method"), how.get("clip", False)
    if not isinstance(method, str) or method not in _NEEDED:
        raise UsageError(f"{name!r} cannot be normalised by {method!r}: choose from {', '.join(_NEEDED)}")
    if clip is True and method == "mean_std":
        raise UsageError(f"mean_std has no range to clip {name!r} to: give clip as a number of deviations, such as 5")
    if clip is not False and not (isinstance(clip, Real) and float(clip) > 0):
        raise UsageError(f"the clip of {name!r} is True, False or a number above 0, not {clip!r:.60}")
    epsilon, zeroes_constants = how.get("epsilon"), how.get("zero_constant", False)
    if epsilon is not None and not (isinstance(epsilon, float) and 0 < epsilon < np.inf):
        raise UsageError(f"the epsilon of {name!r} is a small number above 0, such as 1e-6, not {epsilon!r:.60}")
    if not isinstance(zeroes_constants, bool):
        raise UsageError(f"zero_constant of {name!r} is True or False, not {zeroes_constants!r:.60}")
    return Normalization(method, how.get("mask"), float(clip) or np.inf, epsilon, zeroes_constants)


def entry_of(stats: Stats, name: str) -> Mapping[str, Any]:
    entry = (stats["features"] if "schema" in stats else stats).get(name, {})
    if not isinstance(entry, Mapping):
        raise UsageError(f"the statistics of {name!r} must be a dict with its mean, std and so on, not {entry!r:.60}")
    # Octo spells the quantiles so.
    return {f"q{key[1:]}": entry[key] for key in ("p01", "p99") if key in entry} | dict(entry)


def _pair(
    entry: Mapping[str, Any], name: str, keys: tuple[str, str], shape: tuple[int, int]
) -> list[NDArray[np.float64]]:
    """Two of an entry's figures, each as one row, or with the whole `shape`."""
    both = " and ".join(keys)
    if any(entry.get(key) is None for key in keys):
        raise UsageError(f"stats lacks the {both} of {name!r}")
    try:
        one, other = (np.array(entry[key], np.float64) for key in keys)
    except (TypeError, ValueError):
        raise UsageError(f"the {both} of {name!r} must be lists of numbers") from None
    if one.size != other.size:
        raise UsageError(f"the {both} of {name!r} differ in length")
    dimensions = shape[1]
    if one.size == dimensions:
        return [one.reshape(-1), other.reshape(-1)]
    if one.shape == other.shape == shape:
        return [one, other]
    if one.ndim == 2 and one.shape[1] == dimensions:
        raise UsageError(
            f"stats has a row for each of {len(one)} positions of {name!r}, "
            f"so it must be relative, with a window of that length"
        )
    raise UsageError(f"{name!r} has {dimensions} dimensions, but its statistics have {one.size}")


def scaling_of(entry: Mapping[str, Any], name: str, how: Normalization, shape: tuple[int, int]) -> Scaling:
    """`shape` is that of the feature's window if it is relative, and else has one row.

    A dimension that does not vary is only shifted, so that it becomes 0 and can be restored.
    """
    one, other = _pair(entry, name, _NEEDED[how.method], shape)
    other = other + (how.epsilon or 0)
    centre, spread = (one, other) if how.method == "mean_std" else ((one + other) / 2, (other - one) / 2)
    centre = np.where(np.isfinite(centre), centre, 0)
    varies = np.isfinite(spread) & (spread > (0 if how.epsilon else 1e-8 + 1e-12 * np.abs(centre)))
    # Octo's and OpenVLA's files say which elements are normalised.
    given = entry.get("mask") if how.mask is None else how.mask
    mask = np.ones(shape[1], bool) if given is None else np.array(given, bool)
    if mask.shape != shape[1:]:
        raise UsageError(f"the mask in the statistics of {name!r} has {mask.size} entries for {shape[1]} elements")
    centre, spread = np.where(mask, centre, 0), np.where(mask & varies, spread, 1)
    limit = np.broadcast_to(np.where(mask, how.limit, np.inf), centre.shape)
    if how.zeroes_constants:
        least, most = _pair(entry, name, ("min", "max"), shape)
        centre, limit = np.where(least == most, least, centre), np.where(least == most, 0, limit)
        spread = np.where(least == most, 1, spread)
    return Scaling(centre, spread, limit)
