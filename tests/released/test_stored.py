"""What each release stored still opens whole. store.py made the archives."""

import json
import tarfile
from pathlib import Path

import pytest

import robospool
from support.command import convert, run
from support.numbered import TARGETS, add, numbers_in

pytestmark = pytest.mark.filterwarnings("ignore::robospool.DataWarning")


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda archive: archive.name[:-7])
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored"


@pytest.mark.parametrize("target", TARGETS)
def test_a_dataset_opens_grows_and_can_be_replaced(stored, tmp_path, target):
    path = stored / "dataset" / target
    ds = robospool.open(path)
    assert (numbers_in(path), ds.fps, ds.splits) == ([0, 1, 2], 10, {"train": range(2), "val": range(2, 3)})
    assert [episode.metadata["success"] for episode in ds] == [True, False, True]
    copy = convert(path, tmp_path / "copy", "--to", "rlds")
    with robospool.Writer(path, append=True, split="val") as writer:
        add(writer, [3], {"success": True})
    assert numbers_in(path) == [0, 1, 2, 3]
    assert numbers_in(convert(copy, path, "--overwrite")) == [0, 1, 2]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["parts", "recording", "appending"])
def test_what_was_left_unfinished_is_finished(stored, kind, target):
    run("finish", stored / kind / target)
    assert numbers_in(stored / kind / target) == [0, 1, 2]
    assert robospool.check(stored / kind / target).ok


def test_a_recording_goes_on(stored):
    with robospool.Writer(stored / "appending/lerobot", append=True) as writer:
        add(writer, [3])
    assert numbers_in(stored / "appending/lerobot") == [0, 1, 2, 3]


def test_files_that_were_being_moved_arrive(stored):
    assert "unfinished" in run("inspect", stored / "moving/lerobot", status=3).stderr
    run("finish", stored / "moving/lerobot")
    assert numbers_in(stored / "moving/lerobot") == [0, 1, 2]


def test_a_loader_resumes_where_it_was(stored):
    saved = json.loads((stored / "loader.json").read_text())
    loader = robospool.Loader(robospool.open(stored / "dataset/lerobot", keep="action", split="train"), 2, seed=3)
    loader.load_state_dict(saved["state"])
    assert [batch["action"].tolist() for batch in loader] == saved["rest"]
