"""The reference datasets, whose every value and picture says which step it belongs to."""

import numpy as np
import pytest

import robospool
from robospool import Loader, UsageError
from support.loading import MODES, joined, read_in_order, small_buffers, steps_in

# The lengths, the episode whose content each has, and the feature whose first number is 100 * episode + step.
REFERENCES = {
    "rlds/droid_like": ([12, 7, 20, 1, 15, 9, 16], None, "action"),
    "rlds/toto_like": ([10, 14, 6, 11, 8], None, "action.world_vector"),
    "lerobot/ur5e_v30": ([23, 31, 12, 40, 17, 26], None, "action"),
    "lerobot/mixed_v30": ([10, 15, 7], None, "action"),
    "lerobot/so100_v21": ([14, 21, 9], None, "action"),
    "hf/frames_like": ([6, 4, 7, 3, 4, 6], [0, 1, 2, 3, 1, 0], "action"),
    "hf/hub_parquet": ([6, 9, 5], None, "action"),
    "hf/tactile_like": ([12, 8, 15], None, "observation.tactile"),
}


def code_in_row(pictures, row):
    """The top two of a picture's four rows spell its episode and step in eight cells each."""
    _, height, width, _ = pictures.shape
    cells = pictures[:, (2 * row + 1) * height // 8, (2 * np.arange(8) + 1) * width // 16, 0]
    return np.packbits(cells > (128 if pictures.dtype == np.uint8 else 1750), axis=1)[:, 0]


@pytest.mark.parametrize("shuffle", MODES)
@pytest.mark.parametrize("name", REFERENCES)
def test_every_step_comes_once_with_its_own_pictures(reference, name, shuffle):
    lengths, contents, feature = REFERENCES[name]
    dataset = robospool.open(reference / name, split="train")
    rows = joined(Loader(dataset, 7, **small_buffers(shuffle)))
    assert sorted(steps_in([rows])) == [(e, t) for e, length in enumerate(lengths) for t in range(length)]
    episodes, steps = np.array(contents or range(len(lengths)))[rows["episode_index"]], rows["frame_index"]
    np.testing.assert_array_equal(rows[feature].reshape(len(steps), -1)[:, 0], 100 * episodes + steps)
    for camera in dataset.cameras:
        np.testing.assert_array_equal(code_in_row(rows[camera], 0), episodes, err_msg=camera)
        np.testing.assert_array_equal(code_in_row(rows[camera], 1), steps, err_msg=camera)
        np.testing.assert_array_equal(rows[camera], read_in_order(dataset, camera, rows), err_msg=camera)


def test_every_kind_of_feature_is_loaded(reference):
    dataset = robospool.open(reference / "rlds/every_feature", split="train")
    with pytest.raises(UsageError, match=r"any_size.*\n.*resize="):
        list(Loader(dataset, 8))
    rows = joined(Loader(dataset, 3, resize=(32, 48), layout="CHW"))
    assert len(rows["task"]) == 8
    for i, (episode, step) in enumerate(steps_in([rows])):
        for name in set(dataset.features) - {"observation.images.any_size"}:
            expected = dataset[episode][name, step]
            np.testing.assert_equal(rows[name][i], expected.transpose(2, 0, 1) if name in dataset.cameras else expected)
