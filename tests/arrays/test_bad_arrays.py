"""What cannot be read rightly is told, by name."""

import json
import zipfile

import h5py
import numcodecs
import numpy as np
import pytest

import robospool
from support import array_files as files
from support.command import run

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning", "ignore:Duplicate name")


def refusal(source, *options):
    destination = source.parent / "out"
    message = run("convert", source, "-o", destination, "--to", "rlds", *options, status=3).stderr
    assert not (destination / "dataset_info.json").exists()
    return message


def recipe(folder, text):
    (folder / "recipe.toml").write_text("[source]\n" + text)
    return folder / "recipe.toml"


def edit_zarray(path, **changes):
    (path / ".zarray").write_text(json.dumps(json.loads((path / ".zarray").read_text()) | changes))


def test_lengths_that_disagree_are_reported_until_a_recipe_decides(tmp_path):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=3)
    with h5py.File(source, "a") as file:
        actions = file["data/demo_1"].pop("actions")[:-1]
        file["data/demo_1/actions"] = actions
    assert "episode 1, feature 'action': it has 3 rows where '/data/demo_1' has 4 steps" in refusal(source)
    finding = json.loads(run("check", source, "--json", status=1).stdout)["findings"][0]
    assert (finding["code"], finding["feature"], finding["episodes"]) == ("feature-length-mismatch", "action", [1])
    for way, rows in {"cut": [0, 1, 2], "pad": [0, 1, 2, 2]}.items():
        with pytest.warns(robospool.DataWarning, match="the recipe"):
            dataset = robospool.open(source, recipe=recipe(tmp_path, f'uneven = "{way}"'))
        assert list(dataset.lengths) == [3, len(rows), 5]
        np.testing.assert_array_equal(dataset[1]["action"], actions[rows])


@pytest.mark.parametrize("rows", [15, 17])
def test_an_array_that_disagrees_with_the_episode_ends(rows, tmp_path):
    source = files.write_replay_buffer(tmp_path / "a.zarr", **{"data/force": np.ones(rows)})
    assert f"feature 'force': it has {rows} rows where '/' has 16 steps" in refusal(source)


def test_episode_ends_must_rise(tmp_path):
    source = files.write_replay_buffer(tmp_path / "a.zarr", **{"meta/episode_ends": np.array([9, 5, 16])})
    assert "do not rise" in refusal(source)


def test_a_feature_that_an_episode_lacks(tmp_path):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=2)
    with h5py.File(source, "a") as file:
        file["data/demo_1/force"] = np.ones(4)
    assert "episode 0, feature 'force': there is no array" in refusal(source)


def test_an_unknown_codec_is_named_and_can_be_dropped(tmp_path):
    source = files.write_replay_buffer(tmp_path / "a.zarr")
    edit_zarray(source / "data/img", compressor={"id": "imagecodecs_jpeg2k"})
    assert "the codec 'imagecodecs_jpeg2k'" in refusal(source)
    run("convert", source, "-o", tmp_path / "rest", "--to", "rlds", "--drop", "*img")


def test_an_unknown_hdf5_filter_is_named(tmp_path):
    source = files.write_d4rl(tmp_path / "a.h5")
    with h5py.File(source, "a") as file:
        array = file.create_dataset("force", (16,), "f4", chunks=(16,), compression=32008, allow_unknown_filter=True)
        array.id.write_direct_chunk((0,), bytes(20))
    assert "(32008)" in refusal(source)


def test_float_pictures_are_never_rounded(tmp_path):
    frames = np.full((16, 18, 24, 3), 200, np.float32)
    frames[6, 0, 0, 0] = 0.5
    source = files.write_replay_buffer(tmp_path / "a.zarr", **{"data/img": frames})
    assert "not whole numbers" in refusal(source)
    dataset = robospool.open(source, recipe=recipe(tmp_path, 'numbers = "data/img"'))
    np.testing.assert_array_equal(dataset[1]["img"], frames[5:12])


@pytest.mark.parametrize("way", ["link", "soft link to a link", "storage", "virtual"])
def test_nothing_is_read_from_another_file(way, tmp_path):
    source, other = files.write_d4rl(tmp_path / "a.h5"), str(tmp_path / "other.bin")
    with h5py.File(other, "w") as file:
        file["secret"] = np.ones(16)
    with h5py.File(source, "a") as file:
        if way == "storage":
            file.create_dataset("force", (16,), "u1", external=other)
        elif way == "virtual":
            layout = h5py.VirtualLayout((16,), "f8")
            layout[:] = h5py.VirtualSource(other, "secret", (16,))
            file.create_virtual_dataset("force", layout)
        elif way == "link":
            file["force"] = h5py.ExternalLink(other, "secret")
        else:
            file.update(force=h5py.SoftLink("/way/secret"), way=h5py.ExternalLink(other, "/"))
    message = refusal(source)
    assert "'force'" in message and "never follows" in message
    assert "force" not in robospool.open(source, recipe=recipe(tmp_path, 'skip = ["force", "way"]')).features


def test_a_zip_files_keys_stay_inside_it(tmp_path):
    folder = files.write_replay_buffer(tmp_path / "a.zarr", **{"data/force": np.ones(16)})
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in filter(lambda path: path.is_file(), folder.rglob("*")):
            archive.writestr(
                "top/" + str(path.relative_to(folder)).replace("data/force", "../force"), path.read_bytes()
            )
    dataset = robospool.open(tmp_path / "a.zip")
    assert set(dataset.features) == {"action", "observation.state", "observation.images.img"}
    np.testing.assert_array_equal(dataset[0]["action"], files.read_replay_buffer(folder)[0]["action"])


def test_a_chunk_may_not_be_a_link_out_of_the_folder(tmp_path):
    source = files.write_replay_buffer(tmp_path / "a.zarr")
    chunk = source / "data/action/0.0"
    chunk.symlink_to(chunk.rename(tmp_path / "elsewhere"))
    assert "'data/action/0.0' is a link that leads out" in refusal(source)


def test_a_group_that_holds_itself(tmp_path):
    source = files.write_d4rl(tmp_path / "a.h5")
    with h5py.File(source, "a") as file:
        file["infos/again"] = file["infos"]
    assert "past the limit" in refusal(source)


@pytest.mark.parametrize(
    "change", [{"chunks": [2**40, 2]}, {"chunks": [0, 2]}, {"chunks": [6]}, {"shape": [16, 2**40]}], ids=str
)
def test_sizes_are_checked_before_anything_is_allocated(change, tmp_path):
    source = files.write_replay_buffer(tmp_path / "a.zarr")
    edit_zarray(source / "data/action", **change)
    message = refusal(source)
    assert "action" in message and "out of memory" not in message


@pytest.mark.parametrize("codec", [numcodecs.Blosc(), numcodecs.Zstd(), numcodecs.Zlib()], ids=lambda one: one.codec_id)
def test_a_chunk_that_is_cut_short(codec, tmp_path):
    source = files.write_replay_buffer(tmp_path / "a.zarr", codec)
    chunk = source / "data/action/2.0"
    chunk.write_bytes(chunk.read_bytes()[:-5])
    assert "episode 2, feature 'action': a chunk is damaged" in refusal(source)


@pytest.mark.parametrize("name", ["a.h5", "a.zarr.zip"])
def test_a_file_that_is_cut_short(name, tmp_path):
    source = (files.write_d4rl if name == "a.h5" else files.write_replay_buffer)(tmp_path / name)
    source.write_bytes(source.read_bytes()[:-300])
    message = refusal(source)
    assert message.startswith(f"error: {source}: ") and message.count("\n") == 1


def test_every_episode_cut_from_a_group_has_its_task_and_split(tmp_path):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=2, instruction="lift")
    with h5py.File(source, "a") as file:
        file["data/demo_1/dones"][1] = True
        file["mask/train"], file["mask/valid"] = [b"demo_0"], [b"demo_1"]
    dataset = robospool.open(source, recipe=recipe(tmp_path, 'end_flags = "dones"'))
    assert [(len(one), one.task, one.split) for one in dataset] == [(3, "lift", "train"), *[(2, "lift", "valid")] * 2]


def test_bfloat16_is_not_taken_for_float16(tmp_path):
    source = files.write_robomimic(tmp_path / "a.hdf5", demos=1)
    kind = h5py.h5t.IEEE_F32LE.copy()
    kind.set_fields(15, 7, 8, 0, 7)
    kind.set_size(2)
    with h5py.File(source, "a") as file:
        h5py.h5d.create(file["data/demo_0"].id, b"force", kind, h5py.h5s.create_simple((3,)))
    assert "unusual kind" in refusal(source)
