"""The recipes openx and droid-joint, and the named mixtures, against mappings written out in NumPy."""

import json
import re
from fnmatch import fnmatch

import numpy as np
import pytest

import robospool
from robospool._mixture_weights import MIXTURES
from support import open_x, tfrecord
from support.command import ROOT, convert, inspect, run, sample
from support.open_x_mappings import (
    CAMERAS,
    MOTION,
    SHAPES,
    STANDARD,
    Steps,
    joined,
    tree_for,
)

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

PUBLIC = {
    "bridge_dataset": "octo-bridge",
    "bridge": "oxe-bridge-dummy",
    "language_table": "meta-language-table",
    "droid": "meta-droid",
    "droid_wipe": "meta-droid",
}


def real_tree(corpus, name):
    folder = corpus / "public/rlds" / PUBLIC[name] if name in PUBLIC else corpus / "open-x" / name
    return json.loads(next(folder.rglob("features.json")).read_text())


def as_stored(path):
    """For datasets that are not made here."""
    dataset = robospool.open(path)
    keys = {name: name.replace("images.", "").replace(".", "/") for name in dataset.features}
    return [{key: episode[name] for name, key in keys.items()} for episode in dataset]


def assert_standard(dataset, name, stored):
    rate, cameras, action, state = STANDARD[name]
    cameras = {key: camera for key, camera in zip(CAMERAS, cameras.split(), strict=False) if camera != "-"}
    assert (dataset.fps, set(dataset.features)) == (rate, {"action", "observation.state", "task", *cameras})
    steps = slice(1, -1) if name.startswith("bridge") else slice(None)
    kept = [values for values in stored if name != "kuka" or values["success"][0]]
    for episode, values in zip(dataset, kept, strict=True):
        e = Steps(values)
        for key, camera in cameras.items():
            pictures = e(camera.strip("~"))
            np.testing.assert_array_equal(episode[key], (pictures[..., ::-1] if "~" in camera else pictures)[steps])
        for key, parts in {"action": action(e), "observation.state": state(e)}.items():
            np.testing.assert_allclose(episode[key], joined(parts, len(pictures))[steps], rtol=0, atol=2e-6)
            assert episode[key].dtype == np.float32
        if name == "language_table":
            assert episode.task == bytes(e("instruction")[0, :6].tolist()).decode()
        else:
            assert episode["task"] == list(e("natural_language_instruction") or e("language_instruction"))[steps]


@pytest.mark.parametrize("name", SHAPES)
def test_the_standard_step(tmp_path, name):
    stored = open_x.write(tmp_path / "data", name, tree_for(name))
    assert_standard(robospool.open(tmp_path / "data", recipe="openx"), name, stored)
    assert robospool.open(tmp_path / "data").fps == STANDARD[name][0]


@pytest.mark.parametrize("name", [name for name in STANDARD if name not in SHAPES])
def test_the_standard_step_of_a_real_tree(corpus, tmp_path, name):
    stored = open_x.write(tmp_path / "data", name, real_tree(corpus, name))
    assert_standard(robospool.open(tmp_path / "data", recipe="openx"), name, stored)
    assert robospool.open(tmp_path / "data").fps == STANDARD[name][0]


@pytest.mark.parametrize("name", ["fractal20220817_data", "kuka", "bridge_dataset", "bc_z", "language_table", "fmb"])
def test_some_are_known_by_their_features_alone(corpus, tmp_path, name):
    stored = open_x.write(tmp_path / "data", "renamed", real_tree(corpus, name))
    assert_standard(robospool.open(tmp_path / "data", recipe="openx"), name, stored)


@pytest.mark.parametrize("name", ["bridge_dataset", "bridge"])
def test_real_bridge(corpus, name):
    path = corpus / "public/rlds" / PUBLIC[name]
    assert_standard(robospool.open(path, recipe="openx"), name, as_stored(path))


def test_every_dataset_of_the_recipe_and_of_the_mixtures_is_tested():
    for table in (ROOT / "recipes/openx.toml").read_text().split("[[dataset]]")[1:]:
        names = re.search(r"names = (\[.*?\])", table.partition("feature = ")[0])
        if names and "refuse" not in table:
            assert any(fnmatch(name, glob) for name in STANDARD for glob in json.loads(names[1])), table
    members = {member for factors in MIXTURES.values() for member in factors if not member.startswith("libero")}
    assert members - set(STANDARD) == {"bridge_orig"}


def small(folder, like, episodes=3):
    return sample(folder, like, "--episodes", episodes, "--steps", 6, "--picture-size", "32x32")


@pytest.mark.parametrize("like", ["toto", "droid"])
def test_the_samples(tmp_path, like):
    source = small(tmp_path / "source", like)
    assert_standard(robospool.open(source, recipe="openx"), like, as_stored(source))
    there = convert(source, tmp_path / "there", "--recipe", "openx")
    assert "steps/language_instruction" in dict(
        open_x.leaves(json.loads(next(there.rglob("features.json")).read_text()))
    )


@pytest.mark.parametrize(
    ("name", "role", "note"),
    [
        ("toto", "target", "absolute pose"),
        ("libero_spatial", "[0:6]=delta, [6:7]=target", "axis-angle"),
        ("nyu_door_opening_surprising_effectiveness", "[0:6]=velocity, [6:7]=target", "velocity"),
    ],
)
def test_a_departure_is_told_and_has_its_role(tmp_path, name, role, note):
    open_x.write(tmp_path / "data", name, tree_for(name))
    assert note in run("convert", tmp_path / "data", "-o", tmp_path / "out", "--recipe", "openx").stderr
    assert inspect(tmp_path / "out")["features"]["action"]["role"] == role


@pytest.mark.parametrize(("name", "complaint"), [("mine", "neither.*its name, 'mine'"), ("roboset", "joints")])
def test_a_folders_name_does_not_count(tmp_path, name, complaint):
    open_x.write(tmp_path / "cmu_play_fusion", name, tree_for("cmu_play_fusion"))
    with pytest.raises(robospool.UsageError, match=f"cmu_play_fusion.*{complaint}"):
        robospool.open(tmp_path / "cmu_play_fusion", recipe="openx")


@pytest.mark.parametrize("target", ["rlds", "lerobot", "hf"])
def test_the_standard_step_is_written_for_good_and_made_only_once(tmp_path, target):
    name = "bridge_dataset"
    stored = open_x.write(tmp_path / "data", name, tree_for(name, "action:7 @state:7"))
    there = convert(tmp_path / "data", tmp_path / "there", "--to", target, "--recipe", "openx", "--lossless")
    again = convert(there, tmp_path / "again", "--to", "rlds", "--recipe", "openx", "--lossless")
    assert_standard(robospool.open(again, keep=["action", "observation.*"]), name, stored)


def test_red_and_blue_are_swapped_only_once(tmp_path):
    name, source = "utaustin_mutex", tmp_path / "data"
    stored = open_x.write(source, name, tree_for(name, "action:7 @state:24"))
    assert_standard(robospool.open(source, recipe="openx"), name, stored)
    assert_standard(
        robospool.open(convert(source, tmp_path / "rgb", "--swap-channels", "*"), recipe="openx"), name, stored
    )
    tfrecord.edit_json(source / "dataset_info.json", lambda info: info.update(moduleName="rlds_dataset_mod.builder"))
    with pytest.warns(robospool.DataWarning, match="does not swap"):
        prepared = robospool.open(source, recipe="openx")
    np.testing.assert_array_equal(prepared[0][CAMERAS[0]], stored[0]["observation/image"])


def test_each_source_of_a_merge_gets_its_own_mapping_and_filter(tmp_path):
    numbers = f"{MOTION} action/gripper_closedness_action:1 @gripper_closed:1"
    kuka = tree_for("kuka", f"{numbers} @clip_function_input/base_pose_tool_reached:7")
    kuka["featuresDict"]["features"]["success"] = tfrecord.tensor("bool")
    open_x.write(tmp_path / "a", "kuka", kuka)
    open_x.write(tmp_path / "b", "cmu_stretch", tree_for("cmu_stretch", "action:8 @state:4"))
    merged = robospool.open([tmp_path / "a", tmp_path / "b"], recipe="openx", robot_type="mixed")
    assert merged.lengths.tolist() == [9, 7, 9, 6, 7]
    np.testing.assert_array_equal(merged[4]["action"], robospool.open(tmp_path / "b")[2]["action"][:, :7])


@pytest.mark.parametrize(
    ("name", "numbers", "lost"),
    [
        ("nyu_door_opening_surprising_effectiveness", f"{MOTION} action/gripper_closedness_action:1", 0),
        ("bridge_dataset", "action:7 @state:7", 1),
    ],
)
def test_a_cut_keeps_the_grippers_state(tmp_path, name, numbers, lost):
    stored = open_x.write(tmp_path / "data", name, tree_for(name, numbers))
    size = 1 + 2 * lost
    cuts = [(number, start) for number, steps in enumerate(open_x.LENGTHS) for start in range(steps - size + 1)]
    edits = [{"episode": number, "start": start, "end": start + size} for number, start in cuts]
    view = robospool.open(tmp_path / "data", recipe="openx", edits=edits)
    robospool.convert(view, tmp_path / "out", to="rlds")
    actions = [joined(STANDARD[name][2](Steps(one)), steps) for one, steps in zip(stored, open_x.LENGTHS, strict=True)]
    for pieces in (view, robospool.open(tmp_path / "out", recipe="openx")):
        for piece, (number, start) in zip(pieces, cuts, strict=True):
            np.testing.assert_allclose(piece["action"], actions[number][[start + lost]], rtol=0, atol=2e-6)


def test_the_task_may_come_from_a_feature_that_the_recipe_leaves_out(tmp_path):
    stored = open_x.write(tmp_path / "data", "cmu_stretch", tree_for("cmu_stretch", "action:8 @state:4 other:string"))
    dataset = robospool.open(tmp_path / "data", recipe="openx", task_from="other")
    assert [episode.task for episode in dataset] == [values["other"][0] for values in stored]


def test_droid_joint(tmp_path):
    source = small(tmp_path / "source", "droid", 12)
    good = [
        episode for episode in robospool.open(source) if "/success/" in episode.metadata["episode_metadata.file_path"]
    ]
    assert 0 < len(good) < 12
    there = convert(source, tmp_path / "there", "--to", "lerobot", "--recipe", "droid-joint")
    for dataset in (robospool.open(source, recipe="droid-joint"), robospool.open(there)):
        assert (len(dataset.cameras), "language_instruction_3" in dataset.features) == (3, True)
        for episode, old in zip(dataset, good, strict=True):
            for key, group in {"action": "action_dict", "observation.state": "observation"}.items():
                expected = np.c_[old[f"{group}.joint_position"], old[f"{group}.gripper_position"]]
                np.testing.assert_array_equal(episode[key], expected.astype(np.float32), strict=True)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two of the ten datasets of `rtx`, and one of no mixture."""
    root = tmp_path_factory.mktemp("oxe")
    open_x.write(root / "bridge_dataset/1.0.0", "bridge_dataset", tree_for("bridge_dataset", "action:7 @state:7"))
    numbers = f"{MOTION} action/gripper_closedness_action:float32 @joint_states:7 @gripper_states:1"
    open_x.write(root / "viola/0.1.0", "viola", tree_for("viola", numbers), {"train": [2], "test": [1]})
    open_x.write(root / "libero_spatial", "libero_spatial", tree_for("libero_spatial"))
    return root


def test_a_mixture_is_weighted_by_the_size_of_all_splits(root):
    with pytest.warns(robospool.DataWarning, match="lacks 8 of"):
        mixed = robospool.mixture("rtx", root, missing="skip", where="length > 4", threads=1)
    assert [dataset.lengths.tolist() for dataset, _ in mixed] == [[7, 5], [9, 6]]
    assert [share for _, share in mixed] == pytest.approx([16 / 60, 2 * 22 / 60])


def test_a_mixture_feeds_a_loader(root):
    mixed = robospool.mixture({"bridge_orig": 11, "viola": 4, "libero_spatial": 4}, root)
    batch = next(iter(robospool.Loader(mixed, 16, epoch_steps=64)))
    assert (batch["action"].shape, batch["observation.state"].shape) == ((16, 7), (16, 9))
    np.testing.assert_allclose(np.bincount(batch["dataset_index"]), [8, 4, 4], atol=1)
    np.testing.assert_array_equal(batch[f"{CAMERAS[2]}_mask"], batch["dataset_index"] > 0)


def test_a_mixture_that_cannot_be_made(root):
    with pytest.raises(robospool.MissingError, match="lacks 1 of.*fractal20220817_data"):
        robospool.mixture("bridge_rt_1", root)
    with pytest.raises(robospool.UsageError, match="mixtures are.*oxe_magic_soup_plus"):
        robospool.mixture("soup", root)
    with pytest.raises(robospool.UsageError, match="above zero"):
        robospool.mixture({"viola": 0}, root)


def test_the_shares_that_openvla_was_trained_with(corpus):
    sizes = {
        name: factor * json.loads((corpus / "open-x" / name / "openvla_statistics.json").read_text())["num_transitions"]
        for name, factor in MIXTURES["oxe_magic_soup_plus_minus"].items()
    }
    shares = [
        100 * sizes[name] / sum(sizes.values()) for name in ("fractal20220817_data", "bridge_orig", "kuka", "fmb")
    ]
    assert (len(sizes), shares) == (25, pytest.approx([25.6, 14.5, 13.9, 7.7], abs=0.05))
