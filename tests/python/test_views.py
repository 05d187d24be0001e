"""select, filter and to_pandas, and datasets as the sources of others."""

import pickle

import numpy as np
import pytest

import robospool
from robospool import UsageError
from support.command import sample
from support.five_episodes import SUCCESS, make_five, numbers_in


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return robospool.open(make_five(tmp_path_factory.mktemp("views") / "numbered"))


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        ([3, 1], [3, 1]),
        ([2, 2, -1], [2, 2, 4]),
        (slice(None, None, -2), [4, 2, 0]),
        (np.arange(5) > 2, [3, 4]),
        (range(2), [0, 1]),
        ([], []),
    ],
)
def test_select(ds, chosen, expected):
    view = ds.select(chosen)
    assert numbers_in(view) == [episode.source_index for episode in view] == expected
    assert [episode.index for episode in view] == list(range(len(expected)))
    assert numbers_in(pickle.loads(pickle.dumps(view))) == expected


@pytest.mark.parametrize("chosen", [[5], [-6], [0.5], [True, False], "1", 1, [[0, 1]]])
def test_select_refuses(ds, chosen):
    with pytest.raises(UsageError):
        ds.select(chosen)


def test_select_keeps_splits_apart(ds):
    split = robospool.open(ds, make_split={"val": [0, 4]})
    assert [(one.source_index, one.split) for one in split.select([4, 1, 0])] == [
        (4, "val"),
        (2, "train"),
        (1, "train"),
    ]
    with pytest.raises(UsageError, match="merge_splits"):
        split.select([0, 4, 1])


def test_source_index_is_what_drop_episodes_takes(ds):
    chosen = robospool.open(ds.paths[0], where="length > 4").select([3, 2, 0]).filter(lambda one: len(one) != 7)
    dropped = [episode.source_index for episode in chosen]
    assert dropped == numbers_in(chosen) == [4, 1]
    assert numbers_in(robospool.open(ds.paths[0], drop_episodes=dropped)) == [0, 2, 3]
    with pytest.raises(UsageError, match="source_index"):
        robospool.open(chosen, drop_episodes=[1])


def test_an_exception_in_a_filter_names_the_episode(ds):
    with pytest.raises(ZeroDivisionError) as raised:
        ds.select([4, 2]).filter(lambda episode: 1 / (len(episode) - 6))
    assert raised.value.__notes__ == ["in the function given to filter(), at episode 1 (source_index 2)"]


def test_every_job_takes_a_view(ds, tmp_path):
    view = ds.filter(lambda episode: episode.metadata["success"]).select([1, 0])
    assert numbers_in(view) == [2, 0]
    robospool.convert(view, tmp_path / "out", to="hf", trim=(1, None))
    assert robospool.diff(robospool.open(view, trim=(1, None)), tmp_path / "out").same
    assert robospool.inspect(view)["episodes"] == robospool.check(view).episodes == 2
    assert robospool.stats(view, "action")["action"]["count"] == 10
    exported = robospool.export_stats(view, "openpi", state="action", relative="none")
    assert exported["norm_stats"]["actions"]["mean"][0] == pytest.approx(1.2)
    [batch] = robospool.Loader(view, 10, shuffle=False)
    assert batch["action"][:, 0].tolist() == [2] * 6 + [0] * 4
    assert robospool.repair(ds, tmp_path / "mended").episodes == 5
    with pytest.raises(UsageError, match="not a view"):
        robospool.repair(view, tmp_path / "other")


def test_a_list_of_views_and_paths_is_merged(ds, tmp_path):
    sources = [ds.select([3]), ds.paths[0], ds.select([1, 0])]
    robospool.convert(sources, tmp_path / "out")
    expected = [3, 0, 1, 2, 3, 4, 1, 0]
    assert numbers_in(robospool.open(tmp_path / "out")) == numbers_in(robospool.open(sources)) == expected
    assert numbers_in(pickle.loads(pickle.dumps(robospool.open(sources)))) == expected


def test_a_view_can_be_appended(ds, tmp_path):
    robospool.convert(ds.select([4]), tmp_path / "out", append=True)
    written = robospool.convert(ds.select([0, 2]), tmp_path / "out", append=True)
    assert (written.episodes, written.earlier_episodes) == (3, 1)
    assert numbers_in(robospool.open(tmp_path / "out")) == [4, 0, 2]


def test_a_job_does_not_resume_on_other_episodes(ds, tmp_path):
    robospool.convert(ds.select([0, 1]), tmp_path / "out", part_episodes=1, shard=(0, 2))
    with pytest.raises(UsageError, match="differs"):
        robospool.convert(ds.select([1, 0]), tmp_path / "out", part_episodes=1)


@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
def test_the_built_in_recipe_applies_to_a_view_as_to_its_path(tmp_path):
    droid = sample(tmp_path / "droid", "droid", "--episodes", 3, "--steps", 3, "--picture-size", "16x16")
    robospool.convert(droid, tmp_path / "a", to="lerobot", episodes=[2, 0], drop="*image*")
    robospool.convert(robospool.open(droid, drop="*image*").select([2, 0]), tmp_path / "b", to="lerobot")
    assert "observation.state" in robospool.open(tmp_path / "b").features
    assert robospool.diff(tmp_path / "a", tmp_path / "b").same


def test_to_pandas(ds):
    pytest.importorskip("pandas")
    frame = ds.select([3, 1]).to_pandas()
    assert frame[["episode", "length", "task", "success"]].to_dict("list") == {
        "episode": [3, 1],
        "length": [7, 5],
        "task": ["task 1", "task 1"],
        "success": [SUCCESS[3], SUCCESS[1]],
    }
    assert numbers_in(ds.select(ds.to_pandas().length > 6)) == [3, 4]
    assert len(ds.select([]).to_pandas()) == 0

    steps = ds[3].to_pandas()
    assert len(steps) == 7 and set(steps.task) == {"task 1"} and not set(ds.cameras) & set(steps)
    np.testing.assert_array_equal(np.stack(steps.action), ds[3]["action"])


def test_edits_are_a_list_of_dicts(ds, tmp_path):
    edits = [{"episode": np.int64(1), "drop": True}, {"episode": 2, "start": 2, "end": float("nan"), "grade": "a"}]
    robospool.convert(ds.paths[0], tmp_path / "out", edits=edits)
    for edited in (robospool.open(ds.paths[0], edits=edits), robospool.open(tmp_path / "out")):
        assert (numbers_in(edited), edited.lengths.tolist()) == ([0, 2, 3, 4], [4, 4, 7, 8])
        assert [episode.metadata["grade"] for episode in edited] == [None, "a", None, None]
    for wrong in ({"episode": 1}, [1], 5):
        with pytest.raises(UsageError):
            robospool.open(ds, edits=wrong)


def test_edits_are_a_data_frame(ds):
    pandas = pytest.importorskip("pandas")
    frame = ds.to_pandas()
    assert robospool.diff(ds, robospool.open(ds, edits=frame)).same
    frame.loc[1, "task"] = "wave"
    frame["checked"] = pandas.array([True, None, False, None, None])
    frame["end"] = [np.nan, 2, np.nan, np.nan, np.nan]
    for edits in (frame, frame.set_index("episode"), frame[frame.episode < 3]):
        edited = robospool.open(ds, edits=edits).to_pandas()
        assert (edited.task[1], edited.length.tolist()) == ("wave", [4, 2, 6, 7, 8])
        assert edited.episode[~edited.checked].tolist() == [2]


def test_a_frame_holds_bytes_and_text_that_is_not_utf8(ds):
    pytest.importorskip("pandas")
    frame = ds.map(lambda episode: {"file": "a\udcff", "raw": b"\xff"}).to_pandas()
    assert (frame.file[4], frame.raw[4]) == ("a\udcff", b"\xff")
    with pytest.raises(UsageError, match="columns='raw'"):
        robospool.open(ds, edits=frame)


def test_options_for_pictures_take_dicts(ds):
    [camera] = ds.cameras
    view = robospool.open(ds, flip={camera: "vertical"}, crop={camera: "0,0,8x16"}, rotate={camera: 180})
    assert view[0][camera].shape == (4, 8, 16, 3)
    assert robospool.open(ds, resize={camera: (4, 6)})[0][camera].shape == (4, 4, 6, 3)
    assert robospool.open(ds, role={"action": "delta"}).features["action"].role == "delta"
