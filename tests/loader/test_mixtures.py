"""Several datasets in one loader."""

import json
import warnings
from collections import Counter
from itertools import islice

import numpy as np
import pytest

import robospool
from robospool import DataWarning, Loader, UsageError
from support.loading import MODES, assert_same, joined, read_in_order, small_buffers, steps_in

WRIST = "observation.images.wrist_image_left"
STATE = "observation.state"


@pytest.fixture(scope="module")
def pair(made, ur5e):
    """They share one camera, and their states differ in length and type."""
    rename = {"observation.cartesian_position": STATE, WRIST: ur5e.cameras[0]}
    return [robospool.open(made["rlds"], rename=rename), ur5e]


def of_source(rows, source):
    return {name: values[rows["dataset_index"] == source] for name, values in rows.items()}


@pytest.mark.parametrize("shuffle", MODES)
def test_sources_get_their_shares_padded_and_masked(pair, shuffle):
    cameras = list(dict.fromkeys(pair[0].cameras + pair[1].cameras))
    options = {"features": cameras, "windows": {STATE: [0, 1]}, "epoch_steps": 200, **small_buffers(shuffle)}
    loader = Loader([(pair[0], 7), (pair[1], 3)], 20, **options)
    batches = list(loader)
    assert all(0 < batch["dataset_index"].sum() < 20 for batch in batches)
    rows = joined(batches)
    for source, (dataset, share) in enumerate(zip(pair, [140, 60], strict=True)):
        own = of_source(rows, source)
        draws = Counter(steps_in([own]))
        assert (draws.total(), len(draws), max(draws.values())) == (share, min(share, 77), -(-share // 77))
        (width,) = dataset.features[STATE].shape
        np.testing.assert_array_equal(own[STATE][..., :width], read_in_order(dataset, STATE, own, [0, 1]))
        assert not own[STATE][..., width:].any()
        assert (own[f"{STATE}_mask"] == (np.arange(rows[STATE].shape[-1]) < width)).all()
        for camera in cameras:
            has_it = camera in dataset.features
            assert (own[f"{camera}_mask"] == has_it).all()
            np.testing.assert_array_equal(own[camera], read_in_order(dataset, camera, own) if has_it else 0)
    assert pair[0].features[STATE].shape != pair[1].features[STATE].shape

    loader.set_epoch(0)
    list(islice(loader, 6))
    loader.load_state_dict(loader.state_dict())
    assert_same(loader, batches[6:])


@pytest.mark.parametrize("shuffle", MODES)
def test_ranks_share_a_mixture(pair, shuffle):
    options = {"features": [], "world_size": 3, **small_buffers(shuffle)}
    rows = joined(batch for rank in range(3) for batch in Loader([(pair[0], 1), (pair[1], 1)], 8, rank=rank, **options))
    for source in (0, 1):
        assert len(set(steps_in([of_source(rows, source)]))) == 77 == len(rows["task"]) / 2


def test_each_source_is_normalised_by_its_own_statistics(pair):
    mixture = [(pair[0], 1), (pair[1], 1)]
    loader = Loader(mixture, 32, features=[], windows={STATE: [0]}, normalize={STATE: "min_max"})
    rows, plain = joined(loader), joined(Loader(mixture, 32, features=[], windows={STATE: [0]}))
    for source in (0, 1):
        own = of_source(rows, source)[STATE]
        np.testing.assert_allclose([own[:, 0, 0].min(), own[:, 0, 0].max()], [-1, 1], atol=1e-6)
        np.testing.assert_allclose(loader.denormalize(STATE, own, source), of_source(plain, source)[STATE], atol=1e-5)
    np.testing.assert_allclose(loader.denormalize(STATE, rows[STATE], rows["dataset_index"]), plain[STATE], atol=1e-5)
    with pytest.raises(UsageError, match="dataset_index"):
        loader.denormalize(STATE, rows[STATE])


def test_features_that_a_source_lacks_are_left_out_aloud(droid, ur5e):
    with pytest.warns(DataWarning, match=f"left out.*reward.*{STATE}"):
        batch = next(iter(Loader([(droid, 0.7), (ur5e, 0.3)], 8)))
    assert "action" in batch and STATE not in batch


def test_mismatches_are_refused(made, droid, ur5e):
    def rlds(**view):
        return robospool.open(made["rlds"], **view)

    camera = ur5e.cameras[0]
    for first, options, message in [
        (droid, {"features": [STATE]}, f"source 0 of the mixture has no '{STATE}'"),
        (droid, {"windows": {"reward": [0]}}, "source 1 of the mixture has no 'reward'"),
        (rlds(rename={"language_instruction_2": STATE}), {}, "text"),
        (rlds(rename={"is_first": STATE}), {}, "bool"),
        (rlds(rename={WRIST: camera}, resize=(8, 8)), {}, "resize="),
    ]:
        with pytest.raises(UsageError, match=message):
            Loader([(first, 1), (ur5e, 1)], **options)
    for mixture in ([], [droid, ur5e], [(droid, 1), (ur5e, 0)], [(droid, float("nan"))], str(made["rlds"])):
        with pytest.raises(UsageError, match="weight"):
            Loader(mixture, features=[])


def arm(path, names, dtype="float32", width=None):
    """An element holds the step plus 10 for "a", 20 for "b" and so on; without names, as if they were in order."""
    flat = [name for group in names.values() for name in group] if isinstance(names, dict) else names
    values = [10 * (ord(name) - 96) for name in flat or "abc"[:width]]
    features = {"action": {"dtype": dtype, "shape": (len(values),), "names": names}}
    with robospool.Writer(path, fps=10, features=features) as writer:
        writer.add_episode({"action": (np.arange(4)[:, None] + values).astype(dtype)}, task="push")
    return robospool.open(path), 1


def test_elements_are_matched_by_name(tmp_path):
    names = ["abd", "dba", "abcd", "e", "ab"]
    mixture = [arm(tmp_path / one, list(one), "float64" if one == "dba" else "float32") for one in names]
    loader = Loader(mixture, 20, windows={"action": [0, 1]})
    assert loader.element_names("action") == list("abdce")
    (rows,) = loader
    present = np.array([[name in one for name in "abdce"] for one in names])[rows["dataset_index"]]
    steps = np.minimum(rows["frame_index"][:, None] + [0, 1], 3)[..., None]
    np.testing.assert_array_equal(rows["action"], (steps + np.array([10, 20, 40, 30, 50])) * present[:, None])
    np.testing.assert_array_equal(rows["action_mask"], present)

    scaled = Loader(mixture, 20, windows={"action": [0, 1]}, normalize={"action": "min_max"})
    (batch,) = scaled
    np.testing.assert_allclose(batch["action"], (steps / 1.5 - 1) * present[:, None], atol=1e-6)
    restored = scaled.denormalize("action", batch["action"], batch["dataset_index"])
    np.testing.assert_allclose(restored, rows["action"], atol=1e-5)


def test_groups_tell_like_names_apart(tmp_path):
    left, right = ["a", "b"], ["b", "a"]
    mixture = [arm(tmp_path / "1", {"l": left, "r": right}), arm(tmp_path / "2", {"r": right, "l": left})]
    (rows,) = loader = Loader(mixture, 8)
    assert loader.element_names("action") == ["l.a", "l.b", "r.b", "r.a"]
    assert (rows["action"] - rows["frame_index"][:, None] == [10, 20, 20, 10]).all()


@pytest.mark.parametrize("names", [None, ["motor_0", "motor_1", "motor_2"]])
def test_named_ranges_serve_for_names(tmp_path, names):
    mixture = []
    for order in ("abc", "cab"):
        arm(tmp_path / order, list(order))
        info = json.loads((tmp_path / order / "meta/info.json").read_text())
        info["features"]["action"]["names"] = names
        (tmp_path / order / "meta/info.json").write_text(json.dumps(info))
        (tmp_path / order / "robospool.json").unlink(missing_ok=True)
        ranges = {"arm": (order.index("a"), 2), "gripper": (order.index("c"), 1)}
        modality = {"action": {name: {"start": at, "end": at + size} for name, (at, size) in ranges.items()}}
        (tmp_path / order / "meta/modality.json").write_text(json.dumps(modality))
        mixture.append((robospool.open(tmp_path / order), 1))
    (rows,) = Loader(mixture, 8, features=["action"])
    assert (rows["action"] - rows["frame_index"][:, None] == [10, 20, 30]).all()


@pytest.mark.parametrize("names", [None, ["motor_0", "motor_1"]])
def test_named_ranges_pair_a_relative_action_with_its_state(tmp_path, names):
    features = dict.fromkeys(["action", "observation.state"], {"dtype": "float32", "shape": (2,), "names": names})
    with robospool.Writer(tmp_path / "a", fps=10, features=features) as writer:
        writer.add_episode({"action": np.float32([[11, 22]]), "observation.state": np.float32([[20, 10]])}, task="push")
    (tmp_path / "a/robospool.json").unlink(missing_ok=True)
    first, second = {"start": 0, "end": 1}, {"start": 1, "end": 2}
    modality = {"action": {"left": first, "right": second}, "state": {"right": first, "left": second}}
    (tmp_path / "a/meta/modality.json").write_text(json.dumps(modality))
    relative = {"action": {"to": "observation.state", "mask": [True, True]}}
    (rows,) = Loader(robospool.open(tmp_path / "a"), 1, relative=relative)
    assert rows["action"].tolist() == [[1, 2]]


def test_a_source_without_names_joins_only_those_that_agree(tmp_path):
    named, other, unnamed = arm(tmp_path / "1", list("abc")), arm(tmp_path / "2", list("cb")), arm(tmp_path / "3", None)
    (rows,) = Loader([unnamed, named], 8)
    assert (rows["action"] - rows["frame_index"][:, None] == [10, 20, 30]).all()
    with pytest.raises(UsageError, match=r"(?s)source 2 does not name them.*match_elements"):
        Loader([named, other, unnamed])
    (rows,) = Loader([named, other, unnamed], 12, match_elements="position")
    own = of_source(rows, 1)
    assert (own["action"][:, :2] - own["frame_index"][:, None] == [30, 20]).all()


def test_targets_mixed_with_deltas_are_warned_of(made):
    def sources(*roles):
        return [(robospool.open(made["lerobot"], keep=["action", STATE], role=role), 1) for role in roles]

    contrary = sources({"action": "target"}, {"action[0:2]": "target", "action[2:4]": "delta"})
    with pytest.warns(DataWarning, match="element 2 of 'action' is an absolute target in source 0 .* in source 1"):
        Loader(contrary)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        Loader(contrary, match_elements="position")
        Loader(contrary, relative={"action": [{"to": STATE, "mask": [False, False, True, True]}, None]})
        Loader(sources({"action": "delta"}, {"action": "velocity"}, None))
