"""Statistics of windows, the trainers' files of them, and a loader that takes those back, against NumPy."""

import json

import numpy as np
import pytest

import robospool
from robospool import DataWarning, Loader, UsageError
from support.command import convert, run
from support.loading import joined, read_in_order
from support.plain_lerobot import make_lerobot, numpy_statistics, read_meta

STATE = "observation.state"
CHUNK = range(6)
MASK = np.array([True, True, True, False])
AS_TRAINED = {"windows": {"action": CHUNK}, "relative": {"action": {"to": STATE, "mask": MASK.tolist()}}}
FLAGS = ("--window", "action=0:6", "--relative", "0:3")
GROUPS = {"left": {"start": 0, "end": 2}, "right": {"start": 2, "end": 3}, "hand": {"start": 3, "end": 4}}
FIGURES = ("min", "max", "mean", "std", "q01", "q10", "q50", "q90", "q99")

pytestmark = pytest.mark.filterwarnings("error::robospool.DataWarning")


def wandering(seed, lengths=(40, 3, 70, 25)):
    """Three joints, whose action is where they go next, and a gripper."""
    random = np.random.default_rng(seed)
    episodes = []
    for length in lengths:
        path = np.float32(random.normal(2, 1, 4) + random.normal(0, 0.1, (length + 1, 4)).cumsum(0))
        path[:, 3] = np.arange(length + 1) // 4 % 2
        episodes.append({"action": path[1:].copy(), STATE: path[:-1], "clean": np.arange(length) % 3 > 0})
    return episodes


EPISODES = wandering(0)


def with_groups(root, state=GROUPS):
    (root / "meta/modality.json").write_text(json.dumps({"state": state, "action": GROUPS}))
    return root


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return with_groups(make_lerobot(tmp_path_factory.mktemp("windows") / "arm", EPISODES))


def windows_of(name, offsets=(0,), mask=0, keeps=lambda step, length: True, episodes=EPISODES):
    """[starts, positions, elements]"""
    found = []
    for episode in episodes:
        length = len(episode[name])
        starts = np.array([step for step in range(length) if keeps(step, length)], int)
        rows = np.float64(episode[name])[np.clip(starts[:, None] + list(offsets), 0, length - 1)]
        found.append(rows - episode[STATE][starts, None] * mask if np.any(mask) else rows)
    return np.concatenate(found)


def is_whole(step, length):
    return step + len(CHUNK) <= length


def assert_pooled(entry, windows, figures=FIGURES):
    expected = numpy_statistics(windows.reshape(-1, windows.shape[-1]))
    for figure in figures:
        np.testing.assert_allclose(entry[figure], expected[figure], atol=1e-12, err_msg=figure)


def printed(*arguments):
    done = run("stats", *arguments)
    assert not done.stderr
    return json.loads(done.stdout)


def test_windows_are_pooled_with_their_padding(arm):
    found = robospool.stats(arm, **AS_TRAINED)
    assert_pooled(found["action"], windows_of("action", CHUNK, MASK))
    assert_pooled(found[STATE], windows_of(STATE))
    assert (found["action"]["count"], found[STATE]["count"]) == (138 * 6, 138)
    for relative in ("0:3", "0:1,1:3", "left,right", json.dumps(AS_TRAINED["relative"])):
        entry = printed(arm, "--json", "--window", "action=0:6", "--relative", relative)["features"]["action"]
        assert entry == {key: np.asarray(value).tolist() for key, value in found["action"].items()}
    assert "action (relative)" in run("stats", arm, *FLAGS).stdout


def test_starts_and_windows_count_for_every_feature(arm):
    options = ("--window", "action=0:9:4", "--window", f"{STATE}=-2,0", "--starts", "clean,whole_windows")
    found = printed(arm, "--json", *options)["features"]

    def keeps(step, length):
        return step % 3 > 0 and 2 <= step < length - 8

    assert_pooled(found["action"], windows_of("action", [0, 4, 8], keeps=keeps))
    assert_pooled(found[STATE], windows_of(STATE, [-2, 0], keeps=keeps))
    listed = robospool.stats(arm, STATE, starts={2: [[5, 30]]})
    assert_pooled(listed[STATE], np.float64(EPISODES[2][STATE][5:30]))


def test_the_command_reads_openpis_file_of_ranges(tmp_path):
    fields = [{"recording_folderpath": f"r{i}", "file_path": f"f{i}"} for i in range(4)]
    source = make_lerobot(tmp_path / "d", EPISODES, fields=fields)
    (file := tmp_path / "ranges.json").write_text(json.dumps({"r2--f2": [[5, 30]], "r9--f9": [[0, 9]]}))
    assert_pooled(printed(source, "--json", "--starts", file)["features"][STATE], np.float64(EPISODES[2][STATE][5:30]))
    file.write_text(json.dumps({"r2--f2": [5, 30]}))
    assert "'r2--f2' must be like" in run("stats", source, "--starts", file, status=2).stderr


def test_many_windows_are_exact_whatever_the_resources(tmp_path):
    episodes = wandering(1, [2500, 3000, 1, 900])
    episodes[1]["action"][7, 0] = np.nan
    source = make_lerobot(tmp_path / "d", episodes)
    options = ("--json", "--window", "action=0:50", "--relative", "0:3")
    resources = [("--threads", 1, "--memory", "100KB"), ("--threads", 3, "--memory", "10MB"), ()]
    one, *others = (
        json.loads(run("stats", source, *options, *more).stdout)["features"]["action"] for more in resources
    )
    assert others == [one, one] and one["not_finite"] == 8
    rows = windows_of("action", range(50), MASK, episodes=episodes).reshape(-1, 4)
    np.testing.assert_allclose([one["mean"], one["std"]], [np.nanmean(rows, 0), np.nanstd(rows, 0)], atol=1e-10)
    np.testing.assert_array_equal([one["q01"], one["q50"], one["q99"]], np.nanquantile(rows, [0.01, 0.5, 0.99], axis=0))


def test_a_tensor_is_pooled_by_its_last_axis(tmp_path):
    episodes = [{"touch": np.random.default_rng(2).normal(size=(9, 2, 5))}]
    found = robospool.stats(make_lerobot(tmp_path / "d", episodes), windows={"touch": [0, 3]})["touch"]
    assert_pooled(found, windows_of("touch", [0, 3], episodes=episodes))
    assert found["count"] == 18


def test_poses_meet_the_state_by_name_on_the_command_line(tmp_path):
    random = np.random.default_rng(3)
    poses = np.tile(np.eye(4), (2, 30, 1, 1))
    turns = np.linalg.qr(random.normal(size=(2, 30, 3, 3)))[0]
    poses[..., :3, :3], poses[..., :3, 3] = (
        turns * np.linalg.det(turns)[..., None, None],
        random.normal(size=(2, 30, 3)),
    )

    def as_6d(matrices):
        return np.concatenate([matrices[..., :3, 3], matrices[..., 0, :3], matrices[..., 1, :3]], -1)

    action, state = as_6d(poses)
    source = make_lerobot(tmp_path / "d", [{"action": action, STATE: np.hstack([np.ones((30, 1)), state])}])
    info, names = read_meta(source, "info.json"), list("xyzabcdef")
    info["features"]["action"]["names"], info["features"][STATE]["names"] = names, ["gripper", *names]
    (source / "meta/info.json").write_text(json.dumps(info))
    rule = json.dumps({"action": {"to": STATE, "pose": {"rotation": "6d"}}})
    found = printed(source, "--json", "--window", "action=0:2", "--relative", rule)["features"]["action"]
    assert_pooled(found, as_6d(np.linalg.inv(poses[1]) @ poses[0][np.minimum(np.arange(30) + [[0], [1]], 29)]))
    assert "would subtract element 0" in run("stats", source, "--export", "openpi", *FLAGS).stderr


def test_no_picture_is_decoded(made, tmp_path):
    source = convert(made["lerobot"], tmp_path / "d")
    stored = read_meta(source, "stats.json")
    for video in source.rglob("*.mp4"):
        video.unlink()
    cameras = robospool.open(made["lerobot"]).cameras
    assert not printed(source, "--json", "--window", "action=0:6")["features"].keys() & cameras
    exported = printed(source, "--export", "lerobot", "--relative", "none")
    assert cameras and all(exported[name] == stored[name] for name in cameras)
    sampled = robospool.export_stats(made["lerobot"], "lerobot", relative="none", resize=(8, 8), frames=3)[cameras[0]]
    assert np.shape(sampled["mean"]) == (3, 1, 1) and sampled["count"] == [3]


def test_openpis_file_has_the_chunks_after_the_deltas(arm):
    found = printed(arm, "--export", "openpi", *FLAGS, "--starts", "clean")
    assert found == robospool.export_stats(arm, "openpi", starts="clean", **AS_TRAINED)
    assert list(found) == ["norm_stats"] and list(found["norm_stats"]["actions"]) == ["mean", "std", "q01", "q99"]
    for key, windows in {"actions": ("action", CHUNK, MASK), "state": (STATE,)}.items():
        entry = found["norm_stats"][key]
        assert_pooled(entry, windows_of(*windows, keeps=lambda step, _: step % 3 > 0), entry)


@pytest.mark.parametrize("consumer", ["openpi", "lerobot"])
def test_an_export_of_absolute_actions_stops_until_told(arm, consumer):
    assert "--relative none" in run("stats", arm, "--export", consumer, status=2).stderr
    assert printed(arm, "--export", consumer, "--relative", "none") == printed(
        arm, "--export", consumer, "--role", "action=delta"
    )
    assert "--window action=0:50" in run("stats", arm, "--export", consumer, "--relative", "0:3", status=2).stderr


def test_lerobots_file_has_whole_chunks_and_follows_later_edits(arm, tmp_path):
    source = convert(arm, tmp_path / "d", "--to", "lerobot")
    found = printed(source, "--export", "lerobot", *FLAGS)
    chunks = windows_of("action", CHUNK, MASK, is_whole)
    assert_pooled(found["action"], chunks)
    assert_pooled(found[STATE], windows_of(STATE))
    assert found["action"]["count"] == [6 * len(chunks)]
    assert {name: list(entry) for name, entry in found.items()} == {
        name: list(entry) for name, entry in read_meta(source, "stats.json").items()
    }
    (source / "meta/stats.json").write_text(json.dumps(found))
    edited = read_meta(convert(source, tmp_path / "out", "--drop-episodes", 0), "stats.json")
    assert_pooled(edited["action"], windows_of("action", CHUNK, MASK, is_whole, EPISODES[1:]))


def test_groots_file_has_a_row_for_each_position(arm):
    found = printed(arm, "--export", "groot", "--window", "action=0:6", "--relative", "left,right")
    assert found == robospool.export_stats(arm, "groot", **AS_TRAINED) and list(found) == ["left", "right"]
    chunks = windows_of("action", CHUNK, MASK, is_whole)
    expected = numpy_statistics(chunks.reshape(len(chunks), -1))
    for name, entry in found.items():
        assert entry.keys() == {"min", "max", "mean", "std", "q01", "q99"}
        for figure, rows in entry.items():
            span = slice(*GROUPS[name].values())
            np.testing.assert_allclose(rows, expected[figure].reshape(6, 4)[:, span], atol=1e-12, strict=True)


def test_groots_groups_meet_the_states_of_their_names(tmp_path):
    moved = {"hand": {"start": 0, "end": 1}, "left": {"start": 1, "end": 3}, "right": {"start": 3, "end": 4}}
    source = with_groups(
        make_lerobot(tmp_path / "d", [one | {STATE: np.roll(one[STATE], 1, 1)} for one in EPISODES]), moved
    )
    found = printed(source, "--export", "groot", "--window", "action=0:6", "--relative", "left")
    np.testing.assert_allclose(found["left"]["max"], windows_of("action", CHUNK, MASK, is_whole).max(0)[:, :2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--window", "action"), "action=0:50"),
        (("--window", "action=5:5"), "action=0:50"),
        (("--window", "action=50"), "0:50 for a chunk of 50 steps, or 50:51"),
        (("--window", "nothing=0:5"), "nothing"),
        (("--window", "action=0", "--window", "action=1"), "two windows"),
        (("--relative", "1,1,1,0"), "0:6,7:13"),
        (("--relative", "0:5"), "no element 4"),
        (("--relative", '{"action": {"to": "clean"}}'), '"mask" or "pose"'),
        (("--starts", "action"), "one number"),
        (("--write", *FLAGS), "--export lerobot"),
        (("--export", "openpi", "--action", STATE, "--window", "action=0", "--relative", "left"), "--action"),
        (("--export", "lerobot", "--window", "action=0:71", "--relative", "0:3"), "whole window of 71"),
        (("--export", "groot"), "left, right, hand"),
        (("--export", "groot", "--window", "action=0:6", "--relative", "0:1"), "part of the group 'left'"),
    ],
)
def test_wrong_options_are_refused(arm, options, message):
    assert message in run("stats", arm, *options, status=2).stderr


def saved(folder, content, name="file.json"):
    (folder / name).write_text(json.dumps(content))
    return folder / name


def by_range(values, low, high):
    return 2 * (values - low) / (high - low) - 1


@pytest.mark.parametrize("consumer", ["ours", "openpi", "octo", "openvla", "lerobot"])
@pytest.mark.parametrize("is_relative", [True, False])
def test_a_loader_takes_each_file_back(arm, tmp_path, consumer, is_relative):
    flags = FLAGS if is_relative else ("--relative", "none")
    how = {"ours": ("--json",), "octo": ("--mask", "1,1,1,1"), "openvla": ("--mask", "1,1,1,1")}.get(consumer, ())
    content = printed(arm, *flags, *how, *(() if consumer == "ours" else ("--export", consumer)))
    dataset = robospool.open(arm)
    options = (AS_TRAINED if is_relative else {}) | {"normalize": {"action": "quantile", STATE: "mean_std"}}
    expected = joined(Loader(dataset, 32, **options))
    if consumer == "lerobot" and is_relative:
        low, high = np.quantile(windows_of("action", CHUNK, MASK, is_whole), [0.01, 0.99], axis=(0, 1))
        expected["action"] = by_range(joined(Loader(dataset, 32, **AS_TRAINED))["action"], low, high)
    first = Loader(dataset, 32, stats=content, **options)
    for stats in (content, saved(tmp_path, content), str(tmp_path / "file.json"), json.loads(json.dumps(first.stats))):
        rows = joined(Loader(dataset, 32, stats=stats, **options))
        for name in ("action", STATE):
            np.testing.assert_allclose(rows[name], expected[name], atol=1e-6)


def test_a_rule_may_be_spelled_in_another_way(arm):
    stats = robospool.stats(arm, windows={"action": CHUNK}, relative={"action": {"to": STATE, "mask": [True] * 3}})
    loader = Loader(robospool.open(arm), stats=stats, normalize={"action": "min_max"}, **AS_TRAINED)
    np.testing.assert_allclose(np.ptp(joined(loader)["action"], axis=(0, 1)), 2, atol=1e-6)
    with pytest.raises(UsageError, match="stats has 'action' relative by"):
        other = {"action": {"to": STATE, "mask": [True]}}
        Loader(robospool.open(arm), stats=stats, normalize={"action": "min_max"}, relative=other)


def test_a_loader_normalises_each_position_by_groots_file(arm, tmp_path):
    dataset, content = robospool.open(arm), robospool.export_stats(arm, "groot", **AS_TRAINED)
    options = AS_TRAINED | {"normalize": {"action": "min_max", STATE: "min_max"}}
    chunks, states = windows_of("action", CHUNK, MASK, is_whole), windows_of(STATE)[:, 0]
    low, high = np.where(MASK, chunks.min(0), 0), np.where(MASK, chunks.max(0), 1)
    loader = Loader(dataset, 32, stats=content, **options)
    rows = joined(loader)
    action, state = read_in_order(dataset, "action", rows, CHUNK), read_in_order(dataset, STATE, rows)
    np.testing.assert_allclose(rows["action"], by_range(action - state[:, None] * MASK, low, high), atol=1e-5)
    np.testing.assert_allclose(rows[STATE], by_range(state, states.min(0), states.max(0)), atol=1e-5)
    np.testing.assert_allclose(loader.denormalize("action", rows["action"], state=state), action, atol=1e-5)
    np.testing.assert_allclose(loader.normalize("action", action[0], state=state[0]), rows["action"][0], atol=1e-5)

    saved(tmp_path, {name: {"min": [0] * 4, "max": [4] * 4} for name in ("action", STATE)}, "stats.json")
    beside = joined(Loader(dataset, 32, stats=saved(tmp_path, content, "relative_stats.json"), **options))
    np.testing.assert_allclose(beside["action"], np.where(MASK, rows["action"], action / 2 - 1), atol=1e-5)

    with pytest.raises(UsageError, match="whole windows of 6"):
        loader.denormalize("action", rows["action"][0, 0], state=state[0])
    with pytest.raises(UsageError, match="whole windows of 6"):
        loader.denormalize("action", rows["action"][:6, 0], state=state[:6])
    with pytest.warns(DataWarning, match="relative groups of 'action'.*not used"):
        Loader(dataset, stats=content, **options | {"relative": None})
    with pytest.raises(UsageError, match="a goal has none"):
        Loader(dataset, stats=content, goal=["action"], **options)
    with pytest.raises(UsageError, match="window of that length"):
        Loader(dataset, stats=content, **options | {"windows": {"action": range(5)}})
    with pytest.raises(UsageError, match=r"elements \[0, 1, 2\].*\[0, 1\]"):
        Loader(dataset, stats={"left": content["left"]}, **options)


def test_the_data_tells_whether_a_trainers_file_is_relative(tmp_path):
    dataset = robospool.open(make_lerobot(tmp_path / "d", wandering(4, [20] * 90)))
    relative = robospool.export_stats(dataset, "openpi", **AS_TRAINED)
    absolute = robospool.export_stats(dataset, "openpi", relative="none")
    options = {"windows": {"action": CHUNK}, "normalize": {"action": "quantile"}}
    Loader(dataset, stats=relative, **options | AS_TRAINED)
    Loader(dataset, stats=absolute, **options)
    with pytest.raises(UsageError, match="may be of the stored values"):
        Loader(dataset, stats=absolute, **options | AS_TRAINED)
    with pytest.warns(DataWarning, match="relative to the state"):
        Loader(dataset, stats=relative, **options)
    with pytest.warns(DataWarning, match="relative to the state"):
        two_joints = robospool.export_stats(dataset, "openpi", windows={"action": CHUNK}, relative="0:2")
        Loader(dataset, stats=two_joints, **options)
    Loader(dataset, stats={"action": relative["norm_stats"]["actions"] | {"relative": False}}, **options)


def test_entries_find_their_features_or_are_refused(arm):
    content = robospool.export_stats(arm, "openpi", relative="none")
    expected = joined(Loader(robospool.open(arm), 32, normalize={STATE: "mean_std"}))[STATE]
    for entry in content["norm_stats"].values():
        entry.update({figure: values + [0] * 28 for figure, values in entry.items()})
    renamed = robospool.open(arm, rename={STATE: "joints"}, role="joints=state")
    np.testing.assert_allclose(
        joined(Loader(renamed, 32, normalize={"joints": "mean_std"}, stats=content))["joints"], expected
    )

    twice = robospool.open(renamed.map(lambda episode: {"other": episode["joints"]}), role="other=state")
    with pytest.raises(UsageError, match="'state' fits joints or other"):
        Loader(twice, normalize={"joints": "mean_std"}, stats=content)
    with pytest.raises(UsageError, match="that of 'timestamp'"):
        Loader(robospool.open(arm), normalize={"timestamp": "mean_std"}, stats=content)
    with pytest.raises(robospool.MissingError, match="no such file"):
        Loader(renamed, normalize={"joints": "mean_std"}, stats=arm / "absent.json")


def test_openvlas_file_serves_a_mixture_by_name(arm, tmp_path):
    sources = [robospool.open(path) for path in (arm, make_lerobot(tmp_path / "other", wandering(5)))]
    first, second = (robospool.export_stats(one, "openvla", mask=MASK) for one in sources)
    mixture = [(one, 1) for one in sources]
    rows = joined(Loader(mixture, 32, normalize={"action": "quantile"}, stats=second | first))
    expected = joined(Loader(mixture, 32, normalize={"action": {"method": "quantile", "mask": MASK}}))
    np.testing.assert_array_equal(rows["action"], expected["action"])
    with pytest.raises(UsageError, match="is named 'other'"):
        Loader(mixture, normalize={"action": "quantile"}, stats=first)


def test_openvlas_file_names_a_nameless_dataset_by_its_folder(tmp_path, monkeypatch):
    for seed, folder in enumerate(["one", "other", "again/one"]):
        with robospool.Writer(
            tmp_path / folder, format="lerobot", fps=10, features={"action": ("float32", (4,))}
        ) as out:
            out.add_episode({"action": wandering(seed)[0]["action"]}, task="move")
    monkeypatch.chdir(tmp_path / "one")
    sources = [robospool.open(path) for path in (".", "../other/", "../again/one")]
    content = robospool.export_stats(".", "openvla", mask=[1] * 4) | printed(
        "../other/", "--export", "openvla", "--mask", "1,1,1,1"
    )
    assert list(content) == ["one", "other"]
    loader = Loader([(one, 1) for one in sources[:2]], normalize={"action": "mean_std"}, stats=content)
    for seed in range(2):
        action = wandering(seed)[0]["action"]
        np.testing.assert_allclose(
            loader.normalize("action", action, seed), (action - action.mean(0)) / action.std(0), atol=1e-4
        )
    with pytest.raises(UsageError, match="are named 'one'"):
        Loader([(one, 1) for one in sources], normalize={"action": "mean_std"}, stats=content)


def test_statistics_that_nothing_uses_get_a_warning(arm):
    with pytest.warns(DataWarning, match="no effect without normalize"):
        Loader(robospool.open(arm), stats=robospool.stats(arm))
    plain = Loader(robospool.open(arm))
    assert Loader(robospool.open(arm), stats=plain.stats).stats == plain.stats


def test_python_takes_a_window_of_one_offset_but_not_a_length(arm):
    for offsets in ([5], range(5, 6), np.array([-2]), (0, 5)):
        found = robospool.stats(arm, windows={"action": offsets})["action"]["mean"]
        np.testing.assert_allclose(found, windows_of("action", offsets).mean((0, 1), dtype=float))
    with pytest.raises(UsageError, match="a length or one offset"):
        robospool.stats(arm, windows={"action": 5})


def test_the_trainers_formulas_are_within_reach(tmp_path):
    """The elements vary widely, vary a little, are nearly always the same, are constant, and are a constant gripper."""
    random = np.random.default_rng(6)
    action = np.stack(
        [random.normal(size=300), random.normal(0, 1e-4, 300), np.arange(300) == 7, [5] * 300, [1] * 300], 1
    )
    dataset = robospool.open(make_lerobot(tmp_path / "d", [{"action": action}]))
    mask = np.array([True] * 4 + [False])
    content = robospool.export_stats(dataset, "octo", mask=mask)
    content["action"] = {key: value for key, value in content["action"].items() if not key.startswith("q")}
    low, high = np.quantile(action, [0.01, 0.99], axis=0)
    bounded = np.where(mask, np.clip(by_range(action, low, high + 1e-8), -1, 1), action)
    for how, expected in [
        (
            {"method": "mean_std", "epsilon": 1e-8},
            np.where(mask, (action - action.mean(0)) / (action.std(0) + 1e-8), action),
        ),
        ({"method": "quantile", "epsilon": 1e-6, "mask": [True] * 5}, by_range(action, low, high + 1e-6)),
        (
            {"method": "quantile", "epsilon": 1e-8, "clip": True, "zero_constant": True},
            bounded * (np.ptp(action, 0) > 0),
        ),
    ]:
        loader = Loader(dataset, 300, shuffle=False, normalize={"action": how}, stats=content)
        np.testing.assert_allclose(joined(loader)["action"], expected, atol=1e-6, rtol=1e-6)
        np.testing.assert_allclose(loader.denormalize("action", expected)[:, 3:], action[:, 3:])
