"""`gr00t.data.dataset.factory.DatasetFactory`, for datasets of any format. GR00T's own processor follows it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import robospool
from robospool import _core
from robospool._errors import UsageError
from robospool._loading import processes
from robospool._loading.cache import SharedMemory
from robospool._options import PathLike, to_json
from robospool.adapters._samples import endless, full_batches, rows_of
from robospool.adapters._sources import feature_named, training_episodes
from robospool.adapters._stand_in import StandIn
from robospool.dataset import Dataset
from robospool.episode import Episode
from robospool.loader import Loader

_FIGURES = ("min", "max", "mean", "std", "q01", "q99")
_DEFAULT_KEYS = {
    "state": "observation.state",
    "action": "action",
    "video": "observation.images.{}",
    "annotation": "annotation.{}",
}
_ROTATIONS = {"XYZ_ROT6D": "6d", "XYZ_ROTVEC": "axis-angle"}
_BATCH_SIZE = 16
_MEMORY_PER_PROCESS, _LEAST_MEMORY = 2 << 30, 128 << 20


class _Group(NamedTuple):
    """An entry of modality.json."""

    feature: str
    elements: slice

    def cut(self, steps: NDArray[Any]) -> NDArray[np.float32]:
        return (steps[:, None] if steps.ndim == 1 else steps)[:, self.elements].astype(np.float32)


class _Source:
    """One dataset, under its embodiment's modality configs."""

    def __init__(self, dataset: Dataset, modality: Mapping[str, Any], tag: str, configs: Mapping[str, Any]) -> None:
        self.dataset, self.tag, self._modality, self._configs = dataset, tag, modality, configs
        if unknown := configs.keys() - {"video", "state", "action", "language"}:
            raise UsageError(f"{tag} has the modality {min(unknown)!r}, which robospool does not load for GR00T")
        self._groups = {
            kind: {key: self._group(kind, key) for key in configs[kind].modality_keys} if kind in configs else {}
            for kind in ("video", "state", "action")
        }
        self._text = self._text_feature(configs["language"].modality_keys)
        self._windows: dict[str, list[int]] = {}
        for kind, groups in self._groups.items():
            for feature, _ in groups.values():
                self._windows[feature] = sorted({*self._windows.get(feature, ()), *configs[kind].delta_indices})
        chunk = configs["action"].delta_indices
        self.counts = np.maximum(dataset.lengths - (max(chunk) - min(chunk)), 0)
        if not self.counts.any():
            raise UsageError(f"{dataset.paths[0]}: no episode is as long as a chunk of {tag}'s actions")

    def _entry(self, kind: str, key: str) -> tuple[str, Mapping[str, Any]]:
        entries = self._modality.get(kind, {})
        if key not in entries:
            path, known = self.dataset.paths[0], ", ".join(entries) or "none"
            raise UsageError(f"{path}: {self.tag} needs the {kind} {key!r}, and modality.json has {known}", file=path)
        return entries[key].get("original_key") or _DEFAULT_KEYS[kind].format(key), entries[key]

    def _feature(self, column: str) -> str:
        return feature_named(self.dataset, column, advice="Correct the original_key in modality.json.")

    def _group(self, kind: str, key: str) -> _Group:
        column, entry = self._entry(kind, key)
        group = _Group(self._feature(column), slice(entry.get("start"), entry.get("end")))
        shape = self.dataset.features[group.feature].shape or (1,)
        if kind != "video" and not (len(shape) == 1 and 0 <= entry["start"] < entry["end"] <= (shape[0] or 0)):
            raise UsageError(
                f"{self.dataset.paths[0]}: modality.json gives the {kind} {key!r} the elements "
                f"{entry['start']}:{entry['end']} of {group.feature}, whose shape is {list(shape)}"
            )
        return group

    def _text_feature(self, keys: Sequence[str]) -> str:
        if len(keys) != 1 or not (keys[0] == "task" or keys[0].startswith("annotation.")):
            raise UsageError(f"{self.tag} must have one language key, task or annotation.NAME, and not {list(keys)}")
        column = "task" if keys[0] == "task" else self._entry("annotation", keys[0].removeprefix("annotation."))[0]
        return "task" if column in ("task", "task_index") else self._feature(column)

    def _relative_figures(self, key: str, how: Any) -> dict[str, Any]:
        """[H, D] each, over the starts that have a whole chunk."""
        action, state = self._groups["action"][key], self._group("state", how.state_key or key)
        chunk, width = self._configs["action"].delta_indices, action.elements.stop - action.elements.start
        if chunk[0] != 0 or self._configs["state"].delta_indices[-1] != 0:
            raise UsageError(f"{self.tag}'s {key!r} is relative, so its state must end and its chunk begin at offset 0")
        rule: dict[str, Any] = {"mask": [True] * width}
        if how.type.name == "EEF":
            if how.format.name not in _ROTATIONS:
                raise UsageError(f"{self.tag}'s pose {key!r} must have the format {' or '.join(_ROTATIONS)}")
            rule = {"pose": {"start": 0, "rotation": _ROTATIONS[how.format.name]}}

        def pair(episode: Episode) -> dict[str, Any]:
            return {"chunk": action.cut(episode[action.feature]), "origin": state.cut(episode[state.feature])}

        sampling = to_json({"starts": {"rules": []}, "relative": {"chunk": rule | {"to": "origin"}}})
        options = to_json({"windows": {"chunk": chunk}})
        paired = self.dataset.map(pair)
        measured = _core.measure(paired._core, ["chunk"], sampling, options, processes.ranks_here(), True)
        return {figure: np.reshape(measured["features"]["chunk"][figure], (len(chunk), width)) for figure in _FIGURES}

    def statistics(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By modality, group and figure."""
        numbers = {kind: self._groups[kind] for kind in ("state", "action")}
        features = {group.feature for groups in numbers.values() for group in groups.values()}
        measured = robospool.stats(self.dataset, sorted(features))
        result = {
            kind: {
                key: {figure: measured[feature][figure][elements] for figure in _FIGURES}
                for key, (feature, elements) in groups.items()
            }
            for kind, groups in numbers.items()
        }
        for key, how in zip(numbers["action"], self._configs["action"].action_configs or (), strict=False):
            if how.rep.name == "RELATIVE":
                result.setdefault("relative_action", {})[key] = self._relative_figures(key, how)
        return result

    def loader(self, **options: Any) -> Loader:
        starts = {episode: [[0, count]] for episode, count in enumerate(self.counts.tolist())}
        features = [*self._windows] if self._text == "task" else [*self._windows, self._text]
        return full_batches(
            self.dataset, _BATCH_SIZE, features=features, windows=self._windows, starts=starts, **options
        )

    def _text_of(self, row: Mapping[str, Any]) -> str:
        value, tasks = row[self._text], self.dataset._description["tasks"]
        if isinstance(value, str):
            return value
        if not 0 <= value < len(tasks):
            path, episode = self.dataset.paths[0], int(row["episode_index"])
            cause = f"{self._text} is {value}, and there are {len(tasks)} tasks"
            raise robospool.CorruptError(f"{path}, episode {episode}: {cause}", file=path, episode=episode)
        return str(tasks[value])

    def _steps_of(self, row: Mapping[str, Any], kind: str) -> Iterator[tuple[str, _Group, NDArray[Any]]]:
        for key, group in self._groups[kind].items():
            places = np.searchsorted(self._windows[group.feature], self._configs[kind].delta_indices)
            yield key, group, row[group.feature][places]

    def steps(self, loader: Loader) -> Iterator[Any]:
        """A `VLAStepData` for each sample, without end."""
        from gr00t.data.embodiment_tags import EmbodimentTag
        from gr00t.data.types import VLAStepData

        for batch in endless(loader):
            for row in rows_of(batch, len(batch["task"])):
                yield VLAStepData(
                    images={key: list(steps) for key, _, steps in self._steps_of(row, "video")},
                    states={key: group.cut(steps) for key, group, steps in self._steps_of(row, "state")},
                    actions={key: group.cut(steps) for key, group, steps in self._steps_of(row, "action")},
                    text=self._text_of(row),
                    embodiment=EmbodimentTag(self.tag),
                )


def _pooled(parts: Sequence[Mapping[str, Any]], weights: Sequence[float]) -> dict[str, Any]:
    """As GR00T joins an embodiment's datasets: the mixture's moments, and the widest range and quantiles."""
    stacked = {figure: np.array([part[figure] for part in parts], np.float64) for figure in _FIGURES}
    mean = np.average(stacked["mean"], 0, weights)
    variance = np.average(stacked["std"] ** 2 + (stacked["mean"] - mean) ** 2, 0, weights)
    pooled = {"mean": mean, "std": np.sqrt(variance)}
    pooled |= {low: stacked[low].min(0) for low in ("min", "q01")}
    pooled |= {high: stacked[high].max(0) for high in ("max", "q99")}
    return {figure: pooled[figure].tolist() for figure in _FIGURES}


class MixtureDataset(StandIn):
    """An endless `IterableDataset` of what the processor makes of each sample. Ranks and workers share the samples."""

    _stands_for = "torch.utils.data.IterableDataset"

    def __init__(
        self, sources: list[_Source], weights: list[float], processor: Any, seed: int, options: Mapping[str, Any]
    ) -> None:
        self._sources, self.weights, self.processor = sources, weights, processor
        memory = max(_MEMORY_PER_PROCESS // len(sources), _LEAST_MEMORY)
        self._options = {"memory": memory, **options}
        # The loaders share one cache, since their own budgets are small.
        if options.get("cache") in (None, True):
            self._options["cache"] = SharedMemory(has_own_budget=True)
        self.reset_seed(seed)
        self._statistics: dict[str, Any] = {}
        for tag in dict.fromkeys(source.tag for source in sources):
            parts = [source.statistics() for source in sources if source.tag == tag]
            shares = [weight for source, weight in zip(sources, weights, strict=True) if source.tag == tag]
            self._statistics[tag] = {
                kind: {key: _pooled([part[kind][key] for part in parts], shares) for key in groups}
                for kind, groups in parts[0].items()
            }

    def reset_seed(self, seed: int) -> None:
        """Begins again in another order, as GR00T does when it resumes."""
        self.seed = seed
        self._loaders = [one.loader(seed=seed + i, **self._options) for i, one in enumerate(self._sources)]

    def get_dataset_statistics(self) -> dict[str, Any]:
        """By embodiment, modality, group and figure."""
        return self._statistics

    def __iter__(self) -> Iterator[Any]:
        from gr00t.data.types import MessageType

        worker = processes.current_worker()
        random = np.random.default_rng([self.seed, self._loaders[0]._rank().rank, worker.number if worker else 0])
        streams = [source.steps(loader) for source, loader in zip(self._sources, self._loaders, strict=True)]
        shares = np.divide(self.weights, sum(self.weights))
        while True:
            step = next(streams[random.choice(len(streams), p=shares)])
            yield self.processor([{"type": MessageType.EPISODE_STEP.value, "content": step}])


class DatasetFactory:
    """Reads the datasets of GR00T's config, and writes nothing into them. `dataset_paths` may also hold a `Dataset`.

    Args:
        modality: A modality.json, or its content, for the datasets that have none.
        options: For each dataset's `Loader`, such as shuffle="block".
    """

    def __init__(self, config: Any, *, modality: PathLike | Mapping[str, Any] | None = None, **options: Any) -> None:
        self.config, self._options = config, options
        self._modality = modality if isinstance(modality, Mapping | None) else json.loads(Path(modality).read_bytes())

    def _source(self, path: Any, tag: str) -> _Source:
        dataset = training_episodes(path)
        stored = dataset._core.metadata_file("meta/modality.json")
        modality = json.loads(stored) if stored else self._modality
        if modality is None:
            advice = "Give one as DatasetFactory(config, modality=FILE), or convert the dataset with --to groot."
            raise UsageError(f"{dataset.paths[0]} has no meta/modality.json\n  {advice}", advice=advice)
        return _Source(dataset, modality, tag, self.config.data.modality_configs[tag])

    def build(self, processor: Any) -> tuple[MixtureDataset, None]:
        """The training set, and no evaluation set. It measures the datasets and gives the processor the statistics."""
        data, sources, weights = self.config.data, [], []
        if self.config.training.eval_strategy != "no":
            raise UsageError('there is no evaluation set, so eval_strategy must be "no"')
        for spec in data.datasets:
            if getattr(spec, "include_splits", None) or getattr(spec, "exclude_splits", None):
                raise UsageError("choose splits by putting robospool.open(path, split=...) in dataset_paths")
            members = [self._source(path, spec.embodiment_tag) for path in spec.dataset_paths]
            sizes = [int(member.counts.sum()) for member in members]
            sources += members
            weights += [spec.mix_ratio * size / sum(sizes) for size in sizes]
        dataset = MixtureDataset(sources, weights, processor, data.seed, self._options)
        processor.set_statistics(dataset.get_dataset_statistics(), override=data.override_pretraining_statistics)
        return dataset, None
