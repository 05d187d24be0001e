"""What is drawn for a sample once its step is known: a candidate, a goal and the augmentation."""

import pickle
import shutil
from collections import Counter
from itertools import islice

import numpy as np
import pytest

import robospool
from robospool import Loader, UsageError
from support.loading import MODES, assert_same, epoch_of, joined, read_in_order, small_buffers

LEFT, RIGHT = (f"observation.images.exterior_image_{number}_left" for number in (1, 2))
WRIST = "observation.images.wrist_image_left"
TEXTS = ["language_instruction", "language_instruction_2", "language_instruction_3"]
POSES = ["observation.cartesian_position", "action_dict.cartesian_position"]


def as_drawn(dataset, key, candidates, rows, offsets=None):
    each = np.stack([read_in_order(dataset, name, rows, offsets) for name in candidates])
    return each[rows[f"{key}_choice"], np.arange(each.shape[1])]


def at_goal(rows):
    return rows | {"frame_index": rows["goal.frame_index"]}


@pytest.mark.parametrize("shuffle", MODES)
def test_a_key_holds_the_candidate_drawn_over_its_window_and_goal(dataset, shuffle):
    cameras = dataset.cameras[::-1] + dataset.cameras[:1]
    options = {"choose": {"view": cameras}, "windows": {"view": [-1, 0]}, "goal": ["view", "action", "task"]}
    rows = joined(Loader(dataset, 9, **options, **small_buffers(shuffle)))
    assert not set(cameras) & set(rows)
    assert set(rows["view_choice"]) == set(range(len(cameras)))
    np.testing.assert_array_equal(rows["view"], as_drawn(dataset, "view", cameras, rows, [-1, 0]))
    np.testing.assert_array_equal(rows["goal.view"], as_drawn(dataset, "view", cameras, at_goal(rows)))
    np.testing.assert_array_equal(rows["goal.action"], read_in_order(dataset, "action", at_goal(rows)), strict=True)
    np.testing.assert_array_equal(rows["goal.task"], rows["task"])


def test_texts_and_numbers_are_drawn_evenly_and_apart(droid):
    named = droid.map(lambda one: {name: [f"{name} {one.index} {t}" for t in range(len(one))] for name in TEXTS[1:]})
    choose = {"task": TEXTS, "pose": POSES}
    rows = joined(Loader(named, 500, features=[TEXTS[1]], choose=choose, pad_to={"pose": 8}, epoch_steps=6000))
    np.testing.assert_array_equal(rows["task"], as_drawn(named, "task", TEXTS, rows))
    np.testing.assert_array_equal(rows["pose"], np.pad(as_drawn(named, "pose", POSES, rows), [(0, 0), (0, 2)]))
    np.testing.assert_array_equal(rows[TEXTS[1]], read_in_order(named, TEXTS[1], rows))
    pairs = Counter(zip(rows["task_choice"], rows["pose_choice"], strict=True))
    assert len(pairs) == 6 and all(880 < count < 1120 for count in pairs.values())


def test_a_candidate_may_be_loaded_too_or_lend_its_name(droid):
    rows = joined(Loader(droid, 16, features=[RIGHT], choose={LEFT: [LEFT, RIGHT]}))
    np.testing.assert_array_equal(rows[LEFT], as_drawn(droid, LEFT, [LEFT, RIGHT], rows))
    np.testing.assert_array_equal(rows[RIGHT], read_in_order(droid, RIGHT, rows))


def test_only_the_camera_drawn_is_read(made, ur5e, tmp_path):
    first, second = ur5e.cameras[:2]
    options = {"features": [], "choose": {"view": [first, second]}, "on_error": "skip"}
    whole = joined(Loader(ur5e, 16, **options))
    shutil.copytree(made["lerobot"], tmp_path / "d")
    shutil.rmtree(tmp_path / "d/videos" / second)
    with pytest.warns(robospool.DataWarning):
        rows = joined(Loader(robospool.open(tmp_path / "d"), 16, **options))
    assert 0 < len(rows["view"]) < len(whole["view"])
    assert_same([rows], [{name: values[whole["view_choice"] == 0] for name, values in whole.items()}])


@pytest.mark.parametrize("shuffle", MODES)
def test_a_source_draws_among_the_candidates_that_it_has(made, droid, ur5e, shuffle):
    one_sided = robospool.open(made["rlds"], drop=[LEFT, TEXTS[1]])
    options = {"features": [], "choose": {"view": [LEFT, RIGHT], "task": TEXTS[1:]}, "goal": ["view"]}
    options |= {"augment": {"*": {"brightness_shift": [1, 1]}}, **small_buffers(shuffle)}
    sources = [(droid, 1), (one_sided, 1), (ur5e, 1)]
    bright, rows = joined(Loader(sources, 16, **options)), joined(Loader(sources, 16, **options | {"augment": None}))
    for source, choices in enumerate([{0, 1}, {1}, {-1}]):
        own = {name: values[rows["dataset_index"] == source] for name, values in rows.items()}
        assert set(own["view_choice"]) == set(own["task_choice"]) == choices
        assert (own["view_mask"] == (source < 2)).all()
        for name, steps in [("view", own), ("goal.view", at_goal(own))]:
            np.testing.assert_array_equal(own[name], as_drawn(droid, "view", [LEFT, RIGHT], steps) if source < 2 else 0)
    assert own["task"].tolist() == read_in_order(ur5e, "task", own).tolist()
    assert (255 * bright["view_mask"] == bright["goal.view"].T).all()


@pytest.mark.parametrize("min_offset", [0, 1, 7, 2**62])
def test_goals_are_uniform_over_the_rest_of_the_episode(droid, min_offset):
    goal = {"features": [], "min_offset": min_offset}
    rows = joined(Loader(droid.select([3]), 5000, features=[], goal=goal, epoch_steps=20000))
    for step in range(10):
        goals = Counter(rows["goal.frame_index"][rows["frame_index"] == step].tolist())
        assert sorted(goals) == list(range(min(step + min_offset, 9), 10))
        assert all(abs(count * len(goals) / 2000 - 1) < 0.3 for count in goals.values())


def test_the_last_step_as_a_goal_is_made_like_a_window(droid):
    pose, state = POSES[::-1]
    options = {"normalize": {pose: "mean_std"}, "relative": {pose: {"to": state, "mask": [True] * 3}}}
    options |= {"windows": {pose: [0, 100], WRIST: [0, 100]}, "pad_to": {pose: 9}, "crop": (20, 20), "layout": "CHW"}
    options |= {"augment": {"*": {"crop_area": [0.5, 1], "hue": 0.3}}}
    rows = joined(Loader(droid, 16, features=[], goal={"features": [pose, WRIST], "at": "last"}, **options))
    np.testing.assert_array_equal(rows["goal.frame_index"], np.array(droid.lengths)[rows["episode_index"]] - 1)
    for name in (pose, WRIST):
        np.testing.assert_array_equal(rows[f"goal.{name}"], rows[name][:, 1], strict=True)


@pytest.mark.parametrize("shuffle", MODES)
def test_draws_follow_the_epoch_and_survive_threads_resuming_and_pickling(droid, shuffle):
    def make(**more):
        options = {"choose": {"view": [LEFT, RIGHT], "task": TEXTS}, "goal": ["view"], "resize": {"view": (16, 16)}}
        options |= {"augment": {"*": {"crop_area": [0.5, 1], "contrast": 0.4, "hue": 0.1}}}
        return Loader(droid, 9, features=[WRIST], **options, **small_buffers(shuffle), **more)

    batches = epoch_of(make(threads=1), 2)
    assert_same(epoch_of(make(threads=4, memory="2MB"), 2), batches)
    for other in (joined(epoch_of(make(), 3)), joined(epoch_of(make(seed=1), 2))):
        for name in ("view_choice", "task_choice", "goal.frame_index", WRIST):
            assert not np.array_equal(other[name], joined(batches)[name])

    loader, resumed = make(), make()
    loader.set_epoch(2)
    list(islice(loader, 4))
    resumed.load_state_dict(loader.state_dict())
    assert_same(pickle.loads(pickle.dumps(resumed)), batches[4:])


def test_draws_change_neither_the_order_nor_each_other(droid):
    plain = Loader(droid, 9, features=[])
    next(iter(plain))
    loader = Loader(droid, 9, features=[], choose={"view": [LEFT, RIGHT]}, augment={"*": {"hue": 0.2}})
    fuller = Loader(droid, 9, choose={"task": TEXTS, "view": [LEFT, RIGHT]}, augment={"*": {"hue": 0.2}}, goal=[WRIST])
    loader.load_state_dict(plain.state_dict())
    rows, all_rows = joined(loader), joined(fuller)
    for name in ("episode_index", "frame_index", "view_choice", "view"):
        np.testing.assert_array_equal(rows[name], all_rows[name][9:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"choose": [LEFT, RIGHT]}, "Give it like"),
        ({"choose": {"view": []}}, "Give it like"),
        ({"choose": {"view": [LEFT, "left"]}}, "there is no feature 'left'"),
        ({"choose": {"view": [LEFT, "action"]}}, "one candidate for 'view' is a camera"),
        ({"choose": {"pose": [POSES[0], "action"]}}, r"one candidate for 'pose' is .*6.*7"),
        ({"choose": {"task": [TEXTS[0], "action"]}}, "a task is text"),
        ({"choose": {WRIST: [LEFT, RIGHT]}}, "the name is taken"),
        ({"choose": {"frame_index": POSES}}, "the name is taken"),
        ({"choose": {"pose": POSES}, "normalize": {"pose": "mean_std"}}, "cannot be normalised"),
        ({"choose": {"view": [LEFT, RIGHT]}, "resize": {"*exterior*": (8, 8)}}, "matches no camera.*\n.*view"),
        ({"goal": True}, "Give it like"),
        ({"goal": {"at": "last"}}, "Give it like"),
        ({"goal": ["left"]}, "there is no feature 'left'"),
        ({"goal": {"features": [], "offset": 1}}, "no goal option 'offset'"),
        ({"goal": {"features": [], "at": "end"}}, "'uniform' or 'last'"),
        ({"goal": {"features": [], "min_offset": -1}}, "min_offset cannot be -1"),
        ({"goal": {"features": [], "min_offset": 1, "at": "last"}}, "has no min_offset"),
    ],
)
def test_mistakes_are_named(droid, options, message):
    with pytest.raises(UsageError, match=message):
        Loader(droid, **options)
