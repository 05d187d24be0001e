"""OpenVLA-OFT's `prismatic.vla.datasets.RLDSDataset`, for datasets of any format."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from robospool._errors import UsageError
from robospool._options import PathLike
from robospool.adapters import _open_x
from robospool.adapters._open_x import STATE, Member, Mix
from robospool.adapters._samples import as_bytes, endless, rows_of
from robospool.adapters._stand_in import StandIn
from robospool.episode import Episode
from robospool.loader import Batch

_NORMALIZATIONS: dict[str, dict[str, Any]] = {
    "normal": {"method": "mean_std"},
    "bounds": {"method": "min_max", "clip": True, "zero_constant": True},
    "bounds_q99": {"method": "quantile", "clip": True, "zero_constant": True},
}
_AUGMENT = {"crop_area": 0.9, "brightness_shift": 0.2, "contrast": 0.2, "saturation": 0.2, "hue": 0.05}
_BATCH_SIZE = 16
_FILLER = 6


def _without_filler(episode: Episode) -> dict[str, Any]:
    return {STATE: np.delete(episode[STATE], _FILLER, axis=1)}


def _narrowed(member: Member, width: int) -> Member:
    """OFT's states of Bridge and LIBERO lack the zero that the standard step has before the gripper."""
    whole = member.whole
    if whole is None or whole.features[STATE].shape != (width + 1,) or whole[0][STATE][:, _FILLER].any():
        return member
    return member._replace(dataset=member.dataset.map(_without_filler), whole=whole.map(_without_filler))


class RLDSDataset(StandIn):
    """An `IterableDataset` of `batch_transform(sample)`. Ranks get different samples.

    The arguments up to `image_aug` are OFT's, and so are the constants that it reads from `prismatic.vla.constants`.

    Args:
        data_mix: The name of an Open X mixture, or of a dataset's folder in `data_root_dir`. Or {name: dataset} or
            {name: (dataset, share)}, whose features are named as the recipe openx names them.
        shuffle_buffer_size: The samples in a pass of validation. Training has no end, and is shuffled without a buffer.
        dataset_statistics: A dataset_statistics.json or its content, to spare measuring the datasets.
        options: For the `Loader`, such as seed and threads.
    """

    _stands_for = "torch.utils.data.IterableDataset"

    def __init__(
        self,
        data_root_dir: PathLike | None,
        data_mix: Mix,
        batch_transform: Callable[[dict[str, Any]], Any],
        resize_resolution: Sequence[int],
        shuffle_buffer_size: int = 256_000,
        train: bool = True,
        image_aug: bool = False,
        *,
        dataset_statistics: PathLike | Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        from prismatic.vla import constants

        self.batch_transform, self._size = batch_transform, tuple(resize_resolution)
        self._limit = None if train else shuffle_buffer_size
        members = _open_x.members_of(data_root_dir, data_mix, lambda _: "train" if train else "val", train)
        members = [_narrowed(member, constants.PROPRIO_DIM) for member in members]
        for name, dataset, *_ in members:
            if "action" not in dataset.features:
                raise UsageError(f"{name} has no feature named action: open the dataset with rename= or recipe=")
            if (shape := dataset.features["action"].shape) != (constants.ACTION_DIM,):
                raise UsageError(f"ACTION_DIM is {constants.ACTION_DIM}, and {name}'s action has the shape {shape}")
        self.dataset_statistics = _open_x.statistics_of(members, dataset_statistics, "openvla", has_state=True)
        self._names = as_bytes(self.dataset_statistics)

        cameras = {camera for member in members for camera in member.dataset.cameras}
        arms = [view for view in ("left_wrist", "right_wrist") if _open_x.camera(view) in cameras]
        self._views = ["primary", *(arms or ["wrist"])]
        present = [camera for camera in map(_open_x.camera, self._views) if camera in cameras]
        if not present:
            raise UsageError(f"no camera is named {_open_x.camera('primary')}: open the dataset with rename=")
        _open_x.warn_of_black_views(members, self._views)
        self.loader = _open_x.loader_of(
            [_open_x.labelled(member) for member in members],
            _BATCH_SIZE,
            self.dataset_statistics,
            _NORMALIZATIONS[constants.ACTION_PROPRIO_NORMALIZATION_TYPE],
            features=["action", STATE, *present],
            windows={"action": range(constants.NUM_ACTIONS_CHUNK)},
            starts="whole_windows",
            resize=self._size,
            **{"augment": {"*": _AUGMENT} if train and image_aug else None, **options},
        )

    def _arranged(self, batch: Batch) -> dict[str, Any]:
        black = np.zeros((len(batch["task"]), *self._size, 3), np.uint8)
        observation = {f"image_{view}": batch.get(_open_x.camera(view), black) for view in self._views}
        observation |= {"proprio": batch[STATE], "timestep": batch["frame_index"].astype(np.int32)}
        return {
            "observation": {key: values[:, None] for key, values in observation.items()},
            "task": {"language_instruction": as_bytes(batch["task"])},
            "action": batch["action"],
            "dataset_name": self._names[batch["dataset_index"]],
        }

    def __iter__(self) -> Iterator[Any]:
        samples = (row for batch in endless(self.loader) for row in rows_of(self._arranged(batch), len(batch["task"])))
        return map(self.batch_transform, itertools.islice(samples, self._limit))

    def __len__(self) -> int:
        """The steps of the datasets, in all splits."""
        return sum(int(one["num_transitions"]) for one in self.dataset_statistics.values())
