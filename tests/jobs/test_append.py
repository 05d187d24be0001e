"""Appending adds files and replaces metadata. What was there is neither rewritten nor removed."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import robospool
from support.command import convert, inspect, run, sample
from support.faults import count_changes, fault_points, run_with_fault
from support.files import digests
from support.numbered import CAMERA, TARGETS, add, features, make, numbers_in, values


def data_files(folder):
    """Which file on the disk each name stands for, and when it was written."""
    files = [file for pattern in ("*.mp4", "*.parquet", "*.arrow", "*.tfrecord*") for file in folder.rglob(pattern)]
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files if "meta" not in file.parts}


@pytest.fixture(scope="module")
def more(tmp_path_factory):
    return make(tmp_path_factory.mktemp("more") / "more", [3, 4], camera=True)


@pytest.mark.parametrize("target", TARGETS)
def test_old_files_stay_and_new_episodes_follow(more, tmp_path, target):
    out = make(tmp_path / "out", [0, 1, 2], camera=True, format=target)
    before, pictures = data_files(out), [episode[CAMERA] for episode in robospool.open(out)]
    assert "now 5 episodes" in run("convert", more, "-o", out, "--append").stdout
    with robospool.Writer(out, append=True) as writer:
        add(writer, [5])
        assert writer.close().episodes == 6
    assert numbers_in(out) == [0, 1, 2, 3, 4, 5]
    assert before and before.items() <= data_files(out).items()
    np.testing.assert_array_equal([episode[CAMERA] for episode in robospool.open(out)[:3]], pictures)
    assert robospool.check(out, deep=True).ok


def test_a_masters_licence_sound_and_side_files_stay(tmp_path):
    out = make(tmp_path / "out", [0, 1], camera=True)
    (video,) = out.rglob("*.mp4")
    dubbed = tmp_path / "dubbed.mp4"
    subprocess.run(f"ffmpeg -v error -i {video} -f lavfi -i sine=d=0.8 -c:v copy {dubbed}".split(), check=True)
    dubbed.replace(video)
    card = out / "README.md"
    card.write_text(card.read_text().replace("---\n", "---\nlicense: mit\n", 1) + "Filmed in March.\n")
    for name in ("LICENSE", "labels.parquet", "videos/calibration.yaml", "meta/notes.json"):
        (out / name).write_text(name)
    run("stats", out, "--write")
    before = digests(out)
    with robospool.Writer(out, append=True) as writer:
        add(writer, [2])
    changed = {name for name, digest in before.items() if digests(out).get(name) != digest}
    assert changed <= {"README.md", "meta/info.json", "meta/stats.json", "meta/tasks.parquet", "meta/robospool.json"}
    assert before["meta/stats.json"] in digests(out).values()
    assert "license: mit" in card.read_text() and "Filmed in March." in card.read_text()


@pytest.mark.parametrize("target", TARGETS)
def test_episode_fields_may_come_and_go(tmp_path, target):
    out = make(tmp_path / "out", [0], format=target)
    with robospool.Writer(out, append=True, episode_features={"success": "bool", "operator": "string"}) as writer:
        add(writer, [1], {"success": False, "operator": "left desk"})
    with robospool.Writer(out, append=True) as writer:
        add(writer, [2], {"success": True})
        add(writer, [3])
    fields = [(episode.metadata["success"], episode.metadata["operator"]) for episode in robospool.open(out)]
    assert fields == [(None, None), (False, "left desk"), (True, None), (None, None)]


def test_links_stay_links(more, tmp_path):
    out = make(tmp_path / "out", [0], camera=True)
    for name in ("videos", "data"):
        (out / name).symlink_to(shutil.move(out / name, tmp_path / f"big-disk-{name}"))
    convert(more, out, "--append")
    assert (out / "videos").is_symlink() and (out / "data").is_symlink()
    assert numbers_in(out) == [0, 3, 4]


def test_a_dataset_that_shares_its_tables_gains_none(more, tmp_path):
    real = make(tmp_path / "real", [0], camera=True)
    linked = shutil.copytree(real, tmp_path / "linked", ignore=shutil.ignore_patterns("data"))
    (linked / "data").symlink_to(real / "data")
    before = digests(real)
    assert "leads into the dataset" in run("convert", more, "-o", linked, "--append", status=3).stderr
    assert digests(real) == before and numbers_in(linked) == [0]


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize("target", TARGETS)
def test_a_stopped_append_adds_its_episodes_once(more, tmp_path, target, fault):
    old, out = make(tmp_path / "old/out", [0, 1], camera=True, format=target), tmp_path / "out"
    append = ("convert", more, "-o", out, "--append")
    shutil.copytree(old, out)
    changes = count_changes(*append)
    whole = digests(out)
    for point in [*fault_points(changes, target + fault), *range(changes - 40, changes, 9)]:
        shutil.rmtree(out)
        shutil.copytree(old, out)
        run_with_fault(fault, point, *append)
        if run("inspect", out, status=(0, 3)).returncode == 0:
            assert numbers_in(out) in ([0, 1], [0, 1, 3, 4]), point
        if digests(out) != whole:
            run(*append)
        assert digests(out) == whole, point


def test_shards_append_together(more, tmp_path):
    out = make(tmp_path / "out", [0], camera=True)
    for shard in ("1/2", "0/2"):
        convert(more, out, "--append", "--part-episodes", 1, "--shard", shard)
        assert numbers_in(out) == [0]
    run("finish", out)
    assert numbers_in(out) == [0, 3, 4]


def test_parts_are_not_added_to_a_dataset_that_has_changed_since(more, tmp_path):
    out = make(tmp_path / "out", [0], camera=True)
    convert(more, out, "--append", "--shard", "0/1")
    other = make(tmp_path / "other", [7, 8], camera=True)
    shutil.copytree(other, out, dirs_exist_ok=True)
    assert "not as it was" in run("finish", out, status=3).stderr
    assert numbers_in(out) == [7, 8]


@pytest.mark.parametrize(
    "options, message",
    [
        (("--fps", 30), "30"),
        (("--drop", CAMERA), CAMERA),
        (("--resize", "16x16"), "--resize 32x32"),
        (("--to", "rlds"), "the format is given as rlds"),
        (("--overwrite",), "not both"),
    ],
)
@pytest.mark.parametrize("trial", [(), ("--dry-run",)])
def test_episodes_that_do_not_fit_change_nothing(more, tmp_path, options, message, trial):
    out = make(tmp_path / "out", [0], camera=True)
    before = digests(out)
    assert message in run("convert", more, "-o", out, "--append", *options, *trial, status=2).stderr
    assert digests(out) == before


def test_new_pictures_take_the_coding_that_is_there(more, tmp_path):
    out = make(tmp_path / "out", [0], camera=True, codec="png")
    assert "as png" in run("convert", more, "-o", out, "--append", "--dry-run").stdout
    convert(more, out, "--append")
    assert inspect(out)["features"][CAMERA]["coding"] == "png" and numbers_in(out) == [0, 3, 4]


def test_the_first_append_makes_the_dataset_and_a_dataset_is_not_its_own_source(more, tmp_path):
    out = convert(more, tmp_path / "out", "--append")
    assert "overlaps the source" in run("convert", out, "-o", out, "--append", status=2).stderr
    assert numbers_in(out) == [3, 4]


def test_the_new_episodes_terms_are_added_beside_the_old(tmp_path):
    out, more = make(tmp_path / "out", [0]), make(tmp_path / "more", [1])
    (out / "LICENSE").write_text("Do as you please.")
    (more / "LICENSE").write_text("Research only.")
    (more / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\nRecorded by the night shift.\n")
    for _ in range(2):
        convert(more, out, "--append")
    assert sorted(file.read_text() for file in out.glob("LICENSE*")) == ["Do as you please.", "Research only."]
    (notice,) = out.glob("NOTICE*")
    assert "cc-by-nc-4.0" in notice.read_text() and "night shift" in notice.read_text()


@pytest.mark.parametrize("codec", ["h264", "av1"])
def test_an_episode_of_another_dataset_keeps_its_video_and_takes_a_new_task(tmp_path, codec):
    noise = np.random.default_rng(0).integers(0, 256, (4, 64, 64, 3), np.uint8)
    declared = features() | {CAMERA: ("video", (64, 64, 3))}
    with robospool.Writer(tmp_path / "source", fps=10, features=declared, codec=codec) as writer:
        writer.add_episode(values(0) | {CAMERA: noise}, task="old")
    source = robospool.open(tmp_path / "source")
    for _ in range(2):
        with robospool.Writer(tmp_path / "out", fps=10, features=declared, append=True) as writer:
            writer.add_episode(source[0], task="new")
            writer.add_episode(source[0])
    copies = robospool.open(tmp_path / "out")
    assert [episode.task for episode in copies] == ["new", "old"] * 2
    np.testing.assert_array_equal([episode[CAMERA] for episode in copies], [source[0][CAMERA]] * 4)
    assert json.loads((tmp_path / "out/meta/info.json").read_text())["features"][CAMERA]["info"]["video.codec"] == codec


@pytest.mark.parametrize("target", TARGETS)
def test_a_tensor_that_looks_like_a_picture_stays_exact(tmp_path, target):
    taxels = np.random.default_rng(0).integers(0, 256, (3, 16, 16, 3), np.uint8)
    for _ in range(2):
        declared = {"taxels": ("uint8", (16, 16, 3))}
        with robospool.Writer(tmp_path / "out", format=target, fps=10, features=declared, append=True) as writer:
            writer.add_episode({"taxels": taxels}, task="press")
    np.testing.assert_array_equal([episode["taxels"] for episode in robospool.open(tmp_path / "out")], [taxels] * 2)


def test_a_private_dataset_stays_private(more, tmp_path):
    out = make(tmp_path / "out", [0], camera=True)
    for file in filter(Path.is_file, out.rglob("*")):
        file.chmod(0o600)
    convert(more, out, "--append")
    assert {file.stat().st_mode & 0o777 for file in out.rglob("*") if file.is_file()} == {0o600}


@pytest.mark.parametrize("target", ["lerobot", "rlds", "hf-parquet"])
@pytest.mark.parametrize("earlier", [[], [0]])
def test_a_copied_episode_brings_its_fields_and_its_terms(tmp_path, target, earlier):
    with robospool.Writer(tmp_path / "a", fps=10, features=features(), episode_features={"success": "bool"}) as writer:
        add(writer, [1], {"success": False})
    (tmp_path / "a/LICENSE").write_text("Research only.")
    (tmp_path / "a/README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\nFrom the night shift.\n")
    out = make(tmp_path / "out", earlier, format=target)
    with robospool.Writer(out, format=target, fps=10, features=features(), append=True) as writer:
        writer.add_episode(robospool.open(tmp_path / "a")[0])
        add(writer, [2])
    assert numbers_in(out) == [*earlier, 1, 2] and not (out / "unfinished-recording").exists()
    assert [episode.metadata["success"] for episode in robospool.open(out)[-2:]] == [False, None]
    assert (out / "LICENSE").read_text() == "Research only."
    said = (out / ("NOTICE.md" if earlier else "README.md")).read_text()
    assert "cc-by-nc-4.0" in said and said.count("night shift") == 1


def test_a_copied_episode_has_the_rate_and_nothing_of_an_old_task(tmp_path):
    source = robospool.open(sample(tmp_path / "toto", "toto", "--episodes", 2, "--steps", 3, "--picture-size", "32x32"))
    (embedding,) = (name for name in source.features if "embedding" in name)
    slow = robospool.Writer(tmp_path / "slow", fps=3, features={"reward": source.features["reward"]})
    with slow, pytest.raises(robospool.UsageError, match="--resample"):
        slow.add_episode(source[0])
    with robospool.Writer(tmp_path / "out", fps=source.fps, features={embedding: source.features[embedding]}) as writer:
        with pytest.raises(robospool.UsageError, match="that fits its task"):
            writer.add_episode(source[0], task="something else")
        writer.add_episode(source[0], task=source[0].task)
    assert len(robospool.open(tmp_path / "out")) == 1
