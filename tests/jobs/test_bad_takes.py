"""Bad demonstrations, planted among made-up sound ones. bench/planted.py does the same with real ones."""

import itertools

import numpy as np
import pytest

import robospool
from support.command import convert, run, sample

ACTION, STATE = "action", "observation.state"
TOP, WRIST = "observation.images.top", "observation.images.wrist"
JOINTS = ["pan.pos", "lift.pos", "elbow.pos", "flex.pos", "roll.pos", "gripper.pos"]
FPS, STEPS, LAG = 20, 140, 2


def take(seed, steps=STEPS):
    """An arm that goes from pose to pose at an uneven pace, and follows its leader by two steps."""
    random = np.random.default_rng(seed)
    times = np.cumsum(np.r_[0, random.uniform(10, 26, steps // 10 + 1)])
    poses = random.uniform(-50, 50, (len(times), len(JOINTS)))
    along = np.interp(np.arange(steps + LAG), times, np.arange(len(times)))
    leg = along.astype(int)
    eased = (1 - np.cos(np.pi * (along - leg)))[:, None] / 2
    path = poses[leg] + (poses[leg + 1] - poses[leg]) * eased
    state = path[:-LAG] + random.normal(0, 0.02, (steps, len(JOINTS)))
    return {ACTION: path[LAG:].astype("f4"), STATE: state.astype("f4")}


def filmed(seed):
    """With a fixed camera that sees a disc for each pair of joints, and one whose whole view moves with them."""
    episode, random = take(seed), np.random.default_rng([1, seed])
    y, x = np.mgrid[:48, :64].astype("f4")
    joints = episode[STATE][:, :, None, None]
    top = np.stack([170 + 40 * np.sin(x / 5), 120 + 40 * np.sin(y / 4), 60 + 0 * x], -1)[None].repeat(STEPS, 0)
    for i in (0, 2, 4):
        disc = np.clip(5 - np.hypot(x - 12 - 10 * i - joints[:, i] / 8, y - 24 - joints[:, i + 1] / 8), 0, 1)
        top *= 1 - disc[..., None]
    waves = [np.sin((x + joints[:, i] / 4) / 4) * np.cos((y + joints[:, i + 1] / 4) / 5) for i in (0, 2, 4)]
    wrist = np.stack(waves, -1) * 70 + (100, 150, 110)
    noisy = {TOP: top, WRIST: wrist}
    return episode | {k: (v + random.integers(-3, 4, v.shape)).clip(0, 255).astype("u1") for k, v in noisy.items()}


@pytest.fixture
def takes():
    return [take(seed) for seed in range(6)]


@pytest.fixture(scope="module")
def footage():
    return [filmed(seed) for seed in range(5)]


@pytest.fixture
def films(footage):
    return [{name: values.copy() for name, values in episode.items()} for episode in footage]


@pytest.fixture
def write(tmp_path):
    paths = (tmp_path / f"takes-{number}" for number in itertools.count())

    def write(episodes, tasks=None, names=JOINTS, **options):
        features = {
            name: {"dtype": "video", "shape": values.shape[1:]}
            if values.ndim == 4
            else {"dtype": "float32", "shape": values.shape[1:], "names": names}
            for name, values in episodes[0].items()
        }
        with robospool.Writer(path := next(paths), fps=FPS, features=features, **options) as writer:
            for number, episode in enumerate(episodes):
                writer.add_episode(episode, task=tasks[number] if tasks else "stack the cups")
        return path

    return write


def found(path, **options):
    return {(finding.code, *finding.episodes) for finding in robospool.check(path, **options).findings}


def only(path, code, episodes, **options):
    findings = robospool.check(path, **options).findings
    assert [(finding.code, finding.episodes) for finding in findings] == [(code, episodes)]
    return findings[0]


def delayed(values, steps):
    return values[np.clip(np.arange(len(values)) - steps, 0, len(values) - 1)]


def with_deltas(episode):
    return episode | {ACTION: np.diff(episode[ACTION], axis=0, prepend=episode[ACTION][:1]) / 10}


def test_sound_takes_have_no_finding(write, films):
    assert found(write([take(seed, 60 + seed) for seed in range(80)])) == set()
    assert found(write([with_deltas(take(seed)) for seed in range(40)], names=None)) == set()
    path = write(films)
    assert found(path) == found(path, deep=True) == set()


@pytest.mark.parametrize("like", ["droid", "toto", "ur5e", "frames", "tactile"])
def test_samples_have_no_bad_takes(tmp_path, like):
    path = sample(tmp_path / like, like, "--episodes", 6, "--steps", 70, "--picture-size", "32x48")
    assert {code for code, *_ in found(path, deep=True)} <= {"stats-zero-range", "feature-redundant"}


@pytest.mark.parametrize("order", [[2, 1, 0, 3, 4, 5], [5, 0, 1, 2, 3, 4], [1, 0, 3, 2, 5, 4]])
def test_unnamed_commands_in_another_order(write, takes, order):
    takes = [episode | {ACTION: episode[ACTION][:, order]} for episode in takes]
    finding = only(write(takes, names=None), "action-order-differs", [])
    assert ", ".join(f"{i} is dimension {j}" for i, j in enumerate(order)) in finding.message
    takes[3][STATE][:, 2] = takes[3][STATE][0, 2]
    assert found(write(takes, names=None)) == {("action-order-differs",), ("joint-dead", 3)}


@pytest.mark.parametrize("form", [dict, with_deltas], ids=["targets", "deltas"])
def test_an_unplugged_follower(write, takes, form):
    takes[1][STATE][:] = takes[1][STATE][0]
    takes[4][STATE][50:90] = takes[4][STATE][50]
    findings = robospool.check(write(list(map(form, takes)), names=None), ignore=["value-jump"]).findings
    assert [(finding.code, finding.episodes) for finding in findings] == [("follower-not-following", [1, 4])]


def test_a_stall_names_its_steps(write, takes):
    takes[4][STATE][50:90] = takes[4][STATE][50]
    finding = only(write(takes), "follower-not-following", [4], ignore=["value-jump"])
    assert abs(finding.step - 50) <= 2 and "to 89," in finding.message


def test_the_states_of_another_take(write, takes):
    takes[2][STATE] = take(99)[STATE]
    only(write(takes), "follower-not-following", [2])


@pytest.mark.parametrize("joint", [1, 5])
def test_a_dead_joint(write, takes, joint):
    takes[3][STATE][:, joint] = 7
    assert f"'{JOINTS[joint]}' stays at 7 " in only(write(takes), "joint-dead", [3]).message


def test_a_reversed_joint(write, takes):
    takes[3][STATE][:, 2] *= -1
    assert "'elbow.pos' does not follow" in only(write(takes), "joint-dead", [3]).message


def test_a_gripper_that_holds_something_is_sound(write, takes):
    takes[3][STATE][:, 5] = np.maximum(takes[3][STATE][:, 5], np.median(takes[3][STATE][:, 5]))
    assert found(write(takes)) == set()


def test_an_offset_joint(write, takes):
    takes[0][STATE][:, 2] -= 15
    assert "'elbow.pos' is 15 below" in only(write(takes), "joint-offset", [0]).message


def test_states_in_other_units_are_sound(write, takes):
    for episode in takes:
        episode[STATE] = episode[STATE] * np.float32(11.4) + 2048
    assert found(write(takes)) == set()


@pytest.mark.parametrize(("steps", "words"), [(4, "6 steps (0.30 s) behind"), (-7, "5 steps (0.25 s) ahead of")])
def test_a_state_out_of_step(write, takes, steps, words):
    takes[5][STATE] = delayed(takes[5][STATE], steps)
    assert words in only(write(takes), "state-lag", [5]).message


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("follower-not-following", lambda state, number: state[:1].repeat(STEPS, 0)),
        ("follower-not-following", lambda state, number: take(50 + number)[STATE]),
        ("joint-dead", lambda state, number: np.where(np.arange(6) == 1, state[0], state)),
        ("joint-offset", lambda state, number: state + np.float32([0, 40, 0, 0, 0, 0])),
        ("state-lag", lambda state, number: delayed(state, 14)),
    ],
    ids=["standing", "unrelated", "dead", "offset", "late"],
)
def test_a_fault_in_every_episode_is_not_the_norm(write, takes, code, spoil):
    spoiled = [episode | {STATE: spoil(episode[STATE], number)} for number, episode in enumerate(takes)]
    only(write(spoiled), code, list(range(6)))


def test_episodes_beyond_the_sample_are_judged(write):
    takes = [take(seed, 60) for seed in range(100)]
    for number in (0, 50, 99):
        takes[number][STATE][:, 0] += 30
    only(write(takes), "joint-offset", [0, 50, 99])


def test_fused_takes(write, takes):
    takes[2] = {name: np.concatenate([take(seed, 60)[name] for seed in (10, 11, 12)]) for name in takes[2]}
    finding = only(write(takes), "episode-fused", [2])
    assert finding.step == 60 and "3 takes" in finding.message and "steps 60, 120" in finding.message


def test_the_proposed_edits_cut_drop_and_correct(write, takes, tmp_path):
    takes[1] = {name: np.concatenate([take(seed, 70)[name] for seed in (10, 11)]) for name in takes[1]}
    takes[3][STATE][:, 1] = 7
    path = write(takes, ["stack the cups"] * 5 + ["stack teh cups"])
    run("check", path, "--edits", tmp_path / "fixes.csv")
    fixed = convert(path, tmp_path / "fixed", "--edits", tmp_path / "fixes.csv")
    lengths = [STEPS, 70, 70, STEPS, STEPS, STEPS]
    assert [(len(one), one.task) for one in robospool.open(fixed)] == [(n, "stack the cups") for n in lengths]
    assert found(fixed) == set()


def test_a_copy_without_the_fault_of_its_original_is_kept(write, takes, tmp_path):
    takes += [{name: values[:90].copy() for name, values in takes[number].items()} for number in (1, 2)]
    takes[1][STATE][95:] = takes[1][STATE][95]
    path = write(takes)
    assert {("follower-not-following", 1), ("episode-near-copy", 6, 7)} <= found(path)
    run("check", path, "--edits", tmp_path / "fixes.csv")
    assert [one.source_index for one in robospool.open(path, edits=tmp_path / "fixes.csv")] == [0, 2, 3, 4, 5, 6]


def test_a_quaternion_that_changes_sign_is_no_seam(write):
    angles = np.linspace(0.3, 1.5, STEPS)[:, None]
    quaternions = np.hstack([np.sin(angles) * [0.48, 0.6, 0.64], np.cos(angles)]).astype("f4")
    quaternions[70:] *= -1
    assert found(write([{STATE: quaternions}], names=None)) == set()


def test_takes_that_join_at_rest_are_told_apart_by_the_scene(write, films):
    there = {name: values[:60] for name, values in films[0].items()}
    fused = {name: np.concatenate([values, values[-1:].repeat(4, 0), values[::-1]]) for name, values in there.items()}
    del fused[WRIST], fused[ACTION]
    fused[TOP][64:, 30:, :30] = fused[TOP][64:, 30:, :30, ::-1]
    assert only(write([fused]), "episode-fused", [0], deep=True).step == 64


@pytest.mark.parametrize(
    "change",
    [
        lambda values: values,
        lambda values: values.astype("f2").astype("f4"),
        lambda values: values + np.random.default_rng(0).normal(0, 0.1, values.shape).astype("f4"),
    ],
    ids=["trimmed", "rounded", "noisy"],
)
def test_a_near_copy(write, takes, change):
    takes.insert(1, {name: change(values[30:120]) for name, values in takes[4].items()})
    message = only(write(takes), "episode-near-copy", [1]).message
    assert message == "90 of its 90 steps are steps 30 to 119 of episode 5"


def test_a_like_motion_or_another_instruction_is_no_copy(write, takes):
    sway = 0.5 * np.sin(np.arange(STEPS, dtype="f4") / 15)[:, None]
    takes[1] = {name: values + sway for name, values in takes[0].items()}
    takes[3] = {name: values[5:] for name, values in takes[2].items()}
    assert found(write(takes, tasks=["lift", "lift", "push", "pull", "lift", "lift"])) == set()


def test_a_copy_that_was_coded_again_but_not_one_in_another_scene(write, films):
    films[3] = films[0] | {TOP: films[0][TOP] | 1}
    films[4] = films[1] | {TOP: films[1][TOP][:, ::-1]}
    only(write(films), "episode-near-copy", [3])


@pytest.mark.parametrize("options", [{}, {"gop": 60}], ids=["short-groups", "long-groups"])
def test_a_frozen_camera_in_lossy_video(write, films, options):
    films[1][TOP][40:90] = films[1][TOP][40]
    films[3][TOP][:] = films[3][TOP][0]
    path = write(films, **options)
    assert abs(only(path, "camera-blank-or-frozen", [1, 3], deep=True).step - 40) <= 6
    if not options:
        only(path, "camera-blank-or-frozen", [1, 3])


def test_a_live_camera_that_sees_nothing_move_is_sound(write, films):
    noise = np.random.default_rng(0).integers(-3, 4, films[1][TOP].shape)
    films[1][TOP] = (films[1][TOP][0] + noise).clip(0, 255).astype("u1")
    path = write(films)
    assert found(path) == found(path, deep=True) == set()


@pytest.mark.parametrize("light", [0.04, 0.15])
def test_a_camera_that_is_nearly_blank(write, films, light):
    films[2][WRIST] = (films[2][WRIST] * light).astype("u1")
    assert only(write(films), "camera-blank-or-frozen", [2], deep=True).feature == WRIST


def test_exchanged_cameras(write, films):
    films[2][TOP], films[2][WRIST] = films[2][WRIST], films[2][TOP]
    assert WRIST in only(write(films), "cameras-exchanged", [2], deep=True).message


def test_cameras_that_are_exchanged_in_every_episode(write, films):
    exchanged = [film | {TOP: film[WRIST], WRIST: film[TOP]} for film in films[:3]]
    assert only(write(exchanged), "cameras-exchanged", [], deep=True).feature == WRIST


@pytest.mark.parametrize(("order", "words"), [([2, 1, 0], "red and blue"), ([1, 2, 0], "order"), ([1, 1, 1], "grey")])
def test_wrong_colours(write, films, order, words):
    films[4][TOP] = films[4][TOP][..., order]
    assert words in only(write(films), "camera-colours-wrong", [4], deep=True).message


def test_red_and_blue_exchanged_in_every_episode(write, films):
    side = "observation.images.side"
    episodes = [{STATE: film[STATE], TOP: film[TOP], side: film[TOP][:, :, ::-1, ::-1]} for film in films[:3]]
    assert only(write(episodes), "channel-order-swapped", [], deep=True).feature == side


@pytest.mark.parametrize("late", [[2], [0, 1, 2, 3, 4]], ids=["one", "all"])
def test_a_late_camera(write, films, late):
    for number in late:
        films[number] = {name: values[:-8] if name == WRIST else values[8:] for name, values in films[number].items()}
    path = write(films)
    for deep in (False, True):
        finding = only(path, "camera-lag", late, deep=deep)
        assert finding.feature == WRIST and any(f"{steps} steps" in finding.message for steps in (7, 8, 9))


@pytest.mark.parametrize(
    ("text", "is_slip"),
    [
        ("Pick up  block 1 with the red tongs.", True),
        ("pickup block 1 with the red tongs", True),
        ("pick up blcok 1 with the red tongs", True),
        ("pick up block 1 with the red tomgs", True),
        ("pick up block 1 wth the red tongs", True),
        ("pick up block 2 with the red tongs", False),
        ("pick up clock 1 with the red tongs", False),
        ("pick up block 1 with the red tong", False),
        ("pick up block 1 with the blue tongs", False),
    ],
)
def test_tasks_that_differ_by_a_slip(write, takes, text, is_slip):
    tasks = [text if number == 2 else "pick up block 1 with the red tongs" for number in range(6)]
    assert found(write(takes, tasks)) == ({("task-text-slip", 2)} if is_slip else set())


def test_like_words_that_are_used_alike_are_no_slip(write, takes):
    assert found(write(takes, ["wipe the plate", "wipe the plane"] * 3)) == set()
