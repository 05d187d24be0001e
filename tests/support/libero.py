"""A small suite of LIBERO, in its own files or in those that OpenVLA's script regenerates from them."""

import json

import h5py
import numpy as np

from support import coded_pictures

TASKS = {
    "KITCHEN_SCENE10_close_the_top_drawer": "close the top drawer",
    "pick_up_the_black_bowl": "pick up the black bowl",
}


def _demo(number, random, state_size):
    steps = 12 + number
    actions = np.c_[random.uniform(-0.9, 0.9, (steps, 6)), np.where(np.arange(steps) < 6, -1, 1)]
    pose = 1 + np.cumsum(actions[:, :6] / 100, axis=0)
    pictures = [np.stack([coded_pictures.picture(number, step, camera) for step in range(steps)]) for camera in (0, 1)]
    is_last = (np.arange(steps) == steps - 1).astype(np.uint8)
    return {
        "actions": actions,
        "dones": is_last,
        "rewards": is_last,
        "states": random.normal(size=(steps, state_size)),
        "robot_states": random.normal(size=(steps, 9)),
        "obs/agentview_rgb": pictures[0][:, ::-1, ::-1],
        "obs/eye_in_hand_rgb": pictures[1][:, ::-1, ::-1],
        "obs/ee_states": pose,
        "obs/ee_pos": pose[:, :3],
        "obs/ee_ori": pose[:, 3:],
        "obs/gripper_states": (0.02 - actions[:, 6:] / 50) * [1, -1],
        "obs/joint_states": random.normal(size=(steps, 7)),
    }


def write_suite(folder, is_regenerated):
    """Each demonstration's arrays by their paths, with its "task". Regenerated files have no attributes, and gaps."""
    folder.mkdir()
    random, demos = np.random.default_rng(0), []
    for name, task in TASKS.items():
        state_size = len(name)
        with h5py.File(folder / f"{name}_demo.hdf5", "w") as file:
            data = file.create_group("data")
            if not is_regenerated:
                data.attrs["problem_info"] = json.dumps({"domain_name": "robosuite", "language_instruction": task})
                data.attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 20}})
            for number in (1, 10) if is_regenerated else (0, 1):
                arrays, group = _demo(len(demos), random, state_size), data.create_group(f"demo_{number}")
                group.update(arrays)
                if not is_regenerated:
                    group.attrs.update(
                        num_samples=len(arrays["actions"]), model_file="<mujoco/>", init_state=arrays["states"][0]
                    )
                demos.append(arrays | {"task": task})
    return demos
