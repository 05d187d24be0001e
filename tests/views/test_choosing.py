"""Which episodes go where: --where, --dedup and --make-split."""

import numpy as np
import pytest

import robospool
from support import tfrecord
from support.plain_lerobot import make_lerobot

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


def numbers(dataset):
    return [int(episode["action"][0, 0]) for episode in dataset]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    episodes = [
        {
            "action": np.array([(number, -step) for step in range(2 + number)], np.float32),
            "reward": np.array([0] * (1 + number) + [0.1 * number], np.float32),
        }
        for number in range(5)
    ]
    fields = [
        {"meta.path": f"lab/{'failure' if number == 3 else 'success'}/{number}", "good": number % 2 == 0, "a-b": number}
        for number in range(5)
    ]
    return make_lerobot(
        tmp_path_factory.mktemp("labelled") / "data", episodes, ["Open the Drawer", 'say "hi"', ""], fields
    )


@pytest.mark.parametrize(
    ("expression", "kept"),
    [
        ('length > 2 and task ~ "drawer"', [3]),
        ('meta.path ~ "/success/"', [0, 1, 2, 4]),
        ("path !~ 'success/[01]$'", [2, 3, 4]),
        ("good", [0, 2, 4]),
        ("not good", [1, 3]),
        ("good == false", [1, 3]),
        ("task", [0, 1, 3, 4]),
        (r'task = "say \"hi\""', [1, 4]),
        ("length == 2 or length == 3 and good", [0]),
        ("(length == 2 or length == 3) and not good", [1]),
        ("seconds >= 0.5", [3, 4]),
        ("`a-b` in [1, 4]", [1, 4]),
        ("`a-b` not in [1, 4]", [0, 2, 3]),
        ("reward == 0.3", [3]),
        ("reward != 0.3", [0, 1, 2, 4]),
        ("last(reward) > 2e-1 and first(reward) == 0", [3, 4]),
        ("action[-1] <= -4", [3, 4]),
        ("min(action[1]) > -3", [0, 1]),
        ("max(action) == 2 or sum(action[0]) == 3", [1, 2]),
        ("mean(action[1]) == -1.5", [2]),
        ("length > 100", []),
    ],
)
def test_where(labelled, expression, kept):
    assert numbers(robospool.open(labelled, where=expression)) == kept


@pytest.mark.parametrize(
    ("expression", "column", "complaint"),
    [
        ("length >", 8, "expected a feature"),
        ("length > 5 && good", 11, "and, or and not"),
        ("task == drawer", 8, "no feature 'drawer'"),
        ("task > 3", 7, "text cannot be compared"),
        ('task ~ "open', 7, "not closed"),
        ('task ~ "(open"', 7, "not a regular expression"),
        ("length ~ '5'", 9, "in text"),
        ("(good", 5, r"expected \)"),
        ("1 < length < 5", 11, "expected and"),
        ("action[2] > 0", 7, "from 0 to 1"),
        ("median(reward) > 0", 0, "the functions are"),
        ("length > 5x", 9, "expected a number"),
        ("(" * 1000, 65, "too deeply"),
    ],
)
def test_where_points_at_a_mistake(labelled, expression, column, complaint):
    with pytest.raises(robospool.UsageError, match=complaint) as raised:
        robospool.open(labelled, where=expression)
    assert f"\n  {expression}\n  {' ' * column}^" in str(raised.value)


def test_lists_count_positions_before_any_filter(labelled):
    dataset = robospool.open(labelled, where="good", drop_episodes=[0], make_split={"val": [2]}, task_for={"4": "x"})
    assert (numbers(dataset), dataset.splits) == ([4, 2], {"train": range(1), "val": range(1, 2)})
    assert dataset[0].task == "x"


def test_dedup_goes_by_content_alone(tmp_path):
    other_picture = [tfrecord.picture(0, 0), tfrecord.picture(0, 1), tfrecord.picture(5, 2)]
    changes = [{}, {"count": np.array([0, 1, 3])}, {}, {"observation/image": other_picture}]
    changes += [{"language_instruction": [b"other"] * 3}, {"count": np.array([0, 1, 3])}]

    def make(number):
        return tfrecord.episode(0, **changes[number]) | {"number": np.array([number])}

    dataset = robospool.open(tfrecord.write_dataset(tmp_path / "data", make=make), dedup=True)
    assert [episode.metadata["number"] for episode in dataset] == [0, 1, 3, 4]


def test_dedup_finds_the_repeats_of_the_frames_reference(reference):
    dataset = robospool.open(reference / "hf/frames_like", dedup=True)
    assert [episode["episode_id"][0] for episode in dataset] == ["ep_a", "ep_b", "ep_c", "ep_d"]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    episodes = [{"action": np.full((1, 2), number, np.float32)} for number in range(40)]
    return make_lerobot(tmp_path_factory.mktemp("many") / "data", episodes)


def splits_of(path, **options):
    dataset = robospool.open(path, **options)
    return {name: numbers(dataset[number] for number in members) for name, members in dataset.splits.items()}


def test_shares_are_whole_episodes_drawn_by_the_seed(many):
    splits = splits_of(many, make_split=["val=10%", "test=0.25"], split_seed=1)
    assert {name: len(members) for name, members in splits.items()} == {"train": 26, "val": 4, "test": 10}
    assert sorted(sum(splits.values(), [])) == list(range(40))
    assert all(members == sorted(members) for members in splits.values())
    assert splits["val"] == [0, 7, 9, 23], "a seed must draw the same episodes in every release"
    assert splits != splits_of(many, make_split=["val=10%", "test=0.25"], split_seed=2)


def test_shares_that_add_up_leave_nothing_over(many):
    splits = splits_of(many, make_split={"a": 1 / 3, "b": 1 / 3, "c": 1 / 3})
    assert {name: len(members) for name, members in splits.items()} == {"a": 13, "b": 14, "c": 13}


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        (["val=60%", "test=60%"], "over 100%"),
        (["train=50%", "val=10%"], "add up to 60%"),
        (["val=1%"], "takes no episode"),
        (["val=1.5"], "at most 1"),
        (["val=0:3", "test=2"], "episode 2 is listed for both"),
        (["../up=10%"], "letters, digits"),
        (["val=40"], "out of range"),
    ],
)
def test_splits_that_cannot_be_made(many, rules, complaint):
    with pytest.raises(robospool.UsageError, match=complaint):
        robospool.open(many, make_split=rules)


@pytest.mark.parametrize("options", [{"dedupe": True}, {"dedup": "yes"}, {"episodes": []}, {"split_seed": 1}])
def test_wrong_keywords_are_refused(many, options):
    with pytest.raises(robospool.UsageError, match=next(iter(options)).replace("_", ".")):
        robospool.open(many, **options)
