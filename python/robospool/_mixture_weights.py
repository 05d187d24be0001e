"""The named mixtures of Open X-Embodiment: each dataset's TFDS name, and the factor by which its size is weighted."""

_EXTERNAL = "_converted_externally_to_rlds"

_RTX = {
    "fractal20220817_data": 0.54087122203,
    "kuka": 0.8341046294,
    "bridge_orig": 1,
    "taco_play": 2,
    "jaco_play": 2,
    "berkeley_cable_routing": 3,
    "roboturk": 1,
    "viola": 2,
    "berkeley_autolab_ur5": 1,
    "toto": 1,
}
# The published list also has berkeley_rpt, which OpenVLA skips for its joint actions.
_FRANKA = {
    f"stanford_hydra_dataset{_EXTERNAL}": 1,
    f"austin_buds_dataset{_EXTERNAL}": 3,
    f"nyu_franka_play_dataset{_EXTERNAL}": 3,
    f"maniskill_dataset{_EXTERNAL}": 0.1,
    f"furniture_bench_dataset{_EXTERNAL}": 0.1,
    f"cmu_franka_exploration_dataset{_EXTERNAL}": 5,
    f"austin_sailor_dataset{_EXTERNAL}": 1,
    f"austin_sirius_dataset{_EXTERNAL}": 1,
    f"kaist_nonprehensile{_EXTERNAL}": 3,
    f"stanford_robocook{_EXTERNAL}": 1,
    f"iamlab_cmu_pickup_insert{_EXTERNAL}": 1,
    "utaustin_mutex": 1,
    "cmu_play_fusion": 1,
}
_SOUP = {
    "fractal20220817_data": 0.54087122203,
    "kuka": 0.8341046294,
    "bridge_orig": 1,
    "taco_play": 2,
    "jaco_play": 1,
    "berkeley_cable_routing": 1,
    "roboturk": 2,
    "viola": 2,
    "berkeley_autolab_ur5": 2,
    "toto": 1,
    "language_table": 0.1,
    f"stanford_hydra_dataset{_EXTERNAL}": 2,
    f"austin_buds_dataset{_EXTERNAL}": 1,
    f"nyu_franka_play_dataset{_EXTERNAL}": 3,
    f"furniture_bench_dataset{_EXTERNAL}": 0.1,
    f"ucsd_kitchen_dataset{_EXTERNAL}": 2,
    f"austin_sailor_dataset{_EXTERNAL}": 1,
    f"austin_sirius_dataset{_EXTERNAL}": 1,
    f"dlr_edan_shared_control{_EXTERNAL}": 1,
    f"iamlab_cmu_pickup_insert{_EXTERNAL}": 1,
    "utaustin_mutex": 1,
    "berkeley_fanuc_manipulation": 2,
    "cmu_stretch": 1,
}
_SOUP_PLUS = _SOUP | {"bc_z": 0.2, "fmb": 1, "dobbe": 0.2, "droid": 0.06}
_SOUP_PLUS_MINUS = {name: factor for name, factor in _SOUP_PLUS.items() if name not in ("language_table", "droid")}
_DOOR = "nyu_door_opening_surprising_effectiveness"

MIXTURES: dict[str, dict[str, float]] = {
    "oxe_magic_soup": _SOUP,
    "oxe_magic_soup_plus": _SOUP_PLUS,
    "oxe_magic_soup_plus_minus": _SOUP_PLUS_MINUS | {"fractal20220817_data": 1},
    "rtx": _RTX,
    "rtx_franka": _RTX | _FRANKA,
    "bridge": {"bridge_orig": 1},
    "bridge_rt_1": {"bridge_orig": 1, "fractal20220817_data": 1},
    "libero_4_task_suites_no_noops": {f"libero_{suite}_no_noops": 1 for suite in ("spatial", "object", "goal", "10")},
    "octo_oxe_magic_soup": _SOUP | {"bc_z": 0.2, _DOOR: 1},
    "octo_rtx": _RTX | {_DOOR: 5},
}

FOLDERS = {
    "bridge_orig": ["bridge_orig", "bridge_dataset"],
    "fmb": ["fmb", "fmb_dataset"],
    # Its later versions are broken.
    "bc_z": ["bc_z/0.1.0", "bc_z"],
}
"""Where a dataset is sought, in this order, if not simply under its name."""
