import datetime
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import hf_tables as hf
from support.command import convert, inspect, run
from support.hf_tables import Rows, sequence, value

TARGETS = ["hf", "hf-parquet"]


def stored_table(folder):
    read = {".arrow": hf.read_stream, ".parquet": pq.read_table}
    return pa.concat_tables(read[path.suffix](path) for path in hf.shards_in(folder))


def features_of(table):
    return json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]


def every_kind():
    rows = Rows()
    steps = rows.steps
    pairs = pa.array([None if t == 1 else [e, t] for e, t in steps], pa.list_(pa.int32(), 2))
    rows.set("pair", pairs, sequence(value("int32"), 2))
    rows.set(
        "robot",
        [{"grip": t % 2 == 0, "note": None if t else "é"} for _, t in steps],
        {"grip": value("bool"), "note": value("string")},
    )
    rows.set("events", [[{"at": t}] * e for e, t in steps], [{"at": value("int64")}])
    rows.set("outcome", [e % 2 for e, _ in steps], {"names": ["bad", "good"], "_type": "ClassLabel"})
    rows.set("when", [datetime.datetime(2024, 1, 1 + e, t) for e, t in steps], value("timestamp[us]"))
    rows.set("huge", np.uint64([2**64 - 1 - t for _, t in steps]), value("uint64"))
    rows.set("blob", [bytes([255, e, t]) for e, t in steps], value("binary"))
    rows.set("sound", pa.array([{"bytes": bytes([t])} for _, t in steps], hf.IMAGE_TYPE), {"_type": "Audio"})
    return rows


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("by_way_of", ["hf", "hf-parquet", "rlds", "lerobot"])
def test_there_and_back_gives_the_original_columns(tmp_path, by_way_of, target):
    if target == "hf-parquet" and int(pa.__version__.split(".")[0]) < 27:
        pytest.skip("the pyarrow of Python 3.10 cannot read a null among lists of fixed size")
    rows = every_kind()
    source = hf.save_to_disk(tmp_path / "source", rows)
    there = convert(source, tmp_path / "there", "--to", by_way_of, "--lossless", "--fps", 10)
    back = stored_table(convert(there, tmp_path / "back", "--to", target, "--lossless"))
    assert back.to_pydict() == rows.table().to_pydict()
    assert back.column_names == list(rows.columns)
    assert features_of(back) == rows.features


@pytest.mark.parametrize("target", TARGETS)
def test_equal_neighbours_stay_apart_and_files_roll_over(tmp_path, target):
    rows = Rows().drop("frame_index")
    written = convert(
        hf.save_to_disk(tmp_path / "source", rows),
        tmp_path / "copy",
        "--to",
        target,
        "--episodes",
        "1,1,2",
        "--part-episodes",
        1,
    )
    assert inspect(written)["splits"]["train"] == {"episodes": 3, "steps": 12, "shards": 3}
    assert stored_table(written)["frame_index"].to_pylist() == [0, 1, 2, 0, 1, 2, 0, 1, 2, 3, 4, 5]


def test_the_fingerprint_follows_the_content(tmp_path):
    source = hf.save_to_disk(tmp_path / "source")
    folders = [convert(source, tmp_path / str(i), "--episodes", episode) for i, episode in enumerate([0, 0, 1])]
    first, same, other = (json.loads((path / "train/state.json").read_text())["_fingerprint"] for path in folders)
    assert first == same != other


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["rlds/every_feature", "lerobot/mixed_v30", "hf/hub_parquet", "hf/frames_like"])
def test_nothing_of_a_reference_dataset_is_lost(reference, tmp_path, name, target):
    written = convert(reference / name, tmp_path / "copy", "--to", target, "--lossless")
    run("diff", reference / name, written, "--exact")
    assert inspect(written)["episode_features"].keys() == inspect(reference / name)["episode_features"].keys()
