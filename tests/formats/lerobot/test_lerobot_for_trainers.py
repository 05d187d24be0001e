"""What policies and GR00T make of the LeRobot datasets that we write."""

import json

import h5py
import numpy as np
import pytest

import robospool
from support import tfrecord as toy
from support.array_files import read_robomimic, write_robomimic
from support.command import check, convert, inspect, run, sample
from support.plain_lerobot import make_lerobot, numpy_statistics, read_meta, read_table

NEXT = "next_observation.images.agentview_image"
SIX = ("min", "max", "mean", "std", "q01", "q99")
ARM = ["shoulder_pan.pos", "elbow_flex.pos", "wrist_roll.pos", "gripper.pos"]


def policy_inputs(root):
    """lerobot's rule."""
    features = read_meta(root, "info.json")["features"]
    return {key for key, one in features.items() if one["dtype"] in ("image", "video") or key.startswith("observation")}


@pytest.mark.parametrize("options", [[], ["--lossless"], ["--codec", "jpeg"]])
@pytest.mark.parametrize("target", ["lerobot", "lerobot-v2.1"])
def test_next_pictures_are_kept_but_are_no_input(tmp_path, target, options):
    source = write_robomimic(tmp_path / "a.hdf5", demos=2)
    out = convert(source, tmp_path / "out", "--to", target, *options)
    convert(source, out, "--append")
    edited = convert(out, tmp_path / "edited", "--episodes", "2:", "--codec", "png")
    for root in (out, edited):
        assert policy_inputs(root) == {"observation.images.agentview_image", "observation.joint_pos"}
    for found, episode in zip(robospool.open(edited), read_robomimic(source), strict=True):
        np.testing.assert_array_equal(found[NEXT], episode[NEXT])


@pytest.mark.parametrize("name", ["observation.images.next_observation.image", "observation.images.top_next"])
def test_other_names_of_the_next_step_are_no_input(tmp_path, name):
    renames = [f"{NEXT}={name}", "states=observation.next_state", "obs/agentview_image=observation.images.next_to_arm"]
    options = [word for rename in renames for word in ("--rename", rename)]
    out = convert(write_robomimic(tmp_path / "a.hdf5", demos=2), tmp_path / "out", "--to", "lerobot", *options)
    assert policy_inputs(out) == {"observation.images.next_to_arm", "observation.joint_pos"}
    assert {name, "observation.next_state"} <= inspect(out)["features"].keys()


def test_next_depth_is_refused_and_a_renamed_camera_is_an_input(tmp_path):
    source = write_robomimic(tmp_path / "a.hdf5", demos=1)
    with h5py.File(source, "a") as file:
        file["data/demo_0/next_obs/depth"] = np.ones((3, 18, 24, 1), np.float32)
    refusal = run("convert", source, "-o", tmp_path / "out", "--to", "lerobot", status=3).stderr
    assert "--drop next_observation.images.depth" in refusal
    options = ["--drop", "*depth", "--rename", f"{NEXT}=observation.images.goal"]
    assert "observation.images.goal" in policy_inputs(convert(source, tmp_path / "out", "--to", "lerobot", *options))


def test_next_pictures_that_are_already_a_camera_stay_one(tmp_path):
    source = write_robomimic(tmp_path / "a.hdf5", demos=2)
    old = convert(source, tmp_path / "old", "--to", "lerobot-v2.1", "--rename", f"{NEXT}=later")
    (old / "videos/chunk-000/later").rename(old / f"videos/chunk-000/{NEXT}")
    for file in (old / "meta").glob("*.json*"):
        file.write_text(file.read_text().replace('"later"', f'"{NEXT}"'))
    assert "take it as an input" in run("convert", source, "-o", old, "--append").stderr
    copy = convert(old, tmp_path / "copy")
    assert (read_meta(copy, "info.json")["features"][NEXT]["dtype"], inspect(copy)["episodes"]) == ("video", 4)


def reaching(number, width=4, is_delta=False):
    """The action is the next state, or the way to it."""
    states = np.random.default_rng(number).normal(size=(41, width)).cumsum(axis=0).astype(np.float32)
    return {"observation.state": states[:-1], "action": np.diff(states, axis=0) if is_delta else states[1:]}


def robot(path, names=None, **options):
    root = make_lerobot(path, [reaching(number, len(names or ARM), **options) for number in range(3)])
    info = read_meta(root, "info.json")
    for key in ("action", "observation.state"):
        info["features"][key]["names"] = names
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def assert_suits_groot(root):
    """N1.5 wants six lists of every entry and indexes all lists by dimension. N1.7 wants an entry for every float."""
    statistics, features = read_meta(root, "stats.json"), read_meta(root, "info.json")["features"]
    assert all(set(SIX) <= entry.keys() for entry in statistics.values())
    table = read_table(root)
    for key in (key for key, feature in features.items() if "float" in feature["dtype"]):
        expected = numpy_statistics(table[key])
        for name, values in statistics[key].items():
            np.testing.assert_allclose(values, expected[name], atol=1e-9, err_msg=f"{key} {name}")


def test_the_statistics_of_v21_suit_groot_however_they_are_written(tmp_path):
    source = robot(tmp_path / "source")
    out = convert(source, tmp_path / "out")
    assert_suits_groot(out)
    for command in (["convert", source, "-o", out, "--append"], ["stats", out, "--write"]):
        counted = {key: entry | {"count": [120]} for key, entry in read_meta(out, "stats.json").items()}
        (out / "meta/stats.json").write_text(json.dumps(counted))
        run(*command)
        assert_suits_groot(out)


def test_relative_statistics_are_absolute_in_v21_and_come_back(tmp_path):
    source = convert(robot(tmp_path / "plain"), tmp_path / "v3", "--to", "lerobot")
    episodes = [reaching(number) for number in range(3)]
    chunks = [one["action"][t : t + 4] - one["observation.state"][t] for one in episodes for t in range(37)]
    relative = {name: values.tolist() for name, values in numpy_statistics(np.concatenate(chunks)).items()}
    stored = read_meta(source, "stats.json") | {"action": relative | {"count": [4 * len(chunks)]}}
    (source / "meta/stats.json").write_text(json.dumps(stored))
    assert "now absolute" in run("convert", source, "-o", tmp_path / "groot", "--to", "groot").stderr
    assert_suits_groot(tmp_path / "groot")
    back = convert(tmp_path / "groot", tmp_path / "back", "--to", "lerobot")
    np.testing.assert_allclose(read_meta(back, "stats.json")["action"]["std"], relative["std"], atol=1e-5)


def groups(root, group):
    entries = read_meta(root, "modality.json")[group]
    return [(name, entry["start"], entry["end"], entry.get("absolute")) for name, entry in entries.items()]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (None, [("all", 0, 4, True)]),
        (ARM, [("single_arm", 0, 3, True), ("gripper", 3, 4, True)]),
        (
            ["left_waist", "left_wrist_rotate", "left_gripper", "right_waist", "right_gripper"],
            [
                ("left_arm", 0, 2, True),
                ("left_gripper", 2, 3, True),
                ("right_arm", 3, 4, True),
                ("right_gripper", 4, 5, True),
            ],
        ),
        (["x", "y", "z", "roll", "pitch", "yaw"], [("eef_position", 0, 3, True), ("eef_rotation", 3, 6, True)]),
        (["x", "y", "z", "r", "p", "y"], [("eef_position", 0, 3, True), ("eef_rotation", 3, 6, True)]),
        (
            ["ee.x", "ee.y", "ee.z", "ee.wx", "ee.wy", "ee.wz"],
            [("eef_position", 0, 3, True), ("eef_rotation", 3, 6, True)],
        ),
        (["vx", "vy", "vz", "wx", "wy", "wz"], [("eef_position", 0, 3, False), ("eef_rotation", 3, 6, False)]),
        (["arm_elbow.pos", "x.vel", "theta.vel"], [("single_arm", 0, 1, True), ("base", 1, 3, False)]),
    ],
)
def test_groups_follow_the_names_of_the_elements(tmp_path, names, expected):
    out = convert(robot(tmp_path / "source", names), tmp_path / "out", "--to", "groot")
    assert groups(out, "action") == expected
    assert [group[:3] for group in groups(out, "state")] == [group[:3] for group in expected]
    assert read_meta(out, "modality.json")["video"] == {}
    assert ("velocity" in inspect(out)["features"]["action"]["role"]) == (not expected[-1][3])


def test_the_data_tells_a_delta_and_doubt_stops_the_job(tmp_path):
    episodes = [reaching(number, is_delta=True) for number in range(3)]
    for episode in episodes:
        episode["action"][:, 1] = 0
    source = make_lerobot(tmp_path / "source", episodes)
    assert groups(convert(source, tmp_path / "out", "--to", "groot"), "action") == [("all", 0, 4, False)]

    blind = ["convert", robot(tmp_path / "more"), "-o", tmp_path / "blind", "--to", "groot", "--drop", "*state"]
    assert "--role action=target" in run(*blind, status=2).stderr
    run(*blind, "--role", "action[0:3]=delta:axis-angle", "--role", "action[3]=target")
    assert read_meta(tmp_path / "blind", "modality.json")["action"] == {
        "rotation": {"start": 0, "end": 3, "absolute": False, "rotation_type": "axis_angle"},
        "target": {"start": 3, "end": 4, "absolute": True},
    }
    assert "--rename" in run(*blind, "--drop", "action", "--overwrite", status=2).stderr


def test_a_recipe_and_the_cameras_reach_modality_json(tmp_path):
    source = sample(tmp_path / "droid", "droid", "--episodes", 2, "--steps", 3)
    options = ["--to", "groot", "--role", "action=target", "--resize", "32x32"]
    out = convert(source, tmp_path / "out", *options)
    assert groups(out, "state") == [("single_arm", 0, 7, None), ("gripper", 7, 8, None)]
    modality, features = read_meta(out, "modality.json"), read_meta(out, "info.json")["features"]
    assert modality["video"]["wrist_image_left"] == {"original_key": "observation.images.wrist_image_left"}
    assert [features[entry["original_key"]]["info"]["video.codec"] for entry in modality["video"].values()] == 3 * [
        "h264"
    ]
    assert modality["annotation"]["human.task_description"] == {"original_key": "task_index"}
    assert_suits_groot(out)
    assert "--lossless" in run("convert", source, "-o", tmp_path / "exact", *options, "--lossless", status=2).stderr


def test_other_video_becomes_h264_and_a_state_may_be_in_parts(tmp_path):
    source = write_robomimic(tmp_path / "a.hdf5", demos=2)
    hevc = convert(source, tmp_path / "hevc", "--to", "lerobot", "--codec", "hevc", "--resize", "64x64")
    out = convert(hevc, tmp_path / "out", "--to", "groot", "--role", "action=delta")
    modality = read_meta(out, "modality.json")
    assert list(modality["video"]) == ["agentview_image"]
    assert inspect(out)["features"]["observation.images.agentview_image"]["coding"] == "h264"
    assert modality["state"]["joint_pos"] == {"start": 0, "end": 7, "original_key": "observation.joint_pos"}


def test_a_dataset_for_groot_is_appended_to_edited_repaired_and_overwritten(tmp_path):
    source = robot(tmp_path / "source", ARM)
    out = convert(source, tmp_path / "out", "--to", "groot")
    modality = read_meta(out, "modality.json")
    modality["action"]["hand"] = modality["action"].pop("gripper")
    (out / "meta/modality.json").write_text(json.dumps(modality))
    convert(source, out, "--append", "--to", "groot")
    convert(source, out, "--append")
    run("repair", out, "-o", tmp_path / "repaired")
    for root in (out, tmp_path / "repaired", convert(out, tmp_path / "fewer", "--episodes", "1:")):
        assert read_meta(root, "modality.json") == modality
        assert_suits_groot(root)
        assert not [finding for finding in check(root) if finding["severity"] == "error"]
    convert(toy.write_dataset(tmp_path / "toy"), out, "--overwrite")
    assert not (out / "meta").exists()


@pytest.mark.filterwarnings("ignore:there is no colour camera")
def test_a_recording_for_groot_needs_its_roles_before_it_starts(tmp_path):
    features = {"action": {"dtype": "float32", "shape": (4,), "names": ARM}}
    with robospool.Writer(tmp_path / "out", format="groot", fps=10, features=features) as writer:
        for number in range(2):
            writer.add_episode({"action": reaching(number)["action"]}, task="reach")
    assert groups(tmp_path / "out", "action") == [("single_arm", 0, 3, True), ("gripper", 3, 4, True)]
    with pytest.raises(robospool.UsageError, match="a target or a change"):
        robospool.Writer(tmp_path / "open", format="groot", fps=10, features={"action": ("float32", (4,))})


def test_an_arm_that_the_gripper_divides_is_told_of(tmp_path):
    names = ["elbow", "gripper", "shoulder", "wrist"]
    said = run("convert", robot(tmp_path / "divided", names), "-o", tmp_path / "out", "--to", "groot").stderr
    assert said.count("elements 2:4 are a further group, 'single_arm_2'") == 2
    assert read_meta(tmp_path / "out", "modality.json")["state"]["single_arm_2"] == {"start": 2, "end": 4}
    said = run("convert", robot(tmp_path / "whole", ARM), "-o", tmp_path / "other", "--to", "groot").stderr
    assert "further group" not in said
