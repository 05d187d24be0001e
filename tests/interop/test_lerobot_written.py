"""lerobot opens what we write, and finds every value and picture at its episode and step."""

import json

import numpy as np
import pytest

from support.command import convert, run
from support.plain_lerobot import assert_statistics, make_lerobot, read_meta, read_table

TARGETS = ["lerobot", "lerobot-v2.1"]
CAMERA = "observation.images.top"
# Row 3 of the reference frames of RLDS and Arrow.
PATCHES = np.repeat([[255, 0, 0], [0, 255, 0], [0, 0, 255], [128, 128, 128]], 2, axis=0)


@pytest.fixture
def judge(request, target):
    return request.getfixturevalue("lerobot_judge" if target == "lerobot" else "lerobot_v21_judge")


def steps_of(lengths, first_episode=0):
    return [(e, t) for e, length in enumerate(lengths, first_episode) for t in range(length)]


def read_numbered(judge, root, lengths):
    """Every item, once its built-in columns are known to be right."""
    items = judge.call("lerobot_reader.read", root)
    assert [(item["episode_index"], item["frame_index"]) for item in items] == steps_of(lengths)
    assert [item["index"] for item in items] == list(range(len(items)))
    fps = read_meta(root, "info.json")["fps"]
    assert all(item["timestamp"] == np.float32(item["frame_index"] / fps) for item in items)
    return items


def assert_value(found, k, e, t, shape):
    expected = 1000 * k + 100 * e + t + np.arange(np.prod(shape, dtype=int)).reshape(shape) / 1024
    np.testing.assert_array_equal(found, expected.astype(np.float32), strict=True)


def cells_of(picture):
    """[4, 8, channels] in 0..255, from the centres of a [channels, H, W] picture's cells."""
    _, height, width = picture.shape
    ys, xs = (2 * np.arange(4) + 1) * height // 8, (2 * np.arange(8) + 1) * width // 16
    return picture.transpose(1, 2, 0)[ys][:, xs] * 255


def code_of(picture):
    return tuple(np.packbits(cells_of(picture)[:3, :, 0] > 128))


def assert_picture(picture, e, t, camera):
    assert code_of(picture) == (e, t, camera)
    np.testing.assert_allclose(cells_of(picture)[3], PATCHES, atol=8)


@pytest.mark.parametrize("target", TARGETS)
def test_from_droid(reference, tmp_path, judge, target):
    lengths = [12, 7, 20, 1, 15, 9, 16]
    options = ("--to", target, "--fps", 15, "--recipe", "none", "--part-episodes", 3)
    root = convert(reference / "rlds/droid_like", tmp_path / "out", *options)
    vectors = {"action": (7,), "observation.cartesian_position": (6,), "observation.gripper_position": ()}
    vectors["observation.joint_position"] = (7,)
    for name, shape in {"cartesian": (6,), "gripper": (), "joint": (7,)}.items():
        vectors |= {f"action_dict.{name}_position": shape, f"action_dict.{name}_velocity": shape}
    for (e, t), item in zip(steps_of(lengths), read_numbered(judge, root, lengths), strict=True):
        for k, (name, shape) in enumerate(vectors.items()):
            assert_value(item[name], k, e, t, shape)
        for camera, name in enumerate(["exterior_image_1_left", "exterior_image_2_left", "wrist_image_left"]):
            assert_picture(item[f"observation.images.{name}"], e, t, camera)
        assert item["task"] == item["language_instruction"] == ("" if e == 4 else f"task {e % 3}")
        assert (item["is_first"], item["is_last"], item["discount"]) == (t == 0, t == lengths[e] - 1, 1)
    meta = judge.call("lerobot_reader.metadata", root)
    assert [row["episode_metadata.scene_id"] for row in meta["episodes"]] == [5_000_000_000 + e for e in range(7)]
    assert all(meta["stats"][key]["mean"].shape == (3, 1, 1) for key in meta["camera_keys"])
    run("diff", reference / "rlds/droid_like", root)


def test_each_split_of_toto_is_a_dataset(reference, tmp_path, lerobot_judge):
    root = convert(reference / "rlds/toto_like", tmp_path / "out", "--to", "lerobot", "--fps", 30, "--recipe", "none")
    for split, first, lengths in [("train", 0, [10, 14, 6, 11, 8]), ("test", 5, [9, 5])]:
        items = read_numbered(lerobot_judge, root / split, lengths)
        for (e, t), item in zip(steps_of(lengths, first), items, strict=True):
            assert_value(item["action.world_vector"], 0, e, t, (3,))
            assert_value(item["observation.state"], 2, e, t, (7,))
            assert_value(item["observation.natural_language_embedding"], 3, e % 2, 0, (512,))
            assert_picture(item["observation.images.image"], e, t, 0)
            assert (item["task"], item["action.open_gripper"]) == ("scoop" if e % 2 else "pour", (e + t) % 2 == 0)


@pytest.mark.parametrize("target", TARGETS)
def test_every_rlds_feature(reference, tmp_path, judge, target):
    root = convert(reference / "rlds/every_feature", tmp_path / "out", "--to", target, "--fps", 5, "--lossless")
    # The empty third episode is kept aside.
    steps = steps_of([3, 1, 0, 4])
    for (e, t), item in zip(steps, read_numbered(judge, root, [3, 1, 4]), strict=True):
        n = 10 * e + t
        assert_value(item["matrix"], 1, e, t, (2, 3))
        assert_value(np.float32(json.loads(item["points_bytes"])), 3, e, t, (t + 1, 3))
        assert (item["ints.int8"], item["ints.int64"], item["ints.uint64"]) == (n - 128, n - 2**63, 2**63 - 1 - n)
        assert (item["text"], json.loads(item["words"])) == (f"step {n}", [f"e{e}", f"t{t}"])
        assert item["f16"].tolist() == [n, n + 0.5]
        for camera, name in {
            0: "jpeg",
            1: "jpeg_gray",
            2: "png",
            4: "png_rgba",
            7: "any_size",
            8: "raw_pixels",
        }.items():
            assert code_of(item[f"observation.images.{name}"]) == (e, t, camera)
    assert judge.call("lerobot_reader.columns", root, "f64_bytes") == {
        "f64_bytes": [10 * e + t + 0.1 for e, t in steps]
    }


@pytest.mark.parametrize("target", TARGETS)
def test_rlds_comes_back_with_its_own_picture_files(reference, tmp_path, tfds_judge, target):
    source = reference / "rlds/every_feature/1.0.0"
    middle = convert(source, tmp_path / "middle", "--to", target, "--fps", 5, "--lossless")
    back = convert(middle, tmp_path / "back", "--to", "rlds", "--lossless")
    run("diff", source, back, "--exact")
    folder = next(back.rglob("features.json")).parent
    assert tfds_judge.call("tfds_reader.features", folder) == tfds_judge.call("tfds_reader.features", source)
    before, after = (tfds_judge.call("tfds_reader.read", path, encoded=True)["train"] for path in (source, folder))
    # Floats in a PNG file travel as they are, too.
    np.testing.assert_equal(after, before)


def assert_same_items(found, expected, skip=()):
    for item, original in zip(found, expected, strict=True):
        assert item.keys() == original.keys()
        for key in original.keys() - set(skip):
            np.testing.assert_array_equal(item[key], original[key], err_msg=key, strict=True)


@pytest.mark.parametrize("name", ["ur5e_v30", "mixed_v30"])
def test_deleting_an_episode_keeps_every_pixel_across_roll_overs(reference, tmp_path, lerobot_judge, name):
    source = reference / "lerobot" / name
    root = convert(source, tmp_path / "out", "--drop-episodes", 1, "--file-size", "1kB")
    kept = [item for item in lerobot_judge.call("lerobot_reader.read", source) if item["episode_index"] != 1]
    lengths = np.unique([item["episode_index"] for item in kept], return_counts=True)[1]
    assert_same_items(read_numbered(lerobot_judge, root, lengths), kept, skip=["index", "episode_index", "task_index"])
    chunk_size = read_meta(root, "info.json")["chunks_size"]
    table = read_table(root, "meta/episodes")
    for column in (column for column in table if column.endswith("/chunk_index") and not column.startswith("meta/")):
        files = zip(table[column], table[column.replace("chunk", "file")], strict=True)
        assert list(files) == [divmod(e, chunk_size) for e in range(len(lengths))]


def test_v21_to_v30_and_back(reference, tmp_path, lerobot_judge, lerobot_v21_judge):
    source = reference / "lerobot/so100_v21"
    newer = convert(source, tmp_path / "v3", "--to", "lerobot")
    back = convert(newer, tmp_path / "v2", "--to", "lerobot-v2.1")
    original = lerobot_v21_judge.call("lerobot_reader.read", source)
    assert_same_items(lerobot_v21_judge.call("lerobot_reader.read", back), original)
    assert read_meta(back, "episodes.jsonl") == read_meta(source, "episodes.jsonl")
    assert read_meta(back, "info.json") == read_meta(source, "info.json")
    for item, expected in zip(read_numbered(lerobot_judge, newer, [14, 21, 9]), original, strict=True):
        for key, value in expected.items():
            # The two releases may have different builds of the decoder.
            is_picture = key.startswith("observation.images.")
            assert np.allclose(item[key], value, atol=3.1 / 255) if is_picture else np.array_equal(item[key], value)


def test_v30_to_v21(reference, tmp_path, lerobot_v21_judge):
    lengths = [23, 31, 12, 40, 17, 26]
    root = convert(reference / "lerobot/ur5e_v30", tmp_path / "out", "--to", "lerobot-v2.1")
    assert len(list(root.glob("videos/chunk-002/*/episode_000005.mp4"))) == 4
    tasks = ["pick up the red cube", "open the drawer", "pose la tasse à côté du bol"]
    for (e, t), item in zip(steps_of(lengths), read_numbered(lerobot_v21_judge, root, lengths), strict=True):
        assert item["task"] == tasks[e % 3]
        np.testing.assert_array_equal(item["action"], 100 * e + t + np.arange(len(item["action"])) / 64)
        for camera, name in enumerate(["main", "secondary_0", "secondary_1", "secondary_2"]):
            assert code_of(item[f"observation.images.{name}"]) == (e, t, 16 * camera + (e + t + camera) % 16)


def test_lerobot_edits_what_we_write(reference, tmp_path, lerobot_judge):
    options = ("--to", "lerobot", "--fps", 15, "--recipe", "none", "--keep", "action", "--keep", "*wrist*")
    root = convert(reference / "rlds/droid_like", tmp_path / "out", *options)
    lerobot_judge.call("lerobot_reader.delete", root, [0, 1, 2, 3, 4], tmp_path / "fewer")
    for (e, t), item in zip(
        steps_of([9, 16], 5), read_numbered(lerobot_judge, tmp_path / "fewer", [9, 16]), strict=True
    ):
        assert_value(item["action"], 0, e, t, (7,))
        assert code_of(item["observation.images.wrist_image_left"]) == (e, t, 2)
    # They were made from our statistics of each episode.
    mean = np.mean(read_table(tmp_path / "fewer")["action"], axis=0)
    np.testing.assert_allclose(read_meta(tmp_path / "fewer", "stats.json")["action"]["mean"], mean)


def test_lerobot_loads_rewritten_statistics(reference, tmp_path, lerobot_judge):
    root = convert(reference / "lerobot/mixed_v30", tmp_path / "out")
    (root / "meta/stats.json").unlink()
    run("stats", root, "--write")
    found = lerobot_judge.call("lerobot_reader.metadata", root)["stats"]
    original = lerobot_judge.call("lerobot_reader.metadata", reference / "lerobot/mixed_v30")["stats"]
    assert found.keys() == original.keys()
    for key, statistics in original.items():
        assert {name: value.shape for name, value in found[key].items()} == {n: v.shape for n, v in statistics.items()}
        # lerobot measured the depth video before coding clamped it.
        np.testing.assert_allclose(found[key]["mean"], statistics["mean"], rtol=0.05, err_msg=key)
    assert_statistics(found["observation.precise"], read_table(root)["observation.precise"])


def coded_frames(episode, length):
    """Frames of 32x32 pixels with the episode, the step and the episode's high byte in their first three rows."""
    code = np.uint8([[episode % 256, t, episode // 256, 0] for t in range(length)])
    cells = np.unpackbits(code, axis=1).reshape(length, 4, 8, 1) * np.uint8(255)
    return cells.repeat(8, axis=1).repeat(4, axis=2).repeat(3, axis=3)


def test_an_hour_of_short_episodes_is_readable_to_its_last_frame(tmp_path, lerobot_judge):
    # Neither a frame nor an episode lasts a whole number of microseconds, so rounding would add up.
    fps, length, count = 3, 14, 772
    source = make_lerobot(tmp_path / "source", [{CAMERA: coded_frames(e, length)} for e in range(count)], fps=fps)
    root = convert(source, tmp_path / "out", "--to", "lerobot", "--codec", "h264")
    table = read_table(root, "meta/episodes")
    assert count * length / fps > 3600
    assert 990 < max(table[f"videos/{CAMERA}/to_timestamp"]) <= 1000
    file_starts = np.flatnonzero(np.array(table[f"videos/{CAMERA}/from_timestamp"]) == 0) * length
    assert len(file_starts) == len(list(root.rglob("*.mp4"))) == 4
    positions = [int(start + offset) % (count * length) for start in file_starts for offset in range(-length, 1)]
    for backend in ("torchcodec", "pyav"):
        items = lerobot_judge.call("lerobot_reader.read", root, positions, video_backend=backend)
        for (e, t), item in zip((divmod(position, length) for position in positions), items, strict=True):
            assert code_of(item[CAMERA]) == (e % 256, t, e // 256)


@pytest.mark.parametrize("target", TARGETS)
def test_from_arrow_frames(reference, tmp_path, judge, target):
    lengths, contents = [6, 4, 7, 3, 4, 6], [0, 1, 2, 3, 1, 0]
    root = convert(reference / "hf/frames_like", tmp_path / "out", "--to", target, "--fps", 10)
    for (e, t), item in zip(steps_of(lengths), read_numbered(judge, root, lengths), strict=True):
        assert_value(item["action"], 0, contents[e], t, item["action"].shape)
        assert_picture(item["observation.images.frame"], contents[e], t, 0)
        assert (item["episode_id"], item["frame_idx"]) == (f"ep_{'abcdef'[e]}", t)


def test_from_arrow_tensors(reference, tmp_path, lerobot_judge):
    lengths = [12, 8, 15]
    root = convert(reference / "hf/tactile_like", tmp_path / "out", "--to", "lerobot")
    for (e, t), item in zip(steps_of(lengths), read_numbered(lerobot_judge, root, lengths), strict=True):
        assert_value(item["observation.tactile"], 0, e, t, (10, 30, 3))
        for k, name in {3: "action", 7: "observation.state", 10: "observation.object_pose"}.items():
            assert_value(item[name], k, e, t, item[name].shape)
        assert item["task_idx"] == e % 2


def test_from_hub_parquet(reference, tmp_path, lerobot_judge):
    root = convert(reference / "hf/hub_parquet", tmp_path / "out", "--to", "lerobot", "--fps", 10, "--lossless")
    for split, first, lengths in [("train", 0, [6, 9, 5]), ("test", 3, [4])]:
        items = read_numbered(lerobot_judge, root / split, lengths)
        for (e, t), item in zip(steps_of(lengths, first), items, strict=True):
            assert_value(item["action"], 0, e, t, item["action"].shape)
            assert_picture(item["observation.images.image"], e, t, 0)
            assert_picture(item["observation.images.wrist_image"], e, t, 1)
            assert json.loads(item["note"]) == (None if t % 2 else f"note {e} {t}")


@pytest.mark.parametrize(
    ("name", "origin"), [("frames_like", "hf"), ("tactile_like", "hf"), ("hub_parquet", "hf-parquet")]
)
def test_arrow_comes_back(reference, tmp_path, datasets_judge, name, origin):
    source = reference / "hf" / name
    middle = convert(source, tmp_path / "middle", "--to", "lerobot", "--fps", 10, "--lossless")
    back = convert(middle, tmp_path / "back", "--to", origin, "--lossless")
    assert datasets_judge.call("datasets_reader.features", back) == datasets_judge.call(
        "datasets_reader.features", source
    )
    np.testing.assert_equal(
        *(datasets_judge.call("datasets_reader.read", path, encoded=True) for path in (back, source))
    )
