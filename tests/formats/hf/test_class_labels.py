"""A class keeps its name through merging and appending, whatever number each dataset gave it."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import hf_tables as hf
from support.command import convert, inspect, run
from support.files import digests
from support.hf_tables import Rows, sequence

STEPS = ["failure", "success", None, "failure"]


def class_label(names):
    return {"names": names, "_type": "ClassLabel"}


def labelled(names, steps=STEPS):
    numbers = [names.index(name) if name else -1 for name in steps]
    rows = Rows([len(steps)]).drop("frame", "wrist", "observation/touch")
    rows.set("outcome", numbers, class_label(names))
    return rows.set("seen", [numbers[: step + 1] for step in range(len(steps))], sequence(class_label(names)))


def source(folder, target, names, steps=STEPS):
    made = hf.save_to_disk(folder.with_suffix(".made"), labelled(names, steps), cuts=())
    return convert(made, folder, "--to", target, "--fps", 10)


def outcomes(dataset):
    """Each step's class by name, as a reader of the Parquet files sees it."""
    copy = convert(dataset, dataset.with_suffix(".read"), "--to", "hf-parquet")
    table = pa.concat_tables(map(pq.read_table, hf.shards_in(copy)))
    features = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]
    names = [*features["outcome"]["names"], None]
    assert features["seen"]["feature"]["names"] == names[:-1]
    assert [seen[-1] for seen in table["seen"].to_pylist()] == table["outcome"].to_pylist()
    return [names[number] for number in table["outcome"].to_pylist()]


@pytest.mark.parametrize("target", ["hf", "hf-parquet", "rlds", "lerobot"])
def test_merging_unites_the_names_and_appending_renumbers(tmp_path, target):
    first = source(tmp_path / "first", target, ["failure", "success"])
    second = source(tmp_path / "second", target, ["success", "failure"])
    third = source(tmp_path / "third", target, ["stuck", "failure"], ["stuck", "failure"])
    run("convert", first, second, third, "-o", tmp_path / "merged")
    assert outcomes(tmp_path / "merged") == [*STEPS, *STEPS, "stuck", "failure"]
    assert outcomes(convert(second, first, "--append")) == STEPS + STEPS


def test_diff_compares_the_names(tmp_path):
    first = source(tmp_path / "first", "hf", ["failure", "success"])
    run("diff", first, source(tmp_path / "same", "hf", ["success", "failure"]))
    run(
        "diff",
        first,
        source(tmp_path / "other", "hf", ["drop", "success"], ["drop", "success", None, "drop"]),
        status=1,
    )


def test_a_class_label_takes_no_new_class_by_appending(tmp_path):
    first = source(tmp_path / "first", "hf-parquet", ["failure", "success"])
    before = digests(first)
    more = source(tmp_path / "more", "hf", ["stuck"], ["stuck"])
    assert "ClassLabel lacks: stuck" in run("convert", more, "-o", first, "--append", status=(1, 2, 3)).stderr
    assert digests(first) == before


def test_names_that_only_the_card_has(tmp_path):
    second = tmp_path / "second"
    hf.write_series(second, "train", [labelled(["success", "failure"]).table().replace_schema_metadata()])
    (second / "README.md").write_text(
        "---\ndataset_info:\n  features:\n"
        "  - {name: outcome, dtype: {class_label: {names: {'0': success, '1': failure}}}}\n"
        "  - {name: seen, sequence: {class_label: {names: [success, failure]}}}\n---\n"
    )
    first = hf.hub_parquet(tmp_path / "first", labelled(["failure", "success"]), cuts=())
    assert outcomes(convert(second, first, "--append")) == STEPS + STEPS


def test_splits_that_number_the_classes_differently_are_refused(tmp_path):
    hf.write_series(tmp_path / "both", "train", [labelled(["failure", "success"]).table()])
    hf.write_series(tmp_path / "both", "test", [labelled(["success", "failure"]).table()])
    refusal = run("convert", tmp_path / "both", "-o", tmp_path / "copy", status=(1, 2, 3)).stderr
    assert "outcome" in refusal
    assert "different names" in refusal
    convert(tmp_path / "both", tmp_path / "rest", "--drop", "outcome", "--drop", "seen")


def test_classes_within_records_must_agree(tmp_path):
    def with_events(name, names):
        rows = labelled(["failure", "success"]).set("events", [[{"kind": 0}]] * 4, [{"kind": class_label(names)}])
        return hf.hub_parquet(tmp_path / name, rows, cuts=())

    first, alike, other = with_events("a", ["x", "y"]), with_events("b", ["x", "y"]), with_events("c", ["y", "x"])
    run("convert", first, alike, "-o", tmp_path / "merged")
    assert "--drop events" in run("convert", first, other, "-o", tmp_path / "mixed", status=2).stderr
    assert "--drop events" in run("convert", other, "-o", first, "--append", status=2).stderr


def test_an_episode_id_may_be_a_class_label(tmp_path):
    rows = Rows().drop("frame_index")
    rows.set("episode_index", rows.columns["episode_index"], class_label(list("abcd")))
    assert inspect(hf.save_to_disk(tmp_path / "source", rows))["splits"]["train"]["episodes"] == 4


def tfds_source(folder, names):
    """With TFDS's own ClassLabel, and no side file."""
    source(folder, "rlds", names, sorted(names))
    (folder / "robospool.json").unlink()
    (folder / "steps-outcome.labels.txt").write_text("".join(f"{name}\n" for name in names))

    def declare(tree):
        tree["featuresDict"]["features"]["steps"]["sequence"]["feature"]["featuresDict"]["features"]["outcome"] = {
            "pythonClassName": "tensorflow_datasets.core.features.class_label_feature.ClassLabel",
            "classLabel": {"numClasses": str(len(names))},
        }

    hf.edit_json(folder / "features.json", declare)
    return folder


def test_tfds_class_labels(tmp_path):
    def numbers(dataset):
        copy = convert(dataset, dataset.with_suffix(".read"), "--to", "hf-parquet")
        return pa.concat_tables(map(pq.read_table, hf.shards_in(copy)))["outcome"].to_pylist()

    first = tfds_source(tmp_path / "first", ["failure", "success"])
    third = tfds_source(tmp_path / "third", ["stuck", "failure"])
    merged = tmp_path / "merged"
    run("convert", first, third, "-o", merged)
    assert next(merged.rglob("steps-outcome.labels.txt")).read_text() == "failure\nsuccess\nstuck\n"
    assert '"numClasses": "3"' in next(merged.rglob("features.json")).read_text()
    assert numbers(merged) == [0, 1, 0, 2]

    assert "ClassLabel lacks: stuck" in run("convert", third, "-o", first, "--append", status=(1, 2, 3)).stderr
    second = tfds_source(tmp_path / "second", ["success", "failure"])
    assert numbers(convert(second, first, "--append")) == [0, 1, 0, 1]
