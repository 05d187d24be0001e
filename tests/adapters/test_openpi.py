"""What openpi's transforms need of `create_torch_dataset` and `create_rlds_dataset`."""

import itertools
import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import robospool
from robospool.adapters.openpi import create_rlds_dataset, create_torch_dataset
from support.hf_tables import save_to_disk
from support.made_up import made_up, step_with, window

EXTERIORS = [f"observation.images.exterior_image_{number}_left" for number in (1, 2)]
WRIST = "observation.images.wrist_image_left"
TEXTS = ["language_instruction", "language_instruction_2", "language_instruction_3"]


def config_of(repo_id, **more):
    return SimpleNamespace(
        **{"repo_id": repo_id, "action_sequence_keys": ("actions",), "prompt_from_task": True} | more
    )


@pytest.mark.parametrize("format", ["lerobot", "lerobot-v2.1", "hf"])
def test_an_item_for_each_step_has_its_chunk_and_prompt(tmp_path, format):
    episodes = made_up(tmp_path / "data", [5, 2, 4], {"actions": 3, "state": 4}, ["image"], format=format)
    dataset = pickle.loads(pickle.dumps(create_torch_dataset(config_of(str(tmp_path / "data")), 4, None)))
    steps = [(episode, step) for episode in episodes for step in range(len(episode["state"]))]
    assert len(dataset) == len(steps)
    for item, (episode, step) in zip(dataset, steps, strict=True):
        np.testing.assert_array_equal(item["actions"], window(episode["actions"], step, range(4)), strict=True)
        np.testing.assert_array_equal(item["state"], episode["state"][step], strict=True)
        np.testing.assert_array_equal(item["image"], episode["image"][step].transpose(2, 0, 1), strict=True)
        assert item["actions_is_pad"].tolist() == [step + k >= len(episode["state"]) for k in range(4)]
        assert (item["prompt"], item["frame_index"]) == (episode["task"], step)
    assert dataset[-1]["prompt"] == "task 2"


def test_a_warning_names_the_trainers_line(tmp_path):
    made_up(tmp_path / "data", [5, 2], {"actions": 3})
    info = tmp_path / "data/meta/info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"total_frames": 8}))
    with pytest.warns(robospool.DataWarning, match="total_frames is 8") as heard:
        create_torch_dataset(config_of(str(tmp_path / "data")), 4, None)
    assert heard[0].filename == __file__


def test_a_repo_id_is_found_in_lerobots_folder_or_replaced_by_a_view(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_LEROBOT_HOME", str(tmp_path))
    made_up(tmp_path / "me/data", [5, 2], {"action": 3})
    config = config_of("me/data", prompt_from_task=False)
    with pytest.raises(robospool.UsageError, match="has no 'actions'"):
        create_torch_dataset(config, 4, None)
    view = robospool.open(tmp_path / "me/data", rename={"action": "actions"}, episodes=[1])
    dataset = create_torch_dataset(config, 4, None, source=view)
    assert len(dataset) == 2 and "prompt" not in dataset[0]
    with pytest.raises(robospool.MissingError, match="hf://datasets/me/other"):
        create_torch_dataset(config_of("me/other"), 4, None)


def test_items_keep_their_pictures_in_the_cache_that_is_named(tmp_path):
    [episode] = made_up(tmp_path / "data", [3], {"actions": 3}, ["image"])
    options = {"cache": tmp_path / "cache", "cache_limit": "100MB"}
    dataset = create_torch_dataset(config_of(str(tmp_path / "data")), 2, None, **options)
    for _ in range(2):
        np.testing.assert_array_equal(dataset[1]["image"], episode["image"][1].transpose(2, 0, 1))
    assert list(tmp_path.glob("cache/robospool-cache-*"))


def test_empty_prompts_get_a_warning(tmp_path, recwarn):
    source = save_to_disk(tmp_path / "data")
    config = config_of(None, action_sequence_keys=["action"])
    assert create_torch_dataset(config, 2, source=robospool.open(source, task="wave"))[0]["prompt"] == "wave"
    assert not [one for one in recwarn if "prompt" in str(one.message)]
    with pytest.warns(robospool.DataWarning, match="every prompt is empty"):
        create_torch_dataset(config, 2, source=source)


def test_held_out_splits_are_not_trained_on(tmp_path):
    made_up(tmp_path / "data", [3] * 4, {"actions": 3})
    view = robospool.open(tmp_path / "data", make_split={"train": 0.75, "val": 0.25})
    dataset = create_torch_dataset(config_of(None), 2, None, source=view)
    assert {item["prompt"] for item in dataset} == {view[number].task for number in view.splits["train"]}
    assert len(dataset) == 9


@pytest.fixture(scope="module")
def droid(tmp_path_factory):
    def label(number, episode):
        episode |= {name: [f"{name} of {number}"] * len(episode[WRIST]) for name in TEXTS}
        episode["task"] = None
        outcome = "failure" if number == 1 else "success"
        episode["metadata"] = {"file_path": f"lab/{outcome}/{number}", "recording_folderpath": f"folder{number}"}

    root = tmp_path_factory.mktemp("openpi")
    numbers = {f"action_dict.{name}": 7 for name in ("joint_position", "joint_velocity")}
    numbers |= {"observation.joint_position": 7, "observation.gripper_position": 1, "action_dict.gripper_position": 1}
    fields = {"file_path": "string", "recording_folderpath": "string"}
    how = {"format": "rlds", "change": label, "episode_features": fields}
    return root, made_up(root / "droid/1.0.1", [6, 5, 8, 4], numbers, [*EXTERIORS, WRIST], **how)


def droid_config(root, space="JOINT_POSITION", ranges=None):
    datasets = [SimpleNamespace(name="droid", version="1.0.1", weight=1.0, filter_dict_path=ranges)]
    return SimpleNamespace(rlds_data_dir=str(root), action_space=SimpleNamespace(name=space), datasets=datasets)


@pytest.mark.parametrize("space", ["JOINT_POSITION", "JOINT_VELOCITY"])
def test_droid_batches_draw_a_camera_and_an_instruction_for_successful_steps(droid, space):
    root, episodes = droid
    dataset, seen, draws = create_rlds_dataset(droid_config(root, space), 5, 6, shuffle=True), [], set()
    assert len(dataset) == 18
    for batch in itertools.islice(dataset, 15):
        assert next(iter(batch.values())).shape == (6, 5, 8) and batch["actions"].dtype == np.float32
        assert batch["observation"]["gripper_position"].shape == (6, 1)
        for i, joints in enumerate(batch["observation"]["joint_position"]):
            number, step = step_with(episodes, "observation.joint_position", joints)
            episode, row = episodes[number], {key: values[i] for key, values in batch["observation"].items()}
            actions = np.hstack([episode[f"action_dict.{space.lower()}"], episode["action_dict.gripper_position"]])
            np.testing.assert_array_equal(batch["actions"][i], window(actions, step, range(5)))
            np.testing.assert_array_equal(row["wrist_image"], episode[WRIST][step], strict=True)
            assert row["gripper_position"] == episode["observation.gripper_position"][step]
            (camera,) = [name for name in EXTERIORS if np.array_equal(row["image"], episode[name][step])]
            (text,) = [name for name in TEXTS if batch["prompt"][i] == episode[name][step].encode()]
            seen.append((number, step))
            draws.add((camera, text))
    assert sorted(seen) == sorted([(e, t) for e in (0, 2, 3) for t in range(len(episodes[e][WRIST]))] * 5)
    assert len(draws) == 6


def test_droid_samples_start_within_the_ranges_that_openpi_fetches(droid, tmp_path, install):
    root, episodes = droid
    ranges = {
        "folder0--lab/success/0": [[1, 3]],
        "folder1--lab/failure/1": [[0, 5]],
        "folder2--lab/success/2": [[6, 8]],
    }
    (tmp_path / "ranges.json").write_text(json.dumps(ranges))
    install("openpi.shared.download", maybe_download={"gs://assets/ranges.json": tmp_path / "ranges.json"}.get)
    for path in (str(tmp_path / "ranges.json"), "gs://assets/ranges.json"):
        batch = next(iter(create_rlds_dataset(droid_config(root, ranges=path), 5, 4)))
        starts = [step_with(episodes, WRIST, picture) for picture in batch["observation"]["wrist_image"]]
        assert starts == [(0, 1), (0, 2), (2, 6), (2, 7)]
    with pytest.raises(robospool.UsageError, match="than a batch of 5"):
        create_rlds_dataset(droid_config(root, ranges=path), 5, 5)
