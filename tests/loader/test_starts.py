"""Where samples begin, and how often."""

import json
from collections import Counter
from itertools import islice

import numpy as np
import pytest

import robospool
from robospool import Loader, UsageError
from support.loading import MODES, assert_same, epoch_of, joined, read_in_order, small_buffers, steps_in, steps_of
from support.plain_lerobot import make_lerobot

RANGES = {0: [[2, 5], [20, 99]], np.int64(3): [[0, 1], [4, 8], [6, 9]], "4": []}
LISTED = [(0, step) for step in (2, 3, 4, 20, 21, 22)] + [(3, step) for step in (0, 4, 5, 6, 7, 8)]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """Episodes of 6, 9 and 12 steps. The first two move from step 2 to step 4, and the last not at all."""
    random = np.random.default_rng(0)
    episodes = [
        {
            "observation.state": np.float32(np.clip(np.arange(steps), 2, 4)[:, None] * [1, 2] * (steps < 12)),
            "score": random.choice([0, 0.5, 1, 3.3], steps),
            "clean": np.arange(steps) % 3 > 0,
        }
        for steps in (6, 9, 12)
    ]
    fields = [{"quality": quality, "success": quality > 1} for quality in (1.0, 0.0, 4.0)]
    return robospool.open(make_lerobot(tmp_path_factory.mktemp("starts") / "scored", episodes, fields=fields))


def starts_of(dataset, starts, **options):
    return sorted(steps_in(Loader(dataset, 5, starts=starts, **options)))


@pytest.mark.parametrize("shuffle", MODES)
def test_samples_begin_in_the_ranges_and_windows_reach_beyond(droid, shuffle):
    camera = droid.cameras[0]
    options = {"features": [camera], "windows": {"action": range(4)}, **small_buffers(shuffle)}
    rows = joined(Loader(droid, 5, starts=RANGES, **options))
    assert sorted(steps_in([rows])) == LISTED
    np.testing.assert_array_equal(rows["action"], read_in_order(droid, "action", rows, range(4)))
    np.testing.assert_array_equal(rows[camera], read_in_order(droid, camera, rows))
    shares = [starts_of(droid, RANGES, rank=rank, world_size=2, **options) for rank in (0, 1)]
    assert sorted(shares[0] + shares[1]) == LISTED


def test_each_form_of_starts(scored):
    steps = steps_of(scored)
    assert starts_of(scored, "clean") == [(e, t) for e, t in steps if t % 3]
    assert starts_of(scored, "success") == [(e, t) for e, t in steps if e == 2]
    assert starts_of(scored, "moving") == [(e, t) for e in (0, 1) for t in (2, 3, 4)]
    windows = {"score": [-1, 0], "observation.state": [0, 6]}
    whole = [(e, t) for e, t in steps if 1 <= t < scored.lengths[e] - 6]
    assert starts_of(scored, "whole_windows", windows=windows) == whole
    assert starts_of(scored, ["whole_windows", "clean", {2: [[0, 5]]}], windows=windows) == [(2, 1), (2, 2), (2, 4)]


def test_openpis_file_names_episodes_by_their_paths(tmp_path):
    paths = [
        {"episode_metadata.recording_folderpath": f"r{i}", "episode_metadata.file_path": f"f{i}"} for i in range(3)
    ]
    dataset = robospool.open(make_lerobot(tmp_path / "d", [{"action": np.zeros((5, 2))}] * 3, fields=paths))
    file = tmp_path / "ranges.json"
    file.write_text(json.dumps({"r2--f2": [[0, 1], [3, 5]], "r1--f1": [[1, 2]], "r9--f9": [[0, 5]]}))
    assert starts_of(dataset, file) == [(1, 1), (2, 0), (2, 3), (2, 4)]
    assert starts_of(dataset.select([2, 0]), str(file)) == [(0, 0), (0, 3), (0, 4)]


@pytest.fixture
def recorded(tmp_path):
    """A dataset with DROID's two fields, and a file of ranges for it."""
    fields = [{"episode_metadata.recording_folderpath": "r", "episode_metadata.file_path": "f"}]
    path = np.float32([0, 0, 0, 1, 2, 3, 4, 5])[:, None] * [1, 2]
    source = make_lerobot(tmp_path / "d", [{"action": path + 1, "observation.state": path}], fields=fields)
    (tmp_path / "ranges.json").write_text(json.dumps({"r--f": [[1, 3], [4, 8]]}))
    return source, tmp_path / "ranges.json"


@pytest.mark.filterwarnings("ignore::robospool.DataWarning")
@pytest.mark.parametrize(
    "edit",
    [
        {"trim": (2, None)},
        {"trim_idle": True},
        {"resample": 5, "role": {"action": "target"}},
        {"edits": [{"episode": 0, "start": 2}]},
    ],
)
def test_openpis_file_is_refused_once_the_steps_have_moved(recorded, tmp_path, edit):
    source, file = recorded
    view = robospool.open(source, **edit)
    for target in ("lerobot", "rlds"):
        robospool.convert(view, tmp_path / target, to=target)
    for dataset in (view, view.select([0]), robospool.open(tmp_path / "lerobot"), robospool.open(tmp_path / "rlds")):
        with pytest.raises(UsageError, match="as they were recorded"):
            Loader(dataset, starts=file)
    with pytest.raises(UsageError, match="as they were recorded"):
        robospool.stats(source, starts=file, **edit)
    assert starts_of(view, {0: [[1, 3]]}) == [(0, 1), (0, 2)]


def test_openpis_file_holds_where_only_the_end_is_cut(recorded):
    source, file = recorded
    for edit in ({"trim": (None, -3)}, {"edits": [{"episode": 0, "end": 5}]}):
        assert starts_of(robospool.open(source, **edit), file) == [(0, 1), (0, 2), (0, 4)]
    with pytest.raises(UsageError, match=r"add '\*recording_folderpath' and '\*file_path'"):
        Loader(robospool.open(source, keep="action"), starts=file)
    assert len(starts_of(robospool.open(source, keep=["action", "*recording_folderpath", "*file_path"]), file)) == 6


@pytest.mark.parametrize("shuffle", MODES)
@pytest.mark.parametrize("name", ["score", "quality"])
def test_steps_are_drawn_in_proportion_to_their_weights(scored, shuffle, name):
    steps = steps_of(scored)
    weights = np.concatenate(
        [np.resize(one.metadata.get(name) if name == "quality" else one[name], len(one)) for one in scored]
    )
    weights *= [step % 3 > 0 for _, step in steps]
    expected = weights / weights.sum() * np.count_nonzero(weights)
    loader = Loader(scored, 8, features=[], starts="clean", sample_weights=name, threads=1, **small_buffers(shuffle))
    draws = np.array([[counts[step] for step in steps] for counts in (Counter(steps_in(loader)) for _ in range(100))])
    assert (draws.sum(1) == np.count_nonzero(weights)).all()
    assert (np.abs(draws - expected) < 1).all()
    np.testing.assert_allclose(draws.mean(0), expected, atol=0.17)


@pytest.mark.parametrize("shuffle", MODES[1:])
def test_the_order_ignores_threads_and_resumes(scored, shuffle):
    def make(**options):
        return Loader(scored, 3, **{"starts": "clean", "sample_weights": "score"} | small_buffers(shuffle) | options)

    expected, loader, again = epoch_of(make(threads=1), 3), make(threads=4), make()
    loader.set_epoch(3)
    begun = list(islice(loader, 2))
    again.load_state_dict(loader.state_dict())
    assert_same(begun + list(again), expected)
    for other in ({"starts": None}, {"sample_weights": "quality"}):
        with pytest.raises(UsageError, match="another order"):
            make(**other).load_state_dict(loader.state_dict())


def test_each_source_of_a_mixture_has_its_own(droid, scored):
    mixture = [(droid, 1), (scored, 1)]
    rows = joined(Loader(mixture, 8, features=[], starts=[RANGES, None], sample_weights=[None, "success"]))
    drawn = sorted(zip(rows["dataset_index"].tolist(), steps_in([rows]), strict=True))
    assert drawn == [(0, step) for step in LISTED] + [(1, (2, step)) for step in range(12)]
    for starts in (RANGES, ["moving"]):
        with pytest.raises(UsageError, match="each of the 2 datasets"):
            Loader(mixture, features=[], starts=starts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"starts": {3: [[0, 1]]}}, "episode 3, and the dataset has 3"),
        ({"starts": {0: [2, 30]}}, r"like \[\[2, 30\]"),
        ({"starts": {0: [[3, 2]]}}, r"like \[\[2, 30\]"),
        ({"starts": {}}, "leave no step"),
        ({"starts": "score"}, "boolean"),
        ({"starts": "nothing"}, "nothing"),
        ({"starts": 5}, "cannot be 5"),
        ({"sample_weights": "observation.state"}, "one number"),
        ({"sample_weights": [1, 2]}, "name of a feature"),
    ],
)
def test_wrong_starts_are_refused(scored, options, message):
    with pytest.raises(UsageError, match=message):
        Loader(scored, **options)


@pytest.mark.parametrize("value", [-1.0, np.nan])
def test_a_weight_that_means_nothing_is_refused(scored, value):
    spoiled = scored.map(lambda episode: {"score": np.where(np.arange(len(episode)) == 7, value, 1.0)})
    with pytest.raises(UsageError, match=r"step 7.*weight cannot be"):
        Loader(spoiled, sample_weights="score")
