"""Appending adds shards and replaces metadata, in what we wrote and in what `datasets` would have."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support import hf_tables as hf
from support.command import check, convert, inspect, run
from support.files import digests
from support.hf_tables import Rows, value

TARGETS = ["hf", "hf-parquet"]
LAYOUTS = [hf.save_to_disk, hf.hub_parquet]


def append(source, destination, *options):
    """No shard may change, and nothing may go."""
    identify = lambda: {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in hf.shards_in(destination)}  # noqa: E731
    names, shards = digests(destination).keys(), identify()
    done = run("convert", source, "-o", destination, "--append", *options)
    assert names <= digests(destination).keys()
    assert shards.items() <= identify().items()
    assert [finding for finding in check(destination) if finding["severity"] == "error"] == []
    return done


def refusal(source, destination, *options):
    before = digests(destination)
    message = run("convert", source, "-o", destination, "--append", *options, status=(2, 3)).stderr
    assert digests(destination) == before
    return message


def contents(path, **view):
    """Which of the made-up episodes each one is, going by its numbers and its pictures."""
    found = []
    for episode in robospool.open(path, **view):
        found.append(int(episode["action"][0, 0]) // 100)
        for camera in ("frame", "wrist"):
            np.testing.assert_array_equal(episode[f"observation.images.{camera}"][1], hf.pixels(found[-1], 1))
    return found


def stored(folder, name):
    read = {".arrow": hf.read_stream, ".parquet": pq.read_table}
    return pa.concat_tables(read[path.suffix](path) for path in hf.shards_in(folder))[name].to_pylist()


def first_values(path, name, **view):
    return [np.asarray(episode[name])[0].item() for episode in robospool.open(path, **view)]


def with_split(source, name):
    (source / "train").rename(source / name)
    (source / "dataset_dict.json").write_text(json.dumps({"splits": [name]}))
    return source


@pytest.fixture
def more(tmp_path):
    return hf.save_to_disk(tmp_path / "more", Rows(episodes=[1, 3]), cuts=(3,))


@pytest.mark.parametrize("target", TARGETS)
def test_to_what_we_wrote(tmp_path, target):
    source = hf.save_to_disk(tmp_path / "source", Rows().drop("episode_index"))
    dataset = convert(source, tmp_path / "dataset", "--to", target, "--part-episodes", 3, "--fps", 10)
    append(source, dataset, "--episodes", "1:3", "--part-episodes", 1, "--fps", 10)
    append(source, dataset, "--episodes", 0, "--fps", 10)
    order = [0, 1, 2, 3, 1, 2, 0]
    assert contents(dataset) == order
    assert stored(dataset, "episode_index") == [i for i, e in enumerate(order) for _ in range(hf.LENGTHS[e])]
    convert(source, dataset, "--to", target, "--overwrite")
    assert len(hf.shards_in(dataset)) == 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_ids_and_row_numbers_continue(tmp_path, layout):
    rows = Rows()
    rows.set("episode_index", np.int32([10 + 2 * e for e, _ in rows.steps]), value("int32"))
    dataset = layout(tmp_path / "dataset", rows.set("index", np.arange(100, 118), value("int64")))
    append(layout(tmp_path / "more", rows), dataset, "--episodes", "1:")
    assert contents(dataset) == [0, 1, 2, 3, 1, 2, 3]
    assert first_values(dataset, "episode_index") == [10, 12, 14, 16, 17, 18, 19]
    assert stored(dataset, "index") == list(range(100, 131))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (["a", "b", "c", "d"], ["b", "e", "b_2", "a"], ["b_2", "e", "b_2_2", "a_2"]),
        ([0, 1, 2, 3], [2, 3, 4, 5], [4, 5, 6, 7]),
        ([0, 10, 20, 30], [15, 20, 99, 0], [15, 31, 99, 100]),
    ],
)
def test_other_ids_stay_unless_they_are_taken(tmp_path, layout, old, new, expected):
    def named(ids):
        rows = Rows().drop("episode_index")
        return rows.set("episode_id", [ids[e] for e, _ in rows.steps], value("string" if "a" in ids else "int64"))

    dataset = layout(tmp_path / "dataset", named(old))
    assert "has the id" in append(layout(tmp_path / "more", named(new)), dataset, "--part-episodes", 3).stderr
    assert stored(dataset, "episode_id") == [ids[e] for ids in (old, expected) for e, _ in Rows().steps]


@pytest.mark.parametrize("target", [*TARGETS, *LAYOUTS])
def test_a_new_split(tmp_path, more, target):
    dataset = tmp_path / "dataset"
    target(dataset) if callable(target) else convert(hf.save_to_disk(tmp_path / "source"), dataset, "--to", target)
    append(with_split(more, "no"), dataset)
    append(more, dataset, "--episodes", 0)
    assert contents(dataset, split="train") == [0, 1, 2, 3]
    assert contents(dataset, split="no") == [1, 3, 1]
    assert first_values(dataset, "episode_index", split="no") == [4, 5, 6]


@pytest.mark.parametrize("target", TARGETS)
def test_new_episode_fields_are_null_for_the_old(tmp_path, target):
    def record(path, number, **fields):
        kinds = {name: ("string" if isinstance(field, str) else "bool", ()) for name, field in fields.items()}
        features = {"action": ("float32", (2,))}
        with robospool.Writer(path, fps=10, features=features, episode_features=kinds, format=target) as writer:
            writer.add_episode({"action": np.full((3, 2), number, np.float32)}, fields, task=f"task {number}")
        return path

    dataset = record(tmp_path / "dataset", 0, operator="Ann")
    append(record(tmp_path / "one", 1, operator="Bo", success=True), dataset)
    append(record(tmp_path / "two", 2), dataset)
    found = [(e.task, e.metadata["operator"], e.metadata["success"]) for e in robospool.open(dataset)]
    assert found == [("task 0", "Ann", None), ("task 1", "Bo", True), ("task 2", None, None)]
    assert stored(dataset, "timestamp") == np.float32([0, 0.1, 0.2] * 3).tolist()


@pytest.mark.parametrize("layout", [*LAYOUTS, hf.builder_cache])
def test_the_writer_appends_to_what_the_library_wrote(tmp_path, layout):
    dataset = layout(tmp_path / "dataset", Rows().drop("observation/touch"))
    pictures = np.stack([hf.pixels(5, t) for t in range(2)])
    values = {"action": np.stack([hf.numbers(5, t, (3,)) for t in range(2)])}
    values |= {"episode_index": np.zeros(2, np.int64), "frame_index": np.arange(2)}
    values |= {"observation.images.frame": pictures, "observation.images.wrist": pictures}
    with robospool.Writer(dataset, append=True, episode_features={"success": ("bool", ())}) as writer:
        writer.add_episode(values, {"success": True})
    assert contents(dataset) == [0, 1, 2, 3, 5]
    assert first_values(dataset, "episode_index") == [0, 1, 2, 3, 4]
    assert [episode.metadata["success"] for episode in robospool.open(dataset)] == [None] * 4 + [True]


def test_a_builder_cache_becomes_a_saved_split(tmp_path, more):
    dataset = hf.builder_cache(tmp_path / "dataset")
    before = digests(dataset)
    append(more, dataset)
    append(more, dataset, "--episodes", 0)
    assert contents(dataset) == [0, 1, 2, 3, 1, 3, 1]
    assert before.items() <= digests(dataset).items()


def test_the_state_keeps_its_settings_and_gets_another_fingerprint(tmp_path, more):
    state = hf.save_split(tmp_path / "dataset", Rows()) / "state.json"
    hf.edit_json(state, lambda content: content.update(_format_type="numpy"))
    before = json.loads(state.read_text())
    append(more, state.parent)
    after = json.loads(state.read_text())
    assert {key for key in before if before[key] != after[key]} == {"_data_files", "_fingerprint"}
    assert contents(state.parent) == [0, 1, 2, 3, 1, 3]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_counts_on_a_card_change(tmp_path, more, line_end):
    card = hf.hub_parquet(tmp_path / "dataset") / "README.md"
    text = (
        "---\n# Mine.\nlicense: mit   # As agreed.\ndataset_info:\n  splits:\n  - name: train\n    num_examples: 18\n"
        "  version: '1.10'\n  notes:\n    '0': 'no'\n    it: 'it''s # not a comment'\n\n"
        "configs: [{config_name: default, data_files: [{split: train, path: data/train-*}]}]\n"
        "pretty_name: 'Ünïcode'\n---\n# Title\n\nconfigs: 18 of them.\n\n---\n"
    ).replace("\n", line_end)
    card.write_bytes(text.encode())
    append(more, card.parent)
    assert card.read_bytes().decode() == text.replace("num_examples: 18", "num_examples: 25")


def test_comments_among_the_counts_stay(tmp_path, more):
    card = hf.hub_parquet(tmp_path / "dataset") / "README.md"
    card.write_text(card.read_text().replace("  splits:\n", "  # Counted twice.\n  splits:  # Only one.\n"))
    append(more, card.parent)
    assert all(words in card.read_text() for words in ("# Counted twice.\n", "# Only one.\n", "num_examples: 25\n"))


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("data/train.parquet", None),
        ("train/part-[0].parquet", ""),
        ("rows.parquet", "configs:\n- config_name: mine\n  data_files: '*.parquet'\n"),
        ("data/z.parquet", "configs:\n- config_name: default\n  data_files: data/z.parquet\n"),
    ],
)
def test_new_rows_come_last_whatever_the_files_are_called(tmp_path, more, file, header):
    dataset = tmp_path / "dataset"
    (dataset / file).parent.mkdir(parents=True)
    pq.write_table(Rows().table(), dataset / file)
    if header is not None:
        (dataset / "README.md").write_text(f"---\n{header}---\nMine.\n")
    append(more, dataset)
    append(more, dataset, "--episodes", 0)
    append(with_split(more, "test"), dataset)
    assert contents(dataset, split="train") == [0, 1, 2, 3, 1, 3, 1]
    assert contents(dataset, split="test") == [1, 3]


def test_what_cannot_take_more_rows_is_refused_by_cause(tmp_path, more):
    info = hf.builder_cache(tmp_path / "cache") / "dataset_info.json"
    for shard in hf.shards_in(info.parent):
        shard.rename(shard.with_name(shard.name.replace("train", "test")))
    info.write_text(info.read_text().replace("train", "test"))
    assert "builder cache" in refusal(more, info.parent)
    assert "one split of a dataset" in refusal(more, hf.save_to_disk(tmp_path / "whole") / "train")

    (hf.save_to_disk(tmp_path / "early") / "meta_data").mkdir()
    assert "early LeRobot" in refusal(more, tmp_path / "early")

    rows = Rows().set("episode_data_index_to", [0] * 18, value("int64"))
    assert "row numbers" in refusal(hf.save_to_disk(tmp_path / "a", rows), hf.save_to_disk(tmp_path / "b", rows))

    card = hf.hub_parquet(tmp_path / "two") / "README.md"
    card.write_text(card.read_text().replace("configs:\n", "configs:\n- {config_name: every, data_files: data/*}\n"))
    assert "configuration 'every'" in refusal(more, card.parent)

    edited = convert(more, tmp_path / "edited")
    (shard,) = hf.shards_in(edited)
    hf.write_stream(shard, hf.read_stream(shard)[1:])
    assert "rows were changed" in refusal(more, edited)

    assert "single split" in refusal(with_split(more, "test"), hf.save_split(tmp_path / "alone", Rows()))
    assert inspect(tmp_path / "alone")["episodes"] == 4
