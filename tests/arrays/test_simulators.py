"""Simulators' and recorders' own layouts need no recipe, and no step is invented or cut."""

import io
import json

import h5py
import numpy as np
import pytest
from PIL import Image

import robospool
from support import array_files as files
from support.array_files import assert_episodes
from support.command import check, convert, inspect, run

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

# In an episode of one step, only the others tell a final row from a second step, and a field from a step.
LENGTHS = [1, 6, 4]
RED, BLUE = (220, 20, 20), (20, 20, 220)


def recipe(folder, text):
    (folder / "recipe.toml").write_text(text)
    return folder / "recipe.toml"


def opened_and_converted(source, folder, *options):
    assert [one for one in check(source, "--deep") if one["severity"] == "error"] == []
    yield robospool.open(source)
    for target in ["lerobot", "rlds"]:
        yield robospool.open(convert(source, folder / target, "--to", target, "--task", "t", "--lossless", *options))


def pixels_of(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def test_maniskill(tmp_path):
    random, source = np.random.default_rng(0), tmp_path / "trajectory.h5"
    camera = "obs/sensor_data/base_camera"
    stored = [
        {
            "actions": random.normal(size=(steps, 8)).astype("f4"),
            "rewards": random.normal(size=steps).astype("f4"),
            "terminated": np.arange(steps) == steps - 1,
            "obs/agent/qpos": random.normal(size=(steps + 1, 9)).astype("f4"),
            "env_states/actors/cube": random.normal(size=(steps + 1, 13)).astype("f4"),
            f"{camera}/rgb": files.pictures(random, steps + 1),
            f"{camera}/depth": random.integers(0, 32000, (steps + 1, 18, 24, 1), dtype="i2"),
            f"{camera}/segmentation": random.integers(0, 300, (steps + 1, 18, 24, 1), dtype="i2"),
        }
        for steps in LENGTHS
    ]
    with h5py.File(source, "w") as file:
        for number, arrays in enumerate(stored):
            file.create_group(f"traj_{number}").update(arrays)
    kinds = ["rgb", "depth", "segmentation"]
    pictures = {f"observation.images.sensor_data.base_camera.{kind}": f"{camera}/{kind}" for kind in kinds}
    numbers = {"observation.agent.qpos": "obs/agent/qpos", "env_states.actors.cube": "env_states/actors/cube"}
    expected = [
        {"action": one["actions"], "reward": one["rewards"], "terminated": one["terminated"]}
        | {name: one[path][:-1] for name, path in (pictures | numbers).items()}
        for one in stored
    ]
    for dataset in opened_and_converted(source, tmp_path, "--fps", 20):
        assert set(dataset.cameras) == set(pictures)
        assert_episodes(dataset, expected)
        for episode, one in zip(dataset, stored, strict=True):
            for name, path in numbers.items():
                np.testing.assert_array_equal(episode.metadata[f"final.{name}"], one[path][-1])
            for name, path in pictures.items():
                np.testing.assert_array_equal(pixels_of(episode.metadata[f"final.{name}"]), one[path][-1].squeeze())
    batch = next(iter(robospool.Loader(robospool.open(source), sum(LENGTHS), shuffle=False)))
    np.testing.assert_array_equal(batch["action"], np.concatenate([one["actions"] for one in stored]))


def test_a_cut_moves_the_final_rows(tmp_path):
    random, source = np.random.default_rng(0), tmp_path / "trajectory.h5"
    joints, pictures = random.normal(size=(7, 3)), files.pictures(random, 7)
    with h5py.File(source, "w") as file:
        file.create_group("traj_0").update({"actions": joints[1:], "obs/qpos": joints, "obs/top/rgb": pictures})
    (tmp_path / "cuts.csv").write_text("episode,start,end\n0,0,2\n0,2,6\n")
    written = convert(source, tmp_path / "out", "--to", "rlds", "--lossless")
    (camera,) = robospool.open(source).cameras
    (state,) = set(robospool.open(source).features) - {camera, "action"}
    for path in (source, written):
        for options, ends in [
            ({"trim": "2:"}, [6]),
            ({"trim": ":-2"}, [4]),
            ({"edits": tmp_path / "cuts.csv"}, [2, 6]),
        ]:
            for episode, end in zip(robospool.open(path, **options), ends, strict=True):
                np.testing.assert_array_equal(episode.metadata[f"final.{state}"], joints[end])
                np.testing.assert_array_equal(pixels_of(episode.metadata[f"final.{camera}"]), pictures[end])
    assert np.isnan(robospool.open(source, trim=":-2", drop=[state])[0].metadata[f"final.{state}"]).all()
    for target in ("rlds", "lerobot", "hf"):
        options = ["--to", target, "--fps", 10, "--trim", ":-2", "--drop", camera, "--task", "t"]
        episode = robospool.open(convert(source, tmp_path / target, *options))[0]
        np.testing.assert_allclose(episode.metadata[f"final.{state}"], joints[4], rtol=1e-6)
        assert not episode.metadata[f"final.{camera}"]


def write_minari(path, surplus=(1, 1, 1)):
    random = np.random.default_rng(1)
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for number, (steps, more) in enumerate(zip(LENGTHS, surplus, strict=True)):
            episode = file.create_group(f"episode_{number}")
            episode.attrs.update(id=number, total_steps=steps)
            episode.update(observations=random.normal(size=(steps + more, 3)), rewards=np.ones(steps))
            episode.update({"actions/arm": random.normal(size=(steps, 2)), "infos/success": np.ones(steps + 1, bool)})
            episode.update(terminations=np.arange(steps) == steps - 1, truncations=np.zeros(steps, bool))
    return path


def test_minari(tmp_path):
    source = write_minari(tmp_path / "door-v0/data/main_data.hdf5")
    with h5py.File(source) as file:
        stored = [files.arrays_in(episode) for episode in file.values()]
    expected = [{"observation.state": one["observations"][:-1], "action.arm": one["actions/arm"]} for one in stored]
    for dataset in opened_and_converted(tmp_path / "door-v0", tmp_path, "--fps", 20):
        assert_episodes(dataset, expected)
        np.testing.assert_array_equal(dataset[1].metadata["final.observation.state"], stored[1]["observations"][-1])


@pytest.mark.parametrize("surplus", [(0, 1, 0), (1, -5, 1), (1, 2, 1)], ids=str)
def test_a_length_that_the_other_episodes_do_not_share_is_damage(surplus, tmp_path):
    finding = check(write_minari(tmp_path / "a.hdf5", surplus))[0]
    assert (finding["code"], finding["severity"]) == ("feature-length-mismatch", "error")
    assert (finding["feature"], finding["episodes"]) == ("observation.state", [1])


def test_isaac_lab(tmp_path):
    random, source = np.random.default_rng(2), tmp_path / "dataset.hdf5"
    initial = "initial_state/articulation/robot/joint_position"
    stored = [
        {name: random.normal(size=(steps, 6)) for name in ["actions", "obs/actions", "obs/joint_pos"]}
        | {initial: random.normal(size=(1, 6)), "goal": random.normal(size=(1, 3)), "photo": files.pictures(random, 1)}
        for steps in LENGTHS
    ]
    with h5py.File(source, "w") as file:
        file.create_group("data").attrs["env_args"] = json.dumps({"sim_args": {"dt": 0.01, "decimation": 5}})
        for number, arrays in enumerate([*stored, {initial: np.ones((1, 6))}]):
            file.create_group(f"data/demo_{number}").update(arrays)
    expected = [{"action": one["actions"], "observation.joint_pos": one["obs/joint_pos"]} for one in stored]
    for dataset in opened_and_converted(source, tmp_path):
        assert dataset.fps == 20
        assert_episodes(dataset, expected)
        for episode, one in zip(dataset, stored, strict=True):
            np.testing.assert_array_equal(episode.metadata[initial.replace("/", ".")], one[initial][0])
            np.testing.assert_array_equal(episode.metadata["goal"], one["goal"][0])
            np.testing.assert_array_equal(pixels_of(episode.metadata["photo"]), one["photo"][0])
    assert_episodes(robospool.open(source, recipe=recipe(tmp_path, '[source]\nuneven = "cut"')), expected)


def test_robocasa(tmp_path):
    source = files.write_robomimic(tmp_path / "demo.hdf5", demos=2)
    expected = files.read_robomimic(source)
    with h5py.File(source, "a") as file:
        for number, demo in enumerate(file["data"].values()):
            demo.attrs["ep_meta"] = json.dumps({"lang": f"open drawer {number}", "layout_id": number})
            demo.update({"action_dict/rel_pos": demo["actions"][:, :3], "src_demo_inds": [7, 9]})
    for dataset in opened_and_converted(source, tmp_path):
        assert_episodes(dataset, expected)
        assert list(dataset[1].metadata["src_demo_inds"]) == [7, 9]
    assert [episode.task for episode in robospool.open(source)] == ["open drawer 0", "open drawer 1"]


def jpeg(colour, **options):
    file = io.BytesIO()
    Image.new("RGB", (32, 24), colour).save(file, "JPEG", **options)
    return file.getvalue()


def is_red(dataset, episode=0):
    red, _, blue = dataset[episode][dataset.cameras[0]][0, 0, 0].astype(int)
    assert abs(red - blue) > 150
    return red > blue


def test_robotwin(tmp_path):
    random = np.random.default_rng(3)
    (source := tmp_path / "data").mkdir()
    joints = random.normal(size=(2, 5, 14))
    for number, picture in enumerate([jpeg(BLUE), jpeg(RED, comment=b"XPL-RGB1")]):
        with h5py.File(source / f"episode{number}.hdf5", "w") as file:
            parts = {"left_arm": slice(6), "left_gripper": 6, "right_arm": slice(7, 13), "right_gripper": 13}
            file.update({f"joint_action/{name}": joints[number][:, part] for name, part in parts.items()})
            file.update({"observation/head_camera/rgb": np.array([picture] * 5), "pointcloud": np.zeros((5, 0))})
    datasets = list(opened_and_converted(source, tmp_path, "--fps", 15))
    for dataset in datasets:
        assert_episodes(dataset, [{"joint_action.left_arm": one[:, :6]} for one in joints])
        assert is_red(dataset, 0) and is_red(dataset, 1)
    expected = [{"observation.state": one, "action": one[[1, 2, 3, 4, 4]]} for one in joints.astype("f4")]
    assert_episodes(datasets[1], expected)


@pytest.fixture
def mobile_aloha(tmp_path):
    """A red scene, as its recorder stores it."""
    random, picture = np.random.default_rng(4), np.frombuffer(jpeg(BLUE) + bytes(9), "u1")
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["action"], file["observations/qpos"] = random.normal(size=(2, 3, 14)).astype("f4")
        file["base_action"] = random.normal(size=(3, 2)).astype("f4")
        file["observations/images/cam_high"] = np.stack([picture] * 3)
        file["compress_len"] = np.full((1, 3), len(picture) - 9)
    return tmp_path / "episode_0.hdf5"


def test_mobile_aloha_has_true_colours_and_drives_its_base(mobile_aloha, tmp_path):
    with h5py.File(mobile_aloha) as file:
        arms, base = file["action"][()], file["base_action"][()]
    stored, as_lerobot, as_rlds = opened_and_converted(mobile_aloha, tmp_path, "--fps", 50)
    again = robospool.open(convert(tmp_path / "lerobot", tmp_path / "again", "--to", "rlds"))
    lossy = robospool.open(convert(mobile_aloha, tmp_path / "lossy", "--to", "rlds"))
    for dataset, is_joined in [(stored, False), (as_rlds, False), (lossy, False), (as_lerobot, True), (again, True)]:
        assert is_red(dataset)
        assert_episodes(dataset, [{"action": np.hstack([arms, base]) if is_joined else arms, "base_action": base}])
    assert robospool.open(mobile_aloha, recipe="mobile-aloha")[0]["action"].shape == (3, 16)
    red, _, blue = next(iter(robospool.Loader(stored, 1)))["observation.images.cam_high"][0, 0, 0]
    assert red > blue


def test_an_explicit_swap_is_relative_to_the_stored_bytes(mobile_aloha, tmp_path):
    mend = recipe(tmp_path, '[[feature]]\nname = "observation.images.*"\nswap_channels = true')
    assert is_red(robospool.open(mobile_aloha, recipe=mend))
    assert is_red(robospool.open(mobile_aloha, swap_channels="*"))
    assert is_red(robospool.open(mobile_aloha, swap_channels="*", rename="observations/images/cam_high=top"))
    assert not is_red(robospool.open(mobile_aloha, recipe=mend, swap_channels="*"))
    run("repair", mobile_aloha, "-o", tmp_path / "repaired", "--to", "rlds", "--swap-channels", "*")
    assert is_red(robospool.open(tmp_path / "repaired"))
    copy = convert(mobile_aloha, tmp_path / "copy", "--to", "rlds")
    assert not is_red(robospool.open(copy, swap_channels="*"))
    assert not is_red(robospool.open(mobile_aloha, recipe=recipe(tmp_path, "[source]\ntrue_colours = false")))


def take(path, **observations):
    with h5py.File(path, "w") as file:
        file.update({f"data/demo_0/obs/{name}": values for name, values in observations.items()})
        file["data/demo_0/actions"] = np.ones((5, 2))
    return path


def test_pictures_in_other_forms_are_cameras(tmp_path):
    random = np.random.default_rng(5)
    rgb, depth = files.pictures(random, 5), random.integers(0, 30000, (5, 18, 24, 1), dtype="i2")
    planes, smooth = rgb.transpose(0, 3, 1, 2), random.random(rgb.shape)
    cameras = {
        "planes_rgb": (planes, rgb),
        "wrist": ((rgb / 255).astype("f4"), rgb),
        "front": (planes / 255, rgb),
        "rendered_rgb": (smooth, np.round(smooth * 255)),
        "depth": (depth, depth),
        "planes_depth": (depth.transpose(0, 3, 1, 2), depth),
    }
    tensors = {"stack": planes, "cam_normals": smooth, "heat": rgb / 255, "signed_depth": depth - 100 * 200}
    source = take(tmp_path / "a.hdf5", **tensors, **{name: stored for name, (stored, _) in cameras.items()})
    expected = {f"observation.images.{name}": pixels for name, (_, pixels) in cameras.items()}
    with pytest.warns(robospool.DataWarning, match="rendered_rgb.*rounded"):
        dataset = robospool.open(source)
    assert set(dataset.cameras) == set(expected)
    assert_episodes(dataset, [expected | {f"observation.{name}": values for name, values in tensors.items()}])
    small = robospool.open(source, resize=(9, 12))[0]
    assert {small[name].shape[:3] for name in expected} == {(5, 9, 12)}


def test_a_recipe_says_what_else_is_a_camera(tmp_path):
    random = np.random.default_rng(6)
    rgb, far = files.pictures(random, 5), random.random((5, 18, 24)) * 9
    source = take(tmp_path / "a.hdf5", a=rgb.transpose(0, 3, 1, 2) / 255, b=rgb[..., 0].astype("i4"), range=far)
    dataset = robospool.open(source, recipe=recipe(tmp_path, '[source]\ncameras = "obs/[ab]"\ndepth = "obs/range"'))
    expected = {"a": rgb, "b": rgb[..., :1], "range": far[..., None].astype("f4")}
    assert_episodes(dataset, [{f"observation.images.{name}": pixels for name, pixels in expected.items()}])
    for text, cause in {'cameras = "actions"': "is not pictures", 'depth = "obs/c"': "matches no array"}.items():
        assert cause in run("inspect", source, "--recipe", recipe(tmp_path, "[source]\n" + text), status=2).stderr


@pytest.mark.parametrize(("name", "dtype", "good", "bad"), [("depth", "i2", 500, -1), ("rgb", "f4", 0.2, 1.5)])
def test_a_later_value_that_no_picture_has_is_an_error(name, dtype, good, bad, tmp_path):
    values = np.full((5, 18, 24, 1), good, dtype)
    values[1, 0, 0] = bad
    source = take(tmp_path / "a.hdf5", **{name: values})
    assert "`numbers`" in run("convert", source, "-o", tmp_path / "out", "--to", "rlds", status=3).stderr
    assert inspect(source)["steps"] == 5
    dataset = robospool.open(source, recipe=recipe(tmp_path, f'[source]\nnumbers = "obs/{name}"'))
    assert_episodes(dataset, [{f"observation.{name}": values}])
