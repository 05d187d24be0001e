"""What a loader does to a feature's numbers, source by source: it makes them relative, and then normalises them.

The engine does so to the batches. This settles what the options mean for each source, finds the statistics, and does
the same, or the inverse, to values from elsewhere.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robospool import _core
from robospool._errors import CorruptError, MissingError, UsageError, warn
from robospool._loading import processes
from robospool._loading.held_out import dataset_to_measure
from robospool._loading.relative_checks import Names, require_alike_masks, require_alike_pose
from robospool._loading.scaling import Scaling, Stats, entry_of, normalization_of, scaling_of
from robospool._loading.starts import Starts, counts_episodes, start_rules
from robospool._loading.stats_checks import require_relative, warn_if_relative
from robospool._loading.stats_files import GivenStats, changed_elements, for_each_source, read_stats
from robospool._options import to_json
from robospool.dataset import Dataset

_EPISODES_SAMPLED = 64


class _Layout(NamedTuple):
    """Where the sources' elements of one feature lie on the last axis of a batch."""

    names: list[str]
    places: list[list[int]]
    widths: set[int]
    """Without and with the padding of `pad_to`."""
    is_scalar: bool


def _numbers_named(dataset: Dataset, name: str) -> str:
    """The name of a feature that can be transformed, from its name or stored name."""
    features, found = dataset.features, dataset._name_of(name)
    if found is None:
        raise UsageError(f"{dataset.paths[0]} has no {name!r}; its steps have {', '.join(features)}")
    if features[found].is_camera:
        raise UsageError(f"{name!r} is a camera: normalise it on the accelerator, and move a quarter of the bytes")
    if not features[found]._is_dense_numbers:
        raise UsageError(f"{name!r} does not hold numbers of a fixed shape")
    return found


def _own_mask(name: str, mask: Any, places: list[int], widths: set[int], *, may_be_short: bool) -> list[bool]:
    if not isinstance(mask, list) or not all(isinstance(one, bool) for one in mask):
        raise UsageError(f"the mask of {name!r} is a list of True and False, not {mask!r:.60}")
    if len(mask) not in widths and not (may_be_short and len(mask) < max(widths)):
        raise UsageError(f"the mask of {name!r} has {len(mask)} entries for {min(widths)} elements")
    return [place < len(mask) and mask[place] for place in places]


class Transforms:
    def __init__(self, datasets: list[Dataset], options: Mapping[str, Any], normalize: Any, relative: Any) -> None:
        self._datasets, self._options = datasets, options
        self._layouts: dict[str, _Layout] = {}
        self._relative = self._by_source("relative", relative)
        for name, entry in (relative or {}).items():
            self._meet_states(self._canonical(name), is_shared=isinstance(entry, Mapping) and len(datasets) > 1)
        self._normalizations = [
            {name: normalization_of(name, how) for name, how in own.items()}
            for own in self._by_source("normalize", normalize)
        ]
        self._scalings: list[dict[str, Scaling]] = []

    def _canonical(self, name: str) -> str:
        return _numbers_named(self._datasets[0], name)

    def layout(self, name: str) -> _Layout:
        name = self._canonical(name)
        if name not in self._layouts:
            features = [dataset.features[_numbers_named(dataset, name)] for dataset in self._datasets]
            names: list[str] = []
            moved: list[list[int]] = [[] for _ in features]
            if len(features) == 1 or self._options.get("match_elements") != "position":
                names, moved = _core.match_elements([dataset._core for dataset in self._datasets], name)
            places = [at or list(range(one._width)) for at, one in zip(moved, features, strict=True)]
            pad_to = self._options.get("pad_to")
            spellings = (name, self._datasets[0].features[name].stored_as)
            padded = [pad_to[key] for key in spellings if isinstance(pad_to, dict) and isinstance(pad_to.get(key), int)]
            width = max(max(at, default=-1) for at in places) + 1
            is_scalar = not any(one.shape for one in features) and not padded
            self._layouts[name] = _Layout(names, places, {width, *padded}, is_scalar)
        return self._layouts[name]

    def _by_source(self, option: str, given: Any) -> list[dict[str, Any]]:
        """An entry is one for all sources, in the batches' order of elements, or a list with each one's own."""
        entries = json.loads(to_json({} if given is None else given))
        if not isinstance(entries, dict):
            raise UsageError(f"{option} is a dict with an entry for each feature, not {given!r:.60}")
        result: list[dict[str, Any]] = [{} for _ in self._datasets]
        for name, entry in entries.items():
            layout, is_each = self.layout(name), isinstance(entry, list)
            if is_each and len(entry) != len(result):
                raise UsageError(
                    f"{option} has {len(entry)} entries for {name!r}, and there are {len(result)} datasets"
                )
            for source, places in enumerate(layout.places):
                how, in_order = entry[source] if is_each else entry, list(range(len(places)))
                if isinstance(how, dict) and how.get("pose") and not is_each and places != in_order:
                    raise UsageError(f"source {source} has {name!r} in another order: list its pose for each source")
                if isinstance(how, dict) and how.get("mask") is not None:
                    at, widths = (in_order, {len(places)}) if is_each else (places, layout.widths)
                    how = how | {"mask": _own_mask(name, how["mask"], at, widths, may_be_short=option == "relative")}
                if how is not None:
                    result[source][self._canonical(name)] = how
        return result

    def _meet_states(self, name: str, *, is_shared: bool) -> None:
        """Refuses to pair elements by position against their names."""
        masks = []
        for source, (dataset, own) in enumerate(zip(self._datasets, self._relative, strict=True)):
            how = own.get(name)
            if not isinstance(how, dict) or not isinstance(how.get("to"), str):
                continue
            to = _numbers_named(dataset, how["to"])
            names = Names(*(_core.match_elements([dataset._core], one)[0] for one in (name, to)))
            masks.append((how.get("mask") or [], names))
            if is_shared and (given := how.get("pose")):
                for pose in given if isinstance(given, list) else [given]:
                    require_alike_pose(name, pose, names, self.layout(to).places[source])
        if self._options.get("match_elements") != "position":
            require_alike_masks(name, masks)

    def _measure(self, dataset: Dataset, names: list[str], relative: Mapping[str, Any], starts: Starts | None) -> Stats:
        rules = to_json({"starts": start_rules(dataset, starts if relative else None), "relative": relative})
        return _core.measure(dataset._core, names, rules, to_json(self._options), processes.ranks_here(), False)

    def _own_stats(self, source: int, starts: Starts | None, *, as_stored: bool = False) -> Stats:
        names = list(self._normalizations[source])
        if not names:
            return {}
        dataset = dataset_to_measure(self._datasets[source])
        relative = {name: rule for name, rule in self._relative[source].items() if name in names and not as_stored}
        if relative and dataset is not self._datasets[source] and counts_episodes(starts):
            raise UsageError(
                "relative values go by the training split's statistics, and its starts are not known\n"
                "  Pass stats=train_loader.stats."
            )
        return self._measure(dataset, names, relative, starts)

    def _window_length(self, source: int, name: str) -> int:
        windows, feature = self._options.get("windows"), self._datasets[source].features.get(name)
        spellings = (name, feature.stored_as if feature else name)
        found = [windows[key] for key in spellings if isinstance(windows, dict) and isinstance(windows.get(key), list)]
        return len(found[0]) if found else 1

    def _check_against_data(self, source: int, name: str, entry: Mapping[str, Any], starts: Starts | None) -> None:
        """For an entry that does not say whether it is of relative values."""
        dataset, rule = self._datasets[source], self._relative[source].get(name)
        if len(dataset) > _EPISODES_SAMPLED:
            dataset, starts = dataset.select(np.linspace(0, len(dataset) - 1, _EPISODES_SAMPLED).astype(int)), None

        def measure(how: Any) -> Mapping[str, Any]:
            return entry_of(self._measure(dataset, [name], {name: how} if how else {}, starts), name)

        if rule:
            require_relative(name, entry, rule, changed_elements(dataset, name, rule), measure)
        elif name in ("action", "actions"):
            # What openpi and lerobot would subtract. The engine refuses that where it cannot be done.
            to = next((one for one in ("observation.state", "state") if one in dataset.features), "")
            width = min(dataset.features[one]._width for one in (name, to or name))
            guess = {"to": to, "mask": [True] * width}
            # The loader itself reports damage, in its turn.
            with suppress(UsageError, CorruptError, MissingError):
                changed_elements(dataset, name, guess)
                warn_if_relative(name, entry, guess, measure)

    def _is_same_rule(self, source: int, name: str, one: Any, other: Any) -> bool:
        try:
            meanings = [
                _core.relative_meaning(self._datasets[source]._core, name, to_json(rule)) for rule in (one, other)
            ]
        except UsageError:
            return bool(one == other)
        return meanings[0] == meanings[1]

    def _scaling(self, source: int, stats: Stats, name: str, starts: Starts | None) -> Scaling:
        entry, relative = entry_of(stats, name), self._relative[source].get(name)
        shape = self._window_length(source, name) if relative else 1, len(self.layout(name).places[source])
        scaling = scaling_of(entry, name, self._normalizations[source][name], shape)
        declared = entry.get("relative")
        # Only robospool's own statistics count what is not finite, and say what they are of.
        if declared is None and "not_finite" not in entry:
            if scaling.centre.ndim == 1:
                self._check_against_data(source, name, entry, starts)
        elif bool(declared) != bool(relative) or (
            isinstance(declared, Mapping) and relative and not self._is_same_rule(source, name, declared, relative)
        ):
            theirs, ours = (f"relative by {one}" if one else "as stored" for one in (declared, relative))
            raise UsageError(
                f"stats has {name!r} {theirs}, and this loader gives it {ours}\n"
                "  Leave stats out, or measure them with the same `relative`."
            )
        return scaling

    def settle(self, given: GivenStats | Sequence[GivenStats] | None, starts: Sequence[Starts | None]) -> list[Stats]:
        """Measures or reads each source's statistics, and goes by them from now on."""
        # A loader that normalises nothing has an empty entry for each source, which another may take over.
        if given and (not isinstance(given, list) or any(given)) and not any(self._normalizations):
            warn("stats has no effect without normalize=, which names the features and their methods")
        each = [None] * len(starts) if given is None else for_each_source(given, self._datasets)
        found = []
        for source, (dataset, own) in enumerate(zip(self._datasets, each, strict=True)):
            measure, names = partial(self._own_stats, source, starts[source]), list(self._normalizations[source])
            if own is None:
                stats = measure()
            else:
                stats = read_stats(own, dataset, names, self._relative[source], partial(measure, as_stored=True))
            self._scalings.append({name: self._scaling(source, stats, name, starts[source]) for name in names})
            if "schema" not in stats:
                # They have passed, and need not be checked again by a loader that takes them over.
                rules = {name: rule for name, rule in self._relative[source].items() if name in names}
                stats = {**stats, **{name: {**stats[name], "relative": rule} for name, rule in rules.items()}}
            found.append(stats)
        return found

    def for_engine(self, source: int) -> dict[str, Any]:
        scalings = {name: [part.reshape(-1) for part in one] for name, one in self._scalings[source].items()}
        return {"scalings": scalings, "relative": self._relative[source]}

    def _own_elements(self, name: str, values: NDArray[Any], source: int) -> list[int]:
        """The positions on the last axis that hold this source's elements."""
        layout = self.layout(name)
        places = layout.places[source]
        if values.shape[-1] not in layout.widths and places != list(range(values.shape[-1])):
            raise UsageError(f"the values have {values.shape[-1]} dimensions, but {name!r} has {min(layout.widths)}")
        return places

    def _present_state(self, source: int, to: str, state: ArrayLike | None, values: NDArray[Any]) -> NDArray[Any]:
        """The source's own elements, once for each row of `values`."""
        if state is None:
            raise UsageError(f"the values are relative to {to!r}: pass the present one as state=, not normalised")
        present = np.asarray(state, np.float64)
        dataset = self._datasets[source]
        if all(to in one.features for one in self._datasets):
            present = present[..., None] if self.layout(to).is_scalar else np.atleast_1d(present)
            present = present[..., self._own_elements(to, present, source)]
        else:
            shape = dataset.features[_numbers_named(dataset, to)].shape
            present = np.atleast_1d(present) if shape else present[..., None]
            if present.shape[-1:] != (shape or (1,)):
                raise UsageError(f"state has {present.shape[-1]} dimensions, and {to!r} has the shape {shape}")
        samples = values.shape[:-1]
        # A window's positions all go by one state, so a state for each of them is a mistake.
        if present.shape[:-1] != samples[: present.ndim - 1] or present.ndim > max(values.ndim - 1, 2):
            raise UsageError(f"state must have one row for each sample of {values.shape}, and not {np.shape(state)}")
        rows = present.reshape(*present.shape[:-1], *[1] * (values.ndim - present.ndim), present.shape[-1])
        return np.broadcast_to(rows, (*samples, present.shape[-1]))

    def apply(
        self, name: str, values: ArrayLike, sources: ArrayLike | None, state: ArrayLike | None, *, undoes: bool
    ) -> NDArray[np.float32]:
        """`sources` is one number, or one for each sample."""
        name = self._canonical(name)
        if not any(name in own for own in (*self._scalings, *self._relative)):
            raise UsageError(f"{name!r} is not normalised by this loader")
        if sources is None and len(self._datasets) > 1:
            raise UsageError("a mixture needs dataset_index, to tell whose statistics to go by")
        chosen, given = np.asarray(0 if sources is None else sources), np.array(values, np.float64)
        if chosen.dtype.kind not in "iu" or not np.all((chosen >= 0) & (chosen < len(self._datasets))):
            raise UsageError(f"dataset_index must be from 0 to {len(self._datasets) - 1}")
        result = given[..., None] if self.layout(name).is_scalar or given.ndim == 0 else given
        if chosen.shape != result.shape[:-1][: chosen.ndim]:
            raise UsageError(f"dataset_index has the shape {chosen.shape}, and the values {given.shape}")
        for source in np.unique(chosen).tolist():
            places, picked = self._own_elements(name, result, source), chosen == source
            rows = result[picked]
            own = rows[..., places]
            scaling, relative = self._scalings[source].get(name), self._relative[source].get(name)
            # A state or a source for each row makes the rows samples, although there are as many as a window has.
            is_of_samples = max(np.ndim(state), chosen.ndim + 1) >= result.ndim  # type: ignore[arg-type]
            if scaling and scaling.centre.ndim == 2 and (is_of_samples or own.shape[1:][-2:] != scaling.centre.shape):
                raise UsageError(
                    f"the statistics of {name!r} are by position: give whole windows of {len(scaling.centre)}"
                )
            if scaling and undoes:
                own = own * scaling.spread + scaling.centre
            if relative:
                present = self._present_state(source, relative["to"], state, result)[picked]
                core, how = self._datasets[source]._core, to_json(relative)
                changed = _core.relative_rows(core, name, how, own.tobytes(), present.tobytes(), undoes)
                own = np.frombuffer(changed).reshape(own.shape)
            if scaling and not undoes:
                own = np.clip((own - scaling.centre) / scaling.spread, -scaling.limit, scaling.limit)
            rows[..., places] = own
            result[picked] = rows
        return given.astype(np.float32)
