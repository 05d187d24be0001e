"""Normalisation: from statistics to a centre and a spread, and applying them either way."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robospool._errors import UsageError

Method: TypeAlias = Literal["mean_std", "min_max", "quantile"]
Stats: TypeAlias = Mapping[str, Any]
"""By feature, {"mean": ..., "std": ...} and so on; or the whole output of `robospool stats --json`."""

_NEEDED = {"mean_std": ("mean", "std"), "min_max": ("min", "max"), "quantile": ("q01", "q99")}


class Scaling(NamedTuple):
    """(value - centre) / spread, with an entry for each position on the last axis."""

    centre: NDArray[np.float64]
    spread: NDArray[np.float64]


def check_method(name: str, method: str) -> None:
    if method not in _NEEDED:
        raise UsageError(f"{name!r} cannot be normalised by {method!r}: choose from {', '.join(_NEEDED)}")


def scaling_of(stats: Stats, name: str, method: Method) -> Scaling:
    """A dimension that does not vary is only shifted, so that it becomes 0 and can be restored."""
    features = stats["features"] if "schema" in stats else stats
    try:
        one, other = (np.array(features[name][key], np.float64).reshape(-1) for key in _NEEDED[method])
    except KeyError:
        raise UsageError(f"stats lacks the {' and '.join(_NEEDED[method])} of {name!r}") from None
    if one.shape != other.shape:
        raise UsageError(f"the {' and '.join(_NEEDED[method])} of {name!r} differ in length")
    centre, spread = (one, other) if method == "mean_std" else ((one + other) / 2, (other - one) / 2)
    centre = np.where(np.isfinite(centre), centre, 0)
    varies = np.isfinite(spread) & (spread > 1e-8 + 1e-12 * np.abs(centre))
    return Scaling(centre, np.where(varies, spread, 1))


def placed(scaling: Scaling, places: Sequence[int], width: int) -> Scaling:
    """For rows of `width` in which a source's elements have these places. The others are left as they are."""
    if len(places) != len(scaling.centre):
        raise UsageError(f"the feature has {len(places)} dimensions, but its statistics have {len(scaling.centre)}")
    centre, spread = np.zeros(width), np.ones(width)
    centre[places], spread[places] = scaling
    return Scaling(centre, spread)


def fitted(scalings: Sequence[Scaling], values: NDArray[Any], source: ArrayLike, *, is_scalar: bool) -> Scaling:
    """Shaped to broadcast over `values`. `source` is one number, or one for each sample."""
    longest = max(len(scaling.centre) for scaling in scalings)
    chosen = np.asarray(source)
    if not np.all((chosen >= 0) & (chosen < len(scalings))):
        raise UsageError(f"dataset_index must be from 0 to {len(scalings) - 1}")
    width = 1 if is_scalar or values.ndim == 0 else values.shape[-1]
    if width != longest and not (chosen.ndim == 0 and width == len(scalings[int(chosen)].centre)):
        raise UsageError(f"the values have {width} dimensions, but the statistics have {longest}")
    table = np.tile([[0.0], [1.0]], (len(scalings), 1, longest))
    for row, scaling in zip(table, scalings, strict=True):
        row[:, : len(scaling.centre)] = scaling
    shape = (*chosen.shape, *[1] * (values.ndim - chosen.ndim - 1), width)[: values.ndim]
    return Scaling(*(table[chosen, part, :width].reshape(shape) for part in (0, 1)))
