"""What OpenVLA's and Octo's pipelines have in common: their datasets, statistics and normalisation."""

import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import robospool
from robospool._errors import UsageError
from robospool._held_out import dataset_to_measure
from robospool._mixture_weights import FOLDERS, MIXTURES
from robospool._options import PathLike
from robospool.adapters._samples import full_batches
from robospool.dataset import Dataset
from robospool.loader import Batch, Loader

Mix: TypeAlias = str | Mapping[str, Dataset | tuple[Dataset, float]]
Statistics: TypeAlias = dict[str, Any]
"""One dataset's entry of dataset_statistics.json, in arrays."""

STATE = "observation.state"
FEATURES = {"action": "action", "proprio": STATE}
_EPSILON = 1e-8


class Member(NamedTuple):
    name: str
    dataset: Dataset
    weight: float
    whole: Dataset | None
    """With all its splits, if it was found by name."""


def camera(view: str) -> str:
    return f"observation.images.{view}"


def members_of(root: PathLike | None, mix: Mix, split_among: Callable[[Collection[str]], str]) -> list[Member]:
    """Datasets that are given open are taken as they are, and their weights are shares."""
    if not isinstance(mix, str):
        pairs = {name: (one, one.lengths.sum()) if isinstance(one, Dataset) else one for name, one in mix.items()}
        return [Member(name, dataset, float(weight), None) for name, (dataset, weight) in pairs.items()]
    if root is None:
        raise UsageError(f"give the folder that holds {mix}")
    factors, members = MIXTURES.get(mix, {mix: 1}), []
    for name, (whole, share) in zip(factors, robospool.mixture(factors, root, split=None), strict=True):
        # The trainers name a dataset as its folder, and not always alike.
        folder = os.path.basename(whole.paths[0])
        dataset = robospool.open(whole, split=split_among(whole.splits))
        members.append(Member(folder if folder in FOLDERS.get(name, ()) else name, dataset, share, whole))
    return members


def labelled(member: Member) -> Member:
    """Without the episodes that have no instruction at any step. The weight stays, as it does in the trainers."""
    kept = np.array([any(tasks) for tasks in member.dataset._core.episode_tasks(member.dataset._threads)])
    if not kept.any():
        raise UsageError(f"{member.dataset.paths[0]}: no episode has an instruction\n  Open it with task=.")
    return member if kept.all() else member._replace(dataset=member.dataset.select(kept))


def _in_arrays(tree: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _in_arrays(value) if isinstance(value, Mapping) else np.array(value) for key, value in tree.items()}


def _measured(member: Member, consumer: str, has_state: bool) -> Mapping[str, Any]:
    dataset = member.whole or dataset_to_measure(member.dataset)
    exported = robospool.export_stats(dataset, consumer, split="all", state=STATE if has_state else "none")
    return exported if "action" in exported else next(iter(exported.values()))


def statistics_of(
    members: Sequence[Member], given: PathLike | Mapping[str, Any] | None, consumer: str, has_state: bool
) -> dict[str, Statistics]:
    """By name. Those given may also be one dataset's entry alone."""
    if given is None:
        return {member.name: _in_arrays(_measured(member, consumer, has_state)) for member in members}
    table = given if isinstance(given, Mapping) else json.loads(Path(given).read_bytes())
    table = {members[0].name: table} if "action" in table and len(members) == 1 else table
    for name, dataset, *_ in members:
        if name not in table:
            raise UsageError(f"dataset_statistics has no entry for {name!r}, only {', '.join(table)}")
        for key in ["action", "proprio"] if has_state else ["action"]:
            shape, feature = np.shape(table[name].get(key, {}).get("mean", ())), dataset.features.get(FEATURES[key])
            if feature and shape != feature.shape:
                raise UsageError(f"{name}'s {key} has the shape {feature.shape}, and its statistics {shape}")
        if "mask" not in table[name]["action"]:
            raise UsageError(f"dataset_statistics must have a mask in {name}'s action, to tell what is normalised")
    return {member.name: _in_arrays(table[member.name]) for member in members}


def scaled(values: NDArray[Any], figures: Mapping[str, Any], bounds: tuple[str, str] | None) -> NDArray[Any]:
    """By mean and deviation, or from two bounds to -1 and 1 and clipped.

    The trainers' own inverse undoes this. It differs from the Loader's `normalize` where the bounds (nearly) meet.
    """
    if bounds is None:
        result = (values - figures["mean"]) / (figures["std"] + _EPSILON)
    else:
        low, high = figures[bounds[0]], figures[bounds[1]]
        result = np.clip(2 * (values - low) / (high - low + _EPSILON) - 1, -1, 1)
    return np.where(figures.get("mask", True), result, values)


def normalized(
    values: NDArray[Any],
    batch: Batch,
    by_source: Sequence[Mapping[str, Any]],
    scale: Callable[[NDArray[Any], Mapping[str, Any]], NDArray[Any]],
) -> NDArray[np.float32]:
    """Each sample by its source's figures. The zeros that pad a narrower source stay."""
    result = values.astype(np.float32)
    for source in np.unique(batch["dataset_index"]).tolist():
        own = batch["dataset_index"] == source, ..., slice(len(by_source[source]["mean"]))
        result[own] = scale(result[own], by_source[source])
    return result


def loader_of(members: Sequence[Member], batch_size: int, **options: Any) -> Loader:
    sources = [(member.dataset, member.weight) for member in members]
    return full_batches(sources, batch_size, match_elements="position", **options)
