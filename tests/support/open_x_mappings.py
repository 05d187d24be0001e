"""What the recipe openx must make of each Open X-Embodiment dataset, written out in NumPy."""

import numpy as np

from support import open_x, rotations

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
def tree_for(name, numbers=None):
    numbers = numbers or SHAPES[name]
    cameras = " ".join(f"@{camera.strip('~')}:picture" for camera in STANDARD[name][1].split() if camera != "-")
    text = "@natural_language_instruction" if "world_vector" in numbers else "language_instruction"
    return open_x.tree_of(f"{numbers} {cameras} {text}:string".replace("@", "observation/"))
