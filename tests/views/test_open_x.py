"""The recipes openx, droid-joint and libero, and the named mixtures, against mappings written out in NumPy."""

import json
import re
from fnmatch import fnmatch

import h5py
import numpy as np
import pytest

import robospool
from robospool._mixture_weights import MIXTURES
from support import open_x, rotations, tfrecord
from support.command import ROOT, convert, inspect, run, sample

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

X = "_converted_externally_to_rlds"
CAMERAS = ["observation.images.primary", "observation.images.secondary", "observation.images.wrist"]


class Steps:
    """An episode's stored values, with short names for those that the mappings use most."""

    def __init__(self, values):
        self.values = values
        self.a, self.s = values.get("action"), values.get("observation/state")
        self.c = values.get("action/gripper_closedness_action")

    def __call__(self, name):
        return self.values.get(f"observation/{name}", self.values.get(f"action/{name}", self.values.get(name)))

    @property
    def motion(self):
        return np.c_[self("world_vector"), self("rotation_delta")]


def joined(parts, length):
    return np.column_stack([np.full(length, part) if np.isscalar(part) else part for part in parts]).astype(np.float32)


def hold(commands):
    commands = commands.ravel()
    given = np.flatnonzero(np.abs(commands) > np.float32(0.1))
    if len(given) == 0:
        return 1
    latest = np.searchsorted(given, np.arange(len(commands)), side="right") - 1
    return np.where(latest < 0, commands[given[0]] > 0, commands[given[latest]] < 0)


def snap(grip):
    clear = np.flatnonzero((grip > np.float32(0.95)) | (grip < np.float32(0.05)))
    return np.append(grip[clear] > 0.5, grip[-1])[np.searchsorted(clear, np.arange(len(grip)))]


def opened(closedness):
    return 1 - np.clip(closedness, 0, 1)


def euler(quaternions):
    return rotations.to_angles(rotations.from_quaternions(quaternions))


def reached(state):
    return np.diff(state[:, :6], axis=0, append=state[-1:, :6])


def held(e):
    return [e.motion, hold(e.c)]


def inverted(e):
    return [e.a[:, :6], opened(e.a[:, 6])]


def same(e):
    return [e.a]


def cut(e):
    return [e.a[:, :7]]


def padded(e):
    return [e.s[:, :6], 0, e.s[:, -1]]


def zeros(_):
    return [0] * 8


# fmt: off
# The rate; the cameras, with ~ before one that is stored as BGR; the action; the state.
STANDARD = {
    "fractal20220817_data": (3, "image", held, lambda e: [e("base_pose_tool_reached"), e("gripper_closed")]),
    "kuka": (10, "image", held, lambda e: [e("clip_function_input/base_pose_tool_reached"), e("gripper_closed")]),
    "bridge_dataset": (5, "image_0 image_1", lambda e: [reached(e.s), snap(e.a[:, 6])], padded),
    "taco_play": (15, "rgb_static - rgb_gripper",
        lambda e: [e("rel_actions_world")[:, :6], np.clip(e("rel_actions_world")[:, 6], 0, 1)],
        lambda e: [e("robot_obs")[:, :6], 0, e("robot_obs")[:, 7]]),
    "jaco_play": (10, "image - image_wrist", lambda e: [e("world_vector"), 0, 0, 0, hold(e.c)],
        lambda e: [np.insert(e("end_effector_cartesian_pos"), 6, 0, axis=1)]),
    "berkeley_cable_routing": (10, "image top_image wrist45_image", lambda e: [e.motion, 0],
        lambda e: [e("robot_state"), 0]),
    "roboturk": (10, "front_rgb", lambda e: [e.motion, opened(e.c)], zeros),
    "viola": (20, "agentview_rgb - eye_in_hand_rgb", lambda e: [e.motion, opened(e.c)],
        lambda e: [e("joint_states"), e("gripper_states")]),
    "berkeley_autolab_ur5": (5, "image - ~hand_image", held, lambda e: [e("robot_state")[:, 6:14]]),
    "toto": (30, "image", lambda e: [e.motion, e("open_gripper")], lambda e: [e.s, 0]),
    "language_table": (10, "rgb", lambda e: [e.a, 0, 0, 0, 0, 1], lambda e: [e("effector_translation"), *[0] * 6]),
    f"stanford_hydra_dataset{X}": (10, "~image - ~wrist_image", lambda e: [e.a[:, :6], 1 - e.a[:, 6]],
        lambda e: [e.s[:, [0, 1, 2, 7, 8, 9]], 0, e.s[:, -3]]),
    f"austin_buds_dataset{X}": (20, "image - wrist_image", inverted, lambda e: [e.s[:, :8]]),
    f"nyu_franka_play_dataset{X}": (3, "image image_additional_view",
        lambda e: [e.a[:, -8:-2], np.clip(e.a[:, -2], 0, 1)], lambda e: [e.s[:, -6:], 0, 0]),
    f"furniture_bench_dataset{X}": (10, "image - wrist_image",
        lambda e: [e.a[:, :3], euler(e.a[:, 3:7]), opened(e.a[:, 7])], lambda e: [e.s[:, :7], e.s[:, -1]]),
    f"ucsd_kitchen_dataset{X}": (2, "image", cut, lambda e: [e.s[:, :7], 0]),
    f"austin_sailor_dataset{X}": (20, "image - wrist_image", inverted, lambda e: [e.s]),
    f"austin_sirius_dataset{X}": (20, "image - wrist_image", inverted, lambda e: [e.s]),
    f"dlr_edan_shared_control{X}": (5, "image", lambda e: [e.a[:, :6], 1 - e.a[:, 6]], lambda e: [e.s, 0]),
    f"iamlab_cmu_pickup_insert{X}": (20, "image - wrist_image",
        lambda e: [e.a[:, :3], euler(e.a[:, 3:7]), e.a[:, 7]], lambda e: [e.s[:, :8]]),
    "utaustin_mutex": (20, "~image - ~wrist_image", inverted, lambda e: [e.s[:, :8]]),
    "berkeley_fanuc_manipulation": (10, "~image - ~wrist_image", lambda e: [e.a, 1 - e.s[:, 6]],
        lambda e: [e.s[:, :6], 0, e.s[:, 6]]),
    "cmu_stretch": (10, "image", cut, lambda e: [e.s[:, :3], 0, 0, 0, 0, e.s[:, 3]]),
    "bc_z": (10, "image",
        lambda e: [e("future/xyz_residual")[:, :3], e("future/axis_angle_residual")[:, :3],
                   1 - e("future/target_close")[:, 0]],
        lambda e: [e("present/xyz"), e("present/axis_angle"), 0, e("present/sensed_close")]),
    "fmb": (10, "image_side_1 image_side_2 image_wrist_1", same, lambda e: [e("eef_pose"), e("state_gripper_pose")]),
    "dobbe": (3.75, "wrist_image", same, lambda e: [e.s]),
    "droid": (15, "exterior_image_1_left exterior_image_2_left wrist_image_left",
        lambda e: [e("action_dict/cartesian_velocity"), 1 - e("action_dict/gripper_position")],
        lambda e: [e("cartesian_position"), e("gripper_position")]),
    "droid_wipe": (15, "exterior_image_2_left - wrist_image_left",
        lambda e: [e("action_dict/cartesian_velocity"), 1 - e("action_dict/gripper_position")],
        lambda e: [e("cartesian_position"), e("gripper_position")]),
    "libero_spatial": (20, "image - wrist_image", inverted, lambda e: [e.s[:, :6], 0, e.s[:, 6:]]),

    "bridge": (5, "image", lambda e: [reached(e.s), e("open_gripper")], padded),
    "nyu_door_opening_surprising_effectiveness": (3, "- - image", held, zeros),
    "columbia_cairlab_pusht_real": (10, "image - wrist_image", lambda e: [e.motion, e.c],
        lambda e: [e("robot_state"), *[0] * 6]),
    f"maniskill_dataset{X}": (20, "image - wrist_image", same, lambda e: [e("tcp_pose"), e.s[:, 7]]),
    f"utokyo_xarm_pick_and_place{X}": (10, "image image2 hand_image", same, lambda e: [e("end_effector_pose"), 0, 0]),
    f"stanford_robocook{X}": (5, "image_1 image_2", same, padded),
    f"tokyo_u_lsmo{X}": (10, "image", same, padded),
    f"dlr_sara_pour{X}": (10, "image", same, lambda e: [e.s, 0, 0]),
    f"dlr_sara_grid_clamp{X}": (10, "image", same, lambda e: [e.s[:, :6], 0, 0]),
    f"asu_table_top{X}": (12.5, "image", same, lambda e: [e("ground_truth_states/EE"), 0, e.s[:, 6]]),
    f"nyu_rot_dataset{X}": (3, "image", cut, padded),
    f"utokyo_pr2_opening_fridge{X}": (10, "image", cut, padded),
    f"utokyo_pr2_tabletop_manipulation{X}": (10, "image", cut, padded),
    f"cmu_franka_exploration_dataset{X}": (10, "highres_image", cut, zeros),
    "imperialcollege_sawyer_wrist_cam": (10, "image - wrist_image", cut, lambda e: [*[0] * 7, e.s]),
    f"utokyo_xarm_bimanual{X}": (10, "image", lambda e: [e.a[:, 7:]], lambda e: [e("pose_r"), 0, 0]),
    f"stanford_kuka_multimodal_dataset{X}": (20, "image", lambda e: [e.a[:, :3], 0, 0, 0, e.a[:, 3]],
        lambda e: [e("ee_position"), e("ee_orientation"), 0]),
    f"ucsd_pick_and_place_dataset{X}": (3, "image", lambda e: [e.a[:, :3], 0, 0, 0, e.a[:, 3]], padded),
    "robo_net": (1, "image image1", lambda e: [e.a[:, :4], 0, 0, e.a[:, 4]],
        lambda e: [e.s[:, :4], 0, 0, 0, e.s[:, 4]]),
    f"stanford_mask_vit{X}": (None, "image", lambda e: [e.a[:, :4], 0, 0, e.a[:, 4]],
        lambda e: [e("end_effector_pose")[:, :4], 0, 0, 0, e("end_effector_pose")[:, 4]]),
    f"kaist_nonprehensile{X}": (10, "image", lambda e: [e.a[:, :6], 0], lambda e: [e.s[:, 14:], 0]),
    "cmu_play_fusion": (5, "image", lambda e: [e.a[:, [0, 1, 2, 5, 6, 7, 8]]], lambda e: [e.s]),
    "cmu_playing_with_food": (10, "image - finger_vision_1", lambda e: [e.a[:, :3], euler(e.a[:, 3:7]), e.a[:, 7]],
        lambda e: [e.s, 0, 0]),
    "uiuc_d3field": (1, "image_1 image_2", lambda e: [e.a, 0, 0, 0, 0], zeros),
    **{f"berkeley_gnm_{place}": (rate, "- - image", lambda e: [e.a, *[0] * 5],
        lambda e: [e("position"), 0, 0, 0, e("yaw"), 0, 0])
       for place, rate in [("recon", 3), ("cory_hall", 5), ("sac_son", 10)]},
    "rh20t": (10, "image_front image_side_right image_wrist", lambda e: [e("action/tcp_base"), e("gripper")],
        lambda e: [e("tcp_base"), e("gripper_width")]),
}

MOTION = "action/world_vector:3 action/rotation_delta:3"
# The numbers of those whose whole tree is not in the corpus. "@" is short for "observation/".
SHAPES = {
    "toto": f"{MOTION} action/open_gripper:bool @state:7",
    f"furniture_bench_dataset{X}": "action:8 @state:35",
    "libero_spatial": "action:7 @state:8 @joint_state:7",
    "nyu_door_opening_surprising_effectiveness": f"{MOTION} action/gripper_closedness_action:1",
    "columbia_cairlab_pusht_real": f"{MOTION} action/gripper_closedness_action:float32 @robot_state:2",
    f"maniskill_dataset{X}": "action:7 @state:18 @tcp_pose:7",
    f"utokyo_xarm_pick_and_place{X}": "action:7 @end_effector_pose:6",
    f"stanford_robocook{X}": "action:7 @state:7",
    f"tokyo_u_lsmo{X}": "action:7 @state:13",
    f"dlr_sara_pour{X}": "action:7 @state:6",
    f"dlr_sara_grid_clamp{X}": "action:7 @state:12",
    f"asu_table_top{X}": "action:7 @state:7 ground_truth_states/EE:6",
    f"nyu_rot_dataset{X}": "action:7 @state:7",
    f"utokyo_pr2_opening_fridge{X}": "action:8 @state:7",
    f"utokyo_pr2_tabletop_manipulation{X}": "action:8 @state:7",
    f"cmu_franka_exploration_dataset{X}": "action:8 @image:picture",
    "imperialcollege_sawyer_wrist_cam": "action:8 @state:1",
    f"utokyo_xarm_bimanual{X}": "action:14 @pose_l:6 @pose_r:6",
    f"stanford_kuka_multimodal_dataset{X}": "action:4 @state:8 @ee_position:3 @ee_orientation:4",
    f"ucsd_pick_and_place_dataset{X}": "action:4 @state:7",
    "robo_net": "action:5 @state:5",
    f"stanford_mask_vit{X}": "action:5 @state:15 @end_effector_pose:5",
    f"kaist_nonprehensile{X}": "action:20 @state:21",
    "cmu_play_fusion": "action:9 @state:8",
    "cmu_playing_with_food": "action:8 @state:6",
    "uiuc_d3field": "action:3 @state:float32:4:4",
    **{f"berkeley_gnm_{place}": "action:float64:2 @state:float64:3 @position:float64:2 @yaw:float64:1"
       for place in ["recon", "cory_hall", "sac_son"]},
    "rh20t": "action/tcp_base:6 action/gripper:bool @tcp_base:6 @gripper_width:float32",
}
# fmt: on
PUBLIC = {
    "bridge_dataset": "octo-bridge",
    "bridge": "oxe-bridge-dummy",
    "language_table": "meta-language-table",
    "droid": "meta-droid",
    "droid_wipe": "meta-droid",
}


def tree_for(name, numbers=None):
    numbers = numbers or SHAPES[name]
    cameras = " ".join(f"@{camera.strip('~')}:picture" for camera in STANDARD[name][1].split() if camera != "-")
    text = "@natural_language_instruction" if "world_vector" in numbers else "language_instruction"
    return open_x.tree_of(f"{numbers} {cameras} {text}:string".replace("@", "observation/"))


def real_tree(corpus, name):
    folder = corpus / "public/rlds" / PUBLIC[name] if name in PUBLIC else corpus / "open-x" / name
    return json.loads(next(folder.rglob("features.json")).read_text())


def as_stored(path):
    """For datasets that are not made here."""
    dataset = robospool.open(path)
    keys = {name: name.replace("images.", "").replace(".", "/") for name in dataset.features}
    return [{key: episode[name] for name, key in keys.items()} for episode in dataset]


def assert_standard(dataset, name, stored):
    rate, cameras, action, state = STANDARD[name]
    cameras = {key: camera for key, camera in zip(CAMERAS, cameras.split(), strict=False) if camera != "-"}
    assert (dataset.fps, set(dataset.features)) == (rate, {"action", "observation.state", "task", *cameras})
    steps = slice(1, -1) if name.startswith("bridge") else slice(None)
    kept = [values for values in stored if name != "kuka" or values["success"][0]]
    for episode, values in zip(dataset, kept, strict=True):
        e = Steps(values)
        for key, camera in cameras.items():
            pictures = e(camera.strip("~"))
            np.testing.assert_array_equal(episode[key], (pictures[..., ::-1] if "~" in camera else pictures)[steps])
        for key, parts in {"action": action(e), "observation.state": state(e)}.items():
            np.testing.assert_allclose(episode[key], joined(parts, len(pictures))[steps], rtol=0, atol=2e-6)
            assert episode[key].dtype == np.float32
        if name == "language_table":
            assert episode.task == bytes(e("instruction")[0, :6].tolist()).decode()
        else:
            assert episode["task"] == list(e("natural_language_instruction") or e("language_instruction"))[steps]


@pytest.mark.parametrize("name", SHAPES)
def test_the_standard_step(tmp_path, name):
    stored = open_x.write(tmp_path / "data", name, tree_for(name))
    assert_standard(robospool.open(tmp_path / "data", recipe="openx"), name, stored)
    assert robospool.open(tmp_path / "data").fps == STANDARD[name][0]


@pytest.mark.parametrize("name", [name for name in STANDARD if name not in SHAPES])
def test_the_standard_step_of_a_real_tree(corpus, tmp_path, name):
    stored = open_x.write(tmp_path / "data", name, real_tree(corpus, name))
    assert_standard(robospool.open(tmp_path / "data", recipe="openx"), name, stored)
    assert robospool.open(tmp_path / "data").fps == STANDARD[name][0]


@pytest.mark.parametrize("name", ["fractal20220817_data", "kuka", "bridge_dataset", "bc_z", "language_table", "fmb"])
def test_some_are_known_by_their_features_alone(corpus, tmp_path, name):
    stored = open_x.write(tmp_path / "data", "renamed", real_tree(corpus, name))
    assert_standard(robospool.open(tmp_path / "data", recipe="openx"), name, stored)


@pytest.mark.parametrize("name", ["bridge_dataset", "bridge"])
def test_real_bridge(corpus, name):
    path = corpus / "public/rlds" / PUBLIC[name]
    assert_standard(robospool.open(path, recipe="openx"), name, as_stored(path))


def test_every_dataset_of_the_recipe_and_of_the_mixtures_is_tested():
    for table in (ROOT / "recipes/openx.toml").read_text().split("[[dataset]]")[1:]:
        names = re.search(r"names = (\[.*?\])", table.partition("feature = ")[0])
        if names and "refuse" not in table:
            assert any(fnmatch(name, glob) for name in STANDARD for glob in json.loads(names[1])), table
    members = {member for factors in MIXTURES.values() for member in factors if not member.startswith("libero")}
    assert members - set(STANDARD) == {"bridge_orig"}


def small(folder, like, episodes=3):
    return sample(folder, like, "--episodes", episodes, "--steps", 6, "--picture-size", "32x32")


@pytest.mark.parametrize("like", ["toto", "droid"])
def test_the_samples(tmp_path, like):
    source = small(tmp_path / "source", like)
    assert_standard(robospool.open(source, recipe="openx"), like, as_stored(source))
    there = convert(source, tmp_path / "there", "--recipe", "openx")
    assert "steps/language_instruction" in dict(
        open_x.leaves(json.loads(next(there.rglob("features.json")).read_text()))
    )


@pytest.mark.parametrize(
    ("name", "role", "note"),
    [
        ("toto", "target", "absolute pose"),
        ("libero_spatial", "[0:6]=delta, [6:7]=target", "axis-angle"),
        ("nyu_door_opening_surprising_effectiveness", "[0:6]=velocity, [6:7]=target", "velocity"),
    ],
)
def test_a_departure_is_told_and_has_its_role(tmp_path, name, role, note):
    open_x.write(tmp_path / "data", name, tree_for(name))
    assert note in run("convert", tmp_path / "data", "-o", tmp_path / "out", "--recipe", "openx").stderr
    assert inspect(tmp_path / "out")["features"]["action"]["role"] == role


@pytest.mark.parametrize(("name", "complaint"), [("mine", "neither.*its name, 'mine'"), ("roboset", "joints")])
def test_a_folders_name_does_not_count(tmp_path, name, complaint):
    open_x.write(tmp_path / "cmu_play_fusion", name, tree_for("cmu_play_fusion"))
    with pytest.raises(robospool.UsageError, match=f"cmu_play_fusion.*{complaint}"):
        robospool.open(tmp_path / "cmu_play_fusion", recipe="openx")


@pytest.mark.parametrize("target", ["rlds", "lerobot", "hf"])
def test_the_standard_step_is_written_for_good_and_made_only_once(tmp_path, target):
    name = "bridge_dataset"
    stored = open_x.write(tmp_path / "data", name, tree_for(name, "action:7 @state:7"))
    there = convert(tmp_path / "data", tmp_path / "there", "--to", target, "--recipe", "openx", "--lossless")
    again = convert(there, tmp_path / "again", "--to", "rlds", "--recipe", "openx", "--lossless")
    assert_standard(robospool.open(again, keep=["action", "observation.*"]), name, stored)


def test_red_and_blue_are_swapped_only_once(tmp_path):
    name, source = "utaustin_mutex", tmp_path / "data"
    stored = open_x.write(source, name, tree_for(name, "action:7 @state:24"))
    assert_standard(robospool.open(source, recipe="openx"), name, stored)
    assert_standard(
        robospool.open(convert(source, tmp_path / "rgb", "--swap-channels", "*"), recipe="openx"), name, stored
    )
    tfrecord.edit_json(source / "dataset_info.json", lambda info: info.update(moduleName="rlds_dataset_mod.builder"))
    with pytest.warns(robospool.DataWarning, match="does not swap"):
        prepared = robospool.open(source, recipe="openx")
    np.testing.assert_array_equal(prepared[0][CAMERAS[0]], stored[0]["observation/image"])


def test_each_source_of_a_merge_gets_its_own_mapping_and_filter(tmp_path):
    numbers = f"{MOTION} action/gripper_closedness_action:1 @gripper_closed:1"
    kuka = tree_for("kuka", f"{numbers} @clip_function_input/base_pose_tool_reached:7")
    kuka["featuresDict"]["features"]["success"] = tfrecord.tensor("bool")
    open_x.write(tmp_path / "a", "kuka", kuka)
    open_x.write(tmp_path / "b", "cmu_stretch", tree_for("cmu_stretch", "action:8 @state:4"))
    merged = robospool.open([tmp_path / "a", tmp_path / "b"], recipe="openx", robot_type="mixed")
    assert merged.lengths.tolist() == [9, 7, 9, 6, 7]
    np.testing.assert_array_equal(merged[4]["action"], robospool.open(tmp_path / "b")[2]["action"][:, :7])


@pytest.mark.parametrize(
    ("name", "numbers", "lost"),
    [
        ("nyu_door_opening_surprising_effectiveness", f"{MOTION} action/gripper_closedness_action:1", 0),
        ("bridge_dataset", "action:7 @state:7", 1),
    ],
)
def test_a_cut_keeps_the_grippers_state(tmp_path, name, numbers, lost):
    stored = open_x.write(tmp_path / "data", name, tree_for(name, numbers))
    size = 1 + 2 * lost
    cuts = [(number, start) for number, steps in enumerate(open_x.LENGTHS) for start in range(steps - size + 1)]
    edits = [{"episode": number, "start": start, "end": start + size} for number, start in cuts]
    view = robospool.open(tmp_path / "data", recipe="openx", edits=edits)
    robospool.convert(view, tmp_path / "out", to="rlds")
    actions = [joined(STANDARD[name][2](Steps(one)), steps) for one, steps in zip(stored, open_x.LENGTHS, strict=True)]
    for pieces in (view, robospool.open(tmp_path / "out", recipe="openx")):
        for piece, (number, start) in zip(pieces, cuts, strict=True):
            np.testing.assert_allclose(piece["action"], actions[number][[start + lost]], rtol=0, atol=2e-6)


def test_the_task_may_come_from_a_feature_that_the_recipe_leaves_out(tmp_path):
    stored = open_x.write(tmp_path / "data", "cmu_stretch", tree_for("cmu_stretch", "action:8 @state:4 other:string"))
    dataset = robospool.open(tmp_path / "data", recipe="openx", task_from="other")
    assert [episode.task for episode in dataset] == [values["other"][0] for values in stored]


def test_droid_joint(tmp_path):
    source = small(tmp_path / "source", "droid", 12)
    good = [
        episode for episode in robospool.open(source) if "/success/" in episode.metadata["episode_metadata.file_path"]
    ]
    assert 0 < len(good) < 12
    there = convert(source, tmp_path / "there", "--to", "lerobot", "--recipe", "droid-joint")
    for dataset in (robospool.open(source, recipe="droid-joint"), robospool.open(there)):
        assert (len(dataset.cameras), "language_instruction_3" in dataset.features) == (3, True)
        for episode, old in zip(dataset, good, strict=True):
            for key, group in {"action": "action_dict", "observation.state": "observation"}.items():
                expected = np.c_[old[f"{group}.joint_position"], old[f"{group}.gripper_position"]]
                np.testing.assert_array_equal(episode[key], expected.astype(np.float32), strict=True)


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


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two of the ten datasets of `rtx`, and one of no mixture."""
    root = tmp_path_factory.mktemp("oxe")
    open_x.write(root / "bridge_dataset/1.0.0", "bridge_dataset", tree_for("bridge_dataset", "action:7 @state:7"))
    numbers = f"{MOTION} action/gripper_closedness_action:float32 @joint_states:7 @gripper_states:1"
    open_x.write(root / "viola/0.1.0", "viola", tree_for("viola", numbers), {"train": [2], "test": [1]})
    open_x.write(root / "libero_spatial", "libero_spatial", tree_for("libero_spatial"))
    return root


def test_a_mixture_is_weighted_by_the_size_of_all_splits(root):
    with pytest.warns(robospool.DataWarning, match="lacks 8 of"):
        mixed = robospool.mixture("rtx", root, missing="skip", where="length > 4", threads=1)
    assert [dataset.lengths.tolist() for dataset, _ in mixed] == [[7, 5], [9, 6]]
    assert [share for _, share in mixed] == pytest.approx([16 / 60, 2 * 22 / 60])


def test_a_mixture_feeds_a_loader(root):
    mixed = robospool.mixture({"bridge_orig": 11, "viola": 4, "libero_spatial": 4}, root)
    batch = next(iter(robospool.Loader(mixed, 16, epoch_steps=64)))
    assert (batch["action"].shape, batch["observation.state"].shape) == ((16, 7), (16, 9))
    np.testing.assert_allclose(np.bincount(batch["dataset_index"]), [8, 4, 4], atol=1)
    np.testing.assert_array_equal(batch[f"{CAMERAS[2]}_mask"], batch["dataset_index"] > 0)


def test_a_mixture_that_cannot_be_made(root):
    with pytest.raises(robospool.MissingError, match="lacks 1 of.*fractal20220817_data"):
        robospool.mixture("bridge_rt_1", root)
    with pytest.raises(robospool.UsageError, match="mixtures are.*oxe_magic_soup_plus"):
        robospool.mixture("soup", root)
    with pytest.raises(robospool.UsageError, match="above zero"):
        robospool.mixture({"viola": 0}, root)


def test_the_shares_that_openvla_was_trained_with(corpus):
    sizes = {
        name: factor * json.loads((corpus / "open-x" / name / "openvla_statistics.json").read_text())["num_transitions"]
        for name, factor in MIXTURES["oxe_magic_soup_plus_minus"].items()
    }
    shares = [
        100 * sizes[name] / sum(sizes.values()) for name in ("fractal20220817_data", "bridge_orig", "kuka", "fmb")
    ]
    assert (len(sizes), shares) == (25, pytest.approx([25.6, 14.5, 13.9, 7.7], abs=0.05))
