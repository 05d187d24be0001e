"""Each layout converts to LeRobot and RLDS with the values that h5py and zarr read."""

import json
import multiprocessing

import h5py
import numcodecs
import numpy as np
import pytest
from PIL import Image

import robospool
from support import array_files as files
from support.array_files import assert_episodes
from support.command import convert, inspect, run

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning", "ignore:Duplicate name")

LAYOUTS = {
    "robomimic": (lambda at: files.write_robomimic(at / "a.hdf5", compression="gzip"), files.read_robomimic),
    "aloha": (lambda at: files.write_aloha(at / "a", padded_jpeg=False), files.read_aloha),
    "aloha-jpeg": (lambda at: files.write_aloha(at / "a", padded_jpeg=True), files.read_aloha),
    "d4rl": (lambda at: files.write_d4rl(at / "a.h5"), files.read_d4rl),
    "zarr": (lambda at: files.write_replay_buffer(at / "a.zarr", picture_type=np.float32), files.read_replay_buffer),
    "zarr-zip": (lambda at: files.write_replay_buffer(at / "a.zarr.zip"), files.read_replay_buffer),
}
PUBLIC = {
    "hdf5/robomimic-lift-image/lift_image.hdf5": files.read_robomimic,
    "hdf5/robomimic-lift-lowdim/lift_low_dim.hdf5": lambda path: files.read_robomimic(path, [1, 0]),
    "hdf5/d4rl-door/door-human-v1.hdf5": files.read_d4rl,
    "zarr/pusht-3-episodes": files.read_replay_buffer,
}


def assert_converts(source, expected, folder):
    for target in ["lerobot", "rlds"]:
        written = convert(source, folder / target, "--to", target, "--fps", 20, "--task", "lift", "--lossless")
        assert_episodes(robospool.open(written), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_converts(layout, tmp_path):
    write, read = LAYOUTS[layout]
    source = write(tmp_path)
    assert set(robospool.open(source).features) == set(read(source)[0])
    assert_converts(source, read(source), tmp_path)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_dataset_converts(name, corpus, tmp_path):
    source = corpus / "public" / name
    assert_converts(source, PUBLIC[name](source), tmp_path)


def test_robonet_converts_with_the_recipe_that_its_error_offers(corpus, tmp_path):
    source = corpus / "public/hdf5/robonet-franka"
    recipe = tmp_path / "robonet.toml"
    recipe.write_text(run("inspect", source, status=3).stderr.partition("--recipe FILE:")[2])
    with h5py.File(next(source.iterdir())) as file:
        actions, states = file["policy/actions"][()], file["env/state"][()]
    for target in ["lerobot", "rlds"]:
        dataset = robospool.open(convert(source, tmp_path / target, "--to", target, "--fps", 4, "--recipe", recipe))
        assert_episodes(dataset, [{"env.state": states[:-1], "policy.actions": actions}])
        np.testing.assert_array_equal(dataset[0].metadata["final.env.state"], states[-1])
        assert [dataset[0][camera].shape for camera in dataset.cameras] == [(30, 240, 320, 3)] * 3
        assert dataset[0].metadata["metadata.robot"] == "franka"


@pytest.mark.parametrize("layout", ["aloha-jpeg", "zarr"])
def test_every_job_works(layout, tmp_path):
    write, read = LAYOUTS[layout]
    source = write(tmp_path)
    expected = read(source)
    whole = {name: np.concatenate([episode[name] for episode in expected]) for name in expected[0]}
    report = json.loads(run("check", source, "--deep", "--json").stdout)
    assert (report["steps"], report["errors"]) == (sum(files.LENGTHS), 0)
    dataset = robospool.open(source)
    np.testing.assert_allclose(robospool.stats(dataset)["action"]["max"], whole["action"].max(axis=0))
    run("view", source, "--episode", 1, "--png", tmp_path / "sheet.png")
    assert np.asarray(Image.open(tmp_path / "sheet.png")).std() > 0
    batch = next(iter(robospool.Loader(dataset, sum(files.LENGTHS), shuffle=True)))
    order = np.lexsort([batch["frame_index"], batch["episode_index"]])
    for name, rows in whole.items():
        np.testing.assert_array_equal(batch[name][order], rows)
    assert "--to" in run("convert", source, "-o", tmp_path / "out", status=2).stderr


def test_masks_are_splits_and_attributes_are_fields(tmp_path):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=4)
    with h5py.File(source, "a") as file:
        for mask, numbers in {"train": [3, 1], "valid": [0], "better": [0, 3]}.items():
            file[f"mask/{mask}"] = np.array([f"demo_{number}" for number in numbers], "S")
    dataset = robospool.open(source)
    assert (dataset.fps, dataset.splits) == (20, {"train": range(2), "valid": range(2, 3), "other": range(3, 4)})
    assert_episodes(dataset, files.read_robomimic(source, [1, 3, 0, 2]))
    fields = robospool.open(convert(source, tmp_path / "out", "--to", "lerobot"))[1].metadata
    assert (fields["model_file"], fields["source_episode"]) == ("<mujoco>3</mujoco>", "a.hdf5/data/demo_3")
    assert_episodes(robospool.open(source, where="mask.better"), files.read_robomimic(source, [3, 0]))
    (tmp_path / "r.toml").write_text('[source]\nsplits = ["better"]')
    assert robospool.open(source, recipe=tmp_path / "r.toml").splits == {"better": range(2), "other": range(2, 4)}


def test_a_libero_suite_has_a_task_and_a_size_of_state_for_each_file(tmp_path):
    (tmp_path / "suite").mkdir()
    sources = [
        files.write_robomimic(tmp_path / f"suite/{task}_demo.hdf5", 2, task, size)
        for task, size in [("close", 4), ("open", 9)]
    ]
    expected = [episode for source in sources for episode in files.read_robomimic(source)]
    for target in ["lerobot", "rlds"]:
        dataset = robospool.open(convert(tmp_path / "suite", tmp_path / target, "--to", target))
        assert [episode.task for episode in dataset] == ["close", "close", "open", "open"]
        for episode, wanted in zip(dataset, expected, strict=True):
            np.testing.assert_array_equal(np.stack(episode["states"]), wanted["states"])


@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"compression": "lzf", "shuffle": True},
        {"compression": "gzip", "shuffle": True, "chunks": (4, 2, 3)},
        {"compression": "gzip", "fletcher32": True, "chunks": (4, 5, 2)},
        {"chunks": (3, 5, 7), "fillvalue": 9},
    ],
    ids=str,
)
def test_hdf5_gives_every_type_however_it_is_stored(storage, tmp_path):
    source = files.write_d4rl(tmp_path / "a.h5")
    random = np.random.default_rng(0)
    types = ["i1", "u2", "i4", "u8", "f2", "f4", "f8", "?"] + ([] if "lzf" in storage.values() else [">f4", ">i2"])
    with h5py.File(source, "a") as file:
        for i, dtype in enumerate(types):
            options = storage | ({"fillvalue": True} if "fillvalue" in storage and dtype == "?" else {})
            array = file.create_dataset(f"more/{i}", (16, 5, 7), dtype, **options)
            array[:9] = random.integers(0, 100, (9, 5, 7)).astype(dtype)
    expected = [
        {name: rows.astype(rows.dtype.newbyteorder("=")) for name, rows in episode.items()}
        for episode in files.read_d4rl(source)
    ]
    assert_episodes(robospool.open(source), expected)


@pytest.mark.parametrize(
    "codec",
    [numcodecs.Blosc("zstd", shuffle=2, blocksize=1024), numcodecs.Zstd(), numcodecs.Zlib(), numcodecs.GZip()],
    ids=lambda codec: codec.codec_id,
)
def test_zarr_codecs(codec, tmp_path):
    more = {"data/unwritten": np.zeros((16, 3)), "meta/success": np.array([True, False, True])}
    source = files.write_replay_buffer(tmp_path / "a.zarr", codec, **more)
    dataset, expected = robospool.open(source), files.read_replay_buffer(source)
    assert_episodes(dataset, expected)
    np.testing.assert_array_equal(dataset[1]["observation.images.img", 3], expected[1]["observation.images.img"][3])
    assert [episode.metadata["success"] for episode in dataset] == [True, False, True]


def test_text_depth_and_picture_files(tmp_path):
    random = np.random.default_rng(0)
    stills = [files.jpeg_of(picture) for picture in files.pictures(random, 3)]
    depth = random.integers(0, 5000, (3, 18, 24), dtype=np.uint16)
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file.update({"action": np.ones((3, 2)), "observations/qpos": np.ones((3, 2)), "observations/depth": depth})
        file.update(instruction="pour the café", phase=["a", "bb", ""], fixed=np.array([bytes(one) for one in stills]))
        file.create_dataset("ragged", 3, h5py.vlen_dtype(np.uint8))[:] = stills
    episode = robospool.open(convert(tmp_path / "episode_0.hdf5", tmp_path / "out", "--to", "rlds"))[0]
    assert (episode.task, episode["phase"]) == ("pour the café", ["a", "bb", ""])
    np.testing.assert_array_equal(episode["observation.images.depth"][..., 0], depth)
    for camera in ["fixed", "ragged"]:
        np.testing.assert_array_equal(episode[f"observation.images.{camera}"], list(map(files.decoded, stills)))


def test_an_unknown_layout_shows_its_tree_and_a_recipe_that_works(tmp_path):
    with h5py.File(tmp_path / "lab.h5", "w") as file:
        for number in range(11):
            steps = np.full((4 + number, 2), number)
            file.create_group(f"runs/take{number}").update(pose=steps, force=steps, calibration=np.eye(20))
    message = run("inspect", tmp_path / "lab.h5", status=3).stderr
    assert "take0/  (and 10 more like it)" in message and "pose  int64 [4, 2]" in message
    recipe = tmp_path / "lab.toml"
    recipe.write_text(message.partition("--recipe FILE:")[2])
    assert inspect(tmp_path / "lab.h5", "--recipe", recipe)["episodes"] == 11
    run("check", tmp_path / "lab.h5", "--recipe", recipe)
    run("convert", tmp_path / "lab.h5", "-o", tmp_path / "out", "--to", "rlds", "--recipe", recipe, "--dry-run")
    dataset = robospool.open(tmp_path / "lab.h5", recipe=recipe)
    assert_episodes(dataset, [{"pose": np.full((4 + number, 2), number)} for number in range(11)])
    np.testing.assert_array_equal(dataset[3].metadata["calibration"], np.eye(20))


@pytest.mark.parametrize("layout", ["robomimic", "zarr-zip"])
def test_a_child_reads_what_its_parent_opened_and_is_reading(layout, tmp_path):
    write, read = LAYOUTS[layout]
    source = write(tmp_path)
    dataset, expected = robospool.open(source), read(source)
    batches = iter(robospool.Loader(dataset, 1, threads=4))
    next(batches)
    children = [
        multiprocessing.get_context("fork").Process(target=assert_episodes, args=(dataset, expected), daemon=True)
        for _ in range(3)
    ]
    for child in children:
        child.start()
        next(batches)
    for child in children:
        child.join(120)
    assert [child.exitcode for child in children] == [0, 0, 0]
