"""The tutorials' steps that need lerobot, huggingface_hub or TensorFlow."""

# ruff: noqa: F811
import numpy as np
import pytest

from support.libero import write_suite
from support.plain_readers import lerobot_episodes
from support.pushing import NAME, contents, data_of, hub, judges, server  # noqa: F401
from support.tutorial import Tutorial, value_of
from support.week_of_bags import reviewed


def test_a_week_of_bags_is_trained_on_and_published(hub, judges, tmp_path):
    tutorial = reviewed(tmp_path)
    actions = np.concatenate([episode["action"] for episode in lerobot_episodes(tmp_path / "cups")])

    training = tutorial.arguments("robospool-train")[1:]
    seen = judges("lerobot").call("robospool_trainer.train", *training, "--steps=2", folder=tmp_path)
    assert len(seen["losses"]) == 2 and all(0 < loss < 1000 for loss in seen["losses"])
    assert seen["stats"]["action"]["mean"] == pytest.approx(actions.mean(0))
    assert (tmp_path / "outputs/cups/checkpoints/last/pretrained_model/model.safetensors").is_file()

    tutorial.shell("robospool push")
    assert tutorial.is_finished
    repository = hub.repositories[NAME]
    assert repository.private and data_of(repository.files("v3.0")) == contents(tmp_path / "cups")
    loaded, _ = judges("lerobot").call("hub_pusher.follow", repository.files()["README.md"].decode())
    np.testing.assert_allclose(loaded, actions, rtol=1e-6)


def test_tfds_finds_libero_as_openvla_seeks_it(tfds_judge, tmp_path):
    demos = write_suite(tmp_path / "libero_spatial", is_regenerated=True)
    tutorial = Tutorial("libero-for-openvla", tmp_path)
    for words in ("robospool list", "--to rlds", "--png"):
        tutorial.shell(words)
    training = tutorial.arguments("torchrun")
    name, root = value_of("--dataset_name", training), tmp_path / value_of("--data_root_dir", training)
    for steps, demo in zip(tfds_judge.call("tfds_reader.read_undecoded", name, root), demos, strict=True):
        assert {"image", "wrist_image"} < steps["observation"].keys()
        assert set(steps["language_instruction"]) == {demo["task"].encode()}
        np.testing.assert_array_equal(steps["action"], demo["actions"].astype(np.float32))
        np.testing.assert_array_equal(steps["observation"]["state"][:, 6:], np.float32(demo["obs/gripper_states"]))
