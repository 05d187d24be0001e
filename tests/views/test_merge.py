import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support import tfrecord
from support.command import convert, run
from support.plain_lerobot import make_lerobot, read_meta

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")

CAMERA = "observation.images.image"


def recording(root, action, names=None, size=(16, 24), **options):
    make_lerobot(root, [{"action": action, CAMERA: np.full((len(action), *size, 3), 90, np.uint8)}], **options)
    info = read_meta(root, "info.json")
    info["features"]["action"]["names"] = names
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def test_incidental_differences_do_not_matter(tmp_path):
    narrow, wide = np.full((2, 2), 0.1, np.float32), np.full((3, 2), 0.1)
    sources = [
        recording(tmp_path / "a", narrow, None, robot_type="so100", fields=[{"operator": "left-handed"}]),
        recording(tmp_path / "b", wide, {"motors": ["x", "y"]}, robot_type="so101", fps=10.0, tasks=["other"]),
        recording(tmp_path / "c", narrow, ["x", "y"]),
    ]
    done = run("convert", *sources, "-o", tmp_path / "merged", "--to", "lerobot")
    assert "its robot is 'so101'" in done.stderr
    merged = robospool.open(tmp_path / "merged")
    assert [episode["action"].tolist() for episode in merged] == [narrow.tolist(), wide.tolist(), narrow.tolist()]
    assert [episode.task for episode in merged] == ["do it", "other", "do it"]
    assert [episode.metadata["operator"] for episode in merged] == ["left-handed", None, None]
    assert read_meta(tmp_path / "merged", "info.json")["features"]["action"]["names"] == {"motors": ["x", "y"]}


def test_real_differences_are_listed_with_options_that_settle_them(tmp_path):
    action = np.zeros((4, 2), np.float32)
    sources = [
        recording(tmp_path / "a", action, ["x", "y"]),
        recording(tmp_path / "b", action, ["y", "z"], size=(32, 32), fps=20),
        make_lerobot(tmp_path / "c", [{"action": action, "top": np.zeros((4, 16, 24, 3), np.uint8)}]),
    ]
    command = ("convert", *sources, "-o", tmp_path / "merged")
    refusal = run(*command, status=2).stderr
    for expected in ("--resample 10", "named x, y in", "named y, z in", "--recipe", "'top' is absent", "--rename"):
        assert expected in refusal
    recipe = tmp_path / "names.toml"
    recipe.write_text('[[feature]]\nname = "action"\nnames = ["u", "v"]')
    settled = (*command, "--resample", 10, "--recipe", recipe, "--rename", f"top={CAMERA}")
    assert "--resize 16x24" in run(*settled, status=2).stderr
    run(*settled, "--resize", "16x24")
    assert [episode[CAMERA].shape for episode in robospool.open(tmp_path / "merged")] == [
        (steps, 16, 24, 3) for steps in (4, 2, 4)
    ]


def test_shapes_that_differ_are_refused(tmp_path):
    sources = [recording(tmp_path / str(width), np.zeros((2, width), np.float32)) for width in (6, 7)]
    with pytest.raises(robospool.UsageError, match=r"'action' is float32 \[6\] in .*; float32 \[7\] in"):
        robospool.open(sources)


def test_formats_merge_and_the_targets_own_video_is_copied(tmp_path):
    rlds = tfrecord.write_dataset(tmp_path / "rlds", {"train": [1], "val": [1]})
    raw = recording(tmp_path / "raw", np.ones((2, 3), np.float32))
    filmed = convert(raw, tmp_path / "filmed", "--to", "lerobot", "--role", f"{CAMERA}=picture", "--codec", "h264")
    command = ("convert", rlds, filmed, "-o", tmp_path / "merged", "--to", "lerobot", "--drop", "count")
    assert "--fps" in run(*command, status=2).stderr
    assert "2 of 3 episodes encoded as h264" in run(*command, "--fps", 10).stdout

    merged = robospool.open(tmp_path / "merged")
    assert [(episode.split, episode.task) for episode in merged] == [
        ("train", "task 0"),
        ("train", "do it"),
        ("val", "task 1"),
    ]
    np.testing.assert_array_equal(merged[1][CAMERA], robospool.open(filmed)[0][CAMERA])
    np.testing.assert_array_equal(merged[2]["action"], robospool.open(rlds)[1]["action"])


def test_without_a_target_the_first_sources_format_takes_the_recipe(tmp_path):
    droid = tmp_path / "droid"
    run("sample", "-o", droid, "--like", "droid", "--episodes", 1, "--steps", 3, "--picture-size", "32x32")
    as_lerobot = convert(droid, tmp_path / "lerobot", "--to", "lerobot")
    assert "observation.state" in robospool.open(convert(as_lerobot, tmp_path / "a", droid)).features
    assert "observation.state" not in robospool.open(convert(droid, tmp_path / "b", as_lerobot)).features


def test_episodes_stay_apart_in_a_flat_table(tmp_path):
    source = recording(tmp_path / "a", np.zeros((3, 2), np.float32))
    merged = convert(source, tmp_path / "merged", source, "--to", "hf-parquet", "--trim", "1:")
    rows = pq.read_table(sorted(merged.glob("data/*.parquet"))).to_pydict()
    assert (rows["episode_index"], rows["index"]) == ([0, 0, 1, 1], [0, 1, 2, 3])


def test_repeats_are_found_under_the_names_that_features_will_have(tmp_path):
    sources = [make_lerobot(tmp_path / name, [{name: np.arange(3)}]) for name in ("force", "effort")]
    assert len(robospool.open(sources, rename={"effort": "force"}, dedup=True)) == 1


def joints(root, names):
    """Joint "a" holds the step plus 10, "b" plus 20 and so on."""
    values = np.arange(3)[:, None] + [10 * (ord(name) - 96) for name in names]
    return recording(root, values.astype(np.float32), list(names))


def test_named_elements_are_put_in_one_order(tmp_path):
    first, second = joints(tmp_path / "1", "abc"), joints(tmp_path / "2", "cab")
    expected = robospool.open(first)[0]["action"].tolist()
    sources = [robospool.open(first), robospool.open(second, role=["action[0:1]=target", "action[1:3]=delta"])]
    merged = robospool.open(sources)
    assert [episode["action"].tolist() for episode in merged] == [expected] * 2
    action = merged.features["action"]
    assert (action.names, action.role) == (list("abc"), "[0:2]=delta, [2:3]=target")

    grown = convert(first, tmp_path / "grown", "--to", "lerobot")
    convert(second, grown, "--append")
    assert [episode["action"].tolist() for episode in robospool.open(grown)] == [expected] * 2
    assert read_meta(grown, "stats.json")["action"]["max"] == expected[-1]

    with pytest.raises(robospool.UsageError, match="named a, b, c in .*named c, a, d in"):
        robospool.open([first, joints(tmp_path / "3", "cad")])


def test_a_missing_row_stays_missing_when_elements_move(tmp_path):
    action = pa.array([[2.0, 1.0], None, [4.0, 3.0]], pa.list_(pa.float32(), 2))
    sources = [joints(tmp_path / "1", "ab"), recording(tmp_path / "2", action, ["b", "a"])]
    merged = convert(sources[0], tmp_path / "merged", sources[1], "--to", "hf")
    (file,) = merged.rglob("data-*.arrow")
    assert pa.ipc.open_stream(file).read_all()["action"].to_pylist()[3:] == [[1, 2], None, [3, 4]]
