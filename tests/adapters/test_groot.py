"""What GR00T's processor and trainer need of `DatasetFactory`."""

import enum
import itertools
import json
from types import SimpleNamespace

import numpy as np
import pytest

import robospool
from robospool.adapters.groot import DatasetFactory
from support.made_up import made_up, step_with, window

CAMERA = "observation.images.top"
MODALITY = {
    "state": {"arm": {"start": 1, "end": 3}, "tool": {"start": 0, "end": 9, "original_key": "pose"}},
    "action": {"arm": {"start": 0, "end": 2}, "tool": {"start": 2, "end": 11}, "grip": {"start": 11, "end": 12}},
    "video": {"front": {"original_key": CAMERA}},
    "annotation": {"task": {"original_key": "task_index"}, "other": {}},
}
FIGURES = {"min": np.min, "max": np.max, "mean": np.mean, "std": np.std}
FIGURES |= {f"q{q:02}": lambda values, axis, q=q: np.percentile(values, q, axis) for q in (1, 99)}


class Processor:
    def set_statistics(self, statistics, override):
        self.statistics, self.override = json.loads(json.dumps(statistics)), override

    def __call__(self, messages):
        (message,) = messages
        assert message["type"] == "episode_step"
        return message["content"]


@pytest.fixture(autouse=True)
def groot(install):
    install("gr00t.data.embodiment_tags", EmbodimentTag=str.upper)
    kinds = enum.Enum("MessageType", {"EPISODE_STEP": "episode_step"})
    install("gr00t.data.types", VLAStepData=SimpleNamespace, MessageType=kinds)


def write(path, lengths, seed, has_modality=True):
    def annotate(number, episode):
        episode["annotation.other"] = np.full(len(episode["pose"]), len(lengths) - 1 - number)

    numbers = {"action": 12, "observation.state": 4, "pose": 9}
    episodes = made_up(path, lengths, numbers, [CAMERA], seed=seed, change=annotate)
    if has_modality:
        (path / "meta/modality.json").write_text(json.dumps(MODALITY))
    return path, episodes


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("groot")
    return [write(root / "one", [9, 3, 7], 0), write(root / "two", [33], 1), write(root / "bare", [6], 2, False)]


def action(rep, kind="NON_EEF", form="DEFAULT"):
    rep, kind, form = (SimpleNamespace(name=name) for name in (rep, kind, form))
    return SimpleNamespace(rep=rep, type=kind, format=form, state_key=None)


def config_of(*specs, language="annotation.task", **changes):
    keys = {"video": ["front"], "state": ["arm", "tool"], "action": ["arm", "tool", "grip"], "language": [language]}
    offsets = {"video": [-2, 0], "state": [0], "action": [0, 1, 2, 3], "language": [0]}
    configs = {
        kind: SimpleNamespace(modality_keys=(keys | changes)[kind], delta_indices=offsets[kind]) for kind in keys
    }
    configs["action"].action_configs = [action("RELATIVE"), action("RELATIVE", "EEF", "XYZ_ROT6D"), action("ABSOLUTE")]
    datasets = [
        SimpleNamespace(dataset_paths=paths, embodiment_tag=tag, mix_ratio=ratio) for paths, tag, ratio in specs
    ]
    tags = dict.fromkeys(["arm", "other"], configs)
    data = SimpleNamespace(datasets=datasets, modality_configs=tags, seed=3, override_pretraining_statistics=True)
    return SimpleNamespace(data=data, training=SimpleNamespace(eval_strategy="no"))


def starts_of(dataset, episodes, count):
    return [step_with(episodes, "pose", step.states["tool"][0]) for step in itertools.islice(dataset, count)]


@pytest.mark.parametrize("language", ["annotation.task", "annotation.other", "task"])
def test_each_start_of_a_whole_chunk_reaches_the_processor_in_groups(data, language):
    path, episodes = data[0]
    dataset, evaluation = DatasetFactory(config_of(([path], "arm", 1), language=language)).build(Processor())
    assert evaluation is None
    assert sorted(starts_of(dataset, episodes, 10)) == [(0, t) for t in range(6)] + [(2, t) for t in range(4)]
    for step in itertools.islice(dataset, 25):
        number, start = step_with(episodes, "pose", step.states["tool"][0])
        episode = episodes[number]
        chunk = episode["action"][start : start + 4]
        for key, elements in {"arm": slice(2), "tool": slice(2, 11), "grip": slice(11, 12)}.items():
            np.testing.assert_array_equal(step.actions[key], chunk[:, elements], strict=True)
        np.testing.assert_array_equal(step.states["arm"], episode["observation.state"][[start], 1:3], strict=True)
        np.testing.assert_array_equal(step.images["front"], window(episode[CAMERA], start, [-2, 0]), strict=True)
        assert step.text == f"task {2 - number if language == 'annotation.other' else number}"
        assert step.embodiment == "ARM"


def matrix_of(pose):
    first = pose[3:6] / np.linalg.norm(pose[3:6])
    second = pose[6:] - first * (first @ pose[6:])
    second /= np.linalg.norm(second)
    return np.block([[np.array([first, second, np.cross(first, second)]), pose[:3, None]], [np.eye(4)[3:]]])


def values_of(episodes):
    """What each group's statistics are of."""
    chunks = [(one, t, one["action"][t : t + 4].astype(float)) for one in episodes for t in range(len(one["pose"]) - 3)]
    poses = np.array(
        [
            [np.linalg.inv(matrix_of(one["pose"][t].astype(float))) @ matrix_of(row[2:11]) for row in chunk]
            for one, t, chunk in chunks
        ]
    )
    return {
        ("state", "arm"): np.concatenate([one["observation.state"][:, 1:3] for one in episodes]),
        ("action", "grip"): np.concatenate([one["action"][:, 11:] for one in episodes]),
        ("relative_action", "arm"): [chunk[:, :2] - one["observation.state"][t, 1:3] for one, t, chunk in chunks],
        ("relative_action", "tool"): np.concatenate([poses[..., :3, 3], poses[..., 0, :3], poses[..., 1, :3]], -1),
    }


def test_the_processor_is_given_the_statistics_of_each_group_and_place_in_the_chunk(data):
    path, episodes = data[0]
    processor = Processor()
    dataset, _ = DatasetFactory(config_of(([path], "arm", 1))).build(processor)
    assert processor.override and processor.statistics == dataset.get_dataset_statistics()
    assert list(processor.statistics["arm"]["relative_action"]) == ["arm", "tool"]
    for (kind, key), values in values_of(episodes).items():
        for figure, measure in FIGURES.items():
            np.testing.assert_allclose(processor.statistics["arm"][kind][key][figure], measure(values, 0), atol=1e-5)


def test_datasets_share_their_ratio_by_size_and_pool_an_embodiments_statistics(data):
    config = config_of(([data[0][0], data[1][0]], "arm", 4), ([robospool.open(data[2][0])], "other", 1))
    dataset, _ = DatasetFactory(config, modality=MODALITY).build(Processor())
    everything = [episode for _, episodes in data for episode in episodes]
    owner = {row.tobytes(): source for source, (_, own) in enumerate(data) for one in own for row in one["pose"]}
    steps = list(itertools.islice(dataset, 1000))
    sources = [owner[step.states["tool"].tobytes()] for step in steps]
    np.testing.assert_allclose(np.bincount(sources) / 1000, [0.2, 0.6, 0.2], atol=0.04)
    assert [step.embodiment for step in steps] == ["OTHER" if source == 2 else "ARM" for source in sources]

    # The weights are the numbers of chunks, so the relative moments are those of both datasets together.
    pooled = dataset.get_dataset_statistics()["arm"]["relative_action"]["arm"]
    together, *apart = (values_of(one)["relative_action", "arm"] for one in (everything[:4], data[0][1], data[1][1]))
    for figure in ("min", "max", "mean", "std"):
        np.testing.assert_allclose(pooled[figure], FIGURES[figure](together, 0), atol=1e-5)
    np.testing.assert_allclose(pooled["q99"], np.maximum(*(np.percentile(one, 99, 0) for one in apart)), atol=1e-5)


def test_ranks_share_an_epoch_and_a_new_seed_gives_another_order(tmp_path, monkeypatch):
    made_up(tmp_path / "long", [2048 + 3], {"action": 12, "observation.state": 4, "pose": 9})
    config = config_of(([tmp_path / "long"], "arm", 1), video=[])

    def epoch_of(dataset):
        return [step.states["tool"].tobytes() for step in itertools.islice(dataset, 1024)]

    monkeypatch.setenv("WORLD_SIZE", "2")
    orders = []
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        dataset, _ = DatasetFactory(config, modality=MODALITY).build(Processor())
        orders.append(epoch_of(dataset))
    assert len({*orders[0], *orders[1]}) == 2048
    dataset.reset_seed(dataset.seed)
    assert epoch_of(dataset) == orders[1]
    dataset.reset_seed(dataset.seed + 100)
    assert epoch_of(dataset) != orders[1]


def test_what_is_missing_is_named(data):
    with pytest.raises(robospool.UsageError, match="has no meta/modality.json"):
        DatasetFactory(config_of(([data[2][0]], "arm", 1))).build(Processor())
    with pytest.raises(robospool.UsageError, match="needs the state 'legs', and modality.json has arm, tool"):
        DatasetFactory(config_of(([data[0][0]], "arm", 1), state=["legs"])).build(Processor())
    wide = MODALITY | {"state": {"arm": {"start": 1, "end": 5}}}
    with pytest.raises(robospool.UsageError, match="the elements 1:5 of observation.state"):
        DatasetFactory(config_of(([data[2][0]], "arm", 1)), modality=wide).build(Processor())
    with pytest.raises(robospool.UsageError, match="no episode is as long as a chunk"):
        DatasetFactory(config_of(([robospool.open(data[0][0], episodes=[1])], "arm", 1))).build(Processor())
