"""The `datasets` library reads what we have appended to, be it ours or its own."""

import shutil

import numpy as np
import pytest

from support import hf_tables as hf
from support.command import convert, run


def append(source, destination, *options):
    run("convert", source, "-o", destination, "--append", *options)


@pytest.mark.parametrize("target", ["hf", "hf-parquet"])
def test_more_episodes_and_a_new_split(datasets_judge, tmp_path, target):
    source = hf.save_to_disk(tmp_path / "source", hf.Rows().drop("episode_index"))
    dataset = convert(source, tmp_path / "dataset", "--to", target, "--part-episodes", 2)
    append(source, dataset, "--episodes", "1:3", "--part-episodes", 1)
    (source / "train").rename(source / "off")
    (source / "dataset_dict.json").write_text('{"splits": ["off"]}')
    append(source, dataset, "--episodes", 3)

    splits = datasets_judge.call("datasets_reader.read", dataset)
    assert list(splits) == ["train", "off"]
    for columns, order in zip(splits.values(), ([0, 1, 2, 3, 1, 2], [3]), strict=True):
        rows = hf.Rows(episodes=order)
        assert columns["episode_index"].tolist() == [i for i, e in enumerate(order) for _ in range(hf.LENGTHS[e])]
        np.testing.assert_array_equal(columns["observation/touch"], rows.stacked(hf.numbers, (2, 4)), strict=True)
        np.testing.assert_array_equal(columns["frame"], rows.stacked(hf.pixels), strict=True)
        np.testing.assert_array_equal(columns["wrist"], rows.stacked(hf.pixels))


def test_a_builder_cache(datasets_judge, tmp_path):
    dataset = hf.builder_cache(tmp_path / "dataset")
    append(hf.hub_parquet(tmp_path / "more"), dataset, "--episodes", 2)
    columns = datasets_judge.call("datasets_reader.read", dataset)["train"]
    np.testing.assert_array_equal(columns["frame"], hf.Rows(episodes=[0, 1, 2, 3, 2]).stacked(hf.pixels), strict=True)


@pytest.mark.parametrize(("name", "first_id"), [("tactile_like", 3), ("hub_parquet", 4)])
def test_what_the_library_wrote(reference, datasets_judge, tmp_path, name, first_id):
    source = reference / "hf" / name
    dataset = shutil.copytree(source, tmp_path / name, copy_function=shutil.copyfile)
    for folder in (dataset, *filter(lambda path: path.is_dir(), dataset.rglob("*"))):
        folder.chmod(0o755)
    append(source, dataset, "--split", "train")

    features = [datasets_judge.call("datasets_reader.features", path) for path in (source, dataset)]
    assert features[0] == features[1]
    before, after = (datasets_judge.call("datasets_reader.read", path, encoded=True) for path in (source, dataset))
    rows = len(before["train"]["action"])
    ids = next(column for column in before["train"] if column.startswith("episode_"))
    np.testing.assert_array_equal(after["train"][ids][rows:], before["train"][ids] + first_id)
    for column, values in before["train"].items():
        if isinstance(values, dict):
            continue
        np.testing.assert_equal(after["train"][column][:rows], values)
        if column not in (ids, "index"):
            np.testing.assert_equal(after["train"][column][rows:], values)
    np.testing.assert_equal(after.get("test"), before.get("test"))
