"""The language that --where and recipes share, against NumPy."""

import json

import numpy as np
import pytest

import robospool
from support import rotations
from support.command import convert, inspect
from support.plain_lerobot import make_lerobot

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(2, 7, 3))
TURNS = rotations.from_quaternions(RANDOM.normal(size=(7, 4)))
FIRST = {
    "a": A,
    "b": B,
    "q": rotations.to_quaternions(TURNS),
    "command": np.float32([0, 0.1, 1, 0, -1, -0.1, 0]),
    "grip": np.float32([1, 0.6, 0.3, 0, 0.5, 1, 0.4]),
    "gap": np.array([0, 1, np.nan, 1, 0, 0, 1]),
    "stamp": 2**62 + np.arange(7),
    "points": np.array([[ord(letter) for letter in "aé€😀\0z"]] * 7, np.int32),
    "odd-name": A[:, :2],
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The second episode is the first without its first five steps, with `a` and `b` exchanged."""
    second = {name: values[5:] for name, values in FIRST.items()} | {"a": B[5:], "b": A[5:]}
    fields = [{"height": 2, "success": True}, {"height": 3, "success": False}]
    return make_lerobot(tmp_path_factory.mktemp("source") / "data", [FIRST, second], fields=fields)


@pytest.fixture
def cooked(source, tmp_path):
    def cooked(text, **options):
        (tmp_path / "r.toml").write_text(text)
        return robospool.open(source, recipe=tmp_path / "r.toml", **options)

    return cooked


def making(expression, name="made"):
    return f'[[feature]]\nname = "{name}"\nfrom = {json.dumps(expression)}\n'


def following(values, steps=1):
    return values[np.clip(np.arange(len(values)) + steps, 0, len(values) - 1)]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a - b", A - B),
        ("a-b-1", A - B - 1),
        ("1 - 2 * a / (b + 5)", 1 - 2 * A / (B + 5)),
        ("-a * -2 + a[0]/2 + 1/4", 2 * A + A[:, :1] / 2 + 0.25),
        ("a * [1, 2, height]", A * [1, 2, 2]),
        ("[a[-1], 0, (a + b)[:2], length]", np.c_[A[:, 2], np.zeros(7), (A + B)[:, :2], np.full(7, 7)]),
        ("odd-name[1:]", A[:, 1:2]),
        ("2 * `odd-name`", 2 * A[:, :2]),
        ("next(a) - a", following(A) - A),
        ("previous(a, 2)", following(A, -2)),
        ("next(a, 100)", following(A, 100)),
        ("clip(a, -0.5, [0, 1, 2])", np.clip(A, -0.5, [0, 1, 2])),
        ("abs(a) + norm(b)", np.abs(A) + np.linalg.norm(B, axis=1, keepdims=True)),
        ("wrap(5 * a)", np.angle(np.exp(5j * A))),
        ("a - mean(a) + first(b[1])", A - A.mean() + B[0, 1]),
        ("a - first(a) + last(b[1:])[0]", A - A[0] + B[-1, 1]),
        ("last(a)", np.tile(A[-1], (7, 1))),
        ("a > b and not a > 1", (A > B) & ~(A > 1)),
        (
            "[grip == 0.6, grip in [0, 1], gap is missing]",
            np.eye(7)[:, [1, 0, 2]] + np.outer([0, 0, 0, 1, 0, 1, 0], [0, 1, 0]),
        ),
        ("gap > 0 or grip == 1", [1, 1, np.nan, 1, 0, 1, 1]),
        ("stamp - first(stamp)", np.arange(7)),
        ("hold(command)", [1, 1, 0, 0, 1, 1, 1]),
        ("hold(-command)", [0, 0, 1, 1, 0, 0, 0]),
        ("hold(0 * command)", np.ones(7)),
        ("snap(grip)", np.float32([1, 0, 0, 0, 1, 1, 0.4])),
        ("euler(q)", rotations.to_angles(TURNS)),
        ("rotation(q, 'quaternion-xyzw', 'axis-angle')", rotations.to_vectors(TURNS)),
        ("rotation(a, 'rpy', '6d')", rotations.from_angles(A)[:, :2].reshape(7, 6)),
        ("turn(a, b, 'axis-angle')", rotations.to_vectors(rotations.from_vectors(B) @ rotations.from_vectors(-A))),
    ],
)
def test_values(cooked, expression, expected):
    made = cooked(making(expression))[0]["made"]
    np.testing.assert_allclose(made, expected, rtol=0, atol=1e-12)
    assert made.shape == np.shape(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_euler_angles_where_the_gimbal_locks(cooked, sign):
    turn = rotations.from_angles(np.array([[0.3, sign * np.pi / 2, 0.8]]))
    angles = cooked(making(f"euler({rotations.to_quaternions(turn)[0].tolist()})"))[0]["made"][0]
    assert angles[2] == 0
    np.testing.assert_allclose(rotations.from_angles(angles[None] + 1e-12), turn, atol=1e-6)


def test_code_points_become_the_task(cooked):
    assert cooked('task_from = "said"\n' + making("text(points)", "said"))[0].task == "aé€😀"
    with pytest.raises(robospool.UnsupportedError, match="episode 0.*code points"):
        cooked(making("text(a)"))[0]["made"]


@pytest.mark.parametrize(
    ("expression", "kept"),
    [
        ("length - 2 * height > 0", [0]),
        ("max(abs(next(grip) - grip)) > 0.55", [0, 1]),
        ("sum(grip > 0.45) == 4", [0]),
        ("all(hold(command))", [1]),
        ("any(grip < 0.1 and gap == 1)", [0]),
        ("any(grip < 0.1 and gap == 0)", []),
        ("grip < 0.1 and gap == 0", [0]),
        ("all(gap >= 0)", [1]),
        ("not all(gap >= 0)", []),
        ("last(stamp) - first(stamp) == 1", [1]),
        (f"first(stamp) + 1 == {2**62 + 6}", [1]),
        ("last([height, 7]) == 7 and first([height, 7]) != 7 and not last([5, grip]) == 5", [0, 1]),
        ("norm(last([stamp, 0]) - first([stamp, 0])) == 1", [1]),
        ("(height) > -inf and height in [1 + 2]", [1]),
    ],
)
def test_where_and_a_recipe_keep_the_same_episodes(source, cooked, expression, kept):
    assert [episode.source_index for episode in robospool.open(source, where=expression)] == kept
    assert [episode.source_index for episode in cooked(f"where = '{expression}'")] == kept


@pytest.mark.parametrize(
    ("expression", "column", "complaint"),
    [
        ("a + q", 4, "has 4 elements, and what it meets has 3"),
        ("a/2", 0, "put a space"),
        ("a +", 3, "expected a feature"),
        ("1 + task", 4, "not text"),
        ("clip(a)", 0, r"clip\(x, low, high\)"),
        ("next(height)", 0, "each step"),
        ("next(a, -1)", 8, "number of steps"),
        ("euler(a)", 6, "rotation has 4"),
        ("rotation(a, 'rpy', 'xyz')", 19, "expected 'axis-angle'"),
        ("(a + b)[2:1]", 8, "no slice"),
        ("a" + "+a" * 100, 130, "too deeply"),
    ],
)
def test_a_mistake_is_pointed_out(cooked, expression, column, complaint):
    with pytest.raises(robospool.UsageError, match=f"line 3.*{complaint}") as raised:
        cooked(making(expression))
    assert f"\n  {expression}\n  {' ' * column}^" in str(raised.value)


def test_an_optional_expression_needs_all_its_features(cooked):
    for expression, is_made in {"a - b": True, "a - absent": False, "tag:absent": False}.items():
        assert ("made" in cooked(making(expression) + "optional = true").features) == is_made


def test_only_an_element_that_meets_constants_keeps_its_role(cooked):
    text = '[[feature]]\nname = "a"\nrole = "delta"\n' + making(
        "[2 * a[0], clip(a[1], 0, 1), a[2] - b[2], 1]", "action"
    )
    assert robospool.inspect(cooked(text))["features"]["action"]["role"] == "[0:2]=delta, [2:3]=action, [3:4]=target"


def test_a_recipe_filters_derives_keeps_and_then_trims(source, cooked, tmp_path):
    text = 'where = "success"\nkeep = "made"\ntrim = "1:-1"\nnotes = "Mind the gap."\n' + making(
        "next(a) - previous(a)"
    )
    with pytest.warns(robospool.DataWarning) as told:
        dataset = cooked(text)
    assert all(words in str([one.message for one in told]) for words in ("drops 1 of 2", "Mind the gap."))
    assert (len(dataset), set(dataset.features)) == (1, {"made", "task"})
    np.testing.assert_array_equal(dataset[0]["made"], A[2:] - A[:-2])
    np.testing.assert_array_equal(cooked(text, trim="2:")[0]["made"], (A[2:] - A[:-2])[2:])
    assert inspect(convert(source, tmp_path / "out", "--recipe", tmp_path / "r.toml"))["episodes"] == 1


def test_the_first_dataset_table_that_matches_applies(cooked):
    table = '[[dataset]]\nmatch.features = ["{}"]\nfeature = [{{ name = "made", from = "{}" }}]\n'
    shared = making("2 * made")
    text = table.format("absent", "q") + table.format("b", "b") + table.format("a", "a") + shared
    np.testing.assert_array_equal(cooked(text)[0]["made"], 2 * B)
    with pytest.raises(robospool.UsageError, match="knows this dataset neither"):
        cooked(table.format("absent", "q") + shared)
