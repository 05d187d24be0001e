"""What the numbers show overrules a feature's name, and keeps edits and merges from a wrong result."""

import json

import numpy as np
import pytest

import robospool
from support.command import convert, run
from support.plain_lerobot import make_lerobot

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

STATE = "observation.state"
DELTA = "action.delta_ee"
MOVES = np.random.default_rng(0).normal(0, 0.002, (24, 6))
SUMS = MOVES.reshape(8, 3, 6).sum(axis=1)
ANGLES = np.linspace(0.01, 0.1, 24)


def stored(folder, *episodes, names=None):
    root = make_lerobot(folder, list(episodes), fps=30)
    info = json.loads((root / "meta/info.json").read_text())
    for feature, own in (names or {}).items():
        info["features"][feature]["names"] = own
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def turns(form, angles):
    """About the z axis, so that the angles add up."""
    c, s, zero = np.cos(angles), np.sin(angles), 0 * angles
    rows = [c, -s, zero, s, c, zero, zero, zero, zero + 1]
    forms = {
        "xyzw": [zero, zero, np.sin(angles / 2), np.cos(angles / 2)],
        "wxyz": [np.cos(angles / 2), zero, zero, np.sin(angles / 2)],
        "6d": rows[:6],
        "matrix": rows,
        "columns": [c, -s, s, c, zero, zero],
        "transform": [c, -s, zero, zero, s, c, zero, zero, zero, zero, zero + 1, zero, zero, zero, zero, zero + 1],
    }
    return np.column_stack(forms[form])


@pytest.mark.parametrize("form", ["xyzw", "wxyz", "6d", "matrix"])
@pytest.mark.parametrize("rename", [{}, {DELTA: "action"}])
def test_a_rotation_within_a_delta_is_composed(tmp_path, form, rename):
    grip = np.arange(24) // 12
    source = stored(tmp_path / "data", {DELTA: np.float32(np.c_[MOVES[:, :3], turns(form, ANGLES), grip])})
    found = robospool.open(source, resample=10, rename=rename)[0][rename.get(DELTA, DELTA)]
    expected = np.c_[SUMS[:, :3], turns(form, ANGLES.reshape(8, 3).sum(axis=1)), grip[::3]]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["action.delta_quat", DELTA])
def test_no_turn_stays_no_turn(tmp_path, name):
    source = stored(tmp_path / "data", {name: turns("xyzw", np.zeros(6))})
    assert robospool.open(source, resample=10)[0][name].tolist() == [[0, 0, 0, 1]] * 2


@pytest.mark.parametrize(
    "values",
    [turns("xyzw", ANGLES + 2), 1.1 * turns("xyzw", ANGLES), turns("columns", ANGLES), turns("transform", ANGLES)],
)
def test_a_rotation_of_unknown_form_stops_a_resampling(tmp_path, values):
    source = stored(tmp_path / "data", {"action.delta_quat": values})
    assert "--role" in run("convert", source, "-o", tmp_path / "out", "--resample", 10, status=2).stderr
    found = robospool.open(source, resample=10, role="action.delta_quat=target")[0]
    np.testing.assert_array_equal(found["action.delta_quat"], values[::3])


def test_the_quaternions_of_a_public_dataset_keep_their_length(corpus):
    name = "action.delta_eef_quaternion"
    found = robospool.open(corpus / "public/lerobot/v21-internvla-one-camera", keep=name, resample=10)[0][name]
    lengths = np.linalg.norm(found, axis=1)
    np.testing.assert_allclose(lengths[lengths > 0], 1, atol=1e-6)
    assert np.median(found[:, 0]) > 0.99


@pytest.mark.parametrize("name", [DELTA, "action.ee_velocity"])
@pytest.mark.parametrize("last", [None, "gripper", "control_mode"])
@pytest.mark.parametrize("grip", [np.ones(24), np.sign(np.arange(24) - 9.5)])
def test_a_gripper_or_a_mode_within_a_change_is_kept(tmp_path, name, last, grip):
    names = {name: ["x", "y", "z", "roll", "pitch", "yaw", last]} if last else None
    episode = {name: np.c_[MOVES, grip], STATE: np.arange(24.0)[:, None] * [1, 2]}
    found = robospool.open(stored(tmp_path / "data", episode, names=names), resample=10)[0][name]
    np.testing.assert_allclose(found, np.c_[SUMS / (1 if name == DELTA else 3), grip[::3]])


def test_a_gripper_that_the_state_shows_to_be_a_delta_is_summed_and_a_flag_is_moved(tmp_path):
    episode = {DELTA: np.c_[MOVES[:, :2], np.arange(24) == 23], STATE: np.cumsum(MOVES, axis=0) - MOVES}
    source = stored(tmp_path / "data", episode, names={DELTA: ["x", "gripper", "terminate"]})
    np.testing.assert_allclose(robospool.open(source, resample=10)[0][DELTA], np.c_[SUMS[:, :2], np.arange(8) == 7])


def commanded(folder, kind, steps=40):
    changes = np.random.default_rng(1).normal(0, 0.01, (steps, 3))
    state = 1 + np.cumsum(changes, axis=0) - changes
    actions = {"delta": changes, "target": state + changes, "unclear": np.random.default_rng(2).random((steps, 3))}
    return stored(folder / kind, {"action": actions[kind], STATE: state})


def test_deltas_and_targets_are_not_merged_or_appended(tmp_path):
    deltas, targets, unclear = (commanded(tmp_path, kind) for kind in ("delta", "target", "unclear"))
    assert "--role" in run("convert", unclear, deltas, targets, "-o", tmp_path / "out", status=2).stderr
    convert(deltas, tmp_path / "out", "--to", "lerobot")
    assert "--role" in run("convert", targets, "-o", tmp_path / "out", "--append", status=2).stderr
    run("convert", unclear, "-o", tmp_path / "out", "--append")
    assert len(robospool.open(tmp_path / "out")) == 2
    assert len(robospool.open([deltas, targets], role="action=delta")) == 2


def test_few_steps_or_damage_do_not_stop_a_merge(tmp_path):
    assert len(robospool.open([commanded(tmp_path / "short", kind, 3) for kind in ("delta", "target")])) == 2
    deltas, targets = (commanded(tmp_path, kind) for kind in ("delta", "target"))
    damaged = stored(tmp_path / "damaged", *[{"action": np.ones((20, 3)), STATE: np.ones((20, 3))}] * 2)
    (damaged / "data/chunk-000/episode_000001.parquet").write_bytes(b"damaged")
    assert [len(robospool.open([one, damaged])) for one in (deltas, targets)] == [3, 3]


def test_a_recording_is_never_refused_for_its_numbers(tmp_path):
    out = convert(commanded(tmp_path, "delta"), tmp_path / "out", "--to", "lerobot")
    episode = robospool.open(commanded(tmp_path, "target"))[0]
    with robospool.Writer(out, append=True) as writer:
        writer.add_episode({name: episode[name] for name in ("action", STATE)}, task="do it")
    assert len(robospool.open(out)) == 2


STEPS = np.arange(300.0)
EASED = (1 - np.cos(np.pi * np.clip(STEPS - 50, 0, 200) / 200))[:, None] * [1, -2]
DEGREES = np.clip(STEPS - 10, 0, 25)[:, None] * [3, 2, 2, 2, 3, 3]
NOISE = np.random.default_rng(3).normal(0, 1e-3, (300, 2))


@pytest.mark.parametrize(
    ("state", "kept", "slack"),
    [
        (np.c_[DEGREES, STEPS > 45], (10, 46), 0),
        (np.c_[DEGREES, NOISE], (10, 35), 0),
        (STEPS[:, None] * [0.01, 0.01], (0, 299), 0),
        (STEPS[:, None] * [0.001, 0.001] + NOISE, (0, 299), 0),
        (EASED, (50, 250), 0),
        (EASED + NOISE / 10, (50, 250), 6),
    ],
)
def test_trim_idle_keeps_all_motion_and_a_second_run_cuts_nothing(tmp_path, state, kept, slack):
    once = convert(stored(tmp_path / "data", {STATE: state, "at": STEPS}), tmp_path / "once", "--trim-idle")
    steps = robospool.open(once)[0]["at"]
    np.testing.assert_allclose(steps[[0, -1]], kept, atol=slack)
    assert len(robospool.open(once, trim_idle=True)[0]) == len(steps)


def test_trim_idle_keeps_a_slow_start_of_driving(tmp_path):
    source = stored(tmp_path / "data", {"base_action": np.clip(STEPS - 20, 0, None)[:, None] * [0.01, 0]})
    assert len(robospool.open(source, trim_idle=True)[0]) == 279
