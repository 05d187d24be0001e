"""The Python package among the formats' own libraries."""

import math
import shutil

import numpy as np
import pytest

import robospool
from support import takes
from support.command import convert, sample
from support.judge import Judge, Refused

MAIN = "observation.images.main"
WRIST = "observation.images.wrist_image_left"


@pytest.fixture(scope="module")
def ur5e(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "ur5e"
    return sample(folder, "ur5e", "--episodes", 3, "--steps", 6, "--picture-size", "64x96")


@pytest.fixture(scope="module")
def droid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "droid"
    return sample(folder, "droid", "--episodes", 4, "--steps", 6, "--picture-size", "64x96")


@pytest.fixture(scope="module")
def robospool_then_lerobot(ur5e):
    judge = Judge("lerobot")
    judge.call("neighbours.with_robospool", ur5e, MAIN)
    assert not any(judge.call("neighbours.has_imported", one) for one in ("pyarrow", "torch", "av", "tensorflow"))
    yield judge
    judge.close()


def assert_same_items(ours, theirs, levels=3):
    assert len(ours) == len(theirs) > 0
    for mine, reference in zip(ours, theirs, strict=True):
        assert sorted(mine) == sorted(reference)
        for name, value in reference.items():
            if "depth" in name and not name.endswith("_is_pad"):
                np.testing.assert_allclose(mine[name], value, rtol=1e-3, err_msg=name, strict=True)
            elif name.startswith("observation.images.") and not name.endswith("_is_pad"):
                assert (mine[name].dtype, mine[name].shape) == (value.dtype, value.shape), name
                level = 1 if value.dtype == np.uint8 else 1 / 255
                assert np.abs(mine[name].astype(float) - value).max() <= (levels + 0.01) * level, name
            else:
                np.testing.assert_array_equal(mine[name], value, err_msg=name, strict=True)


def assert_as_in_lerobot(judge, path, **options):
    assert_same_items(*(judge.call("lerobot_adapter.items", is_ours, path, **options) for is_ours in (True, False)))
    ours, theirs = (judge.call("lerobot_adapter.meta", is_ours, path, **options) for is_ours in (True, False))
    np.testing.assert_equal(ours, theirs)


def test_lerobots_dataset_takes_a_view(lerobot_judge, ur5e):
    actions, mean = lerobot_judge.call("lerobot_adapter.of_a_view", ur5e)
    np.testing.assert_array_equal(actions, robospool.open(ur5e)[1]["action"] * 2)
    np.testing.assert_allclose(mean, actions.mean(0), rtol=1e-5, atol=1e-6)


def test_items_and_meta_equal_lerobots(lerobot_judge, ur5e):
    assert_as_in_lerobot(lerobot_judge, ur5e)
    windows = {"action": [-0.1, 0, 0.05, 0.4], MAIN: [-0.05, 0], "index": [0, 0.1], "frame_index": [0.05]}
    assert_as_in_lerobot(lerobot_judge, ur5e, delta_timestamps=windows, episodes=[2, 0], return_uint8=True, flip=True)
    with pytest.raises(Refused, match="outside of tolerance"):
        lerobot_judge.call("lerobot_adapter.items", True, ur5e, delta_timestamps={"action": [0.01]})


def test_every_kind_of_feature_equals_lerobots(lerobot_judge, reference):
    mixed = reference / "lerobot/mixed_v30"
    assert_as_in_lerobot(lerobot_judge, mixed, episodes=[2])
    windows = {f"observation.images.{name}": [0] for name in ("front", "still", "depth", "depth_still")}
    windows |= {name: [-1 / 30, 2 / 30] for name in ("next.done", "observation.tensor", "observation.counts")}
    options = {"delta_timestamps": windows, "return_uint8": True, "depth_output_unit": "m", "flip": True}
    assert_as_in_lerobot(lerobot_judge, mixed, episodes=[0], **options)


def test_rlds_gives_the_items_of_its_conversion(lerobot_judge, droid, tmp_path):
    converted = convert(droid, tmp_path / "converted", "--to", "lerobot", "--lossless")
    windows = {"action": [0, 1 / 15, 10 / 15]}
    ours = lerobot_judge.call("lerobot_adapter.items", True, droid, delta_timestamps=windows)
    assert_same_items(ours, lerobot_judge.call("lerobot_adapter.items", False, converted, delta_timestamps=windows))
    measured = lerobot_judge.call("lerobot_adapter.meta", True, droid)["stats"]
    stored = lerobot_judge.call("lerobot_adapter.meta", False, converted)["stats"]
    for name, tolerance in [("action", 1e-6), ("observation.state", 1e-6), (WRIST, 0.03)]:
        for figure in ("mean", "std", "q10"):
            np.testing.assert_allclose(measured[name][figure], stored[name][figure], atol=tolerance, strict=True)


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_give_the_parents_batches(lerobot_judge, ur5e, context):
    options = {"delta_timestamps": {"action": [0, 0.05]}, "resize": (32, 32)}
    assert_same_items(*lerobot_judge.call("lerobot_adapter.through_workers", ur5e, context, **options), levels=0)


def test_act_trains_straight_from_rlds(robospool_then_lerobot, droid, tmp_path):
    tiny = {"dim_model": 16, "dim_feedforward": 16, "n_heads": 1, "n_encoder_layers": 1, "n_vae_encoder_layers": 1}
    policy = {"type": "act", "device": "cpu", "push_to_hub": "false", "pretrained_backbone_weights": "null"} | tiny
    seen = robospool_then_lerobot.call(
        "neighbours.train",
        *(f"--policy.{name}={value}" for name, value in (policy | {"chunk_size": 4, "n_action_steps": 4}).items()),
        *(f"--dataset.repo_id={droid}", "--robospool.resize=32x32", "--robospool.drop", "*exterior*"),
        *(f"--output_dir={tmp_path / 'run'}", "--steps=2", "--batch_size=2", "--num_workers=0"),
        *("--dataset.exclude_episodes=[1]", "--trackio.enable=false"),
    )
    assert len(seen) == 2 and all(math.isfinite(loss) for _, loss in seen)
    shapes = seen[0][0]
    assert (shapes["action"], shapes["action_is_pad"], shapes[WRIST]) == ((2, 4, 7), (2, 4), (2, 3, 32, 32))
    assert next((tmp_path / "run").rglob("model.safetensors")).stat().st_size > 0
    assert not robospool_then_lerobot.call("neighbours.has_imported", "tensorflow")


def recorded(path, target):
    """In two sittings."""
    for numbers in ([0, 1], [2]):
        with robospool.Writer(path, format=target, fps=10, features=takes.FEATURES, append=True, crf=10) as writer:
            for number in numbers:
                takes.record(writer, number)
    return [(number, step) for number in range(3) for step in range(takes.length_of(number))]


def test_lerobot_reads_a_recording(lerobot_judge, tmp_path):
    places = recorded(tmp_path / "out", "lerobot")
    items = lerobot_judge.call("lerobot_reader.read", tmp_path / "out", return_uint8=True)
    for index, (item, (number, step)) in enumerate(zip(items, places, strict=True)):
        assert (item["index"], item["episode_index"], item["task"]) == (index, number, f"task {number}")
        assert item["action"].tolist() == [number, step]
        np.testing.assert_allclose(
            item[takes.CAMERA].transpose(1, 2, 0).astype(int), takes.picture(number, step), atol=4
        )


def test_lerobot_reads_its_own_dataset_after_an_append(lerobot_judge, reference, tmp_path):
    source = reference / "lerobot/ur5e_v30"
    out = shutil.copytree(source, tmp_path / "out")
    with robospool.Writer(out, append=True) as writer:
        writer.add_episode(robospool.open(source)[2])
    before = lerobot_judge.call("lerobot_reader.read", source, [0, 54, 148])
    after = lerobot_judge.call("lerobot_reader.read", out, [0, 54, 148, 149])
    assert_same_items(after[:3], before, levels=0)
    assert (after[3]["index"], after[3]["episode_index"], after[3]["task"]) == (149, 6, before[1]["task"])
    assert after[3]["action"].tolist() == before[1]["action"].tolist()
    assert np.abs(after[3][MAIN] - before[1][MAIN]).mean() < 0.02
