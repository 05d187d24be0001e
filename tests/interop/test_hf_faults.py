"""One test for each fault of a Hugging Face dataset: `check` names it, and `datasets` loads what `repair` makes."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import hf_tables as hf
from support.command import convert, run
from support.hf_tables import Rows, array, sequence, value
from support.judge import Refused

QUALITY = {"task-text-empty", "feature-redundant", "stats-zero-range", "value-jump", "episode-length-outlier"}


def faults(path, *options, status):
    findings = json.loads(run("check", path, "--json", *options, status=status).stdout)["findings"]
    return {finding["code"] for finding in findings} - QUALITY


class Clinic:
    def __init__(self, judge, folder):
        self.judge = judge
        self.source = folder / "source"
        self.repaired = folder / "repaired"

    def read(self, path):
        return self.judge.call("datasets_reader.read", path)["train"]

    def finds(self, code, *options, is_error=True):
        assert faults(self.source, *options, status=int(is_error)) == {code}

    def library_refuses(self):
        with pytest.raises(Refused):
            self.read(self.source)

    def repair_needs_a_choice(self):
        run("repair", self.source, "-o", self.repaired, status=3)

    def repair_keeps(self, episodes=range(4), *options):
        run("repair", self.source, "-o", self.repaired, *options)
        assert faults(self.repaired, "--deep", status=0) == set()
        columns = self.read(self.repaired)
        rows = Rows(episodes=episodes)
        np.testing.assert_array_equal(columns["action"], rows.stacked(hf.numbers, (3,)))
        np.testing.assert_array_equal(columns["observation/touch"], rows.stacked(hf.numbers, (2, 4)))
        np.testing.assert_array_equal(columns["frame"], rows.stacked(hf.pixels))
        np.testing.assert_array_equal(columns["wrist"], rows.stacked(hf.pixels))
        return columns

    def shard(self, number):
        return hf.shards_in(self.source)[number]

    def edit_features(self, edit):
        hf.edit_json(self.source / "train/dataset_info.json", lambda info: edit(info["features"]))


@pytest.fixture
def clinic(datasets_judge, tmp_path):
    return Clinic(datasets_judge, tmp_path)


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


@pytest.mark.parametrize("layout", [hf.save_to_disk, hf.builder_cache, hf.hub_parquet])
def test_a_sound_dataset_has_no_faults(clinic, layout):
    assert faults(layout(clinic.source), "--deep", status=0) == set()
    clinic.repair_keeps()


def test_no_false_alarms_on_public_datasets(corpus):
    for source in (corpus / "public/hf-arrow").glob("[!m]*"):
        run("check", source)


def test_no_false_alarms_on_the_reference_datasets(reference, tmp_path):
    for source in (reference / "hf").iterdir():
        run("check", source)
    for source in [reference / "rlds/toto_like", reference / "lerobot/mixed_v30", reference / "hf/hub_parquet"]:
        for target in ("hf", "hf-parquet"):
            written = convert(source, tmp_path / f"{source.name}-{target}", "--to", target)
            assert faults(written, status=0) <= faults(source, status=0) - {"hf-feature-type-too-new"}


@pytest.mark.parametrize(
    ("layout", "cuts", "kept"),
    [(hf.builder_cache, (5, 8, 14), [0, 2, 3]), (hf.save_to_disk, (7, 10), [0, 3]), (hf.hub_parquet, (7, 10), [0, 3])],
)
def test_file_missing(clinic, layout, cuts, kept):
    layout(clinic.source, cuts=cuts)
    clinic.shard(1).unlink()
    clinic.finds("file-missing")
    clinic.repair_needs_a_choice()
    clinic.repair_keeps(kept, "--drop-damaged")


def test_file_missing_from_our_own_dataset_keeps_the_others_in_place(clinic, tmp_path):
    convert(hf.save_to_disk(tmp_path / "sound"), clinic.source, "--part-episodes", 1)
    clinic.shard(2).unlink()
    clinic.shard(0).unlink()
    report = run("repair", clinic.source, "-o", tmp_path / "report", "--drop-damaged", "--json").stdout
    assert json.loads(report)["lost"] == [{"reason": "file-missing", "episodes": [0, 2]}]
    clinic.repair_keeps([1, 3], "--drop-damaged")


def test_file_placeholder(clinic):
    hf.hub_parquet(clinic.source)
    clinic.shard(1).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    clinic.finds("file-placeholder")
    clinic.repair_needs_a_choice()


def test_file_orphan(clinic):
    hf.save_to_disk(clinic.source)
    shutil.copy(clinic.shard(0), clinic.source / "train/data-00000-of-00001.arrow")
    clinic.finds("file-orphan", is_error=False)
    clinic.repair_keeps()


def test_file_orphan_from_an_older_upload(clinic):
    hf.write_series(hf.hub_parquet(clinic.source), "train", Rows(episodes=[0, 1]).pieces(()))
    clinic.library_refuses()
    clinic.finds("file-orphan")
    clinic.repair_keeps()


@pytest.mark.parametrize("readme", [True, False])
def test_parquet_footer_missing(clinic, readme):
    hf.hub_parquet(clinic.source)
    if not readme:
        (clinic.source / "README.md").unlink()
    cut(clinic.shard(1), -20)
    clinic.library_refuses()
    clinic.finds("parquet-footer-missing")
    # Without a count of the rows, nothing shows that the last episode is whole.
    clinic.repair_keeps(range(4) if readme else range(3))


def test_parquet_footer_missing_from_the_only_file(clinic):
    card = hf.hub_parquet(clinic.source, cuts=()) / "README.md"
    features = """dataset_info:
  features:
  - {name: episode_index, dtype: int64}
  - {name: frame_index, dtype: int64}
  - {name: action, list: float32, length: 3}
  - {name: observation/touch, dtype: {array2_d: {shape: [2, 4], dtype: float32}}}
  - {name: frame, dtype: {array3_d: {shape: [16, 24, 3], dtype: uint8}}}
  - {name: wrist, dtype: image}
"""
    card.write_text(card.read_text().replace("dataset_info:\n", features))
    assert faults(clinic.source, status=0) == set()
    cut(clinic.shard(0), pq.read_metadata(clinic.shard(0)).row_group(3).column(4).data_page_offset)
    clinic.finds("parquet-footer-missing")
    clinic.repair_keeps([0, 1])


def test_arrow_stream_damaged(clinic):
    hf.save_to_disk(clinic.source, cuts=(10,))
    cut(clinic.shard(0), hf.batch_ends(clinic.shard(0))[1] - 100)
    clinic.library_refuses()
    clinic.finds("arrow-stream-damaged")
    clinic.repair_keeps([3])


def test_arrow_stream_damaged_between_batches(clinic):
    hf.builder_cache(clinic.source)
    cut(clinic.shard(2), hf.batch_ends(clinic.shard(2))[2])
    assert len(clinic.read(clinic.source)["action"]) == 15
    clinic.finds("arrow-stream-damaged")
    clinic.repair_keeps([0, 1, 3])


def test_arrow_stream_unfinished(clinic):
    hf.save_to_disk(clinic.source)
    cut(clinic.shard(1), -8)
    clinic.finds("arrow-stream-unfinished", is_error=False)
    clinic.repair_keeps()


def test_arrow_file_format(clinic):
    hf.save_to_disk(clinic.source, opener=pa.ipc.new_file)
    clinic.library_refuses()
    clinic.finds("arrow-file-format")
    clinic.repair_keeps()


@pytest.mark.parametrize(
    ("offsets", "options"), [([0, 4, 8, 12], []), ([0, 24, 48, 72], ["--deep"])], ids=["numbers", "pixels"]
)
def test_arrow_batch_oversized(clinic, offsets, options):
    hf.save_to_disk(clinic.source)
    sound = np.int32(offsets).tobytes()
    wrapped = sound[:8] + np.int32(-(2**31)).tobytes() + sound[12:]
    clinic.shard(0).write_bytes(clinic.shard(0).read_bytes().replace(sound, wrapped, 1))
    clinic.finds("arrow-batch-oversized", *options)
    clinic.repair_keeps()


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("train/state.json", lambda path: hf.edit_json(path, lambda state: state.pop("_split"))),
        ("train/state.json", lambda path: hf.edit_json(path, lambda state: state.update(_format_columns=["gone"]))),
        ("train/state.json", lambda path: cut(path, 40)),
        ("train/state.json", lambda path: path.unlink()),
        ("train/dataset_info.json", lambda path: path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())),
        ("train/dataset_info.json", lambda path: cut(path, 40)),
        ("train/dataset_info.json", lambda path: path.unlink()),
        ("dataset_dict.json", lambda path: cut(path, 0)),
    ],
)
def test_hf_metadata_broken(clinic, file, damage):
    damage(hf.save_to_disk(clinic.source) / file)
    clinic.library_refuses()
    clinic.finds("hf-metadata-broken")
    clinic.repair_keeps()


def test_info_totals_mismatch(clinic):
    card = hf.hub_parquet(clinic.source) / "README.md"
    card.write_text(card.read_text().replace("num_examples: 18", "num_examples: 20"))
    clinic.library_refuses()
    clinic.finds("info-totals-mismatch")
    clinic.repair_keeps()


@pytest.mark.parametrize(
    "edit",
    [
        lambda features: features.update(action=sequence(value("float64"), 3)),
        lambda features: features.update(gone=value("int64")),
        lambda features: features.pop("action"),
    ],
    ids=["other type", "absent", "undeclared"],
)
def test_column_type_drift_from_the_declaration(clinic, edit):
    hf.save_to_disk(clinic.source)
    clinic.edit_features(edit)
    clinic.library_refuses()
    clinic.finds("column-type-drift")
    clinic.repair_keeps()


def test_column_type_drift_between_files(clinic):
    rewards = [0] * 7 + [0.5] * 11
    hf.hub_parquet(clinic.source, Rows().set("reward", rewards, value("float64")))
    pq.write_table(Rows().set("reward", np.int64(rewards), value("int64")).table()[:7], clinic.shard(0))
    clinic.library_refuses()
    clinic.finds("column-type-drift")
    assert clinic.repair_keeps()["reward"].tolist() == rewards


def test_column_type_drift_where_a_file_lacks_a_column(clinic):
    hf.hub_parquet(clinic.source, Rows().set("reward", np.arange(18), value("int64")))
    pq.write_table(Rows().table()[7:], clinic.shard(1))
    clinic.finds("column-type-drift")
    clinic.repair_needs_a_choice()
    clinic.repair_keeps(range(4), "--drop", "reward")


def test_feature_shape_mismatch(clinic):
    rows = Rows()
    hf.save_to_disk(clinic.source, rows.set("frame", rows.columns["frame"], array((3, 16, 24), "uint8")))
    clinic.finds("feature-shape-mismatch")
    clinic.repair_keeps()


def test_feature_shape_mismatch_in_one_row(clinic):
    rows = Rows()
    cells = rows.columns["observation/touch"].to_pylist()
    cells[6] = [[1.0], [2.0] * 7]
    rows.columns["observation/touch"] = pa.array(cells, rows.columns["observation/touch"].type)
    hf.save_to_disk(clinic.source, rows)
    clinic.finds("feature-shape-mismatch")
    clinic.repair_needs_a_choice()
    clinic.repair_keeps([0, 2, 3], "--drop-damaged")


def test_hf_image_type_lost(clinic):
    rows = Rows()
    hf.hub_parquet(clinic.source, rows.set("wrist", rows.columns["wrist"]))
    assert set(clinic.read(clinic.source)["wrist"]) == {"bytes", "path"}
    clinic.finds("hf-image-type-lost")
    clinic.repair_keeps()


def test_hf_feature_type_too_new(clinic):
    rows = Rows()
    hf.save_to_disk(clinic.source, rows.set("action", rows.columns["action"], sequence(value("float32"), 3, "List")))
    clinic.finds("hf-feature-type-too-new", is_error=False)
    clinic.repair_keeps()
    assert not any(
        b'"List"' in path.read_bytes()
        for path in [*hf.shards_in(clinic.repaired), clinic.repaired / "train/dataset_info.json"]
    )


def test_hf_feature_type_unknown(clinic):
    hf.save_to_disk(clinic.source)
    clinic.edit_features(lambda features: features.update(action={"_type": "Twist"}))
    clinic.library_refuses()
    clinic.finds("hf-feature-type-unknown", is_error=False)
    clinic.repair_keeps()


def test_hf_episode_table_unusable(clinic, tmp_path):
    convert(hf.save_to_disk(tmp_path / "sound"), clinic.source)
    hf.write_stream(clinic.shard(0), Rows(episodes=[0, 2]).table())
    clinic.finds("hf-episode-table-unusable", is_error=False)
    clinic.repair_keeps([0, 2])


def test_hf_rows_shuffled(clinic):
    hf.save_to_disk(clinic.source, cuts=())
    hf.write_stream(clinic.shard(0), Rows((20, 20)).table().take(np.random.default_rng(0).permutation(40)))
    clinic.finds("hf-rows-shuffled")


def test_hf_other_configs(clinic):
    card = hf.hub_parquet(clinic.source) / "README.md"
    card.write_text(
        card.read_text().replace("configs:\n", "configs:\n- config_name: small\n  data_files: data/*-00000-*\n")
    )
    clinic.finds("hf-other-configs", is_error=False)


def test_row_index_broken(clinic):
    hf.save_to_disk(clinic.source, cuts=())
    hf.write_stream(clinic.shard(0), Rows().table().take([row for row in range(18) if row != 10]))
    clinic.finds("row-index-broken", is_error=False)


def test_float64_narrowed(clinic, tmp_path):
    measured = np.random.default_rng(0).random((18, 4))
    node = sequence(value("float64"))
    assert faults(hf.save_to_disk(tmp_path / "sound", Rows().set("force", measured.tolist(), node)), status=0) == set()
    hf.save_to_disk(clinic.source, Rows().set("force", np.float32(measured).tolist(), node))
    clinic.finds("float64-narrowed", is_error=False)
