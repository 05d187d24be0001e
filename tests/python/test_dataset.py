import copy
import json
import multiprocessing
import pickle
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import robospool
from support.command import BUILD, ROOT, sample

CAMERA = "observation.images.main"


@pytest.fixture(scope="module")
def ur5e(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "ur5e"
    return sample(folder, "ur5e", "--episodes", 3, "--steps", 40, "--picture-size", "32x48")


@pytest.fixture(scope="module")
def toto(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "toto"
    return sample(folder, "toto", "--episodes", 10, "--steps", 5, "--picture-size", "32x48")


def table_of(tmp_path, **columns):
    pq.write_table(pa.table({"episode_index": [0, 0, 0], **columns}), tmp_path / "train.parquet")
    return robospool.open(tmp_path / "train.parquet")[0]


def test_a_dataset_describes_itself(ur5e):
    ds = robospool.open(ur5e)
    assert (len(ds), ds.fps, ds.format, ds.lengths.tolist()) == (3, 20, "lerobot", [40, 40, 40])
    assert ds.features["action"].shape == (7,) and ds.features["action"].dtype == "float32"
    assert ds.features[CAMERA].coding == "h264" and CAMERA in ds.cameras
    assert "3 episodes, 120 steps, 20 fps" in repr(ds) and "uint8 [32, 48, 3] h264" in repr(ds)
    assert f"Episode 2: 40 steps, task {ds[2].task!r}" in repr(ds[-1])


def test_values_are_those_in_the_files(ur5e):
    rows = pq.read_table(next((ur5e / "data").rglob("*.parquet"))).slice(40, 40)
    episode = robospool.open(ur5e)[1]
    assert episode["action"].dtype == np.float32
    np.testing.assert_array_equal(episode["action"], rows["action"].to_pylist())
    assert episode["index"].tolist() == list(range(40, 80))


def test_every_type_of_number_is_kept(tmp_path):
    names = ["bool", "float16", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]
    columns = {name: np.array([1, 0, -1]).astype(name) for name in names}
    episode = table_of(tmp_path, **columns)
    for name, values in columns.items():
        np.testing.assert_array_equal(episode[name], values, strict=True)


def test_what_is_no_array_becomes_lists(tmp_path):
    episode = table_of(
        tmp_path,
        gaps=[1, None, 3],
        points=[[1.5], [], [2.5, 3.5]],
        pairs=[[{"a": 1, "b": "é"}]] * 3,
        blob=[b"\xff"] * 3,
    )
    assert episode["gaps"] == [1, None, 3]
    assert [row.tolist() for row in episode["points"]] == [[1.5], [], [2.5, 3.5]]
    assert episode["blob", 0] == b"\xff"
    assert episode["pairs", 2] == [{"a": 1, "b": "é"}]


def test_arrays_belong_to_the_caller(ur5e):
    episode = robospool.open(ur5e)[0]
    for name in ("action", CAMERA):
        before = episode[name].copy()
        episode[name][...] = 0
        assert before.any() and (episode[name] == before).all()


@pytest.mark.parametrize("steps", [7, -1, slice(3, 30, 4), slice(0, 0), [39, 2, 2], np.arange(40) % 3 == 0])
def test_chosen_steps_equal_those_of_the_whole(ur5e, steps):
    episode = robospool.open(ur5e)[1]
    for name in ("action", CAMERA):
        np.testing.assert_array_equal(episode[name, steps], episode[name][steps], strict=True)


def test_indexing_fails_as_in_python(ur5e):
    ds = robospool.open(ur5e)
    assert [episode.index for episode in ds] == [0, 1, 2] and [episode.index for episode in ds[::-2]] == [2, 0]
    assert "action" in ds[0] and "nothing" not in ds[0]
    assert list(dict(ds[0])) == list(ds.features)
    with pytest.raises(IndexError, match="no episode 3"):
        ds[3]
    with pytest.raises(IndexError, match="has 40 steps"):
        ds[0]["action", 40]
    with pytest.raises(KeyError, match="observation.state"):
        ds[0]["state"]


def test_view_options_are_keywords(toto):
    whole = robospool.open(toto)
    assert list(whole.splits) == ["train", "test"] and whole[-1].split == "test"
    view = robospool.open(toto, split="train", episodes=np.array([2, 0]), keep="reward", rename={"reward": "r"})
    assert len(view) == 2 and view[0]["r"].tolist() == whole[2]["reward"].tolist()
    assert view[0]["task"] == [whole[2].task] * 5 and whole[2].task
    assert len(robospool.open(toto, episodes=range(3))) == len(robospool.open(toto, episodes=slice(-3, None))) == 3
    with pytest.raises(robospool.UsageError, match="no option 'spilt'"):
        robospool.open(toto, spilt="train")


def test_errors_have_a_class_and_a_place(ur5e, tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        robospool.open(tmp_path / "nothing")
    assert isinstance(caught.value, robospool.MissingError) and caught.value.file == str(tmp_path / "nothing")

    damaged = shutil.copytree(ur5e, tmp_path / "damaged")
    video = next((damaged / "videos" / CAMERA).rglob("*.mp4"))
    video.write_bytes(b"not a video")
    episode = robospool.open(damaged)[1]
    assert episode["action"].shape == (40, 7)
    with pytest.raises(robospool.CorruptError) as caught:
        episode[CAMERA]
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.episode, error.feature, str(error)) == (str(video), 1, CAMERA, str(caught.value))


def test_findings_are_warnings_at_the_callers_line(ur5e, tmp_path):
    irregular = shutil.copytree(ur5e, tmp_path / "irregular")
    info = irregular / "meta/info.json"
    info.write_text(info.read_text().replace('"total_frames": 120', '"total_frames": 121'))
    with pytest.warns(robospool.DataWarning, match="total_frames is 121") as heard:
        ds = robospool.open(irregular)
    assert (heard[0].filename, heard[0].message.code) == (__file__, "info-totals-mismatch")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        copy.copy(ds)


def test_a_pickle_is_paths_and_options(toto, monkeypatch):
    monkeypatch.chdir(toto.parent)
    episode = robospool.open("toto", split="test")[0]
    pickled = pickle.dumps(episode)
    monkeypatch.chdir(ROOT)
    assert len(pickled) < 1000
    assert (pickle.loads(pickled)["observation.images.image"] == episode["observation.images.image"]).all()


def test_a_pickle_finds_its_files_from_another_folder(toto, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tasks.json").write_text(json.dumps({robospool.open(toto)[0].task: "reworded"}))
    pickled = pickle.dumps(robospool.open(toto, task_map="tasks.json"))
    monkeypatch.chdir(ROOT)
    assert pickle.loads(pickled)[0].task == "reworded"


def test_threads_and_forks_share_a_dataset(ur5e):
    ds = robospool.open(ur5e)
    sums = [episode[CAMERA].sum() for episode in ds]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda episode: episode[CAMERA].sum(), ds)) == sums
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(int(ds[2][CAMERA].sum() != sums[2])))
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_openssl_works_after_the_engine_is_loaded():
    script = "import robospool, hashlib, ssl; ssl.create_default_context(); print(hashlib.sha1().hexdigest()[:8])"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=BUILD) == b"da39a3ee\n"


def test_numpy_is_the_only_dependency(ur5e):
    script = f"""
import sys
before = set(sys.modules)
import robospool
dict(robospool.open({str(ur5e)!r})[0])
files = {{name.split(".")[0] for name in set(sys.modules) - before if hasattr(sys.modules[name], "__file__")}}
standard = sys.stdlib_module_names | {{"_missing_stdlib_info"}}
print(sorted(files - standard - ({{"typing_extensions"}} if sys.version_info < (3, 11) else set())))"""
    done = subprocess.run([sys.executable, "-c", script], cwd=BUILD, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("['numpy', 'robospool']\n", "")
