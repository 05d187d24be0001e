"""robospool in one process with libraries that carry their own FFmpeg, HDF5, Arrow, OpenSSL or libjpeg."""

import numpy as np
import pytest

from support import array_files
from support.command import BUILD, convert, sample
from support.judge import Judge

WRIST = "observation.images.wrist_image_left"
NEIGHBOURS = {
    # conda-forge's PyTorch cannot be imported after pyarrow, with or without robospool.
    "lerobot": ["torchcodec", "pyarrow", "datasets", "opencv", "pyav"],
    "tfds": ["tensorflow", "h5py"],
}
if any(BUILD.glob("robospool/_core.cpython-310-*")):  # The wheel has it.
    NEIGHBOURS["tensorflow_215"] = ["tensorflow", "h5py", "opencv", "pyav", "pyarrow", "datasets"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neighbours")
    sample(folder / "rlds", "droid", "--episodes", 1, "--steps", 6, "--picture-size", "64x96")
    convert(folder / "rlds", folder / "lerobot", "--to", "lerobot")
    array_files.write_robomimic(folder / "takes.hdf5")
    return folder


@pytest.mark.parametrize("robospool_first", [True, False], ids=["before", "after"])
@pytest.mark.parametrize("environment", NEIGHBOURS)
def test_each_reads_what_robospool_reads(environment, robospool_first, sources, tmp_path):
    judge = Judge(environment)
    try:
        if robospool_first:
            judge.call("neighbours.read_everything", sources, WRIST, tmp_path / "first")
            assert not any(judge.call("neighbours.has_imported", one) for one in ("pyarrow", "h5py", "tensorflow"))
        theirs = {name: judge.call(f"neighbours.by_{name}", sources, WRIST) for name in NEIGHBOURS[environment]}
        ours = judge.call("neighbours.read_everything", sources, WRIST, tmp_path / "second")
    finally:
        judge.close()
    for name, (what, values) in theirs.items():
        tolerance = 3 if what.endswith("pictures") else 0
        np.testing.assert_allclose(np.array(values, float), ours[what], atol=tolerance, err_msg=name)
