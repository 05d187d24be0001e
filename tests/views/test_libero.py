"""The recipe libero, which turns its pictures upright once."""

import json

import h5py
import numpy as np
import pytest

import robospool
from support import open_x
from support.command import convert, run
from support.open_x_mappings import (
    CAMERAS,
    opened,
    tree_for,
)

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

FRONT, WRIST = "observation.images.agentview_rgb", "observation.images.eye_in_hand_rgb"
RANDOM = np.random.default_rng(0)
DEMO = {
    "actions": RANDOM.uniform(-1, 1, (4, 7)),
    "obs/ee_states": RANDOM.normal(size=(4, 6)),
    "obs/gripper_states": RANDOM.normal(size=(4, 2)),
    "obs/agentview_rgb": RANDOM.integers(0, 256, (4, 32, 32, 3), np.uint8),
    "obs/eye_in_hand_rgb": RANDOM.integers(0, 256, (4, 32, 32, 3), np.uint8),
}
STORED = DEMO["obs/agentview_rgb"]
TURNED = STORED[:, ::-1, ::-1]


def write_libero(path, **changes):
    with h5py.File(path, "w") as file:
        for key, values in (DEMO | changes).items():
            file[f"data/demo_0/{key}"] = values
        file["data"].attrs["problem_info"] = json.dumps({"language_instruction": "open the drawer"})
    return path


@pytest.fixture
def libero(tmp_path):
    return write_libero(tmp_path / "demo.hdf5")


def front(path, **options):
    return robospool.open(path, **options)[0][FRONT]


@pytest.mark.parametrize(("target", "other"), [("lerobot", "rlds"), ("rlds", "lerobot")])
def test_libero_is_turned_once_on_its_way(libero, tmp_path, target, other):
    there = tmp_path / "there"
    assert f"turns {FRONT}" in run("convert", libero, "-o", there, "--to", target, "--lossless").stderr
    onward = convert(there, tmp_path / "onward", "--to", other, "--lossless")
    for dataset in (robospool.open(there), robospool.open(onward), robospool.open(there, recipe="libero")):
        np.testing.assert_array_equal(dataset[0][FRONT], TURNED)
        np.testing.assert_array_equal(dataset[0][WRIST], DEMO["obs/eye_in_hand_rgb"][:, ::-1, ::-1])
        np.testing.assert_array_equal(dataset[0]["action"], DEMO["actions"])
        state = np.c_[DEMO["obs/ee_states"], DEMO["obs/gripper_states"]]
        np.testing.assert_array_equal(dataset[0]["observation.state"], state.astype(np.float32))


def test_libero_is_otherwise_turned_only_when_asked(libero, tmp_path):
    np.testing.assert_array_equal(front(libero), STORED)
    np.testing.assert_array_equal(front(libero, recipe="libero"), TURNED)
    np.testing.assert_array_equal(front(convert(libero, tmp_path / "hf", "--to", "hf", "--lossless")), STORED)
    plain = convert(libero, tmp_path / "plain", "--to", "rlds", "--lossless", "--recipe", "none")
    np.testing.assert_array_equal(front(plain), STORED)
    standard = robospool.open(libero, recipe="openx")[0]
    np.testing.assert_array_equal(standard[CAMERAS[0]], TURNED)
    np.testing.assert_allclose(standard["action"][:, 6], opened(DEMO["actions"][:, 6]), atol=1e-7)


def test_a_turn_of_the_users_takes_the_place_of_liberos(libero, tmp_path):
    views = [
        (libero, {"flip": "vertical"}),
        (libero, {"flip": "vertical", "recipe": "libero"}),
        (robospool.open(libero), {"flip": "vertical"}),
        (robospool.open(libero, flip="vertical"), {}),
        (robospool.open(libero, flip="vertical"), {"recipe": "libero"}),
        (robospool.open(libero).map(lambda episode: {FRONT: episode[FRONT][:, ::-1]}), {}),
    ]
    for number, (view, options) in enumerate(views):
        robospool.convert(view, tmp_path / str(number), to="rlds", lossless=True, **options)
        np.testing.assert_array_equal(front(tmp_path / str(number)), STORED[:, ::-1], err_msg=str(number))
        assert "observation.state" in robospool.open(tmp_path / str(number)).features


def test_a_real_robot_with_liberos_names_is_not_turned(tmp_path):
    source = write_libero(tmp_path / "real.hdf5", **{"obs/ee_states": np.ones((4, 16))})
    np.testing.assert_array_equal(front(convert(source, tmp_path / "out", "--to", "rlds", "--lossless")), STORED)


@pytest.mark.parametrize("target", ["lerobot", "rlds"])
def test_turned_episodes_do_not_join_unturned_ones(libero, tmp_path, target):
    plain = convert(libero, tmp_path / "plain", "--to", target, "--lossless", "--recipe", "none", "--fps", 20)
    turned = convert(libero, tmp_path / "turned", "--to", target, "--lossless")
    for refused in [
        (libero, "-o", plain, "--append", "--to", target),
        (libero, "-o", turned, "--append"),
        (libero, plain, "-o", tmp_path / "merged", "--to", "rlds" if target == "lerobot" else "lerobot"),
    ]:
        assert "as they were stored" in run("convert", *refused, status=2).stderr
    convert(libero, plain, "--append", "--recipe", "none", "--fps", 20)
    convert(libero, turned, "--append", "--to", target)
    convert(libero, turned, "--append", "--recipe", "libero")
    np.testing.assert_array_equal([episode[FRONT] for episode in robospool.open(plain)], [STORED] * 2)
    np.testing.assert_array_equal([episode[FRONT] for episode in robospool.open(turned)], [TURNED] * 3)


def test_libero_under_openvlas_names(libero, tmp_path):
    names = {"obs/agentview_rgb": "observation.images.image", "obs/eye_in_hand_rgb": "observation.images.wrist_image"}
    robospool.convert(libero, tmp_path / "out", to="rlds", name="libero_goal_no_noops", rename=names, lossless=True)
    keys = dict(open_x.leaves(json.loads((tmp_path / "out/features.json").read_text())))
    assert {f"steps/observation/{name}" for name in ("image", "wrist_image", "state")} < keys.keys()
    np.testing.assert_array_equal(robospool.open(tmp_path / "out")[0]["observation.images.image"], TURNED)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_conversion_of_libero_is_still_known(tmp_path, is_renamed):
    source = write_libero(tmp_path / "demo.hdf5", **{"obs/ee_ori": np.ones((4, 3)), "robot_states": np.ones((4, 9))})
    names = {FRONT: "observation.images.image", WRIST: "observation.images.wrist_image"} if is_renamed else None
    robospool.convert(source, tmp_path / "rlds", to="rlds", name="libero_goal_no_noops", rename=names, lossless=True)
    onward = convert(tmp_path / "rlds", tmp_path / "onward", "--to", "lerobot", "--lossless")
    state = np.c_[DEMO["obs/ee_states"], DEMO["obs/gripper_states"]].astype(np.float32)
    np.testing.assert_array_equal(robospool.open(onward)[0]["observation.state"], state)
    for copy in (tmp_path / "rlds", onward):
        standard = robospool.open(copy, recipe="openx")[0]
        np.testing.assert_array_equal(standard[CAMERAS[0]], TURNED)
        np.testing.assert_array_equal(standard[CAMERAS[2]], DEMO["obs/eye_in_hand_rgb"][:, ::-1, ::-1])
        np.testing.assert_array_equal(standard["observation.state"], np.insert(state, 6, 0, axis=1))
        np.testing.assert_allclose(standard["action"][:, 6], opened(DEMO["actions"][:, 6]), atol=1e-7)


def test_openvlas_libero_is_not_turned_again(tmp_path):
    stored = open_x.write(tmp_path / "data", "libero_spatial", tree_for("libero_spatial"))
    there = convert(tmp_path / "data", tmp_path / "there", "--to", "lerobot", "--lossless")
    for dataset in (robospool.open(there), robospool.open(tmp_path / "data", recipe="libero")):
        np.testing.assert_array_equal(dataset[0]["observation.images.image"], stored[0]["observation/image"])


@pytest.mark.parametrize(("stored", "task"), [('"open it"', "open it"), ('"a" on "b"', '"a" on "b"')])
def test_the_instruction_loses_the_quotes_around_it(libero, stored, task):
    with h5py.File(libero, "a") as file:
        file["data"].attrs["problem_info"] = json.dumps({"language_instruction": stored})
    assert robospool.open(libero)[0].task == task
