"""Appending adds files and replaces metadata, and follows whatever layout the dataset has."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support import takes
from support.command import check, convert, run
from support.files import digests
from support.plain_lerobot import assert_statistics, make_lerobot, read_meta, read_table

TARGETS = ["lerobot", "lerobot-v2.1"]


def record(path, numbers, **options):
    with robospool.Writer(path, fps=10, features=takes.FEATURES, crf=10, **options) as writer:
        for number in numbers:
            takes.record(writer, number)
    return path


def numbered(number, length=4):
    return {"action": np.float32([[number, step] for step in range(length)])}


def errors(path):
    return [finding["message"] for finding in check(path) if finding["severity"] == "error"]


def edit_info(root, **keys):
    (root / "meta/info.json").write_text(json.dumps(read_meta(root, "info.json") | keys))


def assert_data_kept(before, root):
    after = digests(root)
    assert before.keys() <= after.keys()
    assert all("meta/" in name or name.endswith("README.md") for name in before if before[name] != after[name])


@pytest.mark.parametrize("target", TARGETS)
def test_numbering_and_statistics_go_on(tmp_path, target):
    root = record(tmp_path / "d", [0, 1], format=target)
    edit_info(root, lab="b7")
    before, old_statistics = digests(root), (root / "meta/stats.json").read_bytes()
    record(root, [2], append=True)
    convert(record(tmp_path / "more", [3, 0]), root, "--append")

    assert_data_kept(before, root)
    takes.assert_holds(root, [0, 1, 2, 3, 0])
    rows, info = read_table(root), read_meta(root, "info.json")
    assert rows["index"] == list(range(156))
    assert list(dict.fromkeys(zip(rows["episode_index"], rows["task_index"], strict=True))) == list(
        enumerate([0, 1, 2, 3, 0])
    )
    totals = {key: info[key] for key in ("total_episodes", "total_frames", "total_tasks", "splits", "lab")}
    assert totals == {
        "total_episodes": 5,
        "total_frames": 156,
        "total_tasks": 4,
        "splits": {"train": "0:5"},
        "lab": "b7",
    }
    statistics = read_meta(root, "stats.json")
    assert_statistics(statistics["action"], rows["action"], has_count=info["codebase_version"] == "v3.0")
    reds = [40 + 30 * episode for episode, _ in rows["action"]]
    assert statistics[takes.CAMERA]["mean"][0][0][0] == pytest.approx(np.mean(reds) / 255, abs=0.02)
    assert (root / "meta/robospool-old-stats-1.json").read_bytes() == old_statistics
    assert "5 episodes and 156 steps" in (root / "README.md").read_text()
    assert errors(root) == []
    convert(tmp_path / "more", root, "--overwrite")
    assert not list(root.glob("meta/robospool-old-*"))


@pytest.mark.parametrize("target", TARGETS)
def test_new_fields_are_null_for_the_old_and_old_ones_for_the_new(tmp_path, target):
    root = convert(
        make_lerobot(tmp_path / "a", [numbered(0)], fields=[{"room": "lab"}]), tmp_path / "d", "--to", target
    )
    convert(make_lerobot(tmp_path / "b", [numbered(1)], fields=[{"grade": 3}]), root, "--append")
    rows = read_table(root, "meta/episodes") if target == "lerobot" else read_meta(root, "episodes.jsonl")
    if target == "lerobot-v2.1":
        rows = {key: [row.get(key) for row in rows] for key in ("room", "grade")}
    assert (rows["room"], rows["grade"]) == (["lab", None], [None, 3])
    assert len(robospool.open(root, where="grade == 3")) == 1


def test_a_third_partys_paths_and_types_are_followed(tmp_path):
    root = make_lerobot(tmp_path / "d", [numbered(0)], data_path="data/all/{episode_index}.parquet")
    table = pq.read_table(root / "data/chunk-000/episode_000000.parquet")
    table = table.set_column(0, "action", table["action"].cast(pa.list_(pa.float32())))
    table = table.set_column(2, "frame_index", table["frame_index"].cast(pa.int32()))
    shutil.rmtree(root / "data")
    (root / "data/all").mkdir(parents=True)
    pq.write_table(table, root / "data/all/0.parquet")
    lines = root / "meta/episodes.jsonl"
    lines.write_text(lines.read_text().rstrip())

    convert(make_lerobot(tmp_path / "b", [numbered(1)], tasks=["other"]), root, "--append")
    assert pq.read_schema(root / "data/all/1.parquet").types == pq.read_schema(root / "data/all/0.parquet").types
    assert [line["tasks"] for line in read_meta(root, "episodes.jsonl")] == [["do it"], ["other"]]
    assert not (root / "meta/stats.json").exists()


def test_an_episode_table_without_quantiles_gets_none(tmp_path):
    root = convert(make_lerobot(tmp_path / "a", [numbered(0)]), tmp_path / "d", "--to", "lerobot")
    (file,) = root.glob("meta/episodes/*/*")
    table = pq.read_table(file)
    table = table.select([name for name in table.column_names if "/q" not in name])
    for name, kind in (("stats/index/min", pa.int64()), ("stats/action/std", pa.float32())):
        table = table.set_column(table.column_names.index(name), name, table[name].cast(pa.list_(kind)))
    pq.write_table(table, file)
    convert(make_lerobot(tmp_path / "b", [numbered(1)]), root, "--append")
    assert read_table(root, "meta/episodes")["stats/index/min"] == [[0], [4]]


@pytest.mark.parametrize("name", ["ur5e_v30", "mixed_v30", "so100_v21"])
def test_what_lerobot_wrote(reference, tmp_path, name):
    source = reference / "lerobot" / name
    root = shutil.copytree(source, tmp_path / "d", copy_function=shutil.copyfile)
    for folder in [root, *root.rglob("*/")]:
        folder.chmod(0o755)
    before = digests(root)
    convert(source, root, "--append", "--episodes", 1)
    assert_data_kept(before, root)
    old, new = robospool.open(source), robospool.open(root)
    assert len(new) == len(old) + 1
    for key in old.features.keys() - {"index", "episode_index"}:
        np.testing.assert_array_equal(new[len(old)][key], old[1][key], err_msg=key)
    assert errors(root) == []


def test_splits_grow_in_their_own_folders(tmp_path):
    def source(name, splits, **options):
        episodes = [numbered(ord(name) + i) for i in range(2)]
        return make_lerobot(tmp_path / name, episodes, tasks=[name], splits=splits, **options)

    root = convert(source("a", {"train": "0:1", "test": "1:2"}), tmp_path / "d", "--to", "lerobot")
    convert(source("k", {"test": "0:1", "extra": "1:2"}, fields=[{"grade": 1}, {"grade": 2}]), root, "--append")
    for split, expected in {"train": [(97, "a")], "test": [(98, "a"), (107, "k")], "extra": [(108, "k")]}.items():
        for dataset in (robospool.open(root, split=split), robospool.open(root / split)):
            assert [(episode["action"][0, 0], episode.task) for episode in dataset] == expected
    assert len(robospool.open(root, where="grade > 0")) == 2


def test_what_cannot_be_appended_changes_nothing(tmp_path):
    root = make_lerobot(tmp_path / "d", [numbered(0)])
    late = make_lerobot(tmp_path / "late", [numbered(1) | {"timestamp": np.float32([0, 0.1, 0.23, 0.3])}])
    held_out = make_lerobot(tmp_path / "held", [numbered(1)], splits={"test": "0:1"})
    before = digests(root)
    assert "--drop timestamp" in run("convert", late, "-o", root, "--append", status=3).stderr
    assert "'test'" in run("convert", held_out, "-o", root, "--append", status=3).stderr
    assert {name: digest for name, digest in digests(root).items() if name[0] != "."} == before
    convert(late, root, "--append", "--drop", "timestamp")
    assert read_table(root)["index"] == list(range(8))


def test_the_writer_appends_to_depth_video_and_scores(reference, tmp_path):
    root = convert(reference / "lerobot/mixed_v30", tmp_path / "d")
    (root / "scores").mkdir()
    pq.write_table(pa.table({"episode_index": [0], "frame_index": [1], "p": [0.5]}), root / "scores/judge.parquet")
    old = robospool.open(reference / "lerobot/mixed_v30")
    declared = read_meta(root, "info.json")["features"]
    values = {key: old[0][key] for key in declared if key != "timestamp" and not key.endswith("index")}
    before = digests(root)
    with robospool.Writer(root, append=True) as writer:
        writer.add_episode(values, task="again")
    assert_data_kept(before, root)
    (depth,) = (key for key in declared if key.endswith(".depth"))
    np.testing.assert_allclose(robospool.open(root)[3][depth], values[depth], atol=3)


@pytest.mark.parametrize(
    "name",
    [
        "v30-studio-tiny",
        "v30-umi",
        "v30-fractal",
        "v30-robomind-franka",
        "v30-droid-one-camera",
        "v21-studio-video",
        "v21-studio-image",
    ],
)
def test_what_third_parties_wrote_gets_no_worse(corpus, tmp_path, name):
    def error_codes():
        return {finding["code"] for finding in check(root) if finding["severity"] == "error"}

    source = corpus / "public/lerobot" / name
    root = shutil.copytree(source, tmp_path / "d", copy_function=shutil.copyfile)
    for folder in [root, *root.rglob("*/")]:
        folder.chmod(0o755)
    before, faults = digests(root), error_codes()
    convert(source, root, "--append", "--episodes", 0, "--trim", "1:")
    assert_data_kept(before, root)
    assert robospool.open(root).lengths[-1] == robospool.open(source).lengths[0] - 1
    assert error_codes() <= faults


def test_a_table_that_does_not_place_its_videos_is_refused_before_recording(tmp_path):
    root = record(tmp_path / "d", [0])
    (file,) = root.glob("meta/episodes/*/*")
    table = pq.read_table(file)
    pq.write_table(table.select([name for name in table.column_names if not name.startswith("videos/")]), file)
    with pytest.raises(robospool.CorruptError, match="where the videos are"):
        robospool.Writer(root, append=True)
