"""What OpenVLA-OFT's batch transform and Octo's model need of their adapters."""

import itertools
import json
from types import SimpleNamespace

import numpy as np
import pytest

import robospool
from robospool.adapters.octo import Batches
from robospool.adapters.openvla import RLDSDataset
from support import open_x
from support.loading import joined
from support.made_up import made_up, window

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

PRIMARY, WRIST, STATE = "observation.images.primary", "observation.images.wrist", "observation.state"
SIZE = (12, 16)
MASK = [True] * 6 + [False]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """By name, a dataset in the standard step and its episodes. The second has no wrist camera."""
    root, result = tmp_path_factory.mktemp("own"), {}
    for seed, (name, lengths, cameras) in enumerate([("a", [9, 3, 7], [PRIMARY, WRIST]), ("b", [8, 6, 5], [PRIMARY])]):

        def change(number, episode, name=name):
            episode["action"][:, 6] = episode["action"][:, 6] > 0
            episode["action"][:, 5] = 0.25
            episode["task"] = f"{name} {number}" if (name, number) != ("b", 2) else ""

        episodes = made_up(root / name, lengths, {"action": 7, STATE: 8}, cameras, seed=seed, change=change)
        result[name] = robospool.open(root / name, role=["action[0:6]=delta", "action[6]=target"]), episodes
    return result


@pytest.fixture(scope="module")
def oxe(tmp_path_factory):
    """Made-up copies of LIBERO and Bridge, in folders as the trainers have them. Bridge's last episode is held out."""
    root = tmp_path_factory.mktemp("oxe")
    libero = "action:7 @state:8 @joint_state:7 @image:picture @wrist_image:picture"
    bridge = "action:7 @state:7 @image_0:picture @image_1:picture"
    trees = [
        open_x.tree_of(f"{one} language_instruction:string".replace("@", "observation/")) for one in (libero, bridge)
    ]
    return SimpleNamespace(
        root=root,
        libero=open_x.write(root / "libero_goal_no_noops/1.0.0", "libero_goal", trees[0]),
        bridge=open_x.write(root / "bridge_dataset/1.0.0", "bridge_dataset", trees[1], {"train": [2], "val": [1]}),
    )


def scaled(episodes, name, method, mask=True):
    """Each episode's values, by the figures of all."""
    every = np.concatenate([one[name] for one in episodes]).astype(float)
    low, high = np.percentile(every, [1, 99] if method == "quantiles" else [0, 100], axis=0)
    centre, spread = (every.mean(0), every.std(0)) if method == "moments" else (low, high - low)
    parts = [(one[name] - centre) / (spread + 1e-8) for one in episodes]
    parts = parts if method == "moments" else [np.clip(2 * part - 1, -1, 1) for part in parts]
    return [np.where(mask, part, one[name]) for part, one in zip(parts, episodes, strict=True)]


def assert_close(values, expected):
    assert (values.dtype, values.shape) == (np.float32, expected.shape)
    np.testing.assert_allclose(values, expected, atol=1e-5)


@pytest.fixture
def oft(install):
    def make(root, mix, count, kind="bounds_q99", proprio=8, size=SIZE, **options):
        constants = {"NUM_ACTIONS_CHUNK": 4, "ACTION_DIM": 7, "PROPRIO_DIM": proprio}
        install("prismatic.vla.constants", **constants, ACTION_PROPRIO_NORMALIZATION_TYPE=kind)
        dataset = RLDSDataset(root, mix, lambda sample: SimpleNamespace(**sample), size, **options)
        return dataset, list(itertools.islice(dataset, count))

    return make


def place_of(sample):
    return int(sample.task["language_instruction"].split()[-1]), int(sample.observation["timestep"][0])


@pytest.mark.parametrize(("kind", "method"), [("bounds_q99", "quantiles"), ("bounds", "range"), ("normal", "moments")])
def test_oft_samples_are_whole_chunks_normalised_by_their_own_dataset(own, oft, kind, method):
    dataset, samples = oft(None, {"a": (own["a"][0], 3), "b": (own["b"][0], 1)}, 160, kind)
    assert len(dataset) == 19 + 19
    seen = {"a": [], "b": []}
    for sample in samples:
        name, (number, step) = sample.dataset_name.decode(), place_of(sample)
        episodes = own[name][1]
        actions = scaled(episodes, "action", method, MASK)[number]
        actions[:, 5] = 0
        assert_close(sample.action, actions[step : step + 4])
        assert_close(sample.observation["proprio"], scaled(episodes, STATE, method)[number][[step]])
        pictures = episodes[number][PRIMARY]
        np.testing.assert_array_equal(sample.observation["image_primary"], pictures[[step]], strict=True)
        wrist = episodes[number].get(WRIST, np.zeros_like(pictures))
        np.testing.assert_array_equal(sample.observation["image_wrist"], wrist[[step]], strict=True)
        assert sample.task["language_instruction"] == f"{name} {number}".encode()
        seen[name].append((number, step))
    assert len(seen["a"]) == pytest.approx(120, abs=4)
    assert set(seen["a"]) == {(0, t) for t in range(6)} | {(2, t) for t in range(4)}
    # The last episode has no instruction.
    assert set(seen["b"]) == {(0, t) for t in range(5)} | {(1, t) for t in range(3)}


def test_a_camera_that_was_not_renamed_is_not_black_in_silence(own, oft):
    mine = {"mine": robospool.open(own["a"][0], rename={PRIMARY: "observation.images.top"})}
    told = f"mine has no {PRIMARY}.*does not see observation.images.top"
    with pytest.warns(robospool.DataWarning, match=told):
        oft(None, mine, 0)
    with pytest.warns(robospool.DataWarning, match=told):
        frames = {"resize_size": {"primary": SIZE, "wrist": SIZE}}
        Batches(None, mine, 2, train=True, traj_transform_kwargs={}, frame_transform_kwargs=frames)


def test_oft_finds_libero_by_name_and_takes_its_statistics_back(oxe, oft, tmp_path):
    dataset, samples = oft(oxe.root, "libero_goal_no_noops", 30, size=(8, 12))
    for sample in samples:
        number, step = place_of(sample)
        stored = oxe.libero[number]
        assert_close(sample.action[:, :6], scaled(oxe.libero, "action", "quantiles")[number][step : step + 4, :6])
        assert_close(sample.action[:, 6], 1 - np.clip(stored["action"][step : step + 4, 6], 0, 1))
        assert_close(
            sample.observation["proprio"], scaled(oxe.libero, "observation/state", "quantiles")[number][[step]]
        )
        np.testing.assert_array_equal(sample.observation["image_wrist"][0], stored["observation/wrist_image"][step])

    saved = json.loads(json.dumps(dataset.dataset_statistics, default=np.ndarray.tolist))
    entry = saved["libero_goal_no_noops"]
    assert (entry["action"]["mask"], entry["num_transitions"], entry["num_trajectories"]) == (MASK, 22, 3)
    entry["action"]["mask"] = [False] * 7
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    _, (sample,) = oft(oxe.root, "libero_goal_no_noops", 1, dataset_statistics=tmp_path / "saved.json")
    number, step = place_of(sample)
    assert_close(sample.action[:, :6], oxe.libero[number]["action"][step : step + 4, :6])
    with pytest.raises(robospool.UsageError, match=r"proprio has the shape \(9,\), and its statistics \(8,\)"):
        oft(oxe.root, "libero_goal_no_noops", 1, proprio=9, dataset_statistics=saved)


def test_oft_validation_ends_and_has_the_statistics_of_training(oxe, oft):
    training, samples = oft(oxe.root, "bridge", 20, proprio=7)
    validation, held_out = oft(oxe.root, "bridge", 99, proprio=7, train=False, shuffle_buffer_size=20)
    assert {place_of(sample)[0] for sample in samples} == {0, 1}
    assert [place_of(sample)[0] for sample in held_out] == [2] * 20
    assert samples[0].observation["proprio"].shape == (1, 7) and not samples[0].observation["image_wrist"].any()
    np.testing.assert_equal(training.dataset_statistics, validation.dataset_statistics)
    assert training.dataset_statistics["bridge_dataset"]["num_transitions"] == 22 - 3 * 2


def test_oft_augments_only_in_training_and_is_an_iterable_dataset(own, oft, install):
    base = type("IterableDataset", (), {})
    install("torch.utils.data", IterableDataset=base, get_worker_info=lambda: None)
    for train in (True, False):
        dataset, samples = oft(
            None, {"a": robospool.open(own["a"][0], make_split="val=2:3")}, 8, image_aug=True, train=train
        )
        assert isinstance(dataset, base)
        for sample in samples:
            number, step = place_of(sample)
            assert np.array_equal(sample.observation["image_primary"][0], own["a"][1][number][PRIMARY][step]) != train


def test_validation_on_ones_own_data_never_has_training_episodes(own, oft):
    parts = {"a": robospool.open(own["a"][0], make_split="val=2:3")}
    for train, episodes in [(True, {0}), (False, {2})]:
        assert {place_of(sample)[0] for sample in oft(None, parts, 24, train=train)[1]} == episodes
    settings = {"traj_transform_kwargs": {}, "frame_transform_kwargs": {"resize_size": {"primary": SIZE}}}
    batch = next(Batches(None, parts, 4, train=False, **settings).iterator())
    assert set(batch["task"]["language_instruction"]) == {b"a 2"}
    with pytest.raises(robospool.UsageError, match="only training episodes"):
        oft(None, {"a": own["a"][0]}, 1, train=False)
    with pytest.raises(robospool.UsageError, match="only training episodes"):
        Batches(None, {"a": own["a"][0]}, 4, train=False, **settings)


def test_oft_refuses_an_action_of_another_width(own, oft):
    narrow = own["a"][0].map(lambda episode: {"action": episode["action"][:, :3]})
    with pytest.raises(robospool.UsageError, match=r"ACTION_DIM is 7, and a's action has the shape \(3,\)"):
        oft(None, {"a": narrow}, 1)


def flat(tree, prefix=""):
    parts = [
        flat(one, f"{prefix}{key}.") if isinstance(one, dict) else {prefix + key: one} for key, one in tree.items()
    ]
    return {key: values for part in parts for key, values in part.items()}


def octo(root, mix, steps, frames=None, train=True, **options):
    frames = {"resize_size": {"primary": SIZE, "wrist": SIZE}} | (frames or {})
    dataset = Batches(root, mix, 20, train=train, traj_transform_kwargs=steps, frame_transform_kwargs=frames, **options)
    rows = joined(flat(batch) for batch in itertools.islice(dataset.iterator(), 10))
    return dataset, [{key: values[i] for key, values in rows.items()} for i in range(200)]


GOALS = {
    "goal_relabeling_strategy": "uniform",
    "task_augment_strategy": "delete_task_conditioning",
    "task_augment_kwargs": {"keep_image_prob": 0.5},
}


@pytest.mark.parametrize(("kind", "method"), [("normal", "moments"), ("bounds", "quantiles")])
def test_octo_batches_have_a_chunk_for_each_step_of_history_and_one_kind_of_task(own, kind, method):
    steps = GOALS | {"window_size": 3, "action_horizon": 4, "max_action_dim": 9}
    how = {"load_proprio": True, "action_proprio_normalization_type": kind}
    dataset, rows = octo(None, {name: one for name, (one, _) in own.items()}, steps, **how)
    assert dataset.sample_weights.tolist() == [0.5, 0.5]
    assert dataset.dataset_statistics["b"]["action"]["mask"].tolist() == MASK
    kept_goals, distances = [], set()
    for row in rows:
        episodes, step, goal = (
            own[row["dataset_name"].decode()][1],
            row["observation.timestep"][-1],
            row["task.timestep"],
        )
        is_seen = [
            np.array_equal(window(one[PRIMARY], step, [-2, -1, 0]), row["observation.image_primary"])
            for one in episodes
        ]
        number = is_seen.index(True)
        episode, history = episodes[number], [step - 2, step - 1, step]
        actions = np.pad(scaled(episodes, "action", method, MASK)[number], [(0, 0), (0, 2)])
        assert_close(row["action"], np.array([window(actions, max(t, 0), range(4)) for t in history]))
        assert_close(row["observation.proprio"], window(scaled(episodes, STATE, method)[number], step, [-2, -1, 0]))
        assert row["observation.timestep"].tolist() == [max(t, 0) for t in history]
        assert row["observation.timestep_pad_mask"].tolist() == [t >= 0 for t in history]
        assert row["observation.pad_mask_dict.image_wrist"].tolist() == [WRIST in episode] * 3
        completed = [[t + k > goal + 1 for k in range(4)] for t in history]
        assert row["observation.task_completed"].tolist() == completed
        assert row["action_pad_mask"].tolist() == [[[not done] * 7 + [False] * 2 for done in one] for one in completed]

        has_goal = row["task.pad_mask_dict.image_primary"]
        assert row["task.pad_mask_dict.language_instruction"] != has_goal
        assert row["task.pad_mask_dict.image_wrist"] == (has_goal and WRIST in episode)
        assert row["task.language_instruction"] == (b"" if has_goal else episode["task"].encode())
        np.testing.assert_array_equal(row["task.image_primary"], episode[PRIMARY][goal] * has_goal)
        assert goal >= step if has_goal else goal == len(actions) - 1
        assert has_goal or episode["task"]
        kept_goals += [has_goal] if episode["task"] else []
        distances |= {int(goal - step)} if has_goal else set()
    assert np.mean(kept_goals) == pytest.approx(0.5, abs=0.12) and distances >= {0, 1, 2, 3}


def test_octo_without_goals_has_only_text_and_a_lone_datasets_statistics(oxe):
    for train, numbers in [(True, {b"0", b"1"}), (False, {b"2"})]:
        dataset, rows = octo(oxe.root, "bridge_dataset", {"goal_relabeling_strategy": None}, train=train)
        assert {row["task.language_instruction"].split()[-1] for row in rows} == numbers
        assert [key for key in rows[0] if key.startswith("task.") and "language" not in key] == []
        assert rows[0]["observation.image_wrist"].shape == (1, *SIZE, 3) and "observation.proprio" not in rows[0]
        assert not any(row["observation.pad_mask_dict.image_wrist"].any() for row in rows)
        assert dataset.dataset_statistics["num_transitions"].tolist() == 16


def test_octos_augmentation_is_for_the_camera_named_and_shared_with_its_goal(own):
    primary = {
        "random_resized_crop": {"scale": [1, 1], "ratio": [1, 1]},
        "random_brightness": [0.1],
        "random_contrast": [1, 1],
        "augment_order": ["random_resized_crop", "random_brightness", "random_contrast"],
    }
    steps = {"goal_relabeling_strategy": "uniform", "window_size": 2}
    _, rows = octo(None, {"a": own["a"][0]}, steps, {"image_augment_kwargs": {"primary": primary}})
    shifts = []
    for row in rows:
        episode = own["a"][1][int(row["task.language_instruction"][-1:])]
        np.testing.assert_array_equal(row["observation.image_wrist"], episode[WRIST][row["observation.timestep"]])
        stored = episode[PRIMARY][[*row["observation.timestep"], row["task.timestep"]]].astype(int)
        given = np.array([*row["observation.image_primary"], row["task.image_primary"]])
        shifts.append(np.median(given - stored))
        assert np.abs(np.clip(stored + shifts[-1], 0, 255) - given).max() <= 1
    assert -26 <= min(shifts) < -20 and 20 < max(shifts) <= 26


@pytest.mark.parametrize(
    ("steps", "frames", "words"),
    [
        ({"subsample_length": 100}, {}, "take it out of traj_transform_kwargs"),
        ({"task_augment_strategy": "delete_and_rephrase"}, {}, "must be 'delete_task_conditioning' or None"),
        ({}, {"image_dropout_prob": 0.1}, "take it out of frame_transform_kwargs"),
        ({}, {"image_augment_kwargs": {"augment_order": ["random_rot90"]}}, "augment_order may have"),
        ({}, {"resize_size": {"secondary": SIZE}}, "no camera is named observation.images.secondary"),
    ],
)
def test_octo_settings_that_would_be_ignored_are_refused(own, steps, frames, words):
    with pytest.raises(robospool.UsageError, match=words):
        octo(None, {"a": own["a"][0]}, steps, frames)
