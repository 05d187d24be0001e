"""robospool-train: what a checkpoint keeps, and mixtures."""

import json
import shutil
from collections import Counter

import h5py
import numpy as np
import pytest

from support.judge import Refused
from support.small_runs import SCENE, STATE, episodes_of, make_small

LENGTHS = [6, 9, 6, 8]
FILTER = ["--robospool.where=length > 6", "--robospool.edits=cuts.csv"]
RECORD = "pretrained_model/robospool_train.json"


@pytest.fixture(scope="module")
def train(lerobot_judge):
    return lambda *arguments, **options: lerobot_judge.call("robospool_trainer.train", *arguments, **options)


@pytest.fixture(scope="module")
def first(train, tmp_path_factory):
    """A folder with `data`, `cuts.csv` and `run`, of 6 steps under FILTER; and what those steps saw."""
    folder = tmp_path_factory.mktemp("first")
    make_small(folder / "data", episodes_of(LENGTHS))
    (folder / "cuts.csv").write_text("episode,start\n1,2\n")
    run = [f"--dataset.repo_id={folder / 'data'}", "--output_dir=run", "--steps=6", "--save_freq=2"]
    return folder, train(*run, *FILTER, folder=folder)


@pytest.fixture
def checkpoint(first, tmp_path):
    return shutil.copytree(first[0] / "run/checkpoints/000002", tmp_path / "checkpoint")


def resuming(checkpoint, output="resumed"):
    config = checkpoint / "pretrained_model/train_config.json"
    return [f"--config_path={config}", "--resume=true", f"--output_dir={checkpoint.parent / output}"]


def assert_same_weights(judge, *checkpoints):
    one, other = (judge.call("robospool_trainer.weights", checkpoint) for checkpoint in checkpoints)
    assert one and one == other


def test_a_cache_may_be_given_on_resuming_and_is_not_recorded(lerobot_judge, train, first, checkpoint):
    train(*resuming(checkpoint), f"--robospool.cache={checkpoint.parent / 'pictures'}")
    last = checkpoint.parent / "resumed/checkpoints/000006"
    assert_same_weights(lerobot_judge, first[0] / "run/checkpoints/000006", last)
    assert list(checkpoint.parent.glob("pictures/robospool-cache-*"))
    assert "cache" not in json.loads((last / RECORD).read_text())["options"]


def steps_in(seen):
    return {at for batch in seen["at"] for at in batch}


def test_a_run_resumes_with_its_options_from_any_folder(lerobot_judge, train, first, checkpoint, tmp_path):
    folder, whole = first
    assert steps_in(whole) == {*range(102, 109), *range(300, 308)}
    assert train(*resuming(checkpoint), folder=tmp_path)["at"] == whole["at"][2:]
    ends = [run / "checkpoints/000006" for run in (folder / "run", tmp_path / "resumed")]
    assert_same_weights(lerobot_judge, *ends)
    assert (ends[0] / RECORD).read_text() == (ends[1] / RECORD).read_text()


def test_files_may_move_and_options_be_given_again(train, first, checkpoint, tmp_path):
    shutil.copytree(first[0] / "data", tmp_path / "moved")
    shutil.copy(first[0] / "cuts.csv", tmp_path)
    again = ["--dataset.repo_id=moved", *FILTER, "--robospool.threads=1", "--steps=3"]
    assert train(*resuming(checkpoint), *again, folder=tmp_path)["at"] == first[1]["at"][2:3]


def test_other_data_is_refused_until_it_is_asked_for(train, checkpoint, tmp_path):
    (tmp_path / "other.csv").write_text("episode,end\n1,-2\n")
    changes = {
        "--robospool.where=null": '--where was "length > 6", and is now "absent"',
        "--robospool.options=none": "episodes was 2, and is now 4",
        "--robospool.task=wave": "--task was",
        f"--robospool.edits={tmp_path / 'other.csv'}": "the edit list's content was",
        f"--dataset.repo_id={make_small(tmp_path / 'longer', episodes_of([*LENGTHS, 7]))}": "steps was 15",
        f"--dataset.repo_id={make_small(tmp_path / 'alike', episodes_of(LENGTHS, seed=1))}": "action has other values",
    }
    for change, difference in changes.items():
        with pytest.raises(Refused, match=f"(?s)trained on other data.*{difference}.*other_data=true"):
            train(*resuming(checkpoint), change)
    seen = train(*resuming(checkpoint), "--robospool.where=length == 6", "--robospool.other_data=true", "--steps=3")
    assert {at // 100 for at in steps_in(seen)} <= {0, 2}
    assert json.loads((tmp_path / "resumed/checkpoints/last" / RECORD).read_text())["options"]["where"] == "length == 6"


def test_a_checkpoint_without_a_record_needs_its_options_again(train, first, checkpoint, tmp_path):
    (checkpoint / RECORD).unlink()
    (tmp_path / "cuts.csv").write_text("episode,end\n1,-2\n")
    for options, folder, message in [
        ([], tmp_path, "Give its --robospool flags again, or --robospool.options=none"),
        (["--robospool.threads=1"], tmp_path, "Give its --robospool flags again"),
        (["--robospool.options=none"], tmp_path, "statistics are of 15 steps, and there are now 29"),
        (FILTER[:1], tmp_path, "statistics are of 15 steps, and there are now 17"),
        (FILTER, tmp_path, f"{STATE} has another mean"),
    ]:
        with pytest.raises(Refused, match=message):
            train(*resuming(checkpoint), *options, folder=folder)
    assert train(*resuming(checkpoint), *FILTER, "--steps=3", folder=first[0])["at"] == first[1]["at"][2:3]
    assert (tmp_path / "resumed/checkpoints/last" / RECORD).is_file()


def test_a_checkpoint_that_had_no_options_and_no_record(train, first, tmp_path):
    run = [f"--dataset.repo_id={first[0] / 'data'}", f"--output_dir={tmp_path / 'run'}", "--steps=2", "--save_freq=1"]
    whole, checkpoint = train(*run), tmp_path / "run/checkpoints/000001"
    assert train(*resuming(checkpoint))["at"] == whole["at"][1:]
    (checkpoint / RECORD).unlink()
    assert train(*resuming(checkpoint, "again"), "--robospool.options=none")["at"] == whole["at"][1:]


def test_a_record_that_cannot_be_read_is_refused(train, checkpoint):
    for text, message in [
        ("{", "is damaged"),
        ('{"version": 1}', "is damaged"),
        ('{"version": 2}', "a later robospool"),
    ]:
        (checkpoint / RECORD).write_text(text)
        with pytest.raises(Refused, match=message):
            train(*resuming(checkpoint))


def test_no_option_is_dropped(train, first, checkpoint, tmp_path):
    settings = [f"--config_path={checkpoint / 'pretrained_model'}", "--save_checkpoint=false"]
    assert train(*settings, f"--output_dir={tmp_path / 'anew'}", "--steps=2")["at"] == first[1]["at"][:2]
    run = [f"--dataset.repo_id={first[0] / 'data'}", f"--output_dir={tmp_path / 'run'}", "--save_checkpoint=false"]
    # lerobot has an argument of the same name, which counts within the view.
    seen = train(*run, "--robospool.episodes=2:4", "--dataset.episodes=[1]", "--steps=2")
    assert steps_in(seen) == set(range(300, 308))
    with pytest.raises(Refused, match="remote jobs run without robospool, and so without its options where, edits"):
        train(*resuming(checkpoint), "--job.target=a10g-small")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """40 steps of RLDS around 1, and 10 of LeRobot around 5, with a camera that shows the level."""
    folder = tmp_path_factory.mktemp("sources")
    episodes = {"rlds": episodes_of([10] * 4, level=1), "lerobot": episodes_of([5, 5], level=5)}
    for (target, some), shade in zip(episodes.items(), (50, 150), strict=True):
        pictures = np.full((len(some[0]["at"]), 32, 32, 3), shade, np.uint8)
        make_small(folder / target, [one | {"observation.images.front": pictures} for one in some], target)
    (folder / "mix.json").write_text(json.dumps([{"path": "rlds", "weight": 2}, {"path": "lerobot", "weight": 3}]))
    return folder, episodes


def test_act_fits_a_mixture_and_resumes_to_the_same_weights(lerobot_judge, train, sources, tmp_path):
    folder, episodes = sources
    run = ["--robospool.mixture=mix.json", f"--output_dir={tmp_path / 'run'}", "--batch_size=10", "--steps=15"]
    whole = train(*run, "--save_freq=12", "--policy.optimizer_lr=1e-2", "--policy.use_vae=false", folder=folder)
    assert np.mean(whole["losses"][-3:]) < 0.6 * np.mean(whole["losses"][:3])

    # Two epochs of 50 go round the RLDS steps once, and the others six times.
    drawn = Counter(at for batch in whole["at"][:10] for at in batch)
    times = {"rlds": 1, "lerobot": 6}
    assert drawn == {at: times[name] for name, some in episodes.items() for one in some for at in one["at"]}
    actions = np.concatenate([one["action"] for name, some in episodes.items() for one in some * times[name]])
    stats = whole["stats"]["action"]
    for figure in ("min", "max", "mean", "std"):
        np.testing.assert_allclose(stats[figure], getattr(np, figure)(actions.astype(float), axis=0))
    for figure, share in {"q10": 0.1, "q50": 0.5, "q90": 0.9}.items():
        np.testing.assert_allclose((actions <= stats[figure]).mean(0), share, atol=0.06)
    np.testing.assert_allclose(whole["stats"]["observation.images.front"]["max"], 150 / 255, atol=0.01)

    checkpoint = tmp_path / "run/checkpoints/000012"
    assert train(*resuming(checkpoint), folder=tmp_path)["at"] == whole["at"][12:]
    ends = [checkpoint.with_name("000015"), checkpoint.with_name("resumed") / "checkpoints/000015"]
    assert_same_weights(lerobot_judge, *ends)
    even = [f'--robospool.mixture={{"path": "{name}", "weight": 1}}' for name in episodes]
    with pytest.raises(Refused, match="share was 0.4, and is now 0.5"):
        train(*resuming(checkpoint), *even, folder=folder)
    shutil.rmtree(tmp_path / "run")


def test_a_mixture_with_options_and_held_out_episodes(train, sources, tmp_path):
    mixture = [
        {"path": "rlds", "weight": 1, "make_split": "val=0:2", "split": "val"},
        {"path": "lerobot", "weight": 2, "trim": None},
        {"path": "rlds", "weight": 1, "make_split": "val=2:4", "split": "val", "task": "wave"},
    ]
    run = [
        f"--output_dir={tmp_path / 'run'}",
        "--save_checkpoint=false",
        "--robospool.drop=*front",
        "--robospool.trim=:5",
    ]
    held_out = ["--dataset.eval_split=0.25", "--eval_steps=5", "--steps=5"]
    seen = train(*run, f"--robospool.mixture={json.dumps(mixture)}", *held_out, folder=sources[0])
    trained, judged = (
        Counter(at // 100 for batch in some for at in batch) for some in (seen["at"][:5], seen["at"][5:])
    )
    assert (trained[10] + trained[11], trained[12], trained[50], judged) == (5, 5, 10, {13: 5, 51: 5})


@pytest.mark.parametrize(
    ("second", "more", "message"),
    [
        ({"weight": 0}, [], "needs a path and a weight above 0"),
        ({"weight": 1e-4}, [], "too small a weight"),
        ({"where": "length > 50"}, [], "no (step|episode)"),
        ({"drop": [SCENE, "*front"]}, [], SCENE),
        ({"colour": 1}, [], "colour"),
        ({}, ["--dataset.episodes=[0]"], "lerobot has no step left"),
        ({}, ["--dataset.repo_id=rlds"], "leave out --dataset.repo_id"),
    ],
)
def test_a_mixture_that_cannot_be_drawn_is_refused(train, sources, tmp_path, second, more, message):
    mixture = json.dumps([{"path": "rlds", "weight": 1}, {"path": "lerobot", "weight": 1} | second])
    run = [f"--output_dir={tmp_path / 'run'}", "--steps=1", "--robospool.drop=*front", *more]
    with pytest.raises(Refused, match=f"(?s)RuntimeError: error: .*{message}"):
        train(*run, f"--robospool.mixture={mixture}", folder=sources[0])


def test_what_a_policy_would_fail_on_is_named_first(lerobot_judge, tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["data/demo_0/actions"] = np.random.default_rng(0).normal(size=(6, 2))
        file["data/demo_0/obs/front_image"] = np.zeros((6, 32, 32, 3), np.uint8)
        file["data/demo_0/obs/depth"] = np.ones((6, 32, 32, 1), np.uint16)
    run = [f"--dataset.repo_id={tmp_path / 'a.hdf5'}", f"--output_dir={tmp_path / 'run'}", "--robospool.fps=10"]
    said = "\n".join(lerobot_judge.call("robospool_trainer.warnings_of", *run, "--steps=1"))
    assert "there is no observation.state" in said and "there is no action" not in said
    assert "--robospool.drop=observation.images.depth " in said and "front_image" not in said
