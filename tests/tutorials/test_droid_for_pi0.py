import json
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from support.made_up import window
from support.plain_readers import assert_alike, rlds_episodes
from support.tutorial import Tutorial

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

TEXTS = ["language_instruction", "language_instruction_2", "language_instruction_3"]


def joints(episode, group):
    return np.c_[episode[f"{group}/joint_position"], episode[f"{group}/gripper_position"]]


def chunk(episode, step):
    return window(joints(episode, "action_dict"), step, range(16))


def relative_chunk(episode, step):
    return chunk(episode, step) - joints(episode, "observation")[step] * ([1] * 7 + [0])


def letterboxed(picture):
    return np.pad(PIL.Image.fromarray(picture).resize((224, 126), PIL.Image.BILINEAR), [(49, 49), (0, 0), (0, 0)])


def started(folder):
    tutorial = Tutorial("droid-for-pi0", folder)
    tutorial.text("gsutil")
    tutorial.shell("robospool sample")
    stored = rlds_episodes(folder / "data/droid/1.0.1")
    episodes = [episode for episode in stored if "success" in episode["episode_metadata/file_path"]]
    assert 1 < len(episodes) < len(stored)
    return tutorial, stored, episodes


def test_batches_are_those_of_openpi(tmp_path):
    tutorial, stored, episodes = started(tmp_path)
    keys = ["{episode_metadata/recording_folderpath}--{episode_metadata/file_path}".format_map(one) for one in stored]
    ranges = {key: [[2, 9], [20, len(one["action"])]] for key, one in zip(keys, stored, strict=True)}
    (tmp_path / "ranges.json").write_text(json.dumps(ranges))
    starts = [(n, step) for n, one in enumerate(episodes) for step in [*range(2, 9), *range(20, len(one["action"]))]]

    tutorial.shell("robospool index")
    tutorial.shell("--export openpi")
    every = {
        "state": np.array([joints(episodes[n], "observation")[step] for n, step in starts], float),
        "actions": np.concatenate([relative_chunk(episodes[n], step) for n, step in starts]),
    }
    exported = json.loads((tmp_path / "norm_stats.json").read_text())["norm_stats"]
    for name, values in every.items():
        expected = [values.mean(0), values.std(0), *np.percentile(values, [1, 99], axis=0)]
        np.testing.assert_allclose([exported[name][key] for key in ("mean", "std", "q01", "q99")], expected, atol=1e-6)

    def assert_normalised(found, values, name):
        expected = (values - every[name].mean(0)) / (every[name].std(0) + 1e-6)
        np.testing.assert_allclose(found[..., :8], expected, atol=1e-3)
        assert found.shape[-1] == 32 and not found[..., 8:].any()

    batch = tutorial.python("robospool.Loader")["batch"]
    commands = tutorial.python("denormalize")["commands"]
    assert len(commands) == 32 and set(batch["image_choice"]) == {0, 1}
    for row, (number, step) in enumerate(zip(batch["episode_index"], batch["frame_index"], strict=True)):
        assert (number, step) in starts
        episode = episodes[number]
        assert_normalised(batch["observation.state"][row], joints(episode, "observation")[step], "state")
        assert_normalised(batch["action"][row], relative_chunk(episode, step), "actions")
        np.testing.assert_allclose(commands[row], chunk(episode, step), atol=1e-5)
        exterior = f"exterior_image_{batch['image_choice'][row] + 1}_left"
        for key, camera in {"image": exterior, "observation.images.wrist_image_left": "wrist_image_left"}.items():
            assert_alike(batch[key][row], letterboxed(episode[f"observation/{camera}"][step]), 2)
        assert batch["task"][row] == episode[TEXTS[batch["task_choice"][row]]][step]

    source = SimpleNamespace(name="droid", version="1.0.1", weight=1.0, filter_dict_path=str(tmp_path / "ranges.json"))
    space = SimpleNamespace(name="JOINT_POSITION")
    config = SimpleNamespace(rlds_data_dir=str(tmp_path / "data"), action_space=space, datasets=[source])
    dataset = tutorial.python("create_rlds_dataset")["create_rlds_dataset"](config, 16, len(starts))
    np.testing.assert_array_equal(next(iter(dataset))["actions"], [chunk(episodes[n], step) for n, step in starts])

    assert tutorial.arguments("scripts/train.py")[3] == "pi0_fast_full_droid_finetune"
    assert tutorial.is_finished


def test_it_can_be_tried_without_the_ranges(tmp_path):
    tutorial, _, episodes = started(tmp_path)
    tutorial.blocks = [block.replace("ranges.json", "moving") for block in tutorial.blocks]
    tutorial.shell("robospool index")
    tutorial.shell("--export openpi")
    batch = tutorial.python("robospool.Loader")["batch"]
    expected = [chunk(episodes[n], step) for n, step in zip(batch["episode_index"], batch["frame_index"], strict=True)]
    np.testing.assert_allclose(tutorial.python("denormalize")["commands"], expected, atol=1e-5)
