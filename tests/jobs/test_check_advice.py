"""What `check` proposes, how it words it, and what it finds in labels, statistics and a camera's files."""

import csv
import json
import shlex
import shutil

import numpy as np
import pyarrow as pa
import pytest

import robospool
from support import damaged_lerobot as damaged
from support.command import check, convert, inspect, repair, run
from support.plain_lerobot import make_lerobot

STATE = "observation.state"


def take(number, length=60):
    rng = np.random.default_rng(number)
    path = np.sin(np.linspace(0, 1, length)[:, None] * rng.uniform(3, 6, 3) + rng.uniform(0, 6, 3)).astype("f4")
    return {STATE: path, "action": path + np.float32(0.001)}


def resting(episode, before, after):
    return {name: np.pad(values, [(before, after), (0, 0)], "edge") for name, values in episode.items()}


def write(folder, episodes, *options, **arguments):
    return convert(
        make_lerobot(folder / "plain", episodes, **arguments), folder / "source", "--to", "lerobot", *options
    )


def proposals(source, file, *options):
    run("check", source, "--edits", file, *options, status=(0, 1))
    with open(file, newline="") as text:
        return [tuple(row.values())[:-1] for row in csv.DictReader(text)]


def test_proposed_edits_leave_a_sound_dataset(tmp_path):
    takes = [take(number) for number in range(8)]
    takes[1] = resting(takes[1], 50, 0)
    takes[4] = takes[0]
    takes[6]["action"][7, 1] = np.nan
    source, edits = write(tmp_path, takes), tmp_path / "edits.csv"
    assert proposals(source, edits) == [
        ("1", "50", "110", "", "", "episode-idle"),
        ("4", "", "", "", "true", "episode-repeated"),
        ("6", "", "", "", "true", "value-not-finite"),
    ]
    told = run("check", source, "--edits", edits, status=1).stderr
    run(*shlex.split(told.split("and then: ")[1])[1:])
    assert robospool.open(tmp_path / "source-edited").lengths.tolist() == [60] * 6
    assert proposals(tmp_path / "source-edited", edits) == []
    assert len(robospool.open(source, edits=edits)) == 8
    assert [row[0] for row in proposals(source, edits, "--ignore", "episode-idle")] == ["4", "6"]


def test_proposals_cannot_be_applied_twice(tmp_path):
    source, edits = write(tmp_path, [take(number) for number in (0, 0, 1, 2)]), tmp_path / "edits.csv"
    assert [row[0] for row in proposals(source, edits)] == ["1"]
    cleaned = convert(source, tmp_path / "cleaned", "--edits", edits)
    assert "episode 1 is not the one" in run("list", cleaned, "--edits", edits, status=2).stderr


def test_a_longer_task_is_not_dropped(tmp_path):
    takes = [take(number, length) for number, length in enumerate([60] * 16 + [200, 210, 220, 5])]
    for number, one in enumerate(takes):
        one["task_index"] = np.full(len(one[STATE]), int(number >= 16))
    source = write(tmp_path, takes, tasks=["press", "assemble the box"])
    assert proposals(source, tmp_path / "edits.csv") == [("19", "", "", "", "true", "episode-length-outlier")]


def test_a_proposed_cut_keeps_the_reward(tmp_path):
    takes = [take(0), resting(take(1), 60, 40)]
    for one in takes:
        one["next.reward"] = (np.arange(len(one[STATE])) == len(one[STATE]) - 5).astype("f4")
    assert proposals(write(tmp_path, takes), tmp_path / "edits.csv") == [("1", "60", "156", "", "", "episode-idle")]


def test_proposals_replace_no_other_file(tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("episode,drop\n0,true\n")
    run("check", write(tmp_path, [take(0)]), "--edits", labels, status=2)
    assert labels.read_text() == "episode,drop\n0,true\n"


def test_a_split_of_copies_is_made_anew(tmp_path):
    source = write(tmp_path, [take(number % 10) for number in range(12)], "--make-split", "val=10:")
    (finding,) = check(source)
    assert "[split: all of val]" in finding["message"]
    assert proposals(source, tmp_path / "edits.csv") == []
    run(*shlex.split(finding["repair"])[1:])
    splits = inspect(tmp_path / "source-edited")["splits"]
    assert splits["train"]["episodes"] + splits["val"]["episodes"] == 10 and splits["val"]["episodes"] > 0


def test_a_fault_of_a_whole_split_drops_nothing(tmp_path):
    source = write(tmp_path, [take(n, 60 if n < 10 else 5) for n in range(12)], "--make-split", "val=10:")
    (finding,) = check(source)
    assert finding["code"] == "episode-length-outlier" and "--drop" not in finding["repair"]


def test_findings_name_joints_and_count_what_is_printed(tmp_path):
    takes = [take(number) for number in range(4)]
    for one in takes:
        one[STATE][:, 2] = one["action"][:, 2] = 0
    takes[2][STATE][30, 1] = 9
    source = write(tmp_path, takes)
    for name in (STATE, "action"):
        damaged.edit_feature(source, name, names=["base", "elbow", "wrist"])
    report = run("check", source).stdout
    assert "'elbow' goes from" in report and "'wrist' has one value throughout; likewise" in report
    assert f"0 errors and {report.count('Effect:')} warnings" in report


def test_text_and_fields_that_say_nothing(tmp_path):
    takes = [take(number) | {"hint": pa.array([""] * 60), "phase": pa.array(["a"] * 60)} for number in range(8)]
    takes[3]["phase"] = pa.array(["a"] * 9 + [None] * 51)
    fields = [{"success": False, "lab": "north", "who": f"p{n % 3}", "pilot": f"p{n % 3}"} for n in range(8)]
    found = {one["feature"]: one for one in check(write(tmp_path, takes, fields=fields))}
    assert {name: one["message"] for name, one in found.items()} == {
        "hint": "it is empty in every episode",
        "success": "it is false or missing in every episode",
        "pilot": "it is a copy of 'who'",
        "phase": "a value is null",
    }
    assert (found["phase"]["episode"], found["phase"]["step"]) == (3, 9)


@pytest.mark.parametrize("mean", [0, 100, 10000])
@pytest.mark.parametrize(("name", "error"), [("std", -1), ("std", 1), ("mean", 0.5), ("max", -0.5)])
def test_wrong_statistics_show_at_any_mean(tmp_path, mean, name, error):
    source = write(tmp_path, [{"action": (mean + np.random.default_rng(0).normal(size=(60, 2))).astype("f4")}])
    assert check(source) == []
    stats = json.loads((source / "meta/stats.json").read_text())
    stats["action"][name][1] += error
    (source / "meta/stats.json").write_text(json.dumps(stats))
    assert [finding["code"] for finding in check(source)] == ["stats-stale"]


def test_quantiles_that_are_a_little_off_are_only_repaired(tmp_path):
    source = write(tmp_path, [take(number) for number in range(4)])
    damaged.edit_json(source / "meta/stats.json", lambda stats: stats["action"].update(q01=[-0.7] * 3, q99=[0.7] * 3))
    assert check(source) == []
    assert [one["code"] for one in repair(source, tmp_path / "out")["mended"]] == ["stats-quantiles-averaged"]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return damaged.make_sound(tmp_path_factory.mktemp("sound"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-c:v", "libvpx-vp9"], "is vp9"),
        (["-pix_fmt", "yuv444p"], "yuv444p"),
        (["-colorspace", "bt709"], "BT.709"),
    ],
)
def test_videos_of_one_camera_differ(sound, tmp_path, options, words):
    source = shutil.copytree(sound["v2"], tmp_path / "source")
    pictures = [damaged.picture_of(2, step) for step in range(damaged.LENGTHS[2])]
    damaged.encode(damaged.v2_video(source, 2), pictures, *options)
    (finding,) = check(source, "--deep")
    assert (finding["code"], finding["episodes"]) == ("video-files-differ", [2]) and words in finding["message"]
    run(*shlex.split(finding["repair"])[1:])
    assert check(tmp_path / "source-edited", "--deep") == []


@pytest.mark.parametrize(
    ("target", "file", "change", "code"),
    [
        ("hf-parquet", "data/train-00000-of-00001.parquet.crc", None, "file-stray"),
        ("hf", "state.json", {"_format_type": "odd"}, "hf-metadata-broken"),
        ("hf", "state.json", {"_split": "my split"}, "hf-metadata-broken"),
        ("hf", "dataset_info.json", {"version": "first"}, "hf-metadata-broken"),
    ],
)
def test_what_only_datasets_minds(tmp_path, target, file, change, code):
    source = convert(make_lerobot(tmp_path / "plain", [take(0)]), tmp_path / "source", "--to", target)
    if change:
        damaged.edit_json(next(source.rglob(file)), lambda content: content.update(change))
    else:
        (source / file).write_text("1234")
    assert [(finding["code"], finding["severity"]) for finding in check(source)] == [(code, "error")]
    assert repair(source, tmp_path / "out")["remaining"] == []
