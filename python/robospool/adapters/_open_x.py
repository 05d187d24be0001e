"""What OpenVLA's and Octo's pipelines have in common: their datasets, statistics and normalisation."""

import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import robospool
from robospool._errors import UsageError, warn
from robospool._loading.held_out import dataset_to_measure
from robospool._mixture_weights import FOLDERS, MIXTURES
from robospool._options import PathLike
from robospool.adapters._samples import full_batches
from robospool.dataset import Dataset
from robospool.loader import Loader

Mix: TypeAlias = str | Mapping[str, Dataset | tuple[Dataset, float]]
SplitRule: TypeAlias = Callable[[Collection[str]], str]
Statistics: TypeAlias = dict[str, Any]
"""One dataset's entry of dataset_statistics.json, in arrays."""

STATE = "observation.state"
FEATURES = {"action": "action", "proprio": STATE}
_EPSILON = 1e-8
_STANDARD_MASK = [True] * 6 + [False]


class Member(NamedTuple):
    name: str
    dataset: Dataset
    weight: float
    whole: Dataset | None
    """With all its splits, if it was found by name."""


def camera(view: str) -> str:
    return f"observation.images.{view}"


def warn_of_black_views(members: Sequence[Member], views: Collection[str]) -> None:
    """A view without a camera is black. That is likely a slip where the user's own dataset has a camera to spare."""
    wanted = list(map(camera, views))
    for member in members:
        absent = [name for name in wanted if name not in member.dataset.cameras]
        spare = [name for name in member.dataset.cameras if name not in wanted]
        if member.whole is None and absent and spare:
            warn(
                f"{member.name} has no {' or '.join(absent)}, so the trainer gets black pictures in its place, and "
                f"does not see {', '.join(spare)}. Open the dataset with rename=, or with drop= if that is meant"
            )


def _own_member(name: str, given: Dataset | tuple[Dataset, float], split_among: SplitRule, train: bool) -> Member:
    dataset, share = (given, None) if isinstance(given, Dataset) else given
    if len(dataset.splits) > 1:
        dataset = robospool.open(dataset, split=split_among(dataset.splits))
    elif not train and "train" in dataset.splits:
        raise UsageError(
            f"{name} has only training episodes, so train=False would validate on them\n"
            '  Open it with make_split="val=5%", and pass that for training too.'
        )
    return Member(name, dataset, float(dataset.lengths.sum() if share is None else share), None)


def members_of(root: PathLike | None, mix: Mix, split_among: SplitRule, train: bool) -> list[Member]:
    """The weights of datasets that are given open are shares."""
    if not isinstance(mix, str):
        return [_own_member(name, given, split_among, train) for name, given in mix.items()]
    if root is None:
        raise UsageError(f"give the folder that holds {mix}")
    factors, members = MIXTURES.get(mix, {mix: 1}), []
    for name, (whole, share) in zip(factors, robospool.mixture(factors, root, split=None), strict=True):
        # The trainers name a mixture's dataset as its folder, and not always alike.
        folder = os.path.basename(whole.paths[0]) if mix in MIXTURES else name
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


def _measured(member: Member, has_state: bool, consumer: str) -> Mapping[str, Any]:
    dataset = member.whole or dataset_to_measure(member.dataset)
    mask = _STANDARD_MASK if member.whole else None
    exported = robospool.export_stats(dataset, consumer, split="all", state=STATE if has_state else "none", mask=mask)
    return exported if "action" in exported else next(iter(exported.values()))


def _given(member: Member, has_state: bool, table: Mapping[str, Any]) -> Mapping[str, Any]:
    if (entry := table.get(member.name)) is None:
        raise UsageError(f"dataset_statistics has no entry for {member.name!r}, only {', '.join(table)}")
    for key in ["action", "proprio"] if has_state else ["action"]:
        shape, feature = np.shape(entry.get(key, {}).get("mean", ())), member.dataset.features.get(FEATURES[key])
        if feature and shape != feature.shape:
            raise UsageError(f"{member.name}'s {key} has the shape {feature.shape}, and its statistics {shape}")
    # The files that the trainers leave in a dataset's folder have no mask.
    if "mask" not in entry["action"] and not member.whole:
        raise UsageError(f"dataset_statistics must have a mask in {member.name}'s action, to tell what is normalised")
    return {**entry, "action": {"mask": _STANDARD_MASK, **entry["action"]}}


def statistics_of(
    members: Sequence[Member], given: PathLike | Mapping[str, Any] | None, consumer: str, has_state: bool
) -> dict[str, Statistics]:
    """By name. Those given may also be a lone dataset's entry."""
    if given is None:
        return {member.name: _in_arrays(_measured(member, has_state, consumer)) for member in members}
    table = given if isinstance(given, Mapping) else json.loads(Path(given).read_bytes())
    table = {members[0].name: table} if "action" in table and len(members) == 1 else table
    return {member.name: _in_arrays(_given(member, has_state, table)) for member in members}


def loader_of(
    members: Sequence[Member],
    batch_size: int,
    statistics: Mapping[str, Statistics],
    how: Mapping[str, Any],
    **options: Any,
) -> Loader:
    """It normalises the action, and the state if that is among `features`, as `how` says."""
    keys = {name: key for key, name in FEATURES.items() if name in options["features"]}
    return full_batches(
        [(member.dataset, member.weight) for member in members],
        batch_size,
        normalize=dict.fromkeys(keys, {"epsilon": _EPSILON, **how}),
        stats=[
            {name: statistics[one.name][key] | {"relative": False} for name, key in keys.items()} for one in members
        ],
        match_elements="position",
        **options,
    )
