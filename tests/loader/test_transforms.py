"""Relative values, masks, clipping and padding, against NumPy."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import robospool
from robospool import Loader, UsageError
from support.loading import assert_same, joined, read_in_order

STATE = "observation.state"
WINDOW = [-1, 0, 1, 2, 5]
JOINTS = {"action": {"to": STATE, "mask": [True, False, True]}}


def write(path, episodes, names=None, **options):
    features = {
        name: {"dtype": "float64", "shape": values.shape[1:], "names": (names or {}).get(name)}
        for name, values in episodes[0].items()
    }
    with robospool.Writer(path, fps=10, features=features) as writer:
        for episode in episodes:
            writer.add_episode(episode, task="reach")
    return robospool.open(path, **options)


def random_episodes(seed, width=4):
    random = np.random.default_rng(seed)
    return [{name: random.normal(3, 2, (steps, width)) for name in ("action", STATE)} for steps in (40, 1, 70)]


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return write(tmp_path_factory.mktemp("transforms") / "arm", random_episodes(0))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5, rtol=1e-6)


def by_quantiles(values):
    low, high = np.quantile(values.reshape(-1, values.shape[-1]), [0.01, 0.99], axis=0)
    return 2 * (values - low) / (high - low) - 1


def test_a_mask_leaves_elements_alone_and_clipping_bounds_the_others(arm):
    mask = np.array([True, True, False, True])
    how = {"action": {"method": "quantile", "mask": mask, "clip": True}, STATE: {"method": "mean_std", "clip": 1.5}}
    loader = Loader(arm, 32, normalize=how)
    rows = joined(loader)
    action, state = (read_in_order(arm, name, rows) for name in ("action", STATE))
    assert np.abs(by_quantiles(action)).max() > 1
    assert_close(rows["action"], np.where(mask, np.clip(by_quantiles(action), -1, 1), action))
    assert_close(rows[STATE], np.clip((state - state.mean(0)) / state.std(0), -1.5, 1.5))
    assert_close(loader.normalize("action", action), rows["action"])
    assert_close(loader.denormalize("action", np.where(mask, by_quantiles(action), action)), action)


def test_vectors_are_padded_after_they_are_normalised(arm):
    options = {"windows": {"action": WINDOW}, "normalize": {"action": "min_max"}}
    loader = Loader(arm, 32, pad_to={"action": 9, STATE: 4, "timestamp": 2}, **options)
    rows, plain = joined(loader), joined(Loader(arm, 32, **options))
    np.testing.assert_array_equal(rows["action"], np.pad(plain["action"], [(0, 0), (0, 0), (0, 5)]), strict=True)
    np.testing.assert_array_equal(rows["timestamp"], np.pad(plain["timestamp"].reshape(-1, 1), [(0, 0), (0, 1)]))
    assert (rows["action_mask"] == (np.arange(9) < 4)).all() and rows[f"{STATE}_mask"].all()
    for values in (rows["action"], plain["action"]):
        assert_close(loader.denormalize("action", values)[..., :4], read_in_order(arm, "action", rows, WINDOW))


@pytest.mark.parametrize("memory", ["1GB", "20KB"])
@pytest.mark.parametrize("starts", [None, ["whole_windows", {2: [[0, 50]]}]])
def test_masked_deltas_are_normalised_by_the_windows_as_trained(arm, starts, memory):
    options = {"features": [], "windows": {"action": WINDOW}, "relative": JOINTS, "starts": starts, "memory": memory}
    rows = joined(Loader(arm, 32, **options))
    action, state = read_in_order(arm, "action", rows, WINDOW), read_in_order(arm, STATE, rows)
    deltas = action - state[:, None] * [1, 0, 1, 0]
    assert_close(rows["action"], deltas)

    loader = Loader(arm, 32, normalize={"action": "quantile"}, pad_to={"action": 6}, **options)
    copy, scaled = pickle.loads(pickle.dumps(loader)), joined(loader)
    assert_close(scaled["action"], np.pad(by_quantiles(deltas), [(0, 0), (0, 0), (0, 2)]))
    measured = loader.stats[0]["features"]["action"]
    assert_close([measured["mean"], measured["std"]], [deltas.mean((0, 1)), deltas.std((0, 1))])
    assert_close(loader.normalize("action", action, state=state), scaled["action"][..., :4])
    assert_close(loader.denormalize("action", scaled["action"], state=state)[..., :4], action)
    assert_close(loader.denormalize("action", scaled["action"][3], state=state[3])[..., :4], action[3])
    given = Loader(arm, 32, normalize={"action": "quantile"}, pad_to={"action": 6}, stats=loader.stats, **options)
    assert_same(given, list(copy))


def test_validation_goes_by_the_training_splits_windows(arm):
    def loader(split, **options):
        dataset = robospool.open(arm.paths[0], make_split="val=2:", split=split)
        return Loader(dataset, windows={"action": WINDOW}, relative=JOINTS, normalize={"action": "min_max"}, **options)

    assert loader("val", starts="whole_windows").stats == loader("train", starts="whole_windows").stats
    with pytest.raises(UsageError, match="train_loader.stats"):
        loader("val", starts={0: [[0, 5]]})


def test_elements_meet_the_states_by_name_in_each_source(tmp_path):
    names = [{"action": list("abc"), STATE: list("cab")}, {"action": list("cba"), STATE: list("abc")}]
    sources = [write(tmp_path / f"{i}", random_episodes(i, 3), names[i]) for i in (0, 1)]
    mixture, options = [(source, 1) for source in sources], {"windows": {"action": WINDOW}, "features": [STATE]}
    plain = joined(Loader(mixture, 32, **options))
    expected = plain["action"] - (plain[STATE][:, [1, 2, 0]] * [1, 1, 0])[:, None]
    relative = {"action": {"to": STATE, "mask": [True, True]}}
    assert_close(joined(Loader(mixture, 32, relative=relative, **options))["action"], expected)

    each = {"action": [None, {"to": STATE, "mask": [False, True, True]}]}
    is_second = plain["dataset_index"][:, None, None] == 1
    rows = joined(Loader(mixture, 32, relative=each, **options))
    assert_close(rows["action"], np.where(is_second, expected, plain["action"]))

    loader = Loader(mixture, 32, relative=relative, normalize={"action": "mean_std"}, **options)
    rows = joined(loader)
    assert_close(
        loader.denormalize("action", rows["action"], rows["dataset_index"], state=rows[STATE]), plain["action"]
    )


def turn(vector):
    angle = np.linalg.norm(vector)
    cross = np.cross(np.eye(3), vector / (angle or 1))
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def by_angles(roll, pitch, yaw):
    return turn(np.array([0, 0, yaw])) @ turn(np.array([0, pitch, 0])) @ turn(np.array([roll, 0, 0]))


def by_quaternion(axis, w):
    return turn(axis / (np.linalg.norm(axis) or 1) * 2 * np.arctan2(np.linalg.norm(axis), w))


def by_two_rows(values):
    first = values[:3] / np.linalg.norm(values[:3])
    second = values[3:] - first * (first @ values[3:])
    second /= np.linalg.norm(second)
    return np.array([first, second, np.cross(first, second)])


FORMS = {
    "axis-angle": (3, turn),
    "rpy": (3, lambda values: by_angles(*values)),
    "ypr": (3, lambda values: by_angles(*values[::-1])),
    "quaternion-xyzw": (4, lambda values: by_quaternion(values[:3], values[3])),
    "quaternion-wxyz": (4, lambda values: by_quaternion(values[1:], values[0])),
    "6d": (6, by_two_rows),
    "matrix": (9, lambda values: values.reshape(3, 3)),
}


def random_poses(random, form, steps):
    rotations = random.normal(size=(steps, FORMS[form][0]))
    if form == "matrix":
        rotations = np.array([turn(row[:3]).ravel() for row in rotations])
    return np.hstack([random.normal(size=(steps, 3)), rotations])


def matrices(poses, form):
    def matrix(pose):
        return np.block([[FORMS[form][1](pose[3:]), pose[:3, None]], [np.eye(4)[3]]])

    return np.apply_along_axis(matrix, -1, np.float64(poses))


@pytest.mark.parametrize(("form", "state_form"), list(zip(FORMS, [*list(FORMS)[1:], "rpy"], strict=True)))
def test_poses_are_given_in_the_frame_of_the_present_one(tmp_path, form, state_form):
    random = np.random.default_rng(1)
    episode = {
        "action": np.hstack([random.normal(size=(9, 1)), random_poses(random, form, 9)]),
        STATE: np.hstack([random.normal(size=(9, 2)), random_poses(random, state_form, 9)]),
    }
    dataset = write(tmp_path / "poses", [episode])
    pose = {"start": 1, "rotation": form, "state_start": 2, "state_rotation": state_form}
    relative = {
        "action": {"to": STATE, "mask": [True], "pose": pose},
        STATE: {"to": STATE, "pose": [{"start": 2, "rotation": state_form}]},
    }
    loader = Loader(dataset, 9, windows={"action": WINDOW, STATE: [-1, 0]}, relative=relative)
    (rows,) = loader
    action, states = read_in_order(dataset, "action", rows, WINDOW), read_in_order(dataset, STATE, rows, [-1, 0])
    back = np.linalg.inv(matrices(states[:, 1:, 2:], state_form))
    assert_close(matrices(rows["action"][..., 1:], form), back @ matrices(action[..., 1:], form))
    assert_close(matrices(rows[STATE][..., 2:], state_form), back @ matrices(states[..., 2:], state_form))
    assert_close(rows["action"][..., 0], action[..., 0] - states[:, 1:, 0])
    if form == "quaternion-xyzw":
        assert (rows["action"][..., -1] >= 0).all()
    restored = loader.denormalize("action", rows["action"], state=states[:, 1])
    assert_close(matrices(restored[..., 1:], form), matrices(action[..., 1:], form))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalize": {"action": {"method": "quantile", "mask": [True]}}}, "1 entries for 4"),
        ({"normalize": {"action": {"method": "quantile", "mask": [1, 0, 1, 0]}}}, "True and False"),
        ({"normalize": {"action": {"method": "quantile", "clipped": True}}}, "not 'clipped'"),
        ({"normalize": {"action": {"method": "mean_std", "clip": True}}}, "number of deviations"),
        ({"normalize": {"action": {"method": "min_max", "clip": -1}}}, "above 0"),
        ({"normalize": {"action": ["min_max", "min_max"]}}, "2 entries"),
        ({"pad_to": {"action": 3}}, "cannot be padded to 3"),
        ({"pad_to": {"task": 3}}, "vectors of numbers"),
        ({"pad_to": 32}, "Give it like"),
        ({"relative": {"action": {"to": STATE}}}, '"mask" or "pose"'),
        ({"relative": {"action": {"to": "nothing", "mask": [True]}}}, "nothing"),
        ({"relative": {"action": {"to": STATE, "mask": [True] * 5}}}, "5 entries"),
        ({"relative": {"action": {"to": "timestamp", "mask": [True] * 2}}}, "has only 1"),
        ({"relative": {"action": {"to": STATE, "pose": {"rotation": "rpy"}}}}, "does not fit in 4"),
        ({"relative": {"action": {"to": STATE, "pose": {"rotation": "euler"}}}}, "no form of rotation"),
        ({"relative": {"action": {"to": STATE, "pose": {"first": 0}}}}, "no key 'first'"),
    ],
)
def test_wrong_transforms_are_refused(arm, options, message):
    with pytest.raises(UsageError, match=message):
        Loader(arm, **options)


def test_what_would_be_silently_wrong_is_refused(arm):
    options = {"relative": JOINTS, "normalize": {"action": "mean_std"}}
    with pytest.raises(UsageError, match="element 2 is a delta"):
        Loader(robospool.open(arm, role="action[1:4]=delta"), **options)
    with pytest.raises(UsageError, match="stats has 'action' as stored"):
        Loader(arm, stats=robospool.stats(arm), **options)
    loader = Loader(arm, **options)
    with pytest.raises(UsageError, match="this loader gives it as stored"):
        Loader(arm, stats=loader.stats, normalize=options["normalize"])
    for state, message in [(None, "state="), (np.zeros((2, 5, 4)), "one row"), (np.zeros(3), "3 dimensions")]:
        with pytest.raises(UsageError, match=message):
            loader.denormalize("action", np.zeros((2, 5, 4)), state=state)


POSE = ["x", "y", "z", "roll", "pitch", "yaw"]
BY_POSE = {"to": STATE, "pose": {"rotation": "rpy"}}


def posed(path, state_names, prefix=""):
    """The same motion each time, with the state's elements in this order."""
    episode = random_episodes(3, 7)[0]
    order = [[*POSE, "gripper"].index(name) for name in state_names]
    names = {"action": [*POSE, "gripper"], STATE: [prefix + name for name in state_names]}
    return write(path, [episode | {STATE: episode[STATE][:, order]}], names)


def test_a_pose_meets_the_states_by_name(tmp_path):
    same, shifted = posed(tmp_path / "same", [*POSE, "gripper"]), posed(tmp_path / "shifted", ["gripper", *POSE])
    expected = np.linalg.inv(matrices(same[0][STATE][:, :6], "rpy")) @ matrices(same[0]["action"][:, :6], "rpy")
    for source in (shifted, [(same, 1), (shifted, 1)]):
        loader = Loader(source, 16, relative={"action": BY_POSE})
        rows = joined(loader)
        assert_close(matrices(rows["action"][:, :6], "rpy"), expected[rows["frame_index"]])
        restored = loader.denormalize("action", rows["action"], rows.get("dataset_index"), state=rows[STATE])
        assert_close(matrices(restored[:, :6], "rpy"), matrices(same[0]["action"][rows["frame_index"], :6], "rpy"))

    backwards = posed(tmp_path / "backwards", [*POSE[:3], *POSE[:2:-1]])
    by_ypr = {"to": STATE, "pose": {"rotation": "rpy", "state_rotation": "ypr"}}
    rows = joined(Loader(backwards, 16, relative={"action": by_ypr}))
    assert_close(matrices(rows["action"][:, :6], "rpy"), expected[rows["frame_index"]])
    for source in (backwards, posed(tmp_path / "apart", [*POSE[3:], *POSE[:3]])):
        with pytest.raises(UsageError, match="another arrangement"):
            Loader(source, relative={"action": BY_POSE})


def test_states_in_different_orders_are_not_met_by_position(tmp_path):
    orders = [[*POSE, "gripper"], ["gripper", *POSE]]
    mixture = [(posed(tmp_path / f"{i}", order, "measured_"), 1) for i, order in enumerate(orders)]
    with pytest.raises(UsageError, match="list its pose for each source"):
        Loader(mixture, relative={"action": BY_POSE})
    with pytest.raises(UsageError, match="'measured_x' in one source, and to 'measured_gripper' in another"):
        Loader(mixture, relative={"action": {"to": STATE, "mask": [True] * 3}})
    each = [BY_POSE, {"to": STATE, "pose": {"rotation": "rpy", "state_start": 1}}]
    rows = joined(Loader(mixture, 16, relative={"action": each}))
    alone = joined(Loader(mixture[0][0], 16, relative={"action": BY_POSE}, shuffle=False))
    assert_close(rows["action"], alone["action"][rows["frame_index"]])


def test_statistics_from_elsewhere_must_say_that_they_are_relative(arm):
    options = {"relative": JOINTS, "normalize": {"action": "mean_std"}}
    with pytest.raises(UsageError, match="may be of the stored values"):
        Loader(arm, stats=json.loads(Path(arm.paths[0], "meta/stats.json").read_text()), **options)
    stats = {"action": {"mean": [1] * 4, "std": [2] * 4, "relative": True}}
    rows = joined(Loader(arm, 32, stats=stats, **options))
    assert_close(rows["action"], (joined(Loader(arm, 32, relative=JOINTS))["action"] - 1) / 2)
    with pytest.raises(UsageError, match="this loader gives it as stored"):
        Loader(arm, stats=stats, normalize=options["normalize"])
    with pytest.raises(UsageError, match="one.stats \\+ other.stats"):
        Loader([(arm, 1), (arm, 1)], stats=[[stats], [stats]], **options)
