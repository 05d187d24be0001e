"""Plain reading of irregular datasets: the one possible reading is taken with a warning, or the way past is named."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest

from support import damaged_lerobot as damaged
from support.command import check, inspect, run, sample
from support.lerobot_fault_cases import CASES
from support.plain_lerobot import make_lerobot, read_table

# Episodes, steps, and a warning that reading must give.
PUBLIC = {
    "v20-gr00t-picknplace": (5, 2096, "customary paths are used"),
    "v21-internvla-one-camera": (4, 1667, ""),
    "v21-screwdriver-no-video": (5, 1217, ""),
    "v21-studio-image": (2, 6, "declared as int64 but stored as float64"),
    "v21-studio-video": (2, 6, "declared as int64 but stored as float64"),
    "v30-bridge": (1, 29, "so the files are searched"),
    "v30-droid-one-camera": (1, 722, "declared as float32 but stored as float64"),
    "v30-fractal": (1, 37, ""),
    "v30-robomind-franka": (1, 90, ""),
    "v30-studio-tiny": (2, 6, "so the files are searched"),
    "v30-umi": (1, 417, ""),
}
ABSENT_CAMERAS = {"v20-gr00t-picknplace": 1, "v21-screwdriver-no-video": 3}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_dataset_converts(name, corpus, tmp_path):
    episodes, steps, warning = PUBLIC[name]
    command = ["convert", corpus / "public/lerobot" / name, "-o", tmp_path / "out", "--to", "lerobot"]
    for _ in range(ABSENT_CAMERAS.get(name, 0)):
        command += shlex.split(re.search(r"--drop \S+", run(*command, status=3).stderr)[0])
    assert warning in run(*command).stderr
    rows = read_table(tmp_path / "out")
    assert (rows["episode_index"][-1] + 1, len(rows["index"])) == (episodes, steps)


def test_metadata_alone_is_described_and_not_converted(corpus, tmp_path):
    roots = [corpus / "samples/ur5e-lerobot", *(corpus / "public/lerobot").glob("meta-*")]
    assert len(roots) > 15
    for root in roots:
        declared, found = json.loads((root / "meta/info.json").read_text()), inspect(root)
        assert (found["episodes"], found["steps"]) == (declared["total_episodes"], declared["total_frames"])
        assert found["features"].keys() >= declared["features"].keys()
        if found["episodes"] > 0:
            assert "only metadata" in run("convert", root, "-o", tmp_path / "out", status=3).stderr


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return damaged.make_sound(tmp_path_factory.mktemp("sound"))


def test_files_as_editors_save_them(sound, tmp_path):
    root = shutil.copytree(sound["v2"], tmp_path / "edited")
    damaged.edit_info(root, fps=10.0, total_frames=81.0)
    for file in (root / "meta").glob("*.json*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert run("diff", sound["v2"], root, "--exact").stderr == ""
    assert run("check", root, status=1).stdout.startswith("error lerobot-metadata-invalid")


# The declared rate is corrected only by repair, and rows that the table does not list are not looked for.
NOT_FOR_PLAIN_READING = ("wrong_fps", "last_rows_still_buffered", "row_in_the_middle")
HARMLESS = [
    case
    for case in CASES
    if case.steps == damaged.EVERY_STEP and not case.flags and case.damage.__name__ not in NOT_FOR_PLAIN_READING
]


@pytest.mark.parametrize("case", HARMLESS, ids=lambda case: case.name)
def test_damage_is_read_rightly_or_refused(case, sound, tmp_path):
    root = case.apply(sound, tmp_path)
    done = run("diff", sound[case.source], root, "--json", status=(0, 1, 3))
    if done.returncode == 3:
        assert re.search("robospool (check|repair)", done.stderr)
    else:
        # Columns that count steps or time are read as they are stored.
        differences = {difference["feature"] for difference in json.loads(done.stdout)["differences"]}
        assert differences <= {"timestamp", "frame_index", "episode_index", "index", "task_index"}


@pytest.mark.parametrize(
    ("dtype", "more", "status", "words"),
    [("Video", {"video.codec": "av1"}, 3, "as a video"), ("audio", {}, 0, "left out")],
)
def test_a_feature_of_an_unknown_kind_does_not_vanish_silently(tmp_path, dtype, more, status, words):
    file = make_lerobot(tmp_path / "source", [{"action": np.zeros(2)}]) / "meta/info.json"
    info = json.loads(file.read_text())
    info["features"]["observation.top"] = {"dtype": dtype, "shape": [8, 8, 3], "info": more}
    file.write_text(json.dumps(info))
    assert words in run("convert", tmp_path / "source", "-o", tmp_path / "out", status=status).stderr


def test_check_reports_lone_shard(tmp_path):
    source = make_lerobot(tmp_path / "source", [{"action": np.zeros(2)}])
    assert "lone-shard" in [finding["code"] for finding in check(source / "data/chunk-000/episode_000000.parquet")]


@pytest.mark.parametrize("declared", [{"storage_format": "lance"}, {}])
def test_a_dataset_in_lance_is_not_told_to_download_itself(tmp_path, declared):
    root = sample(
        tmp_path / "lance", "ur5e", "--episodes", 1, "--steps", 4, "--picture-size", "32x48", "--to", "lerobot"
    )
    for folder, table in [("data", "frames.lance"), ("videos", "videos.lance")]:
        shutil.rmtree(root / folder)
        (root / table / "_versions").mkdir(parents=True)
    (root / "meta/info.json").write_text(json.dumps(json.loads((root / "meta/info.json").read_text()) | declared))
    assert inspect(root)["episodes"] == 1
    for command in (["convert", root, "-o", tmp_path / "out"], ["check", root]):
        done = run(*command, status=(1, 3))
        assert "stored as 'lance'" in done.stdout + done.stderr and "ownload" not in done.stdout + done.stderr
