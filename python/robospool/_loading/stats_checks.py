"""Whether statistics from elsewhere are of relative values. No trainer's file says so, but the data shows it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robospool._errors import UsageError, warn

Entry = Mapping[str, Any]
Measure = Callable[[Any], Entry]
"""Of a sample of the episodes, under a rule for `relative`, or with None as stored."""

# In the measure of _distances: two sets of statistics this near normalise about alike.
_ALIKE = 0.1


def _centre_and_spread(entry: Entry, keys: tuple[str, str]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    one, other = (np.array(entry[key], np.float64).reshape(-1) for key in keys)
    return (one, other) if keys[0] == "mean" else ((one + other) / 2, (other - one) / 2)


def _distances(entry: Entry, measured: Entry) -> NDArray[np.float64]:
    """For each dimension, from 0 for the same centre and spread to 1 for nothing in common."""
    pairs = [("mean", "std"), ("q01", "q99"), ("min", "max")]
    keys = next(pair for pair in pairs if all(entry.get(key) is not None for key in pair))
    (centre, spread), (other_centre, other_spread) = (_centre_and_spread(one, keys) for one in (entry, measured))
    gap = np.abs(centre - other_centre) + np.abs(spread - other_spread)
    distances: NDArray[np.float64] = np.nan_to_num(gap / (gap + np.minimum(spread, other_spread) + 1e-6))
    return distances


def require_relative(name: str, entry: Entry, rule: Any, elements: list[int], measure: Measure) -> None:
    """Refuses statistics that are nearer to those of the stored values than to those that `rule` gives."""
    if not elements:
        return
    to_relative, to_stored = (_distances(entry, measure(how))[elements].mean() for how in (rule, None))
    advice = f'Leave stats out, or if they are of such windows, pass stats={{{name!r}: ENTRY | {{"relative": True}}}}.'
    if to_relative > to_stored + _ALIKE / 10:
        raise UsageError(
            f"this loader gives {name!r} relative to a state, and stats may be of the stored values, "
            f"which they fit better\n  {advice}"
        )
    if to_relative > max(0.6 * to_stored, _ALIKE):
        warn(f"stats fits {name!r} poorly, both as stored and relative to the state. {advice}", feature=name)


def warn_if_relative(name: str, entry: Entry, rule: Any, measure: Measure) -> None:
    """For a loader that gives the stored values. `rule` is only a guess at what the statistics may be of."""
    to_stored = _distances(entry, measure(None))
    # Only some joints may be relative, and one that looks so may be chance.
    enough, is_far = min(2, len(to_stored)), to_stored > 3 * _ALIKE
    if is_far.sum() < enough:
        return
    if np.sum(is_far & (_distances(entry, measure(rule)) < 0.5 * to_stored)) >= enough:
        warn(
            f"stats looks like those of {name!r} relative to the state, and this loader gives the stored values. "
            f'Pass relative=, or if they are right, stats={{{name!r}: ENTRY | {{"relative": False}}}}.',
            feature=name,
        )
