"""Zarr version 3, and JPEG XL in either version, against what zarr and imagecodecs read."""

import json
import zipfile

import numpy as np
import pytest
import zarr

import robospool
from support import array_files as files
from support.array_files import assert_episodes
from support.command import convert, run

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning", "ignore:Duplicate name", "ignore:Numcodecs")
needs_zarr_3 = pytest.mark.skipif(not files.HAS_ZARR_3, reason="zarr 3 needs Python 3.11")

BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
CHECKSUM = {"name": "crc32c"}
GZIP = {"name": "gzip", "configuration": {"level": 1}}
BLOSC = {"name": "blosc", "configuration": {"cname": "lz4", "clevel": 5, "shuffle": "shuffle", "blocksize": 0}}


def shards(shape, **settings):
    inner = {"chunk_shape": (2, *shape[1:]), "codecs": [BYTES, BLOSC], "index_codecs": [BYTES, CHECKSUM]}
    serializer = {"name": "sharding_indexed", "configuration": inner | settings}
    return {"chunks": (6, *shape[1:]), "serializer": serializer, "compressors": None}


def turned(shape):
    return {"filters": [{"name": "transpose", "configuration": {"order": [*range(1, len(shape)), 0]}}]}


STORAGE = {
    "default": lambda shape: {},
    "plain": lambda shape: {"compressors": None, "chunk_key_encoding": {"name": "v2", "separator": "."}},
    "blosc": lambda shape: {
        "compressors": [BLOSC, CHECKSUM],
        "chunk_key_encoding": {"name": "default", "separator": "."},
    },
    "gzip": lambda shape: {"compressors": [CHECKSUM, GZIP]},
    "zlib": lambda shape: {"compressors": {"name": "numcodecs.zlib", "configuration": {"level": 1}}},
    "big-endian": lambda shape: {"serializer": {"name": "bytes", "configuration": {"endian": "big"}}},
    "transposed": turned,
    "shards": shards,
    "index first": lambda shape: shards(shape, index_location="start", index_codecs=[BYTES]),
    "tiled shards": lambda shape: {"chunks": (2,) * len(shape), "shards": (6, *[4] * (len(shape) - 1))},
}


def write(path, storage):
    random = np.random.default_rng(0)
    store = zarr.storage.ZipStore(path, mode="w") if path.suffix == ".zip" else path
    root = zarr.open_group(store, mode="w", zarr_format=3, attributes={"robot": "ur5"})
    columns = {
        "action": random.normal(size=(16, 3)).astype("f4"),
        "grid": random.integers(-9, 9, (16, 3, 5), dtype="i2"),
        "contact": random.random(16) > 0.5,
        "sparse": np.where(np.arange(16) < 3, 1.5, np.nan),
    }
    if storage != "tiled shards":
        columns["img"] = files.pictures(random, 16)
    for name, values in columns.items():
        options = {"chunks": (5, *values.shape[1:])} | STORAGE[storage](values.shape)
        root.create_array(f"data/{name}", data=values, fill_value=np.nan if name == "sparse" else 0, **options)
    root.create_array("meta/episode_ends", data=np.cumsum(files.LENGTHS))
    root.store.close()
    named = {"observation.images.img" if name == "img" else name: values for name, values in columns.items()}
    return files.cut(named, list(np.cumsum(files.LENGTHS)))


@needs_zarr_3
@pytest.mark.parametrize("storage", STORAGE)
def test_every_way_of_storing(storage, tmp_path):
    expected = write(tmp_path / "a.zarr", storage)
    dataset = robospool.open(tmp_path / "a.zarr")
    assert_episodes(dataset, expected)
    assert dataset[0].metadata["robot"] == "ur5"
    for camera in dataset.cameras:
        np.testing.assert_array_equal(dataset[1][camera, 4], expected[1][camera][4])


@needs_zarr_3
def test_shards_in_zip_files(tmp_path):
    expected = write(tmp_path / "a.zarr.zip", "shards")
    with (
        zipfile.ZipFile(tmp_path / "a.zarr.zip") as stored,
        zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_DEFLATED) as deflated,
    ):
        for name in stored.namelist():
            deflated.writestr(f"top/{name}", stored.read(name))
    assert_episodes(robospool.open(tmp_path / "b.zip"), expected)
    written = convert(tmp_path / "a.zarr.zip", tmp_path / "out", "--to", "rlds", "--lossless")
    assert_episodes(robospool.open(written), expected)


@needs_zarr_3
@pytest.mark.parametrize(("storage", "key"), [("shards", "c/2/0"), ("index first", "c/2/0"), ("blosc", "c.3.0")])
def test_a_file_that_is_cut_short_costs_its_episodes(storage, key, tmp_path):
    expected = write(tmp_path / "a.zarr", storage)
    file = tmp_path / "a.zarr/data/action" / key
    file.write_bytes(file.read_bytes()[:-3])
    dataset = robospool.open(tmp_path / "a.zarr")
    np.testing.assert_array_equal(dataset[0]["action"], expected[0]["action"])
    with pytest.raises(robospool.Error, match="episode 2, feature 'action'.*cut short"):
        dataset[2]["action"]


@needs_zarr_3
def test_an_unknown_codec_is_named(tmp_path):
    write(tmp_path / "a.zarr", "default")
    path = tmp_path / "a.zarr/data/action/zarr.json"
    path.write_text(path.read_text().replace('"zstd"', '"numcodecs.lzma"'))
    assert "'lzma'" in run("convert", tmp_path / "a.zarr", "-o", tmp_path / "out", "--to", "rlds", status=3).stderr


def test_fortran_order(tmp_path):
    source, values = files.write_replay_buffer(tmp_path / "a.zarr"), np.arange(16 * 15).reshape(16, 3, 5)
    files.add_zarr_array(files.open_zarr(source, "a"), "data/grid", values, chunks=(6, 2, 5), order="F")
    np.testing.assert_array_equal(robospool.open(source)[1]["grid"], values[5:12])


@pytest.mark.parametrize(("rows", "settings"), [(1, {"level": 99}), (1, {"lossless": True}), (4, {"lossless": True})])
def test_jpeg_xl_as_umi_stores_it(rows, settings, tmp_path):
    imagecodecs = pytest.importorskip("imagecodecs")
    source = files.write_replay_buffer(tmp_path / "a.zarr")
    pictures = files.pictures(np.random.default_rng(0), 16)
    files.add_zarr_array(files.open_zarr(source, "a"), "data/camera0_rgb", pictures, chunks=(rows, 18, 24, 3))
    folder = source / "data/camera0_rgb"
    metadata = json.loads((folder / ".zarray").read_text())
    (folder / ".zarray").write_text(json.dumps(metadata | {"compressor": {"id": "imagecodecs_jpegxl", **settings}}))
    chunks = [imagecodecs.jpegxl_encode(chunk.squeeze(), **settings) for chunk in np.split(pictures, 16 // rows)]
    for number, chunk in enumerate(chunks):
        (folder / f"{number}.0.0.0").write_bytes(chunk)
    expected = np.stack([imagecodecs.jpegxl_decode(chunk) for chunk in chunks]).reshape(pictures.shape)
    found = np.concatenate([episode["observation.images.camera0_rgb"] for episode in robospool.open(source)])
    # Versions of libjxl round lossy pictures differently.
    np.testing.assert_allclose(found.astype(int), expected, atol=0 if "lossless" in settings else 1)

    faults = {"is cut short": chunks[-1][:-40], "unlike the array": imagecodecs.jpegxl_encode(pictures[0, :9])}
    for cause, content in faults.items():
        (folder / f"{len(chunks) - 1}.0.0.0").write_bytes(content)
        with pytest.raises(robospool.Error, match=cause):
            robospool.open(source)[2]["observation.images.camera0_rgb"]
