"""However many datasets, files and columns there are, the descriptors suffice and the footers stay small."""

import json
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support import array_files
from support.command import BUILD, convert, sample

MIXTURE = """
import json, sys
import robospool
sources = [(robospool.open(sys.argv[1]), 1) for _ in range(100)]
loader = robospool.Loader(sources, 50, shuffle=True, threads=2, epoch_steps=400)
print(json.dumps([float(value) for batch in loader for value in batch["action"].sum(1)]))
"""


def zipped(folder, path, method):
    with zipfile.ZipFile(path, "w", method) as archive:
        for file in filter(lambda file: file.is_file(), sorted(folder.rglob("*"))):
            archive.write(file, file.relative_to(folder))
    return path


def source_in(form, folder):
    if form == "hdf5":
        return array_files.write_robomimic(folder / "a.hdf5", demos=2)
    if form == "zip":
        return zipped(array_files.write_replay_buffer(folder / "a.zarr"), folder / "a.zip", zipfile.ZIP_STORED)
    rlds = sample(folder / "rlds", "droid", "--episodes", 2, "--steps", 3, "--picture-size", "16x16")
    return rlds if form == "rlds" else convert(rlds, folder / form, "--to", form)


@pytest.mark.parametrize("form", ["rlds", "lerobot", "hf", "hdf5", "zip"])
def test_a_mixture_may_have_more_sources_than_descriptors(form, tmp_path):
    source = source_in(form, tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(BUILD)!r})\n{MIXTURE}", source],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    sums = np.concatenate([episode["action"].sum(1) for episode in robospool.open(source)])
    loaded = np.array(json.loads(done.stdout))
    assert len(loaded) == 400
    assert np.abs(loaded[:, None] - sums).min(1).max() < 1e-5


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_entry_is_verified(method, tmp_path):
    folder = array_files.write_replay_buffer(tmp_path / "a.zarr")
    path = zipped(folder, tmp_path / "a.zip", method)
    array_files.assert_episodes(robospool.open(path), array_files.read_replay_buffer(folder))
    with zipfile.ZipFile(path) as archive:
        entry = archive.getinfo("data/action/0.0")
    content = bytearray(path.read_bytes())
    content[entry.header_offset + 30 + len(entry.filename) + entry.compress_size // 2] ^= 1
    (tmp_path / "b.zip").write_bytes(content)
    with pytest.raises(robospool.Error, match=r"'data/action/0\.0' is damaged"):
        robospool.open(tmp_path / "b.zip")[0]["action"]


def test_wide_rows_go_into_more_files_and_any_number_of_threads_writes_the_same(tmp_path):
    values = np.random.default_rng(0).random((100, 2 * 330))
    columns = {f"f{i}": column for i, column in enumerate(values)}
    pq.write_table(pa.table({"episode_index": np.arange(330).repeat(2), **columns}), tmp_path / "a.parquet")
    one, many = (
        convert(
            tmp_path / "a.parquet", tmp_path / f"{threads}/out", "--to", "lerobot", "--fps", 10, "--threads", threads
        )
        for threads in (1, 9)
    )
    files = sorted(one.glob("data/*/*.parquet"))
    assert [pq.read_metadata(file).num_row_groups for file in files] == [32768 // 105, 330 - 32768 // 105]
    for file in one.rglob("*.parquet"):
        assert file.read_bytes() == (many / file.relative_to(one)).read_bytes()
    np.testing.assert_array_equal(
        np.concatenate([episode["f99"] for episode in robospool.open(one)]).ravel(), values[99]
    )
