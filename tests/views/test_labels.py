"""Tests of labels and tasks give the right episodes or an error, and merges keep what each source says."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support.command import convert, run
from support.plain_lerobot import make_lerobot

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


def numbered(root, count, first=0, more=None, **options):
    episodes = [{"action": np.full((2, 2), first + i, np.float32), **(more or {})} for i in range(count)]
    return make_lerobot(root, episodes, **options)


def numbers(source, **options):
    return [int(episode["action"][0, 0]) for episode in robospool.open(source, **options)]


@pytest.mark.parametrize(("dtype", "base"), [("int64", 2**62), ("int64", -(2**63)), ("uint64", 2**64 - 3)])
def test_integers_are_compared_exactly(tmp_path, dtype, base):
    episodes = [{"action": np.full((2, 2), i, np.float32), "stamp": np.full(2, base + i, dtype)} for i in range(3)]
    source = make_lerobot(tmp_path / "data", episodes)
    for expression, expected in {
        "stamp == {}": [1],
        "stamp != {}": [0, 2],
        "stamp > {}": [2],
        "stamp in [5, {}]": [1],
        "max(stamp) <= {}": [0, 1],
        "mean(stamp) == {}": [1],
    }.items():
        assert numbers(source, where=expression.format(base + 1)) == expected, expression


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Episode 2 has null labels, and episode 3 comes from a source that has none."""
    folder = tmp_path_factory.mktemp("labelled")
    fields = [
        {"success": True, "grade": 1.5, "room": "lab"},
        {"success": False, "grade": 0.0, "room": ""},
        {"success": None, "grade": float("nan"), "room": None},
    ]
    return [numbered(folder / "a", 3, fields=fields), numbered(folder / "b", 1, first=3)]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("success", [0]),
        ("not success", [1]),
        ("not not success", [0]),
        ("success != true", [1]),
        ("success or not success", [0, 1]),
        ("success is missing", [2, 3]),
        ("success is not missing", [0, 1]),
        ("not success or success is null", [1, 2, 3]),
        ("success or length == 2", [0, 1, 2, 3]),
        ("not (success and length == 3)", [0, 1, 2, 3]),
        ("not (success and length == 2)", [1]),
        ("not grade > 1", [1]),
        ("not max(grade) > 1", [1]),
        ("grade not in [0]", [0]),
        ("grade is missing", [2, 3]),
        ("room != 'lab'", [1]),
        ("room !~ 'la'", [1]),
        ("room == ''", [1]),
        ("not room", [1]),
    ],
)
def test_a_missing_label_is_neither_true_nor_false(labelled, expression, expected):
    assert numbers(labelled, where=expression) == expected


def test_a_made_split_can_be_chosen(tmp_path):
    source = numbered(tmp_path / "data", 8)
    both = robospool.open(source, make_split="val=25%")
    train, val = ([int(both[i]["action"][0, 0]) for i in both.splits[name]] for name in ("train", "val"))
    assert (len(train), len(val)) == (6, 2)
    for split, expected in {"train": train, "val": val, "train[:50%]": train[:3], "val+train": val + train}.items():
        assert numbers(source, make_split="val=25%", split=split) == expected
    loader = robospool.Loader(robospool.open(source, make_split="val=25%", split="val"), 1)
    assert {int(batch["action"][0, 0]) for batch in loader} == set(val)

    assert numbers(convert(source, tmp_path / "val", "--make-split", "val=25%", "--split", "val")) == val
    # A conversion of a stored split writes what it moves out of it, too.
    written = robospool.open(convert(source, tmp_path / "half", "--make-split", "val=25%", "--split", "train[:4]"))
    assert {name: len(episodes) for name, episodes in written.splits.items()} == {"train": 3, "val": 1}


@pytest.mark.parametrize("target", ["lerobot", "rlds"])
def test_a_rewording_that_matches_nothing_is_an_error(tmp_path, target):
    episodes = [{"task_index": np.array([i, i])} for i in range(2)]
    source = convert(make_lerobot(tmp_path / "raw", episodes, ["lift", "push"]), tmp_path / "data", "--to", target)

    def mapped(entries):
        (tmp_path / "map.json").write_text(json.dumps(entries))
        return {"task_map": str(tmp_path / "map.json")}

    def tasks(**options):
        return [episode.task for episode in robospool.open(source, **options)]

    assert tasks(reword_task={"push": "shove"}) == ["lift", "shove"]
    assert tasks(reword_task={"push": "shove"}, episodes=[0]) == ["lift"]
    assert tasks(**mapped({"push": "shove", "pull": "tug"})) == ["lift", "shove"]
    with pytest.raises(robospool.UsageError, match=r"no task of the dataset is 'Push'\n.*'lift'"):
        tasks(reword_task={"lift": "raise", "Push": "shove"})
    for entries in ({"pull": "tug"}, {}):
        with pytest.raises(robospool.UsageError, match="no entry of the task map matches"):
            tasks(**mapped(entries))
    for text in (None, " "):
        with pytest.raises(robospool.UsageError, match="no new text for 'push'"):
            tasks(**mapped({"push": text}))
    for options in ({"task_for": "0="}, {"reword_task": "push= "}):
        with pytest.raises(robospool.UsageError, match="has no text after the ="):
            tasks(**options)


def test_what_was_made_from_the_task_goes_when_it_changes(tmp_path):
    more = {"language_embedding": np.ones((2, 4), np.float32), "group": np.array([3, 3])}
    source = numbered(tmp_path / "data", 2, more=more, fields=[{"tasks": ["do it", "go on"]}] * 2)
    for options in ({"task": "wave"}, {"task_for": "1=wave"}, {"reword_task": "do it=wave"}, {"task_from": "group"}):
        assert "language_embedding" not in robospool.open(source, **options).features
    assert "language_embedding" in robospool.open(source, reword_task="do it=do it").features
    assert "language_embedding" in robospool.open(source, task="wave", role="language_embedding=sensor").features

    def paraphrases(**options):
        return [list(episode.metadata["other_tasks"]) for episode in robospool.open(source, **options)]

    assert paraphrases(task_for="1=wave") == [["go on"], []]
    assert paraphrases(reword_task={"do it": "wave"}) == [["go on"], ["go on"]]


def test_a_merge_keeps_the_credits_of_every_source(tmp_path):
    sources = []
    for i, name in enumerate(["first", "second", "second"]):
        source = convert(numbered(tmp_path / f"raw{i}", 1), tmp_path / f"rlds{i}", "--to", "rlds")
        (file,) = source.rglob("dataset_info.json")
        credits = {"citation": f"@misc{{{name}}}", "redistributionInfo": {"license": f"terms of the {name}"}}
        file.write_text(json.dumps(json.loads(file.read_text()) | credits))
        sources.append(source)
    run("convert", *sources, "-o", tmp_path / "merged")
    (file,) = (tmp_path / "merged").rglob("dataset_info.json")
    merged = json.loads(file.read_text())
    assert merged["citation"] == "@misc{first}\n\n@misc{second}"
    assert merged["redistributionInfo"]["license"] == "terms of the first AND terms of the second"


@pytest.mark.parametrize("target", ["lerobot", "rlds", "hf"])
def test_a_merge_keeps_measured_times_episode_names_and_robots(tmp_path, target):
    action = np.zeros((2, 1), np.float32)
    measured = {"action": action, "timestamp": np.array([0.5, 0.63]), "demo_id": np.array([7, 7])}
    for name, values in (("a", measured), ("b", {"action": action})):
        features = {key: (value.dtype, value.shape[1:]) for key, value in values.items()}
        with robospool.Writer(tmp_path / name, format="rlds", fps=10, features=features, robot_type=name) as writer:
            writer.add_episode(values, task="wave")
    merged = robospool.open(convert(tmp_path / "a", tmp_path / "merged", tmp_path / "b", "--to", target))
    assert list(merged[0]["timestamp"]) == [0.5, 0.63]
    assert list(merged[0]["demo_id"]) == [7, 7]
    assert [episode.metadata["robot_type"] for episode in merged] == ["a", "b"]


def test_a_merge_refuses_actions_that_mean_different_things(tmp_path):
    source = numbered(tmp_path / "raw", 1)
    deltas, targets = (convert(source, tmp_path / role, "--role", f"action={role}") for role in ("delta", "target"))
    assert "'action' is delta in" in run("convert", deltas, targets, "-o", tmp_path / "merged", status=2).stderr
    assert len(robospool.open([deltas, targets], role="action=delta")) == 2
    merged = convert(source, tmp_path / "merged", deltas)
    assert json.loads(run("inspect", merged, "--json").stdout)["features"]["action"]["role"] == "delta"


def test_appending_never_replaces_measured_times_or_narrows_numbers(tmp_path):
    def recorded(name, format, **values):
        features = {key: (value.dtype, value.shape[1:]) for key, value in values.items()}
        with robospool.Writer(tmp_path / name, format=format, fps=10, features=features) as writer:
            writer.add_episode(values, task="wave")
        return tmp_path / name

    action = np.zeros((2, 2), np.float32)
    measured = recorded("measured", "rlds", action=action, timestamp=np.array([0.5, 0.63]))
    regular = recorded("regular", "rlds", action=action, timestamp=np.array([0, 0.1], np.float32))
    wide = recorded("wide", "rlds", action=action.astype(np.float64))
    for format in ("lerobot", "rlds"):
        existing = recorded(format, format, action=action)
        assert "--drop timestamp" in run("convert", measured, "-o", existing, "--append", status=2).stderr
        assert "float64" in run("convert", wide, "-o", existing, "--append", status=2).stderr
        assert len(robospool.open(convert(regular, existing, "--append"))) == 2


def test_repeats_are_found_by_the_texts_of_their_labels(tmp_path):
    def labelled(name, texts, indexes):
        root = numbered(tmp_path / name, 1, more={"subtask_index": np.array(indexes)})
        pq.write_table(pa.table({"subtask_index": [0, 1], "subtask": texts}), root / "meta/subtasks.parquet")
        return root

    first = labelled("first", ["reach", "grasp"], [0, 1])
    assert len(robospool.open([first, labelled("same", ["grasp", "reach"], [1, 0])], dedup=True)) == 1
    assert len(robospool.open([first, labelled("other", ["pour", "wipe"], [0, 1])], dedup=True)) == 2
