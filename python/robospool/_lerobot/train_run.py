"""One run of lerobot's trainer, with robospool at the seams where it opens its data and saves its settings."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, list_repo_files
from lerobot.configs import parser
from lerobot.configs.train import TRAIN_CONFIG_NAME, TrainPipelineConfig
from lerobot.datasets import EpisodeAwareSampler, factory
from lerobot.scripts import lerobot_train
from lerobot.utils.constants import PRETRAINED_MODEL_DIR
from lerobot.utils.hub import find_latest_hub_checkpoint
from safetensors.torch import load_file

from robospool._errors import UsageError, warn
from robospool._lerobot.location import locate
from robospool._lerobot.metadata import Metadata, open_view
from robospool._lerobot.mixture import Part, WeightedSampler, entries_of
from robospool._lerobot.train_record import (
    FILE_NAME,
    Record,
    differences,
    differences_from_normalizer,
    facts_of,
    portable,
    read_record,
    write_record,
)
from robospool._loading import cache
from robospool.dataset import Dataset, open_for
from robospool.lerobot import LeRobotDataset

MIXTURE_NAME = "mixture"
"""What lerobot, which must have a --dataset.repo_id, is given for a mixture."""
# They say how to read, and nothing of what is read.
_RESOURCES = ("threads", "memory", "cache_dir")


@contextmanager
def _replaced(owner: Any, **members: Any) -> Iterator[None]:
    with ExitStack() as undo:
        for name, value in members.items():
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def _record_on_hub(repo_id: str) -> Record | None:
    """Beside the configuration that lerobot takes: the repository's own, else that of its last checkpoint."""
    files = list_repo_files(repo_id)
    folder = "" if TRAIN_CONFIG_NAME in files else f"{find_latest_hub_checkpoint(repo_id)}/{PRETRAINED_MODEL_DIR}/"
    return read_record(Path(hf_hub_download(repo_id, folder + FILE_NAME))) if folder + FILE_NAME in files else None


def _earlier_record(config: Any) -> Record | None:
    """Of the run that this one resumes, or takes its settings from."""
    if config.checkpoint_path is not None:
        return read_record(config.checkpoint_path / PRETRAINED_MODEL_DIR / FILE_NAME)
    if not (given := parser.parse_arg("config_path")):
        return None
    path = Path(given)
    if path.is_file():
        return read_record(path.with_name(FILE_NAME)) if path.name == TRAIN_CONFIG_NAME else None
    return read_record(path / FILE_NAME) if path.is_dir() else _record_on_hub(given)


def _normalizer_state(checkpoint: Path) -> dict[str, Any]:
    files = (checkpoint / PRETRAINED_MODEL_DIR).glob("*preprocessor*_normalizer_processor.safetensors")
    return {name: tensor.double().numpy() for file in files for name, tensor in load_file(file).items()}


def _open_mixture(entries: list[dict[str, Any]], shared: Mapping[str, Any]) -> tuple[list[Dataset], list[float]]:
    """The sources and their shares, in the order that a merge gives them: by the names of their splits."""
    by_split: dict[str, list[tuple[Dataset, float]]] = {}
    total = sum(entry["weight"] for entry in entries)
    for entry in entries:
        options = {**shared, **entry}
        share = options.pop("weight") / total
        source = open_view(locate(options.pop("path"), None, options.pop("revision", None), None).path, options)
        if not source.lengths.sum():
            raise UsageError(f"{entry['path']} gives the mixture no step")
        by_split.setdefault(next(iter(source.splits)), []).append((source, share))
    pairs = [pair for some in by_split.values() for pair in some]
    return [source for source, _ in pairs], [share for _, share in pairs]


def _tell_of_unfit_features(meta: Metadata) -> None:
    """A policy that cannot take them fails in its first step, with an error that names no cause. Some policies can."""
    for name in ("action", "observation.state"):
        if name not in meta.features:
            warn(f"there is no {name}, which most policies need; --robospool.rename or a recipe can supply it")
    for name in meta.camera_keys:
        if meta.features[name]["shape"][-1] != 3:
            warn(f"{name} is not RGB, as most policies need of every camera; --robospool.drop={name} leaves it out")


class Run:
    """`given` are the command line's options, which take the place of a checkpoint's one by one.

    With `are_all` they take the place of them all. With `allows_other_data` a resumed run's data may have changed.
    """

    def __init__(self, given: Mapping[str, Any], *, are_all: bool, allows_other_data: bool) -> None:
        # The cache belongs to the machine, so no checkpoint keeps it.
        self._caching = {name: given[name] for name in cache.OPTIONS if name in given}
        self._given = portable({name: value for name, value in given.items() if name not in self._caching})
        if given.get("mixture") is not None:
            self._given["mixture"] = [portable(entry) for entry in entries_of(given["mixture"])]
        self._are_all, self._allows_other_data = are_all, allows_other_data
        self._record: Record | None = None
        self._parts: list[Part] = []
        self._submit = lerobot_train.submit_to_hf
        self._save_config = TrainPipelineConfig._save_pretrained

    def train(self) -> None:
        def save_config(config: Any, folder: Path) -> None:
            # First, so that no checkpoint is without it. lerobot saves this with every copy of the weights.
            if self._record is not None:
                write_record(folder, self._record)
            self._save_config(config, folder)

        seams = {
            "make_train_eval_datasets": self._make_datasets,
            "EpisodeAwareSampler": self._make_sampler,
            "submit_to_hf": self._submit_job,
        }
        with _replaced(lerobot_train, **seams), _replaced(TrainPipelineConfig, _save_pretrained=save_config):
            lerobot_train.main()

    def _options(self, earlier: Record | None) -> dict[str, Any]:
        kept = {} if earlier is None or self._are_all else earlier.options
        return {name: value for name, value in (kept | self._given).items() if value is not None}

    def _submit_job(self, config: Any) -> Any:
        if options := self._options(_earlier_record(config)):
            raise UsageError(
                f"lerobot's remote jobs run without robospool, and so without its options {', '.join(options)}\n"
                "  Convert the dataset with them, and train on the result."
            )
        return self._submit(config)

    def _open(self, config: Any, options: dict[str, Any]) -> tuple[list[Dataset], Metadata]:
        """The sources, and the description of them as one."""
        where = config.repo_id, config.root, config.revision, config.subfolder
        shared = {name: value for name, value in options.items() if name != "mixture"}
        if "mixture" not in options:
            found = locate(*where)
            source = open_view(found.path, shared)
            self._parts = [Part.whole(source)]
            return [source], Metadata(config.repo_id, source, found.revision)
        if where != (MIXTURE_NAME, None, None, None):
            raise UsageError(
                "a mixture names all its sources: leave out --dataset.repo_id, root, revision and subfolder"
            )
        sources, shares = _open_mixture(entries_of(options["mixture"]), shared)
        ends = accumulate(map(len, sources))
        self._parts = [
            Part(source.paths[0], range(end - len(source), end), share)
            for source, end, share in zip(sources, ends, shares, strict=True)
        ]
        reading = {name: shared.get(name) for name in _RESOURCES}
        merged = open_for("lerobot", sources, reading | {"merge_splits": True})
        return sources, Metadata(MIXTURE_NAME, merged, parts=self._parts)

    def _make_datasets(self, config: Any) -> Any:
        earlier = _earlier_record(config)
        resumes = config.checkpoint_path is not None
        if resumes and earlier is None and not self._are_all and self._given.keys() <= set(_RESOURCES):
            raise UsageError(
                f"{config.checkpoint_path} does not record the options of robospool-train that it was trained with\n"
                "  Give its --robospool flags again, or --robospool.options=none if it had none."
            )
        options = self._options(earlier)
        logging.info("robospool's options: %s", options)
        sources, meta = self._open(config.dataset, options)
        _tell_of_unfit_features(meta)
        tasks = list(meta.episodes["tasks"])
        facts = [
            facts_of(source, part.share, tasks[part.episodes.start : part.episodes.stop])
            for source, part in zip(sources, self._parts, strict=True)
        ]
        self._record = Record(options, facts)
        if resumes and earlier is not None:
            self._require_same_data(differences(earlier, self._record))
        elif resumes:
            saved = _normalizer_state(config.checkpoint_path)
            self._require_same_data(differences_from_normalizer(saved, meta.stats, meta.total_frames))
            warn("the checkpoint does not record its options, so the run goes on with those that are given now")

        # lerobot's factory does the rest: windows, transforms, ImageNet's statistics and the held-out episodes.
        with _replaced(
            factory,
            LeRobotDataset=lambda _, **keywords: LeRobotDataset(meta, **keywords, **self._caching),
            load_dataset_metadata=lambda _, **keywords: meta,
        ):
            return factory.make_train_eval_datasets(config)

    def _require_same_data(self, found: list[str]) -> None:
        if not found:
            return
        message = "\n    ".join(["the checkpoint was trained on other data:", *found])
        if not self._allows_other_data:
            raise UsageError(f"{message}\n  To go on with this data all the same, add --robospool.other_data=true.")
        warn(message)

    def _make_sampler(self, *arguments: Any, shuffle: bool = False, **keywords: Any) -> Any:
        # Held-out episodes are gone through in order, each step once.
        if len(self._parts) == 1 or not shuffle:
            return EpisodeAwareSampler(*arguments, shuffle=shuffle, **keywords)
        return WeightedSampler(self._parts, *arguments, **keywords)
