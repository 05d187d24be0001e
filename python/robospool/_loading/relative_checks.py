"""Refuses a mixture in which one rule of `relative` would mean different things for different sources."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from robospool._errors import UsageError

_POSITION_WIDTH = 3
_ROTATION_WIDTHS = {"quaternion-xyzw": 4, "quaternion-wxyz": 4, "6d": 6, "matrix": 9}


class Names(NamedTuple):
    """Of one source's elements, in its own order. A list is empty if they have none."""

    feature: Sequence[str]
    state: Sequence[str]


def _span(start: int, rotation: Any) -> range:
    return range(start, start + _POSITION_WIDTH + _ROTATION_WIDTHS.get(str(rotation), 3))


def require_alike_pose(name: str, pose: Any, names: Names, state_places: Sequence[int]) -> None:
    """For a pose that is given for all sources. What is malformed is left to the engine.

    `state_places` are the positions that this source's state has in a batch.
    """
    if not isinstance(pose, dict):
        return
    start = pose.get("start", 0)
    state_start, state_rotation = pose.get("state_start", start), pose.get("state_rotation", pose.get("rotation"))
    if not isinstance(start, int) or not isinstance(state_start, int) or min(start, state_start) < 0:
        return
    own = names.feature[start : _span(start, pose.get("rotation")).stop]
    if "state_start" not in pose and any(one in names.state for one in own):
        return
    if any(state_places[i] != i for i in _span(state_start, state_rotation) if i < len(state_places)):
        raise UsageError(f"the sources have the state of {name!r} in different orders: list its pose for each source")


def require_alike_masks(name: str, sources: Sequence[tuple[Sequence[bool], Names]]) -> None:
    """Refuses a mixture in which, by position, one element would lose different elements of the sources' states."""
    met: dict[str | int, set[str]] = {}
    by_position = []
    for mask, names in sources:
        masked = {names.feature[i] if names.feature else i: i for i, is_masked in enumerate(mask) if is_masked}
        if not all(element in names.state for element in masked):
            pairs = {element: names.state[i] for element, i in masked.items() if i < len(names.state)}
            by_position.append((pairs, names.state))
            for element, counterpart in pairs.items():
                met.setdefault(element, set()).add(counterpart)
    for pairs, state in by_position:
        for element, counterpart in pairs.items():
            if others := met[element].intersection(state) - {counterpart}:
                raise UsageError(
                    f"element {element!r} of {name!r} would be relative to {counterpart!r} in one source, "
                    f"and to {min(others)!r} in another\n"
                    "  Give the feature and its state the same `names`, or one order, with a recipe."
                )
