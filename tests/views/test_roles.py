"""Every edit follows what the features mean."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support.command import check, convert, inspect, run
from support.labelled import SUBTASKS, make_labelled
from support.plain_lerobot import make_lerobot

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

STATE = "observation.state"
RATES = [3, 7, 10, 20, 45, 60]


def stored(folder, *episodes, fps=30, **more):
    return make_lerobot(folder / "data", list(episodes), fps=fps, **more)


def roles_in(path, *options):
    return {name: feature["role"] for name, feature in inspect(path, *options)["features"].items()}


def wander(steps, width, seed=0):
    """Smooth changes, and the positions before each of them."""
    rng = np.random.default_rng(seed)
    phases = np.arange(steps)[:, None] * rng.uniform(0.05, 0.3, width) + rng.uniform(0, 6, width)
    changes = 0.01 * np.sin(phases) + rng.normal(0, 0.002, (steps, width))
    return changes, rng.uniform(0.2, 1, width) + np.cumsum(changes, axis=0) - changes


def at(steps, length, dtype=bool):
    return np.isin(np.arange(length), steps).astype(dtype)


def matrix(vector):
    angle = np.linalg.norm(vector)
    cross = np.cross(np.eye(3), vector / (angle or 1))
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def vector_of(turn):
    axis = np.array([turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1]])
    return axis / np.linalg.norm(axis) * np.arccos((np.trace(turn) - 1) / 2)


def quaternion_of(turn):
    vector = vector_of(turn)
    half = np.linalg.norm(vector) / 2
    return np.array([*(vector / (2 * half) * np.sin(half)), np.cos(half)])


def angles_of(turn):
    return np.array([np.arctan2(turn[2, 1], turn[2, 2]), -np.arcsin(turn[2, 0]), np.arctan2(turn[1, 0], turn[0, 0])])


FORMS = {
    "axis-angle": vector_of,
    "rpy": angles_of,
    "ypr": lambda turn: angles_of(turn)[::-1],
    "quaternion-xyzw": quaternion_of,
    "quaternion-wxyz": lambda turn: np.roll(quaternion_of(turn), 1),
    "6d": lambda turn: turn[:2].ravel(),
    "matrix": np.ravel,
}


def test_customary_names(tmp_path):
    expected = {
        "action": "action",
        "action.world_vector": "delta",
        "action_dict.joint_position": "target",
        "base_action": "velocity",
        STATE: "state",
        "observation.qvel": "velocity",
        "observation.effort": "sensor",
        "observation.natural_language_embedding": "from-task",
        "next.observation.state": "next-state",
        "next.reward": "reward",
        "discount": "discount",
        "next.success": "outcome",
        "weight": "none",
    }
    found = roles_in(stored(tmp_path, {name: np.zeros((2, 2)) for name in expected}))
    assert found.items() >= (expected | {"timestamp": "time", "frame_index": "step-number"}).items()


@pytest.mark.parametrize("target", ["lerobot", "rlds", "hf"])
def test_declared_roles_are_stored(tmp_path, target):
    source = stored(tmp_path, {"action": np.ones((4, 7), np.float32), "points": np.ones(4, np.float32)})
    rules = ["action=delta", "action[3:6]=delta:rpy", "action[-1]=Target", "poi*=reward"]
    copy = convert(source, tmp_path / "copy", "--to", target, *(f"--role={rule}" for rule in rules))
    found = roles_in(copy)
    assert (found["action"], found["points"]) == ("[0:3]=delta, [3:6]=delta:rpy, [6:7]=target", "reward")
    assert robospool.open(copy, resample=15)[0]["points"].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("action", "NAME=ROLE"),
        ("action=speed", "no role 'speed'"),
        ("absent=delta", "no feature 'absent'"),
        ("action[1:9]=delta", "no slice of its 2 elements"),
        ("action=delta:rpy", "needs 3 floats"),
        ("action=delta:degrees", "no form of rotation"),
        ("action=depth", "needs a camera"),
        ("task=delta", "needs numbers"),
    ],
)
def test_roles_that_cannot_be(tmp_path, rule, cause):
    source = stored(tmp_path, {"action": np.ones((4, 2))})
    assert cause in run("convert", source, "-o", tmp_path / "out", "--role", rule, status=2).stderr


@pytest.mark.parametrize("rate", RATES)
def test_resampling_keeps_returns_outcomes_and_motion(tmp_path, rate):
    changes, positions = wander(61, 3)
    grip = at(range(20, 40), 61, float)[:, None]
    episode = {
        "action": np.hstack([changes, grip]),
        STATE: positions,
        "next.observation.state": positions + changes,
        "at": np.arange(61),
        "next.reward": np.random.default_rng(1).integers(0, 3, 61),
        "discount": 1 - at([59], 61, np.float32),
        "is_terminal": at([60], 61),
        "next.success": at([58], 61),
        "contact_event": at([1, 31], 61, np.int8),
    }
    found = robospool.open(stored(tmp_path, episode), resample=rate)[0]
    np.testing.assert_allclose(found["action"][:, :3].sum(axis=0), changes.sum(axis=0), atol=1e-12)
    np.testing.assert_array_equal(found["action"][:, 3:], grip[found["at"]])
    np.testing.assert_array_equal(found[STATE], positions[found["at"]])
    if rate < 30:
        np.testing.assert_allclose(found[STATE] + found["action"][:, :3], found["next.observation.state"])
    assert found["next.reward"].sum() == episode["next.reward"].sum()
    assert np.count_nonzero(found["discount"] == 0) == found["next.success"].sum() == 1
    assert np.flatnonzero(found["is_terminal"]).tolist() == [len(found) - 1]
    nearest = [np.abs(found["at"] - step).argmin() for step in (1, 31)]
    assert np.flatnonzero(found["contact_event"]).tolist() == nearest


def test_a_lasting_outcome_does_not_start_early_and_a_code_stays_whole(tmp_path):
    codes = np.eye(3, dtype=np.int32)[[1] * 7 + [0]]
    source = stored(tmp_path, {"success": np.arange(8) >= 4, "action.terminate_episode": codes})
    found = robospool.open(source, resample=10)[0]
    assert found["success"].tolist() == [False, False, True]
    assert found["action.terminate_episode"].tolist() == [[0, 1, 0], [0, 1, 0], [1, 0, 0]]


def test_whole_deltas_stay_whole_and_missing_rewards_stay_missing(tmp_path):
    rewards = pa.array([None, None, 1, None], pa.int64())
    source = stored(tmp_path, {"action.delta": np.array([1, 5, -3, 0]), "reward": rewards})
    assert robospool.open(source, resample=60)[0]["action.delta"].reshape(4, 2).sum(axis=1).tolist() == [1, 5, -3, 0]
    slow = convert(source, tmp_path / "slow", "--resample", 15, "--to", "hf-parquet")
    assert pq.read_table(next(slow.glob("data/*.parquet")))["reward"].to_pylist() == [None, 1]


def test_the_data_tells_targets_deltas_and_velocities(tmp_path):
    changes, positions = wander(90, 4)
    trailing = np.roll(positions, 2, axis=0)
    trailing[:2] = positions[0]
    cases = {
        "target": (100 * positions - 7, trailing, lambda values: values[::3]),
        "delta": (80 * changes, positions, lambda values: values.reshape(30, 3, 4).sum(axis=1)),
        "velocity": (30 * changes, positions, lambda values: values.reshape(30, 3, 4).mean(axis=1)),
    }
    for role, (action, state, expected) in cases.items():
        source = stored(tmp_path / role, {"action": action, STATE: state})
        slow = convert(source, tmp_path / role / "slow", "--resample", 10, "--drop", STATE)
        assert roles_in(slow)["action"] == role
        np.testing.assert_allclose(robospool.open(slow)[0]["action"], expected(action))


@pytest.mark.parametrize("has_state", [False, True])
def test_an_action_that_nothing_explains_stops_a_resampling(tmp_path, has_state):
    action = np.random.default_rng(5).normal(0, 0.1, (60, 2))
    source = stored(tmp_path, {"action": action} | ({STATE: wander(60, 2)[1]} if has_state else {}))
    assert "--role action=target" in run("convert", source, "-o", tmp_path / "out", "--resample", 10, status=2).stderr
    assert len(robospool.open(source, trim="5:")[0]) == 55
    np.testing.assert_array_equal(robospool.open(source, resample=10, role="action=target")[0]["action"], action[::3])


def test_an_action_that_is_zero_in_the_sample_is_not_guessed_later(tmp_path):
    episodes = [{"action": np.full((4, 2), 0.25 * (number == 29))} for number in range(30)]
    dataset = robospool.open(stored(tmp_path, *episodes), resample=15)
    assert not dataset[0]["action"].any()
    with pytest.raises(robospool.Error, match="--role"):
        dataset[29]["action"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("hdf5/robomimic-lift-image", "[0:6]=delta, [6:7]=target"),
        ("lerobot/v30-bridge", "[0:6]=delta, [6:7]=target"),
        ("lerobot/v30-fractal", "[0:6]=delta, [6:7]=target"),
        ("lerobot/v21-screwdriver-no-video", "[0:5]=target, [5:6]=velocity"),
        ("hf-arrow/aloha-insertion-video", "target"),
        ("hf-arrow/pusht-images", "target"),
    ],
)
def test_the_actions_of_public_datasets(corpus, tmp_path, path, expected):
    source = corpus / "public" / path
    dataset = robospool.open(source)
    options = ["--resample=2", f"--fps={dataset.fps or 20}", *(f"--drop={camera}" for camera in dataset.cameras)]
    assert roles_in(convert(source, tmp_path / "slow", "--to", "hf", *options))["action"] == expected


@pytest.mark.parametrize("form", FORMS)
def test_rotations_are_composed(tmp_path, form):
    turns = [matrix(vector) for vector in np.random.default_rng(2).normal(0, 0.3, (6, 3))]
    source = stored(tmp_path, {"action": np.array([FORMS[form](turn) for turn in turns])})
    role = f"action=delta:{form}"
    expected = [FORMS[form](turns[i + 2] @ turns[i + 1] @ turns[i]) for i in (0, 3)]
    np.testing.assert_allclose(robospool.open(source, resample=10, role=role)[0]["action"], expected, atol=1e-9)
    halves = [FORMS[form](matrix(vector_of(turn) / 2)) for turn in turns for _ in range(2)]
    np.testing.assert_allclose(robospool.open(source, resample=60, role=role)[0]["action"], halves, atol=1e-9)


@pytest.mark.parametrize("form", ["axis-angle", "rpy", "quaternion-xyzw"])
def test_the_data_tells_a_rotation(tmp_path, form):
    changes, positions = wander(30, 3)
    turns = [matrix(vector) for vector in np.random.default_rng(3).normal(0, 0.1, (30, 3))]
    poses = [matrix(np.array([0.5, -0.4, 0.3]))]
    for turn in turns[:-1]:
        poses.append(turn @ poses[-1])
    action = np.hstack([changes, [FORMS[form](turn) for turn in turns]])
    source = stored(tmp_path, {"action": action, STATE: np.hstack([positions, [quaternion_of(p) for p in poses]])})
    slow = convert(source, tmp_path / "slow", "--resample", 10)
    assert roles_in(slow)["action"] == f"[0:3]=delta, [3:{action.shape[1]}]=delta:{form}"


def test_trim_idle_carries_what_a_trim_by_number_cuts(tmp_path):
    reach = np.clip(np.arange(30.0) - 5, 0, 15)[:, None] * [1, -1]
    episode = {
        "action": reach,
        STATE: reach,
        "reward": at([1, 10, 27, 29], 30, np.float32),
        "discount": 1 - at([29], 30, np.float32),
        "next.success": at([26], 30),
        "is_terminal": at([29], 30),
    }
    source = stored(tmp_path, episode, episode)
    found = robospool.open(source, trim_idle=True)[0]
    assert found["reward"].tolist() == [1, 0, 0, 0, 0, 1] + [0] * 9 + [2]
    for flags in (found["next.success"], found["is_terminal"], found["discount"] == 0):
        assert np.flatnonzero(flags).tolist() == [15]
    by_number = robospool.open(source, trim="5:21")[0]
    assert (by_number["reward"].sum(), by_number["next.success"].any()) == (1, False)
    report = run("convert", source, "-o", tmp_path / "out", "--trim-idle").stderr
    assert "keeps 5:21 of its 30 steps" in report
    assert "cuts 28 of 60 steps, from 2 of 2 episodes" in report


def test_trim_idle_knows_steady_motion_and_a_parked_base(tmp_path):
    def episode(drive):
        arm = np.clip(np.arange(80.0) - 50, 0, 20)[:, None] * [0.05, 0.02]
        noise = np.random.default_rng(0).normal(0, 1e-4, (80, 2))
        base = at(drive, 80, float)[:, None] * [0.3, 0] + noise
        return {"action": arm, STATE: arm, "base_action": base, "observation.effort": 1e5 * noise, "at": np.arange(80)}

    dataset = robospool.open(stored(tmp_path, episode(range(40)), episode(range(10, 40)), episode([])), trim_idle=True)
    assert [one["at"][[0, -1]].tolist() for one in dataset] == [[0, 70], [10, 70], [50, 70]]

    pushes = np.repeat([0.01, 0.01, -0.02, 0], 10)[:, None] * [1, 0.5]
    alone = stored(tmp_path / "alone", {"action": pushes})
    assert len(robospool.open(alone, trim_idle=True, role="action=delta")[0]) == 31
    followed = stored(tmp_path / "followed", {"action": pushes, "observation.tcp": np.cumsum(pushes, axis=0) - pushes})
    assert len(robospool.open(followed, trim_idle=True)[0]) == 31
    assert "--role" in run("convert", alone, "-o", tmp_path / "out", "--trim-idle", status=2).stderr


def test_check_does_not_call_steady_driving_rest(tmp_path):
    def codes(name, speed):
        episode = {STATE: np.zeros((200, 2)), "base_action": np.full((200, 2), speed)}
        return {finding["code"] for finding in check(stored(tmp_path / name, episode))}

    assert codes("parked", 0.0) - codes("driving", 0.3) == {"episode-idle"}


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    return make_labelled(tmp_path_factory.mktemp("labelled"))


@pytest.mark.parametrize("trim", ["0:", "7:", "13:", "15:25", ":29"])
@pytest.mark.parametrize("rate", [30, 7, 10, 45])
def test_each_step_keeps_its_subtask(labelled, tmp_path, trim, rate):
    edited = convert(labelled, tmp_path / "out", "--to", "lerobot", "--trim", trim, "--resample", rate)
    rows = pq.read_table(next(edited.glob("data/*/*"))).to_pylist()
    fields = robospool.open(edited)[0].metadata
    names = list(fields["dense_subtask_names"])
    for step, row in enumerate(rows):
        expected = SUBTASKS[row["at"]]
        begun = [entry for entry in row["language_persistent"] if entry["timestamp"] <= row["timestamp"]]
        latest = max(entry["timestamp"] for entry in begun if entry["style"] == "subtask")
        assert [e["content"] for e in begun if e["style"] == "subtask" and e["timestamp"] == latest] == [expected]
        assert begun[0]["content"] == "all of it"
        spans = zip(names, fields["dense_subtask_start_frames"], fields["dense_subtask_end_frames"], strict=True)
        assert [name for name, first, last in spans if first <= step <= last] == [expected]
        assert names[np.searchsorted(fields["dense_subtask_start_times"], step / rate + 1e-6) - 1] == expected
        assert [span["text"] for span in fields["sub_tasks"] if span["start"] <= step < span["end"]] == [expected]
    assert names == list(dict.fromkeys(SUBTASKS[row["at"]] for row in rows))
    assert fields["num_steps"] == len(rows)
    events = [event["content"] for row in rows for event in row["language_events"]]
    assert events == ["20", "21", "39"][: 3 if trim.endswith(":") else 2]
    assert "; ".join(row["note_events"] for row in rows if row["note_events"]) == "oops; again"


def test_parallel_lists_stay_in_step_when_one_is_renamed(labelled):
    fields = robospool.open(labelled, trim="15:", rename={"dense_subtask_names": "stages"})[0].metadata
    assert (list(fields["stages"]), list(fields["dense_subtask_start_frames"])) == (["grasp", "lift"], [0, 14])


def test_sensor_noise_is_not_motion(tmp_path):
    arm = np.clip(np.arange(300.0) - 100, 0, 100)[:, None] * [0.01, 0.02]
    speed = 30 * np.gradient(arm, axis=0) + np.random.default_rng(0).normal(0, 0.01, (300, 2))
    source = stored(tmp_path, {STATE: arm, "observation.velocity": speed})
    assert 100 <= len(robospool.open(source, trim_idle=True)[0]) <= 102


def test_a_gripper_that_moves_gradually_is_not_summed(tmp_path):
    changes, positions = wander(90, 3)
    grip = np.sin(np.arange(90) / 1.7)[:, None] * 0.1
    measured = grip + np.random.default_rng(0).normal(0, 0.02, grip.shape)
    seen = stored(tmp_path / "seen", {"action": np.hstack([changes, grip]), STATE: np.hstack([positions, measured])})
    np.testing.assert_array_equal(robospool.open(seen, resample=10)[0]["action"][:, 3:], grip[::3])
    unseen = stored(tmp_path / "unseen", {"action": np.hstack([changes, grip]), STATE: positions})
    with pytest.raises(robospool.Error, match=r"action\[3:4\]=target"):
        robospool.open(unseen, resample=10)


def test_roles_stay_with_renamed_values(tmp_path):
    values = {name: np.ones(4) for name in ("reward", "action.rotation_delta", "observation.joints", "score")}
    rules = ["reward=points", "action.rotation_delta=action", "observation.joints=q", "score=next.reward"]
    renamed = convert(stored(tmp_path, values), tmp_path / "out", *(f"--rename={rule}" for rule in rules))
    expected = {"points": "reward", "action": "delta", "q": "state", "next.reward": "reward"}
    assert roles_in(renamed).items() >= expected.items()


def test_a_recipe_moves_roles_and_names_with_the_elements(tmp_path):
    source = stored(
        tmp_path,
        {"action": np.ones((4, 7)), "action.base_velocity": np.ones((4, 2)), "r1": np.ones(4), "r2": np.ones(4)},
    )
    recipe = tmp_path / "recipe.toml"
    recipe.write_text("""
        [[feature]]
        name = "action"
        names = ["x", "y", "z", "a", "b", "c", "g"]
        role = ["delta", "[3:6]=delta:axis-angle"]
        [[feature]]
        name = "action"
        from = [{ from = "action[6]", threshold = 0 }, "action[3:6]", { from = "action[0:2]", scale = 2 }]
        [[feature]]
        name = "action.whole"
        from = ["action[0]", "action.base_velocity", 0]
        [[feature]]
        name = "r?"
        scale = 10
        role = "reward"
    """)
    edited = convert(source, tmp_path / "out", "--recipe", recipe, "--resample", 15)
    found = roles_in(edited)
    assert found["action"] == "[0:1]=target, [1:4]=delta:axis-angle, [4:6]=delta"
    assert found["action.whole"] == "[0:1]=target, [1:3]=velocity, [3:4]=target"
    assert json.loads((edited / "meta/info.json").read_text())["features"]["action"]["names"] == list("gabcxy")
    assert [robospool.open(edited)[0][name].tolist() for name in ("r1", "r2")] == [[20, 20]] * 2


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('flip = "vertical"', lambda pictures: pictures[:, ::-1]),
        ('flip = ["vertical", "horizontal"]', lambda pictures: pictures[:, ::-1, ::-1]),
        ('crop = "2,4,16x20"\nrotate = 90', lambda pictures: np.rot90(pictures[:, 2:18, 4:24], -1, axes=(1, 2))),
    ],
)
def test_a_recipe_edits_the_cameras_that_its_glob_matches(tmp_path, keys, expected):
    pictures = np.random.default_rng(0).integers(0, 256, (2, 24, 32, 3), np.uint8)
    cameras = [f"observation.images.{name}" for name in ("left", "right")]
    source = stored(tmp_path, dict.fromkeys(cameras, pictures) | {STATE: np.ones(2)})
    (tmp_path / "recipe.toml").write_text(f'[[feature]]\nname = "observation.*"\n{keys}\n')
    episode = robospool.open(source, recipe=tmp_path / "recipe.toml")[0]
    for camera in cameras:
        np.testing.assert_array_equal(episode[camera], expected(pictures))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["[2:4]", "[0:2]"], {"left": (2, 4), "right": (0, 2)}),
        (["[3]", "[2]", "[1]"], {"left": (2, 3), "right": (0, 2)}),
        (["[0]", "[2:4]", "[1]"], {"right": (1, 3)}),
    ],
)
def test_a_recipe_moves_named_ranges(tmp_path, parts, expected):
    def entry_of_action(root):
        side = json.loads((root / "robospool.json").read_text())
        return side, next(feature for feature in side["features"] if feature["name"] == "action")

    source = convert(stored(tmp_path, {"action": np.ones((2, 4))}), tmp_path / "named", "--to", "hf")
    side, action = entry_of_action(source)
    action["ranges"] = [{"name": name, "first": i, "end": i + 2} for name, i in (("left", 0), ("right", 2))]
    (source / "robospool.json").write_text(json.dumps(side))
    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f'[[feature]]\nname = "action"\nfrom = {["action" + part for part in parts]}\n')
    report = run("convert", source, "-o", tmp_path / "out", "--recipe", recipe).stderr
    ranges = entry_of_action(tmp_path / "out")[1]["ranges"]
    assert {one["name"]: (one["first"], one["end"]) for one in ranges} == expected
    assert ("'left' is left out" in report) == ("left" not in expected)
